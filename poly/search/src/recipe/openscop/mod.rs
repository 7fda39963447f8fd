//! A schedule given as the scatterings of a SCoP in OpenScop, such as Pluto writes.
//!
//! The file names no function, so it must describe the model: the same statements in the same order, with the same
//! domains and writes. A scheduler that tiles puts more iterators before a statement's own.

mod read;
mod solve;

pub(super) use read::{END, START, excerpt};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::source::{self, Counters, Descent};
use tessel_model::text::identifiers::{statement_name, with_identifiers};
use tessel_model::{Scop, StatementId, Storage, isl};

use super::times::Times;
use super::{Outcome, Problem, refuse};

/// The isl operations for comparing it with one SCoP.
const BUDGET: u64 = 1_000_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenScop {
    /// Empty where the file has no name.
    params: Vec<String>,
    statements: Vec<Statement>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Statement {
    /// The parts of two unions.
    domain: Vec<Matrix>,
    scattering: Vec<Matrix>,
    write: Option<Matrix>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Matrix {
    outputs: usize,
    inputs: usize,
    locals: usize,
    params: usize,
    /// Whether each is an equality, and its factors for those columns and for the constant.
    rows: Vec<(bool, Vec<i64>)>,
}

impl OpenScop {
    /// `text` lies between the tags. Fails with an offset into it and what is wrong there.
    pub(super) fn parse(text: &str) -> Result<Self, (usize, String)> {
        read::read(text)
    }

    pub fn statements(&self) -> usize {
        self.statements.len()
    }

    /// How it differs from a SCoP, unless it describes that one.
    pub fn misfit(&self, scop: &Scop) -> Option<String> {
        match isl::with_budget(BUDGET, || self.times(scop)) {
            Ok(_) => None,
            Err(Problem::Request(why)) => Some(why),
            Err(Problem::Breaks(broken)) => Some(broken.to_string()),
            Err(Problem::Failed(error)) => Some(error.to_string()),
        }
    }

    pub(super) fn times(&self, scop: &Scop) -> Outcome<Times> {
        if self.statements.len() != scop.statements.len() {
            return refuse(format!("it has {} statements, not {}", scop.statements.len(), self.statements.len()));
        }
        let shown = with_identifiers(&source::view(scop, Descent::AsWritten));
        let params = self.params_in(&shown);
        let time = |(id, statement): (StatementId, &Statement)| {
            let counters = Counters::of(scop, &scop[id], Descent::AsWritten);
            let time = Reading::new(statement, &params, &shown, id)?.time()?;
            Ok((id, time.iter().map(|value| counters.to_model(value)).collect()))
        };
        scop.statement_ids().zip(&self.statements).map(time).collect()
    }

    /// The model's parameter for each of its own: the one of the same name, or else the next that is left.
    fn params_in(&self, scop: &Scop) -> Vec<Option<Var>> {
        let by_name: Vec<_> = self.params.iter().map(|name| scop.params.iter().position(|own| own == name)).collect();
        let mut left = (0..scop.params.len()).filter(|&index| !by_name.contains(&Some(index)));
        by_name.iter().map(|index| index.or_else(|| left.next()).map(Var::Param)).collect()
    }
}

/// A statement of the file beside the model's. The variables that are not the model's are `Var::Local`s.
struct Reading<'a> {
    statement: &'a Statement,
    params: &'a [Option<Var>],
    shown: &'a Scop,
    id: StatementId,
    iterators: Vec<Var>,
}

impl<'a> Reading<'a> {
    fn new(statement: &'a Statement, params: &'a [Option<Var>], shown: &'a Scop, id: StatementId) -> Outcome<Self> {
        let depth = shown[id].depth();
        let Some(added) = statement.domain[0].outputs.checked_sub(depth) else {
            return refuse(format!("its {} lies in {depth} loops, not fewer", statement_name(id)));
        };
        let iterators = (0..added).map(Var::Local).chain((0..depth).map(Var::Counter)).collect();
        Ok(Self { statement, params, shown, id, iterators })
    }

    /// As a function of the source's counters.
    fn time(&self) -> Outcome<Vec<Int>> {
        let (own, name) = (&self.shown[self.id], statement_name(self.id));
        let mut pieces = Vec::new();
        for domain in &self.statement.domain {
            for scattering in &self.statement.scattering {
                let Some(piece) = self.outputs(domain, scattering)? else {
                    return refuse(format!("the scattering of {name} is not a function of its iterators"));
                };
                pieces.push(piece);
            }
        }
        let (instances, scattered) = (own.domain.clone(), Cond::any(pieces.iter().map(|piece| piece.1.clone())));
        let context = self.shown.context.clone();
        if !isl::implies(&(instances.clone() & context.clone()), &scattered)?
            || !isl::implies(&(scattered & context), &instances)?
        {
            return refuse(format!("its {name} has another domain"));
        }
        if !self.writes_the_same()? {
            return refuse(format!("its {name} writes other cells"));
        }
        let (last, _) = pieces.pop().expect("a union has a part");
        let choose = |later: Vec<Int>, (time, applies): (Vec<Int>, Cond)| {
            time.into_iter().zip(later).map(|(then, otherwise)| Int::select(applies.clone(), then, otherwise)).collect()
        };
        Ok(pieces.into_iter().rfold(last, choose))
    }

    /// Only plain subscripts can be compared: other tools do not expand scalars, and an array may have been reshaped.
    fn writes_the_same(&self) -> Outcome<bool> {
        let own = &self.shown[self.id].write;
        let Some(write) = &self.statement.write else { return Ok(true) };
        let Some((cell, _)) = self.outputs(&self.statement.domain[0], write)? else { return Ok(true) };
        let subscripts = cell.get(1..).unwrap_or_default();
        let is_plain =
            subscripts.len() == own.subscripts.len() && subscripts.iter().chain(&own.subscripts).all(Int::is_linear);
        if !is_plain || self.shown[own.array].storage == Storage::Temporary {
            return Ok(true);
        }
        let same = subscripts.iter().zip(&own.subscripts).map(|(theirs, ours)| theirs.clone().equals(ours));
        Ok(isl::implies(&self.shown[self.id].domain, &Cond::all(same))?)
    }

    /// The outputs of a relation on a part of the domain, and where they hold.
    fn outputs(&self, domain: &Matrix, relation: &Matrix) -> Outcome<Option<(Vec<Int>, Cond)>> {
        let mut unknowns = (self.iterators.len()..).map(Var::Local);
        let mut take = |count: usize| unknowns.by_ref().take(count).collect::<Vec<_>>();
        let outputs = take(relation.outputs);
        let mut constraints = self.constraints(domain, [self.iterators.clone(), take(domain.locals)].concat())?;
        constraints
            .extend(self.constraints(relation, [&outputs[..], &self.iterators, &take(relation.locals)].concat())?);
        Ok(solve::solve(constraints, outputs.into_iter().map(Int::from).collect()))
    }

    /// `columns` are the variables before the parameters.
    fn constraints(&self, matrix: &Matrix, columns: Vec<Var>) -> Outcome<Vec<Cond>> {
        let constraint = |(is_equality, factors): &(bool, Vec<i64>)| {
            let vars = columns.iter().copied().map(Some).chain(self.params.iter().copied());
            let mut value = Int::from(factors[factors.len() - 1]);
            for (var, &factor) in vars.zip(factors).filter(|(_, factor)| **factor != 0) {
                let Some(var) = var else {
                    return refuse(format!("its only parameters are [{}]", self.shown.params.join(", ")));
                };
                value = value + Int::from(var) * factor;
            }
            Ok(if *is_equality { Cond::zero(value) } else { Cond::non_negative(value) })
        };
        matrix.rows.iter().map(constraint).collect()
    }
}
