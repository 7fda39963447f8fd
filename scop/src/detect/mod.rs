//! Detection: which nests follow each other on the path where loops have work to do.

mod expect;
pub(crate) mod screen;

use std::collections::HashSet;

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::{BlockId, Cfg};
use tessel_llvm::debug::Place;
use tessel_llvm::ir::Block;

pub(crate) use expect::{connective, is_descriptor_stride, is_remainder, steers};
pub use screen::{is_openmp_share, is_opted_out, objection};

use crate::{DONE_HINT, limits};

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

    /// The chains directly within the loop that has this header, or within the function.
    pub fn chains(&self, within: Option<Block>) -> Vec<Chain> {
        let scope = within.map(|header| self.id(header));
        let blocks: Vec<_> =
            scope.map_or_else(|| self.cfg.blocks().collect(), |header| self.cfg.members(header).to_vec());
        let mut hot = HashSet::from([blocks[0]]);
        for &block in &blocks {
            if hot.contains(&block) {
                hot.extend(self.expected_successors(block, scope));
            }
        }
        let is_nest = |&block: &BlockId| self.cfg.is_header(block) && self.cfg.outer_loop(block) == scope;
        let nests: Vec<_> = blocks.into_iter().filter(is_nest).collect();
        let mut taken: HashSet<_> =
            nests.iter().copied().filter(|&nest| self.is_done(nest) || self.is_spare(nest, &nests, &hot)).collect();
        let mut chains = Vec::new();
        for &first in &nests {
            let following = std::iter::successors(Some(first), |&nest| self.next_nest(nest, scope, &hot));
            let chain: Vec<_> = following.take(limits::NESTS).take_while(|&nest| taken.insert(nest)).collect();
            if !chain.is_empty() {
                chains.push(Chain(chain.into_iter().map(|nest| self.cfg.block(nest)).collect()));
            }
        }
        chains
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

    /// Whether a nest is a clone for degenerate sizes: off the expected path, which has a nest at least as deep.
    fn is_spare(&self, nest: BlockId, nests: &[BlockId], hot: &HashSet<BlockId>) -> bool {
        let mut above = std::iter::successors(Some(nest), |&block| self.cfg.dominator(block));
        let Some(fork) = above.find(|block| hot.contains(block)).filter(|&fork| fork != nest) else { return false };
        nests.iter().any(|&other| {
            self.cfg.dominates(fork, other)
                && hot.contains(&other)
                && self.heights[other.0] + self.transfers(other) >= self.heights[nest.0]
        })
    }

    /// 1 if LLVM has turned a loop of this nest into a call.
    fn transfers(&self, nest: BlockId) -> usize {
        let mut instructions = self.cfg.members(nest).iter().flat_map(|&block| self.cfg.block(block).instructions());
        instructions.any(|value| screen::Transfer::of(value).is_some()).into()
    }

    /// The nest that every expected path leads to next, if nothing on the way has an effect that cannot be modelled.
    fn next_nest(&self, nest: BlockId, scope: Scope, hot: &HashSet<BlockId>) -> Option<BlockId> {
        let (mut last, mut block) = (nest, self.exit_of(nest, scope)?);
        loop {
            let from_elsewhere = |&from: &BlockId| {
                let on_the_way = from == last || self.cfg.contains(last, from) || self.cfg.contains(block, from);
                !on_the_way && hot.contains(&from) && self.expected_successors(from, scope).contains(&block)
            };
            if block <= last || self.cfg.predecessors(block).iter().any(from_elsewhere) {
                return None;
            }
            if self.cfg.is_header(block) {
                return (self.cfg.outer_loop(block) == scope).then_some(block);
            }
            if self.cfg.loop_of(block) != scope || !screen::may_join_nests(self.cfg.block(block)) {
                return None;
            }
            let [next] = self.expected_successors(block, scope)[..] else { return None };
            (last, block) = (block, next);
        }
    }

    /// Where a nest is expected to continue: at the exit that comes last in an iteration.
    pub(crate) fn exit_of(&self, header: BlockId, scope: Scope) -> Option<BlockId> {
        let own = self.cfg.members(header).iter().rev().filter(|&&block| self.cfg.loop_of(block) == Some(header));
        own.flat_map(|&block| self.expected_successors(block, scope)).find(|&target| !self.cfg.contains(header, target))
    }
}
