//! Moves calls out of the loops that do not change their arguments.
//!
//! LLVM leaves `sqrt(norm[i])` in an inner loop because it can set `errno`, and there it keeps the loop from
//! having a register tile. Unless calls are `ordered`, making one once sets `errno` as making it often does.

use isl_rs::DimType;
use tessel_analysis::dataflow::{Dataflow, conjuncts};
use tessel_model::arith::Cond;
use tessel_model::{Access, Array, ArrayId, Expr, NodeId, Op, Result, Scop, Statement, StatementId, Storage, isl};

use super::{domains, is_counter_from, read};

pub fn calls(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for id in scop.statement_ids().filter(|&id| !scop[id].ordered && scop[id].predicate.is_none()) {
        let value = &scop[id].value;
        // The last call first, as it may hold the others.
        for node in (0..value.nodes().len()).rev().map(NodeId) {
            if matches!(value[node].op, Op::Call(_) | Op::RareCall { .. })
                && let Some(depth) =
                    (0..scop[id].depth()).find(|&depth| is_invariant(scop, id, &value.rooted_at(node), depth))
                && let Some(domain) = outer_domain(scop, flow, id, depth)?
            {
                hoist(scop, id, node, depth, domain);
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether `value` stays the same throughout the loop at `depth` around `id`.
fn is_invariant(scop: &Scop, id: StatementId, value: &Expr, depth: usize) -> bool {
    let is_written = |array| {
        scop.statement_ids().any(|other| scop.common_depth(id, other) > depth && scop[other].write.array == array)
    };
    value.nodes().iter().all(|node| match &node.op {
        Op::Read(cell) => {
            !is_written(cell.array) && !cell.subscripts.iter().any(|each| each.mentions(&is_counter_from(depth)))
        }
        Op::Index(index) => !index.mentions(&is_counter_from(depth)),
        _ => true,
    })
}

/// The iterations of the `depth` outer loops in which the statement runs at all, if they are convex.
pub fn outer_domain(scop: &Scop, flow: &Dataflow, id: StatementId, depth: usize) -> Result<Option<Cond>> {
    let Statement { domain, loops, .. } = &scop[id];
    let outer = Cond::all(conjuncts(domain).iter().filter(|part| isl::dimensions(part) <= depth).cloned());
    let shadow =
        isl::to_set(domain, loops.len())?.project_out(DimType::Set, depth as u32, (loops.len() - depth) as u32)?;
    let rest = isl::gist(&isl::set_to_cond(&shadow)?, &(outer.clone() & scop.context.clone()))?;
    domains::convex(&(outer & rest), &scop.context, flow)
}

fn hoist(scop: &mut Scop, id: StatementId, node: NodeId, depth: usize, domain: Cond) {
    let value = scop[id].value.rooted_at(node);
    let write = Access { array: ArrayId(scop.arrays.len()), subscripts: Vec::new() };
    scop.arrays.push(Array { name: "hoisted".into(), element: value.ty(), storage: Storage::Temporary });
    let result = read(scop, &write);
    scop[id].value = scop[id].value.rewrite(|copy, other, _| (other == node).then(|| copy.append(&result)));
    let hoisted = Statement { loops: scop[id].loops[..depth].to_vec(), domain, write, value, ..scop[id].clone() };
    let start = scop.statement_ids().find(|&other| scop.common_depth(id, other) > depth).unwrap_or(id);
    scop.statements.insert(start.0, hoisted);
}
