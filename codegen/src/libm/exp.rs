//! `expf`, as `2^k * exp(r)` with `r = x - k*ln 2` within half of `ln 2`.

use std::f64::consts::{LN_2, LOG2_E};

use tessel_llvm::emit::{Opcode, Val};

use super::lanes::Lanes;
use super::{Enclosure, Function};

#[rustfmt::skip]
pub const EXPF: Function = Function {
    symbol: "expf",
    intrinsic: "llvm.exp",
    price: 0.4,
    least_lanes: 4,
    fingerprint: [
        (0x3f009b58, 0x3fd38983), (0x3f48be47, 0x400c3200), (0x3f90d9dd, 0x404672ed), (0x3fd8d0c8, 0x40ae189a),
        (0x4020436b, 0x4143b940), (0x4067e6ce, 0x4215de46), (0x40af973f, 0x43719539), (0x40f703bb, 0x450cb2b9),
        (0x413eb07e, 0x481270b1), (0x41862a08, 0x4b927fd6), (0x41cdd254, 0x520ad5ae), (0x42153960, 0x5a6229f6),
        (0xbf00998a, 0x3f1ae894), (0xbf48b2bf, 0x3ee9c5b0), (0xbf90c21f, 0x3ea53d82), (0xbfd8c4b6, 0x3e3c4989),
        (0xc020274b, 0x3da7b517), (0xc067d7ef, 0x3cdad80c), (0xc0af8296, 0x3b87fb34), (0xc0f6f0d1, 0x39e96f23),
        (0xc13e553a, 0x36e4ce35), (0xc185b8d1, 0x336c62e6), (0xc1cd4941, 0x2cfc5c08), (0xc214b536, 0x24a4d8af),
    ],
    enclose,
    vanishes_from: Some((-104_f32).to_bits()),
    doubtful: None,
};

/// Between these libm leaves `errno` alone.
const LEAST: f32 = -103.0;
const LARGEST: f32 = 88.5;
/// Of Taylor's series, whose relative error is then below 0.17 * 2^-34.
const DEGREE: u32 = 9;
/// That error and libm's own, which is 1.69 * 2^-34 before it rounds.
const RELATIVE_MARGIN: f64 = 2.0 / (1_u64 << 34) as f64;
/// A sum with it has no fraction, and holds the other term's nearest integer in its low bits.
const SHIFTER: f64 = (3_u64 << 51) as f64;

fn enclose(lanes: &Lanes, operand: Val) -> Enclosure {
    let code = lanes.code;
    // The bits of a negative float always pass the signed test, and those of a positive one the unsigned.
    let bits = lanes.bits(operand);
    let is_ordinary =
        code.and(code.at_most(bits, lanes.word(LARGEST.to_bits())), lanes.is_within(bits, 0..=LEAST.to_bits()));
    let x = lanes.widened(lanes.fenced(code.select(is_ordinary, operand, operand.ty().zero())));

    let shifted = lanes.fenced(lanes.multiply_add(x, lanes.double(LOG2_E), lanes.double(SHIFTER)));
    let k = code.binary(Opcode::LLVMFSub, shifted, lanes.double(SHIFTER));
    let r = lanes.multiply_add(k, lanes.double(-LN_2), x);
    let coefficients: Vec<_> = (0..=DEGREE).map(|power| 1.0 / f64::from((1..=power).product::<u32>())).collect();
    let series = lanes.polynomial(r, &coefficients);

    // Adding k to a double's exponent multiplies it by 2^k.
    let long = code.int(64).times(lanes.count);
    let exponent = code.binary(
        Opcode::LLVMShl,
        code.cast(Opcode::LLVMBitCast, shifted, long),
        code.splat(code.i64((f64::MANTISSA_DIGITS - 1).into()), lanes.count),
    );
    let bound = |factor: f64| {
        let scaled = code.add(code.cast(Opcode::LLVMBitCast, lanes.double(factor), long), exponent);
        code.binary(Opcode::LLVMFMul, series, code.cast(Opcode::LLVMBitCast, scaled, series.ty()))
    };
    Enclosure { is_ordinary, bounds: [1.0 - RELATIVE_MARGIN, 1.0 + RELATIVE_MARGIN].map(bound) }
}
