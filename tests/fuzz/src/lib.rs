//! The differential fuzzer: writes kernels in C, Fortran and Rust from seeds, and compares what the plugin makes of
//! them with the plain build at the same flags. The sweep for slowdowns uses its kernels too.

pub mod affine;
pub mod campaign;
pub mod footprint;
pub mod generate;
pub mod judge;
pub mod kinds;
mod layout;
mod notation;
pub mod program;
pub mod setup;
pub mod shrink;
pub mod source;
mod twist;
pub mod workshop;
pub mod writer;
