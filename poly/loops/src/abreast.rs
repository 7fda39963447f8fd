//! Lowers a loop whose independent iterations go abreast, whatever its body holds.
//!
//! ```text
//! for j in 0..n          for j0 in 0..n step 16
//!   body(j)         =>     if enough points are left and they all take the same path
//!                            body(j0 .. j0 + 15), without masks
//!                          else for j in j0..j0 + 16 step 8
//!                            body(j .. j + 7), with masks
//! ```
//! Jammed copies have no masks. The points of theirs that a border clips run one by one, in a loop of their own.

use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{ArrayId, Error, Result};
use tessel_transform::schedule::{Loop, Width};

use crate::lower::Lowering;
use crate::memory::mentions;
use crate::scope::Scope;
use crate::steps::{statements, substituted};
use crate::uniform::Uniformity;
use crate::{Abreast, Fit, For, LoopKind, Span, Step, all_steps, exits, unroll};

impl<'a> Lowering<'a> {
    pub(super) fn abreast(&mut self, each: &'a Loop, width: Width, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let (members, lanes) = (each.body.statements(), width.lanes);
        let mut head = self.head(&each.axis, &members, scope, false)?;
        if head.span.is_entered().mentions(&|var| scope.abreast.contains(&var)) {
            return Err(Error::NoGain("the bounds of one loop that would go abreast depend on another".into()));
        }
        head.scope.abreast.push(head.span.var);
        let mut body = substituted(&self.tree(&each.body, &head.scope)?, &|_| None);
        let is_inside = |users: &[_]| users.iter().all(|user| members.contains(user));
        let private = self.storage.iter().filter(|each| each.scope > scope.levels.len() && is_inside(&each.users));
        let mut private: Vec<_> = private.map(|each| each.array).collect();
        if lanes > 1 {
            let (packed, panels) = self.with_window_panels(body, &members, &head)?;
            (body, private) = (packed, [private, panels].concat());
        }

        let Some((interior, common)) = (lanes == 1).then(|| interior(&head.span, &body, scope)).flatten() else {
            return Ok(Step::when(head.condition, vec![self.in_blocks(head.span, width, private, body, scope)]));
        };
        let point = self.local();
        let is_border = !Int::from(point).within(&interior.lower, &interior.upper);
        let alone = Abreast {
            var: head.span.var,
            first: point.into(),
            points: 1,
            lanes,
            fit: Fit::Whole,
            is_independent: true,
            private: private.clone(),
            body,
        };
        let borders = Step::when(is_border, vec![Step::Abreast(self.refined(alone))]);
        let loops = vec![
            closed(Span { var: point, ..head.span }, borders),
            self.in_blocks(interior, width, private, common, scope),
        ];
        Ok(Step::when(head.condition, loops))
    }

    /// A loop over the blocks of a span.
    fn in_blocks(
        &mut self,
        span: Span,
        Width { points, lanes }: Width,
        private: Vec<ArrayId>,
        body: Vec<Step>,
        scope: &Scope,
    ) -> Step {
        let (var, last, origin) = (span.var, span.upper.clone(), self.local());
        let (first, trips) = (Int::from(origin), (last.clone() - &span.lower + 1).as_constant());
        let is_divided = |size: i64| trips.is_some_and(|trips| trips % size == 0);
        let end = Int::minimum([first.clone() + (points - 1), last.clone()]);
        let may_repeat = may_repeat(&body, var, &private) && !self.shares_a_cell(&body, scope);
        let (fit, least) = match () {
            () if is_divided(points) => (Fit::Whole, 1),
            () if !may_repeat || points == lanes as i64 => (Fit::Whole, points),
            // A single vector is left to the narrow code.
            () => (Fit::Overlapping(last.clone()), if lanes == 1 { 1 } else { lanes as i64 + 1 }),
        };
        let has_enough = if least == 1 { Cond::TRUE } else { (last.clone() - &first).at_least(least - 1) };
        let (is_uniform, common) = match lanes {
            1 => (Cond::TRUE, body.clone()),
            _ => Uniformity::new(&span, [first.clone(), end.clone()], &body).assume(body.clone()),
        };
        let block = Abreast { var, first: first.clone(), points, lanes, fit, is_independent: true, private, body };

        let mut hottest = statements(&block.body);
        let deepest = hottest.iter().map(|each| each.depth()).max();
        hottest.retain(|each| Some(each.depth()) == deepest);
        let has_rows = hottest.iter().flat_map(|each| each.accesses()).any(|access| {
            !block.private.contains(&access.array) && mentions(access, &[var]) && self.out.runs_along(access, var)
        });
        let fit = match () {
            () if lanes == 1 || is_divided(lanes as i64) => Fit::Whole,
            () if may_repeat && !has_rows => Fit::Clamped(last),
            () => Fit::Masked(last),
        };
        let part = self.local();
        let narrow = Abreast { first: part.into(), points: lanes as i64, fit, ..block.clone() };
        let takes_wide = has_enough & is_uniform;
        let narrow = match takes_wide.as_constant() {
            Some(true) => Vec::new(),
            _ => {
                let span = Span { var: part, lower: first, upper: end, step: lanes as i64 };
                vec![closed(span, vec![Step::Abreast(self.refined(narrow))])]
            }
        };
        let wide = self.refined(Abreast { body: common, ..block });
        let wide = vec![Step::Abreast(unroll::along_rows(&self.out, wide))];
        closed(Span { var: origin, step: points, ..span }, Step::either(takes_wide, wide, narrow))
    }

    /// Whether a statement updates one cell for all points of another block, as where only one of them runs it. It
    /// goes point by point, so a repeated point would update the cell twice.
    fn shares_a_cell(&self, body: &[Step], scope: &Scope) -> bool {
        let all = statements(body);
        let inner = all_steps(body).into_iter().filter_map(|step| match step {
            Step::Abreast(block) => Some(block.var),
            _ => None,
        });
        let mut vars = scope.abreast.iter().copied().chain(inner);
        let is_read = |array| all.iter().flat_map(|each| each.reads()).any(|read| read.array == array);
        let updates: Vec<_> = all.iter().map(|each| &each.write).filter(|write| is_read(write.array)).collect();
        let is_private = |array, var| {
            let is_panel = array >= ArrayId(self.scop().arrays.len());
            (is_panel || self.storage.iter().any(|each| each.array == array && each.scope > 0))
                && !updates.iter().any(|write| write.array == array && mentions(write, &[var]))
        };
        vars.any(|var| updates.iter().any(|write| !mentions(write, &[var]) && !is_private(write.array, var)))
    }

    /// The passes that a block goes through before it is widened.
    fn refined(&mut self, block: Abreast) -> Abreast {
        self.packed(unroll::short_loops(exits::unmask(self.scop(), block)))
    }
}

/// The part of a span in which no border clips the body, and the body there, if borders clip it elsewhere.
fn interior(span: &Span, body: &[Step], scope: &Scope) -> Option<(Span, Vec<Step>)> {
    let var = Int::from(span.var);
    let (test, common) = Uniformity::new(span, [var.clone(), var.clone()], body).assume(body.into());
    let parts = test.into_conjuncts();
    let is_implied = |part: &&Cond| matches!(part, Cond::Any(ways) if ways.iter().any(|way| parts.contains(way)));
    let test = Cond::all(parts.iter().filter(|part| !is_implied(part)).cloned());
    let is_range = test != Cond::TRUE && !test.mentions(&|other| scope.abreast.contains(&other));
    let constraints = test.inequalities().filter(|all| is_range && all.iter().all(|each| each.uses(span.var)))?;
    let ends = [var.clone() - &span.lower, span.upper.clone() - var];
    let (lower, upper) = range_of(span.var, constraints.into_iter().chain(ends))?;
    Some((Span { lower, upper, ..span.clone() }, common))
}

fn closed(span: Span, body: Vec<Step>) -> Step {
    Step::For(For { span, kind: LoopKind::Closed, body })
}

/// Whether two copies of a point that run in lockstep leave what one does. They do if each cell that they write and
/// read back is spelled in the point's own variable, since each copy then has its own register for it.
fn may_repeat(body: &[Step], var: Var, private: &[ArrayId]) -> bool {
    let all = statements(body);
    let is_read = |array| all.iter().flat_map(|each| each.reads()).any(|read| read.array == array);
    let is_own = |access: &&tessel_model::Access| private.contains(&access.array) || mentions(access, &[var]);
    all.iter().map(|each| &each.write).filter(|write| !is_own(write)).all(|write| !is_read(write.array))
}
