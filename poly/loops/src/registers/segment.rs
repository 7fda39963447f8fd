//! Turns straight, widened code into instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tessel_model::arith::Cond;
use tessel_model::{Access, ArrayId, Expr, NodeId, Op, Storage};

use super::aliases::tangled;
use super::cells::Cells;
use super::code::Code;
use super::{Lanes, Link, Pass, Resident, lanes_of, leaves};
use crate::memory::mentions;
use crate::{Instance, Instruction, LANE, Step, Value};

/// The nodes from which an expression outlasts what a core can look ahead.
const LONG_EXPRESSION: usize = 24;

/// Instances with the same lanes, and where their cells are found.
pub(super) struct Segment<'a> {
    instances: &'a [&'a Instance],
    pub lanes: usize,
    /// In slots.
    held: BTreeSet<&'a Access>,
    /// Sure to exist at every point, so that they can be read without a mask.
    sure: BTreeSet<&'a Access>,
    /// Arrays whose other cells go straight to memory, in order and under their masks.
    direct: BTreeSet<ArrayId>,
}

impl<'a> Segment<'a> {
    pub fn new(pass: &Pass, instances: &'a [&'a Instance]) -> Self {
        let accesses = || instances.iter().flat_map(|each| each.statement.accesses());
        let held: BTreeSet<_> = accesses().filter(|access| pass.is_held(access)).collect();
        let is_certain = |each: &Instance| each.mask == Cond::TRUE && each.statement.predicate.is_none();
        let mut written: BTreeSet<_> = accesses().filter(|access| pass.written.contains(access)).collect();
        written.extend(instances.iter().filter(|each| is_certain(each)).map(|each| &each.statement.write));
        let mut sure = written.clone();
        for each in instances {
            let is_made = |access: &&Access| each.mask == Cond::TRUE || each.is_live && !mentions(access, &[LANE]);
            sure.extend(each.statement.certain_accesses().into_iter().filter(is_made));
        }

        let mut direct = if pass.is_core { BTreeSet::new() } else { tangled(instances, &[], &|_| true) };
        let writes: Vec<_> =
            instances.iter().map(|each| &each.statement.write).filter(|cell| !held.contains(cell)).collect();
        let is_temporary = |array: ArrayId| pass.code.program.scop[array].storage == Storage::Temporary;
        let is_new_store = |write: &&&Access| !is_temporary(write.array) && !written.contains(**write);
        direct.extend(writes.iter().filter(is_new_store).map(|write| write.array));
        let unsure = accesses().filter(|access| !held.contains(access) && !sure.contains(access));
        direct
            .extend(unsure.map(|access| access.array).filter(|&array| writes.iter().any(|write| write.array == array)));
        Self { instances, lanes: instances[0].lanes, held, sure, direct }
    }

    /// Whether an access goes through [`Cells`].
    pub fn is_cached(&self, access: &Access) -> bool {
        self.held.contains(access) || self.sure.contains(access) && !self.direct.contains(&access.array)
    }

    /// The lanes of each cached read, without the cells that an earlier instance has written.
    pub fn reads_from_memory(&self) -> Vec<Vec<Option<Access>>> {
        let (mut reads, mut written) = (Vec::new(), BTreeSet::new());
        for Instance { statement, .. } in self.instances {
            let fresh = |read| {
                let cells = lanes_of(read, self.lanes).into_iter();
                cells.map(|cell| Some(cell).filter(|cell| !written.contains(cell))).collect()
            };
            reads.extend(statement.reads().filter(|read| self.is_cached(read) && !self.held.contains(read)).map(fresh));
            written.extend(lanes_of(&statement.write, self.lanes));
        }
        reads
    }
}

impl Pass<'_> {
    pub(super) fn segment(&mut self, instances: &[&Instance], links: &[Link]) {
        let segment = Segment::new(self, instances);
        let is_linked = |cell: &Access| links.iter().any(|link| link.cells.contains(cell));
        let whole =
            segment.reads_from_memory().into_iter().filter_map(|cells| cells.into_iter().collect::<Option<Lanes>>());
        let wanted = whole.filter(|cells| !cells.iter().any(is_linked)).collect();
        let mut cells = Cells::new(&mut self.code, wanted, &instances[0].tail, segment.lanes);

        let writes: BTreeSet<_> = instances.iter().map(|each| &each.statement.write).collect();
        let is_changed = |array| writes.iter().any(|write| write.array == array);
        let mut kept: Vec<_> =
            links.iter().map(|link| (link.cells.clone(), link.slot, Some(link.next.clone()))).collect();
        for resident in &self.residents {
            let is_changed = is_changed(resident.access.array);
            if is_changed || segment.held.contains(&resident.access) {
                kept.push((resident.cells.clone(), resident.slot, is_changed.then(|| resident.cells.clone())));
            }
        }
        for access in &segment.held {
            if self.code.is_register(access.array) {
                let (own, ty) = (lanes_of(access, segment.lanes), self.code.element(access.array));
                let slot = *self.registers.entry(own.clone()).or_insert_with(|| self.code.slot(ty, own.len()));
                kept.push((own.clone(), slot, writes.contains(access).then_some(own)));
            }
        }
        kept.iter().for_each(|(own, slot, _)| cells.assume(own, self.code.get(*slot)));

        let mut writer = Writer { code: &mut self.code, residents: &self.residents, segment: &segment, cells };
        instances.chunk_by(|_, next| next.joins_previous).for_each(|round| writer.round(round));
        let mut cells = writer.cells;
        for (_, slot, next) in kept {
            if let Some(next) = next {
                let value = cells.read(&mut self.code, &next);
                self.code.set(slot, value);
            }
        }
        cells.flush(&mut self.code);
        let certain = instances.iter().filter(|each| each.mask == Cond::TRUE && each.statement.predicate.is_none());
        self.written.extend(certain.map(|each| each.statement.write.clone()));
    }
}

pub(super) struct Writer<'a, 'b> {
    pub(super) code: &'a mut Code<'b>,
    residents: &'a [Resident],
    pub(super) segment: &'a Segment<'a>,
    pub(super) cells: Cells,
}

impl Writer<'_, '_> {
    /// Instances that all read before any of them writes.
    fn round(&mut self, instances: &[&Instance]) {
        let statement = &instances[0].statement;
        self.code.steps.push(Step::Locate(statement.origin));
        if self.segment.lanes > 1 && !mentions(&statement.write, &[LANE]) {
            return instances.iter().for_each(|each| self.lane_by_lane(each));
        }
        if let [only] = instances
            && let Some(before) = statement.scan(LANE).filter(|_| only.mask == Cond::TRUE)
        {
            return self.scan(only, before);
        }
        let results = match self.in_turns(instances) {
            Some(values) => values.into_iter().map(|value| (value, None)).collect(),
            None => instances.iter().map(|each| self.result(each)).collect::<Vec<_>>(),
        };
        for (Instance { statement, .. }, (value, mask)) in instances.iter().zip(results) {
            match mask.filter(|mask| mask.lanes > 1 && statement.is_worth_skipping()) {
                Some(mask) if !self.segment.is_cached(&statement.write) => {
                    self.store_if_any(&statement.write, value, mask)
                }
                _ => self.write(&statement.write, value, mask),
            }
        }
    }

    /// A masked store is slow on some cores even where no lane is on, so it is skipped with the value.
    fn store_if_any(&mut self, access: &Access, value: Value, mask: Value) {
        let (cells, is_needed) = (lanes_of(access, self.segment.lanes), self.code.any(mask));
        let tail = self.cells.tail_of(self.code, &cells);
        let mask = self.code.both(Some(mask), tail);
        self.code.when(is_needed, |code| code.store_lanes(&cells, value, mask));
    }

    /// The values of a long expression, operation by operation in all vectors, so that their chains overlap and an
    /// operand that they share need not be kept.
    fn in_turns(&mut self, instances: &[&Instance]) -> Option<Vec<Value>> {
        let first = &instances[0].statement.value;
        let is_plain = |Instance { statement, mask, .. }: &&Instance| {
            let is_alike = statement
                .value
                .nodes()
                .iter()
                .map(|node| &node.operands)
                .eq(first.nodes().iter().map(|node| &node.operands));
            is_alike
                && *mask == Cond::TRUE
                && statement.predicate.is_none()
                && statement.reads().all(|read| self.segment.is_cached(read))
        };
        if instances.len() < 2
            || first.nodes().len() < LONG_EXPRESSION
            || first.may_trap()
            || !instances.iter().all(is_plain)
        {
            return None;
        }
        let exprs: Vec<_> = instances.iter().map(|each| Rc::new(each.statement.value.clone())).collect();
        let mut values = vec![BTreeMap::new(); exprs.len()];
        for id in (0..first.nodes().len()).map(NodeId).filter(|&id| !first[id].operands.is_empty()) {
            for (expr, known) in exprs.iter().zip(&mut values) {
                let mut operand = |operand: &NodeId| match expr[*operand].op {
                    Op::Read(_) | Op::Index(_) => Some((*operand, self.leaf(expr, *operand))),
                    _ => known.get(operand).map(|&value| (*operand, value)),
                };
                let given = expr[id].operands.iter().filter_map(&mut operand).collect();
                known.insert(id, self.code.evaluate(expr, id, given, false));
            }
        }
        Some(values.iter().map(|known| known[&first.root()]).collect())
    }

    /// The value, and the lanes that write it.
    fn result(&mut self, instance: &Instance) -> (Value, Option<Value>) {
        let mut mask = self.code.mask(&instance.mask, instance.lanes);
        if let Some(predicate) = &instance.statement.predicate {
            let holds = self.value(instance, predicate, mask, false);
            let holds = self.code.freeze(holds);
            mask = self.code.both(mask, Some(holds));
        }
        (self.value(instance, &instance.statement.value, mask, instance.statement.is_worth_skipping()), mask)
    }

    /// An expression in the lanes that are on. If none is, a dear one is skipped.
    pub(super) fn value(&mut self, instance: &Instance, expr: &Expr, mask: Option<Value>, is_dear: bool) -> Value {
        let (expr, lanes) = (Rc::new(expr.clone()), instance.lanes);
        let (ready, masked): (Vec<_>, Vec<_>) = leaves(&expr).into_iter().partition(|&id| match &expr[id].op {
            Op::Read(access) => self.segment.is_cached(access),
            _ => true,
        });
        let mut given: Vec<_> = ready.into_iter().map(|id| (id, self.leaf(&expr, id))).collect();
        let is_wary = is_dear || expr.may_trap();
        let active = if is_wary || !masked.is_empty() { self.code.both(mask, self.cells.tail) } else { None };
        if active.is_none() && masked.is_empty() {
            self.load_gathered_rows(&expr, &mut given);
        }
        let finish = |code: &mut Code, is_behind_branch: bool| {
            for id in masked {
                let Op::Read(access) = &expr[id].op else { unreachable!("an index is ready") };
                let cells = lanes_of(access, lanes);
                let is_sure = self.segment.sure.contains(access) || mask.is_none();
                let mask = match () {
                    () if is_sure => self.cells.tail_of(code, &cells),
                    () if is_behind_branch && (cells.len() == 1 || lanes == 1) => None,
                    () => active,
                };
                given.push((id, code.load_lanes(&cells, mask)));
            }
            // The lanes that are off repeat one that is on, so nothing traps that would not have.
            if let Some(mask) = active.filter(|mask| mask.lanes > 1 && expr.may_trap()) {
                for (_, value) in given.iter_mut().filter(|pair| pair.1.lanes > 1) {
                    let spare = code.define(value.ty, 1, Instruction::FirstOn { value: *value, mask });
                    *value = code.select(mask, *value, spare);
                }
            }
            code.evaluate(&expr, expr.root(), given, instance.statement.ordered)
        };
        match active.filter(|_| is_wary && mask.is_some()) {
            Some(active) => {
                let is_needed = self.code.any(active);
                self.code.only_if(is_needed, expr.ty(), lanes, |code| finish(code, true))
            }
            None => finish(self.code, false),
        }
    }

    /// Adds the gathers whose lanes lie next to each other, each as one load.
    fn load_gathered_rows(&mut self, expr: &Rc<Expr>, given: &mut Vec<(NodeId, Value)>) {
        for id in (0..expr.nodes().len()).map(NodeId).filter(|&id| expr.gathers_along(id, LANE)) {
            let first_lane = |&(leaf, value): &(NodeId, Value)| match &expr[leaf].op {
                Op::Index(index) => {
                    (leaf, self.code.define(value.ty, 1, Instruction::Index(index.replace(LANE, &0.into()))))
                }
                _ => (leaf, value),
            };
            let first = given.iter().map(first_lane).collect();
            let address = self.code.evaluate(expr, expr[id].operands[0], first, false);
            given.push((id, self.code.define(expr[id].ty, self.segment.lanes, Instruction::LoadAt(address))));
        }
    }

    /// An index, or a cached read.
    pub(super) fn leaf(&mut self, expr: &Expr, id: NodeId) -> Value {
        match &expr[id].op {
            Op::Read(access) => self.cells.read(self.code, &lanes_of(access, self.segment.lanes)),
            Op::Index(value) => {
                let lanes = if value.uses(LANE) { self.segment.lanes } else { 1 };
                self.code.define(expr[id].ty, lanes, Instruction::Index(value.clone()))
            }
            _ => unreachable!("only reads and indices vary"),
        }
    }

    pub(super) fn write(&mut self, access: &Access, value: Value, mask: Option<Value>) {
        let cells = lanes_of(access, self.segment.lanes);
        if !self.segment.is_cached(access) {
            let mask = self.code.both(mask, self.cells.tail_of(self.code, &cells));
            return self.code.store_lanes(&cells, value, mask);
        }
        if let Some(dirty) = self.residents.iter().find(|each| each.access == *access).and_then(|each| each.dirty) {
            let (before, all) = (self.code.get(dirty), self.code.all_on());
            let after = mask.map_or(all, |mask| self.code.select(mask, all, before));
            self.code.set(dirty, after);
        }
        let mut value = self.code.splat(value, cells.len());
        if let Some(mask) = mask {
            let old = self.cells.read(self.code, &cells);
            value = self.code.select(mask, value, old);
        }
        if self.segment.held.contains(access) {
            self.cells.assume(&cells, value)
        } else {
            self.cells.write(&cells, value)
        }
    }
}
