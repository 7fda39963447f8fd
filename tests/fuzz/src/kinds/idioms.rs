//! Habits of real programs that the lifter must see through: zeros that are skipped, remainders and quotients in
//! subscripts, strides that are sizes, arrays that live for one iteration, and loads and stores that the data choose.

use crate::affine::Affine;
use crate::notation::{counters, nest, sizes, up, when};
use crate::program::Operator::*;
use crate::program::{Array, Condition, Expr, Layout, Loop, Scratch, Statement, Subscript, Type};
use crate::writer::Writer;

/// A product that skips a whole row of work where a factor is zero.
pub fn skipped_zeros(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let (a, b, factor) = (w.array(2), w.array(2), w.local(0).get());
    // In place, the nest makes the zeros that it tests.
    let c = if w.chance(15) { a } else { w.array(2) };
    let value = w.pick(&[a.at([i, k]), a.at([i, k]), Expr::Alpha * a.at([i, k])]);
    let tested = w.pick(&[factor.clone(), a.at([i, k])]);
    let row = up(j, 0, m, [c.at([i, j]).update(w.pick(&[Add, Add, Sub]), factor.clone() * b.at([k, j]))]);
    let body = vec![factor.set(value), when(Condition::NonZero(w.element, tested), [row])];
    let mut ranges = w.shuffled([(i, 0.into(), n), (k, 0.into(), p)]);
    if w.chance(20) {
        ranges[1].2 = ranges[0].0;
    }
    nest(&ranges, body)
}

/// Subscripts that wrap: planes that take turns, a torus, and a table that a hash of the position indexes.
pub fn wrapped(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, steps], [i, j, t]) = (sizes(), counters());
    let modulo = |value, modulus: Affine| Subscript { modulus: Some(modulus), ..Subscript::from(value) };
    match w.rng.u32(..5) {
        0 => {
            let (old, new) = (w.array(2), w.array(2).at([i, j]));
            let around = |(down, right)| old.cell([modulo(i + n + down, n), modulo(j + m + right, m)]);
            let sum = [(-1, 0), (1, 0), (0, -1), (0, 1)].map(around).into_iter().fold(old.at([i, j]), |a, b| a + b);
            vec![up(i, 0, n, [up(j, 0, m, [new.set(sum)])])]
        }
        1 => {
            let hash = modulo(j + i * w.pick(&[1, 7, 57]), w.pick(&[4, 16, 251, 256]).into());
            let add = w.array(2).at([i, j]).update(Add, w.array(1).cell([hash]));
            nest(&w.shuffled([(i, 0.into(), n), (j, 0.into(), m)]), vec![add])
        }
        _ => {
            let (planes, count) = (w.declare(Array::new(w.element, 3, w.layout)), w.pick(&[2, 2, 2, 3]));
            let at =
                |turn: i64, i, j| planes.cell([modulo(t + turn, count.into()), Subscript::from(i), Subscript::from(j)]);
            let now = count - 2;
            let sum = at(now, i - 1, j) + at(now, i + 1, j) + at(now, i, j - 1) + at(now, i, j + 1);
            let step = at(now + 1, i, j).set(sum * Expr::Constant(2) - at(0, i, j) * Expr::Constant(1));
            vec![up(t, 0, steps, [up(i, 1, n - 1, [up(j, 1, m - 1, [step])])])]
        }
    }
}

/// Counters that are divided by a size or step by one.
pub fn quotients(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p, each], [i, j, k]) = (sizes(), counters());
    w.shorten(each);
    let (a, b) = (w.array(2), w.array(2));
    let quotient = |value| Subscript { divisor: each, ..Subscript::from(value) };
    match w.rng.u32(..3) {
        0 => {
            let term = w.array(3).cell([i.into(), quotient(j), k.into()]) * b.at([j, k]);
            vec![up(i, 0, n, [up(j, 0, m, [up(k, 0, p, [a.at([i, j]).update(Add, term)])])])]
        }
        1 => {
            let column = Subscript { modulus: Some(each), ..Subscript::from(i) };
            let term = a.cell([quotient(i), k.into()]) * b.cell([k.into(), column]);
            vec![up(i, 0, n, [up(k, 0, p, [w.array(1).at([i]).update(Add, term)])])]
        }
        _ => {
            let table = w.array(1);
            let add = a.at([i, j]).update(Add, table.at([k + i]) * table.at([k + j]));
            let walk = Loop { stride: Some(each), ..Loop::new(k, vec![0.into()], vec![p], vec![add]) };
            vec![up(i, 0, n, [up(j, 0, m, [Statement::Loop(walk)])])]
        }
    }
}

/// Each iteration of an outer loop has an array of its own, whose length is a size.
pub fn fresh_scratch(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let (a, line) = (w.array(2), w.local(1));
    let fill = match w.rng.u32(..3) {
        0 => up(j, 0, m, [line.at([j]).update(Add, a.at([j, i]))]),
        1 => up(j, 1, m, [line.at([j]).set(line.at([j - 1]) * Expr::Constant(5) + a.at([j, i]))]),
        _ => up(j, 0, m, [up(k, 0, p, [line.at([j]).update(Add, w.array(2).at([i, k]) * w.array(2).at([k, j]))])]),
    };
    let other = line.at([w.pick(&[j, m - 1 - j, 0.into()])]);
    let body = vec![fill, up(j, 0, m, [a.at([j, i]).set(line.at([j]) - Expr::Constant(4) * other)])];
    let scratch = Some(Scratch { array: line, length: m + w.pick(&[0, 0, 1]), is_on_heap: w.chance(40) });
    vec![Statement::Loop(Loop { scratch, ..Loop::new(i, vec![0.into()], vec![n], body) })]
}

/// The data choose between two fields of a record, or between two neighbours.
pub fn chosen_loads(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let if_positive =
        |tested: Expr, then, otherwise| Expr::Select(Box::new([Expr::Constant(0), tested, then, otherwise]));
    let (a, b) = (w.declare(Array::new(w.element, 2, w.layout)), w.array(2));
    let update = if w.chance(50) {
        let [wetting, drying, water] = [0, 1, 2].map(|field| a.at([i, field.into()]));
        let gap = w.array(1).at([j]) - water.clone();
        water.update(Add, gap.clone() * if_positive(gap, wetting, drying))
    } else {
        let upwind = if_positive(b.at([j, i]), a.at([j, i]), a.at([j, i + w.pick(&[1, 2])]));
        w.array(2).at([j, i]).set(a.at([j, i + 1]) - upwind * Expr::Alpha)
    };
    vec![up(i, 0, n, [up(j, 0, m, [update])])]
}

/// A table of bytes says which row or which cell is read.
pub fn lookups(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let table = Some(w.declare(Array::new(Type::U8, 1, Layout::Flat)));
    let picked = Subscript { table, ..w.pick(&[i, k, j + k]).into() };
    let (a, c) = (w.array(2), w.array(2));
    let operand = match w.rng.u32(..3) {
        0 => w.array(1).cell([picked]),
        1 => w.array(2).cell([picked, j.into()]),
        _ => w.array(2).cell([k.into(), picked]),
    };
    let mut update = c.at([i, j]).update(Add, a.at([i, k]) * operand);
    if w.chance(20) {
        update = when(Condition::NonZero(w.element, a.at([i, j])), [update]);
    }
    nest(&w.shuffled([(i, 0.into(), n), (j, 0.into(), m), (k, 0.into(), p)]), vec![update])
}

/// Inner products, each of which goes to where a table says. That may be into one of their operands.
pub fn scattered_sums(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let table = Some(w.declare(Array::new(Type::U8, 1, Layout::Flat)));
    let (a, b, sum) = (w.array(2), w.array(2), w.local(0).get());
    let (has_columns, picked) = (w.chance(70), Subscript { table, ..i.into() });
    let column = if has_columns { j } else { 0.into() };
    let target = if w.chance(20) { w.pick(&[a, b]) } else { w.array(2) }.cell([picked, column.into()]);
    let start = if w.chance(30) { w.array(1).at([i]) } else { Expr::Constant(0) };
    let dot = up(k, 0, w.pick(&[p, p, i + 1]), [sum.update(Add, a.at([i, k]) * b.at([k, column]))]);
    let body = vec![sum.set(start), dot, target.update(w.pick(&[Add, Max]), sum.clone() * Expr::Alpha)];
    vec![up(i, 0, n, if has_columns { vec![up(j, 0, w.pick(&[m, m, i + 1]), body)] } else { body })]
}

/// The greatest or the least value of a grid, perhaps beside a sweep over it.
pub fn peak(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let (a, b, best) = (w.array(2), w.array(2), w.local(0).get());
    let value = w.pick(&[a.at([i, j]), (a.at([i, j]) - b.at([i, j])).abs()]);
    let [low, high] = w.pick(&[[best.clone(), value.clone()], [value.clone(), best.clone()]]);
    let [then, otherwise] = w.pick(&[[value.clone(), best.clone()], [best.clone(), value]]);
    let mut body = vec![best.set(Expr::Select(Box::new([low, high, then, otherwise])))];
    body.extend(w.chance(50).then(|| b.at([i, j]).set(a.at([i, j]))));
    let result = w.array(1).at([0.into()]);
    vec![best.set(result.clone()), up(i, 0, n, [up(j, 0, w.pick(&[m, m, i]), body)]), result.set(best)]
}
