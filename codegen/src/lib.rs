//! Turns a plan into SSA.

pub mod body;
pub mod counters;
pub mod dispatch;
pub mod functions;
pub mod guard;
pub mod hooks;
pub mod libm;
pub mod platform;
pub mod profile;
pub mod scratch;
pub mod sections;

mod errno;
mod routine;
