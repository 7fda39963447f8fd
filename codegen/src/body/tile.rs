//! A tile as unrolled vector code, with the cells that stand still in its loops held in registers.

use std::collections::BTreeSet;

use tessel_llvm::emit::{Touch, Val};
use tessel_loops::{Span, Tile};
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, ArrayId, Op, Statement, Storage};

use super::Body;
use super::cells::{Cells, Lanes};

/// One step of a tile, unrolled.
struct Unrolled<'a> {
    tile: &'a Tile,
    /// The statement at each offset, in order.
    instances: Vec<Statement>,
    /// Arrays that are touched under a predicate. They go straight to memory, with its mask.
    masked: BTreeSet<ArrayId>,
}

/// Cells that are in a register when a step begins. Its stack slot lasts only until SROA.
struct Resident {
    cells: Lanes,
    slot: Val,
    is_written: bool,
    /// The cells whose value it takes into the next step: its own, unless it is a link of a recurrence.
    next: Lanes,
}

const SLOT: Touch = Touch { align: 64, scopes: None };

impl Body<'_, '_> {
    pub(super) fn tile(&mut self, tile: &Tile) {
        self.locate(&tile.body[0]);
        let unrolled = Unrolled::new(self, tile);
        if let [span] = &tile.loops[..] {
            self.vars.insert(span.var, self.int(&span.lower));
        }
        let residents = self.load_residents(&unrolled);
        self.rolled(&tile.loops, &|body| body.one_step(&unrolled, &residents));
        let mut cells = Cells::new(self, Vec::new());
        for resident in residents.iter().filter(|resident| resident.is_written) {
            cells.write(&resident.cells, self.held(resident));
        }
        cells.flush();
    }

    fn rolled(&mut self, loops: &[Span], step: &dyn Fn(&Self)) {
        match loops.split_first() {
            Some((span, inner)) => self.repeat(span, false, |body| body.rolled(inner, step)),
            None => step(self),
        }
    }

    fn load_residents(&self, unrolled: &Unrolled) -> Vec<Resident> {
        let tile = unrolled.tile;
        let stays =
            |access: &&Access| !tile.loops.is_empty() && !unrolled.moves(access) && unrolled.is_in_memory(access);
        let accesses: BTreeSet<_> = unrolled.instances.iter().flat_map(Statement::accesses).filter(stays).collect();
        let mut cells = Cells::new(self, accesses.iter().map(|access| unrolled.lanes(access)).collect());
        let resident = |access: &Access| {
            let (lanes, is_written) =
                (unrolled.lanes(access), unrolled.instances.iter().any(|each| each.write == *access));
            Resident { slot: self.spill(cells.read(&lanes)), next: lanes.clone(), cells: lanes, is_written }
        };
        let mut residents: Vec<_> = accesses.into_iter().map(resident).collect();
        if let [span] = &tile.loops[..] {
            residents.extend(self.load_links(unrolled, span));
        }
        residents
    }

    /// The vectors that one step writes and the next reads. The first step loads only the lanes that it does read.
    fn load_links(&self, unrolled: &Unrolled, span: &Span) -> Vec<Resident> {
        let needed: BTreeSet<_> = unrolled.reads_from_memory().into_iter().flatten().flatten().collect();
        let writes: BTreeSet<_> = unrolled
            .instances
            .iter()
            .map(|each| &each.write)
            .filter(|write| unrolled.moves(write) && unrolled.is_in_memory(write))
            .collect();
        let link = |write: &Access| {
            let cells = unrolled.lanes(&write.substitute(&|var| (var == span.var).then(|| Int::from(var) - span.step)));
            let unread = self.ty(self.plan.scop[write.array].element).zero();
            cells.iter().any(|cell| needed.contains(cell)).then(|| {
                let first: Vec<_> =
                    cells.iter().map(|cell| if needed.contains(cell) { self.load(cell, 1) } else { unread }).collect();
                Resident {
                    slot: self.spill(self.ir.vector(&first)),
                    cells,
                    is_written: false,
                    next: unrolled.lanes(write),
                }
            })
        };
        writes.into_iter().filter_map(link).collect()
    }

    fn spill(&self, value: Val) -> Val {
        let slot = self.ir.slot(value.ty(), 1, SLOT.align);
        self.ir.store(value, slot, SLOT);
        slot
    }

    fn held(&self, resident: &Resident) -> Val {
        let ty = self.ty(self.plan.scop[resident.cells[0].array].element).times(resident.cells.len());
        self.ir.load(ty, resident.slot, SLOT)
    }

    fn one_step(&self, unrolled: &Unrolled, residents: &[Resident]) {
        let is_held = |cell: &Access| residents.iter().any(|resident| resident.cells.contains(cell));
        let whole =
            unrolled.reads_from_memory().into_iter().filter_map(|lanes| lanes.into_iter().collect::<Option<Lanes>>());
        let mut cells = Cells::new(self, whole.filter(|lanes| !lanes.iter().any(is_held)).collect());
        residents.iter().for_each(|resident| cells.assume(&resident.cells, self.held(resident)));
        let stays = |lanes: &Lanes| residents.iter().any(|resident| resident.is_written && resident.cells == *lanes);
        for statement in &unrolled.instances {
            self.locate(statement);
            let mask = statement
                .predicate
                .as_ref()
                .map(|predicate| self.ir.freeze(self.vector_value(unrolled, predicate, None, &mut cells)));
            let lanes = unrolled.lanes(&statement.write);
            let mut value = match mask.filter(|_| statement.is_worth_skipping()) {
                Some(mask) => self.unless_all_off(unrolled, statement, mask, &mut cells),
                None => self.vector_value(unrolled, &statement.value, mask, &mut cells),
            };
            if !unrolled.is_cached(&statement.write) {
                self.store_lanes(&lanes, value, mask);
                continue;
            }
            let is_register = unrolled.tile.registers.contains(&statement.write.array);
            value = self.ir.splat(value, lanes.len());
            if let Some(mask) = mask.filter(|_| !is_register || cells.has(&lanes)) {
                value = self.ir.select(mask, value, cells.read(&lanes));
            }
            if is_register || stays(&lanes) { cells.assume(&lanes, value) } else { cells.write(&lanes, value) }
        }
        for resident in residents {
            self.ir.store(cells.read(&resident.next), resident.slot, SLOT);
        }
        cells.flush();
        self.prefetch(unrolled.tile, &unrolled.instances);
    }

    /// A dear value, behind a branch that is taken if any lane needs it.
    fn unless_all_off(&self, unrolled: &Unrolled, statement: &Statement, mask: Val, cells: &mut Cells) -> Val {
        // What is loaded here stays known after the branch.
        for read in statement.value.reads().filter(|read| unrolled.is_in_memory(read)) {
            cells.read(&unrolled.lanes(read));
        }
        let lanes = unrolled.lanes(&statement.write).len();
        let skipped = self.ty(statement.value.ty()).times(lanes).zero();
        self.only_if(self.any_lane(mask), skipped, false, || {
            self.ir.splat(self.vector_value(unrolled, &statement.value, Some(mask), cells), lanes)
        })
    }

    fn vector_value(
        &self,
        unrolled: &Unrolled,
        expr: &tessel_model::Expr,
        mask: Option<Val>,
        cells: &mut Cells,
    ) -> Val {
        self.evaluate(expr, &mut |op| match op {
            Op::Read(access)
                if unrolled.tile.registers.contains(&access.array) && !cells.has(&unrolled.lanes(access)) =>
            {
                self.ty(self.plan.scop[access.array].element).zero()
            }
            Op::Read(access) if unrolled.is_cached(access) => cells.read(&unrolled.lanes(access)),
            Op::Read(access) => self.load_lanes(&unrolled.lanes(access), mask),
            Op::Index(value) => self.index_lanes(value, unrolled.tile.vector),
            _ => unreachable!("only reads and indices vary"),
        })
    }

    fn index_lanes(&self, value: &Int, vector: Option<(Var, usize)>) -> Val {
        let Some((var, lanes)) = vector.filter(|vector| value.uses(vector.0)) else { return self.int(value) };
        let at = |lane: usize| value.replace(var, &(Int::from(var) + lane as i64));
        let gaps: Vec<_> = (0..lanes).map(|lane| self.int(&(at(lane) - value))).collect();
        self.ir.add(self.ir.splat(self.int(value), lanes), self.ir.vector(&gaps))
    }
}

impl<'a> Unrolled<'a> {
    fn new(body: &Body, tile: &'a Tile) -> Self {
        let axes = tile.loops.last().map(|span| (span.var, span.step)).into_iter().chain(tile.block.iter().copied());
        let mut instances = tile.body.clone();
        for (var, size) in axes.rev() {
            let stride = tile.vector.filter(|vector| vector.0 == var).map_or(1, |vector| vector.1);
            let moved = |statement: &Statement, by: i64| {
                statement.substitute(&|other| (other == var).then(|| Int::from(var) + by))
            };
            instances =
                (0..size).step_by(stride).flat_map(|by| instances.iter().map(move |each| moved(each, by))).collect();
        }
        let certain: Vec<_> = tile.body.iter().flat_map(Statement::certain_accesses).collect();
        let mut masked = BTreeSet::new();
        for statement in tile.body.iter().filter(|statement| statement.predicate.is_some()) {
            let uncertain = statement
                .accesses()
                .filter(|access| !certain.contains(access) && !tile.registers.contains(&access.array));
            masked.extend(uncertain.map(|access| access.array));
            masked.extend(
                Some(statement.write.array).filter(|&array| body.plan.scop[array].storage != Storage::Temporary),
            );
        }
        Self { tile, instances, masked }
    }

    /// The lanes of each read, without the cells that an earlier instance of the step has written.
    fn reads_from_memory(&self) -> Vec<Vec<Option<Access>>> {
        let (mut reads, mut written) = (Vec::new(), BTreeSet::new());
        for each in &self.instances {
            let fresh = |read| {
                self.lanes(read).into_iter().map(|cell| Some(cell).filter(|cell| !written.contains(cell))).collect()
            };
            reads.extend(each.reads().filter(|read| self.is_in_memory(read)).map(fresh));
            written.extend(self.lanes(&each.write));
        }
        reads
    }

    fn moves(&self, access: &Access) -> bool {
        access.subscripts.iter().any(|value| self.tile.loops.iter().any(|span| value.uses(span.var)))
    }

    fn is_in_memory(&self, access: &Access) -> bool {
        self.is_cached(access) && !self.tile.registers.contains(&access.array)
    }

    fn is_cached(&self, access: &Access) -> bool {
        !self.masked.contains(&access.array)
    }

    /// The cell of each lane, or the one cell that all lanes share.
    fn lanes(&self, access: &Access) -> Lanes {
        match self.tile.vector.filter(|vector| access.subscripts.iter().any(|value| value.uses(vector.0))) {
            Some((var, lanes)) => (0..lanes as i64)
                .map(|by| access.substitute(&|other| (other == var).then(|| Int::from(var) + by)))
                .collect(),
            None => vec![access.clone()],
        }
    }
}
