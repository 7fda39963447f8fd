//! Turns a plan into SSA.

pub mod counters;
