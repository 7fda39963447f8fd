//! Operators and well-known functions on bits. Where LLVM gives poison or traps, these give some fixed value.

use std::cmp::Ordering;

use tessel_model::{ByteDot, IntTest, Operator, Type};

type Value = (Type, u64);

/// Drops the bits beyond an integer's width, and the sign and payload of a NaN.
pub fn canonical(ty: Type, bits: u64) -> u64 {
    match ty {
        Type::Int(width) => bits & u64::MAX >> (64 - width),
        _ if to_float((ty, bits)).is_nan() => from_float(ty, f64::NAN),
        _ => bits,
    }
}

pub fn to_float((ty, bits): Value) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Rounding twice is harmless after one sum, product, quotient or root of single-precision numbers.
pub fn from_float(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn signed((ty, bits): Value) -> i64 {
    let spare = if let Type::Int(width) = ty { 64 - width } else { 0 };
    (bits as i64) << spare >> spare
}

pub fn apply(operator: Operator, ty: Type, operands: &[Value]) -> u64 {
    let (left, right) = (operands[0], operands[operands.len() - 1]);
    let (a, b, x, y) = (left.1, right.1, to_float(left), to_float(right));
    match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::SDiv => signed(left).checked_div(signed(right)).unwrap_or(0) as u64,
        Operator::SRem => signed(left).checked_rem(signed(right)).unwrap_or(0) as u64,
        Operator::UDiv => a.checked_div(b).unwrap_or(0),
        Operator::URem => a.checked_rem(b).unwrap_or(0),
        Operator::Shl => a.wrapping_shl(b as u32),
        Operator::LShr => a.wrapping_shr(b as u32),
        Operator::AShr => signed(left).wrapping_shr(b as u32) as u64,
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::FAdd => from_float(ty, x + y),
        Operator::FSub => from_float(ty, x - y),
        Operator::FMul => from_float(ty, x * y),
        Operator::FDiv => from_float(ty, x / y),
        Operator::FRem => from_float(ty, x % y),
        Operator::FNeg => from_float(ty, -x),
        Operator::ICmp(test) => compare(test, signed(left).cmp(&signed(right)), a.cmp(&b)).into(),
        Operator::FCmp(test) => {
            let outcome = match x.partial_cmp(&y) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            (test.0 & outcome != 0).into()
        }
        Operator::Select => operands[if a != 0 { 1 } else { 2 }].1,
        Operator::Trunc | Operator::ZExt | Operator::Bitcast => a,
        Operator::SExt => signed(left) as u64,
        Operator::FpTrunc | Operator::FpExt => from_float(ty, x),
        Operator::SiToFp if ty == Type::F32 => (signed(left) as f32).to_bits().into(),
        Operator::UiToFp if ty == Type::F32 => (a as f32).to_bits().into(),
        Operator::SiToFp => from_float(ty, signed(left) as f64),
        Operator::UiToFp => from_float(ty, a as f64),
        Operator::FpToSi => x as i64 as u64,
        Operator::FpToUi => x as u64,
    }
}

fn compare(test: IntTest, signed: Ordering, unsigned: Ordering) -> bool {
    match test {
        IntTest::Eq => signed.is_eq(),
        IntTest::Ne => signed.is_ne(),
        IntTest::Slt => signed.is_lt(),
        IntTest::Sle => signed.is_le(),
        IntTest::Sgt => signed.is_gt(),
        IntTest::Sge => signed.is_ge(),
        IntTest::Ult => unsigned.is_lt(),
        IntTest::Ule => unsigned.is_le(),
        IntTest::Ugt => unsigned.is_gt(),
        IntTest::Uge => unsigned.is_ge(),
    }
}

/// The result of an intrinsic or a library function, if its algebra can matter to a transformation.
pub fn function(name: &str, ty: Type, operands: &[Value]) -> Option<u64> {
    let single = |value: Value| f32::from_bits(value.1 as u32);
    Some(match (name, operands) {
        ("fmuladd" | "fma", &[a, b, c]) if ty == Type::F32 => single(a).mul_add(single(b), single(c)).to_bits().into(),
        ("fmuladd" | "fma", &[a, b, c]) => from_float(ty, to_float(a).mul_add(to_float(b), to_float(c))),
        ("sqrt" | "sqrtf", &[a]) => from_float(ty, to_float(a).sqrt()),
        ("fabs", &[a]) => from_float(ty, to_float(a).abs()),
        ("minnum", &[a, b]) => from_float(ty, to_float(a).min(to_float(b))),
        ("maxnum", &[a, b]) => from_float(ty, to_float(a).max(to_float(b))),
        (tessel_model::DOT_OF_PAIRS, &[a, b]) => {
            let product = |shift: u32| i64::from((a.1 >> shift) as i16) * i64::from((b.1 >> shift) as i16);
            (product(0) + product(16)) as u64
        }
        (_, &[a, b, sum]) if let Some(kind) = ByteDot::named(name) => {
            let byte = |word: Value, at: u32, is_signed: bool| {
                if is_signed { i64::from((word.1 >> (8 * at)) as i8) } else { i64::from((word.1 >> (8 * at)) as u8) }
            };
            let [first, second] = kind.are_signed();
            sum.1.wrapping_add((0..4).map(|at| byte(a, at, first) * byte(b, at, second)).sum::<i64>() as u64)
        }
        ("abs", &[a]) => signed(a).unsigned_abs(),
        ("smin", &[a, b]) => signed(a).min(signed(b)) as u64,
        ("smax", &[a, b]) => signed(a).max(signed(b)) as u64,
        ("umin", &[a, b]) => a.1.min(b.1),
        ("umax", &[a, b]) => a.1.max(b.1),
        _ => return None,
    })
}
