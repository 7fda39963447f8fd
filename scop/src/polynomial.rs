//! Polynomials in counters and parameters.

use tessel_model::arith::{Atom, Cond, Int, Var};

use crate::coefficients::{self, MOST_WEIGHT, weight};

pub fn is_counter(var: Var) -> bool {
    matches!(var, Var::Counter(_))
}

pub fn varies(value: &Int) -> bool {
    value.mentions(&is_counter)
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// The greatest common divisor of the coefficients and the constant.
pub fn content(value: &Int) -> i64 {
    value.terms().fold(value.constant().abs(), |all, term| gcd(all, term.1))
}

pub fn factors(atom: &Atom) -> &[Atom] {
    if let Atom::Product(factors) = atom { factors } else { std::slice::from_ref(atom) }
}

pub fn product<'a>(factors: impl IntoIterator<Item = &'a Atom>) -> Int {
    factors.into_iter().fold(1.into(), |all: Int, factor| all * factor.clone())
}

pub fn degree(value: &Int) -> usize {
    value.terms().map(|term| factors(term.0).len()).max().unwrap_or(0)
}

/// The terms that pass a test, without the constant.
pub fn terms_where(value: &Int, test: impl Fn(&Atom, i64) -> bool) -> Int {
    value
        .terms()
        .filter(|&(atom, factor)| test(atom, factor))
        .map(|(atom, factor)| Int::from(atom.clone()) * factor)
        .sum()
}

/// The greatest term in the graded order, as its factors and its coefficient.
fn leading(value: &Int) -> (&[Atom], i64) {
    let terms = value.terms().map(|(atom, factor)| (factors(atom), factor));
    terms.max_by_key(|term| (term.0.len(), term.0)).unwrap_or((&[], value.constant()))
}

/// `value` as a number times a polynomial with coprime coefficients and a positive leading one.
pub fn primitive(value: &Int) -> (i64, Int) {
    let size = content(value).max(1);
    let sign = if leading(value).1 < 0 { -1 } else { 1 };
    (size * sign, value.clone().floor_div(size) * sign)
}

/// A sum of products `coefficient * atom`, where only the atoms hold counters, and an invariant rest.
pub struct Split {
    pub varying: Vec<(Atom, Int)>,
    pub rest: Int,
}

/// `None` if two counters are multiplied.
pub fn split(value: &Int) -> Option<Split> {
    let mut parts = Split { varying: Vec::new(), rest: value.constant().into() };
    for (atom, factor) in value.terms() {
        let (varying, fixed): (Vec<_>, Vec<_>) = factors(atom).iter().partition(|&atom| varies(&atom.clone().into()));
        let coefficient = product(fixed) * factor;
        match varying[..] {
            [] => parts.rest = parts.rest + coefficient,
            [atom] => match parts.varying.iter_mut().find(|known| known.0 == *atom) {
                Some(known) => known.1 = coefficient + &known.1,
                None => parts.varying.push((atom.clone(), coefficient)),
            },
            _ => return None,
        }
    }
    Some(parts)
}

/// A quotient and a remainder. Coefficients are rounded to the nearest; a constant divisor leaves the constant.
pub fn divide(value: &Int, divisor: &Int) -> (Int, Int) {
    let (lead, size) = leading(divisor);
    let (mut quotient, mut pending, mut remainder) = (Int::default(), value.clone(), Int::default());
    while pending.as_constant().is_none() {
        let (monomial, factor) = leading(&pending);
        let times = (factor.abs() + (size.abs() - 1) / 2) / size.abs() * factor.signum() * size.signum();
        let monomial = monomial.to_vec();
        // What is too large to divide stays in the remainder.
        if let Some(step) = without(&monomial, lead).map(|others| product(&others) * times)
            && let Ok(taken) = coefficients::times(&step, divisor)
            && weight(&pending) + weight(&remainder) <= MOST_WEIGHT
        {
            pending = pending - taken;
            quotient = quotient + step;
        }
        let left = terms_where(&pending, |atom, _| factors(atom) == monomial);
        pending = pending - &left;
        remainder = remainder + left;
    }
    (quotient, remainder + pending)
}

/// `value / divisor`, if that is a polynomial.
pub fn divide_exactly(value: &Int, divisor: &Int) -> Option<Int> {
    if let Some(size) = divisor.as_constant() {
        return (size != 0 && content(value) % size == 0).then(|| value.clone().floor_div(size.abs()) * size.signum());
    }
    let (quotient, remainder) = divide(value, divisor);
    (remainder.as_constant() == Some(0)).then_some(quotient)
}

fn without(all: &[Atom], some: &[Atom]) -> Option<Vec<Atom>> {
    let mut left = all.to_vec();
    for atom in some {
        left.remove(left.iter().position(|known| known == atom)?);
    }
    Some(left)
}

/// The same condition, with the minima, maxima and divisions that make a conjunction unfolded into linear constraints.
pub fn unfolded(cond: &Cond) -> Cond {
    let value = match cond {
        Cond::NonNegative(value) => value,
        Cond::All(parts) => return Cond::all(parts.iter().map(unfolded)),
        Cond::Any(parts) => return Cond::any(parts.iter().map(unfolded)),
        Cond::Zero(_) => return cond.clone(),
    };
    let is_extreme = |term: &(&Atom, i64)| matches!(term, (Atom::Min(_), 1..) | (Atom::Max(_), ..0));
    let is_division = |term: &(&Atom, i64)| matches!(term, (Atom::Floor(..), 1 | -1));
    let Some((atom, factor)) = value.terms().find(is_extreme).or_else(|| value.terms().find(is_division)) else {
        return cond.clone();
    };
    let rest = value.clone() - Int::from(atom.clone()) * factor;
    let growth = match atom {
        Atom::Floor(_, divisor) => (weight(&rest) + 1) * i128::from(*divisor),
        Atom::Min(parts) | Atom::Max(parts) => parts.iter().map(weight).sum::<i128>() * i128::from(factor).abs(),
        _ => unreachable!("only these unfold"),
    };
    if growth > MOST_WEIGHT {
        return cond.clone();
    }
    unfolded(&match atom {
        Atom::Min(parts) | Atom::Max(parts) => {
            Cond::all(parts.iter().map(|part| (part.clone() * factor + &rest).at_least(0)))
        }
        Atom::Floor(inner, divisor) if factor == 1 => (rest * *divisor + &**inner).at_least(0),
        Atom::Floor(inner, divisor) => ((rest + 1) * *divisor).above(&**inner),
        _ => unreachable!("only these unfold"),
    })
}

/// The same value modulo `2^bits`, with a constant that is nearly a multiple of that made small.
pub fn narrowed(value: Int, bits: u32) -> Int {
    let size = 1_i64 << bits.min(61);
    let least = (value.constant() + size / 2).rem_euclid(size) - size / 2;
    if bits <= 61 && least.abs() < size / 4 { value.without_constant() + least } else { value }
}

/// Whether any constraint's expression passes a test.
pub fn any_constraint(cond: &Cond, test: &dyn Fn(&Int) -> bool) -> bool {
    match cond {
        Cond::NonNegative(value) | Cond::Zero(value) => test(value),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().any(|part| any_constraint(part, test)),
    }
}

/// Whether isl cannot take a condition.
pub fn has_products(cond: &Cond) -> bool {
    fn within(value: &Int) -> bool {
        value.terms().any(|(atom, _)| match atom {
            Atom::Var(_) => false,
            Atom::Product(_) => true,
            Atom::Floor(inner, _) => within(inner),
            Atom::Min(parts) | Atom::Max(parts) => parts.iter().any(within),
            Atom::Select(parts) => has_products(&parts.0) || within(&parts.1) || within(&parts.2),
        })
    }
    any_constraint(cond, &within)
}

/// `value >= 0` with its coefficients made coprime.
pub fn non_negative(value: Int) -> Cond {
    let size = content(&value.without_constant()).max(1);
    Cond::non_negative(value.floor_div(size))
}
