//! Kernels in which it shows if the new code computes what the source does not, or rounds in another way.

use crate::affine::Affine;
use crate::notation::{counters, nest, sizes, up, when};
use crate::program::Function::*;
use crate::program::Operator::*;
use crate::program::{Array, Condition, Expr, Language, Layout, Loop, Statement, Type};
use crate::writer::Writer;

/// Dear work for the pairs of particles that are closer than a cut-off.
pub fn cut_off(w: &mut Writer) -> Vec<Statement> {
    let ([n], [i, j]) = (sizes(), counters());
    w.use_floats();
    let (distance, interleaved) = (w.local(0).get(), w.chance(40).then(|| w.array(1)));
    let mut body = vec![distance.set(Expr::Constant(0))];
    for axis in 0..w.rng.i64(1..=3) {
        let x = interleaved.unwrap_or_else(|| w.array(1));
        let of = |particle: Affine| x.at([if interleaved.is_some() { particle * 3 + axis } else { particle }]);
        body.push(distance.update(Add, (of(i) - of(j)) * (of(i) - of(j))));
    }
    let (c, charge) = (Expr::Constant, w.array(1).at([j]));
    let energy = w.pick(&[
        charge.clone() * (c(0) - distance.clone()).apply(Exp),
        charge.clone() / (distance.clone() + c(1)).sqrt(),
        charge / (distance.clone() + c(1)) / (distance.clone() + c(8)) / (distance.clone() + c(17)),
    ]);
    let (total, sum) = (w.array(1).at([i]), w.local(0).get());
    let is_near = Condition::Less(w.element, distance, Expr::Alpha * Expr::Alpha);
    if w.chance(50) {
        body.push(when(is_near, [total.update(Add, energy)]));
        return vec![up(i, 0, n, [up(j, 0, n, body)])];
    }
    body.push(when(is_near, [sum.update(Add, energy)]));
    vec![up(i, 0, n, [sum.set(c(0)), up(j, 0, n, body), total.set(sum)])]
}

/// Calls of the mathematical library, often under a test that keeps them from setting `errno` or trapping.
pub fn library_calls(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    w.use_floats();
    let (x, c) = (w.array(2).at([i, j]), Expr::Constant);
    let (below, above, term) = w.pick(&[
        (c(0), x.clone(), x.clone() * x.clone().apply(Log)),
        (c(0), x.clone(), x.clone().apply(Log)),
        (c(0), x.clone(), x.clone().sqrt()),
        (c(0), x.clone(), Expr::Alpha / x.clone()),
        (x.clone().abs(), c(4), (x.clone() * c(16)).apply(Acos)),
        (x.clone(), c(1), (x.clone() * c(6000)).combine(Max, c(0)).apply(Exp)),
        (c(0), x.clone(), x.clone().apply(Sin)),
        (c(0), x.clone(), (c(0) - x.clone() * x).apply(Exp)),
    ]);
    let (is_guarded, sum) = (w.chance(70), w.local(0).get());
    let condition = Condition::Less(w.element, below, above);
    let guarded = |statement| vec![if is_guarded { when(condition, [statement]) } else { statement }];
    match w.rng.u32(..3) {
        0 => {
            let row = up(j, 0, m, guarded(sum.update(Add, term)));
            vec![up(i, 0, n, [sum.set(c(0)), row, w.array(1).at([i]).set(sum)])]
        }
        choice => {
            let body = guarded(if choice == 1 {
                w.array(2).at([i, j]).set(term)
            } else {
                w.array(1).at([i]).update(Add, term)
            });
            nest(&w.shuffled([(i, 0.into(), n), (j, 0.into(), m)]), body)
        }
    }
}

/// Sums over pairs of different rows. A row paired with itself, or with what lies beyond a tile's edge, would trap.
pub fn pairs(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j, k]) = (sizes(), counters());
    w.use_floats();
    let (x, sums) = (w.array(2), w.array(2));
    let gap = x.at([i, k]) - x.at([j, k]);
    let term = w.pick(&[Expr::Alpha / gap.clone(), Expr::Alpha / gap.clone().abs().sqrt(), gap.abs().apply(Log)]);
    let sum = up(k, 0, m, [sums.at([i, j]).update(Add, term)]);
    let row = match w.rng.u32(..3) {
        0 => up(j, 0, i, [sum]),
        1 => up(j, i + 1, n, [sum]),
        _ => up(j, 0, n, [Statement::If(Condition::Zero(i - j), Vec::new(), vec![sum])]),
    };
    vec![up(i, 0, n, [row])]
}

/// A flag or a count says whether an array is there. The nest may clear it, under another name, before it looks.
pub fn loaded_flag(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    let [marks, flag] = [1, 0].map(|rank| w.declare(Array::new(Type::I32, rank, Layout::Flat)));
    (w.likely_overlap, w.program.style.restrict) = (Some((marks, flag)), false);
    let (rank, layout) = w.pick(&[(2, Layout::Rows), (2, Layout::Rows), (2, w.layout), (0, Layout::Flat)]);
    let extra = w.declare(Array { optional: true, ..Array::new(w.element, rank, layout) });
    let (cell, clear) = (w.array(2).at([i, j]), marks.at([i]).set(Expr::Constant(0)));
    let mut term = extra.at([i, j].into_iter().take(rank));
    if w.chance(40) {
        let scale = w.declare(Array { optional: true, ..Array::new(w.element, 0, Layout::Flat) });
        term = term * scale.get();
    }
    let (always, sometimes) = (cell.update(Add, w.array(2).at([i, j])), cell.update(Add, term));
    if w.program.language == Language::C && w.chance(35) {
        let count = flag.get().reads().pop().cloned();
        let counted = Loop { count, ..Loop::new(j, vec![0.into()], vec![m], vec![sometimes]) };
        return vec![up(i, 0, n, [clear, up(j, 0, m, [always]), Statement::Loop(counted)])];
    }
    let body = vec![clear, always, when(Condition::Less(Type::I32, Expr::Constant(0), flag.get()), [sometimes])];
    nest(&w.shuffled([(i, 0.into(), n), (j, 0.into(), m)]), body)
}

/// Products and quotients whose rounding LLVM may change when an operand is constant, invariant or used twice.
pub fn rounding(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [i, j]) = (sizes(), counters());
    w.use_floats();
    let [out, a, b] = [(); 3].map(|()| w.declare(Array::new(w.element, 2, w.layout)).at([j, i]));
    let (outer, inner, c) = (w.array(1).at([i]), w.array(1).at([j]), Expr::Constant);
    let shared = a.clone() * b.clone();
    let value = w.pick(&[
        a.clone() + Expr::Index(i) * c(1),
        a.clone() + Expr::Index(j) * c(7),
        out.clone() + Expr::Alpha * outer.clone(),
        out.clone() + Expr::Alpha * inner.clone(),
        a.clone() * outer.clone() + b.clone() * inner.clone(),
        (shared.clone() + outer.clone()) * (shared - inner),
        out.clone() / b.clone() + a.clone() / b,
        out.clone() / outer.clone() + a / outer,
    ]);
    let width = if w.chance(40) { w.pick(&[8, 16, 24, 64]).into() } else { n };
    vec![up(i, 0, width, [up(j, 0, m, [out.set(value)])])]
}
