//! Whether a model's integers fit 64 bits at the sizes that a file gives, which may be damaged.

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Scop, Statement, Storage};

/// Leaves room for the counters, which count as 1 here.
const LARGEST: f64 = (1_u64 << 60) as f64;

pub fn is_computable(scop: &Scop, params: &[i64]) -> bool {
    let fits = |value: &Int| of_int(value, params) < LARGEST;
    let holds = |cond: &Cond| of_cond(cond, params) < LARGEST;
    let has_place = |storage: &Storage| match storage {
        Storage::Memory { strides, .. } | Storage::Rows { strides, .. } => strides.iter().all(fits),
        Storage::Temporary => true,
    };
    let runs = |each: &Statement| holds(&each.domain) && each.accesses().flat_map(|cell| &cell.subscripts).all(fits);
    holds(&scop.context)
        && scop.arrays.iter().all(|array| has_place(&array.storage))
        && scop.statements.iter().all(runs)
}

/// No partial result is larger.
fn of_int(value: &Int, params: &[i64]) -> f64 {
    let terms = value.terms().map(|(atom, factor)| of_atom(atom, params) * (factor as f64).abs());
    terms.sum::<f64>() + (value.constant() as f64).abs()
}

fn of_atom(atom: &Atom, params: &[i64]) -> f64 {
    match atom {
        Atom::Var(Var::Param(index)) => (params[*index] as f64).abs().max(1.0),
        Atom::Var(_) => 1.0,
        Atom::Floor(inner, _) => of_int(inner, params),
        Atom::Min(values) | Atom::Max(values) => values.iter().map(|value| of_int(value, params)).fold(0.0, f64::max),
        Atom::Select(parts) => of_cond(&parts.0, params).max(of_int(&parts.1, params)).max(of_int(&parts.2, params)),
        Atom::Product(factors) => factors.iter().map(|factor| of_atom(factor, params)).product(),
    }
}

fn of_cond(cond: &Cond, params: &[i64]) -> f64 {
    match cond {
        Cond::NonNegative(value) | Cond::Zero(value) => of_int(value, params),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().map(|part| of_cond(part, params)).fold(0.0, f64::max),
    }
}
