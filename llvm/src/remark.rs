//! LLVM's channel for remarks, warnings and errors.

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

use crate::debug::Place;

/// Shown by `-Rpass`, `-Rpass-missed` and `-Rpass-analysis`.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Passed,
    Missed,
    Analysis,
}

/// Whether anybody reads Tessel's remarks.
pub fn wanted(function: FunctionValue) -> bool {
    // SAFETY: the function is live.
    unsafe { tessel_remarks_wanted(function.as_value_ref()) }
}

/// `name` identifies the remark in optimization records. With no place, it stands at the function's line.
pub fn emit(function: FunctionValue, kind: Kind, place: Option<Place>, name: &str, message: &str) {
    assert!(function.count_basic_blocks() > 0, "a remark needs a function with a body");
    let place = place.map_or(std::ptr::null_mut(), Place::as_raw);
    // SAFETY: the function has an entry block, the place is null or a DILocation, and the strings come with lengths.
    unsafe {
        tessel_remark(function.as_value_ref(), kind, place, name.as_ptr(), name.len(), message.as_ptr(), message.len());
    }
}

/// Fails the compilation: for a mistake in what the user asked of Tessel.
pub fn error(function: FunctionValue, message: &str) {
    diagnose(function, true, message);
}

pub fn warning(function: FunctionValue, message: &str) {
    diagnose(function, false, message);
}

fn diagnose(function: FunctionValue, is_error: bool, message: &str) {
    // SAFETY: the function is live, and the string comes with its length.
    unsafe { tessel_diagnose(function.as_value_ref(), is_error, message.as_ptr(), message.len()) }
}

unsafe extern "C" {
    fn tessel_remarks_wanted(function: LLVMValueRef) -> bool;
    fn tessel_remark(
        function: LLVMValueRef,
        kind: Kind,
        place: LLVMMetadataRef,
        name: *const u8,
        name_length: usize,
        message: *const u8,
        length: usize,
    );
    fn tessel_diagnose(function: LLVMValueRef, is_error: bool, message: *const u8, length: usize);
}
