//! Rewrites a lifted model into the form in which its source was written, whatever LLVM has made of it.
//!
//! Every step leaves the same values in memory, touches no cell that the model did not touch before, and
//! makes the same calls. Parameters, inputs and the ids of arrays stay; temporaries may be added or fall out of use.

pub mod lanes;
pub mod split;

mod branches;
mod coalesce;
mod dead;
mod domains;
mod expand;
mod fold;
mod hoist;
mod merge;
mod peaks;
mod pieces;
mod predicates;
mod rebase;
mod replace;
mod reroll;
mod scratch;
mod unblock;
mod updates;
mod windows;

use tessel_analysis::dataflow::{Dataflow, Piece, Point, Span, uses};
use tessel_analysis::temporaries::users;
use tessel_model::arith::{Cond, Var};
use tessel_model::{Access, Array, ArrayId, Expr, Node, Op, Result, Scop, Statement, StatementId, Storage};

/// Each round shortens every chain of copies, so only a long chain of phis is cut short.
const MAX_ROUNDS: usize = 40;

/// Says whether it changed the model.
type Step = fn(&mut Scop, &Dataflow) -> Result<bool>;

/// A step runs only when the earlier ones have nothing left to do.
const STEPS: [(&str, Step); 19] = [
    ("start afresh", predicates::start_afresh),
    ("replace", replace::without_new_work),
    ("order shifts", coalesce::order_shifts),
    ("select", predicates::to_selections),
    ("coalesce", coalesce::copies),
    ("merge", merge::twins),
    ("mirrors", updates::mirrors),
    ("guarded values", updates::guarded_values),
    ("separate", coalesce::separate),
    ("accumulate in place", coalesce::accumulators),
    ("reunite", merge::cloned_loops),
    ("recompute", replace::with_little_new_work),
    ("recompute elements", replace::elements),
    ("extremes", updates::extremes),
    ("split readers", pieces::readers_of_phis),
    ("split loops", pieces::loops_with_gaps),
    ("reroll", reroll::copies),
    ("hoist", hoist::calls),
    ("privatize", scratch::privatize),
];

pub fn normalize(mut scop: Scop) -> Result<Scop> {
    let _span = tracing::debug_span!("normalize").entered();
    let flow = Dataflow::new(&scop);
    rebase::starts(&mut scop);
    domains::linearize(&mut scop, &flow)?;
    rebase::loops(&mut scop);
    merge::repeated_values(&mut scop, &flow)?;
    dead::remove(&mut scop, &flow)?;
    for _ in 0..MAX_ROUNDS {
        if !improve(&mut scop, &flow)? {
            break;
        }
        dead::remove(&mut scop, &flow)?;
    }
    while dead::early_sweeps(&mut scop, &flow)? {}
    peaks::by_rows(&mut scop, &flow)?;
    branches::flatten(&mut scop, &flow)?;
    pieces::peel_pivots(&mut scop);
    fold::expressions(&mut scop);
    rebase::loops(&mut scop);
    unblock::loops(&mut scop, &flow)?;
    windows::loops(&mut scop);
    expand::temporaries(&mut scop, &flow)?;
    domains::shorten(&mut scop, &flow)?;
    Ok(scop)
}

fn improve(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for (name, step) in STEPS {
        if step(scop, flow)? {
            tracing::trace!("after the step `{name}`:\n{scop}");
            return Ok(true);
        }
    }
    Ok(false)
}

/// The passage of values from one statement to a use in another.
struct Flow {
    reader: Point,
    cond: Cond,
    /// `None` where nothing was written before.
    writer: Option<Point>,
}

impl Flow {
    /// Where each use of `array` gets its value.
    fn all(scop: &Scop, flow: &Dataflow, array: ArrayId) -> Result<Vec<Self>> {
        Self::into(scop, flow, array, &users(scop, array))
    }

    fn into(scop: &Scop, flow: &Dataflow, array: ArrayId, readers: &[StatementId]) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for &id in readers {
            for cell in uses(&scop[id]).into_iter().filter(|cell| cell.array == array) {
                all.extend(Self::at(scop, flow, id, cell)?);
            }
        }
        Ok(all)
    }

    /// Where the value that `cell` has at `reader` comes from.
    fn at(scop: &Scop, flow: &Dataflow, reader: StatementId, cell: &Access) -> Result<Vec<Self>> {
        let to_flow = |Piece { cond, writer }| Self { reader: Point::own(scop, reader), cond, writer };
        Ok(flow.sources(scop, reader, cell)?.into_iter().map(to_flow).collect())
    }

    /// The time for which the value is alive.
    fn span(&self) -> Option<Span<'_>> {
        let from = self.writer.as_ref()?;
        Some(Span { cond: &self.cond, from, to: &self.reader, dims: self.reader.counters.len() })
    }

    /// The number of outer loops that do not carry the value, at most `limit`.
    fn private_depth(&self, scop: &Scop, flow: &Dataflow, limit: usize) -> Result<usize> {
        let Some(writer) = &self.writer else { return Ok(limit) };
        let limit = limit.min(scop.common_depth(writer.statement, self.reader.statement));
        for depth in 0..limit {
            if !flow.implies(&self.cond, &writer.counters[depth].clone().equals(&self.reader.counters[depth]))? {
                return Ok(depth);
            }
        }
        Ok(limit)
    }
}

/// The number of outer loops, at most `limit`, that carry none of `flows`.
fn private_depth(scop: &Scop, flow: &Dataflow, flows: &[Flow], limit: usize) -> Result<usize> {
    flows.iter().try_fold(limit, |limit, each| each.private_depth(scop, flow, limit))
}

/// A new temporary with the name and the type of `like`.
fn add_temporary(scop: &mut Scop, like: ArrayId) -> ArrayId {
    scop.arrays.push(Array { storage: Storage::Temporary, ..scop[like].clone() });
    ArrayId(scop.arrays.len() - 1)
}

pub(crate) fn is_temporary(scop: &Scop, array: ArrayId) -> bool {
    scop[array].storage == Storage::Temporary
}

/// Whether the access is to a temporary with no subscripts.
fn is_scalar(scop: &Scop, access: &Access) -> bool {
    access.subscripts.is_empty() && is_temporary(scop, access.array)
}

/// The scalar temporaries that are written, in the order of their first writes.
fn scalars(scop: &Scop) -> Vec<Access> {
    let mut all = Vec::new();
    for Statement { write, .. } in &scop.statements {
        if is_scalar(scop, write) && !all.contains(write) {
            all.push(write.clone());
        }
    }
    all
}

fn writers(scop: &Scop, array: ArrayId) -> Vec<StatementId> {
    scop.statement_ids().filter(|&id| scop[id].write.array == array).collect()
}

/// The number of loops around all of `statements`, which are in program order.
fn common_depth(scop: &Scop, statements: &[StatementId]) -> usize {
    statements.first().zip(statements.last()).map_or(0, |(&first, &last)| scop.common_depth(first, last))
}

pub(crate) fn is_counter_from(depth: usize) -> impl Fn(Var) -> bool {
    move |var| matches!(var, Var::Counter(other) if other >= depth)
}

/// The cell that `expr` does nothing but read.
fn copied(expr: &Expr) -> Option<&Access> {
    if let [Node { op: Op::Read(access), .. }] = expr.nodes() { Some(access) } else { None }
}

fn read(scop: &Scop, cell: &Access) -> Expr {
    Expr::leaf(scop[cell.array].element, Op::Read(cell.clone()))
}

fn has_calls(statement: &Statement) -> bool {
    statement.expressions().any(Expr::has_calls)
}

/// Puts what `value` gives in the place of each read that it answers for.
fn replace_reads(statement: &mut Statement, value: &dyn Fn(&Access, &Node) -> Option<Expr>) {
    for expr in statement.predicate.iter_mut().chain([&mut statement.value]) {
        *expr = expr.rewrite(|copy, _, node| match &node.op {
            Op::Read(access) => value(access, node).map(|value| copy.append(&value)),
            _ => None,
        });
    }
}

/// Sends every access to `array` by `statements` to another cell.
fn redirect(scop: &mut Scop, statements: &[StatementId], array: ArrayId, to: &dyn Fn(&Access) -> Access) {
    for &id in statements {
        let statement = &mut scop[id];
        replace_reads(statement, &|cell, node| (cell.array == array).then(|| Expr::leaf(node.ty, Op::Read(to(cell)))));
        if statement.write.array == array {
            statement.write = to(&statement.write);
        }
    }
}
