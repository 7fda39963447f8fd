//! Lowers a kernel: loops over its blocks, and in each block the core as a tile with scalar loops around it.

use tessel_analysis::profile::Stride;
use tessel_model::arith::{Cond, Int, Var, counter_value};
use tessel_model::{Result, StatementId, isl};
use tessel_transform::schedule::check::split_extremes;
use tessel_transform::schedule::frame::Frame;
use tessel_transform::schedule::{Axis, Kernel, kernel_counters};

use super::lower::Lowering;
use super::panels::Staged;
use super::scope::Scope;
use super::tile::{Block, Tile};
use super::{Span, Step};

/// From this many cells on, a few scalar ones at a row's start cost less than vectors that straddle cache lines.
const LONG_ROW: f64 = 256.0;

impl<'a> Lowering<'a> {
    pub(super) fn kernel(&mut self, kernel: &'a Kernel, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let path: Vec<_> = scope.levels.iter().map(|level| level.axis).collect();
        let frame = Frame::new(self.scop(), &path, kernel)?;
        self.blocks(kernel, &frame, &kernel.block, scope)
    }

    fn blocks(&mut self, kernel: &'a Kernel, frame: &Frame, axes: &'a [Axis], scope: &Scope<'a>) -> Result<Vec<Step>> {
        let statements: Vec<_> = kernel.statements().collect();
        self.cut(axes.first().unwrap_or(&kernel.inner[0]), &statements, scope, &|lowering, scope| {
            if scope.cuts.is_ragged() && !kernel.core_first {
                // With the jammed loop innermost, neighbouring points wait for no common sum.
                let rows: Vec<_> =
                    kernel.inner[..1].iter().chain(kernel.block.iter().rev()).map(|axis| &axis.row).collect();
                return lowering.scan(&statements, &rows, scope, &|_| Cond::TRUE, false);
            }
            let Some((axis, rest)) = axes.split_first() else {
                let boxed = scope.cuts.domain(kernel.body[0]).map(|domain| frame.within(domain));
                return lowering.block(kernel, boxed.as_ref().unwrap_or(frame), scope);
            };
            let head = lowering.head(axis, &statements, scope, kernel.staging.is_some())?;
            let body = lowering.blocks(kernel, frame, rest, &head.scope)?;
            Ok(head.around(body))
        })
    }

    fn block(&mut self, kernel: &'a Kernel, frame: &Frame, scope: &Scope<'a>) -> Result<Vec<Step>> {
        let (outside, levels) = scope.levels.split_at(scope.levels.len() - kernel.block.len());
        let bounds: Vec<_> = levels.iter().map(|level| (level.low.clone(), level.high.clone())).collect();
        let strips = scope.constraints(kernel.body[0], |at| outside.get(at).is_some_and(|level| level.axis.size > 1));
        let core = frame.core(&bounds, &frame.express(&strips))?;

        let vars: Vec<_> = kernel.axes().map(|_| self.local()).collect();
        let fixed = outside.iter().filter(|level| level.axis.size == 1).map(|level| level.low.clone());
        let coordinates: Vec<_> = fixed.chain(vars.iter().map(|&var| var.into())).collect();
        let place = |value: &Int| value.substitute(&|var| counter_value(&coordinates, var));
        let is_news = |cond: &Cond| isl::implies(&scope.known, cond).map(|implied| !implied);
        let (mut shadow, mut full) = (
            Vec::new(),
            Cond::all(levels.iter().map(|level| (level.high.clone() - &level.low).at_least(level.axis.size - 1))),
        );
        for constraint in &core.shadow {
            let throughout = place(&frame.at_worst(constraint, &bounds)).at_least(0);
            if is_news(&throughout)? {
                shadow.push(place(constraint));
                full = full & throughout;
            }
        }
        let mut ranges: Vec<_> = core.ranges.iter().map(|(low, high)| (place(low), place(high))).collect();
        let grid = self.grid_of_lanes(kernel, scope, &ranges[0].0);
        if let Some(lanes) = grid {
            ranges[0].0 = ranges[0].0.clone().ceil_div(lanes) * lanes;
        }
        let condition = core.condition.map(&place);

        let mut steps = Vec::new();
        let loops: Vec<_> = (kernel.inner.iter().zip(&vars[levels.len()..]).zip(&ranges))
            .map(|((axis, &var), (low, high))| {
                let lower = self.define(low.clone(), &mut steps);
                let upper =
                    self.define((high.clone() - &lower + 1).floor_div(axis.size) * axis.size + &lower - 1, &mut steps);
                Span { var, lower, upper, step: axis.size }
            })
            .collect();
        let (first, last) = (loops[0].lower.clone(), loops[0].upper.clone());
        let mut has_core =
            condition.clone() & Cond::all(loops.iter().map(|span| span.lower.clone().at_most(&span.upper)));
        let body = frame.body.iter().map(|statement| statement.map_accesses(&|access| self.relocate(access, scope)));
        let tile = Tile {
            body: body.map(|statement| statement.substitute(&|var| counter_value(&coordinates, var))).collect(),
            block: vars.iter().zip(&kernel.block).map(|(&var, axis)| (var, axis.size)).collect(),
            loops,
            vector: kernel.vector.map(|vector| (vars[vector.axis], vector.lanes)),
            registers: self.storage.iter().filter(|each| each.per_point).map(|each| each.array).collect(),
        };
        let block = Block { kernel, scope, vars: vars[..levels.len()].to_vec(), shadow, full };
        let (core_steps, takes_edges) = match kernel.staging {
            Some(staging) => {
                let Staged { occupied, steps: core, takes_edges } = self.staged(&block, staging, tile, &mut steps)?;
                has_core = has_core & occupied;
                (core, takes_edges)
            }
            None => {
                has_core = has_core & block.full.clone();
                (block.at_origin(tile), false)
            }
        };
        let has_core = Int::from(self.name(Int::select(has_core, 1.into(), 0.into()), &mut steps)).at_least(1);
        let rest = Rest { kernel, scope, has_core, first, last };
        if kernel.core_first {
            return Ok([steps, self.core_then_rest(&rest, core_steps)?].concat());
        }
        let reaches = |bound: &dyn Fn(Int) -> Cond| {
            self.some_instance_fails(kernel, scope, &|id| bound(kernel.inner[0].row[&id].clone()))
        };
        let lows = ranges[0].0.arguments_of_max();
        let before =
            grid.is_some() || reaches(&|row| Cond::all(lows.iter().map(|low| row.clone().at_least(low.clone()))))?;
        let after = kernel.inner[0].size > 1 || reaches(&|row| split_extremes(row.clone(), &row, &ranges[0].1))?;
        if takes_edges
            && !before
            && !after
            && kernel.others.is_empty()
            && !self.some_instance_fails(kernel, scope, &|_| condition.clone())?
        {
            return Ok([steps, Step::when(rest.has_core, core_steps)].concat());
        }
        Ok([steps, self.rest_around_core(&rest, core_steps, before, after)?].concat())
    }

    /// The lanes of an inner loop that writes vectors from a moving start. It is then begun at a multiple of them,
    /// where an aligned row has a new cache line.
    fn grid_of_lanes(&self, kernel: &Kernel, scope: &Scope, start: &Int) -> Option<i64> {
        let ([inner], id) = (&kernel.inner[..], kernel.body[0]) else { return None };
        let vector = kernel.vector.filter(|vector| vector.axis == kernel.block.len())?;
        let write = self.profiles[id].write();
        let is_column = write.access.subscripts.last() == Some(&inner.row[&id]);
        let moves = start.mentions(&|var| matches!(var, Var::Local(_)))
            && scope.strip_along(&inner.row, &kernel.body).is_none();
        (is_column && moves && self.profiles[id].extents[kernel_counters(kernel)[vector.axis]] >= LONG_ROW)
            .then_some(vector.lanes as i64)
    }

    fn some_instance_fails(&self, kernel: &Kernel, scope: &Scope, test: &dyn Fn(StatementId) -> Cond) -> Result<bool> {
        for id in kernel.statements() {
            if !isl::implies(&(scope.domain(self.scop(), id) & scope.known.clone()), &test(id))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn core_then_rest(&mut self, rest: &Rest, core: Vec<Step>) -> Result<Vec<Step>> {
        let (kernel, mut steps) = (rest.kernel, Step::when(rest.has_core.clone(), core));
        let first = Int::from(self.name(Int::select(rest.has_core.clone(), rest.first.clone(), 1.into()), &mut steps));
        let last = Int::from(self.name(Int::select(rest.has_core.clone(), rest.last.clone(), 0.into()), &mut steps));
        let scope =
            Scope { known: rest.scope.known.clone() & (first.clone() - 1).at_most(&last), ..rest.scope.clone() };
        let outside = |id| match kernel.others.contains(&id) {
            true => Cond::TRUE,
            false => !kernel.inner[0].row[&id].clone().within(&first, &last),
        };
        let rows: Vec<_> = kernel.block.iter().map(|axis| &axis.row).collect();
        steps.extend(self.scan(&rest.statements(), &rows, &scope, &outside, false)?);
        Ok(steps)
    }

    /// One copy of the scalar loops serves the parts before and after the core, and blocks that have none.
    fn rest_around_core(&mut self, rest: &Rest, core: Vec<Step>, before: bool, after: bool) -> Result<Vec<Step>> {
        let (kernel, statements, mut steps) = (rest.kernel, rest.statements(), Vec::new());
        let whole = rest.scope.range(self.scop(), &kernel.inner[0].row, &statements)?;
        let (low, high) = (self.define(whole.low, &mut steps), self.define(whole.high, &mut steps));
        let either = |with: Int, without: &Int| Int::select(rest.has_core.clone(), with, without.clone());
        let (from, to) = (self.local(), self.local());
        let within = |id| kernel.inner[0].row[&id].clone().within(from, to);
        let order = self.scalar_order(kernel);
        // A partial block may hold whole vectors, which LLVM's vectorizer can find if their loop is innermost.
        let holds_vectors = |vector: tessel_transform::schedule::Vector| {
            let axis = kernel.axes().nth(vector.axis).filter(|axis| order.last() == Some(&&axis.row));
            axis.is_some_and(|axis| {
                if vector.axis < kernel.block.len() {
                    axis.size >= 4 * vector.lanes as i64
                } else {
                    !kernel.block.is_empty()
                }
            })
        };
        let is_long = kernel.staging.is_none()
            && kernel.inner.len() == 1
            && kernel.inner[0].row[&kernel.body[0]].terms().count() == 1
            && kernel.vector.is_some_and(holds_vectors);
        let scalar = self.scan(&statements, &order, rest.scope, &within, is_long)?;
        let part = |low: Int, high: Int| {
            let run = Step::when(whole.condition.clone() & Int::from(from).at_most(to), scalar);
            [vec![Step::Let(from, low), Step::Let(to, high)], run].concat()
        };
        let core = Step::when(rest.has_core.clone(), core);
        let (before_end, after_start) = (either(rest.first.clone() - 1, &high), rest.last.clone() + 1);
        steps.extend(match (before, after) {
            (false, _) => [core, part(either(after_start, &low), high)].concat(),
            (true, false) => [part(low, before_end), core].concat(),
            (true, true) => {
                let phase = self.local();
                let early = Int::from(phase).equals(0);
                let from = Int::select(early.clone(), low, either(after_start, &(high.clone() + 1)));
                let body = [part(from, Int::select(early.clone(), before_end, high)), Step::when(early, core)].concat();
                vec![Step::closed_loop(phase, 0.into(), 1.into(), body)]
            }
        });
        Ok(steps)
    }

    /// The block's rows, then the inner one; but a vector axis that runs along memory stays innermost,
    /// and so do the rows of a wavefront, whose chains then overlap.
    fn scalar_order<'k>(&self, kernel: &'k Kernel) -> Vec<&'k tessel_transform::schedule::Row> {
        let mut rows: Vec<_> = kernel.block.iter().chain(kernel.inner.first()).map(|axis| &axis.row).collect();
        if kernel.inner[0].row[&kernel.body[0]].terms().count() > 1 {
            rows.rotate_right(1);
        } else if let Some(vector) =
            kernel.vector.filter(|vector| vector.axis < kernel.block.len() && kernel.inner.len() == 1)
        {
            let counter = kernel_counters(kernel)[vector.axis];
            let references = &self.profiles[kernel.body[0]].references;
            if kernel.staging.is_some() || references.iter().all(|each| each.strides[counter] != Stride::Far) {
                rows[vector.axis..].rotate_left(1);
            }
        }
        rows
    }
}

/// What a block has to run outside its core, which spans `first..=last` of the first inner axis.
struct Rest<'a, 'b> {
    kernel: &'a Kernel,
    scope: &'b Scope<'a>,
    has_core: Cond,
    first: Int,
    last: Int,
}

impl Rest<'_, '_> {
    fn statements(&self) -> Vec<StatementId> {
        self.kernel.statements().collect()
    }
}
