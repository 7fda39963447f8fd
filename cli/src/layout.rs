//! Where Tessel's own files are: beside the command, both in a build tree and in `lib/tessel` once installed.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// The major versions of LLVM for which a plugin can be built. Cargo builds the last one's.
pub const VERSIONS: RangeInclusive<u32> = 19..=22;

/// In a build tree, the plugin that Cargo builds. Once installed, one that loads whichever suits its host.
const USUAL_PLUGIN: &str = "libtessel.so";

#[derive(Clone)]
pub struct Plugin {
    /// The major version of the LLVM that can load it.
    pub major: u32,
    pub path: PathBuf,
}

/// The plugins that were built, the newest LLVM's first. There is at least one.
pub fn plugins() -> Result<Vec<Plugin>> {
    let directory = directory()?;
    let is_installed = directory.ends_with("lib/tessel");
    let plugin = |major| {
        let is_cargos = major == *VERSIONS.end() && !is_installed;
        let path = directory.join(if is_cargos { USUAL_PLUGIN.into() } else { format!("libtessel-{major}.so") });
        path.exists().then_some(Plugin { major, path })
    };
    let plugins: Vec<_> = VERSIONS.rev().filter_map(plugin).collect();
    ensure!(!plugins.is_empty(), "{}", missing(USUAL_PLUGIN)?);
    Ok(plugins)
}

/// The plugin for a host that is not known yet.
pub fn usual_plugin() -> Result<PathBuf> {
    library(USUAL_PLUGIN).or_else(|_| Ok(plugins()?.swap_remove(0).path))
}

pub fn library(name: &str) -> Result<PathBuf> {
    let path = directory()?.join(name);
    ensure!(path.exists(), "{}", missing(name)?);
    Ok(path)
}

fn missing(name: &str) -> Result<String> {
    Ok(format!("no {} exists; run `make`, or install Tessel again", directory()?.join(name).display()))
}

fn directory() -> Result<PathBuf> {
    let command = std::env::current_exe().and_then(|path| path.canonicalize()).context("cannot find my own path")?;
    // Tools that copy a prefix may turn the link in `bin` into a file.
    let installed = command.ancestors().nth(2).unwrap_or(&command).join("lib/tessel");
    let is_copy = command.parent().is_some_and(|directory| directory.ends_with("bin")) && installed.is_dir();
    let has_own = command.with_file_name(USUAL_PLUGIN).exists();
    Ok(if is_copy && !has_own { installed } else { command.with_file_name("") })
}
