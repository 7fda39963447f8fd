//! The reference meaning of a plan's steps.

use std::collections::BTreeMap;

use tessel_loops::{For, Program, Span, Step, Tile};
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, Statement};

use super::{Cell, Interpreter};

/// Runs a plan as one thread, and says how many times a register tile ran its body.
///
/// Panics where generated code would go wrong: on a cell outside its scratch buffer, on a wait that no earlier
/// iteration ends, and on a tile that breaks its own rules.
pub fn run_plan(plan: &Program, interpreter: &mut Interpreter) -> usize {
    let mut runner = Runner { plan, interpreter, locals: BTreeMap::new(), tile_runs: 0 };
    runner.steps(&plan.steps);
    runner.tile_runs
}

struct Runner<'a, 'scop> {
    plan: &'a Program,
    interpreter: &'a mut Interpreter<'scop>,
    locals: BTreeMap<Var, i64>,
    tile_runs: usize,
}

impl Runner<'_, '_> {
    fn value(&self, var: Var) -> i64 {
        if let Var::Param(index) = var { self.interpreter.params[index] } else { self.locals[&var] }
    }

    fn int(&self, value: &Int) -> i64 {
        value.eval(&|var| self.value(var))
    }

    fn cell(&self, access: &Access) -> Cell {
        let cell =
            Cell { array: access.array, subscripts: access.subscripts.iter().map(|value| self.int(value)).collect() };
        if let Some(scratch) = self.plan.scratch.iter().find(|scratch| scratch.array == access.array) {
            let fits = |(subscript, extent): (&i64, &Int)| (0..self.int(extent)).contains(subscript);
            assert!(cell.subscripts.iter().zip(&scratch.extents).all(fits), "{cell:?} lies outside {scratch:?}");
        }
        cell
    }

    fn range(&self, span: &Span) -> Vec<i64> {
        (self.int(&span.lower)..=self.int(&span.upper)).step_by(span.step as usize).collect()
    }

    fn steps(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Let(var, value) => _ = self.locals.insert(*var, self.int(value)),
            Step::Load(var, access) => _ = self.locals.insert(*var, self.interpreter.load(self.cell(access)) as i64),
            Step::For(each) => self.for_loop(each),
            Step::If { cond, then, otherwise } => {
                self.steps(if cond.holds(&|var| self.value(var)) { then } else { otherwise })
            }
            Step::Run(statement) => {
                if let Some((cell, bits)) = self.result(statement) {
                    self.interpreter.store(cell, bits);
                }
            }
            Step::Tile(tile) => self.tile(tile, &tile.loops),
            Step::Parallel { setup, each, claim, .. } => {
                self.locals.insert(claim.length, each.span.step);
                self.steps(setup);
                self.for_loop(each);
            }
            Step::Await(access, least) => {
                assert!(self.interpreter.load(self.cell(access)) as i64 >= self.int(least), "{step:?} never ends");
            }
            Step::Publish(access, value) => self.interpreter.store(self.cell(access), self.int(value) as u64),
        }
    }

    fn for_loop(&mut self, each: &For) {
        for value in self.range(&each.span) {
            self.locals.insert(each.span.var, value);
            self.steps(&each.body);
        }
    }

    /// What a statement would write.
    fn result(&mut self, statement: &Statement) -> Option<(Cell, u64)> {
        let fixed = statement.substitute(&|var| Some(self.value(var).into()));
        fixed.predicate.iter().flat_map(|predicate| predicate.reads()).for_each(|access| _ = self.cell(access));
        if fixed.predicate.as_ref().is_some_and(|test| self.interpreter.evaluate(test, &[], fixed.ordered) == 0) {
            return None;
        }
        fixed.value.reads().for_each(|access| _ = self.cell(access));
        Some((self.cell(&fixed.write), self.interpreter.evaluate(&fixed.value, &[], fixed.ordered)))
    }

    fn tile(&mut self, tile: &Tile, loops: &[Span]) {
        let Some((span, inner)) = loops.split_first() else {
            let unrolled = tile.loops.last().map(|span| (span.var, span.step));
            self.tile_runs += 1;
            return self.block(tile, &unrolled.into_iter().chain(tile.block.iter().copied()).collect::<Vec<_>>());
        };
        let trips = self.int(&span.upper) - self.int(&span.lower) + 1;
        assert!(trips > 0 && trips % span.step == 0, "a tile's loop has {trips} iterations in steps of {}", span.step);
        for value in self.range(span) {
            self.locals.insert(span.var, value);
            self.tile(tile, inner);
        }
    }

    /// Runs the body at each offset along `axes`. A vector statement reads all its lanes, then writes them.
    fn block(&mut self, tile: &Tile, axes: &[(Var, i64)]) {
        let Some((&(var, size), inner)) = axes.split_first() else {
            for statement in &tile.body {
                let mut results = Vec::new();
                match tile.vector {
                    Some((var, lanes)) => {
                        self.at_offsets(var, lanes as i64, 1, |runner| results.extend(runner.result(statement)))
                    }
                    None => results.extend(self.result(statement)),
                }
                results.into_iter().for_each(|(cell, bits)| self.interpreter.store(cell, bits));
            }
            return;
        };
        let lanes = tile.vector.filter(|vector| vector.0 == var).map_or(1, |vector| vector.1);
        self.at_offsets(var, size, lanes, |runner| runner.block(tile, inner));
    }

    fn at_offsets(&mut self, var: Var, size: i64, step: usize, mut run: impl FnMut(&mut Self)) {
        let origin = self.locals[&var];
        for offset in (0..size).step_by(step) {
            self.locals.insert(var, origin + offset);
            run(self);
        }
        self.locals.insert(var, origin);
    }
}
