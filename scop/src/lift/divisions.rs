//! Quotients, remainders and masks as polynomials.

use tessel_llvm::ir::{Opcode, Value};
use tessel_model::arith::Int;

use super::Lifter;
use super::integers::{Affine, Need, Needs, Number, exactly, require};
use crate::Cause;
use crate::bindings::Definition;
use crate::guard::Reason;
use crate::polynomial::{self, non_negative, varies};

/// A parameter divided by more than this is unrelated to the parameter.
const MOST_PARTS: i64 = 64;

impl Lifter<'_> {
    /// An `and` with one run of ones. A wide run is a zero extension in disguise.
    pub(super) fn masked(&mut self, value: Value, mask: i64, needs: &mut Needs) -> Affine<Number> {
        let (low, bits) = (mask.trailing_zeros(), self.bits(value));
        let high = low + mask.checked_shr(low).unwrap_or(0).trailing_ones();
        let is_run = mask != 0 && low < 32 && (high >= 63 || mask >> high == 0);
        let source = self.operand(value, 0, needs)?;
        let mut is_aligned = is_run && polynomial::content(&source.value) % (1 << low) == 0;
        if is_run
            && !is_aligned
            && low <= 4
            && source.value.mentions(&|var| self.is_distance(var))
            && let Some((_, exact)) = self.symbols.divide_exactly(&source.value, 1 << low)
        {
            require(needs, Need::new(exact, Reason::Multiple));
            is_aligned = true;
        }
        if !is_run || (!varies(&source.value) && (high < 24 || !is_aligned)) {
            return Err(Cause::Nonlinear);
        }
        let kept = match high {
            _ if high >= bits => source,
            ..24 => exactly(self.affine(&source.value)?.modulo(1 << high)),
            _ => exactly(self.as_unsigned(
                Number { signed: false, value: polynomial::narrowed(source.value, high) },
                high,
                None,
                needs,
            )),
        };
        if is_aligned {
            return Ok(kept);
        }
        Ok(Number { value: self.affine(&kept.value)?.floor_div(1 << low) * (1 << low), ..kept })
    }

    /// `x ^ 1`: one more where `x` is even, and one less where it is odd.
    pub(super) fn other_parity(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        let source = self.operand(value, 0, needs)?;
        let whole = self.affine(&source.value)?;
        let odd_part = polynomial::terms_where(&whole, |_, factor| factor % 2 != 0) + whole.constant().rem_euclid(2);
        Ok(Number { value: whole + 1 - odd_part.modulo(2) * 2, ..source })
    }

    /// The first operand over a constant, as this division, remainder or shift rounds it.
    pub(super) fn quotient(&mut self, value: Value, divisor: i64, needs: &mut Needs) -> Affine<Number> {
        use Opcode::*;
        let (source, bits) = (self.operand(value, 0, needs)?, self.bits(value));
        let read = if matches!(value.opcode(), Some(AShr | SDiv | SRem)) { Self::as_signed } else { Self::as_unsigned };
        let source = read(self, source, bits, None, needs);
        let result = |quotient| Ok(Number { value: quotient, signed: divisor > 1 });
        if let Some(quotient) = polynomial::divide_exactly(&source, &divisor.into()) {
            return result(quotient);
        }
        // Fortran divides a product by the element's size, of which its descriptor's stride is a multiple.
        let has_stride = polynomial::degree(&source) > 1 && (varies(&source) || value.is(AShr));
        let is_length = source.mentions(&|var| self.is_distance(var));
        if (has_stride || is_length)
            && !matches!(value.opcode(), Some(SRem | URem))
            && let Some((quotient, exact)) = self.symbols.divide_exactly(&source, divisor)
        {
            require(needs, Need::new(exact, Reason::Multiple));
            return result(quotient);
        }
        let source = self.affine(&source)?;
        if !varies(&source) {
            return self.fraction(value, source, divisor, needs).and_then(result);
        }
        let down = source.clone().floor_div(divisor);
        if !matches!(value.opcode(), Some(SDiv | SRem)) {
            return result(down);
        }
        if self.lessons.exact.contains(&value) {
            return result(Int::select(source.clone().at_least(0), down, source.ceil_div(divisor)));
        }
        require(needs, Need { remedy: Some(value), ..Need::new(non_negative(source), Reason::NoWrap) });
        result(down)
    }

    /// A remainder by a size, as periodic boundaries take it: of a value that is less than three times the size.
    pub(super) fn wrapped(&mut self, remainder: Value, needs: &mut Needs) -> Affine<Number> {
        let read = if remainder.is(Opcode::SRem) { Self::as_signed } else { Self::as_unsigned };
        let mut operand = |at| {
            let number = self.operand(remainder, at, needs)?;
            let value = read(self, number, self.bits(remainder), None, needs);
            self.affine(&value)
        };
        let (value, size) = (operand(0)?, operand(1)?);
        if self.lessons.exact.contains(&remainder) {
            return Err(Cause::Nonlinear);
        }
        let holds = value.clone().within(0, size.clone() * 3 - 1);
        require(needs, Need { remedy: Some(remainder), ..Need::new(holds, Reason::NoWrap) });
        let less = |times: i64| value.clone() - size.clone() * times;
        let wrapped = Int::select(less(1).below(0), less(0), Int::select(less(2).below(0), less(1), less(2)));
        Ok(Number { value: wrapped, signed: remainder.is(Opcode::SRem) })
    }

    /// A parameter for a small fraction of other parameters, with the inequalities that tie it to them.
    fn fraction(&mut self, division: Value, whole: Int, divisor: i64, needs: &mut Needs) -> Affine<Int> {
        if divisor > MOST_PARTS
            || self.bits(division) > 32
            || !whole.is_linear()
            || self.lessons.exact.contains(&division)
        {
            return Err(Cause::Nonlinear);
        }
        require(needs, Need { remedy: Some(division), ..Need::new(non_negative(whole.clone()), Reason::NoWrap) });
        Ok(self.part_of(whole, divisor, needs))
    }

    /// A parameter for an invariant over a constant, rounded down.
    pub(super) fn part_of(&mut self, whole: Int, divisor: i64, needs: &mut Needs) -> Int {
        let part = self.symbols.param(Definition::Computed(whole.clone().floor_div(divisor)));
        require(needs, Need::new((whole - part.clone() * divisor).within(0, divisor - 1), Reason::Definition));
        part
    }
}
