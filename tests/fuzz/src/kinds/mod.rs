//! The kinds of kernels, each a family with many members.

mod chains;
mod contraction;
mod dynamic;
mod free;
mod hazards;
mod idioms;
mod layers;
mod shapes;
mod simulation;
mod solver;
mod stencil;
mod streams;
mod tuned;

use crate::program::Statement;
use crate::writer::Writer;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A family of kernels.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// How many of the fuzzer's programs are of this kind, against the others. A varied kind gets more.
    pub weight: u32,
    pub write: fn(&mut Writer) -> Vec<Statement>,
}

const fn kind(name: &'static str, weight: u32, write: fn(&mut Writer) -> Vec<Statement>) -> Kind {
    Kind { name, weight, write }
}

pub const KINDS: &[Kind] = &[
    kind("contraction", 9, contraction::contraction),
    kind("triangular", 3, solver::triangular),
    kind("factorization", 3, solver::factorization),
    kind("scratch", 3, solver::scratch),
    kind("matvec", 4, chains::matrix_vector),
    kind("recurrence", 3, chains::recurrence),
    kind("jacobi", 3, stencil::jacobi),
    kind("seidel", 3, stencil::gauss_seidel),
    kind("dynamic", 3, dynamic::dynamic_program),
    kind("predicate", 3, free::predicated),
    kind("slanted", 3, free::slanted),
    kind("free", 7, free::nests),
    kind("cutoff", 1, hazards::cut_off),
    kind("libm", 3, hazards::library_calls),
    kind("pairs", 2, hazards::pairs),
    kind("flag", 2, hazards::loaded_flag),
    kind("rounding", 3, hazards::rounding),
    kind("zeros", 2, idioms::skipped_zeros),
    kind("wrapped", 2, idioms::wrapped),
    kind("quotients", 2, idioms::quotients),
    kind("fresh", 2, idioms::fresh_scratch),
    kind("choice", 2, idioms::chosen_loads),
    kind("lookup", 2, idioms::lookups),
    kind("scatter", 2, idioms::scattered_sums),
    kind("peak", 1, idioms::peak),
    kind("lines", 3, simulation::line_solves),
    kind("residual", 2, simulation::residual),
    kind("best", 3, simulation::best_and_where),
    kind("forces", 2, simulation::forces),
    kind("red_black", 2, simulation::red_black),
    kind("escape", 2, simulation::escape_time),
    kind("sparse", 1, simulation::sparse_rows),
    kind("batch", 2, shapes::batch),
    kind("skinny", 3, shapes::skinny),
    kind("convolution", 2, shapes::convolution),
    kind("cascade", 1, shapes::cascade),
    kind("pixels", 2, shapes::pixels),
    kind("layer", 2, layers::convolution_layer),
    kind("quantized", 2, layers::quantized),
    kind("integral", 1, layers::integral),
    kind("transpose", 1, streams::transpose),
    kind("passes", 1, streams::passes),
    kind("components", 1, streams::components),
    kind("substitution", 1, streams::substitution),
    kind("window", 1, streams::clipped_window),
    kind("grouped", 1, tuned::grouped_filter),
    kind("split_dot", 1, tuned::split_dot),
    kind("narrow_dot", 1, tuned::narrow_dot),
    kind("gram", 1, tuned::gram),
    kind("row_table", 1, tuned::row_table),
    kind("blocked", 1, tuned::blocked),
];

pub fn named(name: &str) -> Option<Kind> {
    KINDS.iter().copied().find(|kind| kind.name == name)
}

/// Parses the name of a kind on a command line.
pub fn parser() -> impl TypedValueParser<Value = Kind> {
    let names = PossibleValuesParser::new(KINDS.iter().map(|kind| kind.name));
    names.map(|name| named(&name).expect("one of the possible values"))
}
