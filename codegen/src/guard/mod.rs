//! The guard in the host function, and its connection to the old nests and the new body.
//!
//! The guard is one chain of blocks, each of which goes on or leaves for the original nests. So every value that
//! it computes is available to all later stages.

mod connect;
mod rows;
mod scans;
mod values;

use std::collections::HashMap;

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::values::{FunctionValue, IntValue};
use tessel_llvm::ir::Value;
use tessel_model::arith::{Cond, Int};
use tessel_scop::guard::{Fetch, Range, Step, spell};
use tessel_scop::{Bindings, Guard};

use crate::counters::{Counters, Outcome};

pub use connect::{Connection, connect};

type Built<T> = Result<T, BuilderError>;

struct Emitter<'a, 'ctx> {
    host: FunctionValue<'ctx>,
    context: ContextRef<'ctx>,
    builder: Builder<'ctx>,
    bindings: &'a Bindings,
    /// The block that enters the original nests.
    fallback: BasicBlock<'ctx>,
    counters: Option<Counters<'ctx>>,
    blocks: Vec<BasicBlock<'ctx>>,
    failures: Vec<(BasicBlock<'ctx>, String)>,
    copies: HashMap<Value, Value>,
    symbols: HashMap<usize, IntValue<'ctx>>,
    ints: HashMap<Int, IntValue<'ctx>>,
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

    fn count(&self, outcome: Outcome) {
        self.counters.iter().for_each(|counters| counters.increment(&self.builder, outcome));
    }

    /// Goes on if `holds` and all provisos do, and else runs the original nests.
    fn require(&mut self, holds: IntValue<'ctx>, outcome: Outcome, words: String) -> Built<()> {
        let provisos = std::mem::take(&mut self.provisos);
        let holds = provisos.into_iter().try_fold(holds, |all, proviso| self.builder.build_and(all, proviso, ""))?;
        let (failed, passed) = (self.block("tessel.failed"), self.block("tessel.guard"));
        let branch = self.builder.build_conditional_branch(holds, passed, failed)?;
        if outcome == Outcome::Size {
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

    fn stages(&mut self, guard: &Guard, size: &Cond) -> Built<()> {
        for step in guard.steps(self.bindings, size) {
            match step {
                Step::Test { holds, is_size, loaded } => {
                    let outcome = match (is_size, loaded) {
                        (true, _) => Outcome::Size,
                        (false, false) => Outcome::Parameters,
                        (false, true) => Outcome::Loads,
                    };
                    let passes = self.cond(&holds)?;
                    self.require(passes, outcome, spell(self.bindings, &holds))?;
                }
                Step::Fetch(Fetch::Hoisted { value, when }) => self.hoist(*value, when)?,
                Step::Fetch(Fetch::Uniform(uniform)) => self.inspect_uniform(uniform)?,
            }
        }
        for &(later, earlier) in &guard.reloads {
            let is_own = self.bindings.invariants.contains_key(&later);
            let (later, earlier) = (if is_own { self.copy(later)? } else { later }, self.value(earlier)?);
            let same = self.compare(IntPredicate::EQ, self.as_number(later, true)?, self.as_number(earlier, true)?)?;
            self.require(same, Outcome::Loads, "what the nest loads again has not changed".into())?;
        }
        for &(a, b) in &guard.disjoint {
            self.require_disjoint(&guard.ranges[a], &guard.ranges[b])?;
        }
        if guard.ranges.iter().any(|range| range.rows.is_some()) {
            self.require_disjoint_rows(&guard.ranges)?;
        }
        guard.scans.iter().try_for_each(|scan| self.require_fact(scan))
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

    fn require_disjoint(&mut self, a: &Range, b: &Range) -> Built<()> {
        let ([a_start, a_end], [b_start, b_end]) = (self.ends(a)?, self.ends(b)?);
        let (before, after) =
            (self.compare(IntPredicate::SLE, a_end, b_start)?, self.compare(IntPredicate::SLE, b_end, a_start)?);
        let apart = self.builder.build_or(before, after, "")?;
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
