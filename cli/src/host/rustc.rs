//! The command line for rustc, whose flag for plugins is unstable.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::options::Options;
use super::toolchain::{LLVM_MAJOR, word_after};
use super::{Compiler, concat};
use crate::layout;

pub fn command(mut rustc: Compiler, mut args: Vec<OsString>) -> Result<Command> {
    // `rustc +nightly` and `clippy-driver PATH/rustc` want that word first.
    if args.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"+") || is_rustc(first)) {
        rustc.extend(args.remove(0));
    }
    let (options, args) = Options::extract(args)?;
    let mut command = rustc.command();
    // Cargo also sends queries, build scripts and their probes this way. They get the compiler as it is.
    let job = Job::of(&args);
    if job.optimizes || job.wants_remarks {
        load_plugin(&rustc, &mut command)?;
        options.export(&mut command)?;
    }
    command.args(&args);
    if job.wants_remarks {
        // With more units, loops are optimized in rustc's own ThinLTO stage, whose remarks it drops.
        command.arg("-Ccodegen-units=1");
    }
    for flag in options.libraries(None)? {
        command.arg(concat("-Clink-arg=", flag.as_ref()));
    }
    Ok(command)
}

/// Whether a word names a Rust compiler, and not a source file.
pub fn is_rustc(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or("");
    ["rustc", "clippy-driver"].contains(&name) || name.starts_with("rustc-") && !name.ends_with(".rs")
}

fn load_plugin(rustc: &Compiler, command: &mut Command) -> Result<()> {
    let banner = rustc.ask("-vV")?;
    let llvm = word_after(&banner, "LLVM version: ").with_context(|| format!("{} names no LLVM", rustc.name()))?;
    rustc.ensure_matches(llvm, &format!("use a Rust release on LLVM {LLVM_MAJOR}, such as 1.95"))?;
    let plugin = layout::plugin()?;
    let has_space = plugin.to_string_lossy().contains(char::is_whitespace);
    ensure!(!has_space, "rustc splits its list of plugins at spaces: move {} to a path with none", plugin.display());

    let is_nightly =
        word_after(&banner, "release: ").is_some_and(|name| name.contains("nightly") || name.contains("dev"));
    if !is_nightly && std::env::var_os("RUSTC_BOOTSTRAP").is_none() {
        // The variable unlocks -Z flags, and the empty list locks `#![feature]` again.
        command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
    }
    command.arg(concat("-Zllvm-plugins=", &plugin));
    Ok(())
}

/// What a command line asks for.
#[derive(Default)]
struct Job {
    /// For speed.
    optimizes: bool,
    wants_remarks: bool,
}

impl Job {
    fn of(args: &[OsString]) -> Self {
        let mut job = Self::default();
        for word in args.iter().filter_map(|arg| arg.to_str()) {
            // Cargo moves a long command line into a file.
            match word.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok()) {
                Some(text) => text.lines().for_each(|line| job.read(line)),
                None => job.read(word),
            }
        }
        job
    }

    fn read(&mut self, word: &str) {
        let setting = word.strip_prefix("-C").or(word.strip_prefix("--codegen=")).unwrap_or(word);
        match setting.split_once('=') {
            Some(("opt-level" | "opt_level", level)) => self.optimizes = ["2", "3"].contains(&level),
            Some(("remark", passes)) => self.wants_remarks |= passes.contains("tessel"),
            _ => self.optimizes |= word == "-O",
        }
    }
}
