//! Kernels that are fast as they are written, because their authors tuned them or LLVM has a pattern for them.

use crate::affine::Affine;
use crate::notation::{counters, down, nest, sizes, up};
use crate::program::Operator::*;
use crate::program::{Array, Expr, Layout, Loop, Statement, Type};
use crate::writer::Writer;

/// A symmetric filter that makes several neighbouring outputs at a time.
pub fn grouped_filter(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, taps], [i, j, k, lane]) = (sizes(), counters());
    w.shorten(taps);
    let (width, channels) = (w.pick(&[2, 4, 4, 4, 8, 16]), w.pick(&[1, 3, 4]));
    let rows = w.pick(&[&[(i, Affine::from(0), m)][..], &[]]).to_vec();
    let (input, output) = (w.array(1 + rows.len()), w.array(1 + rows.len()));
    let (weights, sum) = (w.array(1), w.local(1).at([lane]));
    let place = |offset: Affine| rows.iter().map(|range| range.0).chain([j * width + lane + offset * channels]);
    let pair = input.at(place(k)) + input.at(place(taps * 2 - k));
    let group = [
        up(lane, 0, width, [sum.set(input.at(place(taps)) * weights.at([taps]))]),
        up(k, 0, taps, [up(lane, 0, width, [sum.update(Add, pair * weights.at([k]))])]),
        up(lane, 0, width, [output.at(place(0.into())).set(sum)]),
    ];
    nest(&rows, vec![up(j, 0, n, group)])
}

/// A product or a back substitution, through a dot product that keeps several partial sums.
pub fn split_dot(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k, lane]) = (sizes(), counters());
    let (a, x, is_solver, width) = (w.dominant(), w.array(2), w.chance(50), w.pick(&[2, 4, 8, 8]));
    let (part, total) = (w.local(1).at([lane]), w.local(0).get());
    let (lower, upper) = if is_solver { (j + 1, n) } else { (0.into(), p) };
    let term = |k: Affine| a.at([j, k]) * x.at([i, k]);
    let groups = Loop::new(
        k,
        vec![lower],
        vec![upper - (width - 1)],
        vec![up(lane, 0, width, [part.update(Add, term(k + lane))])],
    );
    let rest = Loop::new(k, vec![lower], vec![upper], vec![total.update(Add, term(k))]);
    let mut dot = vec![
        total.set(Expr::Constant(0)),
        up(lane, 0, width, [part.set(Expr::Constant(0))]),
        Statement::Loop(Loop { step: width, ..groups }),
        up(lane, 0, width, [total.update(Add, part)]),
        Statement::Loop(Loop { remainder_of: Some(width), ..rest }),
    ];
    if is_solver {
        dot.push(x.at([i, j]).set((x.at([i, j]) - total) / a.at([j, j])));
        return vec![up(i, 0, m, [down(j, 0, n, dot)])];
    }
    dot.push(w.array(2).at([i, j]).set(total));
    vec![up(i, 0, m, [up(j, 0, n, dot)])]
}

/// A dense layer whose bytes or shorts are summed in 32 bits.
pub fn narrow_dot(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let narrow = w.pick(&[[Type::I16; 2], [Type::I16; 2], [Type::I8; 2], [Type::U8, Type::I8], [Type::U8; 2]]);
    let [x, weights] = narrow.map(|element| w.declare(Array::new(element, 2, w.layout)));
    w.element = Type::I32;
    let (y, sum) = (w.array(2), w.local(0).get());
    let (a, b) = (x.at([i, k]), weights.at([j, k]));
    let term = if w.chance(80) { a * b } else { (a - b).abs() };
    let dot = [sum.set(Expr::Constant(0)), up(k, 0, p, [sum.update(Add, term)]), y.at([i, j]).set(sum)];
    vec![up(i, 0, n, [up(j, 0, m, dot)])]
}

/// The Gram matrix of a few long rows.
pub fn gram(w: &mut Writer) -> Vec<Statement> {
    let ([channels, samples], [i, j, k]) = (sizes(), counters());
    w.shorten(channels);
    let (x, g, sum) = (w.array(2), w.array(2), w.local(0).get());
    let add = sum.update(Add, x.at([i, k]) * x.at([j, k]));
    let dot = [sum.set(Expr::Constant(0)), up(k, 0, samples, [add]), g.at([i, j]).set(sum)];
    vec![up(i, 0, channels, [up(j, 0, w.pick(&[channels, channels, i + 1]), dot)])]
}

/// A product in a good order, of matrices that are tables of rows.
pub fn row_table(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let [a, b, c] = [(); 3].map(|()| w.declare(Array::new(w.element, 2, Layout::Rows)));
    let (m, p) = w.pick(&[(n, n), (m, p)]);
    vec![up(i, 0, n, [up(k, 0, p, [up(j, 0, m, [c.at([i, j]).update(Add, a.at([i, k]) * b.at([k, j]))])])])]
}

/// A product that its author has cut into blocks.
pub fn blocked(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k, ii, jj, kk]) = (sizes(), counters());
    let (a, b, c, side) = (w.array(2), w.array(2), w.array(2), w.pick(&[4, 8, 16, 32, 64]));
    let mut body = vec![c.at([i, j]).update(Add, a.at([i, k]) * b.at([k, j]))];
    let mut axes = vec![(j, jj, m), (k, kk, p), (i, ii, n)];
    for &(counter, block, size) in &axes {
        body = vec![Statement::Loop(Loop::new(counter, vec![block], vec![block + side, size], body))];
    }
    axes = w.shuffled(axes);
    for (_, block, size) in axes {
        body = vec![Statement::Loop(Loop { step: side, ..Loop::new(block, vec![0.into()], vec![size], body) })];
    }
    body
}
