//! The path that all points of a block take away from the edges of the domain, and the test for being there.
//!
//! ```text
//! for u in max(0, 1 - x) ..= min(2, n - x)     =>     for u in 0..=2,  where x >= 1 and x <= n - 2 in the whole block
//! ```

use tessel_model::arith::{Cond, Int, Var};

use crate::steps::locals;
use crate::{For, Span, Step};

pub(crate) struct Uniformity<'a> {
    /// The whole loop.
    span: &'a Span,
    /// The block's first and last value.
    ends: [Int; 2],
    /// The locals that the test cannot see.
    inner: Vec<Var>,
    test: Cond,
}

impl<'a> Uniformity<'a> {
    pub fn new(span: &'a Span, ends: [Int; 2], body: &[Step]) -> Self {
        Self { span, ends, inner: locals(body), test: Cond::TRUE }
    }

    /// The test, and the body where it holds.
    pub fn assume(mut self, body: Vec<Step>) -> (Cond, Vec<Step>) {
        let body = self.list(body);
        (self.test, body)
    }

    fn list(&mut self, steps: Vec<Step>) -> Vec<Step> {
        steps.into_iter().flat_map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: Step) -> Vec<Step> {
        match step {
            Step::For(For { mut span, kind, body }) if span.step == 1 => {
                span.lower = self.bound(span.lower.arguments_of_max()).unwrap_or(span.lower);
                let negated = span.upper.arguments_of_min().into_iter().map(|high| -high).collect();
                span.upper = self.bound(negated).map_or(span.upper, least_of_negated);
                vec![Step::For(For { span, kind, body: self.list(body) })]
            }
            Step::If { cond, then, otherwise } => {
                let cond = self.condition(cond);
                let mut branch = |steps, is_dead: bool| if is_dead { Vec::new() } else { self.list(steps) };
                let (then, otherwise) = (branch(then, cond == Cond::FALSE), branch(otherwise, cond == Cond::TRUE));
                Step::either(cond, then, otherwise)
            }
            other => vec![other.map_lists(&mut |steps| self.list(steps))],
        }
    }

    /// The greatest of some values, without those that differ between the points.
    fn bound(&mut self, values: Vec<Int>) -> Option<Int> {
        let (varying, common): (Vec<_>, Vec<_>) = values.into_iter().partition(|value| value.uses(self.span.var));
        let common = (!varying.is_empty() && !common.is_empty()).then(|| Int::maximum(common))?;
        let tests = varying.into_iter().map(|value| self.throughout(&(common.clone() - value)));
        self.test = self.test.clone() & Cond::all(tests.collect::<Option<Vec<_>>>()?);
        Some(common)
    }

    /// What is left of a condition, if that which holds only near an end of the loop fails, and the rest holds.
    fn condition(&mut self, cond: Cond) -> Cond {
        match cond {
            Cond::All(parts) => {
                let (rare, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| self.absence(part).is_some());
                let Some(absent) = rare.first().and_then(|part| self.absence(part)) else {
                    return Cond::all(others.into_iter().map(|part| self.condition(part)).collect::<Vec<_>>());
                };
                let is_known = |part: &Cond| !part.mentions(&|var| var == self.span.var || self.inner.contains(&var));
                self.test = self.test.clone() & (absent | !Cond::all(others.into_iter().filter(is_known)));
                Cond::FALSE
            }
            Cond::Any(parts) => Cond::any(parts.into_iter().map(|part| self.condition(part)).collect::<Vec<_>>()),
            Cond::NonNegative(ref value) | Cond::Zero(ref value) => {
                let presence = || self.throughout(value).filter(|_| matches!(cond, Cond::NonNegative(_)));
                let settled = self.absence(&cond).map(|test| (test, false)).or(presence().map(|test| (test, true)));
                let Some((test, holds)) = settled else { return cond };
                self.test = self.test.clone() & test;
                holds.into()
            }
        }
    }

    /// The test that no point satisfies a constraint, if it is one that only a few values of the loop do.
    fn absence(&self, constraint: &Cond) -> Option<Cond> {
        let var = Int::from(self.span.var);
        let is_near_end = |value: &Int| {
            let ends = [var.clone() - &self.span.upper, self.span.lower.clone() - &var];
            ends.iter().any(|end| (value.clone() - end).as_constant().is_some_and(|slack| slack < NEAR))
        };
        let negative = |value: &Int| self.throughout(&(-value.clone() - 1));
        match constraint {
            Cond::Zero(value) => Some(negative(value)? | negative(&-value.clone())?),
            Cond::NonNegative(value) if is_near_end(value) => negative(value),
            _ => None,
        }
    }

    /// The test that a value is non-negative at every point, if it differs between them, and in a straight line.
    fn throughout(&self, value: &Int) -> Option<Cond> {
        let (var, slope) = (self.span.var, value.coefficient(self.span.var));
        let rest = value.clone() - Int::from(var) * slope;
        let is_straight = slope != 0 && !rest.mentions(&|other| other == var || self.inner.contains(&other));
        is_straight.then(|| value.replace(var, &self.ends[usize::from(slope < 0)]).at_least(0))
    }
}

/// A constraint that holds for fewer values than this, at one end of a loop, describes its border.
const NEAR: i64 = 4;

/// `-max(a, b)` as `min(-a, -b)`.
fn least_of_negated(greatest: Int) -> Int {
    Int::minimum(greatest.arguments_of_max().into_iter().map(|value| -value))
}
