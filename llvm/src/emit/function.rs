//! Calls, assembly, locks and globals: what reaches beyond the function under construction.

use std::ffi::{CStr, CString};

use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};

use super::{Emitter, Label, Ty, UNNAMED, Val};

impl Emitter<'_> {
    /// The integer type of sizes.
    pub fn size_type(&self) -> Ty {
        use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMIntPtrTypeInContext};
        // SAFETY: the module and the context are live.
        Ty(unsafe { LLVMIntPtrTypeInContext(self.context, LLVMGetModuleDataLayout(self.module)) })
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Ty], arguments: &[Val]) -> Val {
        let callee = self.declare_intrinsic(name, overloads);
        // SAFETY: the callee is live, and the verifier checks the arguments.
        unsafe { self.call_typed(LLVMGlobalGetValueType(callee), callee, arguments) }
    }

    fn declare_intrinsic(&self, name: &str, overloads: &[Ty]) -> LLVMValueRef {
        let mut overloads: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        // SAFETY: the name and the types come with their lengths, and the identifier is checked before it is used.
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert!(id != 0, "{name} is no intrinsic");
            LLVMGetIntrinsicDeclaration(self.module, id, overloads.as_mut_ptr(), overloads.len())
        }
    }

    /// An intrinsic of the target, with each argument cast to the type that this version of LLVM declares for it.
    pub fn target_intrinsic(&self, name: &str, overloads: &[Ty], arguments: &[Val]) -> Val {
        let callee = self.declare_intrinsic(name, overloads);
        let cast = |(at, &argument): (usize, &Val)| {
            // SAFETY: the function is live, and the caller gives no more arguments than it has parameters.
            let parameter = Val(unsafe { LLVMGetParam(callee, at as u32) });
            self.cast(super::Opcode::LLVMBitCast, argument, parameter.ty())
        };
        let arguments: Vec<_> = arguments.iter().enumerate().map(cast).collect();
        // SAFETY: the arguments have the parameters' types.
        unsafe { self.call_typed(LLVMGlobalGetValueType(callee), callee, &arguments) }
    }

    pub fn call(&self, function: FunctionValue, arguments: &[Val]) -> Val {
        let callee = function.as_value_ref();
        // SAFETY: the callee is a live function, and the result is a call.
        unsafe {
            let call = self.call_typed(LLVMGlobalGetValueType(callee), callee, arguments);
            LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(callee));
            call
        }
    }

    /// Calls a function that the module declares.
    pub fn call_declared(&self, name: &str, arguments: &[Val]) -> Val {
        let callee = self.find(name).unwrap_or_else(|| panic!("{name} is not declared"));
        // SAFETY: the callee is a live function.
        self.call(unsafe { FunctionValue::new(callee) }.expect("a function"), arguments)
    }

    /// Calls a library's C function, declaring it if need be. Arguments beyond the first `fixed` are variadic.
    pub fn call_c(&self, name: &str, result: Ty, arguments: &[Val], fixed: usize) -> Val {
        crate::edit::vacate(self.function, name);
        let mut types: Vec<_> = arguments[..fixed].iter().map(|value| value.ty().0).collect();
        let symbol = CString::new(name).expect("a name has no NUL");
        // SAFETY: the types come with their number, and the name is a C string.
        unsafe {
            let ty = LLVMFunctionType(result.0, types.as_mut_ptr(), fixed as u32, (fixed < arguments.len()).into());
            let callee = self.find(name).unwrap_or_else(|| LLVMAddFunction(self.module, symbol.as_ptr(), ty));
            self.call_typed(ty, callee, arguments)
        }
    }

    /// Runs instructions of the target, which may have side effects.
    pub fn assembly(&self, text: &str, constraints: &str, result: Ty, arguments: &[Val]) -> Val {
        assert!(crate::edit::load_assembler(self.function), "the host compiler has no assembler for this target");
        let mut types: Vec<_> = arguments.iter().map(|value| value.ty().0).collect();
        // SAFETY: the types and both texts come with their lengths, and the type is made from the arguments.
        unsafe {
            let ty = LLVMFunctionType(result.0, types.as_mut_ptr(), types.len() as u32, 0);
            let (has_effects, aligns_stack, may_throw) = (1, 0, 0);
            let callee = LLVMGetInlineAsm(
                ty,
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                has_effects,
                aligns_stack,
                llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                may_throw,
            );
            self.call_typed(ty, callee, arguments)
        }
    }

    /// Takes a lock: stores `value` atomically if the word is zero, and says whether it was.
    pub fn replace_zero(&self, pointer: Val, value: Val) -> Val {
        use llvm_sys::LLVMAtomicOrdering::{LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic};
        let (success, failure, zero) = (LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic, value.ty().zero());
        // SAFETY: the builder stands in a block, and all handles are live.
        let result = unsafe { LLVMBuildAtomicCmpXchg(self.raw(), pointer.0, zero.0, value.0, success, failure, 0) };
        self.field(Val(result), 1)
    }

    /// A jump to a loop's header, as a value that can take the loop's hints.
    pub fn jump_back(&self, header: Label) -> Val {
        // SAFETY: the builder stands in a block, and the header is live.
        Val(unsafe { LLVMBuildBr(self.raw(), header.0) })
    }

    /// A new internal variable of 32 bits, which starts as zero.
    pub fn static_word(&self, name: &CStr) -> Val {
        // SAFETY: the module is live, and the name is a C string.
        unsafe {
            let global = LLVMAddGlobal(self.module, self.int(32).0, name.as_ptr());
            LLVMSetInitializer(global, self.int(32).zero().0);
            LLVMSetLinkage(global, llvm_sys::LLVMLinkage::LLVMInternalLinkage);
            LLVMSetAlignment(global, 8);
            Val(global)
        }
    }

    /// A private constant with these bytes.
    pub fn constant_bytes(&self, bytes: &[u8], align: u32) -> Val {
        // SAFETY: the bytes come with their number, and the module is live.
        unsafe {
            let value = LLVMConstStringInContext2(self.context, bytes.as_ptr().cast(), bytes.len(), 1);
            let global = LLVMAddGlobal(self.module, LLVMTypeOf(value), UNNAMED.as_ptr());
            LLVMSetInitializer(global, value);
            LLVMSetGlobalConstant(global, 1);
            LLVMSetLinkage(global, llvm_sys::LLVMLinkage::LLVMPrivateLinkage);
            LLVMSetAlignment(global, align);
            Val(global)
        }
    }

    fn find(&self, name: &str) -> Option<LLVMValueRef> {
        // SAFETY: the name comes with its length.
        let function = unsafe { LLVMGetNamedFunctionWithLength(self.module, name.as_ptr().cast(), name.len()) };
        (!function.is_null()).then_some(function)
    }

    /// # Safety
    /// `ty` is a function type that fits the arguments, and `callee` is a live pointer value.
    unsafe fn call_typed(&self, ty: LLVMTypeRef, callee: LLVMValueRef, arguments: &[Val]) -> Val {
        let mut arguments: Vec<_> = arguments.iter().map(|value| value.0).collect();
        // SAFETY: by the caller's promise.
        Val(unsafe {
            LLVMBuildCall2(self.raw(), ty, callee, arguments.as_mut_ptr(), arguments.len() as u32, UNNAMED.as_ptr())
        })
    }
}
