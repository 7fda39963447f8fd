//! Integer expressions in a normal form, so that equal sums compare equal.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use super::{Cond, Substitution, Var};

/// A constant plus multiples of atoms. No coefficient is zero.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Int {
    /// In the order of their atoms. They are few and often copied, which a map does several times slower.
    terms: Vec<(Atom, i64)>,
    constant: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Var(Var),
    /// Division by a positive constant, rounded down.
    Floor(Box<Int>, i64),
    Min(Vec<Int>),
    Max(Vec<Int>),
    Select(Box<(Cond, Int, Int)>),
    /// Two or more sorted factors. The only atom that isl cannot take.
    Product(Vec<Atom>),
}

impl Int {
    pub fn counter(depth: usize) -> Self {
        Var::Counter(depth).into()
    }

    pub fn param(index: usize) -> Self {
        Var::Param(index).into()
    }

    pub fn local(index: usize) -> Self {
        Var::Local(index).into()
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Atom, i64)> {
        self.terms.iter().map(|(atom, factor)| (atom, *factor))
    }

    pub fn constant(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn without_constant(&self) -> Self {
        Self { terms: self.terms.clone(), constant: 0 }
    }

    /// The factor of `var` as a term of its own; uses inside other atoms do not count.
    pub fn coefficient(&self, var: Var) -> i64 {
        self.terms().find(|(atom, _)| matches!(atom, Atom::Var(own) if *own == var)).map_or(0, |(_, factor)| factor)
    }

    /// Whether every atom is a variable.
    pub fn is_linear(&self) -> bool {
        self.terms().all(|(atom, _)| matches!(atom, Atom::Var(_)))
    }

    /// Whether any variable, at any depth, satisfies `test`.
    pub fn mentions(&self, test: &dyn Fn(Var) -> bool) -> bool {
        let mut found = false;
        self.visit_vars(&mut |var| found |= test(var));
        found
    }

    pub fn uses(&self, var: Var) -> bool {
        self.mentions(&|other| other == var)
    }

    pub fn visit_vars(&self, visit: &mut dyn FnMut(Var)) {
        self.terms().for_each(|(atom, _)| atom.visit_vars(visit));
    }

    /// `floor(self / divisor)` for a positive divisor.
    pub fn floor_div(self, divisor: i64) -> Self {
        assert!(divisor > 0, "division by {divisor}");
        if self.terms().all(|(_, factor)| factor % divisor == 0) {
            let terms = self.terms.into_iter().map(|(atom, factor)| (atom, factor / divisor)).collect();
            return Self { terms, constant: self.constant.div_euclid(divisor) };
        }
        Atom::Floor(Box::new(self), divisor).into()
    }

    pub fn ceil_div(self, divisor: i64) -> Self {
        (self + (divisor - 1)).floor_div(divisor)
    }

    /// The remainder in `0..divisor`.
    pub fn modulo(self, divisor: i64) -> Self {
        self.clone() - self.floor_div(divisor) * divisor
    }

    /// The least of one or more values.
    pub fn minimum(values: impl IntoIterator<Item = Int>) -> Self {
        Self::extreme(values, i64::min, Atom::Min)
    }

    /// The greatest of one or more values.
    pub fn maximum(values: impl IntoIterator<Item = Int>) -> Self {
        Self::extreme(values, i64::max, Atom::Max)
    }

    fn extreme(values: impl IntoIterator<Item = Int>, pick: fn(i64, i64) -> i64, atom: fn(Vec<Int>) -> Atom) -> Self {
        let mut best = BTreeMap::new();
        for Self { terms, constant } in values {
            best.entry(terms).and_modify(|old| *old = pick(*old, constant)).or_insert(constant);
        }
        let mut values: Vec<_> = best.into_iter().map(|(terms, constant)| Self { terms, constant }).collect();
        assert!(!values.is_empty(), "the extreme of no values");
        if values.len() == 1 { values.remove(0) } else { atom(values).into() }
    }

    /// The values of which this is the least: itself, unless it is a `min` plus other terms.
    pub fn arguments_of_min(&self) -> Vec<Int> {
        self.arguments(1)
    }

    pub fn arguments_of_max(&self) -> Vec<Int> {
        self.arguments(-1)
    }

    fn arguments(&self, sign: i64) -> Vec<Int> {
        let extreme = self.terms().find_map(|(atom, factor)| match atom {
            Atom::Min(values) if factor.signum() == sign => Some((atom, factor, values)),
            Atom::Max(values) if factor.signum() == -sign => Some((atom, factor, values)),
            _ => None,
        });
        let Some((atom, factor, values)) = extreme else { return vec![self.clone()] };
        let rest = self.clone() - Int::from(atom.clone()) * factor;
        values.iter().flat_map(|value| (value.clone() * factor + &rest).arguments(sign)).collect()
    }

    pub fn select(cond: Cond, then: Int, otherwise: Int) -> Self {
        match cond.as_constant() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            None => Atom::Select(Box::new((cond, then, otherwise))).into(),
        }
    }

    /// Replaces all variables at once, and folds what becomes constant.
    pub fn substitute(&self, with: Substitution) -> Self {
        self.terms().fold(self.constant.into(), |sum: Int, (atom, factor)| sum + atom.substitute(with) * factor)
    }

    pub fn replace(&self, var: Var, value: &Int) -> Self {
        self.substitute(&|other| (other == var).then(|| value.clone()))
    }

    pub fn eval(&self, value: &dyn Fn(Var) -> i64) -> i64 {
        self.terms().map(|(atom, factor)| atom.eval(value) * factor).sum::<i64>() + self.constant
    }

    pub fn at_least(self, other: impl Into<Int>) -> Cond {
        Cond::non_negative(self - other)
    }

    pub fn at_most(self, other: impl Into<Int>) -> Cond {
        Cond::non_negative(other.into() - self)
    }

    pub fn above(self, other: impl Into<Int>) -> Cond {
        Cond::non_negative(self - other - 1)
    }

    pub fn below(self, other: impl Into<Int>) -> Cond {
        Cond::non_negative(other.into() - self - 1)
    }

    pub fn equals(self, other: impl Into<Int>) -> Cond {
        Cond::zero(self - other)
    }

    /// `low <= self <= high`.
    pub fn within(self, low: impl Into<Int>, high: impl Into<Int>) -> Cond {
        self.clone().at_least(low) & self.at_most(high)
    }

    fn add_term(&mut self, atom: Atom, factor: i64) {
        match self.terms.binary_search_by(|(own, _)| own.cmp(&atom)) {
            Ok(at) if self.terms[at].1 + factor == 0 => drop(self.terms.remove(at)),
            Ok(at) => self.terms[at].1 += factor,
            Err(_) if factor == 0 => {}
            Err(at) => self.terms.insert(at, (atom, factor)),
        }
    }
}

impl Atom {
    fn factors(&self) -> &[Atom] {
        match self {
            Self::Product(factors) => factors,
            other => std::slice::from_ref(other),
        }
    }

    fn visit_vars(&self, visit: &mut dyn FnMut(Var)) {
        match self {
            Self::Var(var) => visit(*var),
            Self::Floor(value, _) => value.visit_vars(visit),
            Self::Min(values) | Self::Max(values) => values.iter().for_each(|value| value.visit_vars(visit)),
            Self::Select(parts) => {
                parts.0.visit_vars(visit);
                parts.1.visit_vars(visit);
                parts.2.visit_vars(visit);
            }
            Self::Product(factors) => factors.iter().for_each(|factor| factor.visit_vars(visit)),
        }
    }

    fn substitute(&self, with: Substitution) -> Int {
        match self {
            Self::Var(var) => with(*var).unwrap_or_else(|| (*var).into()),
            Self::Floor(value, divisor) => value.substitute(with).floor_div(*divisor),
            Self::Min(values) => Int::minimum(values.iter().map(|value| value.substitute(with))),
            Self::Max(values) => Int::maximum(values.iter().map(|value| value.substitute(with))),
            Self::Select(parts) => {
                Int::select(parts.0.substitute(with), parts.1.substitute(with), parts.2.substitute(with))
            }
            Self::Product(factors) => factors.iter().fold(1.into(), |all: Int, factor| all * factor.substitute(with)),
        }
    }

    fn eval(&self, value: &dyn Fn(Var) -> i64) -> i64 {
        match self {
            Self::Var(var) => value(*var),
            Self::Floor(inner, divisor) => inner.eval(value).div_euclid(*divisor),
            Self::Min(values) => values.iter().map(|inner| inner.eval(value)).fold(i64::MAX, i64::min),
            Self::Max(values) => values.iter().map(|inner| inner.eval(value)).fold(i64::MIN, i64::max),
            Self::Select(parts) => if parts.0.holds(value) { &parts.1 } else { &parts.2 }.eval(value),
            Self::Product(factors) => factors.iter().map(|factor| factor.eval(value)).product(),
        }
    }
}

impl From<i64> for Int {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Int {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl From<Var> for Int {
    fn from(var: Var) -> Self {
        Atom::Var(var).into()
    }
}

impl From<&Int> for Int {
    fn from(value: &Int) -> Self {
        value.clone()
    }
}

impl<T: Into<Int>> Add<T> for Int {
    type Output = Int;

    fn add(mut self, other: T) -> Int {
        let other = other.into();
        self.constant += other.constant;
        other.terms.into_iter().for_each(|(atom, factor)| self.add_term(atom, factor));
        self
    }
}

impl<T: Into<Int>> Sub<T> for Int {
    type Output = Int;

    fn sub(self, other: T) -> Int {
        self.add(-other.into())
    }
}

impl Neg for Int {
    type Output = Int;

    fn neg(mut self) -> Int {
        self.terms.iter_mut().for_each(|(_, factor)| *factor = -*factor);
        self.constant = -self.constant;
        self
    }
}

impl<T: Into<Int>> Mul<T> for Int {
    type Output = Int;

    /// Multiplies out, so that a polynomial has one form.
    fn mul(mut self, other: T) -> Int {
        let other = other.into();
        if let Some(scale) = other.as_constant().filter(|&scale| scale != 0) {
            self.terms.iter_mut().for_each(|(_, factor)| *factor *= scale);
            self.constant *= scale;
            return self;
        }
        let mut product = Int::from(self.constant * other.constant);
        for (atom, factor) in other.terms() {
            product.add_term(atom.clone(), factor * self.constant);
        }
        for (left, a) in self.terms() {
            product.add_term(left.clone(), a * other.constant);
            for (right, b) in other.terms() {
                let mut factors = [left.factors(), right.factors()].concat();
                factors.sort();
                product.add_term(Atom::Product(factors), a * b);
            }
        }
        product
    }
}

impl std::iter::Sum for Int {
    fn sum<I: Iterator<Item = Int>>(values: I) -> Int {
        values.fold(Int::default(), Add::add)
    }
}
