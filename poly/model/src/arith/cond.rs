//! Conditions on integer expressions.

use std::ops::{BitAnd, BitOr, Not};

use super::{Int, Substitution, Var};

/// Build one with [`Int::at_least`] and its kin, `&`, `|` and `!`: they fold and flatten.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    NonNegative(Int),
    Zero(Int),
    /// The parts are tested in order, and testing stops at the first that decides.
    All(Vec<Cond>),
    Any(Vec<Cond>),
}

impl Cond {
    pub const TRUE: Cond = Cond::All(Vec::new());
    pub const FALSE: Cond = Cond::Any(Vec::new());

    pub fn non_negative(value: Int) -> Self {
        value.as_constant().map_or(Self::NonNegative(value), |constant| (constant >= 0).into())
    }

    pub fn zero(value: Int) -> Self {
        value.as_constant().map_or(Self::Zero(value), |constant| (constant == 0).into())
    }

    pub fn all(parts: impl IntoIterator<Item = Cond>) -> Self {
        Self::join(parts.into_iter().flat_map(Self::into_conjuncts), Self::FALSE, Self::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Cond>) -> Self {
        Self::join(parts.into_iter().flat_map(Self::into_disjuncts), Self::TRUE, Self::Any)
    }

    fn join(parts: impl Iterator<Item = Cond>, decisive: Cond, wrap: fn(Vec<Cond>) -> Cond) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            if part == decisive {
                return decisive;
            }
            if !kept.contains(&part) {
                kept.push(part);
            }
        }
        if kept.len() == 1 { kept.remove(0) } else { wrap(kept) }
    }

    pub fn into_conjuncts(self) -> Vec<Cond> {
        if let Self::All(parts) = self { parts } else { vec![self] }
    }

    pub fn into_disjuncts(self) -> Vec<Cond> {
        if let Self::Any(parts) = self { parts } else { vec![self] }
    }

    pub fn as_constant(&self) -> Option<bool> {
        match self {
            Self::All(parts) if parts.is_empty() => Some(true),
            Self::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    /// The expressions that are non-negative exactly where this holds, if it is a conjunction of linear constraints.
    pub fn inequalities(&self) -> Option<Vec<Int>> {
        match self {
            Self::NonNegative(value) if value.is_linear() => Some(vec![value.clone()]),
            Self::Zero(value) if value.is_linear() => Some(vec![value.clone(), -value.clone()]),
            Self::All(parts) => Some(parts.iter().map(Self::inequalities).collect::<Option<Vec<_>>>()?.concat()),
            _ => None,
        }
    }

    /// Rewrites the expression of each constraint.
    pub fn map(&self, change: &dyn Fn(&Int) -> Int) -> Self {
        match self {
            Self::NonNegative(value) => Self::non_negative(change(value)),
            Self::Zero(value) => Self::zero(change(value)),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map(change))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map(change))),
        }
    }

    pub fn substitute(&self, with: Substitution) -> Self {
        self.map(&|value| value.substitute(with))
    }

    pub fn visit_vars(&self, visit: &mut dyn FnMut(Var)) {
        match self {
            Self::NonNegative(value) | Self::Zero(value) => value.visit_vars(visit),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.visit_vars(visit)),
        }
    }

    pub fn mentions(&self, test: &dyn Fn(Var) -> bool) -> bool {
        let mut found = false;
        self.visit_vars(&mut |var| found |= test(var));
        found
    }

    pub fn holds(&self, value: &dyn Fn(Var) -> i64) -> bool {
        match self {
            Self::NonNegative(inner) => inner.eval(value) >= 0,
            Self::Zero(inner) => inner.eval(value) == 0,
            Self::All(parts) => parts.iter().all(|part| part.holds(value)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(value)),
        }
    }
}

impl From<bool> for Cond {
    fn from(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

impl BitAnd for Cond {
    type Output = Cond;

    fn bitand(self, other: Cond) -> Cond {
        Self::all([self, other])
    }
}

impl BitOr for Cond {
    type Output = Cond;

    fn bitor(self, other: Cond) -> Cond {
        Self::any([self, other])
    }
}

impl Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        match self {
            Self::NonNegative(value) => value.below(0),
            Self::Zero(value) => value.clone().below(0) | value.above(0),
            Self::All(parts) => Self::any(parts.into_iter().map(Not::not)),
            Self::Any(parts) => Self::all(parts.into_iter().map(Not::not)),
        }
    }
}
