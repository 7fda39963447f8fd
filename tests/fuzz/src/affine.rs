//! Affine functions of a program's sizes and counters.

use std::ops::{Add, Mul, Sub};

pub const SIZES: usize = 6;
pub const COUNTERS: usize = 8;
pub const NAMES: [&str; SIZES + COUNTERS] = ["n", "m", "p", "q", "r", "s", "i", "j", "k", "l", "t", "u", "v", "w"];

/// The values of the sizes, then of the counters.
pub type Point = [i64; SIZES + COUNTERS];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Affine {
    pub coefficients: Point,
    pub constant: i64,
}

impl Affine {
    pub fn size(index: usize) -> Self {
        let mut result = Self::default();
        result.coefficients[index] = 1;
        result
    }

    pub fn counter(index: usize) -> Self {
        Self::size(SIZES + index)
    }

    /// The position in a [`Point`] of this size or counter.
    pub fn variable(&self) -> usize {
        self.coefficients.iter().position(|&c| c != 0).expect("a size or a counter")
    }

    /// The coefficient of a size or a counter.
    pub fn slope(&self, variable: Self) -> i64 {
        self.coefficients[variable.variable()]
    }

    /// The same with `value` in the place of a size or a counter.
    pub fn with(self, variable: Self, value: Self) -> Self {
        self + (value - variable) * self.slope(variable)
    }

    pub fn at(&self, point: &Point) -> i64 {
        self.constant + self.coefficients.iter().zip(point).map(|(c, x)| c * x).sum::<i64>()
    }

    /// `(a, b)` without negative terms, such that this is `a - b`.
    pub fn sides(self) -> (Self, Self) {
        let positive = Self { coefficients: self.coefficients.map(|c| c.max(0)), constant: self.constant.max(0) };
        (positive, positive - self)
    }

    /// The text, given that of each variable. Positive terms come first, so unsigned arithmetic wraps only if the
    /// result is negative.
    pub fn text(self, names: &[String]) -> String {
        let (plus, minus) = self.sides();
        let (plus, minus) = (plus.terms(names), minus.terms(names));
        let sum = if plus.is_empty() { "0".into() } else { plus.join(" + ") };
        minus.iter().fold(sum, |sum, term| format!("{sum} - {term}"))
    }

    fn terms(self, names: &[String]) -> Vec<String> {
        let variables = self.coefficients.into_iter().enumerate().filter(|&(_, c)| c != 0);
        let variables =
            variables.map(|(at, c)| if c == 1 { names[at].clone() } else { format!("{c} * {}", names[at]) });
        variables.chain((self.constant != 0).then(|| self.constant.to_string())).collect()
    }
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        let coefficients = std::array::from_fn(|at| self.coefficients[at] + other.coefficients[at]);
        Self { coefficients, constant: self.constant + other.constant }
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

impl Mul<i64> for Affine {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self { coefficients: self.coefficients.map(|c| c * factor), constant: self.constant * factor }
    }
}
