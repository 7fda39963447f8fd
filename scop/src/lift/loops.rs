//! Loops: what their phis are in each iteration, and which iteration is the last. Counters run from 0.

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{PARAM_LIMIT, isl};

use super::integers::{Affine, Need, Needs, Number, as_var, require, require_if};
use super::symbols::{Base, is_base, split_pointer};
use super::turns::MOST_TURNS;
use super::{Lifter, Memo};
use crate::bindings::Definition;
use crate::coefficients::{is_wild, replaced_in, times, weight};
use crate::guard::Reason;
use crate::path::{Choice, Path};
use crate::polynomial::{self, non_negative, varies};
use crate::region::Edge;
use crate::{Cause, Obstacle};

/// The steps of loops over blocks. The number of blocks is a parameter, so that their points have linear bounds.
const BLOCKS: std::ops::RangeInclusive<i64> = 4..=4096;

/// The number of a loop's last iteration, and what that needs on entry to the loop.
#[derive(Debug, Clone)]
pub struct Last {
    pub value: Int,
    /// For a loop that runs in groups, the last of them. The value then counts within a group.
    pub group: Option<Int>,
    pub needs: Needs,
}

impl Lifter<'_> {
    pub(super) fn phi(&mut self, phi: Value, needs: &mut Needs) -> Affine<Number> {
        let block = self.region.home(phi).expect("a phi of the region");
        if self.pending.contains(&phi) {
            return Ok(Number { value: self.symbols.base(Base::Pending(phi)), signed: true });
        }
        match self.region.carrier(phi) {
            Some(header) => (self.rotation(phi, header, needs))
                .or_else(|_| self.induction(phi, header, needs))
                .or_else(|cause| self.toggled(phi, header).or(Err(cause))),
            None => self.merged(phi, &self.region.entering(block), self.region.scope_of(block), needs),
        }
    }

    /// The value that a phi takes from whichever of these edges is taken.
    fn merged(&mut self, phi: Value, edges: &[Edge], scope: Option<BlockId>, needs: &mut Needs) -> Affine<Number> {
        let arms = self.arms(phi, edges);
        let (last, others) = arms.split_last().ok_or(Cause::Carried)?;
        if !others.is_empty()
            && let Some(number) = self.agreed(&arms, scope, needs)
        {
            return Ok(number);
        }
        let mut result = None;
        for (value, path) in [last].into_iter().chain(others) {
            let (taken, mut own) = (if others.is_empty() { Cond::TRUE } else { self.exactly(path)? }, Needs::new());
            let number = self.number(*value, scope, &mut own)?;
            require_if(needs, &taken, own);
            result = Some(match result {
                Some(later) if self.is_folded(&number, &later, &taken, scope) => later,
                Some(later) if self.is_folded(&later, &number, &!taken.clone(), scope) => number,
                Some(later) => self.either(taken, number, later)?,
                None => number,
            });
        }
        Ok(result.expect("a phi has an arm"))
    }

    /// The value of arms that all compute the same, as those do between which LLVM has divided a sum.
    fn agreed(&mut self, arms: &[(Value, Path)], scope: Option<BlockId>, needs: &mut Needs) -> Option<Number> {
        let mut own = Needs::new();
        let numbers: Vec<_> = arms.iter().map(|arm| self.number(arm.0, scope, &mut own).ok()).collect::<Option<_>>()?;
        let (value, signed) = (numbers[0].value.clone(), numbers.iter().all(|number| number.signed));
        let is_same = numbers.iter().all(|number| number.value == value);
        is_same.then(|| own.into_iter().for_each(|need| require(needs, need)))?;
        Some(Number { value, signed })
    }

    /// Whether `constant` is what `general` comes to on a path, as where LLVM has folded `j + 1` under `j == 0`.
    fn is_folded(&self, constant: &Number, general: &Number, path: &Cond, scope: Option<BlockId>) -> bool {
        let counting = Cond::all((0..self.region.depth(scope)).map(|depth| Int::counter(depth).at_least(0)));
        constant.value.as_constant().is_some()
            && varies(&general.value)
            && general.value.is_linear()
            && !general.value.mentions(&is_base)
            && isl::implies(&(path.clone() & counting), &general.value.clone().equals(&constant.value)) == Ok(true)
    }

    /// A phi's distinct values on these edges, each with the way to it from the last decision that all share.
    pub(super) fn arms(&self, phi: Value, edges: &[Edge]) -> Vec<(Value, Path)> {
        let values: Vec<_> =
            edges.iter().map(|&edge| self.invariants.resolve(self.region.incoming(phi, edge))).collect();
        if values.iter().all(|&value| value == values[0]) {
            return values.first().map(|&value| (value, Path::always())).into_iter().collect();
        }
        if edges[0].1 == self.region.nests[0] && !self.region.cfg.contains(edges[0].1, edges[0].0) {
            return vec![(phi, Path::always())];
        }
        let shared = Path(edges.iter().flat_map(|&edge| self.region.edge(edge).0.clone()).collect()).shared();
        let mut arms: Vec<(Value, Path)> = Vec::new();
        for (&edge, value) in edges.iter().zip(values) {
            let path = self.region.edge(edge).skip(shared);
            match arms.iter_mut().find(|arm| arm.0 == value) {
                Some(arm) => arm.1.join(&path),
                None => arms.push((value, path)),
            }
        }
        arms
    }

    /// A header's phi in the first iteration.
    fn start(&mut self, phi: Value, header: BlockId, needs: &mut Needs) -> Affine<Number> {
        let edges = self.region.entering(header);
        if !matches!(self.arms(phi, &edges)[..], [(value, _)] if value == phi) {
            return self.merged(phi, &edges, self.region.parent(header), needs);
        }
        let value = match phi.kind() {
            Kind::Pointer => self.symbols.base(Base::Fixed(phi)),
            _ => self.symbols.param(Definition::Value { value: phi, signed: true }),
        };
        Ok(Number { value, signed: true })
    }

    /// A phi that passes its pointer round a cycle of phis. Rust swaps pointers as integers.
    fn rotation(&mut self, phi: Value, header: BlockId, needs: &mut Needs) -> Affine<Number> {
        let back = self.region.back_edges(header);
        let next = |&member: &Value| match self.arms(member, &back)[..] {
            [(next, _)] if next != phi && self.region.carrier(next) == Some(header) => Some(next),
            _ => None,
        };
        let cycle: Vec<_> = std::iter::successors(Some(phi), next).take(MOST_TURNS).collect();
        let closes = matches!(self.arms(cycle[cycle.len() - 1], &back)[..], [(next, _)] if next == phi);
        if self.bits(phi) != self.pointer_bits || cycle.len() < 2 || !closes || self.region.is_grouped(header) {
            return Err(Cause::Carried);
        }
        let turns =
            cycle.into_iter().map(|member| Ok(self.start(member, header, needs)?.value)).collect::<Affine<Vec<_>>>()?;
        let is_fixed = |turn: &Int| {
            !varies(turn)
                && split_pointer(turn).is_some_and(|(base, _)| matches!(self.symbols.bases[base], Base::Fixed(_)))
        };
        if !turns.iter().all(is_fixed) {
            return Err(Cause::Pointer);
        }
        Ok(Number { value: self.symbols.base(Base::Rotating(header, turns)), signed: true })
    }

    /// A phi that advances by a fixed step, or that holds what a function of the counter was one iteration ago.
    fn induction(&mut self, phi: Value, header: BlockId, needs: &mut Needs) -> Affine<Number> {
        let counter = Var::Counter(self.region.loop_at(header).depth);
        let start = self.start(phi, header, needs)?;
        let (back, mut later) = (self.region.back_edges(header), Needs::new());
        self.pending.push(phi);
        let next = self.going_on(header, |this| this.merged(phi, &back, Some(header), &mut later));
        self.pending.pop();

        let own = as_var(&self.symbols.base(Base::Pending(phi))).expect("a base is a variable");
        let next = match next {
            Err(Cause::Pointer) if phi.kind() != Kind::Pointer && !self.region.is_grouped(header) => {
                later.clear();
                let (step, signed) = self.step_on_every_path(phi, header, &start.value, &mut later)?;
                Number { value: Int::from(own) + step, signed }
            }
            next => next?,
        };
        let step = next.value.clone() - own;
        let value = if step.mentions(&|var| self.is_open(var)) {
            return Err(Cause::Product);
        } else if !step.mentions(&|var| var == own || is_base(var)) && !varies(&step) {
            start.value + times(&step, &self.iteration(header)?).or(Err(Cause::Large))?
        } else if !step.mentions(&|var| var == counter || is_base(var)) || self.region.is_grouped(header) {
            return Err(Cause::Product);
        } else {
            self.previous(&next.value, header, counter, own, &start.value)?
        };
        let [(latch, _)] = back[..] else {
            return if later.is_empty() { Ok(Number { value, signed: false }) } else { Err(Cause::Carried) };
        };
        for need in later {
            let holds = replaced_in(&need.holds, own, &value).or(Err(Cause::Large))?;
            let at =
                need.at.or(Some(latch).filter(|&latch| self.region.scope_of(latch) == Some(header))).or(Some(header));
            require(needs, Need { holds, at, ..need });
        }
        Ok(Number { value, signed: start.signed && next.signed })
    }

    /// For a counter whose next value depends on tests of itself: guesses its step, and proves that by induction.
    fn step_on_every_path(
        &mut self,
        phi: Value,
        header: BlockId,
        start: &Int,
        needs: &mut Needs,
    ) -> Affine<(i64, bool)> {
        let operands = |value: Value| if value.is(Opcode::Phi) { value.operands() } else { Vec::new() };
        let arms = operands(phi).into_iter().flat_map(operands).flat_map(|arm| [vec![arm], operands(arm)].concat());
        let mut sums = arms.filter(|arm| arm.is(Opcode::Add) && arm.operand(0) == phi);
        let step = sums.find_map(|sum| sum.operand(1).as_int()).filter(|step| step.unsigned_abs() < 1 << 20);
        let (step, back) = (step.ok_or(Cause::Carried)?, self.region.back_edges(header));
        let value = start.clone() + Int::counter(self.region.loop_at(header).depth) * step;
        let next = self.going_on(header, |this| {
            this.memo.numbers.insert(phi, Ok((Number { value: value.clone(), signed: true }, Needs::new())));
            this.merged(phi, &back, Some(header), needs)
        })?;
        if next.value == value + step { Ok((step, next.signed)) } else { Err(Cause::Carried) }
    }

    /// Works something out for the iterations after which a loop goes on, and forgets what it finds on the way.
    fn going_on<T>(&mut self, header: BlockId, work: impl FnOnce(&mut Self) -> T) -> T {
        let fresh = Memo { facts: self.facts_of(header), ..Memo::default() };
        let outer = std::mem::replace(&mut self.memo, fresh);
        let result = work(self);
        self.memo = outer;
        result
    }

    fn previous(&mut self, next: &Int, header: BlockId, counter: Var, own: Var, start: &Int) -> Affine<Int> {
        if let Some((base, offset)) = split_pointer(next).filter(|parts| !varies(&parts.1))
            && let Base::Rotating(around, mut turns) = self.symbols.bases[base].clone()
            && around == header
        {
            turns.rotate_right(1);
            let is_first = turns[0].clone() + &offset == *start;
            return if is_first {
                Ok(self.symbols.base(Base::Rotating(header, turns)) + offset)
            } else {
                Err(Cause::Carried)
            };
        }
        let mut shifted =
            |by: &Int| match split_pointer(next).map(|(base, offset)| (self.symbols.bases[base].clone(), offset)) {
                Some((Base::Row(address), offset)) => {
                    self.symbols.base(Base::Row(address.replace(counter, by))) + offset.replace(counter, by)
                }
                Some((Base::Rotating(..), _)) => own.into(),
                _ => next.replace(counter, by),
            };
        let (first, value) = (shifted(&(-1).into()), shifted(&(Int::from(counter) - 1)));
        if value.uses(own) || (first != *start && first != self.as_row(start)) {
            Err(Cause::Carried)
        } else {
            Ok(value)
        }
    }

    /// A pointer that was loaded from a table just before the nest, as the row that the table still holds there.
    fn as_row(&mut self, pointer: &Int) -> Int {
        let row = self.fixed(pointer).filter(|start| self.is_current(start.0)).and_then(|(load, offset)| {
            let mut needs = Needs::new();
            let entry = self.number(load.operand(0), None, &mut needs).ok().filter(|_| needs.is_empty())?;
            Some(self.symbols.base(Base::Row(entry.value)) + offset)
        });
        row.unwrap_or_else(|| pointer.clone())
    }

    pub(super) fn last(&mut self, header: BlockId) -> Result<Last, Obstacle> {
        if let Some(known) = self.memo.lasts.get(&header) {
            return known.clone();
        }
        self.memo.lasts.insert(header, Err(Obstacle::Bound(Cause::Carried)));
        let result = self.solve_last(header);
        self.memo.lasts.insert(header, result.clone());
        result
    }

    /// The first iteration at which one of the conditions for going on fails.
    fn solve_last(&mut self, header: BlockId) -> Result<Last, Obstacle> {
        let region = self.region;
        if !region.is_counted(Some(header)) {
            return Err(Obstacle::Bound(Cause::Loaded));
        }
        let again = Path::union(region.back_edges(header).into_iter().map(|edge| region.edge(edge)));
        let [way] = &again.0[..] else { return self.last_of_many_ways(header, &again) };
        let (counter, mut needs, mut ends) = (Var::Counter(region.loop_at(header).depth), Needs::new(), Vec::new());
        let mut exits = 0;
        for (at, &(choice, outcome)) in way.iter().enumerate() {
            if self.may_end_early(header) && self.outcome(choice, &mut Needs::new()).is_err() {
                exits += 1;
                crate::limits::EXITS.admits(exits)?;
                for part in self.counted_part(choice, outcome, &mut needs).into_conjuncts() {
                    ends.extend(self.end_of(&part, header, counter, &mut needs).map_err(Obstacle::Bound)?);
                }
                continue;
            }
            let is_bound = at + 1 == way.len() && ends.is_empty() && !self.is_data_test(choice);
            let refuse = |cause| if is_bound { Obstacle::Bound(cause) } else { Obstacle::EarlyExit };
            let mut holds = self.outcome(choice, &mut Needs::new()).map_err(refuse)?;
            if polynomial::any_constraint(&holds, &|value| value.terms().any(|term| matches!(term.0, Atom::Select(_))))
            {
                holds = self.going_on(header, |this| this.outcome(choice, &mut Needs::new())).map_err(refuse)?;
            }
            let holds = self.ungrouped(holds, header).map_err(Obstacle::Bound)?;
            for part in if outcome { holds } else { !holds }.into_conjuncts() {
                ends.extend(self.end_of(&part, header, counter, &mut needs).map_err(Obstacle::Bound)?);
            }
        }
        if ends.is_empty() {
            Err(Obstacle::Bound(Cause::Carried))
        } else {
            self.grouped(Last { value: Int::minimum(ends), group: None, needs }, header).map_err(Obstacle::Bound)
        }
    }

    /// The same where jump threading has copied the test for going on into each arm of an earlier branch.
    fn last_of_many_ways(&mut self, header: BlockId, again: &Path) -> Result<Last, Obstacle> {
        let ways = self.exactly(again).ok().filter(|_| !self.region.is_grouped(header)).ok_or(Obstacle::EarlyExit)?;
        let each: Vec<_> = ways.clone().into_disjuncts().into_iter().map(Cond::into_conjuncts).collect();
        let shared = each.iter().flatten().filter(|part| each.iter().all(|way| way.contains(part)));
        let shared = Cond::all(shared.cloned());
        if !isl::implies(&shared, &ways)? {
            return Err(Obstacle::EarlyExit);
        }
        let (counter, mut needs, mut ends) =
            (Var::Counter(self.region.loop_at(header).depth), Needs::new(), Vec::new());
        // The tests were read as tests of an exit, with the needs of such; `decisions` commits those.
        for part in shared.into_conjuncts() {
            ends.extend(self.end_of(&part, header, counter, &mut needs).map_err(Obstacle::Bound)?);
        }
        if ends.is_empty() {
            Err(Obstacle::EarlyExit)
        } else {
            Ok(Last { value: Int::minimum(ends), group: None, needs })
        }
    }

    fn is_data_test(&self, choice: Choice) -> bool {
        let Choice::Branch(block) = choice else { return true };
        !self.region.terminator(block).condition().is_some_and(|condition| condition.is(Opcode::ICmp))
    }

    /// The first iteration at which a constraint fails, or `None` if it never does.
    fn end_of(&mut self, part: &Cond, header: BlockId, counter: Var, needs: &mut Needs) -> Affine<Option<Int>> {
        let (slack, hits_zero) = match part {
            Cond::NonNegative(slack) => (slack.clone(), false),
            Cond::Any(sides) => match &sides[..] {
                [Cond::NonNegative(a), Cond::NonNegative(b)] if a.clone() + b == (-2).into() => (a.clone() + 1, true),
                [] => return Ok(Some(0.into())),
                _ => return Err(Cause::Nonlinear),
            },
            _ => return Err(Cause::Nonlinear),
        };
        let first = slack.replace(counter, &0.into());
        let step = first.clone() - slack.replace(counter, &1.into());
        if varies(&step) || first.clone() - step.clone() * counter != slack {
            return Err(Cause::Nonlinear);
        }
        let (size, stride) = polynomial::primitive(&step);
        let mut need = |holds| require(needs, Need::new(holds, Reason::TripCount));
        if size == 0 || step == 0.into() || (size < 0 && !hits_zero) {
            need(part.map(&|value| value.replace(counter, &0.into())) & non_negative(-step));
            return Ok(None);
        }
        need(stride.clone().at_least(1));
        let (first, step) = if size < 0 { (-first, -step) } else { (first, step) };
        let end = match (polynomial::divide_exactly(&first, &step), step.as_constant()) {
            (Some(quotient), _) => quotient + i64::from(!hits_zero),
            (None, Some(size)) if hits_zero => {
                let (quotient, exact) = self.symbols.divide_exactly(&first, size).ok_or(Cause::Nonlinear)?;
                require(needs, Need::new(exact, Reason::Multiple));
                quotient
            }
            (None, Some(size)) if BLOCKS.contains(&size) && !varies(&first) && self.region.has_inner_loops(header) => {
                let whole = self.affine(&(first + size))?;
                self.part_of(whole, size, needs)
            }
            (None, Some(size)) => self.affine(&(first + size))?.floor_div(size),
            (None, None) if varies(&first) => return Err(Cause::Product),
            (None, None) => {
                let quotient = self.symbols.param(Definition::Quotient(first.clone(), step.clone()));
                need(if hits_zero { first.equals(step * &quotient) } else { Cond::TRUE });
                quotient + i64::from(!hits_zero)
            }
        };
        let (end, latch) = (self.affine(&end)?, self.region.terminator(header));
        if is_wild(&end) {
            return Err(Cause::Scattered);
        } else if varies(&end) && weight(&end) > PARAM_LIMIT.into() {
            return Err(Cause::Large);
        }
        if !hits_zero && self.lessons.exact.contains(&latch) {
            return Ok(Some(Int::maximum([end, 0.into()])));
        }
        let runs = polynomial::unfolded(&end.clone().at_least(0));
        require(needs, Need { remedy: (!hits_zero).then_some(latch), ..Need::new(runs, Reason::TripCount) });
        Ok(Some(end))
    }
}
