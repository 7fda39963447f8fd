//! Plans a nest again for wider vectors, where the user has named no CPU.

use inkwell::values::FunctionValue;
use tessel_codegen::body::{self, Host};
use tessel_codegen::dispatch::{Level, StandIn};
use tessel_cost::cores::Core;
use tessel_cost::{Compiled, Cost, Model, Target};
use tessel_model::{Expr, Node, NodeId, Op, Operator, Scop};
use tessel_search::{Options, Plan, Verdict};

use crate::settings::Settings;
use crate::target;

/// How much faster than the next narrower one a version must be expected to run.
const LEAST_GAIN: f64 = 1.15;

pub struct Version<'ctx> {
    stand_in: StandIn<'ctx>,
    plan: Plan,
}

/// What the plan for the host's own target was made from.
pub struct Planned<'a> {
    pub scop: &'a Scop,
    pub baseline: &'a [Option<Compiled>],
    pub options: &'a Options,
    pub plan: &'a Plan,
}

pub fn is_wanted(function: FunctionValue, settings: &Settings) -> bool {
    !settings.no_dispatch && settings.vector_bytes.is_none() && !Level::above(function).is_empty()
}

/// The versions that gain over the plan, narrowest first.
pub fn versions<'ctx>(host: &Host<'_, 'ctx>, settings: &Settings, narrow: &Planned) -> Vec<Version<'ctx>> {
    let _span = tracing::info_span!("dispatch").entered();
    let scop = without_fusion(narrow.scop);
    let mut last_target = target::of(host.function, host.analyses, settings, narrow.scop);
    let mut versions: Vec<Version> = Vec::new();
    for &level in Level::above(host.function) {
        let stand_in = StandIn::new(host.function, host.analyses, level);
        let target = on_a_wide_core(target::of(stand_in.function, host.analyses, settings, &scop));
        let last_plan = versions.last().map_or(narrow.plan, |version| &version.plan);
        let before = cost_of(last_plan, &Target { core: target.core, ..last_target });
        // Twice the lanes halve the arithmetic at best.
        if before.cycles() < LEAST_GAIN * (Cost { compute: before.compute / 2.0, ..before }).cycles() {
            break;
        }
        let model = Model { baseline: narrow.baseline, ..Model::new(&scop, &target) };
        let Ok(Verdict::Rewrite(plan)) =
            tessel_search::judge(&model, &[], &Options { single_version: true, ..narrow.options.clone() })
        else {
            break;
        };
        let after = cost_of(&plan, &target);
        tracing::debug!("for {}: from {before:.0?} to {after:.0?}", level.name());
        if before.cycles() < LEAST_GAIN * after.cycles() || body::admit(&plan.program, host).is_err() {
            break;
        }
        last_target = target;
        versions.push(Version { stand_in, plan: *plan });
    }
    versions
}

impl<'ctx> Version<'ctx> {
    pub fn for_body(&self) -> body::Version<'_, 'ctx> {
        body::Version { target: &self.stand_in, plan: &self.plan.program, entry: &self.plan.entry }
    }
}

/// What a remark adds about the versions.
pub fn note(versions: &[Version]) -> String {
    let names: Vec<_> = versions.iter().map(|version| version.stand_in.level.name()).collect();
    if names.is_empty() { String::new() } else { format!("; planned again for {}", names.join(" and ")) }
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
fn without_fusion(scop: &Scop) -> Scop {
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
