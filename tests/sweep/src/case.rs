//! What was measured of one case. It is one line of the log.

use serde::Serialize;
use std::fmt;
use tessel_fuzz::affine::NAMES;
use tessel_fuzz::program::{Data, Program};
use tessel_fuzz::setup::Setup;

/// A gain below this is timed again, at several placements of the code.
pub const SUSPECT: f64 = 0.95;
/// A gain below this fails the sweep.
pub const LOSS: f64 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Path {
    /// The plugin rewrote nothing in the kernel, so its code is the plain build's.
    LeftAlone,
    /// The guard chose the original nest.
    Fallback,
    Fast,
}

#[derive(Debug, Clone, Serialize)]
pub struct Case {
    pub seed: u64,
    /// Its place among the kernel's calls.
    pub call: usize,
    pub kind: &'static str,
    pub language: String,
    pub target: String,
    pub flags: String,
    /// The type of the first array.
    pub element: String,
    /// Those that the kernel uses, as `n=100 m=3`.
    pub sizes: String,
    pub constant: bool,
    /// In bytes.
    pub misalignment: i64,
    /// How often its conditions on data hold, in percent.
    pub taken: Option<u8>,
    pub path: Path,
    /// The stage of the guard that most often chose the original nest.
    pub failed_stage: Option<&'static str>,
    pub plain_ns: Option<f64>,
    /// The plain build's time over the plugin's.
    pub gain: Option<f64>,
    /// The gain comes from the repeated timing of a suspect.
    pub repeated: bool,
    /// The cost model's gain at these very sizes.
    pub expected: Option<f64>,
    /// The gain under `-tessel-force`.
    pub forced: Option<f64>,
    /// On the kernel's deepest nest.
    pub remark: String,
}

impl Case {
    /// A case of which nothing is measured yet.
    pub fn new(program: &Program, index: usize, setup: &Setup) -> Self {
        let call = program.calls[index];
        let sizes = program.used_sizes().map(|at| format!("{}={}", NAMES[at], call.sizes[at]));
        Self {
            seed: program.seed,
            call: index,
            kind: program.kind,
            language: format!("{:?}", program.language),
            target: format!("{:?}", setup.target),
            flags: [&[format!("-O{}", setup.level)], &setup.flags[..]].concat().join(" "),
            element: program.arrays[0].element.name(),
            sizes: sizes.collect::<Vec<_>>().join(" "),
            constant: program.style.is_constant(),
            misalignment: call.misalignment.unwrap_or(0),
            taken: if let Data::Taken(percent) = call.data { Some(percent) } else { None },
            path: Path::LeftAlone,
            failed_stage: None,
            plain_ns: None,
            gain: None,
            repeated: false,
            expected: None,
            forced: None,
            remark: String::new(),
        }
    }

    /// A kernel that was left alone is not timed: it neither gains nor loses.
    pub fn gain(&self) -> f64 {
        self.gain.unwrap_or(1.0)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { seed, kind, language, target, flags, element, sizes, path, .. } = self;
        write!(f, "k{seed}_{kind} {language} {target} {flags} {element} {sizes}")?;
        write!(f, "{}", if self.constant { " constant" } else { "" })?;
        self.taken.iter().try_for_each(|percent| write!(f, " taken={percent}%"))?;
        write!(f, " {path:?}")?;
        self.plain_ns.iter().try_for_each(|time| write!(f, ", plain {time:.0} ns"))
    }
}
