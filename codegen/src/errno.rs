//! `errno`, for the few calls of a library that new code makes.

use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Emitter, Touch, Val};

use crate::platform::{BSDS, Triple};

/// The address of this thread's `errno`.
pub(crate) fn errno(ir: &Emitter) -> Val {
    ir.call_c(getter(ir.function()), ir.pointer(), &[], 0)
}

/// Emits a call of a library that the source does not make, and that must therefore leave no trace in `errno`.
pub(crate) fn keeping_errno(ir: &Emitter, call: impl FnOnce() -> Val) -> Val {
    let (errno, touch) = (errno(ir), Touch { align: 4, scopes: None });
    let before = ir.load_volatile(ir.int(32), errno, touch);
    let result = call();
    ir.store_volatile(before, errno, touch);
    result
}

/// The function that gives the address of this thread's `errno`.
fn getter(host: FunctionValue) -> &'static str {
    let triple = Triple::of(host);
    match () {
        () if triple.runs_on(&["android", "netbsd", "openbsd"]) => "__errno",
        () if triple.runs_on(&BSDS) => "__error",
        () if triple.runs_on(&["windows"]) => "_errno",
        () => "__errno_location",
    }
}
