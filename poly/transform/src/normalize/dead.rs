//! Removes the statements that have no effect.

use tessel_analysis::dataflow::{Dataflow, Point, Span, conjuncts, same_cell, uses};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, Scop, StatementId};

use super::{Flow, common_depth, copied, has_calls, is_counter_from, is_temporary, scalars, writers};

pub fn remove(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    let idle = scop.statement_ids().map(|id| Ok(is_self_copy(scop, flow, id)? && !has_calls(&scop[id])));
    let idle: Vec<_> = idle.collect::<Result<_>>()?;
    retain(scop, |id| !idle[id.0]);

    let mut pending = Vec::new();
    for id in scop.statement_ids() {
        if has_calls(&scop[id]) || !is_temporary(scop, scop[id].write.array) && !is_overwritten(scop, flow, id)? {
            pending.push(id);
        }
    }
    let mut live = vec![false; scop.statements.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id.0], true) {
            for cell in uses(&scop[id]).into_iter().filter(|cell| is_temporary(scop, cell.array)) {
                pending.extend(
                    flow.sources(scop, id, cell)?.into_iter().filter_map(|piece| Some(piece.writer?.statement)),
                );
            }
        }
    }
    retain(scop, |id| live[id.0]);
    Ok(())
}

/// Keeps a scalar's statements only in the last iteration of a time loop, if no value of an earlier one is ever used.
/// A solver that sums its residual in every sweep, and returns the last, needs only that one.
pub fn early_sweeps(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let time = Var::Counter(0);
    'scalars: for scalar in scalars(scop) {
        let writers = writers(scop, scalar.array);
        let is_plain = |&id: &StatementId| !has_calls(&scop[id]);
        if common_depth(scop, &writers) == 0
            || !writers.iter().all(is_plain)
            || writers.iter().all(|&id| scop[id].depth() < 2)
        {
            continue;
        }
        let last_of = |bound: &Cond| match bound {
            Cond::NonNegative(slack) if slack.coefficient(time) == -1 => Some(slack.clone() + time),
            _ => None,
        };
        let mut lasts = conjuncts(&scop[writers[0]].domain).iter().filter_map(last_of);
        let Some(last) = lasts.find(|last| !last.mentions(&is_counter_from(0))) else { continue };
        let is_last = Int::from(time).equals(&last);
        let mut flows = Flow::all(scop, flow, scalar.array)?;
        flows.sort_by_key(|each| writers.contains(&each.reader.statement));
        for each in &flows {
            let Some(writer) = &each.writer else { continue };
            let needed = if writers.contains(&each.reader.statement) { &each.reader.counters[0] } else { &last };
            if !flow.implies(&each.cond, &writer.counters[0].clone().equals(needed))? {
                continue 'scalars;
            }
        }
        if !flow.implies(&Cond::any(writers.iter().map(|&id| scop[id].domain.clone())), &is_last)? {
            writers.iter().for_each(|&id| scop[id].domain = scop[id].domain.clone() & is_last.clone());
            return Ok(true);
        }
    }
    Ok(false)
}

fn retain(scop: &mut Scop, keep: impl Fn(StatementId) -> bool) {
    let mut ids = scop.statement_ids();
    scop.statements.retain(|_| ids.next().is_some_and(&keep));
}

fn is_self_copy(scop: &Scop, flow: &Dataflow, id: StatementId) -> Result<bool> {
    let statement = &scop[id];
    match copied(&statement.value) {
        Some(cell) if cell.array == statement.write.array => {
            flow.implies(&statement.domain, &same_cell(cell, &statement.write))
        }
        _ => Ok(false),
    }
}

/// Whether a later statement of the same iteration always writes the cell again before it is read.
fn is_overwritten(scop: &Scop, flow: &Dataflow, id: StatementId) -> Result<bool> {
    let statement = &scop[id];
    let from = Point::own(scop, id);
    for later in scop.statement_ids().skip(id.0 + 1) {
        let other = &scop[later];
        // The start of a sum whose loads were forwarded is about to be read again.
        if other.write == statement.write && other.depth() > statement.depth() {
            break;
        }
        if other.write != statement.write || other.loops != statement.loops || uses(other).contains(&&other.write) {
            continue;
        }
        let span = Span { cond: &statement.domain, from: &from, to: &Point::own(scop, later), dims: statement.depth() };
        if flow.implies(&statement.domain, &other.domain)? && !flow.is_read(scop, span, &statement.write)? {
            return Ok(true);
        }
    }
    Ok(false)
}
