//! Removes the statements that have no effect.

use tessel_analysis::dataflow::{Dataflow, Point, Span, same_cell, uses};
use tessel_model::{Result, Scop, StatementId};

use super::{copied, has_calls, is_temporary};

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
