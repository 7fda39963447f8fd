//! The loops that walk along the rows of an output, and what their iterations have to themselves.

use std::ops::Range;

use tessel_analysis::temporaries::users;
use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{Access, ArrayId, LoopId, Scop, Statement};

use crate::normalize::is_temporary;

/// The most channels of a pixel.
pub const MOST_CHANNELS: i64 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Column {
    pub id: LoopId,
    /// At least 1.
    pub depth: usize,
}

/// For each write to memory, the innermost loop that moves it and is no loop over channels. None lies inside another.
pub fn all(scop: &Scop) -> Vec<Column> {
    let mut found: Vec<(Column, &Statement)> = Vec::new();
    for statement in scop.statements.iter().filter(|each| !is_temporary(scop, each.write.array)) {
        let is_long = |&depth: &usize| trips(&statement.domain, depth).is_none_or(|trips| trips > MOST_CHANNELS);
        let mut moving = (0..statement.depth()).filter(|&depth| moves(&statement.write, depth));
        let depth = moving.rfind(is_long).filter(|&depth| depth > 0);
        found.extend(depth.map(|depth| (Column { id: statement.loops[depth], depth }, statement)));
    }
    let holds_another =
        |outer: Column| found.iter().any(|(inner, each)| *inner != outer && each.loops.contains(&outer.id));
    let mut columns: Vec<_> = found.iter().map(|each| each.0).filter(|&column| !holds_another(column)).collect();
    columns.dedup();
    columns
}

impl Column {
    pub fn var(self) -> Var {
        Var::Counter(self.depth)
    }

    /// The positions of its statements.
    pub fn body(self, scop: &Scop) -> Range<usize> {
        let is_inside = |statement: &Statement| statement.loops.contains(&self.id);
        let start = scop.statements.iter().position(is_inside).unwrap_or(0);
        start..start + scop.statements[start..].iter().take_while(|each| is_inside(each)).count()
    }

    /// The temporaries that only some statements use, with cells of their own in each iteration. They come in the
    /// order of their first use.
    pub fn own_temporaries(self, scop: &Scop, statements: Range<usize>) -> Vec<ArrayId> {
        let accesses = || scop.statements[statements.clone()].iter().flat_map(Statement::accesses);
        let is_of_iteration =
            |access: &Access| (0..=self.depth).all(|at| access.subscripts.get(at) == Some(&Int::counter(at)));
        let mut own = Vec::new();
        for array in accesses().map(|access| access.array) {
            let is_own = is_temporary(scop, array)
                && !own.contains(&array)
                && users(scop, array).iter().all(|user| statements.contains(&user.0))
                && accesses().filter(|access| access.array == array).all(is_of_iteration);
            own.extend(is_own.then_some(array));
        }
        own
    }
}

pub fn moves(access: &Access, depth: usize) -> bool {
    access.subscripts.iter().any(|value| value.uses(Var::Counter(depth)))
}

/// The linear constraints of a domain, as values that are not negative.
pub fn constraints(domain: &Cond) -> impl Iterator<Item = Int> {
    domain.clone().into_conjuncts().into_iter().filter_map(|part| part.inequalities()).flatten().filter(Int::is_linear)
}

/// A constant that the trips of a loop never exceed.
pub fn trips(domain: &Cond, depth: usize) -> Option<i64> {
    let (first, last) = range_of(Var::Counter(depth), constraints(domain))?;
    let widths = last.arguments_of_min().into_iter().flat_map(|last| {
        first.arguments_of_max().into_iter().filter_map(move |first| (last.clone() - first).as_constant())
    });
    widths.min().map(|width| width.saturating_add(1).max(0))
}
