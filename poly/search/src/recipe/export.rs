//! A schedule tree as the steps that make it again: an outright order, then what each of its loops is.
//!
//! ```text
//! tile 256 { S0: k }                     isl@7 [n] -> { S0[i, j, k] -> [k, i, j, k] }
//!   kernel S0                            strip c0 256
//!     jam 6 { S0: i }                    unroll-and-jam c1 6
//!     jam 8 in vectors of 4 { S0: j }    unroll-and-jam c2 2
//!     step 1 { S0: k }                   vectorize c2 4
//! ```

use tessel_model::arith::{Int, Named};
use tessel_model::source::{self, Counters, Descent};
use tessel_model::text::identifiers::{statement_name, with_identifiers};
use tessel_model::{Scop, StatementId};
use tessel_transform::schedule::{Axis, Kernel, Loop, Threads, Tree, Width};

use super::times::Times;
use super::{LoopName, Place};

/// One step a line, to stand under the `function` line of the SCoP.
pub fn steps_of(scop: &Scop, schedule: &Tree) -> String {
    let times = scop.statement_ids().map(|id| (id, Vec::new())).collect();
    let mut writer = Writer { is_alone: scop.statements.len() == 1, times, steps: Vec::new() };
    writer.node(schedule, 0);

    let shown = with_identifiers(&source::view(scop, Descent::AsWritten));
    let map = |(&id, time): (&StatementId, &Vec<Int>)| {
        let (counters, name) = (Counters::of(scop, &scop[id], Descent::AsWritten), |var| shown.name(&shown[id], var));
        let loops: Vec<_> = shown[id].loops.iter().map(|&id| shown[id].name.as_str()).collect();
        let time: Vec<_> = time.iter().map(|value| Named(&counters.to_view(value), &name).to_string()).collect();
        let line = scop[id].location.line;
        format!("    {}[{}] -> [{}];  # line {line}\n", statement_name(id), loops.join(", "), time.join(", "))
    };
    let mut lines = scop.statements.iter().flat_map(|statement| &statement.loops).map(|&id| scop[id].location.line);
    let nest = lines.find(|&line| line > 0).map_or(String::new(), |line| format!("@{line}"));
    let maps: String = writer.times.iter().map(map).collect();
    let steps: String = writer.steps.iter().map(|step| format!("  {step}\n")).collect();
    format!("  isl{nest} [{}] -> {{\n{maps}  }}\n{steps}", shown.params.join(", "))
}

struct Writer {
    /// The SCoP has one statement, so no name needs to say which.
    is_alone: bool,
    times: Times,
    steps: Vec<String>,
}

impl Writer {
    /// `dim` is the next dimension of time.
    fn node(&mut self, tree: &Tree, dim: usize) {
        match tree {
            Tree::Sequence(parts) => {
                for (position, part) in (0..).zip(parts) {
                    self.times
                        .iter_mut()
                        .filter(|(id, _)| part.statements().contains(id))
                        .for_each(|(_, time)| time.push(Int::from(position)));
                    self.node(part, dim + 1);
                }
            }
            Tree::Loop(Loop { axis, threads, body }) => {
                if let Some(name) = self.dimension(axis, &body.statements(), dim) {
                    self.steps.extend((axis.size > 1).then(|| format!("strip {name} {}", axis.size)));
                    let last = match threads {
                        Threads::One => None,
                        Threads::Parallel => Some(format!("parallel {name}")),
                        Threads::Wavefront => Some(format!("wavefront {name}")),
                        Threads::Abreast(Width { points, lanes }) => {
                            let vectors = points / *lanes as i64;
                            self.steps.extend((vectors > 1).then(|| format!("unroll-and-jam {name} {vectors}")));
                            (*lanes > 1).then(|| format!("vectorize {name} {lanes}"))
                        }
                    };
                    self.steps.extend(last);
                }
                self.node(body, dim + 1);
            }
            Tree::Statements(_) => {}
            Tree::Kernel(kernel) => self.kernel(kernel, dim),
        }
    }

    fn kernel(&mut self, kernel: &Kernel, first_dim: usize) {
        let statements: Vec<_> = kernel.statements().collect();
        let mut packs = Vec::new();
        for (index, axis) in kernel.axes().enumerate() {
            let Some(name) = self.dimension(axis, &statements, first_dim + index) else { continue };
            let lanes = kernel.vector.filter(|vector| vector.axis == index).map_or(1, |vector| vector.lanes as i64);
            let is_in_block = index < kernel.block.len();
            let unroll = if is_in_block { "unroll-and-jam" } else { "unroll" };
            self.steps.extend((axis.size > lanes).then(|| format!("{unroll} {name} {}", axis.size / lanes)));
            self.steps.extend((lanes > 1).then(|| format!("vectorize {name} {lanes}")));
            packs.extend(
                kernel
                    .staging
                    .filter(|_| is_in_block && kernel.packs(index))
                    .map(|staging| format!("pack {name} {}", staging.lifetime.min(first_dim))),
            );
        }
        self.steps.extend(packs);
    }

    /// Adds a dimension to the statements' times. Gives the name of its loop, unless it only puts them in a sequence.
    fn dimension(&mut self, axis: &Axis, statements: &[StatementId], dim: usize) -> Option<LoopName> {
        let value = |id: &StatementId| axis.row.get(id).cloned().unwrap_or_default();
        statements.iter().for_each(|id| self.times.get_mut(id).expect("each statement has a time").push(value(id)));
        let moving = statements.iter().find(|id| value(id).as_constant().is_none())?;
        let place = (!self.is_alone).then_some(Place::Around(*moving));
        Some(LoopName { counter: format!("c{dim}"), is_tile: false, place })
    }
}
