//! Finds a host compiler, and checks that its LLVM is the plugin's.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::Language;

/// LLVM's C++ interface holds within one major version.
pub const LLVM_MAJOR: &str = "22";

pub struct Compiler {
    /// The program, and the arguments that belong to it, as in `ccache clang-22`.
    words: Vec<OsString>,
}

impl Compiler {
    pub fn at(program: impl AsRef<OsStr>) -> Self {
        Self { words: vec![program.as_ref().into()] }
    }

    /// The compiler that the user names, else the one of LLVM 22. rustc is checked only when it optimizes.
    pub fn find(language: Language) -> Result<Self> {
        let (variable, name, package) = match language {
            Language::C => ("TESSEL_CC", "clang", "clang"),
            Language::Cxx => ("TESSEL_CXX", "clang++", "clang"),
            Language::Fortran => ("TESSEL_FC", "flang", "flang"),
            Language::Rust => return Ok(Self::named_by("TESSEL_RUSTC")?.unwrap_or_else(|| Self::at("rustc"))),
        };
        let cure = format!("install {package}-{LLVM_MAJOR}, or name a {name} {LLVM_MAJOR} in {variable}");
        let compiler = match Self::named_by(variable)? {
            Some(named) => named,
            None => match on_path(&format!("{name}-{LLVM_MAJOR}")) {
                // The name vouches for the version, which saves a process on every compile.
                Some(versioned) => return Ok(Self::at(versioned)),
                None => {
                    Self::at(built_with(name).or_else(|| on_path(name)).context(format!("no {name} found: {cure}"))?)
                }
            },
        };
        let banner = compiler.ask("--version")?;
        let Some(version) = word_after(&banner, "lang version ") else {
            bail!("{} is not {name}, so it cannot load the plugin: {cure}", compiler.name());
        };
        compiler.ensure_matches(version, &cure)?;
        Ok(compiler)
    }

    fn named_by(variable: &str) -> Result<Option<Self>> {
        let Some(value) = env::var(variable).ok().filter(|value| !value.trim().is_empty()) else { return Ok(None) };
        let words = if Path::new(&value).exists() { Some(vec![value]) } else { shlex::split(&value) };
        let words = words.filter(|words| !words.is_empty()).with_context(|| format!("{variable} is not a command"))?;
        Ok(Some(Self { words: words.into_iter().map(Into::into).collect() }))
    }

    pub fn extend(&mut self, word: OsString) {
        self.words.push(word);
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    pub fn name(&self) -> String {
        self.words.join(OsStr::new(" ")).to_string_lossy().into_owned()
    }

    /// What the compiler prints for one flag.
    pub fn ask(&self, flag: &str) -> Result<String> {
        let output = self.command().arg(flag).output().with_context(|| format!("cannot run {}", self.name()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{} {flag}` failed: {}", self.name(), complaint.trim());
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn ensure_matches(&self, version: &str, cure: &str) -> Result<()> {
        ensure!(
            version.split('.').next() == Some(LLVM_MAJOR),
            "{} uses LLVM {version}, but this Tessel is built for LLVM {LLVM_MAJOR}: {cure}",
            self.name()
        );
        Ok(())
    }

    /// The directory of clang's or flang's own libraries, which holds libomp.
    pub fn library_directory(&self) -> Result<PathBuf> {
        // The answer is LIBRARIES/clang/VERSION.
        let resources = PathBuf::from(self.ask("-print-resource-dir")?);
        Ok(resources.ancestors().nth(2).unwrap_or(&resources).to_owned())
    }
}

pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split_whitespace().next()
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(|path| path.is_file())
}

/// A tool of the LLVM that Tessel was built with, if that is still there.
fn built_with(name: &str) -> Option<PathBuf> {
    Some(Path::new(option_env!("LLVM_SYS_221_PREFIX")?).join("bin").join(name)).filter(|path| path.is_file())
}
