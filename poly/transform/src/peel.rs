//! Gives the last sweep of a time loop a nest of its own, where some statements run only in that sweep.
//!
//! ```text
//! for t { for i { a[i] = ..; if t = last { sum = sum + .. } } }
//!   =>  for t { if t < last { for i { a[i] = .. } }  if t = last { for i { a[i] = ..; sum = sum + .. } } }
//! ```
//!
//! The instances keep their order, and the other sweeps are rid of a sum that would keep them scalar.

use std::collections::BTreeMap;

use tessel_analysis::dataflow::conjuncts;
use tessel_analysis::temporaries::users;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, ArrayId, LoopId, Scop, Statement};

use crate::normalize::{is_counter_from, is_temporary};

/// `None` unless a nest in a time loop has a sum that runs in one sweep, beside statements that run in all.
pub fn last_sweep(source: &Scop) -> Option<Scop> {
    let is_sum = |each: &Statement| each.depth() > 1 && each.reads().any(|read| *read == each.write);
    let (sum, is_last) =
        source.statements.iter().find_map(|each| Some((each, one_sweep(each).filter(|_| is_sum(each))?)))?;
    let is_inside = |each: &Statement| each.loops.starts_with(&sum.loops[..2]);
    let start = source.statements.iter().position(is_inside)?;
    let nest: Vec<_> = source.statements[start..].iter().take_while(|each| is_inside(each)).collect();
    let range = start..start + nest.len();
    let in_other_sweeps =
        |each: &&Statement| Statement { domain: each.domain.clone() & !is_last.clone(), ..(*each).clone() };
    let mut both: Vec<_> = nest.iter().filter(|each| one_sweep(each) != Some(is_last)).map(in_other_sweeps).collect();
    if both.is_empty() {
        return None;
    }

    // Temporaries that live within one sweep of the nest are doubled too, so that each can still shrink.
    let mut scop = source.clone();
    let is_own = |array: ArrayId| {
        let mut accesses = nest.iter().flat_map(|each| each.accesses()).filter(|access| access.array == array);
        is_temporary(source, array)
            && users(source, array).iter().all(|user| range.contains(&user.0))
            && accesses.all(|access| access.subscripts.first() == Some(&Int::counter(0)))
    };
    let (mut arrays, mut loops) = (BTreeMap::new(), BTreeMap::new());
    for array in both.iter().map(|each| each.write.array).filter(|&array| is_own(array)) {
        arrays.entry(array).or_insert_with(|| {
            scop.arrays.push(source[array].clone());
            ArrayId(scop.arrays.len() - 1)
        });
    }
    for statement in nest {
        let renamed =
            |access: &Access| Access { array: *arrays.get(&access.array).unwrap_or(&access.array), ..access.clone() };
        let mut copy = statement.map_accesses(&renamed);
        copy.domain = copy.domain & is_last.clone();
        for id in &mut copy.loops[1..] {
            *id = *loops.entry(*id).or_insert_with(|| {
                scop.loops.push(source[*id].clone());
                LoopId(scop.loops.len() - 1)
            });
        }
        both.push(copy);
    }
    scop.statements.splice(range, both);
    Some(scop)
}

/// The part of a domain that fixes the outermost counter.
fn one_sweep(statement: &Statement) -> Option<&Cond> {
    let fixes_time = |part: &&Cond| {
        matches!(part, Cond::Zero(value) if value.coefficient(Var::Counter(0)).abs() == 1)
            && !part.mentions(&is_counter_from(1))
    };
    conjuncts(&statement.domain).iter().find(fixes_time)
}
