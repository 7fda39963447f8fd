//! A short campaign, and proof that the fuzzer finds and shrinks the faults that it is meant to.

use anyhow::Result;
use tessel_fuzz::campaign::Campaign;
use tessel_fuzz::judge::{Fault, Judge};
use tessel_fuzz::setup::Setup;
use tessel_fuzz::shrink::{Case, shrink};
use tessel_fuzz::{c, generate};
use tessel_harness::{Compiler, Target, repository, sources_in};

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

/// Each file in `regressions` is a reproducer's `kernel.c`, with a comment on the fault after its first line.
#[test]
fn earlier_finds_stay_mended() -> Result<()> {
    let (judge, mut failed) = (Judge::new()?, Vec::new());
    for file in sources_in(&repository("tests/fuzz/regressions"))? {
        let text = std::fs::read_to_string(&file)?;
        let setup: Setup = text.lines().next().unwrap_or_default().trim_start_matches("//").parse()?;
        let name = tessel_harness::stem(&file).into();
        let verdict = judge.verdicts(&[c::Source { name, text }], &setup)?.remove(0);
        if verdict.fault.is_some() || verdict.counts.fast == 0 {
            failed.push((file, verdict));
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    Ok(())
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert_eq!(c::source(&generate::program(7)), c::source(&generate::program(7)));
    assert_ne!(generate::program(0).body, generate::program(15).body);
}

#[test]
fn reordered_arithmetic_is_found() -> Result<()> {
    let programs: Vec<_> = (0..8).map(|seed| c::source(&generate::program(seed))).collect();
    let careless = Compiler::new(1, Target::Native).flags(["-ffast-math"]);
    let verdicts = Judge::new()?.compare(&programs, &setup(), &careless)?;
    assert!(verdicts.iter().any(|verdict| matches!(verdict.fault, Some((Fault::Wrong, _)))));
    Ok(())
}

#[test]
fn a_failure_shrinks_to_what_causes_it() -> Result<()> {
    let takes_a_root = |case: &Case| c::source(&case.program).text.contains("sqrt");
    let mut cases = (0..).map(|seed| Case { program: generate::program(seed), setup: setup() });
    let large = cases.find(|case| case.program.statements().len() > 8 && takes_a_root(case)).expect("some seed");
    let small = shrink(large, |case| Ok(takes_a_root(case)))?.program;
    assert!(small.statements().len() <= 3, "{}", c::source(&small).text);
    assert_eq!(small.calls.len(), 1);
    Ok(())
}
