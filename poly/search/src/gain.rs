//! The test of the gain. What the compiler cannot know is a range: how often branches are taken, how much of the
//! caches is free, and which core runs the code. A plan must gain somewhere in that range, and lose nowhere.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tessel_cost::cores::Core;
use tessel_cost::{Cost, Model, Target};
use tessel_model::{Scop, Statement, StatementId};
use tessel_transform::schedule::Tree;

/// The least expected gain that is worth new code.
pub(crate) const LEAST_GAIN: f64 = 1.2;
/// The same for a model of many nodes, whose price is also less sure.
const LEAST_GAIN_OF_MUCH_CODE: f64 = 1.55;
const MANY_NODES: usize = 60;
/// By how much the new code's arithmetic may take longer than the model says. Where the model expects it to take as
/// long as the original's, they are much the same code, and mostly err together.
const DOUBT: f64 = 1.3;
const SHARED_DOUBT: f64 = 1.1;
/// The same for what a call costs once, with cold code and branches that nothing predicts yet.
const OVERHEAD_DOUBT: f64 = 3.0;
/// Loops that go abreast have few bounds to work out.
const LEAN_OVERHEAD_DOUBT: f64 = 1.4;
/// How much longer than expected the slowest of the points that go abreast may stay in a loop that the data ends.
const DIVERGENCE: f64 = 2.0;
/// Rows that are not packed meet more trouble in the caches than the model knows of.
pub(crate) const PACKED_FAVOUR: f64 = 1.15;
const BEYOND_DOUBT: f64 = 3.0;
/// As [`Model::crowding`], for the usual array.
const USUAL_CROWDING: f64 = 0.2;
/// The cycles for the guard and the call: at least, for each array, and for taking scratch memory.
const GUARD_CYCLES: f64 = 40.0;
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
    /// What the original costs, by outlook and parameters. All versions ask for the same.
    originals: RefCell<BTreeMap<(usize, Vec<i64>), Cost>>,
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
            originals: RefCell::default(),
        }
    }
}

/// The original and the new code, at one point of the range.
struct Outlook<'a> {
    before: Model<'a>,
    after: Model<'a>,
    is_wary: bool,
    range: &'a Range,
    /// Its number in the range.
    number: usize,
    ratios: BTreeMap<Vec<i64>, f64>,
}

pub(crate) struct Gain<'a> {
    tree: &'a Tree,
    expected: Outlook<'a>,
    crowded: Outlook<'a>,
    wary: Vec<Outlook<'a>>,
}

impl<'a> Gain<'a> {
    /// `tree` orders `planned`, which computes what `source` does from the same parameters.
    pub fn new(source: &Model<'a>, planned: &'a Scop, tree: &'a Tree, range: &'a Range) -> Self {
        let mut numbers = 0..;
        let mut outlook = |original: &'a Scop, target: &'a Target, crowding: f64, is_wary: bool| {
            let model = |scop| Model { baseline: source.baseline, crowding, ..Model::new(scop, target) };
            let after = Model { branches_are_rare: !std::ptr::eq(original, source.scop), ..model(planned) };
            let number = numbers.next().expect("numbers do not end");
            Outlook { before: model(original), after, is_wary, range, number, ratios: BTreeMap::new() }
        };
        let [expected, crowded] =
            [USUAL_CROWDING, 1.0].map(|crowding| outlook(source.scop, source.target, crowding, false));
        let originals = [source.scop].into_iter().chain(&range.rare);
        let wary = originals.flat_map(|original| range.roomy.iter().map(move |target| (original, target)));
        Self {
            tree,
            expected,
            crowded,
            wary: wary.map(|(original, target)| outlook(original, target, 0.0, true)).collect(),
        }
    }

    /// Whether it gains so much that no doubt about the machine can turn that into a loss.
    pub fn is_beyond_doubt(&mut self, params: &[i64]) -> bool {
        let has_branches = self.expected.range.rare.is_some();
        !has_branches && self.expected(params).min(self.crowded.ratio(self.tree, params)) >= BEYOND_DOUBT
    }

    /// What a version is chosen by: its gain halfway between the usual rows and rows that lie a power of two apart.
    pub fn merit(&mut self, params: &[i64]) -> f64 {
        let favour = if self.expected.is_staged(self.tree) { PACKED_FAVOUR } else { 1.0 };
        favour * (self.expected(params) * self.crowded.ratio(self.tree, params)).sqrt()
    }

    /// The speed-up for these parameters.
    pub fn expected(&mut self, params: &[i64]) -> f64 {
        self.expected.ratio(self.tree, params)
    }

    pub fn is_enough(&mut self, params: &[i64]) -> bool {
        self.expected(params) >= LEAST_GAIN && self.never_loses(params)
    }

    pub fn never_loses(&mut self, params: &[i64]) -> bool {
        self.wary.iter_mut().chain([&mut self.crowded]).all(|outlook| outlook.ratio(self.tree, params) >= 1.0)
    }

    /// Whether the original is faster where its branches skip their work.
    pub fn loses_to_rare_branches(&mut self, params: &[i64]) -> bool {
        let mut rare = self.wary.iter_mut().filter(|outlook| outlook.after.branches_are_rare);
        rare.any(|outlook| outlook.ratio(self.tree, params) < 1.0)
    }
}

impl Outlook<'_> {
    fn is_staged(&self, tree: &Tree) -> bool {
        self.after.scop.statement_ids().any(|id| tree.path(id).1.is_staged())
    }

    fn ratio(&mut self, tree: &Tree, params: &[i64]) -> f64 {
        if !self.ratios.contains_key(params) {
            let ratio = self.price(tree, params);
            self.ratios.insert(params.to_vec(), ratio);
        }
        self.ratios[params]
    }

    fn price(&mut self, tree: &Tree, params: &[i64]) -> f64 {
        let before = *self.range.originals.borrow_mut().entry((self.number, params.to_vec())).or_insert_with(|| {
            self.before.profiles.resize(params);
            self.before.original(&self.before.scop.statement_ids().collect::<Vec<_>>())
        });
        self.after.profiles.resize(params);
        let mut cost = self.after.cost(&[], tree);
        if self.is_wary {
            cost.compute = (before.compute * SHARED_DOUBT).clamp(cost.compute * SHARED_DOUBT, cost.compute * DOUBT);
        }
        if self.is_wary && self.after.scop.loops.iter().any(|each| each.ends_early) {
            cost.compute *= DIVERGENCE;
        }
        // Nothing is computed while a panel is packed, so that cannot hide the wait for its cells.
        let is_staged = self.is_staged(tree);
        let cycles =
            if is_staged { cost.cycles().max(cost.compute + cost.traffic[1] + cost.traffic[2]) } else { cost.cycles() };
        let overhead = GUARD_CYCLES
            + ARRAY_CYCLES * self.after.scop.arrays.len() as f64
            + if is_staged { SCRATCH_CYCLES } else { 0.0 };
        let goes_abreast = |id| tree.path(id).0.iter().any(|each| each.width().is_some());
        let doubt =
            if self.after.scop.statement_ids().all(goes_abreast) { LEAN_OVERHEAD_DOUBT } else { OVERHEAD_DOUBT };
        let overhead = overhead * if self.is_wary { doubt } else { 1.0 };
        let is_shared = |id: StatementId| crate::report::is_shared(tree, id);
        let is_threaded = cost.compute >= 2.0 * THREAD_OVERHEAD && self.after.scop.statement_ids().any(is_shared);
        let after = if is_threaded { cycles / TWO_THREADS + THREAD_OVERHEAD / 4.0 } else { cycles };
        tracing::trace!("at {params:?}: from {before:.0?} to {cost:.0?}");
        before.cycles() / (after + overhead)
    }
}

/// The operations, loads and constants of the statements. The time to compile a plan grows with them.
pub(crate) fn size_of_code<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> usize {
    statements.into_iter().flat_map(|each| each.expressions()).map(|expr| expr.nodes().len()).sum()
}

/// The gain for which new code for the statements is worth the time that it takes to compile.
pub(crate) fn worthwhile<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> f64 {
    if size_of_code(statements) > MANY_NODES { LEAST_GAIN_OF_MUCH_CODE } else { LEAST_GAIN }
}
