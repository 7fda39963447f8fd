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
    pub fused_multiply_add: bool,
    /// The back end fuses products into sums whatever their flags say, as under clang's `-ffp-contract=fast`.
    pub fuses_unflagged: bool,
    /// The back end fuses each `fmuladd`, but the loop vectorizer may split one that adds to a sum, as on AArch64.
    pub splits_ordered_sums: bool,
    /// Floats are computed in wider registers, and rounded where they happen to be stored, as on the x87.
    pub excess_precision: bool,
    /// As NEON does on 32-bit ARM.
    pub vectors_flush_subnormals: bool,
    /// The widest vectors in which x86 sums the products of unsigned and signed bytes, and Arm those of signed ones.
    pub mixed_dot_bytes: u32,
    pub signed_dot_bytes: u32,
}

/// An integer or floating-point type.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Scalar {
    pub bits: u32,
    pub is_float: bool,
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

/// LLVM's name of the CPU that a function is tuned for.
pub fn cpu(function: FunctionValue) -> String {
    let mut length = 0;
    // SAFETY: the function is live, and the shim gives that many bytes, which last as long.
    let name = unsafe { std::slice::from_raw_parts(tessel_cpu(function.as_value_ref(), &mut length), length) };
    String::from_utf8_lossy(name).into_owned()
}

/// What LLVM expects a binary operator, a cast or an intrinsic to cost, in simple instructions.
pub fn operation_cost(
    function: FunctionValue,
    analyses: AnalysisManager,
    name: &str,
    [result, operand]: [Scalar; 2],
    lanes: usize,
) -> Option<u32> {
    let (function, analyses) = (function.as_value_ref(), analyses.as_raw());
    // SAFETY: the function and the manager are live, and the name comes with its length.
    let cost =
        unsafe { tessel_operation_cost(function, analyses, name.as_ptr(), name.len(), result, operand, lanes as u32) };
    cost.try_into().ok()
}

/// The most lanes for which the user's vector library has a function, such as `llvm.exp.f64` or `erff`.
pub fn library_lanes(function: FunctionValue, analyses: AnalysisManager, name: &str) -> Option<usize> {
    // SAFETY: as above.
    let lanes = unsafe { tessel_library_lanes(function.as_value_ref(), analyses.as_raw(), name.as_ptr(), name.len()) };
    (lanes > 0).then_some(lanes as usize)
}

unsafe extern "C" {
    fn tessel_target(function: LLVMValueRef, analyses: *mut c_void, target: *mut Target);
    fn tessel_cpu(function: LLVMValueRef, length: *mut usize) -> *const u8;
    fn tessel_operation_cost(
        function: LLVMValueRef,
        analyses: *mut c_void,
        name: *const u8,
        length: usize,
        result: Scalar,
        operand: Scalar,
        lanes: u32,
    ) -> i32;
    fn tessel_library_lanes(function: LLVMValueRef, analyses: *mut c_void, name: *const u8, length: usize) -> u32;
}
