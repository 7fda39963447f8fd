//! Keeps subscripts linear and domains convex and short, wherever they can be.

use tessel_analysis::dataflow::{Dataflow, conjuncts};
use tessel_model::arith::{Atom, Cond, Int};
use tessel_model::{Access, Expr, Op, Result, Scop, Statement, isl};

use super::{is_counter_from, replace_reads};

/// Drops the statements that never run, and resolves each `min`, `max` and selection that always goes one way.
pub fn linearize(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    let mut kept = Vec::new();
    for mut statement in std::mem::take(&mut scop.statements) {
        if flow.is_possible(&statement.domain)? {
            statement.domain = convex(&statement.domain, &scop.context, flow)?.unwrap_or(factored(&statement.domain));
            linearize_accesses(&mut statement, flow)?;
            kept.push(statement);
        }
    }
    scop.statements = kept;
    Ok(())
}

/// `domain` as one conjunction of constraints, if isl finds one.
pub fn convex(domain: &Cond, context: &Cond, flow: &Dataflow) -> Result<Option<Cond>> {
    let domain = &factored(domain);
    let (plain, rest): (Vec<_>, Vec<_>) = conjuncts(domain).iter().cloned().partition(is_constraint);
    if rest.is_empty() {
        return Ok(Some(domain.clone()));
    }
    // The constraints that are already there keep their form, which other statements share.
    let mut mentioned = Vec::new();
    rest.iter().for_each(|part| constraints_in(part, &mut mentioned));
    let mut hull = Cond::all(plain);
    for constraint in mentioned {
        if flow.implies(domain, &constraint)? {
            hull = hull & constraint;
        }
    }
    if flow.implies(&hull, domain)? {
        return Ok(Some(hull));
    }
    let simple = isl::simplify(&(domain.clone() & context.clone()))?;
    Ok(conjuncts(&simple).iter().all(is_constraint).then(|| hull & simple))
}

/// Takes the constraints that all alternatives share out of them, which keeps a negation small.
fn factored(cond: &Cond) -> Cond {
    match cond {
        Cond::All(parts) => Cond::all(parts.iter().map(factored)),
        Cond::Any(parts) if !parts.is_empty() => {
            let parts: Vec<_> = parts.iter().map(factored).collect();
            let is_shared = |part: &Cond| parts.iter().all(|other| conjuncts(other).contains(part));
            let select =
                |from, shared| Cond::all(conjuncts(from).iter().filter(|part| is_shared(part) == shared).cloned());
            select(&parts[0], true) & Cond::any(parts.iter().map(|part| select(part, false)))
        }
        other => other.clone(),
    }
}

fn is_constraint(cond: &Cond) -> bool {
    let has_no_pieces = |(atom, _): (&Atom, i64)| matches!(atom, Atom::Var(_) | Atom::Floor(..));
    matches!(cond, Cond::NonNegative(value) | Cond::Zero(value) if value.terms().all(has_no_pieces))
}

fn constraints_in(cond: &Cond, found: &mut Vec<Cond>) {
    match cond {
        Cond::All(parts) | Cond::Any(parts) => parts.iter().for_each(|part| constraints_in(part, found)),
        _ => found.extend(cond.inequalities().into_iter().flatten().map(Cond::non_negative)),
    }
}

pub fn linearize_accesses(statement: &mut Statement, flow: &Dataflow) -> Result<()> {
    let mut changes = Vec::new();
    for access in statement.accesses().filter(|access| !access.subscripts.iter().all(Int::is_linear)) {
        let subscripts = access.subscripts.iter().map(|value| resolved(value, &statement.domain, flow));
        changes.push((access.clone(), Access { array: access.array, subscripts: subscripts.collect::<Result<_>>()? }));
    }
    let changed = |access: &Access| changes.iter().find(|change| change.0 == *access).map(|change| change.1.clone());
    if !changes.is_empty() {
        replace_reads(statement, &|access, node| Some(Expr::leaf(node.ty, Op::Read(changed(access)?))));
        statement.write = changed(&statement.write).unwrap_or(statement.write.clone());
    }
    Ok(())
}

/// `value`, with an arm in the place of each atom that equals it throughout `domain`.
pub fn resolved(value: &Int, domain: &Cond, flow: &Dataflow) -> Result<Int> {
    let mut sum = Int::from(value.constant());
    for (atom, factor) in value.terms() {
        let arms = match atom {
            Atom::Min(values) | Atom::Max(values) => values.iter().collect(),
            Atom::Select(parts) => vec![&parts.1, &parts.2],
            _ => Vec::new(),
        };
        let mut term = Int::from(atom.clone());
        for arm in arms {
            if flow.implies(domain, &term.clone().equals(arm))? {
                term = resolved(arm, domain, flow)?;
                break;
            }
        }
        sum = sum + term * factor;
    }
    Ok(sum)
}

/// Drops the constraints that others imply, such as the test for a positive trip count, but keeps each loop's bounds.
pub fn shorten(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    let original = scop.clone();
    for id in scop.statement_ids() {
        let is_bound = |part: &Cond| {
            let depth = isl::dimensions(part);
            let mut neighbours = original.statement_ids().filter(|&other| original.common_depth(id, other) >= depth);
            depth > 0 && neighbours.all(|other| conjuncts(&original[other].domain).contains(part))
        };
        let mut parts: Vec<_> = conjuncts(&scop[id].domain).iter().map(|part| (part.clone(), is_bound(part))).collect();
        for at in (0..parts.len()).rev() {
            let (part, is_bound) = &parts[at];
            let is_inner = is_counter_from(isl::dimensions(part));
            let others =
                parts.iter().filter(|other| other.0 != *part && (!is_bound || other.1 && !other.0.mentions(&is_inner)));
            if flow.implies(&Cond::all(others.map(|other| other.0.clone())), part)? {
                parts.remove(at);
            }
        }
        scop[id].domain = Cond::all(parts.into_iter().map(|part| part.0));
    }
    Ok(())
}
