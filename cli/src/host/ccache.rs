//! The answer to ccache, where it stands in front of a wrapper.
//!
//! ccache sees the command line and the source, but not the plugin, `TESSEL_OPTIONS` or a schedule file. It looks up
//! an object by the preprocessor's output, so that output ends with a stamp of those.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::run_compiler;

/// ccache sets this for the compilers that it runs.
pub fn is_asking() -> bool {
    std::env::var_os("CCACHE_DISABLE").is_some()
}

pub fn preprocess(command: Command, output: Option<&Path>, stamp: u64) -> Result<ExitCode> {
    let code = run_compiler(command)?;
    if code == ExitCode::SUCCESS {
        // ccache's direct mode would not ask again. It is off for a source that includes a file with the word
        // `__TIME__`. This program is such a file, because of the marker below, and a line marker includes it.
        let own = std::env::current_exe().context("cannot find my own path")?;
        let stamp = format!("# 1 \"<tessel {stamp:016x}, asked each __TIME__ >\"\n");
        let markers = [b"\n# 1 \"", own.as_os_str().as_bytes(), b"\"\n", stamp.as_bytes()].concat();
        match output {
            Some(path) => OpenOptions::new().append(true).open(path).and_then(|mut file| file.write_all(&markers)),
            None => std::io::stdout().write_all(&markers),
        }
        .context("cannot add to the preprocessor's output")?;
    }
    Ok(code)
}
