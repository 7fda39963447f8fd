//! Tables of rows: the pointers in their entries, and the lengths that all entries are taken to share.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::PARAM_LIMIT;
use tessel_model::arith::{Atom, Int, Var};

use super::extent::Space;
use super::integers::{Affine, Needs, Number, as_var};
use super::symbols::{Base, split_pointer};
use super::{Lift, Lifter};
use crate::bindings::{Address, Definition};
use crate::coefficients::is_wild;
use crate::guard::{Rows, Uniform};
use crate::polynomial::{self, terms_where, varies};
use crate::{Cause, Obstacle};

/// An integer in the entries of a table, or the distance between two pointers in them, that is the same in all.
#[derive(Clone)]
pub struct RowField {
    /// The instruction that needs it.
    pub value: Value,
    pub symbol: Int,
    addresses: Vec<Int>,
}

fn moving(address: &Int) -> Int {
    terms_where(address, |atom, _| varies(&atom.clone().into()))
}

impl Lifter<'_> {
    /// A pointer to a row, or an integer that a row's entry holds.
    pub(super) fn loaded(&mut self, load: Value, needs: &mut Needs) -> Affine<Number> {
        if let Some(counter) = self.counter_in_memory(load, needs) {
            return Ok(counter);
        }
        let is_entry =
            self.region.slot(load).is_some() && self.tables.contains(&self.invariants.root(load.operand(0)).0);
        if !is_entry || !matches!(load.kind(), Kind::Pointer | Kind::Int(32 | 64)) {
            return Err(Cause::Loaded);
        }
        let address = self.number(load.operand(0), self.scope_of(load), needs)?.value;
        if self.is_row(Var::Local(split_pointer(&address).ok_or(Cause::Pointer)?.0)) {
            return Err(Cause::Pointer);
        }
        let value = match load.kind() {
            Kind::Pointer => self.symbols.base(Base::Row(address)),
            _ => self.per_row(load, vec![address]).ok_or(Cause::Loaded)?,
        };
        Ok(Number { value, signed: true })
    }

    /// The difference that an instruction takes, with a parameter for the distance between two bases.
    pub(super) fn difference(&mut self, instruction: Value, value: Int) -> Int {
        let row = |sign| {
            value.terms().find_map(|term| match term {
                (&Atom::Var(Var::Local(index)), factor) if factor == sign => match &self.symbols.bases[index] {
                    Base::Row(entry) => Some((Int::local(index), entry.clone())),
                    _ => None,
                },
                _ => None,
            })
        };
        let Some((to, from)) = row(1).zip(row(-1)) else { return self.with_distance(value) };
        let distance = match (to.1.clone() - &from.1).as_constant() {
            Some(1..) => self.per_row(instruction, vec![to.1, from.1]),
            Some(_) => self.per_row(instruction, vec![from.1, to.1]).map(|distance| -distance),
            None => None,
        };
        distance.map_or(value.clone(), |distance| value - to.0 + from.0 + distance)
    }

    /// A start comes before its end in a struct, and a pointer that moves up comes before what it is compared with.
    pub(super) fn with_distance(&mut self, value: Int) -> Int {
        let field = |pointer: Value| pointer.is(Opcode::Load).then(|| self.invariants.root(pointer.operand(0)));
        let moves_up = moving(&value).terms().any(|term| term.1 > 0);
        self.symbols.with_distance(value, |a, b| {
            field(a).zip(field(b)).filter(|(a, b)| a.0 == b.0).map_or(moves_up, |(a, b)| a.1 < b.1)
        })
    }

    fn per_row(&mut self, value: Value, addresses: Vec<Int>) -> Option<Int> {
        if self.invariants.is_invariant(value) || self.lessons.pinned.contains(&value) {
            return None;
        }
        let fields =
            |addresses: &[Int]| addresses.iter().map(|address| address.clone() - moving(address)).collect::<Vec<_>>();
        let is_twin = |known: &&RowField| {
            fields(&known.addresses) == fields(&addresses)
                && (addresses.len() == 2 || known.value.kind() == value.kind())
        };
        let symbol = match self.row_fields.iter().find(is_twin) {
            Some(twin) => twin.symbol.clone(),
            None => self.symbols.param(Definition::PerRow(value)),
        };
        // While a phi's step is worked out, the addresses are not final.
        if self.pending.is_empty() {
            self.row_fields.retain(|known| known.value != value);
        }
        if self.row_fields.iter().all(|known| known.value != value) {
            self.row_fields.push(RowField { value, symbol: symbol.clone(), addresses });
        }
        Some(symbol)
    }

    pub(super) fn is_row(&self, var: Var) -> bool {
        matches!(var, Var::Local(index) if matches!(self.symbols.bases[index], Base::Row(_)))
    }

    /// Whether a parameter is the distance between two pointers.
    pub(super) fn is_distance(&self, var: Var) -> bool {
        let Var::Param(index) = var else { return false };
        match &self.symbols.params[index] {
            Definition::Distance(..) => true,
            Definition::PerRow(value) => !value.is(Opcode::Load),
            _ => false,
        }
    }

    /// The first inspection of a field in program order gives its symbol a value.
    pub(super) fn define_row_fields_early(&mut self) {
        self.row_fields.sort_by_key(|field| std::cmp::Reverse(self.region.slot(field.value)));
        for field in &self.row_fields {
            self.symbols.params[index_of(&field.symbol)] = Definition::PerRow(field.value);
        }
    }

    pub(super) fn uniform(&mut self, field: &RowField) -> Lift<Uniform> {
        let (site, index) = (self.site(field.value), moving(&field.addresses[0]));
        let stride = polynomial::content(&index);
        let fields = field.addresses.iter().map(|address| {
            let (base, offset) = self.fixed(&(address.clone() - &index)).filter(|rest| !varies(&rest.1))?;
            Some(Address { base, offset })
        });
        let fields = fields.collect::<Option<Vec<_>>>().filter(|_| stride > 0);
        let row = fields.as_ref().and_then(|_| self.symbols.affine(&index.floor_div(stride)));
        let (Some(fields), Some(row), false) = (fields, row, self.is_doubtful(&site)) else {
            return Err(self.pin(field.value));
        };
        let space = self.space(&site)?;
        Ok(Uniform {
            symbol: index_of(&field.symbol),
            value: field.value,
            fields,
            rows: self.rows(stride, &[(&row, &space)])?,
        })
    }

    /// The entries from the first to the last that are read.
    pub(super) fn rows(&mut self, stride: i64, uses: &[(&Int, &Space)]) -> Lift<Rows> {
        let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
        for (row, space) in uses {
            // The guard loads these entries, so a bound that is not exact will not do.
            if is_wild(row) {
                return Err(Obstacle::Subscript(Cause::Scattered).into());
            }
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
        let (doubtful, certain): (Vec<_>, Vec<_>) = loads.into_iter().partition(|load| self.is_doubtful(&load.2));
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
