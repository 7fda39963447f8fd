//! What a call may write, and which memory no call can reach.

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::{LLVMGetCalledFunctionType, LLVMGetCalledValue, LLVMGlobalGetValueType};
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::ir::{Block, Opcode, Value};

/// The memory that a call may write, of that which the module can name.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    /// What its arguments point to.
    Arguments,
    Anything,
}

impl Value {
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::Call | Opcode::Invoke | Opcode::CallBr))
    }

    /// The pointer that a call goes through.
    pub fn called(self) -> Value {
        assert!(self.is_call(), "a call");
        // SAFETY: the value is a live call.
        Value(unsafe { LLVMGetCalledValue(self.0) })
    }

    /// Whether a call has the type of a function.
    pub fn could_call(self, function: FunctionValue) -> bool {
        assert!(self.is_call(), "a call");
        // SAFETY: the value is a live call, and the function is live.
        unsafe { LLVMGetCalledFunctionType(self.0) == LLVMGlobalGetValueType(function.as_value_ref()) }
    }

    pub fn writes(self) -> Writes {
        assert!(self.is_call(), "a call");
        // SAFETY: the value is a live call.
        unsafe { tessel_call_writes(self.0) }
    }

    pub fn only_reads_argument(self, argument: usize) -> bool {
        assert!(self.is_call() && argument < self.operands().len(), "an argument of a call");
        // SAFETY: the value is a live call, and has this argument.
        unsafe { tessel_only_reads_argument(self.0, argument as u32) }
    }

    /// Whether a call neither throws, nor exits, nor runs for ever.
    pub fn is_sure_to_return(self) -> bool {
        assert!(self.is_call(), "a call");
        // SAFETY: the value is a live instruction.
        unsafe { tessel_is_sure_to_return(self.0) }
    }

    /// Whether this is an argument such that nothing changes what the function reads through it: Rust's `&[T]`, or a
    /// `restrict` pointer or a Fortran array that the function only reads.
    pub fn is_frozen_argument(self) -> bool {
        // SAFETY: the value is live, and the shim checks its class.
        unsafe { tessel_is_frozen_argument(self.0) }
    }

    /// Whether others can reach this object only if the function hands out a pointer to it.
    pub fn is_unshared_object(self) -> bool {
        // SAFETY: the value is live.
        unsafe { tessel_is_unshared_object(self.0) }
    }

    /// The bytes of a stack slot of constant size.
    pub fn slot_size(self) -> Option<i64> {
        // SAFETY: the value is live, and the shim checks its class.
        Some(unsafe { tessel_slot_size(self.0) }).filter(|&size| size > 0)
    }
}

/// Whether the module defines a function that the linker or the loader may replace, as a weak one.
pub fn is_replaceable_definition(function: FunctionValue) -> bool {
    // SAFETY: the function is live.
    unsafe { tessel_is_replaceable_definition(function.as_value_ref()) }
}

/// The address of the module's own definition of such a function.
pub fn own_definition(function: FunctionValue) -> Value {
    assert!(is_replaceable_definition(function), "a definition that may be replaced");
    // SAFETY: the function is live, and defined in a module.
    Value(unsafe { tessel_own_definition(function.as_value_ref()) })
}

/// Moves an instruction and those after it to a new block, to which its old block then jumps.
pub fn split_before(instruction: Value) -> Block {
    assert!(instruction.opcode().is_some_and(|opcode| opcode != Opcode::Phi), "an instruction that is no phi");
    // SAFETY: the value is a live instruction in a finished block.
    Block(unsafe { tessel_split_before(instruction.0) })
}

unsafe extern "C" {
    fn tessel_call_writes(call: LLVMValueRef) -> Writes;
    fn tessel_only_reads_argument(call: LLVMValueRef, argument: u32) -> bool;
    fn tessel_is_sure_to_return(call: LLVMValueRef) -> bool;
    fn tessel_is_frozen_argument(value: LLVMValueRef) -> bool;
    fn tessel_is_unshared_object(value: LLVMValueRef) -> bool;
    fn tessel_slot_size(value: LLVMValueRef) -> i64;
    fn tessel_is_replaceable_definition(function: LLVMValueRef) -> bool;
    fn tessel_own_definition(function: LLVMValueRef) -> LLVMValueRef;
    fn tessel_split_before(instruction: LLVMValueRef) -> LLVMBasicBlockRef;
}
