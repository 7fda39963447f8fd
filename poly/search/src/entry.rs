//! The run-time sizes at which a schedule is expected to repay its overhead.

use tessel_analysis::profile::Stride;
use tessel_cost::Model;
use tessel_loops::Boxed;
use tessel_loops::range::{self, linear_part, product};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, StatementId};
use tessel_transform::schedule::{Kernel, Loop, Tree, kernel_counters};

/// The cycles that the guard, the call and the edges of the tiles must be won back from.
const OVERHEAD: f64 = 1500.0;
/// The same where scratch memory is allocated and panels are packed.
const STAGED_OVERHEAD: f64 = 2000.0;
/// What a staged kernel saves on a point at small sizes, where LLVM's loops fill no vectors but overlap their chains.
const SHORT_LOOP_SAVING: std::ops::Range<f64> = 0.25..1.0;
/// Below this gain in arithmetic, a schedule wins only by saving traffic.
const COMPUTE_GAIN: f64 = 1.5;
/// The fewest iterations of a kernel's rolled loops.
const SHORTEST_RUN: i64 = 8;
/// For each point in the band that a slanted bound leaves outside the cores, and for packing one cell.
const SLANT_CYCLES: f64 = 5.0;
const PACKING_CYCLES: f64 = 3.0;
/// The least side of a domain with a diagonal across each loop, for narrow and for wide blocks.
const SIMPLEX_SIDE: std::ops::Range<f64> = 64.0..112.0;
/// The cycles that a loop must take to repay waking the threads.
const THREAD_OVERHEAD: f64 = 40_000.0;

/// A test of the extents of the statement that gains most.
pub(super) fn threshold(model: &Model, tree: &Tree, boxes: &[Boxed]) -> Result<Cond> {
    let scop = model.scop;
    let all = tree.statements();
    let source = Tree::Statements(all.clone());
    let saving = |&id: &StatementId| model.cost_of(&source, &[id]).cycles() - model.cost_of(tree, &[id]).cycles();
    let busiest = model.profile(model.hottest(&all)).instances;
    let contenders = all.iter().copied().filter(|&id| model.profile(id).instances * 16.0 >= busiest);
    let hot = contenders.map(|id| (saving(&id), id)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(all[0], |best| best.1);
    let leaf = tree.path(hot).1;
    let hot = if let Tree::Kernel(kernel) = leaf { kernel.body[0] } else { hot };
    let extents = range::extents(scop[hot].depth(), &scop[hot].domain, &linear_part(scop.context.clone()))?;
    let profile = model.profile(hot);

    let (before, after) = (model.cost_of(&source, &all).compute, model.cost_of(tree, &all).compute);
    let [old, new] = [before, after].map(|cycles| cycles / profile.instances);
    let (shape, overhead, saving) = match leaf {
        Tree::Kernel(kernel) => {
            let is_boxed = boxes.iter().any(|boxed| boxed.members.contains(&hot));
            let has_core = has_core(model, kernel, &extents)?;
            if kernel.staging.is_some() {
                let is_unrolled = profile.is_guess.last() == Some(&false);
                let old = if is_unrolled { old } else { old.max(new + SHORT_LOOP_SAVING.start) };
                let shape = fills(model, kernel, &extents, [old, new], is_boxed) & has_core;
                (shape, staging_overhead(model, kernel), (old - new).min(SHORT_LOOP_SAVING.end.max(4.0 * new)))
            } else {
                (fills(model, kernel, &extents, [old, new], is_boxed) & has_core, OVERHEAD, old - new)
            }
        }
        _ => (Cond::TRUE, OVERHEAD, old - new),
    };
    if before >= COMPUTE_GAIN * after {
        // Short loops overlap in the processor, so only part of the saving at large sizes is there at small ones.
        let points = overhead / (0.5 * saving);
        return Ok(tightest(shape) & product(&extents).at_least((points as i64).max(256)));
    }
    let in_memory = profile.references.iter().filter(|each| !each.per_point);
    let moving = |each: &tessel_analysis::profile::Reference| {
        (0..extents.len()).filter(|&counter| each.moves_with(counter)).collect::<Vec<_>>()
    };
    let (counters, bytes) =
        in_memory.map(|each| (moving(each), each.bytes)).max_by_key(|each| each.0.len()).unwrap_or((Vec::new(), 1));
    Ok(tightest(shape)
        & product(counters.iter().map(|&counter| &extents[counter])).at_least((model.target.l2_bytes / bytes) as i64))
}

/// Of the bounds on one size, only the tightest, so that a tiny call fails the guard's first comparison.
fn tightest(bounds: Cond) -> Cond {
    let bounds = bounds.into_conjuncts();
    let is_looser = |bound: &Cond, other: &Cond| match (bound, other) {
        (Cond::NonNegative(bound), Cond::NonNegative(other)) => (bound.clone() - other).as_constant() > Some(0),
        _ => false,
    };
    Cond::all(bounds.iter().filter(|bound| !bounds.iter().any(|other| is_looser(bound, other))).cloned())
}

/// Partial blocks are copied cell by cell, which weighs more for wide blocks, triangles and transposed operands.
fn staging_overhead(model: &Model, kernel: &Kernel) -> f64 {
    let (profile, counters) = (model.profile(kernel.body[0]), kernel_counters(kernel));
    let is_triangle = profile.slants[counters[0]][counters[1]] > 0;
    let is_turned = profile.references.iter().any(|each| each.strides[counters[1]] == Stride::Far);
    let shape = if is_triangle {
        3.0
    } else if is_turned {
        1.5
    } else {
        1.0
    };
    STAGED_OVERHEAD * shape * (kernel.block[1].size as f64 / 32.0).max(1.0)
}

/// Whether the loops are long enough to fill a kernel, given the cycles for a point before and after.
fn fills(model: &Model, kernel: &Kernel, extents: &[Int], [before, after]: [f64; 2], is_boxed: bool) -> Cond {
    let counters = kernel_counters(kernel);
    let (block, inner) = counters.split_at(kernel.block.len());
    let profile = model.profile(kernel.body[0]);
    // In an inner box only the first of the inner loops can keep a slanted bound.
    let unboxed = if is_boxed { &inner[..1] } else { inner };
    let is_slanted =
        unboxed.iter().any(|&counter| block.iter().any(|&other| profile.slanted_edges(counter, other) >= 0.5));
    let is_tied = |(own, ties): (usize, &Vec<usize>)| ties.iter().enumerate().any(|(other, &n)| other != own && n > 0);
    let is_simplex = profile.slants.len() == 3 && profile.slants.iter().enumerate().all(is_tied);
    let least = |size: f64| match () {
        // Most blocks of a small factorization touch a diagonal.
        () if is_simplex => (6.0 * size).clamp(SIMPLEX_SIDE.start, SIMPLEX_SIDE.end),
        // A band along the slant runs as scalar code.
        () if is_slanted => size * (SLANT_CYCLES / (before - after).max(0.3)).max(1.0),
        // A partial block wastes its lanes, and its panels serve fewer points.
        () if kernel.staging.is_some() => size.min((after * size + PACKING_CYCLES) * 2.0 / before).max(2.0),
        () => size,
    };
    let sides = block
        .iter()
        .zip(&kernel.block)
        .map(|(&counter, axis)| extents[counter].clone().at_least(least(axis.size as f64).ceil() as i64));
    Cond::all(sides)
        & product(inner.iter().map(|&counter| &extents[counter])).at_least(SHORTEST_RUN.max(4 * kernel.inner[0].size))
}

/// Whether a skewed inner loop, or one that a sliding window keeps short, leaves most of a block to its core.
fn has_core(model: &Model, kernel: &Kernel, extents: &[Int]) -> Result<Cond> {
    let (id, counters) = (kernel.body[0], kernel_counters(kernel));
    let (inner, statement, mut all) = (counters[kernel.block.len()], &model.scop[id], Cond::TRUE);
    let size =
        |counter| counters.iter().zip(kernel.axes()).find(|(own, _)| **own == counter).map_or(1, |(_, axis)| axis.size);
    for other in (0..extents.len()).filter(|&other| other != inner) {
        let skew = kernel.inner[0].row[&id].coefficient(Var::Counter(other)).abs();
        all = all & extents[inner].clone().at_least(2 * skew * size(other));
        if model.profile(id).slants[inner][other] >= 2 {
            let gap = (Int::counter(inner) - Int::counter(other), statement.domain.clone(), statement.depth());
            let window = range::of([gap], &linear_part(model.scop.context.clone()))?;
            all = all & window.extent().at_least(3 * (size(inner) + size(other)));
        }
    }
    Ok(all)
}

/// The instances of its hottest statement from which one execution of a loop has enough work for several threads.
pub(super) fn worth_threads(model: &Model, each: &Loop) -> i64 {
    let statements = each.body.statements();
    let hot = model.hottest(&statements);
    let cycles = model.cost(&[&each.axis], &each.body).compute / model.profile(hot).instances;
    (THREAD_OVERHEAD / cycles.max(0.01)) as i64
}
