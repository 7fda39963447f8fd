//! A second opinion on a model: the plan for its form with peeled borders, merged channels, tables and narrow integers.

use std::cell::LazyCell;

use tessel_cost::Model;
use tessel_model::{Result, isl};
use tessel_transform::normalize::lanes::{self, Change, Reshaped};

use crate::candidate::plan_instead;
use crate::clusters::Nests;
use crate::gain::size_of_code;
use crate::program::DEPENDENCE_BUDGET;
use crate::verdict::{Part, Verdict};
use crate::{Options, Plan, skips};

/// The other form has more code or more scratch memory, and must beat the source's by this factor.
const MARGIN: f64 = 1.1;
/// Where the source's form gains nothing, the other must gain this much.
const LEAST_GAIN: f64 = 1.5;
/// Channels that stay apart get no contiguous vectors. So if merging them gains this much, their own form is not planned.
const DECISIVE_GAIN: f64 = 3.0;
/// Tables alone save too small a share of more code than this to pay for a second search.
const MOST_NODES_FOR_TABLES: usize = 80;

/// `as_it_is` judges the source's own form. `positions` has the place in the chain of each statement's origin.
pub(crate) fn reconsider(
    source: &Model,
    positions: &[usize],
    options: &Options,
    as_it_is: impl FnOnce() -> Result<Verdict>,
) -> Result<Verdict> {
    let is_skipping = !options.force && skips::skipped_loop(source.scop).is_some();
    let reshaped = (!is_skipping).then(|| isl::with_budget(DEPENDENCE_BUDGET, || lanes::reshape(source.scop)));
    let Some(Ok(Some(reshaped))) = reshaped else { return as_it_is() };
    let has_only_tables = reshaped.changes.iter().all(|(_, change)| *change == Change::Tabulated);
    if has_only_tables && !options.force && size_of_code(&source.scop.statements) > MOST_NODES_FOR_TABLES {
        return as_it_is();
    }
    let gain = |plan: &Plan| plan.reports.first().map_or(1.0, |report| report.gain);
    let rewrite = |plan: Plan| Ok(Verdict::Rewrite(Box::new(told(plan, source, &reshaped))));
    // A plain loop is priced as the source's was compiled, so vectors come from the plan and not from a hope in LLVM.
    let model = || Model { baseline: source.baseline, ..Model::new(&reshaped.scop, source.target) };
    let mut other = LazyCell::new(|| plan_instead(source, model(), &[], options));

    let is_merged = reshaped.changes.iter().any(|(_, change)| *change == Change::Merged);
    let nests = Nests::of(source, if options.force { &[] } else { positions }).singly();
    if is_merged && nests.len() > 1 {
        return Ok(Verdict::Divide(nests.iter().map(|nest| Part { start: nest.start, no_gain: None }).collect()));
    }
    if (is_merged || options.force)
        && let Some(plan) = other.take_if(|plan| options.force || gain(plan) >= DECISIVE_GAIN)
    {
        return rewrite(plan);
    }
    let verdict = match as_it_is() {
        Ok(Verdict::Divide(parts)) => return Ok(Verdict::Divide(reopened(parts, source, positions, &reshaped))),
        verdict => verdict,
    };
    let to_beat = if let Ok(Verdict::Rewrite(plan)) = &verdict { MARGIN * gain(plan) } else { LEAST_GAIN };
    other.take_if(|plan| gain(plan) > to_beat).map_or(verdict, rewrite)
}

/// A part that gains nothing as it is may gain in its other form, so it is to be judged alone.
fn reopened(mut parts: Vec<Part>, source: &Model, positions: &[usize], reshaped: &Reshaped) -> Vec<Part> {
    for statement in source.scop.statements.iter().filter(|each| each.depth() > 0) {
        let position = positions.get(statement.origin).copied().unwrap_or(0);
        let at = parts.iter().rposition(|part| part.start <= position).unwrap_or(0);
        if reshaped.changes.iter().any(|(nest, _)| *nest == statement.loops[0]) {
            parts[at].no_gain = None;
        }
    }
    parts
}

/// The plan with a report for each of the source's nests, and none for the loops that fill tables.
fn told(mut plan: Plan, source: &Model, reshaped: &Reshaped) -> Plan {
    plan.reports.retain(|report| report.nest.0 < source.scop.loops.len());
    for report in &mut plan.reports {
        let changes = reshaped.changes.iter().filter(|(nest, _)| *nest == report.nest);
        let words = changes.map(|(_, change)| match change {
            Change::Turned => "walked the image by rows",
            Change::Peeled => "peeled the borders",
            Change::Merged => "merged the channels into the row",
            Change::Tabulated => "tabulated what depends on the column",
            Change::Narrowed => "narrowed the integers",
        });
        report.steps.splice(..0, words.map(String::from));
    }
    plan
}
