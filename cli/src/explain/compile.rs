//! Compiles one file for its report alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tessel_report::Nest;

use crate::host::{Language, arguments, concat, confine, response};

#[derive(Clone)]
pub struct Unit {
    pub language: Language,
    pub directory: PathBuf,
    pub file: PathBuf,
    pub flags: Vec<OsString>,
}

/// Flags that put off optimization until the link or stop before it, that move the source's paths, or that change
/// the form of the compiler's complaints.
const DROPPED: &str = "
    -c -S -E -fsyntax-only --precompile --analyze -emit-* -flto* -ffat-lto-objects -Clto* -Clinker-plugin-lto*
    -ffile-prefix-map* -fdebug-prefix-map* -fdebug-compilation-dir* -ffile-compilation-dir* --remap-path-prefix*
    -Werror -Werror=* -pedantic-errors -fcolor-diagnostics -fdiagnostics-color* -fdiagnostics-format*";

impl Unit {
    /// Its nests, and what became of the steps of its schedule.
    pub fn report(&self) -> Result<(Vec<Nest>, Vec<serde_json::Value>)> {
        self.report_in(tempfile::tempdir().context("cannot make a scratch directory")?.path())
    }

    /// Units that are compiled in one scratch directory find each other's modules there.
    pub fn nests_in(&self, scratch: &Path) -> Result<Vec<Nest>> {
        Ok(self.report_in(scratch)?.0)
    }

    fn report_in(&self, scratch: &Path) -> Result<(Vec<Nest>, Vec<serde_json::Value>)> {
        let failure = "cannot write into the scratch directory";
        let reports = tempfile::tempdir_in(scratch).context(failure)?;
        let object = tempfile::NamedTempFile::new_in(scratch).context(failure)?;
        let source = std::fs::read(self.directory.join(&self.file)).unwrap_or_default();
        let source = String::from_utf8_lossy(&source);
        let module = module_name(&source).filter(|_| self.language == Language::Cxx);

        let mut args = self.kept_flags();
        args.push(concat("-tessel-report=", reports.path()));
        args.extend(self.reporting_flags(&source).into_iter().map(OsString::from));
        args.extend(module.iter().flat_map(|_| ["-x".into(), "c++-module".into()]));
        args.push(self.file.clone().into());
        let mut command = confine::command(self.language, &args, &self.directory, object.path())?;
        match self.language {
            Language::Rust => command.arg("--emit=llvm-bc"),
            Language::Cxx => command.arg(concat("-fprebuilt-module-path=", scratch)),
            _ => &mut command,
        };
        command.args(module.map(|name| concat("-fmodule-output=", &scratch.join(name.replace(':', "-") + ".pcm"))));

        let output = command.output();
        let output = output.with_context(|| format!("cannot run the compiler in {}", self.directory.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} does not compile:\n{}", self.file.display(), complaint.trim_end());
        read_reports(reports.path())
    }

    fn kept_flags(&self) -> Vec<OsString> {
        let mut flags = arguments::parse(self.language, &response::expand(self.language, &self.flags, &self.directory));
        // The build may load a Tessel of its own.
        let loads_tessel = |word: &OsString| word.to_string_lossy().contains("/libtessel");
        flags.retain(|flag| !flag.is(DROPPED) && !flag.words.iter().any(loads_tessel));
        arguments::words(flags)
    }

    /// Debug information gives the user's names. It does not change the decisions.
    fn reporting_flags(&self, source: &str) -> Vec<&'static str> {
        let lacks = |prefix: &str| !self.flags.iter().any(|flag| flag.to_string_lossy().starts_with(prefix));
        match self.language {
            Language::Rust => {
                let mut flags = vec!["-Cdebuginfo=2", "-Cremark=tessel", "-Awarnings"];
                flags.extend(lacks("--crate-name").then_some("--crate-name=explained"));
                flags.extend((lacks("--crate-type") && !source.contains("fn main")).then_some("--crate-type=lib"));
                flags
            }
            Language::Fortran => vec!["-c", "-emit-llvm", "-g", "-w"],
            // Unlike -w, this also lets pass what is an error to clang and only a warning to GCC.
            Language::C | Language::Cxx => vec!["-c", "-emit-llvm", "-g", "-Wno-everything"],
        }
    }
}

/// The C++ module or partition that a source makes for others to import.
fn module_name(source: &str) -> Option<String> {
    source.lines().find_map(|line| {
        let words: Vec<_> = line.split_once(';')?.0.trim_start_matches('\u{feff}').split_whitespace().collect();
        match &words[..] {
            ["export", "module", name @ ..] => Some(name.concat()),
            ["module", name @ ..] => Some(name.concat()).filter(|name| name.find(':') > Some(0)),
            _ => None,
        }
        .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c)))
    })
}

fn read_reports(directory: &Path) -> Result<(Vec<Nest>, Vec<serde_json::Value>)> {
    let mut reports = Vec::new();
    for entry in std::fs::read_dir(directory)? {
        reports.push(std::fs::read_to_string(entry?.path())?);
    }
    // Their names depend on the process.
    reports.sort();
    let nests = reports.iter().map(|text| tessel_report::from_json(text).context("cannot read the plugin's report"));
    let mut nests = nests.collect::<Result<Vec<_>>>()?.concat();
    // Each file may reach a header by another path.
    for nest in &mut nests {
        nest.file = nest.file.canonicalize().unwrap_or_else(|_| nest.file.clone());
    }
    let schedules = reports.iter().map(|text| tessel_report::schedules_from_json(text));
    Ok((nests, schedules.collect::<Result<Vec<_>, _>>()?.concat()))
}

#[cfg(test)]
mod tests {
    use super::module_name;

    #[test]
    fn names_the_modules_that_others_import() {
        assert_eq!(module_name("module;\n#include <a>\nexport module a.b;").as_deref(), Some("a.b"));
        assert_eq!(module_name("module a : part; // inner").as_deref(), Some("a:part"));
        for source in ["module a;", "module :private;", "import a;", "module x = a ? b : c;"] {
            assert_eq!(module_name(source), None, "{source}");
        }
    }
}
