//! The changes to a host function that connect new code to it.

use inkwell::builder::Builder;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::{
    LLVMBuildFreeze, LLVMInsertIntoBuilder, LLVMSetCurrentDebugLocation2, LLVMSetOperand, LLVMSetSuccessor,
};
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::debug::Place;
use crate::ir::{Block, Value};

/// Sends the edges from `predecessors` through one new block, which ends in a jump to `block`.
pub fn split_predecessors(block: Block, predecessors: &[Block]) -> Block {
    // SAFETY: the blocks are live, and `Block` has the layout of LLVM's reference.
    let new = unsafe { tessel_split_predecessors(block.0, predecessors.as_ptr().cast(), predecessors.len()) };
    assert!(!new.is_null(), "these edges cannot be split");
    Block(new)
}

/// Builds a copy of an instruction with other operands, and with no flag or metadata that promises anything.
pub fn build_copy(builder: &Builder, original: Value, operands: &[Value]) -> Value {
    assert!(original.opcode().is_some() && operands.len() == original.operands().len(), "one value for each operand");
    // SAFETY: the original is an instruction, and its copy has as many operands.
    unsafe {
        let copy = tessel_plain_copy(original.0);
        operands.iter().zip(0..).for_each(|(operand, at)| LLVMSetOperand(copy, at, operand.0));
        LLVMInsertIntoBuilder(builder.as_mut_ptr(), copy);
        Value(copy)
    }
}

pub fn build_freeze(builder: &Builder, value: Value) -> Value {
    // SAFETY: the builder and the value are live.
    Value(unsafe { LLVMBuildFreeze(builder.as_mut_ptr(), value.0, c"".as_ptr()) })
}

/// Changes the target of a block's unconditional jump. Neither target may have phis.
pub fn redirect(block: Block, target: Block) {
    assert_eq!(block.successors().len(), 1, "a block with one successor");
    // SAFETY: the terminator has a successor 0.
    unsafe { LLVMSetSuccessor(block.terminator().0, 0, target.0) }
}

/// Makes what `builder` builds next stand at a place of the function that it builds in.
pub fn locate_at(builder: &Builder, place: Place) {
    // SAFETY: the builder is live, and a place is a DILocation.
    unsafe { LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), place.as_raw()) }
}

/// Makes `other` the value of the instruction `original` on the paths through `block`, by adding phis.
pub fn add_definition(original: Value, other: Value, block: Block) {
    assert!(original.opcode().is_some() && original.kind() == other.kind(), "an instruction and a value like it");
    // SAFETY: all three are live, and the original is an instruction.
    unsafe { tessel_add_definition(original.0, other.0, block.0) }
}

/// Adds a hint to the loop that has these latches.
pub fn add_loop_hint(latches: &[Block], name: &str) {
    let branches: Vec<_> = latches.iter().map(|latch| latch.terminator().0).collect();
    assert!(!branches.is_empty(), "a loop has a latch");
    // SAFETY: the branches are instructions, and both arrays come with their lengths.
    unsafe { tessel_add_loop_hint(branches.as_ptr(), branches.len(), name.as_ptr(), name.len()) }
}

/// Drops what a function and its callers claim about memory, freeing and synchronization.
pub fn forget_effects(function: FunctionValue) {
    // SAFETY: the function is live.
    unsafe { tessel_forget_effects(function.as_value_ref()) }
}

unsafe extern "C" {
    fn tessel_split_predecessors(
        block: LLVMBasicBlockRef,
        from: *const LLVMBasicBlockRef,
        count: usize,
    ) -> LLVMBasicBlockRef;
    fn tessel_plain_copy(original: LLVMValueRef) -> LLVMValueRef;
    fn tessel_add_definition(original: LLVMValueRef, other: LLVMValueRef, block: LLVMBasicBlockRef);
    fn tessel_add_loop_hint(branches: *const LLVMValueRef, count: usize, name: *const u8, length: usize);
    fn tessel_forget_effects(function: LLVMValueRef);
}
