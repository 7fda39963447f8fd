//! The loop IR. Its statements mention locals and parameters, never counters.
//!
//! Lowering writes statements, some of them in loops whose iterations go [`Abreast`]. Widening turns the latter into
//! [`Instance`]s, and the last pass turns both into [`Instruction`]s, which are all that code generation sees.

use std::rc::Rc;

use tessel_model::arith::{Cond, Int, Substitution, Var};
use tessel_model::{Access, ArrayId, Statement};

use crate::instructions::{Instruction, Slot, Value};

/// The number of a lane, from 0. No step defines it: it differs between the lanes of an instance or an instruction.
pub const LANE: Var = Var::Local(usize::MAX);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Defines a local for the steps that follow in the same list.
    Let(Var, Int),
    /// As `Let`, from a cell of a 64-bit temporary.
    Load(Var, Access),
    For(For),
    If {
        cond: Cond,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Where `worthwhile` holds a team of threads runs this, else one thread does.
    /// Each runs `setup`, then claims iterations of `each` in ascending order until none is left.
    Parallel {
        worthwhile: Cond,
        setup: Vec<Step>,
        each: For,
        claim: Claim,
    },
    /// Waits until another thread has published at least this value in the cell.
    Await(Access, Int),
    Publish(Access, Int),
    /// The cell need not exist.
    Prefetch(Access),

    /// One instance. The statement's domain and loops mean nothing here.
    Run(Statement),
    Abreast(Abreast),
    Lanes(Instance),

    /// Defines a value for the steps that follow in the same list.
    Define(Value, Instruction),
    Set(Slot, Value),
    /// Writes cells that follow each other in memory, except those whose lane is off.
    Store {
        cells: Vec<Access>,
        value: Value,
        mask: Option<Value>,
    },
    /// A branch on one bit of data.
    When(Value, Vec<Step>),
    /// Ends an iteration, and leaves its loop unless this bit is on. It is the last step of the loop's body.
    GoOnIf(Value),
    /// What follows stems from the lifted statement with this index.
    Locate(usize),
}

/// How much of a shared loop a thread takes at once: a multiple of `granule`, at most the loop's step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    /// Holds the amount, by which the loop's variable then advances.
    pub length: Var,
    pub granule: i64,
    /// The iterations take equal time, so equal parts will do. Otherwise claims shrink towards the end.
    pub even: bool,
}

/// `var` takes `lower`, `lower + step` and so on, while it is at most `upper`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub var: Var,
    pub lower: Int,
    pub upper: Int,
    pub step: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct For {
    pub span: Span,
    pub kind: LoopKind,
    pub body: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    /// LLVM vectorizes and unrolls it as it would a loop of the source. It leaves all other kinds as they are.
    Open,
    Closed,
    /// Several points go through it together.
    Lockstep,
    /// The same with one iteration, as a scope for registers. A finished program has none.
    Once,
    /// A loop of a register tile. It is not empty, and two accesses in it meet only if their subscripts differ by
    /// constants.
    Core,
}

/// The body runs for `points` consecutive values of `var` together: in vectors of `lanes`, and the vectors jammed.
///
/// A statement reads all its lanes before it writes any, unless they all write one cell: then it runs lane after lane.
/// In a running sum of integers, each lane reads what the one before it writes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Abreast {
    pub var: Var,
    pub first: Int,
    pub points: i64,
    pub lanes: usize,
    pub fit: Fit,
    /// No point depends on another, so a statement runs in all vectors before the next does. Otherwise the body is
    /// straight code that runs vector after vector, and the fit is whole.
    pub is_independent: bool,
    /// Temporaries of which each point has its own.
    pub private: Vec<ArrayId>,
    pub body: Vec<Step>,
}

/// What becomes of the points past a last value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fit {
    /// There are none.
    Whole,
    /// A vector that would pass it ends at it instead, and repeats some work. The first vector does not pass it.
    Overlapping(Int),
    /// They repeat the last point.
    Clamped(Int),
    /// Their lanes are off.
    Masked(Int),
}

/// A statement in the lanes of one vector, or in a single lane among other instances. It may mention [`LANE`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instance {
    pub statement: Statement,
    /// The statement before it was widened, which all points of its block share.
    pub source: Rc<Statement>,
    pub lanes: usize,
    /// The lanes that have a point. The first always has.
    pub tail: Cond,
    /// The lanes whose point runs the statement.
    pub mask: Cond,
    /// The lanes that meet each condition, and enter each loop, on the way from the start of the outermost block.
    pub is_reached: Cond,
    /// Some lane is known to be on.
    pub is_live: bool,
    /// It stems from the same statement as the instance ahead of it, and reads before that writes: both may be one point.
    pub joins_previous: bool,
}

/// Dense, row-major storage for a temporary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scratch {
    pub array: ArrayId,
    /// In the parameters; at least 1.
    pub extents: Vec<Int>,
    /// Each thread of a parallel step has its own.
    pub private: bool,
}

impl Span {
    pub fn is_entered(&self) -> Cond {
        self.lower.clone().at_most(&self.upper)
    }

    pub fn substitute(&self, with: Substitution) -> Self {
        Self { lower: self.lower.substitute(with), upper: self.upper.substitute(with), ..*self }
    }
}

impl Step {
    pub fn when(cond: Cond, then: Vec<Step>) -> Vec<Step> {
        Self::either(cond, then, Vec::new())
    }

    pub fn either(cond: Cond, then: Vec<Step>, otherwise: Vec<Step>) -> Vec<Step> {
        match cond.as_constant() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then.is_empty() && otherwise.is_empty() => then,
            None => vec![Self::If { cond, then, otherwise }],
        }
    }

    /// A loop with a step of 1 that LLVM should leave as it is.
    pub fn closed_loop(var: Var, lower: Int, upper: Int, body: Vec<Step>) -> Step {
        Self::For(For { span: Span { var, lower, upper, step: 1 }, kind: LoopKind::Closed, body })
    }

    /// The steps directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Step> {
        let (first, second): (&[Step], &[Step]) = match self {
            Self::For(For { body, .. }) | Self::Abreast(Abreast { body, .. }) | Self::When(_, body) => (body, &[]),
            Self::If { then, otherwise, .. } => (then, otherwise),
            Self::Parallel { setup, each, .. } => (setup, &each.body),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// The same step with each list inside it changed.
    pub fn map_lists(mut self, change: &mut dyn FnMut(Vec<Step>) -> Vec<Step>) -> Step {
        let lists = match &mut self {
            Self::For(For { body, .. }) | Self::Abreast(Abreast { body, .. }) | Self::When(_, body) => vec![body],
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Parallel { setup, each, .. } => vec![setup, &mut each.body],
            _ => Vec::new(),
        };
        lists.into_iter().for_each(|list| *list = change(std::mem::take(list)));
        self
    }

    /// Whether this step or one inside it satisfies `test`.
    pub fn contains(&self, test: &dyn Fn(&Step) -> bool) -> bool {
        test(self) || self.children().any(|child| child.contains(test))
    }

    /// The local that this step defines.
    pub fn defines(&self) -> Option<Var> {
        match self {
            Self::Let(var, _) | Self::Load(var, _) | Self::Abreast(Abreast { var, .. }) => Some(*var),
            Self::For(each) => Some(each.span.var),
            _ => None,
        }
    }

    /// The size of the code for this step, before it is widened.
    pub fn operations(&self) -> usize {
        let inside = self.children().map(Self::operations).sum::<usize>();
        match self {
            Self::Run(statement) => statement.expressions().map(|expr| expr.nodes().len()).sum(),
            Self::Abreast(block) => block.points as usize / block.lanes * inside,
            _ => 2 + inside,
        }
    }
}

/// Each step of a list, and each step inside those.
pub fn all_steps(steps: &[Step]) -> Vec<&Step> {
    let (mut all, mut waiting) = (Vec::new(), steps.iter().rev().collect::<Vec<_>>());
    while let Some(step) = waiting.pop() {
        all.push(step);
        waiting.extend(step.children().collect::<Vec<_>>().into_iter().rev());
    }
    all
}

/// The statements of some steps that have not been widened.
pub(crate) fn statements(steps: &[Step]) -> Vec<&Statement> {
    all_steps(steps).into_iter().filter_map(|step| if let Step::Run(each) = step { Some(each) } else { None }).collect()
}

/// The locals that some steps define.
pub(crate) fn locals(steps: &[Step]) -> Vec<Var> {
    all_steps(steps).into_iter().filter_map(Step::defines).collect()
}

/// The body of a block in other variables, with the value of each `Let` in the place of its local.
pub(crate) fn substituted(steps: &[Step], with: Substitution) -> Vec<Step> {
    let mut result = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        match step {
            Step::Let(local, value) => {
                let value = value.substitute(with);
                let with = |var| if var == *local { Some(value.clone()) } else { with(var) };
                result.extend(substituted(&steps[at + 1..], &with));
                break;
            }
            Step::Run(statement) => result.push(Step::Run(statement.substitute(with))),
            Step::For(For { span, kind, body }) => {
                result.push(Step::For(For { span: span.substitute(with), kind: *kind, body: substituted(body, with) }));
            }
            Step::If { cond, then, otherwise } => {
                let cond = cond.substitute(with);
                result.extend(Step::either(cond, substituted(then, with), substituted(otherwise, with)));
            }
            Step::Abreast(block) => {
                let fit = match &block.fit {
                    Fit::Whole => Fit::Whole,
                    Fit::Overlapping(last) => Fit::Overlapping(last.substitute(with)),
                    Fit::Clamped(last) => Fit::Clamped(last.substitute(with)),
                    Fit::Masked(last) => Fit::Masked(last.substitute(with)),
                };
                let (first, body) = (block.first.substitute(with), substituted(&block.body, with));
                result.push(Step::Abreast(Abreast { first, fit, body, private: block.private.clone(), ..*block }));
            }
            other => unreachable!("a block holds no {other:?}"),
        }
    }
    result
}
