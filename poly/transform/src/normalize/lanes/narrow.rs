//! Computes integers in as few bits as their ranges allow, which fills a vector with more of them. Results stay exact.
//!
//! ```text
//! temporary i32 sum                                  temporary i16 sum
//! for k: 0 <= k < 25  sum += zext.i32(in[x + k])  =>   for k: 0 <= k < 25  sum += zext.i16(in[x + k])
//! out[x] = trunc.i8(udiv(sum, 25))                   out[x] = trunc.i8(udiv(sum, 25))
//! ```
//!
//! The low bits of a sum, a product or a left shift need only the low bits of its operands. Any other operation needs
//! operands that fit.

use std::collections::BTreeSet;

use tessel_model::{Expr, IntTest, LoopId, Node, NodeId, Op, Operator, Scop, Statement, Type};

use super::ranges::{Range, Ranges, bits};
use crate::normalize::{replace_reads, writers};

const WIDTHS: [u32; 3] = [8, 16, 32];

/// Gives the outermost loops of the nests whose deepest statements now have more lanes.
pub fn integers(scop: &mut Scop) -> BTreeSet<LoopId> {
    let (mut narrow, mut nests) = (scop.clone(), BTreeSet::new());
    let ranges = Ranges::of(scop);
    temporaries(&mut narrow, &ranges);
    for statement in narrow.statements.iter_mut().filter(|each| each.predicate.is_none()) {
        let (value, known) = (&statement.value, ranges.of_nodes(&statement.value));
        let widths = WIDTHS.into_iter().filter(|&width| bits(value.ty()) <= width && width < widest(value));
        if let Some(value) = widths.filter_map(|width| in_width(value, &known, width)).next() {
            statement.value = value;
        }
    }
    let pairs: Vec<_> = scop.statements.iter().zip(&narrow.statements).collect();
    for nest in pairs.chunk_by(|a, b| a.0.loops.first() == b.0.loops.first()) {
        let depth = nest.iter().map(|pair| pair.0.depth()).max().unwrap_or(0);
        let deepest = || nest.iter().filter(|pair| pair.0.depth() == depth);
        let of = |statement: &Statement| statement.expressions().map(widest).max();
        if depth > 1 && deepest().map(|pair| of(pair.1)).max() < deepest().map(|pair| of(pair.0)).max() {
            nests.insert(nest[0].0.loops[0]);
        }
    }
    if !nests.is_empty() {
        *scop = narrow;
    }
    nests
}

fn widest(expr: &Expr) -> u32 {
    let varying = expr.nodes().iter().filter(|node| !matches!(node.op, Op::Constant(_)));
    varying.map(|node| bits(node.ty)).fold(bits(expr.ty()), u32::max)
}

/// Cuts what is stored in each temporary to the bits that it needs, and extends what is read.
fn temporaries(scop: &mut Scop, ranges: &Ranges) {
    for array in scop.array_ids() {
        let (Some(range), wide) = (ranges.of_array(array), scop[array].element) else { continue };
        let extension = |width| {
            let ways = [(Range::unsigned(width), Operator::ZExt), (Range::signed(width), Operator::SExt)];
            ways.into_iter().find(|way| width < bits(wide) && range.lies_in(way.0)).map(|way| (Type::Int(width), way.1))
        };
        let Some((ty, extension)) = WIDTHS.into_iter().find_map(extension) else { continue };
        scop[array].element = ty;
        for statement in &mut scop.statements {
            replace_reads(statement, &|access, _| {
                (access.array == array).then(|| cast(Expr::leaf(ty, Op::Read(access.clone())), extension, wide))
            });
        }
        for id in writers(scop, array) {
            scop[id].value = cast(scop[id].value.clone(), Operator::Trunc, ty);
        }
    }
}

fn cast(mut expr: Expr, operator: Operator, ty: Type) -> Expr {
    let root = expr.push(Node::new(ty, Op::Apply(operator), [expr.root()]));
    expr.rooted_at(root)
}

/// The same value, with nothing wider than `width`. Each wider node stands for its low bits.
fn in_width(expr: &Expr, ranges: &[Range], width: u32) -> Option<Expr> {
    let (mut narrow, mut ids) = (Expr::default(), Vec::<NodeId>::new());
    for node in expr.nodes() {
        let is_wide = |ty: Type| bits(ty) > width;
        let ty = if is_wide(node.ty) { Type::Int(width) } else { node.ty };
        let operands: Vec<_> = node.operands.iter().map(|operand| ids[operand.0]).collect();
        let op = match &node.op {
            _ if node.ty.is_float() => return None,
            op if !is_wide(node.ty) && !node.operands.iter().any(|&operand| is_wide(expr[operand].ty)) => op.clone(),
            Op::Apply(Operator::Trunc | Operator::ZExt | Operator::SExt) if narrow[operands[0]].ty == ty => {
                ids.push(operands[0]);
                continue;
            }
            op => on_low_bits(op, &node.operands.iter().map(|operand| ranges[operand.0]).collect::<Vec<_>>(), width)?,
        };
        ids.push(narrow.push(Node::new(ty, op, operands)));
    }
    Some(narrow.rooted_at(ids[expr.root().0]))
}

/// The operation that gives the low bits of `op`'s result from those of operands in these ranges.
fn on_low_bits(op: &Op, operands: &[Range], width: u32) -> Option<Op> {
    use Operator::*;
    let are_unsigned = operands.iter().all(|each| each.lies_in(Range::unsigned(width)));
    let are_signed = operands.iter().all(|each| each.lies_in(Range::signed(width)));
    let is_short_shift = operands.last().is_some_and(|by| by.lies_in(Range(0, i128::from(width) - 1)));
    let is_positive_divisor = operands.last().is_some_and(|by| by.0 > 0);
    Some(match op {
        Op::Constant(value) => Op::Constant(value & (u64::MAX >> (64 - width))),
        Op::Index(_) | Op::Apply(Add | Sub | Mul | And | Or | Xor | Select | Trunc | ZExt | SExt) => op.clone(),
        Op::Apply(Shl) if is_short_shift => op.clone(),
        Op::Apply(LShr | AShr) if is_short_shift && are_unsigned => Op::Apply(LShr),
        Op::Apply(AShr) if is_short_shift && are_signed => op.clone(),
        Op::Apply(UDiv | SDiv) if is_positive_divisor && are_unsigned => Op::Apply(UDiv),
        Op::Apply(URem | SRem) if is_positive_divisor && are_unsigned => Op::Apply(URem),
        Op::Apply(SDiv | SRem) if is_positive_divisor && are_signed => op.clone(),
        // Extending by the sign keeps both orders.
        Op::Apply(ICmp(_)) if are_signed => op.clone(),
        Op::Apply(ICmp(test)) if are_unsigned => Op::Apply(ICmp(without_sign(*test))),
        Op::Intrinsic(name) => match name.trim_start_matches("llvm.") {
            "smin" | "smax" | "umin" | "umax" | "abs" if are_signed => op.clone(),
            "smin" | "umin" if are_unsigned => Op::Intrinsic("llvm.umin".into()),
            "smax" | "umax" if are_unsigned => Op::Intrinsic("llvm.umax".into()),
            _ => return None,
        },
        _ => return None,
    })
}

fn without_sign(test: IntTest) -> IntTest {
    match test {
        IntTest::Slt => IntTest::Ult,
        IntTest::Sle => IntTest::Ule,
        IntTest::Sgt => IntTest::Ugt,
        IntTest::Sge => IntTest::Uge,
        other => other,
    }
}
