//! A folder in which a source file becomes shared libraries, and a driver that loads them.
//!
//! All commands name files relative to the folder, so a script of them works wherever the folder is put.

use crate::program::Language;
use crate::source::Source;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use tessel_harness::{Compiler, Finished, Target, run, sources_in};

/// Processor seconds after which a command counts as hung.
const LIMIT: u64 = 120;

const CALLS: [(&str, &str); 2] =
    [("calls.h", include_str!("../driver/calls.h")), ("calls.c", include_str!("../driver/calls.c"))];

/// A C program that is linked with `calls.c`.
#[derive(Clone, Copy)]
pub struct Driver {
    pub name: &'static str,
    pub text: &'static str,
}

pub struct Workshop {
    folder: PathBuf,
    driver: Driver,
}

impl Workshop {
    pub fn new(folder: &Path, driver: Driver) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        CALLS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        fs::write(folder.join(driver.name).with_extension("c"), driver.text)?;
        Ok(Self { folder: std::path::absolute(folder)?, driver })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        fs::write(self.folder.join(name), text)
            .with_context(|| format!("cannot write {name} in {}", self.folder.display()))
    }

    /// Makes this the file that [`compile`] compiles.
    pub fn put(&self, source: &Source) -> Result<()> {
        self.write(&source_name(source.language), &source.text)
    }

    pub fn run(&self, mut command: Command) -> Result<Finished> {
        run(command.current_dir(&self.folder), LIMIT)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The command that builds the driver.
    pub fn build_driver(&self, target: Target) -> Result<Command> {
        let compiler = Compiler::new(2, target).dynamic().flags(["calls.c", "-rdynamic"]);
        compiler.command(&Path::new(self.driver.name).with_extension("c"), &self.driver_path(target))
    }

    /// The command that starts the driver on the source file.
    pub fn launch(&self, target: Target, language: Language) -> Command {
        let mut command = target.launch(&self.driver_path(target));
        command.arg(source_name(language));
        command
    }

    /// Builds the driver, unless that has been done.
    pub fn provide_driver(&self, target: Target) -> Result<()> {
        if !self.folder.join(self.driver_path(target)).exists() {
            self.run(self.build_driver(target)?)?.success()?;
        }
        Ok(())
    }

    fn driver_path(&self, target: Target) -> PathBuf {
        format!("./{}-{target:?}", self.driver.name).to_lowercase().into()
    }

    /// Writes the commands as `run.sh`, in which `$TESSEL_PLUGIN` can name another plugin.
    pub fn write_script(&self, commands: &[Command]) -> Result<()> {
        let plugin = tessel_harness::plugin()?.display().to_string();
        let word = |text: &std::ffi::OsStr| -> Result<String> {
            let text = text.to_string_lossy();
            Ok(match text.strip_suffix(&plugin) {
                Some(flag) => format!("{flag}\"$TESSEL_PLUGIN\""),
                None if text.chars().all(|c| c.is_alphanumeric() || "-=.,/_".contains(c)) => text.into(),
                None => shlex::try_quote(&text)?.into(),
            })
        };
        let mut script = format!("set -e\nplugin={}\n", shlex::try_quote(&plugin)?);
        script += "TESSEL_PLUGIN=$(realpath \"${TESSEL_PLUGIN:-$plugin}\")\ncd \"$(dirname \"$0\")\"\n";
        for command in commands {
            for (name, value) in command.get_envs() {
                script += &format!("{}={} ", name.display(), word(value.unwrap_or_default())?);
            }
            let words: Result<Vec<_>> =
                [command.get_program()].into_iter().chain(command.get_args()).map(word).collect();
            script += &(words?.join(" ") + "\n");
        }
        self.write("run.sh", &script)
    }
}

fn source_name(language: Language) -> String {
    format!("kernel.{}", language.extension())
}

/// The command that compiles the workshop's source file.
pub fn compile(compiler: &Compiler, language: Language, object: &str) -> Result<Command> {
    let flags: &[&str] = match language {
        Language::C | Language::Fortran => &["-c", "-fPIC", "-w"],
        Language::Rust => &["--crate-type=lib", "--emit=obj", "-Ccodegen-units=1"],
    };
    compiler.flags(flags).command(Path::new(&source_name(language)), Path::new(object))
}

/// The command that links objects, in their order, and the libraries after them.
pub fn link(target: Target, language: Language, inputs: &[&str], library: &str) -> Result<Command> {
    let flags = ["-shared", "-fuse-ld=lld", "-Wl,-Bsymbolic", "-lm"];
    let mut linker = Compiler::new(0, target).dynamic().flags(&inputs[1..]).flags(flags);
    if language == Language::Fortran {
        linker = linker.flags(["-lflang_rt.runtime"]);
    }
    if language == Language::Rust {
        let standard = rust_library()?;
        let folder = standard.parent().expect("a file is in a folder");
        linker = linker.flags([standard.display()]).flags([format!("-Wl,-rpath,{}", folder.display())]);
    }
    linker.command(Path::new(inputs[0]), Path::new(library))
}

/// Rust's standard library, as a shared object.
fn rust_library() -> Result<PathBuf> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(library) = FOUND.get() {
        return Ok(library.clone());
    }
    let folder = run(Command::new("rustc").arg("--print=target-libdir"), LIMIT)?.success()?.stdout;
    let is_it =
        |file: &PathBuf| tessel_harness::stem(file).starts_with("libstd-") && file.extension() == Some("so".as_ref());
    let library = sources_in(Path::new(folder.trim_end()))?.into_iter().find(is_it);
    let library = library.with_context(|| format!("there is no libstd-*.so in {folder}"))?;
    Ok(FOUND.get_or_init(|| library).clone())
}
