//! Detection: which nests follow each other on the path where loops have work to do.

mod expect;
pub(crate) mod foreign;
mod helpers;
mod part;
pub(crate) mod screen;
mod walk;

use std::collections::HashSet;

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::debug::Place;
use tessel_llvm::ir::Block;

pub(crate) use expect::{connective, is_descriptor_stride, is_remainder, steers};
pub use helpers::{Helper, helper_calls};
pub(crate) use part::Part;
pub use screen::{is_openmp_share, is_opted_out, objection};

use crate::DONE_HINT;

/// The loop that directly holds something, or `None` outside the loops in question.
pub(crate) type Scope = Option<BlockId>;

/// A function's control flow. It is out of date once a guard has been connected.
pub struct Survey<'ctx> {
    pub function: FunctionValue<'ctx>,
    pub(crate) cfg: Cfg,
    /// The blocks that end in a panic, an abort or a throw, whichever way they go.
    doomed: Vec<bool>,
    /// For a header, the levels of loops in its nest.
    heights: Vec<usize>,
    /// The edges on the expected paths from the entry, in a function that has a nest.
    usual: HashSet<(BlockId, BlockId)>,
}

/// Nests that run one after the other, by their outermost headers. It outlives the survey that found it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chain(pub Vec<Block>);

impl<'ctx> Survey<'ctx> {
    /// `None` for a function without loops.
    pub fn of(function: FunctionValue<'ctx>) -> Option<Self> {
        let cfg = Cfg::of(function)?;
        let mut heights = vec![0; cfg.blocks().len()];
        for header in cfg.blocks().filter(|&block| cfg.is_header(block)) {
            for (below, around) in cfg.loops_around(header).enumerate() {
                heights[around.0] = heights[around.0].max(below + 1);
            }
        }
        let mut survey = Self { function, doomed: expect::doomed(&cfg), cfg, heights, usual: HashSet::new() };
        for block in survey.cfg.blocks().take(if survey.has_nest() { usize::MAX } else { 0 }) {
            if block.0 == 0 || survey.cfg.predecessors(block).iter().any(|&from| survey.usual.contains(&(from, block)))
            {
                survey.usual.extend(survey.expected_successors(block, None).into_iter().map(|to| (block, to)));
            }
        }
        Some(survey)
    }

    /// Whether any loop is within another.
    pub fn has_nest(&self) -> bool {
        self.heights.iter().any(|&height| height > 1)
    }

    /// The levels of loops in a nest.
    pub fn depth(&self, header: Block) -> usize {
        self.heights[self.id(header).0]
    }

    pub fn place(&self, header: Block) -> Option<Place> {
        self.cfg.loop_start(self.id(header))
    }

    /// Shorter chains: those before, at and after the block of an obstacle, or else two halves.
    pub fn cut(&self, chain: &Chain, obstacle: Option<Block>) -> Vec<Chain> {
        let nests = &chain.0;
        let ends = match obstacle.and_then(|block| self.cfg.id(block)) {
            Some(block) => match nests.iter().position(|&nest| self.cfg.contains(self.id(nest), block)) {
                Some(at) => [at, at + 1],
                None => [nests.iter().filter(|&&nest| self.id(nest) < block).count().clamp(1, nests.len() - 1); 2],
            },
            None => [nests.len() / 2; 2],
        };
        let parts = [&nests[..ends[0]], &nests[ends[0]..ends[1]], &nests[ends[1]..]];
        parts.into_iter().filter(|part| !part.is_empty()).map(|part| Chain(part.to_vec())).collect()
    }

    pub(crate) fn id(&self, block: Block) -> BlockId {
        self.cfg.id(block).expect("a chain's blocks stay reachable")
    }

    pub(crate) fn is_doomed(&self, block: BlockId) -> bool {
        self.doomed[block.0]
    }

    pub(crate) fn hints(&self, header: BlockId) -> Vec<String> {
        self.cfg.latches(header).flat_map(|latch| self.cfg.block(latch).terminator().loop_hints()).collect()
    }

    fn is_done(&self, header: BlockId) -> bool {
        self.hints(header).iter().any(|hint| hint == DONE_HINT || hint == "llvm.loop.isvectorized")
    }

    /// Where a nest is expected to continue: at the exit that comes last in an iteration.
    pub(crate) fn exit_of(&self, header: BlockId, scope: Scope) -> Option<BlockId> {
        let own = self.cfg.members(header).iter().rev().filter(|&&block| self.cfg.loop_of(block) == Some(header));
        own.flat_map(|&block| self.expected_successors(block, scope)).find(|&target| !self.cfg.contains(header, target))
    }
}
