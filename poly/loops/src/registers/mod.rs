//! The last pass: turns statements into instructions, and keeps the cells of widened code in registers.
//!
//! Cells that stand still in a loop are [`residents`] of it. Within a [`segment`] of straight code each cell is loaded
//! once, and stores wait for its end. Scalar code is translated as it stands, and left to LLVM.

mod aliases;
mod cells;
mod code;
mod residents;
mod scan;
mod segment;
mod serial;
mod transpose;
mod vectors;

use std::collections::BTreeMap;
use std::rc::Rc;

use tessel_model::{Access, ArrayId, Expr, Op, Statement};

use self::code::Code;
use crate::widen::Private;
use crate::{For, Instance, Instruction, LANE, LoopKind, Program, Slot, Step, Value};

/// The cell of each lane, or the one cell that all lanes share.
type Lanes = Vec<Access>;

/// Leaves no [`Step::Run`] and no [`Step::Lanes`].
pub(crate) fn assign(program: &mut Program, private: &BTreeMap<ArrayId, Private>) {
    let steps = std::mem::take(&mut program.steps);
    let mut pass = Pass {
        code: Code::new(program, private),
        residents: Vec::new(),
        registers: BTreeMap::new(),
        written: Vec::new(),
        is_core: false,
    };
    let steps = pass.list(steps);
    program.steps = steps;
}

/// A cell, or a vector of them, that stands still in a loop.
struct Resident {
    access: Access,
    cells: Lanes,
    slot: Slot,
    /// The lanes that the loop has written, where no test ahead of it can tell.
    dirty: Option<Slot>,
}

/// Cells that one iteration writes and the next reads.
struct Link {
    cells: Lanes,
    slot: Slot,
    /// The same cells, as the iteration before spells them.
    next: Lanes,
}

struct Pass<'a> {
    code: Code<'a>,
    /// Of the enclosing loops.
    residents: Vec<Resident>,
    /// The slots of the temporaries that never go to memory.
    registers: BTreeMap<Lanes, Slot>,
    /// Accesses that each point has written by now, so that storing to them again is no new store.
    written: Vec<Access>,
    /// Inside a loop of the kind [`LoopKind::Core`].
    is_core: bool,
}

impl Pass<'_> {
    fn list(&mut self, steps: Vec<Step>) -> Vec<Step> {
        self.nested(|pass| {
            let mut steps = steps.into_iter().peekable();
            while let Some(step) = steps.next() {
                let Step::Lanes(first) = step else {
                    pass.step(step);
                    continue;
                };
                let is_alike =
                    |step: &Step| matches!(step, Step::Lanes(next) if (next.lanes, &next.tail) == (first.lanes, &first.tail));
                let rest: Vec<_> = std::iter::from_fn(|| steps.next_if(is_alike)).collect();
                pass.segment(&[&first].into_iter().chain(instances(&rest)).collect::<Vec<_>>(), &[]);
            }
        })
    }

    /// The steps that `emit` adds, as a list of their own.
    fn nested(&mut self, emit: impl FnOnce(&mut Self)) -> Vec<Step> {
        let (outer, written) = (std::mem::take(&mut self.code.steps), self.written.len());
        emit(self);
        self.written.truncate(written);
        std::mem::replace(&mut self.code.steps, outer)
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Run(statement) => self.scalar(statement),
            Step::For(each @ For { kind: LoopKind::Lockstep | LoopKind::Once | LoopKind::Core, .. }) => {
                self.with_residents(each)
            }
            other => {
                let step = other.map_lists(&mut |steps| self.list(steps));
                self.code.steps.push(step);
            }
        }
    }

    fn scalar(&mut self, Statement { write, value, predicate, ordered, origin, .. }: Statement) {
        let evaluate = |code: &mut Code, expr: Expr| {
            let expr = Rc::new(expr);
            let leaf = |code: &mut Code, op: &Op, ty| match op {
                Op::Read(access) => code.load(vec![access.clone()], None),
                Op::Index(value) => code.define(ty, 1, Instruction::Index(value.clone())),
                _ => unreachable!("only reads and indices vary"),
            };
            let given = leaves(&expr).into_iter().map(|id| (id, leaf(code, &expr[id].op, expr[id].ty))).collect();
            code.evaluate(&expr, expr.root(), given, ordered)
        };
        let store = |code: &mut Code| {
            let value = evaluate(code, value);
            code.steps.push(Step::Store { cells: vec![write], value, mask: None });
        };
        self.code.steps.push(Step::Locate(origin));
        match predicate {
            Some(predicate) => {
                let test = evaluate(&mut self.code, predicate);
                let test: Value = self.code.freeze(test);
                self.code.when(test, store);
            }
            None => store(&mut self.code),
        }
    }
}

/// The nodes of an expression that are reads or indices.
fn leaves(expr: &Expr) -> Vec<tessel_model::NodeId> {
    let all = (0..expr.nodes().len()).map(tessel_model::NodeId);
    all.filter(|&id| matches!(expr[id].op, Op::Read(_) | Op::Index(_))).collect()
}

fn instances(steps: &[Step]) -> Vec<&Instance> {
    let all = crate::steps::all_steps(steps).into_iter();
    all.filter_map(|step| if let Step::Lanes(instance) = step { Some(instance) } else { None }).collect()
}

fn lanes_of(access: &Access, lanes: usize) -> Lanes {
    match crate::memory::mentions(access, &[LANE]) {
        true => (0..lanes as i64).map(|lane| access.substitute(&|var| (var == LANE).then(|| lane.into()))).collect(),
        false => vec![access.clone()],
    }
}
