//! What a point costs beyond the steps of a full block: partial blocks, slanted bounds, and packing.

use tessel_analysis::profile::{Profile, Reference, Stride};
use tessel_model::StatementId;

use crate::{Model, Shape};

/// Scalar loops beside a core are neither unrolled nor in the order that suits them best.
const EDGE_SLOWDOWN: f64 = 1.3;
/// The cycles for finding the bounds of those loops, in each block that has them.
const EDGE_OVERHEAD: f64 = 30.0;
/// For copying one cell alone, with its bounds tested or clamped.
const CELL_COPY: f64 = 2.0;
/// For packing a cell of a whole side: as a scalar, and in vectors that are transposed.
const SCALAR_PACKING: f64 = 1.0;
const TRANSPOSED_PACKING: f64 = 0.7;
/// For starting to pack one panel, and for writing its tag.
const PANEL_OVERHEAD: f64 = 50.0;

/// The loops around one step, and how long they are.
pub(crate) struct Extent<'a> {
    pub profile: &'a Profile,
    pub shape: &'a Shape,
    pub spans: &'a [f64],
}

impl Extent<'_> {
    fn size(&self, counter: usize) -> f64 {
        self.shape.sizes[counter] as f64
    }

    /// The mean number of values of a counter that are left after its whole steps.
    fn leftover(&self, counter: usize) -> f64 {
        let (size, span, whole) = (self.size(counter), self.spans[counter], self.profile.extents[counter]);
        match self.profile.is_guess[counter] {
            _ if span < whole => span % size + (size - 1.0) / 2.0 * span / whole,
            true => span.min((size - 1.0) / 2.0).max(span * (1.0 - span / size)),
            false => span % size,
        }
    }

    /// The mean number of partial blocks along a counter, and of the positions in them that have no point.
    pub fn partial(&self, counter: usize) -> (f64, f64) {
        let (size, span, whole) = (self.size(counter), self.spans[counter], self.profile.extents[counter]);
        let blocks = match self.profile.is_guess[counter] {
            _ if span < whole && span % size == 0.0 => span / whole * (size - 1.0) / size,
            true => (size - 1.0) / size,
            false => f64::from(span % size != 0.0),
        };
        (blocks, (blocks * size - self.leftover(counter)).max(size - span).max(0.0))
    }

    /// The mean number of a row's positions that lie in blocks which a bound between the two block axes crosses.
    fn on_diagonals(&self, columns: usize) -> f64 {
        let rows = self.shape.block().filter(|&rows| rows != columns);
        rows.map(|rows| self.profile.slants[rows][columns] as f64 * (self.size(rows) + self.size(columns)) / 2.0).sum()
    }

    /// The share of the points that slanted bounds leave to the cores.
    fn within_slants(&self) -> f64 {
        let (profile, shape) = (self.profile, self.shape);
        let first = shape.inner[0];
        // Each slanted bound of the first inner loop leaves a triangle of the block outside the core.
        let corners = shape.block().map(|counter| profile.slanted_edges(first, counter) * self.size(counter) / 2.0);
        let along_first = 1.0 - corners.sum::<f64>() / shape.within_windows(profile, &profile.extents)[first];
        // A later inner loop has to run alike in the whole block. One that slides never does, and one that is clipped
        // does not along the border. A window of unknown width is most often narrow.
        let clipped = shape.inner[1..].iter().flat_map(|&inner| {
            let border = if profile.is_guess[inner] { 2.0 } else { profile.extents[inner] - 1.0 };
            let tied = shape.block().filter(move |&counter| profile.slants[inner][counter] > 0);
            tied.map(move |counter| if profile.slides[inner] { 0.0 } else { 1.0 - border / profile.extents[counter] })
        });
        clipped.fold(along_first.max(0.0), |share, kept| share * kept.max(0.0))
    }
}

impl Model<'_> {
    /// The cycles for a point, given those for a point of a full block.
    pub(crate) fn with_edges(&self, body: &[StatementId], extent: &Extent, full: f64) -> f64 {
        let Extent { profile, shape, spans } = *extent;
        if !shape.abreast.is_empty() {
            return self.abreast_with_edges(body, extent, full);
        }
        let unrolled = (0..spans.len()).filter(|&counter| shape.sizes[counter] > 1);
        let (full, covered) = if shape.staged {
            let padding: f64 = unrolled.map(|counter| 1.0 + extent.partial(counter).1 / spans[counter]).product();
            let diagonals = shape.vector.map_or(0.0, |(columns, _)| extent.on_diagonals(columns) / spans[columns]);
            (full * padding * (1.0 + diagonals) + self.staging(body, extent), extent.within_slants())
        } else if let Some((counter, lanes)) = shape.vector.filter(|_| shape.plain) {
            // LLVM follows a long step with a loop of single vectors.
            let one_vector =
                Shape { sizes: shape.sizes.iter().map(|&size| size.min(lanes as i64)).collect(), ..shape.clone() };
            (full, 1.0 - Extent { shape: &one_vector, ..*extent }.leftover(counter) / spans[counter])
        } else if shape.plain {
            (full, 1.0)
        } else {
            let whole: f64 =
                unrolled.map(|counter| (1.0 - extent.leftover(counter) / spans[counter]).max(0.0)).product();
            (full, whole * extent.within_slants() * self.within_skew(extent))
        };
        if covered >= 1.0 {
            return full;
        }
        let scalar = self.point(body, &Shape::scalar(spans.len(), shape.inner.clone()), spans);
        if shape.plain {
            return full * covered + scalar * (1.0 - covered);
        }
        let block: f64 = shape.block().map(|counter| spans[counter].min(extent.size(counter))).product();
        let trips: f64 = shape.inner.iter().map(|&counter| spans[counter]).product();
        let first = shape.inner[0];
        let crossed = shape.block().map(|counter| profile.slanted_edges(first, counter)).sum::<f64>();
        let blocks_with_edges = if shape.sizes[first] > 1 { 1.0 } else { (crossed + 1.0 - covered).min(1.0) };
        full * covered + EDGE_SLOWDOWN * scalar * (1.0 - covered) + EDGE_OVERHEAD * blocks_with_edges / (block * trips)
    }

    /// The share of a wavefront's points that lie between the two triangles at its ends.
    fn within_skew(&self, extent: &Extent) -> f64 {
        (1.0 - extent.shape.lag as f64 / extent.spans[extent.shape.inner[0]]).max(0.0)
    }

    /// The cycles for a point that go into packing panels, and into copying the accumulators of partial blocks.
    fn staging(&self, body: &[StatementId], extent: &Extent) -> f64 {
        let Extent { profile, shape, spans } = *extent;
        let (Some((columns, lanes)), Some(rows)) =
            (shape.vector, shape.block().find(|&counter| shape.vector.is_some_and(|vector| vector.0 != counter)))
        else {
            return 0.0;
        };
        let trips: f64 = shape.inner.iter().map(|&counter| spans[counter]).product();
        let references = || body.iter().flat_map(|&id| &self.profile(id).references).filter(|each| !each.per_point);
        let packing = |operand: &Reference| {
            let side = if operand.moves_with(columns) { columns } else { rows };
            let whole_cell = match operand.strides[side] {
                Stride::Unit if side == columns => 1.5 / lanes as f64,
                _ if side == columns && operand.strides[shape.innermost()] == Stride::Unit => TRANSPOSED_PACKING,
                _ => SCALAR_PACKING,
            };
            // A panel along the lanes is packed from a short piece of each row, which no prefetcher foresees.
            let cells: f64 =
                (0..spans.len()).filter(|&at| operand.moves_with(at)).map(|at| profile.extents[at]).product();
            let core = &self.target.core;
            let is_missed = side == columns
                && operand.strides[side] == Stride::Unit
                && cells * operand.bytes as f64 > core.cache_bytes[1] as f64;
            let whole_cell = whole_cell
                + if is_missed { core.missed_load[1].max(core.missed_load[2]) / extent.size(side) } else { 0.0 };
            let panels = (spans[side] / extent.size(side)).max(1.0);
            let partial_cells = extent.partial(side).0 * extent.size(side);
            let cycles = spans[side] * whole_cell + partial_cells * CELL_COPY + panels * PANEL_OVERHEAD / trips;
            let readers = (0..spans.len()).filter(|&counter| !operand.moves_with(counter));
            cycles / spans[side] / readers.map(|counter| profile.extents[counter]).product::<f64>()
        };
        let (operands, accumulators): (Vec<_>, Vec<_>) =
            references().partition(|each| shape.is_rolled(|counter| each.moves_with(counter)));
        let operands = operands.into_iter().filter(|each| each.moves_with(rows) || each.moves_with(columns));

        let on_diagonal = extent.on_diagonals(columns);
        let in_whole_blocks = (1.0 - extent.leftover(rows) / spans[rows]).max(0.0)
            * (1.0 - (extent.leftover(columns) + on_diagonal) / spans[columns]).max(0.0);
        let copies = 2.0 * accumulators.len() as f64 * CELL_COPY * (1.0 - in_whole_blocks) / trips;
        operands.map(packing).sum::<f64>() + copies
    }
}
