//! The sizes at which the new code is entered, fitted to the cost model's answers at some points.
//!
//! The test is a least value for each size, and a least product of the sizes of the hottest statement. A size may
//! go lower where all the others are long: `m >= 8 and n >= 12 and m * n >= 900, or m >= 2 and n >= 200`.

use std::collections::BTreeMap;

use tessel_analysis::sizes::Sizes;
use tessel_loops::range::product;
use tessel_model::Statement;
use tessel_model::arith::{Cond, Int};

use crate::gain::Gain;

/// The values that are tried, up to where remainders stop mattering. Most lie just beside a multiple of a block.
const SHORT_RUNGS: [i64; 22] = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 23, 25, 31, 33, 47, 49, 63, 65, 95];
/// How many rungs above a threshold have to gain too.
const CONFIRMATIONS: usize = 3;
/// A size is also tried at this many times its typical value, where the original's loops may catch up.
const FAR: i64 = 16;
/// Up to this many sizes, each set of them is tried short. Beyond, only sets of one, two and all but one.
const FEW_SIZES: usize = 4;
/// A test of its own must lower a size's threshold by this factor.
const WORTH_A_TERM: i64 = 2;

/// `FALSE` if the plan does not gain at typical sizes.
pub(crate) fn fit(gain: &mut Gain, sizes: &Sizes, hottest: &Statement) -> Cond {
    fit_below(gain, sizes, hottest, sizes.typical())
}

/// The same for a plan that was made for another shape. If it does not gain at typical sizes too, it is entered only
/// near that shape.
pub(crate) fn fit_around(gain: &mut Gain, sizes: &Sizes, hottest: &Statement, shape: &[i64]) -> Cond {
    let mut gains = |point: &[i64]| gain.is_enough(&sizes.params(point));
    let typical = sizes.typical();
    let grown = |factor: i64| -> Vec<_> {
        shape.iter().zip(&typical).map(|(&own, &typical)| own.saturating_mul(factor).min(typical.max(own))).collect()
    };
    let top = [i64::MAX, 16, 8, 4, 2].into_iter().map(grown).find(|top| gains(top)).unwrap_or_else(|| shape.to_vec());
    let limits = sizes.list.iter().zip(&top).filter(|(size, top)| **top < size.typical);
    Cond::all(limits.map(|(size, &top)| size.value.clone().at_most(top)).collect::<Vec<_>>())
        & fit_below(gain, sizes, hottest, top)
}

fn fit_below(gain: &mut Gain, sizes: &Sizes, hottest: &Statement, typical: Vec<i64>) -> Cond {
    let _span = tracing::debug_span!("entry").entered();
    let all = 0..typical.len();
    let is_hot = |&at: &usize| sizes.list[at].value.mentions(&|var| hottest.domain.mentions(&|own| own == var));
    let hot = all.clone().filter(is_hot).collect();
    let mut fit = Fit { gain, sizes, least: vec![1; typical.len()], typical, hot, volume: 1, known: BTreeMap::new() };
    if !fit.gains(&fit.typical.clone()) {
        return Cond::FALSE;
    }
    let alone: Vec<_> =
        all.clone().map(|at| fit.lowest(&|fit, value| vec![fit.with(&fit.typical, &[at], value)])).collect();
    fit.least.clone_from(&alone);
    let everything: Vec<_> = all.clone().collect();
    let side = fit.lowest(&|fit, value| vec![fit.with(&fit.typical, &everything, value)]);
    fit.volume = fit.volume_of(&fit.with(&fit.typical, &everything, side));
    let even = fit.even();
    for short in subsets(everything.len()) {
        fit.raise(&short);
    }
    let lowered: Vec<_> = all.clone().filter_map(|at| fit.lowered(at, alone[at])).chain([even]).collect();
    let limits: Vec<_> = all.filter_map(|at| fit.upper_limit(at)).collect();
    fit.spell(&lowered) & Cond::all(limits)
}

/// The sets of sizes that are tried short while the others are not, the smallest first.
fn subsets(count: usize) -> Vec<Vec<usize>> {
    let mut all: Vec<Vec<usize>> = Vec::new();
    if count <= FEW_SIZES {
        all.extend((1..(1 << count) - 1).map(|set: u32| (0..count).filter(|at| set >> at & 1 == 1).collect()));
    } else {
        all.extend((0..count).flat_map(|a| (a..count).map(move |b| if a == b { vec![a] } else { vec![a, b] })));
        all.extend((0..count).map(|long| (0..count).filter(|&at| at != long).collect()));
    }
    all.sort_by_key(Vec::len);
    all
}

/// The rungs up to `top`, which is the last.
fn ladder(top: i64) -> Vec<i64> {
    let long = std::iter::successors(Some(127), |&rung: &i64| rung.checked_mul(3).map(|rung| (rung / 2) | 7));
    SHORT_RUNGS.into_iter().chain(long).take_while(|&rung| rung < top).chain([top]).collect()
}

struct Fit<'a, 'b> {
    gain: &'a mut Gain<'b>,
    sizes: &'a Sizes,
    typical: Vec<i64>,
    least: Vec<i64>,
    /// The sizes whose product is at least `volume`.
    hot: Vec<usize>,
    volume: i64,
    known: BTreeMap<Vec<i64>, bool>,
}

impl Fit<'_, '_> {
    fn gains(&mut self, point: &[i64]) -> bool {
        *self.known.entry(point.to_vec()).or_insert_with(|| self.gain.is_enough(&self.sizes.params(point)))
    }

    /// `point`, with some sizes as near to `value` as their thresholds and their typical values allow.
    fn with(&self, point: &[i64], changed: &[usize], value: i64) -> Vec<i64> {
        let mut point = point.to_vec();
        changed.iter().for_each(|&at| point[at] = value.min(self.typical[at]).max(self.least[at]));
        point
    }

    fn volume_of(&self, point: &[i64]) -> i64 {
        self.hot.iter().fold(1, |volume, &at| volume.saturating_mul(point[at]))
    }

    /// The lowest rung from which all the points that it stands for gain. At the top they are typical, and do.
    fn lowest(&mut self, points: &dyn Fn(&Self, i64) -> Vec<Vec<i64>>) -> i64 {
        let rungs = ladder(self.typical.iter().copied().max().unwrap_or(1));
        let mut gains = |at: usize| points(self, rungs[at]).iter().all(|point| self.gains(point));
        let (mut low, top) = (0, rungs.len() - 1);
        loop {
            let mut high = if gains(low) { low } else { top };
            while low < high {
                let middle = low.midpoint(high);
                if gains(middle) { high = middle } else { low = middle + 1 }
            }
            match (low + 1..top).take(CONFIRMATIONS).find(|&above| !gains(above)) {
                Some(above) => low = above + 1,
                None => return rungs[low],
            }
        }
    }

    /// The lowest thresholds that are alike for all sizes.
    fn even(&mut self) -> Vec<i64> {
        let all: Vec<_> = (0..self.typical.len()).collect();
        let sets: Vec<_> = [all.clone()].into_iter().chain(subsets(all.len())).collect();
        let side = self.lowest(&|fit, value| sets.iter().map(|set| fit.with(&fit.typical, set, value)).collect());
        self.with(&self.typical, &all, side)
    }

    /// Raises the thresholds of some sizes until they gain, both where the others are typical and where the others
    /// just make up the volume.
    fn raise(&mut self, short: &[usize]) {
        let others: Vec<_> = (0..self.typical.len()).filter(|at| !short.contains(at)).collect();
        let corners = |fit: &Self, value: i64| {
            let far = fit.with(&fit.typical, short, value);
            let rungs = ladder(others.iter().map(|&at| fit.typical[at]).max().unwrap_or(1));
            let mut nearer = rungs.into_iter().map(|rung| fit.with(&far, &others, rung));
            let near = nearer.find(|point| fit.volume_of(point) >= fit.volume);
            near.into_iter().chain([far.clone()]).collect()
        };
        let value = self.lowest(&corners);
        self.least = self.with(&self.least, short, value);
    }

    /// Thresholds under which one size may be as short as it may be alone, if that is much shorter.
    fn lowered(&mut self, at: usize, alone: i64) -> Option<Vec<i64>> {
        if alone * WORTH_A_TERM > self.least[at] {
            return None;
        }
        let others: Vec<_> = (0..self.typical.len()).filter(|&other| other != at).collect();
        let corners = |fit: &Self, value: i64| {
            let sets = others.iter().map(std::slice::from_ref).chain([&others[..]]);
            let mut points: Vec<_> = sets.map(|set| fit.with(&fit.typical, set, value)).collect();
            points.iter_mut().for_each(|point| point[at] = alone);
            points
        };
        let value = self.lowest(&corners);
        corners(self, value).pop()
    }

    /// A bound on a size that loses when it is far longer than is typical.
    fn upper_limit(&mut self, at: usize) -> Option<Cond> {
        let size = &self.sizes.list[at];
        let mut holds = |factor: i64| {
            let mut point = self.typical.clone();
            point[at] = (point[at] * factor).min(size.most);
            let params = self.sizes.params(&point);
            self.gain.expected(&params) >= 1.0
        };
        if self.typical[at] < size.typical || holds(FAR) {
            return None;
        }
        let factor = [2, 4, 8].into_iter().take_while(|&factor| holds(factor)).last().unwrap_or(1);
        Some(size.value.clone().at_most(self.typical[at] * factor))
    }

    /// The tests that every term implies come first, the one that a tiny call is likeliest to fail at their head.
    fn spell(&self, lowered: &[Vec<i64>]) -> Cond {
        let value = |at: usize| -> Int { self.sizes.list[at].value.clone() };
        let mut least = self.least.clone();
        if let [only] = self.hot[..] {
            least[only] = least[only].max(self.volume);
        }
        let mut terms: Vec<&Vec<i64>> = Vec::new();
        for term in [&least].into_iter().chain(lowered.iter().filter(|_| least.len() > 1)) {
            let covers = |low: &[i64], high: &[i64]| low.iter().zip(high).all(|(low, high)| low <= high);
            if !terms.iter().any(|known| covers(known, term)) {
                terms.retain(|known| !covers(term, known));
                terms.push(term);
            }
        }
        let common = |at: usize| terms.iter().map(|term| term[at]).min().unwrap_or(1);
        let mut order: Vec<_> = (0..least.len()).filter(|&at| common(at) > 1).collect();
        order.sort_by_key(|&at| -common(at));
        let volume = (terms.iter().any(|term| self.volume_of(term) < self.volume))
            .then(|| product(&self.hot.iter().map(|&at| value(at)).collect::<Vec<_>>()).at_least(self.volume));
        let rest = |term: &&Vec<i64>| {
            Cond::all((0..term.len()).filter(|&at| term[at] > common(at)).map(|at| value(at).at_least(term[at])))
        };
        let each = order.into_iter().map(|at| value(at).at_least(common(at)));
        Cond::all(each.chain(volume)) & Cond::any(terms.iter().map(rest))
    }
}

/// Where any of some tests holds, without the tests that another plainly includes.
pub(crate) fn union(tests: impl Iterator<Item = Cond>) -> Cond {
    let mut kept: Vec<Cond> = Vec::new();
    for test in tests {
        if !kept.iter().any(|known| plainly_implies(&test, known)) {
            kept.retain(|known| !plainly_implies(known, &test));
            kept.push(test);
        }
    }
    Cond::any(kept)
}

fn plainly_implies(strong: &Cond, weak: &Cond) -> bool {
    match (strong, weak) {
        (_, Cond::All(parts)) => parts.iter().all(|part| plainly_implies(strong, part)),
        (Cond::Any(parts), _) => parts.iter().all(|part| plainly_implies(part, weak)),
        (Cond::All(parts), _) if parts.iter().any(|part| plainly_implies(part, weak)) => true,
        (_, Cond::Any(parts)) => parts.iter().any(|part| plainly_implies(strong, part)),
        (Cond::NonNegative(strong), Cond::NonNegative(weak)) => (weak.clone() - strong).as_constant() >= Some(0),
        _ => strong == weak,
    }
}
