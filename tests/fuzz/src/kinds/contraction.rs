//! Products with any operators, loop order and subscript order: batches, tensors, convolutions, triangles.

use crate::affine::Affine;
use crate::notation::{Range, nest};
use crate::program::Operator::{self, *};
use crate::program::{ArrayId, Expr, Statement};
use crate::writer::Writer;

pub fn contraction(w: &mut Writer) -> Vec<Statement> {
    let (kept, summed) = w.pick(&[(2, 1), (2, 1), (2, 1), (2, 1), (2, 1), (3, 1), (2, 2), (1, 1), (3, 2), (1, 2)]);
    let result = w.array(kept);
    let mut body = product(w, result, summed, None);
    if kept == 2 && w.chance(15) {
        let second = w.array(2);
        body.extend(product(w, second, 1, Some(result)));
        w.program.magnitude = None;
    }
    body
}

/// Computes `result` from new arrays, and from `earlier` if there is one.
fn product(w: &mut Writer, result: ArrayId, summed: usize, earlier: Option<ArrayId>) -> Vec<Statement> {
    let kept = w.program.array(result).rank;
    let counters: Vec<_> = (0..kept + summed).map(Affine::counter).collect();
    let (outer, inner) = counters.split_at(kept);
    let cell = result.at(w.shuffled(outer.iter().copied()));
    let (mut left, right) = operands(w, outer, inner);
    if let Some(earlier) = earlier {
        left = earlier.at([outer[0], inner[0]]);
    }
    let (reduce, term) = term(w, left.clone(), right.clone());
    if w.chance(40) {
        let mut updates = vec![cell.update(reduce, term)];
        if w.chance(20) {
            updates.push(w.array(kept).at(outer.to_vec()).update(Add, left - right));
        }
        let start = if w.chance(40) { vec![start(w, &cell)] } else { Vec::new() };
        let start = if start.is_empty() { start } else { nest(&ranges(w, outer), start) };
        let order = w.shuffled(counters.iter().copied());
        return [start, nest(&ranges(w, &order), updates)].concat();
    }
    let order = [w.shuffled(outer.iter().copied()), inner.to_vec()].concat();
    let ranges = ranges(w, &order);
    let (outer, inner) = ranges.split_at(kept);
    if w.chance(40) {
        return nest(outer, [vec![start(w, &cell)], nest(inner, vec![cell.update(reduce, term)])].concat());
    }
    let sum = w.local(0).get();
    let first = w.pick(&[Expr::Constant(0), Expr::Constant(0), cell.clone()]);
    let last = w.pick(&[
        sum.clone(),
        Expr::Alpha * sum.clone() + Expr::Constant(3) * cell.clone(),
        sum.clone().combine(Max, Expr::Constant(0)),
        sum.clone().sqrt(),
    ]);
    nest(outer, [vec![sum.set(first)], nest(inner, vec![sum.update(reduce, term)]), vec![cell.set(last)]].concat())
}

fn start(w: &mut Writer, cell: &Expr) -> Statement {
    cell.set(w.pick(&[Expr::Constant(0), Expr::Constant(5), cell.clone() * Expr::Alpha]))
}

/// Rectangular ranges, of which one is sometimes cut at the counter of an outer loop.
fn ranges(w: &mut Writer, order: &[Affine]) -> Vec<Range> {
    let size = |counter: Affine| Affine::size(counter.variable() - Affine::counter(0).variable());
    let mut ranges: Vec<Range> = order.iter().map(|&counter| (counter, 0.into(), size(counter))).collect();
    if order.len() > 1 && w.chance(30) {
        let cut = w.rng.usize(1..order.len());
        let diagonal = w.pick(&order[..cut]) + w.rng.i64(0..=1);
        if w.chance(50) { ranges[cut].1 = diagonal } else { ranges[cut].2 = diagonal }
    }
    ranges
}

fn operands(w: &mut Writer, outer: &[Affine], inner: &[Affine]) -> (Expr, Expr) {
    let (mut left, mut right) = (inner.to_vec(), inner.to_vec());
    let is_convolution = w.chance(15);
    for (at, &counter) in outer.iter().enumerate() {
        match at {
            _ if is_convolution && at < inner.len() => left[at] = left[at] + counter * w.pick(&[1, 1, 2]),
            0 => left.push(counter),
            1 => right.push(counter),
            _ => w.pick(&[0..1, 1..2, 0..2]).for_each(|side| [&mut left, &mut right][side].push(counter)),
        }
    }
    let a = w.array(left.len());
    if left.len() == right.len() && w.chance(15) {
        return (a.at(left), a.at(right));
    }
    (a.at(w.shuffled(left)), w.array(right.len()).at(w.shuffled(right)))
}

fn term(w: &mut Writer, a: Expr, b: Expr) -> (Operator, Expr) {
    match w.rng.u32(..14) {
        0 => (Add, Expr::Alpha * a * b),
        1 => (Add, (a.clone() - b.clone()) * (a - b)),
        2 => (w.pick(&[Add, Max]), (a - b).abs()),
        3 | 4 => (w.pick(&[Min, Max]), a + b),
        5 => (w.pick(&[Xor, Or, Add]), a.combine(w.pick(&[And, Min, Div]), b)),
        6 => (Add, a.clone() * Expr::Alpha * b.clone() + b * Expr::Constant(3) * a),
        choice => {
            w.bounded_by(12);
            (if choice == 7 { Sub } else { Add }, a * b)
        }
    }
}
