//! Nests with effects that the model lacks: calls, output, `push`, stores to where the data says.
//!
//! ```text
//! for i: for j:                                 model:  for i in a block: for j: sums[i][j] = dot(a[i], b[j])
//!   emit(i, dot(a[i], b[j]))                    nest:   for i: for j: emit(i, sums[i][j])
//! ```
//!
//! The model has only the *kernels*, the inner nests that compute scalars. The original nest still does all the rest,
//! in its own order, so a call that unwinds, exits or looks at memory sees what it would have seen. This is right for
//! as long as the nest changes nothing that the model reads. No call may be able to; each store is watched as it runs.

use inkwell::IntPredicate;
use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Block, Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Expr, Op, PARAM_LIMIT, Statement, Storage, Type, isl};

use super::arrays::Arrays;
use super::expressions::Writer;
use super::integers::{Needs, as_var};
use super::statements::{Body, Builder, Cell, Role, widened};
use super::symbols::intern;
use super::{Lift, Lifter, Site};
use crate::bindings::{Ahead, Definition, Kernel, Length, Location, Source, Target, Watched};
use crate::coefficients::weight;
use crate::detect::foreign::{self, Written};
use crate::detect::screen;
use crate::guard::{Range, Reason};
use crate::path::Path;
use crate::polynomial::varies;
use crate::region::Region;
use crate::{Cause, Obstacle, Refusal, limits};

/// A shorter kernel costs less than its result's way through the buffer.
const LEAST_ITERATIONS: i64 = 16;
/// Each array of the buffer starts at a multiple of this.
const CELLS_IN_STEP: i64 = 64;

/// The loads from the stack slots that the nest's calls write. They only seem invariant.
pub fn loads_changed_by_calls(region: &Region) -> Vec<Value> {
    let object = |pointer| {
        let bases =
            std::iter::successors(Some(pointer), |pointer: &Value| Some(pointer.address(region.survey.function)?.base));
        bases.last()
    };
    let calls = region.instructions.iter().filter(|value| value.is_call() && screen::instruction(**value).is_err());
    let pieces = |&call: &Value| if let Written::Pieces(pieces) = foreign::written(call) { pieces } else { Vec::new() };
    let objects: Vec<_> = calls.flat_map(pieces).map(|piece| object(piece.0)).collect();
    let is_changed = |value: &Value| value.is(Opcode::Load) && objects.contains(&object(value.operand(0)));
    region.instructions.iter().copied().filter(is_changed).collect()
}

impl Builder<'_, '_> {
    /// Stores what each kernel hands on, in a cell for each iteration of the loops around it.
    pub(super) fn kernel_results(&mut self, kernels: &[BlockId]) -> Lift<()> {
        let region = self.lifter.region;
        for &header in kernels {
            let own = region.loop_at(header);
            let site = Site { scope: own.parent, path: own.entry.clone(), slot: own.flags + 2 };
            let (exit, edges) = (own.exits[0].0.1, own.exits.iter().map(|exit| exit.0).collect::<Vec<_>>());
            if edges.iter().any(|edge| edge.1 != exit) || region.cfg.is_header(exit) || self.lifter.is_predicated(&site)
            {
                return Err(Obstacle::EarlyExit.at(region.terminator(header)).into());
            }
            let is_own = |value: &Value| region.home(*value).is_some_and(|block| region.cfg.contains(header, block));
            let live = region.live_out(region.instructions.iter().copied().filter(is_own), exit);
            let phis = region.cfg.block(exit).phis().map(Target::Phi);
            let (mut results, mut bases) = (Vec::new(), Vec::new());
            for target in live.into_iter().map(Target::Instruction).chain(phis) {
                let arms = match target {
                    Target::Instruction(value) => vec![(value, Path::always())],
                    Target::Phi(phi) => self.lifter.arms(phi, &edges),
                };
                let value = match arms[..] {
                    [(value, _)] if region.slot(value).is_none() => {
                        results.push((target, Source::Invariant(value)));
                        continue;
                    }
                    [(pointer, _)] if pointer.kind() == Kind::Pointer => {
                        let (base, bytes) =
                            self.lifter.moved(pointer, &site).ok_or_else(|| Obstacle::PointerValue.at(pointer))?;
                        bases.push((target, base));
                        Expr::leaf(Type::Int(64), Op::Index(bytes))
                    }
                    [(value, _)] => Writer::new(self, &site, target.value()).value(value)?,
                    _ => Writer::new(self, &site, target.value()).merge(target.value(), &arms)?,
                };
                let (value, counters) = (widened(value), (0..region.depth(site.scope)).map(Int::counter).collect());
                let write = self.body.cell(Cell::Ahead(target, value.ty()), counters);
                results.push((target, Source::Cell(write.array.0)));
                self.add(write, value, &site, target.value())?;
            }
            let entering = region.entering(header).into_iter().map(|edge| region.cfg.block(edge.0)).collect();
            let (header, exit) = (region.cfg.block(header), region.cfg.block(exit));
            self.body.kernels.push(Kernel { header, entering, exit, results, bases });
        }
        Ok(())
    }
}

impl Lifter<'_> {
    /// A pointer that a kernel has walked along an array, as a base from before the nest and the bytes from there.
    fn moved(&mut self, pointer: Value, site: &Site) -> Option<(Value, Int)> {
        let mut needs = Needs::new();
        let number = self.number(pointer, site.scope, &mut needs).ok()?.value;
        let is_plain = |at: &(Value, Int)| self.region.slot(at.0).is_none() && weight(&at.1) <= PARAM_LIMIT.into();
        let found = self.fixed(&number).filter(is_plain)?;
        self.commit(needs, site, pointer);
        Some(found)
    }

    /// Whether an instruction comes after the kernels of its iteration. An exit there protects none of their loads.
    pub(super) fn follows_kernels(&self, value: Value) -> bool {
        let last = self.region.part.as_ref().and_then(|part| part.kernels.last());
        last.is_some_and(|&kernel| self.region.slot(value) > Some(self.region.loop_at(kernel).flags))
    }

    /// Sizes the blocks, if only a part of the nest is modelled.
    pub(super) fn plan_ahead(&mut self, body: &mut Body, forced: bool) -> Lift<Option<Ahead>> {
        let Some(part) = &self.region.part else { return Ok(None) };
        self.check_independence(body)?;
        let lasts = self.lasts(part.around.last().copied())?;
        if lasts.len() != part.around.len() {
            return Err(Obstacle::Subscript(Cause::Product).into());
        }
        let space = super::extent::Space { lasts: lasts.clone(), condition: Cond::TRUE };
        let width = lasts.get(1).map(|last| self.extents.greatest(last, &space)).transpose()?.unwrap_or_default() + 1;
        let [total, width] = [lasts[0].clone() + 1, width].map(|size| match as_var(&size) {
            Some(_) => size,
            None => self.symbols.param(Definition::Computed(size)),
        });
        let most = self.symbols.param(Definition::Quotient(cells_of_each(body).into(), width.clone()));
        let count = self.symbols.param(Definition::Computed(Int::minimum([total.clone(), most])));
        let first = self.symbols.param(Definition::Computed(0.into()));
        let is_long = if forced { Cond::TRUE } else { self.has_long_kernels(&part.kernels)? };
        if is_long == Cond::FALSE {
            return Err(Obstacle::TooSmall.into());
        }
        self.add_test(count.clone().at_least(1) & is_long, Cond::TRUE, Reason::Buffer);
        let [first, count, total, width] = [first, count, total, width].map(|symbol| match as_var(&symbol) {
            Some(Var::Param(index)) => index,
            _ => unreachable!("each is a parameter"),
        });
        let around = part.around.iter().map(|&header| self.region.index_of(header)).collect();
        let (kernels, watched, definitions) = (std::mem::take(&mut body.kernels), Vec::new(), Vec::new());
        Ok(Some(Ahead {
            around,
            kernels,
            first,
            count,
            total,
            width,
            watched,
            definitions,
            callbacks: Vec::new(),
            exits: Vec::new(),
        }))
    }

    /// Each iteration around the kernels must stand alone, and running it early must not show.
    fn check_independence(&self, body: &Body) -> Lift<()> {
        for draft in &body.drafts {
            let is_carried = matches!(body.cells[draft.statement.write.array.0], Cell::Temporary(Role::Carrier, phi, _)
                if self.region.home(phi).is_none_or(|block| !self.region.is_modelled(block)));
            if is_carried || draft.site.scope.is_none() || !body.periods.is_empty() {
                return Err(Obstacle::Subscript(Cause::Carried).at(draft.origin).into());
            } else if draft.statement.expressions().any(Expr::may_trap) {
                return Err(Obstacle::SideEffect.at(draft.origin).into());
            }
        }
        Ok(())
    }

    fn has_long_kernels(&mut self, kernels: &[BlockId]) -> Lift<Cond> {
        let mut iterations = Int::default();
        for &kernel in kernels {
            let last = self.last(kernel)?.value;
            if self.region.has_inner_loops(kernel) || varies(&last) || kernels.len() > 1 {
                return Ok(Cond::TRUE);
            }
            iterations = iterations + last + 1;
        }
        Ok(self.extents.simplified(&iterations.at_least(LEAST_ITERATIONS))?)
    }

    /// Finds what the nest must not do to the guard's ranges.
    pub(super) fn watch(&self, ahead: &mut Ahead, arrays: &Arrays) -> Lift<()> {
        let (cfg, ranges) = (self.region.cfg, &self.guard.ranges);
        let object = |range: &Range| range.rows.is_none().then(|| self.invariants.root(range.base.base).0);
        if let Some(group) = arrays.groups.iter().find(|group| !self.invariants.is_invariant(group.base)) {
            return Err(Obstacle::Allocation.at(group.base).into());
        }
        for &block in cfg.members(self.region.nests[0]) {
            for &to in cfg.successors(block).iter().filter(|&&to| !cfg.contains(self.region.nests[0], to)) {
                intern(&mut ahead.exits, (cfg.block(block), cfg.block(to)));
            }
            for value in cfg.block(block).instructions() {
                let refusal =
                    || screen::instruction(value).err().unwrap_or_else(|| Obstacle::Subscript(Cause::Loaded).at(value));
                self.check_exits(value, block).ok_or_else(refusal)?;
                match foreign::written(value) {
                    Written::NothingIn(callee) => _ = intern(&mut ahead.definitions, callee),
                    Written::Anything
                        if ranges.iter().all(|range| object(range).is_some_and(foreign::is_out_of_reach)) => {}
                    Written::Anything => match foreign::harmless_callees(value, self.region.survey.function) {
                        known if known.is_empty() => return Err(refusal().into()),
                        known => ahead.callbacks.push((value, known)),
                    },
                    Written::Pieces(pieces) => {
                        for (pointer, length) in pieces.into_iter().filter(|piece| self.may_meet_ranges(piece.0)) {
                            let watched = self.placed(Watched { instruction: value, pointer, length }, block);
                            ahead.watched.push(watched.ok_or_else::<Refusal, _>(refusal)?);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A call ahead of a kernel might be the check that protects its loads. No handler may go on with the nest.
    fn check_exits(&self, value: Value, block: BlockId) -> Option<()> {
        let cfg = self.region.cfg;
        let is_caught = value.is(Opcode::Invoke) && cfg.contains(self.region.nests[0], cfg.successors(block)[1]);
        let may_stop = self.region.slot(value).is_some()
            && screen::instruction(value).is_err()
            && value.is_call()
            && !(value.is_sure_to_return() || foreign::is_allocation(value) || foreign::grows_vector(value));
        (!is_caught && (!may_stop || self.follows_kernels(value))).then_some(())
    }

    fn may_meet_ranges(&self, pointer: Value) -> bool {
        self.guard.ranges.iter().any(|range| range.rows.is_some() || !pointer.is_distinct_from(range.base.base))
    }

    /// Where a write is watched: in its place, or for a whole row ahead of its loop. `None` if that would slow a loop.
    fn placed(&self, write: Watched, block: BlockId) -> Option<Watched> {
        let is_in_outer_loop =
            |block| !self.region.is_modelled(block) && self.region.is_counted(self.region.scope_of(block));
        if is_in_outer_loop(block) {
            return Some(write);
        }
        let (cfg, own) = (self.region.cfg, self.region.cfg.block(block));
        let entering: Vec<_> = cfg.predecessors(block).iter().filter(|&&from| from != block).collect();
        let (&[&before], Length::Constant(bytes)) = (&entering[..], write.length) else { return None };
        let address = write.pointer.address(self.region.survey.function)?;
        let [(counter, scale)] = address.terms[..] else { return None };
        let count = trip_count(counter, own, cfg.block(before))?;
        let is_row = scale == bytes && address.constant == 0 && address.base.block() != Some(own);
        let is_entered = cfg.members(block) == [block] && cfg.successors(before) == [block];
        let (instruction, length) = (cfg.block(before).terminator(), Length::Cells(count, bytes));
        (is_row && is_entered && is_in_outer_loop(before)).then_some(Watched {
            instruction,
            pointer: address.base,
            length,
        })
    }

    /// What holds of every block.
    pub(super) fn block_context(ahead: &Ahead) -> Cond {
        Int::param(ahead.first).at_least(0) & Int::param(ahead.count).at_least(1)
    }

    /// A statement for one block of the outermost loop, whose counter then runs from the block's start.
    pub(super) fn in_block(&self, statement: Statement, is_result: bool, ahead: &Ahead) -> Lift<Statement> {
        let [first, count, total] = [ahead.first, ahead.count, ahead.total].map(Int::param);
        if is_result && statement.write.subscripts[0] != Int::counter(0) {
            return Err(Obstacle::Bound(Cause::Nonlinear).into());
        }
        let mut shifted = statement.substitute(&|var| (var == Var::Counter(0)).then(|| Int::counter(0) + &first));
        if is_result {
            shifted.write.subscripts[0] = Int::counter(0);
        }
        let total = match &self.symbols.params[ahead.total] {
            Definition::Computed(value) if crate::polynomial::degree(value) <= 1 => value.clone(),
            _ => total,
        };
        let within = Int::counter(0).within(0, count.clone() - 1);
        let known = within.clone() & Self::block_context(ahead) & (first + count).at_most(total);
        shifted.domain = within & isl::gist(&shifted.domain, &known)?;
        Ok(shifted)
    }

    /// Where the results of the cell with this index lie.
    pub(super) fn in_buffer(&self, cell: usize, ty: Type, body: &Body, ahead: &Ahead) -> (Storage, Location) {
        let size = ty.bytes() as i64;
        let row = (ahead.around.len() > 1).then(|| Int::param(ahead.width) * size);
        let storage = Storage::Memory { strides: row.into_iter().chain([size.into()]).collect(), align: size as u32 };
        (storage, Location::Buffer(result_bytes(&body.cells[..cell]) * cells_of_each(body)))
    }
}

/// The `n` of a loop of one block that is `counter = 0; do { .. } while (++counter != n)`.
fn trip_count(counter: Value, block: Block, before: Block) -> Option<Value> {
    let test = block.terminator().condition().filter(|test| test.int_predicate() == Some(IntPredicate::EQ))?;
    let is_own = counter.is(Opcode::Phi) && counter.block() == Some(block) && block.successors()[1] == block;
    let (next, count) = (is_own.then(|| counter.incoming_from(block))?, test.operand(1));
    let counts = next.is(Opcode::Add) && next.operand(0) == counter && next.operand(1).as_int() == Some(1);
    let starts = counter.kind() == Kind::Int(64) && counter.incoming_from(before).as_int() == Some(0);
    (counts && starts && test.operand(0) == next && count.block() != Some(block)).then_some(count)
}

fn result_bytes(cells: &[Cell]) -> i64 {
    cells.iter().map(|cell| if let Cell::Ahead(_, ty) = cell { ty.bytes() as i64 } else { 0 }).sum()
}

/// The room for each result in the buffer.
fn cells_of_each(body: &Body) -> i64 {
    limits::BUFFER_BYTES / result_bytes(&body.cells).max(1) / CELLS_IN_STEP * CELLS_IN_STEP
}
