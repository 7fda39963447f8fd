//! A statement whose subscripts clamp or wrap around, as one statement with linear subscripts for each case.

use tessel_model::arith::{Atom, Cond, Int};
use tessel_model::{Access, Result, Statement, isl};

use super::finish::with_accesses;
use crate::polynomial::{unfolded, varies};

/// A statement that would take more stays whole.
const MOST_PIECES: usize = 4;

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
                let chosen = |subscript: &Int| {
                    let factor = subscript.terms().find(|term| *term.0 == atom).map_or(0, |term| term.1);
                    (value.clone() - atom.clone()) * factor + subscript
                };
                let change = |access: &Access| Access {
                    array: access.array,
                    subscripts: access.subscripts.iter().map(chosen).collect(),
                };
                work.push(Statement { domain, ..with_accesses(&piece, change) });
            }
        }
        if work.len() + linear.len() > MOST_PIECES {
            return Ok(vec![statement]);
        }
    }
    for piece in linear.iter_mut().filter(|piece| piece.domain != statement.domain) {
        piece.domain = isl::gist(&isl::simplify(&(piece.domain.clone() & context.clone()))?, context)?;
    }
    Ok(linear)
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
