//! What LLVM's later passes will make of a function, learned by running them on a copy.

use std::collections::HashMap;
use std::ffi::c_void;

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::AnalysisManager;
use crate::ir::{Block, Value};

#[derive(Default)]
pub struct Rehearsal {
    /// By header.
    pub loops: HashMap<Block, LoopFate>,
    /// The instructions of which some copy does not round as the instruction itself suggests.
    pub doubts: HashMap<Value, Doubt>,
}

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

impl Rehearsal {
    /// Leaves the function and its module as they were.
    pub fn of(function: FunctionValue, analyses: AnalysisManager) -> Self {
        let mut rehearsal = Self::default();
        let sink = Sink { rehearsal: &raw mut rehearsal, take_loop, take_doubt };
        // SAFETY: the function and the manager are live, and the sink outlives the call.
        unsafe { tessel_rehearse(function.as_value_ref(), analyses.as_raw(), &sink) };
        rehearsal
    }
}

/// The operand of a sum or a difference that the back end would fuse into it, if nothing changed before then.
pub fn fused_operand(sum: Value) -> Option<u32> {
    // SAFETY: the value is live.
    u32::try_from(unsafe { tessel_fused_operand(sum.0) }).ok()
}

#[repr(C)]
struct Sink {
    rehearsal: *mut Rehearsal,
    take_loop: extern "C" fn(&mut Rehearsal, LLVMBasicBlockRef, &LoopFate),
    take_doubt: extern "C" fn(&mut Rehearsal, LLVMValueRef, Doubt),
}

extern "C" fn take_loop(rehearsal: &mut Rehearsal, header: LLVMBasicBlockRef, fate: &LoopFate) {
    rehearsal.loops.insert(Block(header), *fate);
}

extern "C" fn take_doubt(rehearsal: &mut Rehearsal, instruction: LLVMValueRef, doubt: Doubt) {
    rehearsal.doubts.insert(Value(instruction), doubt);
}

#[expect(improper_ctypes, reason = "the shim only hands the rehearsal's address back")]
unsafe extern "C" {
    fn tessel_rehearse(function: LLVMValueRef, analyses: *mut c_void, sink: *const Sink);
    fn tessel_fused_operand(sum: LLVMValueRef) -> i32;
}
