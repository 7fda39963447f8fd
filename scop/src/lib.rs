//! Finds static control parts and lifts them to the model. Nothing here changes the IR.
//!
//! A [`Survey`] of a function proposes [`Chain`]s of nests. [`lift`] turns a chain into the model, the
//! [`Bindings`] of its names to the host's values, and the [`Guard`] under which the model is true.

pub mod bindings;
pub mod guard;
pub mod limits;

mod coefficients;
mod detect;
mod lift;
mod path;
mod polynomial;
mod refusal;
mod region;
mod scan;

pub use bindings::Bindings;
pub use detect::{Chain, Helper, Survey, helper_calls, is_openmp_share, is_opted_out, objection};
pub use guard::Guard;
pub use lift::{Lifted, Steps, Wishes, lift};
pub use refusal::{Cause, Obstacle, Refusal};

/// The hint on loops that Tessel has dealt with. Full LTO runs the pass a second time.
pub const DONE_HINT: &str = "tessel.done";

/// On each loop of a function that has opted out.
pub const OFF_HINT: &str = "tessel.off";
