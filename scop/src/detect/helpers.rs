//! The calls that would complete a nest if they were inlined, such as a loop over lines that calls a routine for one.

use inkwell::values::FunctionValue;
use tessel_llvm::draft::{may_inline, unvectorized};
use tessel_llvm::ir::{self, Block, Effects, Opcode, Value};

use super::{Survey, objection, screen};

/// A larger function is no helper, and no more than this much is inlined into one host.
const MOST_INSTRUCTIONS: usize = 400;
const MOST_INLINED: usize = 2000;

/// What inlining a function adds to a nest.
pub struct Helper {
    pub has_loops: bool,
    instructions: usize,
}

impl Helper {
    /// `None` for a function with an effect that the model lacks, or with a nest, which is optimized where it is.
    pub fn of(function: FunctionValue) -> Option<Self> {
        let blocks = || function.get_basic_block_iter().map(Block::of);
        let instructions = blocks().flat_map(Block::instructions).take(MOST_INSTRUCTIONS + 1).count();
        let panics = |block: &Block| block.terminator().is(Opcode::Unreachable);
        let is_easy = |block: Block| block.instructions().all(|value| screen::instruction(value).is_ok());
        if instructions > MOST_INSTRUCTIONS
            || ir::has_attribute(function, "noinline")
            || !blocks().filter(|block| !panics(block)).all(is_easy)
            || objection(function).is_some()
        {
            return None;
        }
        let Some(survey) = Survey::of(function) else { return Some(Self { has_loops: false, instructions }) };
        let is_untouched = survey.cfg.blocks().all(|block| !survey.cfg.is_header(block) || !survey.is_done(block));
        (is_untouched && !survey.has_nest()).then_some(Self { has_loops: true, instructions })
    }
}

/// The calls of helpers in loops that hold nothing else that is difficult.
pub fn helper_calls(function: FunctionValue) -> Vec<Value> {
    let is_candidate = |call: Value| may_inline(call) && call.effects() == Effects::Other;
    let mut instructions = function.get_basic_block_iter().flat_map(|block| Block::of(block).instructions());
    let survey = instructions.any(is_candidate).then(|| Survey::of(function)).flatten();
    let Some(survey) = survey.filter(|_| objection(function).is_none()) else { return Vec::new() };

    let (cfg, mut calls, mut inlined) = (&survey.cfg, Vec::new(), 0);
    for header in cfg.blocks().filter(|&block| cfg.is_header(block) && !survey.is_done(block)) {
        let own = survey.expected_blocks(header, cfg.outer_loop(header)).flat_map(Block::instructions);
        let helper =
            |call: Value| Some((call, Helper::of(unvectorized(call.callee().filter(|_| is_candidate(call))?))?));
        let found: Option<Vec<_>> = own.filter(|&value| screen::instruction(value).is_err()).map(helper).collect();
        let mut found = found.unwrap_or_default();
        found.retain(|(call, _)| !calls.contains(call));
        let is_nest = survey.heights[header.0] > 1 || found.iter().any(|(_, helper)| helper.has_loops);
        let size: usize = found.iter().map(|(_, helper)| helper.instructions).sum();
        if is_nest && inlined + size <= MOST_INLINED {
            inlined += size;
            calls.extend(found.into_iter().map(|(call, _)| call));
        }
    }
    calls
}
