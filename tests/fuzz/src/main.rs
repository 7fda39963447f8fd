use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use tessel_fuzz::campaign::{BATCH, Campaign, Totals};
use tessel_fuzz::kinds::KINDS;
use tessel_fuzz::setup::Setup;
use tessel_fuzz::{c, generate, judge};

/// Compares generated C kernels with and without the plugin ($TESSEL_PLUGIN, or the one beside this program).
#[derive(Parser)]
struct Arguments {
    /// The first seed. A seed always gives the same program, compiler flags and options.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The seed to stop before.
    #[arg(long, default_value_t = 10_000)]
    to: u64,
    /// Run only the programs of this kind.
    #[arg(long, value_parser = PossibleValuesParser::new(BTreeSet::from(KINDS.map(|kind| kind.0))))]
    kind: Option<String>,
    /// How many compilers run at once.
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// How many failures to shrink. Later ones are saved as they are.
    #[arg(long, default_value_t = 5)]
    shrink: usize,
    /// Where reproducers go.
    #[arg(long, default_value = "target/fuzz")]
    output: PathBuf,
    /// Only write the program of this seed, as a reproducer.
    #[arg(long, value_name = "SEED")]
    save: Option<u64>,
}

fn main() -> Result<ExitCode> {
    let Arguments { from, to, kind, jobs, shrink, output, save } = Arguments::parse();
    if let Some(seed) = save {
        let program = generate::program(seed);
        let folder = output.join(program.name());
        judge::save_reproducer(&c::source(&program), &Setup::random(seed / BATCH), &folder)?;
        println!("{}", folder.display());
        return Ok(ExitCode::SUCCESS);
    }
    anyhow::ensure!(from < to, "there are no seeds from {from} to {to}");
    let totals = Campaign { seeds: from..to, jobs: jobs.get(), kind, shrink_limit: shrink, output }.run()?;
    summarize(&totals);
    Ok(if totals.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn summarize(totals: &Totals) {
    println!("{:<14} {:>8} {:>9}", "kind", "programs", "fast path");
    for (kind, (programs, fast)) in &totals.kinds {
        println!("{kind:<14} {programs:>8} {fast:>9}");
    }
    let mut reasons: Vec<_> = totals.reasons.iter().collect();
    reasons.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
    for (reason, (count, seed)) in reasons.into_iter().take(20) {
        println!("{count:>6} without a fast path, as seed {seed}: {reason}");
    }
    println!("{totals}");
}
