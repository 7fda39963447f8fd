//! Memory for the plan's temporaries: a little in the frame, and the rest in one block of scratch memory.

use tessel_llvm::emit::{IntPredicate, Opcode, Touch, Ty, Val};
use tessel_loops::{Program, Scratch};

use super::Body;
use super::threads::{Team, is_parallel};
use crate::scratch::{LINE, STACK_BYTES, Source};

pub(super) const PLAIN: Touch = Touch { align: 4, scopes: None };
/// A temporary of so many cells may end up in registers, and is cleared without a loop.
const FEW_CELLS: u64 = 64;

/// Each temporary, with its number of cells if it goes in the frame.
fn placement(plan: &Program) -> Vec<(&Scratch, Option<u64>)> {
    let mut left = STACK_BYTES as u64;
    let place = |scratch: &Scratch| {
        let cells = constant_cells(scratch)?;
        left = left.checked_sub(frame_bytes(plan, scratch, cells))?;
        Some(cells)
    };
    plan.scratch.iter().zip(plan.scratch.iter().map(place)).collect()
}

fn constant_cells(scratch: &Scratch) -> Option<u64> {
    scratch.extents.iter().try_fold(1u64, |cells, extent| cells.checked_mul(extent.as_constant()? as u64))
}

/// A scalar takes none.
fn frame_bytes(plan: &Program, scratch: &Scratch, cells: u64) -> u64 {
    if scratch.extents.is_empty() { 0 } else { cells.saturating_mul(plan.scop[scratch.array].element.bytes() as u64) }
}

fn spare_frame_bytes(plan: &Program) -> i64 {
    let in_frame = placement(plan).into_iter().filter_map(|(scratch, cells)| Some(frame_bytes(plan, scratch, cells?)));
    STACK_BYTES - in_frame.sum::<u64>() as i64
}

/// The most that the block may have.
fn room(plan: &Program, source: Source) -> i64 {
    if source == Source::Stack { spare_frame_bytes(plan) } else { source.most_bytes() }
}

/// Whether there is room for the temporaries whose sizes are constant.
pub(super) fn may_fit(plan: &Program, source: Source) -> bool {
    let in_block = placement(plan).into_iter().filter(|(_, cells)| cells.is_none());
    let bytes = in_block.filter_map(|(scratch, _)| Some(frame_bytes(plan, scratch, constant_cells(scratch)?)));
    bytes.fold(0, u64::saturating_add) <= room(plan, source) as u64
}

impl Body<'_, '_> {
    /// Emits the whole function: `work` between taking and releasing the scratch memory.
    pub(super) fn with_scratch(&mut self, work: impl FnOnce(&mut Self)) {
        let (shared, private) = (self.block_bytes(false), self.block_bytes(true));
        let threads = if is_parallel(self.plan) { self.team_size(shared, private) } else { self.ir.i64(1) };
        let needs_block = placement(self.plan).iter().any(|(_, cells)| cells.is_none());
        let block = needs_block.then(|| self.take_block(self.ir.add(shared, self.ir.mul(private, threads))));
        let start = block.unwrap_or(self.ir.pointer().zero());
        let own = self.ir.offset(start, shared);
        self.place(false, start);
        self.place(true, own);
        self.team = Some(Team { threads, scratch: own });
        work(self);
        self.ir.locate(None);
        if let Some(block) = block {
            self.host.platform.scratch.give(&self.ir, self.host.function, block);
        }
        self.ir.finish(Some(self.ir.int(1).constant(1)));
    }

    /// The threads that are asked for, or as many as have room for their private temporaries.
    fn team_size(&self, shared: Val, private: Val) -> Val {
        let ir = &self.ir;
        let at_least_one = |value: Val| ir.intrinsic("llvm.smax", &[value.ty()], &[value, ir.i64(1)]);
        let left = ir.sub(ir.i64(room(self.plan, self.host.platform.scratch)), shared);
        let fitting = at_least_one(ir.binary(Opcode::LLVMSDiv, left, at_least_one(private)));
        ir.intrinsic("llvm.smin", &[fitting.ty()], &[self.most_threads(), fitting])
    }

    /// Stores zeros in so many cells of `size` bytes. A `memset` might become a call.
    pub(super) fn clear(&self, slot: Val, ty: Ty, size: u64, cells: u64) {
        let ir = &self.ir;
        let store = |ty: Ty, offset: Val| {
            ir.store(ty.zero(), ir.offset(slot, offset), Touch { align: size as u32, scopes: None });
        };
        let per_line = LINE as u64 / size;
        let lines = if cells <= FEW_CELLS { 0 } else { cells / per_line };
        if lines > 0 {
            let [before, each, after] = [ir.here(), ir.label(c"clear"), ir.label(c"cleared")];
            ir.jump(each);
            ir.enter(each);
            let offset = ir.phi(ir.int(64));
            store(ty.times(per_line as usize), offset);
            let next = ir.add(offset, ir.i64(LINE));
            ir.incoming(offset, ir.i64(0), before);
            ir.incoming(offset, next, each);
            ir.close_loop(ir.branch(
                ir.compare(IntPredicate::LLVMIntSLT, next, ir.i64(lines as i64 * LINE)),
                each,
                after,
            ));
            ir.enter(after);
        }
        (lines * per_line..cells).for_each(|cell| store(ty, ir.i64((cell * size) as i64)));
    }

    /// Gives the shared or the private temporaries their bases. Those in the block follow `start`.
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
                    self.clear(slot, self.cell_type(scratch.array), size, cells);
                    slot
                }
                None => {
                    let next = self.ir.offset(start, self.bytes(scratch));
                    std::mem::replace(&mut start, next)
                }
            });
        }
    }

    pub(super) fn block_bytes(&self, private: bool) -> Val {
        let in_block =
            placement(self.plan).into_iter().filter(|(scratch, cells)| scratch.private == private && cells.is_none());
        in_block.fold(self.ir.i64(0), |sum, (scratch, _)| self.ir.add(sum, self.bytes(scratch)))
    }

    /// In whole cache lines. Sizes saturate just above the limit, so that none overflows.
    fn bytes(&self, scratch: &Scratch) -> Val {
        let ir = &self.ir;
        let too_many = ir.i64(self.host.platform.scratch.most_bytes() + 1);
        let capped = |value: Val| ir.intrinsic("llvm.umin", &[value.ty()], &[value, too_many]);
        let size = ir.i64(self.plan.scop[scratch.array].element.bytes() as i64);
        let bytes = scratch.extents.iter().fold(size, |bytes, extent| capped(ir.mul(bytes, capped(self.int(extent)))));
        ir.and(ir.add(bytes, ir.i64(LINE - 1)), ir.i64(-LINE))
    }

    /// Returns false from the function unless the block can be had.
    fn take_block(&self, bytes: Val) -> Val {
        let (ir, null) = (&self.ir, self.ir.pointer().zero());
        let block = self.host.platform.scratch.take(ir, self.host.function, bytes, spare_frame_bytes(self.plan));
        let (failed, granted) = (ir.label(c"no_scratch"), ir.label(c"scratch"));
        tessel_llvm::emit::mark_rare(ir.branch(ir.compare(IntPredicate::LLVMIntEQ, block, null), failed, granted));
        ir.enter(failed);
        ir.finish(Some(ir.int(1).zero()));
        ir.enter(granted);
        block
    }
}
