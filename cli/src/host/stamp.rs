//! Numbers that change with what Tessel's output depends on, for caches that know nothing of Tessel.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::SystemTime;

use super::Host;
use super::options::Options;
use crate::layout::Plugin;

/// Of the options, and the text of the files that they name.
pub fn of_options(options: &Options) -> u64 {
    let texts: Vec<_> = options.input_files().map(|path| std::fs::read(path).ok()).collect();
    hash((options.all().collect::<Vec<_>>(), texts))
}

/// Of those, the plugin and the compiler.
pub fn of_all(host: &Host, options: &Options) -> u64 {
    let compiler = (host.compiler.name(), host.compiler.ask("--version").ok());
    hash((of_run(&host.plugin, options), compiler))
}

/// The ThinLTO cache heeds LLVM's options. This one seeds a generator that no default pipeline draws on.
pub fn for_lld(plugin: &Plugin, options: &Options) -> [String; 2] {
    ["-mllvm".into(), format!("-rng-seed={}", of_run(plugin, options))]
}

/// By its size and its time, as build tools go.
pub fn of_file(path: &Path) -> u64 {
    hash(path.metadata().ok().map(|file| (file.len(), file.modified().ok())))
}

/// A cache keeps no report and no exported SCoP, so a run that writes them is like no other.
fn of_run(plugin: &Plugin, options: &Options) -> u64 {
    hash((of_file(&plugin.path), of_options(options), options.writes_files().then(SystemTime::now)))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
