//! The values that an expression takes over some domains, as bounds in the locals and parameters.

use isl_rs::{DimType, Set};
use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{Error, Result, isl};

/// Beyond any counter, and far from overflow.
pub const HUGE: i64 = 1 << 60;

/// Extents are capped so that their product cannot overflow.
const LONGEST: i64 = 1 << 15;

/// A hull: it may hold values that the expression does not take.
pub struct Range {
    /// Where this fails there are no values, and the bounds mean nothing.
    pub condition: Cond,
    pub low: Int,
    pub high: Int,
}

/// The range of each `(value, domain, dimensions)` taken together, where `known` holds.
pub fn of(parts: impl IntoIterator<Item = (Int, Cond, usize)>, known: &Cond) -> Result<Range> {
    let mut values = isl::to_set(&Cond::FALSE, 1)?;
    for (value, domain, dims) in parts {
        let graph = isl::to_set(&(domain & Int::counter(dims).equals(value)), dims + 1)?;
        values = values.union(graph.remove_divs()?.remove_dims(DimType::Set, 0, dims as u32)?)?;
    }
    let known = isl::to_set(known, 1)?;
    let values = values.intersect(known.copy()?)?.remove_redundancies()?.coalesce()?.remove_divs()?;
    let mut pieces = pieces(&values.gist(known)?.remove_divs()?)?;
    if pieces.len() == 1 {
        return Ok(pieces.remove(0));
    }
    let is_alive = |piece: &Range| piece.condition.clone() & piece.low.clone().at_most(&piece.high);
    let lows = pieces.iter().map(|piece| Int::select(is_alive(piece), piece.low.clone(), HUGE.into()));
    let highs = pieces.iter().map(|piece| Int::select(is_alive(piece), piece.high.clone(), (-HUGE).into()));
    let shared = |bound: fn(&Range) -> &Int| {
        pieces.first().map(bound).filter(|first| pieces.iter().all(|piece| bound(piece) == *first)).cloned()
    };
    Ok(Range {
        condition: Cond::any(pieces.iter().map(is_alive)),
        low: shared(|piece| &piece.low).unwrap_or_else(|| Int::minimum(lows.chain([HUGE.into()]))),
        high: shared(|piece| &piece.high).unwrap_or_else(|| Int::maximum(highs.chain([(-HUGE).into()]))),
    })
}

fn pieces(values: &Set) -> Result<Vec<Range>> {
    let var = Var::Counter(0);
    let piece = |cond: Cond| {
        let constraints = cond.inequalities().ok_or(Error::NotAffine)?;
        let (bounds, others): (Vec<_>, Vec<_>) = constraints.into_iter().partition(|each| each.uses(var));
        let (low, high) = range_of(var, bounds).ok_or_else(|| Error::Illegal("a loop has no bound".into()))?;
        Ok(Range { condition: Cond::all(others.into_iter().map(Cond::non_negative)), low, high })
    };
    isl::set_to_cond(values)?.into_disjuncts().into_iter().map(piece).collect()
}

impl Range {
    /// The number of values, or 0.
    pub fn extent(&self) -> Int {
        Int::select(self.condition.clone(), self.high.clone() - &self.low + 1, 0.into())
    }
}

/// The linear constraints among the parts of a conjunction.
pub fn linear_part(cond: Cond) -> Cond {
    Cond::all(cond.into_conjuncts().into_iter().filter(|part| part.inequalities().is_some()))
}

/// The number of values of each counter of a domain.
pub fn extents(depth: usize, domain: &Cond, known: &Cond) -> Result<Vec<Int>> {
    let extent = |counter| {
        let range = of([(Int::counter(counter), domain.clone(), depth)], known)?;
        // Where the domain is empty any answer will do, so the cheaper one is taken.
        Ok(if range.low.is_linear() && range.high.is_linear() { range.high - range.low + 1 } else { range.extent() })
    };
    (0..depth).map(extent).collect()
}

/// The product of some extents, each capped at what keeps it from overflowing.
pub fn product<'a>(extents: impl IntoIterator<Item = &'a Int>) -> Int {
    let extents: Vec<_> = extents.into_iter().collect();
    if let [only] = extents[..] {
        return only.clone();
    }
    let cap = if extents.len() <= 2 { LONGEST * LONGEST } else { LONGEST.min(1 << (60 / extents.len())) };
    let capped = |extent: &Int| match extent.as_constant() {
        Some(extent) => extent.clamp(0, cap).into(),
        None => Int::minimum([extent.clone(), cap.into()]),
    };
    extents.into_iter().fold(1.into(), |all: Int, extent| all * capped(extent))
}
