//! The shapes that programs bring: a few to plan for, and a sample of many to judge the plans by.
//!
//! A shape has one value for each of a model's [`Sizes`].

use tessel_analysis::sizes::{Size, Sizes};
use tessel_model::arith::{Atom, Var};

/// Shapes, and weights that add up to 1.
pub(super) type Sample = Vec<(Vec<i64>, f64)>;

/// Where all sizes are alike.
const SMALL: [i64; 2] = [8, 40];
/// Most windows.
const SHORT: i64 = 3;
/// Channels, coordinates and rows of a batch.
const SHORT_LOOP: i64 = 2;
/// What a size is drawn from, up to its typical value. Further lengths grow by half.
const LENGTHS: [i64; 16] = [1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 17, 24, 32, 48, 64, 100];
const WINDOWS: [i64; 6] = [3, 3, 3, 5, 7, 1];
/// For one size while the others are typical, and the other way round.
const SKINNY: [i64; 5] = [1, 2, 3, 8, 16];
/// A size is also tried at this many times its typical value, where the original's loops may catch up.
pub(super) const FAR: i64 = 16;
const LONG_BATCH: i64 = 512;
const DRAWN: u64 = 48;
/// How many drawn shapes the typical one counts for, and one in which all sizes are alike.
const TYPICAL_WEIGHT: f64 = 16.0;
const EVEN_WEIGHT: f64 = 2.0;
/// Shapes with fewer points than this leave the whole search nothing to tile.
const LARGE: i64 = 1 << 17;

/// The shapes to plan for, beside the typical one. `recorded` has the parameters of a profile's shapes.
pub(super) fn probes(sizes: &Sizes, recorded: &[Vec<i64>]) -> Vec<Vec<i64>> {
    let typical = sizes.typical();
    let shortened = |is_short: &dyn Fn(usize) -> bool| {
        let short = |at: usize| if sizes.list[at].is_window { SHORT } else { SHORT_LOOP }.min(typical[at]);
        (0..typical.len()).map(|at| if is_short(at) { short(at) } else { typical[at] }).collect::<Vec<_>>()
    };
    let mut probes: Vec<_> = recorded.iter().map(|params| shape_of(sizes, params)).collect();
    if probes.is_empty() {
        probes.extend(SMALL.map(|side| even(sizes, side)));
        probes.extend(
            (0..typical.len()).filter(|&at| !sizes.list[at].is_window).map(|short| shortened(&|at| at == short)),
        );
        probes.push(shortened(&|at| sizes.list[at].is_window));
    }
    let mut distinct: Vec<Vec<i64>> = Vec::new();
    for probe in probes {
        if (probe != typical || !constants(sizes, &probe).is_empty()) && !distinct.contains(&probe) {
            distinct.push(probe);
        }
    }
    distinct
}

/// The same on every machine. The typical shape comes first.
pub(super) fn sample(sizes: &Sizes, recorded: &[Vec<i64>], is_sparse: bool) -> Sample {
    let longest = sizes.typical().into_iter().max().unwrap_or(1);
    let mut sample = vec![(sizes.typical(), TYPICAL_WEIGHT)];
    sample.extend(recorded.iter().map(|params| (shape_of(sizes, params), TYPICAL_WEIGHT)));
    sample.extend(
        lengths(longest)
            .into_iter()
            .step_by(if is_sparse && sizes.list.len() > 1 { 2 } else { 1 })
            .map(|side| (even(sizes, side), EVEN_WEIGHT)),
    );
    let (typical, skinny) = (sizes.typical(), (0..sizes.list.len()).filter(|_| sizes.list.len() > 1));
    for (at, length) in
        skinny.flat_map(|at| SKINNY.map(|length| (at, length))).filter(|&(at, length)| length < typical[at])
    {
        let shape = |is_short: &dyn Fn(usize) -> bool| {
            (0..typical.len())
                .map(|other| if is_short(other) { length.min(typical[other]) } else { typical[other] })
                .collect()
        };
        sample.extend([(shape(&|other| other == at), EVEN_WEIGHT), (shape(&|other| other != at), 1.0)]);
    }
    for (at, size) in sizes.list.iter().enumerate().filter(|(_, size)| size.most > size.typical) {
        let far = size.typical.saturating_mul(FAR).min(size.most);
        sample.push(([&typical[..at], &[far], &typical[at + 1..]].concat(), EVEN_WEIGHT));
    }
    // Small problems come in long batches.
    for (at, size) in sizes.list.iter().enumerate().filter(|(_, size)| size.typical < SMALL[0] && !size.is_window) {
        for side in [SMALL[0], 2 * SMALL[0]].into_iter().filter(|_| size.most >= LONG_BATCH) {
            let mut shape = even(sizes, side);
            shape[at] = LONG_BATCH;
            sample.push((shape, EVEN_WEIGHT));
        }
    }
    // Where one loop is short, as that over two channels is, the others tend to be long.
    for short in (0..typical.len()).filter(|&at| typical.len() > 1 && !sizes.list[at].is_window) {
        let length = |(at, size): (usize, &Size)| match at == short {
            true => SHORT_LOOP.min(size.typical),
            false => size.typical.saturating_mul(2 * FAR).min(size.most),
        };
        sample.push((sizes.list.iter().enumerate().map(length).collect(), EVEN_WEIGHT));
    }
    sample.extend(
        (0..if is_sparse { DRAWN / 3 } else { DRAWN })
            .filter(|_| sizes.list.len() > 1)
            .map(|seed| (drawn(sizes, seed), 1.0)),
    );
    let total: f64 = sample.iter().map(|point| point.1).sum();
    sample.into_iter().map(|(shape, weight)| (shape, weight / total)).collect()
}

fn shape_of(sizes: &Sizes, params: &[i64]) -> Vec<i64> {
    sizes.list.iter().map(|size| size.at(params).max(1)).collect()
}

fn even(sizes: &Sizes, side: i64) -> Vec<i64> {
    sizes.list.iter().map(|size| if size.is_window { side.min(SHORT) } else { side }.min(size.typical)).collect()
}

/// Those below `top`.
fn lengths(top: i64) -> Vec<i64> {
    let long = std::iter::successors(Some(128_i64), |length| length.checked_add(length / 2));
    LENGTHS.into_iter().chain(long).take_while(|&length| length < top).collect()
}

/// A size is typical a third of the time, and windows are square.
fn drawn(sizes: &Sizes, seed: u64) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let window = WINDOWS[seed as usize % WINDOWS.len()];
    let length = |size: &Size| match lengths(size.typical) {
        _ if size.is_window => window.min(size.typical),
        lengths if lengths.is_empty() || random.u8(..3) == 0 => size.typical,
        lengths => lengths[random.u32(..lengths.len() as u32) as usize],
    };
    sizes.list.iter().map(length).collect()
}

/// The parameters that a version for this shape takes for constants, with their values: those of its short windows.
pub(super) fn constants(sizes: &Sizes, shape: &[i64]) -> Vec<(usize, i64)> {
    let params = sizes.params(shape);
    let constant = |(size, &length): (&Size, &i64)| match size.value.terms().collect::<Vec<_>>()[..] {
        [(&Atom::Var(Var::Param(index)), 1)] if size.is_window && WINDOWS.contains(&length) => {
            Some((index, params[index]))
        }
        _ => None,
    };
    sizes.list.iter().zip(shape).filter_map(constant).collect()
}

pub(super) fn is_large(shape: &[i64]) -> bool {
    shape.iter().fold(1_i64, |points, &length| points.saturating_mul(length)) >= LARGE
}
