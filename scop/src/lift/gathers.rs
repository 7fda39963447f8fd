//! Loads whose addresses the data gives, from arrays that the nest does not write: `table[codes[k][j]]`.
//!
//! The model computes the address as the source does, and the load adds no dependence. Unless the table is known to be
//! another object, the guard tests that nothing written overlaps the cells that can be picked. Their range follows from
//! the types and masks in the subscript, from the ends of a position that is computed in floating point, or from the
//! least and the greatest index, which the guard finds in one pass.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int};
use tessel_model::{NodeId, Op, Operator, Storage, Type};

use super::arrays::Arrays;
use super::expressions::Writer;
use super::integers::{Needs, within};
use super::statements::Body;
use super::symbols::{intern, is_base};
use super::{Lift, Lifter, Site};
use crate::bindings::{Address, Definition};
use crate::coefficients::{times, weight};
use crate::detect::screen::bytes;
use crate::guard::{Extremes, Lookup, Range};
use crate::{Cause, Obstacle};

const ADDRESS: Type = Type::Int(64);
/// The most operations between an index and the address that it goes into.
const MOST_STEPS: usize = 10;

/// The least and the greatest value of an integer, read as signed.
type Interval = [Int; 2];

/// The terms `index * bytes` of an address, and its constant.
#[derive(Default)]
struct Offset {
    terms: Vec<(Value, i64)>,
    constant: i64,
}

impl Lifter<'_> {
    /// The base of a load that may be a gather.
    pub(super) fn table_of(&self, load: Value) -> Option<Value> {
        let base = self.invariants.root(load.operand(0)).0;
        let mut targets = self.region.writes.iter().map(|write| write.operand(u32::from(write.is(Opcode::Store))));
        let is_table = self.lessons.follows_data
            && self.pointer_bits == 64
            && matches!(load.kind(), Kind::Int(8 | 16 | 32 | 64) | Kind::F32 | Kind::F64)
            && i64::from(load.alignment()) >= bytes(load)
            && base.kind() == Kind::Pointer
            && self.invariants.is_invariant(base)
            && !targets.any(|target| self.invariants.roots(target).iter().any(|root| root.0 == base));
        is_table.then_some(base)
    }

    fn offset_of(&self, load: Value) -> Offset {
        let (mut pointer, mut offset) = (self.invariants.resolve(load.operand(0)), Offset::default());
        while let Some(address) = pointer.address(self.region.survey.function) {
            offset.terms.extend(address.terms);
            offset.constant = offset.constant.wrapping_add(address.constant);
            pointer = self.invariants.resolve(address.base);
        }
        offset
    }

    /// An index as a function of the counters, if it is one.
    fn regular(&mut self, index: Value, site: &Site, needs: &mut Needs) -> Option<Int> {
        let number = self.number(index, site.scope, needs).ok().filter(|number| !number.value.mentions(&is_base))?;
        let is_closed = !number.value.mentions(&|var| self.is_open(var));
        is_closed.then(|| self.as_signed(number, self.bits(index), None, needs))
    }

    /// The operations from the conversion of an integer to a float, if each keeps or reverses the order of its one
    /// varying operand, and has only one way to be rounded.
    fn monotone_chain(&self, mut value: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        const CALLS: [&str; 6] = ["fmuladd", "maxnum", "minnum", "floor", "ceil", "round"];
        let mut chain = vec![value];
        while !matches!(value.opcode()?, SIToFP | UIToFP) {
            let mut varying = value.operands().into_iter().filter(|&operand| !self.invariants.is_invariant(operand));
            let (operand, None) = (varying.next()?, varying.next()) else { return None };
            let is_monotone = match value.opcode()? {
                FAdd | FSub | FMul | FNeg | FPExt | FPTrunc => true,
                FDiv => operand == value.operand(0),
                Call => CALLS.contains(&value.callee_name()?.strip_prefix("llvm.")?),
                _ => false,
            };
            if !is_monotone || value.flags().contract || value.flags().reassoc || chain.len() == MOST_STEPS {
                return None;
            }
            value = operand;
            chain.insert(0, value);
        }
        Some(chain)
    }

    /// Gives the guard the range of each table that might overlap what the nest writes.
    pub(super) fn bound_gathers(&mut self, body: &Body, arrays: &Arrays) -> Lift<()> {
        let written = || arrays.groups.iter().filter(|group| group.written && group.storage != Storage::Temporary);
        for &load in &body.gathers {
            let base = self.table_of(load).expect("a gather has a table");
            if base.is_read_only() || written().all(|group| group.table.is_none() && group.base.is_distinct_from(base))
            {
                continue;
            }
            let lookup = self.lookup(load, base).filter(|_| written().all(|group| group.table.is_none()));
            self.guard.lookups.push(lookup.ok_or_else(|| Obstacle::Subscript(Cause::Loaded).at(load))?);
        }
        Ok(())
    }

    fn lookup(&mut self, load: Value, base: Value) -> Option<Lookup> {
        let (offset, site) = (self.offset_of(load), self.site(load));
        let mut bounds = Bounds { lifter: self, site, extremes: Vec::new(), holds: Cond::TRUE };
        let mut ends = [offset.constant, offset.constant.checked_add(bytes(load))?].map(Int::from);
        for (index, scale) in offset.terms {
            let term = scaled(bounds.of(index, 0)?, scale)?;
            ends = sum(ends, term)?;
        }
        let (Bounds { extremes, holds, .. }, [start, end]) = (bounds, ends);
        let (name, base) = (self.name_of(base).unwrap_or("a table".into()), Address { base, offset: 0.into() });
        Some(Lookup { extremes, holds, range: Range { name, base, rows: None, start, end, written: false } })
    }
}

impl Writer<'_, '_, '_> {
    /// The address is `base + data + regular`, where only the last part moves with the counters alone.
    pub(super) fn gather(&mut self, load: Value, base: Value, ty: Type) -> Lift<NodeId> {
        intern(&mut self.builder.body.gathers, load);
        let Offset { mut terms, constant } = self.builder.lifter.offset_of(load);
        let (mut address, mut regular) = (self.input(base)?, Int::default());
        while let Some((index, scale)) = terms.pop() {
            let (lifter, mut needs) = (&mut *self.builder.lifter, Needs::new());
            let term =
                lifter.regular(index, &self.site, &mut needs).and_then(|value| times(&value, &scale.into()).ok());
            if let Some(term) = term.filter(|term| weight(term) + weight(&regular) <= tessel_model::PARAM_LIMIT.into())
            {
                lifter.commit(needs, &self.site, load);
                regular = regular + term;
            } else if index.is(Opcode::Add)
                && (index.kind() == Kind::Int(64) || index.flags().no_signed_wrap)
                && terms.len() < MOST_STEPS
            {
                terms.extend(index.operands().into_iter().map(|part| (part, scale)));
            } else if index.is(Opcode::SExt) {
                terms.push((index.operand(0), scale));
            } else {
                let term = self.scaled_index(index, scale)?;
                address = self.push(ADDRESS, Op::Apply(Operator::Add), [address, term]);
            }
        }
        for (op, is_needed) in
            [(Op::Constant(constant as u64), constant != 0), (Op::Index(regular.clone()), regular != 0.into())]
        {
            if is_needed {
                let term = self.push(ADDRESS, op, []);
                address = self.push(ADDRESS, Op::Apply(Operator::Add), [address, term]);
            }
        }
        Ok(self.push(ty, Op::Gather, [address]))
    }

    fn scaled_index(&mut self, index: Value, scale: i64) -> Lift<NodeId> {
        let mut node = self.node(index)?;
        if self.expr[node].ty != ADDRESS {
            node = self.push(ADDRESS, Op::Apply(Operator::SExt), [node]);
        }
        let scale = self.push(ADDRESS, Op::Constant(scale as u64), []);
        Ok(self.push(ADDRESS, Op::Apply(Operator::Mul), [node, scale]))
    }
}

/// Interval arithmetic on the subscript of one gather.
struct Bounds<'l, 'a> {
    lifter: &'l mut Lifter<'a>,
    site: Site,
    extremes: Vec<Extremes>,
    /// What the intervals take for granted: no sum wraps, and factors are not negative.
    holds: Cond,
}

impl Bounds<'_, '_> {
    fn of(&mut self, value: Value, steps: usize) -> Option<Interval> {
        let (value, mut needs) = (self.lifter.invariants.resolve(value), Needs::new());
        if let Some(regular) = self.lifter.regular(value, &self.site, &mut needs) {
            self.lifter.commit(needs, &self.site, value);
            return self.over_iterations(&regular);
        }
        let (Kind::Int(bits @ 2..=64), true) = (value.kind(), steps < MOST_STEPS) else { return None };
        let (extremes, holds) = (self.extremes.len(), self.holds.clone());
        if let Some(found) = self.of_operation(value, steps + 1) {
            let [least, _] = within(&found[0], bits - 1);
            let [_, most] = within(&found[1], bits - 1);
            if least != Cond::FALSE && most != Cond::FALSE {
                self.holds = self.holds.clone() & least & most;
                return Some(found);
            }
        }
        self.extremes.truncate(extremes);
        self.holds = holds;
        (bits <= 16).then(|| [-(1 << (bits - 1)), (1 << (bits - 1)) - 1].map(Int::from))
    }

    fn over_iterations(&mut self, value: &Int) -> Option<Interval> {
        let space = self.lifter.space(&self.site).ok()?;
        let (least, downward) = self.lifter.extents.bound(&-value.clone(), &space).ok()?;
        let (most, upward) = self.lifter.extents.bound(value, &space).ok()?;
        self.holds = self.holds.clone() & downward & upward;
        Some([-least, most])
    }

    fn of_operation(&mut self, value: Value, steps: usize) -> Option<Interval> {
        use Opcode::*;
        let constant = value.operands().get(1).and_then(|operand| operand.as_int());
        let operand = |this: &mut Self, at| this.of(value.operand(at), steps);
        let up_to = |most: i64| Some([0.into(), most.into()]);
        match (value.opcode()?, constant) {
            (Load, _) => self.scanned(value, true),
            (ZExt, _) => {
                let (source, bits) = (value.operand(0), self.lifter.bits(value.operand(0)));
                let scanned = source.is(Load).then(|| self.scanned(source, false)).flatten();
                match scanned {
                    None if bits <= 16 => {
                        let is_small = |ends: &Interval| ends.iter().all(|end| matches!(end.as_constant(), Some(0..)));
                        operand(self, 0).filter(is_small).or(up_to((1 << bits) - 1))
                    }
                    None => operand(self, 0).map(|source| self.non_negative(source)),
                    scanned => scanned,
                }
            }
            (SExt | Trunc | Freeze, _) => operand(self, 0),
            (And, Some(mask @ 0..=0xffff_ffff)) => up_to(mask),
            (URem, Some(divisor @ 1..=0xffff_ffff)) => up_to(divisor - 1),
            (LShr, Some(shift @ 1..)) if (1..=16).contains(&(i64::from(self.lifter.bits(value)) - shift)) => {
                up_to((1 << (i64::from(self.lifter.bits(value)) - shift)) - 1)
            }
            (AShr, Some(shift @ 0..=40)) => Some(operand(self, 0)?.map(|end| end.floor_div(1 << shift))),
            (Shl, Some(shift @ 0..=40)) => scaled(operand(self, 0)?, 1 << shift),
            (Mul, Some(factor)) => scaled(operand(self, 0)?, factor),
            (Mul, None) => {
                let [a, b] = [operand(self, 0)?, operand(self, 1)?].map(|factor| self.non_negative(factor));
                Some([times(&a[0], &b[0]).ok()?, times(&a[1], &b[1]).ok()?])
            }
            (Add, _) => sum(operand(self, 0)?, operand(self, 1)?),
            (Or, _) if value.flags().disjoint => sum(operand(self, 0)?, operand(self, 1)?),
            (Sub, _) => sum(operand(self, 0)?, scaled(operand(self, 1)?, -1)?),
            (Select, _) => {
                let ([a, b], [c, d]) = (operand(self, 1)?, operand(self, 2)?);
                Some([Int::minimum([a, c]), Int::maximum([b, d])])
            }
            (Call, _) => self.clamped(value, steps).or_else(|| self.extreme(value, steps)),
            (FPToSI | FPToUI, _) => self.sampled(value),
            _ => None,
        }
    }

    fn non_negative(&mut self, interval: Interval) -> Interval {
        self.holds = self.holds.clone() & interval[0].clone().at_least(0);
        interval
    }

    /// `min(max(x, low), high)` in either order, whatever `x` is.
    fn clamped(&mut self, call: Value, steps: usize) -> Option<Interval> {
        let (name, inner) = (call.callee_name()?, call.operand(0));
        let names = (name.as_str(), inner.callee_name().unwrap_or_default());
        let (low, high) = match (names.0, names.1.as_str()) {
            ("llvm.umin", _) => {
                return self.of(call.operand(1), steps).map(|high| [0.into(), self.non_negative(high)[1].clone()]);
            }
            ("llvm.smin", "llvm.smax") => (inner.operand(1), call.operand(1)),
            ("llvm.smax", "llvm.smin") => (call.operand(1), inner.operand(1)),
            _ => return None,
        };
        let ([a, b], [c, d]) = (self.of(low, steps)?, self.of(high, steps)?);
        Some([Int::minimum([a, c]), Int::maximum([b, d])])
    }

    fn extreme(&mut self, call: Value, steps: usize) -> Option<Interval> {
        let pick: fn([Int; 2]) -> Int = match call.callee_name()?.as_str() {
            "llvm.smin" => |both| Int::minimum(both),
            "llvm.smax" => |both| Int::maximum(both),
            _ => return None,
        };
        let ([a, b], [c, d]) = (self.of(call.operand(0), steps)?, self.of(call.operand(1), steps)?);
        Some([pick([a, c]), pick([b, d])])
    }

    /// A position such as `(int)((x + 0.5f) * step)`, which has its extremes at the ends of the counter's range.
    fn sampled(&mut self, conversion: Value) -> Option<Interval> {
        let (chain, site) = (self.lifter.monotone_chain(conversion.operand(0))?, self.lifter.site(conversion));
        let mut needs = Needs::new();
        let integer = self.lifter.regular(chain[0].operand(0), &site, &mut needs)?;
        // The source computes both ends, so the guard raises no exception of its own.
        if self.lifter.is_predicated(&site) || self.lifter.reached(&site) != Cond::TRUE {
            return None;
        }
        self.lifter.commit(needs, &site, conversion);
        let ends = self.over_iterations(&integer)?;
        let ends = if chain[0].is(Opcode::UIToFP) { self.non_negative(ends) } else { ends };
        let ends =
            ends.map(|integer| self.lifter.symbols.param(Definition::Converted { chain: chain.clone(), integer }));
        Some([Int::minimum(ends.clone()), Int::maximum(ends)])
    }

    /// The extremes of an array of indices, if a pass over it has a loop less than the gather.
    fn scanned(&mut self, load: Value, signed: bool) -> Option<Interval> {
        let lifter = &mut *self.lifter;
        let scan = lifter.scan_of_indices(load)?;
        if scan.loops.len() >= lifter.region.depth(self.site.scope) {
            return None;
        }
        let symbols = [false, true]
            .map(|is_greatest| intern(&mut lifter.symbols.params, Definition::Extreme { load, signed, is_greatest }));
        self.extremes.push(Extremes { scan, signed, symbols });
        Some(symbols.map(Int::param))
    }
}

fn scaled([least, most]: Interval, factor: i64) -> Option<Interval> {
    let ends = if factor < 0 { [most, least] } else { [least, most] };
    Some([times(&ends[0], &factor.into()).ok()?, times(&ends[1], &factor.into()).ok()?])
}

fn sum([a, b]: Interval, [c, d]: Interval) -> Option<Interval> {
    let fits = [&a, &b, &c, &d].into_iter().map(weight).sum::<i128>() <= crate::coefficients::MOST_WEIGHT;
    fits.then(|| [a + c, b + d])
}
