//! Lowers a loop that an inner box cuts: the range before the box, the box's own, and the range after it.

use super::Step;
use super::boxes::{Boxed, Cut};
use super::lower::{Lowering, Scope};
use crate::arith::{Cond, Int};
use crate::model::StatementId;
use crate::schedule::{Axis, Row};
use crate::{Result, isl};

/// The cuts that have been passed on the way to a step.
#[derive(Clone, Default)]
pub(super) struct Cuts<'a> {
    /// Each row lies in an inclusive range.
    limits: Vec<(&'a Row, Int, Int)>,
    /// A range lies beside the box, so nothing inside it is cut.
    in_border: bool,
    /// The box, once all its cuts have been passed.
    entered: Option<&'a Boxed>,
}

impl Cuts<'_> {
    /// What the ranges demand of a statement's counters.
    pub fn constraints(&self, id: StatementId) -> Cond {
        Cond::all(self.limits.iter().map(|(row, low, high)| row[&id].clone().within(low, high)))
    }

    /// What is left of a statement's domain, if it fills the box that has been entered.
    pub fn domain(&self, id: StatementId) -> Option<&Cond> {
        self.entered.filter(|boxed| boxed.members.contains(&id)).map(|boxed| &boxed.domain)
    }
}

/// Lowers the loop itself, within the limits of the scope that it is given.
type Whole<'a, 'b> = &'b dyn Fn(&mut Lowering<'a>, &Scope<'a>) -> Result<Vec<Step>>;

impl<'a> Lowering<'a> {
    /// The next cut among the loops around some of `statements`, and its box.
    pub(super) fn next_cut(&self, statements: &[StatementId], scope: &Scope) -> Option<(&'a Boxed, &'a Cut)> {
        let boxed = self.boxes.iter().find(|boxed| statements.contains(&boxed.statement) && !scope.cuts.in_border)?;
        Some((boxed, boxed.cuts.get(scope.cuts.limits.len())?))
    }

    /// The loop along `axis`, in pieces if it is the next that a box cuts. One copy of it serves both borders.
    pub(super) fn cut(
        &mut self,
        axis: &'a Axis,
        statements: &[StatementId],
        scope: &Scope<'a>,
        whole: Whole<'a, '_>,
    ) -> Result<Vec<Step>> {
        let next = self.next_cut(statements, scope).filter(|(boxed, cut)| axis.row[&boxed.statement] == cut.row);
        let Some((boxed, cut)) = next else { return whole(self, scope) };
        let mut steps = Vec::new();
        let (lower, upper) = (self.define(cut.lower.clone(), &mut steps), self.define(cut.upper.clone(), &mut steps));
        let mut inside = limited(scope, &axis.row, lower.clone(), upper.clone());
        inside.cuts.entered = (inside.cuts.limits.len() == boxed.cuts.len()).then_some(boxed);
        let core = Step::when(lower.clone().at_most(&upper), whole(self, &inside)?);

        let range = scope.range(self.scop(), &axis.row, statements)?;
        let before = [range.low.clone(), Int::minimum([range.high.clone(), lower.clone() - 1])];
        let after = [Int::maximum([range.low.clone(), upper.clone() + 1, lower.clone()]), range.high.clone()];
        let reaches = |side: &dyn Fn(Int) -> Cond| {
            let points = statements.iter().map(|&id| scope.domain(self.scop(), id) & side(axis.row[&id].clone()));
            isl::is_satisfiable(&(Cond::any(points) & scope.known.clone()))
        };
        let sides =
            (reaches(&|row| row.below(&lower))?, reaches(&|row| row.clone().above(&upper) & row.at_least(&lower))?);
        let phase = self.local();
        let mut border = |[low, high]: [Int; 2]| -> Result<Vec<Step>> {
            let (from, to) = (self.local(), self.local());
            let mut beside = limited(scope, &axis.row, from.into(), to.into());
            beside.cuts.in_border = true;
            let loops = Step::when(Int::from(from).at_most(to), whole(self, &beside)?);
            Ok(Step::when(range.condition.clone(), [vec![Step::Let(from, low), Step::Let(to, high)], loops].concat()))
        };
        steps.extend(match sides {
            (false, false) => core,
            (true, false) => [border(before)?, core].concat(),
            (false, true) => [core, border(after)?].concat(),
            (true, true) => {
                let early = Int::from(phase).equals(0);
                let either = [0, 1].map(|end| Int::select(early.clone(), before[end].clone(), after[end].clone()));
                vec![Step::closed_loop(phase, 0.into(), 1.into(), [border(either)?, Step::when(early, core)].concat())]
            }
        });
        Ok(steps)
    }
}

fn limited<'a>(scope: &Scope<'a>, row: &'a Row, low: Int, high: Int) -> Scope<'a> {
    let mut scope = scope.clone();
    scope.known = scope.known & low.clone().at_most(&high);
    scope.cuts.limits.push((row, low, high));
    scope
}
