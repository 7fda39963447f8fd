//! A counter divided by a size that is known only at run time. That is not affine, but each of its usual forms is:
//!
//! | Source | Model |
//! |---|---|
//! | `(len - 1 - column) / width`, the length of a `step_by` | The same in all iterations, as the guard tests |
//! | `b = i / T, t = i % T`, used as `b*T + t`, as under `collapse(2)` | The quotient cancels |
//! | `group = o / each` | Two loops, over the groups and within one. The guard tests that all groups are whole. |

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};

use super::extent::Space;
use super::integers::{Affine, Need, Needs, Number, as_var, require};
use super::loops::Last;
use super::statements::Body;
use super::symbols::is_base;
use super::{Halt, Lift, Lifter, Site};
use crate::bindings::Definition;
use crate::coefficients::{replaced, times};
use crate::guard::Reason;
use crate::polynomial::{self, non_negative, varies};
use crate::{Cause, Obstacle};

/// A quotient that stands in polynomials as if it were a parameter, until it cancels.
pub struct Open {
    pub var: Var,
    division: Value,
    dividend: Int,
    divisor: Int,
}

impl Lifter<'_> {
    /// A quotient or a remainder whose divisor is invariant and no constant.
    pub(super) fn by_size(&mut self, division: Value, needs: &mut Needs) -> Affine<Number> {
        let is_signed = matches!(division.opcode(), Some(Opcode::SDiv | Opcode::SRem));
        let is_remainder = matches!(division.opcode(), Some(Opcode::SRem | Opcode::URem));
        let mut own = Needs::new();
        let (dividend, divisor) = (self.divided(division, 0, &mut own)?, self.divided(division, 1, &mut own)?);
        let quotient = if let Some(group) = self.group_of(division, &dividend, &divisor) {
            group
        } else if is_remainder && !self.lessons.divided.contains(&division.operands()) {
            return self.wrapped(division, needs);
        } else if !varies(&dividend) || dividend.terms().all(|term| term.1 < 0 || !varies(&term.0.clone().into())) {
            self.steady(division, &dividend, &divisor, &mut own)?
        } else {
            self.open(division, &dividend, &divisor)?
        };
        require(&mut own, Need::new(non_negative(dividend.clone()), Reason::NoWrap));
        require(&mut own, Need::new(divisor.clone().at_least(1), Reason::NoWrap));
        own.into_iter().for_each(|need| require(needs, need));
        let taken = times(&quotient, &divisor).or(Err(Cause::Large))?;
        Ok(Number { value: if is_remainder { dividend - taken } else { quotient }, signed: is_signed })
    }

    fn divided(&mut self, division: Value, at: u32, needs: &mut Needs) -> Affine<Int> {
        let is_signed = matches!(division.opcode(), Some(Opcode::SDiv | Opcode::SRem));
        let (number, read) =
            (self.operand(division, at, needs)?, if is_signed { Self::as_signed } else { Self::as_unsigned });
        let value = read(self, number, self.bits(division), None, needs);
        if value.mentions(&|var| is_base(var) || self.is_open(var)) { Err(Cause::Product) } else { Ok(value) }
    }

    /// The quotient of the first iteration, and the need that the least dividend gives it too.
    fn steady(&mut self, division: Value, dividend: &Int, divisor: &Int, needs: &mut Needs) -> Affine<Int> {
        let lasts = self.lasts(self.scope_of(division)).or(Err(Cause::Carried))?;
        let least = Space { lasts, condition: Cond::TRUE }.eliminate(&-dividend.clone());
        let least = -least.ok().flatten().filter(|_| dividend.is_linear()).ok_or(Cause::Product)?;
        let first = dividend.substitute(&|var| polynomial::is_counter(var).then(Int::default));
        let quotient = self.symbols.param(Definition::Quotient(first, divisor.clone()));
        let taken = times(&quotient, divisor).or(Err(Cause::Large))?;
        require(needs, Need::new(least.clone().at_least(0) & least.at_least(taken), Reason::Quotient));
        Ok(quotient)
    }

    fn open(&mut self, division: Value, dividend: &Int, divisor: &Int) -> Affine<Int> {
        if !dividend.is_linear() {
            return Err(Cause::Product);
        } else if let Some(known) =
            self.open.iter().find(|known| known.dividend == *dividend && known.divisor == *divisor)
        {
            return Ok(known.var.into());
        }
        let quotient = self.symbols.param(Definition::Value { value: division, signed: true });
        let var = as_var(&quotient).expect("a parameter");
        if self.is_open(var) {
            return Err(Cause::Product);
        }
        self.open.push(Open { var, division, dividend: dividend.clone(), divisor: divisor.clone() });
        Ok(quotient)
    }

    pub(super) fn is_open(&self, var: Var) -> bool {
        self.open.iter().any(|open| open.var == var)
    }

    /// A need at a site as one without open quotients: it holds at both ends of what each quotient may be.
    pub(super) fn at_both_ends(&self, holds: Cond, site: &Site) -> Cond {
        let mut parts = holds.into_conjuncts();
        for open in &self.open {
            let is_in_scope = self.region.around(site.scope).any(|header| Some(header) == self.scope_of(open.division));
            let closed = |part: Cond| match &part {
                _ if !part.mentions(&|var| var == open.var) => vec![part],
                Cond::NonNegative(value) if is_in_scope => open.ends(value).unwrap_or(vec![Cond::FALSE]),
                _ => vec![Cond::FALSE],
            };
            parts = parts.into_iter().flat_map(closed).collect();
        }
        Cond::all(parts)
    }

    /// Learns what to do about the open quotients that have not cancelled.
    pub(super) fn close_quotients(&mut self, body: &Body) -> Lift<()> {
        let mut left = None;
        for draft in &body.drafts {
            let mut note = |var| left = left.or(self.open.iter().position(|open| open.var == var));
            draft.space.domain().visit_vars(&mut note);
            super::finish::visit_vars(&draft.statement, &mut note);
        }
        let Some(open) = left.map(|at| &self.open[at]) else { return Ok(()) };
        let (division, header) = (open.division, self.counted_loop(&open.dividend, open.division));
        // OpenMP loads a size once for the bounds of the loop, and again for its body.
        let divisor = as_var(&open.divisor).and_then(|var| self.symbols.value_of(var));
        let is_new = self.lessons.divided.insert(division.operands());
        if let Some(size) = divisor.filter(|&size| size.is(Opcode::Load) && !self.lessons.reloaded.contains(&size)) {
            self.lessons.reloaded.push(size);
            return Err(Halt::Again);
        } else if is_new {
            return Err(Halt::Again);
        }
        match header.filter(|header| !self.lessons.groups.contains_key(header)) {
            Some(header) => {
                self.lessons.groups.insert(header, division);
                Err(Halt::Again)
            }
            None => Err(Obstacle::Subscript(Cause::Product).at(division).into()),
        }
    }

    /// The loop around a division whose counter a dividend is.
    fn counted_loop(&self, dividend: &Int, division: Value) -> Option<BlockId> {
        let mut around = self.region.around(self.scope_of(division));
        around.find(|&header| *dividend == Int::counter(self.region.loop_at(header).depth))
    }

    /// The size of the groups in which a loop runs, if it does.
    fn group_size(&mut self, header: BlockId, needs: &mut Needs) -> Affine<Option<Int>> {
        let Some(&division) = self.lessons.groups.get(&header) else { return Ok(None) };
        let size = self.divided(division, 1, needs)?;
        self.affine(&size).map(Some)
    }

    /// The number of a loop's iteration.
    pub(super) fn iteration(&mut self, header: BlockId) -> Affine<Int> {
        let depth = self.region.loop_at(header).depth;
        let size = self.group_size(header, &mut Needs::new())?;
        Ok(size.map_or(Int::default(), |size| size * Int::counter(depth - 1)) + Int::counter(depth))
    }

    fn group_of(&mut self, division: Value, dividend: &Int, divisor: &Int) -> Option<Int> {
        let region = self.region;
        let mut grouped = region.around(self.scope_of(division)).filter(|&header| region.is_grouped(header));
        let header = grouped.find(|&header| {
            self.iteration(header).as_ref() == Ok(dividend)
                && self.group_size(header, &mut Needs::new()).ok().flatten() == self.symbols.affine(divisor)
        })?;
        Some(Int::counter(region.loop_at(header).depth - 1))
    }

    /// A condition for going on as it would be without groups, if it depends on the number of the iteration alone.
    pub(super) fn ungrouped(&mut self, holds: Cond, header: BlockId) -> Affine<Cond> {
        if !self.region.is_grouped(header) {
            return Ok(holds);
        }
        let (depth, iteration) = (self.region.loop_at(header).depth, self.iteration(header)?);
        let plain = holds.map(&|value| value.replace(Var::Counter(depth - 1), &0.into()));
        let again = crate::coefficients::replaced_in(&plain, Var::Counter(depth), &iteration);
        if again == Ok(holds) { Ok(plain) } else { Err(Cause::Product) }
    }

    /// Cuts a loop's iterations into its groups.
    pub(super) fn grouped(&mut self, mut last: Last, header: BlockId) -> Affine<Last> {
        let Some(size) = self.group_size(header, &mut last.needs)? else { return Ok(last) };
        let total = Some(last.value + 1).filter(|total| !varies(total)).ok_or(Cause::Product)?;
        let groups = self.symbols.param(Definition::Quotient(total.clone(), size.clone()));
        let are_whole = total.equals(times(&groups, &size).or(Err(Cause::Large))?);
        let holds = size.clone().at_least(1) & groups.clone().at_least(1) & are_whole;
        require(&mut last.needs, Need::new(holds, Reason::Groups));
        Ok(Last { value: size - 1, group: Some(groups - 1), needs: last.needs })
    }
}

impl Open {
    /// `value >= 0` at the two ends of the quotient's range, if `value` is linear in it.
    fn ends(&self, value: &Int) -> Option<Vec<Cond>> {
        let rest = replaced(value, self.var, &0.into()).ok()?;
        let factor = replaced(value, self.var, &1.into()).ok()? - &rest;
        if varies(&factor) || times(&factor, &self.var.into()).ok()? + &rest != *value {
            return None;
        }
        // The quotient times the divisor is less than one divisor below the dividend.
        let (factor, ends) = match polynomial::divide_exactly(&factor, &self.divisor) {
            Some(factor) => (factor, [self.dividend.clone() - &self.divisor + 1, self.dividend.clone()]),
            None => (factor, [0.into(), self.dividend.clone()]),
        };
        ends.iter().map(|end| Some(non_negative(times(&factor, end).ok()? + &rest))).collect()
    }
}
