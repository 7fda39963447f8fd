//! Integer expressions and conditions in 64 bits. The guard's limit on the parameters keeps bounds from overflowing.

use tessel_llvm::emit::{IntPredicate, Opcode, Val};
use tessel_model::arith::{Atom, Cond, Int};

use super::Body;

impl Body<'_, '_> {
    /// Terms are added from the parameters inward and the constant last, so that prefixes can be shared and hoisted.
    pub(super) fn int(&self, value: &Int) -> Val {
        let mut terms: Vec<_> = value.terms().collect();
        terms.sort_by_cached_key(|&(atom, _)| innermost(&atom.clone().into()));
        let terms = terms.into_iter().map(|(atom, factor)| match factor {
            1 => self.atom(atom),
            _ => self.ir.mul(self.atom(atom), self.ir.i64(factor)),
        });
        let constant = (value.constant() != 0).then(|| self.ir.i64(value.constant()));
        terms.chain(constant).reduce(|sum, term| self.ir.add(sum, term)).unwrap_or_else(|| self.ir.i64(0))
    }

    pub(super) fn cond(&self, cond: &Cond) -> Val {
        let truth = |value: bool| self.ir.int(1).constant(value.into());
        let against_zero = |test, value: &Int| {
            self.ir.compare(test, self.int(&value.without_constant()), self.ir.i64(-value.constant()))
        };
        match cond {
            Cond::NonNegative(value) => against_zero(IntPredicate::LLVMIntSGE, value),
            Cond::Zero(value) => against_zero(IntPredicate::LLVMIntEQ, value),
            Cond::All(parts) => {
                parts.iter().map(|part| self.cond(part)).reduce(|a, b| self.ir.and(a, b)).unwrap_or(truth(true))
            }
            Cond::Any(parts) => {
                parts.iter().map(|part| self.cond(part)).reduce(|a, b| self.ir.or(a, b)).unwrap_or(truth(false))
            }
        }
    }

    fn atom(&self, atom: &Atom) -> Val {
        let ir = &self.ir;
        let fold = |name: &str, values: &[Int]| {
            let values = values.iter().map(|value| self.int(value));
            values.reduce(|a, b| ir.intrinsic(name, &[a.ty()], &[a, b])).expect("an extreme has arguments")
        };
        match atom {
            Atom::Var(var) => *self.vars.get(var).unwrap_or_else(|| panic!("{var} is not in scope")),
            Atom::Floor(value, divisor) => self.floor_div(self.int(value), *divisor),
            Atom::Min(values) => fold("llvm.smin", values),
            Atom::Max(values) => fold("llvm.smax", values),
            Atom::Select(parts) => ir.select(self.cond(&parts.0), self.int(&parts.1), self.int(&parts.2)),
            Atom::Product(factors) => factors
                .iter()
                .map(|factor| self.atom(factor))
                .reduce(|a, b| ir.mul(a, b))
                .expect("a product has factors"),
        }
    }

    fn floor_div(&self, value: Val, divisor: i64) -> Val {
        let ir = &self.ir;
        if divisor.count_ones() == 1 {
            return ir.binary(Opcode::LLVMAShr, value, ir.i64(divisor.ilog2().into()));
        }
        // For a negative value, the floor is the complement of the complement's quotient.
        let sign = ir.binary(Opcode::LLVMAShr, value, ir.i64(63));
        let quotient = ir.binary(Opcode::LLVMUDiv, ir.binary(Opcode::LLVMXor, value, sign), ir.i64(divisor));
        ir.binary(Opcode::LLVMXor, quotient, sign)
    }
}

/// The variable that is defined last. Locals are numbered from the outside in.
fn innermost(value: &Int) -> Option<tessel_model::arith::Var> {
    let mut last = None;
    value.visit_vars(&mut |var| last = last.max(Some(var)));
    last
}
