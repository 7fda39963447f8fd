//! Schedules: the order in which statement instances run, how one is chosen, and how it is checked.

pub mod check;
pub mod frame;
pub mod outline;
pub mod storage;

mod print;

use std::collections::BTreeMap;

use tessel_analysis::dependences::Dependence;
use tessel_model::arith::{Int, Var, main_counter};
use tessel_model::{Result, StatementId};

pub use print::Printed;

/// Threads may cut a parallel strip at any multiple of this, which most register tiles divide.
pub const GRANULE: i64 = 24;

/// One dimension of time: a function of each statement's counters.
pub type Row = BTreeMap<StatementId, Int>;

/// A row, cut into consecutive ranges of `size` values. Where the cuts fall is left to the plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Axis {
    pub row: Row,
    /// 1 makes a plain loop; more make a strip, whose points the nodes inside it order.
    pub size: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tree {
    Sequence(Vec<Tree>),
    Loop(Loop),
    /// Whatever instances the nodes above leave together run in their original order.
    Statements(Vec<StatementId>),
    Kernel(Kernel),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loop {
    pub axis: Axis,
    pub threads: Threads,
    pub body: Box<Tree>,
}

/// How the iterations of a loop are shared among threads, or among registers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Threads {
    #[default]
    One,
    /// The iterations are independent.
    Parallel,
    /// The body is a strip, and each of its tiles waits for the tiles above and before it: a wavefront.
    Wavefront,
    /// The iterations are independent, and several go through the body together. The loop is no strip.
    Abreast(Width),
}

/// How many iterations go abreast: `points / lanes` vectors, or scalars if there is one lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Width {
    pub points: i64,
    pub lanes: usize,
}

/// What lowering does to the loops inside those that go abreast, for the cost model to foresee.
impl Width {
    /// Rows are transposed in runs of this length.
    pub const RUN_BYTES: usize = 16;

    /// Whether a loop of constant length is spelled out, given the operations in all copies of its body.
    pub fn unrolls(trips: i64, operations: usize) -> bool {
        trips <= 8 && trips * operations as i64 <= 320
    }

    /// Whether lanes that lie `pitch` bytes apart in a row are loaded in whole vectors, with the gaps masked.
    pub fn loads_with_gaps(pitch: usize, cell_bytes: usize, lanes: usize) -> bool {
        cell_bytes >= 4 && pitch.is_multiple_of(cell_bytes) && (2..=lanes / 2).contains(&(pitch / cell_bytes))
    }

    /// The iterations of a loop that cover whole runs of a row, if each moves `pitch` bytes along it.
    pub fn steps_in_a_run(pitch: usize, cell_bytes: usize, lanes: usize) -> i64 {
        let run = Self::RUN_BYTES.min(lanes * cell_bytes).min(8 * cell_bytes);
        (1..=8).find(|steps| (steps * pitch).is_multiple_of(run)).filter(|_| pitch <= 64).unwrap_or(1) as i64
    }
}

impl Loop {
    /// Whether several threads may run it.
    pub fn is_shared(&self) -> bool {
        matches!(self.threads, Threads::Parallel | Threads::Wavefront)
    }

    pub fn width(&self) -> Option<Width> {
        if let Threads::Abreast(width) = self.threads { Some(width) } else { None }
    }
}

/// A register tile: the points of a small block move through the inner loops side by side.
///
/// The blocks run in order. In each, the *core* is the range of the first inner loop in which every point of the
/// block runs the body and nothing else runs. The core is unrolled, vector code; the rest is scalar loops.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kernel {
    /// Statements with one domain, in program order.
    pub body: Vec<StatementId>,
    /// Statements that do, elsewhere, exactly what a body of one statement does, and so extend its domain.
    pub twins: Vec<StatementId>,
    /// Statements that only run outside the core.
    pub others: Vec<StatementId>,
    /// The jammed loops, outermost first.
    pub block: Vec<Axis>,
    /// The rolled loops, at least one. Only a lone inner loop may be unrolled, by a size above 1.
    pub inner: Vec<Axis>,
    pub vector: Option<Vector>,
    pub staging: Option<Staging>,
    /// The core runs ahead of the rest of its block, which reorders a reduction.
    pub core_first: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Vector {
    /// An index into [`Kernel::axes`]. The axis's size is a multiple of the lanes.
    pub axis: usize,
    pub lanes: usize,
}

/// Operands are packed and accumulators pass through a buffer, so that partial blocks use the core too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Staging {
    /// Operands along the vector axis are always packed; those along the other axis only if this is set.
    pub pack_jammed: bool,
    /// The number of enclosing loops whose iterations may share a packed panel.
    pub lifetime: usize,
}

impl Axis {
    pub fn new(row: &Row, size: i64) -> Self {
        Self { row: row.clone(), size }
    }

    pub fn is_forward(&self, dependence: &Dependence) -> Result<bool> {
        dependence.is_forward(&self.row[&dependence.source], &self.row[&dependence.sink])
    }

    /// Whether source and sink always have the same value of the row.
    pub fn is_level(&self, dependence: &Dependence) -> Result<bool> {
        let (source, sink) = (&self.row[&dependence.source], &self.row[&dependence.sink]);
        Ok(dependence.is_forward(source, sink)? && dependence.is_forward(&-source.clone(), &-sink.clone())?)
    }

    /// The dependences that one iteration still has to order. A strip is taken to leave them all.
    pub fn inside(&self, live: &[Dependence]) -> Result<Vec<Dependence>> {
        if self.size > 1 {
            return Ok(live.to_vec());
        }
        let tied = live.iter().map(|each| each.tied(&self.row[&each.source], &self.row[&each.sink]));
        tied.filter_map(Result::transpose).collect()
    }
}

impl Tree {
    /// `body` inside a loop for each axis, outermost first.
    pub fn nest(axes: impl IntoIterator<Item = Axis, IntoIter: DoubleEndedIterator>, body: Tree) -> Tree {
        let wrap = |body, axis| Tree::Loop(Loop { axis, threads: Threads::One, body: Box::new(body) });
        axes.into_iter().rfold(body, wrap)
    }

    pub fn sequence(mut parts: Vec<Tree>) -> Tree {
        if parts.len() == 1 { parts.remove(0) } else { Tree::Sequence(parts) }
    }

    /// Whether it is a kernel with packed operands.
    pub fn is_staged(&self) -> bool {
        matches!(self, Self::Kernel(kernel) if kernel.staging.is_some())
    }

    /// In program order.
    pub fn statements(&self) -> Vec<StatementId> {
        let mut all = match self {
            Self::Sequence(parts) => parts.iter().flat_map(Self::statements).collect(),
            Self::Loop(inner) => inner.body.statements(),
            Self::Statements(statements) => statements.clone(),
            Self::Kernel(kernel) => kernel.statements().collect(),
        };
        all.sort();
        all
    }

    /// The loops around a statement, outermost first, and the leaf that holds it.
    pub fn path(&self, statement: StatementId) -> (Vec<&Loop>, &Tree) {
        let (mut loops, mut node) = (Vec::new(), self);
        loop {
            node = match node {
                Self::Sequence(parts) => {
                    parts.iter().find(|part| part.statements().contains(&statement)).expect("a scheduled statement")
                }
                Self::Loop(inner) => {
                    loops.push(inner);
                    &inner.body
                }
                leaf => return (loops, leaf),
            };
        }
    }
}

impl Kernel {
    /// The block's axes, then the inner ones.
    pub fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.block.iter().chain(&self.inner)
    }

    /// The statements that the core runs.
    pub fn core_statements(&self) -> impl Iterator<Item = StatementId> {
        self.body.iter().chain(&self.twins).copied()
    }

    pub fn statements(&self) -> impl Iterator<Item = StatementId> {
        self.core_statements().chain(self.others.iter().copied())
    }

    /// Whether the operands along this block axis are packed.
    pub fn packs(&self, axis: usize) -> bool {
        self.staging.is_some_and(|staging| staging.pack_jammed || self.vector.is_some_and(|vector| vector.axis == axis))
    }
}

/// The dependences that both start and end in `statements`.
pub fn among(live: &[Dependence], statements: &[StatementId]) -> Vec<Dependence> {
    live.iter().filter(|each| statements.contains(&each.source) && statements.contains(&each.sink)).cloned().collect()
}

/// The counter of the first body statement that each axis of a kernel walks. The inner axis of a wavefront
/// adds a multiple of the block's row, which does not count.
pub fn kernel_counters(kernel: &Kernel) -> Vec<usize> {
    let mut counters: Vec<usize> = Vec::new();
    for axis in kernel.axes() {
        let row = &axis.row[&kernel.body[0]];
        let own = counters.iter().fold(row.clone(), |row, &taken| row.replace(Var::Counter(taken), &0.into()));
        counters.push(main_counter(&own).unwrap_or(0));
    }
    counters
}
