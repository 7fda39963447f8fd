//! The small imperative language of a plan. Its statements mention locals and parameters, never counters.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, Statement};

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
    /// One instance. The statement's domain and loops mean nothing here.
    Run(Statement),
    Tile(Tile),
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
    /// Whether LLVM should vectorize and unroll it as it would a loop of the source.
    pub open: bool,
    pub body: Vec<Step>,
}

/// Unrolled, vector code. Each iteration of the innermost loop runs the body at every offset of the block and of
/// the loop's step: in the order of the loop's offset, the block's offsets, and the statements.
///
/// Two accesses of a tile meet only if their subscripts differ by constants.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    pub body: Vec<Statement>,
    /// Locals that hold the block's origin, with its extent along each.
    pub block: Vec<(Var, i64)>,
    /// None is empty, and each runs whole steps.
    pub loops: Vec<Span>,
    /// The local of the block or of the innermost loop whose offsets fill the lanes, and how many do.
    pub vector: Option<(Var, usize)>,
    /// Temporaries whose values never leave a point.
    pub registers: Vec<ArrayId>,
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
        Self::For(For { span: Span { var, lower, upper, step: 1 }, open: false, body })
    }

    /// The steps directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Step> {
        let (first, second): (&[Step], &[Step]) = match self {
            Self::For(each) => (&each.body, &[]),
            Self::If { then, otherwise, .. } => (then, otherwise),
            Self::Parallel { setup, each, .. } => (setup, &each.body),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// Whether this step or one inside it satisfies `test`.
    pub fn contains(&self, test: &dyn Fn(&Step) -> bool) -> bool {
        test(self) || self.children().any(|child| child.contains(test))
    }

    /// The size of the code for this step.
    pub fn operations(&self) -> usize {
        let size = |statement: &Statement| statement.expressions().map(|expr| expr.nodes().len()).sum::<usize>();
        match self {
            Self::Run(statement) => size(statement),
            Self::Tile(tile) => {
                let sizes = tile.block.iter().map(|axis| axis.1).chain(tile.loops.iter().map(|span| span.step));
                sizes.product::<i64>() as usize / tile.vector.map_or(1, |vector| vector.1)
                    * tile.body.iter().map(size).sum::<usize>()
            }
            _ => 2 + self.children().map(Self::operations).sum::<usize>(),
        }
    }
}
