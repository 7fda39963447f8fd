//! Lowers a loop that an inner box cuts: the range before the box, the box's own, and the range after it.

use tessel_model::arith::{Cond, Int};
use tessel_model::{Result, StatementId, isl};
use tessel_transform::schedule::Axis;

use super::Step;
use super::boxes::{Boxed, Cut};
use super::lower::Lowering;
use super::scope::{Limit, Scope};

/// Lowers the loop itself, within the limits of the scope that it is given.
type Whole<'a, 'b> = &'b dyn Fn(&mut Lowering<'a>, &Scope<'a>) -> Result<Vec<Step>>;

impl<'a> Lowering<'a> {
    /// The next cut among the loops around some of `statements`, and its box.
    /// A border is cut again only to keep the register tile clear of a ragged edge.
    pub(super) fn next_cut(&self, statements: &[StatementId], scope: &Scope) -> Option<(&'a Boxed, &'a Cut)> {
        let boxed = self.boxes.iter().find(|boxed| statements.contains(&boxed.statement))?;
        let ahead = &boxed.cuts[scope.cuts.limits.len()..];
        let is_wanted =
            !scope.cuts.is_in_border() || !scope.cuts.is_ragged() && ahead.iter().any(|cut| cut.has_ragged_borders);
        ahead.first().filter(|_| is_wanted).map(|cut| (boxed, cut))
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
        let side = Limit { cut, row: &axis.row, low: lower.clone(), high: upper.clone(), is_border: false };
        let mut inside = limited(scope, side.clone());
        inside.cuts.entered =
            (inside.cuts.limits.len() == boxed.cuts.len() && !scope.cuts.is_in_border()).then_some(boxed);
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
            let beside = limited(scope, Limit { low: from.into(), high: to.into(), is_border: true, ..side });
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

fn limited<'a>(scope: &Scope<'a>, limit: Limit<'a>) -> Scope<'a> {
    let mut scope = scope.clone();
    scope.known = scope.known & limit.low.clone().at_most(&limit.high);
    scope.cuts.limits.push(limit);
    scope
}
