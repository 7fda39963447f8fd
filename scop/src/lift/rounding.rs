//! Doubles that hold whole numbers, as in the bounds that CLooG writes with `floor((double)(n) / (double)(d))`.
//!
//! Each operation here is exact below 2^53. A quotient that is not whole lies at least `1/d` from any whole number, so
//! rounding it to a double never changes its floor or its ceiling.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int};

use super::Lifter;
use super::integers::{Affine, Need, Needs, Number, exactly, require, require_if, within};
use crate::Cause;
use crate::detect::Scope;
use crate::guard::Reason;

/// No integer that is converted has more bits, and each of at most `REACH` operations adds one.
const MOST_BITS: u32 = 40;
const REACH: u32 = 12;

/// The bits of an `fcmp`'s predicate.
const IF_EQUAL: u8 = 1;
const IF_GREATER: u8 = 2;
const IF_LESS: u8 = 4;

impl Lifter<'_> {
    /// An `fptosi`. Out of its type's range it would be poison.
    pub(super) fn converted_back(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        self.whole(value.operand(0), self.scope_of(value), REACH, needs).map(exactly)
    }

    /// An `fcmp`. A whole number is never a NaN.
    pub(super) fn float_comparison(&mut self, test: Value, scope: Scope, needs: &mut Needs) -> Affine<Cond> {
        let mut side = |at| self.whole(test.operand(at), scope, REACH, needs);
        let (a, b) = (side(0)?, side(1)?);
        let accepts = |outcome: u8| test.float_predicate() & outcome != 0;
        Ok(match (accepts(IF_LESS), accepts(IF_EQUAL), accepts(IF_GREATER)) {
            (true, false, false) => a.below(b),
            (true, true, false) => a.at_most(b),
            (false, true, false) => a.equals(b),
            (false, true, true) => a.at_least(b),
            (false, false, true) => a.above(b),
            (true, false, true) => !a.equals(b),
            (always, ..) => always.into(),
        })
    }

    fn whole(&mut self, value: Value, scope: Scope, reach: u32, needs: &mut Needs) -> Affine<Int> {
        let value = self.invariants.resolve(value);
        if let Some(constant) = constant(value) {
            return whole_number(constant).map(Int::from).ok_or(Cause::Loaded);
        }
        let reach = reach.checked_sub(1).filter(|_| value.kind() == Kind::F64).ok_or(Cause::Loaded)?;
        let mut operand = |this: &mut Self, at| this.whole(value.operand(at), scope, reach, needs);
        match (value.opcode(), value.callee_name().as_deref()) {
            (Some(Opcode::SIToFP | Opcode::UIToFP), _) => self.converted(value, scope, needs),
            (Some(Opcode::FNeg), _) => Ok(-operand(self, 0)?),
            (Some(Opcode::FAdd), _) => Ok(operand(self, 0)? + operand(self, 1)?),
            (Some(Opcode::FSub), _) => Ok(operand(self, 0)? - operand(self, 1)?),
            (_, Some("llvm.minnum")) => Ok(Int::minimum([operand(self, 0)?, operand(self, 1)?])),
            (_, Some("llvm.maxnum")) => Ok(Int::maximum([operand(self, 0)?, operand(self, 1)?])),
            (_, Some(name @ ("llvm.floor" | "llvm.ceil"))) => {
                let (dividend, divisor) = quotient(value.operand(0)).ok_or(Cause::Loaded)?;
                let dividend = self.whole(dividend, scope, reach, needs)?;
                Ok(if name == "llvm.floor" { dividend.floor_div(divisor) } else { dividend.ceil_div(divisor) })
            }
            (Some(Opcode::Select), _) => {
                let (mut first, mut second) = (Needs::new(), Needs::new());
                let a = self.whole(value.operand(1), scope, reach, &mut first)?;
                let b = self.whole(value.operand(2), scope, reach, &mut second)?;
                let holds = self.affine_test(value.operand(0), scope, false, needs)?;
                require_if(needs, &holds, first);
                require_if(needs, &!holds.clone(), second);
                Ok(self.chosen(holds, a, b))
            }
            (Some(Opcode::Phi), _) => self.joined(value, scope, reach, needs),
            _ => Err(Cause::Loaded),
        }
    }

    fn converted(&mut self, conversion: Value, scope: Scope, needs: &mut Needs) -> Affine<Int> {
        let (source, bits) = (conversion.operand(0), self.bits(conversion.operand(0)));
        let number = self.number(source, scope, needs).or(Err(Cause::Loaded))?;
        let read = if conversion.is(Opcode::SIToFP) { Self::as_signed } else { Self::as_unsigned };
        let value = read(self, number, bits, None, needs);
        for holds in within(&value, MOST_BITS).into_iter().filter(|_| bits > MOST_BITS) {
            require(needs, Need::new(holds, Reason::NoWrap));
        }
        self.affine(&value)
    }

    /// A phi that joins the arms of a branch, in a loop that is still open at `scope`.
    fn joined(&mut self, phi: Value, scope: Scope, reach: u32, needs: &mut Needs) -> Affine<Int> {
        let block = self.region.home(phi).filter(|_| self.region.carrier(phi).is_none()).ok_or(Cause::Loaded)?;
        if self.region.scope_of(block).is_some_and(|own| !self.region.around(scope).any(|open| open == own)) {
            return Err(Cause::Loaded);
        }
        let mut result = None;
        for (arm, path) in self.arms(phi, &self.region.entering(block)) {
            let mut own = Needs::new();
            let value = self.whole(arm, self.region.scope_of(block), reach, &mut own)?;
            let taken = self.exactly(&path)?;
            require_if(needs, &taken, own);
            result = Some(match result {
                Some(other) => self.chosen(taken, value, other),
                None => value,
            });
        }
        result.ok_or(Cause::Loaded)
    }

    fn chosen(&self, holds: Cond, then: Int, otherwise: Int) -> Int {
        let selection = Int::select(holds, then, otherwise);
        super::extremes::of_quotients(&selection).unwrap_or(selection)
    }
}

fn constant(value: Value) -> Option<f64> {
    value.as_bits().filter(|_| value.kind() == Kind::F64).map(f64::from_bits)
}

fn whole_number(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() <= f64::from(u32::MAX)).then_some(value as i64)
}

/// The dividend and the positive divisor. LLVM turns a division by a power of two into a product.
fn quotient(value: Value) -> Option<(Value, i64)> {
    let second = || constant(value.operand(1));
    let divisor = match value.opcode()? {
        Opcode::FDiv => whole_number(second()?)?,
        Opcode::FMul => whole_number(1.0 / second()?)
            .filter(|divisor| divisor.count_ones() == 1 && *divisor as f64 * second().unwrap_or(0.0) == 1.0)?,
        _ => return None,
    };
    (divisor > 0).then(|| (value.operand(0), divisor))
}
