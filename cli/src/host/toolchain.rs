//! Finds a host compiler, and the plugin for its LLVM.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::Language;
use crate::layout::{self, Plugin};

/// A compiler, and the plugin that it can load. LLVM's C++ interface holds only within one major version.
pub struct Host {
    pub language: Language,
    pub compiler: Compiler,
    pub plugin: Plugin,
    /// The triple that a compiler of the user's choice builds for unless told otherwise.
    pub target: Option<String>,
}

impl Host {
    /// The clang or flang that the user names, else the newest for which there is a plugin.
    pub fn clang(language: Language) -> Result<Self> {
        let (variable, name, _) = names(language);
        if let Some(compiler) = Compiler::named_by(variable)? {
            return Self::of_clang(language, compiler);
        }
        let plugins = layout::plugins()?;
        for plugin in &plugins {
            // The name vouches for the version, which saves a process on every compile. flang 19 is `flang-new`.
            let spellings = [format!("{name}-{}", plugin.major), format!("{name}-new-{}", plugin.major)];
            if let Some(program) = spellings.iter().find_map(|name| on_path(name)) {
                return Ok(Self { language, compiler: Compiler::at(program), plugin: plugin.clone(), target: None });
            }
        }
        let program = built_with(name).or_else(|| on_path(name));
        let program = program.with_context(|| format!("no {name} found: {}", cure(language, plugins[0].major)))?;
        Self::of_clang(language, Compiler::at(program))
    }

    pub fn of_clang(language: Language, compiler: Compiler) -> Result<Self> {
        let banner = compiler.ask("--version")?;
        let Some(version) = word_after(&banner, "lang version ").or(word_after(&banner, "flang-new version ")) else {
            let cure = cure(language, layout::plugins()?[0].major);
            bail!("{} is not {}, so it cannot load the plugin: {cure}", compiler.name(), names(language).1);
        };
        let is_flang = banner.lines().next().is_some_and(|line| line.contains("flang"));
        let host = Self::new(if is_flang { Language::Fortran } else { language }, compiler, version)?;
        Ok(Self { target: word_after(&banner, "Target: ").map(String::from), ..host })
    }

    /// `version` is that of the compiler's LLVM, such as `19.1.7`.
    pub fn new(language: Language, compiler: Compiler, version: &str) -> Result<Self> {
        let major = version.split('.').next().and_then(|major| major.parse().ok());
        let plugins = layout::plugins()?;
        if let Some(plugin) = plugins.iter().find(|plugin| Some(plugin.major) == major) {
            return Ok(Self { language, compiler, plugin: plugin.clone(), target: None });
        }
        let built: Vec<_> = plugins.iter().map(|plugin| plugin.major.to_string()).collect();
        let other_cure = match major.filter(|major| layout::VERSIONS.contains(major)) {
            Some(major) => format!(", or add the plugin for LLVM {major} with `make LLVM={major}` in Tessel's source"),
            None => format!(". Tessel supports LLVM {} to {}", layout::VERSIONS.start(), layout::VERSIONS.end()),
        };
        bail!(
            "{} uses LLVM {version}, but this Tessel is built for LLVM {}: {}{other_cure}",
            compiler.name(),
            built.join(" and "),
            cure(language, plugins[0].major)
        )
    }
}

/// The variable that names a language's compiler, its usual name, and its package.
fn names(language: Language) -> (&'static str, &'static str, &'static str) {
    match language {
        Language::C => ("TESSEL_CC", "clang", "clang"),
        Language::Cxx => ("TESSEL_CXX", "clang++", "clang"),
        Language::Fortran => ("TESSEL_FC", "flang", "flang"),
        Language::Rust => ("TESSEL_RUSTC", "rustc", "rustc"),
    }
}

fn cure(language: Language, major: u32) -> String {
    let (variable, name, package) = names(language);
    match language {
        Language::Rust => format!("use a Rust release on LLVM {major}"),
        _ => format!("install {package}-{major}, or name a {name} {major} in {variable}"),
    }
}

#[derive(Clone)]
pub struct Compiler {
    /// The program, and the arguments that belong to it, as in `ccache clang-22`.
    words: Vec<OsString>,
}

impl Compiler {
    pub fn at(program: impl AsRef<OsStr>) -> Self {
        Self { words: vec![program.as_ref().into()] }
    }

    /// The compiler that the user has chosen for a language, if any.
    pub fn chosen(language: Language) -> Result<Option<Self>> {
        Self::named_by(names(language).0)
    }

    fn named_by(variable: &str) -> Result<Option<Self>> {
        let Some(value) = env::var(variable).ok().filter(|value| !value.trim().is_empty()) else { return Ok(None) };
        Self::parse(&value).map(Some).with_context(|| format!("{variable} is not a command"))
    }

    /// From a path, or from words as a shell would split them.
    pub fn parse(line: &str) -> Option<Self> {
        let words = if Path::new(line).exists() { vec![line.into()] } else { shlex::split(line)? };
        (!words.is_empty()).then(|| Self { words: words.into_iter().map(Into::into).collect() })
    }

    pub fn extend(&mut self, word: OsString) {
        self.words.push(word);
    }

    /// Without a launcher such as ccache in front.
    pub fn own_words(&self) -> &[OsString] {
        let first_flag = self.words.len() - self.flags().len();
        &self.words[first_flag.saturating_sub(1)..]
    }

    pub fn flags(&self) -> Vec<OsString> {
        self.words.iter().skip_while(|word| !word.as_encoded_bytes().starts_with(b"-")).cloned().collect()
    }

    pub fn command(&self) -> Command {
        // It may be made to run in another directory.
        let program = Path::new(&self.words[0]);
        let anchored = std::path::absolute(program).ok().filter(|_| program.components().count() > 1);
        let mut command = Command::new(anchored.as_deref().unwrap_or(program));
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

/// The first program of that name that is not a link to this one.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let own = env::current_exe().ok();
    let is_another = |path: &PathBuf| path.is_file() && path.canonicalize().ok() != own;
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(is_another)
}

/// A tool of the LLVM that Tessel was built with, if that is still there.
fn built_with(name: &str) -> Option<PathBuf> {
    Some(Path::new(option_env!("LLVM_SYS_221_PREFIX")?).join("bin").join(name)).filter(|path| path.is_file())
}
