//! Removes the loops over blocks that a person has written, so that the planner can choose its own.
//!
//! ```text
//! for b: for k: for i in 32*b .. min(32*b + 32, n): C[i] += A[i][k]     =>     for k: for i in 0 .. n: C[i] += A[i][k]
//! ```
//!
//! `reroll` has made a loop of the copies in a nest that was unrolled and jammed, so that is a block too. With the
//! block's start moved from the subscripts into the domains, its counter only bounds other loops.

use std::collections::BTreeSet;

use isl_rs::DimType;
use tessel_analysis::dataflow::{Dataflow, Point, conjuncts, counters, same_cell, uses};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, Expr, Op, Result, Scop, Statement, StatementId, isl};

use super::{Flow, common_depth, is_counter_from, is_temporary, private_depth, rebase, users};

/// A nest with fewer loops than this has little reuse, and its author's blocks are as good as any.
const LEAST_DEPTH: usize = 3;

/// The most statements in a loop over blocks. The test of the order compares all pairs.
const MAX_BODY: usize = 12;

pub fn loops(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    for depth in (0..scop.statements.iter().map(Statement::depth).max().unwrap_or(0)).rev() {
        let ids: Vec<_> = scop.statement_ids().filter(|&id| scop[id].depth() > depth).collect();
        let bodies: Vec<_> = ids.chunk_by(|&a, &b| scop.common_depth(a, b) > depth).collect();
        for body in bodies {
            if body.len() <= MAX_BODY
                && body.iter().all(|&id| is_stepped(&scop[id], depth))
                && let Some(unblocked) = unblocked(rebase::blocks(scop, body, depth), flow, body, depth)?
            {
                *scop = unblocked;
            }
        }
    }
    Ok(())
}

/// The model without the loop at `depth` around `body`, if that is a loop over blocks and the results stay the same.
fn unblocked(mut scop: Scop, flow: &Dataflow, body: &[StatementId], depth: usize) -> Result<Option<Scop>> {
    let statements = || body.iter().map(|&id| &scop[id]);
    let is_blocked = |statement: &Statement| {
        let bounds_inner_loop = |part: &Cond| {
            let is_stepped = matches!(part, Cond::NonNegative(value) if value.coefficient(Var::Counter(depth)) > 1);
            is_stepped && part.mentions(&is_counter_from(depth + 1))
        };
        !statement.ordered && !names(statement, depth) && conjuncts(&statement.domain).iter().any(bounds_inner_loop)
    };
    let deepest = statements().map(|statement| statement.depth() - idle_loops(statement, depth)).max();
    if !statements().all(is_blocked) || deepest <= Some(LEAST_DEPTH) {
        return Ok(None);
    }
    let mut rewritten = Vec::new();
    for statement in statements() {
        let Some(domain) = projected(statement, depth, &scop.context, flow)? else { return Ok(None) };
        let mut moved = Statement { domain, ..statement.substitute(&without(depth)) };
        moved.loops.remove(depth);
        rewritten.push(moved);
    }
    if !keeps_order(&scop, flow, body, depth)? {
        return Ok(None);
    }
    let inner: BTreeSet<_> = rewritten.iter().flat_map(|statement| statement.loops[depth..].to_vec()).collect();
    for id in inner {
        let value = scop[id].source_value.take().filter(|value| !value.uses(Var::Counter(depth)));
        scop[id].source_value = value.map(|value| value.substitute(&without(depth)));
    }
    body.iter().zip(rewritten).for_each(|(&id, statement)| scop[id] = statement);
    Ok(Some(scop))
}

/// Whether the counter at `depth` advances a subscript or a bound by more than 1.
fn is_stepped(statement: &Statement, depth: usize) -> bool {
    let bounds = statement.domain.inequalities().unwrap_or_default();
    let mut values = statement.accesses().flat_map(|access| &access.subscripts).chain(&bounds);
    values.any(|value| value.coefficient(Var::Counter(depth)) > 1)
}

/// Whether a statement's subscripts or indices hold the counter at `depth`.
fn names(statement: &Statement, depth: usize) -> bool {
    let counter = Var::Counter(depth);
    let mut nodes = statement.expressions().flat_map(Expr::nodes);
    statement.accesses().flat_map(|access| &access.subscripts).any(|subscript| subscript.uses(counter))
        || nodes.any(|node| matches!(&node.op, Op::Index(index) if index.uses(counter)))
}

/// How many of the loops around the one at `depth` do nothing but bound others, as those over blocks do.
fn idle_loops(statement: &Statement, depth: usize) -> usize {
    let bounds_inner = |outer: usize| {
        let ties = |part: &Cond| part.mentions(&|var| var == Var::Counter(outer)) && isl::dimensions(part) > outer + 1;
        conjuncts(&statement.domain).iter().any(ties)
    };
    (0..depth).filter(|&outer| !names(statement, outer) && bounds_inner(outer)).count()
}

/// Moves the counters within the loop at `depth` one level out.
fn without(depth: usize) -> impl Fn(Var) -> Option<Int> {
    move |var| match var {
        Var::Counter(inner) if inner > depth => Some(Int::counter(inner - 1)),
        _ => None,
    }
}

/// The domain without the counter at `depth`, if the other counters determine that one and no gaps are left.
fn projected(statement: &Statement, depth: usize, context: &Cond, flow: &Dataflow) -> Result<Option<Cond>> {
    let (dims, counter) = (statement.depth(), Var::Counter(depth));
    let in_other_block = statement.domain.substitute(&|var| (var == counter).then(|| Int::counter(dims)));
    if flow.is_possible(&(statement.domain.clone() & in_other_block & Int::counter(dims).above(counter)))? {
        return Ok(None);
    }
    // The other constraints keep their form, which other statements share.
    let (own, others): (Vec<_>, Vec<_>) =
        conjuncts(&statement.domain).iter().cloned().partition(|part| part.mentions(&|var| var == counter));
    let others = Cond::all(others).substitute(&without(depth));
    let shadow = isl::to_set(&Cond::all(own), dims)?.project_out(DimType::Set, depth as u32, 1)?;
    let shadow = isl::gist(&isl::set_to_cond(&shadow)?, &(others.clone() & context.clone()))?;
    Ok(shadow.inequalities().map(|_| shadow & others))
}

/// Whether no two instances in different blocks touch one cell and change places.
fn keeps_order(scop: &Scop, flow: &Dataflow, body: &[StatementId], depth: usize) -> Result<bool> {
    let mut private = Vec::new();
    for &id in body {
        if is_private(scop, flow, scop[id].write.array, body, depth)? {
            private.push(scop[id].write.array);
        }
    }
    for (&first, &second) in body.iter().flat_map(|first| body.iter().map(move |second| (first, second))) {
        let (early, dims) = (Point::own(scop, first), scop[first].depth());
        let inner = counters(dims..dims + scop[second].depth() - depth);
        let late = Point { statement: second, counters: [counters(0..depth), inner].concat() };
        let mut in_same_block = late.clone();
        in_same_block.counters[depth] = Int::counter(depth);
        let change_places = scop[first].domain.clone()
            & scop[second].domain.substitute(&late.place())
            & Int::counter(depth).below(&late.counters[depth])
            & in_same_block.precedes(&early, scop);
        for (a, b) in conflicts(&scop[first], &scop[second]) {
            if !private.contains(&a.array)
                && flow.is_possible(&(change_places.clone() & same_cell(a, &b.substitute(&late.place()))))?
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The pairs of accesses to one array of which one writes.
fn conflicts<'a>(first: &'a Statement, second: &'a Statement) -> Vec<(&'a Access, &'a Access)> {
    let after_write = second.accesses().map(|access| (&first.write, access));
    let before_write = uses(first).into_iter().map(|access| (access, &second.write));
    after_write.chain(before_write).filter(|(a, b)| a.array == b.array).collect()
}

/// Whether a temporary's values live within one iteration of the loop that goes through the block at `depth`.
fn is_private(scop: &Scop, flow: &Dataflow, array: ArrayId, body: &[StatementId], depth: usize) -> Result<bool> {
    let users = users(scop, array);
    if !is_temporary(scop, array) || !users.iter().all(|id| body.contains(id)) {
        return Ok(false);
    }
    let private = private_depth(scop, flow, &Flow::all(scop, flow, array)?, common_depth(scop, &users))?;
    let stays_outside =
        |part: &Cond| !part.mentions(&|var| var == Var::Counter(depth)) || isl::dimensions(part) <= private;
    Ok(users.iter().all(|&id| conjuncts(&scop[id].domain).iter().all(stays_outside)))
}
