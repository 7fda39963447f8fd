//! Integer polynomials on binomial powers: `x~k` is `x (x - 1) .. (x - k + 1) / k!`.
//!
//! On this basis the coefficients are the finite differences at 0, so they are always integers.

use crate::{MAX_DEGREE, MAX_DEPTH};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a value of the nest does not fit 128 bits")]
pub struct Overflow;

/// A product of binomial powers of loop counters: four bits a counter, the outermost lowest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Monomial(u64);

impl Monomial {
    pub const ONE: Self = Self(0);

    /// From the power of each counter, outermost first. `None` beyond the limits on depth and degree.
    pub fn new(powers: &[usize]) -> Option<Self> {
        (powers.len() <= MAX_DEPTH && powers.iter().all(|&power| power <= MAX_DEGREE))
            .then(|| powers.iter().rev().fold(Self::ONE, |inner, &power| inner.under(power)))
    }

    /// The power of each counter, up to the last that occurs.
    pub fn powers(self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self), |rest| Some(rest.inner()))
            .take_while(|&rest| rest != Self::ONE)
            .map(Self::outer_power)
    }

    pub(crate) fn outer_power(self) -> usize {
        (self.0 & 15) as usize
    }

    /// The other factors, as seen from inside the outermost loop.
    pub(crate) fn inner(self) -> Self {
        Self(self.0 >> 4)
    }

    /// Times a power of a new outermost counter.
    fn under(self, power: usize) -> Self {
        Self(self.0 << 4 | power as u64)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Polynomial {
    constant: i128,
    /// Sorted, with no zero coefficient. Empty for a constant, which thus needs no allocation.
    terms: Vec<(Monomial, i128)>,
}

impl Polynomial {
    /// The sum of the terms, which may come in any order and repeat.
    pub fn sum(mut terms: Vec<(Monomial, i128)>) -> Result<Self, Overflow> {
        terms.sort_by_key(|term| term.0);
        let mut sum = Self::default();
        for alike in terms.chunk_by(|a, b| a.0 == b.0) {
            let total = alike.iter().try_fold(0i128, |total, term| total.checked_add(term.1)).ok_or(Overflow)?;
            sum.append(alike[0].0, total);
        }
        Ok(sum)
    }

    fn append(&mut self, monomial: Monomial, coefficient: i128) {
        if monomial == Monomial::ONE {
            self.constant = coefficient;
        } else if coefficient != 0 {
            self.terms.push((monomial, coefficient));
        }
    }

    pub fn constant(&self) -> i128 {
        self.constant
    }

    /// The constant, zero too, then the other terms in the order in which they are printed.
    pub fn terms(&self) -> impl Iterator<Item = (Monomial, i128)> {
        std::iter::once((Monomial::ONE, self.constant)).chain(self.terms.iter().copied())
    }

    /// The number of loops that must enclose it.
    pub fn depth(&self) -> usize {
        self.terms.last().map_or(0, |(monomial, _)| monomial.powers().count())
    }

    /// Whether every term is a constant or a multiple of one counter.
    pub fn is_affine(&self) -> bool {
        self.terms.iter().all(|(monomial, _)| monomial.powers().sum::<usize>() == 1)
    }

    fn coefficient(&self, monomial: Monomial) -> i128 {
        self.terms().find(|term| term.0 == monomial).map_or(0, |term| term.1)
    }

    /// Sets the outermost counter, and renumbers the others.
    pub(crate) fn at(&self, counter: i128) -> Result<Self, Overflow> {
        let terms = self.terms().map(|(monomial, coefficient)| {
            Ok((monomial.inner(), times_binomial(coefficient, counter, monomial.outer_power())?))
        });
        Self::sum(terms.collect::<Result<_, _>>()?)
    }

    /// `p(i0 + offset, ..)`, by Vandermonde's identity.
    pub(crate) fn shifted(&self, offset: i128) -> Result<Self, Overflow> {
        let mut terms = Vec::new();
        for (monomial, coefficient) in self.terms() {
            let power = monomial.outer_power();
            for kept in 0..=power {
                terms.push((monomial.inner().under(kept), times_binomial(coefficient, offset, power - kept)?));
            }
        }
        Self::sum(terms)
    }

    /// The polynomial that is `samples[x]` where a new outermost counter is `x`, if it takes fewer coefficients
    /// than there are samples: the last sample only confirms it.
    pub(crate) fn interpolate(samples: &[&Self]) -> Option<Self> {
        let mut monomials: Vec<_> = samples.iter().flat_map(|sample| sample.terms()).map(|term| term.0).collect();
        monomials.sort();
        monomials.dedup();
        let mut fit = Self::default();
        for monomial in monomials {
            let mut table: Vec<_> = samples.iter().map(|sample| sample.coefficient(monomial)).collect();
            take_differences(&mut table)?;
            if table.pop() != Some(0) {
                return None;
            }
            table.into_iter().enumerate().for_each(|(power, value)| fit.append(monomial.under(power), value));
        }
        Some(fit)
    }
}

impl From<i128> for Polynomial {
    fn from(constant: i128) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

/// Turns the values at 0, 1, .. into the coefficients, in place.
fn take_differences(table: &mut [i128]) -> Option<()> {
    for order in 1..table.len() {
        for index in (order..table.len()).rev() {
            table[index] = table[index].checked_sub(table[index - 1])?;
        }
    }
    Some(())
}

/// `factor * x~power`.
fn times_binomial(factor: i128, x: i128, power: usize) -> Result<i128, Overflow> {
    (0..power as i128)
        .try_fold(1i128, |binomial, done| Some(binomial.checked_mul(x.checked_sub(done)?)? / (done + 1)))
        .and_then(|binomial| binomial.checked_mul(factor))
        .ok_or(Overflow)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(values: &[i128]) -> Option<Polynomial> {
        let samples: Vec<Polynomial> = values.iter().map(|&value| value.into()).collect();
        Polynomial::interpolate(&samples.iter().collect::<Vec<_>>())
    }

    #[test]
    fn interpolation_needs_one_sample_to_spare() {
        assert_eq!(fit(&[13, 19, 27, 37]).unwrap().to_string(), "13 + 6*i0 + 2*i0~2");
        assert_eq!(fit(&[13, 19, 27]), None);
    }

    #[test]
    fn shifting_agrees_with_evaluation() {
        let cube = fit(&[0, 1, 8, 27, 64]).unwrap();
        for (offset, x) in [(-7, 2), (-1, 0), (5, 9), (3, -11)] {
            assert_eq!(cube.shifted(offset).unwrap().at(x), Ok(i128::pow(x + offset, 3).into()));
        }
    }

    #[test]
    fn overflow_is_reported() {
        assert_eq!(fit(&[0, 1, 8, 27, 64]).unwrap().at(1 << 50), Err(Overflow));
        // These are in progression modulo 2^128 only.
        assert_eq!(fit(&[i128::MAX - 1, i128::MAX, i128::MIN]), None);
    }
}
