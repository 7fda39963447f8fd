//! Exact dataflow: which instance wrote the value that a read sees, and what happens to a cell in between.
//!
//! A predicated write counts as reading its cell and then writing it, with the new value or the old.
//! So every read has one last writer, and such a write kills no value.

mod nearest;
mod report;

pub use report::{Dependence, Dependences, Kind};

use std::cell::RefCell;
use std::collections::HashMap;

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Result, Scop, Statement, StatementId, isl};

/// An instance of a statement, as a function of the counters of the instance that a question is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Point {
    pub statement: StatementId,
    pub counters: Vec<Int>,
}

/// The nearest write to a cell, for some of a statement's instances.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    /// Implies the statement's domain. The pieces of one answer are disjoint.
    pub cond: Cond,
    /// `None` where the SCoP has no such write.
    pub writer: Option<Point>,
}

/// The instances strictly between two, for the counter values that satisfy `cond`.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub cond: &'a Cond,
    pub from: &'a Point,
    pub to: &'a Point,
    /// The number of counters that the other fields may mention.
    pub dims: usize,
}

/// Remembers answers by the content of the question, so that they stay right while a model is rewritten.
pub struct Dataflow {
    context: Cond,
    satisfiable: RefCell<HashMap<Cond, bool>>,
    nearest: RefCell<HashMap<nearest::Question, Vec<Piece>>>,
}

impl Point {
    /// The instance that the question is about.
    pub fn own(scop: &Scop, statement: StatementId) -> Self {
        Self { statement, counters: counters(0..scop[statement].depth()) }
    }

    /// The substitution that turns this statement's counters into those of the question.
    pub fn place(&self) -> impl Fn(Var) -> Option<Int> + '_ {
        |var| if let Var::Counter(depth) = var { Some(self.counters[depth].clone()) } else { None }
    }

    /// The number of outer loops in whose same iteration both lie, by the look of their counters.
    pub fn shared_depth(&self, other: &Point, scop: &Scop) -> usize {
        let same = self.counters.iter().zip(&other.counters).take_while(|(a, b)| a == b).count();
        same.min(scop.common_depth(self.statement, other.statement))
    }

    /// Where this runs before `other` in the original order.
    pub fn precedes(&self, other: &Point, scop: &Scop) -> Cond {
        let common = 0..scop.common_depth(self.statement, other.statement);
        common.rfold((self.statement < other.statement).into(), |inside: Cond, depth| {
            let (mine, theirs) = (self.counters[depth].clone(), &other.counters[depth]);
            match inside.as_constant() {
                Some(true) => mine.at_most(theirs),
                _ => mine.clone().below(theirs) | (mine.equals(theirs) & inside),
            }
        })
    }
}

pub fn counters(depths: std::ops::Range<usize>) -> Vec<Int> {
    depths.map(Int::counter).collect()
}

/// Where two accesses name one cell.
pub fn same_cell(a: &Access, b: &Access) -> Cond {
    if a.array != b.array {
        return Cond::FALSE;
    }
    Cond::all(a.subscripts.iter().zip(&b.subscripts).map(|(a, b)| a.clone().equals(b)))
}

/// The distinct cells whose values a statement uses, which under a predicate include the one that it writes.
pub fn uses(statement: &Statement) -> Vec<&Access> {
    let mut all = Vec::new();
    for access in statement.reads().chain(statement.predicate.as_ref().map(|_| &statement.write)) {
        if !all.contains(&access) {
            all.push(access);
        }
    }
    all
}

impl Dataflow {
    /// For the models with this one's context.
    pub fn new(scop: &Scop) -> Self {
        Self { context: scop.context.clone(), satisfiable: RefCell::default(), nearest: RefCell::default() }
    }

    /// Whether `cond` can hold in the context.
    pub fn is_possible(&self, cond: &Cond) -> Result<bool> {
        if let Some(known) = cond.as_constant().or_else(|| self.satisfiable.borrow().get(cond).copied()) {
            return Ok(known);
        }
        let answer = !is_plainly_false(cond) && isl::is_satisfiable(&(cond.clone() & self.context.clone()))?;
        self.satisfiable.borrow_mut().insert(cond.clone(), answer);
        Ok(answer)
    }

    /// Whether `conclusion` holds wherever `premise` and the context do.
    pub fn implies(&self, premise: &Cond, conclusion: &Cond) -> Result<bool> {
        for part in conjuncts(conclusion).iter().filter(|part| !conjuncts(premise).contains(part)) {
            // Negating a union would multiply its constraints; isl's test for a subset prunes as it goes.
            let holds = match part {
                Cond::Any(_) if *part != Cond::FALSE => {
                    let known = premise.clone() & self.context.clone();
                    let dims = isl::dimensions(&known).max(isl::dimensions(part));
                    isl::to_set(&known, dims)?.is_subset(&isl::to_set(part, dims)?)?
                }
                _ => !self.is_possible(&(premise.clone() & !part.clone()))?,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether an instance of `statement` within `span` can find `cell` at its `access`.
    pub fn touches(
        &self,
        scop: &Scop,
        span: Span,
        cell: &Access,
        statement: StatementId,
        access: &Access,
    ) -> Result<bool> {
        let shared = span.from.shared_depth(span.to, scop);
        if access.array != cell.array || scop.common_depth(statement, span.to.statement) < shared {
            return Ok(false);
        }
        let free = counters(span.dims..span.dims + scop[statement].depth() - shared);
        let point = Point { statement, counters: [&span.to.counters[..shared], &free].concat() };
        let meets = span.from.precedes(&point, scop)
            & point.precedes(span.to, scop)
            & same_cell(cell, &access.substitute(&point.place()));
        if meets == Cond::FALSE {
            return Ok(false);
        }
        self.is_possible(&(span.cond.clone() & scop[statement].domain.substitute(&point.place()) & meets))
    }

    /// Whether a statement that is not `exempt` can write `cell` within `span`.
    pub fn is_written(
        &self,
        scop: &Scop,
        span: Span,
        cell: &Access,
        exempt: &dyn Fn(StatementId) -> bool,
    ) -> Result<bool> {
        for id in scop.statement_ids().filter(|&id| scop[id].write.array == cell.array && !exempt(id)) {
            if self.touches(scop, span, cell, id, &scop[id].write)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the value of `cell` can be used within `span`, or by its last instance.
    pub fn is_read(&self, scop: &Scop, span: Span, cell: &Access) -> Result<bool> {
        for id in scop.statement_ids() {
            for read in uses(&scop[id]).into_iter().filter(|read| read.array == cell.array) {
                let at_end = || span.cond.clone() & same_cell(cell, &read.substitute(&span.to.place()));
                if id == span.to.statement && self.is_possible(&at_end())?
                    || self.touches(scop, span, cell, id, read)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

pub fn conjuncts(cond: &Cond) -> &[Cond] {
    if let Cond::All(parts) = cond { parts } else { std::slice::from_ref(cond) }
}

/// Whether two constraints bound one expression from both sides, and leave no room.
fn is_plainly_false(cond: &Cond) -> bool {
    let parts = conjuncts(cond).iter();
    let bounds: Vec<_> =
        parts.filter_map(|part| if let Cond::NonNegative(value) = part { Some(value) } else { None }).collect();
    let opposite = |a: &Int, b: &Int| a.terms().eq(b.terms().map(|(atom, factor)| (atom, -factor)));
    bounds
        .iter()
        .enumerate()
        .any(|(at, a)| bounds[..at].iter().any(|b| a.constant() + b.constant() < 0 && opposite(a, b)))
}
