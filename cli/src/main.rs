//! The `tessel` command. Each subcommand is a module with an `Args` and a `run`.

mod flags;
mod layout;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A polyhedral loop optimizer for LLVM 22
#[derive(Parser)]
#[command(name = "tessel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the flags that load the plugin, for other build systems
    Flags(flags::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Flags(args) => flags::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("tessel: error: {error:#}");
        ExitCode::FAILURE
    })
}
