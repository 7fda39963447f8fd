//! The names by which steps call loops, and recipes functions.

use std::fmt::{self, Display, Formatter};

use tessel_model::StatementId;
use tessel_model::text::identifiers::statement_name;

/// What `split` appends to the names of the two halves.
pub(super) const HALVES: [&str; 2] = [".1", ".2"];

/// `i`, `i@12`, `@12`, `i@S1` or `i.tile`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoopName {
    /// Empty for any counter.
    pub counter: String,
    /// The loop over the tiles of that loop.
    pub is_tile: bool,
    pub place: Option<Place>,
}

/// What tells loops of one name apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Line(u32),
    Around(StatementId),
}

impl LoopName {
    pub(super) fn is_time_dimension(&self) -> bool {
        self.counter.strip_prefix('c').is_some_and(|dim| dim.parse::<u32>().is_ok())
    }

    /// Whether it covers a loop of this name. `i` covers the halves of `i`, and an inner `i`, which has a prime.
    pub(super) fn covers(&self, name: &str) -> bool {
        let mut wholes =
            std::iter::successors(Some(name), |name| HALVES.iter().find_map(|half| name.strip_suffix(half)));
        self.counter.is_empty()
            || wholes.any(|name| name == self.counter || name.trim_end_matches('\'') == self.counter)
    }
}

/// The name of a loop before it was split.
pub(super) fn whole(name: &str) -> &str {
    HALVES.iter().find_map(|half| name.strip_suffix(half)).map_or(name, whole)
}

impl Display for LoopName {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", self.counter, if self.is_tile { ".tile" } else { "" })?;
        match self.place {
            Some(Place::Line(line)) => write!(out, "@{line}"),
            Some(Place::Around(id)) => write!(out, "@{}", statement_name(id)),
            None => Ok(()),
        }
    }
}

/// A function's name with its scope, from its demangled name.
fn qualified(function: &str) -> &str {
    let name = function.split(['(', '<']).next().unwrap_or(function).trim_end();
    name.rsplit(' ').next().unwrap_or(name)
}

fn fortran_procedure(symbol: &str) -> Option<&str> {
    symbol.strip_prefix("_Q").and_then(|mangled| mangled.rsplit('P').next()).or(symbol.strip_suffix('_'))
}

/// The name under which the source defines a function, from its symbol or its demangled name.
pub fn short_name(function: &str) -> &str {
    fortran_procedure(function).unwrap_or_else(|| qualified(function).rsplit("::").next().unwrap_or(function))
}

/// Whether `name` means a function, which is given by its symbol, its demangled name or its name in the source.
pub(super) fn means(name: &str, function: &str) -> bool {
    qualified(function).strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
        || fortran_procedure(function).is_some_and(|procedure| procedure.eq_ignore_ascii_case(name))
}
