//! The best order of one model, and whether it is worth its code.

use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_model::{LoopId, Result, StatementId, isl};
use tessel_transform::schedule::{Printed, Tree};

use crate::clusters::Cluster;
use crate::gain::{Gain, LEAST_GAIN, Range, worthwhile};
use crate::program::{SCHEDULE_BUDGET, dependences, from_schedule};
use crate::verdict::{NoGain, Part, Verdict};
use crate::versions::Planner;
use crate::{BoxMode, Options, Plan, boxes, order, refusal};

/// Part of a model is planned again on its own if the whole's schedule promises it this gain.
const PROMISING_GAIN: f64 = 0.9 * LEAST_GAIN;

/// In the source's order, only a simpler model can gain. What LLVM makes of its loops is a guess, so its
/// arithmetic must gain much, and enough of that must be left beside the waits for memory.
const GAIN_IN_SOURCE_ORDER: f64 = 3.0;
const LEAST_GAIN_IN_SOURCE_ORDER: f64 = 1.6;

/// The plan for `model`, another model of the source's computation, if it gains over the source.
pub(crate) fn plan_instead(source: &Model, mut model: Model, blocks: &[LoopId], options: &Options) -> Option<Plan> {
    model.profiles.size_like(&source.profiles);
    let outcome = Candidate::of(source, &model, blocks, options).and_then(|candidate| candidate.if_it_gains());
    let outcome = outcome.unwrap_or_else(|error| Err(error.to_string()));
    outcome.inspect_err(|why| tracing::debug!("not reshaped: {why}")).ok()
}

/// The best order of `model`, which is `source` or stems from it.
pub(crate) struct Candidate<'a> {
    source: &'a Model<'a>,
    model: &'a Model<'a>,
    options: &'a Options,
    dependences: Vec<Dependence>,
    pub schedule: Tree,
}

impl<'a> Candidate<'a> {
    pub fn of(source: &'a Model, model: &'a Model, blocks: &[LoopId], options: &'a Options) -> Result<Self> {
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
    pub fn if_it_gains(&self) -> Result<std::result::Result<Plan, String>> {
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
        let is_in_source_order = matches!(schedule, Tree::Statements(_));
        let all: Vec<_> = source.scop.statement_ids().collect();
        let is_much_simpler =
            || source.original(&all).compute >= GAIN_IN_SOURCE_ORDER * model.cost(&[], schedule).compute;
        let least_gain =
            if is_in_source_order { LEAST_GAIN_IN_SOURCE_ORDER } else { worthwhile(&source.scop.statements) };
        if expected < least_gain || is_in_source_order && !is_much_simpler() {
            return Ok(Err(refusal::no_better_order(model, dependences, &schedule.statements())?));
        }
        let mut plan = Planner { source, model, dependences, options }.plan(schedule)?;
        let reports = plan.iter_mut().flat_map(|plan| &mut plan.reports).filter(|_| is_in_source_order);
        reports.for_each(|report| report.steps.push("simplified its inner loops".into()));
        Ok(plan.ok_or_else(|| refusal::might_lose(gain.loses_to_rare_branches(&typical))))
    }

    fn gain_of(&self, statements: &[StatementId]) -> f64 {
        self.source.original(statements).cycles() / self.model.cost_of(&self.schedule, statements).cycles()
    }

    pub fn divided(&self, clusters: &[Cluster]) -> Result<Verdict> {
        let part = |Cluster { start, statements }: &Cluster| {
            let is_promising = self.options.parallel || self.gain_of(statements) >= PROMISING_GAIN;
            let why = (!is_promising).then(|| refusal::no_better_order(self.model, &self.dependences, statements));
            let has_promise_inside = self.has_promise_inside(statements);
            Ok(Part { start: *start, no_gain: why.transpose()?.map(|why| NoGain { why, has_promise_inside }) })
        };
        clusters.iter().map(part).collect::<Result<_>>().map(Verdict::Divide)
    }

    /// Whether the schedule speeds up a nest that lies directly in the outermost loop, beside other statements.
    pub fn has_promise_inside(&self, statements: &[StatementId]) -> bool {
        let scop = self.source.scop;
        let mut inner = statements.chunk_by(|&a, &b| scop.common_depth(a, b) > 1);
        inner.any(|nest| {
            nest.len() < statements.len()
                && nest.iter().any(|&id| scop[id].depth() > 2)
                && self.gain_of(nest) >= PROMISING_GAIN
        })
    }
}
