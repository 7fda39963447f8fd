//! The tools that CMake looks for beside a compiler, and names after it: `tessel-llvm-ar` for `tessel-cc`.
//! Each runs the tool of the wrapper's own clang.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::options::Options;
use super::toolchain::on_path;
use super::{Compiler, Host, Language, become_compiler};

const SCANNER: &str = "clang-scan-deps";
const TOOLS: [&str; 3] = ["llvm-ar", "llvm-ranlib", SCANNER];

/// Runs the tool that this program's name stands for, if it stands for one.
pub fn intercept(name: &str, args: &[OsString]) -> Option<Result<ExitCode>> {
    // For `CXX="tessel c++"`, CMake takes no prefix, but looks beside the real command for `clang-scan-deps-22`.
    let is_versioned = name.starts_with(SCANNER);
    let tool = if is_versioned { SCANNER } else { TOOLS.into_iter().find(|&tool| name == format!("tessel-{tool}"))? };
    let run = || match wrapped(args).filter(|_| tool == SCANNER) {
        Some((own, language, rest)) => scan(own, &Host::clang(language)?, rest),
        None => {
            let program = is_versioned.then(|| on_path(name)).flatten();
            let mut command = Command::new(program.map_or_else(|| find(tool, &Host::clang(Language::C)?), Ok)?);
            command.args(args);
            become_compiler(command)
        }
    };
    Some(run())
}

/// Of `OWN -- tessel c++ REST`, the scanner's own arguments, the wrapper's language and the compiler's arguments.
fn wrapped(args: &[OsString]) -> Option<(&[OsString], Language, &[OsString])> {
    let (own, line) = args.split_at(args.iter().position(|arg| arg == "--")? + 1);
    let (language, rest) = super::wrapper_of(line)?;
    Some((own, language, rest))
}

/// The scanner reads a clang's command line without running it, so it must be shown the real one.
fn scan(own: &[OsString], host: &Host, args: &[OsString]) -> Result<ExitCode> {
    let (_, args) = Options::extract_all(host.language, args.to_vec())?;
    let (program, flags) = host.compiler.own_words().split_first().expect("a compiler has a name");
    // It finds clang's headers from that path.
    let program = program.to_str().and_then(on_path).map_or(program.clone(), Into::into);
    let mut command = Command::new(find(SCANNER, host)?);
    command.args(own).arg(program).args(flags).args(args);
    become_compiler(command)
}

fn find(tool: &str, host: &Host) -> Result<PathBuf> {
    let major = host.plugin.major;
    let beside = beside(&host.compiler, tool)?.or_else(|| on_path(&format!("{tool}-{major}")));
    let package = if tool == SCANNER { "clang-tools" } else { "llvm" };
    beside.with_context(|| format!("{} has no {tool}: install {package}-{major}", host.compiler.name()))
}

fn beside(compiler: &Compiler, tool: &str) -> Result<Option<PathBuf>> {
    let libraries = compiler.library_directory()?;
    Ok(Some(libraries.with_file_name("bin").join(tool)).filter(|path| Path::is_file(path)))
}
