//! The values of the loop IR, typed by lanes, and what computes them.

use std::rc::Rc;

use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, Expr, NodeId, Type};

/// Defined once. Where an instruction takes vectors, a value of one lane stands for the same in all lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub id: usize,
    pub ty: Type,
    pub lanes: usize,
}

/// A register that can be set again, and keeps its value across loops and branches. It starts out arbitrary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub Value);

/// The result has the type and the lanes of the value that the instruction defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Instruction {
    Zero,
    /// Any value.
    Arbitrary,
    /// The low bits of an integer. It may mention [`crate::LANE`], and so may a test.
    Index(Int),
    Test(Cond),
    /// Reads cells that follow each other in memory. A lane that is off touches nothing, and is arbitrary.
    Load {
        cells: Vec<Access>,
        mask: Option<Value>,
    },
    /// Reads cells that follow each other from an address on. No statement writes there.
    LoadAt(Value),
    Get(Slot),
    Evaluate(Evaluation),
    /// The second where the first holds, and else the third.
    Select(Value, Value, Value),
    And(Value, Value),
    /// Settles a mask that may stem from an arbitrary value, so that it is safe to branch on.
    Freeze(Value),
    /// Whether any lane of a mask is on.
    Any(Value),
    /// The first lane of `value` that is on in `mask`. There is one.
    FirstOn {
        value: Value,
        mask: Value,
    },
    Splat(Value),
    Lane(Value, usize),
    /// The first, with the second in this lane.
    WithLane(Value, Value, usize),
    /// The chosen lanes of the first followed by the second.
    Shuffle(Value, Value, Vec<usize>),
}

/// A part of a statement's expression, computed lane by lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Evaluation {
    pub expr: Rc<Expr>,
    pub root: NodeId,
    /// The nodes at which the part ends, which include all its reads and indices.
    pub given: Vec<(NodeId, Value)>,
    /// As [`tessel_model::Statement::ordered`].
    pub ordered: bool,
}

impl Evaluation {
    pub fn given(&self, node: NodeId) -> Option<Value> {
        self.given.iter().find(|pair| pair.0 == node).map(|pair| pair.1)
    }

    /// The nodes of the part, operands first.
    pub fn nodes(&self) -> Vec<NodeId> {
        reached(&self.expr, self.root, &|node| self.given(node).is_some())
    }
}

/// The nodes that `root` needs, operands first, without looking behind those for which `is_end` holds.
pub(crate) fn reached(expr: &Expr, root: NodeId, is_end: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
    let mut is_needed = vec![false; root.0 + 1];
    is_needed[root.0] = true;
    for node in (0..=root.0).rev().map(NodeId) {
        if is_needed[node.0] && !is_end(node) {
            expr[node].operands.iter().for_each(|operand| is_needed[operand.0] = true);
        }
    }
    (0..=root.0).filter(|&at| is_needed[at]).map(NodeId).collect()
}
