//! The order of the planner's phases.

use tessel_cost::{Model, Target};
use tessel_model::{Error, LoopId, Result, Scop, StatementId, isl};
use tessel_transform::normalize::split;
use tessel_transform::schedule::{Printed, Tree};
use tessel_transform::{dots, gather};

use crate::clusters::{Cluster, Nests};
use crate::gain::{Gain, LEAST_GAIN, Range};
use crate::program::{DEPENDENCE_BUDGET, SCHEDULE_BUDGET, dependences, from_schedule};
use crate::versions::Planner;
use crate::{BoxMode, Options, Plan, boxes, lanes, order, refusal, report, skips};

/// The pivots of a dynamic program that one contraction applies.
const PIVOT_BLOCK: i64 = 64;
/// Part of a model is planned again on its own if the whole's schedule promises it this gain.
const PROMISING_GAIN: f64 = 0.9 * LEAST_GAIN;

/// In the source's order, only a simpler model can gain. What LLVM makes of its loops is a guess, so it must gain much.
const GAIN_IN_SOURCE_ORDER: f64 = 3.0;

/// Steps from model to model that are taken wherever they apply and the result gains, and what a remark calls them.
type Reshaping = fn(&Scop) -> Option<Scop>;
const RESHAPINGS: [(Reshaping, &str); 2] =
    [(gather::windows, "gathered what it scatters"), (dots::pairs, "multiplied narrow integers in pairs")];

pub enum Verdict {
    Rewrite(Box<Plan>),
    /// The chain has several clusters, and each is to be judged and guarded alone.
    Divide(Vec<Part>),
    Keep(NoGain),
}

/// The nests of a chain from `start` to that of the next part.
pub struct Part {
    pub start: usize,
    /// Set if it is known already that the part gains nothing.
    pub no_gain: Option<NoGain>,
}

#[derive(Debug, Clone)]
pub struct NoGain {
    pub why: String,
    /// A nest inside may gain on its own.
    pub has_promise_inside: bool,
}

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
        if let Some(mut plan) = reshape(scop).and_then(|scop| reshaped(source, &scop, &[], options)) {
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

/// The plan for another model of the same computation, if it gains over the source.
fn reshaped(source: &Model, scop: &Scop, blocks: &[LoopId], options: &Options) -> Option<Plan> {
    plan_instead(source, Model::new(scop, source.target), blocks, options)
}

pub(crate) fn plan_instead(source: &Model, mut model: Model, blocks: &[LoopId], options: &Options) -> Option<Plan> {
    model.profiles.size_like(&source.profiles);
    let outcome = Candidate::of(source, &model, blocks, options).and_then(|candidate| candidate.if_it_gains());
    let outcome = outcome.unwrap_or_else(|error| Err(error.to_string()));
    outcome.inspect_err(|why| tracing::debug!("not reshaped: {why}")).ok()
}

/// Spares the search for statements that no order could make faster.
fn at_its_best(source: &Model, statements: &[StatementId], options: &Options) -> Option<NoGain> {
    let is_open = options.force || options.parallel || options.inner_boxes == BoxMode::Always;
    let is_hopeless = !is_open && source.original(statements).cycles() < LEAST_GAIN * source.least(statements).cycles();
    is_hopeless.then(|| NoGain { why: refusal::already_fast(source, statements), has_promise_inside: false })
}

/// The best order of `model`, which is `source` or stems from it.
struct Candidate<'a> {
    source: &'a Model<'a>,
    model: &'a Model<'a>,
    options: &'a Options,
    dependences: Vec<tessel_analysis::dependences::Dependence>,
    schedule: Tree,
}

impl<'a> Candidate<'a> {
    fn of(source: &'a Model, model: &'a Model, blocks: &[LoopId], options: &'a Options) -> Result<Self> {
        let dependences = dependences(model.scop)?;
        let schedule = isl::with_budget(SCHEDULE_BUDGET, || order::schedule(model, &dependences, blocks, options))?;
        tracing::debug!(
            "from {:.0?}\nto {:.0?} with\n{}",
            source.original(&source.scop.statement_ids().collect::<Vec<_>>()),
            model.cost(&[], &schedule),
            Printed(&schedule, model.scop)
        );
        Ok(Self { source, model, options, dependences, schedule })
    }

    /// The plan, or why it is not worth its code.
    fn if_it_gains(&self) -> Result<std::result::Result<Plan, String>> {
        let Self { source, model, options, dependences, schedule } = self;
        let (sizes, range) = (&source.profiles.sizes, Range::of(source));
        let (mut gain, typical) = (Gain::new(source, model.scop, schedule, &range), sizes.params(&sizes.typical()));
        let expected = gain.expected(&typical);
        let boxes = |mode| boxes::choose(model, schedule, mode, &[]);
        let demanded = if options.inner_boxes == BoxMode::Always { boxes(BoxMode::Always)? } else { Vec::new() };
        if options.force || !demanded.is_empty() {
            let boxes = if options.inner_boxes == BoxMode::Auto { boxes(BoxMode::Auto)? } else { demanded };
            let mut plan = from_schedule(model, dependences, schedule.clone(), &boxes, options)?;
            plan.reports.iter_mut().for_each(|report| report.gain = expected);
            let points = options.sizes.iter().filter_map(|point| point.params(source.scop));
            plan.estimates = points.map(|(text, params)| (text, Some(gain.expected(&params)))).collect();
            return Ok(Ok(plan));
        }
        if expected < if matches!(schedule, Tree::Statements(_)) { GAIN_IN_SOURCE_ORDER } else { LEAST_GAIN } {
            return Ok(Err(refusal::no_better_order(model, dependences, &schedule.statements())?));
        }
        let plan = Planner { source, model, dependences, options }.plan(schedule)?;
        Ok(plan.ok_or_else(|| refusal::might_lose(gain.loses_to_rare_branches(&typical))))
    }

    fn gain_of(&self, statements: &[StatementId]) -> f64 {
        self.source.original(statements).cycles() / self.model.cost_of(&self.schedule, statements).cycles()
    }

    fn divided(&self, clusters: &[Cluster]) -> Result<Verdict> {
        let part = |Cluster { start, statements }: &Cluster| {
            let is_promising = self.options.parallel || self.gain_of(statements) >= PROMISING_GAIN;
            let why = (!is_promising).then(|| refusal::no_better_order(self.model, &self.dependences, statements));
            let has_promise_inside = self.has_promise_inside(statements);
            Ok(Part { start: *start, no_gain: why.transpose()?.map(|why| NoGain { why, has_promise_inside }) })
        };
        clusters.iter().map(part).collect::<Result<_>>().map(Verdict::Divide)
    }

    /// Whether the schedule speeds up a nest that lies directly in the outermost loop, beside other statements.
    fn has_promise_inside(&self, statements: &[StatementId]) -> bool {
        let scop = self.source.scop;
        let mut inner = statements.chunk_by(|&a, &b| scop.common_depth(a, b) > 1);
        inner.any(|nest| {
            nest.len() < statements.len()
                && nest.iter().any(|&id| scop[id].depth() > 2)
                && self.gain_of(nest) >= PROMISING_GAIN
        })
    }
}
