//! Splits index sets where an affine condition hides a simple statement or a convex domain.

use tessel_analysis::dataflow::{Dataflow, conjuncts};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{LoopId, Result, Scop, Statement, StatementId};

use super::{Flow, domains, has_calls, is_counter_from, is_scalar, replace, scalars, users, writers};

/// The most statements that splitting may leave in one loop, and in the SCoP.
const MAX_IN_LOOP: usize = 9;
const MAX_IN_SCOP: usize = 40;

/// Gives each arm of an affine phi, such as `j > 0 ? A[j - 1] : 0`, its own copy of the phi's reader.
pub fn readers_of_phis(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for scalar in scalars(scop) {
        let (users, writers) = (users(scop, scalar.array), writers(scop, scalar.array));
        let Some((&reader, earlier)) = users.split_last() else { continue };
        let is_phi =
            earlier.len() > 1 && earlier == writers && earlier.iter().all(|&id| scop[id].loops == scop[reader].loops);
        let beside = scop.statements.iter().filter(|other| other.loops == scop[reader].loops);
        let has_room = beside.filter(|other| other.write.array == scop[reader].write.array).count() + earlier.len()
            <= MAX_IN_LOOP + 1;
        if !is_phi || !has_room || scop.statements.len() > MAX_IN_SCOP || earlier.iter().any(|&id| has_calls(&scop[id]))
        {
            continue;
        }
        let mut copies = Vec::new();
        for each in Flow::into(scop, flow, scalar.array, &[reader])? {
            let is_near = each.span().is_some_and(|span| span.from.counters == span.to.counters);
            let domain = domains::convex(&each.cond, &scop.context, flow)?.unwrap_or(each.cond);
            copies.push(is_near.then(|| Statement { domain, ..scop[reader].clone() }));
        }
        let Some(copies) = copies.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let mut split = scop.clone();
        split.statements.splice(reader.0..=reader.0, copies);
        if replace::recompute(&mut split, flow, &scalar, usize::MAX)? {
            *scop = split;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Makes two loops of an innermost one that skips iterations in its middle, as with `j != i`.
pub fn loops_with_gaps(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut start = 0;
    for body in scop.statements.chunk_by(|a, b| a.loops == b.loops) {
        let range = start..start + body.len();
        start = range.end;
        let Some(&innermost) = body[0].loops.last() else { continue };
        let is_whole = scop.statements.iter().filter(|other| other.loops.contains(&innermost)).count() == body.len();
        if is_whole
            && scop.statements.len() + body.len() <= MAX_IN_SCOP
            && let Some((gap, halves)) = halves(body, flow)?
        {
            let mut copies = Vec::new();
            for (half, id) in halves.into_iter().zip([innermost, LoopId(scop.loops.len())]) {
                for statement in body {
                    let rest = conjuncts(&statement.domain).iter().filter(|part| *part != gap).cloned();
                    let loops = [&statement.loops[..statement.depth() - 1], &[id]].concat();
                    copies.push(Statement { loops, domain: Cond::all(rest) & half.clone(), ..statement.clone() });
                }
            }
            scop.loops.push(scop[innermost].clone());
            scop.statements.splice(range, copies);
            return Ok(true);
        }
    }
    Ok(false)
}

/// Takes the first iteration out of an update that begins with the cell from which its factor came, as Gaussian
/// elimination does. The rest then stays clear of the pivot's column, and can have a register tile.
pub fn peel_pivots(scop: &mut Scop) {
    for id in (0..scop.statements.len()).rev().map(StatementId) {
        let update = scop[id].clone();
        let Some(inner) = update.depth().checked_sub(1).filter(|&inner| inner >= 2) else { continue };
        let counter = Var::Counter(inner);
        let is_alone = scop.statement_ids().all(|other| other == id || scop.common_depth(id, other) <= inner);
        let Some(bounds) = update.domain.inequalities().filter(|_| is_alone) else { continue };
        let mut lower = bounds.iter().filter(|bound| bound.coefficient(counter) > 0);
        let (Some(lowest), None) = (lower.next(), lower.next()) else { continue };
        let start = Int::from(counter) - lowest;
        let first = update.substitute(&|var| (var == counter).then(|| start.clone()));
        let gives_factor = |other: &Statement| {
            other.loops == update.loops[..inner]
                && is_scalar(scop, &other.write)
                && other.reads().any(|cell| *cell == first.write)
                && update.reads().any(|cell| *cell == other.write)
        };
        let is_on_diagonal = !start.uses(counter) && start.mentions(&is_counter_from(0));
        if is_on_diagonal && scop.statements[..id.0].iter().any(gives_factor) {
            let others =
                conjuncts(&update.domain).iter().filter(|part| part.inequalities() != Some(vec![lowest.clone()]));
            scop[id].domain = Cond::all(others.cloned()) & lowest.clone().at_least(1);
            scop.statements.insert(id.0, Statement { loops: update.loops[..inner].to_vec(), ..first });
        }
    }
}

/// A choice between two parts that all of `body` share, and those parts in the order in which the loop meets them.
fn halves<'a>(body: &'a [Statement], flow: &Dataflow) -> Result<Option<(&'a Cond, [Cond; 2])>> {
    let (counter, again) = (Var::Counter(body[0].depth() - 1), Int::counter(body[0].depth()));
    for gap in conjuncts(&body[0].domain) {
        let Cond::Any(parts) = gap else { continue };
        let [a, b] = &parts[..] else { continue };
        if !gap.mentions(&|var| var == counter) || !body.iter().all(|other| conjuncts(&other.domain).contains(gap)) {
            continue;
        }
        for (first, second) in [(a, b), (b, a)] {
            let second_again = second.substitute(&|var| (var == counter).then(|| again.clone()));
            if !flow.is_possible(&(first.clone() & second_again & again.clone().at_most(counter)))? {
                return Ok(Some((gap, [first.clone(), second.clone()])));
            }
        }
    }
    Ok(None)
}
