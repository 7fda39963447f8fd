//! Packs the rows that the lanes of a block read again and again, so that each is transposed only once.
//!
//! ```text
//! for c { for d { .. point[i][d] .. } }     =>     for d { own[d] = point[i][d] }
//!                                                  for c { for d { .. own[d] .. } }
//! ```
//! Each point has its own `own`, so widening lays it out with the lanes side by side.

use tessel_model::arith::{Cond, Var};
use tessel_model::{Access, ArrayId, Expr, Op, Statement};

use crate::lower::{Lowering, assignment};
use crate::memory::mentions;
use crate::steps::{locals, statements};
use crate::{Abreast, For, LoopKind, Span, Step};

/// A read, with the loops and the conditions on the way to it.
struct Row {
    read: Access,
    like: Statement,
    loops: Vec<Span>,
    is_reached: Cond,
}

impl Lowering<'_> {
    pub(super) fn packed(&mut self, mut block: Abreast) -> Abreast {
        if block.lanes > 1 {
            let written: Vec<_> = statements(&block.body).iter().map(|each| each.write.array).collect();
            let body = std::mem::take(&mut block.body);
            block.body = self.pack_in(body, &mut block, &written);
        }
        block
    }

    fn pack_in(&mut self, steps: Vec<Step>, block: &mut Abreast, written: &[ArrayId]) -> Vec<Step> {
        let mut result = Vec::new();
        for mut step in steps {
            while let Some(row) = self.reused_row(&step, block, written) {
                let array = &self.scop()[row.read.array];
                let extents = row.loops.iter().map(|span| span.upper.clone() - &span.lower + 1).collect();
                let buffer = self.buffer(format!("{}_lanes", array.name), array.element, extents);
                let subscripts = row.loops.iter().map(|span| -span.lower.clone() + span.var).collect();
                let own = Access { array: buffer, subscripts };
                block.private.push(buffer);
                step = redirected(step, &row, &own, &[]);
                let copy = Step::Run(assignment(&row.like, own, Expr::leaf(array.element, Op::Read(row.read))));
                let around = |body, span| vec![Step::For(For { span, kind: LoopKind::Closed, body })];
                result.extend(Step::when(row.is_reached, row.loops.into_iter().rfold(vec![copy], around)));
            }
            result.push(step.map_lists(&mut |steps| self.pack_in(steps, block, written)));
        }
        result
    }

    /// A row that each iteration of a loop is sure to read in full.
    fn reused_row(&self, step: &Step, block: &Abreast, written: &[ArrayId]) -> Option<Row> {
        let Step::For(outer) = step else { return None };
        let inner = locals(std::slice::from_ref(step));
        let mut rows = Vec::new();
        sure_reads(std::slice::from_ref(step), &inner, &mut Vec::new(), &Cond::TRUE, &mut rows);
        rows.iter_mut().for_each(|row| row.loops.retain(|span| mentions(&row.read, &[span.var])));
        rows.into_iter().find(|Row { read, loops, .. }| {
            let is_unseen = |var: &Var| loops.iter().all(|span| span.var != *var);
            let unseen: Vec<_> = inner.iter().copied().filter(is_unseen).collect();
            let is_fixed = |span: &Span| {
                let has_fixed_length = !span.is_entered().mentions(&|var| matches!(var, Var::Local(_)));
                span.step == 1 && has_fixed_length && !span.lower.mentions(&|var| inner.contains(&var))
            };
            mentions(read, &[block.var])
                && !written.contains(&read.array)
                && !loops.is_empty()
                && loops.iter().all(|span| is_fixed(span) && span.var != outer.span.var)
                && !mentions(read, &unseen)
                && !self.out.runs_along(read, block.var)
        })
    }
}

/// Collects the reads for which a test ahead of the steps can tell whether they happen.
fn sure_reads(steps: &[Step], inner: &[Var], loops: &mut Vec<Span>, is_reached: &Cond, rows: &mut Vec<Row>) {
    let is_known = |cond: &Cond| !cond.mentions(&|var| inner.contains(&var));
    for step in steps {
        match step {
            Step::Run(statement) => rows.extend(statement.certain_accesses().into_iter().map(|read| Row {
                read: read.clone(),
                like: statement.clone(),
                loops: loops.clone(),
                is_reached: is_reached.clone(),
            })),
            Step::For(For { span, body, .. }) if is_known(&span.is_entered()) => {
                loops.push(span.clone());
                sure_reads(body, inner, loops, &(is_reached.clone() & span.is_entered()), rows);
                loops.pop();
            }
            Step::If { cond, then, .. } if is_known(cond) => {
                sure_reads(then, inner, loops, &(is_reached.clone() & cond.clone()), rows);
            }
            Step::Abreast(block) => sure_reads(&block.body, inner, loops, is_reached, rows),
            _ => {}
        }
    }
}

/// Reads the copy wherever the row's own loops and conditions enclose the read. `known` holds around `step`.
fn redirected(step: Step, row: &Row, own: &Access, known: &[Cond]) -> Step {
    let inside = |steps: Vec<Step>, fact: Cond| {
        let known = [known, &fact.into_conjuncts()].concat();
        steps.into_iter().map(|step| redirected(step, row, own, &known)).collect()
    };
    match step {
        Step::Run(statement) if row.is_reached.clone().into_conjuncts().iter().all(|fact| known.contains(fact)) => {
            Step::Run(statement.map_accesses(&|access| if *access == row.read { own } else { access }.clone()))
        }
        // Loops that count in one local may differ in their bounds.
        Step::For(ref each) if row.loops.iter().any(|span| span.var == each.span.var && *span != each.span) => step,
        Step::For(each) => Step::For(For { body: inside(each.body, each.span.is_entered()), ..each }),
        Step::If { cond, then, otherwise } => {
            Step::If { then: inside(then, cond.clone()), otherwise: inside(otherwise, Cond::TRUE), cond }
        }
        other => other.map_lists(&mut |steps| inside(steps, Cond::TRUE)),
    }
}
