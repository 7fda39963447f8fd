//! Gives each temporary a cell for every iteration of the outer loops that carry none of its values.

use super::{Flow, common_depth, is_temporary, private_depth, redirect, users};
use crate::Result;
use crate::dataflow::{Dataflow, counters};
use crate::model::{Access, Scop};

pub fn temporaries(scop: &mut Scop, flow: &Dataflow) -> Result<()> {
    for array in scop.array_ids().filter(|&array| is_temporary(scop, array)).collect::<Vec<_>>() {
        let users = users(scop, array);
        let outer = counters(0..private_depth(scop, flow, &Flow::all(scop, flow, array)?, common_depth(scop, &users))?);
        // The counters that every access already starts with.
        let accesses = users.iter().flat_map(|&id| scop[id].accesses()).filter(|access| access.array == array);
        let present = accesses.map(|access| access.subscripts.iter().zip(&outer).take_while(|(a, b)| a == b).count());
        let present = present.min().unwrap_or(0);
        let expanded = |access: &Access| Access { array, subscripts: [&outer, &access.subscripts[present..]].concat() };
        redirect(scop, &users, array, &expanded);
    }
    Ok(())
}
