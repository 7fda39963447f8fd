//! `logf`, as `k*ln 2 + 2*atanh(s)` with `x = 2^k * m` and `s = (m - 1)/(m + 1)`.
//!
//! libm's error is absolute, so the nearer an operand lies to 1, the likelier its lane is open.

use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::LN_2;

use tessel_llvm::emit::{Opcode, Val};

use super::lanes::Lanes;
use super::{Enclosure, Function};

#[rustfmt::skip]
pub const LOGF: Function = Function {
    symbol: "logf",
    intrinsic: "llvm.log",
    price: 0.7,
    least_lanes: 8,
    fingerprint: [
        (0x3e0242f1, 0xc003f6a0), (0x3e214959, 0xbfec94bf), (0x3e41c2d7, 0xbfd519ab), (0x3e6227ca, 0xbfc14fd9),
        (0x3e81e055, 0xbfaf953f), (0x3ea144a7, 0xbf93df6d), (0x3ec1a9eb, 0xbf78e22e), (0x3ee26632, 0xbf50e700),
        (0x3f01e4d6, 0xbf2daf86), (0x3f213c1a, 0xbeecb4ac), (0x3f41b40c, 0xbe8ec566), (0x3f62125a, 0xbdfe9e43),
        (0x3f81c0a1, 0x3c5ecaf4), (0x3fa135b5, 0x3e6c366a), (0x3fc1c78a, 0x3ed4524d), (0x3fe216ed, 0x3f11a37e),
        (0x4001c4b3, 0x3f34f54c), (0x40215920, 0x3f6cb7eb), (0x4041e393, 0x3f8de023), (0x40627061, 0x3fa1bd66),
        (0x4081f0cd, 0x3fb35f2b), (0x40a185e5, 0x3fcf3881), (0x40c1f483, 0x3fe6a45d), (0x40e2168f, 0x3ffa43a2),
    ],
    enclose,
    vanishes_from: None,
    doubtful: Some(0.85..=1.18),
};

/// Of the series for `atanh`, whose absolute error is then below 0.01 * 2^-29.
const TERMS: u32 = 6;
/// That error and libm's own, which is 1.27 * 2^-29 before it rounds.
const MARGIN: f64 = 1.35 / (1_u64 << 29) as f64;

fn enclose(lanes: &Lanes, operand: Val) -> Enclosure {
    let code = lanes.code;
    let is_ordinary = lanes.is_within(lanes.bits(operand), f32::MIN_POSITIVE.to_bits()..=f32::MAX.to_bits());

    // Whatever the bits are, m lies between the roots of 1/2 and of 2.
    let fraction_bits = lanes.word(f32::MANTISSA_DIGITS - 1);
    let above_least = code.sub(lanes.bits(operand), lanes.word(FRAC_1_SQRT_2.to_bits()));
    let k = code.binary(Opcode::LLVMAShr, above_least, fraction_bits);
    let m = code.sub(lanes.bits(operand), code.binary(Opcode::LLVMShl, k, fraction_bits));
    let m = lanes.widened(code.cast(Opcode::LLVMBitCast, m, operand.ty()));

    let plus = |value: Val, term: f64| code.binary(Opcode::LLVMFAdd, value, lanes.double(term));
    let s = code.binary(Opcode::LLVMFDiv, plus(m, -1.0), plus(m, 1.0));
    let coefficients: Vec<_> = (0..TERMS).map(|term| 2.0 / f64::from(2 * term + 1)).collect();
    let series = lanes.polynomial(code.binary(Opcode::LLVMFMul, s, s), &coefficients);
    let whole = lanes.multiply_add(code.cast(Opcode::LLVMSIToFP, k, s.ty()), lanes.double(LN_2), lanes.double(-MARGIN));
    let low = lanes.multiply_add(s, series, whole);
    Enclosure { is_ordinary, bounds: [low, plus(low, 2.0 * MARGIN)] }
}
