//! Walks a schedule and counts the bytes that enter each cache.
//!
//! Whatever one iteration of a loop touches stays in a cache that it fits, so the loop as a whole brings each
//! cell in once. Otherwise each iteration pays for itself.

use std::collections::BTreeMap;

use tessel_analysis::profile::{Profile, Reference, Stride};
use tessel_model::arith::{Var, main_counter};
use tessel_model::{ArrayId, StatementId, Storage};
use tessel_transform::schedule::storage::Contraction;
use tessel_transform::schedule::{Axis, Kernel, Loop, Tree, kernel_counters};

use crate::shape::Code;
use crate::{Cost, Model, Shape};

const PAGE: f64 = 4096.0;
pub(crate) const LINE: f64 = 64.0;
/// A line that is written has to be written back too.
const WRITE_BACK: f64 = 1.5;
/// The share of the second and the third cache that a nest can fill before it evicts its own data.
const USABLE: f64 = 0.8;
/// The cycles for the bounds of the strips and loops around one execution of a leaf.
const LEAF_OVERHEAD: f64 = 10.0;
/// What LLVM makes of new plain loops is a guess, so a kernel that ties with them is the better choice.
const LEFT_TO_LLVM: f64 = 1.04;

pub(super) fn walk(
    model: &Model,
    tree: &Tree,
    statements: &[StatementId],
    storage: &[Contraction],
    code: Code,
) -> Cost {
    let buffers = storage.iter().map(|each| (each.array, model.bytes_of(each))).collect();
    let (mut walker, parts) = (Walker::new(model, code, buffers), whole_parts(model, statements));
    walker.find_shapes(tree, &parts);
    walker.cost(&walker.under(&[], tree, &parts))
}

/// The traffic of bringing each cell of the program's own arrays in once, in the order of memory.
pub(super) fn compulsory(model: &Model, statements: &[StatementId]) -> Cost {
    let temporaries = model.scop.array_ids().filter(|&array| model.scop[array].storage == Storage::Temporary);
    let walker = Walker::new(model, Code::New, temporaries.map(|array| (array, 0.0)).collect());
    walker.cost(&walker.once(&whole_parts(model, statements)))
}

fn whole_parts(model: &Model, statements: &[StatementId]) -> Vec<Part> {
    let part =
        |&id: &StatementId| Part { id, spans: model.profile(id).extents.clone(), points: model.profile(id).instances };
    statements.iter().map(part).collect()
}

struct Walker<'a> {
    model: &'a Model<'a>,
    code: Code,
    /// The bytes to which the schedule contracts each temporary.
    buffers: BTreeMap<ArrayId, f64>,
    capacity: [f64; 4],
    shapes: BTreeMap<StatementId, Shape>,
    compute: f64,
}

#[derive(Default)]
struct Usage {
    /// Of one execution.
    footprint: [f64; 4],
    /// For bringing it in, over all executions.
    cycles: [f64; 4],
}

/// The part of a statement's domain that one execution of a node covers.
#[derive(Clone)]
struct Part {
    id: StatementId,
    /// How many values each counter takes.
    spans: Vec<f64>,
    /// Fewer than the spans enclose, where a strip is skewed.
    points: f64,
}

/// The parts inside some loops. Fixing an outer counter also takes its slant out of the strips around it.
fn inside(path: &[&Axis], whole: &[Part]) -> Vec<Part> {
    let narrow = |part: &Part| {
        let rows = path
            .iter()
            .filter_map(|axis| axis.row.get(&part.id).and_then(|row| Some((row, main_counter(row)?, axis.size))));
        let mut narrowed = rows.clone().fold(part.clone(), |part, (_, counter, size)| part.with_span(counter, size));
        for (row, counter, _) in rows {
            let slant =
                |outer: usize| row.coefficient(Var::Counter(outer)).abs() as f64 * (narrowed.spans[outer] - 1.0);
            narrowed.spans[counter] =
                part.spans[counter].min(narrowed.spans[counter] + (0..counter).map(slant).sum::<f64>());
        }
        narrowed
    };
    whole.iter().map(narrow).collect()
}

fn only(parts: &[Part], statements: &[StatementId]) -> Vec<Part> {
    parts.iter().filter(|part| statements.contains(&part.id)).cloned().collect()
}

impl Part {
    fn with_span(mut self, counter: usize, size: i64) -> Self {
        let narrowed = self.spans[counter].min(size as f64);
        self.points = (self.points * narrowed / self.spans[counter]).max(1.0);
        self.spans[counter] = narrowed;
        self
    }
}

impl<'a> Walker<'a> {
    fn new(model: &'a Model, code: Code, buffers: BTreeMap<ArrayId, f64>) -> Self {
        let [first, second, third] = model.target.core.cache_bytes.map(|bytes| bytes as f64);
        let capacity =
            [first, second * USABLE, third * USABLE, model.target.core.translations * (1.5 - model.crowding / 2.0)];
        Self { model, code, buffers, capacity, shapes: BTreeMap::new(), compute: 0.0 }
    }

    /// What fits a cache as a whole is taken to be there already.
    fn cost(&self, whole: &Usage) -> Cost {
        let [first, second, third, walks] =
            std::array::from_fn(
                |level| if whole.footprint[level] <= self.capacity[level] { 0.0 } else { whole.cycles[level] },
            );
        Cost { compute: self.compute, traffic: [first, second + walks, third], scratch: 0.0 }
    }

    fn find_shapes(&mut self, tree: &Tree, whole: &[Part]) {
        for &Part { id, .. } in whole {
            if self.shapes.contains_key(&id) {
                continue;
            }
            let (loops, leaf) = tree.path(id);
            let path: Vec<_> = loops.iter().map(|each| &each.axis).collect();
            let own = only(whole, &[id]);
            match leaf {
                Tree::Kernel(kernel) if kernel.body.contains(&id) => {
                    self.charge(&kernel.body, Shape::of(self.model, kernel), &inside(&path, &own)[0].spans, id);
                }
                Tree::Kernel(kernel) if kernel.twins.contains(&id) => {
                    let model = self.model.profile(kernel.body[0]);
                    let point = self.model.point(&kernel.body, &Shape::of(self.model, kernel), &model.extents);
                    self.compute += point * self.model.profile(id).instances;
                    let staged = Shape { staged: true, ..Shape::scalar(self.model.scop[id].depth(), vec![0]) };
                    self.shapes.insert(id, staged);
                }
                _ if loops.iter().any(|each| each.width().is_some()) => self.abreast(leaf, &loops, &own),
                _ => self.plain(leaf, &path, &own),
            }
        }
    }

    /// Charges the innermost loop around a statement that LLVM will compile.
    fn plain(&mut self, leaf: &Tree, path: &[&Axis], own: &[Part]) {
        let (id, scop) = (own[0].id, self.model.scop);
        let fixed: Vec<_> =
            path.iter().filter(|axis| axis.size == 1).filter_map(|axis| main_counter(axis.row.get(&id)?)).collect();
        let free = (0..scop[id].depth()).filter(|counter| !fixed.contains(counter));
        let counters: Vec<_> = fixed.iter().copied().chain(free).collect();
        let Some(&counter) = counters.last() else { return };
        let around: Vec<_> = path
            .iter()
            .copied()
            .filter(|axis| axis.size > 1 || axis.row.get(&id).and_then(main_counter) != Some(counter))
            .collect();
        let peers = if let Tree::Kernel(kernel) = leaf { kernel.others.clone() } else { leaf.statements() };
        let body = self.model.beside(id, peers.clone());
        let spans = &inside(&around, own)[0].spans;
        let cycles = |shape: &Shape| self.model.point(&body, shape, spans);
        let mut shapes = Shape::plain(self.model, &body, &counters, self.code);
        // A statement that runs in few rows stays in the loop under its condition, and its sum keeps all rows scalar.
        let is_rare_sum = |&other: &StatementId| {
            let shares_loop = scop[other].loops == scop[id].loops && !body.contains(&other);
            shares_loop && self.model.hinders_vectors(&[other], counter)
        };
        if self.code == Code::New && peers.iter().any(is_rare_sum) {
            shapes = vec![Shape::scalar(scop[id].depth(), vec![counter])];
        }
        if let [scalar, vector] = &shapes[..]
            && cycles(scalar) < cycles(vector)
        {
            shapes.pop();
        }
        self.charge(&body, shapes.pop().expect("a loop has a shape"), spans, id);
    }

    fn abreast(&mut self, leaf: &Tree, loops: &[&Loop], own: &[Part]) {
        let (id, body) = (own[0].id, self.model.beside(own[0].id, leaf.statements()));
        let outside: Vec<_> = loops.iter().take_while(|each| each.width().is_none()).map(|each| &each.axis).collect();
        let mut shape = Shape::abreast(self.model, &body, loops);
        // What starts or finishes a sum finds its cells in registers, and is no long step however many they are.
        let scop = self.model.scop;
        let is_sum = |other: StatementId| scop[other].depth() > scop[id].depth() && scop[other].write == scop[id].write;
        if leaf.statements().into_iter().any(is_sum) {
            let lanes = |counter| shape.vector.filter(|vector| vector.0 == counter).map_or(1, |vector| vector.1 as i64);
            let single: Vec<_> = shape.abreast.iter().map(|&counter| (counter, lanes(counter))).collect();
            single.into_iter().for_each(|(counter, size)| shape.sizes[counter] = size);
        }
        if !shape.inner.is_empty() {
            self.charge(&body, shape, &inside(&outside, own)[0].spans, id);
        }
    }

    fn charge(&mut self, body: &[StatementId], shape: Shape, spans: &[f64], id: StatementId) {
        let instances = body
            .iter()
            .map(|&other| self.model.profile(other).instances)
            .fold(self.model.profile(id).instances, f64::max);
        let in_strips =
            spans.iter().zip(&self.model.profile(id).extents).any(|(span, whole)| 1.0 < *span && span < whole);
        let entering = if in_strips { LEAF_OVERHEAD / spans.iter().product::<f64>() } else { 0.0 };
        let risk = if shape.plain && self.code == Code::New { LEFT_TO_LLVM } else { 1.0 };
        self.compute += (self.model.point(body, &shape, spans) * risk + entering) * instances;
        self.shapes.extend(body.iter().map(|&member| (member, shape.clone())));
    }

    fn under(&self, path: &[&Axis], tree: &Tree, whole: &[Part]) -> Usage {
        let spans = inside(path, whole);
        match tree {
            _ if whole.is_empty() => Usage::default(),
            Tree::Sequence(parts) => {
                self.sequence(&spans, parts.iter().map(|part| self.under(path, part, &only(whole, &part.statements()))))
            }
            Tree::Loop(inner) => {
                let block = inner.width().map(|width| Axis::new(&inner.axis.row, width.points));
                let path = [path, &[block.as_ref().unwrap_or(&inner.axis)]].concat();
                self.repeat(&spans, self.under(&path, &inner.body, whole))
            }
            Tree::Statements(_) => self.source_loops(&spans, 0),
            Tree::Kernel(kernel) => self.kernel(kernel, &spans),
        }
    }

    fn kernel(&self, kernel: &Kernel, parts: &[Part]) -> Usage {
        let mut levels = vec![parts.to_vec()];
        for (axis, counter) in kernel.axes().zip(kernel_counters(kernel)) {
            let narrow = |part: &Part| {
                let own = if kernel.body.contains(&part.id) {
                    Some(counter)
                } else {
                    axis.row.get(&part.id).and_then(main_counter)
                };
                own.into_iter().fold(part.clone(), |part, counter| part.with_span(counter, axis.size))
            };
            levels.push(levels[levels.len() - 1].iter().map(narrow).collect());
        }
        let step = self.once(&levels[levels.len() - 1]);
        levels.iter().rev().skip(1).fold(step, |body, parts| self.repeat(parts, body))
    }

    /// The source's own loops from `depth` inward.
    fn source_loops(&self, parts: &[Part], depth: usize) -> Usage {
        let loop_of = |part: &Part| self.model.scop[part.id].loops.get(depth);
        let children = parts.chunk_by(|a, b| loop_of(a) == loop_of(b)).map(|child| match loop_of(&child[0]) {
            Some(_) => {
                let is_abreast =
                    |part: &Part| self.shapes.get(&part.id).is_some_and(|shape| shape.abreast.contains(&depth));
                let step = |part: &Part| if is_abreast(part) { part.clone() } else { part.clone().with_span(depth, 1) };
                let iteration: Vec<_> = child.iter().map(step).collect();
                self.repeat(child, self.source_loops(&iteration, depth + 1))
            }
            None => self.once(child),
        });
        self.sequence(parts, children)
    }

    fn repeat(&self, spans: &[Part], body: Usage) -> Usage {
        let own = self.once(spans);
        let cycles = std::array::from_fn(|level| {
            if body.footprint[level] <= self.capacity[level] {
                own.cycles[level]
            } else {
                body.cycles[level].max(own.cycles[level])
            }
        });
        Usage { cycles, ..own }
    }

    fn sequence(&self, spans: &[Part], parts: impl Iterator<Item = Usage>) -> Usage {
        let (own, parts): (_, Vec<_>) = (self.once(spans), parts.collect());
        let apart = |level: usize| parts.iter().map(|part| part.cycles[level]).sum();
        Usage {
            cycles: std::array::from_fn(|level| {
                if own.footprint[level] <= self.capacity[level] { own.cycles[level] } else { apart(level) }
            }),
            ..own
        }
    }

    /// A node that brings each of its cells in once. Statements that touch one array are taken to share its cells.
    fn once(&self, spans: &[Part]) -> Usage {
        let (core, mut arrays) = (&self.model.target.core, BTreeMap::new());
        for Part { id, spans, points } in spans {
            let profile = self.model.profile(*id);
            let executions = profile.instances / points;
            let mut classes = BTreeMap::new();
            for reference in profile.references.iter().filter(|each| !each.per_point) {
                let shape = self.shapes.get(id);
                let Cover { bytes, run, pages, jumps } = cover(reference, profile, spans, shape);
                // The lines of a column crowd into few sets, so they count up to double.
                let (spread, missing) =
                    if jumps { (1.0 + self.model.crowding, self.model.crowding) } else { (1.0, 1.0) };
                let footprint = bytes * if jumps && run < 2.0 * LINE { spread } else { 1.0 };
                let (passes, misses) =
                    if reference.writes { (WRITE_BACK, core.missed_store) } else { (1.0, core.missed_load) };
                let split_misses = shape.map_or(0.0, |shape| split_stores_per_byte(reference, shape)) * core.split_miss;
                let [first, second, third] = std::array::from_fn(|level| {
                    let split_misses = if level == 1 { split_misses } else { 0.0 };
                    footprint
                        * executions
                        * (passes / core.bandwidth[level] + missing * misses[level] / run + split_misses)
                });
                let mut usage = Usage {
                    footprint: [footprint, footprint, footprint, pages],
                    cycles: [first, second, third, pages * executions * core.page_walk],
                };
                if let Some(&size) = self.buffers.get(&reference.access.array) {
                    usage.reuse_buffer([size, size, size, size / PAGE], self.capacity);
                }
                classes.entry((reference.access.array, reference.class)).or_insert(usage);
            }
            let mut own: BTreeMap<_, Usage> = BTreeMap::new();
            classes
                .into_iter()
                .for_each(|((array, _), usage)| own.entry(array).or_default().merge(&usage, |a, b| a + b));
            own.into_iter()
                .for_each(|(array, usage)| arrays.entry(array).or_insert_with(Usage::default).merge(&usage, f64::max));
        }
        let mut total = Usage::default();
        arrays.values().for_each(|usage| total.merge(usage, |a, b| a + b));
        total
    }
}

impl Usage {
    /// A buffer that is used again and again stays in any cache that has ample room for it.
    fn reuse_buffer(&mut self, size: [f64; 4], capacity: [f64; 4]) {
        for level in 0..size.len() {
            self.footprint[level] = self.footprint[level].min(size[level]);
            if 2.0 * size[level] <= capacity[level] {
                self.cycles[level] = 0.0;
            }
        }
    }

    fn merge(&mut self, other: &Usage, with: fn(f64, f64) -> f64) {
        self.footprint = std::array::from_fn(|level| with(self.footprint[level], other.footprint[level]));
        self.cycles = std::array::from_fn(|level| with(self.cycles[level], other.cycles[level]));
    }
}

/// The stores that straddle a line for each byte that a kernel writes, to several rows at once, without reading it.
fn split_stores_per_byte(reference: &Reference, shape: &Shape) -> f64 {
    let is_abreast = !shape.plain && !shape.staged && shape.block().any(|at| reference.strides[at] == Stride::Far);
    let bytes = shape.vector.filter(|_| is_abreast && !reference.reads).map_or(0, |(_, lanes)| lanes * reference.bytes);
    if bytes == 0 { 0.0 } else { (bytes - reference.bytes) as f64 / LINE / bytes as f64 }
}

/// What a class of accesses touches.
struct Cover {
    /// In whole lines.
    bytes: f64,
    /// The bytes that it walks through between two jumps.
    run: f64,
    pages: f64,
    /// It goes to another row at every step.
    jumps: bool,
}

/// The bytes of one row that a class of accesses spans, and the rows.
fn row_and_rows(reference: &Reference, all: &[Reference], spans: &[f64]) -> (f64, f64) {
    let (mut row, mut rows) = (reference.bytes as f64, 1.0);
    for (subscript, coefficients) in reference.coefficients.iter().enumerate() {
        let class = all.iter().filter(|each| each.class == reference.class);
        let offsets = class.map(|each| each.access.subscripts[subscript].constant());
        let moving = (0..spans.len()).filter(|&counter| coefficients[counter] != 0);
        let along_row: Option<f64> = moving.clone().map(|at| Some(pitch(reference, at)? * (spans[at] - 1.0))).sum();
        match along_row.filter(|_| moving.clone().count() > 0 || subscript + 1 == reference.coefficients.len()) {
            Some(bytes) => row += bytes,
            None => {
                let halo = offsets.clone().max().unwrap_or(0) - offsets.min().unwrap_or(0);
                rows *= 1.0 + halo as f64 + moving.map(|counter| spans[counter] - 1.0).sum::<f64>();
            }
        }
    }
    // A diagonal has as many cells as a row, however many subscripts it moves.
    let across = (0..spans.len()).filter(|&counter| reference.strides[counter] == Stride::Far);
    (row, rows.min(3.0 * across.map(|counter| spans[counter] + 2.0).product::<f64>()))
}

/// The bytes by which a counter moves an access within its row.
fn pitch(reference: &Reference, counter: usize) -> Option<f64> {
    match reference.strides[counter] {
        Stride::Unit => Some(reference.bytes as f64),
        Stride::Near(bytes) => Some(bytes as f64),
        Stride::Zero | Stride::Far => None,
    }
}

fn cover(reference: &Reference, profile: &Profile, spans: &[f64], shape: Option<&Shape>) -> Cover {
    let (row, rows) = row_and_rows(reference, &profile.references, spans);
    let Some(shape) = shape.filter(|shape| !shape.staged) else {
        return Cover { bytes: rows * row, run: f64::INFINITY, pages: rows * row / PAGE, jumps: false };
    };
    // Rows of unknown length may be no longer than what the nest uses of them, and then follow each other.
    let walks_rows = (0..spans.len()).any(|counter| pitch(reference, counter).is_some());
    let whole_row = if walks_rows { row_and_rows(reference, &profile.references, &profile.extents).0 } else { PAGE };
    let apart = reference.row_bytes.map_or(whole_row, |bytes| bytes as f64);
    let is_walked = |&&at: &&usize| reference.moves_with(at) && spans[at] > shape.sizes[at] as f64;
    let stepping = shape.convoy.iter().rev().find(is_walked).copied().unwrap_or(shape.innermost());
    let jumps = apart > LINE && reference.strides[stepping] == Stride::Far;
    let in_step: f64 = (0..spans.len()).filter_map(|at| Some(pitch(reference, at)? * shape.sizes[at] as f64)).sum();
    let run = match () {
        () if jumps => in_step.max(LINE),
        () if row >= apart || apart <= LINE => f64::INFINITY,
        () => row.max(LINE),
    };
    Cover { bytes: rows * row.max(LINE.min(apart)), run, pages: rows * row.max(apart.min(PAGE)) / PAGE, jumps }
}
