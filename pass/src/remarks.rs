//! One remark for each nest of the source, however many clones of it LLVM has made.

use std::cell::RefCell;

use inkwell::values::FunctionValue;
use tessel_llvm::debug::Place;
use tessel_llvm::remark::{self, Kind};

/// What became of one nest.
#[derive(Debug, Clone)]
pub struct Remark {
    pub kind: Kind,
    /// The remark's name in optimization records, such as `Optimized` or `NonAffineBound`.
    pub name: &'static str,
    /// The start of the nest's outermost loop.
    pub place: Option<Place>,
    pub message: String,
}

impl Remark {
    pub fn optimized(place: Option<Place>, message: String) -> Self {
        Self { kind: Kind::Passed, name: "Optimized", place, message }
    }

    /// `reason` names the obstacle and its cure.
    pub fn missed(place: Option<Place>, name: &'static str, reason: impl std::fmt::Display) -> Self {
        Self { kind: Kind::Missed, name, place, message: format!("not optimized: {reason}") }
    }

    pub fn internal_error(place: Option<Place>, panic: &str) -> Self {
        Self::missed(place, "InternalError", format!("Tessel failed ({panic}); please report this as a bug"))
    }
}

thread_local! {
    /// A module's pipeline runs on one thread.
    static PENDING: RefCell<Vec<(String, Remark)>> = const { RefCell::new(Vec::new()) };
}

/// Holds a remark until the end of the module.
pub fn report(function: FunctionValue, remark: Remark) {
    tracing::info!(line = remark.place.map(Place::line), "{}", remark.message);
    PENDING.with_borrow_mut(|pending| pending.push((function.get_name().to_string_lossy().into_owned(), remark)));
}

/// Emits what is held. `find` gives the function of a name, or any other if that one is gone.
pub fn flush<'ctx>(find: impl Fn(&str) -> Option<FunctionValue<'ctx>>) {
    for (name, remark) in PENDING.take() {
        if let Some(function) = find(&name) {
            remark::emit(function, remark.kind, remark.place, remark.name, &remark.message);
        }
    }
}
