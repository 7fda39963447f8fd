//! `tessel check`: builds a program with trace hooks, runs it, and reports on each nest.

mod build;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail, ensure};
use clap::{CommandFactory, Parser};
use tessel_trace::format::{CALLS, EVENTS, MEGABYTES, PATH_VARIABLE};
use tessel_trace::{Report, Verdict};

#[derive(clap::Args)]
#[command(override_usage = "tessel check [OPTIONS] FILE... [COMPILER FLAGS] [-- PROGRAM ARGS]\n       \
                            tessel check [OPTIONS] --trace <TRACE>")]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Sources in C, C++, Fortran or Rust, and the compiler's flags; after `--`, the program's arguments
    #[arg(value_name = "FILE", trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(required_unless_present = "trace", value_hint = clap::ValueHint::FilePath)]
    words: Vec<OsString>,
}

#[derive(Parser)]
#[command(name = "tessel check", no_binary_name = true)]
struct Options {
    /// Check the trace that a program built with -tessel-trace has written, and build nothing
    #[arg(long, value_name = "TRACE")]
    trace: Option<PathBuf>,
    /// Keep the trace in this file
    #[arg(long, value_name = "TRACE")]
    save_trace: Option<PathBuf>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(help = format!("Trace the first N calls of each nest [default: {}]", CALLS.default))]
    max_calls: Option<u64>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(help = format!("Give up on a call after N events [default: {}]", EVENTS.default))]
    max_events: Option<u64>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(help = format!("Take at most N megabytes for a call in memory, and for all on disk [default: {}]", MEGABYTES.default))]
    max_megabytes: Option<u64>,
    /// Also fail if no SCoP passed, or if one that the program came to was not exercised
    #[arg(long)]
    strict: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut words = args.words.into_iter();
    let (late, compiler_words) = Options::extract(words.by_ref().take_while(|word| word != "--"));
    let (options, program_args) = (args.options.merge(late), words.collect::<Vec<_>>());
    if let Some(trace) = &options.trace {
        ensure!(compiler_words.is_empty() && program_args.is_empty(), "--trace takes no sources, flags or arguments");
        return options.conclude(&read_report(trace)?, None);
    }

    let scratch = tempfile::Builder::new().prefix("tessel-check").tempdir().context("cannot make a directory")?;
    let program = build::program(compiler_words, scratch.path())?;
    let trace = scratch.path().join("trace");
    let status = options.execute(Command::new(program).args(program_args), &trace)?;
    if !trace.exists() {
        ensure!(status.success(), "the program ended with {status} before it came to a loop nest");
        return options.conclude(&Report::default(), None);
    }
    if let Some(copy) = &options.save_trace {
        std::fs::copy(&trace, copy).with_context(|| format!("cannot write {}", copy.display()))?;
    }
    options.conclude(&read_report(&trace)?, Some(status))
}

fn read_report(path: &Path) -> Result<Report> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let mut report =
        tessel_trace::check(BufReader::with_capacity(1 << 16, file)).context(path.display().to_string())?;
    let here = std::env::current_dir().unwrap_or_default();
    for nest in &mut report.nests {
        if let Ok(relative) = Path::new(&nest.file).strip_prefix(&here) {
            nest.file = relative.display().to_string();
        }
    }
    Ok(report)
}

impl Options {
    /// Takes our options out of the compiler's words, which clap leaves alone after the first.
    fn extract(mut words: impl Iterator<Item = OsString>) -> (Self, Vec<OsString>) {
        let (mut command, mut ours, mut others) = (Self::command(), Vec::new(), Vec::new());
        command.build();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let name = text.strip_prefix("--").and_then(|option| option.split('=').next());
            match command.get_arguments().find(|option| name.is_some() && option.get_long() == name) {
                Some(option) => {
                    let value = (option.get_action().takes_values() && !text.contains('=')).then(|| words.next());
                    ours.extend([word].into_iter().chain(value.flatten()));
                }
                None => others.push(word),
            }
        }
        (Self::parse_from(ours), others)
    }

    fn merge(self, late: Self) -> Self {
        Self {
            trace: late.trace.or(self.trace),
            save_trace: late.save_trace.or(self.save_trace),
            max_calls: late.max_calls.or(self.max_calls),
            max_events: late.max_events.or(self.max_events),
            max_megabytes: late.max_megabytes.or(self.max_megabytes),
            strict: late.strict || self.strict,
            json: late.json || self.json,
        }
    }

    /// The program's output goes to standard error, so that standard output holds the report alone.
    fn execute(&self, program: &mut Command, trace: &Path) -> Result<ExitStatus> {
        for (limit, value) in [(CALLS, self.max_calls), (EVENTS, self.max_events), (MEGABYTES, self.max_megabytes)] {
            program.envs(value.map(|value| (limit.variable, value.to_string())));
        }
        program.env(PATH_VARIABLE, trace).stdout(io::stderr()).status().context("cannot run the program")
    }

    fn conclude(&self, report: &Report, status: Option<ExitStatus>) -> Result<ExitCode> {
        let text = if self.json { serde_json::to_string_pretty(report)? + "\n" } else { report.to_string() };
        io::stdout().write_all(text.as_bytes()).context("cannot write the report")?;
        if report.count(Verdict::Mismatch) > 0 {
            return Ok(ExitCode::FAILURE);
        }
        if let Some(status) = status.filter(|status| !status.success()) {
            bail!("the program ended with {status}");
        }
        ensure!(!report.is_cut_short(), "the program did not run to its end");
        if let Some((nest, limit)) = report.unchecked().find_map(|nest| Some((nest, nest.limit()?))) {
            bail!("{} was not checked: {limit}", nest.label());
        }
        report.unchecked().for_each(|nest| eprintln!("tessel: warning: {} was not checked", nest.label()));
        if report.count(Verdict::Passed) == 0 {
            eprintln!("tessel: warning: no generated code was checked");
        }
        Ok(if self.strict && !report.is_thorough() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
