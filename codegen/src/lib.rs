//! Turns a plan into SSA.
