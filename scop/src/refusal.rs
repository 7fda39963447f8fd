//! Why a nest stays as it is, in the user's terms.

use std::fmt;

use tessel_llvm::debug::Place;
use tessel_llvm::ir::{Block, Value};

use crate::limits::{LEAST_ITERATIONS, Limit};

/// An obstacle, and where it stands.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub obstacle: Obstacle,
    pub place: Option<Place>,
    /// The block at which to cut a chain.
    pub block: Option<Block>,
    /// The array from which a bound or a subscript is read, where it has a name.
    pub source: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it calls {0}, which may have side effects; move the call out of the nest")]
    Call(String),
    #[error("it calls through a pointer or runs assembly; move that out of the nest")]
    IndirectCall,
    #[error("it uses errno between calls that set it; test errno after the nest")]
    Errno,
    #[error("a volatile or atomic access must keep its order; move it out of the nest")]
    OrderedAccess,
    #[error("it allocates stack space or handles an exception; move that out of the nest")]
    SideEffect,
    #[error("it computes with the type {0}; use float, double or integers of up to 64 bits")]
    Type(String),
    #[error("it uses the operation `{0}`, which has no element-wise form; move it out of the nest")]
    Operation(String),
    #[error("it stores a pointer or computes with one; use indices, or set the pointers before the nest")]
    PointerValue,
    #[error("a loop's bound {0}{cure}", cure = .0.cure("use a counter with a fixed step, and compute the bound before the nest"))]
    Bound(Cause),
    #[error("a subscript {0}{cure}", cure = .0.cure("use sums of counters times values that the nest does not change"))]
    Subscript(Cause),
    #[error("it can be left early, depending on the data; test the data before or after the nest")]
    EarlyExit,
    #[error("it jumps into or across loops; use only if, for and continue")]
    ControlFlow,
    #[error("a local array's scope crosses the nest's edge; declare it outside all the loops")]
    Lifetime,
    #[error("it allocates or frees memory that outlives an iteration; do that before or after the nest")]
    Allocation,
    #[error("a subscript of {0} runs past the end of its row; index the array in one shape throughout")]
    RowOverflow(String),
    #[error("{0} is accessed in pieces that overlap in part; use one element type and aligned offsets")]
    MixedWidths(String),
    #[error("the run-time test that {0} could never pass; remove the case that breaks it from the nest")]
    NeverHolds(String),
    #[error("a pragma says how to compile it ({0}); remove the pragma to let Tessel choose")]
    Pragma(String),
    #[error("its function is annotated with \"tessel_off\"")]
    OptedOut,
    #[error("its function {0}")]
    Function(&'static str),
    #[error("a single loop is left to LLVM's vectorizer")]
    SingleLoop,
    #[error("it runs fewer than {LEAST_ITERATIONS} iterations, too few to gain from")]
    TooSmall,
    #[error("it writes no array, so there is nothing to reorder")]
    NoEffect,
    #[error("it has more than {} {}; split it into smaller nests", .0.most, .0.what)]
    Limit(Limit),
    #[error("it comes after the last SCoP that -tessel-limit allows")]
    Bisection,
    #[error("{0}")]
    Emission(String),
    #[error("{0}")]
    Analysis(#[from] tessel_model::Error),
}

/// Why an integer is not affine in the counters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("depends on data that the nest loads or may overwrite")]
    Loaded,
    #[error("multiplies or divides by a counter")]
    Product,
    #[error("depends on a variable that does not advance by a fixed step")]
    Carried,
    #[error("starts from a pointer that changes within the nest")]
    Pointer,
    #[error("has a constant that is too large")]
    Large,
    #[error("scatters the counters by large factors or a large modulus")]
    Scattered,
    #[error("is not linear in the counters")]
    Nonlinear,
}

impl Cause {
    /// A lookup or a hash is what its author meant, and has no other spelling.
    fn cure(self, words: &str) -> String {
        if matches!(self, Self::Loaded | Self::Scattered) { String::new() } else { format!("; {words}") }
    }
}

impl Obstacle {
    /// The name of the remark in optimization records.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Call(_) | Self::Allocation => "Call",
            Self::IndirectCall => "IndirectCall",
            Self::OrderedAccess => "OrderedAccess",
            Self::SideEffect => "SideEffect",
            Self::Type(_) => "Type",
            Self::Operation(_) => "Operation",
            Self::PointerValue => "PointerValue",
            Self::Bound(_) => "NonAffineBound",
            Self::Subscript(_) => "NonAffineSubscript",
            Self::EarlyExit => "EarlyExit",
            Self::ControlFlow => "ControlFlow",
            Self::Lifetime => "Lifetime",
            Self::RowOverflow(_) => "RowOverflow",
            Self::MixedWidths(_) => "MixedWidths",
            Self::NeverHolds(_) => "GuardNeverHolds",
            Self::Pragma(_) => "Pragma",
            Self::OptedOut => "OptedOut",
            Self::Function(_) => "Function",
            Self::SingleLoop => "SingleLoop",
            Self::TooSmall => "TooSmall",
            Self::NoEffect => "NoEffect",
            Self::Errno => "Errno",
            Self::Bisection => "Bisection",
            Self::Emission(_) => "Emission",
            Self::Limit(_) | Self::Analysis(tessel_model::Error::Limit { .. }) => "Limit",
            Self::Analysis(tessel_model::Error::Budget) => "Budget",
            Self::Analysis(tessel_model::Error::NoGain(_)) => "NoGain",
            Self::Analysis(tessel_model::Error::Refused(_)) => "Schedule",
            Self::Analysis(tessel_model::Error::OtherBits(_)) => "OtherBits",
            Self::Analysis(_) => "Analysis",
        }
    }

    /// Whether it is something that one instruction does, so that the rest of the nest might be modelled without it.
    pub(crate) fn is_local(&self) -> bool {
        use Obstacle::*;
        matches!(
            self,
            Call(_)
                | IndirectCall
                | Errno
                | OrderedAccess
                | SideEffect
                | Type(_)
                | Operation(_)
                | PointerValue
                | Bound(_)
                | Subscript(_)
                | EarlyExit
                | Lifetime
                | Allocation
                | MixedWidths(_)
        )
    }

    pub(crate) fn at(self, value: Value) -> Refusal {
        Refusal { obstacle: self, place: value.place(), block: value.block(), source: None }
    }
}

impl<T: Into<Obstacle>> From<T> for Refusal {
    fn from(obstacle: T) -> Self {
        Self { obstacle: obstacle.into(), place: None, block: None, source: None }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = self.place.and_then(Place::in_user_code) {
            write!(out, "at line {}, ", place.line())?;
        }
        match (&self.obstacle, &self.source) {
            (Obstacle::Bound(Cause::Loaded), Some(array)) => write!(out, "a loop's bound is read from '{array}'")?,
            (Obstacle::Subscript(Cause::Loaded), Some(array)) => write!(out, "a subscript is read from '{array}'")?,
            _ => self.obstacle.fmt(out)?,
        }
        if self.obstacle == Obstacle::Analysis(tessel_model::Error::Budget) {
            out.write_str("; split it into smaller nests")?;
        }
        Ok(())
    }
}
