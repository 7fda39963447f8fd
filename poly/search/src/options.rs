//! What the user may ask of the planner.

use tessel_model::Scop;
use tessel_model::arith::{Cond, Var};

/// When to split a domain around its maximal parametric inner box.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BoxMode {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    /// Transform whatever is legal, with no profitability test or size threshold.
    pub force: bool,
    pub parallel: bool,
    /// Plan for typical sizes alone.
    pub single_version: bool,
    /// The new code may call no library function.
    pub no_alloc: bool,
    /// The most scratch memory that packed panels may take, if the usual source of it is not to be had.
    pub scratch_bytes: Option<usize>,
    pub inner_boxes: BoxMode,
    /// The iterations in every cache tile, in place of the sizes that follow from the caches.
    pub tile_size: Option<i64>,
    /// Where the user wants to know the expected gain.
    pub sizes: Vec<Point>,
    /// The parameters of the calls that a profile has recorded, those with the most time first. A parameter on which
    /// no loop's length depends is 0. The first takes the place of the typical sizes.
    pub shapes: Vec<Vec<i64>>,
}

/// Values for parameters, by name: `n=100,m=3`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Point(Vec<(String, i64)>);

impl std::str::FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MOST: i64 = 1 << 24;
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=')?;
            Some((name.trim().to_owned(), value.trim().parse().ok().filter(|value| (0..=MOST).contains(value))?))
        };
        let pairs = text.split(',').map(pair).collect::<Option<_>>();
        pairs.map(Self).ok_or_else(|| format!("expected sizes from 0 to {MOST} such as n=100,m=3, not '{text}'"))
    }
}

impl Point {
    pub fn of(scop: &Scop, params: &[i64]) -> Self {
        Self(scop.params.iter().cloned().zip(params.iter().copied()).collect())
    }

    /// Its text and the model's parameters, if it has each one on which the length of a loop depends.
    pub(crate) fn params(&self, scop: &Scop) -> Option<(String, Vec<i64>)> {
        let value = |(index, name): (usize, &String)| {
            let is_size = || scop.statements.iter().any(|each| each.domain.mentions(&|var| var == Var::Param(index)));
            self.0.iter().find(|pair| pair.0 == *name).map(|pair| pair.1).or_else(|| (!is_size()).then_some(0))
        };
        let text: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Some((text.join(","), scop.params.iter().enumerate().map(value).collect::<Option<_>>()?))
    }
}

pub(crate) fn value_of(var: Var, params: &[i64]) -> i64 {
    if let Var::Param(index) = var { params[index] } else { unreachable!("an entry test has only parameters") }
}

pub(crate) fn holds_at(test: &Cond, params: &[i64]) -> bool {
    test.holds(&|var| value_of(var, params))
}
