//! Chooses the inner boxes of a schedule.
//!
//! A box lies in schedule space: its sides are ranges of the rows around one statement. Each of those loops is then
//! lowered as three consecutive ranges, so the order of execution stays what the check has passed.

use tessel_analysis::inner_box::{self, InnerBox, magnitude};
use tessel_cost::Model;
use tessel_loops::{Boxed, Cut};
use tessel_model::arith::{Cond, Int, Var, counter_value, main_counter, range_of};
use tessel_model::{Error, PARAM_LIMIT, Result, Scop, StatementId, isl};
use tessel_transform::schedule::frame::domain_along;
use tessel_transform::schedule::{Axis, Loop, Threads, Tree};

use crate::BoxMode;

/// isl operations for one box. Past them, the nest is lowered whole.
const BUDGET: u64 = 300_000;
/// Each cut adds a copy of the loops inside it.
const MOST_CUTS: usize = 4;
/// No step in computing a corner may be larger, for any parameters.
const LARGEST_CORNER: f64 = (1u64 << 60) as f64;

/// At most one box for each outermost loop of the schedule: the first that is requested, or else as `mode` says.
pub(super) fn choose(model: &Model, tree: &Tree, mode: BoxMode, requested: &[Boxed]) -> Result<Vec<Boxed>> {
    let of_nest = |nest: Vec<StatementId>| match requested.iter().find(|request| nest.contains(&request.statement)) {
        Some(request) => Ok(Some(request.clone())),
        None => of_hottest(model, tree, nest, mode),
    };
    nests(model.scop, tree).into_iter().map(of_nest).filter_map(Result::transpose).collect()
}

/// The box of the hottest of `statements`. Under [`BoxMode::Always`], of the hottest that has one.
pub fn of_hottest(
    model: &Model,
    tree: &Tree,
    mut statements: Vec<StatementId>,
    mode: BoxMode,
) -> Result<Option<Boxed>> {
    while mode != BoxMode::Never && !statements.is_empty() {
        let hot = model.hottest(&statements);
        if let Some(boxed) = of_statement(model.scop, tree, hot, mode)? {
            return Ok(Some(boxed));
        }
        statements.retain(|&id| mode == BoxMode::Always && model.scop[id].domain != model.scop[hot].domain);
    }
    Ok(None)
}

fn nests(scop: &Scop, tree: &Tree) -> Vec<Vec<StatementId>> {
    match tree {
        Tree::Sequence(parts) => parts.iter().flat_map(|part| nests(scop, part)).collect(),
        Tree::Statements(ids) => ids.chunk_by(|&a, &b| scop.common_depth(a, b) > 0).map(<[_]>::to_vec).collect(),
        _ => vec![tree.statements()],
    }
}

/// The box of one statement: `None` if its domain is a box already or has none, or if `mode` expects no gain.
fn of_statement(scop: &Scop, tree: &Tree, id: StatementId, mode: BoxMode) -> Result<Option<Boxed>> {
    if mode == BoxMode::Auto && !matches!(tree.path(id).1, Tree::Kernel(_)) {
        return Ok(None);
    }
    let _span = tracing::debug_span!("box").entered();
    let tree = with_loops_around(scop, tree, id, &mut Vec::new());
    let Some(space) = Space::of(scop, &tree, id) else { return Ok(None) };
    match isl::with_budget(BUDGET, || space.largest_box(mode)) {
        Err(error @ (Error::Budget | Error::Overflow | Error::NotAffine)) => {
            tracing::debug!("S{} gets no box: {error}", id.0);
            Ok(None)
        }
        outcome => outcome,
    }
}

/// The same order, with a node for every loop around a boxed statement.
pub(super) fn spelled_out(scop: &Scop, tree: &Tree, boxes: &[Boxed]) -> Tree {
    boxes.iter().fold(tree.clone(), |tree, boxed| with_loops_around(scop, &tree, boxed.statement, &mut Vec::new()))
}

fn with_loops_around(scop: &Scop, tree: &Tree, id: StatementId, plain: &mut Vec<Axis>) -> Tree {
    match tree {
        _ if !tree.statements().contains(&id) => tree.clone(),
        Tree::Sequence(parts) => {
            Tree::Sequence(parts.iter().map(|part| with_loops_around(scop, part, id, plain)).collect())
        }
        Tree::Loop(inner) => {
            plain.extend((inner.axis.size == 1).then(|| inner.axis.clone()));
            let body = Box::new(with_loops_around(scop, &inner.body, id, plain));
            Tree::Loop(Loop { axis: inner.axis.clone(), threads: inner.threads, body })
        }
        Tree::Statements(_)
            if plain.iter().filter(|axis| main_counter(&axis.row[&id]).is_some()).count() < scop[id].depth() =>
        {
            source_loops(scop, &tree.statements(), id, 0, plain)
        }
        _ => tree.clone(),
    }
}

/// The source's loops around `id` from `depth` on, but for those whose counter a loop of `plain` has fixed.
fn source_loops(scop: &Scop, statements: &[StatementId], id: StatementId, depth: usize, plain: &[Axis]) -> Tree {
    let part = |group: &[StatementId]| {
        if !group.contains(&id) || depth == scop[id].depth() {
            return Tree::Statements(group.to_vec());
        }
        let row = group.iter().map(|&each| (each, Int::counter(depth))).collect();
        let fixes = |axis: &Axis| {
            let own = &axis.row[&id];
            [Int::counter(depth), -Int::counter(depth)].contains(&own.without_constant())
                && group.iter().all(|each| axis.row[each] == *own)
        };
        Tree::nest(
            (!plain.iter().any(fixes)).then_some(Axis { row, size: 1 }),
            source_loops(scop, group, id, depth + 1, plain),
        )
    };
    Tree::sequence(
        statements.chunk_by(|&a, &b| scop[a].loops.get(depth) == scop[b].loops.get(depth)).map(part).collect(),
    )
}

/// The loops around one statement. In `domain`, `Var::Counter(c)` is the value of `rows[c]`.
struct Space<'a> {
    scop: &'a Scop,
    statement: StatementId,
    members: Vec<StatementId>,
    rows: Vec<Int>,
    domain: Cond,
    /// The rows that may be cut, in the order of their outermost loops or strips.
    /// The later inner loops of a register tile run whole at every point, so they may not.
    cuttable: Vec<usize>,
    /// The rows of a register tile's block.
    block: Vec<usize>,
}

impl<'a> Space<'a> {
    fn of(scop: &'a Scop, tree: &Tree, statement: StatementId) -> Option<Self> {
        let (loops, leaf) = tree.path(statement);
        if loops.iter().any(|each| each.threads == Threads::Wavefront) {
            return None;
        }
        let mut nodes: Vec<&Axis> = loops.iter().map(|each| &each.axis).collect();
        let mut axes: Vec<&Axis> = nodes.iter().copied().filter(|axis| axis.size == 1).collect();
        let (mut members, mut block) = (leaf.statements(), &[][..]);
        if let Tree::Kernel(kernel) = leaf {
            if !kernel.body.contains(&statement) || !kernel.twins.is_empty() || kernel.core_first {
                return None;
            }
            axes.extend(kernel.axes());
            nodes.extend(kernel.axes().take(kernel.block.len() + 1));
            (members, block) = (kernel.body.clone(), &kernel.block);
        }
        members.retain(|id| {
            scop[*id].domain == scop[statement].domain
                && axes.iter().chain(&nodes).all(|axis| axis.row[id] == axis.row[&statement])
        });
        axes.retain(|axis| main_counter(&axis.row[&statement]).is_some());
        let rows: Vec<Int> = axes.iter().map(|axis| axis.row[&statement].clone()).collect();
        let position = |axis: &Axis| rows.iter().position(|row| *row == axis.row[&statement]);
        let mut cuttable = Vec::new();
        for at in nodes.into_iter().filter_map(position) {
            cuttable.extend((!cuttable.contains(&at)).then_some(at));
        }
        let domain = domain_along(scop, statement, &axes).ok().filter(|_| rows.len() == scop[statement].depth())?;
        Some(Self {
            scop,
            statement,
            members,
            block: block.iter().filter_map(position).collect(),
            rows,
            domain,
            cuttable,
        })
    }

    fn rows_in(&self, cond: &Cond) -> Vec<usize> {
        (0..self.rows.len()).filter(|&at| cond.mentions(&|var| var == Var::Counter(at))).collect()
    }

    fn largest_box(&self, mode: BoxMode) -> Result<Option<Boxed>> {
        let is_polytope = self
            .domain
            .clone()
            .into_conjuncts()
            .iter()
            .all(|part| matches!(part, Cond::NonNegative(value) | Cond::Zero(value) if value.is_linear()));
        let polytopes =
            if is_polytope { vec![self.domain.clone()] } else { isl::simplify(&self.domain)?.into_disjuncts() };
        let mut best: Option<(f64, Boxed)> = None;
        for polytope in &polytopes {
            let is_wanted = mode == BoxMode::Always || polytopes.len() == 1 && !self.ragged_rows(polytope).is_empty();
            if is_wanted
                && let Some(found) = self.box_in(polytope, polytopes.len() > 1)?
                && best.as_ref().is_none_or(|best| found.0 > best.0)
            {
                best = Some(found);
            }
        }
        Ok(best.map(|best| best.1))
    }

    /// The rows of a register tile's block on which a bound of a later inner loop depends. Each block that such
    /// a bound touches runs as scalar code, whereas the tile handles any other slant where it meets it.
    fn ragged_rows(&self, polytope: &Cond) -> Vec<usize> {
        let joined = polytope.clone().into_conjuncts().into_iter().map(|part| self.rows_in(&part));
        joined
            .filter(|rows| rows.iter().any(|at| !self.cuttable.contains(at)))
            .flatten()
            .filter(|at| self.block.contains(at))
            .collect()
    }

    /// The box in one polytope of the domain, and its volume along the cuts at typical sizes.
    fn box_in(&self, polytope: &Cond, is_union: bool) -> Result<Option<(f64, Boxed)>> {
        let (slanted, straight): (Vec<_>, Vec<_>) =
            polytope.clone().into_conjuncts().into_iter().partition(|part| self.rows_in(part).len() > 1);
        let joined = self.rows_in(&Cond::all(slanted.clone()));
        let cut: Vec<_> = self.cuttable.iter().copied().filter(|at| is_union || joined.contains(at)).collect();
        let straight = Cond::all(straight);
        let Some(eroded) = self.eroded(polytope, &straight, &cut).filter(|_| (1..=MOST_CUTS).contains(&cut.len()))
        else {
            return Ok(None);
        };
        let renumber = |var| {
            if let Var::Counter(at) = var { cut.iter().position(|&each| each == at).map(Int::counter) } else { None }
        };
        let Some((inner, sizes)) = inner_box::fit(&eroded.substitute(&renumber), cut.len(), &self.scop.context)? else {
            return Ok(None);
        };
        tracing::debug!("S{} has the box {}", self.statement.0, inner.points());
        let volume = inner.volume(&sizes);
        let InnerBox { lower, upper, .. } = inner.unconditional();
        // Where no bound joins two cuts, each side is all that the erosion has left.
        let is_all = !is_union && eroded.into_conjuncts().iter().all(|part| self.rows_in(part).len() <= 1);
        let ragged = if is_all { self.ragged_rows(polytope) } else { Vec::new() };
        let in_counters = |var| counter_value(&self.rows, var);
        let cuts: Vec<_> = cut
            .iter()
            .zip(lower)
            .zip(upper)
            .map(|((&at, lower), upper)| Cut {
                row: self.rows[at].clone(),
                lower,
                upper,
                has_ragged_borders: ragged.contains(&at),
            })
            .collect();
        let boxed = Boxed {
            statement: self.statement,
            cuts,
            members: self.members.clone(),
            domain: straight.substitute(&in_counters),
        };
        Ok((volume > 1.0 && self.is_exact(&boxed)?).then_some((volume, boxed)))
    }

    /// The points along `cut` at which every other row has the whole range that its own bounds give it.
    fn eroded(&self, polytope: &Cond, straight: &Cond, cut: &[usize]) -> Option<Cond> {
        let own_bounds: Vec<_> =
            straight.clone().into_conjuncts().iter().filter_map(linear_in_counters).flatten().collect();
        let mut kept = Vec::new();
        for part in polytope.clone().into_conjuncts() {
            let (rows, whole) = (self.rows_in(&part), |at: &usize| !cut.contains(at));
            if !rows.iter().any(whole) {
                kept.push(part);
            } else if rows.len() > 1 {
                for mut value in linear_in_counters(&part)? {
                    for var in rows.iter().copied().filter(whole).map(Var::Counter) {
                        let (low, high) = range_of(var, own_bounds.iter().cloned())?;
                        value = value.replace(var, if value.coefficient(var) > 0 { &low } else { &high });
                    }
                    kept.push(Cond::non_negative(value));
                }
            }
        }
        Some(Cond::all(kept))
    }

    /// Proves that within the cuts the box's domain has the statement's instances, no more and no fewer.
    fn is_exact(&self, boxed: &Boxed) -> Result<bool> {
        let corners = boxed.cuts.iter().flat_map(|cut| [&cut.lower, &cut.upper]);
        if corners.into_iter().any(|corner| magnitude(corner, &|_| PARAM_LIMIT as f64) > LARGEST_CORNER) {
            return Ok(false);
        }
        let within = Cond::all(boxed.cuts.iter().map(|cut| cut.row.clone().within(&cut.lower, &cut.upper)))
            & self.scop.context.clone();
        let dims = self.scop[self.statement].depth();
        let within = isl::to_set(&within, dims)?;
        let [kept, whole] = [&boxed.domain, &self.scop[self.statement].domain].map(|domain| isl::to_set(domain, dims));
        Ok(kept?.intersect(within.copy()?)?.is_equal(&whole?.intersect(within)?)?)
    }
}

/// The values that a constraint keeps from being negative, if no counter lies inside a division or an extreme.
fn linear_in_counters(part: &Cond) -> Option<Vec<Int>> {
    inner_box::inequalities(part).map(|(_, values)| values)
}
