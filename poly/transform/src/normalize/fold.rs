//! Drops operations that the cost model would count although no code results from them.

use tessel_model::{Expr, Node, NodeId, Op, Operator, Scop};

pub fn expressions(scop: &mut Scop) {
    for statement in &mut scop.statements {
        statement.predicate.iter_mut().chain([&mut statement.value]).for_each(|expr| *expr = folded(expr));
    }
}

fn folded(expr: &Expr) -> Expr {
    let (mut new, mut ids) = (Expr::default(), Vec::new());
    for node in expr.nodes() {
        let mut node = Node { operands: node.operands.iter().map(|operand| ids[operand.0]).collect(), ..node.clone() };
        match (&node.op, &node.operands[..]) {
            // A narrow index needs no wide lanes.
            (Op::Apply(Operator::Trunc), &[wide]) if matches!(new[wide].op, Op::Index(_)) => {
                node = Node::new(node.ty, new[wide].op.clone(), []);
            }
            (Op::Apply(Operator::Select), &[test, then, otherwise]) => {
                node.operands = vec![test, arm(&new, then, test, true), arm(&new, otherwise, test, false)];
            }
            _ => {}
        }
        ids.push(new.push(node));
    }
    new.rooted_at(ids[expr.root().0])
}

/// What `id` amounts to where `test` has this outcome.
fn arm(expr: &Expr, id: NodeId, test: NodeId, outcome: bool) -> NodeId {
    let (Op::Apply(Operator::Select), &[own, then, otherwise]) = (&expr[id].op, &expr[id].operands[..]) else {
        return id;
    };
    let is_negation = matches!((&expr[own].op, &expr[own].operands[..]),
        (Op::Apply(Operator::Xor), &[inner, one]) if inner == test && expr[one].op == Op::Constant(1));
    match own == test || is_negation {
        true if outcome != is_negation => then,
        true => otherwise,
        false => id,
    }
}
