//! Polynomial loop recognition in traces, after Alain Ketterlin's paper of that name (IMPACT 2025).
//!
//! A [`read::Reader`] turns text into [`Entry`] values, a [`Recognizer`] folds them into [`Item`]s, and
//! [`Item::expand`] gives the entries back. All arithmetic is exact, on 128 bits, and checked.

mod cursor;
mod entry;
mod item;
pub mod json;
pub mod notation;
mod polynomial;
pub mod read;
mod recognize;
mod size;

pub use entry::{Entry, Field, Radix};
pub use item::{Item, Loop, Val};
pub use polynomial::{Monomial, Overflow, Polynomial};
pub use recognize::{Recognizer, Search, recognize};

/// The deepest nest. A recognizer leaves deeper repetition unrolled.
pub const MAX_DEPTH: usize = 16;
/// The highest power of one counter.
pub const MAX_DEGREE: usize = 15;
/// The most fields in an entry.
pub const MAX_FIELDS: usize = 64;
/// The longest line of a trace, in bytes.
pub const MAX_LINE: usize = 16 << 10;
