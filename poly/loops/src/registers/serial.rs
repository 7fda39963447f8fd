//! Statements whose lanes all write one cell, and so have to run one after another.

use std::rc::Rc;

use tessel_model::arith::Cond;
use tessel_model::{Access, Expr, NodeId, Op};

use super::code::Code;
use super::segment::Writer;
use super::{lanes_of, leaves};
use crate::instructions::reached;
use crate::{Instance, Value};

impl Writer<'_, '_> {
    /// A statement whose lanes all write one cell, such as a sum that keeps its order. Whatever does not depend on
    /// that cell is still computed in vectors, if it is safe to.
    pub(super) fn lane_by_lane(&mut self, instance: &Instance) {
        let is_plain = instance.mask == Cond::TRUE
            && self.cells.tail.is_none()
            && instance.statement.accesses().all(|cell| self.segment.is_cached(cell));
        if let Some(test) = instance.statement.test_for_update().filter(|_| is_plain) {
            return self.search(instance, test);
        }
        let (statement, write) = (&instance.statement, &instance.statement.write);
        let region = self.code.mask(&instance.mask, instance.lanes);
        let region = self.code.both(region, self.cells.tail);
        let predicate = statement.predicate.as_ref().map(|expr| self.chain(instance, expr, region.is_none()));
        let value = self.chain(instance, &statement.value, region.is_none() && predicate.is_none());
        for lane in 0..instance.lanes {
            let mut mask = region.map(|mask| self.code.lane(mask, lane));
            if let Some(predicate) = &predicate {
                let holds = self.link(instance, predicate, lane, mask);
                let holds = self.code.freeze(holds);
                mask = self.code.both(mask, Some(holds));
            }
            let value = self.link(instance, &value, lane, mask);
            self.write(write, value, mask);
        }
    }

    /// `cell = test ? new : cell`. If no lane passes the test against the present value, none changes it.
    fn search(&mut self, instance: &Instance, test: NodeId) {
        let (expr, write) = (Rc::new(instance.statement.value.clone()), &instance.statement.write);
        let given: Vec<_> = leaves(&expr).into_iter().map(|id| (id, self.leaf(&expr, id))).collect();
        let is_cell = |id: NodeId| matches!(&expr[id].op, Op::Read(cell) if cell == write);
        let old = given.iter().find(|pair| is_cell(pair.0)).expect("an update reads its cell").1;
        let passes = self.code.evaluate(&expr, test, given.clone(), false);
        let passes = self.code.freeze(passes);
        let (is_beaten, slot) = (self.code.any(passes), self.code.slot(old.ty, 1));
        self.code.set(slot, old);
        self.code.when(is_beaten, |code| {
            let best = (0..instance.lanes).fold(old, |best, lane| {
                let own = given
                    .iter()
                    .map(|&(id, value)| (id, if is_cell(id) { best } else { code.lane(value, lane) }))
                    .collect();
                code.evaluate(&expr, expr.root(), own, false)
            });
            code.set(slot, best);
        });
        let best = self.code.get(slot);
        self.write(write, best, None);
    }

    /// Computes the parts of an expression that are the same whichever lane has run: all of them if every lane
    /// `is_on`, and else only the leaves that are safe.
    fn chain(&mut self, instance: &Instance, expr: &Expr, is_on: bool) -> Chain {
        let (expr, statement) = (Rc::new(expr.clone()), &instance.statement);
        let mut waits: Vec<bool> = Vec::new();
        for node in expr.nodes() {
            waits.push(match &node.op {
                Op::Read(access) => {
                    access.array == statement.write.array && !self.is_apart(access, &statement.write)
                        || !self.segment.is_cached(access)
                }
                _ => node.operands.iter().any(|operand| waits[operand.0] || !is_on),
            });
        }
        let ends = reached(&expr, expr.root(), &|id| !waits[id.0]).into_iter().filter(|id| !waits[id.0]);
        let early = |id: NodeId| {
            let leaves = leaves(&expr);
            let needed = reached(&expr, id, &|_| false).into_iter().filter(|id| leaves.contains(id));
            let given = needed.map(|id| (id, self.leaf(&expr, id))).collect();
            (id, self.code.evaluate(&expr, id, given, statement.ordered))
        };
        Chain { early: ends.map(early).collect(), expr }
    }

    /// Cached accesses of one array that are not in step never meet.
    fn is_apart(&self, read: &Access, write: &Access) -> bool {
        !lanes_of(read, self.segment.lanes).contains(write)
    }

    /// The rest of an expression, in one lane.
    fn link(&mut self, instance: &Instance, Chain { expr, early }: &Chain, lane: usize, mask: Option<Value>) -> Value {
        let mut given: Vec<_> = early.iter().map(|&(id, value)| (id, self.code.lane(value, lane))).collect();
        let mut loads = Vec::new();
        for id in reached(expr, expr.root(), &|id| early.iter().any(|pair| pair.0 == id)) {
            let (Op::Read(access), true) = (&expr[id].op, early.iter().all(|pair| pair.0 != id)) else { continue };
            let cells = lanes_of(access, instance.lanes);
            if self.segment.is_cached(access) {
                let vector = self.cells.read(self.code, &cells);
                given.push((id, self.code.lane(vector, lane)));
            } else {
                loads.push((id, cells[lane.min(cells.len() - 1)].clone()));
            }
        }
        let finish = |code: &mut Code| {
            given.extend(loads.into_iter().map(|(id, cell)| (id, code.load(vec![cell], None))));
            code.evaluate(expr, expr.root(), given, instance.statement.ordered)
        };
        match mask {
            Some(is_on) => self.code.only_if(is_on, expr.ty(), 1, finish),
            None => finish(self.code),
        }
    }
}

/// An expression that runs lane by lane, and the values of its parts that were computed for all lanes at once.
struct Chain {
    expr: Rc<Expr>,
    early: Vec<(NodeId, Value)>,
}
