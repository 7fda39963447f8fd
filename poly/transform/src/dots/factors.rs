//! A factor of a product as a narrow integer and an offset, such as a zero point.

use tessel_model::{Access, ByteDot, Expr, Node, NodeId, Op, Operator, Type};

pub(super) const WORD: Type = Type::Int(32);
const BYTE: Type = Type::Int(8);

/// The sum of its two parts.
pub(super) struct Factor {
    pub narrow: Expr,
    /// The same in all instances.
    pub offset: Option<Expr>,
}

impl Factor {
    /// With a narrow part that fits 16 signed bits.
    pub fn as_word(value: &Expr) -> Option<Self> {
        let whole = Self { narrow: value.clone(), offset: None };
        let fits = |factor: &Self| {
            let range = range(&factor.narrow, factor.narrow.root());
            range.is_some_and(|[least, most]| least >= i16::MIN.into() && most <= i16::MAX.into())
        };
        [whole, Self::split(value)].into_iter().find(fits)
    }

    /// With narrow parts that are bytes of the signs which an instruction takes, in its order.
    pub fn bytes_for(values: &[Expr; 2], kind: ByteDot) -> Option<[Self; 2]> {
        let mut factors = values.each_ref().map(Self::split);
        if [factors[0].is_signed_byte()?, factors[1].is_signed_byte()?] == [true, false] {
            factors.reverse();
        }
        let ([a, b], [first, second]) = (factors, kind.are_signed());
        Some([a.with_sign(first), b.with_sign(second)])
    }

    pub fn whole(&self) -> Expr {
        self.offset
            .as_ref()
            .map_or(self.narrow.clone(), |offset| apply(Op::Apply(Operator::Add), [&self.narrow, offset]))
    }

    fn split(value: &Expr) -> Self {
        let is_fixed = |part: &Expr| !part.nodes().iter().any(|node| matches!(node.op, Op::Read(_) | Op::Index(_)));
        let root = &value[value.root()];
        let parts: Vec<_> = root.operands.iter().map(|&operand| value.rooted_at(operand)).collect();
        let (narrow, offset) = match (&root.op, &parts[..]) {
            (Op::Apply(Operator::Add), [narrow, offset] | [offset, narrow]) if is_fixed(offset) => {
                (narrow, Some(offset.clone()))
            }
            (Op::Apply(Operator::Sub), [narrow, zero]) if is_fixed(zero) => {
                (narrow, Some(apply(Op::Apply(Operator::Sub), [&constant(0), zero])))
            }
            _ => (value, None),
        };
        Self { narrow: narrow.clone(), offset }
    }

    /// `None` unless the narrow part is a widened byte.
    fn is_signed_byte(&self) -> Option<bool> {
        let root = &self.narrow[self.narrow.root()];
        let is_widened = matches!(root.op, Op::Apply(Operator::SExt | Operator::ZExt));
        (is_widened && self.narrow[root.operands[0]].ty == BYTE).then(|| root.op == Op::Apply(Operator::SExt))
    }

    /// A byte of the other sign is 128 away.
    fn with_sign(self, is_signed: bool) -> Self {
        if self.is_signed_byte() == Some(is_signed) {
            return self;
        }
        let (shift, add) = (if is_signed { -128 } else { 128 }, Op::Apply(Operator::Add));
        let offset = self.offset.map_or(constant(-shift), |offset| apply(add.clone(), [&offset, &constant(-shift)]));
        Self { narrow: apply(add, [&self.narrow, &constant(shift)]), offset: Some(offset) }
    }
}

/// The least and the greatest value of a node, where its form bounds it: a widened cell, less a constant.
fn range(expr: &Expr, id: NodeId) -> Option<[i64; 2]> {
    let bits = |operand: NodeId| if let Type::Int(bits @ ..=16) = expr[operand].ty { Some(bits) } else { None };
    match (&expr[id].op, &expr[id].operands[..]) {
        (&Op::Constant(value), _) => Some([(value as i32).into(); 2]),
        (Op::Apply(Operator::SExt), &[narrow]) => bits(narrow).map(|bits| [-(1 << (bits - 1)), (1 << (bits - 1)) - 1]),
        (Op::Apply(Operator::ZExt), &[narrow]) => bits(narrow).map(|bits| [0, (1 << bits) - 1]),
        (Op::Apply(Operator::Add), &[a, b]) => {
            range(expr, a).zip(range(expr, b)).map(|(a, b)| [a[0] + b[0], a[1] + b[1]])
        }
        (Op::Apply(Operator::Sub), &[a, b]) => {
            range(expr, a).zip(range(expr, b)).map(|(a, b)| [a[0] - b[1], a[1] - b[0]])
        }
        _ => None,
    }
}

pub(super) fn constant(value: i32) -> Expr {
    Expr::leaf(WORD, Op::Constant(value.cast_unsigned().into()))
}

pub(super) fn read_of(cell: &Access) -> Expr {
    Expr::leaf(WORD, Op::Read(cell.clone()))
}

/// An operation on words.
pub(super) fn apply<const N: usize>(op: Op, operands: [&Expr; N]) -> Expr {
    let mut expr = Expr::default();
    let operands = operands.map(|operand| expr.append(operand));
    let root = expr.push(Node::new(WORD, op, operands));
    expr.rooted_at(root)
}
