//! Compiles one file for its report alone. Whatever the compiler writes goes to a scratch directory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tessel_report::Nest;

use crate::host::{self, Language, concat};

pub struct Unit {
    pub directory: PathBuf,
    pub file: PathBuf,
    pub flags: Vec<OsString>,
}

/// Flags that write files, load the plugin again, put off optimization until the link, or stop before it.
const DROPPED: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-fsyntax-only", "-Werror", "--"];
const DROPPED_WITH_VALUE: &[&str] =
    &["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "--out-dir", "--emit"];
const DROPPED_PREFIXES: &[&str] = &[
    "-flto",
    "-save-temps",
    "-Wp,-M",
    "-Werror=",
    "-MF",
    "--emit=",
    "--out-dir=",
    "-ffile-prefix-map",
    "-fdebug-prefix-map",
    "-fdebug-compilation-dir",
    "-foptimization-record-file",
];

impl Unit {
    pub fn nests(&self) -> Result<Vec<Nest>> {
        let language = Language::of(&self.file).context("its language is not one of Tessel's")?;
        let scratch = tempfile::tempdir().context("cannot make a scratch directory")?;
        let mut args = self.kept_flags();
        args.extend(self.reporting_flags(language, scratch.path()));
        args.push(self.file.clone().into());

        let mut command = host::command(language, args)?;
        let output = command.current_dir(&self.directory).output();
        let output = output.with_context(|| format!("cannot run the compiler in {}", self.directory.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} does not compile:\n{}", self.file.display(), complaint.trim_end());
        read_reports(scratch.path())
    }

    fn kept_flags(&self) -> Vec<OsString> {
        let mut kept = Vec::new();
        let mut flags = self.flags.iter();
        while let Some(flag) = flags.next() {
            let text = flag.to_str().unwrap_or("");
            if DROPPED_WITH_VALUE.contains(&text) {
                flags.next();
            } else if !(DROPPED.contains(&text)
                || DROPPED_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
                || text.ends_with("/libtessel.so"))
            {
                kept.push(flag.clone());
            }
        }
        kept
    }

    /// Debug information gives the user's names. It does not change the decisions.
    fn reporting_flags(&self, language: Language, scratch: &Path) -> Vec<OsString> {
        let given = |prefix: &str| self.flags.iter().any(|flag| flag.to_string_lossy().starts_with(prefix));
        let mut flags = vec![concat("-tessel-report=", scratch), "-o".into(), scratch.join("output").into()];
        let mut add = |words: &[&str]| flags.extend(words.iter().map(Into::into));
        if language == Language::Rust {
            add(&["--emit=llvm-bc", "-Cdebuginfo=2", "-Cremark=tessel", "--crate-name=explained", "-Awarnings"]);
            let source = std::fs::read_to_string(self.directory.join(&self.file)).unwrap_or_default();
            if !given("--crate-type") && !source.contains("fn main") {
                add(&["--crate-type=lib"]);
            }
            flags.retain(|flag| !(given("--crate-name") && flag == "--crate-name=explained"));
        } else {
            add(&["-c", "-emit-llvm", "-g", "-w"]);
        }
        if language == Language::Fortran && !given("-J") && !given("-module-dir") {
            flags.extend(["-module-dir".into(), scratch.into()]);
        }
        flags
    }
}

fn read_reports(directory: &Path) -> Result<Vec<Nest>> {
    let mut reports = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with(".tessel.json") {
            reports.push(std::fs::read_to_string(path)?);
        }
    }
    // Their names depend on the process.
    reports.sort();
    let nests = reports.iter().map(|text| tessel_report::from_json(text).context("cannot read the plugin's report"));
    let mut nests = nests.collect::<Result<Vec<_>>>()?.concat();
    // Each file may reach a header by another path.
    for nest in &mut nests {
        nest.file = nest.file.canonicalize().unwrap_or_else(|_| nest.file.clone());
    }
    Ok(nests)
}
