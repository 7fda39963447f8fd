//! A short campaign, and proof that the fuzzer finds and shrinks the faults that it is meant to.

use anyhow::Result;
use tessel_fuzz::campaign::Campaign;
use tessel_fuzz::judge::{Fault, Judge};
use tessel_fuzz::setup::Setup;
use tessel_fuzz::shrink::{Case, shrink};
use tessel_fuzz::{c, generate};
use tessel_harness::{Compiler, Target, repository};

fn setup() -> Setup {
    Setup { level: 1, target: Target::Native, flags: Vec::new(), options: Vec::new(), threads: 1 }
}

#[test]
fn a_short_campaign_finds_nothing_and_runs_fast_paths() -> Result<()> {
    let output = repository("target/fuzz");
    let totals = Campaign { seeds: 0..48, jobs: 2, kind: None, shrink_limit: 0, output }.run()?;
    assert_eq!(totals.failures, []);
    assert!(totals.fast_share() >= 60.0, "{totals}");
    Ok(())
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert_eq!(c::source(&generate::program(7)), c::source(&generate::program(7)));
    assert_ne!(generate::program(0).body, generate::program(15).body);
}

#[test]
fn reordered_arithmetic_is_found() -> Result<()> {
    let programs: Vec<_> = (0..8).map(generate::program).collect();
    let careless = Compiler::new(1, Target::Native).flags(["-ffast-math"]);
    let verdicts = Judge::new()?.compare(&programs, &setup(), &careless)?;
    assert!(verdicts.iter().any(|verdict| matches!(verdict.fault, Some((Fault::Wrong, _)))));
    Ok(())
}

#[test]
fn a_failure_shrinks_to_what_causes_it() -> Result<()> {
    let takes_a_root = |case: &Case| c::source(&case.program).contains("sqrt");
    let mut cases = (0..).map(|seed| Case { program: generate::program(seed), setup: setup() });
    let large = cases.find(|case| case.program.statements().len() > 8 && takes_a_root(case)).expect("some seed");
    let small = shrink(large, |case| Ok(takes_a_root(case)))?.program;
    assert!(small.statements().len() <= 3, "{}", c::source(&small));
    assert_eq!(small.calls.len(), 1);
    Ok(())
}
