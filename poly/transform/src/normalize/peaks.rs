//! Finds the greatest or the least float of a grid row by row, so that the rows do not wait for each other.
//!
//! ```text
//! for i: for j:                            for i:  row = -inf
//!   best = x[i][j] > best ? x[i][j] : best         for j: row = x[i][j] > row ? x[i][j] : row
//!                                                  best = row > best ? row : best
//! ```
//!
//! Such a choice does not commute, because of NaNs and the two zeros. But it associates, so the bits stay.

use tessel_analysis::dataflow::Dataflow;
use tessel_model::{Access, Expr, NodeId, Op, Operator, Result, Scop, Statement, StatementId, Type};

use super::{add_temporary, hoist, is_counter_from, read, replace_reads, users};

/// How a candidate compares with the best so far.
#[derive(Clone, Copy, PartialEq)]
enum Case {
    Greater,
    Equal,
    Less,
    CandidateIsNan,
    BestIsNan,
    BothAreNan,
}

pub fn by_rows(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    for id in (0..scop.statements.len()).rev().map(StatementId) {
        if let Some(choice) = Choice::of(&scop[id]).filter(|_| spans_rows(scop, id))
            && let Some(start) = choice.neutral()
            && let Some(domain) = hoist::outer_domain(scop, flow, id, scop[id].depth() - 1)?
        {
            let (statement, candidate) = (scop[id].clone(), choice.candidate);
            let row = Access { array: add_temporary(scop, statement.write.array), subscripts: Vec::new() };
            let (ty, of_row) = (statement.value.ty(), read(scop, &row));
            let bits = if ty == Type::F32 { (start as f32).to_bits().into() } else { start.to_bits() };
            let outer =
                Statement { loops: statement.loops[..statement.depth() - 1].to_vec(), domain, ..statement.clone() };
            let first = Statement { write: row.clone(), value: Expr::leaf(ty, Op::Constant(bits)), ..outer.clone() };
            let last = Statement {
                value: statement.value.rewrite(|copy, own, _| (own == candidate).then(|| copy.append(&of_row))),
                ..outer
            };
            replace_reads(&mut scop[id], &|cell, _| (*cell == statement.write).then(|| of_row.clone()));
            scop[id].write = row;
            let body: Vec<_> =
                scop.statement_ids().filter(|&other| scop.common_depth(id, other) == statement.depth()).collect();
            scop.statements.insert(body[body.len() - 1].0 + 1, last);
            scop.statements.insert(body[0].0, first);
            // The statements have moved.
            return by_rows(scop, flow);
        }
    }
    Ok(())
}

/// Whether a statement alone uses its cell throughout its two innermost loops.
fn spans_rows(scop: &Scop, id: StatementId) -> bool {
    let Some(outer) = scop[id].depth().checked_sub(2) else { return false };
    let write = &scop[id].write;
    let is_alone = |other: StatementId| other == id || scop.common_depth(id, other) <= outer;
    !write.subscripts.iter().any(|subscript| subscript.mentions(&is_counter_from(outer)))
        && scop[id].reads().all(|cell| cell.array != write.array || cell == write)
        && users(scop, write.array).into_iter().all(is_alone)
}

/// `best = test ? candidate : best`, with the arms in either order.
struct Choice<'a> {
    value: &'a Expr,
    test: NodeId,
    best: NodeId,
    candidate: NodeId,
    /// The outcome of the test for which the candidate is taken.
    takes_if: bool,
}

impl<'a> Choice<'a> {
    fn of(statement: &'a Statement) -> Option<Self> {
        let (value, own) = (&statement.value, Op::Read(statement.write.clone()));
        let (Op::Apply(Operator::Select), &[test, then, otherwise]) =
            (&value[value.root()].op, &value[value.root()].operands[..])
        else {
            return None;
        };
        let takes_if = value[otherwise].op == own;
        let (candidate, best) = if takes_if { (then, otherwise) } else { (otherwise, then) };
        let is_plain = value.ty().is_float()
            && statement.predicate.is_none()
            && !statement.ordered
            && value[best].op == own
            && value.rooted_at(candidate).reads().all(|cell| *cell != statement.write);
        is_plain.then_some(Self { value, test, best, candidate, takes_if })
    }

    /// The value with which a row can start, if the choice is that of an extreme which passes over NaNs.
    fn neutral(&self) -> Option<f64> {
        let takes = |case| self.holds(self.test, case).map(|holds| holds == self.takes_if);
        let is_extreme =
            takes(Case::Greater)? != takes(Case::Less)? && !takes(Case::CandidateIsNan)? && !takes(Case::BothAreNan)?;
        let least = if takes(Case::Greater)? { f64::NEG_INFINITY } else { f64::INFINITY };
        takes(Case::Equal)
            .and(takes(Case::BestIsNan))
            .filter(|_| is_extreme)
            .map(|drops_nan| if drops_nan { f64::NAN } else { least })
    }

    /// `None` for a test of anything but the two values.
    fn holds(&self, id: NodeId, case: Case) -> Option<bool> {
        let node = &self.value[id];
        let operand = |at: usize| self.holds(node.operands[at], case);
        match node.op {
            Op::Constant(bits) => Some(bits != 0),
            Op::Apply(Operator::And) => Some(operand(0)? & operand(1)?),
            Op::Apply(Operator::Or) => Some(operand(0)? | operand(1)?),
            Op::Apply(Operator::Xor) => Some(operand(0)? ^ operand(1)?),
            Op::Apply(Operator::Select) => operand(if operand(0)? { 1 } else { 2 }),
            Op::Apply(Operator::FCmp(test)) => self.compares(test.0, [node.operands[0], node.operands[1]], case),
            _ => None,
        }
    }

    /// `accepted` has the bits of a [`tessel_model::FloatTest`].
    fn compares(&self, accepted: u8, operands: [NodeId; 2], case: Case) -> Option<bool> {
        const EQUAL: u8 = 1;
        const GREATER: u8 = 2;
        const LESS: u8 = 4;
        const UNORDERED: u8 = 8;
        let is_nan = |id: NodeId| match case {
            _ if self.value[id].op == Op::Constant(0) => Some(false),
            _ if id != self.best && id != self.candidate => None,
            Case::CandidateIsNan => Some(id == self.candidate),
            Case::BestIsNan => Some(id == self.best),
            _ => Some(case == Case::BothAreNan),
        };
        let is_of_both = operands.contains(&self.best) && operands.contains(&self.candidate);
        let outcome = match case {
            _ if is_nan(operands[0])? | is_nan(operands[1])? => UNORDERED,
            // A comparison with zero can only be a test for a NaN.
            _ if !is_of_both => [0, EQUAL | GREATER | LESS].contains(&(accepted & !UNORDERED)).then_some(EQUAL)?,
            Case::Equal => EQUAL,
            _ if (case == Case::Greater) == (operands[0] == self.candidate) => GREATER,
            _ => LESS,
        };
        Some(accepted & outcome != 0)
    }
}
