//! Loops that the data ends. Their statements are all predicated on a flag, which none of them sets again.

use tessel_model::{Access, Expr, NodeId, Op, Operator, Scop, Statement};

/// Whether a statement lies in such a loop.
pub fn is_in_early_loop(scop: &Scop, statement: &Statement) -> bool {
    statement.loops.iter().any(|&id| scop[id].ends_early)
}

/// The cells without which a statement does nothing: its predicate fails where any of them is false.
pub fn flags(statement: &Statement) -> Vec<&Access> {
    fn of(expr: &Expr, test: NodeId) -> Vec<&Access> {
        match (&expr[test].op, &expr[test].operands[..]) {
            (Op::Read(flag), _) => vec![flag],
            (Op::Apply(Operator::And), &[a, b]) => [of(expr, a), of(expr, b)].concat(),
            (Op::Apply(Operator::Select), &[a, b, no]) if expr[no].op == Op::Constant(0) => {
                [of(expr, a), of(expr, b)].concat()
            }
            _ => Vec::new(),
        }
    }
    statement.predicate.as_ref().map_or_else(Vec::new, |predicate| of(predicate, predicate.root()))
}
