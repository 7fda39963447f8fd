//! Packs the weights of a window that borders clip, when each lane has weights of its own.
//!
//! ```text
//! abreast f { for x { for u in clipped(x) { .. weight[f][u] .. } } }
//!   =>  abreast f { for u { own[u] = weight[f][u] if some x reads it }   for x { for u in clipped(x) { .. own[u] .. } } }
//! ```
//! No one iteration is sure to read a whole row here, which [`crate::pack`] needs. So the model says what is read.

use std::collections::BTreeSet;

use tessel_model::arith::{Cond, Int, Var, counter_value, main_counter};
use tessel_model::{Access, ArrayId, Expr, Op, Result, StatementId, isl};
use tessel_transform::schedule::check::split_extremes;

use crate::lower::{Head, Lowering, assignment};
use crate::memory::mentions;
use crate::range::{self, Range, linear_part};
use crate::steps::statements;
use crate::{For, LoopKind, Span, Step};

/// A read of a statement.
type Use<'a> = (StatementId, &'a Access);

impl Lowering<'_> {
    /// The body of the loop that fills the lanes, after copies of such operands, and the arrays that hold the copies.
    pub(super) fn with_window_panels(
        &mut self,
        mut body: Vec<Step>,
        members: &[StatementId],
        head: &Head,
    ) -> Result<(Vec<Step>, Vec<ArrayId>)> {
        let (scop, mut panels) = (self.scop(), Vec::new());
        let all: Vec<Use> = members.iter().flat_map(|&id| scop[id].reads().map(move |read| (id, read))).collect();
        let arrays: BTreeSet<_> = all.iter().map(|(_, read)| read.array).collect();
        for array in arrays.into_iter().filter(|&array| !scop.is_written(array)) {
            let uses: Vec<_> = all.iter().copied().filter(|(_, read)| read.array == array).collect();
            let is_alike = |&(id, read): &Use| {
                scop[id].certain_accesses().contains(&read) && offsets((id, read), head) == offsets(uses[0], head)
            };
            if uses.iter().all(is_alike)
                && uses.iter().any(|&each| self.is_clipped_and_shared(each, &uses, &body, head))
            {
                let (copy, own) = self.panel(&uses, head)?;
                panels.push(own.array);
                body = [copy, redirected(body, array, &own)].concat();
            }
        }
        Ok((body, panels))
    }

    /// Whether a read lies across rows, and a loop that does not move it clips one that does. In an unrolled window,
    /// that loop decides whether the read's statement runs.
    fn is_clipped_and_shared(&self, (id, read): Use, uses: &[Use], body: &[Step], head: &Head) -> bool {
        let (scop, profile, var) = (self.scop(), &self.profiles[id], head.span.var);
        let is_across =
            |own: &Access| own.array == read.array && mentions(own, &[var]) && !self.out.runs_along(own, var);
        let is_fixed = |counter| {
            head.scope
                .levels
                .iter()
                .any(|level| level.axis.size == 1 && main_counter(&level.axis.row[&id]) == Some(counter))
        };
        let moves = |counter: &usize| mentions(read, &[Var::Counter(*counter)]);
        let (moving, sharing): (Vec<_>, Vec<_>) = (0..scop[id].depth()).filter(|&at| !is_fixed(at)).partition(moves);
        let bounds = |id: StatementId, counter: usize| {
            let parts = scop[id].domain.clone().into_conjuncts().into_iter();
            parts.filter(|part| part.mentions(&|var| var == Var::Counter(counter))).collect::<Vec<_>>()
        };
        let clips = |&outer: &usize| {
            let differs =
                |&(other, _): &Use| scop.common_depth(id, other) > outer && bounds(id, outer) != bounds(other, outer);
            moving.iter().any(|&inner| outer < inner && (profile.slants[outer][inner] > 0 || uses.iter().any(differs)))
        };
        sharing.iter().any(clips) && statements(body).iter().flat_map(|each| each.reads()).any(is_across)
    }

    /// The steps that copy the cells which are read for one point of the lanes.
    fn panel(&mut self, uses: &[Use], head: &Head) -> Result<(Vec<Step>, Panel)> {
        let (scop, (id, read)) = (self.scop(), uses[0]);
        let (mut spans, mut firsts, mut extents, mut cell) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (at, offset) in offsets(uses[0], head).into_iter().enumerate() {
            if let Some(offset) = offset {
                firsts.push(None);
                cell.push(Int::from(head.span.var) + offset);
                continue;
            }
            let values = |&(id, read): &Use| (read.subscripts[at].clone(), scop[id].domain.clone(), scop[id].depth());
            let constants: Option<BTreeSet<_>> =
                uses.iter().map(|(_, read)| read.subscripts[at].as_constant()).collect();
            let range = match constants.as_ref().and_then(|all| all.first().zip(all.last())) {
                Some((&low, &high)) => Range { condition: Cond::TRUE, low: low.into(), high: high.into() },
                None => range::of(uses.iter().map(values), &linear_part(scop.context.clone()))?,
            };
            let span = Span { var: self.local(), lower: range.low.clone(), upper: range.high.clone(), step: 1 };
            extents.push(range.extent());
            firsts.push(Some(range.low));
            cell.push(span.var.into());
            spans.push((span, range.condition));
        }
        let mut cells = isl::to_set(&Cond::FALSE, cell.len())?;
        for &(id, read) in uses {
            cells =
                cells.union(isl::to_map(&head.scope.domain(scop, id), scop[id].depth(), &read.subscripts)?.range()?)?;
        }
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

/// For each subscript that follows the lanes, its distance from them.
fn offsets((id, read): Use, head: &Head) -> Vec<Option<i64>> {
    let lanes = &head.scope.levels.last().expect("the loop of the lanes").axis.row[&id];
    read.subscripts.iter().map(|subscript| (subscript.clone() - lanes).as_constant()).collect()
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
