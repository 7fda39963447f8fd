//! A condition as a matrix over counters and symbols.

use num_integer::Integer;
use num_traits::ToPrimitive;
use petgraph::unionfind::UnionFind;
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Error, Result};

use super::Sizes;
use super::lp::{Constraint, Form, Rational, rational};

/// No number in a corner is larger, which leaves room to add to it.
const LARGEST: i64 = 1 << 62;

pub fn is_counter(var: Var) -> bool {
    matches!(var, Var::Counter(_))
}

/// Splits a conjunction into what it says of the parameters alone, and values that must not be negative.
/// `None` if it is not a polytope in the counters.
pub fn inequalities(domain: &Cond) -> Option<(Cond, Vec<Int>)> {
    let (mut when, mut rows) = (Cond::TRUE, Vec::new());
    for part in domain.clone().into_conjuncts() {
        match part {
            _ if !part.mentions(&is_counter) => when = when & part,
            Cond::NonNegative(value) => rows.push(value),
            Cond::Zero(value) => rows.extend([-value.clone(), value]),
            _ => return None,
        }
    }
    rows.iter()
        .all(|row| symbols_of(row).all(|atom| !Int::from(atom.clone()).mentions(&is_counter)))
        .then_some((when, rows))
}

fn symbols_of(row: &Int) -> impl Iterator<Item = &Atom> {
    row.terms().map(|term| term.0).filter(|atom| !matches!(atom, Atom::Var(Var::Counter(_))))
}

/// A polytope over some of the counters. Any term without a counter, such as `floor(k/2)`, is a symbol.
#[derive(Debug)]
pub struct Polytope {
    pub counters: Vec<usize>,
    rows: Vec<Int>,
    symbols: Vec<Atom>,
}

impl Polytope {
    /// The factors of which the polytope is the Cartesian product.
    pub fn factors(rows: &[Int], dims: usize) -> Vec<Self> {
        let counters_of = |row: &Int| (0..dims).filter(|&dim| row.uses(Var::Counter(dim))).collect::<Vec<_>>();
        let mut groups = UnionFind::new(dims);
        for row in rows {
            for pair in counters_of(row).windows(2) {
                groups.union(pair[0], pair[1]);
            }
        }
        let factor = |root: usize| {
            let rows: Vec<Int> = rows.iter().filter(|row| groups.find(counters_of(row)[0]) == root).cloned().collect();
            let mut symbols: Vec<Atom> = rows.iter().flat_map(symbols_of).cloned().collect();
            symbols.sort();
            symbols.dedup();
            Self { counters: (0..dims).filter(|&dim| groups.find(dim) == root).collect(), rows, symbols }
        };
        (0..dims).filter(|&dim| groups.find(dim) == dim).map(factor).collect()
    }

    pub fn dims(&self) -> usize {
        self.counters.len()
    }

    pub fn rows(&self) -> &[Int] {
        &self.rows
    }

    pub fn is_parametric(&self) -> bool {
        !self.symbols.is_empty()
    }

    pub fn points(&self) -> Cond {
        Cond::all(self.rows.iter().cloned().map(Cond::non_negative))
    }

    pub fn constraints(&self) -> impl Iterator<Item = Constraint> {
        self.rows.iter().map(|row| {
            let factor_of = |symbol| row.terms().find(|term| term.0 == symbol).map_or(0, |term| term.1);
            Constraint {
                unknowns: self.counters.iter().map(|&dim| rational(row.coefficient(Var::Counter(dim)))).collect(),
                rest: self.symbols.iter().map(factor_of).chain([row.constant()]).map(rational).collect(),
            }
        })
    }

    /// The values of the symbols, and 1.
    pub fn symbols_at(&self, sizes: &Sizes) -> Vec<Rational> {
        self.symbols.iter().map(|symbol| sizes.eval(&symbol.clone().into())).chain([1]).map(rational).collect()
    }

    /// `form`, rounded down.
    pub fn floor(&self, form: &Form) -> Result<Int> {
        let mut form = form.clone();
        let constant = form.pop().expect("a form has a constant");
        let denominator = form.iter().fold(1.into(), |all, factor| factor.denom().lcm(&all));
        let denominator = Rational::from_integer(denominator);
        let small = |value: Rational| {
            value.floor().to_i64().filter(|value| (-LARGEST..LARGEST).contains(value)).ok_or(Error::Overflow)
        };
        let mut sum = Int::from(small(constant * &denominator)?);
        for (symbol, factor) in self.symbols.iter().zip(form) {
            sum = sum + Int::from(symbol.clone()) * small(factor * &denominator)?;
        }
        Ok(sum.floor_div(small(denominator)?))
    }

    /// `form`, rounded up.
    pub fn ceil(&self, form: &Form) -> Result<Int> {
        let negated = self.floor(&form.iter().map(|factor| -factor).collect())?;
        Ok(match as_floor(&negated) {
            Some((numerator, divisor)) => (-numerator.clone()).ceil_div(divisor),
            None => -negated,
        })
    }

    /// Holds where `form` is not negative.
    pub fn non_negative(&self, form: &Form) -> Result<Cond> {
        let value = self.floor(form)?;
        let value = as_floor(&value).map_or(&value, |floor| floor.0);
        let common = value.terms().fold(0, |common: i64, term| common.gcd(&term.1));
        Ok(Cond::non_negative(value.clone().floor_div(common.max(1))))
    }
}

fn as_floor(value: &Int) -> Option<(&Int, i64)> {
    match value.terms().collect::<Vec<_>>()[..] {
        [(Atom::Floor(numerator, divisor), 1)] if value.constant() == 0 => Some((numerator, *divisor)),
        _ => None,
    }
}
