//! Tells Cargo what a crate depends on through Tessel, so that it rebuilds the crate when that changes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::arguments::Argument;
use super::options::{Options, VARIABLE};
use super::{Compiler, stamp};
use crate::layout::Plugin;

/// Cargo rebuilds when the answer to `rustc -vV` changes. With this line, it does when Tessel comes, goes or changes.
pub fn print_version(rustc: &Compiler) -> Result<ExitCode> {
    let own = stamp::of_file(&std::env::current_exe().context("cannot find my own path")?);
    println!("{}\ntessel: {} ({own:016x})", rustc.ask("-vV")?, env!("CARGO_PKG_VERSION"));
    Ok(ExitCode::SUCCESS)
}

/// The file in which rustc will list the crate's inputs.
pub fn dep_info(arguments: &[Argument]) -> Option<PathBuf> {
    let values = |flag| arguments.iter().filter_map(move |argument| argument.value_of(flag));
    let kind = values("--emit").flat_map(|kinds| kinds.split(',')).find(|kind| kind.starts_with("dep-info"))?;
    if let Some(path) = kind.strip_prefix("dep-info=") {
        return (path != "-").then(|| path.into());
    }
    let (name, suffix) = (values("--crate-name").next()?, values("-Cextra-filename").next_back().unwrap_or(""));
    Some(Path::new(values("--out-dir").next()?).join(format!("{name}{suffix}.d")))
}

/// Adds the plugin, the files that the options name, and `TESSEL_OPTIONS`, in the way that rustc lists its own.
pub fn add_dependencies(dep_info: &Path, plugin: &Plugin, options: &Options) -> Result<()> {
    // A query may carry the flags of a compile, and writes nothing.
    let Ok(text) = std::fs::read_to_string(dep_info) else { return Ok(()) };
    let inputs = [plugin.path.clone()].into_iter().chain(options.input_files());
    let inputs: Vec<_> = inputs.map(|path| path.display().to_string().replace(' ', "\\ ")).collect();
    let mut lines = Vec::new();
    for line in text.lines() {
        let is_rule = line.contains(": ") && !line.starts_with('#');
        lines.push(if is_rule { format!("{line} {}", inputs.join(" ")) } else { line.to_owned() });
    }
    lines.extend(inputs.iter().map(|input| format!("{input}:")));
    let escaped = |value: String| value.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
    let value = std::env::var(VARIABLE).map(|value| format!("={}", escaped(value))).unwrap_or_default();
    lines.push(format!("# env-dep:{VARIABLE}{value}\n"));
    std::fs::write(dep_info, lines.join("\n")).with_context(|| format!("cannot write {}", dep_info.display()))
}
