//! Checks a model and its generated code against the trace of a run.
//!
//! The oracle is what the original loads and stores did. [`check`] holds the model to those accesses, and the
//! generated code to those values. Where there is no model, [`sweep`] recovers one from the addresses.

pub mod sweep;

mod check;
mod file;
mod nest;
mod recover;
mod report;
mod version1;

pub use check::check;
pub use file::TraceFile;
pub use nest::{Nest, Role, Site, Subject};
pub use report::{NestReport, Report, Verdict};
pub use tessel_trace_format as format;
