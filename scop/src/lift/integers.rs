//! Integers and pointers as polynomials in counters and parameters.
//!
//! A polynomial equals its value modulo the size of the type, so sums and products need no care. An extension, a
//! division or a comparison needs the value itself, and records a [`Need`] that the polynomial is in the type's
//! range. A need counts only where the value is used, and so travels with it.

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Atom, Cond, Int, Var};

use super::symbols::{Base, is_base};
use super::{Lifter, extremes};
use crate::Cause;
use crate::bindings::Definition;
use crate::coefficients::{self, MOST_WEIGHT, has_wild_divisions, weight};
use crate::detect::Scope;
use crate::guard::Reason;
use crate::polynomial::{self, non_negative, varies};

#[derive(Debug, Clone)]
pub struct Number {
    pub value: Int,
    /// The polynomial is known to be the value, read as signed.
    pub signed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Need {
    pub holds: Cond,
    pub reason: Reason,
    /// The block at all of whose executions it must hold, if that is not where the value is used.
    pub at: Option<BlockId>,
    /// The instruction that has a slower but exact model, should the need be unrealistic.
    pub remedy: Option<Value>,
}

pub type Needs = Vec<Need>;
pub type Affine<T> = Result<T, Cause>;

const MOST_TERMS: usize = 48;
/// Outside the SCoP, a value that takes more terms or steps than this is a parameter of its own.
const MOST_INVARIANT_TERMS: usize = 8;
const MOST_NESTING: usize = 200;

impl Need {
    pub fn new(holds: Cond, reason: Reason) -> Self {
        Self { holds, reason, at: None, remedy: None }
    }
}

pub fn require(needs: &mut Needs, need: Need) {
    if need.holds != Cond::TRUE && !needs.contains(&need) {
        needs.push(need);
    }
}

/// Adds needs that matter only where `when` holds.
pub fn require_if(needs: &mut Needs, when: &Cond, more: Needs) {
    for need in more {
        let is_conditional = need.at.is_none() && need.holds.mentions(&polynomial::is_counter);
        require(needs, if is_conditional { Need { holds: !when.clone() | need.holds, ..need } } else { need });
    }
}

/// `-2^bits <= value < 2^bits`, or a little less for 64 bits.
pub fn within(value: &Int, bits: u32) -> [Cond; 2] {
    let size = 1_i64 << bits.min(62);
    [non_negative(value.clone() + size), non_negative(Int::from(size - 1) - value)]
}

pub fn exactly(value: Int) -> Number {
    Number { value, signed: true }
}

fn times(a: &Int, b: &Int) -> Affine<Int> {
    let scales_base = |a: &Int, b: &Int| a.mentions(&is_base) && b.as_constant().is_none();
    if scales_base(a, b) || scales_base(b, a) {
        return Err(Cause::Carried);
    }
    if varies(a) && varies(b) {
        return Err(Cause::Product);
    }
    coefficients::times(a, b).or(Err(Cause::Large))
}

impl Lifter<'_> {
    /// A value as seen from `scope`: loops that have ended by then are in their last iteration.
    pub(super) fn number(&mut self, value: Value, scope: Scope, needs: &mut Needs) -> Affine<Number> {
        let value = self.invariants.resolve(value);
        let (mut number, mut own) = self.defined(value)?;
        let home = self.region.home(value).and_then(|block| self.region.scope_of(block));
        let region = self.region;
        for header in region.around(home).take_while(|&header| !region.around(scope).any(|open| open == header)) {
            let depths = region.depth(region.parent(header))..region.depth(Some(header));
            let is_own = |var| matches!(var, Var::Counter(depth) if depths.contains(&depth));
            let pending = own.iter().any(|need| need.at.is_none() && need.holds.mentions(&is_own));
            if number.value.mentions(&|var| self.is_open(var)) {
                return Err(Cause::Product);
            } else if !pending && !number.value.mentions(&|var| is_own(var) || is_base(var)) {
                continue;
            }
            let last = self.last(header).ok().filter(|_| self.running(Some(header)).is_none()).ok_or(Cause::Carried)?;
            for (counter, last) in depths.rev().map(Var::Counter).zip([last.value].into_iter().chain(last.group)) {
                number.value = self.after_loop(&number.value, header, counter, &last)?;
                for need in own.iter_mut().filter(|need| need.at.is_none()) {
                    need.holds = coefficients::replaced_in(&need.holds, counter, &last).or(Err(Cause::Large))?;
                }
            }
        }
        own.into_iter().for_each(|need| require(needs, need));
        Ok(number)
    }

    fn after_loop(&mut self, value: &Int, header: BlockId, counter: Var, last: &Int) -> Affine<Int> {
        let mut bases = Vec::new();
        value.visit_vars(&mut |var| bases.extend(if let Var::Local(index) = var { Some(index) } else { None }));
        let after = coefficients::replaced(value, counter, last).ok().filter(|after| weight(after) <= MOST_WEIGHT);
        let mut value = after.ok_or(Cause::Large)?;
        for index in bases {
            let pointer = match self.symbols.bases[index].clone() {
                Base::Row(address) => {
                    let address = self.after_loop(&address, header, counter, last)?;
                    self.symbols.base(Base::Row(address))
                }
                Base::Rotating(own, turns) if own == header => {
                    let turn = last.clone().modulo(turns.len() as i64);
                    let pick = |later, (at, pointer): (usize, &Int)| {
                        Int::select(turn.clone().equals(at as i64), pointer.clone(), later)
                    };
                    turns.iter().enumerate().skip(1).fold(turns[0].clone(), pick)
                }
                _ => continue,
            };
            value = value.replace(Var::Local(index), &pointer);
        }
        Ok(value)
    }

    /// A value as seen from its own block.
    fn defined(&mut self, value: Value) -> Affine<(Number, Needs)> {
        if let Some(known) = self.memo.numbers.get(&value) {
            return known.clone();
        }
        self.spend()?;
        // A value that is met again while it is worked out depends on itself.
        self.memo.numbers.insert(value, Err(Cause::Carried));
        self.nesting += 1;
        let mut needs = Needs::new();
        let found = if self.nesting < MOST_NESTING { self.evaluate(value, &mut needs) } else { Err(Cause::Large) };
        self.nesting -= 1;
        let is_invariant = self.invariants.is_invariant(value);
        let most_terms = if is_invariant { MOST_INVARIANT_TERMS } else { MOST_TERMS };
        let result = match found {
            Ok(number) if has_wild_divisions([&number.value]) => Err(Cause::Scattered),
            Ok(number) if weight(&number.value) <= MOST_WEIGHT && number.value.terms().count() <= most_terms => {
                Ok((number, needs))
            }
            _ if is_invariant => self.leaf(value).map(|number| (number, Needs::new())),
            found => Err(found.err().unwrap_or(Cause::Large)),
        };
        self.memo.numbers.insert(value, result.clone());
        result
    }

    fn leaf(&mut self, value: Value) -> Affine<Number> {
        match value.kind() {
            Kind::Pointer if value.is_null() => Err(Cause::Pointer),
            Kind::Pointer => Ok(exactly(self.symbols.base(Base::Fixed(value)))),
            Kind::Int(_) if value.as_int().is_some() => Err(Cause::Large),
            Kind::Int(1) => {
                Ok(Number { value: self.symbols.param(Definition::Value { value, signed: false }), signed: false })
            }
            Kind::Int(..=64) => Ok(exactly(self.parameter(value))),
            _ => Err(Cause::Nonlinear),
        }
    }

    pub(super) fn bits(&self, value: Value) -> u32 {
        if let Kind::Int(bits) = value.kind() { bits } else { self.pointer_bits }
    }

    pub(super) fn scope_of(&self, value: Value) -> Scope {
        self.region.home(value).and_then(|block| self.region.scope_of(block))
    }

    pub(super) fn operand(&mut self, user: Value, at: u32, needs: &mut Needs) -> Affine<Number> {
        self.number(user.operand(at), self.scope_of(user), needs)
    }

    fn evaluate(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        use Opcode::*;
        if !matches!(value.kind(), Kind::Int(2..=64) | Kind::Pointer) {
            return Err(Cause::Nonlinear);
        }
        if let Some(constant) = value.as_int().or(value.is_undefined().then_some(0)) {
            return Ok(exactly(constant.into()));
        }
        if let Some(row) = self.picked_row(value) {
            return Ok(row);
        }
        if value.address(self.region.survey.function).is_some() {
            return self.address(value, needs);
        }
        if self.is_fresh(value) {
            return self.leaf(value);
        }
        let is_invariant = self.invariants.is_invariant(value);
        let constant = value.operands().get(1).and_then(|operand| operand.as_int());
        let flags = value.flags();
        match (value.opcode().ok_or(Cause::Nonlinear)?, constant) {
            (Add | Sub | Mul, _) | (Shl, Some(0..=59)) | (Xor, Some(-1)) => self.ring(value, constant, needs),
            (Or, _) if flags.disjoint => self.ring(value, constant, needs),
            (Freeze | Trunc | PtrToInt, _) => {
                let source = self.operand(value, 0, needs)?;
                let is_leaf = source.value.terms().count() == 1 && weight(&source.value) == 1 && is_invariant;
                let signed = source.signed && (flags.no_signed_wrap || (value.is(Freeze) && is_leaf));
                Ok(Number {
                    signed,
                    value: if signed { source.value } else { polynomial::narrowed(source.value, self.bits(value)) },
                })
            }
            (SExt | ZExt, _) if !is_invariant || self.bits(value.operand(0)) >= 32 => self.extension(value, needs),
            (Xor, Some(1)) if !is_invariant => self.other_parity(value, needs),
            (And, Some(mask)) => self.masked(value, mask, needs),
            (AShr | LShr, Some(shift @ 0..=59)) => self.quotient(value, 1 << shift, needs),
            (SDiv | UDiv, Some(divisor @ 1..=0xffff_ffff)) => self.quotient(value, divisor, needs),
            (SRem | URem, Some(divisor @ 1..=0xffff_ffff)) if !is_invariant => {
                let quotient = self.quotient(value, divisor, needs)?.value;
                Ok(exactly(self.operand(value, 0, needs)?.value - quotient * divisor))
            }
            (Call, _) => self.intrinsic(value, constant, needs),
            (ExtractValue, _) if value.field() == Some(0) => self.checked(value.operand(0), needs),
            (Load, _) => self.loaded(value, needs),
            _ if is_invariant => Err(Cause::Nonlinear),
            (SDiv | UDiv | SRem | URem, None) if self.invariants.is_invariant(value.operand(1)) => {
                self.by_size(value, needs)
            }
            (IntToPtr, _) if self.bits(value.operand(0)) == self.pointer_bits => self.operand(value, 0, needs),
            (Select, _) => self.selection(value, needs),
            (FPToSI, _) => self.converted_back(value, needs),
            (Phi, _) => self.phi(value, needs),
            (SDiv | UDiv | SRem | URem, None) => Err(Cause::Product),
            _ => Err(self.operand(value, 0, needs).err().unwrap_or(Cause::Nonlinear)),
        }
    }

    fn ring(&mut self, value: Value, constant: Option<i64>, needs: &mut Needs) -> Affine<Number> {
        let (a, b) = (self.operand(value, 0, needs)?, self.operand(value, 1, needs)?);
        let keeps_range = value.flags().no_signed_wrap || value.is(Opcode::Or) || value.is(Opcode::Xor);
        let result = match (value.opcode(), constant) {
            (Some(Opcode::Sub), _) => self.difference(value, a.value - b.value),
            (Some(Opcode::Xor), _) => -a.value - 1,
            (Some(Opcode::Mul), _) => self.scaled(value, &a.value, &b.value)?,
            (Some(Opcode::Shl), Some(shift)) => {
                let kept_bits = self.bits(value).saturating_sub(shift as u32);
                let is_cast = !keeps_range && kept_bits >= 32;
                let kept = if is_cast { polynomial::narrowed(a.value, kept_bits) } else { a.value };
                self.scaled(value, &kept, &(1 << shift).into())?
            }
            _ => a.value + b.value,
        };

        if value.is(Opcode::Sub) && result.mentions(&|var| self.is_row(var)) {
            return Err(Cause::Loaded);
        }
        Ok(Number { value: result, signed: a.signed && b.signed && keeps_range })
    }

    /// A product. Its invariant factor hints at a stride, unless LLVM has derived it for a block transfer.
    fn scaled(&mut self, instruction: Value, a: &Int, b: &Int) -> Affine<Int> {
        let in_bytes = |user: Value| {
            user.address(self.region.survey.function).is_some_and(|at| at.terms.iter().all(|term| term.1 == 1))
        };
        if varies(a) != varies(b) && !(instruction.is(Opcode::Mul) && instruction.users().all(in_bytes)) {
            let factor = if varies(a) { b } else { a }.clone();
            super::symbols::intern(&mut self.hints, super::hints::Hint { factor, product: instruction });
        }
        times(a, b)
    }

    fn address(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        let (address, scope) = (value.address(self.region.survey.function).expect("an address"), self.scope_of(value));
        if i128::from(address.constant).abs() > MOST_WEIGHT {
            return Err(Cause::Large);
        }
        let mut sum = self.number(address.base, scope, needs)?.value + address.constant;
        for (index, scale) in address.terms {
            let number = self.number(index, scope, needs)?;
            let bits = self.bits(index);
            let index = if bits < self.pointer_bits { self.as_signed(number, bits, None, needs) } else { number.value };
            sum = sum + self.scaled(value, &index, &scale.into())?;
            if weight(&sum) > MOST_WEIGHT {
                return Err(Cause::Large);
            }
        }
        Ok(exactly(sum))
    }

    /// The value itself, read as signed.
    pub(super) fn as_signed(&mut self, number: Number, bits: u32, remedy: Option<Value>, needs: &mut Needs) -> Int {
        if !number.signed {
            for holds in within(&number.value, bits - 1) {
                require(needs, Need { remedy, ..Need::new(holds, Reason::NoWrap) });
            }
        }
        number.value
    }

    /// The value itself, read as unsigned.
    pub(super) fn as_unsigned(&mut self, number: Number, bits: u32, remedy: Option<Value>, needs: &mut Needs) -> Int {
        if let Some(constant) = number.value.as_constant().filter(|_| bits <= 32) {
            return constant.rem_euclid(1 << bits).into();
        }
        let [_, below] = within(&number.value, bits);
        for holds in [non_negative(number.value.clone()), if number.signed { Cond::TRUE } else { below }] {
            require(needs, Need { remedy, ..Need::new(holds, Reason::NoWrap) });
        }
        number.value
    }

    pub(super) fn affine(&mut self, value: &Int) -> Affine<Int> {
        if value.mentions(&is_base) {
            return Err(Cause::Carried);
        }
        self.symbols.affine(value).ok_or(Cause::Nonlinear)
    }

    fn extension(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        let bits = self.bits(value.operand(0));
        if bits == 1 {
            let holds = self.affine_test(value.operand(0), self.scope_of(value), false, needs)?;
            return Ok(exactly(Int::select(holds, if value.is(Opcode::SExt) { -1 } else { 1 }.into(), 0.into())));
        }
        let source = self.operand(value, 0, needs)?;
        let signed = value.is(Opcode::SExt) || value.flags().non_negative;
        if self.lessons.exact.contains(&value) {
            let shift = if signed { 1_i64 << (bits.min(32) - 1) } else { 0 };
            let source = self.affine(&source.value).ok().filter(|_| bits <= 16).ok_or(Cause::Nonlinear)?;
            return Ok(exactly((source + shift).modulo(1 << bits) - shift));
        }
        let read = if signed { Self::as_signed } else { Self::as_unsigned };
        Ok(exactly(read(self, source, bits, Some(value), needs)))
    }

    fn intrinsic(&mut self, call: Value, constant: Option<i64>, needs: &mut Needs) -> Affine<Number> {
        const NAMES: [&str; 6] = ["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs", "llvm.usub.sat"];
        let name = call.callee_name().filter(|name| NAMES.contains(&name.as_str())).ok_or(Cause::Nonlinear)?;
        let read = if name.starts_with("llvm.u") { Self::as_unsigned } else { Self::as_signed };
        let mut own = Needs::new();
        if let Some(least @ 0..) = constant.filter(|_| name == "llvm.smax")
            && let Some(quotient) = self.rounded_down(call.operand(0), self.scope_of(call), &mut own)
        {
            own.into_iter().for_each(|need| require(needs, need));
            return Ok(exactly(Int::maximum([quotient, least.into()])));
        }
        let mut argument = |this: &mut Self, at| {
            let number = this.operand(call, at, needs)?;
            Ok(read(this, number, this.bits(call), None, needs))
        };
        let a = argument(self, 0)?;
        let b = if name == "llvm.abs" { -a.clone() } else { argument(self, 1)? };
        let (a, b) = if name == "llvm.usub.sat" { (a - b, 0.into()) } else { (a, b) };
        let signed = !name.starts_with("llvm.u") && name != "llvm.abs";
        if self.invariants.is_invariant(call) {
            // Compilers clamp sizes from below; the guard tests that there was no need.
            let is_clamp =
                !name.ends_with("min") && name != "llvm.abs" && constant.is_some_and(|least| least.abs() <= 4);
            if !is_clamp || self.lessons.exact.contains(&call) {
                return Err(Cause::Nonlinear);
            }
            require(needs, Need { remedy: Some(call), ..Need::new(a.clone().at_least(b), Reason::TripCount) });
            return Ok(Number { value: a, signed });
        }
        // Rust's `chunks` takes what is left of a slice, or its size if that is less. All chunks are taken to be whole.
        let is_rest = |rest: &Int| {
            let shrinks =
                |term: (&Atom, i64)| matches!(term, (Atom::Product(_), ..0)) && varies(&term.0.clone().into());
            rest.mentions(&is_base) || rest.terms().any(shrinks)
        };
        for (rest, size) in [(&a, &b), (&b, &a)] {
            if name == "llvm.umin" && is_rest(rest) && !varies(size) && !size.mentions(&is_base) {
                require(needs, Need::new(rest.clone().at_least(size), Reason::Groups));
                return Ok(Number { value: size.clone(), signed });
            }
        }
        let both = [self.affine(&a)?, self.affine(&b)?];
        let extreme = if name.ends_with("min") { Int::minimum(both) } else { Int::maximum(both) };
        // Rust's `zip` of two rows runs to the lesser of their lengths, which is one size.
        let is_size = !varies(&extreme) && !extreme.is_linear();
        Ok(Number { value: if is_size { self.symbols.param(Definition::Computed(extreme)) } else { extreme }, signed })
    }

    /// A signed division by a constant, for a user to which it is all one how a negative quotient is rounded.
    fn rounded_down(&mut self, division: Value, scope: Scope, needs: &mut Needs) -> Option<Int> {
        let divisor =
            division.is(Opcode::SDiv).then(|| division.operand(1).as_int())?.filter(|&divisor| divisor > 0)?;
        let source = self.number(division.operand(0), scope, needs).ok()?;
        let source = self.as_signed(source, self.bits(division), None, needs);
        Some(self.affine(&source).ok().filter(varies)?.floor_div(divisor))
    }

    /// The result of arithmetic with an overflow flag, which is taken to be clear.
    pub(super) fn checked(&mut self, call: Value, needs: &mut Needs) -> Affine<Number> {
        let name = call.callee_name().unwrap_or_default();
        let operation = name.strip_prefix("llvm.").and_then(|name| name.strip_suffix(".with.overflow"));
        let (sign, operation) = operation.ok_or(Cause::Nonlinear)?.split_at(1);
        let (read, bits) = (if sign == "u" { Self::as_unsigned } else { Self::as_signed }, self.bits(call.operand(0)));
        let (a, b) = (self.operand(call, 0, needs)?, self.operand(call, 1, needs)?);
        let (a, b) = (read(self, a, bits, None, needs), read(self, b, bits, None, needs));
        let value = match operation {
            "add" => a + b,
            "sub" => a - b,
            _ => times(&a, &b)?,
        };
        Ok(Number { value: read(self, Number { value, signed: false }, bits, None, needs), signed: sign == "s" })
    }

    fn selection(&mut self, value: Value, needs: &mut Needs) -> Affine<Number> {
        let holds = self.affine_test(value.operand(0), self.scope_of(value), false, needs)?;
        if let Some(known) = holds.as_constant() {
            return self.operand(value, if known { 1 } else { 2 }, needs);
        }
        let (mut first, mut second) = (Needs::new(), Needs::new());
        let (a, b) = (self.operand(value, 1, &mut first)?, self.operand(value, 2, &mut second)?);
        require_if(needs, &holds, first);
        require_if(needs, &!holds.clone(), second);
        self.either(holds, a, b)
    }

    /// `holds ? a : b`, with what both have in common left outside the selection.
    pub(super) fn either(&mut self, holds: Cond, a: Number, b: Number) -> Affine<Number> {
        let difference = a.value - &b.value;
        if difference.mentions(&is_base) {
            return Err(Cause::Pointer);
        }
        let selection = Int::select(holds.clone(), difference.clone() + &b.value, b.value.clone());
        if let Some(value) = extremes::of_quotients(&selection) {
            return Ok(Number { value, signed: a.signed && b.signed });
        }
        let is_plain = |side: &Int| !side.mentions(&is_base) && polynomial::degree(side) <= 1;
        if is_plain(&b.value) && is_plain(&difference) && polynomial::content(&difference) <= 1 {
            return Ok(Number {
                value: Int::select(holds, difference + &b.value, b.value),
                signed: a.signed && b.signed,
            });
        }
        // A whole number of strides stays a multiple of the stride, for the subscripts to be found.
        let parts = polynomial::split(&difference).ok_or(Cause::Product)?;
        let mut sum = b.value;
        let mut by_stride: Vec<(Int, Int)> = Vec::new();
        let whole = parts.varying.into_iter().map(|(atom, coefficient)| (Int::from(atom), coefficient));
        for (index, coefficient) in whole.chain([(1.into(), parts.rest)]) {
            let (size, stride) = if self.affine(&coefficient)? == coefficient && !varies(&index) {
                (1, 1.into())
            } else {
                polynomial::primitive(&coefficient)
            };
            let index = if stride == 1.into() { index * coefficient } else { index * size };
            match by_stride.iter_mut().find(|known| known.0 == stride) {
                Some(known) => known.1 = index + &known.1,
                None => by_stride.push((stride, index)),
            }
        }
        for (stride, index) in by_stride {
            let size = polynomial::content(&index).max(1);
            sum = sum + stride * size * Int::select(holds.clone(), index.floor_div(size), 0.into());
        }
        Ok(Number { value: sum, signed: a.signed && b.signed })
    }
}

/// Whether a value is a single variable.
pub fn as_var(value: &Int) -> Option<Var> {
    match value.terms().next() {
        Some((&Atom::Var(var), 1)) if *value == var.into() => Some(var),
        _ => None,
    }
}
