//! The cells that one step of a tile has in registers.
//!
//! Each cell is loaded at most once, a stored value reaches its readers in a register, and stores wait for the end
//! of the step, where only the last to each cell remains. Cells are told apart by their subscripts.

use std::collections::BTreeMap;

use tessel_llvm::emit::Val;
use tessel_model::Access;

use super::Body;

/// The cell of each lane.
pub(super) type Lanes = Vec<Access>;

pub(super) struct Cells<'a, 'b, 'ctx> {
    body: &'a Body<'b, 'ctx>,
    /// The value and lane that hold each cell, where that is newer than memory.
    written: BTreeMap<Access, (Val, usize)>,
    /// What memory holds.
    loaded: BTreeMap<Lanes, Val>,
    /// All that the step reads, so that neighbouring vectors can be loaded together.
    wanted: Vec<Lanes>,
    stores: Vec<(Lanes, Val)>,
}

impl<'a, 'b, 'ctx> Cells<'a, 'b, 'ctx> {
    pub fn new(body: &'a Body<'b, 'ctx>, wanted: Vec<Lanes>) -> Self {
        Self { body, written: BTreeMap::new(), loaded: BTreeMap::new(), wanted, stores: Vec::new() }
    }

    pub fn has(&self, cells: &Lanes) -> bool {
        cells.iter().all(|cell| self.written.contains_key(cell))
    }

    /// Gives the cells a value that does not go to memory.
    pub fn assume(&mut self, cells: &Lanes, value: Val) {
        self.written.extend(cells.iter().enumerate().map(|(lane, cell)| (cell.clone(), (value, lane))));
    }

    pub fn write(&mut self, cells: &Lanes, value: Val) {
        self.assume(cells, value);
        self.stores.retain(|store| store.0 != *cells);
        self.stores.push((cells.clone(), value));
    }

    pub fn read(&mut self, cells: &Lanes) -> Val {
        let ir = &self.body.ir;
        let newer: Vec<_> = cells.iter().map(|cell| self.written.get(cell).copied()).collect();
        let known = newer.iter().flatten().count();
        let base = match newer[0] {
            Some((value, _)) if known == cells.len() && value.ty().lanes() == known => value,
            _ if 2 * known > cells.len() => {
                self.body.ty(self.body.plan.scop[cells[0].array].element).times(cells.len()).poison()
            }
            _ => self.in_memory(cells),
        };
        newer.into_iter().enumerate().fold(base, |vector, (lane, newer)| match newer {
            Some((value, from)) if (value, from) != (base, lane) => ir.with_lane(vector, lane, ir.lane(value, from)),
            None if 2 * known > cells.len() => ir.with_lane(vector, lane, self.body.load(&cells[lane], 1)),
            _ => vector,
        })
    }

    fn in_memory(&mut self, cells: &Lanes) -> Val {
        if !self.loaded.contains_key(cells) {
            match self
                .body
                .square_around(cells, &|other| self.wanted.contains(other) && !self.loaded.contains_key(other))
            {
                Some(square) => self.loaded.extend(square.iter().cloned().zip(self.body.load_transposed(&square))),
                None => _ = self.loaded.insert(cells.clone(), self.body.load_lanes(cells, None)),
            }
        }
        self.loaded[cells]
    }

    pub fn flush(mut self) {
        let mut all: Vec<_> = self.stores.iter().flat_map(|store| &store.0).collect();
        all.sort();
        let may_reorder = all.windows(2).all(|pair| pair[0] != pair[1]);
        while let Some((cells, value)) = self.stores.first().cloned() {
            let position = |cells: &Lanes, stores: &[(Lanes, Val)]| stores.iter().position(|store| store.0 == *cells);
            match self.body.square_around(&cells, &|other| may_reorder && position(other, &self.stores).is_some()) {
                Some(square) => {
                    let take = |cells| self.stores.remove(position(cells, &self.stores).expect("a waiting store")).1;
                    self.body.store_transposed(&square, square.iter().map(take).collect());
                }
                None => {
                    self.stores.remove(0);
                    self.body.store_lanes(&cells, value, None);
                }
            }
        }
    }
}

impl Body<'_, '_> {
    /// The lowest cell and whether the lanes descend, if they are consecutive in memory.
    fn consecutive<'l>(&self, cells: &'l Lanes) -> Option<(&'l Access, bool)> {
        let size = self.plan.scop[cells[0].array].element.bytes() as i64;
        let step = self.distance(&cells[0], cells.get(1)?).filter(|step| step.abs() == size)?;
        Some(if step > 0 { (&cells[0], false) } else { (&cells[cells.len() - 1], true) })
    }

    fn reversed_if(&self, descends: bool, vector: Val) -> Val {
        if descends { self.ir.shuffle(vector, vector, (0..vector.ty().lanes()).rev()) } else { vector }
    }

    /// The mask for one lane, or for a cell that all lanes share.
    fn lane_mask(&self, mask: Val, lane: usize, lanes: usize) -> Val {
        if lanes == mask.ty().lanes() || mask.ty().lanes() == 1 {
            return self.ir.lane(mask, lane);
        }
        self.any_lane(mask)
    }

    /// Touches no cell whose lane is masked out.
    pub(super) fn load_lanes(&self, cells: &Lanes, mask: Option<Val>) -> Val {
        let (ir, array, lanes) = (&self.ir, cells[0].array, cells.len());
        let Some((first, descends)) = self.consecutive(cells) else {
            let zero = self.ty(self.plan.scop[array].element).zero();
            let one = |(lane, cell)| match mask {
                Some(mask) => self.only_if(self.lane_mask(mask, lane, lanes), zero, false, || self.load(cell, 1)),
                None => self.load(cell, 1),
            };
            return ir.vector(&cells.iter().enumerate().map(one).collect::<Vec<_>>());
        };
        let vector = match mask.map(|mask| self.reversed_if(descends, ir.splat(mask, lanes))) {
            Some(mask) => self.unpacked(
                array,
                ir.load_masked(self.cell_type(array).times(lanes), self.address(first), mask, self.touch(array)),
            ),
            None => self.load(first, lanes),
        };
        self.reversed_if(descends, vector)
    }

    pub(super) fn store_lanes(&self, cells: &Lanes, value: Val, mask: Option<Val>) {
        let (ir, array, lanes) = (&self.ir, cells[0].array, cells.len());
        let Some((first, descends)) = self.consecutive(cells) else {
            for (lane, cell) in cells.iter().enumerate() {
                let store = || {
                    self.store(cell, ir.lane(value, lane));
                    value
                };
                mask.map_or_else(store, |mask| self.only_if(self.lane_mask(mask, lane, lanes), value, false, store));
            }
            return;
        };
        let [value, mask] =
            [Some(value), mask].map(|vector| vector.map(|vector| self.reversed_if(descends, ir.splat(vector, lanes))));
        match (value, mask) {
            (Some(value), Some(mask)) => {
                ir.store_masked(self.packed(array, value), self.address(first), mask, self.touch(array))
            }
            (value, _) => self.store(first, value.expect("a store has a value")),
        }
    }
}
