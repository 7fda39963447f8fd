//! Times textbook kernels and everyday programs: plain, with Tessel, and with its peers.

mod catalog;
mod chart;
mod measure;
mod table;

use anyhow::{Context, Result, ensure};
use catalog::{Benchmark, Scale};
use clap::{Parser, ValueEnum};
use measure::{Bench, Build, Row};
use regex_lite::Regex;
use std::fs;
use std::path::PathBuf;

/// Prints speed-ups and compile-time ratios as a Markdown table, and compares every output.
#[derive(Parser)]
struct Arguments {
    /// Run only the benchmarks whose name matches this regular expression.
    filter: Option<Regex>,
    #[arg(long, value_enum, default_value_t = Scale::Large)]
    scale: Scale,
    /// Use these sizes in place of the scale's.
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    sizes: Vec<u32>,
    /// Leave out these builds. Ratios are over the first that remains.
    #[arg(long, value_enum, value_delimiter = ',')]
    skip: Vec<Build>,
    /// The optimization level of all builds.
    #[arg(short = 'O', default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=3))]
    level: u8,
    /// How long each build is run at each size. The best call counts.
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Where the chart goes.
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
        benchmarks.iter().for_each(|benchmark| println!("{} {:?}", benchmark.name, benchmark.sizes));
        return Ok(());
    }
    let builds: Vec<_> = Build::value_variants().iter().copied().filter(|b| !arguments.skip.contains(b)).collect();
    ensure!(!builds.is_empty(), "--skip leaves no build to run");
    let bench = Bench::new(arguments.level, builds.clone(), arguments.seconds)?;
    let (rows, mut failed) = measure_all(&bench, &benchmarks, &builds);
    println!("{}", table::summary(&rows, &builds));
    let path = &arguments.chart;
    fs::write(path, chart::chart(&rows, &builds)).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("The chart is {}", path.display());
    failed.extend(rows.iter().filter(|row| row.differs(Build::Tessel) || row.differs(Build::Threads)).map(Row::label));
    ensure!(failed.is_empty(), "these failed, or Tessel changed their output: {}", failed.join(", "));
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
    for (done, benchmark) in benchmarks.iter().enumerate() {
        // On a terminal the row overwrites this line.
        eprint!("[{}/{}] {}\r", done + 1, benchmarks.len(), benchmark.name);
        let measured = bench.measure(benchmark, |row| {
            println!("{}", table::row(&row, builds));
            rows.push(row);
        });
        if let Err(error) = measured {
            eprintln!("\n{error:#}");
            failed.push(benchmark.name.clone());
        }
    }
    (rows, failed)
}
