//! A union of polytopes, cut around inner boxes.
//!
//! Along each dimension in turn, the points before and after the box are set aside: `2d + 1` pieces with the box.
//! Each cut is a slab of the whole union, so the pieces keep the lexicographic order. The other polytopes of a union
//! get their boxes inside the pieces.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, isl};

use super::fit::{fit, fit_at};
use super::{InnerBox, Sizes};

/// No split has more boxes.
const MAX_BOXES: usize = 64;

/// A leftover piece gets a box only if that is at least this share of the first.
const LARGE_SHARE: f64 = 1.0 / 64.0;

#[derive(Debug, Clone)]
pub struct Split {
    pub dims: usize,
    /// All its points.
    pub domain: Cond,
    /// In the order of definition. A box's corners may use the [`Split::corners`] of earlier ones.
    pub boxes: Vec<InnerBox>,
    pub root: Piece,
}

#[derive(Debug, Clone)]
pub enum Piece {
    /// Points that have no box.
    Border(Cond),
    /// The box with this index, and for each dimension the pieces before and after it.
    Around(usize, Vec<[Piece; 2]>),
}

/// What a piece is to its box.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before(usize),
    Inside,
    After(usize),
}

/// What is left of a polytope of the union.
#[derive(Clone)]
struct Member {
    points: Cond,
    /// The number of its boxes around this piece.
    generation: usize,
}

impl Split {
    /// Gives each polytope of `domain` a box, and the large pieces that are left theirs, `depth` times over.
    pub fn of(domain: &Cond, dims: usize, depth: usize) -> Result<Self> {
        let members = domain.clone().into_disjuncts().into_iter().map(|points| Member { points, generation: 0 });
        let split = Self { dims, domain: domain.clone(), boxes: Vec::new(), root: Piece::Border(Cond::FALSE) };
        let mut splitter = Splitter { split, depth, sizes: Sizes::default(), smallest: 0.0 };
        let root = splitter.piece(members.collect())?;
        Ok(Self { root, ..splitter.split })
    }

    /// A box as the pieces name it: each corner that is not linear is a `Var::Local`, from `dims` on.
    pub fn corners(&self, index: usize) -> InnerBox {
        let name = |corners: &[Int], end: usize| {
            let local = |dim: usize| Int::local(self.dims + 2 * (index * self.dims + dim) + end);
            corners
                .iter()
                .enumerate()
                .map(|(dim, value)| if value.is_linear() { value.clone() } else { local(dim) })
                .collect()
        };
        let inner = self.boxes[index].clone().unconditional();
        InnerBox { when: Cond::TRUE, lower: name(&inner.lower, 0), upper: name(&inner.upper, 1) }
    }

    /// The value of each local that stands for a corner, in an order in which they can be computed.
    pub fn definitions(&self) -> Vec<(Var, Int)> {
        (0..self.boxes.len()).flat_map(|index| self.definitions_of(index)).collect()
    }

    fn definitions_of(&self, index: usize) -> impl Iterator<Item = (Var, Int)> + use<> {
        let InnerBox { lower, upper, .. } = self.boxes[index].clone().unconditional();
        let values = lower.into_iter().zip(upper).flat_map(<[Int; 2]>::from);
        (self.dims * (1 + 2 * index)..).map(Var::Local).zip(values).filter(|(_, value)| !value.is_linear())
    }

    /// The box, the dimension and the end (0 is the lower) of the corner that a local stands for.
    pub fn corner_of(&self, local: usize) -> Option<(usize, usize, usize)> {
        local.checked_sub(self.dims).map(|at| (at / 2 / self.dims, at / 2 % self.dims, at % 2))
    }

    /// The disjoint pieces, each with its box and its side of that. Any may be empty.
    pub fn pieces(&self) -> Vec<(usize, Side, Cond)> {
        let mut pieces = Vec::new();
        self.list(&self.root, (0, Side::Before(0)), &mut pieces);
        pieces
    }

    fn list(&self, piece: &Piece, place: (usize, Side), pieces: &mut Vec<(usize, Side, Cond)>) {
        match piece {
            Piece::Border(points) => pieces.push((place.0, place.1, points.clone())),
            Piece::Around(index, borders) => {
                for (dim, [before, _]) in borders.iter().enumerate() {
                    self.list(before, (*index, Side::Before(dim)), pieces);
                }
                pieces.push((*index, Side::Inside, self.corners(*index).points()));
                for (dim, [_, after]) in borders.iter().enumerate().rev() {
                    self.list(after, (*index, Side::After(dim)), pieces);
                }
            }
        }
    }
}

impl InnerBox {
    /// The points before and after the box along `dim` that lie within it along the earlier dimensions.
    /// Crossed corners lose and repeat no point.
    pub fn slabs(&self, dim: usize) -> [Cond; 2] {
        let (outer, counter) = (Cond::all((0..dim).map(|dim| self.spans(dim))), Int::counter(dim));
        let past = Int::maximum([self.upper[dim].clone() + 1, self.lower[dim].clone()]);
        let after = if past.is_linear() {
            counter.clone().at_least(past)
        } else {
            counter.clone().above(&self.upper[dim]) & counter.clone().at_least(&self.lower[dim])
        };
        [outer.clone() & counter.below(&self.lower[dim]), outer & after]
    }
}

struct Splitter {
    split: Split,
    depth: usize,
    /// The sizes for which the first box was made, and the corners at those.
    sizes: Sizes,
    /// The least volume that is worth a further box in a polytope that has one.
    smallest: f64,
}

impl Splitter {
    fn piece(&mut self, mut members: Vec<Member>) -> Result<Piece> {
        let Some((owner, inner)) = self.largest_box(&members)? else {
            return Ok(Piece::Border(Cond::any(members.into_iter().map(|member| member.points))));
        };
        members[owner].generation += 1;
        let index = self.define(inner);
        let corners = self.split.corners(index);
        let mut borders = Vec::new();
        for dim in 0..self.split.dims {
            let [before, after] = corners.slabs(dim).map(|slab| cut(&members, &slab));
            borders.push([self.piece(before?)?, self.piece(after?)?]);
        }
        Ok(Piece::Around(index, borders))
    }

    fn define(&mut self, inner: InnerBox) -> usize {
        let index = self.split.boxes.len();
        if index == 0 {
            self.smallest = (inner.volume(&self.sizes) * LARGE_SHARE).max(2.0);
        }
        self.split.boxes.push(inner);
        for (local, value) in self.split.definitions_of(index) {
            self.sizes.set(local, self.sizes.eval(&value));
        }
        index
    }

    /// The largest box that is worth having, and the member that it lies in.
    fn largest_box(&mut self, members: &[Member]) -> Result<Option<(usize, InnerBox)>> {
        if self.split.boxes.len() == MAX_BOXES {
            return Ok(None);
        }
        let mut best: Option<(f64, usize, InnerBox, Sizes)> = None;
        for (at, member) in members.iter().enumerate().filter(|(_, member)| member.generation <= self.depth) {
            let Some((inner, sizes)) = self.box_of(member)? else { continue };
            let volume = inner.volume(&sizes);
            let is_large = volume >= if member.generation == 0 { 1.0 } else { self.smallest };
            if is_large && best.as_ref().is_none_or(|(most, ..)| volume > *most) {
                best = Some((volume, at, inner, sizes));
            }
        }
        Ok(best.map(|(_, at, inner, sizes)| {
            self.sizes = sizes;
            (at, inner)
        }))
    }

    /// Inside a piece, other chambers would depend on how the earlier corners move, so only one is taken.
    fn box_of(&self, member: &Member) -> Result<Option<(InnerBox, Sizes)>> {
        if self.split.boxes.is_empty() {
            return fit(&member.points, self.split.dims, &Cond::TRUE);
        }
        let inner = fit_at(&member.points, self.split.dims, &Cond::TRUE, &self.sizes, 1)?;
        Ok(inner.map(|inner| (inner, self.sizes.clone())))
    }
}

fn cut(members: &[Member], slab: &Cond) -> Result<Vec<Member>> {
    let mut kept = Vec::new();
    for member in members {
        let points = member.points.clone() & slab.clone();
        if isl::is_satisfiable(&points)? {
            kept.push(Member { points, ..*member });
        }
    }
    Ok(kept)
}
