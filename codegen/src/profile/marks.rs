//! Keeps the thread's marker on the innermost nest that it is in.
//!
//! Each block belongs to one nest or to none, so a block that can be entered from another's stores its own. Outside
//! all nests that is what the function found on entry: the nest from which it was called.

use std::collections::HashMap;
use std::mem::offset_of;

use inkwell::values::FunctionValue;
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Opcode};
use tessel_profile::abi::Marker;

use super::{Built, Hooks, Region, can_watch, entering, survey};

pub(super) fn has_handlers(host: FunctionValue) -> bool {
    host.get_basic_block_iter().map(Block::of).any(is_handler)
}

fn is_handler(block: Block) -> bool {
    block.instructions().find(|each| !each.is(Opcode::Phi)).is_some_and(|first| first.is(Opcode::LandingPad))
}

/// It panics, aborts or throws.
pub(super) fn is_dead_end(block: Block) -> bool {
    block.terminator().is(Opcode::Unreachable)
}

pub(super) fn place<'ctx>(hooks: &Hooks<'ctx>, regions: &[Region<'ctx>]) -> Built {
    let (current, pointer) = (offset_of!(Marker, current), hooks.marker.get_type());
    if regions.is_empty() {
        // A load on entry would tax every call. What follows the exception is then nobody's time.
        for handler in hooks.host.get_basic_block_iter().map(Block::of).filter(|&block| is_handler(block)) {
            hooks.at_start(handler);
            hooks.store(hooks.marker, current, pointer.const_null())?;
        }
        return Ok(());
    }
    hooks.at_start(Block::of(hooks.host.get_first_basic_block().expect("a body")));
    let outside = hooks.builder.build_load(pointer, hooks.field(hooks.marker, current)?, "")?.into_pointer_value();

    let cfg = survey(hooks.host);
    let owned = regions.iter().flat_map(|region| region.blocks(&cfg).into_iter().map(|block| (block, region.tally)));
    let owners: HashMap<_, _> = owned.collect();
    for id in cfg.blocks() {
        let mut block = cfg.block(id);
        let owner = owners.get(&block);
        let is_foreign = |from: &Block| owners.get(from) != owner;
        let mut from: Vec<_> = cfg.predecessors(id).iter().map(|&from| cfg.block(from)).collect();
        if !is_handler(block) && (is_dead_end(block) || !from.iter().any(is_foreign)) {
            continue;
        }
        // A store in each iteration would keep a loop from being vectorized.
        let outer = if cfg.is_header(id) { entering(&cfg, block) } else { Vec::new() };
        from.retain(|from| is_foreign(from) && !outer.contains(from));
        if cfg.is_header(id) && from.is_empty() && can_watch(&cfg, block) {
            block = edit::split_predecessors(block, &outer);
        }
        hooks.at_start(block);
        hooks.store(hooks.marker, current, owner.copied().unwrap_or(outside))?;
    }
    Ok(())
}
