//! Memory for the plan's temporaries: a little on the stack, and the rest in one block from the heap.

use tessel_llvm::emit::{IntPredicate, Touch, Val};
use tessel_loops::{Program, Scratch, Step};

use super::Body;
use super::threads::Team;

/// A nest that needs more scratch than this runs its original code.
pub const MOST_HEAP_BYTES: i64 = 1 << 29;
const MOST_STACK_BYTES: u64 = 4096;
const LINE: i64 = 64;
pub(super) const PLAIN: Touch = Touch { align: 4, scopes: None };

/// Each temporary, with its number of cells if it goes on the stack.
fn placement(plan: &Program) -> Vec<(&Scratch, Option<u64>)> {
    let mut left = MOST_STACK_BYTES;
    let place = |scratch: &Scratch| {
        let cells =
            scratch.extents.iter().try_fold(1u64, |cells, extent| cells.checked_mul(extent.as_constant()? as u64))?;
        if !scratch.extents.is_empty() {
            left = left.checked_sub(cells.saturating_mul(plan.scop[scratch.array].element.bytes() as u64))?;
        }
        Some(cells)
    };
    plan.scratch.iter().zip(plan.scratch.iter().map(place)).collect()
}

pub(super) fn needs_heap(plan: &Program) -> bool {
    placement(plan).iter().any(|(_, cells)| cells.is_none())
}

impl Body<'_, '_> {
    /// Emits the whole function: `work` between taking and releasing the scratch memory.
    pub(super) fn with_scratch(&mut self, work: impl FnOnce(&mut Self)) {
        let is_parallel =
            self.plan.steps.iter().any(|step| step.contains(&|step| matches!(step, Step::Parallel { .. })));
        let threads = if is_parallel { self.most_threads() } else { self.ir.i64(1) };
        let (shared, private) = (self.heap_bytes(false), self.heap_bytes(true));
        let block = needs_heap(self.plan).then(|| self.allocate(self.ir.add(shared, self.ir.mul(private, threads))));
        let start = block.map_or(self.ir.pointer().zero(), |block| self.ir.align_up(block, LINE));
        let own = self.ir.offset(start, shared);
        self.place(false, start);
        self.place(true, own);
        self.team = Some(Team { threads, scratch: own });
        work(self);
        self.ir.locate(None);
        if let Some(block) = block {
            self.keeping_errno(|| self.ir.call_c("free", self.ir.void(), &[block], 1));
        }
        self.ir.finish(Some(self.ir.int(1).constant(1)));
    }

    /// Gives the shared or the private temporaries their bases. Those on the heap follow `start`.
    pub(super) fn place(&mut self, private: bool, mut start: Val) {
        for (scratch, cells) in placement(self.plan).into_iter().filter(|(scratch, _)| scratch.private == private) {
            let size = self.plan.scop[scratch.array].element.bytes() as u64;
            self.bases[scratch.array.0] = Some(match cells {
                Some(cells) => {
                    let slot = self.ir.slot(
                        self.cell_type(scratch.array),
                        cells,
                        if cells == 1 { size as u32 } else { LINE as u32 },
                    );
                    self.ir.clear(slot, cells * size);
                    slot
                }
                None => {
                    let next = self.ir.offset(start, self.bytes(scratch));
                    std::mem::replace(&mut start, next)
                }
            });
        }
    }

    pub(super) fn heap_bytes(&self, private: bool) -> Val {
        let on_heap =
            placement(self.plan).into_iter().filter(|(scratch, cells)| scratch.private == private && cells.is_none());
        on_heap.fold(self.ir.i64(0), |sum, (scratch, _)| self.ir.add(sum, self.bytes(scratch)))
    }

    /// In whole cache lines. Sizes saturate just above the limit, so that none overflows.
    fn bytes(&self, scratch: &Scratch) -> Val {
        let ir = &self.ir;
        let capped = |value: Val| ir.intrinsic("llvm.umin", &[value.ty()], &[value, ir.i64(MOST_HEAP_BYTES + 1)]);
        let size = ir.i64(self.plan.scop[scratch.array].element.bytes() as i64);
        let bytes = scratch.extents.iter().fold(size, |bytes, extent| capped(ir.mul(bytes, capped(self.int(extent)))));
        ir.and(ir.add(bytes, ir.i64(LINE - 1)), ir.i64(-LINE))
    }

    /// Returns false from the function unless the block can be had.
    fn allocate(&self, bytes: Val) -> Val {
        let ir = &self.ir;
        let null = ir.pointer().zero();
        let block =
            self.only_if(ir.compare(IntPredicate::LLVMIntULE, bytes, ir.i64(MOST_HEAP_BYTES)), null, false, || {
                self.keeping_errno(|| {
                    ir.call_c("malloc", ir.pointer(), &[ir.resize(ir.add(bytes, ir.i64(LINE)), ir.size_type())], 1)
                })
            });
        let (failed, granted) = (ir.label(c"no_scratch"), ir.label(c"scratch"));
        tessel_llvm::emit::mark_rare(ir.branch(ir.compare(IntPredicate::LLVMIntEQ, block, null), failed, granted));
        ir.enter(failed);
        ir.finish(Some(ir.int(1).zero()));
        ir.enter(granted);
        block
    }

    /// The address of this thread's `errno`.
    pub(super) fn errno(&self) -> Val {
        self.ir.call_c(crate::libc::errno_getter(self.host.function), self.ir.pointer(), &[], 0)
    }

    pub(super) fn keeping_errno(&self, call: impl FnOnce() -> Val) -> Val {
        let errno = self.errno();
        let before = self.ir.load_volatile(self.ir.int(32), errno, PLAIN);
        let result = call();
        self.ir.store_volatile(before, errno, PLAIN);
        result
    }
}
