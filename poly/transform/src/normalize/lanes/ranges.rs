//! The values that the integers of a model can take, whatever is in memory.

use std::collections::BTreeMap;

use tessel_model::arith::Int;
use tessel_model::{ArrayId, Expr, Node, NodeId, Op, Operator, Scop, Statement, Type};

use super::columns::trips;
use crate::normalize::{is_temporary, writers};

/// Inclusive, of an integer that is read as signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range(pub i128, pub i128);

impl Range {
    const ZERO: Self = Self(0, 0);

    pub fn signed(bits: u32) -> Self {
        Self(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    }

    pub fn unsigned(bits: u32) -> Self {
        Self(0, (1 << bits) - 1)
    }

    pub fn lies_in(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    pub fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// A result that may have wrapped around can be anything.
    fn wrapped(self, bits: u32) -> Self {
        if self.lies_in(Self::signed(bits)) { self } else { Self::signed(bits) }
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    fn negated(self) -> Self {
        Self(-self.1, -self.0)
    }

    fn times(self, other: Self) -> Self {
        let corners = [self.0 * other.0, self.0 * other.1, self.1 * other.0, self.1 * other.1];
        corners.into_iter().map(|value| Self(value, value)).reduce(Self::hull).expect("four corners")
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.0 == self.1).then_some(self.0)
    }
}

/// The ranges of the temporaries.
#[derive(Default)]
pub struct Ranges(BTreeMap<ArrayId, Range>);

impl Ranges {
    /// A temporary that is met before its range is known counts as unbounded there.
    pub fn of(scop: &Scop) -> Self {
        let mut ranges = Self::default();
        for (at, Statement { write, .. }) in scop.statements.iter().enumerate() {
            let is_last = writers(scop, write.array).last().is_some_and(|last| last.0 == at);
            if let Type::Int(bits) = scop[write.array].element
                && is_last
                && is_temporary(scop, write.array)
            {
                ranges.0.insert(write.array, ranges.of_temporary(scop, write.array).wrapped(bits));
            }
        }
        ranges
    }

    pub fn of_array(&self, array: ArrayId) -> Option<Range> {
        self.0.get(&array).copied()
    }

    /// What is stored in it, plus all that its sums can add to one cell.
    fn of_temporary(&self, scop: &Scop, array: ArrayId) -> Range {
        let (mut stored, mut added) = (Range::ZERO, Range::ZERO);
        for statement in writers(scop, array).into_iter().map(|id| &scop[id]) {
            let ranges = self.of_nodes(&statement.value);
            match term_of_sum(statement, &ranges).zip(additions(statement)) {
                Some((term, count)) => added = added.plus(term.times(Range(0, count.into()))),
                None => stored = stored.hull(ranges[statement.value.root().0]),
            }
        }
        stored.plus(added)
    }

    /// A float's entry means nothing.
    pub fn of_nodes(&self, expr: &Expr) -> Vec<Range> {
        let mut ranges: Vec<Range> = Vec::new();
        for node in expr.nodes() {
            let bits = bits(node.ty);
            let operands: Vec<_> = node.operands.iter().map(|operand| ranges[operand.0]).collect();
            let range = match &node.op {
                Op::Read(access) => self.of_array(access.array),
                Op::Constant(value) => {
                    let value = i128::from((*value as i64) << (64 - bits) >> (64 - bits));
                    Some(Range(value, value))
                }
                // A temporary that has been narrowed to an unsigned type still has its range once it is extended.
                Op::Apply(Operator::ZExt)
                    if let Op::Read(access) = &expr[node.operands[0]].op
                        && let Some(range) = self.of_array(access.array).filter(|range| range.0 >= 0) =>
                {
                    Some(range)
                }
                _ => of_operation(expr, node, &operands),
            };
            ranges.push(range.map_or(Range::signed(bits), |range| range.wrapped(bits)));
        }
        ranges
    }
}

pub fn bits(ty: Type) -> u32 {
    if let Type::Int(bits) = ty { bits } else { 8 * ty.bytes() as u32 }
}

fn of_operation(expr: &Expr, node: &Node, operands: &[Range]) -> Option<Range> {
    use Operator::*;
    let shift = |by: Range| by.as_constant().filter(|by| (0..i128::from(bits(node.ty))).contains(by));
    let as_unsigned = |a: Range| if a.0 >= 0 { a } else { Range::unsigned(bits(expr[node.operands[0]].ty)) };
    Some(match (&node.op, operands) {
        (Op::Apply(SExt | Trunc), &[a]) => a,
        (Op::Apply(ZExt), &[a]) => as_unsigned(a),
        (Op::Apply(Add), &[a, b]) => a.plus(b),
        (Op::Apply(Sub), &[a, b]) => a.plus(b.negated()),
        (Op::Apply(Mul), &[a, b]) => a.times(b),
        (Op::Apply(Shl), &[a, b]) => Range(a.0 << shift(b)?, a.1 << shift(b)?),
        (Op::Apply(AShr), &[a, b]) => Range(a.0 >> shift(b)?, a.1 >> shift(b)?),
        (Op::Apply(LShr), &[a, b]) => Range(as_unsigned(a).0 >> shift(b)?, as_unsigned(a).1 >> shift(b)?),
        (Op::Apply(UDiv), &[a, b]) if b.0 > 0 => Range(0, as_unsigned(a).1 / b.0),
        (Op::Apply(SDiv), &[a, b]) if b.0 > 0 => Range(a.0 / b.0, a.1 / b.0).hull(Range::ZERO),
        (Op::Apply(And), &[a, b]) => Range(0, [a, b].iter().filter(|each| each.0 >= 0).map(|each| each.1).min()?),
        (Op::Apply(Or | Xor), &[a, b]) if a.0 >= 0 && b.0 >= 0 => Range::unsigned(128 - a.1.max(b.1).leading_zeros()),
        (Op::Apply(Select), &[_, a, b]) => a.hull(b),
        (Op::Intrinsic(name), &[a]) if name == "llvm.abs" => Range(0, a.1.max(-a.0)),
        (Op::Intrinsic(name), &[a, b]) => match name.as_str() {
            "llvm.smin" => Range(a.0.min(b.0), a.1.min(b.1)),
            "llvm.smax" => Range(a.0.max(b.0), a.1.max(b.1)),
            "llvm.umin" => Range(0, as_unsigned(a).1.min(as_unsigned(b).1)),
            "llvm.umax" => as_unsigned(a).hull(as_unsigned(b)),
            _ => return None,
        },
        _ => return None,
    })
}

/// What a statement adds to its own cell, if that is all that it does. Other reads of the cell count as unbounded.
fn term_of_sum(statement: &Statement, ranges: &[Range]) -> Option<Range> {
    // For each node that is the cell plus something, that something.
    let mut terms: Vec<Option<Range>> = Vec::new();
    for node in statement.value.nodes() {
        let beside = |sum: NodeId, other: Range| Some(terms[sum.0]?.plus(other).wrapped(bits(node.ty)));
        let term = match (&node.op, &node.operands[..]) {
            (Op::Read(cell), _) if *cell == statement.write => Some(Range::ZERO),
            (Op::Apply(Operator::Add), &[a, b]) => beside(a, ranges[b.0]).or_else(|| beside(b, ranges[a.0])),
            (Op::Apply(Operator::Sub), &[a, b]) => beside(a, ranges[b.0].negated()),
            _ => None,
        };
        terms.push(term);
    }
    terms[statement.value.root().0]
}

/// How often a statement writes one cell at most.
fn additions(statement: &Statement) -> Option<u32> {
    let mut free = (0..statement.depth()).filter(|&depth| !statement.write.subscripts.contains(&Int::counter(depth)));
    free.try_fold(1_u32, |product, depth| product.checked_mul(trips(&statement.domain, depth)?.try_into().ok()?))
}
