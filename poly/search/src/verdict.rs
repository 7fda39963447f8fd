//! What becomes of a chain of nests.

use crate::Plan;

pub enum Verdict {
    Rewrite(Box<Plan>),
    /// The chain has several clusters, and each is to be judged and guarded alone.
    Divide(Vec<Part>),
    Keep(NoGain),
}

/// The nests of a chain from `start` to that of the next part.
pub struct Part {
    pub start: usize,
    /// Set if it is known already that the part gains nothing.
    pub no_gain: Option<NoGain>,
}

#[derive(Debug, Clone)]
pub struct NoGain {
    pub why: String,
    /// A nest inside may gain on its own.
    pub has_promise_inside: bool,
}
