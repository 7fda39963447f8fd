//! Arithmetic on the lanes of one vector, as floats, as their bits and as doubles.

use std::ops::RangeInclusive;

use tessel_llvm::emit::{IntPredicate, Opcode, Val};

use crate::routine::Routine;

pub struct Lanes<'a, 'ctx> {
    pub code: &'a Routine<'ctx>,
    pub count: usize,
}

impl<'a, 'ctx> Lanes<'a, 'ctx> {
    pub fn of(code: &'a Routine<'ctx>, vector: Val) -> Self {
        Self { code, count: vector.ty().lanes() }
    }

    pub fn word(&self, value: u32) -> Val {
        self.code.splat(self.code.int(32).constant(value.into()), self.count)
    }

    pub fn double(&self, value: f64) -> Val {
        let code = self.code;
        code.splat(code.cast(Opcode::LLVMBitCast, code.int(64).constant(value.to_bits()), code.float(64)), self.count)
    }

    pub fn bits(&self, floats: Val) -> Val {
        self.code.cast(Opcode::LLVMBitCast, floats, self.code.int(32).times(self.count))
    }

    pub fn widened(&self, floats: Val) -> Val {
        self.code.cast(Opcode::LLVMFPExt, floats, self.code.float(64).times(self.count))
    }

    pub fn is_within(&self, bits: Val, range: RangeInclusive<u32>) -> Val {
        let above_start = self.code.sub(bits, self.word(*range.start()));
        self.code.compare(IntPredicate::LLVMIntULE, above_start, self.word(range.end() - range.start()))
    }

    /// A word with a bit for each lane in which a test holds.
    pub fn set(&self, test: Val) -> Val {
        let code = self.code;
        code.cast(Opcode::LLVMZExt, code.cast(Opcode::LLVMBitCast, test, code.int(self.count as u32)), code.int(32))
    }

    pub fn are_most(&self, set: Val) -> Val {
        let members = self.code.intrinsic("llvm.ctpop", &[set.ty()], &[set]);
        self.code.less(set.ty().constant(self.count as u64 / 2), members)
    }

    /// Fused or not, as suits the target.
    pub fn multiply_add(&self, a: Val, b: Val, term: Val) -> Val {
        self.code.intrinsic("llvm.fmuladd", &[a.ty()], &[a, b, term])
    }

    /// Keeps LLVM from moving work across a value, or from undoing its rounding under `-ffast-math`.
    pub fn fenced(&self, value: Val) -> Val {
        self.code.intrinsic("llvm.arithmetic.fence", &[value.ty()], &[value])
    }

    /// The constant term comes first. The even and the odd powers make two chains, which run side by side.
    pub fn polynomial(&self, x: Val, coefficients: &[f64]) -> Val {
        let square = self.code.binary(Opcode::LLVMFMul, x, x);
        let [even, odd] = [0, 1].map(|first| {
            let terms = coefficients[first..].iter().step_by(2).rev().map(|&each| self.double(each));
            terms.reduce(|sum, term| self.multiply_add(sum, square, term)).expect("two or more coefficients")
        });
        self.multiply_add(odd, x, even)
    }
}
