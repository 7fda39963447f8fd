//! A plan as pseudo-C.

use std::fmt::{self, Display, Formatter};

use tessel_model::arith::{Named, Var};
use tessel_model::{Access, Statement};
use tessel_transform::schedule::outline::statement_to_string;

use super::{Program, Span, Step, Tile};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for scratch in &self.scratch {
            let cells = Access { array: scratch.array, subscripts: scratch.extents.clone() };
            writeln!(out, "scratch {};", self.access(&cells))?;
        }
        self.list(out, &self.steps, 0)
    }
}

impl Program {
    fn show<T>(&self, value: &T) -> String
    where
        for<'a> Named<'a, T>: Display,
    {
        Named(value, &|var| if let Var::Param(index) = var { self.scop.params[index].clone() } else { var.to_string() })
            .to_string()
    }

    fn access(&self, access: &Access) -> String {
        access
            .subscripts
            .iter()
            .fold(self.scop[access.array].name.clone(), |text, value| format!("{text}[{}]", self.show(value)))
    }

    fn span(&self, Span { var, lower, upper, step }: &Span) -> String {
        let step = if *step == 1 { "++".into() } else { format!(" += {step}") };
        format!("for ({var} = {}; {var} <= {}; {var}{step})", self.show(lower), self.show(upper))
    }

    fn statement(&self, statement: &Statement) -> String {
        statement_to_string(&self.scop, statement, &|value| self.show(value))
    }

    fn list(&self, out: &mut Formatter, steps: &[Step], depth: usize) -> fmt::Result {
        steps.iter().try_for_each(|step| self.step(out, step, depth))
    }

    fn braces(&self, out: &mut Formatter, head: &str, body: &[Step], depth: usize) -> fmt::Result {
        writeln!(out, "{:indent$}{head} {{", "", indent = 2 * depth)?;
        self.list(out, body, depth + 1)?;
        writeln!(out, "{:indent$}}}", "", indent = 2 * depth)
    }

    fn step(&self, out: &mut Formatter, step: &Step, depth: usize) -> fmt::Result {
        let line = match step {
            Step::Let(var, value) => format!("{var} = {};", self.show(value)),
            Step::Load(var, cell) => format!("{var} = {};", self.access(cell)),
            Step::Run(statement) => self.statement(statement),
            Step::Await(cell, value) => format!("wait until {} >= {};", self.access(cell), self.show(value)),
            Step::Publish(cell, value) => format!("publish {} = {};", self.access(cell), self.show(value)),
            Step::For(each) => return self.braces(out, &self.span(&each.span), &each.body, depth),
            Step::If { cond, then, otherwise } => {
                self.braces(out, &format!("if ({})", self.show(cond)), then, depth)?;
                return if otherwise.is_empty() { Ok(()) } else { self.braces(out, "else", otherwise, depth) };
            }
            Step::Parallel { setup, each, .. } => {
                if !setup.is_empty() {
                    self.braces(out, "each thread", setup, depth)?;
                }
                return self.braces(out, &format!("parallel {}", self.span(&each.span)), &each.body, depth);
            }
            Step::Tile(tile) => {
                return self.braces(
                    out,
                    &self.tile(tile),
                    &tile.body.iter().cloned().map(Step::Run).collect::<Vec<_>>(),
                    depth,
                );
            }
        };
        writeln!(out, "{:indent$}{line}", "", indent = 2 * depth)
    }

    fn tile(&self, tile: &Tile) -> String {
        let loops = tile.loops.iter().map(|span| self.span(span));
        let unrolled = tile
            .block
            .iter()
            .copied()
            .chain(tile.loops.iter().map(|span| (span.var, span.step)))
            .filter(|axis| axis.1 > 1);
        let unrolled = unrolled.map(|(var, size)| match tile.vector {
            Some((along, lanes)) if along == var => format!("vector{lanes} ({var} .. {var} + {})", size - 1),
            _ => format!("unroll ({var} .. {var} + {})", size - 1),
        });
        loops.chain(unrolled).collect::<Vec<_>>().join(" ")
    }
}
