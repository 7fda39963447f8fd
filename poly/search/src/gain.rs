//! The test of the gain. What the compiler cannot know is a range: how often branches are taken, how much of the
//! caches is free, and which core runs the code. A plan must gain somewhere in that range, and lose nowhere.

use tessel_cost::cores::Core;
use tessel_cost::{Model, Target};
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::Tree;

/// The least expected gain that is worth new code.
pub(crate) const LEAST_GAIN: f64 = 1.2;
/// By how much the new code's arithmetic may take longer than the model says.
const DOUBT: f64 = 1.3;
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
    doubt: f64,
}

pub(crate) struct Gain<'a> {
    tree: &'a Tree,
    overhead: f64,
    expected: Outlook<'a>,
    wary: Vec<Outlook<'a>>,
}

impl<'a> Gain<'a> {
    /// `tree` orders `planned`, which computes what `source` does from the same parameters.
    pub fn new(source: &Model<'a>, planned: &'a Scop, tree: &'a Tree, range: &'a Range) -> Self {
        let outlook = |original: &'a Scop, target: &'a Target, doubt: f64, crowding: f64| Outlook {
            before: Model { baseline: source.baseline, crowding, ..Model::new(original, target) },
            after: Model {
                baseline: source.baseline,
                crowding,
                branches_are_rare: !std::ptr::eq(original, source.scop),
                ..Model::new(planned, target)
            },
            doubt,
        };
        let originals = [source.scop].into_iter().chain(&range.rare);
        let wary =
            originals.flat_map(|original| range.roomy.iter().map(move |target| outlook(original, target, DOUBT, 0.0)));
        let is_staged = planned.statement_ids().any(|id| tree.path(id).1.is_staged());
        let scratch = if is_staged { SCRATCH_CYCLES } else { 0.0 };
        Self {
            tree,
            overhead: GUARD_CYCLES + ARRAY_CYCLES * planned.arrays.len() as f64 + scratch,
            expected: outlook(source.scop, source.target, 1.0, USUAL_CROWDING),
            wary: wary.collect(),
        }
    }

    /// The speed-up for these parameters.
    pub fn expected(&mut self, params: &[i64]) -> f64 {
        self.expected.ratio(self.tree, self.overhead, params)
    }

    pub fn is_enough(&mut self, params: &[i64]) -> bool {
        self.expected(params) >= LEAST_GAIN && self.never_loses(params)
    }

    pub fn never_loses(&mut self, params: &[i64]) -> bool {
        self.wary.iter_mut().all(|outlook| outlook.ratio(self.tree, self.overhead, params) >= 1.0)
    }

    /// Whether the original is faster where its branches skip their work.
    pub fn loses_to_rare_branches(&mut self, params: &[i64]) -> bool {
        let mut rare = self.wary.iter_mut().filter(|outlook| outlook.after.branches_are_rare);
        rare.any(|outlook| outlook.ratio(self.tree, self.overhead, params) < 1.0)
    }
}

impl Outlook<'_> {
    fn ratio(&mut self, tree: &Tree, overhead: f64, params: &[i64]) -> f64 {
        self.before.profiles.resize(params);
        self.after.profiles.resize(params);
        let before = self.before.original(&self.before.scop.statement_ids().collect::<Vec<_>>()).cycles();
        let mut cost = self.after.cost(&[], tree);
        cost.compute *= self.doubt;
        let is_shared = |id: StatementId| crate::report::is_shared(tree, id);
        let is_threaded = cost.compute >= 2.0 * THREAD_OVERHEAD && self.after.scop.statement_ids().any(is_shared);
        let after = if is_threaded { cost.cycles() / TWO_THREADS + THREAD_OVERHEAD / 4.0 } else { cost.cycles() };
        tracing::trace!("at {params:?}: from {before:.0} to {cost:.0?}");
        before / (after + overhead)
    }
}
