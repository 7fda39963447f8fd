//! Which version to run at which sizes: a small decision tree, fitted to their scores on a sample.
//!
//! Each node compares one size, or the product of all, with a threshold.

use tessel_analysis::sizes::Sizes;
use tessel_loops::range::product;
use tessel_model::arith::{Cond, Int};

const DEPTH: usize = 3;
/// A further test must add this much to the sum of the scores.
const WORTH_A_TEST: f64 = 0.25;

/// Where each version is preferred, given its score at each point. Of two that tie, the later is.
pub(super) fn fit(sizes: &Sizes, sample: &[Vec<i64>], scores: &[Vec<f64>]) -> Vec<Cond> {
    let mut features: Vec<Int> = sizes.list.iter().map(|size| size.value.clone()).collect();
    if features.len() > 1 {
        features.push(product(&features));
    }
    let measure = |point: &Vec<i64>| {
        let params = sizes.params(point);
        features.iter().map(|feature| feature.eval(&|var| crate::options::value_of(var, &params))).collect()
    };
    let tree = Tree { values: sample.iter().map(measure).collect(), features, scores };
    tree.grow(&(0..sample.len()).collect::<Vec<_>>(), DEPTH)
}

struct Tree<'a> {
    features: Vec<Int>,
    /// `[point][feature]`.
    values: Vec<Vec<i64>>,
    /// `[version][point]`.
    scores: &'a [Vec<f64>],
}

impl Tree<'_> {
    /// The best version for all of some points, and its score.
    fn best(&self, points: &[usize]) -> (usize, f64) {
        let totals = self.scores.iter().map(|own| points.iter().map(|&point| own[point]).sum::<f64>());
        totals.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a main plan")
    }

    fn grow(&self, points: &[usize], depth: usize) -> Vec<Cond> {
        let (version, score) = self.best(points);
        let Some((_, test, [low, high])) =
            self.split(points).filter(|split| depth > 0 && split.0 > score + WORTH_A_TEST)
        else {
            return (0..self.scores.len()).map(|other| (other == version).into()).collect();
        };
        let sides = self.grow(&low, depth - 1).into_iter().zip(self.grow(&high, depth - 1));
        let join = |(low, high): (Cond, Cond)| match () {
            () if low == high => low,
            () if low == Cond::TRUE => test.clone() | high,
            () if high == Cond::TRUE => !test.clone() | low,
            () => test.clone() & low | !test.clone() & high,
        };
        sides.map(join).collect()
    }

    /// The test after which the best versions of its two sides score most.
    fn split(&self, points: &[usize]) -> Option<(f64, Cond, [Vec<usize>; 2])> {
        let mut splits = Vec::new();
        for (at, feature) in self.features.iter().enumerate() {
            let value = |point: usize| self.values[point][at];
            let mut sorted = points.to_vec();
            sorted.sort_by_key(|&point| value(point));
            for cut in (1..sorted.len()).filter(|&cut| value(sorted[cut - 1]) < value(sorted[cut])) {
                let (low, high) = sorted.split_at(cut);
                let threshold = (value(low[cut - 1]) as f64 * value(high[0]) as f64).sqrt() as i64;
                splits.push((
                    self.best(low).1 + self.best(high).1,
                    feature.clone().at_most(threshold),
                    [low.to_vec(), high.to_vec()],
                ));
            }
        }
        splits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))
    }
}
