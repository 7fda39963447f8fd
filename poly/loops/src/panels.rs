//! Stages a register tile: accumulators pass through a small buffer, and operands come from packed panels.
//!
//! Panels are a software cache. A tile packs what it is about to read, unless a tag shows that its slot already
//! holds it. So a panel never holds a cell before the schedule may read it, even in an in-place solver.

use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{Access, ArrayId, Expr, IntTest, Node, NodeId, Op, Operator, Result, Statement, Type};
use tessel_transform::schedule::{Kernel, Staging};

use super::lower::{Lowering, assignment, integer};
use super::memory::{mentions, moved};
use super::scope::Scope;
use super::tile::{Block, Tile};
use super::{For, LoopKind, Span, Step, prefetch};

pub(super) struct Staged {
    /// The steps apply to this block.
    pub occupied: Cond,
    pub steps: Vec<Step>,
    /// Partial blocks are occupied too.
    pub takes_edges: bool,
}

/// A block axis, and the part of it at which the block has points.
struct Side {
    var: Var,
    origin: Int,
    size: i64,
    first: Int,
    last: Int,
}

impl Side {
    fn offset(&self) -> Int {
        Int::from(self.var) - &self.origin
    }

    /// Positions without a point repeat a neighbour's operand, so that nothing else is read.
    fn clamp(&self, expr: &Expr) -> Expr {
        let clamped = Int::maximum([Int::minimum([self.var.into(), self.last.clone()]), self.first.clone()]);
        expr.substitute(&|var| (var == self.var).then(|| clamped.clone()))
    }
}

/// Where the operands along one axis are packed.
struct Panel {
    slot: Int,
    slots: Int,
    /// For each inner loop, its value at the panel's first position, and the most positions.
    depths: Vec<(Int, Int)>,
    /// Each value of the axis has a row of its own, in place of lying beside the others.
    is_by_rows: bool,
    /// What each array of the panel holds.
    operands: Vec<(Expr, Access)>,
}

impl<'a> Lowering<'a> {
    /// Appends to `setup` what [`Staged::occupied`] needs.
    pub(super) fn staged(
        &mut self,
        block: &Block<'a, '_>,
        staging: Staging,
        mut tile: Tile,
        setup: &mut Vec<Step>,
    ) -> Result<Staged> {
        let takes_edges =
            block.shadow.iter().all(|each| block.vars.iter().all(|&var| each.coefficient(var).abs() <= 1));
        let (first, second) = (self.side(block, 0, takes_edges, setup), self.side(block, 1, takes_edges, setup));
        let occupied = if takes_edges { first.1 & second.1 } else { block.full.clone() };
        let sides = [first.0, second.0];
        let (copy_in, copy_out) = self.buffer_accumulators(block, &sides, &mut tile);
        let mut steps = Vec::new();
        for (axis, side) in sides.iter().enumerate() {
            if block.kernel.packs(axis) {
                let panel = self.pack_operands(block, axis, &sides, &mut tile)?;
                steps.extend(self.refill(block, staging, side, &panel, &tile));
            } else {
                rewrite_operands(&mut tile, side.var, sides[1 - axis].var, &mut |operand| side.clamp(&operand));
            }
        }
        Ok(Staged { occupied, steps: [steps, copy_in, block.at_origin(tile), copy_out].concat(), takes_edges })
    }

    /// Projects the block's points onto one axis, which is exact for unit coefficients, and says when it has any.
    fn side(&mut self, block: &Block, axis: usize, exact: bool, setup: &mut Vec<Step>) -> (Side, Cond) {
        let (var, other, level) = (block.vars[axis], block.vars[1 - axis], block.level(axis));
        let mut constraints = if exact { block.shadow.clone() } else { Vec::new() };
        for (at, &var) in block.vars.iter().enumerate() {
            constraints.extend([Int::from(var) - &block.level(at).low, block.level(at).high.clone() - var]);
        }
        let with = |sign: i64| constraints.iter().filter(move |each| each.coefficient(other) == sign);
        let combined = with(1).flat_map(|low| with(-1).map(move |high| low.clone() + high));
        let (bounds, fixed): (Vec<_>, Vec<_>) = with(0).cloned().chain(combined).partition(|each| each.uses(var));
        let (first, last) = range_of(var, bounds).expect("a block has bounds");
        let (first, last) = (self.define(first, setup), self.define(last, setup));
        let occupied = first.clone().at_most(&last) & Cond::all(fixed.into_iter().map(Cond::non_negative));
        (Side { var, origin: level.origin.clone(), size: level.axis.size, first, last }, occupied)
    }

    /// Moves every cell that stands still in the inner loops to a buffer. Gives the steps that fill and empty those.
    fn buffer_accumulators(&mut self, block: &Block, sides: &[Side; 2], tile: &mut Tile) -> (Vec<Step>, Vec<Step>) {
        let is_in = |access: &Access, vars: &[Var]| {
            access.subscripts.iter().any(|value| value.mentions(&|var| vars.contains(&var)))
        };
        let rolled: Vec<_> = tile.loops.iter().map(|span| span.var).collect();
        let mut cells: Vec<Access> = tile.body.iter().flat_map(Statement::accesses).cloned().collect();
        cells.retain(|cell| !is_in(cell, &rolled) && is_in(cell, &block.vars));
        cells.sort();
        cells.dedup();
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for cell in cells {
            let (array, like) = (&self.scop()[cell.array], &tile.body[0]);
            let buffer = self.buffer(
                format!("{}_tile", array.name),
                array.element,
                sides.iter().map(|side| side.size.into()).collect(),
            );
            let held = Access { array: buffer, subscripts: sides.iter().map(Side::offset).collect() };
            let read = |access: &Access| Expr::leaf(array.element, Op::Read(access.clone()));
            loads.push(assignment(like, held.clone(), read(&cell)));
            let writers: Vec<_> = tile.body.iter().filter(|statement| statement.write == cell).collect();
            if !writers.is_empty() {
                // A cell whose bits have changed is one that the source would have written.
                let predicate = writers
                    .iter()
                    .all(|writer| writer.predicate.is_some())
                    .then(|| bits_differ(&read(&held), &read(&cell)));
                stores.push(Statement { predicate, ..assignment(like, cell.clone(), read(&held)) });
            }
            let swap = |access: &Access| if *access == cell { held.clone() } else { access.clone() };
            tile.body = tile.body.iter().map(|statement| statement.map_accesses(&swap)).collect();
        }
        let next_block = self.prefetch_next_block(sides, tile, &loads);
        let copy = |body: Vec<Statement>, ahead: Vec<Step>| {
            let points = Step::when(
                Cond::all(block.shadow.iter().cloned().map(Cond::non_negative)),
                body.iter().cloned().map(Step::Run).collect(),
            );
            let points = sides.iter().rfold(points, |body, side| {
                vec![Step::closed_loop(side.var, side.first.clone(), side.last.clone(), body)]
            });
            let whole = block.at_origin(Tile { body, loops: Vec::new(), ..tile.clone() });
            Step::either(block.full.clone(), [whole, ahead].concat(), points)
        };
        (copy(loads, next_block), copy(stores, Vec::new()))
    }

    /// Fetches the accumulators of the next block along the lanes, while this one is computed.
    fn prefetch_next_block(&self, [rows, columns]: &[Side; 2], tile: &Tile, loads: &[Statement]) -> Vec<Step> {
        let lanes = tile.vector.map_or(1, |vector| vector.1);
        let offsets = (0..rows.size).flat_map(|row| (0..columns.size).step_by(lanes).map(move |column| (row, column)));
        let cells = offsets.flat_map(|(row, column)| {
            let ahead = move |cell| moved(&moved(cell, rows.var, row), columns.var, column + 2 * columns.size - 1);
            loads.iter().flat_map(Statement::reads).map(ahead)
        });
        prefetch::lines(&self.out, cells)
    }

    /// Makes the tile read its operands along an axis from a panel.
    fn pack_operands(&mut self, block: &Block, axis: usize, sides: &[Side; 2], tile: &mut Tile) -> Result<Panel> {
        let (kernel, side) = (block.kernel, &sides[axis]);
        let (core, all): (Vec<_>, Vec<_>) = (kernel.core_statements().collect(), kernel.statements().collect());
        let mut outside = block.scope.clone();
        outside.levels.truncate(outside.levels.len() - sides.len());
        let (slot, slots) = match outside.strip_along(&kernel.block[axis].row, &all) {
            Some(strip) => {
                // Slots count from the start of the strip, which its other statements may have widened.
                let tiled: Vec<_> = strip.axis.row.keys().copied().collect();
                let extent =
                    Int::minimum([self.whole_range(&strip.axis.row, &tiled)?.extent(), strip.axis.size.into()]);
                (
                    (side.origin.clone() - &strip.low).floor_div(side.size),
                    Int::maximum([extent, 1.into()]).ceil_div(side.size),
                )
            }
            None => (0.into(), 1.into()),
        };
        let is_used_once = if axis == 0 { self.has_one_strip_of_columns(kernel, &outside)? } else { Cond::FALSE };
        let (slot, slots) =
            (Int::select(is_used_once.clone(), 0.into(), slot), Int::select(is_used_once, 1.into(), slots));
        let mut depths = Vec::new();
        for (at, (inner, span)) in kernel.inner.iter().zip(&tile.loops).enumerate() {
            let whole = self.whole_range(&inner.row, &core)?;
            depths.push(match outside.strip_along(&inner.row, &core) {
                _ if at > 0 => (span.lower.clone(), whole.extent()),
                Some(strip) => (
                    Int::maximum([strip.low.clone(), whole.low.clone()]),
                    Int::minimum([whole.extent(), strip.axis.size.into()]),
                ),
                None => (whole.low.clone(), whole.extent()),
            });
        }
        // Narrow cells are widened in vectors along their rows, and a jammed axis does not care how its panel lies.
        let is_narrow_row = |read: &Access| {
            self.out.cell_bytes(read.array) < 4
                && self.out.pitch(read, tile.loops[0].var).is_some_and(|bytes| (1..=4).contains(&bytes))
        };
        let is_by_rows = axis == 0
            && tile.loops.len() == 1
            && tile
                .body
                .iter()
                .flat_map(Statement::reads)
                .any(|read| mentions(read, &[side.var]) && is_narrow_row(read));
        let positions = tile.loops.iter().zip(&depths).map(|(span, (base, _))| Int::from(span.var) - base);
        let mut subscripts: Vec<_> = [slot.clone()].into_iter().chain(positions).chain([side.offset()]).collect();
        let mut extents: Vec<_> = [slots.clone()]
            .into_iter()
            .chain(depths.iter().map(|depth| depth.1.clone()))
            .chain([side.size.into()])
            .collect();
        if is_by_rows {
            subscripts.swap(1, 2);
            extents.swap(1, 2);
        }
        let mut operands: Vec<(Expr, Access)> = Vec::new();
        rewrite_operands(tile, side.var, sides[1 - axis].var, &mut |operand| {
            let at = operands.iter().position(|known| known.0 == operand).unwrap_or_else(|| {
                let source = operand
                    .reads()
                    .next()
                    .map_or("", |read| self.scop().arrays.get(read.array.0).map_or("", |array| &array.name));
                let array = self.buffer(format!("{source}_panel"), operand.ty(), extents.clone());
                operands.push((operand.clone(), Access { array, subscripts: subscripts.clone() }));
                operands.len() - 1
            });
            Expr::leaf(operand.ty(), Op::Read(operands[at].1.clone()))
        });
        Ok(Panel { slot, slots, depths, is_by_rows, operands })
    }

    /// Then no block of rows is met twice, so they all share one slot, and a small product touches less fresh memory.
    fn has_one_strip_of_columns(&self, kernel: &Kernel, scope: &Scope) -> Result<Cond> {
        let columns = scope.levels.last().map(|level| level.axis).filter(|axis| axis.row == kernel.block[1].row);
        match columns.filter(|_| scope.levels.iter().all(|level| level.axis.size > 1)) {
            Some(strip) => {
                Ok(self.whole_range(&strip.row, &kernel.statements().collect::<Vec<_>>())?.extent().at_most(strip.size))
            }
            None => Ok(Cond::FALSE),
        }
    }

    /// Packs what the panel's slot lacks. A tag holds the range of the first inner loop that is packed, then
    /// everything else that the contents depend on.
    fn refill(&mut self, block: &Block, staging: Staging, side: &Side, panel: &Panel, tile: &Tile) -> Vec<Step> {
        if panel.operands.is_empty() {
            return Vec::new();
        }
        let mut keys = vec![side.origin.clone(), side.first.clone(), side.last.clone(), panel.depths[0].0.clone()];
        keys.extend(tile.loops[1..].iter().flat_map(|span| [span.lower.clone(), span.upper.clone()]));
        for node in panel.operands.iter().flat_map(|operand| operand.0.nodes()) {
            visit_leaf(node, &mut |var| {
                if matches!(var, Var::Local(_)) && var != side.var && tile.loops.iter().all(|span| span.var != var) {
                    keys.push(var.into());
                }
            });
        }
        keys.sort();
        keys.dedup();
        let fields = keys.len() as i64 + 2;
        let tags = self.buffer("tags".into(), Type::Int(64), vec![panel.slots.clone(), fields.into()]);
        let like = &tile.body[0];
        let reset = self.reset(tags, &panel.slots, fields, like);
        self.resets
            .push((block.scope.levels.len().saturating_sub(block.vars.len()).saturating_sub(staging.lifetime), reset));

        let tag = |field: usize| Access { array: tags, subscripts: vec![panel.slot.clone(), (field as i64).into()] };
        let held: Vec<_> = (0..fields).map(|_| self.local()).collect();
        let mut steps: Vec<_> = held.iter().enumerate().map(|(field, &var)| Step::Load(var, tag(field))).collect();
        let (start, stop) = (tile.loops[0].lower.clone(), tile.loops[0].upper.clone() + 1);
        let same = Cond::all(keys.iter().zip(&held[2..]).map(|(key, &held)| key.clone().equals(held)));
        let joins = same & start.clone().at_most(held[1]) & stop.clone().at_least(held[0]);
        let begin = self.define(Int::select(joins.clone(), held[0].into(), start.clone()), &mut steps);
        let end = self.define(Int::select(joins, held[1].into(), start.clone()), &mut steps);
        let (lacks_head, lacks_tail) = (start.clone().below(&begin), stop.clone().above(&end));
        let mut fill = Vec::new();
        let from = self.define(Int::select(lacks_head.clone(), start.clone(), end.clone()), &mut fill);
        let to = self.define(Int::select(lacks_tail.clone(), stop.clone(), begin.clone()), &mut fill);
        fill.extend(self.copy(side, panel, tile, from, to));
        let values = [Int::minimum([start, begin]), Int::maximum([stop, end])].into_iter().chain(keys);
        fill.extend(values.enumerate().map(|(field, value)| Step::Run(assignment(like, tag(field), integer(value)))));
        [steps, Step::when(lacks_head | lacks_tail, fill)].concat()
    }

    fn reset(&mut self, tags: ArrayId, slots: &Int, fields: i64, like: &Statement) -> Step {
        let slot = self.local();
        let clear = |field: i64| {
            Step::Run(assignment(
                like,
                Access { array: tags, subscripts: vec![slot.into(), field.into()] },
                integer(0.into()),
            ))
        };
        Step::closed_loop(slot, 0.into(), slots.clone() - 1, (0..fields).map(clear).collect())
    }

    /// Fills positions `from..to` of the first inner loop: by a tile where the side is whole, and else cell by cell.
    fn copy(&mut self, side: &Side, panel: &Panel, tile: &Tile, from: Int, to: Int) -> Vec<Step> {
        let statement = |(operand, cell): &(Expr, Access)| assignment(&tile.body[0], cell.clone(), operand.clone());
        let body: Vec<_> = panel.operands.iter().map(statement).collect();
        let cells =
            body.iter().map(|each| Step::Run(Statement { value: side.clamp(&each.value), ..each.clone() })).collect();
        let each_place =
            |body| Step::closed_loop(side.var, side.origin.clone(), side.origin.clone() + (side.size - 1), body);
        if panel.is_by_rows {
            let span = Span { lower: from, upper: to - 1, ..tile.loops[0].clone() };
            return vec![each_place(vec![Step::For(For { span, kind: LoopKind::Open, body: cells })])];
        }
        let vector = tile.vector.filter(|vector| vector.0 == side.var);
        let along = tile.loops[0].var;
        let turns = |read: &Access| {
            read.subscripts.last().is_some_and(|last| last.coefficient(along).abs() == 1 && !last.uses(side.var))
        };
        let step = match vector {
            Some((_, lanes)) if tile.loops.len() == 1 && body.iter().flat_map(Statement::reads).any(turns) => {
                lanes.min(8) as i64
            }
            _ => 1,
        };
        let mut steps = Vec::new();
        let is_whole = (side.last.clone() - &side.first).at_least(side.size - 1);
        let middle = self.define(
            Int::select(is_whole, (to.clone() - &from).floor_div(step) * step + &from, from.clone()),
            &mut steps,
        );
        let mut loops = tile.loops.clone();
        loops[0] = Span { var: along, lower: from.clone(), upper: middle.clone() - 1, step };
        let whole =
            Tile { body, block: vec![(side.var, side.size)], loops: loops.clone(), vector, registers: Vec::new() };
        steps.extend(Step::when(
            middle.clone().above(from),
            [vec![Step::Let(side.var, side.origin.clone())], whole.into_steps()].concat(),
        ));
        (loops[0].lower, loops[0].upper) = (middle, to - 1);
        let cells = each_place(cells);
        steps.push(
            loops
                .into_iter()
                .rfold(cells, |body, span| Step::closed_loop(span.var, span.lower, span.upper, vec![body])),
        );
        steps
    }
}

fn visit_leaf(node: &Node, visit: &mut dyn FnMut(Var)) {
    match &node.op {
        Op::Read(access) => access.subscripts.iter().for_each(|value| value.visit_vars(visit)),
        Op::Index(value) => value.visit_vars(visit),
        _ => {}
    }
}

/// Replaces each largest subexpression that reads memory, moves along `own` and stands still along `other`.
fn rewrite_operands(tile: &mut Tile, own: Var, other: Var, replace: &mut dyn FnMut(Expr) -> Expr) {
    let registers = tile.registers.clone();
    let expressions =
        tile.body.iter_mut().flat_map(|statement| statement.predicate.iter_mut().chain([&mut statement.value]));
    for expr in expressions {
        let is_operand = |id: NodeId| {
            let part = expr.rooted_at(id);
            let mut vars = Vec::new();
            part.nodes().iter().for_each(|node| visit_leaf(node, &mut |var| vars.push(var)));
            let reads_memory =
                part.reads().next().is_some() && part.reads().all(|read| !registers.contains(&read.array));
            (reads_memory
                && vars.contains(&own)
                && !vars.contains(&other)
                && part.ty() != Type::Int(1)
                && !part.has_calls())
            .then_some(part)
        };
        *expr = expr.rewrite(|copy, id, _| is_operand(id).map(|operand| copy.append(&replace(operand))));
    }
}

fn bits_differ(a: &Expr, b: &Expr) -> Expr {
    let (mut test, bits) = (Expr::default(), Type::Int(8 * a.ty().bytes() as u32));
    let operands = [a, b].map(|value| {
        let value = test.append(value);
        if a.ty().is_float() { test.push(Node::new(bits, Op::Apply(Operator::Bitcast), [value])) } else { value }
    });
    test.push(Node::new(Type::Int(1), Op::Apply(Operator::ICmp(IntTest::Ne)), operands));
    test
}
