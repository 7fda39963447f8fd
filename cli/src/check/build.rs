//! Compiles and links the program under test.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::host::{self, Language};

/// The compiler of the first of these languages that occurs links the program.
const LINKERS: [Language; 4] = [Language::Rust, Language::Fortran, Language::Cxx, Language::C];

/// After these, a word that looks like a source is a flag's value.
const TAKES_A_FILE: [&str; 4] = ["-include", "-imacros", "-D", "-I"];

/// Builds `words`, which are sources and flags in any order, and gives the executable.
pub fn program(words: Vec<OsString>, directory: &Path) -> Result<PathBuf> {
    let (sources, flags) = split(words)?;
    let occurs = |language: &Language| sources.iter().any(|source| source.0 == *language);
    let linker = LINKERS.into_iter().find(occurs).context("no source file: name one in C, C++, Fortran or Rust")?;
    let mut inputs = Vec::new();
    for (index, (language, source)) in sources.iter().enumerate() {
        if *language == linker {
            inputs.push(source.into());
            continue;
        }
        ensure!(linker != Language::Rust, "rustc's flags suit no other compiler: link the other sources as a library");
        let object = directory.join(format!("{index}.o"));
        let flags = flags.iter().filter(|flag| suits(flag, *language)).cloned();
        compile(*language, [source.into(), "-c".into()].into_iter().chain(flags), &object)?;
        inputs.push(object.into_os_string());
    }
    inputs.extend(
        flags.into_iter().filter(|flag| sources.iter().all(|source| source.0 == linker) || suits(flag, linker)),
    );
    inputs.extend((linker == Language::C).then(|| "-lm".into()));
    inputs.extend((linker == Language::Fortran && occurs(&Language::Cxx)).then(|| "-lstdc++".into()));
    let program = directory.join("program");
    compile(linker, inputs, &program).map(|()| program)
}

type Source = (Language, PathBuf);

fn split(words: Vec<OsString>) -> Result<(Vec<Source>, Vec<OsString>)> {
    let (mut sources, mut flags) = (Vec::new(), Vec::<OsString>::new());
    for word in words {
        if ["-o", "-c", "-S", "-E", "-shared"].iter().any(|flag| word == *flag) {
            bail!("leave out {}: `tessel check` links a program of its own, and runs it", word.display());
        }
        let is_value = flags.last().is_some_and(|last| TAKES_A_FILE.iter().any(|flag| last == flag));
        match Language::of(word.as_ref()).filter(|_| !is_value && !word.as_encoded_bytes().starts_with(b"-")) {
            Some(language) => {
                std::fs::metadata(&word).with_context(|| format!("cannot read {}", word.display()))?;
                sources.push((language, word.into()));
            }
            None => flags.push(word),
        }
    }
    Ok((sources, flags))
}

/// In a program of several languages, `-std=` goes only to the compiler of its language.
fn suits(flag: &OsString, language: Language) -> bool {
    match flag.to_str().and_then(|flag| flag.strip_prefix("-std=")) {
        Some(standard) if standard.contains("++") => language == Language::Cxx,
        Some(standard) if standard.starts_with('f') => language == Language::Fortran,
        Some(_) => language == Language::C,
        None => true,
    }
}

/// Our flags come first, so that the user's override them.
fn compile(language: Language, words: impl IntoIterator<Item = OsString>, output: &Path) -> Result<()> {
    let words: Vec<_> = words.into_iter().collect();
    let given = |prefix: &str| words.iter().any(|word| word.as_encoded_bytes().starts_with(prefix.as_bytes()));
    // A check runs at small sizes, where the size threshold would keep the generated code from running.
    let mut args: Vec<OsString> = ["-tessel-trace", "-tessel-force"].map(Into::into).into();
    args.extend(usual_flags(language).iter().map(Into::into));
    args.extend((language == Language::Rust && !given("--edition")).then(|| "--edition=2021".into()));
    args.extend(words);
    let mut command = host::confine::command(language, &args, Path::new("."), output)?;
    let status = command.stdout(std::io::stderr()).status().context("cannot run the compiler")?;
    ensure!(status.success(), "the program does not build");
    Ok(())
}

fn usual_flags(language: Language) -> &'static [&'static str] {
    match language {
        Language::C | Language::Cxx | Language::Fortran => &["-O3", "-g"],
        Language::Rust => &["-Copt-level=3", "-Cdebuginfo=2"],
    }
}
