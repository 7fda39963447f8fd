//! The blocks that calls take turns with: `tessel.scratch.take` and `tessel.scratch.give`.
//!
//! A *slot* is a cache line with a lock. The reserve has a few, each followed by its static block. The table of
//! mappings has many, each of which keeps the pages that it has mapped. Both exist once in an executable or a shared
//! library. The line ahead of every block names its slot.
//!
//! Nobody waits for a lock: a caller tries the next slot, and after the last it goes without. So a signal handler may
//! interrupt a holder, and the child of a `fork` merely lacks the slots that other threads held.
//!
//! A lock holds its holder's stack pointer. No two live calls have the same, so a caller that finds its own there
//! takes over from one that a handler's `longjmp` cut short. At worst a slot is lost, and nothing grows.

use inkwell::AddressSpace;
use inkwell::values::FunctionValue;
use tessel_llvm::edit;
use tessel_llvm::emit::{IntPredicate, Opcode, Touch, Val};

use super::{LINE, Mapper, Source};
use crate::functions;
use crate::routine::{self, Cell, Routine};

pub(super) const RESERVE_BLOCK_BYTES: i64 = 256 << 10;
const LEAST_MAPPED_BYTES: i64 = 64 << 10;
/// A larger mapping goes back to the kernel after each call, as it would from the C library's `free`.
const MOST_KEPT_BYTES: i64 = 40 << 20;

/// Objects from different releases share the tables by these names, so a change of layout needs new ones.
const RESERVE: Table = Table { name: "tessel.scratch.reserve.1", slots: 8, stride: LINE + RESERVE_BLOCK_BYTES };
const MAPPINGS: Table = Table { name: "tessel.scratch.mappings.1", slots: 256, stride: LINE };

/// Offsets in a slot, after the lock: its pages, and the bytes in them after the first line. The reserve has none.
const PAGES: i64 = 8;
const CAPACITY: i64 = 16;
/// The offset in the line ahead of a block.
const OWNER: i64 = 24;
const ATOMIC: Touch = Touch { align: 8, scopes: None };

struct Table {
    name: &'static str,
    /// A power of two.
    slots: i64,
    stride: i64,
}

#[derive(Clone, Copy)]
struct Slot<'a, 'ctx> {
    code: &'a Routine<'ctx>,
    /// Null for no slot.
    address: Val,
}

/// `ptr (i64 bytes)`, which gives a block or null.
pub(super) fn taker(host: FunctionValue, source: Source) -> FunctionValue {
    let context = host.get_type().get_context();
    let ty = context.ptr_type(AddressSpace::default()).fn_type(&[context.i64_type().into()], false);
    routine::shared(host, &name("take", source), ty, |code| {
        let (bytes, none) = (code.argument(0), code.pointer().zero());
        code.return_if(code.compare(IntPredicate::LLVMIntUGT, bytes, code.i64(source.most_bytes())), Some(none));
        let block = match source {
            Source::Mapped(mapper) => take_any(code, host, mapper, bytes),
            _ => take_reserved(code),
        };
        code.finish(Some(block));
    })
}

/// `void (ptr block)`
pub(super) fn giver(host: FunctionValue, source: Source) -> FunctionValue {
    let context = host.get_type().get_context();
    let ty = context.void_type().fn_type(&[context.ptr_type(AddressSpace::default()).into()], false);
    routine::shared(host, &name("give", source), ty, |code| {
        let owner = code.cell(code.pointer(), code.offset(code.argument(0), code.i64(OWNER - LINE)));
        let slot = Slot { code, address: owner.get() };
        if let Source::Mapped(mapper) = source {
            code.when(code.less(code.i64(MOST_KEPT_BYTES), slot.capacity()), || slot.unmap(mapper));
        }
        slot.unlock();
        code.finish(None);
    })
}

fn name(action: &str, source: Source) -> String {
    format!("tessel.scratch.{action}{}", if source == Source::Reserve { ".reserved" } else { "" })
}

fn take_reserved(code: &Routine) -> Val {
    let block = code.variable(code.pointer().zero());
    let slot = RESERVE.lock_any(code, thread_number(code));
    code.when(slot.exists(), || block.set(slot.lend(slot.address)));
    block.get()
}

/// Prefers pages that are there already, and then the reserve. So a program with few threads and small blocks makes no
/// system call, and one with many threads soon has each on a slot of its own.
fn take_any<'ctx>(code: &Routine<'ctx>, host: FunctionValue<'ctx>, mapper: Mapper, bytes: Val) -> Val {
    let none = code.pointer().zero();
    let is_small = code.at_most(bytes, code.i64(RESERVE_BLOCK_BYTES));
    // Calls with small blocks are short, and must not contend for a lock. Large blocks crowd into the first slots,
    // so that no more of them are kept than were ever in use at once.
    let slot = MAPPINGS.lock_any(code, code.select(is_small, thread_number(code), code.i64(0)));
    code.return_if(code.is_zero(slot.address), Some(none));
    code.when(code.at_most(slot.capacity(), bytes), || {
        code.when(is_small, || {
            let reserved = take_reserved(code);
            code.when(code.is_set(reserved), || slot.unlock());
            code.return_if(code.is_set(reserved), Some(reserved));
        });
        code.store_release(code.int(32).constant(1), unmap_at_exit(code, host, mapper), ATOMIC);
        slot.remap(mapper, bytes);
        let failed = code.is_zero(slot.capacity());
        code.when(failed, || slot.unlock());
        code.return_if(failed, Some(none));
    });
    slot.lend(slot.pages().get())
}

/// Adds the function that returns the pages when their library is unloaded, and gives the flag that switches it on.
///
/// It keeps the locks, so that a later destructor cannot map pages again.
fn unmap_at_exit<'ctx>(taker: &Routine<'ctx>, host: FunctionValue<'ctx>, mapper: Mapper) -> Val {
    let has_mapped = taker.static_word(c"tessel.scratch.has_mapped");
    routine::define(functions::add_at_exit(host, "tessel.scratch.unmap"), |code| {
        code.return_if(code.is_zero(code.load_acquire(code.int(32), has_mapped, ATOMIC)), None);
        // No stack pointer is odd.
        let nobody = code.size_type().constant(1);
        code.for_each(code.i64(0), code.i64(MAPPINGS.slots), |index| {
            let slot = MAPPINGS.slot(code, index);
            code.when(code.replace_zero(slot.address, nobody), || slot.unmap(mapper));
        });
        code.finish(None);
    });
    has_mapped
}

fn stack_pointer(code: &Routine) -> Val {
    code.cast(Opcode::LLVMPtrToInt, code.intrinsic("llvm.stacksave", &[code.pointer()], &[]), code.size_type())
}

/// A hash of the place of the stack, which mostly stays the same in one thread and differs between two.
fn thread_number(code: &Routine) -> Val {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9;
    let word = code.int(32);
    let region = code.binary(Opcode::LLVMLShr, stack_pointer(code), code.size_type().constant(16));
    let mixed = code.mul(code.resize(region, word), word.constant(GOLDEN_RATIO));
    code.resize(code.binary(Opcode::LLVMLShr, mixed, word.constant(24)), code.int(64))
}

impl Table {
    fn slot<'a, 'ctx>(&self, code: &'a Routine<'ctx>, index: Val) -> Slot<'a, 'ctx> {
        let table = edit::shared_zeros(code.function(), self.name, (self.slots * self.stride) as u64, LINE as u32);
        Slot { code, address: code.element(Val::of(table), code.and(index, code.i64(self.slots - 1)), self.stride) }
    }

    /// Locks the first slot that is free, from the index `first` on and round the end.
    fn lock_any<'a, 'ctx>(&self, code: &'a Routine<'ctx>, first: Val) -> Slot<'a, 'ctx> {
        let (found, tried) = (code.variable(code.pointer().zero()), code.variable(code.i64(0)));
        let this_call = stack_pointer(code);
        code.repeat_while(
            || code.and(code.is_zero(found.get()), code.less(tried.get(), code.i64(self.slots))),
            || {
                let lock = self.slot(code, code.add(first, tried.get())).address;
                let holder = code.load_acquire(code.size_type(), lock, ATOMIC);
                code.when(code.equal(holder, this_call), || found.set(lock));
                code.when(code.is_zero(holder), || code.when(code.replace_zero(lock, this_call), || found.set(lock)));
                tried.add(code.i64(1));
            },
        );
        Slot { code, address: found.get() }
    }
}

impl<'a, 'ctx> Slot<'a, 'ctx> {
    fn exists(self) -> Val {
        self.code.is_set(self.address)
    }

    fn field(self, offset: i64) -> Val {
        self.code.offset(self.address, self.code.i64(offset))
    }

    fn pages(self) -> Cell<'a, 'ctx> {
        self.code.cell(self.code.pointer(), self.field(PAGES))
    }

    fn capacity(self) -> Val {
        self.code.cell(self.code.int(64), self.field(CAPACITY)).get()
    }

    /// The capacity is set last and cleared first, so that a `longjmp` never leaves it without its pages.
    fn set_capacity(self, bytes: Val) {
        self.code.store_release(bytes, self.field(CAPACITY), ATOMIC);
    }

    fn unlock(self) {
        self.code.store_release(self.code.size_type().zero(), self.address, ATOMIC);
    }

    /// The block that follows the line at `start`.
    fn lend(self, start: Val) -> Val {
        let code = self.code;
        code.cell(code.pointer(), code.offset(start, code.i64(OWNER))).set(self.address);
        code.offset(start, code.i64(LINE))
    }

    fn unmap(self, mapper: Mapper) {
        let (code, capacity) = (self.code, self.capacity());
        code.when(code.is_set(capacity), || {
            self.set_capacity(code.i64(0));
            mapper.unmap(code, self.pages().get(), code.add(capacity, code.i64(LINE)));
        });
    }

    /// Makes the capacity more than `bytes`, or else zero. It grows by a quarter at least, so that it seldom has to.
    fn remap(self, mapper: Mapper, bytes: Val) {
        let code = self.code;
        self.unmap(mapper);
        let quarter = code.binary(Opcode::LLVMLShr, bytes, code.i64(2));
        let capacity = code.max(code.add(bytes, quarter), code.i64(LEAST_MAPPED_BYTES));
        let pages = mapper.map(code, code.add(capacity, code.i64(LINE)));
        self.pages().set(pages);
        self.set_capacity(code.select(code.is_set(pages), capacity, code.i64(0)));
    }
}
