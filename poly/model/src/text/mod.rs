//! The model as text: `Display` and `FromStr` for [`Scop`](crate::Scop).
//!
//! ```
//! let scop: tessel_model::Scop = "
//!     scop 1
//!     params n;
//!     context n >= 1;
//!     input f64 alpha;
//!     array f64 A[][n], x[], y[];
//!     temporary f64 sum;
//!     for i: 0 <= i < n {
//!         sum = 0.0;
//!         for j: 0 <= j <= i {
//!             sum = fmuladd(A[i][j], x[j], sum) where j % 2 = 0;
//!         }
//!         y[i] = alpha * sum if sum > 0.0;  # a data-dependent predicate
//!     }"
//! .parse()?;
//! assert_eq!(scop.statements.len(), 3);
//! # Ok::<(), tessel_model::text::ParseError>(())
//! ```
//!
//! `docs/model.md` is the reference. Text that was printed parses back to the same model, but for the
//! numbers of loops, the order of a domain's constraints, and a prime on each name that was taken.

pub mod identifiers;

mod file;
mod names;
mod operators;
mod parse;
mod print;
mod syntax;
mod tokens;
mod values;

pub use file::{decode, read_file};
pub use names::Names;
pub use print::expr_to_string;
pub use syntax::parse_int;

use crate::Location;

/// The number after `scop` on the first line.
pub const VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {message}", location.line, location.column)]
pub struct ParseError {
    pub location: Location,
    pub message: String,
}

type Parsed<T> = Result<T, ParseError>;

fn fail<T>(location: Location, message: impl Into<String>) -> Parsed<T> {
    Err(ParseError { location, message: message.into() })
}
