//! A schedule as indented text, in the user's names.

use std::fmt::{self, Display, Formatter};

use tessel_model::arith::Named;
use tessel_model::{Scop, StatementId};

use super::{Axis, Kernel, Threads, Tree, Width};

pub struct Printed<'a>(pub &'a Tree, pub &'a Scop);

impl Display for Printed<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.node(out, self.0, 0)
    }
}

impl Printed<'_> {
    fn node(&self, out: &mut Formatter, tree: &Tree, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        match tree {
            Tree::Sequence(parts) => parts.iter().try_for_each(|part| self.node(out, part, depth)),
            Tree::Loop(inner) => {
                let threads = match inner.threads {
                    Threads::One => String::new(),
                    Threads::Parallel => "parallel ".into(),
                    Threads::Wavefront => "wavefront ".into(),
                    Threads::Abreast(Width { points, lanes: 1 }) => format!("{points} abreast "),
                    Threads::Abreast(Width { points, lanes }) => format!("{points} abreast in vectors of {lanes} "),
                };
                let kind = if inner.axis.size == 1 { "loop".into() } else { format!("tile {}", inner.axis.size) };
                writeln!(out, "{indent}{threads}{kind} {}", self.row(&inner.axis, &inner.body.statements()))?;
                self.node(out, &inner.body, depth + 1)
            }
            Tree::Statements(statements) => writeln!(out, "{indent}in source order {}", list(statements)),
            Tree::Kernel(kernel) => self.kernel(out, kernel, &indent),
        }
    }

    fn kernel(&self, out: &mut Formatter, kernel: &Kernel, indent: &str) -> fmt::Result {
        write!(out, "{indent}kernel {}", list(&kernel.core_statements().collect::<Vec<_>>()))?;
        if !kernel.others.is_empty() {
            write!(out, ", {} {}", if kernel.core_first { "ahead of" } else { "around it" }, list(&kernel.others))?;
        }
        writeln!(out)?;
        let statements: Vec<_> = kernel.statements().collect();
        for (index, axis) in kernel.axes().enumerate() {
            let in_block = index < kernel.block.len();
            write!(out, "{indent}  {} {}", if in_block { "jam" } else { "step" }, axis.size)?;
            if let Some(vector) = kernel.vector.filter(|vector| vector.axis == index) {
                write!(out, " in vectors of {}", vector.lanes)?;
            }
            let packed = if in_block && kernel.packs(index) { " packed" } else { "" };
            writeln!(out, "{packed} {}", self.row(axis, &statements))?;
        }
        Ok(())
    }

    fn row(&self, axis: &Axis, statements: &[StatementId]) -> String {
        let entries = axis.row.iter().filter(|(id, _)| statements.contains(id));
        let entries =
            entries.map(|(&id, value)| format!("S{}: {}", id.0, Named(value, &|var| self.1.name(&self.1[id], var))));
        format!("{{ {} }}", entries.collect::<Vec<_>>().join("; "))
    }
}

fn list(statements: &[StatementId]) -> String {
    statements.iter().map(|id| format!("S{}", id.0)).collect::<Vec<_>>().join(" ")
}
