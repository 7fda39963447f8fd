//! The test of the gain. What the compiler cannot know is a range: how often branches are taken, how much of the
//! caches is free, and which core runs the code. A plan must gain somewhere in that range, and lose nowhere.

use tessel_cost::cores::Core;
use tessel_cost::{Model, Target};
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::Tree;

/// The least expected gain that is worth new code.
pub(crate) const LEAST_GAIN: f64 = 1.2;
/// By how much the new code's arithmetic may take longer than the model says. Where the model expects it to take as
/// long as the original's, they are much the same code, and mostly err together.
const DOUBT: f64 = 1.3;
const SHARED_DOUBT: f64 = 1.1;
/// The same for what a call costs once, with cold code and branches that nothing predicts yet.
const OVERHEAD_DOUBT: f64 = 3.0;
/// As [`Model::crowding`], for the usual array.
const USUAL_CROWDING: f64 = 0.2;
/// The cycles for the guard and the call: at least, for each array, and for taking scratch memory.
const GUARD_CYCLES: f64 = 50.0;
const ARRAY_CYCLES: f64 = 8.0;
const SCRATCH_CYCLES: f64 = 120.0;
/// The cycles that a loop must take to repay waking the threads, and what two threads then gain.
pub(crate) const THREAD_OVERHEAD: f64 = 40_000.0;
const TWO_THREADS: f64 = 1.7;

/// The points of the range, which the models of a [`Gain`] borrow.
pub(crate) struct Range {
    /// Each core, with the roomiest caches that it may turn out to have. They flatter the original most.
    roomy: Vec<Target>,
    rare: Option<Scop>,
}

/// Just what is expected.
pub(crate) static EXPECTED: Range = Range { roomy: Vec::new(), rare: None };

impl Range {
    pub fn of(source: &Model) -> Self {
        let target = source.target;
        let roomy = |core: &Core| {
            let [first, second, third] = core.cache_bytes;
            let core = Core {
                cache_bytes: [first * 3 / 2, second * 2, third * 4],
                bandwidth: core.bandwidth.map(|bytes| bytes * 1.5),
                ..*core
            };
            Target { core, ..target.clone() }
        };
        Self {
            roomy: [&target.core].into_iter().chain(&target.other_cores).map(roomy).collect(),
            rare: source.with_rare_branches(),
        }
    }
}

/// The original and the new code, at one point of the range.
struct Outlook<'a> {
    before: Model<'a>,
    after: Model<'a>,
    is_wary: bool,
}

pub(crate) struct Gain<'a> {
    tree: &'a Tree,
    expected: Outlook<'a>,
    wary: Vec<Outlook<'a>>,
    /// Parameters that have these values whatever is asked, because the new code takes them for constants.
    pub fixed: Vec<(usize, i64)>,
}

impl<'a> Gain<'a> {
    /// `tree` orders `planned`, which computes what `source` does from the same parameters.
    pub fn new(source: &Model<'a>, planned: &'a Scop, tree: &'a Tree, range: &'a Range) -> Self {
        let crowding = |is_wary| if is_wary { 0.0 } else { USUAL_CROWDING };
        let outlook = |original: &'a Scop, target: &'a Target, is_wary: bool| Outlook {
            before: Model { baseline: source.baseline, crowding: crowding(is_wary), ..Model::new(original, target) },
            after: Model {
                baseline: source.baseline,
                crowding: crowding(is_wary),
                branches_are_rare: !std::ptr::eq(original, source.scop),
                ..Model::new(planned, target)
            },
            is_wary,
        };
        let originals = [source.scop].into_iter().chain(&range.rare);
        let wary = originals.flat_map(|original| range.roomy.iter().map(move |target| outlook(original, target, true)));
        Self { tree, expected: outlook(source.scop, source.target, false), wary: wary.collect(), fixed: Vec::new() }
    }

    /// The speed-up for these parameters.
    pub fn expected(&mut self, params: &[i64]) -> f64 {
        self.expected.ratio(self.tree, &self.completed(params))
    }

    fn completed(&self, params: &[i64]) -> Vec<i64> {
        let mut params = params.to_vec();
        self.fixed.iter().for_each(|&(index, value)| params[index] = value);
        params
    }

    pub fn is_enough(&mut self, params: &[i64]) -> bool {
        self.expected(params) >= LEAST_GAIN && self.never_loses(params)
    }

    pub fn never_loses(&mut self, params: &[i64]) -> bool {
        let params = &self.completed(params);
        self.wary.iter_mut().all(|outlook| outlook.ratio(self.tree, params) >= 1.0)
    }

    /// Whether the original is faster where its branches skip their work.
    pub fn loses_to_rare_branches(&mut self, params: &[i64]) -> bool {
        let mut rare = self.wary.iter_mut().filter(|outlook| outlook.after.branches_are_rare);
        rare.any(|outlook| outlook.ratio(self.tree, params) < 1.0)
    }
}

impl Outlook<'_> {
    fn ratio(&mut self, tree: &Tree, params: &[i64]) -> f64 {
        self.before.profiles.resize(params);
        self.after.profiles.resize(params);
        let before = self.before.original(&self.before.scop.statement_ids().collect::<Vec<_>>());
        let mut cost = self.after.cost(&[], tree);
        if self.is_wary {
            cost.compute = (before.compute * SHARED_DOUBT).clamp(cost.compute * SHARED_DOUBT, cost.compute * DOUBT);
        }
        // Nothing is computed while a panel is packed, so that cannot hide the wait for its cells.
        let is_staged = self.after.scop.statement_ids().any(|id| tree.path(id).1.is_staged());
        let cycles =
            if is_staged { cost.cycles().max(cost.compute + cost.traffic[1] + cost.traffic[2]) } else { cost.cycles() };
        let overhead = GUARD_CYCLES
            + ARRAY_CYCLES * self.after.scop.arrays.len() as f64
            + if is_staged { SCRATCH_CYCLES } else { 0.0 };
        let overhead = overhead * if self.is_wary { OVERHEAD_DOUBT } else { 1.0 };
        let is_shared = |id: StatementId| crate::report::is_shared(tree, id);
        let is_threaded = cost.compute >= 2.0 * THREAD_OVERHEAD && self.after.scop.statement_ids().any(is_shared);
        let after = if is_threaded { cycles / TWO_THREADS + THREAD_OVERHEAD / 4.0 } else { cycles };
        tracing::trace!("at {params:?}: from {before:.0?} to {cost:.0?}");
        before.cycles() / (after + overhead)
    }
}
