//! The `tessel` command. Each subcommand is a module with an `Args` and a `run`.

mod check;
mod explain;
mod export;
mod flags;
mod host;
mod inner_box;
mod layout;
mod manual;
mod plr;
mod profile;
mod show;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::host::Language;

/// A polyhedral loop optimizer for LLVM
#[derive(Parser)]
#[command(name = "tessel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run clang with the plugin loaded, at link time too
    Cc(host::Args),
    /// Run clang++ with the plugin loaded
    #[command(name = "c++")]
    Cxx(host::Args),
    /// Run flang with the plugin loaded
    Fc(host::Args),
    /// Run rustc with the plugin loaded; for Cargo, set RUSTC_WRAPPER=tessel
    Rustc(host::Args),
    /// Run a program both ways, and check each model and its generated code against the trace
    Check(check::Args),
    /// Recognize polynomial loop nests in a trace
    Plr(plr::Args),
    /// Show what Tessel does with each loop nest of a file or a project, and why
    Explain(explain::Args),
    /// List the nests of a profile, hottest first, each with its measured gain or its obstacle
    Profile(profile::Args),
    /// Print the SCoPs of a file as OpenScop, as PolyLib matrices or in isl's notation
    Export(export::Args),
    /// Split a set around its maximal parametric inner box
    Box(inner_box::Args),
    /// Print the flags that load the plugin, for other build systems
    Flags(flags::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionArgs),
    /// Write the manual pages
    Manual(manual::ManualArgs),
}

fn main() -> ExitCode {
    let line: Vec<_> = std::env::args_os().collect();
    let is_subcommand = |word: &_| Cli::command().find_subcommand(word).is_some();
    let outcome = host::intercept(&line, is_subcommand).unwrap_or_else(|| match Cli::parse().command {
        Command::Cc(args) => host::run(Language::C, args),
        Command::Cxx(args) => host::run(Language::Cxx, args),
        Command::Fc(args) => host::run(Language::Fortran, args),
        Command::Rustc(args) => host::run(Language::Rust, args),
        Command::Completions(args) => manual::completions(args, Cli::command()),
        Command::Manual(args) => manual::pages(args, Cli::command()),
        Command::Explain(args) => explain::run(args),
        Command::Profile(args) => profile::run(args),
        Command::Export(args) => export::run(args),
        Command::Box(args) => inner_box::run(args),
        Command::Check(args) => check::run(args),
        Command::Plr(args) => plr::run(args),
        Command::Flags(args) => flags::run(args),
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("tessel: error: {error:#}");
        ExitCode::FAILURE
    })
}
