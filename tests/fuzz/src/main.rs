use anyhow::Result;
use clap::Parser;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use tessel_fuzz::campaign::{Campaign, Totals};
use tessel_fuzz::judge::{Fault, Judge};
use tessel_fuzz::kinds::{self, Kind};
use tessel_fuzz::program::Language;
use tessel_fuzz::source::Source;

/// Compares generated kernels with and without the plugin ($TESSEL_PLUGIN, or the one beside this program).
#[derive(Parser)]
struct Arguments {
    /// The first seed. A seed always gives the same program, compiler flags and options.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The seed to stop before.
    #[arg(long, default_value_t = 10_200)]
    to: u64,
    /// Make every program one of this kind.
    #[arg(long, value_parser = kinds::parser())]
    kind: Option<Kind>,
    /// Write every program in this language.
    #[arg(long)]
    language: Option<Language>,
    /// Give the plugin no options, as users do.
    #[arg(long)]
    usual: bool,
    /// Faults that do not count, so that known ones hide no others.
    #[arg(long, value_name = "FAULTS", value_delimiter = ',')]
    ignore: Vec<Fault>,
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
    let Arguments { from, to, kind, language, usual, ignore, jobs, shrink, output, save } = Arguments::parse();
    let campaign = Campaign {
        seeds: from..to,
        jobs: jobs.get(),
        kind,
        language,
        is_usual: usual,
        ignored: ignore,
        shrink_limit: shrink,
        output,
    };
    if let Some(seed) = save {
        let (programs, setup) = campaign.batch(seed..seed + 1);
        let folder = campaign.output.join(programs[0].name());
        Judge::new(&campaign.ignored)?.save_reproducer(&Source::of(&programs), &setup, &folder)?;
        println!("{}", folder.display());
        return Ok(ExitCode::SUCCESS);
    }
    anyhow::ensure!(from < to, "there are no seeds from {from} to {to}");
    let totals = campaign.run()?;
    summarize(&totals);
    Ok(if totals.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn summarize(totals: &Totals) {
    println!("{:<14} {:>8} {:>9}", "kind", "programs", "fast path");
    let kinds = totals.kinds.iter().map(|(kind, counts)| (kind.to_string(), counts));
    let languages = totals.languages.iter().map(|(language, counts)| (format!("in {language:?}"), counts));
    for (kind, (programs, fast)) in kinds.chain(languages) {
        println!("{kind:<14} {programs:>8} {fast:>9}");
    }
    let mut reasons: Vec<_> = totals.reasons.iter().collect();
    reasons.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
    for (reason, (count, seed)) in reasons.into_iter().take(20) {
        println!("{count:>6} without a fast path, as seed {seed}: {reason}");
    }
    println!("{totals}; {} more crashed the plain compiler", totals.passed_over);
}
