//! A builder whose values carry their type at run time, so that one routine can emit scalar and vector code alike.
//!
//! Its handles are valid as long as the function that the builder works in; none outlives a run of the pass.

mod function;
mod memory;

use std::ffi::CStr;

use inkwell::builder::Builder;
use inkwell::context::AsContextRef;
use inkwell::values::{AsValueRef, FunctionValue, InstructionValue};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
pub use llvm_sys::{LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate};

pub use memory::{Scopes, Touch};

const UNNAMED: &CStr = c"";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Val(LLVMValueRef);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ty(LLVMTypeRef);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label(LLVMBasicBlockRef);

/// Fast-math flags, without those that can make poison.
#[derive(Debug, Clone, Copy)]
pub struct Liberties(llvm_sys::LLVMFastMathFlags);

impl Liberties {
    /// What every operation of a function that may be reassociated also allows.
    pub fn shared_in(function: FunctionValue) -> Self {
        use llvm_sys::{LLVMFastMathAll, LLVMFastMathAllowReassoc, LLVMFastMathNoInfs, LLVMFastMathNoNaNs};
        let instructions =
            function.get_basic_block_iter().flat_map(|block| block.get_instructions()).map(|each| each.as_value_ref());
        // SAFETY: the instructions are live, and only those that take flags are asked for them.
        let flags = instructions.filter_map(|each| unsafe {
            (LLVMCanValueUseFastMathFlags(each) != 0).then(|| LLVMGetFastMathFlags(each))
        });
        let reassociated = flags.filter(|flags| flags & LLVMFastMathAllowReassoc != 0);
        Self(
            reassociated
                .fold(LLVMFastMathAll & !(LLVMFastMathNoInfs | LLVMFastMathNoNaNs), |shared, flags| shared & flags),
        )
    }
}

pub struct Emitter<'ctx> {
    builder: Builder<'ctx>,
    function: FunctionValue<'ctx>,
    context: LLVMContextRef,
    module: LLVMModuleRef,
}

impl Val {
    pub fn ty(self) -> Ty {
        // SAFETY: the value is live.
        Ty(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn of(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref())
    }
}

impl Ty {
    /// A vector of this type, or the type itself for one lane.
    pub fn times(self, lanes: usize) -> Ty {
        // SAFETY: the type is live.
        if lanes == 1 { self } else { Ty(unsafe { LLVMVectorType(self.0, lanes as u32) }) }
    }

    pub fn lanes(self) -> usize {
        // SAFETY: the type is live, and only a vector is asked for its size.
        unsafe {
            if LLVMGetTypeKind(self.0) == llvm_sys::LLVMTypeKind::LLVMVectorTypeKind {
                LLVMGetVectorSize(self.0) as usize
            } else {
                1
            }
        }
    }

    pub fn zero(self) -> Val {
        // SAFETY: the type is live.
        Val(unsafe { LLVMConstNull(self.0) })
    }

    pub fn poison(self) -> Val {
        // SAFETY: the type is live.
        Val(unsafe { LLVMGetPoison(self.0) })
    }

    /// A constant of this integer type, from its low bits.
    pub fn constant(self, bits: u64) -> Val {
        // SAFETY: the type is a live integer type, and the value is cut to its width.
        Val(unsafe { LLVMConstInt(self.0, bits & (u64::MAX >> (64 - LLVMGetIntTypeWidth(self.0).min(64))), 0) })
    }
}

/// Tells the register allocator that a conditional branch almost never goes to its first target.
pub fn mark_rare(branch: Val) {
    // SAFETY: the branch is live, and each name and list comes with its length.
    unsafe {
        let context = LLVMGetTypeContext(branch.ty().0);
        let weight = |weight| LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), weight, 0));
        let mut operands = [LLVMMDStringInContext2(context, c"branch_weights".as_ptr(), 14), weight(1), weight(2000)];
        let node = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, operands.as_mut_ptr(), operands.len()));
        LLVMSetMetadata(branch.0, LLVMGetMDKindIDInContext(context, c"prof".as_ptr(), 4), node);
    }
}

/// Keeps LLVM from taking a call for the library function of its name, and so from using a vector library for it.
pub fn mark_no_builtin(call: Val) {
    let name = "nobuiltin";
    // SAFETY: the value is a live call, and the name comes with its length.
    unsafe {
        let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
        let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(call.ty().0), kind, 0);
        LLVMAddCallSiteAttribute(call.0, llvm_sys::LLVMAttributeFunctionIndex, attribute);
    }
}

/// Methods that call one function of LLVM's builder.
macro_rules! instructions {
    ($($name:ident($($argument:ident: $ty:ty),*) = $call:ident($($raw:expr),*);)*) => {$(
        pub fn $name(&self, $($argument: $ty),*) -> Val {
            // SAFETY: the builder stands in a block, and all handles are live.
            Val(unsafe { $call(self.raw(), $($raw,)* UNNAMED.as_ptr()) })
        }
    )*};
}

impl<'ctx> Emitter<'ctx> {
    /// Starts the body of a function that has none.
    pub fn new(function: FunctionValue<'ctx>) -> Self {
        let context = function.get_type().get_context();
        // SAFETY: a function lies in a module.
        let module = unsafe { LLVMGetGlobalParent(function.as_value_ref()) };
        let emitter = Self { builder: context.create_builder(), function, context: context.as_ctx_ref(), module };
        emitter.enter(emitter.label(c"entry"));
        emitter.locate(None);
        emitter
    }

    fn raw(&self) -> LLVMBuilderRef {
        self.builder.as_mut_ptr()
    }

    pub fn function(&self) -> FunctionValue<'ctx> {
        self.function
    }

    /// What is built next stands at the place of an instruction of the host function.
    pub fn locate(&self, source: Option<InstructionValue>) {
        crate::debug::locate(&self.builder, self.function, source);
    }

    pub fn int(&self, bits: u32) -> Ty {
        // SAFETY: the context is live.
        Ty(unsafe { LLVMIntTypeInContext(self.context, bits) })
    }

    pub fn float(&self, bits: u32) -> Ty {
        // SAFETY: the context is live.
        Ty(unsafe {
            if bits == 32 { LLVMFloatTypeInContext(self.context) } else { LLVMDoubleTypeInContext(self.context) }
        })
    }

    pub fn pointer(&self) -> Ty {
        // SAFETY: the context is live.
        Ty(unsafe { LLVMPointerTypeInContext(self.context, 0) })
    }

    pub fn void(&self) -> Ty {
        // SAFETY: the context is live.
        Ty(unsafe { LLVMVoidTypeInContext(self.context) })
    }

    pub fn i64(&self, value: i64) -> Val {
        self.int(64).constant(value as u64)
    }

    instructions! {
        binary(op: Opcode, a: Val, b: Val) = LLVMBuildBinOp(op, a.0, b.0);
        add(a: Val, b: Val) = LLVMBuildAdd(a.0, b.0);
        sub(a: Val, b: Val) = LLVMBuildSub(a.0, b.0);
        mul(a: Val, b: Val) = LLVMBuildMul(a.0, b.0);
        and(a: Val, b: Val) = LLVMBuildAnd(a.0, b.0);
        or(a: Val, b: Val) = LLVMBuildOr(a.0, b.0);
        add_without_wrap(a: Val, b: Val) = LLVMBuildNSWAdd(a.0, b.0);
        negate_float(a: Val) = LLVMBuildFNeg(a.0);
        cast(op: Opcode, a: Val, to: Ty) = LLVMBuildCast(op, a.0, to.0);
        resize(a: Val, to: Ty) = LLVMBuildIntCast2(a.0, to.0, 1);
        compare(test: IntPredicate, a: Val, b: Val) = LLVMBuildICmp(test, a.0, b.0);
        compare_floats(test: RealPredicate, a: Val, b: Val) = LLVMBuildFCmp(test, a.0, b.0);
        select(test: Val, then: Val, otherwise: Val) = LLVMBuildSelect(test.0, then.0, otherwise.0);
        lane_at(vector: Val, lane: Val) = LLVMBuildExtractElement(vector.0, lane.0);
        freeze(a: Val) = LLVMBuildFreeze(a.0);
        field(aggregate: Val, index: u32) = LLVMBuildExtractValue(aggregate.0, index);
        phi(ty: Ty) = LLVMBuildPhi(ty.0);
    }

    pub fn incoming(&self, phi: Val, mut value: Val, mut from: Label) {
        // SAFETY: `phi` came from `Self::phi`, and both arrays have one element.
        unsafe { LLVMAddIncoming(phi.0, &mut value.0, &mut from.0, 1) }
    }

    /// Lets LLVM reassociate a floating-point operation, and take the other liberties that come with that.
    pub fn relax(&self, value: Val, liberties: Liberties) {
        // SAFETY: the value is live, and flags are set only on an instruction that takes them.
        unsafe {
            if !LLVMIsAInstruction(value.0).is_null() && LLVMCanValueUseFastMathFlags(value.0) != 0 {
                LLVMSetFastMathFlags(value.0, liberties.0);
            }
        }
    }

    /// One lane of a vector. A scalar stands for all lanes.
    pub fn lane(&self, vector: Val, lane: usize) -> Val {
        if vector.ty().lanes() == 1 {
            return vector;
        }
        // SAFETY: as in `instructions`.
        Val(unsafe { LLVMBuildExtractElement(self.raw(), vector.0, self.i64(lane as i64).0, UNNAMED.as_ptr()) })
    }

    pub fn with_lane(&self, vector: Val, lane: usize, value: Val) -> Val {
        if vector.ty().lanes() == 1 {
            return value;
        }
        // SAFETY: as in `instructions`.
        Val(unsafe { LLVMBuildInsertElement(self.raw(), vector.0, value.0, self.i64(lane as i64).0, UNNAMED.as_ptr()) })
    }

    pub fn vector(&self, lanes: &[Val]) -> Val {
        let empty = lanes[0].ty().times(lanes.len()).poison();
        lanes.iter().enumerate().fold(empty, |vector, (lane, &value)| self.with_lane(vector, lane, value))
    }

    /// The chosen lanes of `a` followed by `b`.
    pub fn shuffle(&self, a: Val, b: Val, picks: impl IntoIterator<Item = usize>) -> Val {
        let mut picks: Vec<_> = picks.into_iter().map(|lane| self.int(32).constant(lane as u64).0).collect();
        // SAFETY: as in `instructions`; the mask is an array of constants with its length.
        Val(unsafe {
            LLVMBuildShuffleVector(
                self.raw(),
                a.0,
                b.0,
                LLVMConstVector(picks.as_mut_ptr(), picks.len() as u32),
                UNNAMED.as_ptr(),
            )
        })
    }

    /// A scalar in every lane. A vector stays as it is.
    pub fn splat(&self, value: Val, lanes: usize) -> Val {
        if lanes == 1 || value.ty().lanes() > 1 {
            return value;
        }
        let empty = value.ty().times(lanes).poison();
        self.shuffle(self.with_lane(empty, 0, value), empty, vec![0; lanes])
    }

    pub fn label(&self, name: &CStr) -> Label {
        // SAFETY: the function is live.
        Label(unsafe { LLVMAppendBasicBlockInContext(self.context, self.function.as_value_ref(), name.as_ptr()) })
    }

    pub fn here(&self) -> Label {
        // SAFETY: the builder is live.
        Label(unsafe { LLVMGetInsertBlock(self.raw()) })
    }

    pub fn enter(&self, label: Label) {
        // SAFETY: the builder and the block are live.
        unsafe { LLVMPositionBuilderAtEnd(self.raw(), label.0) }
    }

    pub fn jump(&self, to: Label) {
        // SAFETY: as in `instructions`.
        unsafe { LLVMBuildBr(self.raw(), to.0) };
    }

    pub fn branch(&self, test: Val, then: Label, otherwise: Label) -> Val {
        // SAFETY: as in `instructions`.
        Val(unsafe { LLVMBuildCondBr(self.raw(), test.0, then.0, otherwise.0) })
    }

    pub fn finish(&self, result: Option<Val>) {
        // SAFETY: as in `instructions`.
        unsafe { result.map_or_else(|| LLVMBuildRetVoid(self.raw()), |value| LLVMBuildRet(self.raw(), value.0)) };
    }

    /// Keeps LLVM from vectorizing or unrolling the loop that ends in this branch.
    pub fn close_loop(&self, latch: Val) {
        let done = self.node(&[self.string("llvm.loop.isvectorized"), self.constant_node(self.int(32).constant(1))]);
        self.attach(
            latch,
            "llvm.loop",
            self.distinct_node(&[done, self.node(&[self.string("llvm.loop.unroll.disable")])]),
        );
    }

    fn string(&self, text: &str) -> LLVMMetadataRef {
        // SAFETY: the text comes with its length.
        unsafe { LLVMMDStringInContext2(self.context, text.as_ptr().cast(), text.len()) }
    }

    fn constant_node(&self, value: Val) -> LLVMMetadataRef {
        // SAFETY: the value is live.
        unsafe { LLVMValueAsMetadata(value.0) }
    }

    fn node(&self, operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
        // SAFETY: the operands come with their number, and LLVM only reads them.
        unsafe { LLVMMDNodeInContext2(self.context, operands.as_ptr().cast_mut(), operands.len()) }
    }

    /// A node whose first operand is itself, which makes it unlike any other.
    fn distinct_node(&self, operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
        use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
        // SAFETY: the placeholder is used once, and replacing it frees it.
        unsafe {
            let placeholder = LLVMTemporaryMDNode(self.context, std::ptr::null_mut(), 0);
            let node = self.node(&[&[placeholder], operands].concat());
            LLVMMetadataReplaceAllUsesWith(placeholder, node);
            node
        }
    }

    fn attach(&self, instruction: Val, kind: &str, node: LLVMMetadataRef) {
        // SAFETY: the callers pass an instruction, and the name comes with its length.
        unsafe {
            let kind = LLVMGetMDKindIDInContext(self.context, kind.as_ptr().cast(), kind.len() as u32);
            LLVMSetMetadata(instruction.0, kind, LLVMMetadataAsValue(self.context, node));
        }
    }
}
