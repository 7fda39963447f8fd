//! Fuses neighbouring nests strip by strip, where that saves a pass over memory or bounds a temporary.

use std::collections::BTreeSet;

use tessel_analysis::profile::Stride;
use tessel_model::arith::main_counter;
use tessel_model::{ArrayId, Result, StatementId, Storage};
use tessel_transform::schedule::{Axis, Row, Tree};

use super::rows::align;
use super::{Group, Search, tiling};

/// Fusion for reuse must gain this factor.
const MARGIN: f64 = 1.05;
const LONGER_STRIP_MARGIN: f64 = 1.03;
/// Each attempt to fuse aligns all statements again, so a cluster stays small.
const MOST_STATEMENTS: usize = 24;
/// The strips tried for the last one or two dimensions of a temporary. Earlier ones become plain loops.
const TEMPORARY_TILES: [&[i64]; 8] = [&[8], &[16], &[256], &[4096], &[8, 4096], &[16, 4096], &[96, 1024], &[384, 512]];
const REUSE_STRIPS: [i64; 3] = [8, 16, 96];

/// Consecutive nests, and the strips around them once they are fused.
struct Cluster {
    parts: Vec<Tree>,
    strips: Vec<Axis>,
}

impl Cluster {
    fn tree(&self) -> Tree {
        Tree::nest(self.strips.clone(), Tree::sequence(self.parts.clone()))
    }
}

pub(super) fn fuse(search: &Search, group: &Group, trees: Vec<Tree>) -> Result<Vec<Tree>> {
    let mut clusters: Vec<Cluster> = Vec::new();
    let mut waiting = trees.into_iter().rev().collect::<Vec<_>>();
    while let Some(tree) = waiting.pop() {
        // The users of a temporary come as one, with whatever lies between them.
        let mut parts = vec![tree];
        while waiting.iter().any(|later| shares(search, &parts, later, is_temporary)) {
            parts.extend(waiting.pop());
        }
        let whole = Cluster { parts, strips: Vec::new() };
        match bound_temporaries(search, group, &whole)? {
            Some(strips) => add(search, group, &mut clusters, Cluster { strips, ..whole })?,
            None => {
                for part in whole.parts {
                    add(search, group, &mut clusters, Cluster { parts: vec![part], strips: Vec::new() })?;
                }
            }
        }
    }
    let mut fused = Vec::new();
    for cluster in clusters {
        fused.push(match cluster.strips.is_empty() {
            true => cluster.tree(),
            false => {
                let inner = group.part(cluster.tree().statements()).inside(&cluster.strips)?;
                let is_uncut = cluster.strips.iter().all(|axis| axis.size == 1);
                Tree::nest(cluster.strips, search.group(&inner, is_uncut)?)
            }
        });
    }
    Ok(fused)
}

fn is_temporary(search: &Search, array: ArrayId, _rank: usize) -> bool {
    search.scop[array].storage == Storage::Temporary
}

fn is_large(_: &Search, _: ArrayId, rank: usize) -> bool {
    rank > 1
}

fn shares(search: &Search, parts: &[Tree], other: &Tree, counts: fn(&Search, ArrayId, usize) -> bool) -> bool {
    let arrays = |statements: Vec<StatementId>| -> BTreeSet<ArrayId> {
        let references = statements.into_iter().flat_map(|id| &search.model.profile(id).references);

        references.filter(|each| counts(search, each.access.array, each.rank())).map(|each| each.access.array).collect()
    };
    !arrays(parts.iter().flat_map(Tree::statements).collect()).is_disjoint(&arrays(other.statements()))
}

/// Appends a cluster, fused with the nearest one that shares a large array and those in between, if that pays.
fn add(search: &Search, group: &Group, clusters: &mut Vec<Cluster>, next: Cluster) -> Result<()> {
    let tree = next.tree();
    let partner = clusters.iter().rposition(|earlier| shares(search, &earlier.parts, &tree, is_large));
    clusters.push(next);
    let Some(first) = partner else { return Ok(()) };
    let parts: Vec<_> = clusters[first..].iter().flat_map(|cluster| cluster.parts.clone()).collect();
    let body = Tree::Sequence(parts.clone());
    let part = group.part(body.statements());
    let apart = search.model.cost(&part.path(), &Tree::Sequence(clusters[first..].iter().map(Cluster::tree).collect()));
    let is_bound = apart.traffic[1] + apart.traffic[2] > 0.2 * apart.compute && !parts.iter().any(tiling::is_staged);
    if part.statements.len() > MOST_STATEMENTS || !(is_bound && !group.is_tiled() || search.options.force) {
        return Ok(());
    }
    let hot = search.model.hottest(&part.statements);
    let mut choices = Vec::new();
    for counter in part.free_counters(search.scop, hot).into_iter().take(2) {
        if let Some(row) = common_row(search, &part, hot, counter)?.filter(|row| keeps_rows_whole(search, row)) {
            choices.extend(REUSE_STRIPS.map(|size| vec![search.strip(&row, size)]));
        }
    }
    if let Some((cycles, strips)) = cheapest(search, &part, &body, choices)
        && (cycles * MARGIN < apart.cycles() || search.options.force && cycles <= apart.cycles())
    {
        clusters.truncate(first);
        clusters.push(Cluster { parts, strips });
    }
    Ok(())
}

/// Strips along the dimensions of the largest temporary that the hottest statement uses.
fn bound_temporaries(search: &Search, group: &Group, cluster: &Cluster) -> Result<Option<Vec<Axis>>> {
    let body = cluster.tree();
    let part = group.part(body.statements());
    if cluster.parts.len() == 1 || part.statements.len() > MOST_STATEMENTS {
        return Ok(None);
    }
    let hot = search.model.hottest(&part.statements);
    let temporaries = search
        .model
        .profile(hot)
        .references
        .iter()
        .filter(|each| !each.per_point && is_temporary(search, each.access.array, 0));
    let Some(temporary) = temporaries.max_by_key(|each| each.access.subscripts.len()) else { return Ok(None) };
    let mut counters = part.free_counters(search.scop, hot);
    counters.retain(|&counter| temporary.moves_with(counter));
    let mut rows = Vec::new();
    for &counter in &counters {
        match common_row(search, &part, hot, counter)? {
            Some(row) => rows.push(row),
            None => break,
        }
    }
    let choices =
        TEMPORARY_TILES.iter().filter(|sizes| sizes.len() == counters.len().min(2) && !rows.is_empty()).map(|sizes| {
            let (plain, cut) = rows.split_at(rows.len().min(counters.len() - sizes.len()));
            plain
                .iter()
                .map(|row| Axis::new(row, 1))
                .chain(cut.iter().zip(*sizes).map(|(row, &size)| search.strip(row, size)))
                .collect()
        });
    if cluster.parts.iter().any(tiling::is_staged) {
        // Packed panels want the largest tile.
        return Ok(choices.into_iter().next_back());
    }
    Ok(cheapest(search, &part, &body, choices.collect()).map(|(_, strips)| strips))
}

/// A permutable row that moves in every statement that has a loop left to move in.
fn common_row(search: &Search, part: &Group, hot: StatementId, counter: usize) -> Result<Option<Row>> {
    let moves = |(&id, value): (&StatementId, &tessel_model::arith::Int)| {
        let free = part.free_counters(search.scop, id);
        main_counter(value).map_or(free.is_empty(), |counter| free.contains(&counter) || free.len() < 2)
    };
    Ok(align(search, part, hot, counter, None)?.filter(|row| row.iter().all(moves)))
}

/// Whether a strip along `row` cuts across the rows of some array in each statement that has rows at all.
fn keeps_rows_whole(search: &Search, row: &Row) -> bool {
    row.iter().all(|(&id, value)| {
        let mut large =
            search.model.profile(id).references.iter().filter(|each| !each.per_point && each.rank() > 1).peekable();
        large.peek().is_none()
            || main_counter(value).is_some_and(|counter| large.any(|each| each.strides[counter] == Stride::Far))
    })
}

fn cheapest(search: &Search, part: &Group, body: &Tree, choices: Vec<Vec<Axis>>) -> Option<(f64, Vec<Axis>)> {
    let priced =
        choices.into_iter().map(|strips| (search.price(part, Tree::nest(strips.clone(), body.clone())).cycles, strips));
    // The shorter strips come first, and need less memory.
    priced.reduce(|best, next| if next.0 * LONGER_STRIP_MARGIN < best.0 { next } else { best })
}
