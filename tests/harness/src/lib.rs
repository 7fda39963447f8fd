//! Builds and runs programs with and without the plugin, for the program tests, the fuzzer and the benchmarks.

mod compiler;
mod evidence;
mod marks;
mod process;

pub use compiler::{Compiler, Target, driver_for, plugin};
pub use evidence::{CountedScop, Counts, Remark, counted_scops, remarks};
pub use marks::marked_nests_ran_fast;
pub use process::{Finished, run};

use std::path::{Path, PathBuf};

/// A path inside the source tree.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders deep").join(path)
}

/// The files of a folder but for headers, in the order of their names.
pub fn sources_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = anyhow::Context::with_context(folder.read_dir(), || format!("cannot list {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension != "h"));
    files.sort();
    Ok(files)
}

/// A file's name without its folder and extension.
pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}
