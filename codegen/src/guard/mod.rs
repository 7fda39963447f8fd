//! The guard in the host function, and its connection to the old nests and the new body.
//!
//! The guard is one chain of blocks, each of which goes on or leaves for the original nests. So every value that
//! it computes is available to all later stages.

pub(crate) mod probe;

mod ahead;
mod connect;
mod deferred;
mod inspector;
mod rows;
mod scans;
mod traps;
mod values;
mod zeros;

use std::collections::HashMap;

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, CallSiteValue, FunctionValue, IntValue, PointerValue};
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Value};
use tessel_model::arith::{Cond, Int};
use tessel_scop::guard::{Fetch, Precaution, Range, Step, spell};
use tessel_scop::{Bindings, Lifted};

pub use connect::{Anchors, Connection, Request, connect, objection};

use crate::counters::{Counters, Outcome};
use crate::dispatch::{self, Level};
use crate::platform::Platform;

type Built<T> = Result<T, BuilderError>;

struct Emitter<'a, 'ctx> {
    host: FunctionValue<'ctx>,
    platform: Platform,
    context: ContextRef<'ctx>,
    builder: Builder<'ctx>,
    bindings: &'a Bindings,
    /// The block that enters the original nests.
    fallback: BasicBlock<'ctx>,
    counters: Option<Counters<'ctx>>,
    /// As in [`Anchors`].
    start: Option<Block>,
    passed: Option<Block>,
    /// The blocks in which a test of the sizes has failed.
    off_size: Vec<BasicBlock<'ctx>>,
    blocks: Vec<BasicBlock<'ctx>>,
    failures: Vec<(BasicBlock<'ctx>, String)>,
    copies: HashMap<Value, Value>,
    symbols: HashMap<usize, IntValue<'ctx>>,
    ints: HashMap<Int, IntValue<'ctx>>,
    /// The pairs of ranges that have been tested.
    apart: Vec<(Range, Range)>,
    /// What the arithmetic since the last test takes for granted: no overflow, and parameters within their limit.
    provisos: Vec<IntValue<'ctx>>,
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn block(&mut self, name: &str) -> BasicBlock<'ctx> {
        self.blocks.push(self.context.prepend_basic_block(self.fallback, name));
        self.blocks[self.blocks.len() - 1]
    }

    fn here(&self) -> BasicBlock<'ctx> {
        self.builder.get_insert_block().expect("the builder has a place")
    }

    fn call(
        &self,
        function: FunctionValue<'ctx>,
        arguments: &[BasicMetadataValueEnum<'ctx>],
    ) -> Built<CallSiteValue<'ctx>> {
        let call = self.builder.build_call(function, arguments, "")?;
        call.set_call_convention(function.get_call_conventions());
        Ok(edit::join_funclet(call, Block::of(self.fallback)))
    }

    /// Room in the host's frame.
    fn frame_slot(&self, ty: BasicTypeEnum<'ctx>, name: &str) -> Built<PointerValue<'ctx>> {
        let (builder, entry) = (self.context.create_builder(), self.host.get_first_basic_block().expect("a body"));
        builder.position_at(entry, &entry.get_first_instruction().expect("a finished block"));
        builder.build_alloca(ty, name)
    }

    fn count(&mut self, outcome: Outcome) {
        if outcome == Outcome::Fast {
            self.passed = Some(Block::of(self.here()));
        }
        self.counters.iter().for_each(|counters| counters.increment(&self.builder, outcome));
    }

    /// Goes on if `holds` and all provisos do, and else runs the original nests.
    fn require(&mut self, holds: IntValue<'ctx>, outcome: Outcome, words: String) -> Built<()> {
        let provisos = std::mem::take(&mut self.provisos);
        let holds = provisos.into_iter().try_fold(holds, |all, proviso| self.builder.build_and(all, proviso, ""))?;
        let (failed, passed) = (self.block("tessel.failed"), self.block("tessel.guard"));
        let branch = self.builder.build_conditional_branch(holds, passed, failed)?;
        if outcome == Outcome::Size {
            self.off_size.push(failed);
            // Only calls that are too small notice the guard, so spills and jumps belong on the other side.
            tessel_llvm::emit::mark_rare(tessel_llvm::emit::Val::of(branch));
        }
        self.builder.position_at_end(failed);
        self.count(outcome);
        self.builder.build_unconditional_branch(self.fallback)?;
        self.failures.push((failed, words));
        self.builder.position_at_end(passed);
        Ok(())
    }

    /// Tests the provisos, before anything that relies on them touches memory.
    fn settle(&mut self, outcome: Outcome) -> Built<()> {
        if self.provisos.is_empty() {
            return Ok(());
        }
        self.require(self.truth(true), outcome, "sizes and offsets are below 2^40".into())
    }

    fn stages(&mut self, lifted: &Lifted, request: &Request) -> Built<()> {
        if request.is_recorded {
            // What comes earlier prepares the original nest too.
            self.start = Some(Block::of(self.here()));
            let first = self.block("tessel.guard");
            self.builder.build_unconditional_branch(first)?;
            self.builder.position_at_end(first);
        }
        let guard = &lifted.guard;
        let [may_inspect, may_sort] = match request.is_forced {
            true => [Cond::TRUE, Cond::TRUE],
            false => [rows::worth_inspecting(lifted), rows::worth_sorting(lifted)],
        };
        let mut steps = guard.steps(self.bindings, &(request.size.clone() & may_inspect));
        let last_of_size = steps.iter().rposition(|step| matches!(step, Step::Test { is_size: true, .. }));
        let later = steps.split_off(last_of_size.map_or(0, |at| at + 1));
        self.steps(steps)?;
        if let Some(tester) = traps::tester(self.host, lifted) {
            let are_off = Value::of(self.call(tester, &[])?).as_basic().into_int_value();
            self.require(are_off, Outcome::Parameters, "no floating-point trap is switched on".into())?;
        }
        self.steps(later)?;
        if let Some(sizes) = request.without_avx2.filter(|sizes| **sizes != Cond::TRUE) {
            self.require_avx2_unless(sizes)?;
        }
        for &(a, b) in &guard.disjoint {
            self.require_disjoint(&guard.ranges[a], &guard.ranges[b])?;
        }
        if guard.ranges.iter().any(|range| range.rows.is_some()) && self.bindings.ahead.is_none() {
            guard.precautions_before(None).try_for_each(|precaution| self.take_precaution(precaution))?;
            self.require_disjoint_rows(&guard.ranges, &may_sort)?;
        }
        guard.scans.iter().try_for_each(|scan| self.require_fact(scan, guard.tolerance.as_ref()))?;
        guard.lookups.iter().try_for_each(|lookup| self.require_unwritten(lookup, &guard.ranges))
    }

    fn require_avx2_unless(&mut self, sizes: &Cond) -> Built<()> {
        let level = Value::of(self.call(dispatch::level_finder(self.host), &[])?).as_basic().into_int_value();
        let has_avx2 = self.compare(IntPredicate::UGE, level, level.get_type().const_int(Level::Avx2 as u64, false))?;
        self.settle(Outcome::Parameters)?;
        let (older, after) = (self.block("tessel.guard"), self.block("tessel.guard"));
        self.builder.build_conditional_branch(has_avx2, after, older)?;
        self.builder.position_at_end(older);
        // What is computed on this side is not there for later stages.
        let known = (self.copies.clone(), self.symbols.clone(), self.ints.clone());
        let gains = self.cond(sizes)?;
        self.require(gains, Outcome::Size, "the CPU has AVX2, or the sizes gain without it".into())?;
        (self.copies, self.symbols, self.ints) = known;
        self.builder.build_unconditional_branch(after)?;
        self.builder.position_at_end(after);
        Ok(())
    }

    fn steps(&mut self, steps: Vec<Step>) -> Built<()> {
        for step in steps {
            match step {
                Step::Test { holds, is_size, loaded } => {
                    let outcome = match (is_size, loaded) {
                        (true, _) => Outcome::Size,
                        (false, false) => Outcome::Parameters,
                        (false, true) => Outcome::Loads,
                    };
                    let passes = if is_size { self.cond_lazily(&holds)? } else { self.cond(&holds)? };
                    self.require(passes, outcome, spell(self.bindings, &holds))?;
                }
                Step::Reload(later, earlier) => self.require_unchanged(later, earlier)?,
                Step::Precaution(precaution) => self.take_precaution(precaution)?,
                Step::Fetch(Fetch::Hoisted { value, when }) => self.hoist(*value, when)?,
                Step::Fetch(Fetch::Uniform(uniform)) => self.inspect_uniform(uniform)?,
            }
        }
        Ok(())
    }

    fn require_unchanged(&mut self, later: Value, earlier: Value) -> Built<()> {
        let is_own = self.bindings.invariants.contains_key(&later);
        let (later, earlier) = (if is_own { self.copy(later)? } else { later }, self.value(earlier)?);
        let same = self.compare(IntPredicate::EQ, self.as_number(later, true)?, self.as_number(earlier, true)?)?;
        self.require(same, Outcome::Loads, "what the nest loads again has not changed".into())
    }

    fn take_precaution(&mut self, Precaution { written, loaded, .. }: &Precaution) -> Built<()> {
        match &written.rows {
            Some(rows) => self.require_rows_miss(written, rows, loaded),
            None => loaded.iter().try_for_each(|range| self.require_disjoint(written, range)),
        }
    }

    /// Runs an instruction of the nest, if the nest would.
    fn hoist(&mut self, value: Value, when: &Cond) -> Built<()> {
        let runs = self.cond(when)?;
        value.operands().into_iter().try_for_each(|operand| self.value(operand).map(drop))?;
        self.settle(Outcome::Loads)?;
        if *when == Cond::TRUE {
            return self.copy(value).map(drop);
        }
        let (before, taken, after) = (self.here(), self.block("tessel.fetch"), self.block("tessel.guard"));
        self.builder.build_conditional_branch(runs, taken, after)?;
        self.builder.position_at_end(taken);
        let copy = self.copy(value)?.as_basic();
        self.builder.build_unconditional_branch(after)?;
        self.builder.position_at_end(after);
        let merged = self.builder.build_phi(copy.get_type(), "")?;
        merged.add_incoming(&[(&copy, taken), (&copy.get_type().const_zero(), before)]);
        self.copies.insert(value, Value::of(merged));
        Ok(())
    }

    /// The first byte of a range and the one after its last, as numbers.
    fn ends(&mut self, range: &Range) -> Built<[IntValue<'ctx>; 2]> {
        let base = self.value(range.base.base)?;
        let base = self.as_number(base, false)?;
        let mut at = |end: &Int| {
            let offset = self.int(&(end.clone() + &range.base.offset))?;
            self.checked("sadd", base, offset)
        };
        Ok([at(&range.start)?, at(&range.end)?])
    }

    fn are_apart(&self, a: [IntValue<'ctx>; 2], b: [IntValue<'ctx>; 2]) -> Built<IntValue<'ctx>> {
        let ([a_start, a_end], [b_start, b_end]) = (a, b);
        let (before, after) =
            (self.compare(IntPredicate::SLE, a_end, b_start)?, self.compare(IntPredicate::SLE, b_end, a_start)?);
        self.builder.build_or(before, after, "")
    }

    fn require_disjoint(&mut self, a: &Range, b: &Range) -> Built<()> {
        let pair = (a.clone(), b.clone());
        if self.apart.contains(&pair) {
            return Ok(());
        }
        self.apart.push(pair);
        let ends = (self.ends(a)?, self.ends(b)?);
        let apart = self.are_apart(ends.0, ends.1)?;
        self.require(apart, Outcome::Overlap, format!("{} does not overlap {}", a.name, b.name))
    }
}

impl Drop for Emitter<'_, '_> {
    /// A panic leaves blocks that nothing enters. They must still be well formed.
    fn drop(&mut self) {
        for &block in self.blocks.iter().filter(|block| block.get_terminator().is_none()) {
            self.builder.position_at_end(block);
            let _ = self.builder.build_unreachable();
        }
    }
}
