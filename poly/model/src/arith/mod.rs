//! Integer expressions and conditions as plain data: the one language of subscripts, domains,
//! loop bounds and guards. Values are mathematical integers; nothing here wraps.

mod cond;
mod counters;
mod int;
mod print;

pub use cond::Cond;
pub use counters::{counter_value, main_counter, range_of};
pub use int::{Atom, Int};
pub use print::Named;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    /// The counter of a statement's loop at this depth. A set dimension in isl.
    Counter(usize),
    /// An index into [`crate::Scop::params`]. The parameter `p<n>` in isl.
    Param(usize),
    /// A variable that a plan defines. The parameter `v<n>` in isl.
    Local(usize),
}

/// Gives the new value of a variable, or `None` to keep it.
pub type Substitution<'a> = &'a dyn Fn(Var) -> Option<Int>;
