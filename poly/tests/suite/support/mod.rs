//! What the property tests share.

pub mod random;

use std::ops::Range;

/// `count` seeds from 0, or those that `TESSEL_SEEDS=FIRST..END` names, for a long run or to replay a failure.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("TESSEL_SEEDS") else { return 0..count };
    let bounds = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    bounds.expect("TESSEL_SEEDS has the form FIRST..END")
}
