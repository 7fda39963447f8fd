//! The versions of a nest, and the sizes at which each runs.
//!
//! The main order suits typical sizes. The search runs again at a few other [`shapes`], small ones and those with a
//! short loop, for further [`orders`]. Each is priced on a sample of sizes, and those prices [`fit`] the regions in
//! which the few that add most are entered. Everywhere else the original runs.

mod fit;
mod orders;
mod region;
mod shapes;

use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_model::arith::{Cond, Int};
use tessel_model::{Error, Result};
use tessel_transform::schedule::Tree;

use self::fit::{Choice, Entrant, Fit};
use self::orders::Order;
use self::region::Region;
use crate::gain::{Gain, Range, size_of_code};
use crate::options::holds_at;
use crate::program::from_schedule;
use crate::{Options, Plan, boxes};

/// A model of a few nodes, such as a product, is quick to compile and may have one more.
const MOST_VERSIONS: usize = 3;
const FEW_NODES: usize = 12;
/// Each price of a model with more takes long, so its sample is sparse.
const FEW_STATEMENTS: usize = 5;
/// A larger model gets one version, for the time that more would take to compile.
const MOST_NODES: usize = 400;
/// So does one that gains less than this at typical sizes, unless it has few nodes.
const SMALL_GAIN: f64 = 1.7;
/// LLVM takes seconds to compile more. A version beside the main one is worth less of that time.
const MOST_INSTRUCTIONS: usize = 48_000;
const MOST_FURTHER_INSTRUCTIONS: usize = 3000;

pub(crate) struct Planner<'a> {
    pub source: &'a Model<'a>,
    /// The model to plan, which is the source's or stems from it.
    pub model: &'a Model<'a>,
    pub dependences: &'a [Dependence],
    pub options: &'a Options,
}

impl Planner<'_> {
    /// The plan that is entered wherever one of its versions gains, unless none is sure to.
    pub fn plan(&self, main: &Tree) -> Result<Option<Plan>> {
        let _span = tracing::debug_span!("versions").entered();
        let (source, sizes, range) = (self.source, &self.source.profiles.sizes, Range::of(self.source));
        let hottest = &source.scop[source.hottest(&source.scop.statement_ids().collect::<Vec<_>>())];
        let fit = Fit::new(
            sizes,
            hottest,
            shapes::sample(sizes, &self.options.shapes, source.scop.statements.len() > FEW_STATEMENTS),
        );
        let params = sizes.params(&sizes.typical());
        let main = Order { scop: self.model.scop.clone(), fixed: Vec::new(), tree: main.clone(), params };
        let mut gain = Gain::new(source, &main.scop, &main.tree, &range);
        let most = self.most_versions(gain.expected(&main.params));
        let others = if most > 1 { self.orders(&mut gain, &range)? } else { Vec::new() };
        let mut orders: Vec<_> = [&main].into_iter().chain(&others).collect();
        let mut entrants = vec![fit.entrant(gain, &[], true)];
        entrants.extend(
            others
                .iter()
                .map(|order| fit.entrant(Gain::new(source, &order.scop, &order.tree, &range), &order.fixed, false)),
        );
        loop {
            let choice = fit.choice(&mut entrants, most);
            let limit = |order| if std::ptr::eq(order, &main) { MOST_INSTRUCTIONS } else { MOST_FURTHER_INSTRUCTIONS };
            let lowered = |at: usize| self.lowered(orders[at], limit(orders[at])).map_err(|error| (at, error));
            let plans = choice.iter().map(|&(at, _)| lowered(at));
            match plans.collect() {
                Ok(plans) => return Ok(self.joined(plans, &choice, &fit, &mut entrants)),
                Err((at, error @ (Error::Budget | Error::Limit { .. } | Error::Illegal(_) | Error::NoGain(_))))
                    if orders.len() > 1 =>
                {
                    tracing::debug!("a version is dropped: {error}");
                    _ = (orders.remove(at), entrants.remove(at));
                }
                Err((_, error)) => return Err(error),
            }
        }
    }

    fn most_versions(&self, expected: f64) -> usize {
        let (scop, nodes) = (self.model.scop, size_of_code(&self.model.scop.statements));
        // A model that was split at its pivots has only the order that it was split for.
        let is_open = !self.options.single_version && scop.loops.len() <= self.source.scop.loops.len();
        let is_open = is_open && nodes <= if expected < SMALL_GAIN { FEW_NODES } else { MOST_NODES };
        if is_open { MOST_VERSIONS + usize::from(nodes <= FEW_NODES) } else { 1 }
    }

    fn lowered(&self, order: &Order, limit: usize) -> Result<Plan> {
        let mut model = Model::new(&order.scop, self.source.target);
        model.profiles.size_for(&order.params);
        let boxes = boxes::choose(&model, &order.tree, self.options.inner_boxes, &[])?;
        let plan = from_schedule(&model, self.dependences, order.tree.clone(), &boxes, self.options)?;
        if plan.instructions(self.source.target) > limit {
            return Err(Error::Limit { what: "instructions in its new code", limit });
        }
        Ok(Plan { shape: Some(order.params.clone()), ..plan })
    }

    /// The last of the plans, with the others as its versions.
    fn joined(&self, mut plans: Vec<Plan>, choice: &Choice, fit: &Fit, entrants: &mut [Entrant]) -> Option<Plan> {
        let (sizes, features) = (&self.source.profiles.sizes, &fit.features);
        for (plan, (at, regions)) in plans.iter_mut().zip(choice) {
            plan.entry = Cond::any(Region::joined(regions).iter().map(|region| features.test(region)));
            tracing::debug!("version for {:?} where {}", plan.shape, plan.entry);
            let expected = entrants[*at].gain.expected(plan.shape.as_ref()?);
            plan.reports.iter_mut().for_each(|report| report.gain = expected);
        }
        let estimate = |(text, params): (String, Vec<i64>)| {
            let running = plans.iter().position(|plan| holds_at(&plan.entry, &params));
            (text, running.map(|running| entrants[choice[running].0].gain.expected(&params)))
        };
        let estimates =
            self.options.sizes.iter().filter_map(|point| point.params(self.source.scop)).map(estimate).collect();

        // The smallest calls notice each comparison, so their regions come first.
        let mut regions = Region::joined(choice.iter().flat_map(|known| &known.1));
        regions.sort_by_key(|region| features.least_sum(region));
        let (least, count) = (features.least_sum(regions.first()?), sizes.list.len());
        let entry = Cond::any(regions.iter().map(|region| features.test(region)));
        let sum: Int = sizes.list.iter().map(|size| size.value.clone()).sum();
        let pretest = if count > 1 && least > count as i64 { sum.at_least(least) } else { Cond::TRUE };
        tracing::debug!("entered where {entry}");
        plans.pop().map(|last| Plan { entry, pretest, estimates, versions: plans, ..last })
    }
}
