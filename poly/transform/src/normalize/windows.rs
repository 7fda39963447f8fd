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
        let slid = (0..depth).find(|&outer| body.iter().all(|statement| slides_along_row(statement, depth, outer)));
        slid.map_or_else(Int::default, |outer| -Int::counter(outer))
    });
}

/// Whether the loop at `depth` reduces a window of a row into the cell of a row that the loop at `outer` picks.
fn slides_along_row(statement: &Statement, depth: usize, outer: usize) -> bool {
    let (window, position) = (Var::Counter(depth), Var::Counter(outer));
    let has_bound = |sign: i64| {
        conjuncts(&statement.domain).iter().any(|part| {
            matches!(part, Cond::NonNegative(value) if (value.coefficient(window), value.coefficient(position)) == (sign, -sign))
        })
    };
    let uses = |access: &Access, var: Var| access.subscripts.iter().any(|value| value.uses(var));
    // In a band matrix the window moves down as it moves along, and rows share their columns as they are.
    let stays_in_row = |access: &Access| {
        let leading = access.subscripts.iter().rev().skip(1);
        !uses(access, window) || leading.into_iter().all(|value| !value.uses(window) && !value.uses(position))
    };
    statement.depth() > depth
        && has_bound(1)
        && has_bound(-1)
        && !uses(&statement.write, window)
        && statement.reads().all(stays_in_row)
}
