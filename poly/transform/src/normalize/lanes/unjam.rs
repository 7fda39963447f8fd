//! Sorts a pixel's statements by channel, where the source sums all channels in one loop.
//!
//! ```text
//! r = 0; g = 0                            r = 0; for d { r = r + in[x + d][0] }; out[x][0] = r
//! for d { r = r + ..; g = g + .. }   =>   g = 0; for d { g = g + in[x + d][1] }; out[x][1] = g
//! out[x][0] = r; out[x][1] = g
//! ```

use std::collections::BTreeMap;

use tessel_model::{ArrayId, LoopId, Scop, Statement};

use super::columns::{Column, MOST_CHANNELS};
use crate::normalize::is_temporary;

/// Changes nothing unless the body falls into a few parts that hand each other no value.
pub fn by_channel(scop: &mut Scop, column: Column) {
    let range = column.body(scop);
    let body = scop.statements[range.clone()].to_vec();
    let Some(parts) = parts(scop, &body, column) else { return };
    let mut sorted: Vec<_> = parts.into_iter().zip(body).collect();
    sorted.sort_by_key(|each| each.0);
    let mut own_loops = BTreeMap::new();
    for (part, statement) in sorted.iter_mut().filter(|each| each.0 > 0) {
        for id in &mut statement.loops[column.depth + 1..] {
            *id = *own_loops.entry((*part, *id)).or_insert_with(|| {
                scop.loops.push(scop[*id].clone());
                LoopId(scop.loops.len() - 1)
            });
        }
    }
    scop.statements.splice(range, sorted.into_iter().map(|each| each.1));
}

/// The part of each statement, named by its first one. Statements that share a temporary are of one part.
fn parts(scop: &Scop, body: &[Statement], column: Column) -> Option<Vec<usize>> {
    let is_written = |array: ArrayId| body.iter().any(|each| each.write.array == array);
    let uses = |statement: &Statement, array| statement.accesses().any(|access| access.array == array);
    let mut parts: Vec<_> = (0..body.len()).collect();
    for array in body.iter().map(|each| each.write.array).filter(|&array| is_temporary(scop, array)) {
        let joined: Vec<_> = (0..body.len()).filter(|&at| uses(&body[at], array)).map(|at| parts[at]).collect();
        let first = *joined.iter().min()?;
        parts.iter_mut().filter(|part| joined.contains(part)).for_each(|part| *part = first);
    }
    // Memory is only read or only written, and its writes stay in their order.
    let stores: Vec<_> = (0..body.len()).filter(|&at| !is_temporary(scop, body[at].write.array)).collect();
    let reads_a_store =
        body.iter().flat_map(Statement::reads).any(|read| !is_temporary(scop, read.array) && is_written(read.array));
    let keeps_stores = stores.iter().all(|&at| body[at].depth() == column.depth + 1)
        && stores.is_sorted_by_key(|&at| parts[at])
        && body.iter().all(|each| !each.ordered);
    let count = (0..body.len()).filter(|&at| parts[at] == at).count() as i64;
    (!reads_a_store && keeps_stores && (2..=MOST_CHANNELS).contains(&count) && !parts.is_sorted()).then_some(parts)
}
