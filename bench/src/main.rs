//! Times textbook kernels and whole programs: plain, with Tessel, and with its peers.

mod catalog;
mod chart;
mod measure;
mod size;
mod table;

use anyhow::{Context, Result, ensure};
use catalog::{Benchmark, Scale};
use clap::{Parser, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use measure::{Bench, Build, Row};
use regex_lite::Regex;
use size::Size;
use std::path::{Path, PathBuf};

/// Prints speed-ups and compile-time ratios as a Markdown table, and compares every output.
#[derive(Parser)]
struct Arguments {
    /// Run only the benchmarks whose name matches this regular expression.
    filter: Option<Regex>,
    #[arg(long, value_enum, default_value_t = Scale::Large)]
    scale: Scale,
    /// Use these sizes in place of the scale's. The shaped products also take three sides, as in 4096x3x256.
    #[arg(long, value_delimiter = ',')]
    sizes: Vec<Size>,
    /// Leave out these builds. Ratios are over the first that remains.
    #[arg(long, value_enum, value_delimiter = ',')]
    skip: Vec<Build>,
    /// The optimization level of all builds.
    #[arg(short = 'O', default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=3))]
    level: u8,
    /// How long each build is run at each size. The best call counts.
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Where the chart goes. That of speed against size goes beside it, with `-sizes` after its name.
    #[arg(long, default_value = "target/bench.svg")]
    chart: PathBuf,
    /// Only print the names and sizes.
    #[arg(long)]
    list: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let benchmarks = select(&arguments)?;
    if arguments.list {
        for benchmark in &benchmarks {
            let sizes: Vec<_> = benchmark.sizes.iter().map(Size::to_string).collect();
            println!("{} [{}]", benchmark.name, sizes.join(", "));
        }
        return Ok(());
    }
    let builds: Vec<_> = Build::value_variants().iter().copied().filter(|b| !arguments.skip.contains(b)).collect();
    ensure!(!builds.is_empty(), "--skip leaves no build to run");
    let bench = Bench::new(arguments.level, builds.clone(), arguments.seconds)?;
    let (rows, mut failed) = measure_all(&bench, &benchmarks, &builds);
    println!("{}", table::summary(&rows, &builds));
    draw(&rows, &builds, &arguments.chart)?;
    failed.extend(rows.iter().filter(|row| row.differs(Build::Tessel) || row.differs(Build::Threads)).map(Row::label));
    ensure!(failed.is_empty(), "these failed, or Tessel changed their output: {}", failed.join(", "));
    Ok(())
}

fn draw(rows: &[Row], builds: &[Build], path: &Path) -> Result<()> {
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    chart::speedups(rows, builds, path).with_context(|| cannot_write(path))?;
    eprintln!("The chart is {}", path.display());
    let path = &path.with_file_name(format!("{}-sizes.svg", tessel_harness::stem(path)));
    if chart::speeds_by_size(rows, builds, path).with_context(|| cannot_write(path))? {
        eprintln!("The chart of speed against size is {}", path.display());
    }
    Ok(())
}

fn select(arguments: &Arguments) -> Result<Vec<Benchmark>> {
    let mut benchmarks = catalog::catalog(arguments.scale)?;
    benchmarks.retain(|benchmark| arguments.filter.as_ref().is_none_or(|filter| filter.is_match(&benchmark.name)));
    ensure!(!benchmarks.is_empty(), "no benchmark matches the filter; --list prints their names");
    if !arguments.sizes.is_empty() {
        benchmarks.iter_mut().for_each(|benchmark| benchmark.sizes = arguments.sizes.clone());
    }
    Ok(benchmarks)
}

/// Prints each row as it is measured. A benchmark that fails is named in the second list, and the rest go on.
fn measure_all(bench: &Bench, benchmarks: &[Benchmark], builds: &[Build]) -> (Vec<Row>, Vec<String>) {
    let (mut rows, mut failed) = (Vec::new(), Vec::new());
    println!("{}", table::header(builds));
    let style = ProgressStyle::with_template("[{pos}/{len}] {msg}").expect("the template is well formed");
    let progress = ProgressBar::new(benchmarks.len() as u64).with_style(style);
    for benchmark in progress.wrap_iter(benchmarks.iter()) {
        progress.set_message(benchmark.name.clone());
        let measured = bench.measure(benchmark, |row| {
            progress.suspend(|| println!("{}", table::row(&row, builds)));
            rows.push(row);
        });
        if let Err(error) = measured {
            progress.suspend(|| eprintln!("{error:#}"));
            failed.push(benchmark.name.clone());
        }
    }
    (rows, failed)
}
