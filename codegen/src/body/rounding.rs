//! Keeps LLVM's later passes from rounding the new code in another way than the model says.

use std::collections::BTreeSet;

use inkwell::values::FunctionValue;
use tessel_llvm::emit::Val;
use tessel_llvm::{AnalysisManager, target};
use tessel_model::{ArrayId, Expr, Node, NodeId, Op, Operation, Operator, Scop, Storage, Type};

use super::Body;

pub(super) struct Rounding {
    fuses_unflagged: bool,
    pub fuses: bool,
    splits_ordered_sums: bool,
    /// The temporaries that unrolling may show to hold constants.
    foldable: BTreeSet<ArrayId>,
}

impl Rounding {
    pub fn of(scop: &Scop, function: FunctionValue, analyses: AnalysisManager) -> Self {
        let target = target::Target::of(function, analyses);
        let mut rounding = Self {
            fuses_unflagged: target.fuses_unflagged,
            fuses: target.fused_multiply_add,
            splits_ordered_sums: target.splits_ordered_sums,
            foldable: BTreeSet::new(),
        };
        let temporaries = || scop.statements.iter().filter(|each| scop[each.write.array].storage == Storage::Temporary);
        while let Some(statement) = temporaries().find(|each| {
            !rounding.foldable.contains(&each.write.array) && rounding.foldable_nodes(&each.value)[each.value.root().0]
        }) {
            rounding.foldable.insert(statement.write.array);
        }
        rounding
    }

    /// The intrinsic that computes a node. The loop vectorizer never splits an `fma`.
    pub fn intrinsic<'a>(&self, node: &Node, name: &'a str) -> &'a str {
        let may_be_split = self.splits_ordered_sums && !node.reassoc && node.operation() == Operation::MultiplyAdd;
        if may_be_split { "llvm.fma" } else { name }
    }

    /// For each node, whether some copy of it may turn out to be a constant.
    fn foldable_nodes(&self, expr: &Expr) -> Vec<bool> {
        let mut foldable: Vec<bool> = Vec::new();
        for node in expr.nodes() {
            foldable.push(match (&node.op, &node.operands[..]) {
                (Op::Read(access), _) => self.foldable.contains(&access.array),
                (Op::Input(_), _) => false,
                (Op::Apply(Operator::Select), &[_, then, otherwise]) => foldable[then.0] || foldable[otherwise.0],
                (_, operands) => operands.iter().all(|operand| foldable[operand.0]),
            });
        }
        foldable
    }

    /// The nodes that LLVM must not look through. A multiply-add of two constants folds to a rounded product, and
    /// under `-ffp-contract=fast` any product that meets a sum is fused into it.
    pub fn fenced(&self, expr: &Expr) -> BTreeSet<NodeId> {
        let foldable = self.foldable_nodes(expr);
        let mut fenced = BTreeSet::new();
        for (at, node) in expr.nodes().iter().enumerate().filter(|(_, node)| !node.reassoc) {
            match (node.operation(), &node.operands[..]) {
                (Operation::MultiplyAdd, &[a, b, _]) if self.fuses && foldable[a.0] && foldable[b.0] => {
                    fenced.insert(a);
                }
                (Operation::FloatMultiply, _) if self.fuses_unflagged && may_meet_a_sum(expr, NodeId(at)) => {
                    fenced.insert(NodeId(at));
                }
                _ => {}
            }
        }
        fenced
    }
}

/// A statement's result may reach another statement in a register.
fn may_meet_a_sum(expr: &Expr, product: NodeId) -> bool {
    let takes_it = |node: &Node| {
        node.operands.contains(&product)
            && matches!(node.operation(), Operation::FloatAdd | Operation::Bits | Operation::Select)
    };
    product == expr.root() || expr.nodes().iter().any(takes_it)
}

/// The most lanes for which the user's vector library has a node's function.
pub fn library_lanes(function: FunctionValue, analyses: AnalysisManager, node: &Node) -> Option<usize> {
    match &node.op {
        Op::Intrinsic(name) if node.operation() == Operation::Library => {
            target::library_lanes(function, analyses, &format!("{name}.f{}", 8 * node.ty.bytes()))
        }
        Op::Call(name) if !node.reassoc => target::library_lanes(function, analyses, name),
        _ => None,
    }
}

impl Body<'_, '_> {
    /// A function that the vector library has too. Where the bits are free it is called with as many lanes as it
    /// takes. Elsewhere each lane calls libm, as the plain build does.
    pub(super) fn call_beside_library(&self, node: &Node, operands: &[Val], most_lanes: usize) -> Val {
        let (ir, ty) = (&self.ir, self.ty(node.ty));
        let lanes = operands[0].ty().lanes();
        let width = if node.reassoc { most_lanes.min(lanes) } else { 1 };
        let part = |first: usize| {
            let piece = |&operand: &Val| match width {
                1 => ir.lane(operand, first),
                _ => ir.shuffle(operand, operand, first..first + width),
            };
            let arguments: Vec<_> = operands.iter().map(piece).collect();
            let call = match &node.op {
                Op::Intrinsic(name) if node.reassoc => return ir.intrinsic(name, &[ty.times(width)], &arguments),
                Op::Intrinsic(name) => {
                    let symbol = format!("{}{}", &name["llvm.".len()..], if node.ty == Type::F32 { "f" } else { "" });
                    ir.call_c(&symbol, ty, &arguments, arguments.len())
                }
                Op::Call(name) => ir.call_declared(name, &arguments),
                _ => unreachable!("only calls and intrinsics are in a library"),
            };
            tessel_llvm::emit::mark_no_builtin(call);
            call
        };
        let parts: Vec<_> = (0..lanes).step_by(width).map(part).collect();
        if width == 1 { ir.vector(&parts) } else { self.joined(parts) }
    }

    /// One vector from equal parts, whose number is a power of two.
    fn joined(&self, mut parts: Vec<Val>) -> Val {
        while parts.len() > 1 {
            parts =
                parts.chunks(2).map(|pair| self.ir.shuffle(pair[0], pair[1], 0..2 * pair[0].ty().lanes())).collect();
        }
        parts[0]
    }
}
