//! Gives a running sum of integers a cell for each iteration, so that its readers can go in the lanes beside it.
//!
//! ```text
//! s = 0                                  s[-1] = 0
//! for x { s += a[x]; b[x] = s }    =>    for x { s[x] = s[x - 1] + a[x]; b[x] = s[x] }
//! ```

use tessel_analysis::dataflow::conjuncts;
use tessel_analysis::temporaries::users;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Scop, Statement, StatementId};

use crate::normalize::is_temporary;

/// The model with each such sum spread out, if it has any.
pub fn running_sums(source: &Scop) -> Option<Scop> {
    let mut scop = source.clone();
    for id in source.statement_ids() {
        let Some((start, readers)) = start_and_readers(source, id) else { continue };
        let (sum, counter) = (source[id].write.array, Int::counter(source[id].depth() - 1));
        let at = |statement: &Statement, place: Int| {
            statement.map_accesses(&|access| Access {
                array: access.array,
                subscripts: access
                    .subscripts
                    .iter()
                    .cloned()
                    .chain((access.array == sum).then(|| place.clone()))
                    .collect(),
            })
        };
        scop[start] = at(&scop[start], (-1).into());
        scop[id] = Statement { write: at(&scop[id], counter.clone()).write, ..at(&scop[id], counter.clone() - 1) };
        readers.into_iter().for_each(|reader| scop[reader] = at(&scop[reader], counter.clone()));
    }
    (scop != *source).then_some(scop)
}

/// If a statement is such a sum, the one that starts it just outside its loop, and those that follow it inside.
fn start_and_readers(scop: &Scop, id: StatementId) -> Option<(StatementId, Vec<StatementId>)> {
    let (update, sum) = (&scop[id], &scop[id].write);
    let inner = update.depth().checked_sub(1).filter(|_| is_temporary(scop, sum.array))?;
    update.term_of_sum(sum)?;
    let all = users(scop, sum.array);
    let [start, second, ref readers @ ..] = all[..] else { return None };
    let has_one_cell =
        all.iter().flat_map(|&user| scop[user].accesses()).all(|cell| cell.array != sum.array || cell == sum);
    let starts = scop[start].write == *sum
        && scop[start].loops == update.loops[..inner]
        && scop[start].predicate.is_none()
        && scop[start].reads().all(|read| read != sum)
        && conjuncts(&scop[start].domain).iter().all(|part| conjuncts(&update.domain).contains(part));
    let follows = |&reader: &StatementId| {
        let reader = &scop[reader];
        reader.loops == update.loops && reader.domain == update.domain && reader.write != *sum
    };
    let is_running = second == id && !readers.is_empty() && readers.iter().all(follows);
    (has_one_cell && starts && is_running && counts_from_zero(&update.domain, inner)).then(|| (start, readers.to_vec()))
}

/// Whether a counter takes each value from 0 to its last.
fn counts_from_zero(domain: &Cond, depth: usize) -> bool {
    let (var, start) = (Var::Counter(depth), Int::counter(depth).at_least(0));
    let is_end =
        |part: &Cond| matches!(part, Cond::NonNegative(value) if value.is_linear() && value.coefficient(var) < 0);
    let mut own = conjuncts(domain).iter().filter(|part| part.mentions(&|other| other == var));
    conjuncts(domain).contains(&start) && own.all(|part| *part == start || is_end(part))
}
