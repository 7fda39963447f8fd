//! The inner box of one polytope.
//!
//! One linear program for each dimension finds the longest chord along it (the paper's LP1 and LP2). One more
//! finds the largest box with sides in those ratios (LP3), lengthens the sides that still have room, and takes
//! the lexicographically least origin. Its optimum is affine in the parameters only while the ratios are
//! constant, so they are frozen at representative sizes; the parameters then fall into chambers, each with
//! affine corners.

use num_traits::{One, Signed, Zero};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Error, Result, isl};

use super::lp::{self, Constraint, Form, Optimum, Rational, rational, value_of};
use super::polytope::{self, Polytope};
use super::{InnerBox, Sizes, sizes};

/// For parameters in none of the first so many chambers, the box is empty.
const MAX_CHAMBERS: usize = 4;

/// The shortest side has at most this ratio.
const MAX_RATIO: i64 = 16;

/// A chamber after the first must have room for a box with sides this long, where the first has.
const WORTHWHILE_SIDE: i64 = 8;

/// The inner box of `domain`, proved to lie in it wherever `context` holds, and the sizes for which it is made.
/// `None` if `domain` is empty, unbounded or not a polytope.
pub fn fit(domain: &Cond, dims: usize, context: &Cond) -> Result<Option<(InnerBox, Sizes)>> {
    let Some((when, rows)) = polytope::inequalities(domain) else { return Ok(None) };
    let Some(sizes) = Sizes::representative(&rows, dims, &(context.clone() & when))? else { return Ok(None) };
    Ok(fit_at(domain, dims, context, &sizes, MAX_CHAMBERS)?.map(|inner| (inner, sizes)))
}

/// As [`fit`], with the ratios and the first chamber of the given sizes.
pub(super) fn fit_at(
    domain: &Cond,
    dims: usize,
    context: &Cond,
    sizes: &Sizes,
    cap: usize,
) -> Result<Option<InnerBox>> {
    let Some((when, rows)) = polytope::inequalities(domain) else { return Ok(None) };
    rows.iter().try_for_each(|row| sizes.check(row))?;
    let context = context.clone() & when.clone();
    let mut inner = InnerBox { when, lower: vec![0.into(); dims], upper: vec![0.into(); dims] };
    for factor in Polytope::factors(&rows, dims) {
        let Some(part) = fit_factor(&factor, &context, sizes, cap)? else { return Ok(None) };
        inner.when = inner.when & part.when;
        for ((&dim, lower), upper) in factor.counters.iter().zip(part.lower).zip(part.upper) {
            (inner.lower[dim], inner.upper[dim]) = (lower, upper);
        }
    }
    inner.lower.iter().chain(&inner.upper).try_for_each(|corner| sizes.check(corner))?;
    Ok(Some(inner))
}

/// The corners are those of the factor's own counters.
fn fit_factor(polytope: &Polytope, context: &Cond, sizes: &Sizes, cap: usize) -> Result<Option<InnerBox>> {
    let Some(shape) = Shape::of(polytope, sizes) else { return Ok(None) };
    let Some(mut first) = chamber(polytope, &shape, sizes)? else { return Ok(None) };
    if !polytope.is_parametric() && first.volume(sizes) == 0.0 {
        let Some(point) = first_point(polytope)? else { return Ok(None) };
        first = point;
    }
    let worthwhile = room_for(polytope, &first, sizes);
    let mut chambers = vec![first];
    while chambers.len() < cap {
        let uncovered = Cond::all(chambers.iter().map(|chamber| !chamber.when.clone()));
        let Some(other) = Sizes::satisfying(&(worthwhile.clone() & context.clone() & uncovered))? else { break };
        let Some(next) = chamber(polytope, &shape, &other)? else { break };
        chambers.push(next);
    }
    for chamber in &chambers {
        if !lies_in(polytope, chamber, context)? {
            return Err(Error::Illegal("an inner box leaves its domain".into()));
        }
    }
    join(polytope, chambers, context).map(Some)
}

/// Holds for the parameters at which the polytope is large enough to deserve a box.
fn room_for(polytope: &Polytope, typical: &InnerBox, sizes: &Sizes) -> Cond {
    let mut sides = vec![0; polytope.counters.last().map_or(0, |last| last + 1)];
    for (at, &dim) in polytope.counters.iter().enumerate() {
        sides[dim] = (sizes.eval(&typical.upper[at]) - sizes.eval(&typical.lower[at])).clamp(0, WORTHWHILE_SIDE);
    }
    sizes::has_room(polytope.rows(), &sides)
}

fn lies_in(polytope: &Polytope, inner: &InnerBox, context: &Cond) -> Result<bool> {
    let spans = polytope.counters.iter().enumerate();
    let points = Cond::all(spans.map(|(at, &dim)| Int::counter(dim).within(&inner.lower[at], &inner.upper[at])));
    isl::implies(&(context.clone() & inner.when.clone() & points), &polytope.points())
}

/// One box that selects among the chambers. The last needs no test if its box is never outside.
fn join(polytope: &Polytope, mut chambers: Vec<InnerBox>, context: &Cond) -> Result<InnerBox> {
    for chamber in &mut chambers {
        chamber.when = without_implied(&chamber.when, context)?;
    }
    let mut joined = chambers.pop().expect("there is a first chamber");
    let elsewhere = Cond::all(chambers.iter().map(|chamber| !chamber.when.clone()));
    let untested = InnerBox { when: elsewhere, ..joined.clone() };
    if joined.when != Cond::TRUE && lies_in(polytope, &untested, context)? {
        joined.when = Cond::TRUE;
    }
    for InnerBox { when, lower, upper } in chambers.into_iter().rev() {
        let select = |then: Vec<Int>, otherwise: Vec<Int>| {
            then.into_iter()
                .zip(otherwise)
                .map(|(then, otherwise)| Int::select(when.clone(), then, otherwise))
                .collect()
        };
        let (lower, upper) = (select(lower, joined.lower), select(upper, joined.upper));
        joined = InnerBox { when: when | joined.when, lower, upper };
    }
    Ok(joined)
}

/// Drops the conjuncts that follow from the others.
fn without_implied(cond: &Cond, context: &Cond) -> Result<Cond> {
    let mut parts = cond.clone().into_conjuncts();
    for at in (0..parts.len()).rev() {
        let part = parts.remove(at);
        if !isl::implies(&(context.clone() & Cond::all(parts.clone())), &part)? {
            parts.insert(at, part);
        }
    }
    Ok(Cond::all(parts))
}

/// The box of one point, for a polytope so thin that rounding inward leaves nothing.
fn first_point(polytope: &Polytope) -> Result<Option<InnerBox>> {
    let (mut points, mut corner) = (polytope.points(), Vec::new());
    for &dim in &polytope.counters {
        let Some(least) = isl::least(&Var::Counter(dim).into(), &points)? else { return Ok(None) };
        points = points & Int::counter(dim).equals(least);
        corner.push(Int::from(least));
    }
    Ok(Some(InnerBox { when: Cond::TRUE, lower: corner.clone(), upper: corner }))
}

/// The box of the chamber that holds `sizes`, rounded inward.
fn chamber(polytope: &Polytope, shape: &Shape, sizes: &Sizes) -> Result<Option<InnerBox>> {
    let Some(Optimum { unknowns, region }) = shape.largest(polytope, sizes, true) else { return Ok(None) };
    let dims = polytope.dims();
    let (scale, origin) = (&unknowns[0], &unknowns[1 + dims..]);
    let far_corner = |at: usize| -> Form {
        let extra = &unknowns[dims - at];
        let mut form: Form =
            (0..scale.len()).map(|k| &origin[at][k] - &scale[k] * &shape.ratios[at] - &extra[k]).collect();
        form[scale.len() - 1] += &shape.fixed[at];
        form
    };
    Ok(Some(InnerBox {
        when: Cond::all(region.iter().map(|form| polytope.non_negative(form)).collect::<Result<Vec<_>>>()?),
        lower: origin.iter().map(|form| polytope.ceil(form)).collect::<Result<_>>()?,
        upper: (0..dims).map(|at| polytope.floor(&far_corner(at))).collect::<Result<_>>()?,
    }))
}

/// Side `d` of a box is `ratios[d] * scale + fixed[d]`.
struct Shape {
    ratios: Vec<Rational>,
    fixed: Vec<Rational>,
}

impl Shape {
    fn proportional(ratios: Vec<Rational>) -> Self {
        Self { fixed: vec![Rational::zero(); ratios.len()], ratios }
    }

    fn of(polytope: &Polytope, sizes: &Sizes) -> Option<Self> {
        let symbols = polytope.symbols_at(sizes);
        let chords: Vec<Form> = (0..polytope.dims()).map(|at| chord(polytope, at, sizes)).collect::<Option<_>>()?;
        let mut shape = Self::proportional(chords.iter().map(|chord| value_of(chord, &symbols)).collect());
        if shape.ratios.iter().any(Signed::is_negative) {
            return None;
        }
        if !polytope.is_parametric() {
            return Some(shape);
        }
        // A side that is short at any size keeps no ratio to one that grows.
        let grows = |chord: &Form| chord[..chord.len() - 1].iter().any(|factor| !factor.is_zero());
        if chords.iter().any(grows) && !chords.iter().all(grows) {
            let scale = -value_of(&shape.largest(polytope, sizes, false)?.unknowns[0], &symbols);
            for at in (0..chords.len()).filter(|&at| !grows(&chords[at])) {
                let chord = std::mem::take(&mut shape.ratios[at]);
                shape.fixed[at] = (&chord * &scale + rational(4).recip()).min(chord).floor();
            }
        }
        Some(Self { ratios: small_integers(&shape.ratios), ..shape })
    }

    /// Minimizes `-scale`, then, if the box is to `grow`, `-extra` for each side from the last, then the origin.
    fn largest(&self, polytope: &Polytope, sizes: &Sizes, grow: bool) -> Option<Optimum> {
        let symbols = polytope.symbols_at(sizes);
        let extras = if grow { polytope.dims() } else { 0 };
        let count = 1 + extras + polytope.dims();
        let mut constraints: Vec<_> = polytope.constraints().map(|row| self.at_worst_corner(row, extras)).collect();
        let bound = |unknown: usize, sign: i64| Constraint {
            unknowns: (0..count).map(|at| rational(if at == unknown { sign } else { 0 })).collect(),
            rest: vec![Rational::zero(); symbols.len()],
        };
        constraints.extend((1..=extras).map(|extra| bound(extra, -1)));
        if self.ratios.iter().all(Zero::is_zero) {
            constraints.push(bound(0, 1));
        }
        lp::lexmin(count, &constraints, &symbols)
    }

    /// A box satisfies `row` if the corner that is farthest against it does.
    fn at_worst_corner(&self, mut row: Constraint, extras: usize) -> Constraint {
        let against: Vec<Rational> = row.unknowns.iter().map(|factor| (-factor).max(Rational::zero())).collect();
        *row.rest.last_mut().expect("a form has a constant") -= value_of(&against, &self.fixed);
        let scale = value_of(&against, &self.ratios);
        let unknowns = [scale].into_iter().chain(against.into_iter().rev().take(extras)).chain(row.unknowns);
        Constraint { unknowns: unknowns.collect(), rest: row.rest }
    }
}

/// The length of the longest chord along one dimension.
fn chord(polytope: &Polytope, along: usize, sizes: &Sizes) -> Option<Form> {
    let direction = Shape::proportional((0..polytope.dims()).map(|at| rational((at == along).into())).collect());
    Some(direction.largest(polytope, sizes, false)?.unknowns[0].iter().map(|factor| -factor).collect())
}

/// The smallest integers that are in the ratios of `lengths` to within 1%, or else the nearest.
fn small_integers(lengths: &[Rational]) -> Vec<Rational> {
    let Some(shortest) = lengths.iter().filter(|length| length.is_positive()).min() else { return lengths.to_vec() };
    let scaled = |unit: i64| lengths.iter().map(move |length| length * rational(unit) / shortest);
    let error = |unit: &i64| {
        let errors =
            scaled(*unit).filter(Signed::is_positive).map(|exact| (exact.round() / exact - Rational::one()).abs());
        errors.fold(rational(100).recip(), Ord::max)
    };
    let unit = (1..=MAX_RATIO).min_by_key(error).expect("the range is not empty");
    scaled(unit).map(|exact| exact.round()).collect()
}
