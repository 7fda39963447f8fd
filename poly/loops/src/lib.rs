//! The loop IR, and the passes that take a checked schedule to it.
//!
//! 1. [`lower`] writes loops and statements, packs operands, and marks the loops whose iterations go abreast.
//! 2. [`Program::widen`] makes the points of each such block go through its body together.
//! 3. [`Program::finish`] then keeps cells in registers, and leaves instructions that code generation only translates.

pub mod range;

mod abreast;
mod boxes;
mod cuts;
mod exits;
mod instructions;
mod kernel;
mod layout;
mod lower;
mod memory;
mod pack;
mod panels;
mod prefetch;
mod print;
mod registers;
mod scope;
mod steps;
mod tile;
mod uniform;
mod unroll;
mod widen;
mod windows;

pub use boxes::{Boxed, Cut};
pub use instructions::{Evaluation, Instruction, Slot, Value};
pub use lower::lower;
pub use steps::{Abreast, Claim, Fit, For, Instance, LANE, LoopKind, Scratch, Span, Step, all_steps};

use tessel_analysis::exits::is_in_early_loop;
use tessel_analysis::profile::Profiles;
use tessel_model::Scop;
use tessel_transform::schedule::Loop;
use tessel_transform::schedule::storage::Contraction;

/// What the planner has decided beside the schedule.
pub struct Request<'a> {
    pub scop: &'a Scop,
    pub profiles: &'a Profiles,
    pub storage: &'a [Contraction],
    pub boxes: &'a [Boxed],
    /// The instances of its hottest statement from which a shared loop wakes the threads. `None` always does.
    pub least_shared: &'a dyn Fn(&Loop) -> Option<i64>,
}

#[derive(Clone)]
pub struct Program {
    /// The model that was planned, with the program's own buffers as further temporaries.
    pub scop: Scop,
    pub scratch: Vec<Scratch>,
    pub steps: Vec<Step>,
    /// The steps define no local from this one on.
    locals: usize,
}

impl Program {
    /// The same program after the widening pass alone.
    pub fn widen(&self) -> Self {
        let mut program = self.clone();
        widen::widen(&mut program);
        program
    }

    /// Whether each loop that the data may end is left as soon as no point runs in it any more.
    pub fn ends_in_time(&self) -> bool {
        let statements = self.scop.statements.iter().filter(|each| is_in_early_loop(&self.scop, each));
        let early: Vec<_> = statements.map(|each| Step::Locate(each.origin)).collect();
        let overruns = |step: &Step| {
            let Step::For(For { body, .. }) = step else { return false };
            let is_innermost = !body.iter().any(|step| step.contains(&|step| matches!(step, Step::For(_))));
            let is_early = || early.iter().any(|place| body.iter().any(|step| step.contains(&|step| step == place)));
            is_innermost && is_early() && !matches!(body.last(), Some(Step::GoOnIf(_)))
        };
        early.is_empty() || !self.finish().steps.iter().any(|step| step.contains(&overruns))
    }

    /// About how many instructions a finished program becomes. `can_mask` is asked about cells of so many bytes.
    pub fn instructions(&self, can_mask: &dyn Fn(i64) -> bool) -> usize {
        /// Without a mask in the hardware, each lane takes a test, a branch, an address and a move, with their spills.
        const FOR_A_LANE: usize = 12;
        let count = |step: &Step| match step {
            Step::Define(_, Instruction::Load { cells, mask: Some(_) }) | Step::Store { cells, mask: Some(_), .. }
                if !can_mask(self.cell_bytes(cells[0].array)) =>
            {
                FOR_A_LANE * cells.len()
            }
            Step::Define(_, Instruction::Evaluate(part)) => part.nodes().len(),
            _ => 1,
        };
        all_steps(&self.steps).into_iter().map(count).sum()
    }

    /// The same program in instructions.
    pub fn finish(&self) -> Self {
        let _span = tracing::debug_span!("widen").entered();
        let mut program = self.clone();
        let private = widen::widen(&mut program);
        registers::assign(&mut program, &private);
        program
    }
}
