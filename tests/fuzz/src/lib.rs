//! The differential fuzzer: writes C kernels from seeds, and compares what the plugin makes of them with an
//! unoptimized build.

mod affine;
pub mod c;
pub mod campaign;
mod footprint;
pub mod generate;
pub mod judge;
pub mod kinds;
mod layout;
mod notation;
pub mod program;
pub mod setup;
pub mod shrink;
mod twist;
