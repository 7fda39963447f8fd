//! Which numbers the lifter and isl can work with.
//!
//! isl's budget counts operations, but one operation takes long where it must cut a lattice to find its integer
//! points, as in `(x + 57*y) % 256`. Such an expression is *wild*, and never reaches isl. The model's arithmetic
//! has 64 bits, so the lifter multiplies through [`times`] and [`replaced`], which refuse what might overflow.

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Error, Result};

use crate::polynomial::{any_constraint, gcd, varies};

/// No sum of coefficients is larger, so that adding a type's bounds cannot overflow.
pub const MOST_WEIGHT: i128 = 1 << 60;

/// The same for a test, which may hold the bound of a type.
const MOST_IN_A_TEST: i128 = 6 * MOST_WEIGHT;

/// Coefficients up to this may be coprime.
const SMALL: i64 = 9;

/// The most distinct divisions of counters in one expression or condition, nested ones included.
const MOST_DIVISIONS: usize = 4;

/// The sum of the magnitudes of the coefficients and the constant.
pub fn weight(value: &Int) -> i128 {
    value.terms().map(|term| term.1).chain([value.constant()]).map(|factor| i128::from(factor).abs()).sum()
}

/// The expressions directly within an atom.
fn arguments(atom: &Atom) -> Vec<Int> {
    match atom {
        Atom::Var(_) => Vec::new(),
        Atom::Floor(inner, _) => vec![(**inner).clone()],
        Atom::Min(parts) | Atom::Max(parts) => parts.clone(),
        Atom::Select(parts) => [constraints(&parts.0), vec![parts.1.clone(), parts.2.clone()]].concat(),
        Atom::Product(factors) => factors.iter().cloned().map(Int::from).collect(),
    }
}

fn constraints(cond: &Cond) -> Vec<Int> {
    match cond {
        Cond::NonNegative(value) | Cond::Zero(value) => vec![value.clone()],
        Cond::All(parts) | Cond::Any(parts) => parts.iter().flat_map(constraints).collect(),
    }
}

/// A bound on every weight that arises when `var` is replaced by something of the weight `by`, and atoms fold.
fn weight_with(value: &Int, var: Var, by: i128) -> i128 {
    let of_atom = |atom: &Atom| {
        let inner = arguments(atom).into_iter().map(|argument| weight_with(&argument, var, by));
        match atom {
            Atom::Var(own) if *own == var => by,
            _ if !Int::from(atom.clone()).uses(var) => 1,
            Atom::Product(_) => inner.fold(1, i128::saturating_mul),
            _ => inner.fold(1, i128::max),
        }
    };
    let terms = value.terms().map(|(atom, factor)| of_atom(atom).saturating_mul(i128::from(factor).abs()));
    terms.fold(i128::from(value.constant()).abs(), i128::saturating_add)
}

pub fn times(a: &Int, b: &Int) -> Result<Int> {
    if weight(a).saturating_mul(weight(b)) > MOST_WEIGHT { Err(Error::Overflow) } else { Ok(a.clone() * b) }
}

/// `value` with `by` in the place of `var`.
pub fn replaced(value: &Int, var: Var, by: &Int) -> Result<Int> {
    let is_safe = weight_with(value, var, weight(by).max(1)) <= MOST_IN_A_TEST;
    if is_safe { Ok(value.replace(var, by)) } else { Err(Error::Overflow) }
}

pub fn replaced_in(cond: &Cond, var: Var, by: &Int) -> Result<Cond> {
    constraints(cond).iter().try_for_each(|value| replaced(value, var, by).map(drop))?;
    Ok(cond.map(&|value| value.replace(var, by)))
}

/// Whether numbers are small multiples of one unit, or each divides the next as the sizes of nested blocks do.
fn are_commensurate(numbers: impl Iterator<Item = i64>) -> bool {
    let mut numbers: Vec<_> = numbers.map(i64::abs).collect();
    numbers.sort_unstable();
    let unit = numbers.iter().fold(0, |all, &number| gcd(all, number));
    numbers.iter().all(|number| number / unit <= SMALL) || numbers.windows(2).all(|pair| pair[1] % pair[0] == 0)
}

/// The distinct divisions of counters in a value, at any depth.
fn gather_divisions(value: &Int, found: &mut Vec<(Int, i64)>) {
    for (atom, _) in value.terms() {
        if let Atom::Floor(inner, divisor) = atom
            && varies(inner)
            && !found.iter().any(|known| known.0 == **inner && known.1 == *divisor)
        {
            found.push(((**inner).clone(), *divisor));
        }
        arguments(atom).iter().for_each(|argument| gather_divisions(argument, found));
    }
}

pub fn has_wild_divisions<'a>(values: impl IntoIterator<Item = &'a Int>) -> bool {
    let mut found = Vec::new();
    values.into_iter().for_each(|value| gather_divisions(value, &mut found));
    let is_tame = |(inner, divisor): &(Int, i64)| are_commensurate(inner.terms().map(|term| term.1).chain([*divisor]));
    found.len() > MOST_DIVISIONS || !found.iter().all(is_tame)
}

/// Whether isl might take long over `value >= 0`, or over the extremes of `value`.
pub fn is_wild(value: &Int) -> bool {
    let varying = value.terms().filter(|term| varies(&term.0.clone().into()));
    has_wild_divisions([value])
        || !are_commensurate(varying.map(|term| term.1))
        || value.terms().flat_map(|term| arguments(term.0)).any(|argument| is_wild(&argument))
}

pub fn is_wild_cond(cond: &Cond) -> bool {
    any_constraint(cond, &is_wild) || has_wild_divisions(&constraints(cond))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(x: i64, y: i64) -> Int {
        Int::counter(0) * x + Int::counter(1) * y
    }

    #[test]
    fn blocks_and_small_lattices_are_tame_and_hashes_are_wild() {
        assert!(![sum(1024, 32), sum(3, 5).modulo(7), sum(1, 64).modulo(256)].iter().any(is_wild));
        assert!([sum(1009, 997), sum(1, 57).modulo(256), sum(3, 0).modulo(1000)].iter().all(is_wild));
    }

    #[test]
    fn what_would_overflow_is_refused() {
        let large = Int::param(0) + (1 << 40);
        assert_eq!(times(&large, &large), Err(Error::Overflow));
        assert_eq!(replaced(&sum(1 << 30, 1).floor_div(3), Var::Counter(0), &large), Err(Error::Overflow));
        assert_eq!(replaced(&sum(2, 1), Var::Counter(0), &large), Ok(large * 2 + Int::counter(1)));
    }
}
