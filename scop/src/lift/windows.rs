//! Windows whose stride or dilation is known only at run time: `if (x * stride + u * dilation - pad >= 0)`.
//!
//! Such a test is not linear, so it counts as a test of the data, and the window has no inner box. The lifter notes
//! the factors. It can then be asked for a model in which they have the usual values, which the guard tests.

use tessel_llvm::ir::Value;
use tessel_model::arith::{Atom, Cond, Int, Var};

use super::Lifter;
use super::symbols::intern;
use crate::bindings::Definition;
use crate::guard::{Reason, Test};
use crate::polynomial::factors;

/// The factors of the counters in the tests of a nest's windows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Windows {
    /// Those of a window's position.
    strides: Vec<Value>,
    /// Those of the offset in a window.
    dilations: Vec<Value>,
}

/// A value for each factor.
pub type Steps = Vec<(Value, i64)>;

impl Windows {
    /// The commonest first: dense windows at every position, and then at every second one.
    pub fn usual_steps(&self) -> Vec<Steps> {
        let (varied, fixed) = match self.strides.is_empty() {
            true => (&self.dilations, &self.strides),
            false => (&self.strides, &self.dilations),
        };
        let with = |step: i64| {
            let ones = fixed.iter().filter(|value| !varied.contains(value)).map(|&value| (value, 1));
            varied.iter().map(|&value| (value, step)).chain(ones).collect()
        };
        if varied.is_empty() { Vec::new() } else { vec![with(1), with(2)] }
    }
}

impl Lifter<'_> {
    /// Notes the factors in a condition that is not linear.
    pub(super) fn note_windows(&mut self, cond: &Cond) {
        match cond {
            Cond::All(parts) | Cond::Any(parts) => parts.iter().for_each(|part| self.note_windows(part)),
            Cond::NonNegative(value) | Cond::Zero(value) => self.note_window(value),
        }
    }

    fn note_window(&mut self, value: &Int) {
        let mut terms = Vec::new();
        for (atom, _) in value.terms() {
            match *factors(atom) {
                [Atom::Var(Var::Counter(depth))] => terms.push((depth, None)),
                [Atom::Var(Var::Counter(depth)), Atom::Var(Var::Param(index))]
                | [Atom::Var(Var::Param(index)), Atom::Var(Var::Counter(depth))] => match self.symbols.params[index] {
                    // The guard must know it before it relies on any other test.
                    Definition::Value { value, signed: true } if self.region.slot(value).is_none() => {
                        terms.push((depth, Some(value)))
                    }
                    _ => return,
                },
                _ => {}
            }
        }
        terms.sort_by_key(|term| term.0);
        if let [(position, stride), (offset, dilation)] = terms[..]
            && offset > position
        {
            stride.into_iter().for_each(|value| _ = intern(&mut self.windows.strides, value));
            dilation.into_iter().for_each(|value| _ = intern(&mut self.windows.dilations, value));
        }
    }

    /// Puts the tests of the steps that were asked for ahead of all others.
    pub(super) fn test_steps(&mut self) {
        for (value, step) in self.lessons.steps.clone() {
            let holds = self.symbols.param(Definition::Value { value, signed: true }).equals(step);
            self.guard.tests.insert(0, Test { holds, at_first: Cond::TRUE, reason: Reason::Step });
        }
    }
}
