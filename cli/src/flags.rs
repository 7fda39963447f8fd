//! `tessel flags`.

use std::process::ExitCode;

use anyhow::Result;

use crate::layout;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    println!("-fpass-plugin={}", layout::plugin()?.display());
    Ok(ExitCode::SUCCESS)
}
