//! The cycles that one point takes when its data is in the first cache.

use std::collections::{BTreeMap, BTreeSet};

use tessel_analysis::profile::{Profile, Reference, Stride};
use tessel_model::arith::Var;
use tessel_model::{Expr, Node, Op, Operator, StatementId, Type};
use tessel_transform::schedule::{Kernel, kernel_counters};

use crate::Model;

/// Arithmetic operations, loads and instructions of any kind that start in a cycle.
const ARITHMETIC_PORTS: f64 = 2.0;
const LOAD_PORTS: f64 = 2.0;
const ISSUE_WIDTH: f64 = 4.5;
/// From a store to a load of the same cell.
const FORWARDING_LATENCY: f64 = 6.0;
/// For computing the bounds of a block and entering its core.
const BLOCK_OVERHEAD: f64 = 25.0;
/// Accumulators whose lanes lie in different rows are transposed on the way in and out, and miss the cache more.
const TURNED_ACCUMULATORS: f64 = 1.2;
/// About how many iterations of a short loop overlap with the next execution of that loop.
const OVERLAPPED_ITERATIONS: f64 = 24.0;
/// A step with more instructions is not worth its compile time.
const LONGEST_STEP: f64 = 700.0;

/// One step of an innermost loop, in the counters that its statements share.
#[derive(Debug, Clone)]
pub struct Shape {
    /// How many values of each counter a step covers.
    pub sizes: Vec<i64>,
    /// The rolled loops, outermost first.
    pub inner: Vec<usize>,
    /// The counter along the lanes, and their number.
    pub vector: Option<(usize, usize)>,
    pub staged: bool,
    /// LLVM compiles it from plain loops, and may split a reduction into partial results.
    pub plain: bool,
}

#[derive(Default)]
struct Counts {
    arithmetic: f64,
    loads: f64,
    stores: f64,
    shuffles: f64,
    /// Values that stay in registers through the inner loops.
    resident: f64,
    /// Streams of rows that the step reads side by side.
    rows: f64,
}

impl Shape {
    pub fn of(model: &Model, kernel: &Kernel) -> Self {
        let counters = kernel_counters(kernel);
        let mut sizes = vec![1; model.scop[kernel.body[0]].depth()];
        counters.iter().zip(kernel.axes()).for_each(|(&counter, axis)| sizes[counter] = axis.size);
        let vector = kernel.vector.map(|vector| (counters[vector.axis], vector.lanes));
        Self {
            sizes,
            inner: counters[kernel.block.len()..].to_vec(),
            vector,
            staged: kernel.staging.is_some(),
            plain: false,
        }
    }

    /// What LLVM makes of an innermost loop over `counter`.
    pub fn plain(model: &Model, body: &[StatementId], counter: usize) -> Self {
        let mut sizes = vec![1; model.scop[body[0]].depth()];
        let is_contiguous = |each: &Reference| {
            each.per_point || matches!(each.strides[counter], Stride::Zero | Stride::Unit | Stride::Near(..=32))
        };
        let vectorizes = |&id: &StatementId| {
            let (profile, statement) = (model.profile(id), &model.scop[id]);
            let write = profile.write();
            let mut readers = body.iter().flat_map(|&other| &model.profile(other).references);
            let hinders = |other: &Reference| match other.class == write.class {
                true => other.lag_behind(write, counter).is_some(),
                false => {
                    other.access.array == write.access.array && other.moves_with(counter) && !write.moves_with(counter)
                }
            };
            profile.references.iter().all(is_contiguous)
                && !statement.expressions().any(Expr::has_calls)
                && (profile.is_reduction && !write.moves_with(counter) || !readers.any(hinders))
        };
        let lanes = model.preferred_lanes(body);
        let vector = (lanes > 1 && body.iter().all(vectorizes)).then_some((counter, lanes));
        sizes[counter] = vector.map_or(1, |_| 2 * lanes as i64);
        Self { sizes, inner: vec![counter], vector, staged: false, plain: true }
    }

    /// Of two loops that a sliding window ties together, the one that ends up further in is as short as the window.
    fn within_windows(&self, profile: &Profile, spans: &[f64]) -> Vec<f64> {
        let place = |counter: usize| (self.inner.iter().position(|&inner| inner == counter), self.sizes[counter] > 1);
        let span = |counter: usize| {
            let partners = (0..spans.len()).filter(|&other| {
                other != counter && profile.slants[counter][other] >= 2 && place(other) < place(counter)
            });
            partners.map(|other| profile.extents[other]).fold(spans[counter], f64::min)
        };
        (0..spans.len()).map(span).collect()
    }

    fn innermost(&self) -> usize {
        self.inner[self.inner.len() - 1]
    }

    /// How many copies of a value a step needs, given the counters that it depends on.
    fn copies(&self, depends: impl Fn(usize) -> bool) -> f64 {
        let copies = |counter: usize| match self.vector {
            Some((along, lanes)) if along == counter => self.sizes[counter] / lanes as i64,
            _ => self.sizes[counter],
        };
        (0..self.sizes.len()).filter(|&counter| depends(counter)).map(copies).product::<i64>() as f64
    }

    fn is_rolled(&self, depends: impl Fn(usize) -> bool) -> bool {
        self.inner.iter().any(|&counter| depends(counter))
    }

    fn block(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(|counter| self.sizes[*counter] > 1 && !self.inner.contains(counter))
    }
}

impl Model<'_> {
    /// The lanes of the widest vector that pays for these statements. Neighbours in a row cannot all be aligned, and
    /// a core that prefers narrow vectors takes longer for a wide one across two cache lines than for its halves.
    pub fn lanes(&self, body: &[StatementId]) -> usize {
        match body.iter().any(|&id| self.profile(id).touches_neighbours()) {
            true => self.preferred_lanes(body),
            false => self.lanes_in(self.target.vector_bytes, body),
        }
    }

    /// The lanes that LLVM would give them.
    pub fn preferred_lanes(&self, body: &[StatementId]) -> usize {
        self.lanes_in(self.target.vector_bytes.min(self.target.preferred_vector_bytes), body)
    }

    fn lanes_in(&self, bytes: usize, body: &[StatementId]) -> usize {
        (bytes / body.iter().map(|&id| self.profile(id).widest).max().unwrap_or(8)).max(1)
    }

    /// Cycles for one point, where the loops have these trip counts.
    pub fn point(&self, body: &[StatementId], shape: &Shape, spans: &[f64]) -> f64 {
        let spans = &shape.within_windows(self.profile(body[0]), spans);
        let mut counts = Counts::default();
        self.count_accesses(body, shape, &mut counts);
        for expr in body.iter().flat_map(|&id| self.scop[id].expressions()) {
            self.count_operations(expr, shape, &mut counts);
        }
        for &id in body.iter().filter(|&&id| self.scop[id].predicate.is_some()) {
            counts.stores += shape.copies(|_| true) * self.masking(id, shape);
        }
        // A longer expression has more values in flight.
        let spare = (counts.arithmetic / shape.copies(|_| true) / 2.0).ceil().clamp(1.0, 5.0);
        let spilled = (counts.resident + spare - self.target.vector_registers as f64).max(0.0);
        let (loads, stores) = (counts.loads + 2.0 * spilled, counts.stores + spilled);
        let instructions = counts.arithmetic + loads + stores + counts.shuffles + 2.0;
        if instructions > LONGEST_STEP && !shape.plain && shape.copies(|_| true) > 1.0 {
            return f64::INFINITY;
        }
        let trips: f64 = shape.inner.iter().map(|&counter| spans[counter]).product();
        let chain = self.chain(body, shape) * (trips / (trips + OVERLAPPED_ITERATIONS));
        let throughput = [counts.arithmetic / ARITHMETIC_PORTS, loads / LOAD_PORTS, stores, counts.shuffles / 2.0];
        let bound = throughput.into_iter().fold(instructions / ISSUE_WIDTH, f64::max);
        // Beyond the prefetchers' streams and the cache's ways, more rows slow each other down.
        let crowding = 1.0 + (counts.rows - 8.0).max(0.0) / 16.0;
        let step = (bound * crowding).max(chain) + 0.02 * instructions + 0.1 * chain;
        let points = shape.sizes.iter().product::<i64>() as f64;
        let entry = if shape.plain {
            if shape.vector.is_some() { BLOCK_OVERHEAD / 2.0 } else { 4.0 }
        } else {
            BLOCK_OVERHEAD + counts.resident * if shape.staged { 6.0 } else { 2.0 }
        };
        let full = step / points + entry / (points / shape.sizes[shape.innermost()] as f64 * trips);
        let is_turned = |&id: &StatementId| {
            shape.vector.is_some_and(|(along, _)| self.profile(id).write().strides[along] == Stride::Far)
        };
        let turning = if shape.staged && body.iter().any(is_turned) { TURNED_ACCUMULATORS } else { 1.0 };
        self.with_edges(body, shape, spans, full * turning)
    }

    /// Adds the cost of partial blocks and remainders, which either waste lanes or run as scalar code.
    fn with_edges(&self, body: &[StatementId], shape: &Shape, spans: &[f64], full: f64) -> f64 {
        let (profile, first) = (self.profile(body[0]), shape.inner[0]);
        let leftover = |counter: usize| {
            let size = shape.sizes[counter] as f64;
            let is_guess = profile.is_guess[counter] && spans[counter] == profile.extents[counter];
            if spans[counter] < if is_guess { size / 2.0 } else { size } {
                spans[counter]
            } else if is_guess || spans[counter] > 8.0 * size {
                (size - 1.0) / 2.0
            } else {
                spans[counter] % size
            }
        };
        let unrolled = (0..shape.sizes.len()).filter(|&counter| shape.sizes[counter] > 1);
        let wasted = |counter: usize| (shape.sizes[counter] as f64 - leftover(counter)) % shape.sizes[counter] as f64;
        let (full, covered) = match shape.staged {
            true => (full * unrolled.map(|counter| 1.0 + wasted(counter) / spans[counter]).product::<f64>(), 1.0),
            false => (full, unrolled.map(|counter| 1.0 - leftover(counter) / spans[counter]).product()),
        };
        // Each slanted bound of the first inner loop leaves a triangle of the block outside the core.
        let slant =
            shape.block().map(|counter| profile.slanted_edges(first, counter) * shape.sizes[counter] as f64 / 2.0);
        let covered =
            covered * (1.0 - slant.sum::<f64>() / shape.within_windows(profile, &profile.extents)[first]).max(0.0);
        if covered == 1.0 {
            return full;
        }
        let scalar = Shape { sizes: vec![1; spans.len()], vector: None, staged: false, plain: true, ..shape.clone() };
        full * covered + self.point(body, &scalar, spans) * (1.0 - covered) * if shape.plain { 1.0 } else { 1.2 }
    }

    /// What a predicate adds to one copy of a statement. Lanes in different rows each need a branch of their own.
    fn masking(&self, id: StatementId, shape: &Shape) -> f64 {
        let Some((along, lanes)) = shape.vector.filter(|_| !shape.staged) else {
            return if shape.staged { 0.5 } else { 2.0 };
        };
        let certain = self.scop[id].certain_accesses();
        let masked = self
            .profile(id)
            .references
            .iter()
            .filter(|each| !each.per_point && (each.writes || !certain.contains(&&each.access)));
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
            let cells =
                |used: fn(&Reference) -> bool| distinct_cells(members.iter().copied().filter(|each| used(each)), shape);
            if !shape.is_rolled(|counter| first.moves_with(counter)) {
                counts.resident += cells(|_| true);
                continue;
            }
            let (reads, writes) = (cells(|each| each.reads), cells(|each| each.writes));
            let (moves, shuffles) = lane_cost(first, shape);
            counts.loads += reads * moves;
            counts.stores += writes * moves;
            counts.shuffles += (reads + writes) * shuffles;
            if shape.block().any(|counter| !first.moves_with(counter)) {
                streamed.push((shape.vector.is_some_and(|(along, _)| first.moves_with(along)), reads));
            }
            if !shape.staged {
                let far = shape.block().filter(|&counter| first.strides[counter] == Stride::Far);
                counts.rows += far.map(|counter| shape.sizes[counter] as f64).product::<f64>();
            }
        }
        // Shared vectors stay in registers while the scalars that they meet pass through, one at a time.
        if shape.block().count() > 1 {
            counts.resident +=
                streamed.iter().map(|&(is_vector, reads)| if is_vector { reads } else { 1.0 }).sum::<f64>();
        }
    }

    fn count_operations(&self, expr: &Expr, shape: &Shape, counts: &mut Counts) {
        let mut masks: Vec<u64> = Vec::new();
        for node in expr.nodes() {
            let mask_of = |uses: &dyn Fn(Var) -> bool| {
                (0..shape.sizes.len()).filter(|&at| uses(Var::Counter(at))).fold(0, |mask, at| mask | 1 << at)
            };
            let mask = match &node.op {
                Op::Read(access) => mask_of(&|var| access.subscripts.iter().any(|value| value.uses(var))),
                Op::Index(value) => mask_of(&|var| value.uses(var)),
                _ => node.operands.iter().fold(0, |mask, operand| mask | masks[operand.0]),
            };
            masks.push(mask);
            let depends = |counter: usize| mask >> counter & 1 == 1;
            let packed = shape.staged && shape.block().any(|counter| !depends(counter));
            if shape.is_rolled(depends) && !packed || masks.len() == expr.nodes().len() {
                let lanes = shape.vector.filter(|vector| depends(vector.0)).map_or(1, |vector| vector.1);
                counts.arithmetic += shape
                    .copies(|counter| depends(counter) || !packed && masks.len() == expr.nodes().len())
                    * self.timing(node, lanes).0;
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
                    latency += FORWARDING_LATENCY / shape.sizes[counter] as f64;
                }
                let steps = if along_lanes { 1.0 } else { shape.sizes[counter] as f64 };
                longest = longest.max(latency * steps / lag as f64);
            }
        }
        longest
    }

    /// From one read, or from any, to the result.
    fn latency(&self, expr: &Expr, from: Option<&Reference>) -> f64 {
        let mut ready: Vec<f64> = Vec::new();
        for node in expr.nodes() {
            ready.push(match &node.op {
                Op::Read(access) if from.is_none_or(|from| from.access == *access) => 0.0,
                _ => {
                    node.operands.iter().map(|operand| ready[operand.0]).fold(f64::NEG_INFINITY, f64::max)
                        + self.timing(node, 1).1
                }
            });
        }
        ready[expr.root().0].max(0.0)
    }

    /// The slots of an arithmetic port that an operation takes, and its latency.
    fn timing(&self, node: &Node, lanes: usize) -> (f64, f64) {
        use Operator::{FAdd, FDiv, FMul, FRem, FSub, Mul, SDiv, SRem, UDiv, URem};
        let each_lane = lanes as f64;
        match &node.op {
            Op::Read(_) | Op::Constant(_) | Op::Input(_) => (0.0, 0.0),
            // Under -ffast-math LLVM mostly multiplies by a reciprocal.
            Op::Apply(FDiv) if node.reassoc => (2.0, 13.0),
            Op::Apply(FDiv) => (if node.ty == Type::F64 { 9.0 } else { 7.0 }, 13.0),
            Op::Apply(SDiv | UDiv | SRem | URem) => (4.0 * each_lane, 12.0),
            Op::Apply(FRem) | Op::Call(_) => (40.0 * each_lane, 40.0),
            Op::Apply(FAdd | FSub) => (0.75, 3.0),
            Op::Apply(Mul) if node.ty == Type::Int(64) && lanes > 1 => (5.0, 8.0),
            Op::Apply(FMul | Mul) => (1.0, 3.0),
            Op::Intrinsic(name) if name == "llvm.sqrt" => (17.0, 20.0),
            Op::Intrinsic(name) if name.starts_with("llvm.fm") => {
                if self.target.fused_multiply_add {
                    (1.0, 4.0)
                } else {
                    (1.75, 4.0)
                }
            }
            _ if node.ty.is_float() => (0.75, 2.0),
            _ => (0.5, 1.0),
        }
    }
}

/// The memory operations and shuffles that one vector of an access takes.
fn lane_cost(reference: &Reference, shape: &Shape) -> (f64, f64) {
    let Some((along, lanes)) =
        shape.vector.filter(|_| !shape.staged || shape.block().all(|counter| reference.moves_with(counter)))
    else {
        return (1.0, 0.0);
    };
    let side = (16 / reference.bytes).min(lanes);
    let turns = (0..shape.sizes.len()).any(|other| {
        other != along && reference.strides[other] == Stride::Unit && shape.sizes[other] % side as i64 == 0
    });
    match reference.strides[along] {
        Stride::Zero | Stride::Unit => (1.0, 0.0),
        Stride::Near(..=32) if shape.plain => (2.0, 2.0),
        _ if turns => ((lanes / side) as f64, f64::from(side.ilog2()) + (lanes / side - 1) as f64 / 2.0),
        Stride::Near(_) => (lanes as f64, lanes as f64),
        // Each lane has a cache line and a page of its own, and a new one at every step if the lanes run down a column.
        Stride::Far if along == shape.innermost() => (8.0 * lanes as f64, lanes as f64),
        Stride::Far => (3.0 * lanes as f64, lanes as f64),
    }
}

/// The vectors that accesses of one class touch in a step. Jammed rows of a stencil share some.
fn distinct_cells<'a>(members: impl Iterator<Item = &'a Reference>, shape: &Shape) -> f64 {
    let mut all = BTreeSet::new();
    for member in members {
        let mut cells = vec![member.access.subscripts.iter().map(|value| value.constant()).collect::<Vec<_>>()];
        for counter in (0..shape.sizes.len()).filter(|&counter| shape.sizes[counter] > 1 && member.moves_with(counter))
        {
            let step = shape.vector.filter(|vector| vector.0 == counter).map_or(1, |vector| vector.1);
            let moved = |cell: &Vec<i64>, by: i64| {
                cell.iter().zip(&member.coefficients).map(|(at, row)| at + row[counter] * by).collect()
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
