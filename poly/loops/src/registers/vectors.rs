//! Loads and stores one vector, wherever its cells lie. None touches a cell whose lane is off.

use tessel_model::Access;
use tessel_model::arith::Int;
use tessel_transform::schedule::Width;

use super::Lanes;
use super::code::Code;
use super::transpose::next_to;
use crate::widen::Private;
use crate::{LANE, Step, Value};

impl Code<'_> {
    /// The cells in the order of memory and whether the lanes descend, if they follow each other.
    fn consecutive(&self, cells: &Lanes) -> Option<(Lanes, bool)> {
        let spacing =
            self.program.spacing(cells).filter(|bytes| bytes.abs() == self.program.cell_bytes(cells[0].array))?;
        Some(if spacing > 0 { (cells.clone(), false) } else { (cells.iter().rev().cloned().collect(), true) })
    }

    fn in_order(&mut self, vector: Value, lanes: usize, descends: bool) -> Value {
        let vector = self.splat(vector, lanes);
        if descends { self.shuffle(vector, vector, (0..lanes).rev()) } else { vector }
    }

    /// Whether the cells exist even in the lanes that have no point.
    pub(super) fn needs_no_tail(&self, cells: &Lanes) -> bool {
        let (first, last) = (&cells[0].subscripts, &cells[cells.len() - 1].subscripts);
        let is_interleaved = matches!(self.private.get(&cells[0].array), Some(Private::Interleaved(_)));
        cells.len() == 1 || is_interleaved && first[..first.len() - 1] == last[..last.len() - 1]
    }

    pub(super) fn load_lanes(&mut self, cells: &Lanes, mask: Option<Value>) -> Value {
        let lanes = cells.len();
        if let Some((ascending, descends)) = self.consecutive(cells) {
            let mask = mask.map(|mask| self.in_order(mask, lanes, descends));
            let vector = self.load(ascending, mask);
            return self.in_order(vector, lanes, descends);
        }
        if let Some(vector) = self.load_with_gaps(cells, mask) {
            return vector;
        }
        let one = |(lane, cell): (usize, &Access)| {
            let load = |code: &mut Self| code.load(vec![cell.clone()], None);
            let Some(mask) = mask else { return load(self) };
            let is_on = if lanes == 1 { self.any(mask) } else { self.lane(mask, lane) };
            self.only_if(is_on, self.element(cell.array), 1, load)
        };
        let values: Vec<_> = cells.iter().enumerate().map(one).collect();
        self.vector(&values)
    }

    /// Every second cell of a row, or every third, out of the whole vectors that cover them.
    fn load_with_gaps(&mut self, cells: &Lanes, mask: Option<Value>) -> Option<Value> {
        let (lanes, size) = (cells.len(), self.program.cell_bytes(cells[0].array));
        let pitch = self.program.spacing(cells).filter(|&bytes| bytes > 0)?;
        let gap = (pitch / size) as usize;
        if !Width::loads_with_gaps(pitch as usize, size as usize, lanes)
            || self.program.distance(&cells[0], &next_to(&cells[0], 0, 1)) != Some(size)
        {
            return None;
        }
        let mut picked = None;
        for first in (0..gap).map(|part| part * lanes) {
            let own = |at: usize| cells.get(at / gap).filter(|_| at.is_multiple_of(gap)).cloned();
            let run =
                (first..first + lanes).map(|at| own(at).unwrap_or_else(|| next_to(&cells[0], 0, at as i64))).collect();
            let is_picked = self.mask(&(Int::from(LANE) + first as i64).modulo(gap as i64).equals(0), lanes);
            let is_on = mask.map(|mask| match mask.lanes {
                1 => mask,
                _ => self.shuffle(mask, mask, (first..first + lanes).map(|at| at / gap)),
            });
            let mask = self.both(is_picked, is_on);
            let part = self.load(run, mask);
            let pick =
                |lane: usize| (lane * gap).checked_sub(first).filter(|&at| at < lanes).map_or(lane, |at| lanes + at);
            picked = Some(self.shuffle(picked.unwrap_or(part), part, (0..lanes).map(pick)));
        }
        picked
    }

    pub(super) fn store_lanes(&mut self, cells: &Lanes, value: Value, mask: Option<Value>) {
        if let Some((ascending, descends)) = self.consecutive(cells) {
            let value = self.in_order(value, cells.len(), descends);
            let mask = mask.map(|mask| self.in_order(mask, cells.len(), descends));
            return self.steps.push(Step::Store { cells: ascending, value, mask });
        }
        for (lane, cell) in cells.iter().enumerate() {
            let store = |code: &mut Self| {
                let value = code.lane(value, lane);
                code.steps.push(Step::Store { cells: vec![cell.clone()], value, mask: None });
            };
            match mask.map(|mask| self.lane(mask, lane)) {
                Some(is_on) => self.when(is_on, store),
                None => store(self),
            }
        }
    }
}
