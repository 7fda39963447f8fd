//! Stencils of one to three dimensions in time loops.

use crate::affine::Affine;
use crate::notation::{Range, nest, up};
use crate::program::Operator::*;
use crate::program::{ArrayId, Expr, Language, Statement};
use crate::writer::Writer;

/// Each sweep reads one array and writes another.
pub fn jacobi(w: &mut Writer) -> Vec<Statement> {
    let grid = Grid::new(w);
    let a = w.array(grid.rank);
    let b = w.declare(*w.program.array(a));
    let first = grid.sweep(w, a, b);
    let second = match w.rng.u32(..6) {
        0 => nest(&grid.ranges(), vec![grid.centre(a).set(grid.centre(b))]),
        1 if w.program.language != Language::Fortran => vec![Statement::Swap(a, b)],
        2 => return grid.in_time(w, |w| coupled_fields(w, &grid, a, b)),
        _ => grid.sweep(w, b, a),
    };
    grid.in_time(w, |_| [first, second].concat())
}

/// Fields on staggered grids, each of which is updated from the differences of another.
fn coupled_fields(w: &mut Writer, grid: &Grid, a: ArrayId, b: ArrayId) -> Vec<Statement> {
    let c = w.array(grid.rank);
    let update = |(to, from): (ArrayId, ArrayId)| {
        let difference = grid.neighbour(w, from) - grid.centre(from);
        nest(&grid.ranges(), vec![grid.centre(to).update(Sub, Expr::Constant(3) * difference)])
    };
    [(b, a), (c, a), (a, b), (a, c)].into_iter().flat_map(update).collect()
}

/// Each sweep reads the values that it has just written.
pub fn gauss_seidel(w: &mut Writer) -> Vec<Statement> {
    let grid = Grid::new(w);
    let a = w.array(grid.rank);
    grid.in_time(w, |w| grid.sweep(w, a, a))
}

struct Grid {
    rank: usize,
    radius: i64,
}

impl Grid {
    fn new(w: &mut Writer) -> Self {
        Self { rank: w.pick(&[1, 2, 2, 2, 2, 3]), radius: w.pick(&[1, 1, 1, 2]) }
    }

    fn ranges(&self) -> Vec<Range> {
        (0..self.rank).map(|d| (Affine::counter(d), self.radius.into(), Affine::size(d) - self.radius)).collect()
    }

    fn centre(&self, array: ArrayId) -> Expr {
        array.at((0..self.rank).map(Affine::counter))
    }

    fn neighbour(&self, w: &mut Writer, array: ArrayId) -> Expr {
        let axis = w.chance(65).then(|| w.rng.usize(..self.rank));
        let moves = |d: usize| axis.is_none_or(|axis| axis == d);
        let offset = |d| Affine::counter(d) + if moves(d) { w.rng.i64(-self.radius..=self.radius) } else { 0 };
        array.at((0..self.rank).map(offset))
    }

    fn sweep(&self, w: &mut Writer, from: ArrayId, to: ArrayId) -> Vec<Statement> {
        let points = w.rng.i64(2..=7);
        let sum = (0..points).fold(self.centre(from), |sum, _| sum + self.neighbour(w, from));
        let mut value = sum * Expr::Constant(if points > 2 { 1 } else { 3 });
        if w.chance(25) {
            value = value + self.centre(w.array(self.rank));
        }
        nest(&self.ranges(), vec![self.centre(to).set(value)])
    }

    fn in_time(&self, w: &mut Writer, step: impl FnOnce(&mut Writer) -> Vec<Statement>) -> Vec<Statement> {
        let body = step(w);
        if self.rank > 1 && w.chance(15) { body } else { vec![up(Affine::counter(4), 0, Affine::size(3), body)] }
    }
}
