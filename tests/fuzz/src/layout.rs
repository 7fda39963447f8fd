//! Gives each array its dimensions and its place in memory, so that it holds exactly what the calls touch.

use crate::affine::{Affine, SIZES};
use crate::footprint::{footprint, origin};
use crate::program::{ArrayId, Call, Language, Layout, Program};

/// The length of one dimension of an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// An argument of its own.
    Argument,
    Known(Affine),
}

pub struct Shapes {
    /// For each array and dimension. Only a local array has use for the first.
    pub lengths: Vec<Vec<Length>>,
    /// The program's valid calls, each with the extents of all arrays.
    pub calls: Vec<(Call, Vec<Vec<i64>>)>,
}

/// One array in one call, in elements.
pub struct Placement {
    pub lengths: Vec<i64>,
    pub buffer: ArrayId,
    pub offset: i64,
    pub buffer_length: i64,
    pub rows: i64,
}

impl Program {
    /// Drops the calls that are not valid, or that need an array of more than `elements`.
    pub fn keep_calls_within(&mut self, elements: i64) {
        let shapes = Shapes::of(self);
        let fits = |(call, extents): &&(Call, Vec<Vec<i64>>)| {
            shapes.place(self, call, extents).iter().all(|placement| placement.buffer_length <= elements)
        };
        self.calls = shapes.calls.iter().filter(fits).map(|(call, _)| *call).collect();
    }
}

impl Shapes {
    pub fn of(program: &Program) -> Self {
        let is_constant = program.style.constant_sizes;
        let agrees =
            |call: &&Call| (0..SIZES).all(|at| !is_constant[at] || call.sizes[at] == program.calls[0].sizes[at]);
        let valid = |call: &Call| Some((*call, footprint(program, &call.sizes)?));
        let calls = program.calls.iter().filter(agrees).filter_map(valid).collect();
        let mut shapes = Self { lengths: Vec::new(), calls };
        let dimensions = |id: ArrayId| (0..program.array(id).rank).map(|d| shapes.length(program, id, d)).collect();
        shapes.lengths = program.array_ids().map(dimensions).collect();
        shapes
    }

    fn length(&self, program: &Program, id: ArrayId, dimension: usize) -> Length {
        let needs = || self.calls.iter().map(|(call, extents)| (call, extents[id.0][dimension]));
        let longest = || Length::Known(needs().map(|(_, n)| n).fold(1, i64::max).into());
        match program.array(id).layout {
            Layout::Fixed | Layout::Local => longest(),
            Layout::Flat | Layout::Dense | Layout::Variable if program.style.is_constant() => longest(),
            Layout::Dense => {
                let mut candidates = (0..3).flat_map(|extra| (0..SIZES).map(move |size| Affine::size(size) + extra));
                let suffices = |length: &Affine| needs().all(|(call, need)| length.at(&origin(&call.sizes)) >= need);
                candidates.find(suffices).map_or(Length::Argument, Length::Known)
            }
            Layout::Flat | Layout::Variable | Layout::Rows => Length::Argument,
        }
    }

    pub fn place(&self, program: &Program, call: &Call, extents: &[Vec<i64>]) -> Vec<Placement> {
        let mut placements: Vec<_> =
            program.array_ids().map(|id| self.place_alone(program, call, id, &extents[id.0])).collect();
        let may_overlap = program.language == Language::C && !program.style.restrict && program.magnitude.is_none();
        let alike = |a: ArrayId, b: ArrayId| program.array(a).element == program.array(b).element;
        if let Some(overlap) = call.overlap.filter(|o| may_overlap && alike(o.first, o.second)) {
            let (first, second) = (overlap.first.0, overlap.second.0);
            placements[first].offset = (-overlap.distance).max(0);
            placements[second].offset = overlap.distance.max(0);
            placements[second].buffer = overlap.first;
            let end = |at: usize| placements[at].offset + placements[at].buffer_length;
            placements[first].buffer_length = end(first).max(end(second));
        }
        placements
    }

    fn place_alone(&self, program: &Program, call: &Call, id: ArrayId, extents: &[i64]) -> Placement {
        let layout = program.array(id).layout;
        // Only C has overlapping rows, and not in its arrays. They would feed a bounded kernel with its own results.
        let is_c = program.language == Language::C;
        let rows_apart = !is_c || layout == Layout::Variable || program.magnitude.is_some();
        let padding = if rows_apart { call.padding.max(0) } else { call.padding };
        let length = |(length, extent): (&Length, &i64)| match length {
            Length::Argument => (extent + padding).max(1),
            Length::Known(length) => length.at(&origin(&call.sizes)),
        };
        let lengths: Vec<_> = self.lengths[id.0].iter().zip(extents).map(length).collect();
        let last = extents.iter().zip(&lengths).fold(0, |last, (extent, length)| last * length + extent - 1);
        let rows = extents.first().copied().unwrap_or(1);
        let buffer_length = match layout {
            _ if extents.contains(&0) => 0,
            // Rust's rows are whole, even the last.
            Layout::Fixed | Layout::Rows if !is_c => rows * lengths.iter().skip(1).product::<i64>(),
            _ => last + 1,
        };
        Placement { lengths, buffer: id, offset: 0, buffer_length, rows }
    }
}
