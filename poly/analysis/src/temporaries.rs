//! Who uses an array, and which temporaries can live in a register.

use tessel_model::arith::Int;
use tessel_model::{ArrayId, Scop, StatementId, Storage};

pub fn users(scop: &Scop, array: ArrayId) -> Vec<StatementId> {
    scop.statement_ids().filter(|&id| scop[id].accesses().any(|access| access.array == array)).collect()
}

/// Whether the array is a temporary with one cell for each iteration of one innermost loop.
pub fn is_per_point(scop: &Scop, array: ArrayId) -> bool {
    let users = users(scop, array);
    let own_cell = |&user: &StatementId| {
        let counters: Vec<_> = (0..scop[user].depth()).map(Int::counter).collect();
        scop[user].loops == scop[users[0]].loops
            && scop[user].accesses().all(|access| access.array != array || access.subscripts == counters)
    };
    scop[array].storage == Storage::Temporary && users.iter().all(own_cell)
}
