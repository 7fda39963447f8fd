//! Sums of the products of narrow integers that lie side by side in words of 32 bits.

use tessel_llvm::emit::{Opcode, Val};
use tessel_model::ByteDot;

use super::Body;

impl Body<'_, '_> {
    /// In the form that LLVM turns into `pmaddwd`, or into `vpdpwssd` together with the sum.
    pub(super) fn dot_of_pairs(&self, a: Val, b: Val) -> Val {
        let (ir, lanes) = (&self.ir, a.ty().lanes());
        let halves = |pairs| {
            ir.resize(ir.cast(Opcode::LLVMBitCast, pairs, ir.int(16).times(2 * lanes)), ir.int(32).times(2 * lanes))
        };
        let products = ir.mul(halves(a), halves(b));
        let every_second = |first: usize| match lanes {
            1 => ir.lane(products, first),
            _ => ir.shuffle(products, products, (first..2 * lanes).step_by(2)),
        };
        ir.add(every_second(0), every_second(1))
    }

    /// The planner asks for this only where the target has the instruction, for vectors up to its widest.
    pub(super) fn dot_of_bytes(&self, kind: ByteDot, [a, b, sum]: [Val; 3]) -> Val {
        let (ir, ty, lanes) = (&self.ir, sum.ty(), sum.ty().lanes());
        match (kind, lanes) {
            (ByteDot::Mixed, 4 | 8 | 16) => {
                ir.target_intrinsic(&format!("llvm.x86.avx512.vpdpbusd.{}", 32 * lanes), &[], &[sum, a, b])
            }
            (ByteDot::Signed, 2 | 4) => {
                ir.target_intrinsic("llvm.aarch64.neon.sdot", &[ty, ir.int(8).times(4 * lanes)], &[sum, a, b])
            }
            _ => {
                let byte = |word: Val, at: u64, is_signed: bool| {
                    let shift =
                        |opcode, value, bits| ir.binary(opcode, value, ir.splat(ir.int(32).constant(bits), lanes));
                    let topmost = shift(Opcode::LLVMShl, word, 24 - 8 * at);
                    shift(if is_signed { Opcode::LLVMAShr } else { Opcode::LLVMLShr }, topmost, 24)
                };
                let [first, second] = kind.are_signed();
                (0..4).fold(sum, |sum, at| ir.add(sum, ir.mul(byte(a, at, first), byte(b, at, second))))
            }
        }
    }
}
