//! The original at the cheap end of its range: where its branches skip all the work that they can.
//!
//! `s = s + f(x) if x < limit` becomes the test alone, and a selection becomes its test and its lighter arm.

use tessel_analysis::exits::is_in_early_loop;
use tessel_model::arith::Int;
use tessel_model::{Access, Array, ArrayId, Expr, Node, NodeId, Operation, Scop, Statement, StatementId, Storage};

use crate::Model;

impl Model<'_> {
    /// What is then left of the model, with the same statement ids, or `None` if the plain build skips nothing.
    pub fn with_rare_branches(&self) -> Option<Scop> {
        let mut rare = self.scop.clone();
        for id in self.scop.statement_ids() {
            let statement = &self.scop[id];
            let branches = match self.compiled(&[id]) {
                Some(known) => known.lanes == 1 && (known.branches || statement.predicate.is_some()),
                None => statement.predicate.is_some(),
            };
            // A test of counters alone is a bound, and a loop that the data ends runs in full until then.
            let is_bound = statement.predicate.as_ref().is_some_and(|test| test.reads().next().is_none());
            if !branches || is_bound || is_in_early_loop(self.scop, statement) {
                continue;
            }
            rare[id].value = lighter_arms(&statement.value);
            if let Some(test) = statement.predicate.clone().filter(|_| !self.is_lightest_of_several(id)) {
                rare.arrays.push(Array { name: "test".into(), element: test.ty(), storage: Storage::Temporary });
                let subscripts = (0..statement.depth()).map(Int::counter).collect();
                let write = Access { array: ArrayId(rare.arrays.len() - 1), subscripts };
                rare[id] = Statement { write, value: test, predicate: None, ..statement.clone() };
            }
        }
        (rare != *self.scop).then_some(rare)
    }

    /// Of the arms of an `if` and its `else` that write one cell, one always runs.
    fn is_lightest_of_several(&self, id: StatementId) -> bool {
        let own = &self.scop[id];
        let is_arm = |&other: &StatementId| {
            let other = &self.scop[other];
            other.predicate.is_some() && other.loops == own.loops && other.write == own.write
        };
        let arms: Vec<_> = self.scop.statement_ids().filter(is_arm).collect();
        arms.len() > 1 && arms.into_iter().min_by_key(|&arm| self.scop[arm].value.nodes().len()) == Some(id)
    }
}

fn lighter_arms(expr: &Expr) -> Expr {
    let (mut light, mut ids) = (Expr::default(), Vec::<NodeId>::new());
    for node in expr.nodes() {
        let mut operands: Vec<_> = node.operands.iter().map(|operand| ids[operand.0]).collect();
        if node.operation() == Operation::Select {
            let weight = |&arm: &NodeId| light.rooted_at(arm).nodes().len();
            let arm = operands[1..].iter().copied().min_by_key(weight).expect("a selection has arms");
            operands[1..].fill(arm);
        }
        ids.push(light.push(Node { operands, ..node.clone() }));
    }
    light.rooted_at(ids[expr.root().0])
}
