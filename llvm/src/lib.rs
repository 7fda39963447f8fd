//! A safe view of LLVM.

pub mod debug;
pub mod options;
pub mod plugin;
pub mod remark;
pub mod target;

pub use plugin::{AnalysisManager, run_passes};
