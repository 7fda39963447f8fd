//! Joins the statements that zero-trip paths and unswitching have made of one.

use std::ops::Range;

use tessel_analysis::dataflow::{Dataflow, Point, Span, same_cell};
use tessel_analysis::equal;
use tessel_model::arith::{Int, Var};
use tessel_model::{Result, Scop, Statement, StatementId};

use super::{Flow, domains, has_calls, is_scalar, private_depth, read, replace_reads, users};

/// Where a scalar and another statement of its iteration compute one value, makes the second a copy of the first.
pub fn repeated_values(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    for second in scop.statement_ids() {
        for first in scop.statement_ids().take(second.0) {
            let (a, b) = (&scop[first], &scop[second]);
            let repeats = a.value == b.value && a.value.nodes().len() > 1 && a.loops == b.loops;
            if !repeats
                || a.predicate.is_some()
                || b.ordered
                || !is_scalar(scop, &a.write) && !is_scalar(scop, &b.write)
            {
                continue;
            }
            let (from, to) = (&Point::own(scop, first), &Point::own(scop, second));
            let span = Span { cond: &b.domain, from, to, dims: b.depth() };
            let mut holds = flow.implies(&b.domain, &a.domain)?;
            for cell in a.reads() {
                holds = holds && !flow.is_possible(&(b.domain.clone() & same_cell(cell, &a.write)))?;
            }
            for cell in a.accesses() {
                holds = holds && !flow.is_written(scop, span, cell, &|_| false)?;
            }
            if holds {
                scop[second].value = read(scop, &a.write);
            }
        }
    }
    Ok(())
}

/// Merges the statements of one loop that do the same thing on parts of one convex domain.
pub fn twins(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let count = scop.statements.len();
    let mut first = 0;
    while first < scop.statements.len() {
        let mut merged = false;
        for second in first + 1..scop.statements.len() {
            let (a, b) = (StatementId(first), StatementId(second));
            if scop[a].loops == scop[b].loops && scop[a].write.array == scop[b].write.array {
                merged = absorb(scop, flow, a, b)? || absorb(scop, flow, b, a)?;
            }
            if merged {
                break;
            }
        }
        first += usize::from(!merged);
    }
    Ok(scop.statements.len() < count)
}

/// Lets `kept` run the instances of `other` too, if that changes nothing.
fn absorb(scop: &mut Scop, flow: &Dataflow, kept: StatementId, other: StatementId) -> Result<bool> {
    let start = match does_the_same(&scop[kept], &scop[other], flow)? {
        true => None,
        false => match folded_start(scop, flow, kept, other)? {
            None => return Ok(false),
            start => start,
        },
    };
    if !are_exclusive(flow, &scop[kept], &scop[other], scop[kept].depth())? {
        return Ok(false);
    }
    // Either may move to the other's place, unless a start value has to come first.
    let Some(place) = (match (can_move(scop, flow, other, kept)?, start) {
        (true, _) => Some(kept),
        (false, None) => can_move(scop, flow, kept, other)?.then_some(other),
        (false, Some(_)) => None,
    }) else {
        return Ok(false);
    };
    let mut widened = Vec::new();
    for id in start.into_iter().chain([kept]) {
        let union = scop[id].domain.clone() | scop[other].domain.clone();
        let Some(domain) = domains::convex(&union, &scop.context, flow)? else { return Ok(false) };
        widened.push((id, domain));
    }
    widened.into_iter().for_each(|(id, domain)| scop[id].domain = domain);
    scop.statements.swap(kept.0, place.0);
    scop.statements.remove(if place == kept { other.0 } else { kept.0 });
    Ok(true)
}

/// Whether `model` would do what `twin` does, at the instances of `twin`.
fn does_the_same(model: &Statement, twin: &Statement, flow: &Dataflow) -> Result<bool> {
    equal::does_the_same(model, twin, &|cond| flow.implies(&twin.domain, cond))
}

/// The statement that starts an accumulator which `model` reads, if `twin` has that start value in its place
/// because the accumulating loop has no iterations there.
fn folded_start(scop: &Scop, flow: &Dataflow, model: StatementId, twin: StatementId) -> Result<Option<StatementId>> {
    let depth = scop[model].depth();
    for id in scop.statement_ids().take(model.0) {
        let start = &scop[id];
        let is_constant = start.predicate.is_none() && start.reads().next().is_none() && !has_calls(start);
        let is_read = scop[model].reads().any(|cell| *cell == start.write);
        if !(is_constant && is_read && start.loops == scop[model].loops && is_scalar(scop, &start.write)) {
            continue;
        }
        let mut folded = scop[model].clone();
        replace_reads(&mut folded, &|cell, _| (*cell == start.write).then(|| start.value.clone()));
        if does_the_same(&folded, &scop[twin], flow)? {
            let users = users(scop, start.write.array);
            let mut idle = private_depth(scop, flow, &Flow::all(scop, flow, start.write.array)?, depth)? == depth;
            for user in users {
                idle = idle
                    && scop.common_depth(user, twin) == depth
                    && are_exclusive(flow, &scop[user], &scop[twin], depth)?;
            }
            return Ok(idle.then_some(id));
        }
    }
    Ok(None)
}

/// Whether no iteration of their `depth` common loops runs both.
fn are_exclusive(flow: &Dataflow, a: &Statement, b: &Statement, depth: usize) -> Result<bool> {
    let apart = |var| match var {
        Var::Counter(inner) if inner >= depth => Some(Int::counter(inner - depth + a.depth())),
        _ => None,
    };
    Ok(!flow.is_possible(&(a.domain.clone() & b.domain.substitute(&apart)))?)
}

/// Whether `id` commutes with the statements between it and `place`, which is in the same loop.
pub fn can_move(scop: &Scop, flow: &Dataflow, id: StatementId, place: StatementId) -> Result<bool> {
    let moved = &scop[id];
    for passed in &scop.statements[id.min(place).0 + 1..id.max(place).0] {
        let disturbs = |a: &Statement, b: &Statement| b.accesses().any(|access| access.array == a.write.array);
        let conflicts = disturbs(moved, passed) || disturbs(passed, moved) || moved.ordered && passed.ordered;
        if conflicts && !are_exclusive(flow, moved, passed, moved.depth())? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Makes one loop of two of which only one ever runs, if some of their statements then merge.
pub fn cloned_loops(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for a in scop.statement_ids() {
        for b in scop.statement_ids().skip(a.0 + 1) {
            let alike = scop[a].depth() == scop[b].depth()
                && scop[a].write.array == scop[b].write.array
                && scop[a].value.nodes().len() == scop[b].value.nodes().len();
            if alike
                && scop[a].loops != scop[b].loops
                && let Some(mut fused) = fused(scop, flow, a, b)?
                && twins(&mut fused, flow)?
            {
                *scop = fused;
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The model with the loops around `a` fused into those around the later `b`, if they exclude each other.
fn fused(scop: &Scop, flow: &Dataflow, a: StatementId, b: StatementId) -> Result<Option<Scop>> {
    let depth = scop.common_depth(a, b);
    if !are_exclusive(flow, &scop[a], &scop[b], depth)? {
        return Ok(None);
    }
    let (first, second) = (body(scop, a, depth), body(scop, b, depth));
    for moved in &scop.statements[first.clone()] {
        for passed in &scop.statements[first.end..second.end] {
            if !are_exclusive(flow, moved, passed, depth)? {
                return Ok(None);
            }
        }
    }
    // The two bodies interleave: what precedes `a` at each depth goes just ahead of the loop that leads to `b`.
    let mut statements = scop.statements.clone();
    let mut slots = Vec::new();
    for id in first.clone().map(StatementId) {
        let shared = scop.common_depth(id, a);
        statements[id.0].loops[..shared].copy_from_slice(&scop[b].loops[..shared]);
        let around = if shared < scop[b].depth() { body(scop, b, shared) } else { b.0..b.0 + 1 };
        slots.push(if id <= a { (around.start, 1) } else { (around.end, 0) });
    }
    let slot = |at: usize| if first.contains(&at) { slots[at - first.start] } else { (at, 2) };
    let mut order: Vec<_> = (0..statements.len()).collect();
    order.sort_by_key(|&at| slot(at));
    Ok(Some(Scop { statements: order.into_iter().map(|at| statements[at].clone()).collect(), ..scop.clone() }))
}

/// The statements of the loop at `depth` around `id`.
fn body(scop: &Scop, id: StatementId, depth: usize) -> Range<usize> {
    let inside = |other: &StatementId| scop.common_depth(*other, id) > depth;
    let start = scop.statement_ids().find(inside).unwrap_or(id).0;
    start..start + scop.statement_ids().filter(inside).count()
}
