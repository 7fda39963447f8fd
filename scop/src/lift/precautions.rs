//! What the guard must prove before it reads ahead of the nests.
//!
//! ```c
//! marks[i] = 0;
//! if (*has_extra) c[i] += extra->cells[i];
//! ```
//!
//! The guard loads `extra->cells` only if `*has_extra` is set. But `marks` may be that very flag, and then the source
//! clears it and never follows `extra`. So a read waits for the proof that the stores which come before it in the
//! source miss every load that decides whether it runs, and where it reads.
//!
//! Most reads run in the first iteration. Only the stores of that iteration come before them, and the guard can
//! locate those with what it has read already. A read for which it cannot stays in the nest.

use tessel_llvm::ir::{Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{ArrayId, Storage};

use super::arrays::{Arrays, Group, Use};
use super::extent::{Space, at_first};
use super::fetch::add_conditions;
use super::statements::Body;
use super::{Lift, Lifter, Site};
use crate::guard::{Fetch, Precaution, Range, Reason, Sources};
use crate::polynomial::is_counter;

/// How far the source has got, at the latest, when it first runs a read.
enum Deadline {
    /// To this site, in the first iteration of the loops around it.
    FirstIteration(Site),
    /// To this site, in any iteration.
    Later(Site),
}

impl Lifter<'_> {
    /// Gives each fetch its precautions, and also the inspection of the tables of rows, which comes last.
    pub(super) fn take_precautions(&mut self, body: &Body, arrays: &Arrays) -> Lift<()> {
        let is_written = |(_, group): &(usize, &Group)| group.written && group.storage != Storage::Temporary;
        let written: Vec<_> = arrays.groups.iter().enumerate().filter(is_written).collect();
        let groups: Vec<_> = written.iter().map(|entry| entry.1).collect();
        for fetch in self.guard.fetches.clone() {
            let loads = self.deciding_loads(Some(fetch.value()), |sources| {
                add_conditions(sources, &fetch);
                fetch.value().operands().into_iter().for_each(|operand| sources.add(operand));
            })?;
            for &(index, group) in &written {
                let is_exposed = |load: &Value| group.table.is_some() || !load.operand(0).is_distinct_from(group.base);
                let exposed: Vec<_> = loads.iter().copied().filter(is_exposed).collect();
                if exposed.is_empty() {
                    continue;
                }
                // The reads of a statement that writes the array come no later than its store.
                let array = ArrayId(body.cells.len() + index);
                let mut stores = group.clone();
                stores.uses.retain(|access| body.drafts[access.draft].statement.write.array == array);
                if let Some(range) = self.written_before(&fetch, group, stores, body)? {
                    self.add_precaution(Some(fetch.value()), range, &exposed, &groups);
                }
            }
        }

        let tables: Vec<_> = self.guard.ranges.iter().filter(|range| range.rows.is_some()).cloned().collect();
        let loads = self.deciding_loads(None, |sources| tables.iter().for_each(|table| sources.add_range(table)))?;
        for table in tables.into_iter().filter(|table| table.written) {
            self.add_precaution(None, table, &loads, &groups);
        }
        Ok(())
    }

    /// The loads ahead of a read that it needs, or that steer the source on its way there.
    fn deciding_loads(&self, read: Option<Value>, add_own: impl FnOnce(&mut Sources)) -> Lift<Vec<Value>> {
        let mut loads = self.sources(|sources| {
            add_own(sources);
            for test in &self.guard.tests {
                if matches!(test.reason, Reason::TripCount | Reason::Branch | Reason::Check) {
                    sources.add_cond(&test.holds);
                    sources.add_cond(&test.at_first);
                }
            }
            self.guard.reloads.iter().for_each(|pair| sources.add_instruction(pair.0));
        })?;
        let is_ahead = |load: Value| read.is_none_or(|read| self.region.slot(load) < self.region.slot(read));
        loads.retain(|&load| load.is(Opcode::Load) && self.invariants.is_invariant(load) && is_ahead(load));
        Ok(loads)
    }

    /// A range that the guard knows ahead of a fetch, and that holds what `stores` of `group` write before it runs.
    fn written_before(&mut self, fetch: &Fetch, group: &Group, mut stores: Group, body: &Body) -> Lift<Option<Range>> {
        let read = fetch.value();
        let is_inspection = matches!(fetch, Fetch::Uniform(_));
        let deadline = self.deadline(read)?;
        for store in std::mem::take(&mut stores.uses) {
            let Some(store) = self.part_before(&deadline, store, body) else { continue };
            // A store that needs the value comes after the read.
            if !self.sources(|sources| add_address(sources, group, &store))?.contains(&read) {
                stores.uses.push(store);
            }
        }
        // An inspection also reads the entries of later iterations.
        if stores.uses.is_empty() && !is_inspection {
            return Ok(None);
        }
        // The whole range has to be tested anyway.
        for candidate in [group, &stores].into_iter().filter(|candidate| !candidate.uses.is_empty()) {
            let range = self.range(candidate, body)?;
            let is_unknown =
                |source: &Value| self.may_fault(*source) && self.region.slot(*source) >= self.region.slot(read);
            if !self.sources(|sources| sources.add_range(&range))?.iter().any(is_unknown) {
                return Ok(Some(range));
            }
        }
        if stores.uses.is_empty() { Ok(None) } else { Err(self.pin(read)) }
    }

    fn deadline(&mut self, read: Value) -> Lift<Deadline> {
        let twins = self.twins(read);
        let mut may_be_late = false;
        for &twin in &twins {
            let site = self.site(twin);
            let condition = self.space(&site)?.condition;
            if at_first(&condition) == Cond::TRUE {
                return Ok(Deadline::FirstIteration(site));
            }
            may_be_late |= condition.mentions(&is_counter);
        }
        let last = self.site(*twins.last().expect("an instruction is its own twin"));
        Ok(if may_be_late { Deadline::Later(last) } else { Deadline::FirstIteration(last) })
    }

    /// The instances of a store that come before a deadline.
    fn part_before(&self, deadline: &Deadline, store: Use, body: &Body) -> Option<Use> {
        let (Deadline::FirstIteration(site) | Deadline::Later(site)) = deadline;
        let own = &body.drafts[store.draft].site;
        let is_shared = |header: &_| self.region.around(site.scope).any(|other| other == *header);
        let shared_loops = self.region.around(own.scope).filter(is_shared).count();
        if matches!(deadline, Deadline::Later(_)) {
            return (own.slot < site.slot || shared_loops > 0).then_some(store);
        }
        let at_first = |var| matches!(var, Var::Counter(depth) if depth < shared_loops).then(Int::default);
        let Space { mut lasts, condition } = store.space.substitute(&at_first);
        lasts.iter_mut().take(shared_loops).for_each(|last| *last = Int::default());
        let mut part = store;
        part.offset = part.offset.substitute(&at_first);
        part.row = part.row.map(|row| row.substitute(&at_first));
        part.space = Space { lasts, condition };
        (own.slot < site.slot && part.space.condition != Cond::FALSE).then_some(part)
    }

    fn add_precaution(&mut self, before: Option<Value>, written: Range, loads: &[Value], groups: &[&Group]) {
        let mut loaded = self.loaded_ranges(loads, groups);
        let earlier = self.guard.precautions.iter().filter(|known| known.written == written);
        let tested: Vec<_> = earlier.flat_map(|known| &known.loaded).collect();
        loaded.retain(|range| !tested.contains(&range));
        if !loaded.is_empty() {
            self.guard.precautions.push(Precaution { before, written, loaded });
        }
    }
}

fn add_address(sources: &mut Sources, group: &Group, access: &Use) {
    sources.add(group.base);
    sources.add_int(&access.offset);
    access.row.iter().for_each(|row| sources.add_int(row));
    sources.add_cond(&access.space.condition);
}
