//! Independent chains of dependent operations: matrix-vector products, and recurrences along rows or columns.

use crate::affine::Affine;
use crate::notation::{counters, down, sizes, up};
use crate::program::Operator::*;
use crate::program::{ArrayId, Expr, Statement};
use crate::writer::Writer;

/// A few passes over one matrix, each of which may use the vectors of the earlier ones.
pub fn matrix_vector(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let a = w.array(2);
    let (mut by_row, mut by_column) = (w.array(1), w.array(1));
    let (mut body, mut shared) = (Vec::new(), Vec::new());
    for _ in 0..w.rng.u32(1..=3) {
        let result = w.array(1);
        let matrix = if w.chance(20) { w.array(2) } else { a }.at([i, j]);
        let (row_term, column_term) = (matrix.clone() * by_column.at([j]), matrix.clone() * by_row.at([i]));
        match w.rng.u32(..7) {
            0 => shared.push(up(j, 0, m, [matrix.update(Add, by_row.at([i]) * by_column.at([j]))])),
            1 => {
                let both = [result.at([j]).update(Add, column_term), w.array(1).at([i]).update(Add, row_term)];
                shared.push(up(j, 0, m, both));
            }
            2 => shared.push(up(j, 0, m, [result.at([j]).update(Add, column_term)])),
            3 => {
                body.push(up(j, 0, m, [up(i, 0, n, [result.at([j]).update(Add, column_term)])]));
                by_column = result;
            }
            _ => {
                shared.extend(dot_product(w, result.at([i]), row_term));
                by_row = result;
            }
        }
        if !shared.is_empty() && w.chance(50) {
            body.push(up(i, 0, n, std::mem::take(&mut shared)));
        }
    }
    body.extend((!shared.is_empty()).then(|| up(i, 0, n, shared)));
    body
}

fn dot_product(w: &mut Writer, cell: Expr, term: Expr) -> Vec<Statement> {
    let ([_, m], [i, j]) = (sizes(), counters());
    let (reduce, end) = (w.pick(&[Add, Add, Add, Add, Sub, Max]), w.pick(&[m, m, m, m, i + 1]));
    let sum = if w.chance(50) { cell.clone() } else { w.local(0).get() };
    let mut body = vec![sum.set(Expr::Constant(0)), up(j, 0, end, [sum.update(reduce, term)])];
    if sum != cell {
        body.push(cell.set(Expr::Alpha * sum));
    } else if w.chance(50) {
        body.remove(0);
    }
    body
}

/// Recursive filters and line solvers, in one or both directions of a matrix.
pub fn recurrence(w: &mut Writer) -> Vec<Statement> {
    let steps = Affine::size(2);
    let (first, second) = (w.array(2), w.array(2));
    let along_rows = w.chance(70);
    let mut body = sweep(w, first, second, along_rows);
    if w.chance(40) {
        let along_rows = w.chance(30);
        body.extend(sweep(w, second, first, along_rows));
    }
    if w.chance(35) { vec![up(Affine::counter(4), 0, steps, body)] } else { body }
}

fn sweep(w: &mut Writer, from: ArrayId, to: ArrayId, along_rows: bool) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let (lines, length) = if along_rows { (n, m) } else { (m, n) };
    let at = |array: ArrayId, j: Affine| array.at(if along_rows { [i, j] } else { [j, i] });
    let (c, zero) = (Expr::Constant, Affine::from(0));
    let line = match w.rng.u32(..4) {
        0 => {
            let lag = w.rng.i64(1..=2);
            vec![up(j, lag, length, [at(to, j).set(at(to, j - lag) * c(5) + at(from, j))])]
        }
        1 => {
            let (p, q) = (w.array(2), w.array(2));
            let pivot = c(1) * p.at([i, j - 1]) + c(19);
            let forward = [
                p.at([i, j]).set(c(3) / pivot.clone()),
                q.at([i, j]).set((at(from, j) - q.at([i, j - 1]) * c(3)) / pivot),
            ];
            vec![
                p.at([i, zero]).set(c(0)),
                q.at([i, zero]).set(at(from, zero)),
                up(j, 1, length - 1, forward),
                down(j, 1, length - 1, [at(to, j).set(p.at([i, j]) * at(to, j + 1) + q.at([i, j]))]),
            ]
        }
        choice => {
            let (last, older) = (w.local(0).get(), w.local(0).get());
            let value = at(from, j) * Expr::Alpha + last.clone() * c(5) - older.clone() * c(1);
            let step = [at(to, j).set(value), older.set(last.clone()), last.set(at(to, j))];
            let walk = if choice == 2 { up(j, 0, length, step) } else { down(j, 0, length, step) };
            // Without the resets, the state runs on from one line into the next.
            [last.set(c(0)), older.set(c(0)), walk][w.pick(&[0, 0, 0, 0, 1, 2])..].to_vec()
        }
    };
    vec![up(i, 0, lines, line)]
}
