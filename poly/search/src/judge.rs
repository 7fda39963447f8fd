//! The order of the planner's phases.

use tessel_cost::{Model, Target};
use tessel_model::{Error, LoopId, Result, Scop, StatementId, isl};
use tessel_transform::normalize::split;
use tessel_transform::{dots, gather, peel, scans};

use crate::candidate::{Candidate, plan_instead};
use crate::clusters::{Cluster, Nests};
use crate::gain::worthwhile;
use crate::program::DEPENDENCE_BUDGET;
use crate::verdict::{NoGain, Part, Verdict};
use crate::{BoxMode, Options, Plan, lanes, refusal, report, skips};

/// The pivots of a dynamic program that one contraction applies.
const PIVOT_BLOCK: i64 = 64;

/// Steps from model to model that are taken wherever they apply and the result gains, and what a remark calls them.
type Reshaping = fn(&Scop, &Target) -> Option<Scop>;
const RESHAPINGS: [(Reshaping, &str); 4] = [
    (|scop, _| gather::windows(scop), "gathered what it scatters"),
    (|scop, target| dots::groups(scop, target.byte_dot), "multiplied narrow integers in groups"),
    (|scop, _| scans::running_sums(scop), "spread a running sum over its row"),
    (|scop, _| peel::last_sweep(scop), "peeled the last sweep"),
];

/// Chooses, checks and lowers a schedule for a normalized model, taken as one cluster.
pub fn plan(scop: &Scop, target: &Target, options: &Options) -> Result<Plan> {
    match judge(&Model::new(scop, target), &[], options)? {
        Verdict::Rewrite(plan) => Ok(*plan),
        Verdict::Keep(no_gain) => Err(Error::NoGain(no_gain.why)),
        Verdict::Divide(_) => unreachable!("without positions, all statements are in one nest"),
    }
}

/// Decides what becomes of a chain. `positions` has the place in the chain of each statement's origin.
pub fn judge(source: &Model, positions: &[usize], options: &Options) -> Result<Verdict> {
    let sized = options.shapes.first().map(|shape| {
        let mut model = Model { baseline: source.baseline, ..Model::new(source.scop, source.target) };
        model.profiles.expect(shape);
        model
    });
    let source = sized.as_ref().unwrap_or(source);
    lanes::reconsider(source, positions, options, || judge_as_it_is(source, positions, options))
}

fn judge_as_it_is(source: &Model, positions: &[usize], options: &Options) -> Result<Verdict> {
    let scop = source.scop;
    let nests = Nests::of(source, if options.force { &[] } else { positions });
    let keep = |why: String, has_promise_inside| Ok(Verdict::Keep(NoGain { why, has_promise_inside }));
    if scop.statements.is_empty() {
        return keep("no statement ever runs".into(), false);
    }
    let skipped = skips::skipped_loop(scop).filter(|_| !options.force);
    let clusters = if skipped.is_some() { nests.singly() } else { nests.that_may_fuse(source) };
    if clusters.len() > 1 {
        let part = |cluster: &Cluster| Part {
            start: cluster.start,
            no_gain: at_its_best(source, &cluster.statements, options),
        };
        return Ok(Verdict::Divide(clusters.iter().map(part).collect()));
    }
    if let Some(skipped) = skipped {
        return keep(format!("a test of the data skips loop {}, maybe most of the time", scop[skipped].name), true);
    }
    if let Some(no_gain) = at_its_best(source, &scop.statement_ids().collect::<Vec<_>>(), options) {
        return Ok(Verdict::Keep(no_gain));
    }
    let block = options.tile_size.unwrap_or(PIVOT_BLOCK);
    if let Some(split) = isl::with_budget(DEPENDENCE_BUDGET, || split::at_pivots(scop, block))?
        && let Some(mut plan) = reshaped(source, &split.scop, &split.blocks, options)
    {
        report::note_split(&mut plan, &split.blocks, block);
        return Ok(Verdict::Rewrite(Box::new(plan)));
    }
    for (reshape, words) in RESHAPINGS {
        if let Some(mut plan) = reshape(scop, source.target).and_then(|scop| reshaped(source, &scop, &[], options)) {
            // A new nest that only prepares for one of the source's has no remark of its own.
            plan.reports.retain(|report| report.nest.0 < scop.loops.len());
            plan.reports.iter_mut().for_each(|report| report.steps.insert(0, words.into()));
            return Ok(Verdict::Rewrite(Box::new(plan)));
        }
    }
    let candidate = Candidate::of(source, source, &[], options)?;
    let clusters = nests.fused_in(&candidate.schedule);
    if clusters.len() > 1 {
        return candidate.divided(&clusters);
    }
    match candidate.if_it_gains()? {
        Ok(plan) => Ok(Verdict::Rewrite(Box::new(plan))),
        Err(_) if nests.singly().len() > 1 => candidate.divided(&nests.singly()),
        Err(why) => keep(why, candidate.has_promise_inside(&candidate.schedule.statements())),
    }
}

fn reshaped(source: &Model, scop: &Scop, blocks: &[LoopId], options: &Options) -> Option<Plan> {
    plan_instead(source, Model::new(scop, source.target), blocks, options)
}

/// Spares the search for statements that no order could make faster.
fn at_its_best(source: &Model, statements: &[StatementId], options: &Options) -> Option<NoGain> {
    let is_open = options.force || options.parallel || options.inner_boxes == BoxMode::Always;
    let least_gain = worthwhile(statements.iter().map(|&id| &source.scop[id]));
    let is_hopeless = !is_open && source.original(statements).cycles() < least_gain * source.least(statements).cycles();
    is_hopeless.then(|| NoGain { why: refusal::already_fast(source, statements), has_promise_inside: false })
}
