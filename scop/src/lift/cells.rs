//! Values that a cell of memory is known to hold.
//!
//! LLVM moves the first load of a loop ahead of the nest, and hands later ones on in phis. Where the cell still holds
//! that value on entry, the model reads the cell instead. The other way round, a counter that lives in memory, as one
//! that OpenMP's threads share, is loaded again though the nest has just stored it.

use std::collections::HashSet;

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Expr, Op};

use super::extent::Space;
use super::integers::{Needs, Number};
use super::invariants::Invariants;
use super::statements::{Body, Cell, Draft};
use super::{Lifter, Site};
use crate::coefficients::{times, weight};
use crate::detect::screen::{Life, Transfer, bytes};
use crate::path::Path;
use crate::polynomial::varies;

/// How far back from a nest a load is looked for.
const MOST_BLOCKS: usize = 16;

impl Lifter<'_> {
    /// Whether a value was loaded before the region, from a cell to which nothing can have been stored since.
    pub(super) fn is_current(&self, load: Value) -> bool {
        let region = self.region;
        if !load.is(Opcode::Load) || load.flags().ordered || region.slot(load).is_some() {
            return false;
        }
        let may_change = |value: &Value| match value.is(Opcode::Store) && !value.flags().ordered {
            true => !value.operand(1).is_distinct_from(load.operand(0)),
            false => value.may_write_memory(),
        };
        let mut blocks: Vec<_> = region.entering(region.nests[0]).into_iter().map(|edge| edge.0).collect();
        let mut next = 0;
        while let Some(&id) = blocks.get(next) {
            next += 1;
            let instructions: Vec<_> = region.cfg.block(id).instructions().collect();
            let since_load = instructions.rsplit(|&value| value == load).next().unwrap_or_default();
            if next > MOST_BLOCKS || since_load.iter().any(may_change) {
                return false;
            } else if since_load.len() == instructions.len() {
                region.cfg.predecessors(id).iter().for_each(|&from| _ = super::symbols::intern(&mut blocks, from));
            }
        }
        true
    }

    /// Whether a phi starts from an earlier load, and goes on with what the loop loads from the same array or stores.
    pub(super) fn hands_on(&self, phi: Value, start: Value) -> bool {
        let Some(header) = self.region.carrier(phi).filter(|_| start.is(Opcode::Load)) else { return false };
        let is_same_array = |pointer| self.invariants.root(pointer).0 == self.invariants.root(start.operand(0)).0;
        let is_in_array = |next: Value| {
            let stores = |user: Value| user.is(Opcode::Store) && is_same_array(user.operand(1));
            (next.is(Opcode::Load) && is_same_array(next.operand(0))) || next.users().any(stores)
        };
        // Several cells of a window are handed on from phi to phi.
        let next = |&phi: &Value| {
            let is_own = self.region.carrier(phi) == Some(header);
            is_own.then(|| self.region.incoming(phi, self.region.back_edges(header)[0]))
        };
        let end = std::iter::successors(Some(phi), next).take(8).last();
        self.region.parent(header).is_some() && end.is_some_and(is_in_array) && self.is_current(start)
    }

    /// A load of a counter that its loop keeps in memory alone.
    pub(super) fn counter_in_memory(&mut self, load: Value, needs: &mut Needs) -> Option<Number> {
        let Stepped { header, start, step, is_signed } = self.invariants.stepped_cell(load)?;
        let start = self.number(start, self.region.parent(header), needs).ok()?;
        let value = start.value + times(&self.iteration(header).ok()?, &step.into()).ok()?;
        Some(Number { value, signed: start.signed && is_signed })
    }

    /// Keeps only the last store of all to each cell that holds a counter, and that no statement reads.
    pub(super) fn keep_last_stores(&self, body: &mut Body) {
        let is_scoped =
            |object| self.region.instructions.iter().any(|&value| Life::of(value) == Some(Life::Starts(object)));
        let is_counter = |draft: &&Draft| {
            draft.origin.is(Opcode::Store)
                && !draft.statement.loops.is_empty()
                && matches!(body.cells[draft.statement.write.array.0], Cell::Memory { .. })
                && matches!(&draft.statement.write.subscripts[..], [pointer] if self.fixed(pointer).is_some_and(|at| !varies(&at.1)))
                && self.invariants.is_counter_cell(draft.origin)
                && !is_scoped(self.invariants.root(draft.origin.operand(1)).0)
        };
        let mut cells = Vec::new();
        for draft in body.drafts.iter().filter(is_counter) {
            super::symbols::intern(&mut cells, draft.statement.write.subscripts.clone());
        }
        for cell in cells {
            let writes = |draft: &Draft| draft.statement.write.subscripts == cell;
            let may_read = |read: &Access| {
                let Some(pointer) = read.subscripts.last() else { return false };
                let is_elsewhere = (pointer.clone() - &cell[0]).as_constant().is_some_and(|bytes| bytes.abs() >= 8);
                self.objects(pointer).contains(&self.objects(&cell[0])[0]) && !is_elsewhere
            };
            let is_read = body.drafts.iter().flat_map(|draft| draft.statement.reads()).any(may_read);
            let has_calls = |draft: &Draft| draft.statement.expressions().any(Expr::has_calls);
            let last = body.drafts.iter().rfind(|draft| writes(draft)).and_then(|last| self.at_the_end(last));
            if let Some(last) =
                last.filter(|_| !is_read && !body.drafts.iter().any(|own| writes(own) && has_calls(own)))
            {
                body.drafts.retain(|draft| !writes(draft));
                body.drafts.push(last);
            }
        }
    }

    /// The last instance of a statement that runs in every iteration and reads nothing, after all the loops.
    fn at_the_end(&self, draft: &Draft) -> Option<Draft> {
        let mut statement = draft.statement.clone();
        if draft.space.condition != Cond::TRUE || statement.predicate.is_some() || statement.reads().next().is_some() {
            return None;
        }
        for (depth, last) in draft.space.lasts.iter().enumerate().rev() {
            let is_large = |index: &Int| weight(index) * weight(last) > tessel_model::PARAM_LIMIT.into();
            if statement.value.nodes().iter().any(|node| matches!(&node.op, Op::Index(index) if is_large(index))) {
                return None;
            }
            statement = statement.substitute(&|var| (var == Var::Counter(depth)).then(|| last.clone()));
        }
        statement.loops.clear();
        let site = Site { scope: None, path: Path::always(), slot: self.region.last_slot() };
        Some(Draft { statement, space: Space { lasts: Vec::new(), condition: Cond::TRUE }, site, origin: draft.origin })
    }
}

/// A cell to which a loop adds a constant at the end of each iteration.
pub struct Stepped {
    header: BlockId,
    /// What it holds on entry to the loop.
    start: Value,
    step: i64,
    /// The sum cannot wrap as a signed number.
    is_signed: bool,
}

impl Invariants<'_> {
    /// The cell that a load reads, if the load comes before the step in the loop that counts in it.
    pub(super) fn stepped_cell(&self, load: Value) -> Option<Stepped> {
        let region = self.region;
        let is_integer =
            load.is(Opcode::Load) && matches!(load.kind(), Kind::Int(32 | 64)) && self.is_overwritten(load);
        let block = region.home(load).filter(|_| is_integer)?;
        let stores = self.stores_to(load.operand(0), bytes(load));
        let is_in = |header, value: Value| region.home(value).is_some_and(|own| region.cfg.contains(header, own));
        let header =
            region.around(region.scope_of(block)).find(|&header| stores.iter().any(|&own| is_in(header, own)))?;
        let (&[(latch, _)], &[(before, _)]) = (&region.back_edges(header)[..], &region.entering(header)[..]) else {
            return None;
        };
        let [store] = stores.iter().copied().filter(|&own| is_in(header, own)).collect::<Vec<_>>()[..] else {
            return None;
        };
        let sum = Some(store.operand(0)).filter(|sum| sum.is(Opcode::Add))?;
        let reads_old = |old: Value| {
            let is_same_cell = old.is(Opcode::Load) && self.root(old.operand(0)) == self.root(load.operand(0));
            is_same_cell && is_in(header, old) && region.slot(old) < region.slot(store)
        };
        let is_stepped = region.home(store) == Some(latch)
            && region.scope_of(latch) == Some(header)
            && header != region.nests[0]
            && stores.iter().all(|own| own.operand(0).kind() == load.kind())
            && reads_old(sum.operand(0))
            && reads_old(load);
        let step = sum.operand(1).as_int().filter(|_| is_stepped)?;
        let holds = |&start: &Value| {
            Search { invariants: self, stores: &stores, assumed: HashSet::new() }.holds(start, before, None)
        };
        let start = stores.iter().map(|own| own.operand(0)).find(holds)?;
        Some(Stepped { header, start, step, is_signed: sum.flags().no_signed_wrap })
    }

    /// The stores of the region to an integer at a fixed address, if no other write to its object can reach it.
    /// The guard tests that none through another pointer does.
    fn stores_to(&self, pointer: Value, size: i64) -> Vec<Value> {
        let ((object, Some(offset)), None) = (self.root(pointer), &self.region.part) else { return Vec::new() };
        let mut stores = Vec::new();
        for &write in
            self.region.writes.iter().filter(|_| self.region.slot(object).is_none() || self.is_invariant(object))
        {
            let target = write.operand(u32::from(write.is(Opcode::Store)));
            for (_, start) in self.roots(target).into_iter().filter(|root| root.0 == object) {
                match start.filter(|_| Transfer::of(write).is_none()) {
                    Some(start) if start == offset => stores.push(write),
                    Some(start) if start >= offset.saturating_add(size) => {}
                    Some(start) if start.saturating_add(bytes(write.operand(0))) <= offset => {}
                    _ => return Vec::new(),
                }
            }
        }
        stores
    }

    /// Whether all that the region writes to a store's cell is integers like this one, through this address.
    fn is_counter_cell(&self, store: Value) -> bool {
        let (kind, stores) = (store.operand(0).kind(), self.stores_to(store.operand(1), bytes(store.operand(0))));
        matches!(kind, Kind::Int(32 | 64))
            && !stores.is_empty()
            && stores.iter().all(|own| own.operand(0).kind() == kind)
    }

    /// The value of the region that a load of an integer is sure to give, because the region has stored it there.
    pub(super) fn stored_value(&self, load: Value) -> Option<Value> {
        let stores = self.stores_to(load.operand(0), bytes(load));
        if stores.iter().any(|store| store.operand(0).kind() != load.kind()) {
            return None;
        }
        let stored = stores.iter().map(|store| store.operand(0));
        let phis = stored.clone().flat_map(|value| value.users()).filter(|user| user.is(Opcode::Phi));
        let is_earlier = |value: &Value| self.region.slot(*value) < self.region.slot(load);
        let block = self.region.home(load).expect("an instruction of the region");
        stored.chain(phis).filter(is_earlier).find(|&value| {
            Search { invariants: self, stores: &stores, assumed: HashSet::new() }.holds(value, block, Some(load))
        })
    }
}

/// Walks back from a load to the stores that may come last before it.
struct Search<'a> {
    invariants: &'a Invariants<'a>,
    stores: &'a [Value],
    /// The questions that are open or answered with yes. A loop leads back to them.
    assumed: HashSet<(Value, BlockId)>,
}

impl Search<'_> {
    /// Whether the cell holds `value` just before an instruction of a block, or at the block's end.
    fn holds(&mut self, value: Value, block: BlockId, before: Option<Value>) -> bool {
        let region = self.invariants.region;
        if before.is_none() && !self.assumed.insert((value, block)) {
            return true;
        }
        let earlier: Vec<_> = region.cfg.block(block).instructions().take_while(|&own| Some(own) != before).collect();
        for &instruction in earlier.iter().rev() {
            if self.stores.contains(&instruction) {
                return instruction.operand(0) == value;
            } else if instruction == value && !value.is(Opcode::Phi) {
                return false;
            }
        }
        let is_own_phi = value.is(Opcode::Phi) && region.home(value) == Some(block);
        let mut edges = region.entering(block);
        edges.extend(if region.cfg.is_header(block) { region.back_edges(block) } else { Vec::new() });
        block != region.nests[0]
            && edges
                .into_iter()
                .all(|edge| self.holds(if is_own_phi { region.incoming(value, edge) } else { value }, edge.0, None))
    }
}
