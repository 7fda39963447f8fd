//! Where in the loops a step stands, and what is known there.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, Scop, StatementId};
use tessel_transform::schedule::{Axis, Row};

use super::boxes::{Boxed, Cut};
use super::range::{self, Range, linear_part};

#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub levels: Vec<Level<'a>>,
    /// Linear facts about the locals and parameters.
    pub known: Cond,
    pub cuts: Cuts<'a>,
    /// The variables of the enclosing loops that go abreast.
    pub abreast: Vec<Var>,
}

/// One iteration of a loop: its row lies in `low..=high`.
#[derive(Clone)]
pub(super) struct Level<'a> {
    pub axis: &'a Axis,
    /// Where the strip would begin if the domain did not clip it.
    pub origin: Int,
    pub low: Int,
    pub high: Int,
}

impl<'a> Scope<'a> {
    pub fn outermost(scop: &Scop) -> Self {
        Self {
            levels: Vec::new(),
            known: linear_part(scop.context.clone()),
            cuts: Cuts::default(),
            abreast: Vec::new(),
        }
    }

    /// What the enclosing loops demand of a statement's counters, from each level that no later one narrows.
    /// A later range is a hull over all its statements, so it lies within a strip only if they all share its row.
    pub fn constraints(&self, id: StatementId, keep: impl Fn(usize) -> bool) -> Cond {
        let narrowed = |at: usize| {
            self.levels[at].axis.size > 1
                && self.levels[at + 1..].iter().any(|later| {
                    later.axis.row.iter().all(|(id, value)| self.levels[at].axis.row.get(id) == Some(value))
                })
        };
        let levels = self.levels.iter().enumerate().filter(|&(at, _)| keep(at) && !narrowed(at));
        Cond::all(levels.map(|(_, level)| match level.axis.size {
            1 => level.axis.row[&id].clone().equals(&level.low),
            _ => level.axis.row[&id].clone().within(&level.low, &level.high),
        })) & self.cuts.constraints(id)
    }

    pub fn domain(&self, scop: &Scop, id: StatementId) -> Cond {
        self.cuts.domain(id).unwrap_or(&scop[id].domain).clone() & self.constraints(id, |_| true)
    }

    pub fn range(&self, scop: &Scop, row: &Row, statements: &[StatementId]) -> Result<Range> {
        if let Some(side) = self.cuts.side(row) {
            return Ok(side);
        }
        range::of(statements.iter().map(|&id| (row[&id].clone(), self.domain(scop, id), scop[id].depth())), &self.known)
    }

    /// The innermost enclosing strip along a row.
    pub fn strip_along(&self, row: &Row, statements: &[StatementId]) -> Option<&Level<'a>> {
        self.levels
            .iter()
            .rev()
            .find(|level| level.axis.size > 1 && statements.iter().all(|id| level.axis.row[id] == row[id]))
    }
}

/// The cuts that have been passed on the way to a step.
#[derive(Clone, Default)]
pub(super) struct Cuts<'a> {
    pub limits: Vec<Limit<'a>>,
    /// The box, once the step is inside all its cuts.
    pub entered: Option<&'a Boxed>,
}

/// A row lies in `low..=high`, which is the range of a cut or one beside it.
#[derive(Clone)]
pub(super) struct Limit<'a> {
    pub cut: &'a Cut,
    pub row: &'a Row,
    pub low: Int,
    pub high: Int,
    pub is_border: bool,
}

impl Cuts<'_> {
    /// What the ranges demand of a statement's counters.
    pub fn constraints(&self, id: StatementId) -> Cond {
        Cond::all(self.limits.iter().map(|Limit { row, low, high, .. }| row[&id].clone().within(low, high)))
    }

    /// The range of the loop that has just been cut, inside the box: its side, whatever the later cuts leave.
    pub fn side(&self, row: &Row) -> Option<Range> {
        let side = self.limits.last().filter(|limit| !limit.is_border && std::ptr::eq(limit.row, row))?;
        Some(Range { condition: Cond::TRUE, low: side.low.clone(), high: side.high.clone() })
    }

    /// Whether no block of a register tile can have a core here.
    pub fn is_ragged(&self) -> bool {
        self.limits.iter().any(|limit| limit.is_border && limit.cut.has_ragged_borders)
    }

    pub fn is_in_border(&self) -> bool {
        self.limits.iter().any(|limit| limit.is_border)
    }

    /// What is left of a statement's domain, if it fills the box that has been entered.
    pub fn domain(&self, id: StatementId) -> Option<&Cond> {
        self.entered.filter(|boxed| boxed.members.contains(&id)).map(|boxed| &boxed.domain)
    }
}
