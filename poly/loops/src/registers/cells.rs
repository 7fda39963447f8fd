//! The cells that straight code has in registers.
//!
//! Each cell is loaded at most once, a stored value reaches its readers in a register, and stores wait for the end,
//! where only the last to each cell remains. Cells are told apart by their subscripts.

use std::collections::{BTreeMap, BTreeSet};

use tessel_model::Access;
use tessel_model::arith::Cond;

use super::Lanes;
use super::code::Code;
use crate::{Instruction, LANE, Step, Value};

pub(super) struct Cells {
    /// The value and lane that hold each cell, where that is newer than memory.
    written: BTreeMap<Access, (Value, usize)>,
    /// What memory holds.
    loaded: BTreeMap<Lanes, Value>,
    /// All that is read, so that neighbouring vectors can be loaded together.
    wanted: BTreeSet<Lanes>,
    stores: Vec<(Lanes, Value)>,
    /// The lanes that have a point, unless all have.
    pub tail: Option<Value>,
    is_full: Cond,
}

impl Cells {
    pub fn new(code: &mut Code, wanted: BTreeSet<Lanes>, tail: &Cond, lanes: usize) -> Self {
        let is_full = Cond::all((0..lanes as i64).map(|lane| tail.map(&|value| value.replace(LANE, &lane.into()))));
        let tail = code.mask(tail, lanes);
        Self { written: BTreeMap::new(), loaded: BTreeMap::new(), wanted, stores: Vec::new(), tail, is_full }
    }

    /// Gives the cells a value that does not go to memory.
    pub fn assume(&mut self, cells: &Lanes, value: Value) {
        self.written.extend(cells.iter().enumerate().map(|(lane, cell)| (cell.clone(), (value, lane))));
    }

    pub fn write(&mut self, cells: &Lanes, value: Value) {
        self.assume(cells, value);
        self.stores.retain(|store| store.0 != *cells);
        self.stores.push((cells.clone(), value));
    }

    pub fn read(&mut self, code: &mut Code, cells: &Lanes) -> Value {
        let newer: Vec<_> = cells.iter().map(|cell| self.written.get(cell).copied()).collect();
        let known = newer.iter().flatten().count();
        let is_pieced = known == cells.len() || 2 * known > cells.len() && self.tail.is_none();
        let base = match newer[0] {
            Some((value, _)) if known == cells.len() && value.lanes == known => value,
            _ if is_pieced => code.define(code.element(cells[0].array), cells.len(), Instruction::Arbitrary),
            _ => self.in_memory(code, cells),
        };
        newer.into_iter().enumerate().fold(base, |vector, (lane, newer)| {
            let value = match newer {
                Some((value, from)) if (value, from) != (base, lane) => code.lane(value, from),
                None if is_pieced => code.load(vec![cells[lane].clone()], None),
                _ => return vector,
            };
            code.with_lane(vector, lane, value)
        })
    }

    /// The mask that an access to some cells needs.
    pub fn tail_of(&self, code: &Code, cells: &Lanes) -> Option<Value> {
        self.tail.filter(|_| !code.needs_no_tail(cells))
    }

    fn in_memory(&mut self, code: &mut Code, cells: &Lanes) -> Value {
        if !self.loaded.contains_key(cells) {
            let is_available = |other: &Lanes| self.wanted.contains(other) && !self.loaded.contains_key(other);
            match self.tail.is_none().then(|| code.square_around(cells, &is_available)).flatten() {
                Some(square) => self.loaded.extend(square.iter().cloned().zip(code.load_transposed(&square))),
                None => _ = self.loaded.insert(cells.clone(), code.load_lanes(cells, self.tail_of(code, cells))),
            }
        }
        self.loaded[cells]
    }

    /// Some cores take many cycles for a masked store, so a full vector gets plain ones.
    pub fn flush(self, code: &mut Code) {
        let whole = code.nested(|code| store_all(code, self.stores.clone()));
        if self.stores.iter().all(|store| self.tail_of(code, &store.0).is_none()) {
            return code.steps.extend(whole);
        }
        let partial = code.nested(|code| {
            self.stores.iter().for_each(|(cells, value)| code.store_lanes(cells, *value, self.tail_of(code, cells)));
        });
        code.steps.extend(Step::either(self.is_full, whole, partial));
    }
}

fn store_all(code: &mut Code, mut stores: Vec<(Lanes, Value)>) {
    let mut all: Vec<_> = stores.iter().flat_map(|store| &store.0).collect();
    all.sort();
    let may_reorder = all.windows(2).all(|pair| pair[0] != pair[1]);
    while let Some((cells, value)) = stores.first().cloned() {
        let position = |cells: &Lanes, stores: &[(Lanes, Value)]| stores.iter().position(|store| store.0 == *cells);
        match code.square_around(&cells, &|other| may_reorder && position(other, &stores).is_some()) {
            Some(square) => {
                let take = |cells| stores.remove(position(cells, &stores).expect("a waiting store")).1;
                let columns = square.iter().map(take).collect();
                code.store_transposed(&square, columns);
            }
            None => {
                stores.remove(0);
                code.store_lanes(&cells, value, None);
            }
        }
    }
}
