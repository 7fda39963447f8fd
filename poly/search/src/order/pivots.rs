//! Orders a model that was split at its pivots. The shape is known, so only the contractions need a search.

use tessel_model::arith::Int;
use tessel_model::{LoopId, Result, StatementId};
use tessel_transform::schedule::{Axis, Tree};

use super::{Group, Search};

/// Keeps the loops from `depth` down to each of `blocks`, so that a block's snapshots can reuse their storage.
pub(super) fn order(search: &Search, group: &Group, blocks: &[LoopId], depth: usize) -> Result<Tree> {
    let scop = search.scop;
    let leads_to_block = |id: StatementId| {
        let mut neighbours = group.statements.iter().filter(|&&other| scop.common_depth(id, other) > depth);
        neighbours
            .any(|&other| scop[other].loops.iter().any(|each| blocks.contains(each)))
            .then(|| scop[id].loops[depth])
    };
    let mut parts = Vec::new();
    for statements in group.statements.chunk_by(|&a, &b| leads_to_block(a) == leads_to_block(b)) {
        let part = group.part(statements.to_vec());
        let Some(kept) = leads_to_block(statements[0]) else {
            parts.push(search.group(&part, true)?);
            continue;
        };
        let axes = [Axis::new(&statements.iter().map(|&id| (id, Int::counter(depth))).collect(), 1)];
        let inside = part.inside(&axes)?;
        let body = if blocks.contains(&kept) {
            block(search, &inside, depth)?
        } else {
            order(search, &inside, blocks, depth + 1)?
        };
        parts.push(Tree::nest(axes, body));
    }
    Ok(Tree::sequence(parts))
}

/// The first loop in a block fills the snapshots along their rows, which LLVM vectorizes as it is.
fn block(search: &Search, group: &Group, depth: usize) -> Result<Tree> {
    let fills = |&id: &StatementId| search.scop.common_depth(id, group.statements[0]) > depth + 1;
    let (snapshots, contractions): (Vec<_>, Vec<_>) = group.statements.iter().copied().partition(fills);
    let contractions = contractions.into_iter().map(|id| search.component(&group.part(vec![id])));
    std::iter::once(Ok(Tree::Statements(snapshots))).chain(contractions).collect::<Result<_>>().map(Tree::sequence)
}
