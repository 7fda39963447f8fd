//! Prints what the plugin adds to the time and the memory of compiles.

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};
use tessel_harness::{Compiler, Finished, Target, repository, sources_in, stem};

/// Compiles each file at -O3 with and without the plugin, in turn, and takes the best processor time of each.
#[derive(Parser)]
struct Arguments {
    /// The stress programs, if none are given.
    files: Vec<PathBuf>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Further arguments for the compiler.
    #[arg(last = true)]
    flags: Vec<String>,
}

fn main() -> Result<()> {
    let Arguments { files, repeat, flags } = Arguments::parse();
    let plain = Compiler::new(3, Target::Native).flags(["-c", "-w"]).flags(flags);
    let mut cases = Vec::new();
    for file in if files.is_empty() { sources_in(&repository("tests/programs/stress"))? } else { files } {
        let file = std::path::absolute(file)?;
        cases.push((stem(&file).to_owned(), plain.clone(), file.clone()));
        if std::fs::read_to_string(&file).is_ok_and(|text| text.contains("TENFOLD")) {
            cases.push((format!("{}, tenfold", stem(&file)), plain.flags(["-DTENFOLD"]), file));
        }
    }
    println!("| file | plain, s | added, s | plain, MB | added, MB |\n| --- | ---: | ---: | ---: | ---: |");
    let (mut total, mut total_added) = (0.0, 0.0);
    for (name, compiler, file) in cases {
        let [without, with] = best_compiles(&compiler, &file, repeat)?;
        let (added, megabytes) = (with.seconds - without.seconds, without.peak_megabytes);
        let added_megabytes = with.peak_megabytes.saturating_sub(megabytes);
        println!("| {name} | {:.2} | {added:.2} | {megabytes} | {added_megabytes} |", without.seconds);
        (total, total_added) = (total + without.seconds, total_added + added);
    }
    println!("\nThe plugin adds {:.1}% to {total:.1} s.", 100.0 * total_added / total);
    Ok(())
}

/// Without the plugin, and with it.
fn best_compiles(plain: &Compiler, file: &Path, repeat: u32) -> Result<[Finished; 2]> {
    let folder = tempfile::tempdir()?;
    let (compilers, object) = ([plain.clone(), plain.tessel([""; 0])], folder.path().join("out.o"));
    let mut best = [compilers[0].build(file, &object)?, compilers[1].build(file, &object)?];
    for at in (1..repeat).flat_map(|_| [0, 1]) {
        best[at].seconds = best[at].seconds.min(compilers[at].build(file, &object)?.seconds);
    }
    Ok(best)
}
