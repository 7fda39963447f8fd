//! Lets the kinds of kernels be written much as their C would be.

use crate::affine::Affine;
use crate::program::{Access, ArrayId, Condition, Expr, Function, Loop, Operator, Statement, Subscript};
use std::ops::{Add, Div, Mul, Sub};

pub fn sizes<const N: usize>() -> [Affine; N] {
    std::array::from_fn(Affine::size)
}

pub fn counters<const N: usize>() -> [Affine; N] {
    std::array::from_fn(Affine::counter)
}

/// `for (counter = lower; counter < upper; counter++)`.
pub fn up(
    counter: Affine,
    lower: impl Into<Affine>,
    upper: impl Into<Affine>,
    body: impl Into<Vec<Statement>>,
) -> Statement {
    Statement::Loop(Loop::new(counter, vec![lower.into()], vec![upper.into()], body.into()))
}

/// The same range, from its end.
pub fn down(counter: Affine, lower: impl Into<Affine>, upper: Affine, body: impl Into<Vec<Statement>>) -> Statement {
    Statement::Loop(Loop { step: -1, ..Loop::new(counter, vec![lower.into()], vec![upper], body.into()) })
}

/// An `if` with no `else`.
pub fn when(condition: Condition, body: impl Into<Vec<Statement>>) -> Statement {
    Statement::If(condition, body.into(), Vec::new())
}

/// `(counter, lower, upper)`.
pub type Range = (Affine, Affine, Affine);

/// A perfect nest, the outermost loop first.
pub fn nest(ranges: &[Range], body: Vec<Statement>) -> Vec<Statement> {
    ranges.iter().rev().fold(body, |body, &(counter, lower, upper)| vec![up(counter, lower, upper, body)])
}

impl ArrayId {
    pub fn at(self, subscripts: impl IntoIterator<Item = Affine>) -> Expr {
        self.cell(subscripts.into_iter().map(Subscript::from))
    }

    pub fn cell(self, subscripts: impl IntoIterator<Item = Subscript>) -> Expr {
        Expr::Read(Access { array: self, subscripts: subscripts.into_iter().collect() })
    }

    /// The value of a scalar.
    pub fn get(self) -> Expr {
        self.at([])
    }
}

impl Expr {
    /// Assigns to the cell that this reads.
    pub fn set(&self, value: Expr) -> Statement {
        let Self::Read(target) = self else { panic!("only a cell can be assigned to") };
        Statement::Assign(target.clone(), value)
    }

    pub fn update(&self, operator: Operator, value: Expr) -> Statement {
        self.set(self.clone().combine(operator, value))
    }

    pub fn combine(self, operator: Operator, other: Expr) -> Expr {
        Self::Binary(operator, Box::new(self), Box::new(other))
    }

    pub fn abs(self) -> Expr {
        Self::Abs(Box::new(self))
    }

    pub fn sqrt(self) -> Expr {
        self.apply(Function::Sqrt)
    }

    pub fn apply(self, function: Function) -> Expr {
        Self::Call(function, Box::new(self))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Expr {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                self.combine(Operator::$name, other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
