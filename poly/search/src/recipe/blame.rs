//! A broken dependence in the user's terms.

use std::fmt::{self, Display, Formatter};

use tessel_model::arith::{Cond, Int, Named, Var};
use tessel_model::source::{self, Descent};
use tessel_model::text::identifiers::statement_name;
use tessel_model::{Access, Error, Result, Scop, StatementId, isl};
use tessel_transform::schedule::check::Violation;

/// A dependence, and its earliest offending pair at the smallest sizes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broken {
    /// `flow`, `anti` or `output`.
    pub kind: &'static str,
    pub source: End,
    pub sink: End,
    pub sizes: Vec<(String, i64)>,
    /// What the schedule does to it.
    pub rule: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct End {
    pub statement: StatementId,
    pub writes: bool,
    pub access: String,
    /// The statement's line, and that of its innermost loop. Each is 0 where it is not known.
    pub line: u32,
    pub loop_line: u32,
    /// The values of the source's counters.
    pub iteration: Vec<(String, i64)>,
}

pub fn describe(scop: &Scop, Violation { dependence, rule }: &Violation) -> Result<Broken> {
    let (source, sink) = (dependence.source, dependence.sink);
    // A counter's value in the source may depend on a size that the dependence does not.
    let counters = (0..scop[source].depth() + scop[sink].depth()).map(Var::Counter);
    let starts =
        [source, sink].into_iter().flat_map(|id| &scop[id].loops).filter_map(|&id| scop[id].source_value.as_ref());
    let matters = |&param: &Var| {
        dependence.pairs().mentions(&|var| var == param) || starts.clone().any(|start| start.uses(param))
    };
    let params = (0..scop.params.len()).map(Var::Param).filter(matters);
    let example = example(dependence.pairs(), params.chain(counters))?;
    let value = |wanted: Var| example.iter().find(|(var, _)| *var == wanted).map_or(0, |found| found.1);

    let shown = source::view(scop, Descent::AsWritten);
    let end = |id: StatementId, writes: bool, access: Option<&Access>, first_counter: usize| {
        let own = |var| value(if let Var::Counter(depth) = var { Var::Counter(first_counter + depth) } else { var });
        let loops = scop[id].loops.iter().enumerate();
        let iteration = loops.map(|(depth, &id)| (shown[id].name.clone(), source::value(&scop[id], depth).eval(&own)));
        End {
            statement: id,
            writes,
            access: access.map_or("errno".into(), |access| cell(scop, &shown, id, access)),
            line: scop[id].location.line,
            loop_line: scop[id].loops.last().map_or(0, |&innermost| scop[innermost].location.line),
            iteration: iteration.collect(),
        }
    };
    let (from, to) = dependence.accesses.as_deref().map(|(from, to)| (from, to)).unzip();
    let (kind, writes) = match (dependence.flow, dependence.anti) {
        (true, _) => ("flow", [true, false]),
        (_, true) => ("anti", [false, true]),
        _ => ("output", [true, true]),
    };
    let sizes = example.iter().filter(|(var, _)| matches!(var, Var::Param(_)));
    Ok(Broken {
        kind,
        source: end(source, writes[0], from, 0),
        sink: end(sink, writes[1], to, scop[source].depth()),
        sizes: sizes.map(|&(var, value)| (scop.name(&scop[source], var), value)).collect(),
        rule,
    })
}

/// Fixes each variable in turn to the value nearest zero, and not negative if it need not be.
fn example(pairs: &Cond, vars: impl Iterator<Item = Var>) -> Result<Vec<(Var, i64)>> {
    let (mut pairs, mut values) = (pairs.clone(), Vec::new());
    for var in vars {
        let value =
            isl::nearest(&var.into(), 0, &pairs)?.ok_or_else(|| Error::Isl("a dependence has no pair".into()))?;
        pairs = pairs & Int::from(var).equals(value);
        values.push((var, value));
    }
    Ok(values)
}

/// An access of a statement as `shown` has it.
fn cell(scop: &Scop, shown: &Scop, id: StatementId, access: &Access) -> String {
    let mut pairs = scop[id].accesses().zip(shown[id].accesses());
    let access = pairs.find(|(own, _)| *own == access).map_or(access, |(_, shown)| shown);
    let name = |var| shown.name(&shown[id], var);
    let subscripts: String = access.subscripts.iter().map(|value| format!("[{}]", Named(value, &name))).collect();
    shown[access.array].name.clone() + &subscripts
}

impl Display for Broken {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { kind, source, sink, sizes, rule } = self;
        write!(out, "the {kind} dependence from {source} to {sink}: ")?;
        if !sizes.is_empty() {
            write!(out, "with {}, ", assignments(sizes))?;
        }
        let (first, second) = (assignments(&source.iteration), assignments(&sink.iteration));
        write!(out, "iteration ({first}) must run before iteration ({second}), but {rule}")
    }
}

impl Display for End {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "the {} of {} ", if self.writes { "write" } else { "read" }, self.access)?;
        match (self.line, self.loop_line) {
            (0, 0) => write!(out, "in {}", statement_name(self.statement)),
            (0, line) => write!(out, "in the loop on line {line}"),
            (line, _) => write!(out, "on line {line}"),
        }
    }
}

fn assignments(values: &[(String, i64)]) -> String {
    values.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}
