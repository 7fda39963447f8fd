//! Unrolls loops inside a block, so that its straight code shows which cells are neighbours and which stand still.

use tessel_model::Access;
use tessel_model::arith::{Int, Var};
use tessel_transform::schedule::Width;

use crate::memory::mentions;
use crate::steps::{statements, substituted};
use crate::{Abreast, For, Program, Span, Step};

/// Spells out the loops of a few iterations.
pub(crate) fn short_loops(block: Abreast) -> Abreast {
    fn list(steps: Vec<Step>, copies: usize) -> Vec<Step> {
        let one = |step: Step| {
            let inside = if let Step::Abreast(inner) = &step { inner.points as usize / inner.lanes } else { 1 };
            match step.map_lists(&mut |steps| list(steps, copies * inside)) {
                Step::For(each) => spelled_out(&each, copies).unwrap_or_else(|| vec![Step::For(each)]),
                other => vec![other],
            }
        };
        steps.into_iter().flat_map(one).collect()
    }
    Abreast { body: list(block.body, block.points as usize / block.lanes), ..block }
}

fn spelled_out(For { span, body, .. }: &For, copies: usize) -> Option<Vec<Step>> {
    let trips = (span.upper.clone() - &span.lower).as_constant()?.div_euclid(span.step) + 1;
    let is_straight = !body.iter().any(|step| step.contains(&|step| matches!(step, Step::For(_) | Step::Abreast(_))));
    let operations = copies * body.iter().map(Step::operations).sum::<usize>();
    (is_straight && Width::unrolls(trips, operations)).then(|| repeated(body, span, &span.lower, trips))
}

fn repeated(body: &[Step], span: &Span, first: &Int, trips: i64) -> Vec<Step> {
    let copy = |trip: i64| substituted(body, &|var| (var == span.var).then(|| first.clone() + trip * span.step));
    (0..trips).flat_map(copy).collect()
}

/// Takes several steps at once in each innermost loop that runs along rows of which each lane has its own. A short run
/// of each row is then loaded whole, and transposed in registers.
pub(crate) fn along_rows(program: &Program, block: Abreast) -> Abreast {
    if block.lanes == 1 {
        return block;
    }
    let rows = Rows { program, across: block.var, lanes: block.lanes, private: block.private.clone() };
    Abreast { body: rows.list(block.body), ..block }
}

struct Rows<'a> {
    program: &'a Program,
    across: Var,
    lanes: usize,
    private: Vec<tessel_model::ArrayId>,
}

impl Rows<'_> {
    fn list(&self, steps: Vec<Step>) -> Vec<Step> {
        let one = |step: Step| match step {
            Step::For(each) if each.body.iter().all(|step| matches!(step, Step::Run(_))) => self.innermost(each),
            other => vec![other.map_lists(&mut |steps| self.list(steps))],
        };
        steps.into_iter().flat_map(one).collect()
    }

    fn innermost(&self, each: For) -> Vec<Step> {
        let accesses = statements(&each.body).into_iter().flat_map(|statement| statement.accesses());
        let factor = accesses.filter_map(|access| self.steps_in_a_run(access, each.span.var)).max().unwrap_or(1);
        if factor == 1 || each.span.step > 1 {
            return vec![Step::For(each)];
        }
        let For { span, kind, body } = each;
        let trips = Int::maximum([span.upper.clone() - &span.lower + 1, 0.into()]);
        let middle = trips.floor_div(factor) * factor + &span.lower;
        let runs = repeated(&body, &span, &span.var.into(), factor);
        let whole = For { span: Span { upper: middle.clone() - 1, step: factor, ..span.clone() }, kind, body: runs };
        vec![Step::For(whole), Step::For(For { span: Span { lower: middle, ..span }, kind, body })]
    }

    /// The iterations that cover whole runs of an access's row.
    fn steps_in_a_run(&self, access: &Access, along: Var) -> Option<i64> {
        let is_across_rows = !self.private.contains(&access.array)
            && mentions(access, &[self.across])
            && !self.program.runs_along(access, self.across);
        let pitch = self.program.pitch(access, along).filter(|_| is_across_rows)?.unsigned_abs() as usize;
        Some(Width::steps_in_a_run(pitch, self.program.cell_bytes(access.array) as usize, self.lanes))
    }
}
