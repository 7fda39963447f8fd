//! Running sums of integers in the lanes: `a[x] = a[x - 1] + rest`.
//!
//! ```text
//! rest                         r0   r1        r2             r3
//! + itself, 1 lane further     r0   r0 + r1   r1 + r2        r2 + r3
//! + itself, 2 lanes further    r0   r0 + r1   r0 + .. + r2   r0 + .. + r3
//! ```
//! The cell ahead of the first lane is added last, so that a vector waits for the one before by one addition.

use std::rc::Rc;

use tessel_model::{Expr, Node, NodeId, Op, Operator};

use super::code::Code;
use super::lanes_of;
use super::segment::Writer;
use crate::{Instance, Instruction, Value};

impl Writer<'_, '_> {
    /// `before` reads the cell of the lane before.
    pub(super) fn scan(&mut self, instance: &Instance, before: NodeId) {
        let (expr, lanes) = (&instance.statement.value, instance.lanes);
        let zero = Node::new(expr.ty(), Op::Constant(0), []);
        let rest = expr.rewrite(|copy, id, _| (id == before).then(|| copy.push(zero.clone())));
        let rest = self.value(instance, &rest, None, false);
        let zeros = self.code.define(rest.ty, lanes, Instruction::Zero);
        let mut sums = self.code.splat(rest, lanes);
        for distance in (0..lanes.ilog2()).map(|round| 1 << round) {
            let further = self.code.shuffle(zeros, sums, lanes - distance..2 * lanes - distance);
            sums = add(self.code, sums, further);
        }
        let Op::Read(cell) = &expr[before].op else { unreachable!("a running sum reads a cell") };
        let ahead = lanes_of(cell, lanes)[..1].to_vec();
        let start = match self.segment.is_cached(cell) {
            true => self.cells.read(self.code, &ahead),
            false => self.code.load(ahead, None),
        };
        let sums = add(self.code, sums, start);
        self.write(&instance.statement.write, sums, None);
    }
}

fn add(code: &mut Code, a: Value, b: Value) -> Value {
    let mut sum = Expr::default();
    let terms = [0, 1].map(|place| sum.push(Node::new(a.ty, Op::Index(place.into()), [])));
    let root = sum.push(Node::new(a.ty, Op::Apply(Operator::Add), terms));
    code.evaluate(&Rc::new(sum), root, terms.into_iter().zip([a, b]).collect(), false)
}
