//! What the guard reads ahead of the nests, and under which conditions it may.

use tessel_llvm::ir::{Opcode, Value};
use tessel_model::Operation;
use tessel_model::arith::{Cond, Var};

use super::arrays::Arrays;
use super::extent::at_first;
use super::operations::operation_of;
use super::statements::Body;
use super::{Halt, Lift, Lifter};
use crate::bindings::Source;
use crate::guard::{Fetch, Sources, Tolerance};
use crate::polynomial::is_counter;
use crate::{Cause, Obstacle};

impl Lifter<'_> {
    /// Finds the fetches that the model and the guard depend on, and gives all the loads among their sources.
    pub(super) fn fetches(&mut self, body: &Body, arrays: &Arrays) -> Lift<Vec<Value>> {
        self.define_row_fields_early();
        self.guard.reloads = self.invariants.reloads.clone();
        self.guard.reloads.extend(&self.reloads);
        let mut found = self.sources(|sources| add_uses(sources, body, arrays, self))?;
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            next += 1;
            for fetch in self.fetches_of(value)? {
                let before = self.sources(|sources| add_conditions(sources, &fetch))?;
                let is_later = |&source: &Value| {
                    self.may_fault(source) && self.region.slot(source) >= self.region.slot(fetch.value())
                };
                if before.iter().any(is_later) {
                    return Err(self.pin(fetch.value()));
                }
                found.extend(before.into_iter().filter(|source| !found.contains(source)).collect::<Vec<_>>());
                self.guard.fetches.push(fetch);
            }
        }
        self.guard.fetches.sort_by_key(|fetch| self.region.slot(fetch.value()));
        found.retain(|&value| value.is(Opcode::Load) && self.invariants.is_invariant(value));
        Ok(found)
    }

    pub(super) fn sources<'s>(&'s self, add: impl FnOnce(&mut Sources<'s>)) -> Lift<Vec<Value>> {
        let mut sources = Sources::new(&self.invariants.equal, self.symbols.params.iter().collect());
        add(&mut sources);
        // The guard cannot compute a quotient that varies.
        let is_closed =
            !sources.params.iter().any(|&index| self.is_open(Var::Param(index)) || self.is_picked(Var::Param(index)));
        if is_closed { Ok(sources.found) } else { Err(Obstacle::Subscript(Cause::Product).into()) }
    }

    pub(super) fn may_fault(&self, value: Value) -> bool {
        // What is known of a pointer that the nest loads holds only where it does.
        let is_derived =
            || value.is(Opcode::Load) && self.region.slot(self.invariants.root(value.operand(0)).0).is_some();
        !self.invariants.is_invariant(value)
            || !value.is_speculatable()
            || is_derived()
            || operation_of(value) == Operation::Library
    }

    pub(super) fn pin(&mut self, value: Value) -> Halt {
        let twins = self.twins(value);
        self.lessons.pinned.extend(twins.into_iter().chain([value]));
        Halt::Again
    }

    /// The instructions that stand for the same invariant as `value`.
    pub(super) fn twins(&self, value: Value) -> Vec<Value> {
        let is_twin = |&other: &Value| {
            other.opcode() == value.opcode() && self.invariants.resolve(other) == self.invariants.resolve(value)
        };
        self.region.instructions.iter().copied().filter(is_twin).collect()
    }

    fn fetches_of(&mut self, value: Value) -> Lift<Vec<Fetch>> {
        if let Some(first) = self.row_fields.iter().find(|field| field.value == value) {
            let fields: Vec<_> = self.row_fields.iter().filter(|field| field.symbol == first.symbol).cloned().collect();
            return fields.iter().map(|field| self.uniform(field).map(Fetch::Uniform)).collect();
        }
        if !self.may_fault(value) {
            return Ok(Vec::new());
        }
        let mut when = Cond::FALSE;
        for twin in self.twins(value) {
            let site = self.site(twin);
            if when == Cond::TRUE {
                break;
            } else if self.is_doubtful(&site) {
                return Err(self.pin(value));
            }
            // No loop is entered without an iteration, so the first iteration needs no bound.
            let space = self.space(&site)?;
            let first = at_first(&space.condition);
            when = when
                | if first == Cond::TRUE || !space.condition.mentions(&is_counter) {
                    first
                } else {
                    self.extents.occupied(&space)?
                };
        }
        Ok(vec![Fetch::Hoisted { value, when }])
    }
}

fn add_uses(sources: &mut Sources, body: &Body, arrays: &Arrays, lifter: &Lifter) {
    lifter.guard.tests.iter().for_each(|test| sources.add_cond(&(test.holds.clone() & test.at_first.clone())));
    for &(later, earlier) in &lifter.guard.reloads {
        sources.add_instruction(later);
        sources.add(earlier);
    }
    for lookup in &lifter.guard.lookups {
        sources.add_cond(&lookup.holds);
        sources.add_range(&lookup.range);
    }
    let of_indices = lifter.guard.lookups.iter().flat_map(|lookup| &lookup.extremes).map(|extremes| &extremes.scan);
    for scan in
        lifter.guard.scans.iter().chain(of_indices).chain(lifter.guard.tolerance.iter().flat_map(Tolerance::scans))
    {
        scan.clone().integers().into_iter().for_each(|value| sources.add_int(value));
        scan.invariants().into_iter().for_each(|value| sources.add(value));
    }
    body.ahead.iter().for_each(|ahead| sources.add_var(Var::Param(ahead.count)));
    body.inputs.iter().for_each(|&input| sources.add(input));
    for draft in &body.drafts {
        sources.add_cond(&draft.space.domain());
        super::finish::visit_vars(&draft.statement, &mut |var| sources.add_var(var));
    }
    for group in &arrays.groups {
        sources.add(group.base);
        group.uses.iter().for_each(|access| sources.add_int(&access.offset));
    }
    for (_, source) in &body.results {
        match source {
            Source::Invariant(value) => sources.add(*value),
            Source::Cell(_) => {}
            Source::Pointer(alternatives) => alternatives.iter().for_each(|(holds, address)| {
                sources.add_cond(holds);
                sources.add_address(address);
            }),
        }
    }
}

pub(super) fn add_conditions(sources: &mut Sources, fetch: &Fetch) {
    match fetch {
        Fetch::Hoisted { when, .. } => sources.add_cond(when),
        Fetch::Uniform(uniform) => {
            uniform.fields.iter().for_each(|field| sources.add_address(field));
            [&uniform.rows.first, &uniform.rows.last].into_iter().for_each(|end| sources.add_int(end));
        }
    }
}
