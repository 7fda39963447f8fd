//! The cost model: cycles at representative sizes, from arithmetic, dependent chains and cache traffic.

mod compute;
mod profile;
mod traffic;

pub use compute::Shape;
pub use profile::{Profile, Reference, Stride};

use super::storage::{self, Contraction, Dimension};
use super::{Axis, Kernel, Tree};
use crate::arith::{Atom, Int, Var};
use crate::machine::Machine;
use crate::model::{Scop, StatementId};

/// What a byte of fresh scratch memory costs in page faults.
const CYCLES_PER_SCRATCH_BYTE: f64 = 0.4;

pub struct Model<'a> {
    pub scop: &'a Scop,
    pub machine: &'a Machine,
    profiles: Vec<Profile>,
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
        largest + 0.3 * (parts.iter().sum::<f64>() - largest) + self.scratch
    }
}

impl<'a> Model<'a> {
    pub fn new(scop: &'a Scop, machine: &'a Machine) -> Self {
        let profiles = Profile::all(scop);
        tracing::trace!("typical trip counts: {:?}", profiles.iter().map(|each| &each.extents).collect::<Vec<_>>());
        Self { scop, machine, profiles }
    }

    pub fn profile(&self, id: StatementId) -> &Profile {
        &self.profiles[id.0]
    }

    /// The statement that does the most work, the first among equals.
    pub fn hottest(&self, statements: &[StatementId]) -> StatementId {
        let rank = |&id: &StatementId| (self.profile(id).instances as u64).saturating_mul(self.profile(id).weight());
        statements.iter().copied().rev().max_by_key(rank).expect("a group has a statement")
    }

    /// The cost of `tree` inside the loops of `path`.
    pub fn cost(&self, path: &[&Axis], tree: &Tree) -> Cost {
        let whole = Tree::nest(path.iter().map(|&axis| axis.clone()), tree.clone());
        let storage = storage::contract(self.scop, &whole);
        let mut cost = traffic::walk(self, &whole, &whole.statements(), &storage);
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
        traffic::walk(self, tree, statements, &storage::contract(self.scop, tree))
    }

    /// The cost of some statements as LLVM alone compiles them, with their scalars in registers.
    pub fn original(&self, statements: &[StatementId]) -> Cost {
        self.cost(&[], &Tree::Statements(statements.to_vec()))
    }
}

/// The counter that a row mainly walks: the one it adds to the rows around it, so the deepest.
pub fn main_counter(row: &Int) -> Option<usize> {
    let counters =
        row.terms().filter_map(|(atom, _)| if let Atom::Var(Var::Counter(depth)) = atom { Some(*depth) } else { None });
    counters.max()
}

/// The counter of the first body statement that each axis of a kernel walks. The inner axis of a wavefront
/// adds a multiple of the block's row, which does not count.
pub fn kernel_counters(kernel: &Kernel) -> Vec<usize> {
    let mut counters: Vec<usize> = Vec::new();
    for axis in kernel.axes() {
        let row = &axis.row[&kernel.body[0]];
        let own = counters.iter().fold(row.clone(), |row, &taken| row.replace(Var::Counter(taken), &0.into()));
        counters.push(main_counter(&own).unwrap_or(0));
    }
    counters
}
