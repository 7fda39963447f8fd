//! Turns a plan into SSA.

pub mod counters;
pub mod guard;
pub mod hooks;
