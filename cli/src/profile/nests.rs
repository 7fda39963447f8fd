//! From the records of LLVM's copies to the nests of the source. This is also the form of the JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use tessel_profile::{Profile, Record};

use crate::show::source;

/// Of the JSON, not of the profile.
const VERSION: u32 = 1;
const MOST_SHAPES: usize = 5;

#[derive(Serialize)]
pub struct Listing {
    version: u32,
    /// Of processor time.
    pub seconds: f64,
    /// How many nests never ran.
    pub idle: usize,
    /// Hottest first.
    pub nests: Vec<Nest>,
}

/// The counts are those of all its copies, and the rest is that of the hottest.
#[derive(Serialize)]
pub struct Nest {
    pub share: f64,
    pub seconds: f64,
    pub file: PathBuf,
    pub line: u32,
    pub function: String,
    pub calls: u64,
    pub optimized: bool,
    kind: String,
    pub message: String,
    pub expected_gain: Option<f64>,
    pub measured_gain: Option<f64>,
    pub shapes: Vec<Shape>,
    /// The calls of each version of the new code.
    pub versions: Vec<Count>,
    /// The calls that failed each test of the guard.
    pub failed_tests: Vec<Count>,
    /// The calls that ran the original to be compared.
    pub compared: u64,
    /// Its other copies that ran and fared otherwise.
    pub copies: Vec<OtherCopy>,
    pub source: Vec<String>,
}

#[derive(Serialize)]
pub struct Shape {
    #[serde(serialize_with = "as_object")]
    pub sizes: Vec<(String, i64)>,
    pub varies: bool,
    pub calls: u64,
    pub measured_gain: Option<f64>,
}

#[derive(Serialize)]
pub struct Count {
    pub name: String,
    pub calls: u64,
}

#[derive(Serialize)]
pub struct OtherCopy {
    pub host: String,
    pub calls: u64,
    pub message: String,
}

fn as_object<S: serde::Serializer>(sizes: &[(String, i64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sizes.iter().map(|(name, value)| (name, value)))
}

impl Listing {
    pub fn of(profile: &Profile) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Record>>::new();
        for record in &profile.records {
            let site = &record.site;
            let unplaced = (site.line == 0).then_some((&site.host, &site.keys));
            groups.entry((&site.file, site.line, unplaced)).or_default().push(record);
        }
        let (all, total) = (groups.len(), profile.total() as f64);
        let mut nests: Vec<_> = groups.into_values().filter_map(|copies| Nest::of(copies, total)).collect();
        nests.sort_by(|a, b| b.share.total_cmp(&a.share).then(b.calls.cmp(&a.calls)));
        Self { version: VERSION, seconds: total / 1e9, idle: all - nests.len(), nests }
    }
}

impl Nest {
    /// `None` if no copy ran.
    fn of(mut copies: Vec<&Record>, total: f64) -> Option<Self> {
        copies.retain(|copy| copy.calls > 0);
        copies.sort_by_key(|copy| std::cmp::Reverse((copy.nanoseconds, copy.calls)));
        let hottest = *copies.first()?;
        let (site, nanoseconds) = (&hottest.site, sum(copies.iter().map(|copy| copy.nanoseconds)) as f64);
        let guarded = copies.iter().filter(|copy| copy.site.is_optimized());
        let others = copies.iter().filter(|copy| copy.site.kind != site.kind);
        let other = |copy: &&Record| OtherCopy {
            host: copy.site.host.clone(),
            calls: copy.calls,
            message: copy.site.message.clone(),
        };
        Some(Self {
            share: nanoseconds / total,
            seconds: nanoseconds / 1e9,
            file: site.file.clone().into(),
            line: site.line,
            function: site.function.clone(),
            calls: sum(copies.iter().map(|copy| copy.calls)),
            optimized: site.is_optimized(),
            kind: site.kind.clone(),
            message: site.message.clone(),
            expected_gain: site.expected_gain,
            measured_gain: hottest.measured_gain(),
            shapes: shapes(&copies),
            versions: counts(copies.iter().flat_map(|copy| copy.versions())),
            failed_tests: counts(copies.iter().flat_map(|copy| copy.failures())),
            compared: sum(guarded.map(|copy| copy.calls.saturating_sub(sum(copy.outcomes.iter().copied())))),
            copies: others.map(other).collect(),
            source: source::lines(site.file.as_ref(), site.line),
        })
    }

    pub fn place(&self) -> String {
        source::place(&self.file, self.line)
    }

    /// Its function without the arguments of a template, which can fill a line.
    pub fn short_function(&self) -> String {
        match self.function.split_once('<') {
            Some((name, _)) if !name.is_empty() && !name.ends_with("operator") => name.into(),
            _ => self.function.clone(),
        }
    }

    pub fn is_entered(&self) -> bool {
        !self.versions.is_empty()
    }
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

/// The commonest first.
fn counts<'a>(each: impl Iterator<Item = (&'a String, u64)>) -> Vec<Count> {
    let mut sums = BTreeMap::<_, u64>::new();
    for (name, calls) in each.filter(|count| count.1 > 0) {
        sums.entry(name).and_modify(|sum| *sum = sum.saturating_add(calls)).or_insert(calls);
    }
    let mut counts: Vec<_> = sums.into_iter().map(|(name, calls)| Count { name: name.clone(), calls }).collect();
    counts.sort_by_key(|count| std::cmp::Reverse(count.calls));
    counts
}

fn shapes(copies: &[&Record]) -> Vec<Shape> {
    let mut shapes = Vec::<Shape>::new();
    for (copy, shape) in copies.iter().flat_map(|copy| copy.shapes.iter().map(move |shape| (copy, shape))) {
        let sizes: Vec<_> = copy.site.sizes.iter().cloned().zip(shape.sizes.iter().copied()).collect();
        match shapes.iter_mut().find(|known| known.sizes == sizes) {
            Some(known) => known.calls = known.calls.saturating_add(shape.calls),
            None => shapes.push(Shape {
                sizes,
                varies: shape.varies,
                calls: shape.calls,
                measured_gain: shape.measured_gain(),
            }),
        }
    }
    shapes.retain(|shape| !shape.sizes.is_empty());
    shapes.truncate(MOST_SHAPES);
    shapes
}
