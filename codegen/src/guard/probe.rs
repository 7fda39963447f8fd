//! The start of a guard alone, for a profile: it finds the sizes of a call, whether or not the new code then runs.

use inkwell::values::{FunctionValue, PointerValue};
use tessel_llvm::edit;
use tessel_llvm::ir::Block;
use tessel_model::arith::{Cond, Int};
use tessel_scop::Lifted;

use super::{Built, Emitter};
use crate::counters::Outcome;
use crate::platform::Platform;

/// Where a probe stores the sizes, and where it goes on.
pub(crate) struct Probe<'a, 'ctx> {
    pub sizes: &'a [Int],
    /// Room for that many 64-bit integers.
    pub out: PointerValue<'ctx>,
    /// The block that enters the original nests.
    pub fallback: Block,
    pub found: Block,
    /// For a call that breaks what the sizes' own loads rely on.
    pub not_found: Block,
}

/// Returns the probe's first block.
pub(crate) fn probe<'ctx>(host: FunctionValue<'ctx>, lifted: &Lifted, probe: &Probe<'_, 'ctx>) -> Built<Block> {
    let mut emitter = Emitter::new(host, &lifted.bindings, probe.fallback, Platform::of(host, false));
    let first = Block::of(emitter.here());
    emitter.steps(lifted.guard.steps(&lifted.bindings, &Cond::TRUE))?;
    for (size, index) in probe.sizes.iter().zip(0..) {
        let value = emitter.int(size)?;
        emitter.builder.build_store(emitter.offset(probe.out, emitter.number(8 * index))?, value)?;
    }
    emitter.settle(Outcome::Parameters)?;
    emitter.builder.build_unconditional_branch(probe.found.as_basic())?;
    emitter.failures.iter().for_each(|(failed, _)| edit::redirect(Block::of(*failed), probe.not_found));
    Ok(first)
}
