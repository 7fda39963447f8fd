//! The hunt for slowdowns: times the fuzzer's kernels, plain and with the plugin, at many shapes and on varied data.
//!
//! A seed gives one kernel. A *case* is one call of it, built for one target.

pub mod case;
pub mod cases;
mod estimate;
pub mod loss;
pub mod measure;
mod stopwatch;
pub mod summary;
pub mod sweep;
