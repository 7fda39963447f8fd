//! What generated code needs to know of the C library.

use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;
use tessel_llvm::plugin::module_of;

/// Whether a function may call `malloc`. `-ffreestanding` and `-fno-builtin` rule that out.
pub fn has_heap(function: FunctionValue) -> bool {
    function.get_string_attribute(AttributeLoc::Function, "no-builtins").is_none()
}

/// The function that gives the address of this thread's `errno`.
pub fn errno_getter(function: FunctionValue) -> &'static str {
    let triple = module_of(function).get_triple();
    let runs_on = |system: &str| triple.as_str().to_string_lossy().contains(system);
    match () {
        () if runs_on("apple") || runs_on("freebsd") => "__error",
        () if runs_on("android") || runs_on("netbsd") || runs_on("openbsd") => "__errno",
        () if runs_on("windows") => "_errno",
        () => "__errno_location",
    }
}
