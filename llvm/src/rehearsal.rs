//! What LLVM's later passes will make of a function, learned by running them on a copy.

use std::collections::HashMap;
use std::ffi::c_void;

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::AnalysisManager;
use crate::ir::{Block, Value};

/// By header.
pub type Loops = HashMap<Block, LoopFate>;
/// The instructions of which some copy does not round as the instruction itself suggests.
pub type Doubts = HashMap<Value, Doubt>;

#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct LoopFate {
    /// The iterations that the loop vectorizer puts into one vector, and the vectors into one step.
    pub lanes: u32,
    pub interleave: u32,
    /// How many operations the SLP vectorizer puts into one instruction, on average.
    pub packing: f32,
    /// It is an innermost loop with a branch in its body.
    pub branches: bool,
}

/// A liberty that the plain build takes in some copies of an instruction.
#[repr(u32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// A product is fused into a sum, or a multiply-add is split.
    Contraction = 1,
    /// A division becomes a product with a reciprocal.
    Reciprocal,
    /// A root or a power is estimated.
    Approximation,
    /// A function comes from a vector library.
    VectorLibrary,
}

/// Runs the vectorizers alone. Like [`doubts`], it leaves the function and its module as they were.
pub fn loops(function: FunctionValue, analyses: AnalysisManager) -> Loops {
    extern "C" fn take(loops: *mut c_void, header: LLVMBasicBlockRef, fate: &LoopFate) {
        // SAFETY: the shim hands back the address that it was given.
        unsafe { &mut *loops.cast::<Loops>() }.insert(Block(header), *fate);
    }
    let mut loops = Loops::new();
    // SAFETY: the function and the manager are live, and the map outlives the call.
    unsafe { tessel_rehearse_loops(function.as_value_ref(), analyses.as_raw(), (&raw mut loops).cast(), take) };
    loops
}

/// Runs all the passes that can change a rounding.
pub fn doubts(function: FunctionValue, analyses: AnalysisManager) -> Doubts {
    extern "C" fn take(doubts: *mut c_void, instruction: LLVMValueRef, doubt: Doubt) {
        // SAFETY: the shim hands back the address that it was given.
        unsafe { &mut *doubts.cast::<Doubts>() }.insert(Value(instruction), doubt);
    }
    let mut doubts = Doubts::new();
    // SAFETY: the function and the manager are live, and the map outlives the call.
    unsafe { tessel_rehearse_rounding(function.as_value_ref(), analyses.as_raw(), (&raw mut doubts).cast(), take) };
    doubts
}

/// Whether an instruction can be among the [`doubts`]. Most cannot, which spares their function the rehearsal.
pub fn may_round_otherwise(instruction: Value, analyses: AnalysisManager) -> bool {
    // SAFETY: the value and the manager are live.
    unsafe { tessel_may_round_otherwise(instruction.0, analyses.as_raw()) }
}

/// The operand of a sum or a difference that the back end would fuse into it, if nothing changed before then.
pub fn fused_operand(sum: Value) -> Option<u32> {
    // SAFETY: the value is live.
    u32::try_from(unsafe { tessel_fused_operand(sum.0) }).ok()
}

type TakeLoop = extern "C" fn(*mut c_void, LLVMBasicBlockRef, &LoopFate);
type TakeDoubt = extern "C" fn(*mut c_void, LLVMValueRef, Doubt);

unsafe extern "C" {
    fn tessel_rehearse_loops(function: LLVMValueRef, analyses: *mut c_void, sink: *mut c_void, take: TakeLoop);
    fn tessel_rehearse_rounding(function: LLVMValueRef, analyses: *mut c_void, sink: *mut c_void, take: TakeDoubt);
    fn tessel_may_round_otherwise(instruction: LLVMValueRef, analyses: *mut c_void) -> bool;
    fn tessel_fused_operand(sum: LLVMValueRef) -> i32;
}
