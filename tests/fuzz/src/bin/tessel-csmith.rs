//! Compares csmith's programs under -tessel-force with their plain builds. They are rich in odd control flow.

use anyhow::{Result, ensure};
use clap::Parser;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use tessel_harness::{Compiler, Counts, Target, remarks, run};

/// Small programs with many loops over arrays. Volatile accesses would keep the plugin out of most nests.
const CSMITH_OPTIONS: &str = "--max-funcs 3 --max-block-depth 4 --max-expr-complexity 5 --no-volatiles --no-argc";

#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The seed to stop before.
    #[arg(long, default_value_t = 1000)]
    to: u64,
    /// Where failing programs go.
    #[arg(long, default_value = "target/fuzz")]
    output: PathBuf,
}

enum Outcome {
    Same(Counts),
    /// csmith does not promise that a program ends.
    Endless,
}

fn main() -> Result<ExitCode> {
    let Arguments { from, to, output } = Arguments::parse();
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("program.c");
    tessel_harness::plugin()?;
    let (mut same, mut fast, mut endless, mut failures) = (0, 0, 0, 0);
    for seed in from..to {
        let mut csmith = Command::new("csmith");
        csmith.args(CSMITH_OPTIONS.split(' ')).args(["--seed", &seed.to_string()]).current_dir(folder.path());
        fs::write(&source, run(&mut csmith, 60)?.success()?.stdout)?;
        match compare(&source, 2 + (seed % 2) as u8) {
            Ok(Outcome::Same(counts)) => (same, fast) = (same + 1, fast + u64::from(counts.fast > 0)),
            Ok(Outcome::Endless) => endless += 1,
            Err(error) => {
                failures += 1;
                let saved = output.join(format!("csmith{seed}.c"));
                fs::create_dir_all(&output).and_then(|()| fs::copy(&source, &saved))?;
                println!("FAILED {}: {error:#}", saved.display());
            }
        }
        if (seed + 1) % 20 == 0 || seed + 1 == to {
            let totals = format!("{same} the same, fast path in {fast}, {endless} endless, {failures} failures");
            eprintln!("{totals}; resume with --from {}", seed + 1);
        }
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compare(source: &Path, level: u8) -> Result<Outcome> {
    let executable = source.with_extension("");
    let compiler = |level| Compiler::new(level, Target::Native).flags(["-w", "-I/usr/include/csmith", "-fuse-ld=lld"]);
    let forced = compiler(level).flags(["-Rpass-missed=tessel"]).tessel(["-tessel-force", "-tessel-count"]);
    compiler(0).build(source, &executable)?;
    let want = run(&mut Command::new(&executable), 1)?;
    let remarks = remarks(&forced.build(source, &executable)?.stderr);
    let fault = remarks.iter().find(|remark| remark.is_internal_error());
    ensure!(fault.is_none(), "at -O{level}: {fault:?}");
    if !want.status.success() {
        return Ok(Outcome::Endless);
    }
    let got = run(&mut Command::new(&executable), 10)?.success()?;
    ensure!(got.stdout == want.stdout, "at -O{level} the checksum differs");
    Ok(Outcome::Same(Counts::of("", &got.stderr)))
}
