//! A list of instructions under construction.

use std::collections::BTreeMap;
use std::rc::Rc;

use tessel_model::arith::Cond;
use tessel_model::{ArrayId, Expr, NodeId, Type};

use super::Lanes;
use crate::widen::Private;
use crate::{Evaluation, Instruction, LANE, Program, Slot, Step, Value};

pub(super) const BIT: Type = Type::Int(1);

pub(super) struct Code<'a> {
    pub program: &'a Program,
    pub private: &'a BTreeMap<ArrayId, Private>,
    pub steps: Vec<Step>,
    values: usize,
}

impl<'a> Code<'a> {
    pub fn new(program: &'a Program, private: &'a BTreeMap<ArrayId, Private>) -> Self {
        Self { program, private, steps: Vec::new(), values: 0 }
    }

    pub fn element(&self, array: ArrayId) -> Type {
        self.program.scop[array].element
    }

    pub fn is_register(&self, array: ArrayId) -> bool {
        self.private.get(&array) == Some(&Private::Registers)
    }

    pub fn slot(&mut self, ty: Type, lanes: usize) -> Slot {
        self.values += 1;
        Slot(Value { id: self.values - 1, ty, lanes })
    }

    pub fn define(&mut self, ty: Type, lanes: usize, instruction: Instruction) -> Value {
        let Slot(value) = self.slot(ty, lanes);
        self.steps.push(Step::Define(value, instruction));
        value
    }

    pub fn get(&mut self, slot: Slot) -> Value {
        self.define(slot.0.ty, slot.0.lanes, Instruction::Get(slot))
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        let value = self.splat(value, slot.0.lanes);
        self.steps.push(Step::Set(slot, value));
    }

    /// The cells follow each other in memory.
    pub fn load(&mut self, cells: Lanes, mask: Option<Value>) -> Value {
        self.define(self.element(cells[0].array), cells.len(), Instruction::Load { cells, mask })
    }

    pub fn evaluate(&mut self, expr: &Rc<Expr>, root: NodeId, given: Vec<(NodeId, Value)>, ordered: bool) -> Value {
        let mut evaluation = Evaluation { expr: expr.clone(), root, given, ordered };
        if let Some(value) = evaluation.given(root) {
            return value;
        }
        let nodes = evaluation.nodes();
        evaluation.given.retain(|pair| nodes.binary_search(&pair.0).is_ok());
        let lanes = evaluation.given.iter().map(|pair| pair.1.lanes).max().unwrap_or(1);
        self.define(expr[root].ty, lanes, Instruction::Evaluate(evaluation))
    }

    /// `None` stands for all lanes.
    pub fn mask(&mut self, cond: &Cond, lanes: usize) -> Option<Value> {
        let lanes = if cond.mentions(&|var| var == LANE) { lanes } else { 1 };
        (*cond != Cond::TRUE).then(|| self.define(BIT, lanes, Instruction::Test(cond.clone())))
    }

    pub fn all_on(&mut self) -> Value {
        self.define(BIT, 1, Instruction::Test(Cond::TRUE))
    }

    pub fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        a.zip(b).map(|(a, b)| self.define(BIT, a.lanes.max(b.lanes), Instruction::And(a, b))).or(a).or(b)
    }

    pub fn freeze(&mut self, mask: Value) -> Value {
        self.define(BIT, mask.lanes, Instruction::Freeze(mask))
    }

    pub fn any(&mut self, mask: Value) -> Value {
        if mask.lanes == 1 { mask } else { self.define(BIT, 1, Instruction::Any(mask)) }
    }

    pub fn select(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        let lanes = mask.lanes.max(then.lanes).max(otherwise.lanes);
        self.define(then.ty, lanes, Instruction::Select(mask, then, otherwise))
    }

    pub fn splat(&mut self, value: Value, lanes: usize) -> Value {
        assert!(value.lanes == 1 || value.lanes == lanes, "{value:?} does not fit {lanes} lanes");
        if value.lanes == lanes { value } else { self.define(value.ty, lanes, Instruction::Splat(value)) }
    }

    pub fn lane(&mut self, vector: Value, lane: usize) -> Value {
        if vector.lanes == 1 { vector } else { self.define(vector.ty, 1, Instruction::Lane(vector, lane)) }
    }

    pub fn with_lane(&mut self, vector: Value, lane: usize, value: Value) -> Value {
        match vector.lanes {
            1 => value,
            lanes => self.define(vector.ty, lanes, Instruction::WithLane(vector, value, lane)),
        }
    }

    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let [first, _, ..] = lanes else { return lanes[0] };
        let empty = self.define(first.ty, lanes.len(), Instruction::Arbitrary);
        lanes.iter().enumerate().fold(empty, |vector, (lane, &value)| self.with_lane(vector, lane, value))
    }

    pub fn shuffle(&mut self, a: Value, b: Value, picks: impl IntoIterator<Item = usize>) -> Value {
        let picks: Vec<_> = picks.into_iter().collect();
        self.define(a.ty, picks.len(), Instruction::Shuffle(a, b, picks))
    }

    /// The steps that `emit` adds, as a list of their own.
    pub fn nested(&mut self, emit: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        emit(self);
        std::mem::replace(&mut self.steps, outer)
    }

    pub fn when(&mut self, test: Value, then: impl FnOnce(&mut Self)) {
        let then = self.nested(then);
        self.steps.push(Step::When(test, then));
    }

    /// What `then` gives where `test` holds, and zeros elsewhere.
    pub fn only_if(&mut self, test: Value, ty: Type, lanes: usize, then: impl FnOnce(&mut Self) -> Value) -> Value {
        let (slot, zero) = (self.slot(ty, lanes), self.define(ty, lanes, Instruction::Zero));
        self.set(slot, zero);
        self.when(test, |code| {
            let value = then(code);
            code.set(slot, value);
        });
        self.get(slot)
    }
}
