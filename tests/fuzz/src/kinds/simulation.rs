//! The kernels of simulation codes. Most have a parallel loop around work that no vector along it could do.

use crate::affine::Affine;
use crate::notation::{counters, down, nest, sizes, up, when};
use crate::program::Operator::*;
use crate::program::{Array, ArrayId, Condition, Expr, Layout, Loop, Segment, Statement, Subscript, Type};
use crate::writer::Writer;

/// A tridiagonal solve along each line of a grid. All lines pass through the same scratch.
pub fn line_solves(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p, few], [i, j, k, f]) = (sizes(), counters());
    w.use_floats();
    let lines = &[(k, Affine::from(0), p), (j, 0.into(), m)][usize::from(w.chance(60))..];
    let place = |x: Affine| lines.iter().map(|line| line.0).chain([x]);
    let fields = w.chance(40).then(|| w.few(few));
    let (field, rate) = (w.array(lines.len() + 1 + usize::from(fields.is_some())), w.array(lines.len() + 1));
    let cell = |x: Affine| field.at(place(x).chain(fields.map(|_| f)));
    let each_field = |statement: Statement| fields.map_or(statement.clone(), |count| up(f, 0, count, [statement]));
    let upper = if w.chance(50) { w.local(1) } else { w.array(1) };
    let (side, inverse, c) = (w.local(0).get(), w.local(0).get(), Expr::Constant);
    let forward = [
        side.set(rate.at(place(i))),
        inverse.set(c(8) / (c(40) - side.clone() * upper.at([i - 1]))),
        upper.at([i]).set(side.clone() * inverse.clone()),
        each_field(cell(i).set((cell(i) - side * cell(i - 1)) * inverse)),
    ];
    let backward = each_field(cell(i).update(Sub, upper.at([i]) * cell(i + 1)));
    // The look-alike starts from what the line before has left.
    let start = upper.at([0.into()]).set(if w.chance(90) { c(0) } else { upper.at([1.into()]) });
    nest(lines, vec![start, up(i, 1, n, forward), down(i, 0, n - 1, [backward])])
}

fn neighbours(grid: ArrayId, i: Affine, j: Affine) -> Expr {
    grid.at([i - 1, j]) + grid.at([i + 1, j]) + grid.at([i, j - 1]) + grid.at([i, j + 1])
}

/// Jacobi sweeps that sum or bound their own changes, and may stop when those are small.
pub fn residual(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, steps], [i, j, t]) = (sizes(), counters());
    w.use_floats();
    let inside = [(i, 1.into(), n - 1), (j, 1.into(), m - 1)];
    let (old, new) = (w.array(2), w.array(2).at([i, j]));
    let (change, total, c) = (w.local(0).get(), w.local(0).get(), Expr::Constant);
    let mut sweep = vec![
        change.set(neighbours(old, i, j) * c(2) - old.at([i, j])),
        new.set(old.at([i, j]) + c(6) * change.clone()),
    ];
    let is_sum = w.chance(65);
    let (operator, term) = if is_sum { (Add, change.clone() * change) } else { (Max, change.abs()) };
    sweep.insert(w.rng.usize(1..=2), total.update(operator, term));
    let mut step = [vec![total.set(c(0))], nest(&inside, sweep), nest(&inside, vec![old.at([i, j]).set(new)])].concat();
    if w.chance(45) {
        let tolerance = c(if is_sum { w.pick(&[1, 40]) } else { w.pick(&[1, 4]) });
        let stop = when(Condition::Less(w.element, total.clone(), tolerance), [Statement::Break]);
        step.insert(w.rng.usize(2..=3), stop);
    }
    if w.chance(25) {
        step.push(w.array(1).at([t]).set(total.clone()));
    }
    vec![up(t, 0, steps, step), w.array(0).get().set(total)]
}

/// The best of some candidates, and which one it was. Narrow integers have many ties.
pub fn best_and_where(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let (best, value) = (w.local(0).get(), w.local(0).get());
    let who = w.declare(Array::new(Type::I32, 0, Layout::Local)).get();
    let (a, b, scores) = (w.array(2), w.array(2), w.array(2));
    let form = w.rng.u32(..4);
    let mut body = match form {
        0 => vec![value.set(scores.at([k, j]) + a.at([j, i]))],
        1 => vec![value.set(a.at([i, j]) + Expr::Alpha * w.array(1).at([j]))],
        2 => vec![value.set(a.at([i, j]).combine(Min, Expr::Constant(5)))],
        _ => {
            let gap = a.at([i, k]) - b.at([j, k]);
            vec![value.set(Expr::Constant(0)), up(k, 0, w.few(p), [value.update(Add, gap.clone() * gap)])]
        }
    };
    let [low, high] = w.pick(&[[value.clone(), best.clone()], [best.clone(), value.clone()]]);
    let (test, take) = (Condition::Less(w.element, low, high), vec![best.set(value), who.set(Expr::Index(j))]);
    // In the second form, the last of equal values wins.
    body.push(if w.chance(80) { when(test, take) } else { Statement::If(test, Vec::new(), take) });
    let (place, candidates) = if form == 0 { ([k + 1, i], n) } else { ([0.into(), i], m) };
    let winners = w.declare(Array::new(Type::I32, 2, w.layout));
    let start = [best.set(Expr::Constant(w.pick(&[0, 3, 100]))), who.set(Expr::Constant(0))];
    let end = [scores.at(place).set(best), winners.at(place).set(who)];
    let search = up(i, 0, n, [&start[..], &[up(j, 0, candidates, body)], &end].concat());
    vec![if form == 0 { up(k, 0, p, [search]) } else { search }]
}

/// Each pair of bodies is visited once, and pushes both.
pub fn forces(w: &mut Writer) -> Vec<Statement> {
    let ([n], [i, j]) = (sizes(), counters());
    w.use_floats();
    let (axes, records) = (w.rng.i64(1..=3), w.chance(50).then(|| w.declare(Array::new(w.element, 1, Layout::Flat))));
    let arrays: Vec<_> = (0..2 * axes).map(|_| w.array(1)).collect();
    let field = |at: i64, body: Affine| match records {
        Some(records) => records.at([body * (2 * axes) + at]),
        None => arrays[at as usize].at([body]),
    };
    let (gaps, pull): (Vec<_>, _) = ((0..axes).map(|_| w.local(0).get()).collect(), w.local(0).get());
    let mut body: Vec<_> = (0..).zip(&gaps).map(|(axis, gap)| gap.set(field(axis, j) - field(axis, i))).collect();
    let square = gaps.iter().fold(Expr::Constant(1), |sum, gap| sum + gap.clone() * gap.clone());
    body.push(pull.set(Expr::Alpha / w.pick(&[square.clone() * square.clone().sqrt(), square])));
    for (at, gap) in (axes..).zip(gaps) {
        body.extend([
            field(at, i).update(Add, pull.clone() * gap.clone()),
            field(at, j).update(Sub, pull.clone() * gap),
        ]);
    }
    let (first, end) = w.pick(&[(i + 1, n), (0.into(), i)]);
    vec![up(i, 0, n, [up(j, first, end, body)])]
}

/// Relaxation of the cells of one colour, and then of the other.
pub fn red_black(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, steps], [i, j, colour, t]) = (sizes(), counters());
    let (u, source) = (w.array(2), w.array(2).at([i, j]));
    // The look-alike also reads a cell of its own colour.
    let source = if w.chance(12) { u.at([i - 1, j + 1]) } else { source };
    let relax = u.at([i, j]).set(Expr::Constant(2) * (source + neighbours(u, i, j)));
    let is_tested = w.chance(25);
    let sweep = |colour: Affine| {
        let row = Loop::new(j, vec![1.into()], vec![m - 1], vec![relax.clone()]);
        let row = match is_tested {
            true => Loop { body: vec![when(Condition::Remainder(i + j + colour, 2, 0), row.body.clone())], ..row },
            false => Loop { step: 2, phase: Some(i + colour), ..row },
        };
        up(i, 1, n - 1, [Statement::Loop(row)])
    };
    let step =
        if w.chance(60) { vec![up(colour, 0, 2, [sweep(colour)])] } else { vec![sweep(0.into()), sweep(1.into())] };
    vec![up(t, 0, steps, step)]
}

/// Each point iterates until its own data say stop.
pub fn escape_time(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, limit], [i, j, k]) = (sizes(), counters());
    w.use_floats();
    let ([x, y, next], c) = ([(); 3].map(|()| w.local(0).get()), Expr::Constant);
    let count = w.declare(Array::new(Type::I32, 0, Layout::Local)).get();
    let (across, along) = (w.array(1).at([i]), w.array(1).at([j]));
    let (low, high, mut step) = if w.chance(60) {
        let step = vec![
            next.set(x.clone() * x.clone() - y.clone() * y.clone() + along.clone()),
            y.set(c(17) * x.clone() * y.clone() + across.clone()),
            x.set(next),
        ];
        (c(33), x.clone() * x.clone() + y.clone() * y.clone(), step)
    } else {
        // Newton's steps toward a root. One more could divide by zero.
        let step = vec![y.set(x.clone() - along.clone().abs() / x.clone()), x.update(Sub, c(4) * y.clone())];
        ((x.clone() * x.clone() - along.clone().abs()).abs(), c(1), step)
    };
    step.push(count.update(Add, c(1)));
    step.insert(w.pick(&[0, 0, step.len()]), when(Condition::Less(w.element, low, high), [Statement::Break]));
    let mut body = vec![x.set(across), y.set(along), count.set(c(0)), up(k, 0, limit, step)];
    body.push(w.declare(Array::new(Type::I32, 2, w.layout)).at([i, j]).set(count));
    body.extend(w.chance(40).then(|| w.array(2).at([i, j]).set(x)));
    vec![up(i, 0, n, [up(j, 0, m, body)])]
}

/// A matrix in compressed rows times a dense one.
pub fn sparse_rows(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j, k]) = (sizes(), counters());
    let [starts, columns] = [(); 2].map(|()| w.declare(Array::new(Type::U8, 1, Layout::Flat)));
    let (out, column) = (w.array(2).at([i, j]), Subscript { table: Some(columns), ..k.into() });
    let row = up(j, 0, m, [out.update(Add, w.array(1).at([k]) * w.array(2).cell([column, j.into()]))]);
    let entries = Loop::new(k, vec![0.into()], vec![i64::from(u8::MAX).into()], vec![row]);
    let entries = Statement::Loop(Loop { segment: Some(Segment { table: starts, at: i }), ..entries });
    let clear = w.chance(60).then(|| up(j, 0, m, [out.set(Expr::Constant(0))]));
    vec![up(i, 0, n, clear.into_iter().chain([entries]).collect::<Vec<_>>())]
}
