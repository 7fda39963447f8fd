//! Calls, and what the module knows of the target.

use std::ffi::CString;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};

use super::{Emitter, Ty, UNNAMED, Val};

impl Emitter<'_> {
    /// The integer type of sizes.
    pub fn size_type(&self) -> Ty {
        use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMIntPtrTypeInContext};
        // SAFETY: the module and the context are live.
        Ty(unsafe { LLVMIntPtrTypeInContext(self.context, LLVMGetModuleDataLayout(self.module)) })
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Ty], arguments: &[Val]) -> Val {
        let mut overloads: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        // SAFETY: the name and the types come with their lengths, and the identifier is checked before it is used.
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert!(id != 0, "{name} is no intrinsic");
            let callee = LLVMGetIntrinsicDeclaration(self.module, id, overloads.as_mut_ptr(), overloads.len());
            self.call_typed(LLVMGlobalGetValueType(callee), callee, arguments)
        }
    }

    /// Calls a function that the module declares.
    pub fn call_declared(&self, name: &str, arguments: &[Val]) -> Val {
        let callee = self.find(name).unwrap_or_else(|| panic!("{name} is not declared"));
        // SAFETY: the callee is a live function, and the result is a call.
        unsafe {
            let call = self.call_typed(LLVMGlobalGetValueType(callee), callee, arguments);
            LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(callee));
            call
        }
    }

    /// Calls a C function, declaring it if need be. Arguments beyond the first `fixed` are variadic.
    pub fn call_c(&self, name: &str, result: Ty, arguments: &[Val], fixed: usize) -> Val {
        let mut types: Vec<_> = arguments[..fixed].iter().map(|value| value.ty().0).collect();
        let symbol = CString::new(name).expect("a name has no NUL");
        // SAFETY: the types come with their number, and the name is a C string.
        unsafe {
            let ty = LLVMFunctionType(result.0, types.as_mut_ptr(), fixed as u32, (fixed < arguments.len()).into());
            let callee = self.find(name).unwrap_or_else(|| LLVMAddFunction(self.module, symbol.as_ptr(), ty));
            self.call_typed(ty, callee, arguments)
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
