//! The expression of one statement. An instruction is recomputed in it where that is trivially right: in the same
//! iteration, with no store to what it loads in between, and with no new chance to trap.

use std::collections::{HashMap, HashSet};

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Effects, Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, Expr, InputId, IntTest, Node, NodeId, Op, Operator, Type};

use super::alternatives::Pointers;
use super::integers::Needs;
use super::operations::{complex_part, input_type, is_cheap_and_unseen, loaded_lane, type_of};
use super::statements::{Builder, Cell, Role};
use super::symbols::{intern, is_base};
use super::{Lift, Site};
use crate::Obstacle;
use crate::detect::screen::bytes;
use crate::path::{Choice, Literal, Path};

pub const BOOL: Type = Type::Int(1);

pub struct Writer<'b, 'l, 'a> {
    pub builder: &'b mut Builder<'l, 'a>,
    pub site: Site,
    /// A path that is known to be taken whenever the expression is evaluated, if the site's loop is known to run.
    certain: Option<Path>,
    origin: Value,
    pub expr: Expr,
    nodes: HashMap<Value, NodeId>,
}

/// Whether an expression may run where the source branches around it.
pub fn is_speculatable(expr: &Expr, cells: &[Cell]) -> bool {
    expr.is_speculatable() && !expr.reads().any(|access| matches!(cells[access.array.0], Cell::Memory { .. }))
}

impl<'b, 'l, 'a> Writer<'b, 'l, 'a> {
    pub fn new(builder: &'b mut Builder<'l, 'a>, site: &Site, origin: Value) -> Self {
        Self {
            builder,
            site: site.clone(),
            certain: Some(site.path.clone()),
            origin,
            expr: Expr::default(),
            nodes: HashMap::new(),
        }
    }

    pub fn value(mut self, value: Value) -> Lift<Expr> {
        let root = self.node(value)?;
        Ok(self.expr.rooted_at(root))
    }

    /// What an instruction's own temporary is filled with.
    pub fn definition(mut self, value: Value) -> Lift<Expr> {
        let root = if value.is(Opcode::Phi) { self.read(Role::Carrier, value)? } else { self.operation(value)? };
        Ok(self.expr.rooted_at(root))
    }

    pub fn merge(mut self, phi: Value, arms: &[(Value, Path)]) -> Lift<Expr> {
        let root = match arms {
            [(value, _)] if *value == phi && self.site.scope.is_none() => self.input(phi)?,
            [(start, _)]
                if self.builder.lifter.hands_on(phi, *start)
                    && let Some(cell) = self.builder.reload(*start, phi)? =>
            {
                self.push(self.type_of(phi)?, Op::Read(cell), [])
            }
            _ => self.selection(phi, arms)?,
        };
        Ok(self.expr.rooted_at(root))
    }

    /// Whether a path within the site's loop is taken.
    pub fn whether_taken(mut self, path: &Path) -> Lift<Expr> {
        let root = self.taken(path)?;
        Ok(self.expr.rooted_at(root))
    }

    /// What the data must be for the site to be reached, within its domain.
    /// With `also`, that test must have this outcome too.
    pub fn predicate(mut self, also: Option<(Value, bool)>) -> Lift<Option<Expr>> {
        let lifter = &mut *self.builder.lifter;
        let running = lifter.running(self.site.scope);
        let mut paths = lifter.paths(&self.site);
        let own = paths.pop().expect("the site's own path");
        let mut without_data =
            |way: &Vec<Literal>| way.iter().copied().filter(|literal| lifter.choice(literal.0).is_ok()).collect();
        let certain = Path(own.0.iter().map(&mut without_data).collect());
        self.certain = (running.is_none() && paths.iter().all(|path| !lifter.depends_on_data(path))).then_some(certain);
        let mut parts = Vec::from_iter(running.map(|header| self.flag(Role::Running, header)));
        for path in paths.iter().chain([&own]) {
            let (lifter, shared) = (&mut *self.builder.lifter, path.shared());
            let by_data: Vec<_> =
                path.0[0][..shared].iter().copied().filter(|literal| lifter.choice(literal.0).is_err()).collect();
            let rest = Some(path.skip(shared)).filter(|rest| lifter.depends_on_data(rest));
            for literal in by_data {
                parts.push(self.literal(literal)?);
            }
            parts.extend(rest.map(|rest| self.taken(&rest)).transpose()?);
        }
        if let Some((test, outcome)) = also {
            let holds = self.node(test)?;
            parts.push(if outcome { holds } else { self.not(holds) });
        }
        Ok((!parts.is_empty()).then(|| self.join(parts, false)).map(|root| self.expr.rooted_at(root)))
    }

    pub fn push(&mut self, ty: Type, op: Op, operands: impl Into<Vec<NodeId>>) -> NodeId {
        self.expr.push(Node::new(ty, op, operands))
    }

    /// Makes a node stand for a value.
    pub fn assume(&mut self, value: Value, node: NodeId) {
        self.nodes.insert(self.builder.lifter.invariants.resolve(value), node);
    }

    pub fn type_of(&self, value: Value) -> Lift<Type> {
        Ok(type_of(value).map_err(|obstacle| obstacle.at(if value.block().is_some() { value } else { self.origin }))?)
    }

    pub fn node(&mut self, value: Value) -> Lift<NodeId> {
        let value = self.builder.lifter.invariants.resolve(value);
        if let Some(&known) = self.nodes.get(&value) {
            return Ok(known);
        }
        let ty = self.type_of(value)?;
        let node = if let Some(bits) = value.as_bits().or(value.is_undefined().then_some(0)) {
            self.push(ty, Op::Constant(bits), [])
        } else if self.builder.lifter.invariants.is_invariant(value) {
            self.input(value)?
        } else if let Some(index) = self.index(value) {
            self.push(ty, Op::Index(index), [])
        } else if let Some(phi) = self.carrier_holding(value) {
            self.read(Role::Carrier, phi)?
        } else if self.is_index_arithmetic(value, &mut HashSet::new()) || self.may_recompute(value)? {
            self.operation(value)?
        } else {
            if self.builder.shared.insert(value) && self.builder.owners.contains_key(&value) {
                self.builder.contested.insert(value);
            }
            self.read(Role::Value, value)?
        };
        self.nodes.insert(value, node);
        Ok(node)
    }

    pub fn input(&mut self, value: Value) -> Lift<NodeId> {
        let id = InputId(intern(&mut self.builder.body.inputs, value));
        Ok(self.push(input_type(value)?, Op::Input(id), []))
    }

    fn flag(&mut self, role: Role, header: BlockId) -> NodeId {
        let flag = self.builder.flag(role, header);
        self.push(BOOL, Op::Read(flag), [])
    }

    fn read(&mut self, role: Role, value: Value) -> Lift<NodeId> {
        let access = self.builder.temporary(role, value)?;
        Ok(self.push(self.type_of(value)?, Op::Read(access), []))
    }

    /// A header's phi, or a counter in memory, that is a function of the counters.
    fn index(&mut self, value: Value) -> Option<Int> {
        let (lifter, mut needs) = (&mut *self.builder.lifter, Needs::new());
        let is_counter = lifter.region.carrier(value).is_some() || lifter.invariants.stepped_cell(value).is_some();
        (is_counter && matches!(value.kind(), Kind::Int(_))).then_some(())?;
        let index = lifter.number(value, self.site.scope, &mut needs).ok()?.value;
        let is_plain =
            !index.mentions(&is_base) && crate::coefficients::weight(&index) <= i128::from(tessel_model::PARAM_LIMIT);
        is_plain.then(|| lifter.commit(needs, &self.site, self.origin))?;
        Some(index)
    }

    /// Whether a value is computed from counters and invariants alone, by operations that cannot trap.
    fn is_index_arithmetic(&mut self, value: Value, seen: &mut HashSet<Value>) -> bool {
        let value = self.builder.lifter.invariants.resolve(value);
        if self.builder.lifter.invariants.is_invariant(value) || !seen.insert(value) {
            return true;
        }
        if value.is(Opcode::Phi) || value.is(Opcode::Load) {
            return self.index(value).is_some();
        }
        matches!(value.kind(), Kind::Int(_))
            && seen.len() < 32
            && value.is_speculatable()
            && value.operands().into_iter().all(|operand| self.is_index_arithmetic(operand, seen))
    }

    /// The phi whose carrier holds a value here: its own until its loop's end, and its next one after the loop.
    fn carrier_holding(&mut self, value: Value) -> Option<Value> {
        let (region, slot) = (self.builder.lifter.region, self.site.slot);
        if region.carrier(value).is_some_and(|header| slot <= self.builder.carrier_slot(value, header)) {
            return Some(value);
        }
        let has_ended = |&header: &BlockId| !region.around(self.site.scope).any(|open| open == header);
        let ended: Vec<_> = region.around(self.builder.lifter.scope_of(value)).take_while(has_ended).collect();
        let mut phis = ended.into_iter().rev().flat_map(|header| {
            let latch = match (&region.back_edges(header)[..], &region.loop_at(header).exits[..]) {
                (&[back], [(exit, _)]) if back.0 == exit.0 => Some(back),
                _ => None,
            };
            region.cfg.block(header).phis().filter_map(move |phi| Some((phi, region.incoming(phi, latch?))))
        });
        let invariants = &self.builder.lifter.invariants;
        let (phi, _) = phis.find(|&(phi, next)| invariants.resolve(next) == value && invariants.resolve(phi) == phi)?;
        self.index(phi).is_none().then_some(phi)
    }

    fn has_run(&self, value: Value) -> bool {
        let own = self.builder.lifter.site(value);
        own.scope == self.site.scope && self.certain.as_ref().is_some_and(|certain| certain.implies(&own.path))
    }

    /// Whether all of a value's operations that could be seen, or take long, have run in the original by now.
    fn is_safe(&self, value: Value, seen: &mut HashSet<Value>) -> bool {
        let lifter = &self.builder.lifter;
        let value = lifter.invariants.resolve(value);
        if lifter.invariants.is_invariant(value)
            || lifter.scope_of(value) != self.site.scope
            || self.has_run(value)
            || !seen.insert(value)
        {
            return true;
        }
        value.is(Opcode::Phi)
            || (!value.is(Opcode::Load)
                && is_cheap_and_unseen(value)
                && value.operands().into_iter().all(|operand| self.is_safe(operand, seen)))
    }

    fn may_recompute(&mut self, value: Value) -> Lift<bool> {
        let (region, own) = (self.builder.lifter.region, self.builder.lifter.site(value));
        if own.scope != self.site.scope || region.carrier(value).is_some() || !self.is_safe(value, &mut HashSet::new())
        {
            return Ok(false);
        }
        if let Some((load, _)) = loaded_lane(value) {
            return Ok(!self.is_overwritten(load, self.builder.lifter.site(load).slot)?);
        }
        let is_possible = match value.opcode() {
            Some(Opcode::Load) => {
                let is_branched = matches!(self.builder.lifter.pointers(value)?, Pointers::OneOf(..));
                return Ok(!is_branched && !self.is_overwritten(value, own.slot)?);
            }
            Some(Opcode::SExt | Opcode::ZExt | Opcode::Freeze) if value.operand(0).is(Opcode::Load) => return Ok(true),
            Some(Opcode::Phi) => {
                let arms =
                    self.builder.lifter.arms(value, &region.entering(region.home(value).expect("a phi of the region")));
                self.has_run(value) && arms.iter().any(|arm| self.builder.lifter.depends_on_data(&arm.1))
            }
            Some(Opcode::Call) if crate::detect::screen::effects(value) == Effects::Errno => {
                !self.builder.errno_is_ordered && own.path.implies(&self.site.path)
            }
            _ => true,
        };
        if !is_possible || self.builder.shared.contains(&value) {
            return Ok(false);
        }
        Ok(*self.builder.owners.entry(value).or_insert(self.site.slot) == self.site.slot)
    }

    /// Whether a store between a load and this statement may change what the load would give.
    fn is_overwritten(&mut self, load: Value, slot: usize) -> Lift<bool> {
        let pointers = self.builder.lifter.pointers(load)?;
        Ok(pointers.all().iter().any(|pointer| self.is_stored_to(pointer, load, slot)))
    }

    fn is_stored_to(&self, pointer: &Int, load: Value, slot: usize) -> bool {
        let lifter = &*self.builder.lifter;
        let objects = lifter.objects(pointer);
        let clobbers = |(write, target): &(Value, Int)| {
            let site = lifter.site(*write);
            let distance = (target.clone() - pointer)
                .as_constant()
                .filter(|_| write.is(Opcode::Store) && site.scope == self.site.scope);
            (slot..self.site.slot).contains(&site.slot)
                && lifter.objects(target).iter().any(|object| objects.contains(object))
                && distance.is_none_or(|distance| -bytes(write.operand(0)) < distance && distance < bytes(load))
        };
        self.builder.writes.iter().any(clobbers)
    }

    pub fn load(&mut self, load: Value, ty: Type) -> Lift<NodeId> {
        let pointers = self.builder.lifter.pointers(load)?;
        if let Pointers::Gathered(base) = pointers {
            return self.gather(load, base, ty);
        }
        let mut reads = Vec::new();
        for pointer in pointers.all() {
            let cell = self.builder.memory(pointer, load, load)?;
            reads.push(self.push(ty, Op::Read(cell), []));
        }
        assert!(!matches!(pointers, Pointers::OneOf(..)), "such a load has statements of its own");
        let Pointers::Either(test, _) = pointers else { return Ok(reads[0]) };
        let test = self.node(test)?;
        Ok(self.push(ty, Op::Apply(Operator::Select), [test, reads[0], reads[1]]))
    }

    pub fn lane(&mut self, value: Value, ty: Type) -> Lift<Access> {
        let (load, lane) = loaded_lane(value).expect("a lane of a load");
        if self.is_overwritten(load, self.builder.lifter.site(load).slot)? {
            return Err(Obstacle::Type(load.type_name()).at(load).into());
        }
        let pointer = self.builder.lifter.pointer(load, 0)? + lane * ty.bytes() as i64;
        Ok(self.builder.cell_at(&pointer, ty, load.alignment()))
    }

    pub fn phi(&mut self, phi: Value) -> Lift<NodeId> {
        let region = self.builder.lifter.region;
        let arms = self.builder.lifter.arms(phi, &region.entering(region.home(phi).expect("a phi of the region")));
        self.selection(phi, &arms)
    }

    /// A choice among a phi's values. A routine for complex numbers is called only where its result is chosen.
    fn selection(&mut self, phi: Value, arms: &[(Value, Path)]) -> Lift<NodeId> {
        let mut arms = arms.to_vec();
        arms.sort_by_key(|arm| (complex_part(arm.0).is_some(), std::cmp::Reverse(arm.1.0.len())));
        let (ty, mut chosen) = (self.type_of(phi)?, self.node(arms[0].0)?);
        for (value, path) in &arms[1..] {
            let taken = self.taken(path)?;
            chosen = match complex_part(*value) {
                Some((call, part)) => self.rare_call(call, Some(part), [taken, chosen], ty)?,
                None => {
                    let value = self.node(*value)?;
                    self.push(ty, Op::Apply(Operator::Select), [taken, value, chosen])
                }
            };
        }
        Ok(chosen)
    }

    fn taken(&mut self, path: &Path) -> Lift<NodeId> {
        let mut ways = Vec::new();
        for way in &path.0 {
            let literals = way.iter().map(|&literal| self.literal(literal)).collect::<Lift<_>>()?;
            ways.push(self.join(literals, false));
        }
        Ok(self.join(ways, true))
    }

    fn literal(&mut self, (choice, outcome): Literal) -> Lift<NodeId> {
        let region = self.builder.lifter.region;
        let holds = match (self.builder.lifter.choice(choice), choice) {
            (Ok((holds, _)), _) => self.condition(&holds),
            (_, Choice::Branch(block)) => {
                self.node(region.terminator(block).condition().expect("a conditional branch"))?
            }
            (_, Choice::Case(block, case)) => {
                let switch = region.terminator(block);
                let operands = [self.node(switch.operand(0))?, self.node(switch.cases()[case].0)?];
                self.push(BOOL, Op::Apply(Operator::ICmp(IntTest::Eq)), operands)
            }
            (_, Choice::Exit(header, exit)) if self.builder.lifter.running(Some(header)).is_some() => {
                self.flag(Role::Left(exit), header)
            }
            (_, Choice::Exit(header, _)) => return Err(Obstacle::EarlyExit.at(region.terminator(header)).into()),
        };
        Ok(if outcome { holds } else { self.not(holds) })
    }

    fn not(&mut self, holds: NodeId) -> NodeId {
        let one = self.push(BOOL, Op::Constant(1), []);
        self.push(BOOL, Op::Apply(Operator::Xor), [holds, one])
    }

    fn condition(&mut self, cond: &Cond) -> NodeId {
        let (value, test) = match cond {
            Cond::NonNegative(value) => (value, IntTest::Sge),
            Cond::Zero(value) => (value, IntTest::Eq),
            Cond::All(parts) | Cond::Any(parts) => {
                let parts = parts.iter().map(|part| self.condition(part)).collect();
                return self.join(parts, matches!(cond, Cond::Any(_)));
            }
        };
        let operands = [Op::Index(value.clone()), Op::Constant(0)].map(|op| self.push(Type::Int(64), op, []));
        self.push(BOOL, Op::Apply(Operator::ICmp(test)), operands)
    }

    /// A conjunction, or a disjunction if `any`. It is made of selections, because a later part may be poison.
    fn join(&mut self, parts: Vec<NodeId>, any: bool) -> NodeId {
        let (decided, empty) =
            (self.push(BOOL, Op::Constant(any.into()), []), self.push(BOOL, Op::Constant((!any).into()), []));
        let pair =
            |a, b| self.push(BOOL, Op::Apply(Operator::Select), if any { [a, decided, b] } else { [a, b, decided] });
        parts.into_iter().reduce(pair).unwrap_or(empty)
    }
}
