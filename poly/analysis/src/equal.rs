//! Whether two statements, or two expressions, make the same computation on the same cells.

use std::collections::BTreeMap;

use tessel_model::arith::Cond;
use tessel_model::{Expr, NodeId, Op, Result, Statement};

use crate::dataflow::same_cell;

/// Decides whether a condition on the counters holds throughout the instances in question.
pub type Holds<'a> = &'a dyn Fn(&Cond) -> Result<bool>;

/// Whether `model` would do what `twin` does.
pub fn does_the_same(model: &Statement, twin: &Statement, holds: Holds) -> Result<bool> {
    let is_alike = model.ordered == twin.ordered && model.predicate.is_some() == twin.predicate.is_some();
    if !is_alike || !decide(&same_cell(&model.write, &twin.write), holds)? {
        return Ok(false);
    }
    for (left, right) in model.expressions().zip(twin.expressions()) {
        if !same_value(left, right, holds)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether two expressions are equal, up to the order of operands that commute.
pub fn same_value(left: &Expr, right: &Expr, holds: Holds) -> Result<bool> {
    Matcher { left, right, holds, known: BTreeMap::new() }.matches(left.root(), right.root())
}

fn decide(cond: &Cond, holds: Holds) -> Result<bool> {
    cond.as_constant().map_or_else(|| holds(cond), Ok)
}

struct Matcher<'a> {
    left: &'a Expr,
    right: &'a Expr,
    holds: Holds<'a>,
    /// Nodes are shared, so each pair is decided once.
    known: BTreeMap<(NodeId, NodeId), bool>,
}

impl Matcher<'_> {
    fn matches(&mut self, left: NodeId, right: NodeId) -> Result<bool> {
        if let Some(&known) = self.known.get(&(left, right)) {
            return Ok(known);
        }
        let (a, b) = (&self.left[left], &self.right[right]);
        let is_same = match (&a.op, &b.op) {
            _ if (a.ty, a.reassoc, a.operands.len()) != (b.ty, b.reassoc, b.operands.len()) => false,
            (Op::Read(a), Op::Read(b)) => decide(&same_cell(a, b), self.holds)?,
            (Op::Index(a), Op::Index(b)) if a.is_linear() && b.is_linear() => decide(&a.clone().equals(b), self.holds)?,
            _ if a.op != b.op => false,
            _ if self.all_match(&a.operands, &b.operands)? => true,
            _ if a.commutes() => {
                let mut swapped = b.operands.clone();
                swapped.swap(0, 1);
                self.all_match(&a.operands, &swapped)?
            }
            _ => false,
        };
        self.known.insert((left, right), is_same);
        Ok(is_same)
    }

    fn all_match(&mut self, left: &[NodeId], right: &[NodeId]) -> Result<bool> {
        left.iter().zip(right).try_fold(true, |all, (&a, &b)| Ok(all && self.matches(a, b)?))
    }
}
