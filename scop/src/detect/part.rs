//! The part of a nest that can be modelled, where the rest has effects that the model lacks.

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Block, Effects, Opcode, Value};

use super::Survey;
use super::screen::{self, Life, Transfer};

/// A nest with more loops around its kernels is taken from further inside.
const MOST_LOOPS_AROUND: usize = 2;

#[derive(Debug, Clone)]
pub struct Part {
    /// The loops around the kernels, outermost first.
    pub around: Vec<BlockId>,
    /// The inner nests that the model describes, in program order.
    pub kernels: Vec<BlockId>,
    /// The kernel is the update of an elimination, and runs later than in the source. Other kernels run earlier.
    pub is_deferred: bool,
}

impl Survey<'_> {
    /// The deepest inner nests that only compute scalars, such as dot products, if no other loop is deeper.
    pub(crate) fn pure_part(&self, nest: BlockId) -> Option<Part> {
        let (cfg, scope) = (&self.cfg, self.cfg.outer_loop(nest));
        let blocks: Vec<_> = self.expected_blocks(nest, scope).map(|block| self.id(block)).collect();
        let is_pure = |header: BlockId| {
            let own = blocks.iter().filter(|&&block| cfg.contains(header, block));
            own.map(|&block| cfg.block(block)).flat_map(Block::instructions).all(has_no_effect)
        };
        let level = |header: BlockId| cfg.loops_around(header).take_while(|&around| Some(around) != scope).count();
        let headers = || blocks.iter().copied().filter(|&block| cfg.is_header(block));
        let is_kernel = |&header: &BlockId| {
            header != nest && is_pure(header) && cfg.outer_loop(header).is_some_and(|parent| !is_pure(parent))
        };
        let most_levels = headers().map(level).max()?;
        let is_deepest =
            |&kernel: &BlockId| headers().any(|own| level(own) == most_levels && cfg.contains(kernel, own));
        let parent = cfg.outer_loop(headers().filter(is_kernel).find(is_deepest)?)?;
        let mut around: Vec<_> = cfg.loops_around(parent).take(level(parent)).collect();
        around.reverse();
        let kernels = headers().filter(is_kernel).filter(|&kernel| cfg.outer_loop(kernel) == Some(parent)).collect();
        (around.len() <= MOST_LOOPS_AROUND).then_some(Part { around, kernels, is_deferred: false })
    }

    /// The one loop that is three deep in a nest, if its only effect is one store.
    pub(crate) fn update_part(&self, nest: BlockId) -> Option<Part> {
        let (cfg, scope) = (&self.cfg, self.cfg.outer_loop(nest));
        let blocks = self.expected_blocks(nest, scope).map(|block| self.id(block));
        let is_third = |&block: &BlockId| cfg.is_header(block) && cfg.loops_around(block).nth(2) == Some(nest);
        let [kernel] = blocks.filter(is_third).collect::<Vec<_>>()[..] else { return None };
        let own = cfg.members(kernel).iter().flat_map(|&block| cfg.block(block).instructions());
        let [store] = own.filter(|&value| !has_no_effect(value)).collect::<Vec<_>>()[..] else { return None };
        let around = vec![nest, cfg.outer_loop(kernel)?];
        (self.heights[nest.0] == 3 && store.is(Opcode::Store)).then(|| Part {
            around,
            kernels: vec![kernel],
            is_deferred: true,
        })
    }
}

fn has_no_effect(value: Value) -> bool {
    screen::instruction(value).is_ok()
        && !value.is(Opcode::Store)
        && Transfer::of(value).is_none()
        && Life::of(value).is_none()
        && !(value.is(Opcode::Call) && screen::effects(value) == Effects::Errno)
}
