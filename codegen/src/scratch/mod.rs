//! Scratch memory that may be taken wherever the source could run: in a signal handler, in an allocator, in the child
//! of a `fork`. Taking it never waits, never calls `malloc`, and leaves `errno` alone. It may fail, and then the
//! original nest runs.

mod mapping;
mod pool;

use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Emitter, IntPredicate, Val};

pub use mapping::Mapper;

/// The alignment of every block: a cache line.
pub(crate) const LINE: i64 = 64;
/// The most scratch memory in one frame.
pub(crate) const STACK_BYTES: i64 = 4096;

/// Where scratch memory comes from when it is too large for the frame, or of a size that is not constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The reserve, and else pages from the kernel, which are kept for the next call.
    Mapped(Mapper),
    /// A few static blocks, which all nests of an executable or a shared library take turns with.
    Reserve,
    /// What is left of [`STACK_BYTES`]. It is for targets on which static memory is dear, and may have no atomics.
    Stack,
}

impl Source {
    pub fn most_bytes(self) -> i64 {
        match self {
            Self::Mapped(_) => 1 << 29,
            Self::Reserve => pool::RESERVE_BLOCK_BYTES,
            Self::Stack => STACK_BYTES,
        }
    }

    /// Emits code that gives an aligned block of `bytes`, or null. The frame has `stack_bytes` to spare.
    pub(crate) fn take(self, ir: &Emitter, host: FunctionValue, bytes: Val, stack_bytes: i64) -> Val {
        if self != Self::Stack {
            return ir.call(pool::taker(host, self), &[bytes]);
        }
        let block = ir.slot(ir.int(8), stack_bytes as u64, LINE as u32);
        ir.select(ir.compare(IntPredicate::LLVMIntULE, bytes, ir.i64(stack_bytes)), block, ir.pointer().zero())
    }

    /// Emits code that gives back a block, which is not null.
    pub(crate) fn give(self, ir: &Emitter, host: FunctionValue, block: Val) {
        if self != Self::Stack {
            ir.call(pool::giver(host, self), &[block]);
        }
    }
}
