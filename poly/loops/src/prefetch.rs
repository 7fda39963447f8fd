//! Prefetches for the accesses that the processor cannot predict: those that jump from row to row.

use tessel_model::arith::Var;
use tessel_model::{Access, Storage};

use crate::memory::moved;
use crate::{Instance, LANE, Program, Step};

const LINE: u64 = 64;
/// How many rows ahead a loop down a column fetches.
const ROWS_AHEAD: i64 = 16;
const MOST_PREFETCHES: usize = 16;

/// For the end of an iteration of the loop over `var`.
pub(crate) fn down_columns(program: &Program, body: &[&Instance], var: Var) -> Vec<Step> {
    let accesses = body.iter().flat_map(|each| each.statement.accesses()).filter(|access| is_given(program, access));
    let first_lanes = accesses.map(|access| access.substitute(&|var| (var == LANE).then(|| 0.into())));
    let jumping = first_lanes.filter(|access| !is_near(program, access, &moved(access, var, 1)));
    lines(program, jumping.map(|access| moved(&access, var, ROWS_AHEAD)))
}

/// One prefetch for each cache line.
pub(crate) fn lines(program: &Program, cells: impl Iterator<Item = Access>) -> Vec<Step> {
    let mut lines: Vec<Access> = Vec::new();
    for cell in cells.filter(|cell| is_given(program, cell)) {
        if lines.len() < MOST_PREFETCHES && !lines.iter().any(|line| is_near(program, line, &cell)) {
            lines.push(cell);
        }
    }
    lines.into_iter().map(Step::Prefetch).collect()
}

/// Finding a cell in a table of rows takes a load, which may fault.
fn is_given(program: &Program, access: &Access) -> bool {
    matches!(program.scop[access.array].storage, Storage::Memory { .. })
}

fn is_near(program: &Program, a: &Access, b: &Access) -> bool {
    program.distance(a, b).is_some_and(|bytes| bytes.unsigned_abs() < LINE)
}
