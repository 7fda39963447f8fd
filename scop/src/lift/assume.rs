//! From what the model needs at each iteration to tests on the parameters.
//!
//! A need is checked over the iterations that the model gives its site. Those are the true ones for as long as all
//! needs have held, so the first need to fail in a run fails at a modelled iteration, and the guard sees it. The
//! context simplifies the other tests, and is itself tested in full.

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Opcode, Value};
use tessel_model::arith::{Atom, Cond, Int, Named};
use tessel_model::isl;

use super::extent::{Extents, Space, at_first};
use super::integers::{Affine, Need, Needs};
use super::symbols::is_base;
use super::{Halt, Lift, Lifter};
use crate::coefficients::weight;
use crate::detect::is_remainder;
use crate::guard::{Reason, Test};
use crate::path::Choice;
use crate::polynomial::{has_products, is_counter, varies};
use crate::region::Edge;
use crate::{Cause, Obstacle, Refusal, limits};

/// A constraint with larger numbers than this is about wrapping, and of no use to the planner.
const MODEST: i128 = 1 << 14;

/// An assumption is unrealistic if it fails whenever all loops are longer than this.
const LONG: i64 = 16;
/// The instructions of a loop's body that holds one short statement.
const PLAIN_BODY: usize = 12;

impl Lifter<'_> {
    /// Finds the bounds of all loops and what the branches need, and learns which branches are dead.
    pub(super) fn control(&mut self, forced: bool) -> Lift<()> {
        let region = self.region;
        if self.lessons.follows_data && self.learn_running_loops() {
            return Err(Halt::Again);
        }
        let counted = region.loops.iter().filter(|own| region.is_counted(Some(own.header)));
        let bounds: Vec<_> = counted.map(|own| self.bound(own.header)).collect();
        if !forced && self.is_tiny() {
            return Err(Obstacle::TooSmall.into());
        }
        for &block in region.blocks.iter().filter(|&&block| region.is_counted(region.scope_of(block))) {
            self.decisions(block);
        }
        let avoided: Vec<_> = region.avoided.iter().map(|&edge| self.avoid(edge)).collect();
        let failure = bounds.into_iter().chain(avoided).find_map(Result::err);
        let open: Vec<_> = region.blocks.iter().filter_map(|&block| Some((block, self.fixed_branch(block)?))).collect();
        if !open.is_empty() {
            self.settle_context()?;
        }
        let known = self.lessons.dead.len();
        for (block, holds) in open {
            if let Some(taken) = self.extents.simplified(&holds)?.as_constant() {
                self.lessons.dead.insert((block, region.cfg.successors(block)[usize::from(taken)]));
            }
        }
        if self.lessons.dead.len() == known && failure.is_none() && !self.lessons.without_facts {
            let skipping: Vec<_> = region.blocks.iter().filter_map(|&block| self.skipping_edge(block)).collect();
            self.lessons.dead.extend(&skipping);
            self.lessons.facts.extend(skipping);
        }
        if self.lessons.dead.len() > known {
            Err(Halt::Again)
        } else {
            failure.map_or(Ok(()), |refusal| Err(refusal.into()))
        }
    }

    fn bound(&mut self, header: BlockId) -> Result<(), Refusal> {
        let (region, origin) = (self.region, self.region.terminator(header));
        let place = region.cfg.loop_start(header);
        let last = self.last(header).map_err(|obstacle| {
            let test = region.back_edges(header).first().and_then(|edge| region.terminator(edge.0).condition());
            Refusal { place, source: test.and_then(|test| self.name_of_lookup(test)), ..obstacle.at(origin) }
        })?;
        let (own, first) = (region.loop_at(header), self.commitments.len());
        self.commit(last.needs, &self.site_before(header), origin);

        // The last of several inner loops between two sizes is often a remainder or a padding, and empty.
        let has_sibling = region.loops.iter().any(|other| other.parent == own.parent && other.header != header);
        let is_leaf = !region.has_inner_loops(header);
        let may_be_empty = (is_leaf && has_sibling && last.value.terms().any(|term| term.1 < 0))
            || last.value.mentions(&|var| self.symbols.value_of(var).is_some_and(is_remainder));
        self.commitments[first..].iter_mut().for_each(|commitment| commitment.outright |= !may_be_empty);
        Ok(())
    }

    fn is_tiny(&mut self) -> bool {
        let region = self.region;
        let trips = |header| self.memo.lasts.get(&header)?.as_ref().ok()?.value.as_constant().map(|last| last + 1);
        let iterations =
            |header| region.around(Some(header)).try_fold(1_i64, |all, around| all.checked_mul(trips(around)?));
        // A body into which LLVM has unrolled a loop counts for as many plain ones as it is long.
        let copies = |header| {
            let own = region.instructions.iter().filter(|&&value| self.scope_of(value) == Some(header));
            (own.count() / PLAIN_BODY).max(1) as i64
        };
        region.loops.iter().all(|own| {
            iterations(own.header)
                .is_some_and(|count| count.saturating_mul(copies(own.header)) < limits::LEAST_ITERATIONS)
        })
    }

    fn decisions(&mut self, block: BlockId) {
        let (region, branch) = (self.region, self.region.terminator(block));
        let targets = region.targets(block);
        if targets.len() < 2 {
            return;
        }
        let leaves =
            region.scope_of(block).is_some_and(|header| targets.iter().any(|&to| !region.cfg.contains(header, to)));
        let choices: Vec<_> = match branch.is(Opcode::Br) {
            true => vec![Choice::Branch(block)],
            false => (0..branch.cases().len()).map(|case| Choice::Case(block, case)).collect(),
        };
        for choice in choices {
            let mut needs = Needs::new();
            if (leaves || self.choice(choice).is_ok()) && self.outcome(choice, &mut needs).is_ok() {
                self.commit(needs, &self.site(branch), branch);
            }
        }
    }

    /// The condition of a branch that only parameters decide, and that is no loop's exit.
    fn fixed_branch(&mut self, block: BlockId) -> Option<Cond> {
        let (targets, header) = (self.region.targets(block), self.region.scope_of(block)?);
        let stays = self.region.is_counted(Some(header))
            && targets.len() == 2
            && targets.iter().all(|&to| self.region.cfg.contains(header, to));
        let holds = (stays && self.region.terminator(block).is(Opcode::Br))
            .then(|| self.choice(Choice::Branch(block)))?
            .ok()?
            .0;
        (!holds.mentions(&is_counter)).then_some(holds)
    }

    fn avoid(&mut self, (from, to): Edge) -> Result<(), Refusal> {
        let (branch, target) = (self.region.terminator(from), self.region.cfg.block(to));
        if target.instructions().all(|value| value.is(Opcode::Unreachable)) || self.lessons.facts.contains(&(from, to))
        {
            return Ok(());
        }
        // An elimination finishes its updates wherever it is left.
        let nest = self.region.nests[0];
        if self.region.is_deferred()
            && self.region.scope_of(from) == Some(nest)
            && !self.region.cfg.contains(nest, to)
            && self.taken((from, to), &mut Needs::new()).is_err()
        {
            return Ok(());
        }
        let mut needs = Needs::new();
        let is_counted = self.region.is_counted(self.region.scope_of(from));
        let Some(taken) =
            (is_counted && !branch.is(Opcode::Invoke)).then(|| self.taken((from, to), &mut needs).ok()).flatten()
        else {
            // Where only a part is modelled, the nest itself still takes this way out.
            let is_kept = !self.region.is_deferred()
                && (branch.is(Opcode::Invoke) || (self.region.survey.is_doomed(to) && self.follows_kernels(branch)));
            return if is_kept { Ok(()) } else { Err(Obstacle::EarlyExit.at(branch)) };
        };
        let reason = if self.region.survey.is_doomed(to) { Reason::Check } else { Reason::Branch };
        needs.push(Need::new(!taken, reason));
        self.commit(needs, &self.site(branch), branch);
        Ok(())
    }

    fn taken(&mut self, (from, to): Edge, needs: &mut Needs) -> Affine<Cond> {
        let (branch, targets) = (self.region.terminator(from), self.region.cfg.successors(from));
        if branch.is(Opcode::Br) {
            let holds =
                self.test(branch.condition().ok_or(Cause::Nonlinear)?, self.region.scope_of(from), false, needs)?;
            return Ok(if targets[0] == to { holds } else { !holds });
        }
        let is_default = targets[0] == to;
        let cases = (0..targets.len() - 1).filter(|&case| (targets[case + 1] == to) != is_default);
        let matched =
            Cond::any(cases.map(|case| self.outcome(Choice::Case(from, case), needs)).collect::<Affine<Vec<_>>>()?);
        Ok(if is_default { !matched } else { matched })
    }

    /// Gathers the small linear constraints on parameters that are assumed whatever else holds.
    pub(super) fn settle_context(&mut self) -> Lift<()> {
        self.extents = Extents::new(Cond::TRUE);
        self.guard.tests.clear();
        self.commitments.sort_by_key(|commitment| commitment.site.slot);
        for certain in [true, false] {
            for at in 0..self.commitments.len() {
                let site = self.commitments[at].site.clone();
                if (self.reached(&site) == Cond::TRUE) != certain || !(certain || self.commitments[at].outright) {
                    continue;
                }
                let (need, origin) = (self.commitments[at].need.clone(), self.commitments[at].origin);
                for part in need.holds.clone().into_conjuncts().into_iter().filter(is_modest) {
                    if !self.extend_context(&part, &need.reason)? && certain {
                        return Err(self.never(&need, &part, origin));
                    }
                }
            }
        }
        Ok(())
    }

    /// Says whether the constraint could be added.
    pub(super) fn extend_context(&mut self, part: &Cond, reason: &Reason) -> Lift<bool> {
        if self.extents.states(part) {
            return Ok(true);
        }
        let alone = Extents::new(part.clone());
        let mut kept = self.extents.context.clone().into_conjuncts();
        kept.retain(|known| !alone.states(known));
        let is_fresh = !part.mentions(&|var| kept.iter().any(|known| known.mentions(&|other| other == var)));
        let context = Cond::all(kept) & part.clone();
        if !is_fresh && !isl::is_satisfiable(&context)? {
            return Ok(false);
        }
        self.extents.context = context;
        self.guard.tests.retain(|test| !alone.states(&test.holds));
        self.guard.tests.push(Test { holds: part.clone(), at_first: Cond::TRUE, reason: reason.clone() });
        Ok(true)
    }

    pub(super) fn test_commitments(&mut self) -> Lift<()> {
        for commitment in std::mem::take(&mut self.commitments) {
            let (need, space) = (commitment.need, self.space(&commitment.site)?);
            let holds = self.discharged(&need.holds, &space.lasts);
            if holds.mentions(&is_base) {
                return Err(Obstacle::PointerValue.at(commitment.origin).into());
            }
            let test = self.extents.everywhere(&holds, &space, &mut self.symbols)?;
            if test == Cond::FALSE
                || ((need.remedy.is_some() || need.reason == Reason::NoWrap) && !self.is_realistic(&test, &space)?)
            {
                return Err(self.never(&need, &holds, commitment.origin));
            }
            let first = if holds.mentions(&is_counter) { at_first(&(!space.condition | holds)) } else { Cond::TRUE };
            self.add_test(test, first, need.reason);
        }
        Ok(())
    }

    /// Adds to the guard what it does not test already.
    pub(super) fn add_test(&mut self, holds: Cond, at_first: Cond, reason: Reason) {
        for part in holds.into_conjuncts() {
            let part = self.discharged(&part, &[]);
            let alone = Extents::new(part.clone());
            if part != Cond::TRUE && !self.guard.tests.iter().any(|test| Extents::new(test.holds.clone()).states(&part))
            {
                self.guard.tests.retain(|test| !alone.states(&test.holds));
                self.guard.tests.push(Test { holds: part, at_first: at_first.clone(), reason: reason.clone() });
            }
        }
    }

    /// Leaves out the constraints that the types and the limit on parameters make true.
    fn discharged(&self, cond: &Cond, lasts: &[Int]) -> Cond {
        match cond {
            Cond::NonNegative(value)
                if self.symbols.magnitude(&value.without_constant(), lasts) <= value.constant() as f64 =>
            {
                Cond::TRUE
            }
            Cond::All(parts) => Cond::all(parts.iter().map(|part| self.discharged(part, lasts))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| self.discharged(part, lasts))),
            _ => cond.clone(),
        }
    }

    fn is_realistic(&self, test: &Cond, space: &Space) -> Lift<bool> {
        if *test == Cond::TRUE || has_products(test) {
            return Ok(true);
        }
        let sizes = space.lasts.iter().filter(|last| !varies(last) && last.as_constant().is_none());
        let long = self.extents.context.clone() & Cond::all(sizes.map(|last| last.clone().at_least(LONG)));
        Ok(isl::is_satisfiable(&(long.clone() & test.clone()))? || !isl::is_satisfiable(&long)?)
    }

    /// What to do about a need that cannot hold.
    fn never(&mut self, need: &Need, part: &Cond, origin: Value) -> Halt {
        if need.remedy.is_some_and(|value| self.lessons.exact.insert(value)) {
            return Halt::Again;
        }
        tracing::debug!("never holds: {}, from {origin:?}", Named(part, &|var| var.to_string()));
        Obstacle::NeverHolds(need.reason.to_string()).at(origin).into()
    }
}

pub(super) fn is_modest(part: &Cond) -> bool {
    let is_param = |term: (&Atom, i64)| matches!(term.0, Atom::Var(var) if !is_counter(*var) && !is_base(*var));
    matches!(part, Cond::NonNegative(value) | Cond::Zero(value) if value.terms().all(is_param) && weight(value) <= MODEST)
}
