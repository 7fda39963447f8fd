//! The same four kernels on each target, and on several threads.

use crate::{Built, program};
use anyhow::{Result, ensure};
use tessel_harness::{Compiler, Target};

const KERNELS: usize = 4;

/// Builds `runtime/MAIN.c` with the kernels, plain and forced.
fn build(main: &str, target: Target, flags: &[&str], options: &[&str]) -> Result<(Built, Built)> {
    let main = program(&format!("runtime/{main}.c"));
    let compiler = |level| Compiler::new(level, target).flags([main.display()]).flags(flags);
    let kernels = program("runtime/kernels.c");
    let forced = compiler(2).tessel(["-tessel-force"]);
    Ok((Built::new(&compiler(2), &kernels)?, Built::with_tessel(&forced, options, &kernels)?))
}

fn all_kernels_run_fast(main: &str, target: Target, flags: &[&str], options: &[&str]) -> Result<()> {
    let (plain, forced) = build(main, target, flags, options)?;
    forced.ran_as_marked(&forced.prints_as(&plain, &[])?).map(drop)
}

/// The kernels as an object file, whose IR has passed LLVM's verifier.
fn object(compiler: &Compiler) -> Result<Built> {
    let compiler = compiler.flags(["-c", "-Rpass=tessel"]).tessel(["-tessel-force"]);
    let built = Built::new(&compiler, &program("runtime/kernels.c"))?;
    ensure!(built.remarks.len() >= KERNELS, "only these were transformed: {:#?}", built.remarks);
    Ok(built)
}

#[test]
fn sse2() -> Result<()> {
    all_kernels_run_fast("once", Target::Sse2, &[], &[])
}

#[test]
fn avx2() -> Result<()> {
    all_kernels_run_fast("once", Target::Avx2, &[], &[])
}

/// With contraction, LLVM's vectorizer splits the multiply-adds of `row_sums` in some iterations, and it is left alone.
#[test]
fn aarch64() -> Result<()> {
    all_kernels_run_fast("once", Target::AArch64, &["-ffp-contract=off"], &[])
}

#[test]
fn avx512_and_32_bit_code_is_valid() -> Result<()> {
    for (target, vector) in [(Target::Avx512, "<8 x double>"), (Target::I686, "<2 x double>")] {
        let compiler = Compiler::new(2, target).flags(["-fno-vectorize", "-fno-slp-vectorize"]);
        let ir = String::from_utf8(object(&compiler.flags(["-S", "-emit-llvm"]))?.bytes()?)?;
        assert!(ir.contains(vector), "no {vector} for {target:?}");
        object(&compiler)?;
    }
    Ok(())
}

#[test]
fn generated_code_is_reentrant() -> Result<()> {
    all_kernels_run_fast("threads", Target::Native, &["-pthread"], &[])
}

#[test]
fn any_number_of_threads_gives_the_same_bits() -> Result<()> {
    let (plain, forced) = build("once", Target::Native, &["-fopenmp"], &["-tessel-parallel"])?;
    assert!(String::from_utf8_lossy(&forced.bytes()?).contains("__kmpc_fork_call"), "nothing runs on threads");
    let want = plain.run(&[], 1)?.stdout;
    for threads in [1, 2, 5, 16] {
        let got = forced.run(&[], threads)?;
        assert_eq!(got.stdout, want, "on {threads} threads");
        forced.ran_as_marked(&got.stderr)?;
    }
    Ok(())
}

#[test]
fn threads_work_inside_a_parallel_region() -> Result<()> {
    all_kernels_run_fast("parallel_region", Target::Native, &["-fopenmp"], &["-tessel-parallel"])
}
