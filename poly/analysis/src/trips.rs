//! About how often the loops around a statement run, for given parameters.
//!
//! Each loop is measured where the loops around it are half way, which is exact for boxes and triangles.

use tessel_model::arith::{Cond, Int, Var};

/// A constant bound this large is the limit of a type, and says nothing of the loop.
const MERE_LIMIT: i64 = 1 << 24;
/// The most bounds that a loop passes on to those around it.
const MOST_IMPLIED: usize = 12;
/// For a loop that lacks a bound.
const UNBOUNDED_TRIPS: i64 = 50;

/// The bounds of each loop of one polyhedron, outermost first.
#[derive(Debug, Clone)]
pub struct Bounds(Vec<LoopBounds>);

#[derive(Debug, Clone, Default)]
struct LoopBounds {
    lower: Vec<Bound>,
    upper: Vec<Bound>,
}

/// `value / divisor`, in the parameters and the outer counters.
#[derive(Debug, Clone)]
struct Bound {
    value: Int,
    divisor: i64,
    /// It follows from the bounds of the loops inside.
    is_implied: bool,
}

/// The distance between a lower and an upper bound of a loop.
pub struct Width {
    /// The trip count, times the divisors of the bounds.
    pub value: Int,
    pub is_implied: bool,
    /// Both bounds move with outer counters.
    pub slides: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    Constant,
    /// The trip count depends on the parameters.
    WithParameters,
    /// It differs from one execution of the loop to the next.
    WithCounters,
}

/// How often one loop runs.
#[derive(Debug, Clone, Copy)]
pub struct Trips {
    /// At least 1.
    pub count: f64,
    pub variation: Variation,
    /// Its bounds move with outer counters not only at the edges of the domain.
    pub slides: bool,
}

impl Bounds {
    pub fn of(polyhedron: Cond, depth: usize) -> Self {
        let mut waiting: Vec<(Int, bool)> = sides(polyhedron).into_iter().map(|value| (value, false)).collect();
        waiting.retain(|(value, _)| value.constant().abs() < MERE_LIMIT);
        let mut loops = vec![LoopBounds::default(); depth];
        for (counter, own) in loops.iter_mut().enumerate().rev() {
            let var = Var::Counter(counter);
            for (value, is_implied) in waiting.extract_if(.., |(value, _)| value.uses(var)) {
                let factor = value.coefficient(var);
                let rest = value - Int::from(var) * factor;
                match factor {
                    _ if rest.uses(var) || factor.abs() >= MERE_LIMIT => {}
                    1.. => own.lower.push(Bound { value: -rest, divisor: factor, is_implied }),
                    _ => own.upper.push(Bound { value: rest, divisor: -factor, is_implied }),
                }
            }
            let implied = own.widths().map(|width| width.value - 1).filter(|gap| has_counters(gap) && is_modest(gap));
            for gap in implied.take(MOST_IMPLIED) {
                if waiting.iter().all(|known| known.0 != gap) {
                    waiting.push((gap, true));
                }
            }
        }
        Self(loops)
    }

    pub fn trips(&self, params: &[i64]) -> Vec<Trips> {
        let mut middles: Vec<i64> = Vec::new();
        let mut trips = Vec::new();
        for own in &self.0 {
            let at = |bound: &Bound| {
                bound.value.eval(&|var| match var {
                    Var::Counter(outer) => middles[outer],
                    Var::Param(index) => params[index],
                    Var::Local(_) => unreachable!("a domain has no locals"),
                })
            };
            let low = own.lower.iter().map(|bound| (-(-at(bound)).div_euclid(bound.divisor), bound));
            let high = own.upper.iter().map(|bound| (at(bound).div_euclid(bound.divisor), bound));
            let (first, count, is_slanted, slides) = match (low.max_by_key(|end| end.0), high.min_by_key(|end| end.0)) {
                (Some((first, low)), Some((last, high))) => {
                    let slides = has_counters(&low.value) || has_counters(&high.value);
                    (first, (last - first + 1).max(1), has_counters(&width(low, high).value), slides)
                }
                (low, high) => (low.or(high).map_or(0, |end| end.0), UNBOUNDED_TRIPS, true, false),
            };
            let variation = match () {
                () if is_slanted => Variation::WithCounters,
                () if own.widths().all(|width| width.value.as_constant().is_some()) => Variation::Constant,
                () => Variation::WithParameters,
            };
            middles.push((first + count / 2).clamp(-MERE_LIMIT, MERE_LIMIT));
            trips.push(Trips { count: count as f64, variation, slides });
        }
        trips
    }

    pub fn widths(&self, counter: usize) -> impl Iterator<Item = Width> {
        self.0[counter].widths()
    }
}

impl LoopBounds {
    fn widths(&self) -> impl Iterator<Item = Width> {
        self.lower.iter().flat_map(|low| self.upper.iter().map(move |high| width(low, high)))
    }
}

/// Values that are not negative wherever a condition holds. Of alternatives, the loosest of parallel sides remains.
fn sides(cond: Cond) -> Vec<Int> {
    let common = |first: Vec<Int>, second: Vec<Int>| {
        let looser = |side: Int| {
            let gaps = second.iter().filter_map(|other| (other.clone() - side.clone()).as_constant());
            gaps.min().map(|gap| side + gap.max(0))
        };
        first.into_iter().filter_map(looser).collect()
    };
    match cond {
        Cond::NonNegative(value) => vec![value],
        Cond::Zero(value) => vec![-value.clone(), value],
        Cond::All(parts) => parts.into_iter().flat_map(sides).collect(),
        Cond::Any(parts) => parts.into_iter().map(sides).reduce(common).unwrap_or_default(),
    }
}

fn width(low: &Bound, high: &Bound) -> Width {
    Width {
        value: high.value.clone() * low.divisor - low.value.clone() * high.divisor + 1,
        is_implied: low.is_implied || high.is_implied,
        slides: has_counters(&low.value) && has_counters(&high.value),
    }
}

/// Keeps repeated elimination far from overflow.
fn is_modest(value: &Int) -> bool {
    value.constant().abs() < MERE_LIMIT && value.terms().all(|(_, factor)| factor.abs() < 1 << 12)
}

pub(crate) fn has_counters(value: &Int) -> bool {
    value.mentions(&|var| matches!(var, Var::Counter(_)))
}
