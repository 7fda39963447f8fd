//! Chooses a schedule: distribute, propose orders for each group, and keep the cheapest that passes the check.

mod abreast;
mod fuse;
mod kernels;
mod pivots;
mod rows;
mod skew;
mod threads;
mod tiling;

use std::cell::Cell;

use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use tessel_analysis::dependences::Dependence;
use tessel_analysis::temporaries::{is_per_point, users};
use tessel_cost::Model;
use tessel_model::arith::main_counter;
use tessel_model::{Error, LoopId, Result, Scop, StatementId};
use tessel_transform::schedule::{Axis, Printed, Row, Tree, among, check};

use crate::{BoxMode, Options};

/// A new order must beat the source's by this factor to be worth its code and its risk.
const MARGIN: f64 = 1.1;
/// How many of a group's cheapest candidates are checked before giving up on them.
const ATTEMPTS: usize = 8;

/// The most statements that one search prices.
const MOST_PRICED: usize = 16_000;
/// The most statements that are put back into one kernel after distribution.
const MOST_REJOINED: usize = 6;

/// `blocks` are the loops over blocks of pivots, if the model was split at them.
pub fn schedule(model: &Model, dependences: &[Dependence], blocks: &[LoopId], options: &Options) -> Result<Tree> {
    let _span = tracing::debug_span!("schedule").entered();
    let scop = model.scop;
    let search = Search { scop, model, options, bonds: bonds(scop), priced: Cell::new(0) };
    let all = Group { statements: scop.statement_ids().collect(), path: Vec::new(), live: dependences.to_vec() };
    let mut tree = match blocks {
        // A loop that the data ends has to stay whole, and innermost.
        _ if scop.loops.iter().any(|each| each.ends_early) => abreast::alone(&search, &all)?,
        [] => search.group(&all, true)?,
        _ => pivots::order(&search, &all, blocks, 0)?,
    };
    if options.parallel {
        threads::share(&search, &all, &mut tree)?;
    }
    Ok(tree)
}

/// The best order for some statements inside loops that are given.
pub fn inside(
    model: &Model,
    dependences: &[Dependence],
    path: &[Axis],
    statements: &[StatementId],
    options: &Options,
) -> Result<Tree> {
    let search = Search { scop: model.scop, model, options, bonds: bonds(model.scop), priced: Cell::new(0) };
    let group = Group { statements: statements.into(), path: Vec::new(), live: among(dependences, statements) };
    search.group(&group.inside(path)?, true)
}

/// The best order that keeps the source's nests whole, and only puts their independent loops abreast.
pub fn abreast(model: &Model, dependences: &[Dependence], options: &Options) -> Result<Tree> {
    let scop = model.scop;
    let search = Search { scop, model, options, bonds: bonds(scop), priced: Cell::new(0) };
    abreast::alone(
        &search,
        &Group { statements: scop.statement_ids().collect(), path: Vec::new(), live: dependences.to_vec() },
    )
}

struct Search<'a> {
    scop: &'a Scop,
    model: &'a Model<'a>,
    options: &'a Options,
    /// For each statement, the first of those that it shares a register with, and so must stay beside.
    bonds: Vec<StatementId>,
    /// The statements in all candidates so far, since pricing them takes time that isl does not count.
    priced: Cell<usize>,
}

/// Statements that remain to be ordered inside some loops.
#[derive(Clone)]
struct Group {
    statements: Vec<StatementId>,
    path: Vec<Axis>,
    live: Vec<Dependence>,
}

struct Candidate {
    tree: Tree,
    cycles: f64,
}

impl Group {
    fn part(&self, statements: Vec<StatementId>) -> Self {
        Self { live: among(&self.live, &statements), statements, path: self.path.clone() }
    }

    fn inside(&self, axes: &[Axis]) -> Result<Self> {
        let live = axes.iter().try_fold(self.live.clone(), |live, axis| axis.inside(&live))?;
        Ok(Self { statements: self.statements.clone(), path: [&self.path, axes].concat(), live })
    }

    fn is_tiled(&self) -> bool {
        self.path.iter().any(|axis| axis.size > 1)
    }

    fn path(&self) -> Vec<&Axis> {
        self.path.iter().collect()
    }

    /// The counters of a statement that no enclosing loop has fixed.
    fn free_counters(&self, scop: &Scop, id: StatementId) -> Vec<usize> {
        let is_fixed =
            |counter| self.path.iter().any(|axis| axis.size == 1 && main_counter(&axis.row[&id]) == Some(counter));
        (0..scop[id].depth()).filter(|&counter| !is_fixed(counter)).collect()
    }
}

impl Search<'_> {
    fn group(&self, group: &Group, may_fuse: bool) -> Result<Tree> {
        let mut trees: Vec<Tree> = Vec::new();
        for statements in self.components(group) {
            let tree = self.component(&group.part(statements))?;
            match trees.last().map(|last| self.rejoined(group, last, &tree)).transpose()?.flatten() {
                Some(joined) => _ = trees.splice(trees.len() - 1.., [joined]),
                None => trees.push(tree),
            }
        }
        let is_distributed = trees.len() > 1;
        let trees = if may_fuse { fuse::fuse(self, group, trees)? } else { trees };
        let is_open = !group.is_tiled() && self.options.inner_boxes != BoxMode::Always;
        let trees = if is_open { abreast::improve(self, group, trees)? } else { trees };
        let distributed = self.price(group, Tree::sequence(trees));
        let source = self.source_order(group);
        let best = if distributed.cycles < source.cycles { distributed } else { source };
        Ok(if is_distributed { self.interchanged(group, best.cycles)?.unwrap_or(best.tree) } else { best.tree })
    }

    /// The loops that enclose a whole group in another order, if that beats `cycles`. Its scalars then stay scalars.
    fn interchanged(&self, group: &Group, cycles: f64) -> Result<Option<Tree>> {
        let hot = self.model.hottest(&group.statements);
        let mut common = group.free_counters(self.scop, hot);
        common.retain(|&counter| group.statements.iter().all(|&id| self.scop.common_depth(id, hot) > counter));
        if common.len() < 2 {
            return Ok(None);
        }
        let candidates = tiling::permutations(self, group, &rows::Band::of(self, group, hot, &common)?);
        Ok(self
            .first_legal(group, candidates.into_iter().map(|tree| self.price(group, tree)).collect(), cycles / MARGIN)?
            .map(|best| best.tree))
    }

    /// The cheapest of the candidates that is legal and takes less than `cycles`.
    fn first_legal(&self, group: &Group, mut candidates: Vec<Candidate>, cycles: f64) -> Result<Option<Candidate>> {
        candidates.retain(|candidate| candidate.cycles < cycles);
        candidates.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        for candidate in candidates.into_iter().take(ATTEMPTS) {
            if self.is_legal(group, &candidate.tree)? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    /// One kernel for two neighbouring parts of the same source loop, if sharing loads and waits makes that cheaper.
    fn rejoined(&self, group: &Group, first: &Tree, second: &Tree) -> Result<Option<Tree>> {
        let apart = Tree::Sequence(vec![first.clone(), second.clone()]);
        let part = group.part(apart.statements());
        let is_sibling = |&id: &StatementId| self.scop[id].loops == self.scop[part.statements[0]].loops;
        let is_kernel =
            |tree: &Tree| matches!(tree.path(tree.statements()[0]).1, Tree::Kernel(kernel) if kernel.vector.is_some());
        if self.priced.get() > MOST_PRICED / 8
            || part.statements.len() > MOST_REJOINED
            || !part.statements.iter().all(is_sibling)
            || !(is_kernel(first) || is_kernel(second))
        {
            return Ok(None);
        }
        let joined = self.price(&part, self.component(&part)?);
        let is_cheaper = is_kernel(&joined.tree) && joined.cycles < self.price(&part, apart).cycles;
        Ok(is_cheaper.then_some(joined.tree))
    }

    /// The strongly connected components, in program order as far as the dependences allow.
    fn components(&self, group: &Group) -> Vec<Vec<StatementId>> {
        let mut graph = DiGraph::<StatementId, ()>::new();
        group.statements.iter().for_each(|&id| _ = graph.add_node(id));
        let node = |id| group.statements.binary_search(&id).ok().map(NodeIndex::new);
        let bonds = group.statements.iter().flat_map(|&id| [(id, self.bonds[id.0]), (self.bonds[id.0], id)]);
        for (from, to) in group.live.iter().map(|each| (each.source, each.sink)).chain(bonds) {
            if let Some((from, to)) = node(from).zip(node(to)) {
                graph.update_edge(from, to, ());
            }
        }
        let mut waiting = tarjan_scc(&graph);
        waiting.iter_mut().for_each(|component| component.sort());
        waiting.sort();
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let feeds = |from: &[NodeIndex], to: &[NodeIndex]| {
                from != to && from.iter().any(|&a| graph.neighbors(a).any(|b| to.contains(&b)))
            };
            let ready = waiting.iter().position(|next| !waiting.iter().any(|other| feeds(other, next)));
            ordered.push(
                waiting.remove(ready.expect("components form no cycle")).iter().map(|&node| graph[node]).collect(),
            );
        }
        ordered
    }

    /// The best order for statements that cannot be distributed.
    fn component(&self, group: &Group) -> Result<Tree> {
        let hot = self.model.hottest(&group.statements);
        let free = group.free_counters(self.scop, hot);
        let mut best = self.source_order(group);
        if self.priced.get() > MOST_PRICED {
            return Err(Error::Budget);
        }
        if free.is_empty() {
            return Ok(best.tree);
        }
        if !group.is_tiled() {
            best.cycles /= MARGIN;
        }
        let band = rows::Band::of(self, group, hot, &free)?;
        let legal = self.first_legal(group, kernels::propose(self, group, &band)?, best.cycles)?;
        let found = legal.is_some();
        best = legal.unwrap_or(best);
        let is_settled =
            found && (group.statements.len() == 1 && band.is_permutable() || tiling::is_staged(&best.tree));
        if is_settled {
            return Ok(best.tree);
        }
        // Parallel loops are worth more inside, where they can fill the lanes, than around a loop that must wait.
        for band in [band.with_carrier_first(group)?, Some(band)].into_iter().flatten() {
            let Some(peeled) = skew::peel(self, group, &band)?.map(|tree| self.price(group, tree)) else { continue };
            let has_kernel = matches!(peeled.tree.path(hot).1, Tree::Kernel(_));
            if peeled.cycles < best.cycles {
                best = peeled;
                if has_kernel {
                    break;
                }
            }
        }
        Ok(best.tree)
    }

    /// The candidate that changes nothing. When forced, anything legal beats it.
    fn source_order(&self, group: &Group) -> Candidate {
        let tree = Tree::Statements(group.statements.clone());
        if self.options.force { Candidate { tree, cycles: f64::MAX } } else { self.price(group, tree) }
    }

    fn price(&self, group: &Group, tree: Tree) -> Candidate {
        self.priced.set(self.priced.get() + group.statements.len());
        let cost = self.model.cost(&group.path(), &tree);
        tracing::trace!("{cost:.0?} for\n{}", Printed(&tree, self.scop));
        Candidate { cycles: cost.cycles(), tree }
    }

    fn is_legal(&self, group: &Group, tree: &Tree) -> Result<bool> {
        let why = match check::violation(self.scop, &group.live, &group.path(), tree) {
            Ok(None) => return Ok(true),
            Ok(Some(violation)) => violation.rule.to_string(),
            Err(Error::Illegal(why)) => why,
            Err(error) => return Err(error),
        };
        tracing::trace!("rejected, as {why}:\n{}", Printed(tree, self.scop));
        Ok(false)
    }

    /// A strip of the size that the caches suggest, unless the user has chosen one.
    fn strip(&self, row: &Row, size: i64) -> Axis {
        Axis::new(row, self.options.tile_size.unwrap_or(size).max(2))
    }
}

fn bonds(scop: &Scop) -> Vec<StatementId> {
    let mut bonds: Vec<_> = scop.statement_ids().collect();
    for array in scop.array_ids().filter(|&array| is_per_point(scop, array)) {
        let joined: Vec<_> = users(scop, array).iter().map(|user| bonds[user.0]).collect();
        let Some(&first) = joined.iter().min() else { continue };
        bonds.iter_mut().filter(|bond| joined.contains(bond)).for_each(|bond| *bond = first);
    }
    bonds
}
