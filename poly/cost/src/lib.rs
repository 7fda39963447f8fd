//! The cost model: the cycles that a schedule takes on a target, from arithmetic, dependent chains and cache traffic.

pub mod cores;

mod abreast;
mod compute;
mod edges;
mod operations;
mod rare;
mod shape;
mod target;
mod traffic;

pub use shape::{Compiled, Shape};
pub use target::{Quote, Target};

use tessel_analysis::profile::{Profile, Profiles};
use tessel_model::arith::main_counter;
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::storage::{self, Contraction, Dimension};
use tessel_transform::schedule::{Axis, Tree};

use crate::shape::Code;

/// What a byte of fresh scratch memory costs in page faults.
const CYCLES_PER_SCRATCH_BYTE: f64 = 0.4;

pub struct Model<'a> {
    pub scop: &'a Scop,
    pub target: &'a Target,
    /// What LLVM makes of each origin of a statement. Where that is not known, it is guessed.
    pub baseline: &'a [Option<Compiled>],
    pub profiles: Profiles,
    /// Predicates almost never hold. Otherwise they always do.
    pub branches_are_rare: bool,
    /// From 0, where rows spread evenly over the caches' sets and a walk down a column is prefetched, to 1, where they
    /// lie a power of two apart. Orders are chosen at 1, so that they suit any array.
    pub crowding: f64,
}

/// Cycles for a whole subtree.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cost {
    /// With all data in the first cache.
    pub compute: f64,
    /// For bringing data into each of the three caches.
    pub traffic: [f64; 3],
    pub scratch: f64,
}

impl Cost {
    /// The largest part decides; the others overlap with it, but never perfectly.
    pub fn cycles(&self) -> f64 {
        let parts = [self.compute, self.traffic[0], self.traffic[1], self.traffic[2]];
        let largest = parts.into_iter().fold(0.0, f64::max);
        0.7 * largest + 0.3 * parts.iter().sum::<f64>() + self.scratch
    }
}

impl<'a> Model<'a> {
    pub fn new(scop: &'a Scop, target: &'a Target) -> Self {
        Self { scop, target, baseline: &[], profiles: Profiles::of(scop), branches_are_rare: false, crowding: 1.0 }
    }

    pub fn profile(&self, id: StatementId) -> &Profile {
        &self.profiles[id]
    }

    /// The statement that does the most work, the first among equals.
    pub fn hottest(&self, statements: &[StatementId]) -> StatementId {
        self.profiles.hottest(statements)
    }

    /// Those of some statements that share a statement's innermost loop, and most of its iterations.
    pub fn beside(&self, id: StatementId, mut statements: Vec<StatementId>) -> Vec<StatementId> {
        let is_as_busy = |other| (0.25..4.0).contains(&(self.profile(other).instances / self.profile(id).instances));
        statements.retain(|&other| self.scop[other].loops == self.scop[id].loops && is_as_busy(other));
        statements
    }

    /// The cost of `tree` inside the loops of `path`.
    pub fn cost(&self, path: &[&Axis], tree: &Tree) -> Cost {
        let whole = Tree::nest(path.iter().map(|&axis| axis.clone()), tree.clone());
        let storage = storage::contract(self.scop, &whole);
        let mut cost = traffic::walk(self, &whole, &whole.statements(), &storage, Code::New);
        cost.scratch = CYCLES_PER_SCRATCH_BYTE * storage.iter().map(|each| self.bytes_of(each)).sum::<f64>();
        cost
    }

    fn bytes_of(&self, contraction: &Contraction) -> f64 {
        let deepest = contraction.users.iter().rev().max_by_key(|&&id| self.scop[id].depth());
        let profile = self.profile(*deepest.expect("a temporary has a user"));
        let own = profile.references.iter().filter(|each| each.access.array == contraction.array).take(1);
        let extents = own
            .flat_map(|each| &each.access.subscripts)
            .map(|subscript| main_counter(subscript).map_or(1.0, |counter| profile.extents[counter]));
        let cells = contraction.dimensions.iter().zip(extents).map(|(dimension, extent)| match *dimension {
            Dimension::Whole => extent,
            Dimension::Strip { size, .. } => extent.min(size as f64),
            Dimension::Dropped => 1.0,
        });
        cells.product::<f64>() * self.scop[contraction.array].element.bytes() as f64
    }

    /// The share of some of the statements in the cost of a whole schedule.
    pub fn cost_of(&self, tree: &Tree, statements: &[StatementId]) -> Cost {
        traffic::walk(self, tree, statements, &storage::contract(self.scop, tree), Code::New)
    }

    /// What no order of some statements can beat: their arithmetic in full vectors, and one pass over their data.
    pub fn least(&self, statements: &[StatementId]) -> Cost {
        let compute = statements.iter().map(|&id| self.least_point(id) * self.profile(id).instances).sum();
        Cost { compute, ..traffic::compulsory(self, statements) }
    }

    /// The cost of some statements as LLVM alone compiles them, with their scalars in registers.
    pub fn original(&self, statements: &[StatementId]) -> Cost {
        let source = Tree::Statements(self.scop.statement_ids().collect());
        traffic::walk(self, &source, statements, &storage::contract(self.scop, &source), Code::Original)
    }
}
