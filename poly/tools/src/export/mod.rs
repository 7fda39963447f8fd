//! A SCoP in the formats of other polyhedral tools, with the counters of its source.

pub mod c;

mod openscop;
mod relation;

use std::str::FromStr;

use relation::Relation;
use tessel_analysis::dependences;
use tessel_model::arith::{Int, Var};
use tessel_model::source::{self, Descent};
use tessel_model::text::identifiers::{identifier, statement_name, with_identifiers};
use tessel_model::{Access, Error, Result, Scop, Statement, StatementId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Isl,
    PolyLib,
    OpenScop,
    /// Tessel's own order, as a schedule file. It takes a plan, so the planner writes it.
    Schedule,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Isl => "isl",
            Self::PolyLib => "polylib",
            Self::OpenScop => "openscop",
            Self::Schedule => "schedule",
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let known =
            [Self::Isl, Self::PolyLib, Self::OpenScop, Self::Schedule].into_iter().find(|format| format.name() == text);
        known.ok_or_else(|| format!("expected isl, polylib, openscop or schedule, not '{text}'"))
    }
}

/// The statements and, where the format has a place for them, the dependences.
pub fn everything(scop: &Scop, format: Format) -> Result<String> {
    let dependences = if format == Format::OpenScop { String::new() } else { dependence_polyhedra(scop, format)? };
    Ok(statements(scop, format)? + &dependences)
}

/// The context, and each statement's domain, original schedule and accesses.
pub fn statements(scop: &Scop, format: Format) -> Result<String> {
    let (scop, times) = (&as_written(scop), scop.statement_ids().map(|id| original_time(scop, id)).collect::<Vec<_>>());
    if format == Format::OpenScop {
        return openscop::write(scop, &times);
    }
    let mut out = entry("context", &Relation::context(scop), format)?;
    for id in scop.statement_ids() {
        let (statement, name) = (&scop[id], statement_name(id));
        out += &format!("# {}: {}\n", with_line(scop, id), c::statement(scop, statement));
        out += &entry(&format!("domain of {name}"), &Relation::domain(scop, id), format)?;
        let schedule = Relation::function(scop, id, "", "t", times[id.0].clone());
        out += &entry(&format!("schedule of {name}"), &schedule, format)?;
        for (kind, access) in accesses(statement) {
            let cells = Relation::function(scop, id, &scop[access.array].name, "d", access.subscripts.clone());
            let title = format!(
                "{} of {} in {name}",
                kind.to_lowercase().replace('_', "-"),
                c::access(scop, statement, access)
            );
            out += &entry(&title, &cells, format)?;
        }
    }
    Ok(out)
}

/// One polyhedron for each pair of accesses and each loop that can carry their dependence.
/// OpenScop's specification has no such part, so it gets PolyLib's matrices.
pub fn dependence_polyhedra(scop: &Scop, format: Format) -> Result<String> {
    let (upward, scop) = (&source::view(scop, Descent::Negated), &as_written(scop));
    let mut out = String::new();
    for dependence in dependences::of(upward)? {
        let (source, sink) = (dependence.source, dependence.sink);
        let cell = |id: StatementId, access: &Access| {
            let access = access.substitute(&|var| turned(upward, &[id], var));
            format!("{} in {}", c::access(scop, &scop[id], &access), with_line(scop, id))
        };
        let pairs = dependence.pairs().substitute(&|var| turned(upward, &[source, sink], var));
        let (from, to) = match dependence.accesses.as_deref() {
            Some((first, second)) => (cell(source, first), cell(sink, second)),
            None => (format!("errno in {}", with_line(scop, source)), with_line(scop, sink)),
        };
        let kinds = [("flow", dependence.flow), ("anti", dependence.anti), ("output", dependence.output)];
        let kinds: Vec<_> = kinds.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect();
        let title = format!("{} dependence from {from} to {to}", kinds.join(", "));
        out += &entry(&title, &Relation::pairs(scop, source, sink, pairs), format)?;
    }
    Ok(out)
}

fn as_written(scop: &Scop) -> Scop {
    with_identifiers(&source::view(scop, Descent::AsWritten))
}

/// Negates the counters of loops that count down. The counters of the statements follow one another.
fn turned(scop: &Scop, statements: &[StatementId], var: Var) -> Option<Int> {
    let Var::Counter(at) = var else { return None };
    let (depth, &id) = statements.iter().flat_map(|&id| scop[id].loops.iter().enumerate()).nth(at)?;
    Some(Int::counter(at) * source::step(&scop[id], depth).signum())
}

fn entry(title: &str, relation: &Relation, format: Format) -> Result<String> {
    let text = match format {
        Format::Isl => relation.isl()?,
        Format::PolyLib | Format::OpenScop => relation.polylib()?,
        Format::Schedule => {
            return Err(Error::Refused("a schedule is exported from a source file, for its target".into()));
        }
    };
    Ok(format!("# {title}\n{text}\n"))
}

fn with_line(scop: &Scop, id: StatementId) -> String {
    match scop[id].location.line {
        0 => statement_name(id),
        line => format!("{} (line {line})", statement_name(id)),
    }
}

/// As [`Scop::original_time`], with the positions in each loop counted from 0, by which Candl tells loops apart.
/// It is a function of the source's counters.
fn original_time(scop: &Scop, id: StatementId) -> Vec<Int> {
    let position = |depth: usize| {
        let siblings = (1..=id.0).filter(|&at| scop.common_depth(StatementId(at - 1), id) >= depth);
        Int::from(siblings.filter(|&at| scop.common_depth(StatementId(at - 1), StatementId(at)) == depth).count() as i64)
    };
    let depth = scop[id].depth();
    let counter = |depth: usize| Int::counter(depth) * source::step(&scop[scop[id].loops[depth]], depth).signum();
    (0..depth).flat_map(|depth| [position(depth), counter(depth)]).chain([position(depth)]).collect()
}

/// The write, then each distinct read, with OpenScop's word for it.
fn accesses(statement: &Statement) -> Vec<(&'static str, &Access)> {
    let mut all = vec![(if statement.predicate.is_some() { "MAY_WRITE" } else { "WRITE" }, &statement.write)];
    for read in statement.reads() {
        if !all.contains(&("READ", read)) {
            all.push(("READ", read));
        }
    }
    all
}

fn counters(from: usize, count: usize) -> impl Iterator<Item = Int> {
    (from..from + count).map(Int::counter)
}
