//! A short campaign, and proof that the fuzzer finds and shrinks the faults that it is meant to.

use anyhow::Result;
use tessel_fuzz::campaign::{BATCH, Campaign};
use tessel_fuzz::generate::program;
use tessel_fuzz::judge::{Fault, Judge};
use tessel_fuzz::kinds;
use tessel_fuzz::program::{Language, Program};
use tessel_fuzz::setup::Setup;
use tessel_fuzz::shrink::shrink;
use tessel_fuzz::source::Source;
use tessel_harness::{Target, repository, sources_in};

fn setup() -> Setup {
    Setup { level: 1, target: Target::Native, flags: Vec::new(), options: Vec::new(), threads: 1 }
}

#[test]
fn a_short_campaign_finds_nothing_and_runs_fast_paths_in_each_language() -> Result<()> {
    let (output, ignored) = (repository("target/fuzz"), vec![Fault::Slow]);
    let campaign = Campaign {
        seeds: 0..4 * BATCH,
        jobs: 2,
        kind: None,
        language: None,
        is_usual: false,
        ignored,
        shrink_limit: 0,
        output,
    };
    let totals = campaign.run()?;
    assert_eq!(totals.failures, []);
    assert!(totals.fast_share() >= 50.0, "{totals}");
    assert_eq!(totals.languages.values().filter(|(_, fast)| *fast > 0).count(), 3, "{totals:?}");
    Ok(())
}

/// Each file in `regressions` is a reproducer's kernel, with a comment on the fault after its first line.
#[test]
fn earlier_finds_stay_mended() -> Result<()> {
    let (judge, mut failed) = (Judge::new(&[Fault::Slow])?, Vec::new());
    for file in sources_in(&repository("tests/fuzz/regressions"))? {
        let source = Source::read(&file)?;
        let first_line = source.text.lines().next().unwrap_or_default();
        let setup: Setup = first_line.trim_start_matches(source.language.comment()).parse()?;
        let verdict = judge.verdicts(&source, &setup)?.remove(0);
        if verdict.fault.is_some() || verdict.counts.fast == 0 {
            failed.push((file, verdict.fault, verdict.counts));
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    Ok(())
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert_eq!(program(7, Language::C, None), program(7, Language::C, None));
    assert_ne!(program(0, Language::C, None).body, program(15, Language::C, None).body);
}

/// Each kernel has one fault when it is built with `FAULTY`.
#[test]
fn each_fault_of_a_run_is_told_from_the_others() -> Result<()> {
    let faults = [
        ("", None),
        ("*a = 2", Some(Fault::Bits)),
        ("errno = ERANGE", Some(Fault::Errno)),
        ("zero = alpha / zero, zero = 0", Some(Fault::Trap)),
        ("sink = a[1 << 12]", Some(Fault::Signal)),
        ("block = malloc(1)", Some(Fault::Heap)),
    ];
    let mut text =
        String::from("#include <errno.h>\n#include <stdlib.h>\nvolatile double sink, zero;\nvoid *volatile block;\n");
    for (at, (statement, _)) in faults.iter().enumerate() {
        text += &format!(
            "void k{at}_entry(long *values, double **arrays, double alpha) {{\n  double *a = arrays[0];\n\
             #ifdef FAULTY\n  {statement};\n#endif\n}}\n\
             // @program k{at} 0 1\n// @call 2 0 -1 1.3  0  8 1 1 0 0 1 1 1 0 0 0 100\n"
        );
    }
    let faulty = setup().plain().flags(["-DFAULTY"]);
    let verdicts = Judge::new(&[Fault::Slow])?.compare(&Source { language: Language::C, text }, &setup(), &faulty)?;
    let found: Vec<_> = verdicts.iter().map(|verdict| verdict.fault.as_ref().map(|(fault, _)| *fault)).collect();
    assert_eq!(found, faults.map(|(_, fault)| fault));
    Ok(())
}

#[test]
fn reordered_arithmetic_is_found() -> Result<()> {
    let programs: Vec<_> = (0..8).map(|seed| program(seed, Language::C, kinds::named("matvec"))).collect();
    let careless = setup().plain().flags(["-O2", "-ffast-math"]);
    let verdicts = Judge::new(&[Fault::Slow])?.compare(&Source::of(&programs), &setup(), &careless)?;
    assert!(verdicts.iter().any(|verdict| matches!(verdict.fault, Some((Fault::Bits, _)))));
    Ok(())
}

#[test]
fn a_failure_shrinks_to_what_causes_it() -> Result<()> {
    let text = |program: &Program| Source::of(std::slice::from_ref(program)).text;
    let takes_a_root = |program: &Program| text(program).contains("sqrt");
    let mut programs = (0..).map(|seed| program(seed, Language::C, None));
    let large = programs.find(|program| program.statements().len() > 8 && takes_a_root(program)).expect("some seed");
    let small = shrink(large, |program| Ok(takes_a_root(program)))?;
    assert!(small.statements().len() <= 3, "{}", text(&small));
    assert_eq!(small.calls.len(), 1);
    Ok(())
}
