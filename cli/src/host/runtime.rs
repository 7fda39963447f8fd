//! The libraries that a link needs because of Tessel's options.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tessel_profile::abi;

use super::job::{Job, Linkage};
use super::options::Options;
use super::{Compiler, Host, Language, concat, response};
use crate::layout;

const TRACE_RUNTIME: &str = "libtessel_trace_rt.a";

/// As flags for a C compiler. `linker` is the host that links, unless that is rustc.
pub fn libraries(options: &Options, linker: Option<&Host>, job: &Job) -> Result<Vec<OsString>> {
    let mut flags = Vec::new();
    if job.linkage == Linkage::Partial {
        return Ok(flags);
    }
    if options.uses_threads() {
        flags.extend(match linker {
            Some(host) => openmp(&host.compiler, job)?,
            None => openmp(&Host::clang(Language::C)?.compiler, job)?,
        });
    }
    if options.is_on("tessel-trace") {
        flags.extend(linker_input(layout::library(TRACE_RUNTIME)?));
    }
    if options.records_profile() {
        flags.extend(profile_runtime(linker.is_none())?);
    }
    Ok(flags)
}

fn profile_runtime(is_for_rustc: bool) -> Result<Vec<OsString>> {
    let mut flags = Vec::from(linker_input(layout::library(abi::ARCHIVE)?));
    // A library that is opened later shares the program's account of the time, and outlives the timers that use it.
    let shared =
        [abi::REGISTER, abi::ENTER, abi::LEAVE, abi::MARKER].map(|name| format!("--export-dynamic-symbol={name}"));
    flags.push(format!("-Wl,-z,nodelete,{}", shared.join(",")).into());
    if is_for_rustc {
        // The archive has its own copy of Rust's standard library, and rustc has named the C library already.
        flags.extend(["-Wl,-z,muldefs", "-lc"].map(OsString::from));
    }
    Ok(flags)
}

/// Not -fopenmp, which would also wake the source's own pragmas.
fn openmp(compiler: &Compiler, job: &Job) -> Result<Vec<OsString>> {
    let directory = compiler.library_directory()?;
    let mut flags = vec![concat("-L", &directory), "-lomp".into()];
    if job.linkage == Linkage::Static {
        if !directory.join("libomp.a").exists() {
            flags = [&linker_input(gomp_bridge(job)?)[..], &["-lgomp".into()]].concat();
        }
        flags.push("-lpthread".into());
    } else if !directory.join("libomp.so").exists() {
        // Debian installs libomp for one LLVM at a time, and it serves them all.
        flags = vec!["-l:libomp.so.5".into()];
    } else if !directory.starts_with("/usr") {
        flags.extend(["-Xlinker".into(), concat("-rpath=", &directory)]);
    }
    Ok(flags)
}

/// An object for the job's target, with which GCC's static library serves in place of libomp.
fn gomp_bridge(job: &Job) -> Result<PathBuf> {
    let source = response::inherited_file(include_bytes!("gomp_bridge.c"))?;
    let mut command = Host::clang(Language::C)?.compiler.command();
    command.args(job.target.iter().map(|triple| format!("--target={triple}")));
    let output = command.args(["-O2", "-fPIE", "-c", "-o", "-", "-x", "c"]).arg(source).output();
    let output = output.context("cannot run the C compiler")?;
    ensure!(output.status.success(), "cannot build the bridge to libgomp: {}", String::from_utf8_lossy(&output.stderr));
    response::inherited_file(&output.stdout)
}

/// Through the linker, so that an earlier `-x c` does not apply to the file.
fn linker_input(path: PathBuf) -> [OsString; 2] {
    ["-Xlinker".into(), path.into()]
}
