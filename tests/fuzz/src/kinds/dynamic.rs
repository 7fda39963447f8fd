//! Dynamic programs: closures of graphs, recurrences over intervals, and alignment tables.

use crate::affine::Affine;
use crate::notation::{counters, down, nest, sizes, up};
use crate::program::Operator::*;
use crate::program::{Condition, Expr, Statement};
use crate::writer::Writer;

pub fn dynamic_program(w: &mut Writer) -> Vec<Statement> {
    let kind = w.pick(&[closure as fn(&mut Writer) -> _, intervals, alignment]);
    kind(w)
}

fn closure(w: &mut Writer) -> Vec<Statement> {
    let ([n], [i, j, k]) = (sizes(), counters());
    let d = w.array(2);
    let (cell, via) = (d.at([i, j]), d.at([i, k]) + d.at([k, j]));
    let update = match w.rng.u32(..5) {
        0 => cell.update(Xor, d.at([i, k]).combine(Min, d.at([k, j]))),
        1 => Statement::If(Condition::Less(w.element, via.clone(), cell.clone()), vec![cell.set(via)], Vec::new()),
        _ => {
            w.bounded_by(1000);
            cell.update(Min, via)
        }
    };
    let order = w.pick(&[[k, i, j], [k, i, j], [k, i, j], [k, j, i], [i, k, j]]);
    nest(&order.map(|counter| (counter, 0.into(), n)), vec![update])
}

fn intervals(w: &mut Writer) -> Vec<Statement> {
    let ([n], [i, j, k, length]) = (sizes(), counters());
    let (table, weight) = (w.array(2), w.array(1));
    let (best, by_length, has_ends) = (w.pick(&[Max, Max, Min]), w.chance(30), w.chance(60));
    w.bounded_by(1000);
    let interval = |j: Affine| {
        let cell = table.at([i, j]);
        let split = up(k, i + 1, j, [cell.update(best, table.at([i, k]) + table.at([k + 1, j]))]);
        let inside = cell.update(best, table.at([i + 1, j - 1]) + weight.at([i]).combine(Min, weight.at([j])));
        let ends = [
            cell.update(best, table.at([i, j - 1])),
            Statement::If(Condition::NonNegative(n - i - 2), vec![cell.update(best, table.at([i + 1, j]))], Vec::new()),
            Statement::If(Condition::NonNegative(j - i - 2), vec![inside], Vec::new()),
        ];
        ends.into_iter().filter(|_| has_ends).chain([split]).collect::<Vec<_>>()
    };
    if by_length {
        vec![up(length, 1, n, [up(i, 0, n - length, interval(i + length))])]
    } else {
        vec![down(i, 0, n, [up(j, i + 1, n, interval(j))])]
    }
}

fn alignment(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let (table, s, t) = (w.array(2), w.array(1), w.array(1));
    let (best, c, zero) = (w.pick(&[Min, Max]), Expr::Constant, Affine::from(0));
    w.bounded_by(4);
    let cost = Expr::Select(Box::new([s.at([i - 1]), t.at([j - 1]), c(2), c(0)]));
    let gap = table.at([i - 1, j]).combine(best, table.at([i, j - 1])) + c(1);
    let [cell, up_left, above, left] = [[i, j], [i - 1, j - 1], [i - 1, j], [i, j - 1]].map(|at| table.at(at));
    let either = |a: Expr, b: Expr, then, otherwise| Statement::If(Condition::Less(w.element, a, b), then, otherwise);
    let on_match = |otherwise| either(s.at([i - 1]), t.at([j - 1]), vec![cell.set(up_left.clone() + c(1))], otherwise);
    let updates = [
        cell.set(gap.clone().combine(best, up_left.clone() + cost)),
        on_match(vec![cell.set(gap)]),
        on_match(vec![either(
            above.clone(),
            left.clone(),
            vec![cell.set(left.clone())],
            vec![cell.set(above.clone())],
        )]),
        on_match(vec![either(above.clone(), left.clone(), vec![cell.set(left)], Vec::new())]),
    ];
    let update = w.shuffled(updates).swap_remove(0);
    let fill = nest(&w.shuffled([(i, 1.into(), n + 1), (j, 1.into(), m + 1)]), vec![update]);
    let edges = vec![
        up(i, 0, n + 1, [table.at([i, zero]).set(Expr::Index(i))]),
        up(j, 0, m + 1, [table.at([zero, j]).set(Expr::Index(j))]),
    ];
    if w.chance(50) { [edges, fill].concat() } else { fill }
}
