//! The tests under which a product that skips zeros may be computed without skipping any.

use std::collections::HashMap;

use inkwell::IntPredicate::{EQ, NE, SGT, SLE, ULT};
use inkwell::values::IntValue;
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Kind};
use tessel_scop::DONE_HINT;
use tessel_scop::guard::{Scan, Tolerance};

use super::{Built, Emitter};
use crate::counters::Outcome;

/// At most one term in this many may be skipped. With more, the source's way may be the faster.
const TERMS_FOR_A_ZERO: i64 = 4;

/// The bits of the least operand that is not zero, and of infinity. From 2^-38 in single and 2^-450 in double precision
/// on, every product is a multiple of a normal number, and so no sum of them underflows.
const SINGLE: [u64; 2] = [(127 - 38) << 23, 0xff << 23];
const DOUBLE: [u64; 2] = [(1023 - 450) << 52, 0x7ff << 52];

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn require_harmless_zeros(&mut self, test: &Scan, tolerance: &Tolerance) -> Built<()> {
        self.require_few_zeros(test)?;
        // Then the source touches every row of the other operands, so they all exist.
        for outer in [0, 1] {
            self.require_a_term_in_each(test, outer)?;
        }
        for (scan, is_sum) in tolerance.factors.iter().map(|scan| (scan, false)).chain([(&tolerance.sum, true)]) {
            let limits = if scan.steps.last().expect("an operand").kind() == Kind::F32 { SINGLE } else { DOUBLE };
            let step = |this: &Self, bits, so_far: Vec<_>| {
                Ok(vec![this.builder.build_and(so_far[0], this.is_tame(bits, limits, is_sum)?, "")?])
            };
            let holds = self.scan(scan, vec![self.truth(true)], &step)?[0];
            self.require(holds, Outcome::Loads, format!("no element of {} is tiny, infinite or a NaN", scan.name))?;
        }
        Ok(())
    }

    /// Whether a float is zero or of a moderate size. A sum may not be -0.
    fn is_tame(&self, bits: IntValue<'ctx>, [least, infinity]: [u64; 2], is_sum: bool) -> Built<IntValue<'ctx>> {
        let constant = |value: u64| bits.get_type().const_int(value, false);
        let size = self.builder.build_and(bits, constant(u64::MAX >> (65 - bits.get_type().get_bit_width())), "")?;
        let is_zero = self.compare(EQ, if is_sum { bits } else { size }, constant(0))?;
        let is_moderate =
            self.compare(ULT, self.builder.build_int_sub(size, constant(least), "")?, constant(infinity - least))?;
        self.builder.build_or(is_zero, is_moderate, "")
    }

    fn require_few_zeros(&mut self, test: &Scan) -> Built<()> {
        let step = |this: &Self, outcome, so_far: Vec<_>| {
            let is_skipped = this.compare(NE, outcome, this.truth(test.expected))?;
            let weight = this.select(is_skipped, this.number(1 - TERMS_FOR_A_ZERO), this.number(1))?;
            Ok(vec![this.builder.build_int_add(so_far[0], weight, "")?])
        };
        let balance = self.scan(test, vec![self.number(0)], &step)?[0];
        self.require(
            self.compare(SGT, balance, self.number(0))?,
            Outcome::Loads,
            format!("few elements of {} are zero", test.name),
        )
    }

    /// Tests that each iteration of one of the scan's two loops has a term that is not skipped. It is mostly the first.
    fn require_a_term_in_each(&mut self, test: &Scan, outer: usize) -> Built<()> {
        let [(outer, last_outer), (inner, last_inner)] = [&test.loops[outer], &test.loops[1 - outer]];
        let (last_outer, last_inner) =
            (self.linear(last_outer, &HashMap::new())?, self.linear(last_inner, &HashMap::new())?);
        let [] = self.fold([self.number(0), last_outer], [], |this, index, []| {
            let (before, search, found) = (this.here(), this.block("tessel.scan"), this.block("tessel.guard"));
            this.builder.build_unconditional_branch(search)?;
            this.builder.position_at_end(search);
            let counter = this.builder.build_phi(this.context.i64_type(), "")?;
            let at = counter.as_basic_value().into_int_value();
            this.require(
                this.compare(SLE, at, last_inner)?,
                Outcome::Loads,
                format!("no line of {} is all zeros", test.name),
            )?;
            let outcome = this.scanned_value(test, &HashMap::from([(*outer, index), (*inner, at)]))?;
            let next = this.builder.build_int_add(at, this.number(1), "")?;
            this.builder.build_conditional_branch(
                this.compare(EQ, outcome, this.truth(test.expected))?,
                found,
                search,
            )?;
            counter.add_incoming(&[(&this.number(0), before), (&next, this.here())]);
            edit::add_loop_hint(&[Block::of(this.here())], DONE_HINT);
            this.builder.position_at_end(found);
            Ok([])
        })?;
        Ok(())
    }
}
