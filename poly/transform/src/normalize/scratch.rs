//! Turns an array that each outer iteration overwrites before reading into a temporary, and writes its last values back.

use tessel_analysis::dataflow::{Dataflow, Point, conjuncts, counters, same_cell};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, Loop, LoopId, Result, Scop, Statement, StatementId, isl};

use super::{Flow, add_temporary, common_depth, domains, is_temporary, private_depth, read, redirect, users};

pub fn privatize(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for array in
        scop.array_ids().filter(|&array| !is_temporary(scop, array) && scop.is_written(array)).collect::<Vec<_>>()
    {
        let users = users(scop, array);
        for nest in users.chunk_by(|&a, &b| scop.common_depth(a, b) > 0).collect::<Vec<_>>() {
            if let Some(depth) = reuse_depth(scop, flow, array, nest)?
                && let Some(last) = last_writes(scop, flow, array, nest, depth)?
            {
                rewrite(scop, array, nest, depth, last);
                return Ok(true);
            }
            if privatize_rows(scop, flow, array, nest)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The same where each sweep of a time loop makes and uses up one row at a time. Only the last step's rows are stored.
fn privatize_rows(scop: &mut Scop, flow: &Dataflow, array: ArrayId, nest: &[StatementId]) -> Result<bool> {
    const DEPTH: usize = 2;
    let is_in_own_row = |access: &Access| match &access.subscripts[..] {
        [row, within @ ..] if *row == Int::counter(1) && !within.is_empty() => {
            !within.iter().any(|value| (0..DEPTH).any(|depth| value.uses(Var::Counter(depth))))
        }
        _ => false,
    };
    let has_rows =
        nest.iter().flat_map(|&id| scop[id].accesses()).filter(|access| access.array == array).all(is_in_own_row);
    if nest.iter().any(|&id| scop[id].depth() < DEPTH || scop[id].predicate.is_some())
        || !has_rows
        || !is_rewritten(scop, flow, array, nest, 0)?
    {
        return Ok(false);
    }
    let mut sweeps = Vec::new();
    for sweep in nest.chunk_by(|&a, &b| scop.common_depth(a, b) >= DEPTH) {
        let flows = Flow::into(scop, flow, array, sweep)?;
        let is_made_here = !flows.is_empty() && flows.iter().all(|each| each.writer.is_some());
        if !is_made_here || private_depth(scop, flow, &flows, DEPTH)? < DEPTH {
            return Ok(false);
        }
        let Some(last) = last_writes(scop, flow, array, sweep, DEPTH)? else { return Ok(false) };
        sweeps.push((sweep, last));
    }
    sweeps.into_iter().rev().for_each(|(sweep, last)| rewrite(scop, array, sweep, DEPTH, last));
    Ok(true)
}

/// The number of loops in whose every iteration `nest` makes the array anew, if that reuse holds one of them back.
fn reuse_depth(scop: &Scop, flow: &Dataflow, array: ArrayId, nest: &[StatementId]) -> Result<Option<usize>> {
    let accesses: Vec<_> =
        nest.iter().flat_map(|&id| scop[id].accesses()).filter(|access| access.array == array).collect();
    let is_named =
        |depth| accesses.iter().flat_map(|access| &access.subscripts).any(|value| value.uses(Var::Counter(depth)));
    let mut reusing = Vec::new();
    for depth in (0..common_depth(scop, nest)).filter(|&depth| !is_named(depth)) {
        if is_rewritten(scop, flow, array, nest, depth)?
            && (accesses[0].subscripts.is_empty() || is_free(scop, flow, array, nest, depth)?)
        {
            reusing.push(depth);
        }
    }
    let Some(&outermost) = reusing.first() else { return Ok(None) };
    let flows = Flow::into(scop, flow, array, nest)?;
    if flows.iter().any(|each| each.writer.is_none()) {
        return Ok(None);
    }
    let private = private_depth(scop, flow, &flows, common_depth(scop, nest))?;
    Ok(reusing.into_iter().rfind(|&depth| depth < private).filter(|_| outermost < private).map(|depth| depth + 1))
}

/// Whether some statement starts the array afresh in more than one iteration of the loop at `depth`.
fn is_rewritten(scop: &Scop, flow: &Dataflow, array: ArrayId, nest: &[StatementId], depth: usize) -> Result<bool> {
    for statement in nest.iter().map(|&id| &scop[id]) {
        if statement.write.array == array
            && statement.predicate.is_none()
            && statement.reads().all(|cell| cell.array != array)
        {
            let later = |var| match var {
                Var::Counter(inner) if inner >= depth => Some(Int::counter(inner - depth + statement.depth())),
                _ => None,
            };
            let again =
                statement.domain.substitute(&later) & same_cell(&statement.write, &statement.write.substitute(&later));
            if flow.is_possible(
                &(statement.domain.clone() & again & Int::counter(statement.depth()).above(Int::counter(depth))),
            )? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether the loop at `depth` around `nest` carries no value in any other array, as a time loop does.
fn is_free(scop: &Scop, flow: &Dataflow, array: ArrayId, nest: &[StatementId], depth: usize) -> Result<bool> {
    let body: Vec<_> = scop.statement_ids().filter(|&id| scop.common_depth(id, nest[0]) > depth).collect();
    for &writer in body.iter().filter(|&&id| scop[id].write.array != array && !is_temporary(scop, scop[id].write.array))
    {
        if is_scratch(scop, flow, scop[writer].write.array, &body, depth)? {
            continue;
        }
        let dims = scop[writer].depth();
        for &reader in &body {
            let later = Point {
                statement: reader,
                counters: [counters(0..depth), counters(dims..dims + scop[reader].depth() - depth)].concat(),
            };
            for cell in scop[reader].reads().filter(|cell| cell.array == scop[writer].write.array) {
                let meet = same_cell(&scop[writer].write, &cell.substitute(&later.place()))
                    & Int::counter(dims).above(Int::counter(depth));
                if flow.is_possible(
                    &(meet & scop[writer].domain.clone() & scop[reader].domain.substitute(&later.place())),
                )? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// Whether each iteration of the loop at `depth` reads only those values of an array that it has made itself.
fn is_scratch(scop: &Scop, flow: &Dataflow, array: ArrayId, body: &[StatementId], depth: usize) -> Result<bool> {
    let accesses = body.iter().flat_map(|&id| scop[id].accesses()).filter(|access| access.array == array);
    if accesses.flat_map(|access| &access.subscripts).any(|value| value.uses(Var::Counter(depth))) {
        return Ok(false);
    }
    let flows = Flow::into(scop, flow, array, body)?;
    Ok(flows.iter().all(|each| each.writer.is_some()) && private_depth(scop, flow, &flows, depth + 1)? > depth)
}

/// `{ [outer counters, subscripts] }`: the iteration of the `depth` loops that writes each cell last, if that is convex.
fn last_writes(
    scop: &Scop,
    flow: &Dataflow,
    array: ArrayId,
    nest: &[StatementId],
    depth: usize,
) -> Result<Option<Cond>> {
    let writers: Vec<_> = nest.iter().map(|&id| &scop[id]).filter(|statement| statement.write.array == array).collect();
    let rank = writers[0].write.subscripts.len();
    let length = writers.iter().map(|writer| writer.depth()).max().unwrap_or(0);
    // The cell comes first here, then the writer's counters.
    let cell = Access { array, subscripts: counters(0..rank) };
    let behind = |var| if let Var::Counter(at) = var { Some(Int::counter(rank + at)) } else { None };
    let writes = writers.iter().map(|writer| {
        let unused = counters(rank + writer.depth()..rank + length).into_iter().map(Cond::zero);
        writer.domain.substitute(&behind) & same_cell(&cell, &writer.write.substitute(&behind)) & Cond::all(unused)
    });
    let inside = |var| if let Var::Counter(at) = var { Some(Int::counter(depth + at)) } else { None };
    let pieces =
        isl::lexmax(&(Cond::any(writes) & scop.context.clone()), rank, length)?.into_iter().map(|(cond, last)| {
            let at_last =
                last.iter().zip(counters(0..depth)).map(|(last, counter)| counter.equals(last.substitute(&inside)));
            Cond::all(at_last) & cond.substitute(&inside)
        });
    domains::convex(&Cond::any(pieces), &scop.context, flow)
}

fn rewrite(scop: &mut Scop, array: ArrayId, nest: &[StatementId], depth: usize, last: Cond) {
    let temporary = add_temporary(scop, array);
    let writer = nest.iter().map(|&id| &scop[id]).rfind(|statement| statement.write.array == array).cloned();
    let Some(writer) = writer else { return };
    redirect(scop, nest, array, &|access| Access { array: temporary, ..access.clone() });

    // A subscript that is an outer counter in every access needs no loop of its own.
    let (mut loops, mut subscripts) = (writer.loops[..depth].to_vec(), Vec::new());
    for (dimension, subscript) in writer.write.subscripts.iter().enumerate() {
        let agrees = |access: &Access| access.array != temporary || access.subscripts[dimension] == *subscript;
        let is_outer = counters(0..depth).contains(subscript) && nest.iter().all(|&id| scop[id].accesses().all(agrees));
        subscripts.push(if is_outer { subscript.clone() } else { Int::counter(loops.len()) });
        if !is_outer {
            loops.push(LoopId(scop.loops.len()));
            scop.loops.push(Loop {
                name: format!("{}.{dimension}", scop[array].name),
                location: writer.location,
                source_value: None,
                ends_early: false,
            });
        }
    }
    let last = last.substitute(&|var| match var {
        Var::Counter(at) if at >= depth => Some(subscripts[at - depth].clone()),
        _ => None,
    });
    let value = read(scop, &Access { array: temporary, subscripts: subscripts.clone() });
    let write = Access { array, subscripts };
    let is_shared = |bound: &&Cond| nest.iter().all(|&id| conjuncts(&scop[id].domain).contains(bound));
    let bounds = conjuncts(&writer.domain).iter().filter(is_shared).filter(|bound| isl::dimensions(bound) <= depth);
    let domain = Cond::all(bounds.cloned()) & last;
    let end = scop.statement_ids().filter(|&id| scop.common_depth(id, nest[0]) >= depth).last().unwrap_or(nest[0]);
    scop.statements
        .insert(end.0 + 1, Statement { loops, domain, write, value, predicate: None, ordered: false, ..writer });
}
