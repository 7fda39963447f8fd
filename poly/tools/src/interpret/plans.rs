//! The reference meaning of the loop IR, in the form that code generation is given.

use std::collections::BTreeMap;

use tessel_loops::{Evaluation, For, Instruction, LANE, LoopKind, Program, Slot, Step, Value};
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, Node, NodeId, Op, Type};

use super::{Cell, Interpreter, operations};

/// What a lane holds that the program has no right to rely on.
const ARBITRARY: u64 = 0x7ff8_dead_7fc0_beef;

/// Finishes a plan, runs it as one thread, and says how many iterations its innermost widened loops ran.
///
/// Panics where generated code would go wrong: on a cell outside its scratch buffer, on a wait that no earlier
/// iteration ends, on a vector whose cells do not follow each other, and on an empty loop of a register tile.
pub fn run_plan(plan: &Program, interpreter: &mut Interpreter) -> usize {
    let plan = &plan.finish();
    let mut runner = Runner { plan, interpreter, locals: BTreeMap::new(), values: BTreeMap::new(), wide_runs: 0 };
    runner.steps(&plan.steps);
    runner.wide_runs
}

struct Runner<'a, 'scop> {
    plan: &'a Program,
    interpreter: &'a mut Interpreter<'scop>,
    locals: BTreeMap<Var, i64>,
    /// The lanes of each value and of each slot.
    values: BTreeMap<Value, Vec<u64>>,
    wide_runs: usize,
}

impl Runner<'_, '_> {
    fn variable(&self, var: Var) -> i64 {
        if let Var::Param(index) = var { self.interpreter.params[index] } else { self.locals[&var] }
    }

    fn int(&self, value: &Int) -> i64 {
        value.eval(&|var| self.variable(var))
    }

    fn lane(&self, value: Value, lane: usize) -> u64 {
        self.values[&value][if value.lanes == 1 { 0 } else { lane }]
    }

    fn is_on(&self, mask: Option<Value>, lane: usize) -> bool {
        mask.is_none_or(|mask| self.lane(mask, lane) != 0)
    }

    fn cell(&self, access: &Access) -> Cell {
        let cell =
            Cell { array: access.array, subscripts: access.subscripts.iter().map(|value| self.int(value)).collect() };
        if let Some(scratch) = self.plan.scratch.iter().find(|scratch| scratch.array == access.array) {
            let fits = |(subscript, extent): (&i64, &Int)| (0..self.int(extent)).contains(subscript);
            assert!(cell.subscripts.iter().zip(&scratch.extents).all(fits), "{cell:?} lies outside {scratch:?}");
        }
        cell
    }

    fn assert_consecutive(&self, cells: &[Access]) {
        let span = self.plan.cell_bytes(cells[0].array) * (cells.len() as i64 - 1);
        assert!(
            span == 0 || self.plan.distance(&cells[0], &cells[cells.len() - 1]) == Some(span),
            "{cells:?} has gaps"
        );
    }

    fn steps(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Let(var, value) => _ = self.locals.insert(*var, self.int(value)),
            Step::Load(var, access) => _ = self.locals.insert(*var, self.interpreter.load(self.cell(access)) as i64),
            Step::For(each) => self.for_loop(each),
            Step::If { cond, then, otherwise } => {
                self.steps(if cond.holds(&|var| self.variable(var)) { then } else { otherwise })
            }
            Step::When(test, then) => self.steps(if self.is_on(Some(*test), 0) { then } else { &[] }),
            Step::Define(value, instruction) => {
                let lanes = (0..value.lanes)
                    .map(|lane| operations::canonical(value.ty, self.result(value.ty, instruction, lane)));
                let lanes = lanes.collect();
                self.values.insert(*value, lanes);
            }
            Step::Set(Slot(slot), value) => _ = self.values.insert(*slot, self.values[value].clone()),
            Step::Store { cells, value, mask } => {
                self.assert_consecutive(cells);
                assert_eq!(cells.len(), value.lanes);
                for (lane, cell) in cells.iter().enumerate() {
                    if self.is_on(*mask, lane) {
                        self.interpreter.store(self.cell(cell), self.lane(*value, lane));
                    }
                }
            }
            Step::Parallel { setup, each, claim, .. } => {
                self.locals.insert(claim.length, each.span.step);
                self.steps(setup);
                self.for_loop(each);
            }
            Step::Await(access, least) => {
                assert!(self.interpreter.load(self.cell(access)) as i64 >= self.int(least), "{step:?} never ends");
            }
            Step::Publish(access, value) => self.interpreter.store(self.cell(access), self.int(value) as u64),
            Step::GoOnIf(_) | Step::Prefetch(_) | Step::Locate(_) => {}
            Step::Run(_) | Step::Abreast(_) | Step::Lanes(_) => unreachable!("a finished program has no statements"),
        }
    }

    fn for_loop(&mut self, For { span, kind, body }: &For) {
        let (lower, upper) = (self.int(&span.lower), self.int(&span.upper));
        let is_whole = lower <= upper && (upper - lower + 1) % span.step == 0;
        assert!(is_whole || *kind != LoopKind::Core, "a tile runs from {lower} to {upper} in steps of {}", span.step);
        let is_innermost = !body.iter().any(|step| step.contains(&|step| matches!(step, Step::For(_))));
        let is_wide =
            matches!(kind, LoopKind::Core | LoopKind::Lockstep) || body.iter().any(|step| step.contains(&has_lanes));
        for value in (lower..=upper).step_by(span.step as usize) {
            self.wide_runs += usize::from(is_innermost && is_wide);
            self.locals.insert(span.var, value);
            self.steps(body);
            if matches!(body.last(), Some(Step::GoOnIf(test)) if !self.is_on(Some(*test), 0)) {
                break;
            }
        }
    }

    fn result(&mut self, ty: Type, instruction: &Instruction, lane: usize) -> u64 {
        let variable = |var| if var == LANE { lane as i64 } else { self.variable(var) };
        let first_on = |mask: &Value| (0..mask.lanes).find(|&lane| self.is_on(Some(*mask), lane));
        match instruction {
            Instruction::Zero => 0,
            Instruction::Arbitrary => ARBITRARY,
            Instruction::Index(value) => value.eval(&variable) as u64,
            Instruction::Test(cond) => cond.holds(&variable).into(),
            Instruction::Load { mask, .. } if !self.is_on(*mask, lane) => ARBITRARY,
            Instruction::Load { cells, .. } => {
                if lane == 0 {
                    self.assert_consecutive(cells);
                }
                self.interpreter.load(self.cell(&cells[lane]))
            }
            Instruction::LoadAt(address) => {
                let address = self.lane(*address, 0).wrapping_add((lane * ty.bytes()) as u64);
                self.interpreter.node(&Node::new(ty, Op::Gather, []), &[(Type::Int(64), address)], &[], false)
            }
            Instruction::Get(Slot(slot)) => self.values.get(slot).map_or(ARBITRARY, |lanes| lanes[lane]),
            Instruction::Evaluate(part) => self.evaluate(part, lane),
            Instruction::Select(mask, then, otherwise) => {
                self.lane(*if self.is_on(Some(*mask), lane) { then } else { otherwise }, lane)
            }
            Instruction::And(a, b) => self.lane(*a, lane) & self.lane(*b, lane),
            Instruction::Freeze(value) | Instruction::Splat(value) => self.lane(*value, lane),
            Instruction::Any(mask) => first_on(mask).is_some().into(),
            Instruction::FirstOn { value, mask } => self.lane(*value, first_on(mask).expect("a lane is on")),
            Instruction::Lane(vector, from) => self.lane(*vector, *from),
            Instruction::WithLane(vector, value, at) => self.lane(*if lane == *at { value } else { vector }, lane),
            Instruction::Shuffle(a, b, picks) => match picks[lane].checked_sub(a.lanes) {
                Some(in_second) => self.lane(*b, in_second),
                None => self.lane(*a, picks[lane]),
            },
        }
    }

    fn evaluate(&mut self, part: &Evaluation, lane: usize) -> u64 {
        let mut results: BTreeMap<NodeId, (Type, u64)> = BTreeMap::new();
        for id in part.nodes() {
            let node = &part.expr[id];
            let bits = match part.given(id) {
                Some(value) => self.lane(value, lane),
                None => {
                    let operands: Vec<_> = node.operands.iter().map(|operand| results[operand]).collect();
                    self.interpreter.node(node, &operands, &[], part.ordered)
                }
            };
            results.insert(id, (node.ty, operations::canonical(node.ty, bits)));
        }
        results[&part.root].1
    }
}

fn has_lanes(step: &Step) -> bool {
    matches!(step, Step::Store { cells, .. } if cells.len() > 1)
}
