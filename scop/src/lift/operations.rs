//! The node for each kind of instruction.

use inkwell::IntPredicate;
use tessel_llvm::ir::{Effects, Kind, Opcode, Value};
use tessel_model::{FloatTest, IntTest, Node, NodeId, Op, Operation, Operator, Type};

use super::Lift;
use super::expressions::{BOOL, Writer};
use crate::Obstacle;
use crate::detect::screen::is_complex_routine;

/// The intrinsics that work element by element and have one overloaded type.
#[rustfmt::skip]
const INTRINSICS: &[&str] = &[
    "fmuladd", "fma", "fabs", "sqrt", "copysign", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven",
    "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum", "canonicalize", "arithmetic.fence",
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh",
    "exp", "exp2", "exp10", "log", "log2", "log10", "pow",
    "smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat",
    "abs", "ctlz", "cttz", "ctpop", "bswap", "bitreverse", "fshl", "fshr",
];

const DOMAIN_ERROR: u8 = 1;
const RANGE_ERROR: u8 = 2;
const LESS: FloatTest = FloatTest(4);
const GREATER_OR_EQUAL: FloatTest = FloatTest(3);
const UNORDERED: FloatTest = FloatTest(8);

pub fn type_of(value: Value) -> Result<Type, Obstacle> {
    match value.kind() {
        Kind::Int(bits @ ..=64) => Ok(Type::Int(bits)),
        Kind::F32 => Ok(Type::F32),
        Kind::F64 => Ok(Type::F64),
        Kind::Pointer => Err(Obstacle::PointerValue),
        _ => Err(Obstacle::Type(value.type_name())),
    }
}

/// The base of a gather is the one pointer that the model computes with.
pub fn input_type(value: Value) -> Result<Type, Obstacle> {
    if value.kind() == Kind::Pointer { Ok(Type::Int(64)) } else { type_of(value) }
}

/// The kind of work that an instruction stands for.
pub fn operation_of(value: Value) -> Operation {
    let op = match (operator(value), value.callee_name()) {
        (Some(operator), _) => Op::Apply(operator),
        // These become a few quick operations.
        (_, Some(name)) if name.ends_with("i.sat") || name == "llvm.powi" => return Operation::Convert,
        (_, Some(name)) if name.ends_with(".with.overflow") => return Operation::Integer,
        (_, Some(name)) => Op::Intrinsic(name),
        _ => return Operation::Leaf,
    };
    Node::new(Type::F64, op, []).operation()
}

/// Whether an instruction may run where the source branches around it. LLVM alone would allow `llvm.log`, which sets
/// `errno` in the end; the only integer divisions that it allows are by constants.
pub fn is_cheap_and_unseen(value: Value) -> bool {
    let operation = operation_of(value);
    value.is_speculatable() && (!operation.is_dear() || operation == Operation::IntDivide)
}

/// The values that a libm function can give `errno`, as a set of bits.
pub fn errno_values(call: Value) -> u8 {
    let name = call.callee_name().unwrap_or_default();
    match name.strip_suffix('f').filter(|_| name != "erf").unwrap_or(&name) {
        "lrint" | "llrint" | "lround" | "llround" | "sqrt" | "sin" | "cos" | "acos" | "acosh" => DOMAIN_ERROR,
        "exp" | "exp2" | "exp10" | "expm1" | "cosh" | "sinh" | "tanh" | "hypot" | "erfc" | "atan" | "atan2" => {
            RANGE_ERROR
        }
        _ => DOMAIN_ERROR | RANGE_ERROR,
    }
}

/// The call of which a value is the real or the imaginary part.
pub fn complex_part(value: Value) -> Option<(Value, u32)> {
    let part = match value.opcode()? {
        Opcode::ExtractValue => value.field()?,
        Opcode::ExtractElement => value.operand(1).as_int()? as u32,
        _ => return None,
    };
    is_complex_routine(value.operand(0)).then(|| (value.operand(0), part))
}

/// The load of a short vector of which a value is a lane, as `std::complex<float>` is loaded.
pub fn loaded_lane(value: Value) -> Option<(Value, i64)> {
    let is_lane = value.is(Opcode::ExtractElement) && matches!(value.kind(), Kind::F32 | Kind::F64);
    let load =
        is_lane.then(|| value.operand(0)).filter(|load| load.is(Opcode::Load) && load.block() == value.block())?;
    Some((load, value.operand(1).as_int().filter(|lane| (0..2).contains(lane))?))
}

impl Writer<'_, '_, '_> {
    /// Computes an instruction from its operands.
    pub(super) fn operation(&mut self, value: Value) -> Lift<NodeId> {
        let (ty, opcode) = (self.type_of(value)?, value.opcode().expect("an instruction"));
        if let Some((call, part)) = complex_part(value) {
            let always = [self.push(BOOL, Op::Constant(1), []), self.push(ty, Op::Constant(0), [])];
            return self.rare_call(call, Some(part), always, ty);
        }
        if let Some(fused) = self.fused(value, ty)? {
            return Ok(fused);
        }
        let op = match opcode {
            Opcode::Phi => return self.phi(value),
            Opcode::Freeze => return self.node(value.operand(0)),
            Opcode::Call => return self.call(value, ty),
            Opcode::Load => return self.load(value, ty),
            Opcode::ExtractElement if loaded_lane(value).is_some() => {
                let access = self.lane(value, ty)?;
                return Ok(self.push(ty, Op::Read(access), []));
            }
            Opcode::PtrToInt => return Err(Obstacle::PointerValue.at(value).into()),
            _ => operator(value).ok_or_else(|| Obstacle::Operation(format!("{opcode:?}").to_lowercase()).at(value))?,
        };
        let operands = self.nodes(&value.operands())?;
        Ok(self.expr.push(Node { reassoc: value.flags().reassoc, ..Node::new(ty, Op::Apply(op), operands) }))
    }

    fn nodes(&mut self, values: &[Value]) -> Lift<Vec<NodeId>> {
        values.iter().map(|&value| self.node(value)).collect()
    }

    /// A sum or difference with a product that the back end would fuse into it.
    fn fused(&mut self, sum: Value, ty: Type) -> Lift<Option<NodeId>> {
        let Some(at) = tessel_llvm::rehearsal::fused_operand(sum) else { return Ok(None) };
        let product = sum.operand(at);
        let mut operands = self.nodes(&[product.operand(0), product.operand(1), sum.operand(1 - at)])?;
        if sum.is(Opcode::FSub) {
            let negated = if at == 0 { 2 } else { 0 };
            operands[negated] = self.push(ty, Op::Apply(Operator::FNeg), [operands[negated]]);
        }
        let node = Node::new(ty, Op::Intrinsic("llvm.fmuladd".into()), operands);
        Ok(Some(self.expr.push(Node { reassoc: sum.flags().reassoc, ..node })))
    }

    fn call(&mut self, call: Value, ty: Type) -> Lift<NodeId> {
        let (callee, name) = call.callee().zip(call.callee_name()).ok_or_else(|| Obstacle::IndirectCall.at(call))?;
        let mut arguments = call.operands();
        let op = match name.strip_prefix("llvm.") {
            Some("fptosi.sat" | "fptoui.sat") => return self.saturated(call, ty, name == "llvm.fptosi.sat"),
            Some("powi") if matches!(arguments[1].as_int(), Some(-64..=64)) => {
                return self.power(arguments[0], arguments[1].as_int().expect("a constant"), ty);
            }
            Some(short) if INTRINSICS.contains(&short) => {
                arguments.retain(|argument| argument.kind() == call.kind());
                Op::Intrinsic(name)
            }
            None if matches!(name.as_str(), "sqrt" | "sqrtf") && call.effects() == Effects::Errno => {
                let operands = [self.node(arguments[0])?, self.push(ty, Op::Constant(0), [])];
                let is_negative = self.push(BOOL, Op::Apply(Operator::FCmp(LESS)), operands);
                let root = self.push(ty, Op::Intrinsic("llvm.sqrt".into()), [operands[0]]);
                return self.rare_call(call, None, [is_negative, root], ty);
            }
            // These have two overloaded types, and so go by their full names.
            Some("lrint" | "llrint" | "lround" | "llround" | "ldexp") => {
                Op::Call(callee.get_name().to_string_lossy().into_owned())
            }
            None if !callee.get_type().is_var_arg() && !name.is_empty() => Op::Call(name),
            _ => return Err(Obstacle::Operation(tessel_llvm::ir::demangle(&name)).at(call).into()),
        };
        let operands = self.nodes(&arguments)?;
        Ok(self.expr.push(Node { reassoc: call.flags().reassoc, ..Node::new(ty, op, operands) }))
    }

    /// `[when, otherwise]` come before the call's own arguments.
    pub(super) fn rare_call(&mut self, call: Value, part: Option<u32>, first: [NodeId; 2], ty: Type) -> Lift<NodeId> {
        let operands = [first.to_vec(), self.nodes(&call.operands())?].concat();
        Ok(self.push(ty, Op::RareCall { callee: call.callee_name().expect("a direct call"), part }, operands))
    }

    /// A constant power, by the squarings and products into which the back end expands it.
    fn power(&mut self, base: Value, exponent: i64, ty: Type) -> Lift<NodeId> {
        let one = if ty == Type::F32 { 1_f32.to_bits().into() } else { 1_f64.to_bits() };
        let (one, mut square, mut product) = (self.push(ty, Op::Constant(one), []), self.node(base)?, None);
        for bit in 0..i64::BITS - exponent.abs().leading_zeros() {
            if exponent.abs() >> bit & 1 == 1 {
                product =
                    Some(product.map_or(square, |product| self.push(ty, Op::Apply(Operator::FMul), [product, square])));
            }
            square = self.push(ty, Op::Apply(Operator::FMul), [square, square]);
        }
        let product = product.unwrap_or(one);
        Ok(if exponent < 0 { self.push(ty, Op::Apply(Operator::FDiv), [one, product]) } else { product })
    }

    /// Rust's `as` from a float to an integer: it clamps, and takes NaN to zero.
    fn saturated(&mut self, call: Value, ty: Type, signed: bool) -> Lift<NodeId> {
        let (source, from) = (self.node(call.operand(0))?, self.type_of(call.operand(0))?);
        let Type::Int(bits) = ty else { unreachable!("the result is an integer") };
        let size = 2_f64.powi((bits - u32::from(signed)) as i32);
        let (all, top) = (u64::MAX >> (64 - bits), 1 << (bits - 1));
        let ends = if signed { [(-size, top), (size, top - 1)] } else { [(0.0, 0), (size, all)] };
        let mut result = self.push(ty, Op::Apply(if signed { Operator::FpToSi } else { Operator::FpToUi }), [source]);
        for (test, (limit, clamped)) in [(LESS, ends[0]), (GREATER_OR_EQUAL, ends[1]), (UNORDERED, (0.0, 0))] {
            let limit = if from == Type::F32 { (limit as f32).to_bits().into() } else { limit.to_bits() };
            let (limit, clamped) = (self.push(from, Op::Constant(limit), []), self.push(ty, Op::Constant(clamped), []));
            let is_beyond = self.push(BOOL, Op::Apply(Operator::FCmp(test)), [source, limit]);
            result = self.push(ty, Op::Apply(Operator::Select), [is_beyond, clamped, result]);
        }
        Ok(result)
    }
}

fn operator(value: Value) -> Option<Operator> {
    macro_rules! alike {
        ($($opcode:ident => $operator:ident),* ; $($same:ident),*) => {
            match value.opcode()? {
                $(Opcode::$opcode => Operator::$operator,)*
                $(Opcode::$same => Operator::$same,)*
                Opcode::ICmp => Operator::ICmp(int_test(value.int_predicate()?)),
                Opcode::FCmp => Operator::FCmp(FloatTest(value.float_predicate())),
                _ => return None,
            }
        };
    }
    Some(alike!(
        FPTrunc => FpTrunc, FPExt => FpExt, SIToFP => SiToFp, UIToFP => UiToFp, FPToSI => FpToSi, FPToUI => FpToUi,
        BitCast => Bitcast;
        Add, Sub, Mul, SDiv, UDiv, SRem, URem, Shl, LShr, AShr, And, Or, Xor, FAdd, FSub, FMul, FDiv, FRem, FNeg,
        Select, Trunc, ZExt, SExt
    ))
}

fn int_test(test: IntPredicate) -> IntTest {
    match test {
        IntPredicate::EQ => IntTest::Eq,
        IntPredicate::NE => IntTest::Ne,
        IntPredicate::SLT => IntTest::Slt,
        IntPredicate::SLE => IntTest::Sle,
        IntPredicate::SGT => IntTest::Sgt,
        IntPredicate::SGE => IntTest::Sge,
        IntPredicate::ULT => IntTest::Ult,
        IntPredicate::ULE => IntTest::Ule,
        IntPredicate::UGT => IntTest::Ugt,
        IntPredicate::UGE => IntTest::Uge,
    }
}
