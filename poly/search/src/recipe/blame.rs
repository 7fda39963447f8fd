//! A broken dependence in the user's terms.

use tessel_model::arith::{Cond, Int, Named, Var};
use tessel_model::{Access, Error, Result, Scop, StatementId, isl};
use tessel_transform::schedule::check::Violation;

/// The kind of the dependence, its accesses and lines, and the earliest offending pair at the smallest sizes.
pub fn describe(scop: &Scop, Violation { dependence, rule }: &Violation) -> Result<String> {
    let (source, sink) = (dependence.source, dependence.sink);
    let counters = (0..scop[source].depth() + scop[sink].depth()).map(Var::Counter);
    let params =
        (0..scop.params.len()).map(Var::Param).filter(|&param| dependence.pairs().mentions(&|var| var == param));
    let example = example(dependence.pairs(), params.chain(counters))?;
    let (params, counters) = example.split_at(example.len() - scop[source].depth() - scop[sink].depth());
    let (first, second) = counters.split_at(scop[source].depth());
    let (from, to) = dependence.accesses.as_deref().map(|(from, to)| (from, to)).unzip();
    let (kind, verbs) = match (dependence.flow, dependence.anti) {
        (true, _) => ("flow", ["write", "read"]),
        (_, true) => ("anti", ["read", "write"]),
        _ => ("output", ["write", "write"]),
    };
    let sizes = assignments(params.iter().map(|&(var, value)| (scop.name(&scop[source], var), value)));
    Ok(format!(
        "the {kind} dependence from the {} of {} to the {} of {}: {}iteration {} must run before iteration {}, but {rule}",
        verbs[0],
        place(scop, source, from),
        verbs[1],
        place(scop, sink, to),
        if sizes.is_empty() { sizes } else { format!("with {sizes}, ") },
        iteration(scop, source, first),
        iteration(scop, sink, second),
    ))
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

fn place(scop: &Scop, id: StatementId, access: Option<&Access>) -> String {
    let name = |var| scop.name(&scop[id], var);
    let cell = access.map_or("errno".into(), |access| {
        let subscripts: String = access.subscripts.iter().map(|value| format!("[{}]", Named(value, &name))).collect();
        scop[access.array].name.clone() + &subscripts
    });
    match (scop[id].location.line, scop[id].loops.last().map_or(0, |&innermost| scop[innermost].location.line)) {
        (0, 0) => format!("{cell} in S{}", id.0),
        (0, line) => format!("{cell} in the loop on line {line}"),
        (line, _) => format!("{cell} on line {line}"),
    }
}

fn iteration(scop: &Scop, id: StatementId, values: &[(Var, i64)]) -> String {
    format!("({})", assignments(scop[id].loops.iter().zip(values).map(|(&id, value)| (scop[id].name.clone(), value.1))))
}

fn assignments(values: impl Iterator<Item = (String, i64)>) -> String {
    values.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}
