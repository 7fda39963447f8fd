//! Sums the products of narrow integers two at a time, for the instructions that multiply pairs of 16 bits and add them.
//!
//! ```text
//! for k in 0..n { s += a[k] * b[k] }     =>     for k in 0..n/2 { s += dot2(pair(a[2k], a[2k+1]), pair(b[2k], b[2k+1])) }
//!                                               s += a[n-1] * b[n-1]  if n is odd
//! ```
//! A pair is one 32-bit operand, so packing it interleaves its panel along the reduction.

use tessel_analysis::dependences::reduction_operator;
use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{DOT_OF_PAIRS, Expr, Node, NodeId, Op, Operator, Scop, Statement, Type};

const WORD: Type = Type::Int(32);

/// The model with each such sum of a contraction paired, if it has any.
pub fn pairs(scop: &Scop) -> Option<Scop> {
    let mut paired = Scop { statements: Vec::new(), ..scop.clone() };
    for (id, statement) in scop.statement_ids().zip(&scop.statements) {
        let is_alone =
            scop.statement_ids().all(|other| other == id || scop.common_depth(other, id) < statement.depth());
        match in_pairs(statement).filter(|_| is_alone && statement.depth() > 2) {
            Some(both) => {
                paired[statement.loops[statement.depth() - 1]].source_value = None;
                paired.statements.extend(both);
            }
            None => paired.statements.push(statement.clone()),
        }
    }
    (paired.statements.len() > scop.statements.len()).then_some(paired)
}

/// The statement for two iterations, and the one for an odd last.
fn in_pairs(statement: &Statement) -> Option<[Statement; 2]> {
    let (value, var) = (&statement.value, Var::Counter(statement.depth().checked_sub(1)?));
    let is_sum = reduction_operator(statement) == Some(&Op::Apply(Operator::Add)) && statement.predicate.is_none();
    let moves = statement.write.subscripts.iter().any(|subscript| subscript.uses(var));
    let meets_itself = statement.reads().any(|read| read.array == statement.write.array && *read != statement.write);
    if !is_sum || moves || meets_itself || value.ty() != WORD || value.may_trap() {
        return None;
    }
    let (own, &[left, right]) = (Op::Read(statement.write.clone()), &value[value.root()].operands[..]) else {
        return None;
    };
    let (sum, product) = [(left, right), (right, left)].into_iter().find(|pair| value[pair.0].op == own)?;
    let factors = narrow_factors(value, product)?;

    let (bounds, outer): (Vec<_>, Vec<_>) =
        statement.domain.inequalities()?.into_iter().partition(|each| each.uses(var));
    let (first, last) = range_of(var, bounds).filter(|(first, last)| first.is_linear() && last.is_linear())?;
    let (outer, count) = (Cond::all(outer.into_iter().map(Cond::non_negative)), last.clone() - &first + 1);
    let mut paired = Expr::default();
    let pairs = factors.map(|factor| {
        let at = |by: i64| {
            value.rooted_at(factor).substitute(&|other| (other == var).then(|| Int::from(var) * 2 + &first + by))
        };
        pair(&mut paired, [at(0), at(1)])
    });
    let operands =
        [paired.append(&value.rooted_at(sum)), paired.push(Node::new(WORD, Op::Intrinsic(DOT_OF_PAIRS.into()), pairs))];
    let root = paired.push(Node::new(WORD, Op::Apply(Operator::Add), operands));
    let domain = outer.clone() & Int::from(var).at_least(0) & (Int::from(var) * 2 + 2).at_most(&count);
    let odd = Statement {
        loops: statement.loops[..statement.depth() - 1].to_vec(),
        domain: outer & count.clone().at_least(1) & count.modulo(2).equals(1),
        ..statement.substitute(&|other| (other == var).then(|| last.clone()))
    };
    Some([Statement { value: paired.rooted_at(root), domain, ..statement.clone() }, odd])
}

/// The factors of a product, widened to 32 bits if need be, if both fit 16 signed bits.
fn narrow_factors(expr: &Expr, product: NodeId) -> Option<[NodeId; 2]> {
    let (Op::Apply(Operator::Mul), &[a, b]) = (&expr[product].op, &expr[product].operands[..]) else { return None };
    let fits =
        |factor| range(expr, factor).is_some_and(|[least, most]| least >= i16::MIN.into() && most <= i16::MAX.into());
    (fits(a) && fits(b)).then_some([a, b])
}

/// The least and the greatest value of a node, where its form bounds it: a widened cell, less a zero point.
fn range(expr: &Expr, id: NodeId) -> Option<[i64; 2]> {
    let bits = |operand: NodeId| if let Type::Int(bits @ ..=16) = expr[operand].ty { Some(bits) } else { None };
    match (&expr[id].op, &expr[id].operands[..]) {
        (&Op::Constant(value), _) => Some([(value as i32).into(); 2]),
        (Op::Apply(Operator::SExt), &[narrow]) => bits(narrow).map(|bits| [-(1 << (bits - 1)), (1 << (bits - 1)) - 1]),
        (Op::Apply(Operator::ZExt), &[narrow]) => bits(narrow).map(|bits| [0, (1 << bits) - 1]),
        (Op::Apply(Operator::Add), &[a, b]) => {
            range(expr, a).zip(range(expr, b)).map(|(a, b)| [a[0] + b[0], a[1] + b[1]])
        }
        (Op::Apply(Operator::Sub), &[a, b]) => {
            range(expr, a).zip(range(expr, b)).map(|(a, b)| [a[0] - b[1], a[1] - b[0]])
        }
        _ => None,
    }
}

/// `low & 0xffff | high << 16`.
fn pair(expr: &mut Expr, halves: [Expr; 2]) -> NodeId {
    let [low, high] = halves.map(|half| expr.append(&half));
    let mut with = |operator, value, constant| {
        let constant = expr.push(Node::new(WORD, Op::Constant(constant), []));
        expr.push(Node::new(WORD, Op::Apply(operator), [value, constant]))
    };
    let halves = [with(Operator::And, low, 0xffff), with(Operator::Shl, high, 16)];
    expr.push(Node::new(WORD, Op::Apply(Operator::Or), halves))
}
