//! Finds the `min` or `max` of quotients in the selections that LLVM makes of a loop generator's bounds.
//!
//! CLooG's `floord(a, 18)` tests the sign of `a`, and each `min` around it repeats that test. LLVM threads the tests
//! into a tree of selections with only a few distinct leaves:
//!
//! ```text
//! a < 0 ? (b > -((17 - a)/18) ? -((17 - a)/18) : b) : min(a/18, b)        min(floor(a/18), b)
//! ```

use std::collections::BTreeSet;

use tessel_model::arith::{Atom, Int};
use tessel_model::isl;

use super::symbols::is_base;
use crate::polynomial;

/// The most leaves with their repetitions, and the most distinct ones.
const MOST_PATHS: usize = 64;
const MOST_LEAVES: usize = 6;
/// The isl operations for one selection.
const BUDGET: u64 = 100_000;

/// A selection among quotients as the least or the greatest of its leaves, if it is that everywhere.
pub(super) fn of_quotients(selection: &Int) -> Option<Int> {
    let mut paths = Vec::new();
    collect_leaves(selection, &mut paths)?;
    let leaves: BTreeSet<_> = paths.into_iter().collect();
    let has_quotient = |leaf: &Int| leaf.terms().any(|(atom, _)| matches!(atom, Atom::Floor(..)));
    let is_affine = |leaf: &Int| polynomial::degree(leaf) <= 1 && !leaf.mentions(&is_base);
    if leaves.len() > MOST_LEAVES || !leaves.iter().any(has_quotient) || !leaves.iter().all(is_affine) {
        return None;
    }
    isl::with_budget(BUDGET, || {
        let never = |beats: fn(Int, Int) -> _| {
            leaves.iter().all(|leaf| isl::is_satisfiable(&beats(leaf.clone(), selection.clone())) == Ok(false))
        };
        if never(Int::below) {
            Some(Int::minimum(leaves.clone()))
        } else {
            never(Int::above).then(|| Int::maximum(leaves.clone()))
        }
    })
}

/// Adds the values that `value` can take, with each quotient rounded down. Fails if they are too many.
fn collect_leaves(value: &Int, leaves: &mut Vec<Int>) -> Option<()> {
    for (atom, factor) in value.terms() {
        let rest = || value.clone() - Int::from(atom.clone()) * factor;
        let arms = match atom {
            Atom::Select(parts) => vec![&parts.1, &parts.2],
            Atom::Min(arms) | Atom::Max(arms) => arms.iter().collect(),
            Atom::Floor(dividend, divisor) if factor == -1 => {
                return collect_leaves(&(rest() + (-(**dividend).clone()).ceil_div(*divisor)), leaves);
            }
            _ => continue,
        };
        return arms.into_iter().try_for_each(|arm| collect_leaves(&(rest() + arm.clone() * factor), leaves));
    }
    leaves.push(value.clone());
    (leaves.len() <= MOST_PATHS).then_some(())
}
