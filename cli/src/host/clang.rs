//! The command line for clang and flang, and through them for lld.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::options::Options;
use super::toolchain::{LLVM_MAJOR, word_after};
use super::{Compiler, Language, concat};
use crate::layout;

pub fn command(compiler: &Compiler, language: Language, args: Vec<OsString>) -> Result<Command> {
    let plugin = layout::plugin()?;
    let (options, args) = Options::extract(args)?;
    let job = Job::of(&args);
    let mut command = compiler.command();
    if language == Language::Fortran {
        command.arg(concat("-fpass-plugin=", &plugin));
    } else {
        // A command that only links, assembles or preprocesses uses none of these, and must pass -Werror.
        command
            .args(["--start-no-unused-arguments", "-fno-discard-value-names"])
            .arg(concat("-fpass-plugin=", &plugin));
        // A plain -mllvm would also reach the assembler, which loads no plugin.
        command.args(options.given.iter().flat_map(|option| ["-Xclang", "-mllvm", "-Xclang", option]));
        command.arg("--end-no-unused-arguments");
    }
    // After `--` every word is a file.
    let (flags, files) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    command.args(flags);
    if job.links {
        command.args(link_time_flags(&job, &plugin)?).args(options.libraries(Some(compiler))?);
    }
    if job.links || language == Language::Fortran {
        options.export(&mut command)?;
    }
    command.args(files);
    Ok(command)
}

/// ThinLTO optimizes loops only at link time, and of the linkers only lld loads a pass plugin.
fn link_time_flags(job: &Job, plugin: &Path) -> Result<Vec<OsString>> {
    let load = ["-Xlinker".into(), concat("--load-pass-plugin=", plugin)];
    match job.linker.as_deref() {
        None if job.lto => Ok([&["-fuse-ld=lld".into()], &load[..]].concat()),
        // clang runs the lld that lies beside it.
        Some("lld") => Ok(load.into()),
        Some(linker) if job.lto && linker.contains("lld") => {
            let lld = Compiler::at(if linker.contains(['/', '.']) { linker.into() } else { format!("ld.{linker}") });
            let banner = lld.ask("--version")?;
            let cure = format!("install lld-{LLVM_MAJOR} and link with -fuse-ld=lld");
            lld.ensure_matches(word_after(&banner, "LLD ").unwrap_or("of no stated version"), &cure)?;
            Ok(load.into())
        }
        Some(linker) if job.thin => {
            eprintln!(
                "tessel: warning: the linker '{linker}' cannot load the plugin, and -flto=thin optimizes loops only \
                 at link time; link with -fuse-ld=lld"
            );
            Ok(Vec::new())
        }
        _ => Ok(Vec::new()),
    }
}

/// What a command line asks for.
#[derive(Debug, Default, PartialEq)]
struct Job {
    links: bool,
    lto: bool,
    thin: bool,
    linker: Option<String>,
}

const STOPS_EARLY: &[&str] =
    &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--precompile", "--analyze", "-emit-ast"];
const TAKES_A_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-I",
    "-L",
    "-D",
    "-U",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-isystem",
    "-iquote",
    "-isysroot",
    "-target",
    "--sysroot",
    "-mllvm",
    "-Xclang",
    "-Xflang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
];

impl Job {
    fn of(args: &[OsString]) -> Self {
        let (mut job, mut stops_early, mut reads_headers) = (Self::default(), false, false);
        let mut words = args.iter().flat_map(|arg| expand(&arg.to_string_lossy(), 0));
        while let Some(word) = words.next() {
            if TAKES_A_VALUE.contains(&word.as_str()) {
                let value = words.next().unwrap_or_default();
                reads_headers = if word == "-x" { value.ends_with("header") } else { reads_headers };
            } else if let Some(linker) = word.strip_prefix("-fuse-ld=").or(word.strip_prefix("--ld-path=")) {
                job.linker = Some(linker.into());
            } else if word == "-flto" || word.starts_with("-flto=") || word == "-fno-lto" {
                (job.lto, job.thin) = (word != "-fno-lto", word == "-flto=thin");
            } else if word == "-" || !word.starts_with('-') {
                job.links |= !reads_headers && ![".h", ".hh", ".hpp", ".hxx"].iter().any(|end| word.ends_with(end));
            } else {
                stops_early |= STOPS_EARLY.contains(&word.as_str());
            }
        }
        Self { links: job.links && !stops_early, ..job }
    }
}

/// The words of a response file, or the word itself. The compiler reports a file that is missing or includes itself.
fn expand(word: &str, depth: usize) -> Vec<String> {
    let file = word.strip_prefix('@').filter(|path| depth < 8 && Path::new(path).is_file());
    match file.and_then(|path| shlex::split(&std::fs::read_to_string(path).ok()?)) {
        Some(words) => words.iter().flat_map(|word| expand(word, depth + 1)).collect(),
        None => vec![word.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Job {
        Job::of(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn knows_which_commands_link() {
        for line in ["a.c", "a.o -o a", "-x c -", "a.o -Xlinker -E"] {
            assert!(job(line).links, "{line}");
        }
        for line in ["-c a.c", "a.c -E", "-v", "-flto -I dir --version", "-x c-header a -o a.pch", "a.h"] {
            assert!(!job(line).links, "{line}");
        }
    }

    #[test]
    fn the_last_lto_flag_wins() {
        assert!(job("-flto -flto=thin a.o").thin);
        assert!(!job("-flto -fno-lto a.o").lto);
    }

    #[test]
    fn reads_response_files() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "-flto=thin\n'a b.o' -fuse-ld=gold").unwrap();
        let expected = Job { links: true, lto: true, thin: true, linker: Some("gold".into()) };
        assert_eq!(job(&format!("@{}", file.path().display())), expected);
    }
}
