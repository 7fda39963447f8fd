//! Where a cell lies, and scalar access to it.

use tessel_llvm::emit::{Opcode, Touch, Ty, Val};
use tessel_model::{Access, ArrayId, Storage, Type};

use super::Body;

impl Body<'_, '_> {
    /// One offset for each subscript, and constants last, so that neighbouring cells share all but a displacement.
    pub(super) fn address(&self, access: &Access) -> Val {
        let array = &self.plan.scop[access.array];
        let mut pointer = self.bases[access.array.0].expect("an array that is accessed has a base");
        let mut parts = access.subscripts.iter().zip(self.plan.strides(access.array));
        if matches!(array.storage, Storage::Rows { .. })
            && let Some((row, stride)) = parts.next()
        {
            let entry = self.ir.offset(pointer, self.ir.mul(self.int(row), self.int(&stride)));
            pointer = self.ir.load(self.ir.pointer(), entry, Touch { align: 4, scopes: self.scopes.last().copied() });
        }
        let mut displacement = 0;
        for (subscript, stride) in parts {
            let varying = match stride.as_constant() {
                Some(bytes) => {
                    displacement += bytes * subscript.constant();
                    subscript.without_constant()
                }
                None => subscript.clone(),
            };
            if varying.as_constant() != Some(0) {
                pointer = self.ir.offset(pointer, self.ir.mul(self.int(&varying), self.int(&stride)));
            }
        }
        if displacement == 0 { pointer } else { self.ir.offset(pointer, self.ir.i64(displacement)) }
    }

    pub(super) fn touch(&self, array: ArrayId) -> Touch {
        let size = self.plan.scop[array].element.bytes() as u32;
        let align = match self.plan.scop[array].storage {
            Storage::Memory { align, .. } | Storage::Rows { align, .. } => align.clamp(1, size),
            Storage::Temporary => size,
        };
        Touch { align, scopes: Some(self.scopes[array.0]) }
    }

    /// The type of a cell in memory: a whole number of bytes, so that vectors of it are laid out as arrays are.
    pub(super) fn cell_type(&self, array: ArrayId) -> Ty {
        match self.plan.scop[array].element {
            element @ Type::Int(_) => self.ir.int(8 * element.bytes() as u32),
            element => self.ty(element),
        }
    }

    pub(super) fn unpacked(&self, array: ArrayId, cells: Val) -> Val {
        let ty = self.ty(self.plan.scop[array].element).times(cells.ty().lanes());
        if ty == cells.ty() { cells } else { self.ir.cast(Opcode::LLVMTrunc, cells, ty) }
    }

    pub(super) fn packed(&self, array: ArrayId, value: Val) -> Val {
        let ty = self.cell_type(array).times(value.ty().lanes());
        if ty == value.ty() { value } else { self.ir.cast(Opcode::LLVMZExt, value, ty) }
    }

    /// `lanes` consecutive cells.
    pub(super) fn load(&self, first: &Access, lanes: usize) -> Val {
        let cells =
            self.ir.load(self.cell_type(first.array).times(lanes), self.address(first), self.touch(first.array));
        self.unpacked(first.array, cells)
    }

    pub(super) fn store(&self, first: &Access, value: Val) {
        self.ir.store(self.packed(first.array, value), self.address(first), self.touch(first.array));
    }
}
