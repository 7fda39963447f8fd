//! Stack slots, addresses, loads and stores.

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBuilderRef, LLVMMetadataRef, LLVMValueRef};
use llvm_sys::{LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp};

use super::{Emitter, Opcode, Ty, UNNAMED, Val};

/// The alias scope of one array, and those of all the others.
#[derive(Debug, Clone, Copy)]
pub struct Scopes {
    own: LLVMMetadataRef,
    others: LLVMMetadataRef,
}

/// What is known of an access.
#[derive(Debug, Clone, Copy)]
pub struct Touch {
    pub align: u32,
    pub scopes: Option<Scopes>,
}

impl Emitter<'_> {
    /// Scopes which tell LLVM that this many arrays are disjoint.
    pub fn disjoint_scopes(&self, count: usize) -> Vec<Scopes> {
        let domain = self.distinct_node(&[]);
        let all: Vec<_> = (0..count).map(|_| self.distinct_node(&[domain])).collect();
        let scopes = |at: usize| Scopes {
            own: self.node(&all[at..=at]),
            others: self.node(&[&all[..at], &all[at + 1..]].concat()),
        };
        (0..count).map(scopes).collect()
    }

    /// Room for `count` values in the function's frame.
    pub fn slot(&self, ty: Ty, count: u64, align: u32) -> Val {
        // SAFETY: the function has an entry block, and the builder made here is disposed of here.
        unsafe {
            let builder = LLVMCreateBuilderInContext(self.context);
            let entry = LLVMGetEntryBasicBlock(inkwell::values::AsValueRef::as_value_ref(&self.function));
            LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
            let slot =
                LLVMBuildAlloca(builder, if count == 1 { ty.0 } else { LLVMArrayType2(ty.0, count) }, UNNAMED.as_ptr());
            LLVMSetAlignment(slot, align);
            LLVMDisposeBuilder(builder);
            Val(slot)
        }
    }

    pub fn offset(&self, pointer: Val, mut bytes: Val) -> Val {
        // SAFETY: the builder stands in a block, and there is one index.
        Val(unsafe { LLVMBuildGEP2(self.raw(), self.int(8).0, pointer.0, &mut bytes.0, 1, UNNAMED.as_ptr()) })
    }

    pub fn load(&self, ty: Ty, pointer: Val, touch: Touch) -> Val {
        // SAFETY: the builder stands in a block, and all handles are live.
        self.aligned(Val(unsafe { LLVMBuildLoad2(self.raw(), ty.0, pointer.0, UNNAMED.as_ptr()) }), touch)
    }

    pub fn store(&self, value: Val, pointer: Val, touch: Touch) -> Val {
        // SAFETY: the builder stands in a block, and all handles are live.
        self.aligned(Val(unsafe { LLVMBuildStore(self.raw(), value.0, pointer.0) }), touch)
    }

    /// Loads the lanes of a vector that `mask` selects. The others are zero.
    pub fn load_masked(&self, ty: Ty, pointer: Val, mask: Val, touch: Touch) -> Val {
        // SAFETY: the builder stands in a block, and all handles are live.
        self.scoped(Val(unsafe { tessel_masked_load(self.raw(), pointer.0, touch.align, mask.0, ty.zero().0) }), touch)
    }

    pub fn store_masked(&self, value: Val, pointer: Val, mask: Val, touch: Touch) {
        // SAFETY: the builder stands in a block, and all handles are live.
        self.scoped(Val(unsafe { tessel_masked_store(self.raw(), value.0, pointer.0, touch.align, mask.0) }), touch);
    }

    /// Volatile, for `errno`: LLVM assumes that `malloc` and `free` leave it alone.
    pub fn load_volatile(&self, ty: Ty, pointer: Val, touch: Touch) -> Val {
        volatile(self.load(ty, pointer, touch))
    }

    pub fn store_volatile(&self, value: Val, pointer: Val, touch: Touch) {
        volatile(self.store(value, pointer, touch));
    }

    pub fn load_acquire(&self, ty: Ty, pointer: Val, touch: Touch) -> Val {
        let load = self.load(ty, pointer, Touch { scopes: None, ..touch });
        // SAFETY: this is a load.
        unsafe { LLVMSetOrdering(load.0, Ordering::LLVMAtomicOrderingAcquire) };
        load
    }

    pub fn store_release(&self, value: Val, pointer: Val, touch: Touch) {
        // SAFETY: this is a store.
        unsafe {
            LLVMSetOrdering(
                self.store(value, pointer, Touch { scopes: None, ..touch }).0,
                Ordering::LLVMAtomicOrderingRelease,
            )
        };
    }

    /// Adds atomically, and gives the old value.
    pub fn fetch_add(&self, pointer: Val, value: Val) -> Val {
        let (add, relaxed) = (LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd, Ordering::LLVMAtomicOrderingMonotonic);
        // SAFETY: the builder stands in a block, and all handles are live.
        Val(unsafe { LLVMBuildAtomicRMW(self.raw(), add, pointer.0, value.0, relaxed, 0) })
    }

    /// Starts to bring a line of data into the first cache. The address need not be valid.
    pub fn prefetch(&self, pointer: Val) {
        let [read, keep, data] = [0, 3, 1].map(|flag| self.int(32).constant(flag));
        self.intrinsic("llvm.prefetch", &[pointer.ty()], &[pointer, read, keep, data]);
    }

    pub fn clear(&self, pointer: Val, bytes: u64) {
        // SAFETY: the builder stands in a block, and all handles are live.
        unsafe { LLVMBuildMemSet(self.raw(), pointer.0, self.int(8).zero().0, self.i64(bytes as i64).0, 1) };
    }

    /// The next address that is a multiple of `align`, a power of two.
    pub fn align_up(&self, pointer: Val, align: i64) -> Val {
        let address = self.cast(Opcode::LLVMPtrToInt, pointer, self.int(64));
        self.offset(pointer, self.and(self.sub(self.i64(0), address), self.i64(align - 1)))
    }

    fn aligned(&self, access: Val, touch: Touch) -> Val {
        // SAFETY: the callers pass a load or a store.
        unsafe { LLVMSetAlignment(access.0, touch.align) };
        self.scoped(access, touch)
    }

    fn scoped(&self, access: Val, touch: Touch) -> Val {
        if let Some(scopes) = touch.scopes {
            self.attach(access, "alias.scope", scopes.own);
            self.attach(access, "noalias", scopes.others);
        }
        access
    }
}

fn volatile(access: Val) -> Val {
    // SAFETY: the callers pass a load or a store.
    unsafe { LLVMSetVolatile(access.0, 1) };
    access
}

unsafe extern "C" {
    fn tessel_masked_load(
        builder: LLVMBuilderRef,
        pointer: LLVMValueRef,
        align: u32,
        mask: LLVMValueRef,
        otherwise: LLVMValueRef,
    ) -> LLVMValueRef;
    fn tessel_masked_store(
        builder: LLVMBuilderRef,
        value: LLVMValueRef,
        pointer: LLVMValueRef,
        align: u32,
        mask: LLVMValueRef,
    ) -> LLVMValueRef;
}
