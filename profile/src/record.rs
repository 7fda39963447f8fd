//! What is known of one copy of a nest.

use serde::{Deserialize, Serialize};

/// So many shapes of a nest are kept, and so many of the latest times of each.
const MOST_SHAPES: usize = 16;
const MOST_TIMES: usize = 31;
/// Sizes that agree in this many leading bits make one shape. A solver may never see one size twice.
const SIGNIFICANT_BITS: u32 = 5;

/// What the compiler knew of a nest, or of several that it rewrote as one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// The function that holds it after inlining.
    pub host: String,
    /// For each nest, a hash of its instructions, by which a later build finds it in the host.
    pub keys: Vec<u64>,
    /// Empty, and the line 0, without debug information.
    pub file: String,
    pub line: u32,
    /// The function in whose source it stands.
    pub function: String,
    /// The name and the text of its remark.
    pub kind: String,
    pub message: String,
    pub expected_gain: Option<f64>,
    /// What the numbers of a shape are, in the source's names.
    pub sizes: Vec<String>,
    /// Those are the sizes of a model, and not just the bounds of some loops.
    pub is_modelled: bool,
    pub is_threaded: bool,
    /// It holds no other site and calls none, so that a call's whole time is its own.
    pub is_leaf: bool,
    /// The versions of its new code, and the tests of its guard in words. Together they are its outcomes.
    pub versions: Vec<String>,
    pub tests: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub site: Site,
    pub calls: u64,
    /// Without the time of other sites within it. A call on the original's turn counts as one of the new code.
    pub nanoseconds: u64,
    /// How often each version ran, and then how often each test failed. The other calls were the original's turns.
    pub outcomes: Vec<u64>,
    /// Those that take the most time come first.
    pub shapes: Vec<Shape>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub sizes: Vec<i64>,
    /// It also stands for sizes that differ by up to 6%.
    pub varies: bool,
    /// An estimate, for a nest that is called too often to look at each call.
    pub calls: u64,
    /// The nanoseconds of some calls of the original loops, and of the guard with the new code.
    pub original: Vec<u64>,
    pub new: Vec<u64>,
}

impl Site {
    pub fn is_optimized(&self) -> bool {
        !self.versions.is_empty()
    }

    pub fn outcomes(&self) -> usize {
        self.versions.len() + self.tests.len()
    }

    pub(crate) fn host(&self) -> (String, String) {
        (self.file.clone(), self.host.clone())
    }

    /// Equal for the same nest in two runs of one build.
    pub(crate) fn identity(&self) -> String {
        format!("{self:?}")
    }
}

impl Record {
    pub fn of(site: Site) -> Self {
        Self { calls: 0, nanoseconds: 0, outcomes: vec![0; site.outcomes()], shapes: Vec::new(), site }
    }

    pub(crate) fn is_consistent(&self) -> bool {
        self.outcomes.len() == self.site.outcomes()
            && self.shapes.iter().all(|shape| shape.sizes.len() == self.site.sizes.len())
    }

    /// Adds another record of the same site.
    pub(crate) fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.nanoseconds = self.nanoseconds.saturating_add(other.nanoseconds);
        self.outcomes.iter_mut().zip(&other.outcomes).for_each(|(own, more)| *own = own.saturating_add(*more));
        for shape in &other.shapes {
            match self.shapes.iter_mut().find(|own| own.is_like(&shape.sizes)) {
                Some(own) => own.add(shape),
                None => self.shapes.push(shape.clone()),
            }
        }
    }

    pub(crate) fn rank_shapes(&mut self) {
        self.shapes.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        self.shapes.truncate(MOST_SHAPES);
    }

    /// The original's time over the new code's, for the shapes at which both ran.
    pub fn measured_gain(&self) -> Option<f64> {
        self.gain_from(1)
    }

    /// The same, for the shapes at which both were timed this often.
    pub fn gain_from(&self, least_times: usize) -> Option<f64> {
        let measured = self.shapes.iter().filter(|shape| shape.original.len().min(shape.new.len()) >= least_times);
        let times =
            measured.filter_map(|shape| Some((shape.calls as f64, median(&shape.original)?, median(&shape.new)?)));
        let (before, after) = times.fold((0.0, 0.0), |(before, after), (calls, original, new)| {
            (before + calls * original as f64, after + calls * new as f64)
        });
        (after > 0.0).then(|| before / after)
    }

    /// Each version with its calls.
    pub fn versions(&self) -> impl Iterator<Item = (&String, u64)> {
        self.site.versions.iter().zip(self.outcomes.iter().copied())
    }

    /// Each test of the guard with the calls that failed it.
    pub fn failures(&self) -> impl Iterator<Item = (&String, u64)> {
        self.site.tests.iter().zip(self.outcomes[self.site.versions.len()..].iter().copied())
    }
}

impl Shape {
    pub fn is_like(&self, sizes: &[i64]) -> bool {
        let rounded = |&size: &i64| {
            let spare_bits = (i64::BITS - size.unsigned_abs().leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
            size >> spare_bits << spare_bits
        };
        self.sizes.iter().map(rounded).eq(sizes.iter().map(rounded))
    }

    pub fn note_time(&mut self, is_new: bool, nanoseconds: u64) {
        let times = if is_new { &mut self.new } else { &mut self.original };
        times.drain(..times.len().saturating_sub(MOST_TIMES - 1));
        times.push(nanoseconds);
    }

    fn add(&mut self, other: &Self) {
        self.varies |= other.varies || self.sizes != other.sizes;
        self.calls = self.calls.saturating_add(other.calls);
        other.original.iter().for_each(|&time| self.note_time(false, time));
        other.new.iter().for_each(|&time| self.note_time(true, time));
    }

    /// The nanoseconds of a usual call, as the program makes it.
    pub fn time(&self) -> Option<u64> {
        median(&self.new).or(median(&self.original))
    }

    pub fn measured_gain(&self) -> Option<f64> {
        Some(median(&self.original)? as f64 / median(&self.new)?.max(1) as f64)
    }

    /// In proportion to the time that the original loops would take for all its calls.
    pub fn weight(&self) -> f64 {
        let volume = || self.sizes.iter().map(|&size| size.max(1) as f64).product();
        self.calls as f64 * median(&self.original).or(self.time()).map_or_else(volume, |time| time as f64)
    }
}

/// The lower one, since a first call also pays for page faults and cold caches.
fn median(times: &[u64]) -> Option<u64> {
    let mut times = times.to_vec();
    let middle = times.len().checked_sub(1)? / 2;
    Some(*times.select_nth_unstable(middle).1)
}
