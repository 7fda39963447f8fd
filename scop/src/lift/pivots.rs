//! Elimination with a search for each pivot, as in LU factorization.
//!
//! ```text
//! for p:  top = the row below p with the largest m[top][p];  exchange rows p and top;  m[p + 1..][p] /= m[p][p]
//!         for r > p: for c > p: m[r][c] -= m[r][p] * m[p][c]
//! ```
//!
//! All but the update touches column `p` alone, or exchanges whole rows, which take their multipliers along. So a
//! column need not be updated until it is the pivot's, and then by many pivots at once. Each cell still meets its
//! pivots in their order. The model is that work, a triangular solve and a product; the nest does all the rest.
//!
//! A row that the data picks is a variable here, which lies between `p` and the last row. An access through it may
//! touch any of those rows.

use std::collections::HashSet;

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, ArrayId, Expr, LoopId, Op, Statement, Storage, Type};

use super::arrays::{Arrays, Group};
use super::expressions::Writer;
use super::extent::Space;
use super::integers::Need;
use super::operations::{is_cheap_and_unseen, type_of};
use super::statements::{Body, Builder, Draft, Origin, Role};
use super::symbols::{Base, split_pointer};
use super::{Halt, Lift, Lifted, Lifter, Site};
use crate::Obstacle;
use crate::bindings::{Deferred, Definition, Kernel, Source, Target};
use crate::detect::screen::{self, Life, Transfer};
use crate::guard::Reason;
use crate::path::{Choice, Path};
use crate::polynomial::{divide_exactly, split, varies};

/// A smaller matrix gains less than the many short calls of the body cost.
const LEAST_SIZE: i64 = 64;

/// The matrix, with its cell `[0][0]` at the first pivot.
#[derive(Clone)]
struct Matrix {
    base: Value,
    ty: Type,
    /// For a table of rows, the bytes from the base to the first row's pointer.
    table: Option<Int>,
    /// The bytes from the base, or from a row's pointer, to the first column.
    origin: Int,
    /// Of the rows, or of their pointers, and of the columns.
    strides: [Int; 2],
    size: [Int; 2],
    /// The depths of the update's loops over rows and over columns.
    depths: [usize; 2],
}

/// Where an access lies: the bytes from the base to its row's pointer if it has one, and then those to its cell.
#[derive(PartialEq)]
struct Place {
    base: Value,
    entry: Option<Int>,
    offset: Int,
}

fn pivot() -> Int {
    Int::counter(0)
}

impl Matrix {
    fn place(&self, row: &Int, column: &Int) -> Place {
        let (down, right) = (self.strides[0].clone() * row, self.strides[1].clone() * column + &self.origin);
        match &self.table {
            Some(table) => Place { base: self.base, entry: Some(down + table), offset: right },
            None => Place { base: self.base, entry: None, offset: down + right },
        }
    }

    fn is_row_major(&self) -> bool {
        self.strides[1].as_constant() == Some(self.ty.bytes() as i64)
    }

    /// The row and the column that the update writes.
    fn updated(&self) -> [Int; 2] {
        self.depths.map(|depth| pivot() + 1 + Int::counter(depth))
    }

    /// The row of a place in this column.
    fn row_in(&self, column: &Int, place: &Place) -> Option<Int> {
        let first = self.place(&0.into(), column);
        let bytes = match (&place.entry, first.entry) {
            (Some(entry), Some(start)) if place.offset == first.offset => entry.clone() - start,
            (None, None) => place.offset.clone() - first.offset,
            _ => return None,
        };
        divide_exactly(&bytes, &self.strides[0]).filter(Int::is_linear)
    }
}

/// The loads and stores of the nest that have been accounted for.
type Known = HashSet<Value>;

impl Lifter<'_> {
    pub(super) fn elimination(mut self, forced: bool) -> Lift<Lifted> {
        let (region, unfit) = (self.region, || Halt::from(Obstacle::ControlFlow));
        let kernel = region.part.as_ref().expect("the update is known").kernels[0];
        let store = region.writes[0];
        let depths = if self.lessons.rows_are_innermost { [2, 1] } else { [1, 2] };
        let lasts = self.lasts(Some(kernel))?;
        let size = depths.map(|depth| lasts[depth].clone() + pivot() + 2);
        if lasts.len() != 3 || size.iter().any(|size| varies(size) || !size.is_linear()) {
            return Err(unfit());
        }
        self.find_picked_rows(&size[0]);
        self.control(forced)?;
        let matrix = self.matrix(store, size, depths).ok_or_else(unfit)?;
        self.require_whole_update(store, &matrix)?;

        let mut known = Known::from([store]);
        self.exchanges(&matrix, kernel, &mut known).ok_or_else(unfit)?;
        let multiplier = self.column_accesses(&matrix, kernel, &mut known).ok_or_else(unfit)?;
        let mut builder = Builder::new(&mut self, HashSet::new())?;
        let value = builder.update(store, &matrix, multiplier, &mut known).ok_or_else(unfit)?;
        builder.footprint(store, &matrix, &known)?;
        let mut body = builder.body;

        self.learn_spans()?;
        self.settle_context()?;
        self.test_shape(&matrix, &lasts[0], forced);
        let mut arrays = self.arrays(&mut body, &[])?;
        self.test_commitments()?;
        self.protect(&body, &mut arrays)?;
        self.restate(store, &matrix, value, &mut body, &mut arrays).ok_or_else(unfit)?;
        if self.fuel == 0 { Err(unfit()) } else { self.finish(body, arrays) }
    }

    fn place(&mut self, access: Value) -> Option<Place> {
        let pointer = self.pointer(access, u32::from(access.is(Opcode::Store))).ok()?;
        let (base, offset) = split_pointer(&pointer)?;
        match &self.symbols.bases[base] {
            &Base::Fixed(base) => Some(Place { base, entry: None, offset }),
            Base::Row(entry) => self.fixed(entry).map(|(base, entry)| Place { base, entry: Some(entry), offset }),
            _ => None,
        }
    }

    fn matrix(&mut self, store: Value, size: [Int; 2], depths: [usize; 2]) -> Option<Matrix> {
        let (place, ty) = (self.place(store)?, type_of(store.operand(0)).ok()?);
        let stride = |bytes: &Int, depth| {
            split(bytes)?
                .varying
                .into_iter()
                .find(|part| Int::from(part.0.clone()) == Int::counter(depth))
                .map(|part| part.1)
        };
        let strides =
            [stride(place.entry.as_ref().unwrap_or(&place.offset), depths[0])?, stride(&place.offset, depths[1])?];
        let table = place.entry.as_ref().map(|_| Int::default());
        let mut matrix = Matrix { base: place.base, ty, table, origin: Int::default(), strides, size, depths };
        let [row, column] = matrix.updated();
        let from_zero = matrix.place(&row, &column);
        matrix.table = place.entry.zip(from_zero.entry).map(|(entry, start)| entry - start);
        matrix.origin = place.offset - from_zero.offset;
        let element = Int::from(ty.bytes() as i64);
        let is_dense = match &matrix.table {
            Some(table) => {
                !varies(table) && matches!(matrix.strides[0].as_constant(), Some(1..)) && matrix.strides[1] == element
            }
            None => matrix.strides.contains(&element),
        };
        (is_dense && !varies(&matrix.origin) && i64::from(store.alignment()) >= element.constant()).then_some(matrix)
    }

    /// The update must reach every cell below and beyond the pivot, unless the nest is left.
    fn require_whole_update(&mut self, store: Value, matrix: &Matrix) -> Lift<()> {
        let (region, site) = (self.region, self.site(store));
        let leaves = |choice| {
            matches!(choice, Choice::Branch(block) if region.scope_of(block) == Some(region.nests[0])
                && region.cfg.successors(block).iter().any(|&to| !region.cfg.contains(region.nests[0], to)))
        };
        for choice in self.paths(&site).iter().flat_map(Path::choices) {
            if !leaves(choice) && self.choice(choice).is_err() {
                return Err(Obstacle::EarlyExit.at(store).into());
            }
        }
        let [row, column] = matrix.updated();
        let (space, inside) = (self.space(&site)?, row.below(&matrix.size[0]) & column.below(&matrix.size[1]));
        let whole = Space { lasts: space.lasts, condition: inside };
        let holds = self.extents.everywhere(&space.condition, &whole, &mut self.symbols)?;
        let first = Site { scope: None, path: Path::always(), slot: 0 };
        self.commit(vec![Need::new(holds, Reason::TripCount)], &first, store);
        Ok(())
    }

    fn test_shape(&mut self, matrix: &Matrix, last_pivot: &Int, forced: bool) {
        let least = if forced { 1 } else { LEAST_SIZE };
        for size in &matrix.size {
            self.add_test(size.clone().at_least(least), Cond::TRUE, Reason::Size);
            self.add_test(last_pivot.clone().below(size), Cond::TRUE, Reason::TripCount);
        }
        if matrix.table.is_none() {
            let inner = usize::from(matrix.is_row_major());
            let fits = (matrix.strides[inner].clone() * &matrix.size[inner]).at_most(&matrix.strides[1 - inner]);
            self.add_test(fits, Cond::TRUE, Reason::InRow(self.name_of(matrix.base).unwrap_or("the matrix".into())));
        }
    }

    /// Accounts for the exchange of the pivot's row with a picked one, ahead of the update.
    fn exchanges(&mut self, matrix: &Matrix, kernel: BlockId, known: &mut Known) -> Option<()> {
        let region = self.region;
        let update = region.loop_at(region.parent(kernel)?).before;
        for &block in &region.blocks {
            let moves = |value: &Value| {
                value.is(Opcode::Store)
                    && value.operand(0).is(Opcode::Load)
                    && self.region.slot(value.operand(0)).is_some()
            };
            let stores: Vec<_> = region.cfg.block(block).instructions().filter(moves).collect();
            let stores: Vec<_> = stores
                .into_iter()
                .filter(|&store| self.place(store).is_some_and(|place| place.base == matrix.base))
                .collect();
            let [first, second] = stores[..] else { continue };
            let loads = [second.operand(0), first.operand(0)];
            let (places, sources) =
                ([self.place(first)?, self.place(second)?], [self.place(loads[0])?, self.place(loads[1])?]);
            let is_exchange = places == sources
                && region.slot(second)? < update
                && loads.iter().all(|&load| region.slot(load) < region.slot(first));
            let rows = match &matrix.table {
                Some(table)
                    if first.operand(0).kind() == Kind::Pointer && self.scope_of(first) == Some(region.nests[0]) =>
                {
                    places.each_ref().map(|place| {
                        divide_exactly(&(place.offset.clone() - table), &matrix.strides[0])
                            .filter(|_| place.entry.is_none())
                    })
                }
                _ => {
                    let header =
                        self.scope_of(first).filter(|&header| region.parent(header) == Some(region.nests[0]))?;
                    let is_whole = *region.path(block) == Path::always()
                        && loads.iter().all(|&load| {
                            self.scope_of(load) == Some(header) && screen::bytes(load) == matrix.ty.bytes() as i64
                        })
                        && self.picked_rows.iter().all(|picked| self.scope_of(picked.value) != Some(header));
                    let last = self.last(header).ok().filter(|last| is_whole && !varies(&last.value))?.value;
                    let need = Need::new((last + 1).equals(&matrix.size[1]), Reason::TripCount);
                    self.commit(vec![need], &self.site_before(header), first);
                    places.each_ref().map(|place| matrix.row_in(&Int::counter(1), place))
                }
            };
            let is_picked = |row: &Option<Int>| self.picked_rows.iter().any(|picked| *row == Some(picked.row.into()));
            (is_exchange && rows.contains(&Some(pivot())) && rows.iter().any(is_picked)).then_some(())?;
            if first.operand(0).kind() == Kind::Pointer {
                // A second exchange would come between a load of this one and its store.
                known
                    .iter()
                    .all(|other| other.operand(0).kind() != Kind::Pointer || !other.is(Opcode::Store))
                    .then_some(())?;
                self.has_current_rows(region.writes[0], second).then_some(())?;
            }
            known.extend([first, second]);
            // Any other user would see a column that is not up to date.
            known.extend(loads.into_iter().filter(|load| load.users().count() == 1));
        }
        Some(())
    }

    /// Whether the row pointers that the update's loops use are loaded after an exchange of pointers.
    fn has_current_rows(&self, update: Value, exchange: Value) -> bool {
        let region = self.region;
        let outer = region.parent(self.scope_of(update).expect("in its loop")).expect("in the update");
        let is_inside = |value: &Value| region.home(*value).is_some_and(|block| region.cfg.contains(outer, block));
        let mut values: Vec<_> = region.instructions.iter().copied().filter(is_inside).collect();
        let mut next = 0;
        while let Some(&value) = values.get(next) {
            next += 1;
            let is_row =
                value.is(Opcode::Load) || (value.is(Opcode::Phi) && region.carrier(value) == Some(region.nests[0]));
            if is_row && region.slot(value) < region.slot(exchange) {
                return false;
            }
            let is_followed = |pointer: &Value| {
                pointer.kind() == Kind::Pointer
                    && !self.invariants.is_invariant(*pointer)
                    && !self.exchanged_rows.contains_key(pointer)
            };
            value
                .operands()
                .into_iter()
                .filter(is_followed)
                .for_each(|pointer| _ = super::symbols::intern(&mut values, pointer));
        }
        true
    }

    /// Accounts for the accesses to the pivot's column. Gives the last store among them, if it is in the update's loops.
    fn column_accesses(&mut self, matrix: &Matrix, kernel: BlockId, known: &mut Known) -> Option<Option<Value>> {
        let (region, mut last) = (self.region, None);
        let outer = region.parent(kernel)?;
        let is_access = |value: &Value| value.is(Opcode::Load) || value.is(Opcode::Store);
        for access in region
            .instructions
            .iter()
            .copied()
            .filter(is_access)
            .filter(|access| !known.contains(access))
            .collect::<Vec<_>>()
        {
            let place = self.place(access).filter(|place| place.base == matrix.base);
            let Some(row) = place.and_then(|place| matrix.row_in(&pivot(), &place)) else { continue };
            let datum = if access.is(Opcode::Store) { access.operand(0) } else { access };
            (screen::bytes(datum) == matrix.ty.bytes() as i64).then_some(())?;
            let is_inside = row.clone().within(0, matrix.size[0].clone() - 1);
            self.commit(vec![Need::new(is_inside, Reason::InRow("the matrix".into()))], &self.site(access), access);
            known.insert(access);
            if access.is(Opcode::Store) && region.slot(access)? > region.loop_at(outer).before {
                // The multiplier of the row that the update is at.
                let (own, path) = (self.site(access), &region.loop_at(kernel).entry);
                (last.is_none() && own.scope == Some(outer) && path.implies(&own.path) && row == matrix.updated()[0])
                    .then_some(())?;
                last = Some(access);
            }
        }
        Some(last)
    }

    /// Puts the model in the place of the footprint, which was only for the guard.
    fn restate(
        &mut self,
        store: Value,
        matrix: &Matrix,
        value: Expr,
        body: &mut Body,
        arrays: &mut Arrays,
    ) -> Option<()> {
        let mut symbol = |value: Int| {
            self.symbols.params.push(Definition::Computed(value));
            self.symbols.params.len() - 1
        };
        let [rows, columns] = matrix.size.clone();
        let block = [columns.clone().ceil_div(2), rows, columns.ceil_div(2)].map(&mut symbol);
        let starts = matrix.table.as_ref().map(|_| [0, 0].map(|start| symbol(start.into())));
        let (size, strides) = (matrix.size.clone().map(&mut symbol), matrix.strides.clone().map(&mut symbol));
        let [pivots, rows, columns] = block.map(Int::param);
        let [first_pivot, first_column] = starts.map_or([0, 0].map(Int::from), |starts| starts.map(Int::param));
        let context = pivots.clone().at_least(1) & columns.clone().at_least(1) & rows.clone().at_least(2);
        self.extents.context = self.extents.context.clone() & context;

        let own = arrays.groups.iter().find(|group| group.base == matrix.base)?.clone();
        let (order, align) = (if matrix.is_row_major() { [0, 1] } else { [1, 0] }, own.align);
        let in_order = order.map(|at| matrix.strides[at].clone()).to_vec();
        let storage = if matrix.table.is_some() {
            Storage::Rows { strides: in_order, align }
        } else {
            Storage::Memory { strides: in_order, align }
        };
        let shift = matrix.table.clone().unwrap_or(matrix.origin.clone());
        let columns_array = Group { ty: matrix.ty, table: None, storage, shift, ..own };
        let pivots_array = Group { name: arrays.names.array(Some("multipliers".into())), ..columns_array.clone() };
        arrays.groups = vec![columns_array, pivots_array];

        let skipped = if matrix.table.is_some() {
            divide_exactly(&matrix.origin, &matrix.strides[1]).filter(Int::is_linear)?
        } else {
            0.into()
        };
        let cell = |array: usize, row: Int, column: Int| {
            let both = [row, column + &skipped];
            Access { array: ArrayId(body.cells.len() + array), subscripts: order.map(|at| both[at].clone()).to_vec() }
        };
        let (row, column) = (matrix.updated()[0].clone(), Int::counter(matrix.depths[1]) + first_column);
        let cells =
            [cell(0, row.clone(), column.clone()), cell(0, pivot(), column), cell(1, row, pivot() + first_pivot)];
        let region = self.region;
        let mut loops: Vec<_> =
            region.around(self.scope_of(store)).map(|header| LoopId(region.index_of(header))).collect();
        loops.reverse();
        let location = crate::bindings::location(store.with_line().place());
        let write = Access { array: ArrayId(0), subscripts: Vec::new() };
        let statement =
            Statement { loops, domain: Cond::TRUE, write, value, predicate: None, ordered: false, location, origin: 0 };
        let statement = statement.map_accesses(&|operand| cells[operand.array.0].clone());
        let mut lasts = vec![pivots - 1, Int::default(), Int::default()];
        (lasts[matrix.depths[0]], lasts[matrix.depths[1]]) = (rows - pivot() - 2, columns - 1);
        body.drafts = vec![Draft {
            statement,
            space: Space { lasts, condition: Cond::TRUE },
            site: self.site(store),
            origin: store,
        }];
        let (kernel, exits) = (self.skipped_kernel(self.scope_of(store)?)?, self.exits_of_nest());
        body.deferred = Some(Deferred { kernel, exits, block, starts, size, strides });
        Some(())
    }

    /// The update's innermost loop, if it hands nothing on.
    fn skipped_kernel(&self, header: BlockId) -> Option<Kernel> {
        let (region, cfg) = (self.region, self.region.cfg);
        let [(edge, _)] = region.loop_at(header).exits[..] else { return None };
        let is_own = |value: &Value| region.home(*value).is_some_and(|block| cfg.contains(header, block));
        let result = |phi| {
            Some(region.incoming(phi, edge))
                .filter(|value| !is_own(value))
                .map(|value| (Target::Phi(phi), Source::Invariant(value)))
        };
        let results = cfg.block(edge.1).phis().map(result).collect::<Option<_>>()?;
        let entering = region.entering(header).into_iter().map(|edge| cfg.block(edge.0)).collect();
        let is_closed = region.live_out(region.instructions.iter().copied().filter(is_own), edge.1).is_empty();
        (is_closed && !cfg.is_header(edge.1)).then(|| Kernel {
            header: cfg.block(header),
            entering,
            exit: cfg.block(edge.1),
            results,
            bases: Vec::new(),
        })
    }

    /// The guard shows that the inner loops never leave the nest.
    fn exits_of_nest(&self) -> Vec<(tessel_llvm::ir::Block, tessel_llvm::ir::Block, bool)> {
        let (region, cfg, nest) = (self.region, self.region.cfg, self.region.nests[0]);
        let mut exits = Vec::new();
        for &from in region.blocks.iter().filter(|&&block| region.scope_of(block) == Some(nest)) {
            for &to in cfg.successors(from).iter().filter(|&&to| !cfg.contains(nest, to)) {
                super::symbols::intern(
                    &mut exits,
                    (cfg.block(from), cfg.block(to), self.follows_kernels(region.terminator(from))),
                );
            }
        }
        exits
    }
}

impl Builder<'_, '_> {
    /// The update's value. Its arrays 0, 1 and 2 stand for its own cell, that in the pivot's row, and the multiplier.
    fn update(&mut self, store: Value, matrix: &Matrix, multiplier: Option<Value>, known: &mut Known) -> Option<Expr> {
        let (region, site) = (self.lifter.region, self.lifter.site(store));
        let [row, column] = matrix.updated();
        let operands = [matrix.place(&row, &column), matrix.place(&pivot(), &column), matrix.place(&row, &pivot())];
        let outer = region.parent(site.scope?)?;
        let (mut parts, mut leaves, mut next) = (vec![store.operand(0)], Vec::new(), 0);
        while let Some(&part) = parts.get(next) {
            next += 1;
            if self.lifter.invariants.is_invariant(part) {
                continue;
            }
            region.home(part).filter(|&block| region.cfg.contains(outer, block))?;
            if multiplier.is_some_and(|store| store.operand(0) == part) {
                leaves.push((part, 2));
            } else if part.is(Opcode::Load) {
                let place = self.lifter.place(part)?;
                let operand = operands.iter().position(|operand| *operand == place)?;
                let is_final = operand != 2 || multiplier.is_none_or(|store| region.slot(store) < region.slot(part));
                is_final.then(|| leaves.push((part, operand)))?;
            } else {
                (!part.is(Opcode::Phi) && is_cheap_and_unseen(part)).then_some(())?;
                part.operands().into_iter().for_each(|operand| _ = super::symbols::intern(&mut parts, operand));
            }
        }
        // Until its turn, a later column is out of date, so nothing else may depend on it.
        let mut stale: Vec<_> = leaves.iter().filter(|leaf| leaf.1 != 2).map(|leaf| leaf.0).collect();
        known.extend(&stale);
        while let Some(value) = stale.pop() {
            for user in value.users().filter(|&user| user != store && region.slot(user).is_some()) {
                (parts.contains(&user) && leaves.iter().all(|leaf| leaf.0 != user)).then(|| stale.push(user))?;
            }
        }
        (site.path == Path::always() && leaves.iter().all(|leaf| type_of(leaf.0) == Ok(matrix.ty))).then_some(())?;
        parts.retain(|&part| !self.lifter.invariants.is_invariant(part));
        parts.sort_by_key(|&part| region.slot(part));
        let mut writer = Writer::new(self, &site, store);
        for part in parts {
            let node = match leaves.iter().find(|leaf| leaf.0 == part) {
                Some(&(_, operand)) => {
                    writer.push(matrix.ty, Op::Read(Access { array: ArrayId(operand), subscripts: Vec::new() }), [])
                }
                None => writer.operation(part).ok()?,
            };
            writer.assume(part, node);
        }
        writer.value(store.operand(0)).ok().filter(|_| self.body.cells.is_empty())
    }

    /// Statements that touch what the nest may, from which the guard takes its tests for overlap.
    fn footprint(&mut self, store: Value, matrix: &Matrix, known: &Known) -> Lift<()> {
        let region = self.lifter.region;
        let whole = matrix.place(&Int::counter(0), &Int::counter(1));
        let start = self.lifter.symbols.base(Base::Fixed(matrix.base));
        let pointer = whole.entry.map_or(start.clone(), |entry| self.lifter.symbols.base(Base::Row(start + entry)))
            + whole.offset;
        let space = Space { lasts: matrix.size.iter().map(|size| size.clone() - 1).collect(), condition: Cond::TRUE };
        self.touch(store, &pointer, Site { scope: None, path: Path::always(), slot: 0 }, space)?;
        for &value in region.instructions.iter().filter(|value| !known.contains(value)) {
            screen::instruction(value)?;
            if Transfer::of(value).is_some() || Life::of(value).is_some() {
                return Err(Obstacle::SideEffect.at(value).into());
            } else if !value.is(Opcode::Store) && (!value.is(Opcode::Load) || value.kind() == Kind::Pointer) {
                continue;
            }
            let (site, mut pointer) =
                (self.lifter.site(value), self.lifter.pointer(value, u32::from(value.is(Opcode::Store)))?);
            if self.lifter.place(value).is_none_or(|place| place.base == matrix.base || place.entry.is_some()) {
                return Err(Obstacle::RowOverflow("the matrix".into()).at(value).into());
            }
            let mut space = self.lifter.space(&site)?;
            for picked in &self.lifter.picked_rows {
                if pointer.uses(picked.row) {
                    pointer = pointer.replace(picked.row, &Int::counter(space.lasts.len()));
                    space.lasts.push(matrix.size[0].clone() - 1);
                }
            }
            self.touch(value, &pointer, site, space)?;
        }
        Ok(())
    }

    fn touch(&mut self, access: Value, pointer: &Int, site: Site, space: Space) -> Lift<()> {
        let datum = if access.is(Opcode::Store) { access.operand(0) } else { access };
        let (cell, ty) = (self.memory(pointer, datum, access)?, type_of(datum)?);
        let (write, value) = match access.is(Opcode::Store) {
            true => (cell, Expr::leaf(ty, Op::Constant(0))),
            false => (self.temporary(Role::Value, access)?, Expr::leaf(ty, Op::Read(cell))),
        };
        let loops = space.lasts.iter().map(|_| self.body.add_loop(Origin::Transfer(access))).collect();
        let location = tessel_model::Location::default();
        let statement =
            Statement { loops, domain: Cond::TRUE, write, value, predicate: None, ordered: false, location, origin: 0 };
        self.body.drafts.push(Draft { statement, space, site, origin: access });
        Ok(())
    }
}
