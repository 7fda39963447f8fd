//! Reads bounds and counters out of expressions.

use super::{Atom, Int, Var};

/// The inclusive bounds that non-negative linear `constraints` put on `var`, if it has both.
pub fn range_of(var: Var, constraints: impl IntoIterator<Item = Int>) -> Option<(Int, Int)> {
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for constraint in constraints {
        let rest = constraint.replace(var, &0.into());
        match constraint.coefficient(var) {
            0 => {}
            factor @ 1.. => lower.push((-rest).ceil_div(factor)),
            factor => upper.push(rest.floor_div(-factor)),
        }
    }
    (!lower.is_empty() && !upper.is_empty()).then(|| (Int::maximum(lower), Int::minimum(upper)))
}

/// The substitution that gives each counter its entry in `values`.
pub fn counter_value(values: &[Int], var: Var) -> Option<Int> {
    if let Var::Counter(depth) = var { values.get(depth).cloned() } else { None }
}

/// The counter that a row mainly walks: the one it adds to the rows around it, so the deepest.
pub fn main_counter(row: &Int) -> Option<usize> {
    let counters =
        row.terms().filter_map(|(atom, _)| if let Atom::Var(Var::Counter(depth)) = atom { Some(*depth) } else { None });
    counters.max()
}
