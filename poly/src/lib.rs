//! The polyhedral model, its dependences, schedules and plans. Nothing here knows LLVM.

pub mod arith;
pub mod dataflow;
pub mod interpret;
pub mod inner_box;
pub mod isl;
pub mod machine;
pub mod model;
pub mod normalize;
pub mod text;

mod error;

pub use error::{Error, Result};
