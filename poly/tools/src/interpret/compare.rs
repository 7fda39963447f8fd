//! Runs a model and a plan's final IR on small sizes, and compares what they leave behind.

use std::collections::BTreeSet;

use tessel_analysis::profile::Profiles;
use tessel_loops::Program;
use tessel_model::{ArrayId, Result, Scop};

use super::{Interpreter, instances, run_plan, values};

/// The first size takes one of these, the second the next, and so on. They lie below, at and beside most blocks.
const LENGTHS: [i64; 6] = [1, 3, 9, 2, 17, 5];
/// Sizes at which the model has more instances are passed over, as are models with constant sizes that large.
const MOST_INSTANCES: f64 = 3000.0;

/// The first parameters at which `program` leaves other values than `source`, or makes other calls.
pub fn first_difference(source: &Scop, program: &Program) -> Result<Option<Vec<i64>>> {
    // A sum that may be regrouped has no one value.
    if source.statements.iter().flat_map(|each| each.value.nodes()).any(|node| node.reassoc) {
        return Ok(None);
    }
    let is_reshaped = |&array: &ArrayId| source[array].storage != program.scop[array].storage;
    let reshaped: BTreeSet<_> = (0..source.arrays.len()).map(ArrayId).filter(is_reshaped).collect();
    let mut profiles = Profiles::of(source);
    for first in 0..LENGTHS.len() {
        let shape: Vec<_> = LENGTHS.into_iter().cycle().skip(first).take(profiles.sizes.list.len()).collect();
        let params = profiles.sizes.params(&shape);
        profiles.resize(&params);
        let is_small = source.statement_ids().map(|id| profiles[id].instances).sum::<f64>() <= MOST_INSTANCES;
        let applies = [source, &program.scop].iter().all(|scop| scop.context.holds(&values(&[], &params)));
        if !is_small || !applies || first > 0 && shape.is_empty() {
            continue;
        }
        let fresh = |scop| Interpreter { flat: reshaped.clone(), ..Interpreter::new(scop, &params, 0) };
        let instances = instances(source, &params)?;
        let run = |mut interpreter| {
            instances.iter().for_each(|instance| Interpreter::execute(&mut interpreter, instance));
            interpreter
        };
        let (before, mut after) = (run(fresh(source)), fresh(&program.scop));
        run_plan(program, &mut after);
        // No correct program has sizes at which it uses a temporary before it writes it.
        let is_defined =
            || (1..4).all(|litter| run(Interpreter { litter, ..fresh(source) }).effects() == before.effects());
        // The guard turns away sizes at which the rows of a written array overlap.
        let has_rows_apart = || {
            let (mut cells, written) = run(Interpreter::new(source, &params, 0)).footprint();
            cells.retain(|cell| written.iter().any(|other| other.array == cell.array));
            cells.len() == cells.into_iter().map(|cell| before.located(cell)).collect::<BTreeSet<_>>().len()
        };
        if before.effects() != after.effects() && is_defined() && has_rows_apart() {
            return Ok(Some(params));
        }
    }
    Ok(None)
}
