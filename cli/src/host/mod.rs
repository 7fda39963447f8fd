//! The host compilers with the plugin loaded: `tessel cc`, `c++`, `fc` and `rustc`.

mod clang;
mod options;
mod rustc;
mod toolchain;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

pub use toolchain::Compiler;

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
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "ii" => Some(Self::Cxx),
            "f" | "F" | "for" | "f90" | "F90" | "f95" | "F95" | "f03" | "F03" | "f08" | "F08" => Some(Self::Fortran),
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

/// The language's compiler with the plugin loaded, ready to run on `args`.
pub fn command(language: Language, args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Command> {
    let args = args.into_iter().map(Into::into).collect();
    let compiler = Compiler::find(language)?;
    if language == Language::Rust { rustc::command(compiler, args) } else { clang::command(&compiler, language, args) }
}

pub fn run(language: Language, args: Args) -> Result<ExitCode> {
    become_compiler(command(language, args.args)?)
}

/// Runs a wrapper if the command line names one: `tessel cc`, `tessel-cc`, or `tessel PATH/rustc` as Cargo calls it.
/// This comes before clap, which would take `--` for itself.
pub fn intercept(line: &[OsString]) -> Option<Result<ExitCode>> {
    let name = Path::new(line.first()?).file_name()?.to_str()?;
    let link = name.strip_prefix("tessel-").and_then(Language::of_subcommand);
    if matches!(link, None | Some(Language::Rust)) && line.get(1).is_some_and(|first| rustc::is_rustc(first)) {
        // Cargo may name `rustc` without a path, which is also the subcommand.
        let compiler = if line[1] == "rustc" { Compiler::find(Language::Rust) } else { Ok(Compiler::at(&line[1])) };
        return Some(compiler.and_then(|rustc| rustc::command(rustc, line[2..].to_vec())).and_then(become_compiler));
    }
    let (language, args) = match link {
        Some(language) => (language, &line[1..]),
        None => (Language::of_subcommand(line.get(1)?.to_str()?)?, &line[2..]),
    };
    Some(run(language, Args { args: args.to_vec() }))
}

/// Replaces this process, so that signals, the exit status and make's job server pass through.
fn become_compiler(mut command: Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}

pub fn concat(prefix: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(prefix);
    flag.push(path);
    flag
}
