//! Turns the branches that fill a table into selections.
//!
//! A selection loads the cells of all its arms, so they must all exist. Those that the nest has written do. Along the
//! table's border, where that is not known, the branches stay.

use std::collections::BTreeMap;
use std::ops::Range;

use tessel_analysis::dataflow::{Dataflow, conjuncts, same_cell};
use tessel_model::arith::Cond;
use tessel_model::{Access, Expr, Node, Op, Operator, Result, Scop, Statement, StatementId, Type};

use super::predicates::{is_exhaustive, is_speculatable, was_written};
use super::{domains, is_scalar, is_temporary, replace_reads, users};

const MOST_STATEMENTS: usize = 12;
const MOST_NODES: usize = 64;
/// Each side of the border is a copy of the branches.
const MOST_SIDES: usize = 2;

pub fn flatten(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    let bodies = scop.statements.chunk_by(|a, b| a.loops == b.loops && a.domain == b.domain);
    let lengths: Vec<_> = bodies.map(<[_]>::len).collect();
    let mut end = scop.statements.len();
    for length in lengths.into_iter().rev() {
        let body = end - length..end;
        end = body.start;
        if is_candidate(scop, flow, &body)?
            && let Some(flat) = selections(scop, &scop.statements[body.clone()])
            && let Some(statements) = with_border(scop, flow, &body, flat)?
        {
            scop.statements.splice(body, statements);
        }
    }
    Ok(())
}

/// Whether the statements have branches, keep their scalars to themselves, and read no other cell that they write.
fn is_candidate(scop: &Scop, flow: &Dataflow, body: &Range<usize>) -> Result<bool> {
    let statements = &scop.statements[body.clone()];
    let has_branches = statements.iter().any(|each| each.predicate.is_some());
    if !has_branches
        || statements[0].depth() < 2
        || body.len() > MOST_STATEMENTS
        || !statements.iter().all(is_speculatable)
    {
        return Ok(false);
    }
    for Statement { write, domain, .. } in statements {
        if is_temporary(scop, write.array) {
            if !is_scalar(scop, write) || !users(scop, write.array).iter().all(|user| body.contains(&user.0)) {
                return Ok(false);
            }
            continue;
        }
        let other_writes = statements.iter().map(|each| &each.write).filter(|other| *other != write);
        for cell in statements.iter().flat_map(Statement::reads).chain(other_writes) {
            if cell.array == write.array && flow.is_possible(&(domain.clone() & same_cell(cell, write)))? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// One statement for each cell in memory, if every path through the branches writes them all.
fn selections(scop: &Scop, body: &[Statement]) -> Option<Vec<Statement>> {
    let mut cells: BTreeMap<&Access, (Statement, Vec<Expr>)> = BTreeMap::new();
    for original in body {
        let mut statement = original.clone();
        let is_own = |cell: &Access| body.iter().any(|each| each.write == *cell);
        let is_stale = |cell: &Access| is_own(cell) && !cells.get(cell).is_some_and(|known| is_exhaustive(&known.1));
        if statement.reads().any(is_stale) {
            return None;
        }
        replace_reads(&mut statement, &|cell, _| Some(cells.get(cell)?.0.value.clone()));
        let always = || Expr::leaf(Type::Int(1), Op::Constant(1));
        let predicate = statement.predicate.take().unwrap_or_else(always);
        let mut predicates = Vec::new();
        if let Some((earlier, written_if)) = cells.remove(&original.write).filter(|_| original.predicate.is_some()) {
            let mut value = Expr::default();
            let operands = [&predicate, &statement.value, &earlier.value].map(|part| value.append(part));
            let root = value.push(Node::new(statement.value.ty(), Op::Apply(Operator::Select), operands));
            (statement.value, predicates) = (value.rooted_at(root), written_if);
        }
        if statement.value.nodes().len() > MOST_NODES {
            return None;
        }
        predicates.push(predicate);
        cells.insert(&original.write, (statement, predicates));
    }
    let in_memory = cells.into_values().filter(|(statement, _)| !is_scalar(scop, &statement.write));
    in_memory.map(|(statement, predicates)| is_exhaustive(&predicates).then_some(statement)).collect()
}

/// The selections where all their cells exist, and the branches on each side of that.
fn with_border(
    scop: &Scop,
    flow: &Dataflow,
    body: &Range<usize>,
    flat: Vec<Statement>,
) -> Result<Option<Vec<Statement>>> {
    let branches = &scop.statements[body.clone()];
    let certain: Vec<_> = branches.iter().flat_map(Statement::certain_accesses).collect();
    let (whole, mut trial) = (&branches[0].domain, scop.clone());
    trial.statements.splice(body.clone(), flat.clone());
    let mut inside = whole.clone();
    for (at, statement) in flat.iter().enumerate() {
        for cell in statement.reads().filter(|cell| !certain.contains(cell) && !is_temporary(scop, cell.array)) {
            if !scop.is_written(cell.array) {
                return Ok(None);
            }
            let sources = flow.sources(&trial, StatementId(body.start + at), cell)?;
            inside =
                inside & Cond::any(sources.into_iter().filter(|each| was_written(&trial, each)).map(|each| each.cond));
        }
    }
    let Some(inside) = domains::convex(&inside, &scop.context, flow)? else { return Ok(None) };
    let (mut rest, mut sides) = (whole.clone(), Vec::new());
    for bound in conjuncts(&inside) {
        if !flow.implies(&rest, bound)? {
            sides.push(rest.clone() & !bound.clone());
            rest = rest & bound.clone();
        }
    }
    if sides.len() > MOST_SIDES || !flow.is_possible(&rest)? {
        return Ok(None);
    }
    let parts = sides.iter().map(|side| (side, branches)).chain([(&rest, &flat[..])]);
    let on = |(domain, part): (&Cond, &[Statement])| -> Vec<_> {
        part.iter().map(|statement| Statement { domain: domain.clone(), ..statement.clone() }).collect()
    };
    Ok(Some(parts.flat_map(on).collect()))
}
