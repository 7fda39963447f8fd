//! Turns a plan into SSA.

pub mod body;
pub mod counters;
pub mod guard;
pub mod hooks;
pub mod libc;
