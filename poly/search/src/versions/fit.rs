//! Fits the tests of the sizes to the cost model.
//!
//! A [`Region`] is peeled out of the sample for the version that can add most there. It is then put to the whole test
//! of the gain, at its points and at its corners, and shrinks until all pass. That repeats while a region adds enough.

use std::collections::BTreeMap;

use tessel_analysis::sizes::Sizes;
use tessel_loops::range::product;
use tessel_model::Statement;
use tessel_model::arith::{Cond, Int, Var};

use super::region::{Point, Region};
use super::shapes::{FAR, Sample};
use crate::gain::{Gain, LEAST_GAIN};
use crate::options::value_of;

const MOST_REGIONS: usize = 6;
/// How often a region may shrink before it is given up, and how many may be tried.
const MOST_ROUNDS: usize = 10;
const MOST_TRIES: usize = 12;
/// A further version, and a further region of one, must raise the mean gain over the sample by these factors.
const WORTH_A_VERSION: f64 = 1.03;
const WORTH_A_REGION: f64 = 1.015;
/// A version takes a point from another only if it is this much better.
const WORTH_A_CHANGE: f64 = 1.08;

/// What a test of the sizes may look at: each size, and then the product of those of the hottest statement.
pub(super) struct Features<'a> {
    sizes: &'a Sizes,
    values: Vec<Int>,
    hot: Vec<usize>,
}

/// An order that may become a version.
pub(super) struct Entrant<'a> {
    pub gain: Gain<'a>,
    /// Where it can run at all.
    whole: Region,
    /// The logarithm of its gain at each point of the sample, unless it is not expected to gain there.
    scores: Vec<Option<f64>>,
    /// Whether it passes the whole test, at the features where that has been tried.
    verdicts: BTreeMap<Vec<i64>, bool>,
}

/// The entrants that run, in the order in which they are asked, each with its regions.
pub(super) type Choice = Vec<(usize, Vec<Region>)>;

pub(super) struct Fit<'a> {
    pub features: Features<'a>,
    sample: Sample,
    /// Of each point of the sample.
    measures: Vec<Vec<i64>>,
}

pub(super) fn score(gain: &mut Gain, params: &[i64]) -> Option<f64> {
    (gain.expected(params) >= LEAST_GAIN).then(|| gain.merit(params).max(1.0).ln())
}

impl<'a> Fit<'a> {
    pub fn new(sizes: &'a Sizes, hottest: &Statement, sample: Sample) -> Self {
        let mut values: Vec<_> = sizes.list.iter().map(|size| size.value.clone()).collect();
        let is_hot = |&at: &usize| values[at].mentions(&|var| hottest.domain.mentions(&|own| own == var));
        let hot: Vec<_> = (0..values.len()).filter(is_hot).collect();
        if hot.len() > 1 {
            values.push(product(hot.iter().map(|&at| &values[at])));
        }
        let features = Features { sizes, values, hot };
        Self { measures: sample.iter().map(|point| features.of(&point.0)).collect(), features, sample }
    }

    /// `gain` holds only where the parameters `fixed` have their values.
    pub fn entrant<'g>(&self, mut gain: Gain<'g>, fixed: &[(usize, i64)], is_main: bool) -> Entrant<'g> {
        let range = |(at, value): (usize, &Int)| {
            let own = fixed.iter().find(|own| at < self.features.sizes.list.len() && value.uses(Var::Param(own.0)));
            own.map_or(Region::OPEN, |&(_, constant)| [value.eval(&|_| constant); 2])
        };
        let mut whole = Region::new(self.features.values.iter().enumerate().map(range).collect());
        // A version for a short loop needs a greatest size, but the main order does not, and none a greatest volume.
        let first = if is_main { 0 } else { self.features.sizes.list.len() };
        (first..self.features.values.len()).for_each(|feature| whole.spare_high_face(feature));
        let at = |(point, measures): (&(Vec<i64>, f64), &Vec<i64>)| {
            let params = self.features.sizes.params(&point.0);
            let is_far = point.0.iter().zip(&self.features.sizes.list).any(|(length, size)| *length > size.typical);
            whole.holds(measures).then(|| {
                score(&mut gain, &params).or_else(|| (is_far && gain.expected(&params) >= 1.0).then_some(0.0))
            })?
        };
        let scores = self.sample.iter().zip(&self.measures).map(at).collect();
        Entrant { gain, whole, scores, verdicts: BTreeMap::new() }
    }

    /// The first entrant gets the first region, if it can have any. At most `most` entrants get one.
    pub fn choice(&self, entrants: &mut [Entrant], most: usize) -> Choice {
        let _span = tracing::debug_span!("entry").entered();
        let (mut choice, mut spent) = (Choice::new(), vec![false; entrants.len()]);
        for attempt in 0..MOST_TRIES {
            let is_new = |at: usize| choice.iter().all(|known| known.0 != at);
            let hurdle = |at: usize| match () {
                () if choice.is_empty() => 0.0,
                () => if is_new(at) { WORTH_A_VERSION } else { WORTH_A_REGION }.ln(),
            };
            let is_open = |&at: &usize| !spent[at] && (attempt > 0 || at == 0) && (choice.len() < most || !is_new(at));
            let offer = |at: usize| {
                let mut region = entrants[at].whole.clone();
                Some((region.peel(&self.points(entrants, &choice, at))? - hurdle(at), at, region))
            };
            let best = (0..entrants.len()).filter(is_open).filter_map(offer).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, at, mut region)) = best.filter(|best| best.0 > 0.0) else {
                if attempt > 0 {
                    break;
                }
                continue;
            };
            match self.verified(entrants, &choice, at, &mut region).filter(|&value| value > hurdle(at)) {
                None => spent[at] = true,
                Some(_) if is_new(at) => choice.insert(0, (at, vec![region])),
                Some(_) => {
                    choice.iter_mut().filter(|known| known.0 == at).for_each(|known| known.1.push(region.clone()))
                }
            }
            if choice.iter().map(|known| known.1.len()).sum::<usize>() == MOST_REGIONS {
                break;
            }
        }
        choice
    }

    /// What an entrant would add at each point. One that has no region yet is asked ahead of all that have.
    fn points(&self, entrants: &[Entrant], choice: &Choice, at: usize) -> Vec<Point> {
        let (entrant, rank) = (&entrants[at], choice.iter().position(|known| known.0 == at));
        let is_large = |features: &[i64]| {
            features.iter().zip(&self.features.sizes.list).all(|(length, size)| *length >= size.typical)
        };
        let point = |(point, features): (usize, &Vec<i64>)| {
            let running = choice.iter().position(|known| known.1.iter().any(|region| region.holds(features)));
            let value = match running {
                Some(running) if rank.is_some_and(|rank| running <= rank) => Some(0.0),
                // The whole search has found the main order for these.
                Some(running) if choice[running].0 == 0 && is_large(features) => {
                    entrant.scores[point].map(|_| -self.sample[point].1)
                }
                _ => {
                    let present = running.and_then(|running| entrants[choice[running].0].scores[point]);
                    let present = present.map_or(0.0, |score| score + WORTH_A_CHANGE.ln());
                    entrant.scores[point].map(|own| (own - present) * self.sample[point].1)
                }
            };
            Point { features: features.clone(), value }
        };
        let failed = entrant.verdicts.iter().filter(|verdict| !verdict.1);
        let failed = failed.map(|(features, _)| Point { features: features.clone(), value: None });
        self.measures.iter().enumerate().map(point).chain(failed).collect()
    }

    /// Shrinks a region until it passes the whole test, and gives its value.
    fn verified(&self, entrants: &mut [Entrant], choice: &Choice, at: usize, region: &mut Region) -> Option<f64> {
        let count = self.features.sizes.list.len();
        let top = self.features.sizes.typical();
        for _ in 0..MOST_ROUNDS {
            let value = region.peel(&self.points(entrants, choice, at))?;
            let corners = self.features.corners(region, &top).into_iter().map(|shape| self.features.of(&shape));
            let Entrant { gain, verdicts, .. } = &mut entrants[at];
            let mut is_doubtful = |features: &Vec<i64>| {
                region.holds(features) && !gain.is_beyond_doubt(&self.features.sizes.params(&features[..count]))
            };
            let doubtful: Vec<_> = self.measures.iter().filter(|features| is_doubtful(features)).cloned().collect();
            let passes = |features: Vec<i64>| {
                let is_far = features.iter().zip(&top).any(|(length, top)| length > top);
                let params = self.features.sizes.params(&features[..count]);
                *verdicts
                    .entry(features)
                    .or_insert_with(|| if is_far { gain.expected(&params) >= 1.0 } else { gain.is_enough(&params) })
            };
            let inside = doubtful.into_iter().chain(corners).filter(|features| region.holds(features));
            if inside.map(passes).fold(true, |all, passes| all & passes) {
                return Some(value);
            }
        }
        None
    }
}

impl Features<'_> {
    fn of(&self, shape: &[i64]) -> Vec<i64> {
        let params = self.sizes.params(shape);
        let volume = self.values.get(shape.len()).map(|volume| volume.eval(&|var| value_of(var, &params)));
        shape.iter().copied().chain(volume).collect()
    }

    pub fn test(&self, region: &Region) -> Cond {
        let (count, mut ranges) = (self.sizes.list.len(), region.ranges.clone());
        let least_volume = self.hot.iter().fold(1_i64, |volume, &at| volume.saturating_mul(ranges[at][0]));
        ranges[count..].iter_mut().filter(|range| range[0] <= least_volume).for_each(|range| range[0] = 1);
        let bounds = |(value, [least, most]): (&Int, [i64; 2])| match (least, most) {
            (1, i64::MAX) => Cond::TRUE,
            (1, _) => value.clone().at_most(most),
            (_, i64::MAX) => value.clone().at_least(least),
            _ if least == most => value.clone().equals(least),
            _ => value.clone().within(least, most),
        };
        Cond::all(self.values.iter().zip(ranges).map(bounds))
    }

    /// The least sum of all sizes in a region. Of all factors with one product, equal ones have the least sum.
    pub fn least_sum(&self, Region { ranges, .. }: &Region) -> i64 {
        let (count, factors) = (self.sizes.list.len(), self.hot.len() as f64);
        let by_volume = ranges.get(count).map_or(0, |volume| ((volume[0] as f64).powf(1.0 / factors) * factors) as i64);
        by_volume.max(ranges[..count].iter().map(|range| range[0]).sum())
    }

    /// The shapes at which a region is likeliest to lose: each size at one end and the others at the other, and just
    /// above the low ends, where blocks are mostly empty.
    fn corners(&self, Region { ranges, .. }: &Region, top: &[i64]) -> Vec<Vec<i64>> {
        let all = 0..top.len();
        let low: Vec<_> = all.clone().map(|at| ranges[at][0]).collect();
        let high: Vec<_> = all.clone().map(|at| ranges[at][1].min(top[at]).max(low[at])).collect();
        let with = |shape: &[i64], at: usize, length: i64| [&shape[..at], &[length], &shape[at + 1..]].concat();
        let [least, most] = ranges.get(top.len()).copied().unwrap_or(Region::OPEN);
        let volume = |shape: &[i64]| self.of(shape).get(shape.len()).copied().unwrap_or(1);
        let inside = |from: &[i64], up: &[i64]| match volume(from) < least {
            true => between(from, up, &|shape| volume(shape) >= least),
            false => between(from, &low, &|shape| volume(shape) <= most),
        };
        let above: Vec<_> = all.clone().map(|at| (low[at] + 1).min(high[at])).collect();
        let mut corners = vec![inside(&low, &high), inside(&above, &high), inside(&high, &high)];
        for at in all {
            let long = with(&low, at, high[at]);
            corners.extend([inside(&low, &long), inside(&long, &high), inside(&with(&high, at, low[at]), &high)]);
            let far = top[at].saturating_mul(FAR).min(ranges[at][1]).min(self.sizes.list[at].most);
            corners.push((far > high[at]).then(|| with(&high, at, far)));
        }
        corners.into_iter().flatten().collect()
    }
}

/// The first shape on the way from one to another that satisfies a test.
fn between(from: &[i64], to: &[i64], test: &dyn Fn(&[i64]) -> bool) -> Option<Vec<i64>> {
    const STEPS: i32 = 48;
    let at = |step: i32| -> Vec<i64> {
        let share = f64::from(step) / f64::from(STEPS);
        from.iter()
            .zip(to)
            .map(|(&from, &to)| (from as f64 * (to as f64 / from as f64).powf(share)).round() as i64)
            .collect()
    };
    let steps: Vec<_> = (0..=STEPS).collect();
    steps.get(steps.partition_point(|&step| !test(&at(step)))).map(|&step| at(step))
}
