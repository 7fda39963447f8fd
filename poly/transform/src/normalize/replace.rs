//! Replaces the read of a scalar temporary by a cell that holds its value, or by the expression that gave it.
//!
//! This undoes load forwarding, promotion to a register and hoisting. A chain of phis unwinds one link at a time.

use tessel_analysis::dataflow::{Dataflow, Point, Span, same_cell};
use tessel_analysis::equal::same_value;
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, ArrayId, Expr, Operation, Result, Scop, StatementId};

use super::{Flow, copied, has_calls, is_temporary, predicates, read, replace_reads, scalars, users, writers};

/// The most operations that move into a deeper loop, or are repeated for the sake of one temporary.
const MAX_NEW_WORK: usize = 3;

/// The most nodes in an expression that has grown by substitution.
const MAX_NODES: usize = 400;

/// Forwards from cells, propagates copies, and moves a value into its only reader.
pub fn without_new_work(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for scalar in scalars(scop) {
        changed |= recompute(scop, flow, &scalar, 0)?;
        for reader in readers(scop, &scalar) {
            if let Some(value) = Use::new(scop, flow, &scalar, reader)?.leaf()? {
                substitute(scop, reader, &scalar, &value);
                changed = true;
            }
        }
        changed |= recompute(scop, flow, &scalar, 0)?;
    }
    Ok(changed)
}

/// Also repeats cheap work, in several readers or in a deeper loop.
pub fn with_little_new_work(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    scalars(scop).iter().try_fold(false, |changed, scalar| Ok(changed | recompute(scop, flow, scalar, MAX_NEW_WORK)?))
}

/// Computes the elements of a temporary array where they are read, if one statement makes them and each is read about
/// once. Fortran keeps the operand of `maxval(abs(a - b))` in such an array.
pub fn elements(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    'arrays: for array in scop.array_ids().filter(|&array| is_temporary(scop, array)) {
        let &[writer] = &writers(scop, array)[..] else { continue };
        let (made, reads) = (&scop[writer], reads_of(scop, array));
        let as_often = reads.iter().filter(|read| scop[read.0].depth() >= made.depth());
        let is_once = |(id, cell): &(StatementId, Access)| {
            let innermost = Var::Counter(made.depth().saturating_sub(1));
            scop[*id].depth() == made.depth() && cell.subscripts.iter().any(|subscript| subscript.uses(innermost))
        };
        let is_read_once = matches!(as_often.collect::<Vec<_>>()[..], [read] if is_once(read));
        let is_plain = made.predicate.is_none() && !has_calls(made) && reads.iter().all(|read| read.0 != writer);
        if made.write.subscripts.is_empty() || !is_plain || !is_read_once {
            continue;
        }
        let mut values = Vec::new();
        for (reader, cell) in &reads {
            match Use::new(scop, flow, cell, *reader)?.expression()? {
                Some(value) if value.nodes().len() + scop[*reader].value.nodes().len() <= MAX_NODES => {
                    values.push(value)
                }
                _ => continue 'arrays,
            }
        }
        reads.iter().zip(values).for_each(|((reader, cell), value)| substitute(scop, *reader, cell, &value));
        scop.statements.remove(writer.0);
        return Ok(true);
    }
    Ok(false)
}

fn reads_of(scop: &Scop, array: ArrayId) -> Vec<(StatementId, Access)> {
    let mut reads: Vec<_> =
        scop.statement_ids().flat_map(|id| scop[id].reads().map(move |cell| (id, cell.clone()))).collect();
    reads.retain(|read| read.1.array == array);
    reads.sort();
    reads.dedup();
    reads
}

/// Whether `cell` has the scalar's value whenever `at` starts.
pub fn is_held(scop: &Scop, flow: &Dataflow, scalar: &Access, at: StatementId, cell: &Access) -> Result<bool> {
    Ok(Use::new(scop, flow, scalar, at)?.leaf()?.is_some_and(|value| copied(&value) == Some(cell)))
}

fn readers(scop: &Scop, scalar: &Access) -> Vec<StatementId> {
    users(scop, scalar.array).into_iter().filter(|&id| scop[id].reads().any(|cell| cell == scalar)).collect()
}

fn substitute(scop: &mut Scop, reader: StatementId, scalar: &Access, value: &Expr) {
    replace_reads(&mut scop[reader], &|cell, _| (cell == scalar).then(|| value.clone()));
}

/// Computes the scalar in all its readers or in none, with at most `allowance` operations of new work.
pub fn recompute(scop: &mut Scop, flow: &Dataflow, scalar: &Access, allowance: usize) -> Result<bool> {
    let (readers, writers) = (readers(scop, scalar), writers(scop, scalar.array));
    let depth = writers.iter().map(|&id| scop[id].depth()).max().unwrap_or(0);
    let repeats = (readers.len() + usize::from(readers.iter().any(|&id| scop[id].depth() > depth))).saturating_sub(1);
    let cost = writers.iter().map(|&id| work(&scop[id].value)).max().unwrap_or(0);
    if readers.is_empty() || readers.iter().any(|id| writers.contains(id)) || cost * repeats > allowance {
        return Ok(false);
    }
    let calls = writers.iter().any(|&id| has_calls(&scop[id]));
    if calls && !takes_over_calls(scop, flow, &writers, &readers, scalar)? {
        return Ok(false);
    }
    let mut values = Vec::new();
    for &reader in &readers {
        match Use::new(scop, flow, scalar, reader)?.expression()? {
            Some(value) if value.nodes().len() + scop[reader].value.nodes().len() <= MAX_NODES => values.push(value),
            _ => return Ok(false),
        }
    }
    for (&reader, value) in readers.iter().zip(values) {
        substitute(scop, reader, scalar, &value);
        scop[reader].ordered |= scop[writers[0]].ordered;
    }
    writers.iter().rev().for_each(|id| drop(scop.statements.remove(id.0)));
    Ok(true)
}

/// The operations of an expression. One that is slow counts for more than any allowance.
fn work(expr: &Expr) -> usize {
    let cost = |operation: Operation| match operation {
        Operation::Leaf => 0,
        Operation::Bits => usize::from(expr.nodes().len() == 2),
        _ if operation.is_dear() => MAX_NEW_WORK + 1,
        _ => 1,
    };
    expr.nodes().iter().map(|node| cost(node.operation())).sum()
}

/// Whether the one reader would make exactly the calls of the one writer, and in their turn.
fn takes_over_calls(
    scop: &Scop,
    flow: &Dataflow,
    writers: &[StatementId],
    readers: &[StatementId],
    scalar: &Access,
) -> Result<bool> {
    let (&[writer], &[reader]) = (writers, readers) else { return Ok(false) };
    let (from, to) = (&scop[writer], &scop[reader]);
    let keeps_turn = || !from.ordered || scop.statements[writer.0 + 1..=reader.0].iter().all(|later| !later.ordered);
    let always_read = to.expressions().next().is_some_and(|first| first.reads().any(|cell| cell == scalar));
    let read_once = to.expressions().filter(|expr| expr.reads().any(|cell| cell == scalar)).count() == 1;
    let alike = from.predicate.is_none() && from.loops == to.loops && writer < reader && from.ordered >= to.ordered;
    let is_alone = !from.ordered || !has_calls(to);
    Ok(alike
        && keeps_turn()
        && is_alone
        && always_read
        && read_once
        && flow.implies(&from.domain, &to.domain)?
        && flow.implies(&to.domain, &from.domain)?)
}

/// One statement's read of a scalar.
struct Use<'a> {
    scop: &'a Scop,
    flow: &'a Dataflow,
    scalar: &'a Access,
    sources: Vec<Flow>,
}

impl<'a> Use<'a> {
    fn new(scop: &'a Scop, flow: &'a Dataflow, scalar: &'a Access, reader: StatementId) -> Result<Self> {
        Ok(Self { scop, flow, scalar, sources: Flow::at(scop, flow, reader, scalar)? })
    }

    /// The life of each value that is read, unless one is undefined or its writer may not have run.
    fn spans(&self) -> Option<Vec<Span<'_>>> {
        let certain = |span: &Span| {
            let (writer, reader) = (span.from.statement, span.to.statement);
            self.scop[writer].predicate.is_none()
                || span.from.shared_depth(span.to, self.scop) == span.from.counters.len()
                    && predicates::cover(self.scop, &[writer], reader, self.scalar)
        };
        self.sources.iter().map(|source| source.span().filter(certain)).collect()
    }

    /// What the writer computed, in the reader's counters.
    fn written(&self, span: &Span) -> Expr {
        self.scop[span.from.statement].value.substitute(&span.from.place())
    }

    /// An expression that gives the value, once the scalar's writers are gone.
    fn expression(&self) -> Result<Option<Expr>> {
        let Some(spans) = self.spans() else { return Ok(None) };
        let candidates = spans.iter().map(|span| self.written(span)).collect();
        self.first_that_fits(&spans, candidates, &|span, value| self.recomputes(span, value))
    }

    /// A cell, a constant or an input that has the value.
    fn leaf(&self) -> Result<Option<Expr>> {
        let Some(spans) = self.spans() else { return Ok(None) };
        let stored = spans.iter().flat_map(|span| self.stores(span));
        let cells = stored.map(|store| read(self.scop, &self.scop[store.statement].write.substitute(&store.place())));
        let leaves = spans.iter().map(|span| self.written(span)).filter(|value| value.nodes().len() == 1);
        let candidates = leaves.chain(cells).collect();
        self.first_that_fits(&spans, candidates, &|span, value| {
            Ok(self.recomputes(span, value)? || self.is_stored(span, value)?)
        })
    }

    fn first_that_fits(
        &self,
        spans: &[Span],
        candidates: Vec<Expr>,
        fits: &dyn Fn(Span, &Expr) -> Result<bool>,
    ) -> Result<Option<Expr>> {
        'candidates: for (at, value) in candidates.iter().enumerate() {
            let is_plain = |cell: &Access| cell != self.scalar && cell.subscripts.iter().all(Int::is_linear);
            let moved = spans.iter().any(|span| span.from.shared_depth(span.to, self.scop) < span.from.counters.len());
            if candidates[..at].contains(value)
                || value.reads().any(|cell| cell == self.scalar || moved && !is_plain(cell))
            {
                continue;
            }
            for &span in spans {
                if !fits(span, value)? {
                    continue 'candidates;
                }
            }
            return Ok(Some(value.clone()));
        }
        Ok(None)
    }

    /// Whether the writer computed `value`, from cells that have not changed since.
    fn recomputes(&self, span: Span, value: &Expr) -> Result<bool> {
        if !same_value(&self.written(&span), value, &|cond| self.flow.implies(span.cond, cond))? {
            return Ok(false);
        }
        for cell in value.reads() {
            if self.flow.is_written(self.scop, span, cell, &|_| false)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The stores, in the writer's iteration, of the scalar or of the same constant as the writer's.
    fn stores(&self, span: &Span) -> Vec<Point> {
        let writer = &self.scop[span.from.statement];
        let is_store = |&id: &StatementId| {
            let store = &self.scop[id];
            let same = copied(&store.value) == Some(self.scalar)
                || store.value == writer.value && writer.value.reads().next().is_none() && !writer.value.has_calls();
            same && store.predicate.is_none()
                && !is_temporary(self.scop, store.write.array)
                && writer.loops.starts_with(&store.loops)
        };
        let point = |id| Point { statement: id, counters: span.from.counters[..self.scop[id].depth()].to_vec() };
        self.scop.statement_ids().filter(is_store).map(point).collect()
    }

    /// Whether `value` reads a cell to which the scalar's value was stored, and which has not changed since.
    fn is_stored(&self, span: Span, value: &Expr) -> Result<bool> {
        let (scop, flow) = (self.scop, self.flow);
        let Some(cell) = copied(value) else { return Ok(false) };
        for point in self.stores(&span) {
            let store = &scop[point.statement];
            let in_time = match copied(&store.value) {
                Some(_) => span.from.precedes(&point, scop) & point.precedes(span.to, scop),
                None => point.precedes(span.to, scop),
            };
            let hits = in_time
                & same_cell(cell, &store.write.substitute(&point.place()))
                & store.domain.substitute(&point.place());
            if flow.implies(span.cond, &hits)?
                && !flow.is_written(scop, Span { from: &point, ..span }, cell, &|_| false)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
