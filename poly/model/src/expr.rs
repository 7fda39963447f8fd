//! The value of a statement: a DAG over array reads, counters, parameters and inputs.
//!
//! Operations have LLVM's meaning without its poison flags. Every node is evaluated, both arms of a
//! selection too, so whatever may trap or fault belongs under a statement's predicate.

use super::{ArrayId, InputId};
use crate::arith::{Int, Substitution};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// An integer of at most 64 bits. Only widths of 8, 16, 32 and 64 are found outside temporaries.
    Int(u32),
    F32,
    F64,
}

impl Type {
    /// The size of a cell.
    pub fn bytes(self) -> usize {
        match self {
            Self::Int(bits) => bits.div_ceil(8).next_power_of_two() as usize,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Int(_))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    pub array: ArrayId,
    /// Quasi-affine in the statement's counters and the parameters, outermost first.
    pub subscripts: Vec<Int>,
}

impl Access {
    pub fn substitute(&self, with: Substitution) -> Self {
        Self { array: self.array, subscripts: self.subscripts.iter().map(|value| value.substitute(with)).collect() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

/// Nodes in an order in which operands come first. No two are equal, and the last is the result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Expr {
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub ty: Type,
    pub op: Op,
    pub operands: Vec<NodeId>,
    /// The source allows this floating-point operation to be reassociated.
    pub reassoc: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Op {
    Read(Access),
    /// The bits of a constant, zero-extended.
    Constant(u64),
    Input(InputId),
    /// The low bits of an expression in counters and parameters; products are allowed.
    Index(Int),
    Apply(Operator),
    /// A pure, element-wise LLVM intrinsic whose only overloaded type is its result's, such as `llvm.fmuladd`
    /// or `llvm.smax`. The name has no type suffix. `llvm.abs`, `llvm.ctlz` and `llvm.cttz` omit their flag.
    Intrinsic(String),
    /// A call of a function that is declared in the module and touches no memory but `errno`.
    Call(String),
    /// `operands[0] ? callee(operands[2..]) : operands[1]`, where the call is rare and is made only when
    /// selected: libm's `sqrt` of a negative number, or `__muldc3`. `part` picks a field of an aggregate result.
    RareCall {
        callee: String,
        part: Option<u32>,
    },
    /// The value at the address that the operand, an `i64`, gives. No statement writes there.
    Gather,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    FNeg,
    ICmp(IntTest),
    FCmp(FloatTest),
    Select,
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    SiToFp,
    UiToFp,
    FpToSi,
    FpToUi,
    Bitcast,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum IntTest {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

/// The outcomes of a comparison for which it is true, as the bits of LLVM's `fcmp` predicate:
/// 1 equal, 2 greater, 4 less, 8 unordered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FloatTest(pub u8);

impl Node {
    pub fn new(ty: Type, op: Op, operands: impl Into<Vec<NodeId>>) -> Self {
        Self { ty, op, operands: operands.into(), reassoc: false }
    }
}

impl Expr {
    /// An expression of one node.
    pub fn leaf(ty: Type, op: Op) -> Self {
        Self { nodes: vec![Node::new(ty, op, [])] }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn root(&self) -> NodeId {
        NodeId(self.nodes.len() - 1)
    }

    pub fn ty(&self) -> Type {
        self[self.root()].ty
    }

    /// Adds a node, or finds its twin. Finish with [`Expr::rooted_at`].
    pub fn push(&mut self, node: Node) -> NodeId {
        NodeId(self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        }))
    }

    /// Copies `other` in, and gives its result.
    pub fn append(&mut self, other: &Expr) -> NodeId {
        other.copy_into(self, other.root(), &mut vec![None; other.nodes.len()], &mut |_, _, _| None)
    }

    /// The part that `root` needs, in an order that depends on its structure alone.
    pub fn rooted_at(&self, root: NodeId) -> Self {
        let mut part = Self::default();
        self.copy_into(&mut part, root, &mut vec![None; self.nodes.len()], &mut |_, _, _| None);
        part
    }

    /// A copy in which `replace` may stand in for any node, by pushing to the new expression that it is given.
    pub fn rewrite(&self, mut replace: impl FnMut(&mut Expr, NodeId, &Node) -> Option<NodeId>) -> Self {
        let mut copy = Self::default();
        let root = self.copy_into(&mut copy, self.root(), &mut vec![None; self.nodes.len()], &mut replace);
        copy.rooted_at(root)
    }

    fn copy_into(
        &self,
        target: &mut Expr,
        id: NodeId,
        copies: &mut [Option<NodeId>],
        replace: &mut impl FnMut(&mut Expr, NodeId, &Node) -> Option<NodeId>,
    ) -> NodeId {
        let node = &self[id];
        let copy = copies[id.0].or_else(|| replace(target, id, node)).unwrap_or_else(|| {
            let operands = node.operands.iter().map(|&operand| self.copy_into(target, operand, copies, replace));
            let node = Node { operands: operands.collect(), op: node.op.clone(), ..*node };
            target.push(node)
        });
        copies[id.0] = Some(copy);
        copy
    }

    pub fn substitute(&self, with: Substitution) -> Self {
        self.rewrite(|copy, _, node| {
            let op = match &node.op {
                Op::Read(access) => Op::Read(access.substitute(with)),
                Op::Index(value) => Op::Index(value.substitute(with)),
                _ => return None,
            };
            Some(copy.push(Node::new(node.ty, op, [])))
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.nodes.iter().filter_map(|node| if let Op::Read(access) = &node.op { Some(access) } else { None })
    }

    /// Whether evaluating it can set `errno`.
    pub fn has_calls(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Call(_) | Op::RareCall { .. }))
    }
}

impl std::ops::Index<NodeId> for Expr {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}
