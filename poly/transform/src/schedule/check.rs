//! The independent check of a schedule. It shares no reasoning with the search.
//!
//! A dependence is *live* at a node if both its ends lie under the node and in one iteration of each plain loop above.
//!
//! 1. Every statement is scheduled once.
//! 2. In a sequence, no live dependence points from a later part to an earlier one.
//! 3. Along a loop or a strip, no live dependence points backward; along a parallel one, or one that goes abreast,
//!    none points anywhere.
//! 4. A kernel's block axes and its first inner axis obey rule 3, so that any cut along them is legal.
//! 5. No statement but the body runs within a core. If the core runs first, nothing else in its block must precede it.
//! 6. Within a core, dependent accesses are in step, follow the inner loops, and join no two lanes of one vector
//!    against the order of the statements. A statement whose lanes all write one cell runs them in order, and
//!    a running sum of integers hands each lane's value to the next.
//! 7. A packed cell keeps its value from its first read to its last, for as long as its panel lives.
//! 8. A contracted temporary carries no value between the iterations that reuse its storage.

use tessel_analysis::dependences::Dependence;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Error, Result, Scop, StatementId, isl};

use super::frame::{Frame, in_step, unfit};
use super::storage::Contraction;
use super::{Axis, Kernel, Loop, Threads, Tree, Width, among};

/// Dependent pairs that a schedule would run in the wrong order.
pub struct Violation {
    /// Narrowed to the offending pairs.
    pub dependence: Dependence,
    pub rule: &'static str,
}

/// Fails with [`Error::Illegal`] unless `tree` computes what the original order does.
pub fn check(scop: &Scop, dependences: &[Dependence], tree: &Tree, storage: &[Contraction]) -> Result<()> {
    let _span = tracing::debug_span!("check").entered();
    if !tree.statements().into_iter().eq(scop.statement_ids()) {
        return Err(Error::Illegal("a statement is missing or scheduled twice".into()));
    }
    if let Some(Violation { dependence, rule }) = violation(scop, dependences, &[], tree)? {
        let line = |id: StatementId| scop[id].location.line;
        return Err(Error::Illegal(format!(
            "{rule} (line {} to line {})",
            line(dependence.source),
            line(dependence.sink)
        )));
    }
    storage.iter().try_for_each(|contraction| check_reuse(dependences, tree, contraction))
}

/// The first violation in a subtree that lies inside `path`, where `live` are live.
pub fn violation(scop: &Scop, live: &[Dependence], path: &[&Axis], tree: &Tree) -> Result<Option<Violation>> {
    let mut checker = Checker { scop, path: path.to_vec(), live_above: Vec::new() };
    match checker.node(tree, &among(live, &tree.statements())) {
        Ok(()) => Ok(None),
        Err(Stop::Violated(violation)) => Ok(Some(violation)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

fn check_reuse(dependences: &[Dependence], tree: &Tree, contraction: &Contraction) -> Result<()> {
    let (loops, _) = tree.path(contraction.users[0]);
    for dependence in
        dependences.iter().filter(|each| each.accesses.as_ref().is_some_and(|both| both.0.array == contraction.array))
    {
        for each in &loops[..contraction.scope] {
            if !each.axis.is_level(dependence)? {
                return Err(Error::Illegal("a temporary is reused while its value is alive".into()));
            }
        }
    }
    Ok(())
}

enum Stop {
    Violated(Violation),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Verdict = std::result::Result<(), Stop>;

/// Stops if any pair of the dependence satisfies `cond`.
fn forbid(dependence: &Dependence, cond: Cond, rule: &'static str) -> Verdict {
    dependence.restricted(cond)?.map_or(Ok(()), |dependence| Err(Stop::Violated(Violation { dependence, rule })))
}

fn distance(axis: &Axis, dependence: &Dependence) -> Int {
    dependence.at_sink(&axis.row[&dependence.sink]) - &axis.row[&dependence.source]
}

fn forward(axis: &Axis, live: &[Dependence]) -> Verdict {
    for dependence in live {
        if !axis.is_forward(dependence)? {
            forbid(dependence, distance(axis, dependence).below(0), "a loop runs against a dependence")?;
        }
    }
    Ok(())
}

fn covers(axis: &Axis, mut statements: impl Iterator<Item = StatementId>) -> Result<()> {
    match axis.size >= 1 && statements.all(|id| axis.row.contains_key(&id)) {
        true => Ok(()),
        false => Err(Error::Illegal("a loop does not place all its statements".into())),
    }
}

/// Whether a loop holds plain loops alone, of which at most one more, if `has_lanes_free`, fills the lanes.
fn goes_abreast(axis: &Axis, Width { points, lanes }: Width, body: &Tree, has_lanes_free: bool) -> bool {
    fn is_plain(tree: &Tree, has_lanes_free: bool) -> bool {
        match tree {
            Tree::Sequence(parts) => parts.iter().all(|part| is_plain(part, has_lanes_free)),
            Tree::Loop(Loop { axis, threads: Threads::One, body }) => axis.size == 1 && is_plain(body, has_lanes_free),
            Tree::Loop(Loop { axis, threads: Threads::Abreast(width), body }) => {
                goes_abreast(axis, *width, body, has_lanes_free)
            }
            Tree::Statements(_) => true,
            Tree::Loop(_) | Tree::Kernel(_) => false,
        }
    }
    let is_even = axis.size == 1 && lanes.is_power_of_two() && points > 0 && points % lanes as i64 == 0;
    is_even && (has_lanes_free || lanes == 1) && is_plain(body, has_lanes_free && lanes == 1)
}

struct Checker<'a> {
    scop: &'a Scop,
    path: Vec<&'a Axis>,
    /// The dependences that are live at each loop that has been entered.
    live_above: Vec<Vec<Dependence>>,
}

impl<'a> Checker<'a> {
    fn node(&mut self, tree: &'a Tree, live: &[Dependence]) -> Verdict {
        match tree {
            Tree::Sequence(parts) => self.sequence(parts, live),
            Tree::Loop(inner) => self.single_loop(inner, live),
            Tree::Statements(_) => Ok(()),
            Tree::Kernel(kernel) => self.kernel(kernel, live),
        }
    }

    fn sequence(&mut self, parts: &'a [Tree], live: &[Dependence]) -> Verdict {
        let members: Vec<_> = parts.iter().map(Tree::statements).collect();
        let position = |id| members.iter().position(|part| part.contains(&id));
        for dependence in live.iter().filter(|each| position(each.source) > position(each.sink)) {
            forbid(dependence, Cond::TRUE, "a statement runs before one that it depends on")?;
        }
        parts.iter().zip(&members).try_for_each(|(part, members)| self.node(part, &among(live, members)))
    }

    fn single_loop(&mut self, Loop { axis, threads, body }: &'a Loop, live: &[Dependence]) -> Verdict {
        covers(axis, body.statements().into_iter())?;
        forward(axis, live)?;
        match (threads, &**body) {
            (Threads::One, _) => {}
            (Threads::Abreast(width), _) if !goes_abreast(axis, *width, body, true) => {
                Err(Error::Illegal("the body of a loop cannot go abreast".into()))?
            }
            (Threads::Parallel | Threads::Abreast(_), _) => {
                for dependence in live {
                    forbid(dependence, distance(axis, dependence).above(0), "a parallel loop carries a dependence")?;
                }
            }
            (Threads::Wavefront, Tree::Loop(next)) => forward(&next.axis, live)?,
            (Threads::Wavefront, _) => Err(Error::Illegal("a wavefront needs two loops".into()))?,
        }
        self.path.push(axis);
        self.live_above.push(live.to_vec());
        let verdict = self.node(body, &axis.inside(live)?);
        self.live_above.pop();
        self.path.pop();
        verdict
    }

    fn kernel(&self, kernel: &Kernel, live: &[Dependence]) -> Verdict {
        let frame = Frame::new(self.scop, &self.path, kernel)?;
        let cut = kernel.block.iter().chain(kernel.inner.first().filter(|_| !kernel.core_first));
        for axis in cut {
            covers(axis, kernel.statements())?;
            forward(axis, live)?;
        }
        let block = Block::new(&self.path, kernel, &frame)?;
        for &other in kernel.others.iter().filter(|_| !kernel.core_first) {
            if isl::is_satisfiable(&(self.scop[other].domain.clone() & self.scop.context.clone() & block.spans(other)))?
            {
                unfit("another statement runs within it")?;
            }
        }
        for dependence in live.iter().filter(|each| !kernel.others.contains(&each.sink)) {
            let ends_in_core = || block.spans(dependence.sink).map(&|value| dependence.at_sink(value));
            if kernel.core_first && !dependence.reduction {
                forbid(dependence, block.holds(dependence.source) & ends_in_core(), "a core runs before its inputs")?;
            } else if !kernel.others.contains(&dependence.source) {
                let both_in_core = block.spans(dependence.source) & ends_in_core();
                match self.is_in_step(kernel, dependence) {
                    true => within_core(kernel, &frame, dependence, both_in_core)?,
                    false => forbid(dependence, both_in_core, "two accesses of a register tile meet out of step")?,
                }
            }
        }
        kernel.staging.map_or(Ok(()), |staging| {
            // The loops outside the checked subtree are not known to leave the operands alone.
            let entered = self.live_above.len();
            let live = self.live_above.get(entered - staging.lifetime.min(entered)).map_or(live, Vec::as_slice);
            self.packed_reads_are_stable(kernel, live)
        })
    }

    fn is_in_step(&self, kernel: &Kernel, dependence: &Dependence) -> bool {
        let Dependence { source, sink, .. } = *dependence;
        let Some((first, second)) = dependence.accesses.as_deref() else { return false };
        if kernel.twins.contains(&source) || kernel.twins.contains(&sink) {
            return *first == self.scop[source].write && *second == self.scop[sink].write;
        }
        let mut axes = self.path.iter().copied().filter(|axis| axis.size == 1).chain(kernel.axes());
        in_step(first, second) && axes.all(|axis| axis.row[&source] == axis.row[&sink])
    }

    /// A cell cannot change between two reads if it is never written after a read, or never before one.
    fn packed_reads_are_stable(&self, kernel: &Kernel, live: &[Dependence]) -> Verdict {
        let is_operand = |id, access: &Access| {
            kernel.core_statements().any(|member| member == id)
                && kernel.core_statements().all(|writer| writer != id || self.scop[writer].write != *access)
        };
        for overwritten in live.iter().filter(|each| each.anti) {
            let Some(read) = overwritten.accesses.as_ref().map(|both| &both.0) else { continue };
            let produced = |each: &Dependence| {
                each.flow
                    && each
                        .accesses
                        .as_ref()
                        .is_some_and(|both| both.1.array == read.array && is_operand(each.sink, &both.1))
            };
            if is_operand(overwritten.source, read) && live.iter().any(produced) {
                forbid(overwritten, Cond::TRUE, "a packed operand changes while its panel is in use")?;
            }
        }
        Ok(())
    }
}

/// Rule 6, for the pairs that satisfy `both_in_core`.
fn within_core(kernel: &Kernel, frame: &Frame, dependence: &Dependence, both_in_core: Cond) -> Verdict {
    let mut tied = both_in_core.clone();
    for axis in kernel.inner.iter().filter(|_| !(kernel.core_first && dependence.reduction)) {
        if !axis.is_forward(dependence)? {
            forbid(
                dependence,
                tied.clone() & distance(axis, dependence).below(0),
                "an inner loop runs against a dependence",
            )?;
        }
        tied = tied & distance(axis, dependence).equals(0);
    }
    // A vector statement reads all its lanes, then writes them.
    let in_order = dependence.source < dependence.sink
        || dependence.source == dependence.sink && !dependence.flow && !dependence.output;
    let Some(vector) = kernel.vector.filter(|_| !in_order) else { return Ok(()) };
    let own = kernel.body.iter().position(|&id| id == dependence.source && id == dependence.sink);
    let shares_its_cell =
        |at: usize| frame.body[at].write.subscripts.iter().all(|value| !value.uses(frame.block_axis(vector.axis)));
    // The accesses are in step, so a flow between neighbouring lanes can only be that of the running sum.
    let is_scan = |at: usize| dependence.flow && frame.body[at].scan(frame.block_axis(vector.axis)).is_some();
    let nearest = if own.is_some_and(is_scan) && kernel.twins.is_empty() { 2 } else { 1 };
    if own.is_some_and(shares_its_cell) && kernel.twins.is_empty() {
        return Ok(());
    }
    let apart = kernel.axes().enumerate().map(|(index, axis)| match index == vector.axis {
        true => distance(axis, dependence).within(nearest, vector.lanes as i64 - 1),
        false => distance(axis, dependence).equals(0),
    });
    forbid(dependence, both_in_core & Cond::all(apart), "a dependence joins two lanes of a vector")
}

/// Any one block of a kernel. Its bounds, and the values of the plain loops around it, are unknowns.
struct Block<'a> {
    kernel: &'a Kernel,
    outer: Vec<&'a Axis>,
    bounds: Vec<(Int, Int)>,
    /// In the frame's coordinates.
    core: Cond,
}

impl<'a> Block<'a> {
    fn new(path: &[&'a Axis], kernel: &'a Kernel, frame: &Frame) -> Result<Self> {
        let outer: Vec<_> = path.iter().copied().filter(|axis| axis.size == 1).collect();
        let unknown = |index| Int::local(outer.len() + index);
        let bounds: Vec<_> = (0..frame.blocks).map(|axis| (unknown(2 * axis), unknown(2 * axis + 1))).collect();
        let core = frame.core(&bounds, &Cond::TRUE)?;
        let (low, high) = &core.ranges[0];
        let core = split_extremes(Int::from(frame.inner_axis(0)), low, high) & core.condition;
        Ok(Self { kernel, outer, bounds, core })
    }

    /// The instances of a statement in the block.
    fn holds(&self, id: StatementId) -> Cond {
        let outer = self.outer.iter().enumerate().map(|(at, axis)| axis.row[&id].clone().equals(Int::local(at)));
        let inside =
            self.kernel.block.iter().zip(&self.bounds).map(|(axis, (low, high))| {
                axis.row[&id].clone().within(low, high) & (high.clone() - low).below(axis.size)
            });
        Cond::all(outer.chain(inside))
    }

    /// The instances of a statement in the block that lie in the range of its core.
    fn spans(&self, id: StatementId) -> Cond {
        let value = |var| match var {
            Var::Counter(at) if at < self.outer.len() => Some(Int::local(at)),
            Var::Counter(_) => Some(self.kernel.inner[0].row[&id].clone()),
            _ => None,
        };
        self.holds(id) & self.core.substitute(&value)
    }
}

/// `low <= value <= high`, with one constraint for each argument of an outermost `max` or `min`.
pub fn split_extremes(value: Int, low: &Int, high: &Int) -> Cond {
    let above = low.arguments_of_max().into_iter().map(|low| value.clone().at_least(low));
    let below = high.arguments_of_min().into_iter().map(|high| value.clone().at_most(high));
    Cond::all(above.chain(below))
}
