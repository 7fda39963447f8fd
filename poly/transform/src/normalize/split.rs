//! Index-set splitting for dynamic programs that sweep a table once for each pivot:
//! `for k, i, j: D[i][j] = f(D[i][j], D[i][k], D[k][j])`, whatever `f` is.
//!
//! Step `k` reads only row and column `k` of other cells: the column as it was before the step while `j <= k` and as
//! it is after the step from then on, and the row likewise with `i`. So a block of steps first works out those four
//! snapshots for each of its pivots, by applying the block's earlier steps to copies of the row and the column. What is
//! left reads nothing that it writes but its own cell: a contraction, in one nest for each pair of snapshots.
//! Where the source loads `D[i][k]` ahead of the `j` loop, the column is always the old one, and two nests remain.
//! Every value comes from the same operations as before. The copies repeat a fraction `block / n` of them.

use tessel_analysis::dataflow::{Dataflow, conjuncts, counters};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Array, ArrayId, Expr, Loop, LoopId, Op, Result, Scop, Statement, StatementId, Storage};

use super::{copied, is_temporary, read, users};

pub struct Split {
    pub scop: Scop,
    /// The loops over blocks. Each holds one loop that fills the snapshots, and then the contractions.
    pub blocks: Vec<LoopId>,
}

/// The model with each such nest split into blocks of `block` pivots, or `None` if it has no such nest.
pub fn at_pivots(scop: &Scop, block: i64) -> Result<Option<Split>> {
    let flow = Dataflow::new(scop);
    let (mut split, mut blocks) = (scop.clone(), Vec::new());
    for id in (0..scop.statements.len()).rev().map(StatementId) {
        if let Some(sweep) = Sweep::of(scop, &flow, id)? {
            let first = id.0 - usize::from(sweep.is_hoisted);
            let (blocked, mut kept) = (Blocked::new(&mut split, sweep, block), Vec::new());
            blocks.extend(blocked.around.last());
            for statement in blocked.statements() {
                if flow.is_possible(&statement.domain)? {
                    kept.push(statement);
                }
            }
            split.statements.splice(first..=id.0, kept);
        }
    }
    Ok((!blocks.is_empty()).then_some(Split { scop: split, blocks }))
}

/// A statement that is alone in its three innermost loops `k`, `i` and `j`.
struct Sweep<'a> {
    statement: &'a Statement,
    /// The depth of `k`.
    outer: usize,
    /// The reads of the pivot's row and of its column, indexed by [`Line`].
    lines: [Access; 2],
    /// The column is read through a temporary, which the statement before this one loads ahead of the `j` loop.
    is_hoisted: bool,
}

#[derive(Clone, Copy)]
enum Line {
    Row,
    Column,
}

/// Whether a snapshot is from before the pivot's own step or after it.
#[derive(Clone, Copy, PartialEq)]
enum Age {
    Old,
    New,
}

impl<'a> Sweep<'a> {
    fn of(scop: &'a Scop, flow: &Dataflow, id: StatementId) -> Result<Option<Self>> {
        let (statement, write) = (&scop[id], &scop[id].write);
        let Some(outer) = statement.depth().checked_sub(3) else { return Ok(None) };
        let [k, i, j] = [outer, outer + 1, outer + 2].map(Var::Counter);
        let at_pivot = |counter: Var| move |var| (var == counter).then(|| Int::from(k));
        let mut lines = [i, j].map(|counter| write.substitute(&at_pivot(counter)));
        let load = hoisted_load(scop, id, &lines[1]);
        if let Some(load) = load {
            lines[1] = scop[load].write.clone();
        }

        let is_alone = scop
            .statement_ids()
            .all(|other| other == id || Some(other) == load || scop.common_depth(id, other) <= outer);
        let names_only = |value: &Int, counter| {
            value.is_linear() && [k, i, j].iter().all(|&var| value.uses(var) == (var == counter))
        };
        let is_table = [i, j].iter().all(|&var| write.subscripts.iter().any(|value| names_only(value, var)))
            && !write.subscripts.iter().any(|value| value.uses(k));
        let mut table_reads = statement.reads().filter(|cell| cell.array == write.array);
        let reads_lines = table_reads.all(|cell| cell == write || lines.contains(cell))
            && lines.iter().all(|line| statement.reads().any(|cell| cell == line));
        let is_bound = |cond: &Cond| [k, i, j].iter().filter(|&&own| cond.mentions(&|var| var == own)).count() <= 1;
        let is_box = conjuncts(&statement.domain).iter().all(is_bound);
        if !(is_alone && is_table && reads_lines && is_box)
            || statement.ordered
            || !reads_unconditionally(statement, &lines)
        {
            return Ok(None);
        }
        let pivots_are_swept = Cond::all([i, j].map(|counter| statement.domain.substitute(&at_pivot(counter))));
        Ok(flow.implies(&statement.domain, &pivots_are_swept)?.then_some(Self {
            statement,
            outer,
            lines,
            is_hoisted: load.is_some(),
        }))
    }
}

/// The statement just ahead of the innermost loop, if it copies `column` to a temporary for `id` alone.
fn hoisted_load(scop: &Scop, id: StatementId, column: &Access) -> Option<StatementId> {
    let before = StatementId(id.0.checked_sub(1)?);
    let (load, sweep) = (&scop[before], &scop[id]);
    let is_load = copied(&load.value) == Some(column) && load.predicate.is_none();
    let is_own = is_temporary(scop, load.write.array) && users(scop, load.write.array) == [before, id];
    let always_runs = conjuncts(&load.domain).iter().all(|part| conjuncts(&sweep.domain).contains(part));
    let is_one_cell = sweep.reads().all(|cell| cell.array != load.write.array || *cell == load.write);
    (is_load && is_own && is_one_cell && always_runs && load.loops == sweep.loops[..sweep.depth() - 1])
        .then_some(before)
}

/// Whether the source reads the pivot's row and column whatever the predicate says, so that they may be copied.
fn reads_unconditionally(statement: &Statement, lines: &[Access]) -> bool {
    statement
        .predicate
        .as_ref()
        .is_none_or(|predicate| lines.iter().all(|line| predicate.reads().any(|cell| cell == line)))
}

/// Builds the statements of one sweep. The block's counter takes the place of `k`.
struct Blocked<'a> {
    scop: &'a mut Scop,
    sweep: Sweep<'a>,
    size: i64,
    /// By [`Line`], then by [`Age`].
    snapshots: [[ArrayId; 2]; 2],
    /// The loops up to and including the block's.
    around: Vec<LoopId>,
}

impl<'a> Blocked<'a> {
    fn new(scop: &'a mut Scop, sweep: Sweep<'a>, size: i64) -> Self {
        let table = scop[sweep.statement.write.array].clone();
        let snapshots = ["row", "column"].map(|line| {
            ["old", "new"].map(|age| {
                let name = format!("{}.{age}_{line}", table.name);
                scop.arrays.push(Array { name, element: table.element, storage: Storage::Temporary });
                ArrayId(scop.arrays.len() - 1)
            })
        });
        let mut blocked = Self { around: sweep.statement.loops[..sweep.outer].to_vec(), scop, sweep, size, snapshots };
        let block = blocked.new_loop(0, ".block");
        blocked.around.push(block);
        blocked
    }

    /// A loop that stems from `k`, `i` or `j`.
    fn new_loop(&mut self, source: usize, suffix: &str) -> LoopId {
        let Loop { name, location, .. } = &self.scop[self.sweep.statement.loops[self.sweep.outer + source]];
        self.scop.loops.push(Loop {
            name: format!("{name}{suffix}"),
            location: *location,
            source_value: None,
            ends_early: false,
        });
        LoopId(self.scop.loops.len() - 1)
    }

    /// The counter of a loop inside the block's.
    fn counter(&self, depth: usize) -> Int {
        Int::counter(self.around.len() + depth)
    }

    /// The value of `k` at a position in the block.
    fn pivot(&self, position: &Int) -> Int {
        Int::counter(self.sweep.outer) * self.size + position
    }

    fn snapshot(&self, line: Line, age: Age, position: &Int, along: &Int) -> Access {
        let subscripts = [counters(0..self.around.len()), vec![position.clone(), along.clone()]].concat();
        Access { array: self.snapshots[line as usize][age as usize], subscripts }
    }

    fn statements(mut self) -> Vec<Statement> {
        use Age::{New, Old};
        let steps = self.new_loop(0, "");
        let mut all = Vec::new();
        for line in [Line::Row, Line::Column] {
            all.extend(self.old_snapshot(steps, line));
        }
        // The second half of either line needs the new value of the cell where the two cross.
        for crossing in [Old, New] {
            for line in [Line::Row, Line::Column] {
                all.extend(self.new_snapshot(steps, line, crossing));
            }
        }
        // In this order, the steps reach each cell as `k` ascends.
        for ages in [[New, New], [New, Old], [Old, New], [Old, Old]] {
            let loops = [0, 1, 2].map(|source| self.new_loop(source, ""));
            let (position, cell) = (self.counter(0), [self.counter(1), self.counter(2)]);
            all.push(self.step(&loops, &position, cell, ages, None));
        }
        all
    }

    /// Copies the pivot's line from the table, and applies the block's earlier steps to it.
    fn old_snapshot(&mut self, steps: LoopId, line: Line) -> Vec<Statement> {
        let position = self.counter(0);
        let loops = [steps, self.new_loop(2 - line as usize, "")];
        let (cell, along) = (line.cell(self.pivot(&position), self.counter(1)), self.counter(1));
        let source = self.placed(&loops, &position, cell);
        let target = self.snapshot(line, Age::Old, &position, &along);
        let mut all = vec![self.copy(&source, target, &source.write)];
        for crossing in [Age::New, Age::Old] {
            let loops = [steps, self.new_loop(0, ".earlier"), self.new_loop(2 - line as usize, "")];
            let (earlier, along) = (self.counter(1), self.counter(2));
            let target = self.snapshot(line, Age::Old, &position, &along);
            let cell = line.cell(self.pivot(&position), along);
            let mut update =
                self.step(&loops, &earlier, cell.clone(), line.ages(Age::New, crossing), Some([&target; 2]));
            update.domain = self.placed(&loops, &position, cell).domain & earlier.below(&position) & update.domain;
            all.push(update);
        }
        all
    }

    /// Applies the pivot's own step to the part of its line that sees the `crossing` cell at that age.
    fn new_snapshot(&mut self, steps: LoopId, line: Line, crossing: Age) -> Vec<Statement> {
        let loops = [steps, self.new_loop(2 - line as usize, "")];
        let (position, along) = (self.counter(0), self.counter(1));
        let [old, new] = [Age::Old, Age::New].map(|age| self.snapshot(line, age, &position, &along));
        let cell = line.cell(self.pivot(&position), along);
        let update = self.step(&loops, &position, cell, line.ages(Age::Old, crossing), Some([&old, &new]));
        let unchanged = update.predicate.is_some().then(|| self.copy(&update, new, &old));
        unchanged.into_iter().chain([update]).collect()
    }

    fn copy(&self, place: &Statement, write: Access, source: &Access) -> Statement {
        Statement { write, value: read(self.scop, source), predicate: None, ..place.clone() }
    }

    /// The substitution for `k`, `i` and `j`.
    fn place(&self, position: &Int, [i, j]: [Int; 2]) -> impl Fn(Var) -> Option<Int> + use<> {
        let (values, outer) = ([self.pivot(position), i, j], self.sweep.outer);
        move |var| if let Var::Counter(depth) = var { Some(values[depth.checked_sub(outer)?].clone()) } else { None }
    }

    /// The bounds of the block's counter: some pivot of the block meets each linear bound of `k`.
    fn blocks(&self) -> Cond {
        let k = Var::Counter(self.sweep.outer);
        let bounds = conjuncts(&self.sweep.statement.domain).iter().filter_map(Cond::inequalities).flatten();
        Cond::all(bounds.filter(|bound| bound.uses(k)).map(|bound| {
            let best = if bound.coefficient(k) > 0 { self.size - 1 } else { 0 };
            bound.replace(k, &self.pivot(&best.into())).at_least(0)
        }))
    }

    /// The sweep's own statement at one pivot and cell.
    fn placed(&self, loops: &[LoopId], position: &Int, cell: [Int; 2]) -> Statement {
        let statement = self.sweep.statement.substitute(&self.place(position, cell));
        let domain = self.blocks() & position.clone().within(0, self.size - 1) & statement.domain;
        Statement { loops: [&self.around, loops].concat(), domain, ..statement }
    }

    /// One step at one cell, where it sees the row and the column at these `ages`. The cell's value is read from
    /// the first of `kept` and written to the second, or else is in the table.
    fn step(
        &self,
        loops: &[LoopId],
        position: &Int,
        cell: [Int; 2],
        ages: [Age; 2],
        kept: Option<[&Access; 2]>,
    ) -> Statement {
        let placed = self.placed(loops, position, cell.clone());
        let [before, after] = kept.unwrap_or([&placed.write; 2]);
        let row = self.snapshot(Line::Row, ages[0], position, &cell[1]);
        let column =
            self.snapshot(Line::Column, if self.sweep.is_hoisted { Age::Old } else { ages[1] }, position, &cell[0]);
        let place = self.place(position, cell.clone());

        // The three reads are told apart in the sweep's own counters, where they never look alike.
        let (source, [row_read, column_read]) = (self.sweep.statement, &self.sweep.lines);
        let roles = [(&source.write, before), (row_read, &row), (column_read, &column)];
        let moved = |expr: &Expr| {
            expr.rewrite(|copy, id, node| {
                let role = roles.iter().find(|role| matches!(&node.op, Op::Read(cell) if cell == role.0));
                let leaf = || node.operands.is_empty().then(|| expr.rooted_at(id).substitute(&place));
                Some(copy.append(&role.map(|role| read(self.scop, role.1)).or_else(leaf)?))
            })
        };
        let (value, predicate) = (moved(&source.value), source.predicate.as_ref().map(moved));

        let sees = |age: Age, counter: &Int| match age {
            Age::Old => counter.clone().at_most(self.pivot(position)),
            Age::New => counter.clone().above(self.pivot(position)),
        };
        // A hoisted column does not divide the cells, so they all go where the new column would be read.
        let sees_column = if self.sweep.is_hoisted { (ages[1] == Age::New).into() } else { sees(ages[1], &cell[1]) };
        let domain = placed.domain.clone() & sees(ages[0], &cell[0]) & sees_column;
        Statement { domain, write: after.clone(), value, predicate, ..placed }
    }
}

impl Line {
    /// `[i, j]` of a cell on this line.
    fn cell(self, pivot: Int, along: Int) -> [Int; 2] {
        match self {
            Self::Row => [pivot, along],
            Self::Column => [along, pivot],
        }
    }

    /// The ages of row and column, from those of this line and of the one that crosses it.
    fn ages(self, own: Age, crossing: Age) -> [Age; 2] {
        match self {
            Self::Row => [own, crossing],
            Self::Column => [crossing, own],
        }
    }
}
