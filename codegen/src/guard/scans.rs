//! The scans that test facts about data. Each makes a test of the nest for all its iterations, a row at a time and
//! without a branch in the row, so that LLVM vectorizes it. It ends at the first row in which the test fails.
//! Others find the least and the greatest index of a gather.

use std::collections::HashMap;

use inkwell::AddressSpace;
use inkwell::IntPredicate::{SGE, SGT, SLE, SLT, UGT, ULT};
use inkwell::values::{BasicValueEnum, IntValue, PhiValue, PointerValue};
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Opcode, Value};
use tessel_scop::DONE_HINT;
use tessel_scop::guard::{Extremes, Linear, Lookup, Range, Scan, ScannedLoad, Tolerance};

use super::{Built, Emitter};
use crate::counters::Outcome;

/// The counters of the loops that are open, by their depths in the nest.
type Counters<'ctx> = HashMap<usize, IntValue<'ctx>>;

/// What a scan carries from one iteration to the next.
type Sums<'ctx> = Vec<IntValue<'ctx>>;
/// Adds the value of one iteration to the sums.
type Step<'a, 'ctx, E> = &'a dyn Fn(&E, IntValue<'ctx>, Sums<'ctx>) -> Built<Sums<'ctx>>;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn require_fact(&mut self, scan: &Scan, tolerance: Option<&Tolerance>) -> Built<()> {
        let step = |this: &Self, outcome, so_far: Sums<'ctx>| {
            let passes = if scan.expected { outcome } else { this.builder.build_not(outcome, "")? };
            Ok(vec![this.builder.build_and(so_far[0], passes, "")?])
        };
        let holds = self.scan(scan, vec![self.truth(true)], &step)?[0];
        let Some(tolerance) = tolerance else { return self.require(holds, Outcome::Loads, scan.to_string()) };
        tolerance.scans().try_for_each(|scan| self.prepare(scan))?;
        let (doubt, after) = (self.block("tessel.zeros"), self.block("tessel.guard"));
        self.builder.build_conditional_branch(holds, after, doubt)?;
        self.builder.position_at_end(doubt);
        self.require_harmless_zeros(scan, tolerance)?;
        self.builder.build_unconditional_branch(after)?;
        self.builder.position_at_end(after);
        Ok(())
    }

    /// Tests that none of the cells which a gather can pick is in a written range.
    pub(super) fn require_unwritten(&mut self, lookup: &Lookup, ranges: &[Range]) -> Built<()> {
        for extremes in &lookup.extremes {
            if !self.symbols.contains_key(&extremes.symbols[0]) {
                self.find_extremes(extremes)?;
            }
        }
        let holds = self.cond(&lookup.holds)?;
        self.require(holds, Outcome::Loads, format!("no subscript of {} wraps around", lookup.range.name))?;
        ranges.iter().filter(|range| range.written).try_for_each(|range| self.require_disjoint(range, &lookup.range))
    }

    fn find_extremes(&mut self, Extremes { scan, signed, symbols }: &Extremes) -> Built<()> {
        let ty = scan.loads[0].load.as_basic().get_type().into_int_type();
        let (ones, top) = (u64::MAX >> (64 - ty.get_bit_width()), 1 << (ty.get_bit_width() - 1));
        let (starts, tests) = if *signed { ([top - 1, top], [SLT, SGT]) } else { ([ones, 0], [ULT, UGT]) };
        let step = |this: &Self, index, so_far: Sums<'ctx>| {
            tests.into_iter().zip(so_far).map(|(test, best)| this.extreme(test, index, best)).collect()
        };
        let found = self.scan(scan, starts.map(|start| ty.const_int(start, false)).into(), &step)?;
        for (&symbol, extreme) in symbols.iter().zip(found) {
            let wide = self.as_number(Value::of(extreme), *signed)?;
            self.define(symbol, wide)?;
        }
        Ok(())
    }

    pub(super) fn scan(&mut self, scan: &Scan, start: Sums<'ctx>, step: Step<'_, 'ctx, Self>) -> Built<Sums<'ctx>> {
        self.prepare(scan)?;
        self.scan_from(scan, 0, &mut Counters::new(), start, step)
    }

    /// Whatever is invariant is computed here, ahead of the loops, and found again within them.
    fn prepare(&mut self, scan: &Scan) -> Built<()> {
        for value in scan.clone().integers() {
            self.int(value)?;
        }
        for value in scan.invariants() {
            self.value(value)?;
        }
        self.settle(Outcome::Loads)
    }

    /// The sums after the loops from `level` on. A scan for a truth ends after the first row in which it fails.
    fn scan_from(
        &mut self,
        scan: &Scan,
        level: usize,
        counters: &mut Counters<'ctx>,
        start: Sums<'ctx>,
        step: Step<'_, 'ctx, Self>,
    ) -> Built<Sums<'ctx>> {
        let Some((depth, last)) = scan.loops.get(level) else {
            let value = self.scanned_value(scan, counters)?;
            return step(self, value, start);
        };
        let (last, is_innermost) = (self.linear(last, counters)?, level + 1 == scan.loops.len());
        let mut runs = self.compare(SGE, last, self.number(0))?;
        for condition in scan.conditions.iter().filter(|_| is_innermost) {
            let slack = self.linear(condition, counters)?;
            runs = self.builder.build_and(runs, self.compare(SGE, slack, self.number(0))?, "")?;
        }
        let (before, header, after) = (self.here(), self.block("tessel.scan"), self.block("tessel.guard"));
        self.builder.build_conditional_branch(runs, header, after)?;
        self.builder.position_at_end(header);
        let counter = self.builder.build_phi(self.context.i64_type(), "")?;
        let so_far = self.phis_like(&start)?;
        counters.insert(*depth, counter.as_basic_value().into_int_value());
        let sums = self.scan_from(scan, level + 1, counters, values_of(&so_far), step)?;
        let next = self.builder.build_int_nsw_add(counters[depth], self.number(1), "")?;
        let more = self.compare(SLE, next, last)?;
        let is_truth = sums[0].get_type().get_bit_width() == 1;
        let goes_on = if is_truth && !is_innermost { self.builder.build_and(more, sums[0], "")? } else { more };
        let latch = self.here();
        self.builder.build_conditional_branch(goes_on, header, after)?;
        counter.add_incoming(&[(&self.number(0), before), (&next, latch)]);
        for hint in [DONE_HINT, "llvm.loop.unroll.disable"] {
            edit::add_loop_hint(&[Block::of(latch)], hint);
        }
        self.builder.position_at_end(after);
        let results = self.phis_like(&start)?;
        for phis in [&so_far, &results] {
            for ((phi, first), sum) in phis.iter().zip(&start).zip(&sums) {
                phi.add_incoming(&[(first, before), (sum, latch)]);
            }
        }
        Ok(values_of(&results))
    }

    fn phis_like(&self, sums: &Sums<'ctx>) -> Built<Vec<PhiValue<'ctx>>> {
        sums.iter().map(|sum| self.builder.build_phi(sum.get_type(), "")).collect()
    }

    /// The test, the index, or the bits of the operand in one iteration.
    pub(super) fn scanned_value(&mut self, scan: &Scan, counters: &Counters<'ctx>) -> Built<IntValue<'ctx>> {
        let mut copies = HashMap::new();
        for &step in &scan.steps {
            let operands = match scan.loads.iter().find(|load| load.load == step) {
                Some(load) => vec![Value::of(self.cell(load, counters)?)],
                None => {
                    let copy = |operand| copies.get(&operand).map_or_else(|| self.value(operand), |&copy| Ok(copy));
                    step.operands().into_iter().map(copy).collect::<Built<_>>()?
                }
            };
            debug_assert!(!step.is(Opcode::Phi), "a test is computed from loads and invariants");
            copies.insert(step, edit::build_copy(&self.builder, step, &operands));
        }
        match copies[scan.steps.last().expect("a test")].as_basic() {
            BasicValueEnum::FloatValue(value) => {
                let bits = if value.get_type() == self.context.f32_type() {
                    self.context.i32_type()
                } else {
                    self.context.i64_type()
                };
                Ok(self.builder.build_bit_cast(value, bits, "")?.into_int_value())
            }
            value => Ok(value.into_int_value()),
        }
    }

    fn cell(&mut self, load: &ScannedLoad, counters: &Counters<'ctx>) -> Built<PointerValue<'ctx>> {
        let mut base = self.value(load.base)?.as_basic().into_pointer_value();
        if let Some(entry) = &load.entry {
            let (bytes, pointer) = (self.linear(entry, counters)?, self.context.ptr_type(AddressSpace::default()));
            base = self.builder.build_load(pointer, self.offset(base, bytes)?, "")?.into_pointer_value();
        }
        let bytes = self.linear(&load.offset, counters)?;
        self.offset(base, bytes)
    }

    /// The nest computes the same bounds and offsets, so they need no test for overflow.
    pub(super) fn linear(&mut self, value: &Linear, counters: &Counters<'ctx>) -> Built<IntValue<'ctx>> {
        let mut sum = self.int(&value.start)?;
        for (depth, step) in &value.steps {
            let step = self.int(step)?;
            sum = self.builder.build_int_add(sum, self.builder.build_int_mul(counters[depth], step, "")?, "")?;
        }
        Ok(sum)
    }
}

fn values_of<'ctx>(phis: &[PhiValue<'ctx>]) -> Sums<'ctx> {
    phis.iter().map(|phi| phi.as_basic_value().into_int_value()).collect()
}
