//! Values of the parameters at which to judge a parametric domain.

use std::collections::{BTreeMap, BTreeSet};

use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Error, Result, isl};

use super::polytope::is_counter;

/// The value of a parameter about which nothing else is known.
const TYPICAL: i64 = 4096;

/// A representative domain has room for a side of the first of these lengths that can fit.
const SIDES: [i64; 5] = [TYPICAL, TYPICAL / 16, 16, 2, 1];

/// A value for each variable.
#[derive(Debug, Clone, Default)]
pub struct Sizes(BTreeMap<Var, i64>);

impl Sizes {
    /// Sizes near the typical one at which `context` holds and the polytope `rows` is not thin, unless it always is.
    pub(super) fn representative(rows: &[Int], dims: usize, context: &Cond) -> Result<Option<Self>> {
        let mut sides = vec![0; dims];
        for dim in 0..dims {
            for side in SIDES.into_iter().chain([0]) {
                sides[dim] = side;
                if side == 0 || isl::is_satisfiable(&(has_room(rows, &sides) & context.clone()))? {
                    break;
                }
            }
        }
        Self::satisfying(&(has_room(rows, &sides) & context.clone()))
    }

    /// Sizes at which `cond` holds for some counters, each in turn as near to the typical one as it can be.
    pub fn satisfying(cond: &Cond) -> Result<Option<Self>> {
        if !isl::is_satisfiable(cond)? {
            return Ok(None);
        }
        let mut vars = BTreeSet::new();
        cond.visit_vars(&mut |var| vars.extend((!is_counter(var)).then_some(var)));
        let (mut sizes, mut cond) = (Self::default(), cond.clone());
        for var in vars {
            let value = isl::nearest(&var.into(), TYPICAL, &cond)?.ok_or(Error::Overflow)?;
            cond = cond & Int::from(var).equals(value);
            sizes.set(var, value);
        }
        Ok(Some(sizes))
    }

    pub fn set(&mut self, var: Var, value: i64) {
        self.0.insert(var, value);
    }

    pub fn of(&self, var: Var) -> i64 {
        self.0.get(&var).copied().unwrap_or(TYPICAL)
    }

    pub fn eval(&self, value: &Int) -> i64 {
        value.eval(&|var| self.of(var))
    }

    /// Fails if `value` is too large to be evaluated here.
    pub fn check(&self, value: &Int) -> Result<()> {
        let fits = magnitude(value, &|var| if is_counter(var) { 1.0 } else { self.of(var) as f64 }) < 2f64.powi(62);
        fits.then_some(()).ok_or(Error::Overflow)
    }

    /// `cond` with a number for each variable that is not a counter.
    pub fn instantiate(&self, cond: &Cond) -> Result<Cond> {
        match cond {
            Cond::NonNegative(value) | Cond::Zero(value) => self.check(value)?,
            Cond::All(parts) | Cond::Any(parts) => {
                parts.iter().try_for_each(|part| self.instantiate(part).map(drop))?
            }
        }
        Ok(cond.substitute(&|var| (!is_counter(var)).then(|| self.of(var).into())))
    }
}

/// Holds where a box with these sides, and the counters as its origin, lies in the polytope.
pub(super) fn has_room(rows: &[Int], sides: &[i64]) -> Cond {
    let loss = |row: &Int| -> i64 {
        sides.iter().enumerate().map(|(dim, side)| row.coefficient(Var::Counter(dim)).min(0) * side).sum()
    };
    Cond::all(rows.iter().map(|row| Cond::non_negative(row.clone() + loss(row))))
}

/// A bound on the magnitude of `value` and of every step in computing it, given one for each variable.
pub fn magnitude(value: &Int, of: &dyn Fn(Var) -> f64) -> f64 {
    let largest = |values: &[Int]| values.iter().map(|value| magnitude(value, of)).fold(0.0, f64::max);
    let atom = |atom: &Atom| match atom {
        Atom::Var(var) => of(*var).abs(),
        Atom::Floor(inner, _) => magnitude(inner, of),
        Atom::Min(values) | Atom::Max(values) => largest(values),
        Atom::Select(parts) => largest(&[parts.1.clone(), parts.2.clone()]).max(cond_magnitude(&parts.0, of)),
        Atom::Product(factors) => factors.iter().map(|factor| magnitude(&factor.clone().into(), of)).product(),
    };
    value.terms().map(|term| atom(term.0) * (term.1 as f64).abs()).sum::<f64>() + (value.constant() as f64).abs()
}

fn cond_magnitude(cond: &Cond, of: &dyn Fn(Var) -> f64) -> f64 {
    match cond {
        Cond::NonNegative(value) | Cond::Zero(value) => magnitude(value, of),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().map(|part| cond_magnitude(part, of)).fold(0.0, f64::max),
    }
}
