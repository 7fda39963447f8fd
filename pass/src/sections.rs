//! Replaces the calls of flang's run-time library that assign one array section to another.

use inkwell::values::FunctionValue;
use tessel_codegen::{platform, sections};

use crate::remarks::{self, Remark};
use crate::settings;

/// Says whether there was any.
pub fn replace(function: FunctionValue) -> bool {
    let mut calls = sections::assignments(function);
    let is_allowed = || platform::objection(function).is_none() && tessel_scop::objection(function).is_none();
    calls.retain(|_| is_allowed() && settings::current().admits_another_scop());
    for &call in &calls {
        sections::replace(function, call);
        let message = "copies the section in place, row by row, unless the two overlap with different strides";
        remarks::report(function, Remark::optimized(call.place(), message.into()));
    }
    !calls.is_empty()
}
