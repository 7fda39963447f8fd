//! The instances of a model in their original order, one at a time, since there may be millions.

use std::ops::{ControlFlow, RangeInclusive};

use tessel_model::arith::{Int, Var};
use tessel_model::{Error, Result, Statement, isl};
use tessel_tools::interpret::values;

/// A statement at given parameters.
pub(super) struct Scanned<'a> {
    index: usize,
    statement: &'a Statement,
    /// For each counter, bounds that hold on the whole domain.
    extent: Vec<RangeInclusive<i64>>,
    /// For each counter `x`, the constraints `factor * x + rest >= 0` in which `rest` has only outer counters.
    limits: Vec<Vec<(i64, Int)>>,
}

/// The statements that have an instance. Their domains hold no parameter.
pub(super) fn prepare(statements: &[Statement]) -> Result<Vec<Scanned<'_>>> {
    let mut scanned = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        if !isl::is_satisfiable(&statement.domain)? {
            continue;
        }
        let least =
            |value: Int| isl::least(&value, &statement.domain)?.ok_or(Error::Isl("a domain is unbounded".into()));
        let extent =
            (0..statement.depth()).map(|depth| Ok(least(Int::counter(depth))?..=-least(-Int::counter(depth))?));
        let limits = (0..statement.depth()).map(|depth| limits(statement, depth)).collect();
        scanned.push(Scanned { index, statement, extent: extent.collect::<Result<_>>()?, limits });
    }
    Ok(scanned)
}

fn limits(statement: &Statement, depth: usize) -> Vec<(i64, Int)> {
    let conjuncts = statement.domain.clone().into_conjuncts();
    let inequalities = conjuncts.iter().filter_map(|conjunct| conjunct.inequalities()).flatten();
    inequalities
        .filter(|value| !value.mentions(&|var| matches!(var, Var::Counter(inner) if inner > depth)))
        .map(|value| (value.coefficient(Var::Counter(depth)), value.replace(Var::Counter(depth), &0.into())))
        .filter(|(factor, _)| *factor != 0)
        .collect()
}

/// Calls `visit` with the index of a statement and its counters. The statements share the loops that `outer` counts.
pub(super) fn scan<B>(
    statements: &[Scanned],
    outer: &mut Vec<i64>,
    visit: &mut impl FnMut(usize, &[i64]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let depth = outer.len();
    let next_loop = |scanned: &Scanned| scanned.statement.loops.get(depth).copied();
    for group in statements.chunk_by(|a, b| next_loop(a).is_some() && next_loop(a) == next_loop(b)) {
        if next_loop(&group[0]).is_none() {
            if group[0].statement.domain.holds(&values(outer, &[])) {
                visit(group[0].index, outer)?;
            }
            continue;
        }
        let ranges = group.iter().map(|scanned| scanned.range(outer)).filter(|(first, last)| first <= last);
        let Some((first, last)) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else { continue };
        for counter in first..=last {
            outer.push(counter);
            scan(group, outer, visit)?;
            outer.pop();
        }
    }
    ControlFlow::Continue(())
}

impl Scanned<'_> {
    /// The first and last values of the next counter that may have an instance.
    fn range(&self, outer: &[i64]) -> (i64, i64) {
        let (mut first, mut last) = self.extent[outer.len()].clone().into_inner();
        for (factor, rest) in &self.limits[outer.len()] {
            let slack = rest.eval(&values(outer, &[])).div_euclid(factor.abs());
            if *factor > 0 { first = first.max(-slack) } else { last = last.min(slack) }
        }
        (first, last)
    }
}
