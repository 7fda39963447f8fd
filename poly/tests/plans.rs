//! Plans, run step by step, against their models, run in the original order.

mod support;

use fastrand::Rng;
use tessel_poly::Error;
use tessel_poly::interpret::{self, Interpreter, values};
use tessel_poly::machine::{Machine, Options};
use tessel_poly::model::Scop;
use tessel_poly::normalize::normalize;
use tessel_poly::plan::{Plan, plan};

/// A small machine and tiny tiles, so that small sizes have full and partial tiles.
fn forced_plan(scop: &Scop, rng: &mut Rng) -> Result<Plan, Error> {
    let machine =
        Machine { vector_bytes: 16 << rng.usize(..2), vector_registers: 8 << rng.usize(..2), ..Machine::default() };
    let tile_size = [None, Some(3), Some(4), Some(8)][rng.usize(..4)];
    plan(scop, &machine, &Options { force: true, parallel: rng.usize(..4) == 0, tile_size, ..Options::default() })
}

/// Compares at sizes up to `largest`, and says how many times a register tile ran.
fn compare(scop: &Scop, plan: &Plan, rng: &mut Rng, largest: i64) -> usize {
    let mut tile_runs = 0;
    for sizes in [1..=3, 1..=largest, largest - 3..=largest] {
        let params: Vec<_> = scop.params.iter().map(|_| rng.i64(sizes.clone())).collect();
        if !scop.context.holds(&values(&[], &params)) {
            continue;
        }
        let (mut before, mut after) = (Interpreter::new(scop, &params, 0), Interpreter::new(&plan.scop, &params, 0));
        interpret::instances(scop, &params).unwrap().iter().for_each(|instance| before.execute(instance));
        let describe = || format!("at {params:?}:\n{scop}\n{}\n{plan}", plan.printed_schedule());
        let run = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| interpret::run_plan(plan, &mut after)));
        tile_runs += run.unwrap_or_else(|_| panic!("the plan faults {}", describe()));
        assert!(before.effects() == after.effects(), "the results differ {}", describe());
        let (old, new) = (before.footprint(), after.footprint());
        assert!(new.0.is_subset(&old.0) && new.1.is_subset(&old.1), "new cells are touched {}", describe());
    }
    tile_runs
}

#[test]
fn the_plans_of_textbook_kernels_keep_their_results() {
    let mut paths: Vec<_> = std::fs::read_dir("tests/models").unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut untiled = Vec::new();
    for (seed, path) in support::seeds(1).flat_map(|seed| paths.iter().map(move |path| (seed, path))) {
        println!("seed {seed}, {path:?}");
        let (scop, mut rng): (Scop, _) =
            (std::fs::read_to_string(path).unwrap().parse().unwrap(), Rng::with_seed(seed));
        let plan = forced_plan(&scop, &mut rng).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        if compare(&scop, &plan, &mut rng, 18) == 0 {
            untiled.push(path);
        }
    }
    assert!(2 * untiled.len() < paths.len() * support::seeds(1).count(), "no register tile ran in {untiled:?}");
}

#[test]
fn the_plans_of_random_models_keep_their_results() {
    let mut tiled = 0;
    for seed in support::seeds(30) {
        let (source, mut rng) = (support::random::scop(seed, seed % 4 == 0), Rng::with_seed(seed));
        let normal = normalize(source.clone()).unwrap();
        println!("seed {seed}\n{normal}");
        match forced_plan(&normal, &mut rng) {
            Ok(plan) => tiled += usize::from(compare(&source, &plan, &mut rng, 12) > 0),
            Err(Error::Budget | Error::Limit { .. }) => {}
            Err(error) => panic!("{error}\n{source}"),
        }
    }
    assert!(5 * tiled > support::seeds(30).count(), "a register tile ran in only {tiled} plans");
}
