//! Takes the offsets of the factors out of a sum of products.
//!
//! ```text
//! sum of (a + p) * (b + q)    =    sum of a * b    +    p * sum of (b + q)    +    q * sum of a
//! ```
//! A factor lacks some of the loops, so its total is worked out once, in a nest of its own ahead of the product.

use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{Access, Array, ArrayId, Expr, Loop, LoopId, Op, Operator, Scop, Statement, Storage};

use super::factors::{Factor, WORD, apply, constant, read_of};

pub(super) struct Totals {
    /// The nests that sum the factors.
    pub ahead: Vec<Statement>,
    /// What adds their share to the cell, after its loop.
    pub correction: Option<Statement>,
}

impl Totals {
    /// `None` if there is an offset that cannot be taken out.
    pub fn of(scop: &mut Scop, sum: &Statement, [a, b]: &[Factor; 2]) -> Option<Self> {
        let parts = [(&a.offset, b.whole()), (&b.offset, a.narrow.clone())];
        let parts: Vec<_> = parts.into_iter().filter_map(|(offset, term)| Some((offset.as_ref()?, term))).collect();
        if parts.is_empty() {
            return Some(Self { ahead: Vec::new(), correction: None });
        }
        let (ranges, inner) = (box_of(sum)?, sum.depth() - 1);
        let is_worth_it = |term: &Expr| counters_of(term, inner).len() < inner;
        if !parts.iter().all(|(_, term)| is_worth_it(term) && term.reads().all(|read| !scop.is_written(read.array))) {
            return None;
        }
        let (mut ahead, mut value) = (Vec::new(), read_of(&sum.write));
        for (offset, term) in parts {
            let (total, nest) = total(scop, sum, &term, &ranges);
            value =
                apply(Op::Apply(Operator::Add), [&value, &apply(Op::Apply(Operator::Mul), [offset, &read_of(&total)])]);
            ahead.extend(nest);
        }
        let domain = within(&ranges, &(0..inner).collect::<Vec<_>>());
        Some(Self {
            ahead,
            correction: Some(Statement { loops: sum.loops[..inner].into(), domain, value, ..sum.clone() }),
        })
    }
}

/// The range of each counter, if none depends on another.
fn box_of(statement: &Statement) -> Option<Vec<(Int, Int)>> {
    let constraints = statement.domain.inequalities()?;
    let counters = |each: &Int| (0..statement.depth()).filter(|&at| each.uses(Var::Counter(at))).count();
    let is_box = constraints.iter().all(|each| counters(each) == 1);
    let range =
        |at| range_of(Var::Counter(at), constraints.clone()).filter(|ends| ends.0.is_linear() && ends.1.is_linear());
    (0..statement.depth()).map(range).collect::<Option<_>>().filter(|_| is_box)
}

/// Those below `depth` that a term depends on.
fn counters_of(term: &Expr, depth: usize) -> Vec<usize> {
    let moves = |&at: &usize| term.substitute(&|var| (var == Var::Counter(at)).then(Int::default)) != *term;
    (0..depth).filter(moves).collect()
}

/// The domain of some of the counters, numbered from 0. It is empty where the box is.
fn within(ranges: &[(Int, Int)], kept: &[usize]) -> Cond {
    Cond::all(ranges.iter().enumerate().map(|(at, (first, last))| match kept.iter().position(|&own| own == at) {
        Some(depth) => Int::counter(depth).within(first, last),
        None => first.clone().at_most(last),
    }))
}

/// The cell that holds a term's total, as the product spells it, and the statements that fill it.
fn total(scop: &mut Scop, sum: &Statement, term: &Expr, ranges: &[(Int, Int)]) -> (Access, [Statement; 2]) {
    let inner = sum.depth() - 1;
    let outer = counters_of(term, inner);
    let all = [&outer[..], &[inner]].concat();
    let array = ArrayId(scop.arrays.len());
    scop.arrays.push(Array { name: format!("total.{}", array.0), element: WORD, storage: Storage::Temporary });
    let mut loops = Vec::new();
    for &at in &all {
        scop.loops.push(Loop { source_value: None, ..scop[sum.loops[at]].clone() });
        loops.push(LoopId(scop.loops.len() - 1));
    }
    let write = Access { array, subscripts: (0..outer.len()).map(Int::counter).collect() };
    let term = term.substitute(&|var| all.iter().position(|&at| var == Var::Counter(at)).map(Int::counter));
    let start = Statement {
        loops: loops[..outer.len()].into(),
        domain: within(ranges, &outer),
        write: write.clone(),
        value: constant(0),
        ..sum.clone()
    };
    let value = apply(Op::Apply(Operator::Add), [&read_of(&write), &term]);
    let step = Statement { loops, domain: within(ranges, &all), write, value, ..sum.clone() };
    (Access { array, subscripts: outer.into_iter().map(Int::counter).collect() }, [start, step])
}
