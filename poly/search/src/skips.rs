//! Work that the source skips on a test of its data. The cost model cannot know how much that is.

use tessel_analysis::exits::is_in_early_loop;
use tessel_analysis::temporaries::is_per_point;
use tessel_model::arith::Var;
use tessel_model::{Expr, LoopId, Node, Op, Operator, Scop, Statement};

/// A loop around the deepest stores that one test of the data decides as a whole, as in a product that skips zeros.
/// New loops would make that test at each point, and lose by any factor on sparse data.
pub(super) fn skipped_loop(scop: &Scop) -> Option<LoopId> {
    let deepest = scop.statements.iter().map(Statement::depth).max().filter(|&depth| depth > 1)?;
    let counter = Var::Counter(deepest - 1);
    let is_skipped = |statement: &&Statement| {
        let Some(predicate) = &statement.predicate else { return false };
        let mut tests = vec![predicate.root()];
        while let Some(test) = tests.pop() {
            match (&predicate[test].op, &predicate[test].operands[..]) {
                (Op::Apply(Operator::And), &[a, b]) => tests.extend([a, b]),
                (Op::Apply(Operator::Select), &[a, b, no]) if predicate[no].op == Op::Constant(0) => {
                    tests.extend([a, b])
                }
                _ if is_steady(&predicate.rooted_at(test), counter) => return true,
                _ => {}
            }
        }
        false
    };
    let mut stores =
        scop.statements.iter().filter(|each| each.depth() == deepest && !is_per_point(scop, each.write.array));
    stores.find(|each| is_skipped(each) && !is_in_early_loop(scop, each)).map(|statement| statement.loops[deepest - 1])
}

/// Whether an expression reads memory, and the same cells throughout the loop over `counter`.
fn is_steady(expr: &Expr, counter: Var) -> bool {
    let moves = |node: &Node| match &node.op {
        Op::Read(access) => access.subscripts.iter().any(|value| value.uses(counter)),
        Op::Index(value) => value.uses(counter),
        _ => false,
    };
    expr.reads().next().is_some() && !expr.nodes().iter().any(moves)
}
