//! Expressions as C that is defined for all inputs.

use super::C;
use crate::program::{Expr, Operator, Type};
use crate::source::printer::{fraction, symbol};

impl C<'_> {
    pub(super) fn value(&self, value: &Expr, ty: Type) -> String {
        let name = ty.name();
        let of = |operand| self.value(operand, ty);
        let suffix = if ty == Type::F32 { "f" } else { "" };
        match value {
            Expr::Read(access) => match self.program.array(access.array).element {
                element if element == ty => self.access(access),
                // A float may be out of an integer's range.
                element if element.is_float() && !ty.is_float() => format!("({name})({} > 0)", self.access(access)),
                _ => format!("({name}){}", self.access(access)),
            },
            Expr::Constant(n) if ty.is_float() => format!("{}{suffix}", fraction(*n)),
            Expr::Constant(n) => format!("({name}){n}"),
            Expr::Alpha if ty.is_float() => format!("({name}){}alpha", self.prefix),
            Expr::Alpha => format!("({name})({}alpha * 2.5)", self.prefix),
            Expr::Index(index) => format!("({name})({})", self.affine(*index)),
            Expr::Abs(a) if ty.is_float() => format!("__builtin_fabs{suffix}({})", of(a)),
            Expr::Abs(a) => format!("({name})MAX({}, {})", of(a), self.binary(Operator::Sub, "0", &of(a), ty)),
            Expr::Call(function, a) if ty.is_float() => format!("__builtin_{}{suffix}({})", function.name(), of(a)),
            Expr::Call(_, a) => format!("({name})({} >> 1)", of(a)),
            Expr::Binary(operator, a, b) => self.binary(*operator, &of(a), &of(b), ty),
            Expr::Select(all) => format!("({} < {} ? {} : {})", of(&all[0]), of(&all[1]), of(&all[2]), of(&all[3])),
        }
    }

    fn binary(&self, operator: Operator, a: &str, b: &str, ty: Type) -> String {
        let name = ty.name();
        let symbol = match operator {
            Operator::Min => return format!("MIN({a}, {b})"),
            Operator::Max => return format!("MAX({a}, {b})"),
            Operator::Div if !ty.is_float() => return format!("({name})({a} / (({b} & 7) + 1))"),
            _ => symbol(operator, ty),
        };
        let cannot_overflow = ty.is_float() || !ty.is_signed() || self.program.magnitude.is_some();
        if cannot_overflow && ty.bytes() >= 4 {
            return format!("({a} {symbol} {b})");
        }
        let wide = if ty.bytes() == 8 { "u64" } else { "u32" };
        format!("({name})(({wide}){a} {symbol} ({wide}){b})")
    }
}
