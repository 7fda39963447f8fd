//! Nests that follow no known kernel.

use crate::affine::Affine;
use crate::notation::{counters, nest, sizes, when};
use crate::program::Operator::*;
use crate::program::{ArrayId, Condition, Expr, Loop, Statement};
use crate::writer::Writer;

/// Imperfect nests over a few arrays and scalars.
pub fn nests(w: &mut Writer) -> Vec<Statement> {
    let mut scope = Scope::new(w);
    let count = w.pick(&[1, 1, 2]);
    (0..count).map(|_| scope.nest(w)).collect()
}

/// A perfect nest over a polytope with slanted faces, whose inner box is worth finding.
pub fn slanted(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let (a, b, c) = (w.array(2), w.array(2), w.array(2));
    let depth = w.rng.usize(2..=3);
    let term = if depth == 3 { a.at([i, k]) * b.at([k, j]) } else { a.at([j, i]) * Expr::Alpha + b.at([i + 1, j]) };
    let mut body = vec![c.at([i, j]).update(Add, term)];
    for level in (0..depth).rev() {
        let (counter, size) = ([i, j, k][level], [n, m, p][level]);
        let (mut lower, mut upper) = (vec![0.into()], vec![size]);
        for _ in 0..if level == 0 { 0 } else { w.rng.u32(1..=2) } {
            let slope = w.pick(&[i, j][..level]) * w.rng.i64(1..=2);
            match w.rng.u32(..4) {
                0 => lower.push(slope - w.pick(&[n, 3.into()])),
                1 => lower.push(m - slope),
                2 => upper.push(slope + w.pick(&[p, 1.into(), 7.into()])),
                _ => upper.push(n + m - slope),
            }
        }
        body = vec![Statement::Loop(Loop::new(counter, lower, upper, body))];
    }
    body
}

/// Statements under conditions on data, and padded windows whose loads are valid only under their tests.
pub fn predicated(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let (a, b, c) = (w.array(2), w.array(2), w.array(2));
    let update = if w.chance(40) {
        let at = j + k - w.rng.i64(1..=2);
        let add = c.at([i, j]).update(Add, a.at([i, at]) * b.at([i, k]));
        when(Condition::NonNegative(at), [when(Condition::NonNegative(m - 1 - at), [add])])
    } else {
        let cells = [a.at([i, k]), b.at([k, j]), c.at([i, j])];
        let test = Condition::Less(w.element, w.pick(&[Expr::Constant(0), cells[1].clone()]), w.pick(&cells));
        let then = cells[2].update(Add, cells[0].clone().combine(w.pick(&[Mul, Div]), cells[1].clone()));
        let otherwise = w.pick(&[Vec::new(), Vec::new(), vec![cells[2].update(Sub, cells[0].clone())]]);
        Statement::If(test, vec![then], otherwise)
    };
    nest(&w.shuffled([(i, 0.into(), n), (j, 0.into(), m), (k, 0.into(), p)]), vec![update])
}

/// What a statement may name.
struct Scope {
    arrays: Vec<ArrayId>,
    counters: Vec<Affine>,
    depth: usize,
}

impl Scope {
    fn new(w: &mut Writer) -> Self {
        let ranks = [2, w.pick(&[1, 2]), w.pick(&[1, 2, 2, 3]), w.pick(&[0, 1, 2])];
        let mut arrays = ranks.map(|rank| w.array(rank)).to_vec();
        if w.chance(50) {
            arrays.push(w.local(0));
        }
        Self { arrays, counters: Vec::new(), depth: w.pick(&[2, 2, 2, 3, 3, 4]) }
    }

    fn nest(&mut self, w: &mut Writer) -> Statement {
        let (counter, size) = (Affine::counter(self.counters.len()), Affine::size(w.rng.usize(..3)));
        let outer = if self.counters.is_empty() { Affine::from(1) } else { w.pick(&self.counters) };
        let lower = vec![w.pick(&[0.into(), 0.into(), 0.into(), 0.into(), 1.into(), outer, outer + 1])];
        let upper = vec![w.pick(&[size, size, size, size, size - 1, size + outer, size - outer, outer + 2])];
        self.counters.push(counter);
        let mut body: Vec<_> = (0..w.pick(&[0, 0, 0, 1])).map(|_| self.statement(w)).collect();
        for _ in 0..w.pick(&[1, 1, 1, 2]) {
            body.push(if self.counters.len() < self.depth { self.nest(w) } else { self.statement(w) });
        }
        self.counters.pop();
        let step = w.pick(&[1, 1, 1, 1, 1, 1, 1, 1, -1, 2]);
        Statement::Loop(Loop { step, ..Loop::new(counter, lower, upper, w.shuffled(body)) })
    }

    fn statement(&self, w: &mut Writer) -> Statement {
        let (cell, value) = (self.cell(w), self.value(w, 2));
        let assignment = if w.chance(50) { cell.update(w.pick(&[Add, Add, Sub, Max]), value) } else { cell.set(value) };
        if !w.chance(15) {
            return assignment;
        }
        let (tested, otherwise) = (self.cell(w), if w.chance(30) { vec![self.statement(w)] } else { Vec::new() });
        Statement::If(w.condition(&self.counters, tested), vec![assignment], otherwise)
    }

    fn value(&self, w: &mut Writer, depth: u32) -> Expr {
        match w.rng.u32(..if depth == 0 { 10 } else { 24 }) {
            0 => Expr::Index(w.pick(&self.counters)),
            1 => Expr::Alpha,
            2..10 => self.cell(w),
            10 => Expr::Select(Box::new([(); 4].map(|()| self.value(w, 0)))),
            11 => self.value(w, depth - 1).abs(),
            12..16 => self.value(w, depth - 1) * Expr::Constant(w.pick(&[1, 3, 5])),
            _ => {
                let operator = w.pick(&[Add, Add, Sub, Sub, Mul, Min, Xor]);
                self.value(w, depth - 1).combine(operator, self.value(w, depth - 1))
            }
        }
    }

    fn cell(&self, w: &mut Writer) -> Expr {
        let array = w.pick(&self.arrays);
        let rank = w.program.array(array).rank;
        let order = w.shuffled(self.counters.iter().copied());
        let subscript = |dimension: usize| {
            let counter = order[dimension % order.len()];
            match w.rng.u32(..16) {
                0 => counter + w.pick(&order),
                1 => counter * 2,
                2 => w.rng.i64(0..2).into(),
                3..6 => counter + w.rng.i64(1..=2),
                _ => counter,
            }
        };
        let mut cell = array.at((0..rank).map(subscript));
        if rank > 0 && w.chance(3) {
            cell.reads_mut()[0].subscripts[0].divisor = w.rng.i64(2..=3).into();
        }
        cell
    }
}
