//! Steps from model to model that make the loops over an image fit for vectors.
//!
//! They add statements, loops or scratch memory, so they are no part of the normal form: the search plans their result
//! beside the source's model, and keeps the better. Each leaves the same values in memory, and touches no new cell.

mod channels;
mod clamps;
mod columns;
mod narrow;
mod ranges;
mod tables;
mod turn;
mod unjam;

use std::collections::BTreeSet;

use tessel_analysis::dataflow::Dataflow;
use tessel_model::{LoopId, Result, Scop};

pub struct Reshaped {
    /// Its outermost loops are the source's, and new ones that fill tables.
    pub scop: Scop,
    /// What was done to the nest of each outermost loop.
    pub changes: BTreeSet<(LoopId, Change)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Turned,
    Peeled,
    Merged,
    Tabulated,
    Narrowed,
}

/// `None` if no step applies.
pub fn reshape(source: &Scop) -> Result<Option<Reshaped>> {
    let _span = tracing::debug_span!("reshape").entered();
    let (flow, mut scop, mut changes) = (Dataflow::new(source), source.clone(), BTreeSet::new());
    for column in columns::all(source) {
        let nest = source.statements[column.body(source).start].loops[0];
        // Channels are rolled up only to be merged.
        let mut rolled = scop.clone();
        let is_turned = turn::along_rows(&mut rolled, column);
        unjam::by_channel(&mut rolled, column);
        if let Some(count) = channels::roll(&mut rolled, column) {
            let is_peeled = clamps::peel(&mut rolled, column, &flow)?;
            if channels::merge(&mut rolled, column, count) {
                scop = rolled;
                let made = [(is_turned, Change::Turned), (is_peeled, Change::Peeled), (true, Change::Merged)];
                changes.extend(made.into_iter().filter(|each| each.0).map(|(_, change)| (nest, change)));
                continue;
            }
        }
        changes.extend(clamps::peel(&mut scop, column, &flow)?.then_some((nest, Change::Peeled)));
    }
    changes.extend(tables::tabulate(&mut scop, &flow)?.into_iter().map(|nest| (nest, Change::Tabulated)));
    changes.extend(narrow::integers(&mut scop).into_iter().map(|nest| (nest, Change::Narrowed)));
    tracing::debug!(?changes, "\n{scop}");
    Ok((!changes.is_empty()).then_some(Reshaped { scop, changes }))
}
