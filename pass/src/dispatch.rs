//! Plans for several levels of x86-64, where the user has named no CPU.
//!
//! Most machines have AVX2, so the verdict and the versions for shapes are for that. A nest that is rewritten is
//! then planned once more for older CPUs, and once for AVX-512.

use inkwell::values::FunctionValue;
use tessel_codegen::body::{self, Host, Version};
use tessel_codegen::dispatch::{Level, StandIn};
use tessel_cost::cores::Core;
use tessel_cost::{Compiled, Cost, Model, Target};
use tessel_llvm::AnalysisManager;
use tessel_model::arith::Cond;
use tessel_model::{Expr, Node, NodeId, Op, Operator, Scop};
use tessel_search::{Options, Plan, Verdict};

use crate::repeats::Plans;
use crate::settings::Settings;
use crate::target;

/// How much faster than the next narrower code a version must be expected to run.
const LEAST_GAIN: f64 = 1.15;

/// A plan with more instructions than this takes too long to compile three times, and is made for AVX2 alone.
const MOST_INSTRUCTIONS: usize = 4500;

/// A model and a target for one level.
pub struct Wide<'ctx> {
    stand_in: StandIn<'ctx>,
    pub scop: Scop,
    pub target: Target,
}

impl<'ctx> Wide<'ctx> {
    fn of(
        host: FunctionValue<'ctx>,
        analyses: AnalysisManager<'ctx>,
        settings: &Settings,
        scop: &Scop,
        level: Level,
    ) -> Self {
        let (stand_in, scop) = (StandIn::new(host, analyses, level), without_fusion(scop));
        Self { target: on_a_wide_core(target::of(stand_in.function, analyses, settings, &scop)), stand_in, scop }
    }

    /// For AVX2, if `model` is to be planned for that. Wider vectors alone are no reason to rewrite a nest.
    pub fn for_avx2(
        host: FunctionValue<'ctx>,
        analyses: AnalysisManager<'ctx>,
        settings: &Settings,
        model: &Model,
        options: &Options,
    ) -> Option<Self> {
        let may_gain = || {
            let all: Vec<_> = model.scop.statement_ids().collect();
            let is_open = options.force || options.parallel || !options.shapes.is_empty();
            is_open || !all.is_empty() && model.original(&all).cycles() >= LEAST_GAIN * model.least(&all).cycles()
        };
        let is_wanted = !settings.no_dispatch && settings.vector_bytes.is_none() && Level::are_open_to(host);
        (is_wanted && may_gain()).then(|| Self::of(host, analyses, settings, model.scop, Level::Avx2))
    }
}

/// The plans beside that for AVX2.
pub struct Levels<'ctx> {
    avx2: Wide<'ctx>,
    avx512: Option<(Wide<'ctx>, Plan)>,
    older: Option<Plan>,
}

/// What the plan for AVX2 was made from.
pub struct Planned<'a> {
    pub scop: &'a Scop,
    pub baseline: &'a [Option<Compiled>],
    pub options: &'a Options,
    pub plan: &'a Plan,
    pub plans: &'a Plans,
    /// The function has much new code already.
    pub is_frugal: bool,
}

impl<'ctx> Levels<'ctx> {
    pub fn around(avx2: Wide<'ctx>, planned: &Planned, host: &Host<'_, 'ctx>, settings: &Settings) -> Self {
        let _span = tracing::info_span!("dispatch").entered();
        if planned.is_frugal || planned.plan.instructions(&avx2.target) > MOST_INSTRUCTIONS {
            return Self { avx2, avx512: None, older: None };
        }
        let plan_for = |scop: &Scop, target: &Target| {
            let model = Model { baseline: planned.baseline, ..Model::new(scop, target) };
            match planned.plans.judge(&model, &[], &Options { single_version: true, ..planned.options.clone() }) {
                Ok(Verdict::Rewrite(plan)) if body::admit(&plan.program, host).is_ok() => Some(*plan),
                _ => None,
            }
            .filter(|plan| plan.instructions(target) <= MOST_INSTRUCTIONS)
        };
        let widest = Wide::of(host.function, host.analyses, settings, planned.scop, Level::Avx512);
        let before = cost_of(planned.plan, &Target { core: widest.target.core, ..avx2.target.clone() });
        let gains = |after: Cost| before.cycles() >= LEAST_GAIN * after.cycles();
        // Twice the lanes halve the arithmetic at best.
        let plan =
            gains(Cost { compute: before.compute / 2.0, ..before }).then(|| plan_for(&widest.scop, &widest.target));
        let plan = plan.flatten().filter(|plan| gains(cost_of(plan, &widest.target)));
        let older = plan_for(planned.scop, &target::of(host.function, host.analyses, settings, planned.scop));
        Self { avx2, avx512: plan.map(|plan| (widest, plan)), older }
    }

    /// The sizes at which a CPU without AVX2 runs new code.
    pub fn without_avx2(&self) -> Cond {
        self.older.as_ref().map_or(Cond::FALSE, |plan| plan.entry.clone())
    }

    /// What a remark adds about them.
    pub fn note(&self) -> &'static str {
        match (self.avx512.is_some(), self.older.is_some()) {
            (true, true) => "; planned for AVX2, and again for AVX-512 and for older CPUs",
            (true, false) => "; planned for AVX2, and again for AVX-512; older CPUs run the original",
            (false, true) => "; planned for AVX2, and again for older CPUs",
            (false, false) => "; planned for AVX2; older CPUs run the original",
        }
    }
}

/// All versions of a plan, in the order in which they are asked.
pub fn versions<'a, 'ctx>(plan: &'a Plan, levels: Option<&'a Levels<'ctx>>) -> Vec<Version<'a, 'ctx>> {
    static ALWAYS: Cond = Cond::TRUE;
    let version = |plan: &'a Plan, wide: Option<&'a Wide<'ctx>>, shape: String| {
        let target = wide.map(|wide| &wide.stand_in);
        let level = target.map(|target| format!(".{}", target.level.suffix())).unwrap_or_default();
        Version { suffix: format!("tessel{level}{shape}"), target, plan: plan.finished(), entry: &plan.entry }
    };
    let own = levels.map(|levels| &levels.avx2);
    let shaped = plan.versions.iter().zip(1..).map(|(plan, number)| version(plan, own, format!(".shape{number}")));
    let widest = levels.and_then(|levels| levels.avx512.as_ref());
    let older = levels.and_then(|levels| levels.older.as_ref());
    shaped
        .chain(widest.map(|(wide, plan)| version(plan, Some(wide), String::new())))
        .chain([Version { entry: &ALWAYS, ..version(plan, own, String::new()) }])
        .chain(older.map(|plan| version(plan, None, String::new())))
        .collect()
}

/// Plans for a core of the family that computes a whole vector at once. The plan must still lose on none of the others.
fn on_a_wide_core(mut target: Target) -> Target {
    let is_wide = |core: &Core| core.datapath_bytes >= target.vector_bytes;
    if let Some(wide) = target.other_cores.iter_mut().find(|core| is_wide(core)).filter(|_| !is_wide(&target.core)) {
        std::mem::swap(wide, &mut target.core);
    }
    target
}

fn cost_of(plan: &Plan, target: &Target) -> Cost {
    Model::new(&plan.program.scop, target).cost(&[], &plan.schedule)
}

/// The model with each multiply-add rounded twice, as a baseline CPU rounds it. The wider ones would fuse it.
pub fn without_fusion(scop: &Scop) -> Scop {
    let mut scop = scop.clone();
    for statement in &mut scop.statements {
        statement.value = split_multiply_adds(&statement.value);
        statement.predicate = statement.predicate.as_ref().map(split_multiply_adds);
    }
    scop
}

fn split_multiply_adds(expr: &Expr) -> Expr {
    let mut split = Expr::default();
    let mut copies: Vec<NodeId> = Vec::new();
    for node in expr.nodes() {
        let operands: Vec<_> = node.operands.iter().map(|operand| copies[operand.0]).collect();
        let copy = match (&node.op, &operands[..]) {
            (Op::Intrinsic(name), &[a, b, c]) if name == "llvm.fmuladd" && !node.reassoc => {
                let product = split.push(Node::new(node.ty, Op::Apply(Operator::FMul), [a, b]));
                split.push(Node::new(node.ty, Op::Apply(Operator::FAdd), [product, c]))
            }
            _ => split.push(Node { operands, ..node.clone() }),
        };
        copies.push(copy);
    }
    split.rooted_at(copies[expr.root().0])
}
