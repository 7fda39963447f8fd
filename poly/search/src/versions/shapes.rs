//! The shapes that programs bring: a few to plan for, and a sample of many to judge the plans by.
//!
//! A shape has one value for each of a model's [`Sizes`].

use tessel_analysis::sizes::{Size, Sizes};
use tessel_model::arith::{Atom, Var};

/// Where all sizes are alike.
const SMALL: [i64; 2] = [8, 40];
/// Channels, coordinates, rows of a batch, and most windows.
const SHORT: i64 = 3;
const SAMPLE: usize = 72;
/// What a size is drawn from, up to its typical value, which is drawn a third of the time.
const LENGTHS: [i64; 14] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256];
const WINDOWS: [i64; 6] = [3, 3, 3, 5, 7, 1];
/// Shapes with fewer points than this leave the whole search nothing to tile.
const LARGE: i64 = 1 << 16;

/// The shapes to plan for, and the sample. `recorded` has the parameters of a profile's shapes, if there is one.
pub(super) fn of(sizes: &Sizes, recorded: &[Vec<i64>]) -> (Vec<Vec<i64>>, Vec<Vec<i64>>) {
    if !recorded.is_empty() {
        let shape = |params: &Vec<i64>| sizes.list.iter().map(|size| size.at(params).max(1)).collect();
        let shapes: Vec<Vec<i64>> = recorded.iter().map(shape).collect();
        return (shapes.clone(), shapes);
    }
    let typical = sizes.typical();
    let alike = |side: i64| sizes.list.iter().map(|size| side.min(size.typical)).collect::<Vec<_>>();
    let shortened = |is_short: &dyn Fn(usize) -> bool| {
        (0..typical.len()).map(|at| if is_short(at) { SHORT.min(typical[at]) } else { typical[at] }).collect::<Vec<_>>()
    };
    let mut probes: Vec<_> = SMALL.map(alike).into();
    probes.push(shortened(&|at| sizes.list[at].is_window));
    probes.extend((0..typical.len()).filter(|&at| !sizes.list[at].is_window).map(|short| shortened(&|at| at == short)));
    let mut distinct: Vec<Vec<i64>> = Vec::new();
    for probe in probes {
        if probe != typical && !distinct.contains(&probe) {
            distinct.push(probe);
        }
    }
    let count = if typical.len() == 1 { LENGTHS.len() } else { SAMPLE };
    let sample = distinct.iter().cloned().chain((0..count).map(|number| drawn(sizes, number))).collect();
    (distinct, sample)
}

/// The same sample on every machine. A quarter of it is square, and windows are.
fn drawn(sizes: &Sizes, number: usize) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let (side, window) = (LENGTHS[number / 4 % LENGTHS.len()], WINDOWS[number % WINDOWS.len()]);
    let length = |size: &Size| match () {
        () if size.is_window => window,
        () if sizes.list.len() == 1 => LENGTHS[number],
        () if number.is_multiple_of(4) => side,
        () if random.u8(..3) == 0 => size.typical,
        () => LENGTHS[random.usize(..LENGTHS.len())],
    };
    let lengths: Vec<_> = sizes.list.iter().map(length).collect();
    lengths.into_iter().zip(&sizes.list).map(|(length, size)| length.min(size.typical)).collect()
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
