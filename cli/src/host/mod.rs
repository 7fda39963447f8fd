//! The host compilers with the plugin loaded: `tessel cc`, `c++`, `fc` and `rustc`.

pub mod arguments;
mod cargo;
mod ccache;
mod clang;
mod companions;
pub mod confine;
mod job;
pub mod options;
pub mod response;
mod runtime;
mod rustc;
pub mod stamp;
mod toolchain;

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

pub use toolchain::{Compiler, Host};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
    Rust,
}

impl Language {
    /// The language of a source file, by its extension.
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "c" | "i" | "ll" | "bc" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "ii" | "cppm" | "cxxm" | "ccm" | "ixx" => Some(Self::Cxx),
            "f" | "F" | "for" | "FOR" | "f77" | "f90" | "F90" | "f95" | "F95" | "f03" | "F03" | "f08" | "F08" => {
                Some(Self::Fortran)
            }
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    fn of_subcommand(name: &str) -> Option<Self> {
        match name {
            "cc" => Some(Self::C),
            "c++" => Some(Self::Cxx),
            "fc" => Some(Self::Fortran),
            "rustc" => Some(Self::Rust),
            _ => None,
        }
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The compiler's arguments, and Tessel's options such as -tessel-parallel
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    args: Vec<OsString>,
}

pub fn run(language: Language, args: Args) -> Result<ExitCode> {
    match language {
        Language::Rust if std::env::var_os("CARGO").is_some() => run_for_cargo(rustc::find()?, &args.args),
        Language::Rust => rustc::run(rustc::find()?, args.args),
        _ => clang::run(&Host::clang(language)?, args.args),
    }
}

/// Runs a wrapper if the command line names one: `tessel cc`, `tessel-cc`, or `tessel PATH/rustc` as Cargo calls it.
/// This comes before clap, which would take `--` for itself.
pub fn intercept(line: &[OsString], is_subcommand: impl Fn(&OsString) -> bool) -> Option<Result<ExitCode>> {
    let (name, args) = (file_name(line.first()?)?, &line[1..]);
    if let Some(outcome) = companions::intercept(name, args) {
        return Some(outcome);
    }
    // Between us and rustc, Cargo puts the workspace's wrapper if there is one.
    let is_from_cargo = matches!(own_language(name), None | Some(Language::Rust))
        && args.first().is_some_and(|first| !is_subcommand(first) && !first.as_encoded_bytes().starts_with(b"-"))
        && args.iter().take(2).any(|word| rustc::is_rustc(word));
    if is_from_cargo {
        return Some(run_for_cargo(Compiler::at(&args[0]), &args[1..]));
    }
    let (language, mut args) = match own_language(name) {
        Some(language) => (language, args),
        None => (Language::of_subcommand(args.first()?.to_str()?)?, &args[1..]),
    };
    // Cargo may name `rustc` without a path, which is also the subcommand.
    if language == Language::Rust && args.first().is_some_and(|first| first == "rustc") {
        args = &args[1..];
    }
    Some(run(language, Args { args: args.to_vec() }))
}

/// The language and the arguments of a command line that runs one of the wrappers.
fn wrapper_of(line: &[OsString]) -> Option<(Language, &[OsString])> {
    match file_name(line.first()?)? {
        "tessel" => Some((Language::of_subcommand(line.get(1)?.to_str()?)?, &line[2..])),
        name => Some((own_language(name)?, &line[1..])),
    }
}

/// The language of a link such as `tessel-cc`.
fn own_language(name: &str) -> Option<Language> {
    Language::of_subcommand(name.strip_prefix("tessel-")?)
}

fn file_name(word: &OsString) -> Option<&str> {
    Path::new(word).file_name()?.to_str()
}

fn run_for_cargo(mut rustc: Compiler, args: &[OsString]) -> Result<ExitCode> {
    match args {
        [leading @ .., last] if last == "-vV" && leading.iter().all(|word| rustc::is_rustc(word)) => {
            leading.iter().for_each(|word| rustc.extend(word.clone()));
            cargo::print_version(&rustc)
        }
        _ => rustc::run(rustc, args.to_vec()),
    }
}

/// Replaces this process, so that signals, the exit status and make's job server pass through.
fn become_compiler(mut command: Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// For a compile after which there is more to do. A signal gives the status that a shell would.
fn run_compiler(mut command: Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if let Some(signal) = status.signal() {
        eprintln!("tessel: error: {} ended with {status}", command.get_program().display());
        return Ok(ExitCode::from(128 + signal as u8));
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

pub fn concat(prefix: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(prefix);
    flag.push(path);
    flag
}
