//! The kinds of kernels, each a family with many members.

mod chains;
mod contraction;
mod dynamic;
mod free;
mod solver;
mod stencil;

use crate::generate::Writer;
use crate::program::Statement;

pub type Kind = (&'static str, fn(&mut Writer) -> Vec<Statement>);

/// Consecutive seeds take these in turn. The number of entries is odd, so that each meets each place in a batch.
pub const KINDS: [Kind; 15] = [
    ("contraction", contraction::contraction),
    ("triangular", solver::triangular),
    ("free", free::nests),
    ("jacobi", stencil::jacobi),
    ("matvec", chains::matrix_vector),
    ("factorization", solver::factorization),
    ("contraction", contraction::contraction),
    ("recurrence", chains::recurrence),
    ("slanted", free::slanted),
    ("scratch", solver::scratch),
    ("seidel", stencil::gauss_seidel),
    ("free", free::nests),
    ("dynamic", dynamic::dynamic_program),
    ("contraction", contraction::contraction),
    ("predicate", free::predicated),
];
