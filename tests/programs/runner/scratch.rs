//! Scratch memory where `malloc` would not do: in handlers, after `fork`, on many threads, with no C library.

use crate::{Built, program};
use anyhow::{Result, ensure};
use std::process::Command;
use tessel_harness::{Compiler, Counts, Target, plugin, run};

const NO_ALLOC: &[&str] = &["-tessel-no-alloc"];

/// Builds `runtime/MAIN.c` with the product, which alone is optimized.
fn build(main: &str, options: &[&str]) -> Result<Built> {
    let main = program(&format!("runtime/{main}.c"));
    let compiler = Compiler::new(2, Target::Native).flags([main.display()]).flags(["-pthread"]);
    Built::with_tessel(&compiler.tessel(["-tessel-only=^product$"]), options, &program("runtime/product.c"))
}

/// Gives the counts of the product.
fn prints(built: &Built, arguments: &[&str], right: &str) -> Result<Counts> {
    let got = built.run(arguments, 1)?;
    ensure!(got.stdout == right, "it printed {:?}, not {right:?}", got.stdout);
    Ok(Counts::at(3, &got.stderr))
}

#[test]
fn a_failed_mapping_takes_the_fallback_and_keeps_errno() -> Result<()> {
    let counts = prints(&build("no_memory", &[])?, &[], "1 1 1\n")?;
    assert_eq!(counts, Counts { fast: 1, memory: 1, ..Counts::default() });
    Ok(())
}

#[test]
fn a_handler_may_nest_fork_and_jump() -> Result<()> {
    let (usual, no_alloc) = (build("interrupted", &[])?, build("interrupted", NO_ALLOC)?);
    for (built, size) in [(&usual, "100"), (&usual, "400"), (&no_alloc, "100")] {
        // Two that are interrupted, the one in the first handler, and the one after the jumps.
        assert_eq!(prints(built, &[size], "2 2 1\n")?, Counts { fast: 4, ..Counts::default() }, "at {size}");
    }
    Ok(())
}

#[test]
fn threads_on_small_stacks_share_no_block() -> Result<()> {
    assert_eq!(prints(&build("crowd", &[])?, &[], "72\n")?, Counts { fast: 72, ..Counts::default() });
    let counts = prints(&build("crowd", NO_ALLOC)?, &[], "72\n")?;
    assert!(counts.fast >= 8 && counts.fast + counts.memory == 72, "{counts:?}");
    Ok(())
}

#[test]
fn no_alloc_runs_large_products_fast() -> Result<()> {
    assert_eq!(prints(&build("no_memory", NO_ALLOC)?, &[], "1 1 1\n")?, Counts { fast: 2, ..Counts::default() });
    Ok(())
}

#[test]
fn an_unloaded_library_leaves_no_pages() -> Result<()> {
    let compiler = Compiler::new(2, Target::Native);
    let library = Built::with_tessel(&compiler.flags(["-shared", "-fPIC"]), &[], &program("runtime/product.c"))?;
    let (loader, path) = (Built::new(&compiler, &program("runtime/unloaded.c"))?, library.folder.path().join("out"));
    assert_eq!(prints(&loader, &[&path.to_string_lossy()], "8 right, 0 pages more\n")?.fast, 8);
    Ok(())
}

#[test]
fn a_trap_that_is_switched_on_takes_the_fallback() -> Result<()> {
    let counts = prints(&build("traps", &[])?, &[], "1 1\n")?;
    assert_eq!(counts, Counts { fast: 1, parameters: 1, ..Counts::default() });
    Ok(())
}

/// There is no library to print counts with, so the emulator's log shows what ran.
#[test]
fn each_source_of_scratch_works_without_a_c_library() -> Result<()> {
    let targets = [
        ("x86_64", "x86_64-linux-gnu", true),
        ("aarch64", "aarch64-linux-gnu", true),
        ("riscv64", "riscv64-linux-gnu -mno-relax", true),
        ("i386", "i686-linux-gnu -msse2 -mfpmath=sse -ffreestanding", false),
        ("aarch64", "aarch64-none-elf", false),
    ];
    for (emulator, target, maps) in targets {
        let folder = tempfile::tempdir()?;
        let mut clang = Command::new("clang-22");
        clang.args(format!("-O2 -static -nostdlib -fuse-ld=lld -o out --target={target}").split(' '));
        clang.arg(format!("-fpass-plugin={}", plugin()?.display()));
        // With such caches the larger product has panels that outgrow the reserve on every target.
        clang.args(
            ["-tessel-force", "-tessel-only=^product$", "-tessel-l1=64K", "-tessel-l2=2M"]
                .map(|flag| ["-mllvm", flag])
                .concat(),
        );
        clang.args(["runtime/bare.c", "runtime/product.c"].map(program));
        run(clang.current_dir(folder.path()), 60)?.success()?;

        let mut qemu = Command::new(format!("qemu-{emulator}"));
        let log = run(qemu.args(["-strace", "-d", "in_asm", "out"]).current_dir(folder.path()), 60)?.success()?.stderr;
        assert!(log.contains("IN: product.tessel"), "the new code did not run for {target}");
        assert_eq!(log.contains("mmap("), maps, "for {target}");
    }
    Ok(())
}
