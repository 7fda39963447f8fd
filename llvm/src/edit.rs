//! The changes to a host function and its module that connect new code to them.

use std::ffi::{CStr, c_char};

use inkwell::attributes::Attribute;
use inkwell::builder::Builder;
use inkwell::values::{AsValueRef, CallSiteValue, FunctionValue, GlobalValue};
use llvm_sys::core::{
    LLVMBuildFreeze, LLVMDisposeMessage, LLVMInsertIntoBuilder, LLVMSetCurrentDebugLocation2, LLVMSetOperand,
    LLVMSetSuccessor,
};
use llvm_sys::prelude::{LLVMAttributeRef, LLVMBasicBlockRef, LLVMValueRef};

use crate::debug::Place;
use crate::ir::{Block, Value};

/// Whether [`split_predecessors`] can. It cannot part the computed jumps to one label, or the edges to a handler.
pub fn can_split_predecessors(block: Block, predecessors: &[Block]) -> bool {
    // SAFETY: the blocks are live, and `Block` has the layout of LLVM's reference.
    unsafe { tessel_can_split_predecessors(block.0, predecessors.as_ptr().cast(), predecessors.len()) }
}

/// Sends the edges from `predecessors` through one new block, which ends in a jump to `block`.
pub fn split_predecessors(block: Block, predecessors: &[Block]) -> Block {
    assert!(can_split_predecessors(block, predecessors), "these edges cannot be split");
    // SAFETY: the blocks are live, and `Block` has the layout of LLVM's reference.
    Block(unsafe { tessel_split_predecessors(block.0, predecessors.as_ptr().cast(), predecessors.len()) })
}

/// Replaces a call that has no uses yet with one that belongs to the same handler of exceptions as `block`.
///
/// On Windows and in WebAssembly, LLVM deletes a call in a handler unless the call names that handler.
pub fn join_funclet(call: CallSiteValue<'_>, block: Block) -> CallSiteValue<'_> {
    assert!(Value::of(call).users().next().is_none(), "a call without uses");
    // SAFETY: the call and the block are live, and the shim gives a call.
    unsafe { CallSiteValue::new(tessel_join_funclet(call.as_value_ref(), block.0)) }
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

/// Turns a block's 64-bit divisions into loops, where a 32-bit target would call its compiler's library.
pub fn expand_wide_divisions(block: Block) {
    // SAFETY: the block is live.
    unsafe { tessel_expand_wide_divisions(block.0) }
}

/// Puts a finished function's stack slots into SSA form, where it only loads and stores them.
pub fn promote_variables(function: FunctionValue) {
    assert!(function.count_basic_blocks() > 0, "a function with a body");
    // SAFETY: the function is live and has an entry block.
    unsafe { tessel_promote_variables(function.as_value_ref()) }
}

/// Gives a function the section, the partition and the alignment of another.
pub fn place_like(function: FunctionValue, model: FunctionValue) {
    // SAFETY: both functions are live.
    unsafe { tessel_place_like(function.as_value_ref(), model.as_value_ref()) }
}

/// Tells LLVM that an internal function may get more callers than it sees.
pub fn keep_intact(function: FunctionValue) {
    // SAFETY: the function is live and in a module.
    unsafe { tessel_keep_intact(function.as_value_ref()) }
}

/// Renames the user's static function or variable of this name, if the module of `function` has one. The name then
/// stands for the library's symbol.
pub fn vacate(function: FunctionValue, name: &str) {
    // SAFETY: the function is live and in a module, and the name comes with its length.
    unsafe { tessel_vacate(function.as_value_ref(), name.as_ptr(), name.len()) }
}

/// Writable zeros in the module of `function`, of which an executable or a shared library keeps one copy.
pub fn shared_zeros<'ctx>(function: FunctionValue<'ctx>, name: &str, bytes: u64, align: u32) -> GlobalValue<'ctx> {
    assert!(align.is_power_of_two(), "an alignment");
    // SAFETY: the function is live and in a module, the name comes with its length, and the shim gives a global.
    unsafe { GlobalValue::new(tessel_shared_zeros(function.as_value_ref(), name.as_ptr(), name.len(), bytes, align)) }
}

/// Makes the host compiler ready for inline assembly in the module of `function`, and says whether it is.
pub fn load_assembler(function: FunctionValue) -> bool {
    // SAFETY: the function is live and in a module.
    unsafe { tessel_load_assembler(function.as_value_ref()) }
}

/// An attribute as the IR spells it.
pub fn spell_attribute(attribute: Attribute) -> String {
    // SAFETY: the attribute is live, and the shim hands over a C string.
    unsafe {
        let text = tessel_spell_attribute(attribute.as_mut_ptr());
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        LLVMDisposeMessage(text);
        copy
    }
}

unsafe extern "C" {
    fn tessel_can_split_predecessors(block: LLVMBasicBlockRef, from: *const LLVMBasicBlockRef, count: usize) -> bool;
    fn tessel_join_funclet(call: LLVMValueRef, block: LLVMBasicBlockRef) -> LLVMValueRef;
    fn tessel_split_predecessors(
        block: LLVMBasicBlockRef,
        from: *const LLVMBasicBlockRef,
        count: usize,
    ) -> LLVMBasicBlockRef;
    fn tessel_plain_copy(original: LLVMValueRef) -> LLVMValueRef;
    fn tessel_add_definition(original: LLVMValueRef, other: LLVMValueRef, block: LLVMBasicBlockRef);
    fn tessel_add_loop_hint(branches: *const LLVMValueRef, count: usize, name: *const u8, length: usize);
    fn tessel_forget_effects(function: LLVMValueRef);
    fn tessel_expand_wide_divisions(block: LLVMBasicBlockRef);
    fn tessel_promote_variables(function: LLVMValueRef);
    fn tessel_place_like(function: LLVMValueRef, model: LLVMValueRef);
    fn tessel_keep_intact(function: LLVMValueRef);
    fn tessel_vacate(function: LLVMValueRef, name: *const u8, length: usize);
    fn tessel_shared_zeros(
        function: LLVMValueRef,
        name: *const u8,
        length: usize,
        bytes: u64,
        align: u32,
    ) -> LLVMValueRef;
    fn tessel_load_assembler(function: LLVMValueRef) -> bool;
    fn tessel_spell_attribute(attribute: LLVMAttributeRef) -> *mut c_char;
}
