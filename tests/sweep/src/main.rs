use anyhow::Result;
use clap::{Parser, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use tessel_fuzz::kinds::{self, Kind};
use tessel_fuzz::program::Language;
use tessel_fuzz::source::Source;
use tessel_harness::Target;
use tessel_sweep::cases::BATCH;
use tessel_sweep::summary::Summary;
use tessel_sweep::sweep::{Forced, Sweep};

/// Hunts for kernels that the plugin ($TESSEL_PLUGIN, or the one beside this program) makes slower.
#[derive(Parser)]
struct Arguments {
    /// The first seed. A seed always gives the same kernel, flags and calls: five or six cases on average.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The seed to stop before.
    #[arg(long, default_value_t = 675)]
    to: u64,
    /// Make every kernel one of this kind.
    #[arg(long, value_parser = kinds::parser())]
    kind: Option<Kind>,
    /// Write every kernel in this language.
    #[arg(long)]
    language: Option<Language>,
    /// What to compile for. The default is `native`, and also `avx2` where the machine has wider vectors.
    #[arg(long, value_delimiter = ',')]
    target: Vec<Vectors>,
    /// For which kernels to time a forced plan too, in the cases that take no fast path.
    #[arg(long, default_value = "sample")]
    forced: Forced,
    /// Do not ask the plugin what it expects of each case.
    #[arg(long)]
    no_estimates: bool,
    /// How many kernels are compiled and timed at once.
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// How many of the worst losses to shrink. The others are saved as they are.
    #[arg(long, default_value_t = 2)]
    shrink: usize,
    /// Where the log and the losses go.
    #[arg(long, default_value = "target/sweep")]
    output: PathBuf,
    /// Only print the kernel of this seed.
    #[arg(long, value_name = "SEED")]
    show: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Vectors {
    /// `-march=native`
    Native,
    /// `-march=x86-64-v3`
    Avx2,
    /// `-march=x86-64`
    Sse2,
}

fn main() -> Result<ExitCode> {
    let Arguments { from, to, kind, language, target, forced, no_estimates, jobs, shrink, output, show } =
        Arguments::parse();
    let seeds = show.map_or(from..to, |seed| seed..seed + 1);
    anyhow::ensure!(!seeds.is_empty(), "there are no seeds from {from} to {to}");
    let sweep = Sweep {
        seeds,
        kind,
        language,
        targets: targets(&target),
        forced,
        estimates: !no_estimates,
        jobs: jobs.get(),
        shrink_limit: shrink,
        output,
    };
    if let Some(seed) = show {
        let (programs, setup) = sweep.batch(seed / BATCH, sweep.targets[0]);
        print!("{}", Source::of(&programs).headed(setup).text);
        return Ok(ExitCode::SUCCESS);
    }
    tessel_harness::plugin()?;
    let findings = sweep.run()?;
    let summary = Summary(&findings.cases);
    println!("{summary}\nEach case is a line of {}.", sweep.log().display());
    anyhow::ensure!(findings.errors == 0, "{} batches could not be measured", findings.errors);
    Ok(if summary.totals().is_never_slower() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn targets(asked: &[Vectors]) -> Vec<Target> {
    let target = |vectors: &Vectors| match vectors {
        Vectors::Native => Target::Native,
        Vectors::Avx2 => Target::Avx2,
        Vectors::Sse2 => Target::Sse2,
    };
    match asked {
        [] if is_wider_than_avx2() => vec![Target::Avx2, Target::Native],
        [] => vec![Target::Native],
        _ => asked.iter().map(target).collect(),
    }
}

fn is_wider_than_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
