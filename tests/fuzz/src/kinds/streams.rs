//! Kernels that pass over their data once or a few times, so that a new order has little to win.

use crate::affine::Affine;
use crate::notation::{counters, nest, sizes, up, when};
use crate::program::Operator::*;
use crate::program::{Array, ArrayId, Condition, Expr, Loop, Statement};
use crate::writer::Writer;

/// Into another array, from one triangle into the other, or in place.
pub fn transpose(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let [a, b] = [(); 2].map(|()| w.declare(Array::new(w.element, 2, w.layout)));
    let (to, from) = w.pick(&[([i, j], [j, i]), ([j, i], [i, j])]);
    let (end, body) = match w.rng.u32(..6) {
        0 => (i, vec![a.at(to).set(a.at(from))]),
        1 => {
            let old = w.local(0).get();
            (i, vec![old.set(a.at(to)), a.at(to).set(a.at(from)), a.at(from).set(old)])
        }
        2 => (m, vec![b.at(to).update(Add, a.at(from) * Expr::Alpha)]),
        _ => (m, vec![b.at(to).set(a.at(from))]),
    };
    vec![up(i, 0, n, [up(j, 0, end, body)])]
}

/// Passes over an image, the last of which combines what the others wrote.
pub fn passes(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let inside = [(i, 1.into(), n - 1), (j, 1.into(), m - 1)];
    let (source, result) = (w.array(2), w.array(2));
    let (mut body, mut squares) = (Vec::new(), Vec::new());
    for _ in 0..w.rng.u32(1..=3) {
        let ((down, right), gradient) = (w.pick(&[(0, 1), (1, 0), (1, 1)]), w.array(2).at([i, j]));
        let difference = source.at([i + down, j + right]) - source.at([i - down, j - right]);
        body.extend(nest(&inside, vec![gradient.set(difference)]));
        squares.push(gradient.clone() * gradient);
    }
    let magnitude = squares.into_iter().reduce(|a, b| a + b).expect("at least one pass");
    [body, nest(&inside, vec![result.at([i, j]).set(magnitude)])].concat()
}

/// Fluxes along one direction of a grid that keeps a few unknowns of each cell side by side.
pub fn components(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k, c]) = (sizes(), counters());
    let (count, rank) = (w.pick(&[2, 3, 4, 5, 5, 8]), w.rng.usize(2..=3));
    let grid = &[(k, Affine::from(1), p - 1), (j, 1.into(), m - 1), (i, 1.into(), n - 1)][3 - rank..];
    let direction = w.pick(&[i, i, j]);
    let cell = |shift: i64| grid.iter().map(move |range| range.0 + if range.0 == direction { shift } else { 0 });
    let [q, residual] = [(); 2].map(|()| w.declare(Array::new(w.element, rank + 1, w.layout)));
    let (velocity, east, west) = (w.array(rank), w.local(0).get(), w.local(0).get());
    let of = |array: ArrayId, shift: i64, component: Affine| array.at(cell(shift).chain([component]));
    let flux = east.clone() * of(q, 1, c) - west.clone() * of(q, -1, c);
    let diffusion = of(q, 1, c) - Expr::Constant(17) * of(q, 0, c) + of(q, -1, c);
    let mut body = vec![
        east.set(velocity.at(cell(1))),
        west.set(velocity.at(cell(-1))),
        up(c, 0, count, [of(residual, 0, c).update(Add, Expr::Constant(1) * diffusion - Expr::Alpha * flux)]),
    ];
    if w.chance(60) {
        body.push(of(residual, 0, 1.into()).update(Sub, Expr::Alpha * (east - west)));
    }
    nest(grid, body)
}

/// Forward substitution for one right-hand side, by columns.
pub fn substitution(w: &mut Writer) -> Vec<Statement> {
    let ([n], [row, column]) = (sizes(), counters());
    let (lower, x) = (w.dominant(), w.array(1));
    let mut body = vec![up(row, column + 1, n, [x.at([row]).update(Sub, lower.at([column, row]) * x.at([column]))])];
    if w.chance(40) {
        body.insert(0, x.at([column]).update(Div, lower.at([column, column])));
    }
    vec![up(column, 0, n, body)]
}

/// Sums over a window that is clipped at the borders of an image.
pub fn clipped_window(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, radius], [i, j, k, l]) = (sizes(), counters());
    w.shorten(radius);
    let (input, output) = (w.array(2), w.array(2));
    let (sum, squares, sample) = (w.local(0).get(), w.local(0).get(), input.at([k, l]));
    let mut body = vec![sum.update(w.pick(&[Add, Add, Add, Max]), sample.clone())];
    let mut result = sum.clone() * Expr::Alpha;
    if w.chance(50) {
        body.push(squares.update(Add, sample.clone() * sample.clone()));
        result = (squares.clone() - result).abs().sqrt();
    }
    if w.chance(40) {
        body = vec![when(Condition::Less(w.element, Expr::Constant(0), sample), body)];
    }
    for (counter, centre, size) in [(l, j, m), (k, i, n)] {
        let (lower, upper) = (vec![0.into(), centre - radius], vec![size, centre + radius + 1]);
        body = vec![Statement::Loop(Loop::new(counter, lower, upper, body))];
    }
    let start = vec![sum.set(Expr::Constant(0)), squares.set(Expr::Constant(0))];
    vec![up(i, 0, n, [up(j, 0, m, [start, body, vec![output.at([i, j]).set(result)]].concat())])]
}
