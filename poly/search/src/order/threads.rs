//! Shares the outermost suitable loop of each nest among threads.

use tessel_analysis::profile::Stride;
use tessel_model::Result;
use tessel_model::arith::main_counter;
use tessel_transform::schedule::{Axis, GRANULE, Loop, Threads, Tree};

use super::rows::align;
use super::{Group, Search};

/// The cycles that a nest must take at representative sizes to repay waking the threads.
const LEAST_CYCLES: f64 = 100_000.0;
/// The same for a loop that runs again and again, whose data also moves between the cores each time.
const LEAST_REPEATED_CYCLES: f64 = 2_000_000.0;
/// The longest strip that a thread claims. Packed panels want long ones, and so does a cut along the rows.
const LONG_STRIP: i64 = 40 * GRANULE;
const STRIP: i64 = 4 * GRANULE;
/// The strips of a wavefront cannot shrink, so they are short enough to balance a triangle.
const WAVEFRONT_STRIP: i64 = 4 * GRANULE;

pub(super) fn share(search: &Search, group: &Group, tree: &mut Tree) -> Result<()> {
    let group = group.part(tree.statements());
    if let Tree::Sequence(parts) = tree {
        return parts.iter_mut().try_for_each(|part| share(search, &group, part));
    }
    let least = if group.path.is_empty() { LEAST_CYCLES } else { LEAST_REPEATED_CYCLES };
    if !search.options.force && cycles_at_a_time(search, &group, tree) < least {
        return Ok(());
    }
    for shared in candidates(search, &group, tree)? {
        if search.is_legal(&group, &shared)? {
            *tree = shared;
            return Ok(());
        }
    }
    match tree {
        Tree::Loop(inner) if inner.width().is_none() => {
            share(search, &group.inside(std::slice::from_ref(&inner.axis))?, &mut inner.body)
        }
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
    let is_staged = tree.path(hot).1.is_staged();
    let crosses_rows = |counter: usize| profile.references.iter().any(|each| each.strides[counter] == Stride::Far);
    let is_long = |counter: usize, size: i64| profile.extents[counter] >= 4.0 * size as f64 || search.options.force;
    let shared = |axis: Axis, threads, body: Tree| Tree::Loop(Loop { axis, threads, body: Box::new(body) });
    let mut rows = Vec::new();
    for counter in
        group.free_counters(search.scop, hot).into_iter().filter(|&counter| profile.write().moves_with(counter))
    {
        rows.extend(align(search, group, hot, counter, None)?.map(|row| (counter, row)));
    }

    let (mut trees, mut wavefronts) = (Vec::new(), Vec::new());
    if let Tree::Loop(Loop { axis, body, threads: Threads::One }) = tree
        && let Some(counter) = main_counter(&axis.row[&hot])
    {
        let size = if axis.size >= GRANULE { axis.size / GRANULE * GRANULE } else { axis.size };
        if is_long(counter, size.min(GRANULE)) {
            trees.push(shared(Axis::new(&axis.row, size), Threads::Parallel, (**body).clone()));
        }
        let front = Axis::new(&axis.row, size.min(WAVEFRONT_STRIP));
        let across =
            rows.iter().find(|(other, _)| *other != counter).map(|(_, row)| search.strip(row, WAVEFRONT_STRIP));
        if size > 1 && is_long(counter, front.size / 2) {
            let body = if matches!(**body, Tree::Loop(_)) {
                Some((**body).clone())
            } else {
                across.map(|strip| Tree::nest([strip], (**body).clone()))
            };
            wavefronts.extend(body.map(|body| shared(front, Threads::Wavefront, body)));
        }
    }
    for (counter, row) in &rows {
        let size = if is_staged || !crosses_rows(*counter) { LONG_STRIP } else { STRIP };
        if is_long(*counter, GRANULE)
            && (is_staged
                || crosses_rows(*counter)
                || profile.write().rank() < 2 && group.path.is_empty()
                || search.options.force)
        {
            trees.push(shared(search.strip(row, size), Threads::Parallel, tree.clone()));
        }
    }
    Ok([trees, wavefronts].concat())
}
