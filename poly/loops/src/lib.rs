//! The loops that run a schedule: a small imperative language, and the lowering of a schedule tree into it.

pub mod range;

mod boxes;
mod cuts;
mod kernel;
mod layout;
mod lower;
mod panels;
mod print;
mod steps;

pub use boxes::{Boxed, Cut};
pub use lower::lower;
pub use steps::{Claim, For, Scratch, Span, Step, Tile};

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

/// All that code generation is given.
pub struct Program {
    /// The model that was planned, with the program's own buffers as further temporaries.
    pub scop: Scop,
    pub scratch: Vec<Scratch>,
    pub steps: Vec<Step>,
}
