//! Cuts a chain of nests into clusters: single nests, and runs of nests that gain from fusion.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use tessel_cost::Model;
use tessel_model::arith::Var;
use tessel_model::{ArrayId, StatementId, Storage};
use tessel_transform::schedule::Tree;

/// The nests of a chain that have statements, in order.
pub(crate) struct Nests(Vec<Nest>);

struct Nest {
    /// Its place in the chain.
    position: usize,
    statements: Vec<StatementId>,
}

/// Consecutive nests.
pub(crate) struct Cluster {
    /// The place of the first in the chain.
    pub start: usize,
    pub statements: Vec<StatementId>,
}

impl Nests {
    /// `positions` has the nest of each origin of a statement.
    pub fn of(model: &Model, positions: &[usize]) -> Self {
        let mut nests: Vec<Nest> = Vec::new();
        for id in model.scop.statement_ids().filter(|&id| model.scop[id].depth() > 0) {
            let position = positions.get(model.scop[id].origin).copied().unwrap_or(0);
            match nests.last_mut() {
                Some(last) if last.position >= position => last.statements.push(id),
                _ => nests.push(Nest { position, statements: vec![id] }),
            }
        }
        Self(nests)
    }

    pub fn singly(&self) -> Vec<Cluster> {
        self.joined(&[])
    }

    /// Before any search: two nests can gain from fusion only if both wait for a large array that they share.
    pub fn that_may_fuse(&self, model: &Model) -> Vec<Cluster> {
        let streamed: Vec<_> = self.0.iter().map(|nest| streamed_arrays(model, &nest.statements)).collect();
        let pairs = (0..streamed.len()).flat_map(|last| (0..last).map(move |first| first..=last));
        let sizes: Vec<_> = self.0.iter().map(|nest| parameters(model, &nest.statements)).collect();
        let may_fuse = |pair: &RangeInclusive<usize>| {
            let (first, last) = (*pair.start(), *pair.end());
            // Nests whose sizes are unrelated cannot be tested for a gain together.
            let are_related =
                sizes[first].is_empty() || sizes[last].is_empty() || !sizes[first].is_disjoint(&sizes[last]);
            are_related && !streamed[first].is_disjoint(&streamed[last])
        };
        self.joined(&pairs.filter(may_fuse).collect::<Vec<_>>())
    }

    /// The nests that a schedule runs in common loops.
    pub fn fused_in(&self, tree: &Tree) -> Vec<Cluster> {
        let mut spans = Vec::new();
        self.add_spans(tree, &mut spans);
        self.joined(&spans)
    }

    fn add_spans(&self, tree: &Tree, spans: &mut Vec<RangeInclusive<usize>>) {
        match tree {
            Tree::Sequence(parts) => parts.iter().for_each(|part| self.add_spans(part, spans)),
            Tree::Statements(_) => {}
            _ => {
                let inside = tree.statements();
                let is_met = |nest: &Nest| nest.statements.iter().any(|id| inside.contains(id));
                let ends = self.0.iter().position(is_met).zip(self.0.iter().rposition(is_met));
                spans.extend(ends.map(|(first, last)| first..=last));
            }
        }
    }

    fn joined(&self, spans: &[RangeInclusive<usize>]) -> Vec<Cluster> {
        let mut clusters: Vec<Cluster> = Vec::new();
        for (at, nest) in self.0.iter().enumerate() {
            let follows = spans.iter().any(|span| *span.start() < at && at <= *span.end());
            match clusters.last_mut() {
                Some(last) if follows => last.statements.extend(&nest.statements),
                _ => clusters.push(Cluster { start: nest.position, statements: nest.statements.clone() }),
            }
        }
        clusters
    }
}

/// The arrays of several dimensions in which a nest meets each cell only a few times.
fn streamed_arrays(model: &Model, statements: &[StatementId]) -> BTreeSet<ArrayId> {
    const FEW: f64 = 64.0;
    let most = model.profile(model.hottest(statements)).instances;
    let mut arrays = BTreeSet::new();
    for profile in statements.iter().map(|&id| model.profile(id)) {
        for reference in profile.references.iter().filter(|each| each.rank() > 1 && !each.per_point) {
            let moving = (0..profile.extents.len()).filter(|&counter| reference.moves_with(counter));
            let cells: f64 = moving.map(|counter| profile.extents[counter]).product();
            let is_temporary = model.scop[reference.access.array].storage == Storage::Temporary;
            arrays.extend((most <= FEW * cells || is_temporary).then_some(reference.access.array));
        }
    }
    arrays
}

/// Those that bound the loops of some statements.
fn parameters(model: &Model, statements: &[StatementId]) -> BTreeSet<Var> {
    let mut all = BTreeSet::new();
    for &id in statements {
        model.scop[id].domain.visit_vars(&mut |var| all.extend(matches!(var, Var::Param(_)).then_some(var)));
    }
    all
}
