//! Further versions of a nest, for the shapes that its main plan does not suit: small ones, and those with a short loop.
//!
//! The search runs again at a few [`shapes`], and each order that it finds is priced at a sample of sizes. The orders
//! that add most to the gain are kept, and the same prices decide which one runs where: see [`choice`].

mod choice;
mod shapes;

use tessel_analysis::dependences::Dependence;
use tessel_analysis::sizes::Sizes;
use tessel_cost::Model;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Error, Result, Scop, isl};
use tessel_transform::schedule::{Printed, Tree};

use crate::gain::{EXPECTED, Gain, LEAST_GAIN, Range};
use crate::options::holds_at;
use crate::program::{SCHEDULE_BUDGET, from_schedule};
use crate::{BoxMode, Options, Plan, boxes, entry, order};

/// Beside the main plan.
const MOST_VERSIONS: usize = 2;
/// A version must raise the mean gain over the sample by this factor.
const WORTH_A_VERSION: f64 = 1.06;
/// The whole search is dear, so it runs for at most so many shapes, at which nothing else gains.
const FULL_SEARCHES: usize = 1;
/// A larger model gets no versions, for the time that they would take to compile.
const MOST_NODES: usize = 400;

/// A plan that runs in the place of the main one where its own `entry` holds. The first such version does.
pub struct Version {
    pub plan: Plan,
    /// Where it gains, even if another version gains more.
    gains_at: Cond,
    /// The gain for each of [`Options::sizes`] that fits the model.
    gains: Vec<f64>,
}

impl Version {
    /// `plan` was made for the parameters `shape`, and is entered wherever it gains.
    pub(crate) fn new(mut plan: Plan, gain: &mut Gain, shape: Vec<i64>, source: &Scop, options: &Options) -> Self {
        let expected = gain.expected(&shape);
        plan.reports.iter_mut().for_each(|report| report.gain = expected);
        let points = options.sizes.iter().filter_map(|point| point.params(source));
        let gains = points.map(|point| gain.expected(&point.1)).collect();
        Self { gains_at: plan.entry.clone(), gains, plan: Plan { shape: Some(shape), ..plan } }
    }

    /// The plan that runs this version wherever none of the others is entered.
    pub(crate) fn with_others(self, versions: Vec<Version>, source: &Scop, options: &Options) -> Plan {
        let all = || versions.iter().chain([&self]);
        let estimate = |(at, (text, params)): (usize, (String, Vec<i64>))| {
            (text, all().find(|version| holds_at(&version.plan.entry, &params)).map(|version| version.gains[at]))
        };
        let estimates =
            options.sizes.iter().filter_map(|point| point.params(source)).enumerate().map(estimate).collect();
        let entry = entry::union(all().map(|version| version.gains_at.clone()));
        Plan { entry, estimates, versions, ..self.plan }
    }
}

/// An order, and the shape for which it was found.
struct Order {
    /// The planned model, in which the parameters `fixed` are constants.
    scop: Scop,
    fixed: Vec<(usize, i64)>,
    tree: Tree,
    shape: Vec<i64>,
    /// The logarithm of its gain at each point of the sample, or 0 where the original runs.
    scores: Vec<f64>,
}

pub(crate) struct Planner<'a> {
    pub source: &'a Model<'a>,
    /// The model to plan, which is the source's or stems from it.
    pub scop: &'a Scop,
    pub dependences: &'a [Dependence],
    pub options: &'a Options,
    pub range: &'a Range,
}

impl Planner<'_> {
    /// `main` prices the main plan, which is entered where `main_entry` holds.
    pub fn versions(&self, main: &mut Gain, main_entry: &Cond) -> Result<Vec<Version>> {
        let _span = tracing::debug_span!("versions").entered();
        let (scop, sizes) = (self.source.scop, &self.source.profiles.sizes);
        let nodes = scop.statements.iter().flat_map(|each| each.expressions()).map(|expr| expr.nodes().len());
        if sizes.list.is_empty() || nodes.sum::<usize>() > MOST_NODES {
            return Ok(Vec::new());
        }
        let (probes, sample) = shapes::of(sizes, &self.options.shapes);
        let mut main_score = |point: &Vec<i64>| {
            let params = sizes.params(point);
            if holds_at(main_entry, &params) { score(main.expected(&params)) } else { 0.0 }
        };
        let main_scores: Vec<_> = sample.iter().map(&mut main_score).collect();
        let mut orders = self.orders(&probes, &sample, &probes.iter().map(main_score).collect::<Vec<_>>())?;

        let (mut chosen, mut best) = (Vec::new(), main_scores.clone());
        while chosen.len() < MOST_VERSIONS {
            let added =
                |order: &Order| order.scores.iter().zip(&best).map(|(own, best)| (own - best).max(0.0)).sum::<f64>();
            let most = (0..orders.len()).max_by(|&a, &b| added(&orders[a]).total_cmp(&added(&orders[b])));
            let Some(at) = most.filter(|&at| added(&orders[at]) >= WORTH_A_VERSION.ln() * sample.len() as f64) else {
                break;
            };
            let mut order = orders.remove(at);
            match self.version(&order) {
                Ok(version) if version.plan.entry != Cond::FALSE => {
                    for (score, point) in order.scores.iter_mut().zip(&sample) {
                        *score *= f64::from(holds_at(&version.plan.entry, &sizes.params(point)));
                    }
                    best.iter_mut().zip(&order.scores).for_each(|(best, own)| *best = best.max(*own));
                    chosen.push((version, order));
                }
                Ok(_) => tracing::debug!("a version might lose"),
                Err(error @ (Error::Budget | Error::Limit { .. } | Error::Illegal(_))) => {
                    tracing::debug!("no version: {error}")
                }
                Err(error) => return Err(error),
            }
        }
        // A version with constants is for exactly its sizes, so it is asked first.
        chosen.sort_by_key(|(_, order)| order.fixed.is_empty());
        Ok(self.dispatched(chosen, &sample, main_scores, main_entry))
    }

    /// The distinct orders that suit some probe better than the main plan does.
    fn orders(&self, probes: &[Vec<i64>], sample: &[Vec<i64>], main_scores: &[f64]) -> Result<Vec<Order>> {
        let (sizes, mut searches) = (&self.source.profiles.sizes, 0);
        let mut orders: Vec<Order> = Vec::new();
        for (shape, &main_score) in probes.iter().zip(main_scores) {
            let (params, fixed) = (sizes.params(shape), shapes::constants(sizes, shape));
            let scop = with_constants(self.scop, &fixed);
            let mut model = Model::new(&scop, self.source.target);
            model.profiles.resize(&params);
            let score_of = |tree: &Tree, points: &[Vec<i64>]| -> Vec<f64> {
                let mut gain = Gain::new(self.source, &scop, tree, &EXPECTED);
                let applies = |params: &Vec<i64>| fixed.iter().all(|&(index, value)| params[index] == value);
                let params = points.iter().map(|point| sizes.params(point));
                params.map(|params| if applies(&params) { score(gain.expected(&params)) } else { 0.0 }).collect()
            };
            let at_probe = |tree: &Tree| score_of(tree, std::slice::from_ref(shape))[0];
            let mut tree =
                isl::with_budget(SCHEDULE_BUDGET, || order::abreast(&model, self.dependences, self.options))?;
            let mut own = at_probe(&tree);
            if own.max(main_score) < 2.0_f64.ln() && searches < FULL_SEARCHES && shapes::is_large(shape) {
                searches += 1;
                let found =
                    isl::with_budget(SCHEDULE_BUDGET, || order::schedule(&model, self.dependences, &[], self.options));
                if let Some((score, found)) = found.ok().map(|found| (at_probe(&found), found))
                    && score > own
                {
                    (tree, own) = (found, score);
                }
            }
            tracing::debug!(
                "at {shape:?}: {:.1}x, against {:.1}x, with\n{}",
                own.exp(),
                main_score.exp(),
                Printed(&tree, &scop)
            );
            if own > main_score && !orders.iter().any(|known| known.tree == tree && known.fixed == fixed) {
                let scores = score_of(&tree, sample);
                orders.push(Order { scop, fixed, tree, shape: shape.clone(), scores });
            }
        }
        Ok(orders)
    }

    /// The plan for an order, entered wherever it gains.
    fn version(&self, order: &Order) -> Result<Version> {
        let source = self.source;
        let mut gain = Gain::new(source, &order.scop, &order.tree, self.range);
        gain.fixed.clone_from(&order.fixed);
        let (sizes, hottest) =
            (&source.profiles.sizes, source.hottest(&source.scop.statement_ids().collect::<Vec<_>>()));
        let is_fixed = order.fixed.iter().map(|&(index, value)| Int::param(index).equals(value));
        let entry = Cond::all(is_fixed) & entry::fit_around(&mut gain, sizes, &source.scop[hottest], &order.shape);
        let mut model = Model::new(&order.scop, source.target);
        model.profiles.resize(&sizes.params(&order.shape));
        let boxes = boxes::choose(&model, &order.tree, self.options.inner_boxes, &[])?;
        let plan = from_schedule(&model, self.dependences, order.tree.clone(), &boxes, self.options)?;
        Ok(Version::new(Plan { entry, ..plan }, &mut gain, sizes.params(&order.shape), source.scop, self.options))
    }

    /// Narrows each version's entry to where it is the best, or the only one.
    fn dispatched(
        &self,
        chosen: Vec<(Version, Order)>,
        sample: &[Vec<i64>],
        main: Vec<f64>,
        main_entry: &Cond,
    ) -> Vec<Version> {
        let sizes: &Sizes = &self.source.profiles.sizes;
        let free = chosen.iter().filter(|(_, order)| order.fixed.is_empty());
        let scores: Vec<_> = free.map(|(_, order)| order.scores.clone()).chain([main]).collect();
        let mut preferences = choice::fit(sizes, sample, &scores);
        preferences.pop();
        let mut is_taken = main_entry.clone();
        let mut versions: Vec<_> = chosen.into_iter().map(|(version, _)| version).collect();
        for (version, is_preferred) in versions.iter_mut().rev().zip(preferences.into_iter().rev()) {
            version.plan.entry = version.plan.entry.clone() & (is_preferred | !is_taken.clone());
            is_taken = is_taken | version.plan.entry.clone();
        }
        versions
    }
}

/// Whether the user's options leave the choice of versions to the planner.
pub(crate) fn are_wanted(options: &Options) -> bool {
    !options.force && !options.single_version && options.inner_boxes != BoxMode::Always
}

fn score(gain: f64) -> f64 {
    if gain >= LEAST_GAIN { gain.ln() } else { 0.0 }
}

/// The same model, with some parameters replaced in its statements. Its dependences are among the original's.
fn with_constants(scop: &Scop, fixed: &[(usize, i64)]) -> Scop {
    let value = |var| fixed.iter().find(|&&(index, _)| var == Var::Param(index)).map(|&(_, value)| Int::from(value));
    let is_fixed = Cond::all(fixed.iter().map(|&(index, value)| Int::param(index).equals(value)));
    Scop {
        statements: scop.statements.iter().map(|statement| statement.substitute(&value)).collect(),
        context: scop.context.clone() & is_fixed,
        ..scop.clone()
    }
}
