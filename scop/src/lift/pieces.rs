//! A statement whose subscripts clamp or wrap around, as one statement with linear subscripts for each case.

use tessel_model::arith::{Atom, Cond, Int};
use tessel_model::{Access, Result, Statement, isl};

use super::finish::with_accesses;
use super::shape::estimate;
use crate::polynomial::{is_counter, unfolded, varies};

/// A statement that would take more is cut into its interior and its edges, or stays whole.
const MOST_PIECES: usize = 4;
const MOST_EDGES: usize = 6;

/// The interior is where the subscripts go as they do at this value of each counter and of each parameter.
const INNER_COUNTER: i64 = 400;
const INNER_PARAMETER: i64 = 1000;

pub fn pieces(statement: Statement, context: &Cond) -> Result<Vec<Statement>> {
    let (mut work, mut linear) = (vec![statement.clone()], Vec::new());
    while let Some(piece) = work.pop() {
        let Some(atom) = first_choice(&piece) else {
            linear.push(piece);
            continue;
        };
        for (holds, value) in cases(&atom).into_iter().rev() {
            let domain = piece.domain.clone() & unfolded(&holds);
            if isl::is_satisfiable(&(domain.clone() & context.clone()))? {
                work.push(Statement { domain, ..with_value(&piece, &atom, &value) });
            }
        }
        if work.len() + linear.len() > MOST_PIECES {
            return interior_and_edges(statement, context);
        }
    }
    for piece in linear.iter_mut().filter(|piece| piece.domain != statement.domain) {
        piece.domain = isl::gist(&isl::simplify(&(piece.domain.clone() & context.clone()))?, context)?;
    }
    Ok(linear)
}

/// For neighbours on a torus: one statement in which no subscript wraps around, and one for each edge that is left.
fn interior_and_edges(statement: Statement, context: &Cond) -> Result<Vec<Statement>> {
    let inner = |var| if is_counter(var) { INNER_COUNTER } else { INNER_PARAMETER };
    let (mut interior, mut limits) = (statement.clone(), Cond::TRUE);
    while let Some(atom) = first_choice(&interior) {
        let usual =
            cases(&atom).into_iter().find(|case| case.0.map(&|value| estimate(value, &inner).into()) == Cond::TRUE);
        let Some((holds, value)) = usual.filter(|_| matches!(atom, Atom::Select(_))) else {
            return Ok(vec![statement]);
        };
        (interior, limits) = (with_value(&interior, &atom, &value), limits & holds);
    }
    let mut limits = isl::gist(&limits, &(statement.domain.clone() & context.clone()))?.into_conjuncts();
    if limits.len() > MOST_EDGES || limits.iter().any(|limit| !matches!(limit, Cond::NonNegative(_))) {
        return Ok(vec![statement]);
    }
    // The edges of outer loops take the corners.
    limits.sort_by_key(isl::dimensions);
    let mut all = Vec::new();
    for limit in limits {
        all.push(Statement { domain: interior.domain.clone() & !limit.clone(), ..statement.clone() });
        interior.domain = interior.domain & limit;
    }
    all.push(interior);
    Ok(all)
}

/// The same statement with `value` for an atom of its subscripts.
fn with_value(statement: &Statement, atom: &Atom, value: &Int) -> Statement {
    let chosen = |subscript: &Int| {
        let factor = subscript.terms().find(|term| term.0 == atom).map_or(0, |term| term.1);
        (value.clone() - atom.clone()) * factor + subscript
    };
    with_accesses(statement, |access| Access {
        array: access.array,
        subscripts: access.subscripts.iter().map(chosen).collect(),
    })
}

fn first_choice(statement: &Statement) -> Option<Atom> {
    let atoms = statement.accesses().flat_map(|access| &access.subscripts).flat_map(Int::terms).map(|term| term.0);
    atoms
        .filter(|atom| matches!(atom, Atom::Min(_) | Atom::Max(_) | Atom::Select(_)))
        .find(|&atom| varies(&atom.clone().into()))
        .cloned()
}

/// Disjoint conditions that cover everything, each with the atom's value there.
fn cases(atom: &Atom) -> Vec<(Cond, Int)> {
    let (values, sign) = match atom {
        Atom::Select(parts) => return vec![(parts.0.clone(), parts.1.clone()), (!parts.0.clone(), parts.2.clone())],
        Atom::Min(values) => (values, 1),
        Atom::Max(values) => (values, -1),
        _ => unreachable!("only these choose"),
    };
    // A tie goes to the first.
    let wins = |at: usize| {
        Cond::all(
            values
                .iter()
                .enumerate()
                .map(|(other, rival)| ((rival.clone() - &values[at]) * sign).at_least(i64::from(other < at))),
        )
    };
    (0..values.len()).map(|at| (wins(at), values[at].clone())).collect()
}
