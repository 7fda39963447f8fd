//! Lets a scalar temporary share its storage: with a copy of it, or with the cell that it is finally stored to.

use std::collections::BTreeMap;
use std::slice;

use petgraph::unionfind::UnionFind;
use tessel_analysis::dataflow::{Dataflow, Point, Span};
use tessel_model::arith::Var;
use tessel_model::{Access, ArrayId, Result, Scop, StatementId};

use super::{
    Flow, add_temporary, common_depth, copied, is_counter_from, is_scalar, is_temporary, merge, private_depth, read,
    redirect, replace_reads, scalars, users, writers,
};

/// Joins the two sides of each copy between scalars that are never alive with different values, as a phi's are.
///
/// The model stays as it is until all groups are known, because a value's life is then short and easy to find.
pub fn copies(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    // Each scalar's group goes by the target of a copy: the phi, which bears the user's name.
    let mut groups: Vec<_> = scop.array_ids().collect();
    for statement in &scop.statements {
        let Some(source) = copied(&statement.value).filter(|cell| is_scalar(scop, cell)) else { continue };
        let (from, to) = (groups[source.array.0], groups[statement.write.array.0]);
        let members = |group| scop.array_ids().filter(|array| groups[array.0] == group).map(scalar).collect::<Vec<_>>();
        if from != to && is_scalar(scop, &statement.write) {
            let (from_members, to_members) = (members(from), members(to));
            if !interferes(scop, flow, &from_members, &to_members)?
                && !interferes(scop, flow, &to_members, &from_members)?
            {
                groups.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
            }
        }
    }
    let joined: Vec<_> = scop.array_ids().filter(|array| groups[array.0] != *array).collect();
    for &array in &joined {
        redirect(scop, &users(scop, array), array, &|_| scalar(groups[array.0]));
    }
    Ok(!joined.is_empty())
}

fn scalar(array: ArrayId) -> Access {
    Access { array, subscripts: Vec::new() }
}

/// Puts the copies that shift a chain of phis in an order that needs no saved value:
/// `saved = a; a = ..; b = saved` becomes `saved = a; b = saved; a = ..`.
pub fn order_shifts(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for id in scop.statement_ids() {
        let Some(saved) = copied(&scop[id].value).filter(|cell| is_scalar(scop, cell)) else { continue };
        let [save] = writers(scop, saved.array)[..] else { continue };
        let Some(source) = copied(&scop[save].value) else { continue };
        let update = writers(scop, source.array).into_iter().find(|&update| save < update && update < id);
        if let Some(update) = update.filter(|&update| scop[update].loops == scop[id].loops)
            && merge::can_move(scop, flow, id, StatementId(update.0 - 1))?
        {
            scop.statements[update.0..=id.0].rotate_right(1);
            changed = true;
        }
    }
    Ok(changed)
}

/// Gives each group of a scalar's users that passes no value to the others a scalar of its own.
pub fn separate(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let count = scop.arrays.len();
    for scalar in scalars(scop) {
        // A statement's write is the element `2 * id`, and its read the next.
        let mut webs = UnionFind::new(2 * scop.statements.len());
        for each in Flow::all(scop, flow, scalar.array)? {
            let reader = each.reader.statement;
            if let Some(writer) = each.writer {
                webs.union(2 * writer.statement.0, 2 * reader.0 + 1);
            }
            if scop[reader].predicate.is_some() && scop[reader].write == scalar {
                webs.union(2 * reader.0, 2 * reader.0 + 1);
            }
        }
        let mut cells = BTreeMap::new();
        for id in writers(scop, scalar.array) {
            let is_first = cells.is_empty();
            let cell = cells.entry(webs.find(2 * id.0)).or_insert_with(|| match is_first {
                true => scalar.clone(),
                false => self::scalar(add_temporary(scop, scalar.array)),
            });
            scop[id].write = cell.clone();
        }
        for id in users(scop, scalar.array).into_iter().filter(|_| cells.len() > 1) {
            let value = cells.get(&webs.find(2 * id.0 + 1)).map(|cell| read(scop, cell));
            replace_reads(&mut scop[id], &|cell, _| value.clone().filter(|_| *cell == scalar));
        }
    }
    Ok(scop.arrays.len() > count)
}

/// Whether one of `cells` can get another value while one of `scalars` is alive.
fn interferes(scop: &Scop, flow: &Dataflow, scalars: &[Access], cells: &[Access]) -> Result<bool> {
    let is_copy = |id: StatementId| copied(&scop[id].value).is_some_and(|source| scalars.contains(source));
    for scalar in scalars {
        let flows = Flow::all(scop, flow, scalar.array)?;
        for (span, cell) in
            flows.iter().filter_map(Flow::span).flat_map(|span| cells.iter().map(move |cell| (span, cell)))
        {
            if flow.is_written(scop, span, cell, &is_copy)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Moves each accumulator, and each phi that is only stored, to the cell that its result goes to, if nothing else needs that cell meanwhile.
pub fn accumulators(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for scalar in scalars(scop) {
        let users = users(scop, scalar.array);
        let reads = |id: StatementId| scop[id].reads().any(|cell| *cell == scalar);
        let is_updated = users.iter().any(|&id| scop[id].write == scalar && reads(id));
        let copies = |from: &Access, to: &Access| {
            users.iter().any(|&id| copied(&scop[id].value) == Some(from) && scop[id].write == *to)
        };
        let depth = common_depth(scop, &users);
        let is_home = |cell: &&Access| {
            !is_scalar(scop, cell)
                && (is_updated || copies(cell, &scalar) || copies(&scalar, cell))
                && scop[cell.array].element == scop[scalar.array].element
                && !cell.subscripts.iter().any(|value| value.mentions(&is_counter_from(depth)))
        };
        let homes: Vec<_> = users.iter().map(|&id| &scop[id].write).filter(is_home).cloned().collect();
        for home in homes {
            if can_live_in(scop, flow, &scalar, &home, depth)? {
                redirect(scop, &users, scalar.array, &|_| home.clone());
                changed = true;
                break;
            }
        }
    }
    Ok(changed)
}

/// `home` is one cell throughout an iteration of the `depth` loops around the scalar.
fn can_live_in(scop: &Scop, flow: &Dataflow, scalar: &Access, home: &Access, depth: usize) -> Result<bool> {
    let flows = Flow::all(scop, flow, scalar.array)?;
    let private = private_depth(scop, flow, &flows, depth)?;
    let is_named = |at| home.subscripts.iter().any(|value| value.uses(Var::Counter(at)));
    // Iterations that the scalar keeps apart must not come to share a cell, unless that will be expanded too.
    let is_shared = !is_temporary(scop, home.array) && !(0..private).all(is_named);
    if is_shared || (private..depth).any(is_named) || flows.iter().any(|each| each.writer.is_none()) {
        return Ok(false);
    }
    for id in writers(scop, scalar.array) {
        if copied(&scop[id].value) != Some(home) && !is_dead_after(scop, flow, id, home)? {
            return Ok(false);
        }
    }
    Ok(!interferes(scop, flow, slice::from_ref(scalar), slice::from_ref(home))?)
}

/// Whether, after each instance of `id`, `cell` is written before its value is used.
fn is_dead_after(scop: &Scop, flow: &Dataflow, id: StatementId, cell: &Access) -> Result<bool> {
    let from = Point::own(scop, id);
    for piece in flow.next_writes(scop, id, cell)? {
        let Some(to) = &piece.writer else { return Ok(false) };
        if flow.is_read(scop, Span { cond: &piece.cond, from: &from, to, dims: scop[id].depth() }, cell)? {
            return Ok(false);
        }
    }
    Ok(true)
}
