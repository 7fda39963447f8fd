//! What a schedule does to each nest of the source, in the user's names.

use tessel_cost::Model;
use tessel_loops::Boxed;
use tessel_model::arith::{Named, main_counter};
use tessel_model::{LoopId, Scop, StatementId, Storage};
use tessel_transform::schedule::{Axis, Kernel, Threads, Tree, kernel_counters};

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// The nest's outermost loop.
    pub nest: LoopId,
    /// What was done to its hottest statement. Empty if that runs as before.
    pub steps: Vec<String>,
    /// The expected speed-up at typical sizes. Nests that are fused share theirs.
    pub gain: f64,
    /// The innermost tile along each loop of that statement that is tiled.
    pub tiles: Vec<(LoopId, i64)>,
}

impl std::fmt::Display for Report {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.gain {
            _ if self.steps.is_empty() => out.write_str("kept in its order"),
            gain if gain >= 9.5 => write!(out, "{}; expected gain {gain:.0}x", self.steps.join(", ")),
            gain => write!(out, "{}; expected gain {gain:.1}x", self.steps.join(", ")),
        }
    }
}

pub(super) fn reports(model: &Model, tree: &Tree) -> Vec<Report> {
    let all: Vec<_> = model.scop.statement_ids().filter(|&id| model.scop[id].depth() > 0).collect();
    let nests = all.chunk_by(|&a, &b| model.scop.common_depth(a, b) > 0);
    nests.map(|nest| Describer { model, scop: model.scop, tree, nest, hot: model.hottest(nest) }.report()).collect()
}

/// Adds the split at the pivots to the reports of the nests around `blocks`.
pub(super) fn note_split(plan: &mut super::Plan, blocks: &[LoopId], size: i64) {
    for report in &mut plan.reports {
        let mut nest =
            plan.program.scop.statements.iter().filter(|statement| statement.loops.first() == Some(&report.nest));
        if nest.any(|statement| statement.loops.iter().any(|each| blocks.contains(each))) {
            report.steps.insert(0, format!("split at its pivots in blocks of {size}"));
        }
    }
}

/// Adds the split to what is said of its nest.
pub(super) fn note_box(boxed: &Boxed, scop: &Scop, tree: &Tree, reports: &mut [Report]) {
    let statement = &scop[boxed.statement];
    let rows: Vec<_> =
        boxed.cuts.iter().map(|cut| Named(&cut.row, &|var| scop.name(statement, var)).to_string()).collect();
    let tile =
        if matches!(tree.path(boxed.statement).1, Tree::Kernel(_)) { " that gets the register tile" } else { "" };
    for report in reports.iter_mut().filter(|report| statement.loops.first() == Some(&report.nest)) {
        report.steps.push(format!("split ({}) around an inner box (MPIB){tile}", rows.join(", ")));
    }
}

pub(super) fn is_shared(tree: &Tree, id: StatementId) -> bool {
    tree.path(id).0.iter().any(|each| each.is_shared())
}

struct Describer<'a> {
    model: &'a Model<'a>,
    scop: &'a Scop,
    tree: &'a Tree,
    nest: &'a [StatementId],
    hot: StatementId,
}

impl Describer<'_> {
    fn report(mut self) -> Report {
        if let Tree::Kernel(kernel) = self.tree.path(self.hot).1
            && kernel.twins.contains(&self.hot)
        {
            self.hot = kernel.body[0];
        }
        let (loops, leaf) = self.tree.path(self.hot);
        let kernel = match leaf {
            Tree::Kernel(kernel) if kernel.body.contains(&self.hot) => Some(kernel),
            _ => None,
        };
        let axes: Vec<_> = loops.iter().map(|each| &each.axis).collect();
        let mut tiles: Vec<(usize, i64)> = Vec::new();
        for (counter, size) in
            axes.iter().filter(|axis| axis.size > 1).filter_map(|axis| Some((self.counter(axis)?, axis.size)))
        {
            tiles.retain(|tile| tile.0 != counter);
            tiles.push((counter, size));
        }
        let mut steps = Vec::new();
        let outermost = loops.first().map_or_else(|| leaf.statements(), |each| each.body.statements());
        if self.nest.iter().any(|&id| {
            !leaf.statements().contains(&id)
                && self.scop.common_depth(id, self.hot) > axes.iter().filter(|axis| axis.size == 1).count()
        }) {
            steps.push("distributed".into());
        }
        if !loops.is_empty() && outermost.iter().any(|id| !self.nest.contains(id) && self.scop[*id].depth() > 1) {
            steps.push("fused with a neighbouring nest".into());
        }
        steps.extend(self.interchange(&axes, kernel));
        let skewed = axes
            .iter()
            .copied()
            .chain(kernel.into_iter().flat_map(Kernel::axes))
            .any(|axis| axis.row[&self.hot].terms().count() > 1);
        steps.extend(skewed.then(|| "skewed".into()));
        if !tiles.is_empty() {
            let sizes: Vec<_> =
                tiles.iter().map(|&(counter, size)| format!("{} by {size}", self.name(counter))).collect();
            steps.push(format!("tiled {}", sizes.join(" and ")));
        }
        steps.extend(kernel.into_iter().flat_map(|kernel| self.kernel(kernel)));
        for (each, width) in loops.iter().filter_map(|each| Some((each, each.width()?))) {
            let name = self.counter(&each.axis).map_or("", |counter| self.name(counter));
            steps.push(match width.lanes {
                1 => format!("jammed {name} by {}", width.points),
                lanes if lanes as i64 == width.points => format!("vectorized {name} in {lanes} lanes"),
                lanes => format!("vectorized {name} in {lanes} lanes, {} vectors abreast", width.points / lanes as i64),
            });
        }
        for each in loops.iter().filter(|each| each.is_shared()) {
            let name = self.counter(&each.axis).map_or("", |counter| self.name(counter));
            steps.push(format!(
                "threads along {name}{}",
                if each.threads == Threads::Wavefront { " in a wavefront" } else { "" }
            ));
        }
        Report {
            nest: self.scop[self.nest[0]].loops[0],
            steps,
            gain: self.model.original(self.nest).cycles() / self.model.cost_of(self.tree, self.nest).cycles().max(1.0),
            tiles: tiles.into_iter().map(|(counter, size)| (self.scop[self.hot].loops[counter], size)).collect(),
        }
    }

    fn counter(&self, axis: &Axis) -> Option<usize> {
        main_counter(&axis.row[&self.hot])
    }

    fn name(&self, counter: usize) -> &str {
        &self.scop[self.scop[self.hot].loops[counter]].name
    }

    fn interchange(&self, axes: &[&Axis], kernel: Option<&Kernel>) -> Option<String> {
        let mut order: Vec<_> =
            axes.iter().filter(|axis| axis.size == 1).filter_map(|axis| self.counter(axis)).collect();
        order.extend(kernel.map(kernel_counters).unwrap_or_default());
        order.extend((0..self.scop[self.hot].depth()).filter(|counter| !order.contains(counter)).collect::<Vec<_>>());
        let names: Vec<_> = order.iter().map(|&counter| self.name(counter)).collect();
        (!order.is_sorted()).then(|| format!("interchanged to ({})", names.join(", ")))
    }

    fn kernel(&self, kernel: &Kernel) -> Vec<String> {
        let counters = kernel_counters(kernel);
        let mut steps = Vec::new();
        let across = kernel.vector.map(|vector| vector.axis);
        match &kernel.block[..] {
            [rows, columns] => steps.push(format!(
                "{}x{} register tile on ({}, {})",
                rows.size,
                columns.size,
                self.name(counters[0]),
                self.name(counters[1])
            )),
            [rows] if across != Some(0) => steps.push(format!("jammed {} by {}", self.name(counters[0]), rows.size)),
            _ => {}
        }
        steps.extend(
            kernel
                .vector
                .map(|vector| format!("vectorized {} in {} lanes", self.name(counters[vector.axis]), vector.lanes)),
        );
        let references = kernel.body.iter().flat_map(|&id| &self.model.profile(id).references);
        let is_packed = |each: &&tessel_analysis::profile::Reference| {
            (0..kernel.block.len()).any(|axis| kernel.packs(axis) && each.moves_with(counters[axis]))
                && counters[kernel.block.len()..].iter().any(|&counter| each.moves_with(counter))
        };
        let arrays = references.filter(is_packed).map(|each| &self.scop[each.access.array]);
        let mut packed: Vec<_> =
            arrays.filter(|array| array.storage != Storage::Temporary).map(|array| array.name.as_str()).collect();
        packed.sort_unstable();
        packed.dedup();
        steps.extend((!packed.is_empty()).then(|| format!("packed {}", packed.join(" and "))));
        steps
    }
}
