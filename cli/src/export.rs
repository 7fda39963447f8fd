//! `tessel export`: the SCoPs of a file in the formats of other polyhedral tools.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tessel_model::{isl, text};
use tessel_tools::export::{self, Format};

use crate::explain::single_unit;
use crate::host::concat;

/// The isl operations for a saved model.
const BUDGET: u64 = 5_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A source file, LLVM IR, or a saved model whose name ends in .scop
    file: PathBuf,
    /// openscop, polylib or isl; or schedule, for the order that Tessel chooses
    #[arg(long, default_value = "openscop")]
    format: Format,
    /// The compiler's flags, and Tessel's options such as -tessel-only=REGEX
    #[arg(last = true)]
    flags: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.file.is_file(), "{} is not a file", args.file.display());
    let is_model = args.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("scop"));
    let text = if is_model { of_model(&args.file, args.format) } else { of_source(&args) };
    let text = text.with_context(|| format!("cannot export {}", args.file.display()))?;
    std::io::stdout().write_all(text.as_bytes()).context("cannot write the result")?;
    Ok(ExitCode::SUCCESS)
}

fn of_model(file: &Path, format: Format) -> Result<String> {
    let scop = text::read_file(file)?.parse()?;
    Ok(isl::with_budget(BUDGET, || export::everything(&scop, format))?)
}

fn of_source(args: &Args) -> Result<String> {
    let scratch = tempfile::tempdir().context("cannot make a scratch directory")?;
    let format = format!("-tessel-format={}", args.format.name());
    let mut own = vec![format.into(), concat("-tessel-export=", scratch.path())];
    // Forcing brings out each SCoP, but changes the choice of its order.
    own.extend((args.format != Format::Schedule).then(|| "-tessel-force".into()));
    single_unit(&[&[args.file.clone().into()], &own[..], &args.flags].concat())?.report()?;

    let mut paths = std::fs::read_dir(scratch.path())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let lack = if args.format == Format::Schedule { "Tessel leaves all its nests alone" } else { "it has no SCoP" };
    ensure!(!paths.is_empty(), "{lack}; `tessel explain` says why");
    paths.sort_by_key(|path| by_function_and_number(path));
    paths.iter().map(|path| Ok(std::fs::read_to_string(path)?)).collect()
}

fn by_function_and_number(path: &Path) -> (PathBuf, Option<usize>) {
    let numbered = path.with_extension("");
    (numbered.with_extension(""), numbered.extension().and_then(|number| number.to_str()?.parse().ok()))
}
