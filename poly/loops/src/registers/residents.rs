//! Cells that stay in registers while a loop runs: those that stand still, and the links of a recurrence.

use std::collections::{BTreeMap, BTreeSet};

use tessel_analysis::exits;
use tessel_model::arith::{Cond, Var};
use tessel_model::{Access, ArrayId, Storage};

use super::aliases::tangled;
use super::cells::Cells;
use super::code::BIT;
use super::segment::Segment;
use super::{Link, Pass, Resident, instances, lanes_of};
use crate::exits::dies_with_its_loop;
use crate::memory::{mentions, moved};
use crate::steps::locals;
use crate::{For, Instance, Instruction, LANE, LoopKind, Span, Step, Value, prefetch};

/// What a loop does to a cell that stands still.
struct Usage<'a> {
    like: &'a Instance,
    read: Reach,
    write: Reach,
}

/// When an access happens, as far as a test ahead of the loop can tell.
#[derive(Clone, PartialEq)]
struct Reach {
    surely: Cond,
    /// It may happen elsewhere too.
    maybe: bool,
}

impl Reach {
    const NEVER: Self = Self { surely: Cond::FALSE, maybe: false };

    fn add(&mut self, when: Option<&Cond>) {
        match when {
            Some(when) if *when == Cond::TRUE || self.surely != Cond::TRUE => {
                self.surely = self.surely.clone() | when.clone()
            }
            Some(_) => {}
            None => self.maybe = true,
        }
    }

    /// The condition under which it happens, if there is one.
    fn exactly(&self) -> Option<Cond> {
        (!self.maybe || self.surely == Cond::TRUE).then(|| self.surely.clone())
    }
}

/// When a resident is loaded ahead of its loop, and when it is stored afterwards.
#[derive(Clone, PartialEq)]
struct Moves {
    load: Cond,
    /// `None` stores the lanes that are dirty.
    store: Option<Cond>,
}

/// Residents that move together.
struct Batch {
    when: Moves,
    tail: Cond,
    lanes: usize,
    accesses: Vec<Access>,
}

impl Batch {
    /// A condition as a test for all lanes, and a mask.
    fn narrowed(&self, when: &Cond) -> (Cond, Cond) {
        let (own, common): (Vec<_>, Vec<_>) =
            when.clone().into_conjuncts().into_iter().partition(|part| part.mentions(&|var| var == LANE));
        (Cond::all(common), self.tail.clone() & Cond::all(own))
    }
}

impl Pass<'_> {
    pub(super) fn with_residents(&mut self, each: For) {
        let is_entered = if each.kind == LoopKind::Core { Cond::TRUE } else { each.span.is_entered() };
        let was_core = std::mem::replace(&mut self.is_core, each.kind == LoopKind::Core);
        let steps = self.nested(|pass| {
            let (outer, batches) = (pass.residents.len(), pass.standing_still(&each));
            batches.iter().for_each(|batch| pass.load_residents(batch));
            let For { span, kind, body } = each;
            let body = match body.iter().all(|step| matches!(step, Step::Lanes(_)))
                && kind != LoopKind::Once
                && !body.is_empty()
            {
                true => pass.innermost(&span, &instances(&body)),
                false => pass.list(body),
            };
            match kind {
                LoopKind::Once => pass.code.steps.extend(body),
                _ => pass.code.steps.push(Step::For(For { span, kind, body })),
            }
            batches.iter().for_each(|batch| pass.store_residents(batch));
            pass.residents.truncate(outer);
        });
        self.is_core = was_core;
        self.code.steps.extend(Step::when(is_entered, steps));
    }

    fn standing_still(&self, each: &For) -> Vec<Batch> {
        let moving = [locals(&each.body), vec![each.span.var]].concat();
        let mut usages = BTreeMap::new();
        collect(&each.body, &moving, Some(&Cond::TRUE), &mut usages);
        usages.retain(|access, _| !self.is_held(access));
        let all = instances(&each.body);
        let mut barred =
            if self.is_core { BTreeSet::new() } else { tangled(&all, &moving, &|cell| !mentions(cell, &moving)) };
        let written: BTreeSet<_> = all.iter().map(|each| each.statement.write.array).collect();
        usages.retain(|access, _| each.kind != LoopKind::Once || written.contains(&access.array));
        let conditions: Vec<_> = usages.iter().map(|(access, usage)| self.conditions(access, usage)).collect();
        // Two vectors of one array may overlap, so where it changes either all of them stay in registers, or none.
        let unknown = usages.keys().zip(&conditions).filter(|pair| pair.1.is_none()).map(|pair| pair.0.array);
        barred.extend(unknown.filter(|array| written.contains(array)));
        barred.extend(shared_and_partly_loaded(&usages, &conditions));

        let mut batches: Vec<Batch> = Vec::new();
        for ((access, usage), when) in usages.into_iter().zip(conditions) {
            let Some(when) = when.filter(|_| !barred.contains(&access.array)) else { continue };
            let is_vector = mentions(access, &[LANE]);
            let (tail, lanes) = if is_vector { (usage.like.tail.clone(), usage.like.lanes) } else { (Cond::TRUE, 1) };
            match batches.iter_mut().find(|batch| (&batch.when, &batch.tail, batch.lanes) == (&when, &tail, lanes)) {
                Some(batch) => batch.accesses.push(access.clone()),
                None => batches.push(Batch { when, tail, lanes, accesses: vec![access.clone()] }),
            }
        }
        batches
    }

    /// The moves that touch no cell which the loop would not, if there are any.
    fn conditions(&self, access: &Access, usage: &Usage) -> Option<Moves> {
        let is_written = usage.write != Reach::NEVER;
        if self.written.contains(access) {
            return Some(Moves { load: Cond::TRUE, store: Some(is_written.into()) });
        }
        let mut touched = usage.read.clone();
        touched.add(Some(&usage.write.surely));
        touched.maybe |= usage.write.maybe;
        let is_temporary = self.code.program.scop[access.array].storage == Storage::Temporary;
        Some(match touched.exactly() {
            Some(load) if is_temporary && is_written => Moves { store: Some(load.clone()), load },
            Some(load) => Moves { load, store: usage.write.exactly() },
            None => Moves { load: usage.read.exactly()?, store: None },
        })
    }

    pub(super) fn is_held(&self, access: &Access) -> bool {
        self.code.is_register(access.array) || self.residents.iter().any(|resident| resident.access == *access)
    }

    fn load_residents(&mut self, batch: &Batch) {
        let resident = |access: &Access| {
            let cells = lanes_of(access, batch.lanes);
            let dirty = batch.when.store.is_none().then(|| {
                let (slot, none) = (self.code.slot(BIT, cells.len()), self.code.define(BIT, 1, Instruction::Zero));
                self.code.set(slot, none);
                slot
            });
            Resident {
                dirty,
                access: access.clone(),
                slot: self.code.slot(self.code.element(access.array), cells.len()),
                cells,
            }
        };
        let residents: Vec<_> = batch.accesses.iter().map(resident).collect();
        let (is_due, tail) = batch.narrowed(&batch.when.load);
        let loads = self.code.nested(|code| {
            let wanted = residents.iter().map(|resident| resident.cells.clone()).collect();
            let mut cells = Cells::new(code, wanted, &tail, batch.lanes);
            for resident in &residents {
                let value = cells.read(code, &resident.cells);
                code.set(resident.slot, value);
            }
        });
        self.code.steps.extend(Step::when(is_due, loads));
        self.residents.extend(residents);
    }

    fn store_residents(&mut self, batch: &Batch) {
        let (is_due, tail) = batch.narrowed(batch.when.store.as_ref().unwrap_or(&Cond::TRUE));
        let stores = self.code.nested(|code| {
            let mut cells = Cells::new(code, BTreeSet::new(), &tail, batch.lanes);
            for resident in self.residents.iter().filter(|resident| batch.accesses.contains(&resident.access)) {
                let value = code.get(resident.slot);
                match resident.dirty.map(|dirty| code.get(dirty)) {
                    Some(dirty) => {
                        let mask = code.both(Some(dirty), cells.tail_of(code, &resident.cells));
                        code.store_lanes(&resident.cells, value, mask);
                    }
                    None => cells.write(&resident.cells, value),
                }
            }
            cells.flush(code);
        });
        self.code.steps.extend(Step::when(is_due, stores));
    }

    /// The body of a loop that holds straight code alone.
    fn innermost(&mut self, span: &Span, body: &[&Instance]) -> Vec<Step> {
        if body.iter().any(|each| (each.lanes, &each.tail) != (body[0].lanes, &body[0].tail)) {
            return self.list(body.iter().map(|&each| Step::Lanes(each.clone())).collect());
        }
        let links = if body[0].tail == Cond::TRUE { self.load_links(span, body) } else { Vec::new() };
        self.nested(|pass| {
            pass.segment(body, &links);
            if let Some(test) = pass.is_any_running(body) {
                return pass.code.steps.push(Step::GoOnIf(test));
            }
            if pass.is_core {
                pass.code.steps.extend(prefetch::down_columns(pass.code.program, body, span.var));
            }
        })
    }

    /// Whether any point's flag is still on, if the body does nothing without flags that are in registers.
    fn is_any_running(&mut self, body: &[&Instance]) -> Option<Value> {
        let is_fit = |flag: &&Access| {
            self.code.is_register(flag.array) && body.iter().any(|each| each.statement.write == **flag)
        };
        let is_unseen = |Instance { statement, .. }: &&Instance| {
            statement.predicate.is_none() && dies_with_its_loop(&self.code.program.scop, statement.write.array)
        };
        let guarded: Vec<_> =
            body.iter().filter(|each| !is_unseen(each)).map(|each| exits::flags(&each.statement)).collect();
        let mut common = guarded.first()?.iter().copied().filter(is_fit).map(|flag| flag.array);
        let own = |array| -> Option<BTreeSet<&Access>> {
            guarded.iter().map(|flags| flags.iter().copied().find(|flag| flag.array == array)).collect()
        };
        let (flags, lanes) = (common.find_map(own)?, body[0].lanes);
        let slots: Vec<_> = flags.into_iter().map(|flag| self.registers[&lanes_of(flag, lanes)]).collect();
        let code = &mut self.code;
        let (flags, on) = (slots.into_iter().map(|slot| code.get(slot)).collect::<Vec<_>>(), code.all_on());
        let any = flags.into_iter().reduce(|a, b| code.select(a, on, b))?;
        let tail = code.mask(&body[0].tail, lanes);
        let any = code.both(tail, Some(any))?;
        let any = code.freeze(any);
        Some(code.any(any))
    }

    /// The first iteration loads only the lanes of a link that it does read.
    fn load_links(&mut self, span: &Span, body: &[&Instance]) -> Vec<Link> {
        let segment = Segment::new(self, body);
        let barred = if self.is_core { BTreeSet::new() } else { tangled(body, &[span.var], &|_| true) };
        let needed: BTreeSet<_> = segment.reads_from_memory().into_iter().flatten().flatten().collect();
        let is_link = |write: &&Access| {
            mentions(write, &[span.var]) && segment.is_cached(write) && !barred.contains(&write.array)
        };
        let writes: BTreeSet<_> = body.iter().map(|each| &each.statement.write).filter(is_link).collect();
        let (code, lanes) = (&mut self.code, body[0].lanes);
        let link = |write: &Access| {
            let cells = lanes_of(&moved(write, span.var, -span.step), lanes);
            cells.iter().any(|cell| needed.contains(cell)).then(|| {
                let ty = code.element(write.array);
                let first = |cell: &Access| match needed.contains(cell) {
                    true => {
                        code.load(vec![cell.substitute(&|var| (var == span.var).then(|| span.lower.clone()))], None)
                    }
                    false => code.define(ty, 1, Instruction::Zero),
                };
                let first: Vec<_> = cells.iter().map(first).collect();
                let (slot, first) = (code.slot(ty, cells.len()), code.vector(&first));
                code.set(slot, first);
                Link { cells, slot, next: lanes_of(write, lanes) }
            })
        };
        writes.into_iter().filter_map(link).collect()
    }
}

/// The arrays in which two vectors have a cell in common, such as `x[j]` and `x[j + 1]`, and one of them may be loaded
/// in part or not at all. A cell is found by its subscripts, so the other would take it from a lane that holds nothing.
fn shared_and_partly_loaded(usages: &BTreeMap<&Access, Usage>, conditions: &[Option<Moves>]) -> BTreeSet<ArrayId> {
    let (mut is_whole_at, mut arrays) = (BTreeMap::new(), BTreeSet::new());
    for ((access, usage), when) in usages.iter().zip(conditions) {
        let is_whole = usage.like.tail == Cond::TRUE && when.as_ref().is_some_and(|when| when.load == Cond::TRUE);
        for cell in lanes_of(access, usage.like.lanes).into_iter().collect::<BTreeSet<_>>() {
            if is_whole_at.insert(cell, is_whole).is_some_and(|other| !(other && is_whole)) {
                arrays.insert(access.array);
            }
        }
    }
    arrays
}

/// Notes the accesses that do not move. `when` says whether the steps run, if that is known.
fn collect<'a>(steps: &'a [Step], moving: &[Var], when: Option<&Cond>, usages: &mut BTreeMap<&'a Access, Usage<'a>>) {
    let and =
        |cond: Cond| when.filter(|_| !cond.mentions(&|var| moving.contains(&var))).map(|when| when.clone() & cond);
    for step in steps {
        match step {
            Step::For(each) if each.kind == LoopKind::Core => collect(&each.body, moving, when, usages),
            Step::For(each) => collect(&each.body, moving, and(each.span.is_entered()).as_ref(), usages),
            Step::If { cond, then, otherwise } => {
                collect(then, moving, and(cond.clone()).as_ref(), usages);
                collect(otherwise, moving, and(!cond.clone()).as_ref(), usages);
            }
            Step::Lanes(like) => {
                let (statement, is_masked) = (&like.statement, like.mask != Cond::TRUE);
                // The part of the mask that moves stems from loops which the lane enters, and so holds at least once.
                let stands_still = |cond: &Cond| !cond.mentions(&|var| moving.contains(&var));
                let steady = Cond::all(like.mask.clone().into_conjuncts().into_iter().filter(stands_still));
                let in_lanes = Some(like.is_reached.clone() & steady).filter(stands_still);
                let certain = statement.certain_accesses();
                let uses = statement.reads().map(|read| (read, false)).chain([(&statement.write, true)]);
                for (access, writes) in uses.filter(|(access, _)| !mentions(access, moving)) {
                    let usage = usages.entry(access).or_insert(Usage { like, read: Reach::NEVER, write: Reach::NEVER });
                    let when = if is_masked { in_lanes.as_ref().filter(|_| mentions(access, &[LANE])) } else { when };
                    match writes {
                        true => usage.write.add(when.filter(|_| statement.predicate.is_none())),
                        false => usage.read.add(when.filter(|_| certain.contains(&access))),
                    }
                }
            }
            _ => {}
        }
    }
}
