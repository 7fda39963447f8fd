//! Expressions and conditions as text, in isl's notation.

use std::fmt::{self, Display, Formatter};

use super::{Atom, Cond, Int, Var};

/// Displays an [`Int`] or a [`Cond`] with the given names for its variables.
pub struct Named<'a, T>(pub &'a T, pub &'a dyn Fn(Var) -> String);

impl Display for Var {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Counter(depth) => write!(out, "i{depth}"),
            Self::Param(index) => write!(out, "p{index}"),
            Self::Local(index) => write!(out, "v{index}"),
        }
    }
}

impl Display for Int {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Named(self, &|var| var.to_string()).fmt(out)
    }
}

impl Display for Cond {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Named(self, &|var| var.to_string()).fmt(out)
    }
}

impl Display for Named<'_, Int> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let mut terms: Vec<_> = self.0.terms().map(|(atom, factor)| (Some(atom), factor)).collect();
        terms.sort_by_key(|&(_, factor)| factor < 0);
        if self.0.constant() != 0 || terms.is_empty() {
            terms.push((None, self.0.constant()));
        }
        for (position, (atom, factor)) in terms.into_iter().enumerate() {
            out.write_str([["", "-"], [" + ", " - "]][usize::from(position > 0)][usize::from(factor < 0)])?;
            match (atom, factor.unsigned_abs()) {
                (None, size) => write!(out, "{size}")?,
                (Some(atom), 1) => Named(atom, self.1).fmt(out)?,
                (Some(atom), size) => write!(out, "{size}*{}", Named(atom, self.1))?,
            }
        }
        Ok(())
    }
}

impl Display for Named<'_, Atom> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let names = self.1;
        match self.0 {
            Atom::Var(var) => out.write_str(&names(*var)),
            Atom::Floor(value, divisor) => write!(out, "floor(({})/{divisor})", Named(&**value, names)),
            Atom::Min(values) => write!(out, "min({})", joined(values, ", ", names)),
            Atom::Max(values) => write!(out, "max({})", joined(values, ", ", names)),
            Atom::Select(parts) => {
                write!(out, "({} ? {} : {})", Named(&parts.0, names), Named(&parts.1, names), Named(&parts.2, names))
            }
            Atom::Product(factors) => out.write_str(&joined(factors, "*", names)),
        }
    }
}

impl Display for Named<'_, Cond> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0 {
            Cond::NonNegative(value) => compare(out, value, [">=", "<="], self.1),
            Cond::Zero(value) => compare(out, value, ["=", "="], self.1),
            Cond::All(parts) if parts.is_empty() => out.write_str("true"),
            Cond::Any(parts) if parts.is_empty() => out.write_str("false"),
            Cond::All(parts) => out.write_str(&joined(parts, " and ", self.1)),
            Cond::Any(parts) => write!(out, "({})", joined(parts, " or ", self.1)),
        }
    }
}

/// Prints `value` against zero, with each term on the side where it is positive.
fn compare(out: &mut Formatter, value: &Int, signs: [&str; 2], names: &dyn Fn(Var) -> String) -> fmt::Result {
    let left: Int =
        value.terms().filter(|term| term.1 > 0).map(|(atom, factor)| Int::from(atom.clone()) * factor).sum();
    if left.as_constant().is_some() {
        return write!(out, "{} {} {}", Named(&-value.without_constant(), names), signs[1], value.constant());
    }
    write!(out, "{} {} {}", Named(&left, names), signs[0], Named(&(left.clone() - value), names))
}

fn joined<T>(items: &[T], separator: &str, names: &dyn Fn(Var) -> String) -> String
where
    for<'a> Named<'a, T>: Display,
{
    items.iter().map(|item| Named(item, names).to_string()).collect::<Vec<_>>().join(separator)
}
