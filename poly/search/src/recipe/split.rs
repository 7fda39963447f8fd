//! `split`: cuts a loop in two at a value of its counter. It changes the model, since each half needs statements of
//! its own to be ordered alone.
//!
//! ```text
//! for i: 0 <= i < n          split i n/2          for i.1: 0 <= i.1 < n/2   S0
//!   S0                                            for i.2: n/2 <= i.2 < n   S1
//! ```

use std::collections::BTreeMap;

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::text::identifiers::with_identifiers;
use tessel_model::{Access, ArrayId, LoopId, Scop, Statement, Storage, isl, source, text};

use super::names::{HALVES, whole};
use super::{LoopName, Outcome, nest, refuse, steps};

/// The most statements after a split.
const MAX_STATEMENTS: usize = 128;

pub fn apply(scop: &mut Scop, name: &LoopName, point: &str) -> Outcome<()> {
    let found = nest::find(scop, &nest::original(scop), name);
    let labels: Vec<_> = found.iter().map(|(_, label)| label).collect();
    steps::check_unambiguous(scop, name, &labels)?;
    labels.iter().filter_map(|label| label.source).try_for_each(|id| split(scop, id, point))
}

fn split(scop: &mut Scop, id: LoopId, point: &str) -> Outcome<()> {
    let is_inside = |statement: &Statement| statement.loops.contains(&id);
    let start = scop.statements.iter().position(is_inside).expect("a loop has a statement");
    let body: Vec<_> = scop.statements.iter().filter(|statement| is_inside(statement)).cloned().collect();
    if scop.statements.len() + body.len() > MAX_STATEMENTS {
        return refuse(format!("the limit is {MAX_STATEMENTS} statements"));
    }
    let depth = body[0].loops.iter().position(|&other| other == id).expect("the statement lies in the loop");
    let is_early = is_before(scop, &body[0].loops[..=depth], point)?;
    let arrays = own_temporaries(scop, id, depth);
    let mut loops = BTreeMap::new();
    for &inner in body.iter().flat_map(|statement| &statement.loops[depth..]) {
        loops.entry(inner).or_insert_with(|| {
            scop.loops.push(scop[inner].clone());
            LoopId(scop.loops.len() - 1)
        });
    }
    scop[id].name += HALVES[0];
    scop[loops[&id]].name += HALVES[1];

    let early = body.iter().map(|each| Statement { domain: each.domain.clone() & is_early.clone(), ..each.clone() });
    let late = body.iter().map(|each| Statement {
        domain: each.domain.clone() & !is_early.clone(),
        loops: each.loops.iter().map(|id| *loops.get(id).unwrap_or(id)).collect(),
        ..each.map_accesses(&|access| Access {
            array: *arrays.get(&access.array).unwrap_or(&access.array),
            ..access.clone()
        })
    });
    let mut halves = Vec::new();
    for half in [early.collect::<Vec<_>>(), late.collect()] {
        let before = halves.len();
        for statement in half {
            if isl::is_satisfiable(&(statement.domain.clone() & scop.context.clone()))? {
                halves.push(statement);
            }
        }
        if halves.len() == before {
            return refuse(format!("all iterations lie on one side of `{point}`"));
        }
    }
    scop.statements.splice(start..start + body.len(), halves);
    Ok(())
}

/// Holds until the source's counter of the last of `loops` reaches `point`, which may use the counters of the others.
fn is_before(scop: &Scop, loops: &[LoopId], point: &str) -> Outcome<Cond> {
    let (depth, params) = (loops.len() - 1, with_identifiers(scop).params);
    let variable = |name: &str| {
        let counter = loops[..depth].iter().position(|&id| whole(&scop[id].name) == name).map(Var::Counter);
        counter.or_else(|| params.iter().position(|param| param == name).map(Var::Param))
    };
    let value = |depth: usize| source::value(&scop[loops[depth]], depth);
    let point = match text::parse_int(point, &variable) {
        Ok(point) => point.substitute(&|var| if let Var::Counter(outer) = var { Some(value(outer)) } else { None }),
        Err(error) => return refuse(format!("{}; the parameters are [{}]", error.message, params.join(", "))),
    };
    Ok(if source::step(&scop[loops[depth]], depth) > 0 { value(depth).below(point) } else { value(depth).above(point) })
}

/// Copies the temporaries that each iteration of the loop has to itself, so that each half can keep its own in a
/// register or a row. Gives the copy of each.
fn own_temporaries(scop: &mut Scop, id: LoopId, depth: usize) -> BTreeMap<ArrayId, ArrayId> {
    let is_own = |&array: &ArrayId| {
        let uses = scop.statements.iter().flat_map(|each| each.accesses().map(move |access| (each, access)));
        let mut uses = uses.filter(|(_, access)| access.array == array).peekable();
        let is_of_iteration =
            |access: &Access| (0..=depth).all(|at| access.subscripts.get(at) == Some(&Int::counter(at)));
        scop[array].storage == Storage::Temporary
            && uses.peek().is_some()
            && uses.all(|(statement, access)| statement.loops.contains(&id) && is_of_iteration(access))
    };
    let own: Vec<_> = scop.array_ids().filter(is_own).collect();
    let copy = |array: ArrayId| {
        scop.arrays.push(scop[array].clone());
        (array, ArrayId(scop.arrays.len() - 1))
    };
    own.into_iter().map(copy).collect()
}
