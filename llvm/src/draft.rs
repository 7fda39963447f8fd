//! A function with some of its calls inlined, for as long as it takes to see whether that is of use.

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::LLVMValueRef;

use crate::ir::Value;
use crate::plugin::module_of;

/// While it lives, the host has copies of its blocks, and every handle to the original ones is useless.
pub struct Draft<'ctx> {
    host: FunctionValue<'ctx>,
    original: LLVMValueRef,
    keep: bool,
}

impl<'ctx> Draft<'ctx> {
    pub fn new(host: FunctionValue<'ctx>, calls: &[Value]) -> Self {
        assert!(calls.iter().all(|&call| may_inline(call)), "calls that may be inlined");
        let body = |call: &Value| unvectorized(call.callee().expect("a direct call")).as_value_ref();
        let (bodies, calls): (Vec<_>, Vec<_>) = calls.iter().map(|call| (body(call), call.0)).unzip();
        // SAFETY: the calls are the host's, each body has its callee's type, and both arrays come with their length.
        let original = unsafe { tessel_begin_draft(host.as_value_ref(), calls.as_ptr(), bodies.as_ptr(), calls.len()) };
        Self { host, original, keep: true }
    }

    /// Gives the host its original blocks back. Otherwise it keeps the copies.
    pub fn discard(mut self) {
        self.keep = false;
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // SAFETY: `original` came from `tessel_begin_draft` for this host, and is not used again.
        unsafe { tessel_end_draft(self.host.as_value_ref(), self.original, self.keep) }
    }
}

/// Whether an instruction calls a function of this module that nothing can replace, and that suits its caller.
pub fn may_inline(call: Value) -> bool {
    // SAFETY: the value is live, and the shim checks its class.
    unsafe { tessel_may_inline(call.0) }
}

fn copy_name(function: FunctionValue) -> String {
    format!("{}.tessel.plain", function.get_name().to_string_lossy())
}

/// Keeps a function as it is now for the callers whose turn comes later, when LLVM has vectorized it.
pub fn keep_unvectorized(function: FunctionValue) {
    let name = copy_name(function);
    // SAFETY: the function is live, and the name comes with its length.
    unsafe { tessel_keep_copy(function.as_value_ref(), name.as_ptr(), name.len()) }
}

/// What [`keep_unvectorized`] has kept of a function, or else the function.
pub fn unvectorized(function: FunctionValue<'_>) -> FunctionValue<'_> {
    let copy = module_of(function).get_function(&copy_name(function));
    copy.filter(|copy| copy.get_type() == function.get_type() && copy.count_basic_blocks() > 0).unwrap_or(function)
}

unsafe extern "C" {
    fn tessel_begin_draft(
        host: LLVMValueRef,
        calls: *const LLVMValueRef,
        bodies: *const LLVMValueRef,
        count: usize,
    ) -> LLVMValueRef;
    fn tessel_end_draft(host: LLVMValueRef, original: LLVMValueRef, keep: bool);
    fn tessel_may_inline(call: LLVMValueRef) -> bool;
    fn tessel_keep_copy(function: LLVMValueRef, name: *const u8, length: usize);
}
