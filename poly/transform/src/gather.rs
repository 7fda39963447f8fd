//! Turns a sum that is scattered over a window into one that is gathered from it. Each cell gets its terms in the
//! same order, and now stands still in the inner loops.
//!
//! ```text
//! for x { for u { out[x + u] += w[u] * in[x] } }     =>     for x { for u descending { out[x] += w[u] * in[x - u] } }
//! ```

use tessel_model::arith::{Atom, Int, Var};
use tessel_model::{Scop, StatementId};

/// The counters of a position, and of the offset in a window around it.
#[derive(Clone, Copy)]
struct Pair {
    position: usize,
    offset: usize,
}

/// The model with each such sum gathered, if it has any.
pub fn windows(scop: &Scop) -> Option<Scop> {
    let mut gathered = scop.clone();
    for id in scop.statement_ids() {
        for Pair { position, offset } in pairs(scop, id).unwrap_or_default() {
            let with = |var| match var {
                Var::Counter(at) if at == position => Some(Int::counter(position) + Int::counter(offset)),
                Var::Counter(at) if at == offset => Some(-Int::counter(offset)),
                _ => None,
            };
            gathered[id] = gathered[id].substitute(&with);
            [position, offset].into_iter().for_each(|at| gathered[scop[id].loops[at]].source_value = None);
        }
    }
    (gathered != *scop).then_some(gathered)
}

/// The windows of a statement's write, if gathering them keeps all dependences.
fn pairs(scop: &Scop, id: StatementId) -> Option<Vec<Pair>> {
    let (statement, write) = (&scop[id], &scop[id].write);
    let (mut pairs, mut used) = (Vec::new(), Vec::new());
    for subscript in &write.subscripts {
        let counter = |(atom, factor): (&Atom, i64)| match atom {
            Atom::Var(Var::Counter(at)) => Some((*at, factor)),
            _ => None,
        };
        let counters: Vec<_> = subscript.is_linear().then(|| subscript.terms().filter_map(counter).collect())?;
        match counters[..] {
            [] | [_] => {}
            [(position, 1), (offset, 1)] => pairs.push(Pair { position, offset }),
            _ => return None,
        }
        used.extend(counters.iter().map(|pair| pair.0));
    }
    let outermost = pairs.iter().map(|pair| pair.position).min()?;
    let is_alone = scop.statement_ids().all(|other| other == id || scop.common_depth(other, id) <= outermost);
    let is_own = statement.reads().all(|read| read.array != write.array || read == write);
    let are_distinct = used.iter().all(|counter| used.iter().filter(|other| *other == counter).count() == 1);

    // The terms of one cell are ordered by the loops that its subscripts leave free: the positions before, and the
    // offsets after. So those must stand in the same order.
    let sums = (0..statement.depth()).filter(|counter| !used.contains(counter));
    let mut free: Vec<_> = sums.map(|at| Pair { position: at, offset: at }).chain(pairs.iter().copied()).collect();
    free.sort_by_key(|pair| pair.position);
    (is_alone && is_own && are_distinct && !statement.ordered && free.is_sorted_by_key(|pair| pair.offset))
        .then_some(pairs)
}
