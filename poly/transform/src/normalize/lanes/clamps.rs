//! Peels the borders off a loop whose subscripts are clamped, mirrored or wrapped. The order of the instances stays.
//!
//! ```text
//! for x: 0 <= x < w {                            for x: 0 <= x < min(r, w) { as before }
//!   for k: -r <= k <= r                   =>     for x: r <= x < w - r { for k: -r <= k <= r  out[x] += in[x + k] }
//!     out[x] += in[clamp(x + k, 0, w - 1)]       for x: max(r, w - r) <= x < w { as before }
//! }
//! ```
//!
//! The interior is a guess. isl decides what holds in it.

use std::collections::BTreeMap;

use tessel_analysis::dataflow::{Dataflow, conjuncts};
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Access, LoopId, Result, Scop, Statement, isl};

use super::columns::{Column, constraints};
use crate::normalize::{add_temporary, domains, is_counter_from};

/// The most statements that peeling may leave in a SCoP.
const MOST_STATEMENTS: usize = 40;

/// Says whether it did. The interior keeps the loop's id.
pub fn peel(scop: &mut Scop, column: Column, flow: &Dataflow) -> Result<bool> {
    let range = column.body(scop);
    let body = scop.statements[range.clone()].to_vec();
    let Some((first, last)) = interior(&body, column) else { return Ok(false) };
    if scop.statements.len() + 2 * body.len() > MOST_STATEMENTS {
        return Ok(false);
    }
    let counter = Int::from(column.var());
    let has_begun = Cond::all(first.iter().map(|first| counter.clone().at_least(first)));
    let lasts = Cond::all(last.iter().map(|last| counter.clone().at_most(last)));
    let mut inside = within(&body, &(has_begun.clone() & lasts), flow)?;
    for statement in &mut inside {
        domains::linearize_accesses(statement, flow)?;
    }
    let is_plain = |value: &Int| value.terms().all(|(atom, _)| choice(atom, column.var()).is_none());
    if inside.is_empty() || !inside.iter().flat_map(subscripts).all(is_plain) {
        return Ok(false);
    }
    drop_edges(&mut inside, column, flow)?;

    let before = if first.is_empty() { Cond::FALSE } else { counter.clone().below(Int::maximum(first)) };
    let after = if last.is_empty() { Cond::FALSE } else { has_begun & counter.above(Int::minimum(last)) };
    let head = border(scop, column, within(&body, &before, flow)?);
    let tail = border(scop, column, within(&body, &after, flow)?);
    scop.statements.splice(range, [head, inside, tail].concat());
    Ok(true)
}

/// The lower and the upper bounds of the iterations in which each access takes its usual form, if some do not.
fn interior(body: &[Statement], column: Column) -> Option<(Vec<Int>, Vec<Int>)> {
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for statement in body {
        let mut needs = edges_of_inner_piece(body, statement, column);
        subscripts(statement).for_each(|value| _ = usual_form(value, column.var(), &mut needs));
        for need in needs {
            let need = for_all_inner(need, statement, column)?;
            let rest = need.replace(column.var(), &0.into());
            match need.coefficient(column.var()) {
                0 => return None,
                factor @ 1.. => first.push((-rest).ceil_div(factor)),
                factor => last.push(rest.floor_div(-factor)),
            }
        }
    }
    let tightest =
        |bounds: Vec<Int>, pick: fn(Vec<Int>) -> Vec<Int>| if bounds.is_empty() { bounds } else { pick(bounds) };
    let first = tightest(first, |bounds| Int::maximum(bounds).arguments_of_max());
    let last = tightest(last, |bounds| Int::minimum(bounds).arguments_of_min());
    (first.len() + last.len() > 0).then_some((first, last))
}

fn subscripts(statement: &Statement) -> impl Iterator<Item = &Int> {
    statement.accesses().flat_map(|access| &access.subscripts)
}

/// The lifter gives each arm of a clamp a statement of its own where it can. If this is the one that follows the column
/// best, the constraints that set it apart.
fn edges_of_inner_piece(body: &[Statement], statement: &Statement, column: Column) -> Vec<Int> {
    let is_piece = |other: &&Statement| {
        (other.origin, &other.loops, &other.write) == (statement.origin, &statement.loops, &statement.write)
    };
    let edges = |piece: &Statement| {
        let is_shared =
            |bound: &Int| body.iter().filter(is_piece).all(|other| constraints(&other.domain).any(|own| own == *bound));
        constraints(&piece.domain).filter(|bound| bound.uses(column.var()) && !is_shared(bound)).collect::<Vec<_>>()
    };
    let standing = |piece: &Statement| {
        (subscripts(piece).filter(|value| value.coefficient(column.var()) > 0).count(), edges(piece).len())
    };
    let is_best = body.iter().filter(is_piece).all(|other| standing(other) <= standing(statement));
    if is_best { edges(statement) } else { Vec::new() }
}

/// `value` with the usual arm for each choice that moves with `var`. Adds what must not be negative for that.
fn usual_form(value: &Int, var: Var, needs: &mut Vec<Int>) -> Int {
    let term = |(atom, factor): (&Atom, i64)| {
        let Some(arms) = choice(atom, var) else { return Int::from(atom.clone()) * factor };
        let mut ways: Vec<_> = arms.into_iter().map(|arm| (Vec::new(), arm)).collect();
        let forms: Vec<_> = ways.iter_mut().map(|(needs, arm)| usual_form(arm, var, needs)).collect();
        // The usual arm rises with the counter, and is not shifted by a size.
        let standing =
            |&at: &usize| (forms[at].coefficient(var).signum(), std::cmp::Reverse(forms[at].terms().count()));
        let usual = (0..forms.len()).max_by_key(standing).expect("a choice has arms");
        needs.append(&mut ways[usual].0);
        let others = forms.iter().filter(|form| **form != forms[usual]);
        match atom {
            Atom::Min(_) => needs.extend(others.map(|other| other.clone() - &forms[usual])),
            Atom::Max(_) => needs.extend(others.map(|other| forms[usual].clone() - other)),
            Atom::Select(parts) => {
                let test = if usual == 0 { parts.0.clone() } else { !parts.0.clone() };
                let bounds = test.inequalities().unwrap_or_default();
                let bounds: Vec<_> = bounds.iter().map(|bound| usual_form(bound, var, needs)).collect();
                needs.extend(bounds);
            }
            _ => unreachable!("only these are choices"),
        }
        forms[usual].clone() * factor
    };
    value.terms().map(term).sum::<Int>() + value.constant()
}

/// The arms of an atom, if the one that it takes depends on `var`.
fn choice(atom: &Atom, var: Var) -> Option<Vec<&Int>> {
    let arms = match atom {
        Atom::Min(values) | Atom::Max(values) => values.iter().collect(),
        Atom::Select(parts) => vec![&parts.1, &parts.2],
        _ => return None,
    };
    Int::from(atom.clone()).uses(var).then_some(arms)
}

/// The least of a linear value over the loops inside the column's.
fn for_all_inner(mut value: Int, statement: &Statement, column: Column) -> Option<Int> {
    for inner in (column.depth + 1..statement.depth()).rev() {
        let (var, factor) = (Var::Counter(inner), value.coefficient(Var::Counter(inner)));
        if factor != 0 {
            let limits = |bound: &Int| {
                bound.coefficient(var) == factor.signum()
                    && !bound.uses(column.var())
                    && !bound.mentions(&is_counter_from(inner + 1))
            };
            let bound = constraints(&statement.domain).filter(limits).min_by_key(|bound| bound.terms().count())?;
            value = value - bound * factor.abs();
        }
    }
    value.is_linear().then_some(value)
}

/// The statements that run in a part of the loop, cut down to it.
fn within(body: &[Statement], part: &Cond, flow: &Dataflow) -> Result<Vec<Statement>> {
    let mut kept = Vec::new();
    for statement in body {
        let domain = statement.domain.clone() & part.clone();
        kept.extend(flow.is_possible(&domain)?.then(|| Statement { domain, ..statement.clone() }));
    }
    Ok(kept)
}

/// Drops the constraints on the column that the interior's bounds imply.
fn drop_edges(body: &mut [Statement], column: Column, flow: &Dataflow) -> Result<()> {
    for statement in body {
        let mut parts = conjuncts(&statement.domain).to_vec();
        // Those that involve the inner loops go first.
        parts.sort_by_key(isl::dimensions);
        for at in (0..parts.len()).rev() {
            let others = Cond::all(parts.iter().filter(|other| **other != parts[at]).cloned());
            if parts[at].mentions(&|var| var == column.var()) && flow.implies(&others, &parts[at])? {
                parts.remove(at);
            }
        }
        statement.domain = Cond::all(parts);
    }
    Ok(())
}

/// The statements with loops and temporaries of their own.
fn border(scop: &mut Scop, column: Column, statements: Vec<Statement>) -> Vec<Statement> {
    let own = if statements.is_empty() { Vec::new() } else { column.own_temporaries(scop, column.body(scop)) };
    let arrays: BTreeMap<_, _> = own.into_iter().map(|array| (array, add_temporary(scop, array))).collect();
    let mut loops = BTreeMap::new();
    for &id in statements.iter().flat_map(|statement| &statement.loops[column.depth..]) {
        loops.entry(id).or_insert_with(|| {
            scop.loops.push(scop[id].clone());
            LoopId(scop.loops.len() - 1)
        });
    }
    let cell =
        |access: &Access| Access { array: *arrays.get(&access.array).unwrap_or(&access.array), ..access.clone() };
    let copy = |statement: &Statement| Statement {
        loops: statement.loops.iter().map(|id| *loops.get(id).unwrap_or(id)).collect(),
        ..statement.map_accesses(&cell)
    };
    statements.iter().map(copy).collect()
}
