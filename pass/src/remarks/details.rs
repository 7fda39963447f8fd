//! What `-tessel-report` says of a nest beyond its remark.

use tessel_llvm::debug::Place;
use tessel_model::arith::Var;
use tessel_model::source::{self, Descent};
use tessel_model::{LoopId, Scop, Statement, StatementId, isl};
use tessel_report::{Cut, Details};
use tessel_scop::Lifted;
use tessel_search::Plan;
use tessel_transform::schedule::outline::outline;
use tessel_transform::schedule::{Axis, Printed, Tree};

use crate::names;

const OUTLINE_BUDGET: u64 = 3_000_000;

/// For each outermost loop of a normalized model, its start and its details. They are fuller with a plan.
pub fn of(lifted: &Lifted, scop: &Scop, plan: Option<&Plan>) -> Vec<(Option<Place>, Details)> {
    let mut shared = Details { model: Some(source::view(scop, Descent::Negated).to_string()), ..Details::default() };
    let shown = plan.map(|plan| names::in_source_counters(&plan.program.scop, &plan.schedule));
    if let Some((plan, (planned, schedule))) = plan.zip(shown.as_ref()) {
        let size = super::Spelling::of(lifted, scop).entry(plan).map(|test| format!("{test} (large enough to gain)"));
        shared.guard = size.into_iter().chain(lifted.guard.describe(&lifted.bindings)).collect();
        shared.schedule = Some(Printed(schedule, planned).to_string());
        // Another thread has another isl context, so a report spends none of the function's budget.
        let work = || isl::with_budget(OUTLINE_BUDGET, || outline(planned, schedule)).ok();
        shared.code = std::thread::scope(|scope| scope.spawn(work).join().ok().flatten());
        shared.lowered = Some(plan.program.to_string());
    }
    let mut nests: Vec<LoopId> =
        scop.statements.iter().filter_map(|statement| statement.loops.first().copied()).collect();
    nests.dedup();
    let details = |nest: LoopId| {
        let statements: Vec<_> = scop.statement_ids().filter(|&id| scop[id].loops.first() == Some(&nest)).collect();
        // Cuts are drawn over the source's statements, which a plan may have replaced.
        let kept = shown.iter().filter(|_| plan.is_some_and(|plan| have_same_instances(&plan.program.scop, scop)));
        let cuts = kept.flat_map(|(_, schedule)| statements.iter().flat_map(|&id| cuts(scop, schedule, id)));
        Details {
            gain: plan
                .and_then(|plan| plan.reports.iter().find(|report| report.nest == nest))
                .map(|report| report.gain),
            cuts: cuts.collect(),
            statements: statements.iter().map(|id| id.0).collect(),
            ..shared.clone()
        }
    };
    nests.into_iter().map(|nest| (lifted.bindings.place_of(scop[nest].location), details(nest))).collect()
}

fn have_same_instances(a: &Scop, b: &Scop) -> bool {
    let are_alike =
        |(a, b): (&Statement, &Statement)| (&a.loops, &a.domain, &a.write) == (&b.loops, &b.domain, &b.write);
    a.statements.len() == b.statements.len() && a.statements.iter().zip(&b.statements).all(are_alike)
}

/// Of the cache tiles along one direction, only the innermost.
fn cuts(scop: &Scop, schedule: &Tree, id: StatementId) -> Vec<Cut> {
    let cut = |axis: &Axis, registers| {
        let row = axis.row.get(&id).filter(|_| axis.size > 1)?;
        let coefficients = (0..scop[id].depth()).map(|depth| row.coefficient(Var::Counter(depth))).collect();
        Some(Cut { statement: id.0, coefficients, size: axis.size, registers })
    };
    let (loops, leaf) = schedule.path(id);
    let mut cuts = Vec::<Cut>::new();
    for inner in loops.iter().filter_map(|each| cut(&each.axis, false)) {
        cuts.retain(|outer| outer.coefficients != inner.coefficients);
        cuts.push(inner);
    }
    if let Tree::Kernel(kernel) = leaf {
        cuts.extend(kernel.axes().filter_map(|axis| cut(axis, true)));
    }
    cuts
}
