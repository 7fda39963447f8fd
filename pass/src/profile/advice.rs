//! What a profile says to do with each nest of a function.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use inkwell::values::FunctionValue;
use tessel_analysis::profile::Profiles;
use tessel_llvm::ir::Block;
use tessel_llvm::remark;
use tessel_model::{Error, Scop};
use tessel_profile::{Profile, Record, Shape};
use tessel_scop::{Chain, DONE_HINT};
use tessel_search::{Options, Point, Verdict};

use super::SEEN_HINT;
use super::keys::Keys;

/// A nest is cold if its original loops took less than this share of the time.
const COLD_SHARE: f64 = 0.005;
/// The nanoseconds that a nest may have had without a sample: two ticks of a kernel.
const UNSEEN: f64 = 8e6;
/// A measured gain counts once both codes were timed this often. Above the limit it is no loss.
const LEAST_TIMES: usize = 3;
const LOSS: f64 = 0.97;
/// By this factor a plan for the recorded shapes must promise to beat one that has run.
const CLEARLY: f64 = 1.15;
/// A shape is planned for if it has this share of its nest's time, and no size beyond what the cost model can count.
const LEAST_SHAPE_SHARE: f64 = 0.02;
const LARGEST_SIZE: i64 = 1 << 24;

/// A profile, ready for look-ups.
#[derive(Debug)]
pub struct Knowledge {
    path: String,
    total: f64,
    /// By host and key. Of the nests that share both, the hottest.
    records: HashMap<(String, u64), Record>,
}

impl Knowledge {
    pub fn read(path: &str) -> Result<Self, String> {
        let profile = Profile::read(path.as_ref()).map_err(|error| format!("cannot use '{path}': {error}"))?;
        let total = profile.total() as f64;
        let mut records = profile.records;
        records.sort_by_key(|record| (record.nanoseconds, record.calls));
        let entries = records.iter().flat_map(|record| {
            record.site.keys.iter().map(move |&key| ((record.site.host.clone(), key), record.clone()))
        });
        Ok(Self { path: path.into(), total, records: entries.collect() })
    }
}

/// Why a profile rules a nest out.
pub enum Veto {
    NeverRan,
    Cold,
    Lost(f64),
}

impl Veto {
    /// The name of its remark.
    pub fn name(&self) -> &'static str {
        if matches!(self, Self::Lost(_)) { "MeasuredLoss" } else { "Cold" }
    }
}

impl fmt::Display for Veto {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NeverRan => out.write_str("it never ran in the profile"),
            Self::Cold => write!(out, "it has less than {}% of the profile's time", 100.0 * COLD_SHARE),
            Self::Lost(gain) => write!(out, "in the profile, its new code ran at {gain:.2}x the speed of the original"),
        }
    }
}

pub struct Advice<'a> {
    knowledge: &'a Knowledge,
    keys: Keys,
}

/// The nests of this module, and the hosts of those that the profile does not know.
#[derive(Default)]
struct Coverage {
    known: usize,
    unknown: Vec<String>,
}

thread_local!(static COVERAGE: RefCell<Coverage> = RefCell::default());

impl<'a> Advice<'a> {
    pub fn new(function: FunctionValue, knowledge: &'a Knowledge, chains: &[Chain]) -> Self {
        let advice = Self { knowledge, keys: Keys::of(function) };
        let is_new_nest =
            |nest: &Block| advice.keys.get(*nest).is_some_and(|own| !own.inner.is_empty() && !own.was_seen);
        for nest in chains.iter().flat_map(|chain| chain.0.iter().copied()).filter(is_new_nest) {
            advice.keys.hint(nest, SEEN_HINT);
            COVERAGE.with_borrow_mut(|coverage| match advice.record(nest) {
                Some(_) => coverage.known += 1,
                None => coverage.unknown.push(advice.keys.host.clone()),
            });
        }
        advice
    }

    fn record(&self, nest: Block) -> Option<&'a Record> {
        self.knowledge.records.get(&(self.keys.host.clone(), self.keys.get(nest)?.key))
    }

    /// The chain's parts as the profile has them, which saves finding its clusters again.
    pub fn parts(&self, chain: &Chain) -> Vec<Chain> {
        let keys = |nest: Block| self.record(nest).map(|record| &record.site.keys);
        chain.0.chunk_by(|&a, &b| keys(a) == keys(b)).map(|part| Chain(part.into())).collect()
    }

    /// For one of the [`Self::parts`]. A nest that is ruled out stays so when the pass runs again.
    pub fn veto(&self, chain: &Chain) -> Option<Veto> {
        let own = self.record(chain.0[0])?;
        let inner = self.keys.get(chain.0[0])?.inner.iter().filter_map(|&nest| self.record(nest));
        let original_time = |record: &Record| {
            let gain = record.measured_gain().or(record.site.expected_gain).unwrap_or(1.0).max(1.0);
            let has_entered = record.versions().any(|version| version.1 > 0);
            record.nanoseconds as f64 * if has_entered { gain } else { 1.0 }
        };
        // Samples can miss a nest altogether. Its timed calls then say more.
        let timed = |record: &Record| {
            let is_timed = record.site.is_leaf && record.shapes.iter().any(|shape| shape.time().is_some());
            if is_timed { record.shapes.iter().map(|shape| shape.weight()).sum() } else { UNSEEN }
        };
        let time = inner.chain([own]).map(original_time).sum::<f64>().max(timed(own));
        let veto = match own.gain_from(LEAST_TIMES) {
            _ if own.calls == 0 => Veto::NeverRan,
            _ if time < COLD_SHARE * self.knowledge.total => Veto::Cold,
            Some(gain) if gain < LOSS => Veto::Lost(gain),
            _ => return None,
        };
        chain.0.iter().for_each(|&nest| self.keys.hint(nest, DONE_HINT));
        Some(veto)
    }

    /// The record that is about exactly this chain.
    fn whole(&self, chain: &Chain) -> Option<&'a Record> {
        self.record(chain.0[0]).filter(|record| record.site.is_modelled && record.site.keys.len() == chain.0.len())
    }

    /// The model's parameters for each shape that matters, the one with the most time first.
    pub fn shapes(&self, chain: &Chain, scop: &Scop) -> Vec<Vec<i64>> {
        self.recorded(chain, scop).into_iter().map(|(params, _)| params).collect()
    }

    fn recorded(&self, chain: &Chain, scop: &Scop) -> Vec<(Vec<i64>, &'a Shape)> {
        let sizes = Profiles::of(scop).sizes;
        let Some(record) = self.whole(chain).filter(|record| record.site.sizes.len() == sizes.list.len()) else {
            return Vec::new();
        };
        let total: f64 = record.shapes.iter().map(Shape::weight).sum();
        let matters = |shape: &&Shape| {
            let is_countable =
                !shape.sizes.is_empty() && shape.sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size));
            is_countable && shape.weight() >= LEAST_SHAPE_SHARE * total
        };
        record.shapes.iter().filter(matters).map(|shape| (sizes.params(&shape.sizes), shape)).collect()
    }

    /// The verdict for the shapes in `options`, and true. But the plan that is made without a profile stays if it has
    /// run, unless the other promises clearly more than this one was measured or is expected to gain.
    pub fn choose(
        &self,
        chain: &Chain,
        scop: &Scop,
        options: &Options,
        judge: impl Fn(&Options) -> Result<Verdict, Error>,
    ) -> Result<(Verdict, bool), Error> {
        let shapes = self.recorded(chain, scop);
        if shapes.iter().all(|(_, shape)| shape.new.is_empty()) {
            return Ok((judge(options)?, true));
        }
        let points = shapes.iter().map(|(params, _)| Point::of(scop, params));
        let asking = Options { sizes: options.sizes.iter().cloned().chain(points).collect(), ..options.clone() };
        // Takes the answers for the profile's shapes out of a plan.
        let time = |verdict: &mut Verdict, is_measured: bool| {
            let Verdict::Rewrite(plan) = verdict else { return f64::INFINITY };
            let estimates = plan.estimates.split_off(plan.estimates.len().saturating_sub(shapes.len()));
            let time = |(at, (_, shape)): (usize, &(_, &Shape))| {
                let expected = estimates.get(at).and_then(|estimate| estimate.1).unwrap_or(1.0);
                shape.weight()
                    / shape.measured_gain().filter(|_| is_measured).map_or(expected, |gain| gain.max(expected))
            };
            shapes.iter().enumerate().map(time).sum()
        };
        let mut usual = judge(&Options { shapes: Vec::new(), ..asking.clone() })?;
        let usual_time = time(&mut usual, true);
        let shaped = judge(&asking).ok().map(|mut verdict| (time(&mut verdict, false), verdict));
        Ok(shaped.filter(|shaped| CLEARLY * shaped.0 < usual_time).map_or((usual, false), |shaped| (shaped.1, true)))
    }
}

/// Warns once for a module of the nests that the profile does not know.
pub fn finish_module(any_function: FunctionValue, knowledge: &Knowledge) {
    let Coverage { known, unknown } = COVERAGE.take();
    let Some(first) = unknown.first() else { return };
    let which = match (known, unknown.len()) {
        (_, 1) => format!("a nest in '{first}'"),
        (0, _) => format!("any nest of this file, such as that in '{first}'"),
        (_, count) => format!("{count} nests of this file, such as that in '{first}'"),
    };
    let message = format!(
        "the profile '{}' does not know {which}: it is stale, or of another program. What it does not know is \
         optimized as without a profile",
        knowledge.path
    );
    remark::warning(any_function, &message);
}
