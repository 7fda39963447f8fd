//! A statement's domain at given sizes, projected on the two loops that show most of it.

use isl_rs::DimType;
use tessel_analysis::dataflow::{Dependence, Kind};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, Scop, StatementId, isl};
use tessel_tools::interpret::values;

/// The outer loop's counter, then the inner one's.
pub type Point = [i64; 2];

pub struct Plane {
    /// The depths of the two loops.
    pub axes: [usize; 2],
    pub params: Vec<i64>,
    /// On two counters and no parameters.
    pub domain: Cond,
    /// Inclusive bounds.
    pub lower: Point,
    pub upper: Point,
}

impl Plane {
    /// Chooses parameters for which both loops run about `side` times, where the domain leaves that open.
    pub fn new(scop: &Scop, statement: StatementId, axes: [usize; 2], side: i64) -> Result<Option<Self>> {
        let at = |params: &[i64]| Self::at(scop, statement, axes, params.to_vec());
        let score = |plane: &Option<Self>| {
            let plane = plane.as_ref()?;
            let filled = plane.side(0).min(side) * plane.side(1).min(side);
            Some((scop.context.holds(&values(&[], &plane.params)), filled))
        };
        let mut params = vec![side; scop.params.len()];
        let mut best = at(&params)?;
        for index in 0..params.len() {
            for value in [0, 1, 2 * side] {
                let mut trial = params.clone();
                trial[index] = value;
                let plane = at(&trial)?;
                // A few points more are not worth sizes that differ for no visible reason.
                if score(&plane) > score(&best).map(|(valid, filled)| (valid, filled * 3 / 2)) {
                    (best, params) = (plane, trial);
                }
            }
        }
        Ok(best)
    }

    fn at(scop: &Scop, statement: StatementId, axes: [usize; 2], params: Vec<i64>) -> Result<Option<Self>> {
        let domain = project(&scop[statement].domain, scop[statement].depth(), &axes, &params)?;
        let least = |axis: usize, sign: i64| isl::least(&(Int::counter(axis) * sign), &domain);
        let (Some(top), Some(left), Some(bottom), Some(right)) =
            (least(0, 1)?, least(1, 1)?, least(0, -1)?, least(1, -1)?)
        else {
            return Ok(None);
        };
        Ok(Some(Self { axes, params, domain, lower: [top, left], upper: [-bottom, -right] }))
    }

    pub fn side(&self, axis: usize) -> i64 {
        self.upper[axis] - self.lower[axis] + 1
    }

    pub fn contains(&self, point: Point) -> bool {
        self.domain.holds(&values(&point, &[]))
    }

    /// Keeps at most `side` values of each counter, from the first iteration on. Says whether any were cut.
    pub fn crop(&mut self, side: i64) -> Result<bool> {
        let whole = (self.lower, self.upper);
        let first_row = self.domain.clone() & Int::counter(0).equals(self.lower[0]);
        let first = isl::least(&Int::counter(1), &first_row)?.unwrap_or(self.lower[1]);
        self.lower[1] = self.lower[1].max((first - side / 2).min(self.upper[1] - side + 1));
        self.upper = [0, 1].map(|axis| self.upper[axis].min(self.lower[axis] + side - 1));
        Ok(whole != (self.lower, self.upper))
    }

    /// The points of the domain within the bounds, in the order in which they run.
    pub fn points(&self) -> Vec<Point> {
        let row = |outer| (self.lower[1]..=self.upper[1]).map(move |inner| [outer, inner]);
        (self.lower[0]..=self.upper[0]).flat_map(row).filter(|&point| self.contains(point)).collect()
    }

    /// From source to sink, for each point the shortest. Both statements have as many loops.
    pub fn arrows(&self, scop: &Scop, dependence: &Dependence) -> Result<Vec<[Point; 2]>> {
        let own = &scop[dependence.statement];
        let (depth, [outer, inner]) = (own.depth(), self.axes);
        let writer = |axis: usize, at: usize| Int::counter(depth + at).equals(&dependence.writer.counters[axis]);
        let pairs = own.domain.clone() & dependence.cond.clone() & writer(outer, 0) & writer(inner, 1);
        let pairs = project(&pairs, depth + 2, &[outer, inner, depth, depth + 1], &self.params)?;
        let points = self.points();
        let nearest = |&own: &Point| {
            let is_writer = |other: &Point| *other != own && pairs.holds(&values(&[own, *other].concat(), &[]));
            let gap = |other: &Point| ((other[0] - own[0]).abs(), (other[1] - own[1]).abs());
            let writer = points.iter().copied().filter(is_writer).min_by_key(gap)?;
            Some(if dependence.kind == Kind::Anti { [own, writer] } else { [writer, own] })
        };
        Ok(points.iter().filter_map(nearest).collect())
    }
}

/// Of a statement's pairs of loops, the one with the highest score, and of those the innermost.
pub fn best_axes(depth: usize, score: impl Fn([usize; 2]) -> usize) -> Option<[usize; 2]> {
    (0..depth).flat_map(|outer| (outer + 1..depth).map(move |inner| [outer, inner])).max_by_key(|&axes| score(axes))
}

/// Whether the bounds of one loop depend on the other, as in a triangle.
pub fn are_coupled(domain: &Cond, axes: [usize; 2]) -> bool {
    let couples = |part: &Cond| axes.iter().all(|&axis| part.mentions(&|var| var == Var::Counter(axis)));
    domain.clone().into_conjuncts().iter().any(couples)
}

/// `cond` at `params`, on the counters in `keep` alone.
fn project(cond: &Cond, dims: usize, keep: &[usize], params: &[i64]) -> Result<Cond> {
    let fixed = cond.substitute(&|var| if let Var::Param(index) = var { Some(params[index].into()) } else { None });
    let mut set = isl::to_set(&fixed, dims)?;
    for dim in (0..dims).rev().filter(|dim| !keep.contains(dim)) {
        set = set.project_out(DimType::Set, dim as u32, 1)?;
    }
    isl::set_to_cond(&set.coalesce()?)
}
