//! Sums the products of narrow integers several at a time, for the instructions that multiply four bytes, or two words
//! of 16 bits, and add the products.
//!
//! ```text
//! for k in 0..n { s += a[k] * b[k] }     =>     for k in 0..n/2 { s += dot2(pair(a[2k], a[2k+1]), pair(b[2k], b[2k+1])) }
//!                                               for k in 0..n%2 { s += a[n-1-k] * b[n-1-k] }
//! ```
//! A group is one 32-bit operand, so packing it interleaves its panel along the reduction. Sums wrap, so all is exact.

mod factors;
mod offsets;

use tessel_analysis::dependences::reduction_operator;
use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{ByteDot, DOT_OF_PAIRS, Expr, LoopId, Op, Operator, Scop, Statement, StatementId};

use self::factors::{Factor, WORD, apply, constant, read_of};
use self::offsets::Totals;

/// The model with each such sum of a contraction in groups, if it has any.
pub fn groups(source: &Scop, byte_dot: Option<ByteDot>) -> Option<Scop> {
    let mut scop = source.clone();
    let mut totals = Vec::new();
    // From the last, so that new statements move none that is still to come.
    for id in (0..source.statements.len()).rev().map(StatementId) {
        let Some(sum) = Sum::of(source, id) else { continue };
        let as_bytes = byte_dot.and_then(|kind| Some((Factor::bytes_for(&sum.factors, kind)?, Some(kind))));
        let [a, b] = sum.factors.each_ref().map(Factor::as_word);
        let as_words = a.zip(b).map(|(a, b)| ([a, b], None));
        for (factors, kind) in [as_bytes, as_words].into_iter().flatten() {
            let Some(Totals { ahead, correction }) = Totals::of(&mut scop, &source[id], &factors) else { continue };
            let statements = sum.in_groups(&mut scop, factors.map(|factor| factor.narrow), kind);
            scop.statements.splice(id.0..=id.0, statements.into_iter().chain(correction));
            totals.push((source[id].loops[0], ahead));
            break;
        }
    }
    for (nest, ahead) in totals {
        let start = scop.statements.iter().position(|each| each.loops.first() == Some(&nest))?;
        scop.statements.splice(start..start, ahead);
    }
    (scop.statements != source.statements).then_some(scop)
}

/// `cell += a * b`, alone in a loop from `first` to `last`.
struct Sum<'a> {
    statement: &'a Statement,
    factors: [Expr; 2],
    first: Int,
    last: Int,
    /// The domain of the loops around.
    outer: Cond,
}

impl<'a> Sum<'a> {
    fn of(scop: &'a Scop, id: StatementId) -> Option<Self> {
        let (statement, depth) = (&scop[id], scop[id].depth());
        let (value, var) = (&statement.value, Var::Counter(depth.checked_sub(1).filter(|_| depth > 2)?));
        let is_alone = scop.statement_ids().all(|other| other == id || scop.common_depth(other, id) < depth);
        let is_sum = reduction_operator(statement) == Some(&Op::Apply(Operator::Add)) && statement.predicate.is_none();
        let moves = statement.write.subscripts.iter().any(|subscript| subscript.uses(var));
        if !is_alone || !is_sum || moves || value.ty() != WORD || value.may_trap() {
            return None;
        }
        let (own, &[left, right]) = (Op::Read(statement.write.clone()), &value[value.root()].operands[..]) else {
            return None;
        };
        let (_, product) = [(left, right), (right, left)].into_iter().find(|pair| value[pair.0].op == own)?;
        let (Op::Apply(Operator::Mul), &[a, b]) = (&value[product].op, &value[product].operands[..]) else {
            return None;
        };
        let factors = [a, b].map(|factor| value.rooted_at(factor));
        if factors.iter().flat_map(Expr::reads).any(|read| read.array == statement.write.array) {
            return None;
        }
        let (bounds, outer): (Vec<_>, Vec<_>) =
            statement.domain.inequalities()?.into_iter().partition(|each| each.uses(var));
        let (first, last) = range_of(var, bounds).filter(|(first, last)| first.is_linear() && last.is_linear())?;
        Some(Self { statement, factors, first, last, outer: Cond::all(outer.into_iter().map(Cond::non_negative)) })
    }

    /// The statement for whole groups, and the one for the terms that are left. Without a `kind`, the groups are pairs.
    fn in_groups(&self, scop: &mut Scop, factors: [Expr; 2], kind: Option<ByteDot>) -> [Statement; 2] {
        let Self { statement, first, last, outer, .. } = self;
        let (inner, size) = (statement.depth() - 1, if kind.is_some() { 4 } else { 2 });
        let (counter, count, sum) = (Int::counter(inner), last.clone() - first + 1, read_of(&statement.write));
        let at =
            |factor: &Expr, place: Int| factor.substitute(&|var| (var == Var::Counter(inner)).then(|| place.clone()));
        let [a, b] = factors
            .each_ref()
            .map(|factor| word((0..size).map(|member| at(factor, counter.clone() * size + first + member)).collect()));
        let grouped = match kind {
            Some(kind) => apply(Op::Intrinsic(kind.name().into()), [&a, &b, &sum]),
            None => apply(Op::Apply(Operator::Add), [&sum, &apply(Op::Intrinsic(DOT_OF_PAIRS.into()), [&a, &b])]),
        };
        let [a, b] = factors.map(|factor| at(&factor, last.clone() - &counter));
        let single = apply(Op::Apply(Operator::Add), [&sum, &apply(Op::Apply(Operator::Mul), [&a, &b])]);

        scop[statement.loops[inner]].source_value = None;
        scop.loops.push(scop[statement.loops[inner]].clone());
        let from_zero = outer.clone() & counter.clone().at_least(0);
        let whole = from_zero.clone() & (counter.clone() * size + size).at_most(&count);
        let left =
            from_zero & counter.clone().below(size - 1) & count.clone().at_least(1) & counter.below(count.modulo(size));
        let loops = [&statement.loops[..inner], &[LoopId(scop.loops.len() - 1)]].concat();
        [
            Statement { value: grouped, domain: whole, ..(*statement).clone() },
            Statement { value: single, domain: left, loops, ..(*statement).clone() },
        ]
    }
}

/// The low bits of some values side by side, the first lowest.
fn word(members: Vec<Expr>) -> Expr {
    let bits = 32 / members.len() as u64;
    let placed = |(at, member): (usize, &Expr)| {
        let low = apply(Op::Apply(Operator::And), [member, &constant((1 << bits) - 1)]);
        if at == 0 { low } else { apply(Op::Apply(Operator::Shl), [&low, &constant((at as u64 * bits) as i32)]) }
    };
    let joined = members.iter().enumerate().map(placed).reduce(|a, b| apply(Op::Apply(Operator::Or), [&a, &b]));
    joined.expect("a group has members")
}
