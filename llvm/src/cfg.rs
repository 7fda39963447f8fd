//! A snapshot of a function's control flow: its dominator tree and its loops.

use std::collections::HashMap;

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

use crate::debug::Place;
use crate::ir::Block;

/// A reachable block, by its position in reverse post-order. A loop is known by its header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub usize);

pub struct Cfg {
    facts: Vec<Facts>,
    ids: HashMap<Block, BlockId>,
    successors: Vec<Vec<BlockId>>,
    predecessors: Vec<Vec<BlockId>>,
    /// For a header, the blocks of its loop.
    members: Vec<Vec<BlockId>>,
}

#[repr(C)]
struct Facts {
    block: Block,
    loop_start: LLVMMetadataRef,
    dominator: i32,
    innermost_loop: i32,
    outer_loop: i32,
    enter: u32,
    leave: u32,
}

fn id(position: i32) -> Option<BlockId> {
    usize::try_from(position).ok().map(BlockId)
}

impl Cfg {
    /// `None` for a function without loops.
    pub fn of(function: FunctionValue) -> Option<Self> {
        let room = function.count_basic_blocks() as usize;
        if room < 2 {
            return None;
        }
        let mut facts: Vec<Facts> = Vec::with_capacity(room);
        // SAFETY: there is room for every block, and the shim says how many entries it has filled.
        unsafe {
            let count = tessel_control_flow(function.as_value_ref(), facts.as_mut_ptr());
            facts.set_len(count);
        }
        (!facts.is_empty()).then(|| Self::new(facts))
    }

    fn new(facts: Vec<Facts>) -> Self {
        let ids: HashMap<_, _> = facts.iter().enumerate().map(|(at, facts)| (facts.block, BlockId(at))).collect();
        let targets = |facts: &Facts| facts.block.successors().iter().map(|block| ids[block]).collect();
        let successors = facts.iter().map(targets).collect();
        let empty = vec![Vec::new(); facts.len()];
        let mut cfg = Self { facts, ids, successors, predecessors: empty.clone(), members: empty };
        for block in cfg.blocks() {
            for target in &cfg.successors[block.0] {
                if cfg.predecessors[target.0].last() != Some(&block) {
                    cfg.predecessors[target.0].push(block);
                }
            }
            for header in cfg.loops_around(block).collect::<Vec<_>>() {
                cfg.members[header.0].push(block);
            }
        }
        cfg
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.facts.len()).map(BlockId)
    }

    pub fn block(&self, id: BlockId) -> Block {
        self.facts[id.0].block
    }

    /// `None` for an unreachable block, or one that is newer than the snapshot.
    pub fn id(&self, block: Block) -> Option<BlockId> {
        self.ids.get(&block).copied()
    }

    /// In the order of [`Block::successors`].
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.0]
    }

    /// Each once.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.0]
    }

    pub fn dominator(&self, block: BlockId) -> Option<BlockId> {
        id(self.facts[block.0].dominator)
    }

    pub fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        let (upper, lower) = (&self.facts[upper.0], &self.facts[lower.0]);
        upper.enter <= lower.enter && lower.leave <= upper.leave
    }

    pub fn loop_of(&self, block: BlockId) -> Option<BlockId> {
        id(self.facts[block.0].innermost_loop)
    }

    pub fn outer_loop(&self, header: BlockId) -> Option<BlockId> {
        id(self.facts[header.0].outer_loop)
    }

    /// Innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.loop_of(block), |&header| self.outer_loop(header))
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.loop_of(block) == Some(block)
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.loops_around(block).any(|around| around == header)
    }

    /// The blocks of a loop and of the loops in it, in order.
    pub fn members(&self, header: BlockId) -> &[BlockId] {
        &self.members[header.0]
    }

    pub fn latches(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors(header).iter().copied().filter(move |&block| self.contains(header, block))
    }

    /// Where a loop starts in the source.
    pub fn loop_start(&self, header: BlockId) -> Option<Place> {
        // SAFETY: the shim gave null or a DILocation.
        unsafe { Place::from_raw(self.facts[header.0].loop_start) }
    }
}

unsafe extern "C" {
    fn tessel_control_flow(function: LLVMValueRef, facts: *mut Facts) -> usize;
}
