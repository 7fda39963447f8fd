//! A statement's expression, on scalars or on vectors. A value that is the same in all lanes stays a scalar.

use std::collections::BTreeMap;

use tessel_llvm::emit::{IntPredicate, Opcode, RealPredicate, Touch, Ty, Val};
use tessel_loops::Evaluation;
use tessel_model::{ByteDot, DOT_OF_PAIRS, FloatTest, IntTest, Node, NodeId, Op, Operator};

use super::Body;

/// Intrinsics whose last argument says whether an edge case is poison. Here it never is.
const FLAGGED: [&str; 3] = ["llvm.abs", "llvm.ctlz", "llvm.cttz"];

impl Body<'_, '_> {
    pub(super) fn evaluate(&self, part: &Evaluation) -> Val {
        let mut values: BTreeMap<NodeId, Val> = BTreeMap::new();
        let fenced = self.rounding.fenced(&part.expr);
        for id in part.nodes() {
            let (node, given) = (&part.expr[id], part.given(id));
            let ty = self.ty(node.ty);
            let value = match &node.op {
                _ if let Some(given) = given => self.values[&given],
                Op::Constant(bits) if node.ty.is_float() => {
                    self.ir.cast(Opcode::LLVMBitCast, self.ir.int(8 * node.ty.bytes() as u32).constant(*bits), ty)
                }
                Op::Constant(bits) => ty.constant(*bits),
                Op::Input(input) => self.inputs[input.0],
                Op::Gather => {
                    let (address, whole) = (&part.expr[node.operands[0]], node.operands[0]);
                    let last = address.operands.last().map(|&last| &part.expr[last].op);
                    match (&address.op, last, part.given(whole)) {
                        (Op::Apply(Operator::Add), Some(&Op::Constant(bytes)), None) => {
                            self.gather(node, values[&address.operands[0]], bytes as i64)
                        }
                        _ => self.gather(node, values[&whole], 0),
                    }
                }
                _ => self.operation(node, &node.operands.iter().map(|operand| values[operand]).collect::<Vec<_>>()),
            };
            let fence = |value: Val| self.ir.intrinsic("llvm.arithmetic.fence", &[value.ty()], &[value]);
            values.insert(id, if fenced.contains(&id) { fence(value) } else { value });
        }
        values[&part.root]
    }

    /// A constant part of the address is added lane by lane, so that neighbouring cells share the work of taking the
    /// addresses out of their vector.
    fn gather(&self, node: &Node, addresses: Val, bytes: i64) -> Val {
        let (ir, touch) = (&self.ir, Touch { align: node.ty.bytes() as u32, scopes: self.scopes.last().copied() });
        let pointer = |lane| ir.cast(Opcode::LLVMIntToPtr, ir.lane(addresses, lane), ir.pointer());
        let load = |lane| ir.load(self.ty(node.ty), ir.offset(pointer(lane), ir.i64(bytes)), touch);
        ir.vector(&(0..addresses.ty().lanes()).map(load).collect::<Vec<_>>())
    }

    fn operation(&self, node: &Node, operands: &[Val]) -> Val {
        let ir = &self.ir;
        let lanes = operands.iter().map(|operand| operand.ty().lanes()).max().unwrap_or(1);
        let ty = self.ty(node.ty).times(lanes);
        let mut operands: Vec<_> = operands.iter().map(|&operand| ir.splat(operand, lanes)).collect();
        if let Some(most_lanes) = super::library_lanes(self.host.function, self.host.analyses, node) {
            return self.call_beside_library(node, &operands, most_lanes);
        }
        if let Some(function) =
            crate::libm::Function::of(self.host.function, node, lanes).filter(|_| self.rounding.fuses)
        {
            return function.call(ir, operands[0]);
        }
        let value = match &node.op {
            Op::Apply(operator) => self.apply(*operator, &operands, ty),
            Op::Intrinsic(name) if name == DOT_OF_PAIRS => self.dot_of_pairs(operands[0], operands[1]),
            Op::Intrinsic(name) if let Some(kind) = ByteDot::named(name) => {
                self.dot_of_bytes(kind, [operands[0], operands[1], operands[2]])
            }
            Op::Intrinsic(name) => {
                operands.extend(FLAGGED.contains(&name.as_str()).then(|| ir.int(1).zero()));
                ir.intrinsic(self.rounding.intrinsic(node, name), &[ty], &operands)
            }
            Op::Call(callee) => {
                ir.vector(&(0..lanes).map(|lane| self.call_for_lane(callee, &operands, lane)).collect::<Vec<_>>())
            }
            Op::RareCall { callee, part } => return self.rare_call(callee, *part, &operands),
            _ => unreachable!("a leaf has no operands"),
        };
        if node.reassoc && !operands.contains(&value) {
            ir.relax(value, self.liberties);
        }
        value
    }

    fn call_for_lane(&self, callee: &str, operands: &[Val], lane: usize) -> Val {
        self.ir.call_declared(callee, &operands.iter().map(|&operand| self.ir.lane(operand, lane)).collect::<Vec<_>>())
    }

    /// One cold branch for all lanes, behind which each lane that needs it makes the call.
    fn rare_call(&self, callee: &str, part: Option<u32>, operands: &[Val]) -> Val {
        let (ir, usual) = (&self.ir, operands[1]);
        let (needed, lanes) = (ir.freeze(operands[0]), usual.ty().lanes());
        let call = |lane: usize| {
            let result = self.call_for_lane(callee, &operands[2..], lane);
            // Two floats come back as a vector on some targets, and as a pair on others.
            part.map_or(result, |part| {
                if result.ty().lanes() > 1 { ir.lane(result, part as usize) } else { ir.field(result, part) }
            })
        };
        if lanes == 1 {
            return self.rarely(needed, usual, || call(0));
        }
        self.rarely(self.any_lane(needed), usual, || {
            (0..lanes).fold(usual, |vector, lane| {
                self.only_if(ir.lane(needed, lane), vector, false, || ir.with_lane(vector, lane, call(lane)))
            })
        })
    }

    pub(super) fn any_lane(&self, mask: Val) -> Val {
        let bits = self.ir.cast(Opcode::LLVMBitCast, mask, self.ir.int(mask.ty().lanes() as u32));
        self.ir.compare(IntPredicate::LLVMIntNE, bits, bits.ty().zero())
    }

    fn rarely(&self, test: Val, usual: Val, unusual: impl FnOnce() -> Val) -> Val {
        self.only_if(test, usual, true, unusual)
    }

    /// `test ? then() : otherwise`, as a branch.
    pub(super) fn only_if(&self, test: Val, otherwise: Val, is_rare: bool, then: impl FnOnce() -> Val) -> Val {
        let ir = &self.ir;
        let (before, taken, after) = (ir.here(), ir.label(c"only"), ir.label(c"endonly"));
        let branch = ir.branch(test, taken, after);
        if is_rare {
            tessel_llvm::emit::mark_rare(branch);
        }
        ir.enter(taken);
        let (value, end) = (then(), ir.here());
        ir.jump(after);
        ir.enter(after);
        let merged = ir.phi(otherwise.ty());
        ir.incoming(merged, otherwise, before);
        ir.incoming(merged, value, end);
        merged
    }

    fn apply(&self, operator: Operator, operands: &[Val], ty: Ty) -> Val {
        use Opcode::*;
        let ir = &self.ir;
        let binary = |opcode| ir.binary(opcode, operands[0], operands[1]);
        let cast = |opcode| ir.cast(opcode, operands[0], ty);
        match operator {
            Operator::Add => binary(LLVMAdd),
            Operator::Sub => binary(LLVMSub),
            Operator::Mul => binary(LLVMMul),
            Operator::SDiv => binary(LLVMSDiv),
            Operator::UDiv => binary(LLVMUDiv),
            Operator::SRem => binary(LLVMSRem),
            Operator::URem => binary(LLVMURem),
            Operator::Shl => binary(LLVMShl),
            Operator::LShr => binary(LLVMLShr),
            Operator::AShr => binary(LLVMAShr),
            Operator::And => binary(LLVMAnd),
            Operator::Or => binary(LLVMOr),
            Operator::Xor => binary(LLVMXor),
            Operator::FAdd => binary(LLVMFAdd),
            Operator::FSub => binary(LLVMFSub),
            Operator::FMul => binary(LLVMFMul),
            Operator::FDiv => binary(LLVMFDiv),
            Operator::FRem => binary(LLVMFRem),
            Operator::FNeg => ir.negate_float(operands[0]),
            Operator::ICmp(test) => ir.compare(int_predicate(test), operands[0], operands[1]),
            Operator::FCmp(test) => ir.compare_floats(real_predicate(test), operands[0], operands[1]),
            Operator::Select => ir.select(operands[0], operands[1], operands[2]),
            Operator::Trunc => cast(LLVMTrunc),
            Operator::ZExt => cast(LLVMZExt),
            Operator::SExt => cast(LLVMSExt),
            Operator::FpTrunc => cast(LLVMFPTrunc),
            Operator::FpExt => cast(LLVMFPExt),
            Operator::SiToFp => cast(LLVMSIToFP),
            Operator::UiToFp => cast(LLVMUIToFP),
            Operator::FpToSi => cast(LLVMFPToSI),
            Operator::FpToUi => cast(LLVMFPToUI),
            Operator::Bitcast => cast(LLVMBitCast),
        }
    }
}

fn int_predicate(test: IntTest) -> IntPredicate {
    use IntPredicate::*;
    match test {
        IntTest::Eq => LLVMIntEQ,
        IntTest::Ne => LLVMIntNE,
        IntTest::Slt => LLVMIntSLT,
        IntTest::Sle => LLVMIntSLE,
        IntTest::Sgt => LLVMIntSGT,
        IntTest::Sge => LLVMIntSGE,
        IntTest::Ult => LLVMIntULT,
        IntTest::Ule => LLVMIntULE,
        IntTest::Ugt => LLVMIntUGT,
        IntTest::Uge => LLVMIntUGE,
    }
}

fn real_predicate(FloatTest(bits): FloatTest) -> RealPredicate {
    use RealPredicate::*;
    let ordered = [
        LLVMRealPredicateFalse,
        LLVMRealOEQ,
        LLVMRealOGT,
        LLVMRealOGE,
        LLVMRealOLT,
        LLVMRealOLE,
        LLVMRealONE,
        LLVMRealORD,
    ];
    let unordered = [
        LLVMRealUNO,
        LLVMRealUEQ,
        LLVMRealUGT,
        LLVMRealUGE,
        LLVMRealULT,
        LLVMRealULE,
        LLVMRealUNE,
        LLVMRealPredicateTrue,
    ];
    [ordered, unordered][usize::from(bits >> 3)][usize::from(bits & 7)]
}
