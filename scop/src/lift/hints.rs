//! What the source's own arithmetic says about strides. Hints only steer guesses; the guard tests the outcome.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Atom, Int, Var};

use super::arrays::{Group, Use};
use super::statements::{Body, Origin};
use super::symbols::intern;
use super::{Halt, Lift, Lifter};
use crate::bindings::Definition;
use crate::polynomial::{self, gcd};

/// The most instructions that are followed from a product to the addresses that it goes into.
const MOST_VISITS: usize = 48;

/// Something that the source multiplies a counter by.
#[derive(Clone, PartialEq, Eq)]
pub struct Hint {
    pub factor: Int,
    pub product: Value,
}

impl Lifter<'_> {
    /// Learns that a stride is the span between two bounds, as in Fortran's `a(lo:hi, *)`. The next attempt writes
    /// `hi` as `lo` plus a parameter, which is a size like any other.
    pub(super) fn learn_spans(&mut self) -> Lift<()> {
        let known = self.lessons.spans.len();
        for hint in &self.hints {
            let bound = |term: (&Atom, i64)| match term.0 {
                &Atom::Var(Var::Param(index)) => match self.symbols.params[index] {
                    Definition::Value { value, signed: true } => Some((term.1, value)),
                    _ => None,
                },
                _ => None,
            };
            let Some(mut bounds) = hint.factor.terms().map(bound).collect::<Option<Vec<_>>>() else { continue };
            bounds.sort_by_key(|bound| bound.0);
            if let [(down, low), (up, high)] = bounds[..]
                && up == -down
                && !self.lessons.spans.iter().any(|span| span.contains(&high) || span[1] == low)
            {
                self.lessons.spans.push([low, high]);
            }
        }
        if self.lessons.spans.len() > known { Err(Halt::Again) } else { Ok(()) }
    }

    /// An invariant integer as a parameter, or as the lower end of its span plus the span.
    pub(super) fn parameter(&mut self, value: Value) -> Int {
        if let Some(&(_, step)) = self.lessons.steps.iter().find(|known| known.0 == value) {
            return step.into();
        }
        let is_same_cell = |size: &&Value| {
            value.is(Opcode::Load) && size.operand(0) == value.operand(0) && size.kind() == value.kind()
        };
        let is_outside = |value| self.region.slot(value).is_none();
        if let Some(&size) =
            self.lessons.reloaded.iter().find(is_same_cell).filter(|&&size| size != value && is_outside(size))
        {
            intern(&mut self.reloads, (value, size));
            return self.parameter(size);
        }
        let own = self.symbols.param(Definition::Value { value, signed: true });
        let Some(&[low, _]) = self.lessons.spans.iter().find(|span| span[1] == value) else { return own };
        let low = self.symbols.param(Definition::Value { value: low, signed: true });
        self.symbols.param(Definition::Computed(own - &low)) + low
    }

    /// The factors that may be strides of the array at `base`. LLVM spells the diagonal `a(j, j)` as `j*(n + 1)`,
    /// so of two factors one apart that both go into this array's addresses, only the plainer counts.
    pub(super) fn stride_hints(&self, base: Option<Value>) -> Vec<Int> {
        let is_own = |hint: &&Hint| base.is_some_and(|base| self.goes_into(hint.product, base));
        let is_diagonal_of = |slanted: &Int, plain: &Int| {
            matches!((slanted.clone() - plain).as_constant(), Some(-1 | 1))
                && slanted.as_constant().is_none()
                && plain.constant().abs() < slanted.constant().abs()
        };
        let has_neighbour = self.hints.iter().any(|a| self.hints.iter().any(|b| is_diagonal_of(&a.factor, &b.factor)));
        let own: Vec<_> = self.hints.iter().filter(|_| has_neighbour).filter(is_own).map(|hint| &hint.factor).collect();
        let is_diagonal = |factor: &Int| own.contains(&factor) && own.iter().any(|plain| is_diagonal_of(factor, plain));
        let mut factors = Vec::new();
        for hint in self.hints.iter().filter(|hint| !is_diagonal(&hint.factor)) {
            intern(&mut factors, hint.factor.clone());
        }
        factors
    }

    fn goes_into(&self, product: Value, base: Value) -> bool {
        let (mut values, mut next) = (vec![product], 0);
        while let Some(&value) = values.get(next).filter(|_| next < MOST_VISITS) {
            next += 1;
            if value.kind() == Kind::Pointer && self.invariants.root(value).0 == base {
                return true;
            } else if matches!(value.kind(), Kind::Int(_)) {
                value.users().filter(|user| !user.is(Opcode::Load)).for_each(|user| _ = intern(&mut values, user));
            }
        }
        false
    }

    /// An access's offset as it would be if each of the source's counters advanced by 1. The step of a loop over
    /// blocks, or of an unrolled one, is no part of a stride.
    pub(super) fn in_single_steps(&self, group: &Group, access: &Use, body: &Body) -> Int {
        let Some(parts) = polynomial::split(&access.offset) else { return access.offset.clone() };
        let loops = &body.drafts[access.draft].statement.loops;
        // In `for (i = 0; i < end; i += 64) for (j = 0; j < 64; j++) a[i + j]`, the step is all there is of a row.
        let is_walk = parts.varying.len() <= 2 && body.periods.is_empty();
        let mut offset = parts.rest;
        for (atom, coefficient) in parts.varying {
            let step = match atom {
                Atom::Var(Var::Counter(depth)) => self.source_step(body.loops[loops[depth].0], depth, body),
                _ => 1,
            };
            let is_whole = polynomial::content(&coefficient) % step.saturating_mul(group.size()) == 0;
            let is_blocked = || access.space.lasts.iter().any(|last| Self::clips(last, &atom));
            let keeps_step = !is_whole || (is_walk && coefficient.as_constant().is_some() && !is_blocked());
            offset = offset + if keeps_step { coefficient } else { coefficient.floor_div(step) } * atom;
        }
        offset
    }

    /// Whether a loop's last iteration is a `min` that depends on a counter, as that of a last, partial block is.
    fn clips(last: &Int, counter: &Atom) -> bool {
        matches!(counter, &Atom::Var(var) if last.uses(var) && !last.is_linear())
    }

    /// The greatest common divisor of the constant steps by which a loop's integers go up.
    fn source_step(&self, origin: Origin, depth: usize, body: &Body) -> i64 {
        let Origin::Loop(header) = origin else { return 1 };
        let integers = self.region.cfg.block(header).phis().filter(|phi| matches!(phi.kind(), Kind::Int(_)));
        let numbers = integers.filter_map(|phi| self.memo.numbers.get(&phi)?.as_ref().ok());
        let steps = numbers.map(|number| number.0.value.coefficient(Var::Counter(depth)));
        steps.filter(|&step| step > 0).fold(0, gcd).max(1) * body.periods.get(&header).copied().unwrap_or(1)
    }
}
