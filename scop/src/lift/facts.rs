//! Facts about data: an operand that the nest tests for zero, in order to skip a loop, is never zero.
//!
//! ```text
//! for j: for k: if b[k][j] != 0: for i: c[i][j] += a[i][k] * b[k][j]
//! ```
//!
//! The model leaves the test out, and the guard makes it for all `j` and `k` in a scan, which has one loop less than
//! the nest. The nest must not write what the test reads.

use inkwell::IntPredicate;
use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::isl;

use super::arrays::Arrays;
use super::extent::Space;
use super::statements::Body;
use super::symbols::{Base, intern, split_pointer};
use super::{Lift, Lifter, Site};
use crate::Obstacle;
use crate::detect::connective;
use crate::guard::{Linear, Scan, ScannedLoad};
use crate::path::Choice;
use crate::polynomial::{self, is_counter};
use crate::region::Edge;

/// The most instructions in a test.
const MOST_STEPS: usize = 12;

/// LLVM's numbers for `fcmp`'s ordered and unordered tests of equality, and of inequality.
const EQUAL: [u8; 2] = [1, 9];
const UNEQUAL: [u8; 2] = [6, 14];

/// As [`Scan::loops`].
type Loops = Vec<(usize, Linear)>;

impl Lifter<'_> {
    /// The edge on which a block skips a loop because an operand has a special value.
    pub(super) fn skipping_edge(&mut self, block: BlockId) -> Option<Edge> {
        let (region, branch) = (self.region, self.region.terminator(block));
        let (header, test) = (region.scope_of(block)?, branch.condition().filter(|_| branch.is(Opcode::Br))?);
        let (&[yes, no], [_, _]) = (region.cfg.successors(block), &region.targets(block)[..]) else { return None };
        let has_loop = |to: BlockId| {
            let is_inner =
                |inner: &crate::region::Loop| inner.parent == Some(header) && region.cfg.dominates(to, inner.header);
            to != header && region.entering(to).len() == 1 && region.loops.iter().any(is_inner)
        };
        let goes_on = [true, false].into_iter().find(|&taken| has_loop(yes) == taken && has_loop(no) != taken)?;
        let is_candidate = [yes, no].iter().all(|&to| region.cfg.contains(header, to))
            && self.choice(Choice::Branch(block)).is_err()
            && self.usual_outcome(test, goes_on) == Some(goes_on)
            && !self.is_predicated(&self.site(branch))
            && self.steps_of(test).is_some();
        is_candidate.then_some((block, if goes_on { no } else { yes }))
    }

    /// What a test gives if no datum equals the constant that it is compared with. Invariant parts are as `wanted`.
    fn usual_outcome(&self, test: Value, wanted: bool) -> Option<bool> {
        if self.invariants.is_invariant(test) {
            return Some(wanted);
        } else if let Some(([a, b], decisive)) = connective(test) {
            let outcomes = [self.usual_outcome(a, wanted)?, self.usual_outcome(b, wanted)?];
            return Some(if outcomes.contains(&decisive) { decisive } else { !decisive });
        }
        // Flags and masks are often zero, so an integer counts only if the loop computes with it.
        let is_operand = |value: Value| value.users().any(|user| user.is(Opcode::Mul));
        match test.opcode()? {
            Opcode::FCmp if test.operand(1).is_constant() && EQUAL.contains(&test.float_predicate()) => Some(false),
            Opcode::FCmp if test.operand(1).is_constant() && UNEQUAL.contains(&test.float_predicate()) => Some(true),
            Opcode::ICmp if test.operand(1).is_null() && is_operand(test.operand(0)) => match test.int_predicate()? {
                IntPredicate::EQ => Some(false),
                IntPredicate::NE => Some(true),
                _ => None,
            },
            _ => None,
        }
    }

    /// The varying instructions that compute a test from loads of arrays that seem unwritten, in program order.
    pub(super) fn steps_of(&self, test: Value) -> Option<Vec<Value>> {
        let is_written = |object: Value| {
            let targets = self.region.writes.iter().map(|write| write.operand(u32::from(write.is(Opcode::Store))));
            targets.flat_map(|target| self.invariants.roots(target)).any(|root| root.0 == object)
        };
        let (mut steps, mut next) = (vec![test], 0);
        while let Some(&step) = steps.get(next) {
            next += 1;
            // Whether a sum is fused with a product depends on what is around it.
            let may_fuse = matches!(step.opcode(), Some(Opcode::FAdd | Opcode::FSub)) && step.flags().contract;
            if next > MOST_STEPS || !matches!(step.kind(), Kind::Int(..=64) | Kind::F32 | Kind::F64) || may_fuse {
                return None;
            } else if step.is(Opcode::Load) {
                self.invariants.roots(step.operand(0)).iter().all(|root| !is_written(root.0)).then_some(())?;
            } else if step.is(Opcode::Phi) || !super::operations::is_cheap_and_unseen(step) {
                return None;
            } else {
                let varying = step.operands().into_iter().filter(|&operand| !self.invariants.is_invariant(operand));
                varying.for_each(|operand| _ = intern(&mut steps, operand));
            }
        }
        steps.sort_by_key(|&step| self.region.slot(step));
        Some(steps)
    }

    /// The loads that the scans repeat. They need ranges in the guard's tests for overlap, like the model's own.
    pub(super) fn scanned_loads(&self) -> Vec<Value> {
        let tests = self.facts().into_iter().filter_map(|edge| self.region.terminator(edge.0).condition());
        tests.filter_map(|test| self.steps_of(test)).flatten().filter(|step| step.is(Opcode::Load)).collect()
    }

    pub(super) fn facts(&self) -> Vec<Edge> {
        self.region.avoided.iter().copied().filter(|edge| self.lessons.facts.contains(edge)).collect()
    }

    /// Whether the source may reach a site only for some data. The scans come last in the guard, so until then what
    /// follows one of their tests counts too.
    pub(super) fn is_doubtful(&mut self, site: &Site) -> bool {
        let follows = |(block, _): Edge| {
            let test = self.site(self.region.terminator(block));
            test.slot < site.slot && self.region.around(site.scope).any(|header| Some(header) == test.scope)
        };
        self.facts().into_iter().any(follows) || self.is_predicated(site)
    }

    pub(super) fn scans(&mut self, body: &Body, arrays: &Arrays) -> Lift<Vec<Scan>> {
        let scanned = self.scanned_loads();
        let is_scanned = |draft: usize| scanned.contains(&body.drafts[draft].origin);
        let mut written = arrays.groups.iter().filter(|group| group.written);
        let is_stale = written.any(|group| group.uses.iter().any(|access| is_scanned(access.draft)));
        let mut scans = Vec::new();
        for edge in self.facts() {
            let scan = self.scan(edge)?.filter(|_| !is_stale);
            scans.push(scan.ok_or_else(|| Obstacle::EarlyExit.at(self.region.terminator(edge.0)))?);
        }
        Ok(scans)
    }

    fn scan(&mut self, (block, skipped_to): Edge) -> Lift<Option<Scan>> {
        let branch = self.region.terminator(block);
        let (site, test) = (self.site(branch), branch.condition().expect("a conditional branch"));
        let Some(steps) = self.steps_of(test).filter(|_| !self.is_predicated(&site)) else { return Ok(None) };
        let mut space = self.space(&site)?;
        let bounds = space.lasts.iter().enumerate().map(|(depth, last)| Int::counter(depth).within(0, last));
        if space.condition != Cond::TRUE {
            let known = Cond::all(bounds) & self.extents.context.clone();
            space.condition = isl::gist(&isl::simplify(&(space.condition & known.clone()))?, &known)?;
        }
        let mut loads = Vec::new();
        for &load in steps.iter().filter(|step| step.is(Opcode::Load)) {
            if !self.region.around(site.scope).any(|header| Some(header) == self.scope_of(load)) {
                return Ok(None);
            }
            let pointer = self.pointer(load, 0)?;
            let Some(scanned) = self.scanned(load, &pointer) else { return Ok(None) };
            loads.push(scanned);
        }
        let expected = self.region.cfg.successors(block)[0] != skipped_to;
        let name = self.name_of(loads[0].base).unwrap_or("an operand".into());
        Ok(loops_of(&space, &loads).map(|(loops, conditions)| Scan { name, loops, conditions, loads, steps, expected }))
    }

    /// A pass over the cells that a load reads, if the nest is sure to read them all, and writes none.
    pub(super) fn scan_of_indices(&mut self, load: Value) -> Option<Scan> {
        let is_sure = self.steps_of(load).is_some() && !self.is_doubtful(&self.site(load));
        self.scan_of_cells(load, vec![load]).filter(|_| is_sure)
    }

    /// A pass over the cells of a load, in which `steps` compute a value from each.
    pub(super) fn scan_of_cells(&mut self, load: Value, steps: Vec<Value>) -> Option<Scan> {
        let space = self.space(&self.site(load)).ok().filter(|space| !space.lasts.is_empty())?;
        let pointer = self.pointer(load, 0).ok()?;
        let loads = vec![self.scanned(load, &pointer)?];
        let (mut loops, conditions) = loops_of(&space, &loads)?;
        let is_box = conditions.is_empty() && !space.lasts.iter().any(|last| last.mentions(&is_counter));
        loops.retain(|own| {
            !is_box || loads[0].entry.iter().chain([&loads[0].offset]).any(|at| at.step(own.0).is_some())
        });
        let name = self.name_of(loads[0].base).unwrap_or("an operand".into());
        Some(Scan { name, loops, conditions, loads, steps, expected: true })
    }

    fn scanned(&self, load: Value, pointer: &Int) -> Option<ScannedLoad> {
        let (base, offset) = split_pointer(pointer)?;
        let (base, entry) = match &self.symbols.bases[base] {
            &Base::Fixed(base) if !self.is_fresh(base) => (base, None),
            Base::Row(entry) => self.fixed(entry).and_then(|(table, entry)| Some((table, Some(linear(&entry)?))))?,
            _ => return None,
        };
        Some(ScannedLoad { load, base, entry, offset: linear(&offset)? })
    }
}

fn linear(value: &Int) -> Option<Linear> {
    let parts = polynomial::split(value)?;
    let step = |(atom, step)| if let Atom::Var(Var::Counter(depth)) = atom { Some((depth, step)) } else { None };
    Some(Linear { start: parts.rest, steps: parts.varying.into_iter().map(step).collect::<Option<_>>()? })
}

/// A scan's loops, and the conditions on all but the innermost. The loops of a box go along memory, and those that
/// only repeat the test are left out.
fn loops_of(space: &Space, loads: &[ScannedLoad]) -> Option<(Loops, Vec<Linear>)> {
    let lasts = space.lasts.iter().enumerate().map(|(depth, last)| Some((depth, linear(last)?)));
    let mut loops = lasts.collect::<Option<Vec<_>>>()?;
    let conditions = space.condition.inequalities()?.iter().map(linear).collect::<Option<Vec<_>>>()?;
    let innermost = loops.len() - 1;
    if conditions.iter().any(|condition| condition.step(innermost).is_some()) {
        return None;
    }
    let is_needed = |depth: usize, loops: &[(usize, Linear)]| {
        let addresses = loads.iter().flat_map(|load| load.entry.iter().chain([&load.offset]));
        addresses.chain(loops.iter().map(|own| &own.1)).chain(&conditions).any(|value| value.step(depth).is_some())
    };
    if space.condition == Cond::TRUE {
        let all = loops.clone();
        loops.retain(|own| own.0 == innermost || is_needed(own.0, &all));
    }
    if space.condition == Cond::TRUE && !space.lasts.iter().any(|last| last.mentions(&is_counter)) {
        let stride = |depth| loads[0].offset.step(depth).and_then(Int::as_constant).map_or(i64::MAX, i64::abs);
        loops.sort_by_key(|own| std::cmp::Reverse(stride(own.0)));
    }
    Some((loops, conditions))
}
