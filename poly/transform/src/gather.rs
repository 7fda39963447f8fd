//! Turns a sum that is scattered over a window into one that is gathered from it. Each cell gets its terms in the
//! same order, and now stands still in the inner loops.
//!
//! ```text
//! for x { for u { out[x + u] += w[u] * in[x] } }     =>     for x { for u descending { out[x] += w[u] * in[x - u] } }
//! ```
//! With a stride, as in a transposed convolution, each phase of the cell has its own part of the window:
//!
//! ```text
//! out[2*x + u] += w[u] * in[x]      =>     for x { for phase in 0..2 { for u { out[2*x + phase] += w[phase + 2*u] * in[x - u] } } }
//! ```

use tessel_model::arith::{Atom, Cond, Int, Var, counter_value};
use tessel_model::{Loop, LoopId, Scop, Statement, StatementId};

/// The counters of a position, and of the offset in a window around it.
#[derive(Clone, Copy)]
struct Pair {
    position: usize,
    offset: usize,
    stride: i64,
}

const MOST_STRIDE: i64 = 4;

/// The model with each such sum gathered, if it has any.
pub fn windows(scop: &Scop) -> Option<Scop> {
    let mut gathered = scop.clone();
    for id in scop.statement_ids() {
        pairs(scop, id).into_iter().for_each(|pairs| gather(&mut gathered, id, &pairs));
    }
    (gathered != *scop).then_some(gathered)
}

/// The loops over phases come just outside the first offset. They tell cells apart, and so reorder no cell's terms.
fn gather(scop: &mut Scop, id: StatementId, pairs: &[Pair]) {
    let first = pairs.iter().map(|pair| pair.offset).min().expect("a window");
    let phases = pairs.iter().filter(|pair| pair.stride > 1).count();
    let counter = |at: usize| Int::counter(if at < first { at } else { at + phases });
    let mut values: Vec<_> = (0..scop[id].depth()).map(counter).collect();
    let (mut loops, mut ranges, mut next) = (scop[id].loops.clone(), Cond::TRUE, first);
    for &Pair { position, offset, stride } in pairs {
        values[position] = counter(position) + counter(offset);
        values[offset] = -counter(offset) * stride;
        let own = [position, offset].map(|at| scop[id].loops[at]);
        own.into_iter().for_each(|each| scop[each].source_value = None);
        if stride > 1 {
            values[offset] = Int::counter(next) + &values[offset];
            ranges = ranges & Int::counter(next).within(0, stride - 1);
            scop.loops.push(Loop { name: format!("{}_phase", scop[own[1]].name), ..scop[own[1]].clone() });
            loops.insert(next, LoopId(scop.loops.len() - 1));
            next += 1;
        }
    }
    let statement = scop[id].substitute(&|var| counter_value(&values, var));
    scop[id] = Statement { loops, domain: statement.domain.clone() & ranges, ..statement };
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
            [(position, stride @ 1..=MOST_STRIDE), (offset, 1)] => pairs.push(Pair { position, offset, stride }),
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
    let mut free: Vec<_> =
        sums.map(|at| Pair { position: at, offset: at, stride: 1 }).chain(pairs.iter().copied()).collect();
    free.sort_by_key(|pair| pair.position);
    (is_alone && is_own && are_distinct && !statement.ordered && free.is_sorted_by_key(|pair| pair.offset))
        .then_some(pairs)
}
