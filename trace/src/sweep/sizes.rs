//! The size that each loop of the sweep stands for: `first + step * counter`.
//!
//! A trace shows `N - 2` and `N` alike. The length of a row is the best sign of `N`, then that of an array, and then
//! the longest loop.

use num_integer::Integer;
use tessel_model::arith::{Cond, Int, Var};

use super::arrays::Recovered;
use super::nest::Nest;

pub struct Sizes(Vec<Size>);

struct Size {
    first: i64,
    step: i64,
    runs: i64,
}

impl Sizes {
    pub fn of(nest: &Nest, arrays: &[Recovered]) -> Self {
        let inner: Vec<_> = arrays.iter().flat_map(|array| array.extents.iter().skip(1)).collect();
        let outer: Vec<_> = arrays.iter().filter_map(|array| array.extents.first()).collect();
        let signs = [inner, outer, nest.bounds.iter().collect()];
        let subscripts = arrays.iter().flat_map(|array| &array.accesses).flat_map(|access| &access.1);
        let all: Vec<_> = signs.iter().flatten().copied().chain(subscripts).collect();
        let size = |(index, &runs): (usize, &i64)| {
            let step = all.iter().fold(0, |step, value| step.gcd(&value.coefficient(Var::Param(index)))).max(1);
            let is_size = |value: &&&Int| value.without_constant() == Int::param(index) * step;
            let first =
                signs.iter().find_map(|values| values.iter().filter(is_size).map(|value| value.constant()).max());
            Size { first: first.unwrap_or(0), step, runs }
        };
        Self(nest.sweep.iter().enumerate().map(size).collect())
    }

    /// An affine function of the sweep's counters, as one of the sizes.
    pub fn express(&self, value: &Int) -> Int {
        self.0.iter().enumerate().fold(value.clone(), |value, (index, Size { first, step, .. })| {
            let factor = value.coefficient(Var::Param(index));
            assert_eq!(factor % step, 0, "the step divides every coefficient");
            value - Int::param(index) * factor + (Int::param(index) - *first) * (factor / step)
        })
    }

    /// Nothing is known of sizes below those of the first run.
    pub fn smallest(&self) -> Cond {
        Cond::all(self.0.iter().enumerate().map(|(index, size)| Int::param(index).at_least(size.first)))
    }

    /// `N runs from 10 to 14`
    pub fn describe(&self, index: usize, name: &str) -> String {
        let Size { first, step, runs } = self.0[index];
        let steps = if step == 1 { String::new() } else { format!(", in steps of {step}") };
        format!("{name} runs from {first} to {}{steps}", first + step * (runs - 1))
    }
}
