//! Which values a SCoP does not change, and which of them are equal.
//!
//! The numbering is optimistic. A load from a fixed address counts as fixed, because the guard tests that no store
//! reaches it, and a loop's phi counts as its first value until its latch shows otherwise.

use std::collections::{HashMap, HashSet};

use inkwell::IntPredicate;
use tessel_llvm::ir::{self, Effects, Kind, Opcode, Value};

use crate::detect::screen::{self, Life, Transfer, bytes};
use crate::detect::steers;
use crate::region::{Edge, Region};

pub struct Invariants<'a> {
    pub(super) region: &'a Region<'a>,
    /// For an invariant instruction, the first of its equals; for a phi with one value, or a load of what the region
    /// has just stored, that value.
    pub equal: HashMap<Value, Value>,
    /// An instruction that stands for an earlier value, if the guard finds them equal.
    pub reloads: Vec<(Value, Value)>,
    varying: HashSet<Value>,
    /// The pointers and integers that were loaded shortly before the SCoP, and not stored to since.
    earlier: Vec<Value>,
}

/// A pointer as an object and, if it is constant, an offset.
type Root = (Value, Option<i64>);

impl<'a> Invariants<'a> {
    /// `pinned` instructions stay where they are.
    pub fn of(region: &'a Region<'a>, pinned: &HashSet<Value>) -> Self {
        let mut all =
            Self { region, equal: HashMap::new(), reloads: Vec::new(), varying: pinned.clone(), earlier: Vec::new() };
        all.earlier = all.earlier_loads();
        loop {
            let known = all.reloads.len();
            all.number();
            let mut varying = all.check_loops();
            if varying.is_empty() {
                varying = all.overwritten_loads();
            }
            if !varying.is_empty() {
                all.varying.extend(varying);
                all.reloads.clear();
            } else if all.reloads.len() == known {
                return all;
            }
        }
    }

    pub fn resolve(&self, value: Value) -> Value {
        self.equal.get(&value).copied().unwrap_or(value)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        let value = self.resolve(value);
        self.region.slot(value).is_none() || self.equal.contains_key(&value)
    }

    /// Whether a load is from a fixed address, but the region may store there.
    pub fn is_overwritten(&self, load: Value) -> bool {
        self.varying.contains(&load)
    }

    fn number(&mut self) {
        self.equal.clear();
        let mut seen: HashMap<Vec<Value>, Vec<Value>> = HashMap::new();
        for &value in &self.region.instructions {
            let is_integer_load = value.is(Opcode::Load) && matches!(value.kind(), Kind::Int(32 | 64));
            let first = if self.varying.contains(&value) {
                is_integer_load.then(|| self.stored_value(value)).flatten().map(|stored| self.resolve(stored))
            } else if value.is(Opcode::Phi) {
                self.number_phi(value)
            } else if is_pure(value) && value.operands().into_iter().all(|operand| self.is_invariant(operand)) {
                let twins = seen.entry(value.operands().into_iter().map(|operand| self.resolve(operand)).collect());
                let twins = twins.or_default();
                let twin = twins.iter().copied().find(|&twin| twin.is_same_operation(value));
                twins.extend(twin.is_none().then_some(value));
                Some(if let Some(twin) = twin { self.resolve(twin) } else { self.reloaded(value) })
            } else {
                None
            };
            self.equal.extend(first.map(|first| (value, first)));
        }
    }

    fn reloaded(&mut self, value: Value) -> Value {
        let is_twin = |load: &&Value| {
            value.is(Opcode::Load)
                && load.kind() == value.kind()
                && self.is_same_address(load.operand(0), value.operand(0))
        };
        if let Some(&earlier) =
            self.earlier.iter().find(is_twin).filter(|_| self.reloads.iter().all(|pair| pair.0 != value))
        {
            self.assume_equal(value, earlier);
        }
        self.reloads.iter().find(|pair| pair.0 == value).map_or(value, |pair| self.resolve(pair.1))
    }

    fn earlier_loads(&self) -> Vec<Value> {
        const MOST_INSTRUCTIONS: usize = 300;
        let cfg = self.region.cfg;
        let above = std::iter::successors(cfg.dominator(self.region.nests[0]), |&block| cfg.dominator(block));
        let backwards = above.flat_map(|block| cfg.block(block).instructions().collect::<Vec<_>>().into_iter().rev());
        let (mut loads, mut stored) = (Vec::new(), Vec::new());
        for value in backwards.take(MOST_INSTRUCTIONS).take_while(|&value| screen::instruction(value).is_ok()) {
            if value.is(Opcode::Store) || Transfer::of(value).is_some() {
                stored.push(self.root(value.operand(value.is(Opcode::Store).into())).0);
            } else if value.is(Opcode::Load) && matches!(value.kind(), Kind::Pointer | Kind::Int(32 | 64)) {
                let (object, offset) = self.root(value.operand(0));
                loads.extend((offset.is_some() && !stored.contains(&object)).then_some(value));
            }
        }
        loads
    }

    fn values_on(&self, phi: Value, edges: &[Edge]) -> Vec<Value> {
        edges.iter().map(|&edge| self.resolve(self.region.incoming(phi, edge))).collect()
    }

    fn number_phi(&mut self, phi: Value) -> Option<Value> {
        let block = self.region.home(phi).expect("a phi of the region");
        let values = self.values_on(phi, &self.region.entering(block));
        let first = *values.iter().min_by_key(|&&value| self.region.slot(value))?;
        if values.iter().all(|&value| value == first) {
            return Some(first);
        }
        if block == self.region.nests[0] {
            return Some(phi);
        }
        let all_reload = values.iter().all(|&value| value == first || self.may_reload(value, first, false));
        all_reload.then(|| {
            values.into_iter().for_each(|value| self.assume_equal(value, first));
            first
        })
    }

    /// The phis of headers that turn out to change.
    fn check_loops(&mut self) -> Vec<Value> {
        let mut varying = Vec::new();
        for header in self.region.loops.iter().map(|known| known.header) {
            for phi in self.region.cfg.block(header).phis() {
                let Some(&first) = self.equal.get(&phi) else { continue };
                for next in self.values_on(phi, &self.region.back_edges(header)) {
                    if next == first || self.may_reload(next, first, true) {
                        self.assume_equal(next, first);
                    } else if self.is_swapped_length(phi, [first, next]) {
                        let is_later = self.region.slot(next) >= self.region.slot(first);
                        self.assume_equal(if is_later { next } else { first }, if is_later { first } else { next });
                    } else {
                        varying.push(phi);
                    }
                }
            }
        }
        varying
    }

    /// Whether a phi is a length that checks indices and trades places with another. They are expected to be equal.
    fn is_swapped_length(&self, phi: Value, values: [Value; 2]) -> bool {
        let is_sibling = |(next, _): &(Value, _)| next.is(Opcode::Phi) && next.block() == phi.block();
        let limits = |user: Value| user.int_predicate() == Some(IntPredicate::ULT) && user.operand(1) == phi;
        phi.kind() == Kind::Int(ir::pointer_bits(self.region.survey.function))
            && values
                .iter()
                .all(|&value| !value.is_constant() && self.is_invariant(value) && self.region.carrier(value).is_none())
            && phi.incoming().iter().any(is_sibling)
            && phi.users().any(limits)
    }

    fn assume_equal(&mut self, later: Value, earlier: Value) {
        if later != earlier && !self.reloads.contains(&(later, earlier)) {
            self.reloads.push((later, earlier));
        }
    }

    /// Whether `later` looks like `earlier` loaded again, as GVN leaves a size that a store might overwrite.
    fn may_reload(&self, later: Value, earlier: Value, in_header: bool) -> bool {
        let fits = matches!(later.kind(), Kind::Pointer | Kind::Int(32 | 64))
            && self.region.slot(later) > self.region.slot(earlier)
            && self.is_invariant(later)
            && self.is_invariant(earlier)
            && self.is_loaded(later, 0)
            && !self.is_walked_from(later, earlier);
        match (later.opcode(), earlier.opcode()) {
            _ if !fits => false,
            (Some(Opcode::Load), Some(Opcode::Load)) => self.is_same_address(later.operand(0), earlier.operand(0)),
            (a, b) => {
                a == b
                    || (in_header && earlier.as_int().is_none_or(|size| size > 4) && steers(self.region.survey, later))
            }
        }
    }

    fn is_walked_from(&self, pointer: Value, start: Value) -> bool {
        let base = |pointer: &Value| Some(self.resolve(pointer.address(self.region.survey.function)?.base));
        std::iter::successors(base(&pointer), base).any(|base| base == start)
    }

    fn is_same_address(&self, a: Value, b: Value) -> bool {
        let ((a, at), (b, other)) = (self.root(a), self.root(b));
        let through_loads =
            a.is(Opcode::Load) && b.is(Opcode::Load) && self.is_same_address(a.operand(0), b.operand(0));
        at == other && (a == b || through_loads)
    }

    fn is_loaded(&self, value: Value, depth: usize) -> bool {
        let from_operand =
            || value.operands().into_iter().any(|operand| self.is_loaded(self.resolve(operand), depth + 1));
        self.region.slot(value).is_some() && (value.is(Opcode::Load) || (depth < 5 && from_operand()))
    }

    /// The invariant loads that the SCoP's own stores are likely to reach.
    fn overwritten_loads(&self) -> Vec<Value> {
        let mut stores: Vec<(Root, i64)> = Vec::new();
        let mut scoped = Vec::new();
        for &value in &self.region.instructions {
            if value.is(Opcode::Store) {
                stores.extend(self.roots(value.operand(1)).into_iter().map(|root| (root, bytes(value.operand(0)))));
            } else if Transfer::of(value).is_some() {
                stores.extend(self.roots(value.operand(0)).into_iter().map(|root| ((root.0, None), 0)));
            } else if let Some(Life::Starts(object) | Life::Ends(object)) = Life::of(value) {
                scoped.push(object);
            }
        }
        let is_overwritten = |&load: &Value| {
            let (object, offset) = self.root(load.operand(0));
            let reaches = |&((_, start), size): &(Root, i64)| match (offset, start) {
                (Some(offset), Some(start)) => {
                    start < offset.saturating_add(bytes(load)) && offset < start.saturating_add(size)
                }
                // A struct may hold its sizes next to its cells.
                _ => load.kind() != Kind::Pointer && !(offset.is_some() && self.steers(load)),
            };
            scoped.contains(&object) || stores.iter().filter(|store| store.0.0 == object).any(reaches)
        };
        let loads = self.region.instructions.iter().copied().filter(|&value| value.is(Opcode::Load));
        let is_hoisted = |load: &Value| self.equal.contains_key(load) && !self.varying.contains(load);
        loads.filter(is_hoisted).filter(is_overwritten).collect()
    }

    pub fn steers(&self, load: Value) -> bool {
        let mut twins = self.region.instructions.iter().filter(|&&other| self.resolve(other) == self.resolve(load));
        matches!(load.kind(), Kind::Int(_)) && twins.any(|&twin| steers(self.region.survey, twin))
    }

    pub fn root(&self, pointer: Value) -> Root {
        let (mut pointer, mut offset) = (self.resolve(pointer), Some(0_i64));
        while let Some(address) = pointer.address(self.region.survey.function) {
            offset = offset.filter(|_| address.terms.is_empty()).and_then(|sum| sum.checked_add(address.constant));
            pointer = self.resolve(address.base);
        }
        (pointer, offset)
    }

    /// The objects that a pointer may point into, through the phis of the region.
    pub fn roots(&self, pointer: Value) -> Vec<Root> {
        let mut found = vec![self.root(pointer)];
        let mut next = 0;
        while let Some(&(object, _)) = found.get(next) {
            next += 1;
            if object.is(Opcode::Phi) && !self.is_invariant(object) {
                for (value, _) in object.incoming() {
                    let root = (self.root(value).0, None);
                    if !found.contains(&root) {
                        found.push(root);
                    }
                }
            }
        }
        found
    }
}

fn is_pure(value: Value) -> bool {
    value.kind() != Kind::Void
        && !value.is(Opcode::Alloca)
        && (!value.is(Opcode::Call) || value.effects() == Effects::None)
}
