//! Looks into the helpers that a nest calls. They are inlined into a draft of the function, which stays only if some
//! nest of it is optimized.

use inkwell::values::FunctionValue;
use tessel_llvm::draft::{self, Draft};
use tessel_llvm::ir::Value;
use tessel_scop::{Helper, helper_calls};

/// Runs `optimize`, which says whether it has changed the function, with the helpers inlined.
pub fn through(function: FunctionValue, optimize: impl FnOnce() -> bool) -> bool {
    let calls = helper_calls(function);
    if calls.is_empty() {
        return optimize();
    }
    let draft = Draft::new(function, &calls);
    if !optimize() {
        draft.discard();
    }
    // Either way the host's analyses may have seen blocks that are gone.
    true
}

/// Keeps a helper's loops from LLVM's vectorizer, for the callers that come later in the pipeline.
pub fn keep(function: FunctionValue) {
    if Value::of(function).callers().any(draft::may_inline) && Helper::of(function).is_some_and(|own| own.has_loops) {
        draft::keep_unvectorized(function);
    }
}
