//! Puts the remaining loops and the cache tiles around a kernel, and proposes orders that need no kernel.

use tessel_analysis::profile::{Reference, Stride};
use tessel_model::arith::main_counter;
use tessel_transform::schedule::{Axis, Kernel, Staging, Tree, kernel_counters};

use super::rows::{Band, BandLoop};
use super::{Group, Search};

/// The side of a square tile for loops that walk some array across its rows.
const SQUARE_TILE: i64 = 64;
/// The same where no cell is met twice, so that rows long enough to prefetch matter more than the first cache.
const STREAMING_TILE: i64 = 256;

pub(super) fn is_staged(tree: &Tree) -> bool {
    tree.statements().first().is_some_and(|&id| tree.path(id).1.is_staged())
}

pub(super) fn around(search: &Search, group: &Group, band: &Band, kernel: Kernel) -> Vec<Tree> {
    let outer = outer_loops(band, &kernel);
    if outer.iter().any(|each| each.row.len() < group.statements.len()) {
        return Vec::new();
    }
    if kernel.staging.is_some() {
        return vec![Panels::new(search, group, kernel).tree(&outer)];
    }
    let counters = kernel_counters(&kernel);
    let is_permutable = |counter: &usize| band.loops.iter().any(|each| each.counter == *counter && each.permutable);
    let crosses = |counter: usize| references(search, &kernel).any(|each| each.strides[counter] == Stride::Far);
    let mut trees = Vec::new();
    if counters.len() > 1
        && counters.iter().all(is_permutable)
        && crosses(counters[counters.len() - 1])
        && kernel.inner.len() == 1
        && !group.is_tiled()
    {
        let narrowest = references(search, &kernel).map(|each| each.bytes).min().unwrap_or(8) as i64;
        let is_read_once = |each: &Reference| counters.iter().all(|&counter| each.moves_with(counter));
        let side = match narrowest >= 4 && references(search, &kernel).all(is_read_once) {
            true => STREAMING_TILE,
            false => SQUARE_TILE * if narrowest < 4 { 2 } else { 1 },
        };
        let strips = kernel.axes().map(|axis| search.strip(&axis.row, multiple_of(side, axis.size)));
        trees.push(inside(&outer, Tree::nest(strips.collect::<Vec<_>>(), Tree::Kernel(kernel.clone()))));
    }
    if let Some(first) = outer.first().filter(|_| band.is_permutable() && !group.is_tiled() && kernel.inner.len() == 1)
    {
        // Reuse along an outer loop: keep a tile of the kernel's loops in the second cache meanwhile.
        if references(search, &kernel).any(|each| !each.moves_with(first.counter)) {
            let size = |at: usize| if at + 1 == counters.len() { 8 * SQUARE_TILE } else { SQUARE_TILE };
            let strips =
                kernel.axes().enumerate().map(|(at, axis)| search.strip(&axis.row, multiple_of(size(at), axis.size)));
            trees.push(Tree::nest(strips.collect::<Vec<_>>(), inside(&outer, Tree::Kernel(kernel.clone()))));
        }
    }
    trees.push(inside(&outer, Tree::Kernel(kernel)));
    trees
}

/// Each permutable loop moved innermost, with and without square tiles. LLVM compiles the innermost loop.
pub(super) fn permutations(search: &Search, group: &Group, band: &Band) -> Vec<Tree> {
    if band.loops.len() < 2 || band.loops.iter().any(|each| each.row.len() < group.statements.len()) {
        return Vec::new();
    }
    let mut trees = Vec::new();
    for (at, innermost) in band.loops.iter().enumerate() {
        let mut order: Vec<_> = band.loops.iter().collect();
        order.remove(at);
        order.push(innermost);
        let plain = inside(&order, Tree::Statements(group.statements.clone()));
        let wastes =
            |each: &Reference| each.strides[innermost.counter] == Stride::Far || !each.moves_with(order[0].counter);
        if band.is_permutable()
            && order.len() <= 3
            && !group.is_tiled()
            && search.model.profile(band.hot).references.iter().any(wastes)
        {
            trees.push(Tree::nest(order.iter().map(|each| search.strip(&each.row, SQUARE_TILE)), plain.clone()));
        }
        if at + 1 < band.loops.len() {
            trees.push(plain);
        }
    }
    trees
}

/// The loops of the band that a kernel leaves outside.
fn outer_loops<'a>(band: &'a Band, kernel: &Kernel) -> Vec<&'a BandLoop> {
    let taken = kernel_counters(kernel);
    band.loops.iter().filter(|each| !taken.contains(&each.counter)).collect()
}

/// `kernel` inside plain loops.
fn inside(loops: &[&BandLoop], body: Tree) -> Tree {
    Tree::nest(loops.iter().map(|each| Axis::new(&each.row, 1)), body)
}

fn references<'a>(search: &'a Search, kernel: &'a Kernel) -> impl Iterator<Item = &'a Reference> {
    kernel.body.iter().flat_map(|&id| &search.model.profile(id).references).filter(|each| !each.per_point)
}

fn multiple_of(size: i64, unit: i64) -> i64 {
    (size / unit).max(1) * unit
}

/// The cache tiles of a staged kernel. A panel of the jammed operand stays in the first cache while the panels of
/// the vector operand stream from the second, and the jammed panels of one slice of the reduction wait in the third.
struct Panels<'a> {
    search: &'a Search<'a>,
    group: &'a Group,
    kernel: Kernel,
    counters: Vec<usize>,
}

impl<'a> Panels<'a> {
    fn new(search: &'a Search, group: &'a Group, kernel: Kernel) -> Self {
        Self { search, group, counters: kernel_counters(&kernel), kernel }
    }

    /// The accesses that are packed along a block axis.
    fn operands(&self, axis: usize) -> impl Iterator<Item = &Reference> {
        let streams = |each: &Reference| self.counters[2..].iter().any(|&counter| each.moves_with(counter));
        references(self.search, &self.kernel).filter(move |each| each.moves_with(self.counters[axis]) && streams(each))
    }

    /// The bytes of a panel for one value of its axis and one of the reduction.
    fn width(&self, axis: usize) -> i64 {
        let widest = self.search.model.profile(self.kernel.body[0]).widest;
        (self.operands(axis).count().max(1) * widest) as i64
    }

    /// A strip, unless one around the group is already as narrow.
    fn strip(&self, axis: &Axis, size: i64) -> Option<Axis> {
        let hot = self.kernel.body[0];
        let covers = |outer: &Axis| {
            main_counter(&outer.row[&hot]) == main_counter(&axis.row[&hot])
                && outer.row[&hot] == axis.row[&hot]
                && outer.size <= size
        };
        (!self.group.path.iter().any(covers)).then(|| self.search.strip(&axis.row, multiple_of(size, axis.size)))
    }

    fn tree(mut self, outer: &[&BandLoop]) -> Tree {
        let [first, second, third] = self.search.model.target.core.cache_bytes.map(|bytes| bytes as i64);
        // The panels of each side get a little under half of the scratch memory, and the tags the rest.
        let room = self.search.options.scratch_bytes.map_or(i64::MAX, |bytes| bytes as i64 * 2 / 5);
        let profile = self.search.model.profile(self.kernel.body[0]);
        let [rows, columns] = [0, 1].map(|axis| self.kernel.block[axis].clone());
        let depth = multiple_of((first * 3 / 8 / (rows.size * self.width(0))).clamp(64, 384), 32);
        let depth = depth.min(room / (columns.size * self.width(1)).max(rows.size * self.width(0))).max(1);
        let behind: f64 = self.counters[3..].iter().map(|&counter| profile.extents[counter]).product();
        let slice = (depth / behind as i64).max(if self.counters.len() > 3 { 8 } else { 1 });
        let depth = depth.min(((profile.extents[self.counters[2]] * behind) as i64).max(32));
        let across = ((second / 2).min(room) / (depth * self.width(1))).min(1024);
        let down = ((third / 8).min(room) / (depth * self.width(0))).min(2048);

        // Loops that the vector operand ignores go inside its tile, so that they share its panels.
        let shares =
            |each: &&BandLoop| each.permutable && !self.operands(1).any(|operand| operand.moves_with(each.counter));
        let (sharing, apart): (Vec<&BandLoop>, Vec<&BandLoop>) = outer.iter().copied().partition(shares);
        let is_plain = |operand: &Reference| operand.strides[self.counters[self.counters.len() - 1]] == Stride::Unit;
        let pack_jammed = !self.kernel.core_first && (sharing.is_empty() || !self.operands(0).all(is_plain));
        let strips = match self.kernel.core_first {
            // The reduction cannot be cut, so one panel as long as the reduction serves all rows.
            true => vec![Some(Axis::new(&columns.row, columns.size))],
            false => {
                vec![self.strip(&rows, down), self.strip(&self.kernel.inner[0], slice), self.strip(&columns, across)]
            }
        };
        let strips: Vec<_> = strips.into_iter().flatten().collect();
        let is_constant = references(self.search, &self.kernel)
            .all(|each| each.writes || !self.search.scop.is_written(each.access.array));
        let lifetime = if is_constant { usize::MAX } else { strips.len() + sharing.len() };
        self.kernel.staging = Some(Staging { pack_jammed, lifetime });
        inside(&apart, Tree::nest(strips, inside(&sharing, Tree::Kernel(self.kernel))))
    }
}
