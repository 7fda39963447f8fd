//! `-tessel-profile-generate` and `-tessel-profile-use`.

mod advice;
mod keys;
mod recorder;

pub use advice::{Advice, Knowledge, finish_module};
pub use recorder::{Recorder, Rewritten};
pub use tessel_codegen::profile::can_record;

/// On each loop that a build with either option has seen. Full LTO runs the pass a second time.
const SEEN_HINT: &str = "tessel.profiled";
