//! Compiles the C++ shim against the headers of LLVM 22. `plugin.mk` does so for older versions.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const MAJOR: &str = "22";
const PREFIX_VARIABLE: &str = "LLVM_SYS_221_PREFIX";
/// Set where only older versions are installed. The plugins are then linked from `libtessel.a` alone.
const NO_SHIM_VARIABLE: &str = "TESSEL_NO_SHIM";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    println!("cargo::rerun-if-env-changed={NO_SHIM_VARIABLE}");
    if env::var_os(NO_SHIM_VARIABLE).is_some() {
        return ExitCode::SUCCESS;
    }
    match find_llvm() {
        Ok(config) => {
            compile_shim(&config);
            ExitCode::SUCCESS
        }
        Err(found) => {
            eprintln!("Tessel needs the headers of LLVM {MAJOR}, but {found}.");
            eprintln!("On Debian or Ubuntu: apt-get install llvm-{MAJOR}-dev");
            eprintln!("Elsewhere, set {PREFIX_VARIABLE} to the directory that holds LLVM {MAJOR}'s bin/llvm-config.");
            ExitCode::FAILURE
        }
    }
}

/// The first `llvm-config` of the right version that has its headers, or what was found instead.
fn find_llvm() -> Result<PathBuf, String> {
    let under_prefix = env::var_os(PREFIX_VARIABLE).map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    let on_path = [format!("llvm-config-{MAJOR}").into(), "llvm-config".into()];
    let mut found = None;
    for config in under_prefix.into_iter().chain(on_path) {
        let (Some(version), Some(headers)) = (ask(&config, "--version"), ask(&config, "--includedir")) else {
            continue;
        };
        if version.split('.').next() != Some(MAJOR) {
            found.get_or_insert(format!("{} is LLVM {version}", config.display()));
        } else if !Path::new(&headers).join("llvm/Plugins/PassPlugin.h").exists() {
            found.get_or_insert(format!("they are not in {headers}"));
        } else {
            return Ok(config);
        }
    }
    Err(found.unwrap_or_else(|| "no llvm-config was found".into()))
}

fn ask(config: &Path, question: &str) -> Option<String> {
    let output = Command::new(config).arg(question).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn compile_shim(config: &Path) {
    let entries = fs::read_dir("shim").expect("the shim's sources").map(|entry| entry.expect("a source").path());
    let mut sources: Vec<_> = entries.filter(|path| path.extension().is_some_and(|ext| ext == "cpp")).collect();
    sources.sort();

    let mut build = cc::Build::new();
    // The shim only forwards calls, and LLVM's templates are slow to optimize.
    build.cpp(true).opt_level(1).flag("-fno-rtti").define("NDEBUG", None).files(sources);
    for flag in ask(config, "--cxxflags").expect("llvm-config --cxxflags").split_whitespace() {
        match flag.strip_prefix("-I") {
            // As system headers, LLVM's own draw no warnings.
            Some(directory) => build.flag(format!("-isystem{directory}")),
            None => build.flag(flag),
        };
    }
    // `libtessel.a` must not hold this version's shim.
    build.link_lib_modifier("-bundle").compile("tessel_shim");
}
