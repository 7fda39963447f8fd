//! A safe view of LLVM.

pub mod cfg;
pub mod debug;
pub mod draft;
pub mod edit;
pub mod effects;
pub mod emit;
pub mod ir;
pub mod options;
pub mod plugin;
pub mod rehearsal;
pub mod remark;
pub mod target;

pub use plugin::{AnalysisManager, run_passes};
