//! Command lines for clang, flang and rustc, plain or with the plugin.

use crate::{Finished, run};
use anyhow::{Result, bail, ensure};
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Processor seconds after which a compile counts as hung.
const COMPILE_LIMIT: u64 = 120;

/// The plugin under test: `$TESSEL_PLUGIN`, or the one that was built beside this executable.
pub fn plugin() -> Result<PathBuf> {
    let path = match env::var_os("TESSEL_PLUGIN") {
        Some(path) => std::path::absolute(path)?,
        None => {
            let mut folder = env::current_exe()?;
            folder.pop();
            if folder.ends_with("deps") {
                folder.pop();
            }
            folder.join("libtessel.so")
        }
    };
    ensure!(path.exists(), "there is no plugin at {}: run `make`, or set TESSEL_PLUGIN", path.display());
    Ok(path)
}

/// The program that compiles and links a source file. `$TESSEL_CC` and `$TESSEL_CXX` can stand in for clang's two.
pub fn driver_for(source: &Path) -> &'static str {
    match source.extension().and_then(OsStr::to_str) {
        Some("rs") => "rustc",
        Some("cpp") => "clang++-22",
        Some("f90") => "flang-22",
        _ => "clang-22",
    }
}

/// Plans differ between CPUs. `TESSEL_TEST_CPU` names another one whose code this machine can run.
static NATIVE_CPU: LazyLock<String> = LazyLock::new(|| std::env::var("TESSEL_TEST_CPU").unwrap_or("native".into()));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Native,
    Sse2,
    Avx2,
    Avx512,
    /// Run under qemu-user, and linked statically unless [`Compiler::dynamic`] says otherwise.
    AArch64,
    I686,
}

impl Target {
    fn flags(self) -> Vec<String> {
        let flags: &[&str] = match self {
            Self::Native => return vec![format!("-march={}", *NATIVE_CPU)],
            Self::Sse2 => &["-march=x86-64"],
            Self::Avx2 => &["-march=x86-64-v3"],
            Self::Avx512 => &["-march=x86-64-v4", "-mprefer-vector-width=512"],
            Self::AArch64 => &["--target=aarch64-linux-gnu"],
            Self::I686 => &["--target=i686-linux-gnu", "-msse2"],
        };
        flags.iter().map(|&flag| flag.into()).collect()
    }

    /// rustc has the standard library of the host alone.
    fn rust_cpu(self) -> Result<&'static str> {
        Ok(match self {
            Self::Native => &NATIVE_CPU,
            Self::Sse2 => "x86-64",
            Self::Avx2 => "x86-64-v3",
            Self::Avx512 => "x86-64-v4",
            Self::AArch64 | Self::I686 => bail!("the harness cannot build Rust for {self:?}"),
        })
    }

    /// The command that starts a program built for this target.
    pub fn launch(self, program: &Path) -> Command {
        if self != Self::AArch64 {
            return Command::new(program);
        }
        let mut qemu = Command::new("qemu-aarch64");
        qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
        qemu
    }
}

/// One way to compile. The source's extension selects the language.
#[derive(Debug, Clone)]
pub struct Compiler {
    level: u8,
    target: Target,
    flags: Vec<String>,
    is_dynamic: bool,
    /// The plugin's options, or `None` for a plain build.
    tessel: Option<Vec<String>>,
}

impl Compiler {
    pub fn new(level: u8, target: Target) -> Self {
        Self { level, target, flags: Vec::new(), is_dynamic: false, tessel: None }
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// The same, with more arguments for the host compiler. They follow the source, as libraries must.
    pub fn flags(&self, flags: impl IntoIterator<Item: ToString>) -> Self {
        let mut result = self.clone();
        result.flags.extend(flags.into_iter().map(|flag| flag.to_string()));
        result
    }

    /// The same, for shared libraries and the programs that load them.
    pub fn dynamic(&self) -> Self {
        Self { is_dynamic: true, ..self.clone() }
    }

    /// The same, with the plugin loaded and given options such as `-tessel-force`.
    pub fn tessel(&self, options: impl IntoIterator<Item: ToString>) -> Self {
        let mut result = self.clone();
        result.tessel.get_or_insert_default().extend(options.into_iter().map(|option| option.to_string()));
        result
    }

    /// Compiles, and fails if the compiler does.
    pub fn build(&self, source: &Path, output: &Path) -> Result<Finished> {
        self.attempt(source, output)?.success()
    }

    /// Compiles, and fails only if the compiler cannot be started.
    pub fn attempt(&self, source: &Path, output: &Path) -> Result<Finished> {
        let mut command = self.command(source, output)?;
        // flang writes its module files into the working directory.
        run(command.current_dir(output.parent().unwrap_or(Path::new("."))), COMPILE_LIMIT)
    }

    pub fn command(&self, source: &Path, output: &Path) -> Result<Command> {
        let mut command = match driver_for(source) {
            "rustc" => self.rustc()?,
            name => self.driver(name)?,
        };
        command.arg("-o").arg(output).arg(source).args(&self.flags);
        command.args(source.extension().is_some_and(|extension| extension == "c").then_some("-lm"));
        Ok(command)
    }

    fn driver(&self, name: &str) -> Result<Command> {
        let chosen = match name {
            "clang-22" => env::var_os("TESSEL_CC"),
            "clang++-22" => env::var_os("TESSEL_CXX"),
            _ => None,
        };
        let mut command = Command::new(chosen.unwrap_or(name.into()));
        command.arg(format!("-O{}", self.level)).args(self.target.flags());
        if self.target == Target::AArch64 && !self.flags.iter().any(|flag| flag == "-c") {
            command.arg("-fuse-ld=lld").args((!self.is_dynamic).then_some("-static"));
        }
        if name != "flang-22" {
            command.args(["-fverify-intermediate-code", "-fno-crash-diagnostics", "-Qunused-arguments"]);
        }
        if let Some(options) = &self.tessel {
            command.arg(format!("-fpass-plugin={}", plugin()?.display()));
            if name != "flang-22" {
                // Before version 22, clang reads -mllvm before it loads a pass plugin.
                command.arg(format!("-fplugin={}", plugin()?.display()));
            }
            command.args(options.iter().flat_map(|option| ["-mllvm", option]));
        }
        Ok(command)
    }

    fn rustc(&self) -> Result<Command> {
        let mut command = Command::new("rustc");
        command.args(["--edition=2024", &format!("-Ctarget-cpu={}", self.target.rust_cpu()?)]);
        command.arg(format!("-Copt-level={}", self.level));
        if let Some(options) = &self.tessel {
            command.env("RUSTC_BOOTSTRAP", "1").arg(format!("-Zllvm-plugins={}", plugin()?.display()));
            command.env("TESSEL_OPTIONS", options.join(" "));
        }
        Ok(command)
    }
}
