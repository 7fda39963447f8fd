//! Chooses a plan for a model: the order, the inner boxes, and the sizes at which the new code is entered.

pub mod recipe;

mod boxes;
mod entry;
mod options;
mod order;
mod report;
mod skips;

pub use options::{BoxMode, Options};
pub use report::Report;

use tessel_analysis::dependences::{self, Dependence};
use tessel_cost::{Model, Target};
use tessel_loops::{Boxed, Program, Request, Step, lower};
use tessel_model::arith::Cond;
use tessel_model::{Error, LoopId, Result, Scop, isl};
use tessel_transform::normalize::split;
use tessel_transform::schedule::{Loop, Printed, Tree, check, storage};

/// The least expected gain for which a SCoP is rewritten.
const LEAST_GAIN: f64 = 1.2;
/// The pivots of a dynamic program that one contraction applies.
const PIVOT_BLOCK: i64 = 64;
/// isl operations for each phase.
const DEPENDENCE_BUDGET: u64 = 1_500_000;
const SCHEDULE_BUDGET: u64 = 3_000_000;
const LOWERING_BUDGET: u64 = 2_000_000;
/// The most operations in the generated code, before LLVM's own unrolling.
const MOST_OPERATIONS: usize = 12_000;

pub struct Plan {
    pub program: Program,
    pub schedule: Tree,
    /// The sizes at which the new code is expected to win.
    pub entry: Cond,
    /// One for each outermost loop of the source.
    pub reports: Vec<Report>,
}

/// Chooses, checks and lowers a schedule for a normalized model.
pub fn plan(scop: &Scop, target: &Target, options: &Options) -> Result<Plan> {
    if scop.statements.is_empty() {
        return Err(Error::NoGain("no statement ever runs".into()));
    }
    if !options.force
        && let Some(skipped) = skips::skipped_loop(scop)
    {
        return Err(Error::NoGain(format!(
            "a test of the data skips loop {}, maybe most of the time",
            scop[skipped].name
        )));
    }
    let block = options.tile_size.unwrap_or(PIVOT_BLOCK);
    if let Some(split) = isl::with_budget(DEPENDENCE_BUDGET, || split::at_pivots(scop, block))?
        && (options.force || split.is_long != Cond::FALSE)
    {
        match plan_as_it_is(&split.scop, &split.blocks, target, options) {
            Ok(mut plan) => {
                plan.entry = if options.force { plan.entry } else { split.is_long & plan.entry };
                report::note_split(&mut plan, &split.blocks, block);
                return Ok(plan);
            }
            Err(error) => tracing::debug!("not split at its pivots: {error}"),
        }
    }
    plan_as_it_is(scop, &[], target, options)
}

fn plan_as_it_is(scop: &Scop, blocks: &[LoopId], target: &Target, options: &Options) -> Result<Plan> {
    let dependences = dependences(scop)?;
    let model = Model::new(scop, target);
    let schedule = isl::with_budget(SCHEDULE_BUDGET, || order::schedule(&model, &dependences, blocks, options))?;
    let (before, after) = (model.original(&schedule.statements()), model.cost(&[], &schedule));
    tracing::debug!("from {before:.0?}\nto {after:.0?} with\n{}", Printed(&schedule, scop));
    let is_shared = scop.statement_ids().any(|id| report::is_shared(&schedule, id));
    let boxes = boxes::choose(&model, &schedule, options.inner_boxes, &[])?;
    let is_demanded = options.force || options.inner_boxes == BoxMode::Always && !boxes.is_empty();
    // The source of a split sweep overlaps itself, which stops LLVM's vectorizer, so it is slower than its parts seem.
    if !is_demanded && !is_shared && blocks.is_empty() && before.cycles() < LEAST_GAIN * after.cycles() {
        return Err(Error::NoGain(report::why_no_gain(&model, &dependences)?));
    }
    let mut plan = from_schedule(scop, &dependences, schedule, &boxes, target, options)?;
    if !is_demanded {
        plan.entry = isl::with_budget(LOWERING_BUDGET, || entry::threshold(&model, &plan.schedule, &boxes))?;
        if plan.entry == Cond::FALSE {
            return Err(Error::NoGain("the loops are too short".into()));
        }
    }
    Ok(plan)
}

/// Checks and lowers the schedule that the user's steps make.
pub fn requested(scop: &Scop, steps: &[&recipe::Step], target: &Target, options: &Options) -> Result<Plan> {
    let dependences = dependences(scop)?;
    let model = Model::new(scop, target);
    let (schedule, boxes) = isl::with_budget(SCHEDULE_BUDGET, || recipe::schedule(&model, &dependences, steps))?;
    let boxes = boxes::choose(&model, &schedule, options.inner_boxes, &boxes)?;
    let mut plan = from_schedule(scop, &dependences, schedule, &boxes, target, options)?;
    for report in &mut plan.reports {
        let own: Vec<_> =
            steps.iter().filter(|step| step.reaches(scop, report.nest)).map(|step| step.text.as_str()).collect();
        report.steps = Vec::from_iter((!own.is_empty()).then(|| format!("followed the schedule `{}`", own.join("; "))));
    }
    boxes.iter().for_each(|boxed| report::note_box(boxed, scop, &plan.schedule, &mut plan.reports));
    Ok(plan)
}

pub fn dependences(scop: &Scop) -> Result<Vec<Dependence>> {
    isl::with_budget(DEPENDENCE_BUDGET, || dependences::of(scop))
}

/// Checks and lowers a given schedule. The plan is entered at any size.
pub fn from_schedule(
    scop: &Scop,
    dependences: &[Dependence],
    schedule: Tree,
    boxes: &[Boxed],
    target: &Target,
    options: &Options,
) -> Result<Plan> {
    let loops = boxes::spelled_out(scop, &schedule, boxes);
    let storage = storage::contract(scop, &loops);
    isl::with_budget(SCHEDULE_BUDGET, || check::check(scop, dependences, &loops, &storage))?;
    let model = Model::new(scop, target);
    let least_shared = |each: &Loop| if options.force { None } else { Some(entry::worth_threads(&model, each)) };
    let request = Request { scop, profiles: &model.profiles, storage: &storage, boxes, least_shared: &least_shared };
    let program = isl::with_budget(LOWERING_BUDGET, || lower(&request, &loops))?;
    if program.steps.iter().map(Step::operations).sum::<usize>() > MOST_OPERATIONS {
        return Err(Error::Limit { what: "operations in its new code", limit: MOST_OPERATIONS });
    }
    let mut reports = report::reports(&model, &schedule);
    boxes.iter().for_each(|boxed| report::note_box(boxed, scop, &schedule, &mut reports));
    Ok(Plan { program, schedule, entry: Cond::TRUE, reports })
}

impl Plan {
    pub fn printed_schedule(&self) -> Printed<'_> {
        Printed(&self.schedule, &self.program.scop)
    }
}
