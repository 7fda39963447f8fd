//! Chooses a plan for a model: its clusters, the order and the inner boxes of each, and the sizes at which it gains.

pub mod recipe;

mod boxes;
mod clusters;
mod gain;
mod lanes;
mod options;
mod order;
mod program;
mod refusal;
mod report;
mod skips;
mod verdict;
mod versions;

pub use options::{BoxMode, Options, Point};
pub use program::{Plan, dependences, from_schedule};
pub use report::Report;
pub use verdict::{NoGain, Part, Verdict, judge, plan};
