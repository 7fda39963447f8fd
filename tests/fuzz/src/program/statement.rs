//! The statements and expressions of a kernel.

use super::{ArrayId, Type};
use crate::affine::Affine;

#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "programs are small, and a box would hinder every pattern")]
pub enum Statement {
    Assign(Access, Expr),
    Loop(Loop),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Exchanges the pointers to two arrays that are declared alike.
    Swap(ArrayId, ArrayId),
    /// Leaves the loop around it.
    Break,
}

/// Visits `max(lower) <= counter < min(upper)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Loop {
    pub counter: Affine,
    pub lower: Vec<Affine>,
    pub upper: Vec<Affine>,
    /// A positive stride, or -1.
    pub step: i64,
    /// It follows a loop that is unrolled by this factor, and visits only what that one has left over.
    pub remainder_of: Option<i64>,
    /// One more upper bound, which is loaded in each iteration.
    pub count: Option<Access>,
    /// A stride that is known only at run time, in place of a `step` of 1.
    pub stride: Option<Affine>,
    /// The first iteration comes `phase % step` after the lower bound.
    pub phase: Option<Affine>,
    /// It runs from one byte of a table to the next, as over a row of a sparse matrix. Its bounds span all bytes.
    pub segment: Option<Segment>,
    pub scratch: Option<Scratch>,
    pub body: Vec<Statement>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    pub table: ArrayId,
    pub at: Affine,
}

/// Each iteration declares a local vector anew, filled with zeros.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scratch {
    pub array: ArrayId,
    pub length: Affine,
    pub is_on_heap: bool,
}

impl Loop {
    pub fn new(counter: Affine, lower: Vec<Affine>, upper: Vec<Affine>, body: Vec<Statement>) -> Self {
        let (remainder_of, count, stride, phase, segment, scratch) = Default::default();
        Self { counter, lower, upper, step: 1, remainder_of, count, stride, phase, segment, scratch, body }
    }

    /// Its bounds and its step alone say which iterations run.
    pub fn is_regular(&self) -> bool {
        self.remainder_of.is_none()
            && self.count.is_none()
            && self.stride.is_none()
            && self.phase.is_none()
            && self.segment.is_none()
    }

    /// It counts upward by 1, and has nothing but bounds.
    pub fn is_plain(&self) -> bool {
        self.step == 1 && self.is_regular() && self.scratch.is_none()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    NonNegative(Affine),
    Zero(Affine),
    /// `value % modulus == remainder`.
    Remainder(Affine, i64, i64),
    /// A comparison of data, in the given type.
    Less(Type, Expr, Expr),
    NonZero(Type, Expr),
}

impl Condition {
    /// The data that it tests.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Less(_, a, b) => vec![a, b],
            Self::NonZero(_, a) => vec![a],
            Self::NonNegative(_) | Self::Zero(_) | Self::Remainder(..) => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub array: ArrayId,
    pub subscripts: Vec<Subscript>,
}

/// `value / divisor % modulus`, or the byte at that place in a table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Subscript {
    pub value: Affine,
    pub divisor: Affine,
    pub modulus: Option<Affine>,
    pub table: Option<ArrayId>,
    pub clamp: Option<Clamp>,
}

/// Takes `margin` off a subscript, and keeps the rest in `0..length`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clamp {
    pub margin: i64,
    pub length: Affine,
}

impl From<Affine> for Subscript {
    fn from(value: Affine) -> Self {
        Self { value, divisor: 1.into(), modulus: None, table: None, clamp: None }
    }
}

impl Subscript {
    pub fn is_affine(&self) -> bool {
        *self == self.value.into()
    }
}

/// Evaluated in the type of the cell that it is assigned to.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Read(Access),
    /// As a float, this many times 0.12: products with it are inexact, so it shows whether they are fused.
    Constant(i64),
    /// A coefficient that is known only at run time.
    Alpha,
    Index(Affine),
    Abs(Box<Expr>),
    /// For integers, any of them halves its operand.
    Call(Function, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `a < b ? c : d`.
    Select(Box<[Expr; 4]>),
}

/// A function of the mathematical library. It has the same name in all languages, but for Rust's `ln`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Sqrt,
    Exp,
    Log,
    Sin,
    Acos,
}

impl Function {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Statement {
    /// Its own accesses, without those of the statements inside it.
    pub fn accesses(&self) -> Vec<&Access> {
        match self {
            Self::Assign(target, value) => [vec![target], value.reads()].concat(),
            Self::If(condition, ..) => condition.operands().into_iter().flat_map(Expr::reads).collect(),
            Self::Loop(nest) => nest.count.iter().collect(),
            Self::Swap(..) | Self::Break => Vec::new(),
        }
    }

    /// The tables of bytes that its own bounds and subscripts read.
    pub fn tables(&self) -> Vec<ArrayId> {
        let segment = if let Self::Loop(nest) = self { nest.segment } else { None };
        let subscripts = self.accesses().into_iter().flat_map(|access| &access.subscripts);
        subscripts.filter_map(|subscript| subscript.table).chain(segment.map(|segment| segment.table)).collect()
    }

    /// Adds `distance` to a counter wherever the statement uses it.
    pub fn advance(&mut self, counter: Affine, distance: i64) {
        let shift = |value: &mut Affine| *value = value.with(counter, counter + distance);
        self.for_each_affine(&shift);
    }

    fn for_each_affine(&mut self, change: &impl Fn(&mut Affine)) {
        let blocks = match self {
            Self::Assign(target, value) => {
                target.for_each_affine(change);
                value.for_each_affine(change);
                vec![]
            }
            Self::Loop(nest) => {
                let place = nest.segment.as_mut().map(|segment| &mut segment.at);
                nest.lower.iter_mut().chain(&mut nest.upper).chain(&mut nest.phase).chain(place).for_each(change);
                vec![&mut nest.body]
            }
            Self::If(condition, then, otherwise) => {
                match condition {
                    Condition::NonNegative(value) | Condition::Zero(value) | Condition::Remainder(value, ..) => {
                        change(value)
                    }
                    Condition::Less(_, a, b) => [a, b].into_iter().for_each(|side| side.for_each_affine(change)),
                    Condition::NonZero(_, a) => a.for_each_affine(change),
                }
                vec![then, otherwise]
            }
            Self::Swap(..) | Self::Break => vec![],
        };
        blocks.into_iter().flatten().for_each(|statement| statement.for_each_affine(change));
    }
}

impl Access {
    fn for_each_affine(&mut self, change: &impl Fn(&mut Affine)) {
        self.subscripts.iter_mut().for_each(|subscript| change(&mut subscript.value));
    }
}

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Abs(a) | Self::Call(_, a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(all) => all.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Abs(a) | Self::Call(_, a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(all) => all.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    fn for_each_affine(&mut self, change: &impl Fn(&mut Affine)) {
        match self {
            Self::Read(access) => access.for_each_affine(change),
            Self::Index(value) => change(value),
            _ => self.operands_mut().into_iter().for_each(|operand| operand.for_each_affine(change)),
        }
    }

    pub fn has_index(&self) -> bool {
        matches!(self, Self::Index(_)) || self.operands().into_iter().any(Self::has_index)
    }

    pub fn reads(&self) -> Vec<&Access> {
        match self {
            Self::Read(access) => vec![access],
            _ => self.operands().into_iter().flat_map(Self::reads).collect(),
        }
    }

    pub fn reads_mut(&mut self) -> Vec<&mut Access> {
        match self {
            Self::Read(access) => vec![access],
            _ => self.operands_mut().into_iter().flat_map(Self::reads_mut).collect(),
        }
    }
}
