//! The guard's values: copies of invariant instructions, and overflow-checked arithmetic in 64 bits.

use inkwell::FloatPredicate;
use inkwell::IntPredicate::{self, EQ, SGE, SGT, SLT, ULE};
use inkwell::intrinsics::Intrinsic;
use inkwell::values::{BasicValueEnum, IntValue, PointerValue};
use tessel_llvm::ir::{Block, Opcode, Value};
use tessel_llvm::{edit, plugin};
use tessel_model::PARAM_LIMIT;
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_scop::bindings::{Address, Definition};

use super::{Built, Emitter};

/// A linear sum of parameters whose coefficients add up to less than this cannot overflow.
const SAFE_WEIGHT: u64 = 1 << 20;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn number(&self, value: i64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(value as u64, true)
    }

    pub(super) fn truth(&self, value: bool) -> IntValue<'ctx> {
        self.context.bool_type().const_int(value.into(), false)
    }

    pub(super) fn compare(&self, test: IntPredicate, a: IntValue<'ctx>, b: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        self.builder.build_int_compare(test, a, b, "")
    }

    pub(super) fn select(&self, test: IntValue<'ctx>, a: IntValue<'ctx>, b: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        Ok(self.builder.build_select(test, a, b, "")?.into_int_value())
    }

    /// `a` if it compares so with `b`, else `b`.
    pub(super) fn extreme(&self, test: IntPredicate, a: IntValue<'ctx>, b: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        self.select(self.compare(test, a, b)?, a, b)
    }

    /// An invariant of the SCoP, as it is ahead of the nests.
    pub(super) fn value(&mut self, value: Value) -> Built<Value> {
        let first = self.bindings.invariants.get(&value).copied().unwrap_or(value);
        if first.is(Opcode::Phi) && first.block() == Some(self.bindings.entry) {
            return Ok(first.incoming_from(Block::of(self.fallback)));
        }
        if self.bindings.invariants.contains_key(&first) { self.copy(first) } else { Ok(first) }
    }

    pub(super) fn copy(&mut self, instruction: Value) -> Built<Value> {
        if let Some(&known) = self.copies.get(&instruction) {
            return Ok(known);
        }
        let operands =
            instruction.operands().into_iter().map(|operand| self.value(operand)).collect::<Built<Vec<_>>>()?;
        let copy = edit::build_copy(&self.builder, instruction, &operands);
        self.copies.insert(instruction, copy);
        Ok(copy)
    }

    /// An integer or a pointer in 64 bits. It is frozen, since the nest might never have looked at it.
    pub(super) fn as_number(&self, value: Value, signed: bool) -> Built<IntValue<'ctx>> {
        let wide = self.context.i64_type();
        match edit::build_freeze(&self.builder, value).as_basic() {
            BasicValueEnum::PointerValue(pointer) => self.builder.build_ptr_to_int(pointer, wide, ""),
            other => self.builder.build_int_cast_sign_flag(other.into_int_value(), wide, signed, ""),
        }
    }

    pub(super) fn offset(&self, pointer: PointerValue<'ctx>, bytes: IntValue<'ctx>) -> Built<PointerValue<'ctx>> {
        // SAFETY: an address without `inbounds` is defined for any offset.
        unsafe { self.builder.build_gep(self.context.i8_type(), pointer, &[bytes], "") }
    }

    pub(super) fn address(&mut self, address: &Address) -> Built<PointerValue<'ctx>> {
        let (base, bytes) = (self.value(address.base)?.as_basic().into_pointer_value(), self.int(&address.offset)?);
        if address.offset == 0.into() { Ok(base) } else { self.offset(base, bytes) }
    }

    pub(super) fn symbol(&mut self, index: usize) -> Built<IntValue<'ctx>> {
        if let Some(&known) = self.symbols.get(&index) {
            return Ok(known);
        }
        let value = match &self.bindings.symbols[index].definition {
            &Definition::Value { value, signed } => {
                self.value(value).and_then(|value| self.as_number(value, signed))?
            }
            &Definition::Distance(to, from) => {
                let (to, from) = (self.value(to)?, self.value(from)?);
                self.builder.build_int_sub(self.as_number(to, false)?, self.as_number(from, false)?, "")?
            }
            Definition::Computed(value) => self.int(value)?,
            Definition::Quotient(value, divisor) => {
                let (value, divisor) = (self.int(value)?, self.int(divisor)?);
                self.provisos.push(self.compare(SGT, divisor, self.number(0))?);
                self.floor(value, self.extreme(SGT, divisor, self.number(1))?)?
            }
            Definition::PerRow(_) => unreachable!("the rows are inspected first"),
            Definition::Extreme { .. } => unreachable!("the indices are scanned first"),
            Definition::Converted { chain, integer } => self.converted(chain, integer)?,
        };
        self.define(index, value)
    }

    fn converted(&mut self, chain: &[Value], integer: &Int) -> Built<IntValue<'ctx>> {
        let mut varying = chain[0].operand(0);
        let integer = self.int(integer)?;
        let ty = varying.as_basic().get_type().into_int_type();
        let mut copy = Value::of(self.builder.build_int_truncate_or_bit_cast(integer, ty, "")?);
        for &step in chain {
            let operand = |operand| if operand == varying { Ok(copy) } else { self.value(operand) };
            let operands = step.operands().into_iter().map(operand).collect::<Built<Vec<_>>>()?;
            (varying, copy) =
                (step, edit::build_freeze(&self.builder, edit::build_copy(&self.builder, step, &operands)));
            let float = copy.as_basic().into_float_value();
            self.provisos.push(self.builder.build_float_compare(FloatPredicate::ORD, float, float, "")?);
        }
        let types = [self.context.i64_type().into(), copy.as_basic().get_type()];
        let function = Intrinsic::find("llvm.fptosi.sat").expect("LLVM has this intrinsic");
        let function = function.get_declaration(&plugin::module_of(self.host), &types).expect("an overload");
        Ok(Value::of(self.builder.build_call(function, &[copy.as_basic().into()], "")?).as_basic().into_int_value())
    }

    pub(super) fn define(&mut self, index: usize, value: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        let shifted = self.builder.build_int_add(value, self.number(PARAM_LIMIT), "")?;
        self.provisos.push(self.compare(ULE, shifted, self.number(2 * PARAM_LIMIT))?);
        self.symbols.insert(index, value);
        Ok(value)
    }

    /// `operation` is `sadd` or `smul`.
    pub(super) fn checked(&mut self, operation: &str, a: IntValue<'ctx>, b: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        let intrinsic = Intrinsic::find(&format!("llvm.{operation}.with.overflow")).expect("LLVM has this intrinsic");
        let function = intrinsic.get_declaration(&plugin::module_of(self.host), &[a.get_type().into()]);
        let call = self.builder.build_call(function.expect("an overload for i64"), &[a.into(), b.into()], "")?;
        let [result, overflowed] =
            [0, 1].map(|at| self.builder.build_extract_value(Value::of(call).as_basic().into_struct_value(), at, ""));
        self.provisos.push(self.builder.build_not(overflowed?.into_int_value(), "")?);
        Ok(result?.into_int_value())
    }

    pub(super) fn int(&mut self, value: &Int) -> Built<IntValue<'ctx>> {
        if let Some(&known) = self.ints.get(value) {
            return Ok(known);
        }
        let weight = value.terms().fold(0_u64, |all, term| all.saturating_add(term.1.unsigned_abs()));
        let is_safe = value.is_linear() && weight < SAFE_WEIGHT && value.constant().unsigned_abs() <= 1 << 62;
        let mut sum = self.number(value.constant());
        for (atom, factor) in value.terms() {
            let (atom, by) = (self.atom(atom)?, self.number(factor));
            let term = match factor {
                1 => atom,
                _ if is_safe => self.builder.build_int_mul(atom, by, "")?,
                _ => self.checked("smul", atom, by)?,
            };
            sum = match sum.get_sign_extended_constant() {
                Some(0) => term,
                _ if is_safe => self.builder.build_int_add(term, sum, "")?,
                _ => self.checked("sadd", term, sum)?,
            };
        }
        self.ints.insert(value.clone(), sum);
        Ok(sum)
    }

    fn atom(&mut self, atom: &Atom) -> Built<IntValue<'ctx>> {
        match atom {
            Atom::Var(Var::Param(index)) => self.symbol(*index),
            Atom::Var(other) => unreachable!("{other} in the guard"),
            Atom::Floor(value, divisor) => self.int(value).and_then(|value| self.floor(value, self.number(*divisor))),
            Atom::Min(values) | Atom::Max(values) => {
                let (first, test) = (self.int(&values[0])?, if matches!(atom, Atom::Min(_)) { SLT } else { SGT });
                values[1..]
                    .iter()
                    .try_fold(first, |best, value| self.int(value).and_then(|value| self.extreme(test, value, best)))
            }
            Atom::Select(parts) => {
                let (test, a, b) = (self.cond(&parts.0)?, self.int(&parts.1)?, self.int(&parts.2)?);
                self.select(test, a, b)
            }
            Atom::Product(factors) => {
                let (last, others) = factors.split_last().expect("a product has factors");
                let others = others.iter().fold(Int::from(1), |all, factor| all * factor.clone());
                let (others, last) = (self.int(&others)?, self.atom(last)?);
                self.checked("smul", others, last)
            }
        }
    }

    /// The divisor is positive.
    fn floor(&self, value: IntValue<'ctx>, divisor: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        let quotient = self.builder.build_int_signed_div(value, divisor, "")?;
        let is_short = self.compare(SLT, self.builder.build_int_signed_rem(value, divisor, "")?, self.number(0))?;
        self.builder.build_int_sub(quotient, self.select(is_short, self.number(1), self.number(0))?, "")
    }

    /// As [`Self::cond`], but it branches past the other alternatives once one holds, as the first mostly does.
    pub(super) fn cond_lazily(&mut self, cond: &Cond) -> Built<IntValue<'ctx>> {
        let parts = match cond {
            Cond::Any(parts) if parts.len() > 1 => parts,
            Cond::All(parts) => {
                let truth = self.truth(true);
                let and = |all, part| self.cond_lazily(part).and_then(|part| self.builder.build_and(part, all, ""));
                return parts.iter().try_fold(truth, and);
            }
            _ => return self.cond(cond),
        };
        // Its values must be there for all later stages. LLVM drops the comparisons.
        self.cond(cond)?;
        let (done, mut outcomes) = (self.block("tessel.guard"), Vec::new());
        for part in parts {
            let holds = self.cond_lazily(part)?;
            let (fails, next) = (self.builder.build_not(holds, "")?, self.block("tessel.guard"));
            tessel_llvm::emit::mark_rare(tessel_llvm::emit::Val::of(
                self.builder.build_conditional_branch(fails, next, done)?,
            ));
            outcomes.push((self.truth(true), self.here()));
            self.builder.position_at_end(next);
        }
        self.builder.build_unconditional_branch(done)?;
        outcomes.push((self.truth(false), self.here()));
        self.builder.position_at_end(done);
        let any = self.builder.build_phi(self.context.bool_type(), "")?;
        outcomes.iter().for_each(|(outcome, block)| any.add_incoming(&[(outcome, *block)]));
        Ok(any.as_basic_value().into_int_value())
    }

    pub(super) fn cond(&mut self, cond: &Cond) -> Built<IntValue<'ctx>> {
        match cond {
            Cond::NonNegative(value) => self.int(value).and_then(|value| self.compare(SGE, value, self.number(0))),
            Cond::Zero(value) => self.int(value).and_then(|value| self.compare(EQ, value, self.number(0))),
            Cond::All(parts) => parts.iter().try_fold(self.truth(true), |all, part| {
                self.cond(part).and_then(|part| self.builder.build_and(part, all, ""))
            }),
            Cond::Any(parts) => parts.iter().try_fold(self.truth(false), |any, part| {
                self.cond(part).and_then(|part| self.builder.build_or(part, any, ""))
            }),
        }
    }
}
