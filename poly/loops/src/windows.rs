//! Packs the weights of a window that borders clip, when each lane has weights of its own.
//!
//! ```text
//! abreast f { for x { for u in clipped(x) { .. weight[f][u] .. } } }
//!   =>  abreast f { for u { own[u] = weight[f][u] if some x reads it }   for x { for u in clipped(x) { .. own[u] .. } } }
//! ```
//! No one iteration is sure to read a whole row here, which [`crate::pack`] needs. So the model says what is read.

use tessel_model::arith::{Cond, Int, Var, counter_value, main_counter};
use tessel_model::{Access, ArrayId, Expr, Op, Result, StatementId, isl};
use tessel_transform::schedule::Row;
use tessel_transform::schedule::check::split_extremes;

use crate::lower::{Head, Lowering, assignment};
use crate::memory::mentions;
use crate::range::linear_part;
use crate::steps::statements;
use crate::{For, LoopKind, Span, Step};

impl Lowering<'_> {
    /// The body of the loop that fills the lanes, after copies of such operands, and the arrays that hold the copies.
    pub(super) fn with_window_panels(
        &mut self,
        mut body: Vec<Step>,
        members: &[StatementId],
        head: &Head,
    ) -> Result<(Vec<Step>, Vec<ArrayId>)> {
        let (scop, mut panels) = (self.scop(), Vec::new());
        for &id in members {
            for read in scop[id].certain_accesses().into_iter().filter(|read| !scop.is_written(read.array)) {
                let mut uses = members.iter().flat_map(|&other| scop[other].reads().map(move |own| (other, own)));
                let is_only_use = uses.all(|(other, own)| own.array != read.array || (other, own) == (id, read));
                if is_only_use && self.is_clipped_and_shared(id, read, &body, head) {
                    let (copy, own) = self.panel(id, read, head)?;
                    panels.push(own.array);
                    body = [copy, redirected(body, read.array, &own)].concat();
                }
            }
        }
        Ok((body, panels))
    }

    /// Whether a read lies across rows, and a loop that does not move it clips one that does.
    fn is_clipped_and_shared(&self, id: StatementId, read: &Access, body: &[Step], head: &Head) -> bool {
        let (profile, var) = (&self.profiles[id], head.span.var);
        let is_across =
            |own: &Access| own.array == read.array && mentions(own, &[var]) && !self.out.runs_along(own, var);
        let is_fixed = |counter| {
            head.scope
                .levels
                .iter()
                .any(|level| level.axis.size == 1 && main_counter(&level.axis.row[&id]) == Some(counter))
        };
        let moves = |counter: &usize| mentions(read, &[Var::Counter(*counter)]);
        let (moving, sharing): (Vec<_>, Vec<_>) =
            (0..self.scop()[id].depth()).filter(|&at| !is_fixed(at)).partition(moves);
        let clips = |&outer: &usize| moving.iter().any(|&inner| outer < inner && profile.slants[outer][inner] > 0);
        sharing.iter().any(clips) && statements(body).iter().flat_map(|each| each.reads()).any(is_across)
    }

    /// The steps that copy the cells which a statement reads for one point of the lanes.
    fn panel(&mut self, id: StatementId, read: &Access, head: &Head) -> Result<(Vec<Step>, Panel)> {
        let (scop, lanes) = (self.scop(), &head.scope.levels.last().expect("the loop of the lanes").axis.row[&id]);
        let (mut spans, mut firsts, mut extents, mut cell) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for subscript in &read.subscripts {
            if let Some(offset) = (subscript.clone() - lanes).as_constant() {
                firsts.push(None);
                cell.push(Int::from(head.span.var) + offset);
                continue;
            }
            let range = self.whole_range(&Row::from([(id, subscript.clone())]), &[id])?;
            let span = Span { var: self.local(), lower: range.low.clone(), upper: range.high.clone(), step: 1 };
            extents.push(range.extent());
            firsts.push(Some(range.low));
            cell.push(span.var.into());
            spans.push((span, range.condition));
        }
        let cells = isl::to_map(&head.scope.domain(scop, id), scop[id].depth(), &read.subscripts)?.range()?;
        let is_read = isl::set_to_cond(&cells.coalesce()?)?.substitute(&|var| counter_value(&cell, var));
        let is_entered = Cond::all(spans.iter().map(|(_, condition)| condition.clone()));
        let inside = spans.iter().map(|(span, _)| split_extremes(span.var.into(), &span.lower, &span.upper));
        let is_read =
            isl::gist(&is_read, &linear_part(Cond::all(inside) & is_entered.clone() & head.scope.known.clone()))?;

        let array = &scop[read.array];
        let own = Panel { array: self.buffer(format!("{}_lanes", array.name), array.element, extents), firsts };
        let source = Access { array: read.array, subscripts: cell };
        let copy = assignment(&scop[id], own.cell_of(&source), Expr::leaf(array.element, Op::Read(source)));
        let around = |body, (span, _)| vec![Step::For(For { span, kind: LoopKind::Closed, body })];
        let loops = spans.into_iter().rfold(Step::when(is_read, vec![Step::Run(copy)]), around);
        Ok((Step::when(is_entered, loops), own))
    }
}

struct Panel {
    array: ArrayId,
    /// For each subscript of the operand, its least value. That of the lanes has none.
    firsts: Vec<Option<Int>>,
}

impl Panel {
    fn cell_of(&self, operand: &Access) -> Access {
        let offset = |(subscript, first): (&Int, &Option<Int>)| Some(subscript.clone() - first.as_ref()?);
        Access {
            array: self.array,
            subscripts: operand.subscripts.iter().zip(&self.firsts).filter_map(offset).collect(),
        }
    }
}

fn redirected(steps: Vec<Step>, operand: ArrayId, panel: &Panel) -> Vec<Step> {
    let moved = |access: &Access| if access.array == operand { panel.cell_of(access) } else { access.clone() };
    let one = |step: Step| match step {
        Step::Run(statement) => Step::Run(statement.map_accesses(&moved)),
        other => other.map_lists(&mut |steps| redirected(steps, operand, panel)),
    };
    steps.into_iter().map(one).collect()
}
