//! Shares the outermost suitable loop of each nest among threads.

use super::rows::align;
use super::{Group, Search};
use crate::Result;
use crate::schedule::cost::main_counter;
use crate::schedule::{Axis, Loop, Threads, Tree};

/// The cycles that one execution of a loop must take at representative sizes to repay waking the threads.
const LEAST_CYCLES: f64 = 40_000.0;
/// The strips that threads claim. They are small enough to balance a triangle, and multiples of the register tiles.
const PACKED_STRIP: i64 = 96;
const STRIP: i64 = 32;
const CONTIGUOUS_STRIP: i64 = 256;

pub(super) fn share(search: &Search, group: &Group, tree: &mut Tree) -> Result<()> {
    let group = group.part(tree.statements());
    if let Tree::Sequence(parts) = tree {
        return parts.iter_mut().try_for_each(|part| share(search, &group, part));
    }
    if !search.options.force && cycles_at_a_time(search, &group, tree) < LEAST_CYCLES {
        return Ok(());
    }
    for shared in candidates(search, &group, tree)? {
        if search.is_legal(&group, &shared)? {
            *tree = shared;
            return Ok(());
        }
    }
    match tree {
        Tree::Loop(inner) => share(search, &group.inside(std::slice::from_ref(&inner.axis))?, &mut inner.body),
        _ => Ok(()),
    }
}

fn cycles_at_a_time(search: &Search, group: &Group, tree: &Tree) -> f64 {
    let hot = search.model.hottest(&group.statements);
    let mut spans = search.model.profile(hot).extents.clone();
    for axis in &group.path {
        if let Some(counter) = main_counter(&axis.row[&hot]) {
            spans[counter] = spans[counter].min(axis.size as f64);
        }
    }
    search.model.cost(&group.path(), tree).cycles() * spans.iter().product::<f64>()
        / search.model.profile(hot).instances
}

/// The same tree with its outermost loop shared, or inside a new shared strip; last, as a wavefront of tiles.
fn candidates(search: &Search, group: &Group, tree: &Tree) -> Result<Vec<Tree>> {
    let hot = search.model.hottest(&group.statements);
    let profile = search.model.profile(hot);
    let is_staged = matches!(tree.path(hot).1, Tree::Kernel(kernel) if kernel.staging.is_some());
    let strip = |counter: usize| match () {
        () if is_staged => PACKED_STRIP,
        () if profile.write().strides[counter] == crate::schedule::cost::Stride::Unit
            && group.free_counters(search.scop, hot).last() == Some(&counter) =>
        {
            CONTIGUOUS_STRIP
        }
        () => STRIP,
    };
    let shared = |axis: Axis, threads, body: &Tree| Tree::Loop(Loop { axis, threads, body: Box::new(body.clone()) });
    let (mut trees, mut wavefront) = (Vec::new(), None);
    if let Tree::Loop(Loop { axis, body, .. }) = tree
        && let Some(counter) = main_counter(&axis.row[&hot])
    {
        let axis = Axis::new(&axis.row, axis.size.min(strip(counter)));
        if profile.extents[counter] >= 4.0 * axis.size as f64 || search.options.force {
            trees.push(shared(axis.clone(), Threads::Parallel, body));
            if matches!(&**body, Tree::Loop(next) if next.axis.size > 1) && axis.size > 1 {
                wavefront = Some(shared(axis, Threads::Wavefront, body));
            }
        }
    }
    for counter in group.free_counters(search.scop, hot) {
        let size = strip(counter);
        if profile.write().moves_with(counter)
            && (profile.extents[counter] >= 4.0 * size as f64 || search.options.force)
            && let Some(row) = align(search, group, hot, counter, None)?
        {
            trees.push(shared(search.strip(&row, size), Threads::Parallel, tree));
        }
    }
    Ok(trees.into_iter().chain(wavefront).collect())
}
