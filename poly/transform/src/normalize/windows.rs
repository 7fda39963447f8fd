//! Counts a window's loop from the position of the window, so that neighbouring windows can share its steps.
//!
//! ```text
//! for x, for u in max(0, x - h)..=min(n - 1, x + h): out[x] += in[u]
//! for x, for u in -h..=h where 0 <= x + u < n:       out[x] += in[x + u]
//! ```

use tessel_analysis::dataflow::conjuncts;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Scop, Statement};

use super::rebase::shift_loops;

pub fn loops(scop: &mut Scop) {
    shift_loops(scop, |body, depth| {
        let is_window = |&outer: &usize| {
            body.iter().all(|statement| reduces_one_line(statement, depth, outer))
                && body.iter().any(|statement| slides(statement, depth, outer))
        };
        (0..depth).find(is_window).map_or_else(Int::default, |outer| -Int::counter(outer))
    });
}

/// Whether both bounds of the loop at `depth` move in step with the loop at `outer`.
fn slides(statement: &Statement, depth: usize, outer: usize) -> bool {
    let slopes = |part: &Cond| match part {
        Cond::NonNegative(value) => [depth, outer].map(|counter| value.coefficient(Var::Counter(counter))),
        _ => [0, 0],
    };
    [[1, -1], [-1, 1]].iter().all(|side| conjuncts(&statement.domain).iter().any(|part| slopes(part) == *side))
}

/// Whether the loop at `depth` is a reduction, and the loop at `outer` moves nothing that it reads across it. In a band
/// matrix each row has a window of its own, and rows share their columns as they are.
fn reduces_one_line(statement: &Statement, depth: usize, outer: usize) -> bool {
    let (window, position) = (Var::Counter(depth), Var::Counter(outer));
    let moves = |access: &Access| access.subscripts.iter().any(|value| value.uses(window));
    let is_one_line =
        |access: &Access| access.subscripts.iter().all(|value| value.uses(window) || !value.uses(position));
    statement.depth() > depth
        && !moves(&statement.write)
        && statement.reads().filter(|read| moves(read)).all(is_one_line)
}
