//! The polyhedral model, its dependences, schedules and plans. Nothing here knows LLVM.

pub mod arith;
pub mod dataflow;
pub mod dependences;
pub mod export;
pub mod inner_box;
pub mod interpret;
pub mod isl;
pub mod machine;
pub mod model;
pub mod normalize;
pub mod plan;
pub mod recipe;
pub mod schedule;
pub mod text;

mod error;

pub use error::{Error, Result};
