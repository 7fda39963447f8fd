//! The one table of operations: what each can do beside giving its value, and which laws it obeys.

use crate::arith::{Int, Var};
use crate::{Access, Expr, Node, NodeId, Op, Operator, Statement};

/// An intrinsic of Tessel's own on two `i32`: the products of their signed low halves and of their high ones, added.
pub const DOT_OF_PAIRS: &str = "tessel.dot2";

/// Which bytes an instruction multiplies four at a time, to add the products to a third `i32`. Each is an intrinsic of
/// Tessel's own on three `i32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteDot {
    /// Unsigned bytes in the first operand and signed ones in the second, as with VNNI.
    Mixed,
    /// As with Arm's `sdot`.
    Signed,
}

impl ByteDot {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mixed => "tessel.dot4.mixed",
            Self::Signed => "tessel.dot4.signed",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Mixed, Self::Signed].into_iter().find(|kind| kind.name() == name)
    }

    /// For each of the two factors.
    pub fn are_signed(self) -> [bool; 2] {
        [self == Self::Signed, true]
    }
}

/// The kinds of work that a node can stand for. Nodes of one kind have the same effects, and about the same price.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// A read, a constant, an input or an index.
    Leaf,
    /// Keeps, flips or drops bits: a bitcast, a truncation, a change of a float's sign.
    Bits,
    Extend,
    /// A quick operation on integers: a sum, a shift, logic, a comparison, an extreme.
    Integer,
    IntMultiply,
    IntDivide,
    Select,
    FloatAdd,
    FloatMultiply,
    MultiplyAdd,
    FloatDivide,
    SquareRoot,
    /// A comparison of floats, or their minimum or maximum.
    FloatCompare,
    /// A rounding, or a conversion from or to a float.
    Convert,
    /// A function of libm, be it a call or an intrinsic that becomes one. Whatever is unknown counts as this.
    Library,
    /// A call that is made only where its first operand holds.
    RareCall,
    /// A load from an address that the data gives.
    Gather,
}

impl Operation {
    /// Whether it can raise a floating-point exception, which traps if the program has asked for that.
    pub fn raises(self) -> bool {
        !matches!(
            self,
            Self::Leaf
                | Self::Gather
                | Self::Bits
                | Self::Extend
                | Self::Integer
                | Self::IntMultiply
                | Self::IntDivide
                | Self::Select
        )
    }

    /// Whether it takes many cycles, so that a program gains from branching around it.
    pub fn is_dear(self) -> bool {
        matches!(
            self,
            Self::IntDivide | Self::FloatDivide | Self::SquareRoot | Self::Library | Self::RareCall | Self::Gather
        )
    }
}

impl Node {
    pub fn operation(&self) -> Operation {
        use Operator::*;
        match &self.op {
            Op::Read(_) | Op::Constant(_) | Op::Input(_) | Op::Index(_) => Operation::Leaf,
            Op::Apply(Bitcast | Trunc | FNeg) => Operation::Bits,
            Op::Apply(ZExt | SExt) => Operation::Extend,
            Op::Apply(Add | Sub | Shl | LShr | AShr | And | Or | Xor | ICmp(_)) => Operation::Integer,
            Op::Apply(Mul) => Operation::IntMultiply,
            Op::Apply(SDiv | UDiv | SRem | URem) => Operation::IntDivide,
            Op::Apply(Select) => Operation::Select,
            Op::Apply(FAdd | FSub) => Operation::FloatAdd,
            Op::Apply(FMul) => Operation::FloatMultiply,
            Op::Apply(FDiv) => Operation::FloatDivide,
            Op::Apply(FCmp(_)) => Operation::FloatCompare,
            Op::Apply(FpTrunc | FpExt | SiToFp | UiToFp | FpToSi | FpToUi) => Operation::Convert,
            Op::Apply(FRem) | Op::Call(_) => Operation::Library,
            Op::RareCall { .. } => Operation::RareCall,
            Op::Gather => Operation::Gather,
            Op::Intrinsic(name) => intrinsic(name.trim_start_matches("llvm.")),
        }
    }

    /// Whether some operands make it write `errno`. LLVM turns a call into an intrinsic once it has proved that the
    /// source's operands do not, but the intrinsic still ends as a call of libm.
    pub fn may_set_errno(&self) -> bool {
        // Complex arithmetic, whose result has parts, leaves `errno` alone.
        self.operation() == Operation::Library || matches!(self.op, Op::RareCall { part: None, .. })
    }

    /// Whether its first two operands may change places.
    pub fn commutes(&self) -> bool {
        self.is_sum_or_product() || self.is_lattice() || self.operation() == Operation::MultiplyAdd
    }

    /// Whether a chain of it may be regrouped.
    pub fn associates(&self) -> bool {
        self.is_lattice() || self.is_sum_or_product() && (self.reassoc || !self.ty.is_float())
    }

    fn is_sum_or_product(&self) -> bool {
        matches!(self.op, Op::Apply(Operator::Add | Operator::Mul | Operator::FAdd | Operator::FMul))
    }

    /// Logic on bits, and the extremes of integers.
    fn is_lattice(&self) -> bool {
        match &self.op {
            Op::Apply(operator) => matches!(operator, Operator::And | Operator::Or | Operator::Xor),
            Op::Intrinsic(name) => matches!(name.as_str(), "llvm.smin" | "llvm.smax" | "llvm.umin" | "llvm.umax"),
            _ => false,
        }
    }
}

/// Whether an intrinsic sums the products of narrow integers.
pub fn is_dot(name: &str) -> bool {
    name == DOT_OF_PAIRS || ByteDot::named(name).is_some()
}

fn intrinsic(name: &str) -> Operation {
    match name {
        "fabs" | "copysign" | "arithmetic.fence" => Operation::Bits,
        "smax" | "smin" | "umax" | "umin" | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "abs" | "ctlz"
        | "cttz" | "ctpop" | "bswap" | "bitreverse" | "fshl" | "fshr" => Operation::Integer,
        "fmuladd" | "fma" => Operation::MultiplyAdd,
        _ if is_dot(name) => Operation::IntMultiply,
        "sqrt" => Operation::SquareRoot,
        "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => Operation::FloatCompare,
        "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven" | "canonicalize" => {
            Operation::Convert
        }
        _ => Operation::Library,
    }
}

impl Expr {
    /// Whether evaluating it on operands that the source never gives it can fault or set `errno`. Reads are the
    /// caller's concern, and floating-point traps the guard's.
    pub fn may_trap(&self) -> bool {
        self.nodes().iter().any(|node| node.may_set_errno() || self.may_fault(node))
    }

    /// Whether it may be evaluated where the source branches around it: unseen, and at a small price.
    pub fn is_speculatable(&self) -> bool {
        self.nodes().iter().all(|node| !node.operation().is_dear() || self.divides_by_constant(node))
    }

    /// Whether a node is an integer division that LLVM turns into a product, and that no dividend can make fault.
    pub fn divides_by_constant(&self, node: &Node) -> bool {
        let crate::Type::Int(bits) = node.ty else { return false };
        let minus_one = u64::MAX >> (64 - bits);
        node.operation() == Operation::IntDivide
            && matches!(self[node.operands[1]].op, Op::Constant(divisor) if divisor != 0 && divisor != minus_one)
    }

    fn may_fault(&self, node: &Node) -> bool {
        node.op == Op::Gather || node.operation() == Operation::IntDivide && !self.divides_by_constant(node)
    }
}

impl Expr {
    /// For a gather whose address is a sum with an index, that index and the other term.
    pub fn gather_parts(&self, id: NodeId) -> Option<(&Int, NodeId)> {
        let sum = &self[*self[id].operands.first().filter(|_| self[id].op == Op::Gather)?];
        let (Op::Apply(Operator::Add), &[a, b]) = (&sum.op, &sum.operands[..]) else { return None };
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(index, rest)| if let Op::Index(index) = &self[index].op { Some((index, rest)) } else { None })
    }

    /// Whether a node is a gather that a step of `var` takes to the next cell.
    pub fn gathers_along(&self, id: NodeId, var: Var) -> bool {
        let moves = |node: &Node| match &node.op {
            Op::Read(access) => access.subscripts.iter().any(|value| value.uses(var)),
            Op::Index(value) => value.uses(var),
            _ => false,
        };
        self.gather_parts(id).is_some_and(|(index, rest)| {
            !(index.clone() - Int::from(var) * self[id].ty.bytes() as i64).uses(var)
                && !self.rooted_at(rest).nodes().iter().any(moves)
        })
    }
}

impl Statement {
    /// The test of `cell = test ? new : cell`, as in a search for the best value.
    pub fn test_for_update(&self) -> Option<NodeId> {
        let (Op::Apply(Operator::Select), &[test, _, old]) =
            (&self.value[self.value.root()].op, &self.value[self.value.root()].operands[..])
        else {
            return None;
        };
        let is_own = |read: &Access| read.array != self.write.array || *read == self.write;
        let is_plain = self.predicate.is_none() && !self.value.may_trap() && self.reads().all(is_own);
        (is_plain && matches!(&self.value[old].op, Op::Read(cell) if *cell == self.write)).then_some(test)
    }

    /// The read of the cell before in `a[x] = a[x - 1] + rest`, a running sum of integers along `var`. Any grouping of
    /// such a sum gives the same bits, so a vector can sum its lanes in a few rounds.
    pub fn scan(&self, var: Var) -> Option<NodeId> {
        let before = self.write.substitute(&|other| (other == var).then(|| Int::from(var) - 1));
        self.term_of_sum(&before).filter(|_| before != self.write)
    }

    /// The read of a cell whose value is added to the rest of an integer's value, and has no other part in it.
    pub fn term_of_sum(&self, cell: &Access) -> Option<NodeId> {
        let nodes = self.value.nodes();
        let read = nodes.iter().position(|node| matches!(&node.op, Op::Read(own) if own == cell)).map(NodeId)?;
        let mut term = read;
        while term != self.value.root() {
            let users: Vec<_> = (0..nodes.len()).filter(|&at| nodes[at].operands.contains(&term)).collect();
            let [user] = users[..] else { return None };
            match (&nodes[user].op, &nodes[user].operands[..]) {
                (Op::Apply(Operator::Add), [a, b]) if a != b => {}
                (Op::Apply(Operator::Sub), [_, subtracted]) if *subtracted != term => {}
                _ => return None,
            }
            term = NodeId(user);
        }
        (term != read && self.predicate.is_none() && !self.value.may_trap()).then_some(read)
    }

    /// Whether vector code should branch around its value where no lane's predicate holds.
    pub fn is_worth_skipping(&self) -> bool {
        self.predicate.is_some() && !self.value.is_speculatable()
    }
}
