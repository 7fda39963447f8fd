//! Chooses a plan for a model: its clusters, the order and the inner boxes of each, and the sizes at which it gains.

pub mod recipe;

mod boxes;
mod candidate;
mod clusters;
mod gain;
mod judge;
mod lanes;
mod options;
mod order;
mod program;
mod refusal;
mod report;
mod skips;
mod verdict;
mod versions;

pub use judge::{judge, plan};
pub use options::{BoxMode, Options, Point};
pub use program::{Plan, dependences, from_schedule};
pub use report::Report;
pub use verdict::{NoGain, Part, Verdict};
