//! What the guard reads ahead of the nests: invariant loads, and the entries of tables of rows.

use tessel_llvm::ir::{Opcode, Value};
use tessel_poly::arith::{Cond, Int, Var};
use tessel_poly::model::PARAM_LIMIT;

use super::arrays::Arrays;
use super::extent::{Space, at_first};
use super::integers::as_var;
use super::statements::Body;
use super::{Halt, Lift, Lifter};
use crate::bindings::{Address, Definition, Source};
use crate::guard::{Fetch, Rows, Sources, Uniform};
use crate::polynomial::{self, is_counter, terms_where, varies};
use crate::{Cause, Obstacle};

/// An instruction whose value is taken to be the same for all entries of a table.
#[derive(Clone)]
pub struct RowField {
    pub value: Value,
    pub symbol: Int,
    /// The invariant parts of the loads' addresses.
    pub field: Vec<Int>,
    pub loads: Vec<(Value, Int)>,
}

impl Lifter<'_> {
    /// Finds the fetches that the model and the guard depend on, and gives all the loads among their sources.
    pub(super) fn fetches(&mut self, body: &Body, arrays: &Arrays) -> Lift<Vec<Value>> {
        self.define_row_fields_early();
        self.guard.reloads = self.invariants.reloads.clone();
        let mut found = self.sources(|sources| add_uses(sources, body, arrays, self));
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            next += 1;
            for fetch in self.fetches_of(value)? {
                let before = self.sources(|sources| add_conditions(sources, &fetch));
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

    fn sources<'s>(&'s self, add: impl FnOnce(&mut Sources<'s>)) -> Vec<Value> {
        let mut sources = Sources::new(&self.invariants.equal, self.symbols.params.iter().collect());
        add(&mut sources);
        sources.found
    }

    fn may_fault(&self, value: Value) -> bool {
        !self.invariants.is_invariant(value) || !value.is_speculatable()
    }

    /// The first inspection of a field in program order gives its symbol a value.
    fn define_row_fields_early(&mut self) {
        self.row_fields.sort_by_key(|field| std::cmp::Reverse(self.region.slot(field.value)));
        for field in &self.row_fields {
            self.symbols.params[index_of(&field.symbol)] = Definition::PerRow(field.value);
        }
    }

    fn pin(&mut self, value: Value) -> Halt {
        let twins = self.twins(value);
        self.lessons.pinned.extend(twins.into_iter().chain([value]));
        Halt::Again
    }

    /// The instructions that stand for the same invariant as `value`.
    fn twins(&self, value: Value) -> Vec<Value> {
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
            } else if self.is_predicated(&site) {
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

    fn uniform(&mut self, field: &RowField) -> Lift<Uniform> {
        let moving = |address: &Int| terms_where(address, |atom, _| varies(&atom.clone().into()));
        let (site, index) = (self.site(field.value), moving(&field.loads[0].1));
        let stride = polynomial::content(&index);
        let loads = field.loads.iter().map(|(load, address)| {
            let (base, offset) = self.fixed(&(address.clone() - &index)).filter(|rest| !varies(&rest.1))?;
            Some((*load, Address { base, offset }))
        });
        let loads = loads.collect::<Option<Vec<_>>>().filter(|_| stride > 0);
        let row = loads.as_ref().and_then(|_| self.symbols.affine(&index.floor_div(stride)));
        let (Some(loads), Some(row), false) = (loads, row, self.is_predicated(&site)) else {
            return Err(self.pin(field.value));
        };
        let space = self.space(&site)?;
        Ok(Uniform {
            symbol: index_of(&field.symbol),
            value: field.value,
            loads,
            rows: self.rows(stride, &[(&row, &space)])?,
        })
    }

    /// The entries from the first to the last that are read.
    pub(super) fn rows(&mut self, stride: i64, uses: &[(&Int, &Space)]) -> Lift<Rows> {
        let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
        for (row, space) in uses {
            let is_read = self.extents.occupied(space)?;
            firsts.push(Int::select(is_read.clone(), self.extents.least(row, space)?, PARAM_LIMIT.into()));
            lasts.push(Int::select(is_read, self.extents.greatest(row, space)?, (-PARAM_LIMIT).into()));
        }
        Ok(Rows { stride, first: Int::minimum(firsts), last: Int::maximum(lasts) })
    }

    /// The guard reads every entry that the nest might, so no data may decide whether the nest does.
    pub(super) fn check_row_loads(&mut self) -> Lift<()> {
        let region = self.region;
        let row_of = |this: &Self, load: Value| {
            let number = this.memo.numbers.get(&load)?.as_ref().ok()?;
            as_var(&number.0.value).filter(|&var| load.is(Opcode::Load) && this.is_row(var))
        };
        let loads: Vec<_> =
            region.instructions.iter().filter_map(|&load| Some((load, row_of(self, load)?, self.site(load)))).collect();
        let (doubtful, certain): (Vec<_>, Vec<_>) = loads.into_iter().partition(|load| self.is_predicated(&load.2));
        for (load, row, site) in doubtful {
            let is_around = |scope| region.around(site.scope).any(|header| Some(header) == scope);
            if !certain
                .iter()
                .any(|other| other.1 == row && is_around(other.2.scope) && other.2.path == crate::path::Path::always())
            {
                return Err(Obstacle::Subscript(Cause::Loaded).at(load).into());
            }
        }
        Ok(())
    }
}

fn index_of(symbol: &Int) -> usize {
    let Some(Var::Param(index)) = as_var(symbol) else { unreachable!("a symbol is a parameter") };
    index
}

fn add_uses(sources: &mut Sources, body: &Body, arrays: &Arrays, lifter: &Lifter) {
    lifter.guard.tests.iter().for_each(|test| sources.add_cond(&(test.holds.clone() & test.at_first.clone())));
    for &(later, earlier) in &lifter.guard.reloads {
        sources.add_instruction(later);
        sources.add(earlier);
    }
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

fn add_conditions(sources: &mut Sources, fetch: &Fetch) {
    match fetch {
        Fetch::Hoisted { when, .. } => sources.add_cond(when),
        Fetch::Uniform(uniform) => {
            uniform.loads.iter().for_each(|load| sources.add_address(&load.1));
            [&uniform.rows.first, &uniform.rows.last].into_iter().for_each(|end| sources.add_int(end));
        }
    }
}
