//! The vector routines for `expf` and `logf`, on a sample of the floats. `make every-float` takes them all.

use crate::{Built, program};
use anyhow::{Context, Result};
use tessel_harness::{Compiler, Target};

fn build(target: Target, flags: &[&str]) -> Result<Built> {
    let compiler = Compiler::new(2, target).flags(flags).flags(["-Wl,--wrap=expf,--wrap=logf"]);
    let options = ["-tessel-force", "-tessel-only=^(exponentials|logarithms)$"];
    Built::with_tessel(&compiler, &options, &program("runtime/every_float.c"))
}

/// For each function, the percentage of ordinary operands that went to libm. The program fails if a result is wrong.
fn calls(built: &Built, arguments: &[&str]) -> Result<Vec<f64>> {
    let percentage = |line: &str| Ok(line.rsplit('=').next().context("a field")?.trim_end_matches('%').parse()?);
    built.run(arguments, 1)?.stdout.lines().map(percentage).collect()
}

#[test]
fn few_lanes_call_libm_and_all_have_its_bits() -> Result<()> {
    let without_errno = calls(&build(Target::Avx2, &["-fno-math-errno"])?, &["8191"])?;
    assert!(matches!(without_errno[..], [0.0..1.0, 0.0..2.0]), "{without_errno:?}");
    // Calls of `logf` that may set `errno` keep their order, and so stay scalar.
    for target in [Target::Native, Target::AArch64] {
        let calls = calls(&build(target, &[])?, &["8191"])?;
        assert!(matches!(calls[..], [0.0..1.0, _]), "{target:?}: {calls:?}");
    }
    Ok(())
}

#[test]
fn all_lanes_call_another_libm_and_in_another_rounding_mode() -> Result<()> {
    let built = build(Target::Avx2, &["-fno-math-errno"])?;
    for setting in ["other-libm", "upward"] {
        let calls = calls(&built, &["8191", setting])?;
        assert!(matches!(calls[..], [100.0..101.0, 100.0..101.0]), "{setting}: {calls:?}");
    }
    Ok(())
}
