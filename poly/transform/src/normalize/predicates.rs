//! Scalars that are written under a predicate.
//!
//! Such a write keeps the old value where the predicate fails, so the scalar seems to live from one iteration to the
//! next. Mostly it does not, because it is read only where a write has just run.

use tessel_analysis::dataflow::{Dataflow, Piece};

use tessel_model::{Access, Expr, Node, NodeId, Op, Operator, Result, Scop, Statement, StatementId};

use super::{is_scalar, read, scalars, users};

/// The most distinct tests in a truth table.
const MAX_TESTS: usize = 8;

/// Gives each scalar that needs no value from an earlier iteration an unconditional first write.
pub fn start_afresh(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for scalar in scalars(scop) {
        let users = users(scop, scalar.array);
        if scop[users[0]].predicate.is_none() || !is_fresh(scop, flow, &scalar, &users)? {
            continue;
        }
        let first = &scop[users[0]];
        let value = Expr::leaf(scop[scalar.array].element, Op::Constant(0));
        let start = Statement { value, predicate: None, ordered: false, ..first.clone() };
        if can_speculate(scop, flow, users[0])? {
            scop[users[0]].predicate = None;
        } else {
            scop.statements.insert(users[0].0, start);
        }
        changed = true;
    }
    Ok(changed)
}

/// Turns each predicated write of a scalar into a selection, if evaluating its value can do no harm.
pub fn to_selections(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for id in scop.statement_ids() {
        let statement = &scop[id];
        if let Some(predicate) = &statement.predicate
            && is_scalar(scop, &statement.write)
            && statement.loops.iter().all(|&own| !scop[own].ends_early)
            && can_speculate(scop, flow, id)?
        {
            let mut value = Expr::default();
            let operands = [predicate, &statement.value, &read(scop, &statement.write)].map(|part| value.append(part));
            let root = value.push(Node::new(statement.value.ty(), Op::Apply(Operator::Select), operands));
            (scop[id].value, scop[id].predicate) = (value.rooted_at(root), None);
            changed = true;
        }
    }
    Ok(changed)
}

/// Whether the value is speculatable, and reads only cells that are sure to exist.
fn can_speculate(scop: &Scop, flow: &Dataflow, id: StatementId) -> Result<bool> {
    let statement = &scop[id];
    if !is_speculatable(statement) {
        return Ok(false);
    }
    let is_tested = |cell| statement.predicate.iter().flat_map(Expr::reads).any(|other| other == cell);
    for cell in statement.value.reads().filter(|&cell| !is_scalar(scop, cell) && !is_tested(cell)) {
        if !scop.is_written(cell.array) || !flow.sources(scop, id, cell)?.iter().all(|each| was_written(scop, each)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether its operations may run where its predicate fails.
pub fn is_speculatable(statement: &Statement) -> bool {
    statement.value.is_speculatable() && !super::has_calls(statement)
}

/// Whether a source proves that its cell exists.
pub fn was_written(scop: &Scop, source: &Piece) -> bool {
    source.writer.as_ref().is_some_and(|at| scop[at.statement].predicate.is_none())
}

/// Whether one of the predicates holds, however their tests come out.
pub fn is_exhaustive(predicates: &[Expr]) -> bool {
    let mut tests = Vec::new();
    let formulas: Vec<_> = predicates.iter().map(|predicate| Formula::of(predicate, &mut tests)).collect();
    tests.len() <= MAX_TESTS && (0..1 << tests.len()).all(|outcomes| formulas.iter().any(|each| each.holds(outcomes)))
}

/// Whether every read gets a value that was written since the first user, in the same iteration.
fn is_fresh(scop: &Scop, flow: &Dataflow, scalar: &Access, users: &[StatementId]) -> Result<bool> {
    let first = &scop[users[0]];
    for (at, &id) in users.iter().enumerate() {
        let user = &scop[id];
        if !user.loops.starts_with(&first.loops) || !flow.implies(&user.domain, &first.domain)? {
            return Ok(false);
        }
        let mut writers = Vec::new();
        for &other in users[..at].iter().filter(|&&other| scop[other].write == *scalar) {
            if user.loops.starts_with(&scop[other].loops) && flow.implies(&user.domain, &scop[other].domain)? {
                writers.push(other);
            }
        }
        if user.reads().any(|cell| cell == scalar) && !cover(scop, &writers, id, scalar) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the predicate of one of `writers` held wherever `reader` reads `scalar`. The writers come earlier in
/// the same iteration.
pub fn cover(scop: &Scop, writers: &[StatementId], reader: StatementId, scalar: &Access) -> bool {
    let Some(&first) = writers.first() else { return false };
    let depth = scop[first].depth();
    let meanwhile =
        scop.statement_ids().filter(|&id| (first..reader).contains(&id) || scop.common_depth(id, reader) > depth);
    let written: Vec<_> = meanwhile.map(|id| scop[id].write.array).collect();
    let is_steady = |predicate: &Expr| predicate.reads().all(|cell| !written.contains(&cell.array));
    if writers.iter().any(|&id| scop[id].predicate.is_none()) {
        return true;
    }
    let wrote: Vec<_> =
        writers.iter().filter_map(|&id| scop[id].predicate.as_ref()).filter(|each| is_steady(each)).collect();
    let reads = scop[reader].predicate.as_ref().filter(|predicate| predicate.reads().all(|cell| cell != scalar));
    let mut tests = Vec::new();
    let wrote: Vec<_> = wrote.into_iter().map(|predicate| Formula::of(predicate, &mut tests)).collect();
    let reads = reads.map(|predicate| Formula::of(predicate, &mut tests));
    let is_covered = |outcomes| {
        reads.as_ref().is_some_and(|reads| !reads.holds(outcomes)) || wrote.iter().any(|each| each.holds(outcomes))
    };
    tests.len() <= MAX_TESTS && (0..1 << tests.len()).all(is_covered)
}

/// A predicate as logic over tests whose outcomes are unknown.
struct Formula<'a> {
    expr: &'a Expr,
    /// For each node that is such a test, its number.
    tests: Vec<Option<usize>>,
}

impl<'a> Formula<'a> {
    /// Numbers the predicate's tests by their places in `known`.
    fn of(expr: &'a Expr, known: &mut Vec<Expr>) -> Self {
        use Operator::{And, Or, Select, Xor};
        let mut tests = vec![None; expr.nodes().len()];
        let mut is_needed = vec![false; tests.len()];
        is_needed[expr.root().0] = true;
        for (at, node) in expr.nodes().iter().enumerate().rev() {
            if is_needed[at] && matches!(node.op, Op::Apply(And | Or | Xor | Select) | Op::Constant(_)) {
                node.operands.iter().for_each(|operand| is_needed[operand.0] = true);
            } else if is_needed[at] {
                let test = expr.rooted_at(NodeId(at));
                tests[at] = Some(known.iter().position(|other| *other == test).unwrap_or_else(|| {
                    known.push(test);
                    known.len() - 1
                }));
            }
        }
        Self { expr, tests }
    }

    /// Bit `n` of `outcomes` is the outcome of test `n`.
    fn holds(&self, outcomes: u32) -> bool {
        let mut values: Vec<bool> = Vec::new();
        for (node, test) in self.expr.nodes().iter().zip(&self.tests) {
            let operand = |position: usize| values[node.operands[position].0];
            values.push(match (test, &node.op) {
                (Some(test), _) => outcomes >> test & 1 != 0,
                (_, Op::Constant(bits)) => *bits != 0,
                (_, Op::Apply(Operator::And)) => operand(0) & operand(1),
                (_, Op::Apply(Operator::Or)) => operand(0) | operand(1),
                (_, Op::Apply(Operator::Xor)) => operand(0) ^ operand(1),
                (_, Op::Apply(Operator::Select)) => operand(if operand(0) { 1 } else { 2 }),
                _ => false,
            });
        }
        values[self.expr.root().0]
    }
}
