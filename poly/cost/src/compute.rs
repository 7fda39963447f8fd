//! The cycles that one point takes when its data is in the first cache.

use std::collections::{BTreeMap, BTreeSet};

use tessel_analysis::exits::is_in_early_loop;
use tessel_analysis::profile::{Reference, Stride};
use tessel_model::arith::Var;
use tessel_model::{Expr, NodeId, Op, Operation, StatementId};

use crate::Target;
use tessel_transform::schedule::Width;

use crate::edges::Extent;
use crate::operations::Work;
use crate::traffic::LINE;
use crate::{Model, Shape};

/// The cycles for computing the bounds of a loop and entering it: a kernel's core, and LLVM's vector and scalar loops.
const BLOCK_OVERHEAD: f64 = 25.0;
const LOCKSTEP_OVERHEAD: f64 = 4.0;
const VECTOR_LOOP_OVERHEAD: f64 = 7.0;
const SCALAR_LOOP_OVERHEAD: f64 = 2.0;
/// For each bound of an inner loop that has to be worked out from other counters.
const SLANTED_BOUND: f64 = 1.5;
/// The cycles for bringing a value into its register and back, directly and through a buffer.
const RESIDENT_MOVES: f64 = 2.0;
const STAGED_RESIDENT_MOVES: f64 = 6.0;
/// Accumulators whose lanes lie in different rows are transposed on the way in and out, and miss the cache more.
const TRANSPOSED_ACCUMULATORS: f64 = 1.2;
/// The share of the vectors in which a search for a best value finds a better one.
const BEATEN: f64 = 0.3;
/// A step with more instructions is not worth its compile time.
const LONGEST_STEP: f64 = 700.0;
/// The rows that the prefetchers follow and the first cache's ways hold at once. More slow each other down.
const UNCROWDED_ROWS: f64 = 8.0;
/// The rows of a wide stencil from which they evict each other, if they lie a power of two apart.
const MOST_LINES: f64 = 16.0;

/// The passes through the port for stores that each lane of a scatter takes.
const SCATTERED_LANE: f64 = 4.0;
/// The shuffles that turn a test which all lanes share into a mask. LLVM does such a test on scalars.
const SPREAD_TEST: f64 = 6.0;

/// What one step does.
#[derive(Default)]
struct Counts {
    work: Work,
    loads: f64,
    stores: f64,
    /// Further passes through the ports, for vectors that straddle cache lines.
    split_loads: f64,
    split_stores: f64,
    shuffles: f64,
    /// Values that stay in registers through the inner loops.
    resident: f64,
    /// Those of them that are only read.
    unchanged: f64,
    /// The cycles for loading and storing those of them that come from memory.
    resident_moves: f64,
    /// The rows that a step touches, those of a stencil included.
    lines: f64,
    /// Streams of rows that the step reads side by side.
    rows: f64,
}

impl Counts {
    fn instructions(&self) -> f64 {
        self.work.instructions() + self.loads + self.stores + self.shuffles
    }
}

impl Model<'_> {
    /// Cycles for one point, where the loops have these trip counts.
    pub fn point(&self, body: &[StatementId], shape: &Shape, spans: &[f64]) -> f64 {
        let profile = self.profile(body[0]);
        let spans = &shape.within_windows(profile, spans);
        self.with_edges(body, &Extent { profile, shape, spans }, self.full_point(body, shape, spans))
    }

    /// The same for a point of a full block.
    pub(crate) fn full_point(&self, body: &[StatementId], shape: &Shape, spans: &[f64]) -> f64 {
        let profile = self.profile(body[0]);
        let counts = self.count(body, shape);
        let sharing = shape.packing * if self.is_narrow_dot(body, shape) { 3.0 } else { 1.0 };
        let instructions = counts.instructions() / sharing;
        if instructions > LONGEST_STEP * if shape.abreast.is_empty() { 1.0 } else { 2.0 }
            && !shape.plain
            && shape.copies(|_| true) > 1.0
        {
            return f64::INFINITY;
        }
        let trips: f64 = shape.inner.iter().map(|&counter| spans[counter]).product();
        let steps = (trips / shape.sizes[shape.innermost()] as f64).max(1.0);
        let overlapped =
            if self.starts_afresh(body, shape) { self.target.core.window / (instructions + 1.0) } else { 0.0 };
        let chain = self.chain(body, shape) * steps / (steps + overlapped);
        let crowding = 1.0 + (counts.rows - UNCROWDED_ROWS).max(0.0) / (2.0 * UNCROWDED_ROWS);
        let crowding = crowding.max(1.0 + self.crowding * (counts.lines / MOST_LINES - 1.0));
        let ports = self.throughput(body, &counts, shape) / sharing * crowding;
        // Neither bound is reached exactly, and of two steps that tie the shorter is better.
        let step = ports.max(chain) + 0.02 * instructions + if shape.plain { 0.0 } else { 0.1 * chain };
        let entry = match (shape.plain, shape.vector) {
            (true, None) => SCALAR_LOOP_OVERHEAD,
            (true, Some(_)) => VECTOR_LOOP_OVERHEAD,
            _ if !shape.abreast.is_empty() => LOCKSTEP_OVERHEAD + counts.resident_moves,
            _ => BLOCK_OVERHEAD + counts.resident * if shape.staged { STAGED_RESIDENT_MOVES } else { RESIDENT_MOVES },
        };
        let slanted_bounds: usize =
            shape.inner.iter().map(|&at| profile.slants[at].iter().sum::<usize>() - profile.slants[at][at]).sum();
        let entry = entry + SLANTED_BOUND * slanted_bounds as f64;
        let points: f64 = shape.sizes.iter().map(|&size| size as f64).product();
        let block = points / shape.sizes[shape.innermost()] as f64;
        let inner_entries = (trips / spans[shape.innermost()] - 1.0) * SCALAR_LOOP_OVERHEAD;
        let full = step / points + (entry + inner_entries) / (block * trips);
        let is_transposed = |&id: &StatementId| {
            shape.vector.is_some_and(|(along, _)| self.profile(id).write().strides[along] == Stride::Far)
        };
        let transposing = if shape.staged && body.iter().any(is_transposed) { TRANSPOSED_ACCUMULATORS } else { 1.0 };
        full * transposing
    }

    /// Cycles for one instance in full vectors, where all that it shares with its neighbours comes from registers.
    pub(crate) fn least_point(&self, id: StatementId) -> f64 {
        let (profile, lanes) = (self.profile(id), self.lanes(&[id]));
        let mut counts = Counts::default();
        for expr in self.scop[id].expressions() {
            // A gather may be a plain load, from an address that is worked out once.
            let has_gather = expr.nodes().iter().any(|node| node.op == Op::Gather);
            let nodes = expr.nodes().iter().filter(|node| !has_gather || node.ty.is_float() && node.op != Op::Gather);
            nodes.for_each(|node| counts.work.add(self.target.widened_work(expr, node, lanes), 1.0));
        }
        let is_fresh = |each: &&Reference| !each.per_point && (0..profile.extents.len()).all(|at| each.moves_with(at));
        let fresh: Vec<_> = profile.references.iter().filter(is_fresh).collect();
        counts.loads =
            fresh.iter().filter(|each| each.reads).map(|each| each.class).collect::<BTreeSet<_>>().len() as f64;
        counts.stores = fresh.iter().filter(|each| each.writes).count() as f64;
        let shape = Shape { vector: Some((0, lanes)), ..Shape::scalar(0, Vec::new()) };
        self.throughput(&[id], &counts, &shape) / lanes as f64
    }

    fn count(&self, body: &[StatementId], shape: &Shape) -> Counts {
        let mut counts = Counts::default();
        self.count_accesses(body, shape, &mut counts);
        for &id in body {
            let statement = &self.scop[id];
            // The source leaves a loop that the data ends by one branch.
            let is_free = shape.is_original && is_in_early_loop(self.scop, statement);
            if let Some(predicate) = statement.predicate.as_ref().filter(|_| !is_free) {
                self.count_operations(predicate, shape, &mut counts);
                counts.stores += shape.copies(|_| true) * self.masking(id, body, shape);
            }
            if !(self.branches_are_rare && statement.is_worth_skipping()) {
                self.count_operations(&statement.value, shape, &mut counts);
            }
            if let Some((_, lanes)) = shape.vector.filter(|_| self.is_lane_by_lane(id, shape)) {
                let (root, points) = (
                    &statement.value[statement.value.root()],
                    shape.copies(|_| true) * lanes as f64 * self.share_by_lane(id),
                );
                counts.work.add(self.target.work(&statement.value, root, 1), points);
                counts.shuffles += 0.75 * points;
            }
            let is_scanned =
                |&(along, _): &(usize, usize)| !shape.plain && statement.scan(Var::Counter(along)).is_some();
            if let Some((_, lanes)) = shape.vector.filter(is_scanned) {
                let rounds = shape.copies(|_| true) * f64::from(lanes.ilog2() + 1);
                counts.work.others += rounds;
                counts.shuffles += rounds;
            }
        }
        // A longer expression has more values in flight.
        let Work { multiplies, adds, others, .. } = counts.work;
        let in_flight =
            ((multiplies + 0.75 * adds + 0.5 * others) / shape.copies(|_| true) / 2.0).ceil().clamp(1.0, 5.0);
        let spilled = (counts.resident + in_flight - self.target.vector_registers as f64).max(0.0);
        let reloaded = if shape.abreast.is_empty() { 0.0 } else { spilled.min(counts.unchanged) };
        counts.loads += 2.0 * spilled - reloaded;
        counts.stores += spilled - reloaded;
        counts
    }

    /// Whether all lanes of a statement write one cell, in their order.
    fn is_lane_by_lane(&self, id: StatementId, shape: &Shape) -> bool {
        !shape.plain && shape.vector.is_some_and(|(along, _)| !self.profile(id).write().moves_with(along))
    }

    /// The share of its vectors that do go lane by lane.
    fn share_by_lane(&self, id: StatementId) -> f64 {
        if self.scop[id].test_for_update().is_some() { BEATEN } else { 1.0 }
    }

    /// The cycles for a step on its busiest port.
    fn throughput(&self, body: &[StatementId], counts: &Counts, shape: &Shape) -> f64 {
        let (core, work) = (&self.target.core, &counts.work);
        let widest = body.iter().map(|&id| self.profile(id).widest).max().unwrap_or(1);
        let parts = shape.vector.map_or(1, |(_, lanes)| (lanes * widest).div_ceil(core.datapath_bytes)) as f64;
        let floats = work.multiplies + work.adds;
        let vector_ports = [
            work.multiplies / core.multiply_ports,
            work.adds / core.add_ports,
            floats / core.float_ports,
            (floats + work.others + counts.shuffles) / core.vector_ports,
            counts.shuffles / core.shuffle_ports,
            (counts.loads + counts.split_loads) / core.load_ports,
            (counts.stores + counts.split_stores) / core.store_ports,
        ];
        // LLVM unrolls a short scalar loop, and with it the counting.
        let counting = if shape.plain && shape.vector.is_none() { 0.5 } else { 2.0 };
        let issue = (counts.instructions() + counting) / core.issue_width;
        vector_ports.into_iter().map(|cycles| cycles * parts).fold(issue.max(work.divider), f64::max) + work.calls
    }

    /// Whether the next execution of the inner loops need not wait for this one: it has other cells to write.
    fn starts_afresh(&self, body: &[StatementId], shape: &Shape) -> bool {
        body.iter().all(|&id| {
            let write = self.profile(id).write();
            write.per_point || (0..shape.sizes.len()).any(|at| !shape.inner.contains(&at) && write.moves_with(at))
        })
    }

    /// The further passes through its port that a load and a store of a vector take on average. Nothing says that the
    /// program's rows are aligned; the panels are.
    fn split_lines(&self, reference: &Reference, shape: &Shape) -> [f64; 2] {
        let along_row = shape.vector.filter(|&(along, _)| !shape.staged && reference.strides[along] == Stride::Unit);
        let straddling = along_row.map_or(0.0, |(_, lanes)| ((lanes - 1) * reference.bytes) as f64 / LINE);
        self.target.core.split_line.map(|passes| passes * straddling.min(1.0))
    }

    /// What a predicate adds to one copy of a statement. Lanes in different rows each need a branch of their own.
    fn masking(&self, id: StatementId, body: &[StatementId], shape: &Shape) -> f64 {
        let Some((along, lanes)) = shape.vector.filter(|_| !shape.staged) else {
            return if shape.staged { 0.5 } else { 2.0 };
        };
        let certain: Vec<_> = body.iter().flat_map(|&id| self.scop[id].certain_accesses()).collect();
        let masked = self
            .profile(id)
            .references
            .iter()
            .filter(|each| !each.per_point && (each.writes || !certain.contains(&&each.access)))
            .filter(|each| shape.abreast.is_empty() || shape.is_rolled(|counter| each.moves_with(counter)));
        masked
            .map(
                |each| {
                    if matches!(each.strides[along], Stride::Zero | Stride::Unit) { 3.0 } else { 4.0 * lanes as f64 }
                },
            )
            .sum()
    }

    fn count_accesses(&self, body: &[StatementId], shape: &Shape, counts: &mut Counts) {
        let mut classes: BTreeMap<usize, Vec<&Reference>> = BTreeMap::new();
        for each in body.iter().flat_map(|&id| &self.profile(id).references).filter(|each| !each.per_point) {
            classes.entry(each.class).or_default().push(each);
        }
        let mut streamed = Vec::new();
        for members in classes.values() {
            let first = members[0];
            // Neighbours in a row, such as the components of a point, are loaded together.
            let columns: BTreeSet<_> = members.iter().map(|each| each.access.subscripts.last()).collect();
            let is_run = !shape.abreast.is_empty() && columns.len() * first.bytes >= Width::RUN_BYTES;
            let cells =
                |used: fn(&Reference) -> bool| distinct_cells(members.iter().copied().filter(|each| used(each)), shape);
            if !shape.is_rolled(|counter| first.moves_with(counter)) {
                counts.resident += cells(|_| true);
                counts.unchanged += cells(|_| true) - cells(|each| each.writes);
                if !self.is_private(first, shape) && self.packed_for(first, shape).is_none() {
                    let (moves, shuffles) = lane_cost(first, shape, is_run);
                    let passes = cells(|each| each.reads) / 2.0 + cells(|each| each.writes);
                    counts.resident_moves += passes * (moves + shuffles / 2.0);
                }
                continue;
            }
            let (reads, writes) = (cells(|each| each.reads), cells(|each| each.writes));
            let is_own = self.is_private(first, shape) || self.packed_for(first, shape).is_some();
            let (moves, shuffles) = if is_own { (1.0, 0.0) } else { lane_cost(first, shape, is_run) };
            let [load_splits, store_splits] = if is_own { [0.0; 2] } else { self.split_lines(first, shape) };
            if is_run && !is_own && shuffles > 0.0 {
                counts.resident +=
                    shape.copies(|counter| first.moves_with(counter)) * (Width::RUN_BYTES / first.bytes) as f64;
            }
            counts.loads += reads * moves;
            counts.stores += writes * scattered(members, shape).unwrap_or(moves);
            counts.split_loads += reads * load_splits;
            counts.split_stores += writes * store_splits;
            counts.shuffles += (reads + writes) * shuffles;
            if shape.block().any(|counter| !first.moves_with(counter)) {
                streamed.push((shape.vector.is_some_and(|(along, _)| first.moves_with(along)), reads));
            }
            counts.lines += if shape.staged || is_own { 0.0 } else { distinct_rows(members, shape) };
            if !shape.staged && !shape.plain && !is_own {
                let far = shape.block().filter(|&counter| first.strides[counter] == Stride::Far);
                counts.rows += far.map(|counter| shape.sizes[counter] as f64).product::<f64>();
            }
        }
        // Shared vectors stay in registers while the scalars that they meet pass through, one at a time.
        if shape.block().count() > 1 && !shape.plain {
            counts.resident +=
                streamed.iter().map(|&(is_vector, reads)| if is_vector { reads } else { 1.0 }).sum::<f64>();
        }
    }

    fn count_operations(&self, expr: &Expr, shape: &Shape, counts: &mut Counts) {
        let counters_of = |uses: &dyn Fn(Var) -> bool| {
            (0..shape.sizes.len()).filter(|&at| uses(Var::Counter(at))).fold(0_u64, |set, at| set | 1 << at)
        };
        let is_address = |id: NodeId| {
            let mut users = (0..expr.nodes().len()).map(NodeId).filter(|&user| expr[user].operands == [id]);
            shape.vector.is_some_and(|vector| users.any(|user| expr.gathers_along(user, Var::Counter(vector.0))))
        };
        let mut sets: Vec<u64> = Vec::new();
        for (at, node) in expr.nodes().iter().enumerate() {
            let counters = match &node.op {
                Op::Read(access) => counters_of(&|var| access.subscripts.iter().any(|value| value.uses(var))),
                Op::Index(value) => counters_of(&|var| value.uses(var)),
                _ => node.operands.iter().fold(0, |set, operand| set | sets[operand.0]),
            };
            sets.push(counters);
            let depends = |counter: usize| counters >> counter & 1 == 1;
            let is_root = at == expr.root().0;
            let is_packed = shape.staged && shape.block().any(|counter| !depends(counter));
            if shape.is_rolled(depends) && !is_packed || is_root {
                let lanes = shape.vector.filter(|vector| depends(vector.0)).map_or(1, |vector| vector.1);
                let copies = shape.copies(|counter| depends(counter) || is_root && !is_packed);
                let work = if shape.plain { Target::work } else { Target::widened_work };
                match shape.vector.filter(|vector| expr.gathers_along(NodeId(at), Var::Counter(vector.0))) {
                    Some(_) => counts.loads += copies,
                    None if is_address(NodeId(at)) => {}
                    None => counts.work.add(work(self.target, expr, node, lanes), copies),
                }
                if node.operation() == Operation::Select && lanes > 1 {
                    let tested = |counter: usize| sets[node.operands[0].0] >> counter & 1 == 1;
                    let is_shared = shape.vector.is_some_and(|(along, _)| !tested(along)) && shape.is_rolled(tested);
                    counts.shuffles += if is_shared { SPREAD_TEST * shape.copies(tested) } else { 0.0 };
                }
            }
        }
    }

    /// The longest chain of operations that each step must finish before the next can.
    fn chain(&self, body: &[StatementId], shape: &Shape) -> f64 {
        let counter = shape.innermost();
        let along_lanes = shape.vector.is_some_and(|vector| vector.0 == counter);
        let mut longest: f64 = 0.0;
        for (&writer, &reader) in body.iter().flat_map(|a| body.iter().map(move |b| (a, b))) {
            let write = self.profile(writer).write();
            for read in self.profile(reader).references.iter().filter(|each| each.reads) {
                let Some(lag) = read.lag_behind(write, counter) else { continue };
                let mut latency = self.latency(&self.scop[reader].value, Some(read));
                if reader != writer {
                    latency += self.latency(&self.scop[writer].value, None);
                }
                if write.moves_with(counter) && !shape.plain {
                    latency += self.target.core.forwarding_latency / shape.sizes[counter] as f64;
                }
                // The copies of an unrolled loop that add to one cell follow each other too.
                let unrolled = shape
                    .block()
                    .filter(|&other| !write.moves_with(other) && (shape.plain || !shape.abreast.is_empty()));
                let links = unrolled.fold(
                    if along_lanes && !self.is_lane_by_lane(writer, shape) { 1 } else { shape.sizes[counter] },
                    |links, other| links * shape.sizes[other],
                );
                let share = if self.is_lane_by_lane(writer, shape) { self.share_by_lane(writer) } else { 1.0 };
                longest = longest.max(share * latency * links as f64 / lag as f64);
            }
        }
        longest
    }

    /// From one read, or from any, to the result.
    fn latency(&self, expr: &Expr, from: Option<&Reference>) -> f64 {
        let mut ready: Vec<f64> = Vec::new();
        for node in expr.nodes() {
            let through =
                |(position, operand): (usize, &NodeId)| ready[operand.0] + self.target.latency(node, position);
            ready.push(match &node.op {
                Op::Read(access) if from.is_none_or(|from| from.access == *access) => 0.0,
                _ => node.operands.iter().enumerate().map(through).fold(f64::NEG_INFINITY, f64::max),
            });
        }
        ready[expr.root().0].max(0.0)
    }
}

/// The memory operations and shuffles that one vector of an access takes.
fn lane_cost(reference: &Reference, shape: &Shape, is_run: bool) -> (f64, f64) {
    let Some((along, lanes)) =
        shape.vector.filter(|_| !shape.staged || shape.block().all(|counter| reference.moves_with(counter)))
    else {
        return (1.0, 0.0);
    };
    let side = (16 / reference.bytes).min(lanes);
    let is_transposed = is_run
        || (0..shape.sizes.len()).any(|other| {
            let is_run =
                shape.sizes[other] % side as i64 == 0 || !shape.abreast.is_empty() && shape.sizes[other] > side as i64;
            other != along && reference.strides[other] == Stride::Unit && is_run && !shape.abreast.contains(&other)
        });
    match reference.strides[along] {
        Stride::Zero | Stride::Unit => (1.0, 0.0),
        // The members of an interleaved group share its loads, and a source that is laid out so mostly has them all.
        Stride::Near(..=32) if shape.is_original => (1.0, 1.0),
        Stride::Near(..=32) if shape.plain => (2.0, 2.0),
        _ if is_transposed => ((lanes / side) as f64, f64::from(side.ilog2()) + (lanes / side - 1) as f64 / 2.0),
        Stride::Near(bytes) if !reference.writes && Width::loads_with_gaps(bytes, reference.bytes, lanes) => {
            let vectors = (bytes / reference.bytes) as f64;
            (1.3 * vectors, vectors)
        }
        Stride::Near(_) => (1.5 * lanes as f64, lanes as f64),
        // Each lane has a cache line and a page of its own, and a new one at every step if the lanes run down a column.
        Stride::Far if along == shape.innermost() => (8.0 * lanes as f64, lanes as f64),
        Stride::Far => (3.0 * lanes as f64, lanes as f64),
    }
}

/// The stores that LLVM makes of one vector whose cells have gaps between them which nothing else fills.
fn scattered(members: &[&Reference], shape: &Shape) -> Option<f64> {
    let (along, lanes) = shape.vector.filter(|_| shape.plain)?;
    let Stride::Near(pitch) = members[0].strides[along] else { return None };
    let written: BTreeSet<_> = members.iter().filter(|each| each.writes).map(|each| &each.access).collect();
    (written.len() * members[0].bytes < pitch).then_some(SCATTERED_LANE * lanes as f64)
}

/// The vectors that accesses of one class touch in a step. Jammed rows of a stencil share some.
fn distinct_cells<'a>(members: impl Iterator<Item = &'a Reference>, shape: &Shape) -> f64 {
    let mut all = BTreeSet::new();
    for member in members {
        let mut cells = vec![member.access.subscripts.iter().map(|value| value.constant()).collect::<Vec<_>>()];
        for counter in (0..shape.sizes.len()).filter(|&counter| shape.sizes[counter] > 1 && member.moves_with(counter))
        {
            let step = shape.vector.filter(|vector| vector.0 == counter).map_or(1, |vector| vector.1);
            // Copies that go abreast may overlap at the edge, so they share no cells.
            let apart = if shape.abreast.contains(&counter) { 1 << 16 } else { 1 };
            let moved = |cell: &Vec<i64>, by: i64| {
                cell.iter().zip(&member.coefficients).map(|(at, row)| at + row[counter] * by * apart).collect()
            };
            cells = cells
                .iter()
                .flat_map(|cell| (0..shape.sizes[counter]).step_by(step).map(|by| moved(cell, by)))
                .collect();
        }
        all.extend(cells);
    }
    all.len() as f64
}

/// The rows that the accesses of a stencil touch in a step. A class of one access has its own price for crowding.
fn distinct_rows(members: &[&Reference], shape: &Shape) -> f64 {
    let mut rows = BTreeSet::new();
    for member in members.iter().filter(|_| members.len() > 2) {
        let leading = member.access.subscripts.len().saturating_sub(1);
        let mut own =
            vec![member.access.subscripts[..leading].iter().map(|value| value.constant()).collect::<Vec<_>>()];
        for counter in shape.block().filter(|&counter| shape.vector.is_none_or(|vector| vector.0 != counter)) {
            let moved = |row: &Vec<i64>, by: i64| {
                row.iter().zip(&member.coefficients).map(|(at, of)| at + of[counter] * by).collect()
            };
            own = own.iter().flat_map(|row| (0..shape.sizes[counter]).map(|by| moved(row, by))).collect();
        }
        rows.extend(own);
    }
    rows.len() as f64
}
