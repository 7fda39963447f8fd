//! What LLVM knows of a function's target.

use std::ffi::c_void;

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::LLVMValueRef;

use crate::AnalysisManager;

/// A size of 0 means that the target does not say.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Target {
    pub vector_bytes: u32,
    /// The width that LLVM's own vectorizer uses.
    pub preferred_vector_bytes: u32,
    pub vector_registers: u32,
    pub l1_bytes: u32,
    pub l2_bytes: u32,
    pub fused_multiply_add: bool,
}

impl Target {
    /// Follows the function's own CPU and features.
    pub fn of(function: FunctionValue, analyses: AnalysisManager) -> Self {
        let mut target = Self::default();
        // SAFETY: the function and the manager are live, and the shim's struct has this layout.
        unsafe { tessel_target(function.as_value_ref(), analyses.as_raw(), &mut target) };
        target
    }
}

unsafe extern "C" {
    fn tessel_target(function: LLVMValueRef, analyses: *mut c_void, target: *mut Target);
}
