//! Vectors whose lanes lie in different rows: load a short run of each row, and transpose in registers.
//!
//! Shuffles within 16 bytes are cheap on every target, so the runs are that long, and a wider vector is put together
//! from the runs of several rows as it is loaded.

use tessel_model::Access;
use tessel_transform::schedule::Width;

use super::Lanes;
use super::code::Code;
use crate::{Step, Value};

impl Code<'_> {
    /// Vectors that together cover one run in each lane's row, in ascending order: `cells`, and others that are available.
    pub(super) fn square_around(&self, cells: &Lanes, available: &dyn Fn(&Lanes) -> bool) -> Option<Vec<Lanes>> {
        let (program, array) = (self.program, cells[0].array);
        let size = program.cell_bytes(array);
        let side = (Width::RUN_BYTES as i64 / size).min(cells.len() as i64);
        let is_column = side > 1
            && program.distance(&cells[0], &cells[1]).is_none_or(|gap| gap.abs() >= side * size)
            && program.distance(&cells[0], &next_to(&cells[0], 0, 1)) == Some(size);
        if !is_column {
            return None;
        }
        // A run may go on in the next short row, as in `point[x][2]` and `point[x + 1][0]`.
        let short_row = program.strides(array).iter().rev().nth(1).and_then(|stride| stride.as_constant());
        let short_row = short_row.filter(|_| program.distance(&cells[0], &next_to(&cells[0], 1, 0)).is_some());
        let row_cells = short_row.filter(|bytes| bytes % size == 0).map(|bytes| bytes / size);
        let column = |by: i64| {
            let carries = row_cells.filter(|_| by != 0).map(|row| (by.signum(), by - by.signum() * row));
            let shifted = |(rows, by)| cells.iter().map(|cell| next_to(cell, rows, by)).collect::<Lanes>();
            [(0, by)].into_iter().chain(carries).map(shifted).find(available)
        };
        (0..side).find_map(|start| (0..side).map(|at| column(at - start)).collect())
    }

    pub(super) fn load_transposed(&mut self, square: &[Lanes]) -> Vec<Value> {
        let (side, rows) = (square.len(), square[0].len());
        let gathered = |first: usize| {
            let runs = (first..rows).step_by(side).map(|row| self.load(run(square, row), None)).collect();
            self.joined(runs)
        };
        let vectors = (0..side).map(gathered).collect();
        self.transposed(vectors)
    }

    pub(super) fn store_transposed(&mut self, square: &[Lanes], columns: Vec<Value>) {
        let (side, transposed) = (square.len(), self.transposed(columns));
        for row in 0..square[0].len() {
            let (vector, start) = (transposed[row % side], row / side * side);
            let value = self.shuffle(vector, vector, start..start + side);
            self.steps.push(Step::Store { cells: run(square, row), value, mask: None });
        }
    }

    /// One vector from equal parts, whose number is a power of two.
    fn joined(&mut self, mut parts: Vec<Value>) -> Value {
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], 0..2 * pair[0].lanes)).collect();
        }
        parts[0]
    }

    /// Transposes each square of `side` lanes across `side` vectors, by rounds of interleaving.
    ///
    /// With a side of 4, a round turns `a0 a1 a2 a3` and `c0 c1 c2 c3` into `a0 c0 a1 c1` and `a2 c2 a3 c3`.
    fn transposed(&mut self, mut vectors: Vec<Value>) -> Vec<Value> {
        let (side, lanes) = (vectors.len(), vectors[0].lanes);
        for _ in 0..side.ilog2() {
            let interleaved = |index: usize| {
                let half = index % 2 * side / 2;
                let pick = |lane: usize| {
                    let (square, pair, is_from_second) = (lane / side * side, lane % side / 2, lane % 2);
                    square + half + pair + is_from_second * lanes
                };
                self.shuffle(vectors[index / 2], vectors[index / 2 + side / 2], (0..lanes).map(pick))
            };
            vectors = (0..side).map(interleaved).collect();
        }
        vectors
    }
}

fn run(square: &[Lanes], row: usize) -> Lanes {
    square.iter().map(|column| column[row].clone()).collect()
}

/// The cell that lies so far along the last two subscripts.
pub(super) fn next_to(cell: &Access, rows: i64, columns: i64) -> Access {
    let mut cell = cell.clone();
    cell.subscripts.iter_mut().rev().zip([columns, rows]).for_each(|(value, by)| *value = value.clone() + by);
    cell
}
