//! Functions of libm on vectors of floats, with the bits that libm gives.
//!
//! A routine computes two doubles for each lane, between which libm's own unrounded result must lie. Where both round
//! to the same float, so does libm's. The other lanes are *open*, and call libm, in their order. So do all lanes with
//! special operands, which leaves `errno` to libm.
//!
//! That needs libm's error bound, and the program may meet any libm at run time. So the first call tries a few
//! operands that the known one rounds the wrong way. Under another libm, or in another rounding mode, every lane is open.

mod exp;
mod lanes;
mod log;

use std::ops::RangeInclusive;

use inkwell::types::VectorType;
use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Emitter, IntPredicate, Opcode, Touch, Val, mark_no_builtin};
use tessel_model::{Node, Op, Type};

use self::lanes::Lanes;
use crate::platform::Triple;
use crate::routine::{self, Routine};

/// The values of a routine's state, which starts as 0. Taken from the bits of 1.0, `KNOWN` leaves those of 2^-30.
const KNOWN: u64 = 30 << 23;
const STRANGE: u64 = 1;
const STATE: Touch = Touch { align: 4, scopes: None };

/// The floats in the widest register. A longer vector is halved.
const MOST_LANES: usize = 16;

const FUNCTIONS: [Function; 2] = [exp::EXPF, log::LOGF];

/// A function of one float.
pub struct Function {
    symbol: &'static str,
    intrinsic: &'static str,
    /// The time for eight lanes, in scalar calls for each, as measured on operands spread over the usual range.
    pub price: f64,
    /// With fewer it is no quicker than libm.
    least_lanes: usize,
    /// The bits of operands, and of the known libm's results for them. None is the nearest float.
    fingerprint: [(u32, u32); 24],
    enclose: fn(&Lanes, Val) -> Enclosure,
    /// The bits of a negative operand from which on the result is 0, with `ERANGE` unless the operand is infinite.
    vanishes_from: Option<u32>,
    /// The positive operands whose lanes are mostly open.
    doubtful: Option<RangeInclusive<f32>>,
}

struct Enclosure {
    /// The lanes for which the bounds hold.
    is_ordinary: Val,
    /// Two doubles for each lane.
    bounds: [Val; 2],
}

impl Function {
    /// The one that a node calls in this many lanes, if the known libm is the usual one where `host` runs: glibc since 2.27, musl since
    /// 1.2, and Android's. It gains only on a target that has fused multiply-adds.
    pub fn of(host: FunctionValue, node: &Node, lanes: usize) -> Option<&'static Self> {
        let function = FUNCTIONS.iter().find(|each| match &node.op {
            Op::Call(symbol) => symbol == each.symbol,
            Op::Intrinsic(name) => name == each.intrinsic,
            _ => false,
        })?;
        let (triple, is_vector) = (Triple::of(host), lanes >= function.least_lanes && lanes.is_power_of_two());
        let is_usual = triple.is_for(&["x86_64", "aarch64-"]) && triple.runs_on(&["linux"]);
        (is_usual && is_vector && node.ty == Type::F32 && node.operands.len() == 1).then_some(function)
    }

    /// Its value on a vector.
    pub(crate) fn call(&self, ir: &Emitter, operand: Val) -> Val {
        let lanes = operand.ty().lanes();
        if lanes > MOST_LANES {
            let part = |lanes| self.call(ir, ir.shuffle(operand, operand, lanes));
            return ir.shuffle(part(0..lanes / 2), part(lanes / 2..lanes), 0..lanes);
        }
        let ty = floats(ir.function(), lanes);
        let name = format!("tessel.{}.x{lanes}", self.symbol);
        let write = |code: &Routine| self.write_routine(code, &name);
        ir.call(routine::shared(ir.function(), &name, ty.fn_type(&[ty.into()], false), write), &[ir.freeze(operand)])
    }

    /// It makes no call but its last, so it needs no frame.
    fn write_routine(&self, code: &Routine, name: &str) {
        let (operand, state) = (code.argument(0), code.static_word(c"tessel.libm.state"));
        let lanes = Lanes::of(code, operand);
        let (ty, word) = (floats(code.function(), lanes.count), code.function().get_type().get_context().i32_type());
        let ty = ty.fn_type(&[ty.into(), ty.into(), word.into()], false);
        let calls = routine::shared(code.function(), &format!("{name}.open"), ty, |code| self.write_calls(code, state));
        let all = code.int(32).constant((1 << lanes.count) - 1);
        if let Some(range) = &self.doubtful {
            let doubtful = lanes.is_within(lanes.bits(operand), range.start().to_bits()..=range.end().to_bits());
            let [hopeless, hopeful] = [c"hopeless", c"hopeful"].map(|name| code.label(name));
            code.branch(lanes.are_most(lanes.set(doubtful)), hopeless, hopeful);
            code.enter(hopeless);
            code.finish(Some(code.call(calls, &[operand, operand, all])));
            code.enter(hopeful);
        }

        let Enclosure { is_ordinary, bounds } = (self.enclose)(&lanes, operand);
        let [low, high] = bounds.map(|bound| code.cast(Opcode::LLVMFPTrunc, bound, operand.ty()));
        let is_settled = code.and(is_ordinary, code.equal(lanes.bits(low), lanes.bits(high)));
        let (is_trusted, open) = (is_trusted(code, state), code.sub(all, lanes.set(is_settled)));
        code.return_if(code.and(is_trusted, code.is_zero(open)), Some(low));

        let (result, open) = self.without_vanishing(&lanes, operand, low, open);
        code.finish(Some(code.call(calls, &[operand, result, code.select(is_trusted, open, all)])));
    }

    /// Settles the lanes whose result is 0, as under the mask of a softmax. One stays open, to set `errno`.
    fn without_vanishing(&self, lanes: &Lanes, operand: Val, result: Val, open: Val) -> (Val, Val) {
        let Some(first) = self.vanishes_from else { return (result, open) };
        let (code, infinity) = (lanes.code, f32::NEG_INFINITY.to_bits());
        let vanishes = lanes.is_within(lanes.bits(operand), first..=infinity);
        let underflows = lanes.set(lanes.is_within(lanes.bits(operand), first..=infinity - 1));
        let first_underflow = code.and(underflows, code.sub(underflows.ty().zero(), underflows));
        let others = code.binary(Opcode::LLVMXor, open, lanes.set(vanishes));
        (code.select(vanishes, result.ty().zero(), result), code.or(others, first_underflow))
    }

    /// Takes the operands, the results so far, and a bit for each open lane.
    fn write_calls(&self, code: &Routine, state: Val) {
        let (operand, word) = (code.argument(0), code.int(32));
        let (result, open, count) =
            (code.variable(code.argument(1)), code.variable(code.argument(2)), operand.ty().lanes());
        // Calls for all lanes are quicker than a loop over most.
        code.when(Lanes::of(code, operand).are_most(open.get()), || {
            code.when(code.is_zero(code.load_acquire(word, state, STATE)), || self.identify(code, state));
            let calls: Vec<_> = (0..count).map(|lane| self.call_libm(code, code.lane(operand, lane))).collect();
            result.set(code.vector(&calls));
            open.set(word.zero());
        });
        let operands = code.slot(operand.ty(), 1, 4);
        code.cell(operand.ty(), operands).set(operand);
        let positions = code.vector(&(0..count as u64).map(|lane| word.constant(lane)).collect::<Vec<_>>());
        code.repeat_while(
            || code.is_set(open.get()),
            || {
                let lane = code.intrinsic("llvm.cttz", &[word], &[open.get(), code.truth(true)]);
                let own = code.cell(code.float(32), code.element(operands, code.resize(lane, code.int(64)), 4)).get();
                let value = code.splat(self.call_libm(code, own), count);
                result.set(code.select(code.equal(positions, code.splat(lane, count)), value, result.get()));
                open.set(code.and(open.get(), code.sub(open.get(), word.constant(1))));
            },
        );
        code.finish(Some(result.get()));
    }

    /// Threads that meet here all store the same.
    fn identify(&self, code: &Routine, state: Val) {
        let word = code.int(32);
        let bytes = self.fingerprint.iter().flat_map(|&(operand, result)| [operand, result]).flat_map(u32::to_le_bytes);
        let (table, verdict) =
            (code.constant_bytes(&bytes.collect::<Vec<_>>(), 4), code.variable(word.constant(KNOWN)));
        code.for_each(code.i64(0), code.i64(self.fingerprint.len() as i64), |index| {
            let pair = code.element(table, index, 8);
            let got = self.call_libm(code, code.cell(code.float(32), pair).get());
            let wanted = code.cell(word, code.offset(pair, code.i64(4))).get();
            let agrees = code.equal(code.cast(Opcode::LLVMBitCast, got, word), wanted);
            verdict.set(code.select(agrees, verdict.get(), word.constant(STRANGE)));
        });
        code.store_release(verdict.get(), state, STATE);
    }

    fn call_libm(&self, code: &Routine, operand: Val) -> Val {
        let call = code.call_c(self.symbol, operand.ty(), &[operand], 1);
        mark_no_builtin(call);
        call
    }
}

/// Whether the libm is the known one and rounding is to nearest: only then are 1 + t and 1 - t the same float, where
/// t is 2^-30 for the known libm and about 1 for any other.
fn is_trusted(code: &Routine, state: Val) -> Val {
    let (word, float) = (code.int(32), |bits| code.cast(Opcode::LLVMBitCast, bits, code.float(32)));
    let one = word.constant(1_f32.to_bits().into());
    let step = float(code.sub(one, code.load_acquire(word, state, STATE)));
    let [above, below] = [Opcode::LLVMFAdd, Opcode::LLVMFSub]
        .map(|opcode| code.cast(Opcode::LLVMBitCast, code.binary(opcode, float(one), step), word));
    code.compare(IntPredicate::LLVMIntEQ, above, below)
}

fn floats<'ctx>(host: FunctionValue<'ctx>, lanes: usize) -> VectorType<'ctx> {
    host.get_type().get_context().f32_type().vec_type(lanes as u32)
}
