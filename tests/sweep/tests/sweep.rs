//! The sweep's cases cover what they should, and its machinery works. Nothing here depends on a measured time.

use anyhow::Result;
use std::collections::BTreeSet;
use tessel_fuzz::kinds::{KINDS, named};
use tessel_fuzz::program::{Data, Language, Program};
use tessel_harness::{Target, run};
use tessel_sweep::case::{Case, Path};
use tessel_sweep::cases::{program, setup};
use tessel_sweep::loss::Loss;
use tessel_sweep::measure::{Extras, Meter};
use tessel_sweep::summary::{Summary, Totals};

/// A product of tables of rows, with one call for each of the sides.
fn product(sides: &[i64]) -> Program {
    let is_ordinary = |program: &Program| program.style.constant_sizes == [false; 6] && program.statements().len() == 4;
    let mut programs = (0..).map(|seed| program(seed, Language::C, named("row_table")));
    let mut product =
        programs.find(|program| is_ordinary(program) && program.arrays[0].element.is_float()).expect("some seed");
    product.calls.truncate(sides.len());
    product.calls.iter_mut().zip(sides).for_each(|(call, &side)| call.sizes = [side; 6]);
    product
}

#[test]
fn cases_span_kinds_shapes_and_data() {
    let programs: Vec<_> = (0..2 * KINDS.len() as u64).map(|seed| program(seed, Language::C, None)).collect();
    assert_eq!(programs.iter().map(|program| program.kind).collect::<BTreeSet<_>>().len(), KINDS.len());
    assert!(programs.iter().any(|program| program.style.is_constant()));
    let calls: Vec<_> = programs.iter().flat_map(|program| &program.calls).collect();
    assert!(calls.iter().any(|call| call.sizes[0] == 1 && call.sizes[1] > 1000));
    assert!(calls.iter().any(|call| call.sizes[0] > 1000 && call.sizes[0] == call.sizes[1]));
    assert!(calls.iter().any(|call| call.sizes[..2] == [256, 256]));
    assert!(calls.iter().any(|call| call.data == Data::Taken(1)));
    assert!(calls.iter().any(|call| call.misalignment == Some(4)));
}

#[test]
fn each_case_tells_its_path_and_a_small_one_gets_a_forced_plan() -> Result<()> {
    let cases = Meter::new()?
        .measure(
            &[product(&[2, 400])],
            &setup(0, Language::C, Target::Native),
            Extras { estimates: true, forced: true },
        )?
        .remove(0);
    assert_eq!(cases.iter().map(|case| case.path).collect::<Vec<_>>(), [Path::Fallback, Path::Fast]);
    assert!(cases.iter().all(|case| case.gain.is_some_and(|gain| gain > 0.0)), "{cases:?}");
    assert_eq!(cases.iter().map(|case| case.forced.is_some()).collect::<Vec<_>>(), [true, false]);
    assert!(cases[1].expected.is_some_and(|gain| gain > 1.0), "{cases:?}");
    Ok(())
}

#[test]
fn a_saved_loss_runs_alone() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let place = folder.path().join("a loss");
    Loss { program: product(&[30]), setup: setup(0, Language::C, Target::Native), gain: 0.5 }.save(&place)?;
    let printed = run(std::process::Command::new("sh").arg(place.join("run.sh")), 60)?.success()?.stdout;
    assert_eq!(printed.lines().filter(|line| line.starts_with("./tessel")).count(), 4, "{printed}");
    Ok(())
}

#[test]
fn totals_count_losses_and_good_estimates() {
    let left_alone = Case::new(&product(&[9]), 0, &setup(0, Language::C, Target::Native));
    let fast = |gain, expected| Case { path: Path::Fast, gain: Some(gain), expected, ..left_alone.clone() };
    let cases = [fast(0.5, Some(1.5)), fast(0.92, None), fast(2.0, Some(3.9)), left_alone.clone()];
    let totals = Summary(&cases).totals();
    let wanted = Totals {
        cases: 4,
        fast: 3,
        fallbacks: 0,
        suspects: 2,
        losses: 1,
        worst: 0.5,
        estimates: 2,
        good_estimates: 1,
        ..totals
    };
    assert_eq!(totals, wanted);
    assert!(!totals.is_never_slower());
    assert!(Summary(&cases[2..]).totals().is_never_slower());
}
