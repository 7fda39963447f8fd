//! How operators and types are spelled. The parser and the printer read the same tables.

use std::fmt::{self, Display, Formatter};

use crate::Operator::{self, *};
use crate::{FloatTest, IntTest, Type};

/// Each sign, with its meaning on integers and on floating-point numbers.
pub const INFIX: [(&str, Operator, Option<Operator>); 16] = [
    ("+", Add, Some(FAdd)),
    ("-", Sub, Some(FSub)),
    ("*", Mul, Some(FMul)),
    ("/", SDiv, Some(FDiv)),
    ("%", SRem, Some(FRem)),
    ("<<", Shl, None),
    (">>", AShr, None),
    ("&", And, None),
    ("|", Or, None),
    ("^", Xor, None),
    ("==", ICmp(IntTest::Eq), Some(FCmp(FloatTest(1)))),
    (">", ICmp(IntTest::Sgt), Some(FCmp(FloatTest(2)))),
    (">=", ICmp(IntTest::Sge), Some(FCmp(FloatTest(3)))),
    ("<", ICmp(IntTest::Slt), Some(FCmp(FloatTest(4)))),
    ("<=", ICmp(IntTest::Sle), Some(FCmp(FloatTest(5)))),
    ("!=", ICmp(IntTest::Ne), Some(FCmp(FloatTest(14)))),
];

/// The operators that are written as functions, by LLVM's names, and how many operands they take.
pub const FUNCTIONS: [(&str, Operator, usize); 28] = [
    ("udiv", UDiv, 2),
    ("urem", URem, 2),
    ("lshr", LShr, 2),
    ("ult", ICmp(IntTest::Ult), 2),
    ("ule", ICmp(IntTest::Ule), 2),
    ("ugt", ICmp(IntTest::Ugt), 2),
    ("uge", ICmp(IntTest::Uge), 2),
    ("fcmp_false", FCmp(FloatTest(0)), 2),
    ("fcmp_one", FCmp(FloatTest(6)), 2),
    ("fcmp_ord", FCmp(FloatTest(7)), 2),
    ("fcmp_uno", FCmp(FloatTest(8)), 2),
    ("fcmp_ueq", FCmp(FloatTest(9)), 2),
    ("fcmp_ugt", FCmp(FloatTest(10)), 2),
    ("fcmp_uge", FCmp(FloatTest(11)), 2),
    ("fcmp_ult", FCmp(FloatTest(12)), 2),
    ("fcmp_ule", FCmp(FloatTest(13)), 2),
    ("fcmp_true", FCmp(FloatTest(15)), 2),
    ("fneg", FNeg, 1),
    ("trunc", Trunc, 1),
    ("zext", ZExt, 1),
    ("sext", SExt, 1),
    ("fptrunc", FpTrunc, 1),
    ("fpext", FpExt, 1),
    ("sitofp", SiToFp, 1),
    ("uitofp", UiToFp, 1),
    ("fptosi", FpToSi, 1),
    ("fptoui", FpToUi, 1),
    ("bitcast", Bitcast, 1),
];

/// How tightly a prefix operator binds.
pub const UNARY: u8 = 10;

/// How tightly an infix operator binds. The order is C's, but that all comparisons rank alike.
pub fn precedence(sign: &str) -> Option<u8> {
    Some(match sign {
        "?" => 0,
        "or" => 1,
        "and" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "=" | "==" | "!=" | "<" | "<=" | ">" | ">=" => 6,
        "<<" | ">>" => 7,
        "+" | "-" => 8,
        "*" | "/" | "%" => 9,
        _ => return None,
    })
}

/// The type of a result whose first operand has type `operand`, unless a suffix says otherwise.
pub fn usual_type(operator: Operator, operand: Type) -> Type {
    if matches!(operator, ICmp(_) | FCmp(_)) { Type::Int(1) } else { operand }
}

pub fn named_type(name: &str) -> Option<Type> {
    match name {
        "f32" => Some(Type::F32),
        "f64" => Some(Type::F64),
        _ => name.strip_prefix('i')?.parse().ok().filter(|bits| (1..=64).contains(bits)).map(Type::Int),
    }
}

/// `sext.i64` as its name and its type.
pub fn split_suffix(name: &str) -> (&str, Option<Type>) {
    name.rsplit_once('.').and_then(|(stem, suffix)| Some((stem, Some(named_type(suffix)?)))).unwrap_or((name, None))
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::F32 => out.write_str("f32"),
            Self::F64 => out.write_str("f64"),
        }
    }
}
