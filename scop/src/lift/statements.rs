//! The statements of a SCoP, before its arrays have shapes.
//!
//! Each store is a statement. A value that cannot be recomputed where it is used, and each phi that is no function
//! of the counters, gets a temporary without subscripts and statements that write it.

use std::collections::{HashMap, HashSet};

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Allocator, Effects, Kind, Opcode, Value};
use tessel_model::arith::{Atom, Cond, Int};
use tessel_model::{Access, ArrayId, Expr, LoopId, Node, Op, Operator, Statement, Type};

use super::alternatives::Pointers;
use super::expressions::{Writer, is_speculatable};
use super::extent::Space;
use super::integers::Needs;
use super::operations::{errno_values, type_of};
use super::symbols::{Base, is_base, split_pointer};
use super::{Lift, Lifter, Site};
use crate::bindings::{Address, Ahead, Deferred, Kernel, Source, Target};
use crate::detect::screen::Transfer;
use crate::path::Path;
use crate::region::Edge;
use crate::{Cause, Obstacle, Refusal, limits};

#[derive(Default)]
pub struct Body {
    pub drafts: Vec<Draft>,
    /// What an `ArrayId` means in a draft.
    pub cells: Vec<Cell>,
    pub inputs: Vec<Value>,
    /// What a `LoopId` means: a loop of the region, or one that a block transfer makes.
    pub loops: Vec<Origin>,
    pub results: Vec<(Target, Source)>,
    /// The loads whose addresses the data gives.
    pub gathers: Vec<Value>,
    /// Where only a part of the nest is modelled, its kernels, and later all that goes with them.
    pub kernels: Vec<Kernel>,
    pub ahead: Option<Ahead>,
    pub deferred: Option<Deferred>,
    /// The loops whose bodies are repeated, each with the number of copies.
    pub periods: HashMap<BlockId, i64>,
}

#[derive(Debug, Clone, Copy)]
pub enum Origin {
    Loop(BlockId),
    Transfer(Value),
}

/// A statement without its domain.
#[derive(Clone)]
pub struct Draft {
    pub statement: Statement,
    pub space: Space,
    pub site: Site,
    pub origin: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// Its subscripts are a pointer, or the bytes into a row and the address of the row's pointer.
    Memory {
        ty: Type,
        align: u32,
    },
    Temporary(Role, Value, Type),
    Result(Target, Type),
    /// The result of a kernel, in each iteration of the loops around it.
    Ahead(Target, Type),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Holds an instruction's value, from where the instruction stands.
    Value,
    /// Takes a header's phi from one iteration to the next.
    Carrier,
    /// Holds what a cell has on entry to the region.
    Reloaded,
    /// Holds a block while it is moved.
    Buffer,
    /// Says whether the data has not yet ended a loop.
    Running,
    /// Says whether such a loop was left by its exit with this index.
    Left(usize),
}

/// One pass over the stores of a region, and over the temporaries that they turn out to need.
pub struct Builder<'l, 'a> {
    pub lifter: &'l mut Lifter<'a>,
    pub body: Body,
    /// Each store or transfer with the pointer that it writes through.
    pub writes: Vec<(Value, Int)>,
    /// The instructions that several statements use, and that are therefore computed once.
    pub shared: HashSet<Value>,
    /// The slot of the statement that computes an instruction.
    pub owners: HashMap<Value, usize>,
    /// The shared instructions whose operands a statement of this pass has claimed, so that the pass is void.
    pub contested: HashSet<Value>,
    pub errno_is_ordered: bool,
    defined: usize,
}

impl Lifter<'_> {
    pub(super) fn statements(&mut self) -> Lift<Body> {
        let mut shared = HashSet::new();
        loop {
            let mut builder = Builder::new(self, shared)?;
            builder.build()?;
            if builder.contested.is_empty() {
                let mut body = builder.body;
                body.drafts.sort_by_key(|draft| draft.site.slot);
                self.keep_last_stores(&mut body);
                for own in &self.region.loops {
                    self.unroll_turns(own.header, &mut body)?;
                }
                return Ok(body);
            }
            shared = builder.shared;
        }
    }

    /// An operand that is a pointer, as the instruction that uses it sees it.
    pub(super) fn pointer(&mut self, user: Value, operand: u32) -> Lift<Int> {
        let (site, mut needs) = (self.site(user), Needs::new());
        let refuse = |cause| Obstacle::Subscript(cause).at(user);
        if user.operand(operand).kind() != Kind::Pointer {
            return Err(Obstacle::Type(user.operand(operand).type_name()).at(user).into());
        }
        let pointer = self.number(user.operand(operand), site.scope, &mut needs);
        let pointer =
            pointer.map_err(|cause| Refusal { source: self.name_of_lookup(user.operand(operand)), ..refuse(cause) })?;
        let (_, offset) = split_pointer(&pointer.value).ok_or_else(|| refuse(Cause::Pointer))?;
        if crate::coefficients::weight(&offset) > tessel_model::PARAM_LIMIT.into() {
            return Err(refuse(Cause::Large).into());
        }
        if self.pointer_bits < 64 {
            self.as_signed(
                super::integers::Number { value: offset, signed: false },
                self.pointer_bits,
                None,
                &mut needs,
            );
        }
        self.commit(needs, &site, user);
        Ok(pointer.value)
    }

    /// The fixed bases that a pointer may lie in, or whose rows it may lie in.
    pub(super) fn objects(&self, pointer: &Int) -> Vec<usize> {
        let Some((base, _)) = split_pointer(pointer) else { return Vec::new() };
        match &self.symbols.bases[base] {
            Base::Row(entry) => self.objects(entry),
            Base::Rotating(_, turns) => turns.iter().flat_map(|turn| self.objects(turn)).collect(),
            Base::Fixed(_) | Base::Pending(_) => vec![base],
        }
    }

    /// Drops the statements that the context leaves no iteration.
    pub(super) fn drop_dead(&mut self, body: &mut Body) -> Lift<()> {
        for mut draft in std::mem::take(&mut body.drafts) {
            draft.space.condition = self.extents.simplified(&draft.space.condition)?;
            if self.extents.occupied(&draft.space)? != Cond::FALSE {
                body.drafts.push(draft);
            }
        }
        let has_effect = |draft: &Draft| {
            matches!(
                body.cells[draft.statement.write.array.0],
                Cell::Memory { .. } | Cell::Result(..) | Cell::Ahead(..)
            )
        };
        if body.drafts.iter().any(has_effect) { Ok(()) } else { Err(Obstacle::NoEffect.into()) }
    }
}

impl Body {
    pub fn add_loop(&mut self, origin: Origin) -> LoopId {
        self.loops.push(origin);
        LoopId(self.loops.len() - 1)
    }

    pub fn cell(&mut self, cell: Cell, subscripts: Vec<Int>) -> Access {
        Access { array: ArrayId(super::symbols::intern(&mut self.cells, cell)), subscripts }
    }
}

impl<'l, 'a> Builder<'l, 'a> {
    pub fn new(lifter: &'l mut Lifter<'a>, shared: HashSet<Value>) -> Lift<Self> {
        let region = lifter.region;
        let mut writes = Vec::new();
        for &value in region.instructions.iter().filter(|_| region.part.is_none()) {
            if value.allocator() == Allocator::AllocateZeroed {
                writes.push((value, lifter.symbols.base(Base::Fixed(value))));
            } else if value.is(Opcode::Store) || Transfer::of(value).is_some() {
                writes.push((value, lifter.pointer(value, u32::from(value.is(Opcode::Store)))?));
            }
        }
        limits::STATEMENTS.admits(writes.len())?;
        let errno = errno_calls(&region.instructions).fold(0, |all, call| all | errno_values(call));
        let is_errno =
            |pointer: Value| lifter.invariants.root(pointer).0.callee_name().is_some_and(|name| name.contains("errno"));
        let touches_errno = |_: &Value| region.instructions.iter().flat_map(|value| value.operands()).any(is_errno);
        if let Some(call) =
            errno_calls(&region.instructions).next().filter(touches_errno).filter(|_| region.part.is_none())
        {
            return Err(Obstacle::Errno.at(call).into());
        }
        // Each loop comes once more, for the loop over its groups if it has any.
        let loops = region.loops.iter().chain(&region.loops).map(|own| Origin::Loop(own.header));
        let body = Body { loops: loops.collect(), ..Body::default() };
        Ok(Self {
            lifter,
            body,
            writes,
            shared,
            owners: HashMap::new(),
            contested: HashSet::new(),
            errno_is_ordered: errno.count_ones() > 1,
            defined: 0,
        })
    }

    fn build(&mut self) -> Lift<()> {
        let region = self.lifter.region;
        if let Some(part) = &region.part {
            self.kernel_results(&part.kernels)?;
            return self.define_temporaries();
        }
        let (stores, transfers): (Vec<_>, Vec<_>) =
            self.writes.clone().into_iter().partition(|write| write.0.is(Opcode::Store));
        for (store, pointer) in stores {
            let (site, value) = (self.lifter.site(store), store.operand(0));
            let write = self.memory(&pointer, value, store)?;
            let value = Writer::new(self, &site, store).value(value)?;
            self.add(write, value, &site, store)?;
        }
        for load in self.lifter.scanned_loads() {
            self.temporary(Role::Value, load)?;
        }
        self.results()?;
        self.define_temporaries()?;
        for (call, pointer) in transfers {
            self.transfer(call, &pointer)?;
        }
        self.define_temporaries()?;
        for call in errno_calls(&region.instructions).filter(|call| !self.owners.contains_key(call)).collect::<Vec<_>>()
        {
            self.temporary(Role::Value, call)?;
        }
        self.define_temporaries()
    }

    /// The cell that a load or a store of `value` touches.
    pub fn memory(&mut self, pointer: &Int, value: Value, access: Value) -> Lift<Access> {
        match type_of(value).map_err(|obstacle| obstacle.at(access))? {
            ty @ (Type::Int(8 | 16 | 32 | 64) | Type::F32 | Type::F64) => {
                Ok(self.cell_at(pointer, ty, access.alignment()))
            }
            _ => Err(Obstacle::Type(value.type_name()).at(access).into()),
        }
    }

    pub fn cell_at(&mut self, pointer: &Int, ty: Type, align: u32) -> Access {
        let (base, offset) = split_pointer(pointer).expect("a pointer has a base");
        let subscripts = match &self.lifter.symbols.bases[base] {
            Base::Row(entry) => vec![offset, entry.clone()],
            _ => vec![pointer.clone()],
        };
        self.body.cell(Cell::Memory { ty, align: align.min(ty.bytes() as u32) }, subscripts)
    }

    pub fn temporary(&mut self, role: Role, value: Value) -> Lift<Access> {
        let ty = type_of(value).map_err(|obstacle| obstacle.at(value))?;
        Ok(self.body.cell(Cell::Temporary(role, value, ty), Vec::new()))
    }

    /// Adds a statement. One that only fills a temporary runs whatever the data, if that is cheap and unseen.
    pub fn add(&mut self, write: Access, value: Expr, site: &Site, origin: Value) -> Lift<&mut Draft> {
        let cell = self.body.cells[write.array.0];
        let is_harmless = matches!(cell, Cell::Temporary(..))
            && is_speculatable(&value, &self.body.cells)
            && self.lifter.running(site.scope).is_none();
        let predicate = if is_harmless { None } else { Writer::new(self, site, origin).predicate(None)? };
        let is_first_write =
            |role| role == Role::Value || (role == Role::Carrier && site.scope != self.lifter.scope_of(origin));
        if predicate.is_some() && matches!(cell, Cell::Temporary(role, ..) if is_first_write(role)) {
            self.clear(write.clone(), value.ty(), site, origin)?;
        }
        self.add_if(predicate, write, value, site, origin)
    }

    /// Gives a temporary a value for where its predicate fails. In a loop that the data ends, it has to outlast the
    /// iterations that do not run.
    fn clear(&mut self, temporary: Access, ty: Type, site: &Site, origin: Value) -> Lift<()> {
        let site = self.lifter.running(site.scope).map_or(site.clone(), |header| self.lifter.site_before(header));
        self.add_if(None, temporary, Expr::leaf(ty, Op::Constant(0)), &site, origin).map(drop)
    }

    fn add_if(
        &mut self,
        predicate: Option<Expr>,
        write: Access,
        value: Expr,
        site: &Site,
        origin: Value,
    ) -> Lift<&mut Draft> {
        let region = self.lifter.region;
        let ids = |header| {
            let own = LoopId(region.index_of(header));
            [own].into_iter().chain(region.is_grouped(header).then_some(LoopId(region.loops.len() + own.0)))
        };
        let mut loops: Vec<_> = region.around(site.scope).flat_map(ids).collect();
        loops.reverse();
        let calls_libm = |node: &Node| matches!(node.op, Op::Call(_) | Op::RareCall { part: None, .. });
        let ordered = self.errno_is_ordered && value.nodes().iter().any(calls_libm);
        let location = crate::bindings::location(origin.with_line().place());
        let statement = Statement { loops, domain: Cond::TRUE, write, value, predicate, ordered, location, origin: 0 };
        self.body.drafts.push(Draft { statement, space: self.lifter.space(site)?, site: site.clone(), origin });
        limits::STATEMENTS.admits(self.body.drafts.len())?;
        Ok(self.body.drafts.last_mut().expect("just added"))
    }

    fn define_temporaries(&mut self) -> Lift<()> {
        while let Some(&cell) = self.body.cells.get(self.defined) {
            let write = Access { array: ArrayId(self.defined), subscripts: Vec::new() };
            self.defined += 1;
            match cell {
                Cell::Temporary(Role::Value, value, _) if !self.contested.contains(&value) => {
                    self.define_value(write, value)?
                }
                Cell::Temporary(Role::Carrier, phi, _) => self.define_carrier(write, phi)?,
                Cell::Temporary(Role::Running | Role::Left(_), ..) => self.define_flag(write.array)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads again, before everything, the cell from which a value was loaded ahead of the region.
    pub fn reload(&mut self, load: Value, user: Value) -> Lift<Option<Access>> {
        let (site, mut needs) = (Site { scope: None, path: Path::always(), slot: 0 }, Needs::new());
        let pointer = self.lifter.number(load.operand(0), None, &mut needs).ok();
        let Some(pointer) = pointer.filter(|pointer| self.lifter.fixed(&pointer.value).is_some()) else {
            return Ok(None);
        };
        self.lifter.commit(needs, &site, user);
        let (cell, ty) = (self.memory(&pointer.value, load, load)?, type_of(load)?);
        let write = self.body.cell(Cell::Temporary(Role::Reloaded, load, ty), Vec::new());
        if self.body.drafts.iter().all(|draft| draft.statement.write != write) {
            self.add(write.clone(), Expr::leaf(ty, Op::Read(cell)), &site, user)?;
        }
        Ok(Some(write))
    }

    fn define_value(&mut self, write: Access, value: Value) -> Lift<()> {
        let (region, site) = (self.lifter.region, self.lifter.site(value));
        if value.is(Opcode::Phi) && region.carrier(value).is_none() {
            let edges = region.entering(region.home(value).expect("a phi of the region"));
            return self.assign(write, value, &edges, &site);
        }
        if value.is(Opcode::Load)
            && self.lifter.invariants.stepped_cell(value).is_none()
            && let Pointers::OneOf(test, pointers) = self.lifter.pointers(value)?
        {
            let ty = type_of(value)?;
            self.clear(write.clone(), ty, &site, value)?;
            for (pointer, outcome) in pointers.iter().zip([true, false]) {
                let read = Expr::leaf(ty, Op::Read(self.memory(pointer, value, value)?));
                let predicate = Writer::new(self, &site, value).predicate(Some((test, outcome)))?;
                self.add_if(predicate, write.clone(), read, &site, value)?;
            }
            return Ok(());
        }
        let computed = Writer::new(self, &site, value).definition(value)?;
        self.add(write, computed, &site, value).map(drop)
    }

    fn define_carrier(&mut self, write: Access, phi: Value) -> Lift<()> {
        let region = self.lifter.region;
        let header = region.carrier(phi).expect("a header's phi");
        self.assign(write.clone(), phi, &region.entering(header), &self.lifter.site_before(header))?;
        // The copy for the next iteration runs in the last one too, so that its domain is the loop's.
        let back = region.back_edges(header);
        let path = match back[..] {
            [(latch, _)] if region.scope_of(latch) == Some(header) => region.path(latch).clone(),
            _ => Path::union(back.iter().map(|&edge| region.edge(edge))),
        };
        self.assign(write, phi, &back, &Site { scope: Some(header), path, slot: self.carrier_slot(phi, header) })
    }

    pub fn carrier_slot(&self, phi: Value, header: BlockId) -> usize {
        let position = self.lifter.region.cfg.block(header).phis().position(|other| other == phi);
        self.lifter.region.loop_at(header).end + position.expect("a phi of this header")
    }

    /// Writes what a phi takes from these edges: one statement for each value if no data decides, else a selection.
    fn assign(&mut self, write: Access, phi: Value, edges: &[Edge], site: &Site) -> Lift<()> {
        let (region, arms) = (self.lifter.region, self.lifter.arms(phi, edges));
        if arms.len() == 1 || arms.iter().any(|arm| self.lifter.depends_on_data(&arm.1)) {
            let value = Writer::new(self, site, phi).merge(phi, &arms)?;
            return self.add(write, value, site, phi).map(drop);
        }
        for (value, _) in arms {
            let own = edges.iter().filter(|&&edge| self.lifter.invariants.resolve(region.incoming(phi, edge)) == value);
            let site = Site { path: Path::union(own.map(|&edge| region.edge(edge))), ..*site };
            let value = Writer::new(self, &site, phi).value(value)?;
            self.add(write.clone(), value, &site, phi)?;
        }
        Ok(())
    }

    /// Hands over the values that are used after the SCoP.
    fn results(&mut self) -> Lift<()> {
        let region = self.lifter.region;
        let site = Site { scope: None, path: Path::always(), slot: region.last_slot() };
        let mut wanted: Vec<_> = region
            .live_out(region.instructions.iter().copied(), region.exit)
            .into_iter()
            .map(|value| (Target::Instruction(value), value))
            .collect();
        for phi in region.cfg.block(region.exit).phis() {
            let [(value, _)] = self.lifter.arms(phi, &region.leaving())[..] else {
                return Err(Obstacle::EarlyExit.at(phi).into());
            };
            wanted.push((Target::Phi(phi), value));
        }
        for (target, value) in wanted {
            let source = if self.lifter.invariants.is_invariant(value) {
                Source::Invariant(value)
            } else if value.kind() == Kind::Pointer {
                Source::Pointer(self.last_pointer(value, &site).ok_or_else(|| Obstacle::PointerValue.at(value))?)
            } else {
                let value = self.lifter.invariants.resolve(value);
                let computed = widened(Writer::new(self, &site, value).value(value)?);
                let write = self.body.cell(Cell::Result(target, computed.ty()), Vec::new());
                Source::Cell(self.add(write, computed, &site, value)?.statement.write.array.0)
            };
            self.body.results.push((target, source));
        }
        Ok(())
    }

    fn last_pointer(&mut self, value: Value, site: &Site) -> Option<Vec<(Cond, Address)>> {
        let mut needs = Needs::new();
        let mut pointer = self.lifter.number(value, None, &mut needs).ok()?.value;
        self.lifter.commit(needs, site, value);
        let address = |pointer: &Int| match split_pointer(pointer)
            .map(|(base, offset)| (&self.lifter.symbols.bases[base], offset))?
        {
            (&Base::Fixed(base), offset) if !self.lifter.is_fresh(base) => Some(Address { base, offset }),
            _ => None,
        };
        let mut alternatives = Vec::new();
        let picks_base = |term: &(&Atom, i64)| term.1 == 1 && Int::from(term.0.clone()).mentions(&is_base);
        while let Some((Atom::Select(parts), _)) = pointer.clone().terms().find(picks_base) {
            let rest = pointer - Atom::Select(parts.clone());
            alternatives.push((parts.0.clone(), address(&(rest.clone() + &parts.1))?));
            pointer = rest + &parts.2;
        }
        alternatives.push((Cond::TRUE, address(&pointer)?));
        Some(alternatives)
    }
}

fn errno_calls(instructions: &[Value]) -> impl Iterator<Item = Value> {
    instructions
        .iter()
        .copied()
        .filter(|value| value.is(Opcode::Call) && crate::detect::screen::effects(*value) == Effects::Errno)
}

/// The same value in a type that memory can hold.
pub fn widened(mut value: Expr) -> Expr {
    if !matches!(value.ty(), Type::Int(8 | 16 | 32 | 64) | Type::F32 | Type::F64) {
        value.push(Node::new(Type::Int(64), Op::Apply(Operator::ZExt), [value.root()]));
    }
    value
}
