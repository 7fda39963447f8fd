//! Vectors whose lanes lie in different rows: load a short run of each row, and transpose in registers.
//!
//! Shuffles within 16 bytes are cheap on every target, so the runs are that long, and a wider vector is put together
//! from the runs of several rows as it is loaded.

use tessel_llvm::emit::Val;
use tessel_model::Access;

use super::Body;
use super::cells::Lanes;

const RUN_BYTES: usize = 16;

impl Body<'_, '_> {
    /// Vectors that together cover one run in each lane's row, in ascending order: `cells`, and others that are available.
    pub(super) fn square_around(&self, cells: &Lanes, available: &dyn Fn(&Lanes) -> bool) -> Option<Vec<Lanes>> {
        let size = self.plan.scop[cells[0].array].element.bytes();
        let side = (RUN_BYTES / size).min(cells.len());
        let shifted = |by: i64| -> Lanes { cells.iter().map(|cell| next_to(cell, by)).collect() };
        let is_column = side > 1
            && self.distance(&cells[0], &cells[1]).is_none_or(|gap| gap.unsigned_abs() as usize >= side * size)
            && self.distance(&cells[0], &next_to(&cells[0], 1)) == Some(size as i64);
        let starts = (0..side as i64).filter(|_| is_column);
        starts
            .map(|start| (0..side as i64).map(|column| shifted(column - start)).collect::<Vec<_>>())
            .find(|square| square.iter().all(available))
    }

    pub(super) fn load_transposed(&self, square: &[Lanes]) -> Vec<Val> {
        let (side, rows) = (square.len(), &square[0]);
        let gathered =
            |row: usize| self.joined(rows[row..].iter().step_by(side).map(|first| self.load(first, side)).collect());
        self.transposed((0..side).map(gathered).collect())
    }

    pub(super) fn store_transposed(&self, square: &[Lanes], columns: Vec<Val>) {
        let (side, transposed) = (square.len(), self.transposed(columns));
        for (row, first) in square[0].iter().enumerate() {
            let (vector, start) = (transposed[row % side], row / side * side);
            self.store(first, self.ir.shuffle(vector, vector, start..start + side));
        }
    }

    /// One vector from equal parts, whose number is a power of two.
    pub(super) fn joined(&self, mut parts: Vec<Val>) -> Val {
        while parts.len() > 1 {
            parts =
                parts.chunks(2).map(|pair| self.ir.shuffle(pair[0], pair[1], 0..2 * pair[0].ty().lanes())).collect();
        }
        parts[0]
    }

    /// Transposes each square of `side` lanes across `side` vectors, by rounds of interleaving.
    ///
    /// With a side of 4, a round turns `a0 a1 a2 a3` and `c0 c1 c2 c3` into `a0 c0 a1 c1` and `a2 c2 a3 c3`.
    fn transposed(&self, mut vectors: Vec<Val>) -> Vec<Val> {
        let (side, lanes) = (vectors.len(), vectors[0].ty().lanes());
        for _ in 0..side.ilog2() {
            let interleaved = |index: usize| {
                let half = index % 2 * side / 2;
                let pick = |lane: usize| {
                    let (square, pair, is_from_second) = (lane / side * side, lane % side / 2, lane % 2);
                    square + half + pair + is_from_second * lanes
                };
                self.ir.shuffle(vectors[index / 2], vectors[index / 2 + side / 2], (0..lanes).map(pick))
            };
            vectors = (0..side).map(interleaved).collect();
        }
        vectors
    }
}

fn next_to(cell: &Access, by: i64) -> Access {
    let mut cell = cell.clone();
    cell.subscripts.last_mut().into_iter().for_each(|last| *last = last.clone() + by);
    cell
}
