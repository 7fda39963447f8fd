//! What the plugin decided about each nest. `-tessel-report` writes it, and `tessel explain` reads it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// Set by the wrapper where rustc is asked for remarks. The plugin then prints those that rustc would drop, and takes
/// code without lines for the standard library's.
pub const RUSTC_REMARKS_VARIABLE: &str = "TESSEL_RUSTC_REMARKS";

/// The kind of a loop that has no other in it or next to it, and so is no nest.
pub const SINGLE_LOOP: &str = "SingleLoop";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Nest {
    /// The user's file. It is empty, and the line is 0, where there is no debug information.
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    /// The function in whose source the nest stands.
    pub function: String,
    /// The loops around its innermost statement.
    pub depth: usize,
    pub optimized: bool,
    /// The remark's name, such as `Optimized`.
    pub kind: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Details,
}

/// As much as the phases that ran have found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The expected ratio of the old time to the new.
    pub gain: Option<f64>,
    /// The text form of the SCoP, which may hold further nests.
    pub model: Option<String>,
    /// This nest's statements in the model.
    pub statements: Vec<usize>,
    /// What must hold for the new loops to run, in words.
    pub guard: Vec<String>,
    pub schedule: Option<String>,
    /// The new loops, as pseudo-C.
    pub code: Option<String>,
    /// The same in full: with buffers, packing and partial tiles.
    pub lowered: Option<String>,
    pub cuts: Vec<Cut>,
}

/// One direction in which a statement's iterations are cut into tiles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub statement: usize,
    /// A tile spans `size` values of the sum of the counters, each times its coefficient.
    pub coefficients: Vec<i64>,
    pub size: i64,
    /// The cut makes a register tile, not a cache tile.
    pub registers: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has version {0}, but this Tessel reads version {VERSION}")]
    Version(u32),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

#[derive(Serialize, Deserialize)]
struct Report<T> {
    version: u32,
    nests: T,
    /// What became of the steps of `-tessel-schedule`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    schedules: Vec<serde_json::Value>,
}

/// A report of nests, or of anything that adds fields to them.
pub fn to_json(nests: &[impl Serialize]) -> Result<String, Error> {
    to_json_with_schedules(nests, Vec::new())
}

pub fn to_json_with_schedules(nests: &[impl Serialize], schedules: Vec<serde_json::Value>) -> Result<String, Error> {
    Ok(serde_json::to_string_pretty(&Report { version: VERSION, nests, schedules })? + "\n")
}

pub fn schedules_from_json(text: &str) -> Result<Vec<serde_json::Value>, Error> {
    Ok(serde_json::from_str::<Report<serde::de::IgnoredAny>>(text)?.schedules)
}

pub fn from_json(text: &str) -> Result<Vec<Nest>, Error> {
    let report: Report<serde_json::Value> = serde_json::from_str(text)?;
    if report.version != VERSION {
        return Err(Error::Version(report.version));
    }
    Ok(serde_json::from_value(report.nests)?)
}

impl Nest {
    /// Equal for the clones that inlining and unswitching make of one nest. Their columns may differ.
    /// A nest without a line has its number in its message.
    pub fn identity(&self) -> (PathBuf, u32, String) {
        let unplaced = if self.line == 0 { format!("{} {}", self.function, self.message) } else { String::new() };
        (self.file.clone(), self.line, unplaced)
    }

    /// Whether this clone tells more than `other`. LLVM's clones for empty loops are shallower than the real one.
    fn outranks(&self, other: &Self) -> bool {
        let rank = |nest: &Self| (nest.optimized, nest.depth, nest.details.model.is_some());
        rank(self) > rank(other)
    }
}

/// The clones of each nest, in the order of the source, with the one that speaks for them first.
pub fn group_clones<T>(items: impl IntoIterator<Item = T>, nest: impl Fn(&T) -> &Nest) -> Vec<Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<T>>::new();
    for item in items {
        let clones = groups.entry(nest(&item).identity()).or_default();
        let leads = clones.first().is_some_and(|first| nest(&item).outranks(nest(first)));
        clones.insert(if leads { 0 } else { clones.len() }, item);
    }
    groups.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../samples/version-1.json");

    #[test]
    fn version_1_reads_and_writes_back() {
        let nests = from_json(SAMPLE).unwrap();
        assert_eq!((nests[0].line, nests[0].details.gain, nests[0].details.cuts[0].size), (3, Some(2.5), 64));
        assert_eq!(to_json(&nests).unwrap(), SAMPLE);
    }

    #[test]
    fn another_version_is_named() {
        let error = from_json(r#"{"version": 2, "nests": {}}"#).unwrap_err();
        assert_eq!(error.to_string(), "it has version 2, but this Tessel reads version 1");
    }

    #[test]
    fn the_optimized_clone_speaks_and_else_the_deepest() {
        let nest = |line, column, optimized, depth| Nest { line, column, optimized, depth, ..Nest::default() };
        let clones = [nest(9, 1, false, 1), nest(9, 2, false, 3), nest(4, 3, false, 3), nest(4, 4, true, 2)];
        let leaders: Vec<_> = group_clones(clones, |nest| nest).iter().map(|group| group[0].column).collect();
        assert_eq!(leaders, [4, 2]);
    }
}
