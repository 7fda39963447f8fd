//! The shape of one step of an innermost loop: a kernel's as it is planned, and a plain loop's as LLVM compiles it.

use std::collections::BTreeSet;

use tessel_analysis::profile::{Profile, Reference, Stride};
use tessel_model::arith::Var;
use tessel_model::{Expr, LoopId, Node, Operation, StatementId};
use tessel_transform::schedule::{Kernel, kernel_counters};

use crate::Model;

/// LLVM unrolls a loop of constant length completely if that gives no more operations than this.
const MOST_UNROLLED: f64 = 200.0;
const MOST_DOMAINS: usize = 3;
/// The widest gap between the cells of neighbouring iterations that LLVM loads as an interleaved group.
const INTERLEAVED_BYTES: usize = 32;

/// What LLVM's later passes make of the loop that holds a statement of the source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Compiled {
    /// The loops around the statement that were still loops when it was lifted. Those inside them were unrolled.
    pub depth: usize,
    /// The iterations in a vector, and the vectors in a step.
    pub lanes: usize,
    pub interleave: usize,
    /// The operations of one iteration that share an instruction, on average.
    pub packing: f64,
    /// It branches around parts of its body.
    pub branches: bool,
}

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
    /// It is a loop of the plain build.
    pub is_original: bool,
    /// As [`Compiled::packing`].
    pub packing: f64,
    /// In a wavefront, the steps by which the block's last row trails its first.
    pub lag: i64,
    /// The loops that go abreast, and all inside them, outermost first. Empty in any other shape.
    pub convoy: Vec<usize>,
    /// Those of them that go abreast.
    pub abreast: Vec<usize>,
}

/// Which code a plain loop belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    Original,
    New,
}

impl Shape {
    pub fn of(model: &Model, kernel: &Kernel) -> Self {
        let counters = kernel_counters(kernel);
        let mut shape = Self::scalar(model.scop[kernel.body[0]].depth(), counters[kernel.block.len()..].to_vec());
        counters.iter().zip(kernel.axes()).for_each(|(&counter, axis)| shape.sizes[counter] = axis.size);
        let vector = kernel.vector.map(|vector| (counters[vector.axis], vector.lanes));
        let row = &kernel.inner[0].row[&kernel.body[0]];
        let lag = shape.block().map(|at| row.coefficient(Var::Counter(at)).abs() * (shape.sizes[at] - 1)).sum();
        Self { vector, staged: kernel.staging.is_some(), plain: false, lag, ..shape }
    }

    pub(crate) fn scalar(depth: usize, inner: Vec<usize>) -> Self {
        Self {
            sizes: vec![1; depth],
            inner,
            vector: None,
            staged: false,
            plain: true,
            is_original: false,
            packing: 1.0,
            lag: 0,
            convoy: Vec::new(),
            abreast: Vec::new(),
        }
    }

    /// What LLVM may make of loops over `counters`, the innermost last. It runs the cheapest of these.
    pub(crate) fn plain(model: &Model, body: &[StatementId], counters: &[usize], code: Code) -> Vec<Self> {
        let (profile, depth) = (model.profile(body[0]), model.scop[body[0]].depth());
        let compiled = model.compiled(body);
        let mut sizes = vec![1; depth];
        let mut operations: f64 = body.iter().map(|&id| model.scop[id].value.nodes().len() as f64).sum();
        let mut rolled = counters;
        while let [outer @ .., counter] = rolled
            && !outer.is_empty()
            && profile.is_constant[*counter]
        {
            operations *= profile.extents[*counter];
            let was_unrolled = code == Code::Original && compiled.is_some_and(|known| *counter >= known.depth);
            let is_vectorized = compiled.is_some_and(|known| *counter + 1 == known.depth && known.lanes > 1);
            let fills_vectors =
                code == Code::New && profile.extents[*counter] >= 2.0 * model.preferred_lanes(body) as f64;
            if !was_unrolled && (operations > MOST_UNROLLED || is_vectorized || fills_vectors) {
                break;
            }
            (sizes[*counter], rolled) = (profile.extents[*counter] as i64, outer);
        }
        let counter = *rolled.last().expect("a loop stays rolled");
        let mut scalar = Self { sizes, is_original: code == Code::Original, ..Self::scalar(depth, vec![counter]) };

        let is_as_in_source = code == Code::Original || rolled == counters && model.is_whole_loop(body);
        let known = compiled.filter(|known| is_as_in_source && known.depth == counter + 1);
        let (lanes, interleave) = match known {
            Some(known) => (known.lanes, known.interleave),
            None if rolled == counters && model.is_easy_to_vectorize(body, counter, code) => (usize::MAX, 2),
            None => (1, 1),
        };
        if code == Code::Original {
            scalar.packing = compiled.map_or(1.0, |known| known.packing.max(1.0));
        }
        let lanes = lanes.min(model.preferred_lanes(body));
        if lanes == 1 || model.hinders_vectors(body, counter) {
            return vec![scalar];
        }
        let mut vector = Self { vector: Some((counter, lanes)), ..scalar.clone() };
        vector.sizes[counter] = (lanes * interleave.max(1)) as i64;
        // Across rows, LLVM's vector loop may be one for a stride of 1, which never runs.
        if model.is_contiguous(body, counter) { vec![vector] } else { vec![scalar, vector] }
    }

    /// Of two loops that a sliding window ties together, the one that ends up further in is as short as the window.
    pub(crate) fn within_windows(&self, profile: &Profile, spans: &[f64]) -> Vec<f64> {
        let place = |counter: usize| (self.inner.iter().position(|&inner| inner == counter), self.sizes[counter] > 1);
        let span = |counter: usize| {
            let is_partner = |&other: &usize| {
                other != counter && profile.slants[counter][other] >= 2 && place(other) < place(counter)
            };
            (0..spans.len())
                .filter(is_partner)
                .map(|other| (profile.extents[other] / profile.paces[counter]).max(1.0))
                .fold(spans[counter], f64::min)
        };
        (0..spans.len()).map(span).collect()
    }

    pub(crate) fn innermost(&self) -> usize {
        self.inner[self.inner.len() - 1]
    }

    /// How many copies of a value a step needs, given the counters that it depends on.
    pub(crate) fn copies(&self, depends: impl Fn(usize) -> bool) -> f64 {
        let copies = |counter: usize| match self.vector {
            Some((along, lanes)) if along == counter => self.sizes[counter] / lanes as i64,
            _ => self.sizes[counter],
        };
        (0..self.sizes.len()).filter(|&counter| depends(counter)).map(|counter| copies(counter) as f64).product()
    }

    pub(crate) fn is_rolled(&self, depends: impl Fn(usize) -> bool) -> bool {
        self.inner.iter().any(|&counter| depends(counter))
    }

    /// The counters along which a step is unrolled, outside its rolled loops.
    pub(crate) fn block(&self) -> impl Iterator<Item = usize> {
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

    /// Whether the plain build runs a statement's innermost loop in vectors, along memory.
    pub fn is_vectorized(&self, id: StatementId) -> bool {
        let counters: Vec<_> = (0..self.scop[id].depth()).collect();
        !counters.is_empty() && Shape::plain(self, &[id], &counters, Code::Original)[0].vector.is_some()
    }

    /// What is known of the deepest loop of the source that these statements stem from.
    pub(crate) fn compiled(&self, body: &[StatementId]) -> Option<Compiled> {
        let known = body.iter().filter_map(|&id| *self.baseline.get(self.scop[id].origin)?);
        known.max_by_key(|known| known.depth)
    }

    /// Whether these are all the statements of their loop, and no copy of that loop has more.
    fn is_whole_loop(&self, body: &[StatementId]) -> bool {
        let (first, all) = (&self.scop[body[0]], &self.scop.statements);
        let count = |loops: &[LoopId]| all.iter().filter(|each| each.loops.starts_with(loops)).count();
        let mut copies = all.iter().filter(|each| each.origin == first.origin && each.depth() == first.depth());
        count(&first.loops) == body.len() && copies.all(|copy| count(&copy.loops) <= body.len())
    }

    fn is_contiguous(&self, body: &[StatementId], counter: usize) -> bool {
        let is_near = |each: &Reference| {
            each.per_point
                || matches!(each.strides[counter], Stride::Zero | Stride::Unit | Stride::Near(..=INTERLEAVED_BYTES))
        };
        body.iter().all(|&id| self.profile(id).references.iter().all(is_near))
    }

    fn is_easy_to_vectorize(&self, body: &[StatementId], counter: usize, code: Code) -> bool {
        // LLVM masks few loads, and a plan that counts on it leaves a branch in each iteration.
        let has_branch = code == Code::New && body.iter().any(|&id| self.scop[id].predicate.is_some());
        // Among many domains, isl leaves conditions in the innermost loop.
        let domains: BTreeSet<_> = body.iter().map(|&id| &self.scop[id].domain).collect();
        self.is_contiguous(body, counter)
            && !has_branch
            && domains.len() <= MOST_DOMAINS
            && !body.iter().flat_map(|&id| self.scop[id].expressions()).any(Expr::may_trap)
    }

    /// Whether one iteration over `counter` needs what another writes, other than as a reduction.
    pub(crate) fn hinders_vectors(&self, body: &[StatementId], counter: usize) -> bool {
        let is_hindered = |&id: &StatementId| {
            let profile = self.profile(id);
            let write = profile.write();
            let meets = |other: &Reference| match other.class == write.class {
                true => other.lag_behind(write, counter).is_some_and(|lag| lag < self.preferred_lanes(body) as i64),
                false => {
                    other.access.array == write.access.array && other.moves_with(counter) && !write.moves_with(counter)
                }
            };
            let is_reduced = profile.is_reduction && !write.moves_with(counter);
            let reads = body.iter().flat_map(|&other| &self.profile(other).references).filter(|each| each.reads);
            profile.overlaps_itself && counter + 1 == profile.extents.len() || !is_reduced && { reads }.any(meets)
        };
        body.iter().any(is_hindered)
    }

    /// Whether LLVM sums the products of narrow integers with an instruction that takes two or more for each lane.
    pub(crate) fn is_narrow_dot(&self, body: &[StatementId], shape: &Shape) -> bool {
        let is_narrow_product = |expr: &Expr, node: &Node| {
            let is_widened =
                |node: &Node| node.operation() == Operation::Extend && expr[node.operands[0]].ty.bytes() <= 2;
            node.operation() == Operation::IntMultiply
                && node.operands.iter().all(|&operand| is_widened(&expr[operand]))
        };
        let sums_products = |&id: &StatementId| {
            let (profile, value) = (self.profile(id), &self.scop[id].value);
            profile.is_reduction
                && !profile.write().moves_with(shape.innermost())
                && value.nodes().iter().any(|node| is_narrow_product(value, node))
        };
        shape.plain && shape.vector.is_some() && body.iter().any(sums_products)
    }
}
