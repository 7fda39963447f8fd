//! Kernels that work in place: triangular products and solves, factorizations, and users of scratch storage.

use crate::affine::Affine;
use crate::notation::{counters, down, nest, sizes, up};
use crate::program::Operator::*;
use crate::program::{ArrayId, Expr, Statement};
use crate::writer::Writer;

pub fn triangular(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j, k]) = (sizes(), counters());
    let a = w.dominant();
    let sides = if w.chance(25) { Vec::new() } else { vec![(j, Affine::from(0), m)] };
    let b = w.array(1 + sides.len());
    let x = |row: Affine| b.at([row, j].into_iter().take(1 + sides.len()));
    let divide = x(i).set(x(i) / a.at([i, i]));
    let term = a.at([i, k]) * x(k);
    let row = match w.rng.u32(..5) {
        0 => {
            let body = [reduce(w, x(i), k, 0.into(), i, term), vec![divide]].concat();
            return vec![up(i, 0, n, nest(&sides, body))];
        }
        1 => down(i, 0, n, nest(&sides, [reduce(w, x(i), k, i + 1, n, term), vec![divide]].concat())),
        2 => {
            let below = up(k, i + 1, n, nest(&sides, vec![x(k).update(Sub, a.at([k, i]) * x(i))]));
            up(i, 0, n, [nest(&sides, vec![divide]), vec![below]].concat())
        }
        3 => up(i, 0, n, [up(k, i + 1, n, [x(i).update(Add, term)]), x(i).update(Mul, Expr::Alpha)]),
        _ => down(i, 0, n, [up(k, 0, i, [x(i).update(Add, term)])]),
    };
    vec![with_sides(w, row, &sides)]
}

/// Adds the loop over right-hand sides, outside or inside the loop over rows, unless the body has it already.
fn with_sides(w: &mut Writer, row: Statement, sides: &[(Affine, Affine, Affine)]) -> Statement {
    let (Statement::Loop(mut rows), Some(&(j, lower, upper))) = (row.clone(), sides.first()) else { return row };
    if matches!(&rows.body[0], Statement::Loop(first) if first.counter == j) {
        return row;
    }
    if w.chance(40) {
        return up(j, lower, upper, [row]);
    }
    rows.body = nest(sides, rows.body);
    Statement::Loop(rows)
}

pub fn factorization(w: &mut Writer) -> Vec<Statement> {
    let ([n], [i, j, k]) = (sizes(), counters());
    let a = w.dominant();
    let (zero, cell) = (Affine::from(0), a.at([i, j]));
    match w.rng.u32(..7) {
        0 => {
            let term = a.at([i, k]) * a.at([k, j]);
            let lower = [reduce(w, cell.clone(), k, zero, j, term.clone()), vec![cell.update(Div, a.at([j, j]))]];
            vec![up(i, 0, n, [up(j, 0, i, lower.concat()), up(j, i, n, reduce(w, cell, k, zero, i, term))])]
        }
        1 => {
            let scale = a.at([i, k]).update(Div, a.at([k, k]));
            let update = up(j, k + 1, n, [cell.update(Sub, a.at([i, k]) * a.at([k, j]))]);
            let apart = vec![up(i, k + 1, n, [scale.clone()]), up(i, k + 1, n, [update.clone()])];
            vec![up(k, 0, n, w.pick(&[apart, vec![up(i, k + 1, n, [scale, update])]]))]
        }
        2 => {
            let (pivot, term) = (a.at([i, i]), a.at([i, k]) * a.at([j, k]));
            let row = [reduce(w, cell.clone(), k, zero, j, term), vec![cell.update(Div, a.at([j, j]))]].concat();
            let square = reduce(w, pivot.clone(), k, zero, i, a.at([i, k]) * a.at([i, k]));
            vec![up(i, 0, n, [vec![up(j, 0, i, row)], square, vec![pivot.set(pivot.clone().sqrt())]].concat())]
        }
        3 => {
            let root = a.at([k, k]).set(a.at([k, k]).sqrt());
            let scale = up(i, k + 1, n, [a.at([i, k]).update(Div, a.at([k, k]))]);
            let update = up(j, k + 1, i + 1, [cell.update(Sub, a.at([i, k]) * a.at([j, k]))]);
            vec![up(k, 0, n, [root, scale, up(i, k + 1, n, [update])])]
        }
        4 => {
            let (factor, side) = (w.local(0).get(), w.array(1));
            let update = up(j, w.pick(&[k, k, k + 1, zero]), n, [cell.update(Sub, factor.clone() * a.at([k, j]))]);
            let carry = side.at([i]).update(Sub, factor.clone() * side.at([k]));
            vec![up(k, 0, n, [up(i, k + 1, n, [factor.set(a.at([i, k]) / a.at([k, k])), update, carry])])]
        }
        5 => {
            let square = reduce(w, a.at([j, j]), k, zero, j, a.at([j, k]) * a.at([j, k]));
            let below = reduce(w, cell.clone(), k, zero, j, a.at([i, k]) * a.at([j, k]));
            let column = up(i, j + 1, n, [below, vec![cell.update(Div, a.at([j, j]))]].concat());
            vec![up(j, 0, n, [square, vec![column]].concat())]
        }
        _ => orthogonalization(w, a),
    }
}

fn orthogonalization(w: &mut Writer, a: ArrayId) -> Vec<Statement> {
    let ([n, m], [i, j, k]) = (sizes(), counters());
    let (q, r, norm) = (w.array(2), w.array(2), w.local(0).get());
    let project = [
        r.at([k, j]).set(Expr::Constant(0)),
        up(i, 0, m, [r.at([k, j]).update(Add, q.at([i, k]) * a.at([i, j]))]),
        up(i, 0, m, [a.at([i, j]).update(Sub, q.at([i, k]) * r.at([k, j]))]),
    ];
    let column = [
        norm.set(Expr::Constant(w.pick(&[0, 8]))),
        up(i, 0, m, [norm.update(Add, a.at([i, k]) * a.at([i, k]))]),
        r.at([k, k]).set(norm.sqrt()),
        up(i, 0, m, [q.at([i, k]).set(a.at([i, k]) / r.at([k, k]))]),
        up(j, k + 1, n, project),
    ];
    vec![up(k, 0, n, column)]
}

pub fn scratch(w: &mut Writer) -> Vec<Statement> {
    if w.chance(35) { symmetric_product(w) } else { scratch_row(w) }
}

/// Multiplies each row by a matrix, through a row of scratch storage that all of them share.
fn scratch_row(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k, l]) = (sizes(), counters());
    let rows = &[(l, Affine::from(0), p), (i, Affine::from(0), n)][w.rng.usize(..2)..];
    let (a, b) = (w.array(rows.len() + 1), w.array(2));
    let row = if w.chance(35) { w.local(1) } else { w.array(1) };
    let cell = |column: Affine| a.at(rows.iter().map(|range| range.0).chain([column]));
    // A row that is cleared only in part, or not at all, carries values from one iteration to the next.
    let cleared = w.pick(&[m, m, m, m, m, m - 1, 0.into()]);
    let (clear, add) = (row.at([j]).set(Expr::Constant(0)), row.at([j]).update(Add, cell(k) * b.at([k, j])));
    let mut body = if cleared == m && w.chance(60) {
        vec![up(j, 0, m, [clear, up(k, 0, m, [add])])]
    } else {
        vec![up(j, 0, cleared, [clear]), up(k, 0, m, [up(j, 0, m, [add])])]
    };
    body.push(up(j, 0, m, [cell(j).set(row.at([w.pick(&[j, j, j, m - 1 - j])]))]));
    nest(rows, body)
}

fn symmetric_product(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j, k]) = (sizes(), counters());
    let (a, b, c, sum) = (w.array(2), w.array(2), w.array(2), w.local(0).get());
    let both = [c.at([k, j]).update(Add, b.at([i, j]) * a.at([i, k])), sum.update(Add, b.at([k, j]) * a.at([i, k]))];
    let last = Expr::Alpha * c.at([i, j]) + b.at([i, j]) * a.at([i, i]) + sum.clone();
    let body = [sum.set(Expr::Constant(0)), up(k, 0, i, both), c.at([i, j]).set(last)];
    vec![up(i, 0, n, [up(j, 0, m, body)])]
}

/// Subtracts a sum from a cell, directly or through a scalar.
fn reduce(w: &mut Writer, cell: Expr, k: Affine, lower: Affine, upper: Affine, term: Expr) -> Vec<Statement> {
    let sum = w.local(0).get();
    match w.rng.u32(..4) {
        0 => vec![sum.set(cell.clone()), up(k, lower, upper, [sum.update(Sub, term)]), cell.set(sum)],
        1 => vec![sum.set(Expr::Constant(0)), up(k, lower, upper, [sum.update(Add, term)]), cell.update(Sub, sum)],
        _ => vec![up(k, lower, upper, [cell.update(Sub, term)])],
    }
}
