//! The conditions of branches, in counters and parameters.

use inkwell::IntPredicate::*;
use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Cond, Int, Var};

use super::Lifter;
use super::integers::{Affine, Need, Needs, require, require_if, within};
use super::symbols::is_base;
use crate::Cause;
use crate::bindings::Definition;
use crate::coefficients::{is_wild_cond, replaced_in};
use crate::detect::{Scope, connective, steers};
use crate::guard::Reason;
use crate::path::{Choice, Path};
use crate::polynomial::{self, non_negative, varies};

impl Lifter<'_> {
    /// An `i1` as a condition, which may hold products. In a loop's `exit` test, unsigned values are taken to be
    /// non-negative; elsewhere an unsigned comparison may be a test of both ends of a range.
    pub(super) fn test(&mut self, value: Value, scope: Scope, exit: bool, needs: &mut Needs) -> Affine<Cond> {
        let value = self.invariants.resolve(value);
        if let Some(constant) = value.as_int().or(value.is_undefined().then_some(0)) {
            return Ok((constant != 0).into());
        }
        self.spend()?;
        if self.is_flag(value) {
            return Ok(self.symbols.param(Definition::Value { value, signed: false }).at_least(1));
        }
        let mut own = Needs::new();
        match self.composite(value, scope, exit, &mut own) {
            Ok(holds) => {
                own.into_iter().for_each(|need| require(needs, need));
                Ok(holds)
            }
            Err(_) if self.invariants.is_invariant(value) => {
                Ok(self.symbols.param(Definition::Value { value, signed: false }).at_least(1))
            }
            Err(cause) => Err(cause),
        }
    }

    /// Whether a test is for one value of an invariant that is no size. As a parameter of its own it leaves the domains
    /// on both of its sides convex.
    fn is_flag(&self, test: Value) -> bool {
        matches!(test.int_predicate(), Some(EQ | NE))
            && self.invariants.is_invariant(test)
            && test.operand(1).as_int().is_some()
            && matches!(test.operand(0).opcode(), None | Some(Opcode::Load))
            && !self.invariants.steers(test.operand(0))
            && !steers(self.region.survey, test.operand(0))
            && test.operand(0).users().filter(|user| user.is(Opcode::ICmp)).count() == 1
    }

    pub(super) fn affine_test(&mut self, value: Value, scope: Scope, exit: bool, needs: &mut Needs) -> Affine<Cond> {
        if let Some(known) = self.fact(value) {
            return Ok(known.into());
        }
        let holds = self.test(value, scope, exit, needs)?;
        self.linear(&holds).and_then(tame)
    }

    fn linear(&mut self, holds: &Cond) -> Affine<Cond> {
        self.symbols.affine_cond(holds).ok_or(Cause::Nonlinear).inspect_err(|_| self.note_windows(holds))
    }

    /// The value of an `i1` in the iterations after which a loop goes on, while that loop is being worked out.
    fn fact(&self, value: Value) -> Option<bool> {
        if value.is(Opcode::Xor) && value.operand(1).as_int() == Some(-1) {
            return self.fact(value.operand(0)).map(|known| !known);
        }
        self.memo.facts.iter().find_map(|&(fact, holds)| {
            let are_opposite = |[a, b]: [_; 2]| {
                [[ULT, UGE], [ULE, UGT], [SLT, SGE], [SLE, SGT], [EQ, NE]]
                    .iter()
                    .any(|pair| *pair == [a, b] || *pair == [b, a])
            };
            let tests = fact.int_predicate().zip(value.int_predicate()).filter(|_| fact.operands() == value.operands());
            if fact == value { Some(holds) } else { tests.filter(|&(a, b)| are_opposite([a, b])).map(|_| !holds) }
        })
    }

    /// The conditions whose values follow from a loop's going on. An inclusive range in Rust steps only if it does.
    pub(super) fn facts_of(&self, header: BlockId) -> Vec<(Value, bool)> {
        let [(latch, _)] = self.region.back_edges(header)[..] else { return Vec::new() };
        let branch = self.region.terminator(latch);
        let goes_on = self.region.cfg.successors(latch)[0] == header;
        let mut facts =
            Vec::from_iter(branch.condition().filter(|_| branch.is(Opcode::Br)).map(|condition| (condition, goes_on)));
        let mut next = 0;
        while let Some(&(fact, holds)) = facts.get(next).filter(|_| next < 8) {
            next += 1;
            facts.extend(
                connective(fact)
                    .filter(|parts| parts.1 != holds)
                    .into_iter()
                    .flat_map(|parts| parts.0)
                    .map(|part| (part, holds)),
            );
        }
        facts
    }

    fn composite(&mut self, value: Value, scope: Scope, exit: bool, needs: &mut Needs) -> Affine<Cond> {
        if let Some(([first, second], decisive)) = connective(value) {
            // The second operand matters only where the first does not decide.
            let (a, mut later) = (self.test(first, scope, exit, needs)?, Needs::new());
            let b = self.test(second, scope, exit, &mut later)?;
            require_if(needs, &if decisive { !a.clone() } else { a.clone() }, later);
            return Ok(if decisive { a | b } else { a & b });
        }
        match value.opcode().ok_or(Cause::Nonlinear)? {
            Opcode::Xor if value.operand(1).as_int() == Some(-1) => {
                Ok(!self.test(value.operand(0), scope, exit, needs)?)
            }
            Opcode::Freeze => self.test(value.operand(0), scope, exit, needs),
            Opcode::ICmp => self.comparison(value, scope, exit, needs),
            Opcode::ExtractValue if value.field() == Some(1) && self.scope_of(value) == scope => {
                self.checked(value.operand(0), needs).map(|_| Cond::FALSE)
            }
            Opcode::Trunc if !self.invariants.is_invariant(value) => {
                let source = self.number(value.operand(0), scope, needs)?.value;
                Ok(self.affine(&source)?.modulo(2).equals(1))
            }
            Opcode::Phi => {
                let is_open = |header: &BlockId| self.region.around(scope).any(|open| open == *header);
                let header = self.region.carrier(value).filter(is_open).ok_or(Cause::Carried)?;
                Ok(self.toggled(value, header)?.value.equals(1))
            }
            Opcode::FCmp => self.float_comparison(value, scope, needs),
            Opcode::Load => Err(Cause::Loaded),
            _ => Err(Cause::Nonlinear),
        }
    }

    fn comparison(&mut self, value: Value, scope: Scope, exit: bool, needs: &mut Needs) -> Affine<Cond> {
        let (test, bits) = (value.int_predicate().expect("an icmp"), self.bits(value.operand(0)));
        if matches!(test, EQ | NE) && value.operand(1).is_null() && self.is_fresh(value.operand(0)) {
            return Ok((test == NE).into());
        }
        let (a, b) = (self.number(value.operand(0), scope, needs)?, self.number(value.operand(1), scope, needs)?);
        let difference = a.value.clone() - &b.value;
        let difference = if self.scope_of(value) == scope {
            self.difference(value, difference)
        } else {
            self.with_distance(difference)
        };
        let is_pointer = value.operand(0).kind() == Kind::Pointer;
        if difference.mentions(&is_base)
            || bits == 1
            || (!is_pointer && a.value.mentions(&is_base) && !matches!(test, EQ | NE))
        {
            return Err(Cause::Pointer);
        }
        let ordered = |difference: Int| match test {
            SLT | ULT => non_negative(-difference - 1),
            SLE | ULE => non_negative(-difference),
            SGT | UGT => non_negative(difference - 1),
            _ => non_negative(difference),
        };
        if matches!(test, EQ | NE) || is_pointer {
            // Equal modulo the type's size means equal, if the two are less than that apart.
            if is_pointer || !(a.signed && b.signed) {
                let [_, above] = within(&-difference.clone(), bits - u32::from(is_pointer));
                let [_, below] = within(&difference, bits - u32::from(is_pointer));
                [above, below].into_iter().for_each(|holds| require(needs, Need::new(holds, Reason::NoWrap)));
            }
            let equal = Cond::zero(difference.clone().floor_div(polynomial::content(&difference).max(1)));
            return Ok(match test {
                EQ => equal,
                NE => !equal,
                _ => ordered(difference),
            });
        }
        if matches!(test, SLT | SLE | SGT | SGE) || value.flags().same_sign {
            return Ok(ordered(self.as_signed(a, bits, None, needs) - self.as_signed(b, bits, None, needs)));
        }
        let is_limit = |limit: &Int, other: &Int| limit.as_constant().is_some() || (varies(other) && !varies(limit));
        let is_below = matches!(test, ULT | ULE);
        let is_large = |side: &Int| side.as_constant().is_some_and(|constant| constant < 0);
        let is_range = (!exit && varies(&difference)) || is_large(&a.value) || is_large(&b.value);
        let (index, limit, is_below) = match (is_limit(&b.value, &a.value), is_limit(&a.value, &b.value)) {
            (true, _) if is_range => (a, b, is_below),
            (_, true) if is_range => (b, a, !is_below),
            _ => return Ok(ordered(self.as_unsigned(a, bits, None, needs) - self.as_unsigned(b, bits, None, needs))),
        };
        // Read as signed, the values with the top bit set come before the others instead of after them.
        let (index, limit) = (self.as_signed(index, bits, None, needs), self.as_signed(limit, bits, None, needs));
        let signed = if is_below { ordered(difference) } else { !ordered(difference) };
        let below = if is_large(&limit) {
            non_negative(index) | signed
        } else {
            require(needs, Need::new(non_negative(limit), Reason::NoWrap));
            non_negative(index) & signed
        };
        Ok(if is_below { below } else { !below })
    }

    /// When a decision comes out true, and what that needs where it is made. An error means that data decides.
    pub(super) fn choice(&mut self, choice: Choice) -> Affine<(Cond, Needs)> {
        if let Some(known) = self.memo.choices.get(&choice) {
            return known.clone();
        }
        self.memo.choices.insert(choice, Err(Cause::Carried));
        let mut needs = Needs::new();
        let found = self.outcome(choice, &mut needs).and_then(|holds| self.linear(&holds));
        let is_data = |holds: &Cond| {
            holds.mentions(&|var| self.symbols.expanded(&var.into()).mentions(&|var| self.is_picked(var)))
        };
        let found = found.and_then(|holds| if is_data(&holds) { Err(Cause::Loaded) } else { Ok(holds) });
        let result = found.and_then(tame).map(|holds| (holds, needs));
        self.memo.choices.insert(choice, result.clone());
        result
    }

    /// The same, with any products left in.
    pub(super) fn outcome(&mut self, choice: Choice, needs: &mut Needs) -> Affine<Cond> {
        let region = self.region;
        match choice {
            Choice::Branch(block) => {
                let scope = region.scope_of(block);
                let leaves = |header| region.targets(block).iter().any(|&to| !region.cfg.contains(header, to));
                let condition = region.terminator(block).condition().expect("a conditional branch");
                self.test(condition, scope, scope.is_some_and(leaves), needs)
            }
            Choice::Case(block, case) => {
                let switch = region.terminator(block);
                let tested = self.number(switch.operand(0), region.scope_of(block), needs)?;
                let label = self.number(switch.cases()[case].0, None, needs)?.value;
                let tested = self.as_signed(tested, self.bits(switch.operand(0)), None, needs);
                if tested.mentions(&is_base) { Err(Cause::Pointer) } else { Ok(tested.equals(label)) }
            }
            Choice::Exit(header, _) if self.may_end_early(header) => Err(Cause::Loaded),
            Choice::Exit(header, index) => {
                let own = region.loop_at(header);
                let last = self.last(header).ok().filter(|last| last.group.is_none()).ok_or(Cause::Carried)?.value;
                let taken = self.exactly(&own.exits[index].1)?;
                replaced_in(&taken, Var::Counter(own.depth), &last).or(Err(Cause::Large))
            }
        }
    }

    /// When a path is taken, if no data decides that.
    pub(super) fn exactly(&mut self, path: &Path) -> Affine<Cond> {
        path.choices().try_for_each(|choice| self.choice(choice).map(drop))?;
        Ok(self.at_most(path))
    }

    /// When a path is taken, or would be for some data.
    pub(super) fn at_most(&mut self, path: &Path) -> Cond {
        let mut literal = |&(choice, outcome): &(Choice, bool)| match self.choice(choice) {
            Ok((holds, _)) if outcome => holds,
            Ok((holds, _)) => !holds,
            Err(_) => Cond::TRUE,
        };
        Cond::any(path.0.iter().map(|way| Cond::all(way.iter().map(&mut literal))).collect::<Vec<_>>())
    }

    pub(super) fn depends_on_data(&mut self, path: &Path) -> bool {
        path.choices().any(|choice| self.choice(choice).is_err())
    }
}

/// A condition that isl might take long over counts as a test of the data.
fn tame(holds: Cond) -> Affine<Cond> {
    if is_wild_cond(&holds) { Err(Cause::Scattered) } else { Ok(holds) }
}
