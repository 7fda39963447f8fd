//! The command line for rustc, whose flag for plugins is unstable.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::arguments::{self, Argument};
use super::job::{Job as Link, Linkage};
use super::options::Options;
use super::toolchain::word_after;
use super::{Compiler, Host, Language, become_compiler, cargo, concat, response, run_compiler, runtime};
use crate::layout::Plugin;

/// The rustc that the user names, else the one on the path. It is checked only when it optimizes.
pub fn find() -> Result<Compiler> {
    Ok(Compiler::chosen(Language::Rust)?.unwrap_or_else(|| Compiler::at("rustc")))
}

pub fn run(rustc: Compiler, args: Vec<OsString>) -> Result<ExitCode> {
    let (rustc, args) = with_leading_words(rustc, args);
    let (options, args) = Options::extract_all(Language::Rust, args)?;
    let job = Job::of(&args);
    let (command, plugin) = prepare(rustc, &options, args)?;
    let (Some(plugin), Some(dep_info)) = (plugin, cargo::dep_info(&job.arguments)) else {
        return become_compiler(command);
    };
    let code = run_compiler(command)?;
    if code == ExitCode::SUCCESS {
        cargo::add_dependencies(&dep_info, &plugin, &options)?;
    }
    Ok(code)
}

pub fn command(rustc: Compiler, options: &Options, args: Vec<OsString>) -> Result<Command> {
    let (rustc, args) = with_leading_words(rustc, args);
    Ok(prepare(rustc, options, args)?.0)
}

/// `rustc +nightly` and `clippy-driver PATH/rustc` want that word first.
fn with_leading_words(mut rustc: Compiler, mut args: Vec<OsString>) -> (Compiler, Vec<OsString>) {
    if args.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"+") || is_rustc(first)) {
        rustc.extend(args.remove(0));
    }
    (rustc, args)
}

/// Whether a word names a Rust compiler, and not a source file.
pub fn is_rustc(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or("");
    ["rustc", "clippy-driver"].contains(&name) || name.starts_with("rustc-") && !name.ends_with(".rs")
}

/// The command, and the plugin if it loads one.
fn prepare(rustc: Compiler, options: &Options, args: Vec<OsString>) -> Result<(Command, Option<Plugin>)> {
    let job = Job::of(&args);
    let mut command = rustc.command();
    // Cargo also sends queries, build scripts and their probes this way. They get the compiler as it is.
    let plugin = (job.optimizes() || job.wants_remarks()).then(|| load_plugin(rustc, &job, &mut command));
    let plugin = plugin.transpose()?;
    options.export(&mut command, plugin.is_some())?;
    command.args(&args);
    if job.wants_remarks() || (options.writes_files() || options.records_profile()) && plugin.is_some() {
        command.args(job.line_tables());
    }
    if job.wants_remarks() {
        command.env(tessel_report::RUSTC_REMARKS_VARIABLE, "1");
        // Each unit would report its own copy of a nest.
        command.arg("-Ccodegen-units=1");
    }
    let is_static = job.setting("-Ctarget-feature").is_some_and(|features| features.contains("+crt-static"));
    let link = Link { linkage: if is_static { Linkage::Static } else { Linkage::Dynamic }, ..Link::default() };
    for flag in runtime::libraries(options, None, &link)? {
        command.arg(concat("-Clink-arg=", flag.as_ref()));
    }
    Ok((command, plugin))
}

fn load_plugin(rustc: Compiler, job: &Job, command: &mut Command) -> Result<Plugin> {
    let banner = rustc.ask("-vV")?;
    let llvm = word_after(&banner, "LLVM version: ").with_context(|| format!("{} names no LLVM", rustc.name()))?;
    let Host { compiler: rustc, plugin, .. } = Host::new(Language::Rust, rustc, llvm)?;
    let path = plugin.path.display().to_string();
    let has_space = path.contains(char::is_whitespace);
    ensure!(!has_space, "rustc splits its list of plugins at spaces: move {path} to a path with none");

    let is_nightly =
        word_after(&banner, "release: ").is_some_and(|name| name.contains("nightly") || name.contains("dev"));
    if !is_nightly && std::env::var_os("RUSTC_BOOTSTRAP").is_none() {
        // The variable unlocks -Z flags, and the empty list locks `#![feature]` again.
        command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
        // It also brings the nightly compiler's mangling of symbols.
        if !job.has("-Csymbol-mangling-version* -Cinstrument-coverage*")
            && rustc.ask("-Chelp")?.contains("'legacy' (default)")
        {
            command.args(["-Zunstable-options", "-Csymbol-mangling-version=legacy"]);
        }
    }
    command.arg(concat("-Zllvm-plugins=", &plugin.path));
    Ok(plugin)
}

/// What a command line asks for.
struct Job {
    arguments: Vec<Argument>,
}

impl Job {
    fn of(args: &[OsString]) -> Self {
        // Cargo moves a long command line into a file.
        Self { arguments: arguments::parse(Language::Rust, &response::expand(Language::Rust, args, Path::new("."))) }
    }

    fn has(&self, patterns: &str) -> bool {
        self.arguments.iter().any(|argument| argument.is(patterns))
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.arguments.iter().rev().find_map(|argument| argument.value_of(name))
    }

    /// For speed.
    fn optimizes(&self) -> bool {
        let level = self.arguments.iter().rfind(|argument| argument.is("-O -Copt-level=*"));
        level.is_some_and(|level| level.is("-O -Copt-level=2 -Copt-level=3"))
    }

    fn wants_remarks(&self) -> bool {
        self.arguments.iter().filter_map(|each| each.value_of("-Cremark")).any(|passes| passes.contains("tessel"))
    }

    /// Remarks and reports take their lines from debug information, which clang keeps for them unasked.
    fn line_tables(&self) -> Option<&'static str> {
        let has_lines =
            self.has("-g") || self.setting("-Cdebuginfo").is_some_and(|level| !["0", "none"].contains(&level));
        (!has_lines).then_some("-Cdebuginfo=line-tables-only")
    }
}
