//! Where Tessel's own files are: beside the command in a build tree, in `../lib/tessel` once installed.

use std::path::PathBuf;

use anyhow::{Context, Result};

pub fn plugin() -> Result<PathBuf> {
    library("libtessel.so")
}

pub fn library(name: &str) -> Result<PathBuf> {
    let command = std::env::current_exe().and_then(|path| path.canonicalize()).context("cannot find my own path")?;
    let beside = command.with_file_name(name);
    let installed = command.ancestors().nth(2).unwrap_or(&command).join("lib/tessel").join(name);
    [&beside, &installed].into_iter().find(|path| path.exists()).cloned().with_context(|| {
        format!("neither {} nor {} exists; run `make`, or install Tessel again", beside.display(), installed.display())
    })
}
