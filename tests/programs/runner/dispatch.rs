//! Portable binaries: one executable prints the baseline's bits on every CPU, in the widest version that each can run.

use crate::{Built, program};
use anyhow::Result;
use std::process::Command;
use tessel_harness::{Compiler, Counts, Target, run};

/// CPUs that qemu emulates, and whether the version for AVX2 may run on each.
const CPUS: [(&str, bool); 5] =
    [("qemu64", false), ("SandyBridge", false), ("Haswell", true), ("Haswell,-xsave", false), ("Haswell,-bmi2", false)];

/// The later `-march` wins.
fn portable(level: u8, flags: &[&str]) -> Compiler {
    Compiler::new(level, Target::Native).flags(["-march=x86-64"]).flags(flags)
}

/// The emulator's log tells which functions ran.
fn runs_the_widest_version(flags: &[&str], options: &[&str]) -> Result<()> {
    let main = program("runtime/early.c");
    let (compiler, source) = (portable(3, flags).flags([main.display()]), program("runtime/product.c"));
    let plain = Built::new(&compiler, &source)?;
    let built = Built::with_tessel(&compiler.tessel(["-tessel-only=^product$"]), options, &source)?;
    assert!(
        built.remarks.iter().any(|remark| remark.message.contains("AVX2, and again for AVX-512")),
        "{:?}",
        built.remarks
    );
    assert_eq!(Counts::at(3, &built.prints_as(&plain, &[])?).fast, 2);

    let want = plain.run(&[], 1)?.stdout;
    for (cpu, is_wide) in CPUS {
        let mut qemu = Command::new("qemu-x86_64");
        let got = run(qemu.args(["-cpu", cpu, "-d", "in_asm"]).arg(built.folder.path().join("out")), 60)?.success()?;
        assert_eq!(got.stdout, want, "on {cpu}");
        assert_eq!(got.stderr.contains("IN: product.tessel\n"), !is_wide, "on {cpu}");
        assert_eq!(got.stderr.contains("IN: product.tessel.avx2"), is_wide, "on {cpu}");
    }
    Ok(())
}

#[test]
fn in_a_static_build() -> Result<()> {
    runs_the_widest_version(&["-static"], &[])
}

#[test]
fn without_allocation_and_with_free_contraction() -> Result<()> {
    runs_the_widest_version(&["-static", "-ffp-contract=fast"], &["-tessel-no-alloc"])
}
