//! The scans that test facts about data. Each makes a test of the nest for all its iterations, a row at a time and
//! without a branch in the row, so that LLVM vectorizes it. It ends at the first row in which the test fails.

use std::collections::HashMap;

use inkwell::AddressSpace;
use inkwell::IntPredicate::{SGE, SLE};
use inkwell::values::{IntValue, PointerValue};
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Opcode, Value};
use tessel_scop::DONE_HINT;
use tessel_scop::guard::{Linear, Scan, ScannedLoad};

use super::{Built, Emitter};
use crate::counters::Outcome;

/// The counters of the loops that are open, by their depths in the nest.
type Counters<'ctx> = HashMap<usize, IntValue<'ctx>>;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn require_fact(&mut self, scan: &Scan) -> Built<()> {
        // Whatever is invariant is computed here, ahead of the loops, and found again within them.
        for value in scan.clone().integers() {
            self.int(value)?;
        }
        for value in scan.invariants() {
            self.value(value)?;
        }
        self.settle(Outcome::Loads)?;
        let holds = self.scan_from(scan, 0, &mut Counters::new())?;
        self.require(holds, Outcome::Loads, scan.to_string())
    }

    /// Whether the test passes throughout the loops from `level` on.
    fn scan_from(&mut self, scan: &Scan, level: usize, counters: &mut Counters<'ctx>) -> Built<IntValue<'ctx>> {
        let Some((depth, last)) = scan.loops.get(level) else { return self.passes(scan, counters) };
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
        let so_far = self.builder.build_phi(self.context.bool_type(), "")?;
        counters.insert(*depth, counter.as_basic_value().into_int_value());
        let inner = self.scan_from(scan, level + 1, counters)?;
        let holds = self.builder.build_and(so_far.as_basic_value().into_int_value(), inner, "")?;
        let next = self.builder.build_int_nsw_add(counters[depth], self.number(1), "")?;
        let more = self.compare(SLE, next, last)?;
        let goes_on = if is_innermost { more } else { self.builder.build_and(more, holds, "")? };
        let latch = self.here();
        self.builder.build_conditional_branch(goes_on, header, after)?;
        counter.add_incoming(&[(&self.number(0), before), (&next, latch)]);
        so_far.add_incoming(&[(&self.truth(true), before), (&holds, latch)]);
        for hint in [DONE_HINT, "llvm.loop.unroll.disable"] {
            edit::add_loop_hint(&[Block::of(latch)], hint);
        }

        self.builder.position_at_end(after);
        let all = self.builder.build_phi(self.context.bool_type(), "")?;
        all.add_incoming(&[(&self.truth(true), before), (&holds, latch)]);
        Ok(all.as_basic_value().into_int_value())
    }

    /// The test in one iteration.
    fn passes(&mut self, scan: &Scan, counters: &Counters<'ctx>) -> Built<IntValue<'ctx>> {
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
        let outcome = copies[scan.steps.last().expect("a test")].as_basic().into_int_value();
        if scan.expected { Ok(outcome) } else { self.builder.build_not(outcome, "") }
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
    fn linear(&mut self, value: &Linear, counters: &Counters<'ctx>) -> Built<IntValue<'ctx>> {
        let mut sum = self.int(&value.start)?;
        for (depth, step) in &value.steps {
            let step = self.int(step)?;
            sum = self.builder.build_int_add(sum, self.builder.build_int_mul(counters[depth], step, "")?, "")?;
        }
        Ok(sum)
    }
}
