//! The instructions of the loop IR, one by one.

use tessel_llvm::emit::{IntPredicate, Opcode, Touch, Ty, Val};
use tessel_loops::{Instruction, LANE, Slot, Value};
use tessel_model::Access;
use tessel_model::arith::{Cond, Int};

use super::Body;

const SLOT: Touch = Touch { align: 64, scopes: None };
/// Lanes are compared in 32 bits, after their common part is cut to this magnitude. Lanes differ by far less.
const FAR: i64 = 1 << 30;
const MOST_SLOPE: i64 = 1 << 20;

impl Body<'_, '_> {
    pub(super) fn instruction(&mut self, result: Value, instruction: &Instruction) -> Val {
        if let Instruction::Get(slot) = instruction {
            let place = self.place_of(*slot);
            return self.ir.load(self.type_of(result), place, SLOT);
        }
        let (ir, ty) = (&self.ir, self.type_of(result));
        let (value, wide) = (|value| self.values[value], |value| ir.splat(self.values[value], result.lanes));
        match instruction {
            Instruction::Zero => ty.zero(),
            Instruction::Arbitrary => ty.poison(),
            Instruction::Index(index) => self.index(index, self.ty(result.ty), result.lanes),
            Instruction::Test(cond) => ir.splat(self.test(cond, result.lanes), result.lanes),
            Instruction::Load { cells, mask: None } => self.load(&cells[0], cells.len()),
            Instruction::Load { cells, mask: Some(mask) } => {
                let (array, place) = (cells[0].array, self.address(&cells[0]));
                let ty = self.cell_type(array).times(cells.len());
                self.unpacked(array, ir.load_masked(ty, place, wide(mask), self.touch(array)))
            }
            Instruction::LoadAt(address) => {
                let touch = Touch { align: result.ty.bytes() as u32, scopes: self.scopes.last().copied() };
                ir.load(ty, ir.cast(Opcode::LLVMIntToPtr, value(address), ir.pointer()), touch)
            }
            Instruction::Evaluate(part) => ir.splat(self.evaluate(part), result.lanes),
            Instruction::Select(mask, then, otherwise) => ir.select(value(mask), wide(then), wide(otherwise)),
            Instruction::And(a, b) => ir.select(wide(a), wide(b), ty.zero()),
            Instruction::Freeze(mask) => ir.freeze(value(mask)),
            Instruction::Any(mask) => self.any_lane(value(mask)),
            Instruction::FirstOn { value: vector, mask } => {
                let bits = ir.cast(Opcode::LLVMBitCast, value(mask), ir.int(mask.lanes as u32));
                ir.lane_at(value(vector), ir.intrinsic("llvm.cttz", &[bits.ty()], &[bits, ir.int(1).zero()]))
            }
            Instruction::Splat(scalar) => wide(scalar),
            Instruction::Lane(vector, lane) => ir.lane(value(vector), *lane),
            Instruction::WithLane(vector, scalar, lane) => ir.with_lane(value(vector), *lane, value(scalar)),
            Instruction::Shuffle(a, b, picks) => ir.shuffle(value(a), value(b), picks.iter().copied()),
            Instruction::Get(_) => unreachable!("a slot was read above"),
        }
    }

    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        let place = self.place_of(slot);
        self.ir.store(self.values[&value], place, SLOT);
    }

    pub(super) fn store_lanes(&self, first: &Access, value: Value, mask: Option<Value>) {
        let (array, value) = (first.array, self.values[&value]);
        match mask.map(|mask| self.values[&mask]) {
            Some(mask) => self.ir.store_masked(self.packed(array, value), self.address(first), mask, self.touch(array)),
            None => self.store(first, value),
        }
    }

    fn type_of(&self, value: Value) -> Ty {
        self.ty(value.ty).times(value.lanes)
    }

    fn place_of(&mut self, slot: Slot) -> Val {
        let ty = self.type_of(slot.0);
        *self.slots.entry(slot).or_insert_with(|| self.ir.slot(ty, 1, SLOT.align))
    }

    /// The first lane's value, plus what the others differ by, which is mostly a constant.
    fn index(&self, value: &Int, ty: Ty, lanes: usize) -> Val {
        let (ir, first) = (&self.ir, in_lane(value, 0));
        let base = ir.resize(self.int(&first), ty);
        if lanes == 1 {
            return base;
        }
        let gaps: Vec<_> = (0..lanes).map(|lane| ir.resize(self.int(&(in_lane(value, lane) - &first)), ty)).collect();
        ir.add(ir.splat(base, lanes), ir.vector(&gaps))
    }

    /// A scalar if no lane differs.
    fn test(&self, cond: &Cond, lanes: usize) -> Val {
        let ir = &self.ir;
        let join = |parts: &[Cond], opcode| {
            let parts = parts.iter().map(|part| ir.splat(self.test(part, lanes), lanes));
            parts.reduce(|a, b| ir.binary(opcode, a, b)).expect("a condition on lanes has parts")
        };
        let (value, predicate) = match cond {
            _ if !cond.mentions(&|var| var == LANE) => return self.cond(cond),
            Cond::All(parts) => return join(parts, Opcode::LLVMAnd),
            Cond::Any(parts) => return join(parts, Opcode::LLVMOr),
            Cond::NonNegative(value) => (value, IntPredicate::LLVMIntSGE),
            Cond::Zero(value) => (value, IntPredicate::LLVMIntEQ),
        };
        let (first, slope) = (in_lane(value, 0), value.coefficient(LANE));
        if first.clone() + Int::from(LANE) * slope != *value || slope.abs() > MOST_SLOPE {
            let values = self.index(value, ir.int(64), lanes);
            return ir.compare(predicate, values, values.ty().zero());
        }
        let first = ir.resize(self.int(&Int::maximum([Int::minimum([first, FAR.into()]), (-FAR).into()])), ir.int(32));
        let least: Vec<_> = (0..lanes as i64).map(|lane| ir.int(32).constant((-slope * lane) as u64)).collect();
        ir.compare(predicate, ir.splat(first, lanes), ir.vector(&least))
    }
}

fn in_lane(value: &Int, lane: usize) -> Int {
    value.replace(LANE, &(lane as i64).into())
}
