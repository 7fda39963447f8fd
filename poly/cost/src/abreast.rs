//! The price of loops that go abreast: the shape that lowering gives each loop inside them, and their edges.

use tessel_analysis::exits::is_in_early_loop;
use tessel_analysis::profile::{Reference, Stride};
use tessel_model::arith::main_counter;
use tessel_model::{Op, StatementId, Storage};
use tessel_transform::schedule::{Loop, Width};

use crate::edges::Extent;
use crate::{Model, Shape};

/// A vector takes this much longer with masks, and where each lane's access then needs a branch.
const MASKED: f64 = 1.4;
const MASKED_BY_LANE: f64 = 3.0;
/// The cycles for working out and testing the mask of each step, where the bounds of a loop differ between the lanes.
const NEW_MASK: f64 = 5.0;
/// The cycles for a masked store, and for the load that has to wait for it. Few targets can mask bytes and shorts, so
/// each of those takes a branch.
const MASKED_STORE: f64 = 20.0;
const MASKED_NARROW_CELL: f64 = 3.0;
/// A point on a border, which has no jammed copies beside it, takes this much longer.
const ALONE: f64 = 3.0;
/// The iterations of the slowest among some points grow with this power of their number.
const WAITING: f64 = 0.25;
/// The cycles for packing one cell of a lane's row.
const PACKING: f64 = 0.7;

impl Shape {
    /// The innermost loop around `body`, which lies in `loops`. Some of those go abreast.
    pub fn abreast(model: &Model, body: &[StatementId], loops: &[&Loop]) -> Self {
        let (id, profile) = (body[0], model.profile(body[0]));
        let mut shape = Self { plain: false, ..Self::scalar(profile.extents.len(), Vec::new()) };
        let mut outer = Vec::new();
        for each in loops.iter().filter(|each| each.axis.size == 1) {
            let Some(counter) = each.axis.row.get(&id).and_then(main_counter) else { continue };
            if let Some(Width { points, lanes }) = each.width() {
                shape.sizes[counter] = points;
                shape.vector = shape.vector.or((lanes > 1).then_some((counter, lanes)));
                shape.abreast.push(counter);
            }
            if shape.abreast.is_empty() { outer.push(counter) } else { shape.convoy.push(counter) }
        }
        let is_free = |counter: &usize| !outer.contains(counter) && !shape.convoy.contains(counter);
        shape.convoy.extend((0..shape.sizes.len()).filter(is_free).collect::<Vec<_>>());

        let mut rolled: Vec<_> =
            shape.convoy.iter().copied().filter(|counter| !shape.abreast.contains(counter)).collect();
        let nodes: usize =
            body.iter().flat_map(|&id| model.scop[id].expressions()).map(|expr| expr.nodes().len()).sum();
        while let Some(&counter) = rolled.last()
            && profile.is_constant[counter]
            && Width::unrolls(profile.extents[counter] as i64, nodes * shape.copies(|_| true) as usize)
        {
            shape.sizes[counter] = profile.extents[counter] as i64;
            rolled.pop();
        }
        let Some(&innermost) = rolled.last() else {
            shape.inner = shape.abreast.last().or(outer.last()).copied().into_iter().collect();
            return shape;
        };
        let reduces = |counter: &&usize| !profile.write().moves_with(**counter);
        shape.inner = rolled.split_off(rolled.len() - rolled.iter().rev().take_while(reduces).count().max(1));
        let references = body.iter().flat_map(|&id| &model.profile(id).references);
        let steps =
            references.filter(|each| model.is_across_rows(each, &shape) && model.packed_for(each, &shape).is_none());
        let lanes = shape.vector.map_or(1, |vector| vector.1);
        let run = |each: &Reference| match each.strides[innermost] {
            Stride::Unit => Width::steps_in_a_run(each.bytes, each.bytes, lanes),
            Stride::Near(bytes) => Width::steps_in_a_run(bytes, each.bytes, lanes),
            Stride::Zero | Stride::Far => 1,
        };
        shape.sizes[innermost] = steps.map(run).max().unwrap_or(1);
        shape
    }
}

impl Model<'_> {
    /// Whether each point of a loop that goes abreast has a copy of its own, with the lanes side by side.
    pub(crate) fn is_private(&self, reference: &Reference, shape: &Shape) -> bool {
        !shape.abreast.is_empty() && self.scop[reference.access.array].storage == Storage::Temporary
    }

    fn is_across_rows(&self, reference: &Reference, shape: &Shape) -> bool {
        let is_across = |(along, _): (usize, usize)| !matches!(reference.strides[along], Stride::Zero | Stride::Unit);
        shape.vector.is_some_and(is_across) && !self.is_private(reference, shape)
    }

    /// The loops that share one packed copy of the lanes' rows, if there are any.
    pub(crate) fn packed_for<'s>(&self, reference: &Reference, shape: &'s Shape) -> Option<&'s [usize]> {
        let lanes = shape.convoy.iter().position(|&counter| shape.vector.is_some_and(|vector| vector.0 == counter))?;
        let inside = &shape.convoy[lanes + 1..];
        let is_loop = |counter: usize| {
            shape.abreast.contains(&counter) || shape.sizes[counter] == 1 || shape.inner.contains(&counter)
        };
        let sharing = inside.iter().take_while(|&&counter| !reference.moves_with(counter) && is_loop(counter)).count();
        let is_packed =
            sharing > 0 && !self.scop.is_written(reference.access.array) && self.is_across_rows(reference, shape);
        is_packed.then(|| &inside[..sharing])
    }

    /// The cycles for a point, given those for a point of a full block.
    pub(crate) fn abreast_with_edges(&self, body: &[StatementId], extent: &Extent, full: f64) -> f64 {
        let Extent { profile, shape, spans } = *extent;
        let references = || body.iter().flat_map(|&id| &self.profile(id).references);
        let packing = |each: &Reference| {
            let sharing = self.packed_for(each, shape)?.iter().map(|&counter| spans[counter]).product::<f64>();
            Some(PACKING / sharing)
        };
        let jammed = shape.abreast.iter().filter(|&&counter| shape.vector.is_none_or(|vector| vector.0 != counter));
        let border = |counter: usize| {
            let clipped = shape.inner.iter().filter(|&&inner| inner != counter && profile.slants[counter][inner] > 0);
            clipped.map(|&inner| (spans[inner] - 1.0) / profile.paces[counter]).fold(0.0, f64::max).min(spans[counter])
        };
        let wasted = |counter: usize| extent.partial(counter).1 + (ALONE - 1.0) * border(counter);
        let repeats: f64 = jammed.map(|&counter| 1.0 + wasted(counter) / spans[counter]).product();
        // A loop that the data ends runs until its slowest point is done.
        let points: i64 = shape.abreast.iter().map(|&counter| shape.sizes[counter]).product();
        let repeats = repeats
            * if is_in_early_loop(self.scop, &self.scop[body[0]]) { (points as f64).powf(WAITING) } else { 1.0 };
        let packing: f64 = references().filter_map(packing).sum();
        let Some((along, lanes)) = shape.vector else { return full * repeats };

        let (span, size, lanes) = (spans[along], shape.sizes[along] as f64, lanes as f64);
        let mut single = shape.clone();
        single.sizes[along] = lanes as i64;
        let has_rows = references().any(|each| each.strides[along] == Stride::Unit && !self.is_private(each, shape));
        let has_columns =
            references().any(|each| self.is_across_rows(each, shape) && self.packed_for(each, shape).is_none());
        let masking = if has_rows && has_columns { MASKED_BY_LANE } else { MASKED };
        let trips: f64 =
            shape.inner.iter().filter(|counter| !shape.abreast.contains(counter)).map(|&at| spans[at]).product();
        let masked = |each: &Reference| {
            let for_a_point = match (each.bytes, each.writes) {
                (..4, _) => MASKED_NARROW_CELL,
                (_, true) => MASKED_STORE / lanes,
                (_, false) => 0.0,
            };
            for_a_point / if shape.is_rolled(|counter| each.moves_with(counter)) { 1.0 } else { trips }
        };
        let rows = references().filter(|each| each.strides[along] == Stride::Unit && !self.is_private(each, shape));
        let is_clipped = shape.inner.iter().any(|&inner| inner != along && profile.slants[along][inner] > 0);
        let new_masks = if is_clipped { NEW_MASK / (lanes * single.copies(|_| true)) } else { 0.0 };
        let nodes = body.iter().flat_map(|&id| self.scop[id].expressions()).flat_map(|expr| expr.nodes());
        let narrow_gathers = nodes.filter(|node| node.op == Op::Gather && node.ty.bytes() < 4).count();
        let narrow = masking * if size == lanes { full } else { self.full_point(body, &single, spans) }
            + new_masks
            + rows.map(masked).sum::<f64>()
            + MASKED_NARROW_CELL * narrow_gathers as f64;

        let tied = shape.convoy.iter().filter(|&&counter| counter != along && profile.slants[along][counter] > 0);
        let has_borders = body.iter().any(|&id| self.profile(id).extents[along] != profile.extents[along]);
        let rest = span % size;
        let (wide_points, narrow_points) = match () {
            // The lanes go through the hull of their ranges.
            () if let Some(&inner) = tied
                .clone()
                .find(|&&counter| [counter, along].iter().any(|&at| profile.is_slanted[at] || profile.slides[at])) =>
            {
                (0.0, (span + lanes / 2.0) * (1.0 + lanes / spans[inner]) * (1 + profile.slants[along][inner]) as f64)
            }
            () if tied.count() > 0 || has_borders => {
                ((span - 1.5 * size).max(0.0), (span + lanes / 2.0).min(2.0 * size))
            }
            () if profile.is_guess[along] => {
                ((span + size / 2.0 - lanes).max(0.0), lanes * (lanes / size).max(1.0 - span / size))
            }
            () if rest == 0.0 => (span, 0.0),
            () if rest <= lanes => (span - rest, lanes),
            () => (span - rest + size, 0.0),
        };
        (full * repeats + packing) * wide_points / span + (narrow * repeats + packing) * narrow_points / span
    }
}
