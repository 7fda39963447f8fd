//! A product that skips zeros, on data that has a few: finds the operands that the guard must look at, to show that
//! the skipped terms would change nothing.

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::Cond;

use super::Lifter;
use super::statements::{Body, Cell};
use crate::guard::Tolerance;
use crate::polynomial::varies;

impl Lifter<'_> {
    /// For a box of three loops whose only effect is `c += a * b`, with a test of `a` around the innermost.
    pub(super) fn tolerance(&mut self, body: &Body) -> Option<Tolerance> {
        let (&[(block, _)], &[store], [scan]) = (&self.facts()[..], &self.region.writes[..], &self.guard.scans[..])
        else {
            return None;
        };
        let (test, tested_loops) = (self.region.terminator(block).condition()?, scan.loops.len());
        let mut effects = body
            .drafts
            .iter()
            .filter(|draft| !matches!(body.cells.get(draft.statement.write.array.0), Some(Cell::Temporary(..))));
        let (Some(update), None) = (effects.next(), effects.next()) else { return None };
        let is_box = update.space.condition == Cond::TRUE
            && update.space.lasts.len() == 3
            && !update.space.lasts.iter().any(varies);
        let is_plain =
            update.statement.predicate.is_none() && body.drafts.iter().all(|draft| !draft.statement.value.may_trap());
        let is_for_zero = test.is(Opcode::FCmp) && test.operand(1).is_null();
        (is_box && is_plain && is_for_zero && tested_loops == 2 && self.region.depth(self.scope_of(test)) == 2)
            .then_some(())?;

        let (sum, factors) = product_added(store.operand(0))?;
        // Where the store might be to its cell, LLVM loads the tested value again. The guard tests that it is not.
        let is_tested = |value: Value| {
            let tested = test.operand(0);
            value == tested
                || (value.is(Opcode::Load)
                    && tested.is(Opcode::Load)
                    && value.kind() == tested.kind()
                    && value.operand(0) == tested.operand(0))
        };
        let is_zero_if_skipped = |factor: Value| {
            let scales =
                |at: u32| is_tested(factor.operand(at)) && self.invariants.is_invariant(factor.operand(1 - at));
            is_tested(factor) || (factor.is(Opcode::FMul) && (scales(0) || scales(1)))
        };
        let skipped = factors.iter().position(|&factor| is_zero_if_skipped(factor))?;
        let is_in_place = sum.is(Opcode::Load) && sum.block() == store.block() && sum.operand(0) == store.operand(1);
        let mut scan_of = |factor: Value| {
            let steps = self.steps_of(factor).filter(|_| !self.invariants.is_invariant(factor))?;
            let [load] = steps.iter().copied().filter(|step| step.is(Opcode::Load)).collect::<Vec<_>>()[..] else {
                return None;
            };
            self.scan_of_cells(load, steps)
        };
        let factors = [scan_of(factors[skipped])?, scan_of(factors[1 - skipped])?];
        let sum = is_in_place.then(|| self.scan_of_cells(sum, vec![sum]))??;
        // A pass with all three loops would cost as much as the nest.
        Some(Tolerance { factors, sum }).filter(|tolerance| tolerance.scans().all(|scan| scan.loops.len() <= 2))
    }
}

/// The `c`, `a` and `b` of `c + a * b` or `c - a * b`, in floats.
fn product_added(value: Value) -> Option<(Value, [Value; 2])> {
    let unsigned = |factor: Value| if factor.is(Opcode::FNeg) { factor.operand(0) } else { factor };
    let factors = |product: Value| [0, 1].map(|at| unsigned(product.operand(at)));
    let added = |sum: u32| {
        value.operand(1 - sum).is(Opcode::FMul).then(|| (value.operand(sum), factors(value.operand(1 - sum))))
    };
    match value.opcode().filter(|_| matches!(value.kind(), Kind::F32 | Kind::F64))? {
        Opcode::Call if value.callee_name()? == "llvm.fmuladd" => Some((value.operand(2), factors(value))),
        Opcode::FAdd => added(0).or_else(|| added(1)),
        Opcode::FSub => added(0),
        _ => None,
    }
}
