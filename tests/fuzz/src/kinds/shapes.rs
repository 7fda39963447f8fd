//! Kernels with a loop of a few iterations, whose count is a literal or is known only at run time.

use crate::affine::Affine;
use crate::notation::{Range, counters, nest, sizes, up, when};
use crate::program::Operator::*;
use crate::program::{Array, Clamp, Condition, Expr, Layout, Statement, Subscript, Type};
use crate::writer::Writer;

fn from_zero<const N: usize>(loops: [(Affine, Affine); N]) -> [Range; N] {
    loops.map(|(counter, count)| (counter, 0.into(), count))
}

/// `out` gets the sum of `term` over the last range: in any order of the loops, or through a scalar.
fn summed(w: &mut Writer, ranges: [Range; 3], out: Expr, term: Expr) -> Vec<Statement> {
    if w.chance(60) {
        return nest(&w.shuffled(ranges), vec![out.update(Add, term)]);
    }
    let (sum, (counter, first, end)) = (w.local(0).get(), ranges[2]);
    let body = vec![sum.set(Expr::Constant(0)), up(counter, first, end, [sum.update(Add, term)]), out.set(sum)];
    nest(&ranges[..2], body)
}

/// Many products of small matrices.
pub fn batch(w: &mut Writer) -> Vec<Statement> {
    let ([count, n, m], [e, i, j, k]) = (sizes(), counters());
    let side = w.few(n);
    let columns = if w.chance(70) { side } else { w.few(m) };
    let [a, b, c] = [[i, k], [k, j], [i, j]].map(|[row, column]| match w.chance(15) {
        true => w.array(2).at([row, column]),
        false => w.array(3).at([e, row, column]),
    });
    vec![up(e, 0, count, summed(w, from_zero([(i, side), (j, columns), (k, side)]), c, a * b))]
}

/// A product with one or two short sides, perhaps one for each of a few sequences.
pub fn skinny(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p, count], [i, j, k, e]) = (sizes(), counters());
    let mut ranges = from_zero([(i, n), (j, m), (k, p)]);
    for at in w.shuffled(0..3).into_iter().take(w.pick(&[1, 1, 2])) {
        ranges[at].2 = w.few(ranges[at].2);
    }
    let b = w.array(2).at([k, j]);
    if w.chance(25) {
        let (a, c, count) = (w.array(3).at([e, i, k]), w.array(3).at([e, i, j]), w.few(count));
        return vec![up(e, 0, count, summed(w, ranges, c, a * b))];
    }
    let (a, c) = (w.array(2).at([i, k]), w.array(2).at([i, j]));
    summed(w, ranges, c, a * b)
}

/// A small window over the channels of an image. It gathers or scatters, and may be padded with zeros.
pub fn convolution(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, channels, width], [y, x, c, p, q]) = (sizes(), counters());
    let (window, is_padded) = (w.few(width), w.chance(35));
    let (row, column) = if is_padded { (y + p - 1, x + q - 1) } else { (y + p, x + q) };
    let (weight, near, centre) = (w.array(3).at([c, p, q]), w.array(3).at([c, row, column]), w.array(2).at([y, x]));
    let mut step = if w.chance(70) { centre.update(Add, weight * near) } else { near.update(Add, weight * centre) };
    for margin in [row, n - 1 - row, column, m - 1 - column].into_iter().filter(|_| is_padded) {
        step = when(Condition::NonNegative(margin), [step]);
    }
    let mut ranges = from_zero([(c, channels), (y, n), (x, m), (p, window), (q, window)]);
    ranges[..3].rotate_left(usize::from(w.chance(50)));
    nest(&ranges, vec![step])
}

/// Each of a few channels passes in place through a chain of recursive filters.
pub fn cascade(w: &mut Writer) -> Vec<Statement> {
    let ([frames, channels, stages], [t, c, s]) = (sizes(), counters());
    let (channels, stages) = (w.few(channels), w.few(stages));
    let (sample, gains) = (w.array(2).at([t, c]), w.array(2));
    let [out, first, second] = [(); 3].map(|()| w.local(0).get());
    let gain = |at: i64| gains.at([s, at.into()]) * Expr::Constant(2);
    let step = [
        out.set(gain(0) * sample.clone() + first.clone()),
        first.set(gain(1) * sample.clone() - gain(2) * out.clone() + second.clone()),
        second.set(gain(3) * sample.clone() - gain(4) * out.clone()),
        sample.set(out),
    ];
    let pass = vec![first.set(Expr::Constant(0)), second.set(Expr::Constant(0)), up(t, 0, frames, step)];
    nest(&w.shuffled(from_zero([(c, channels), (s, stages)])), pass)
}

/// A filter over the interleaved channels of an image, clamped at its edges. Narrow pixels are summed in 32 bits.
pub fn pixels(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, colours], [y, x, c, k]) = (sizes(), counters());
    let (pixel, wide) =
        w.pick(&[(Type::U8, Type::I32), (Type::U8, Type::U32), (Type::I16, Type::I32), (Type::F32, Type::F32)]);
    let [from, to] = [(); 2].map(|()| w.declare(Array::new(pixel, 3, w.layout)));
    let (sum, margin) = (w.declare(Array::new(wide, 0, Layout::Local)).get(), w.rng.i64(1..=3));
    let clamped = |value: Affine, length| Subscript { clamp: Some(Clamp { margin, length }), ..value.into() };
    let (row, column) =
        w.pick(&[(y.into(), clamped(x + k, m)), (y.into(), clamped(x + k, m)), (clamped(y + k, n), x.into())]);
    let weights = w.declare(Array::new(pixel, 1, Layout::Flat)).at([k]);
    let term = from.cell([row, column, c.into()]) * w.pick(&[weights, Expr::Constant(3), Expr::Index(k + 1)]);
    let body = vec![
        sum.set(Expr::Constant(0)),
        up(k, 0, 2 * margin + 1, [sum.update(Add, term)]),
        sum.set(w.pick(&[sum.clone().sqrt(), sum.clone().combine(Min, Expr::Constant(100)), sum.clone()])),
        to.at([y, x, c]).set(sum),
    ];
    nest(&from_zero([(y, n), (x, m), (c, w.few(colours))]), body)
}
