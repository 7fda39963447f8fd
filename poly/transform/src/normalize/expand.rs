//! Gives each temporary a cell for every iteration of the outer loops that carry none of its values.

use tessel_analysis::dataflow::{Dataflow, counters};
use tessel_model::{Access, Result, Scop};

use super::{Flow, common_depth, is_temporary, private_depth, redirect, users};

pub fn temporaries(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    for array in scop.array_ids().filter(|&array| is_temporary(scop, array)).collect::<Vec<_>>() {
        let users = users(scop, array);
        let outer = counters(0..private_depth(scop, flow, &Flow::all(scop, flow, array)?, common_depth(scop, &users))?);
        let accesses: Vec<_> =
            users.iter().flat_map(|&id| scop[id].accesses()).filter(|access| access.array == array).collect();
        let is_outer =
            |at: usize| outer.iter().any(|counter| accesses.iter().all(|access| access.subscripts[at] == *counter));
        let rank = accesses.first().map_or(0, |access| access.subscripts.len());
        let kept: Vec<_> = (0..rank).filter(|&at| !is_outer(at)).collect();
        let expanded = |access: &Access| {
            let own = kept.iter().map(|&at| &access.subscripts[at]);
            Access { array, subscripts: outer.iter().chain(own).cloned().collect() }
        };
        redirect(scop, &users, array, &expanded);
    }
    Ok(())
}
