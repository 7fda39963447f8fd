//! `tessel explain -p`: every file of a compilation database.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tessel_report::Nest;

use super::compile::Unit;
use crate::host::Language;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The nests of all files, and the number of files that do not compile. `extra` follows each file's own flags.
pub fn survey(database: &Path, extra: &[OsString]) -> Result<(Vec<Nest>, usize)> {
    let database = if database.is_dir() { database.join("compile_commands.json") } else { database.into() };
    let units = read(&database, extra).with_context(|| format!("cannot use {}", database.display()))?;
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(unit) = units.get(index) else { return results };
            let nests = unit.nests();
            let failure = nests.as_ref().err().map(|error| format!(": {error:#}")).unwrap_or_default();
            eprintln!(
                "[{}/{}] {}{failure}",
                done.fetch_add(1, Ordering::Relaxed) + 1,
                units.len(),
                unit.file.display()
            );
            results.push((index, nests.ok()));
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
    });
    results.sort_by_key(|result| result.0);
    let failures = results.iter().filter(|result| result.1.is_none()).count();
    Ok((results.into_iter().flat_map(|result| result.1).flatten().collect(), failures))
}

/// Optimized nests by their expected gain, then the others by depth, since those are likeliest to repay a cure.
pub fn rank(nests: &mut [Nest]) {
    let gain = |nest: &Nest| nest.details.gain.filter(|_| nest.optimized).unwrap_or(0.0);
    nests.sort_by(|a, b| b.optimized.cmp(&a.optimized).then(gain(b).total_cmp(&gain(a))).then(b.depth.cmp(&a.depth)));
}

fn read(database: &Path, extra: &[OsString]) -> Result<Vec<Unit>> {
    let entries: Vec<Entry> = serde_json::from_str(&std::fs::read_to_string(database)?)?;
    let home = std::path::absolute(database)?.with_file_name("");
    let sources = entries.into_iter().filter(|entry| Language::of(&entry.file).is_some());
    let units = sources.map(|entry| entry.into_unit(&home, extra)).collect::<Result<Vec<_>>>()?;
    ensure!(!units.is_empty(), "it lists no C, C++ or Fortran file");
    Ok(units)
}

impl Entry {
    fn into_unit(self, home: &Path, extra: &[OsString]) -> Result<Unit> {
        let directory = home.join(&self.directory);
        let words = self.arguments.or_else(|| shlex::split(self.command.as_deref()?));
        let words = words.with_context(|| format!("the entry for {} has no valid command", self.file.display()))?;
        let resolved = |path: &Path| directory.join(path).canonicalize().unwrap_or_else(|_| directory.join(path));
        let source = resolved(&self.file);
        // The compiler may be several words, as in `ccache tessel cc`.
        let flags = words.into_iter().skip_while(|word| !word.starts_with(['-', '@']));
        let flags = flags.filter(|word| word.starts_with('-') || resolved(word.as_ref()) != source).map(OsString::from);
        Ok(Unit { flags: flags.chain(extra.iter().cloned()).collect(), file: self.file, directory })
    }
}
