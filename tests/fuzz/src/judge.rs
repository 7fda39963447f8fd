//! Compiles a source file plainly and with the plugin, runs both builds, and says what happened to each kernel.

use crate::program::Language;
use crate::setup::Setup;
use crate::source::Source;
use crate::workshop::{Driver, Workshop, compile, link};
use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use tessel_harness::{Compiler, Counts, Finished, Remark, remarks};

const DRIVER: Driver = Driver { name: "compare", text: include_str!("../driver/compare.c") };

/// The processor seconds that the plugin may add to the compile of one kernel, and for each further one in the file.
const ADDED_SECONDS: (f64, f64) = (2.0, 0.4);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Fault {
    /// An array holds other bits than after the plain build.
    Bits,
    /// `errno` ends with another value.
    Errno,
    /// The new code raised a floating-point exception that the plain build does not.
    Trap,
    /// It touched memory that it must not, or did not end.
    Signal,
    /// It called `malloc`.
    Heap,
    /// The compiler crashed or hung, or LLVM's verifier rejected the code.
    Crash,
    /// Without `-tessel-force`, the plugin made the compile take too long.
    Slow,
    /// The plugin caught a fault of its own and left the nest alone.
    Internal,
    /// The plain build failed: not the plugin's fault.
    Invalid,
    /// The compiler crashes without the plugin too. The program is passed over.
    Upstream,
}

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    pub fault: Option<(Fault, String)>,
    pub counts: Counts,
    pub remarks: Vec<Remark>,
}

impl Verdict {
    /// Whether the fault is one of the whole file's compile, which another kernel may have caused.
    pub fn is_shared(&self) -> bool {
        matches!(self.fault, Some((Fault::Crash | Fault::Slow | Fault::Internal | Fault::Invalid | Fault::Upstream, _)))
    }
}

pub struct Judge {
    workshop: Workshop,
    /// Faults that it does not look for.
    ignored: Vec<Fault>,
    _folder: TempDir,
}

impl Judge {
    pub fn new(ignored: &[Fault]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { workshop: Workshop::new(folder.path(), DRIVER)?, ignored: ignored.to_vec(), _folder: folder })
    }

    /// One for each kernel of the source.
    pub fn verdicts(&self, source: &Source, setup: &Setup) -> Result<Vec<Verdict>> {
        self.compare(source, setup, &setup.with_plugin())
    }

    /// Compares what `compiler` makes of the source with the setup's plain build.
    pub fn compare(&self, source: &Source, setup: &Setup, compiler: &Compiler) -> Result<Vec<Verdict>> {
        let (workshop, language, kernels) = (&self.workshop, source.language, source.kernels());
        let all =
            |fault, detail| Ok(vec![Verdict { fault: Some((fault, detail)), ..Verdict::default() }; kernels.len()]);
        workshop.put(source)?;
        let plain = workshop.run(compile(&setup.plain(), language, "plain.o")?)?;
        if !plain.status.success() {
            let has_crashed = plain.stderr.contains("Stack dump");
            return all(if has_crashed { Fault::Upstream } else { Fault::Invalid }, first_message(&plain));
        }
        let compiled = workshop.run(compile(&with_remarks(compiler, language), language, "tessel.o")?)?;
        if !compiled.status.success() {
            return all(Fault::Crash, first_message(&compiled));
        }
        let mut added = compiled.seconds - plain.seconds;
        let allowed = ADDED_SECONDS.0 + ADDED_SECONDS.1 * (kernels.len() - 1) as f64;
        let is_timed = !setup.has("-tessel-force") && self.looks_for(Fault::Slow);
        if is_timed && added > allowed {
            // Users do not wait for the interpreter.
            let as_users_do = setup.plain().tessel(&setup.options);
            added = workshop.run(compile(&as_users_do, language, "timed.o")?)?.seconds - plain.seconds;
        }
        if is_timed && added > allowed {
            return all(Fault::Slow, format!("the plugin added {added:.1} s"));
        }
        workshop.provide_driver(setup.target)?;
        for command in links(language, setup)? {
            workshop.run(command)?.success()?;
        }
        let ran = workshop.run(self.launch(workshop, language, setup))?.success()?;
        let remarks = remarks(&compiled.stderr);
        // A remark without a line may be about any of the kernels.
        let is_about = |remark: &Remark, name| remark.line().is_none_or(|line| source.kernel_at(line) == Some(name));
        let about = |name| remarks.iter().filter(|remark| is_about(remark, name)).cloned().collect();
        kernels.iter().map(|name| self.verdict(name, &ran, about(name))).collect()
    }

    fn looks_for(&self, fault: Fault) -> bool {
        !self.ignored.contains(&fault)
    }

    fn launch(&self, workshop: &Workshop, language: Language, setup: &Setup) -> Command {
        let checks = [
            // Elsewhere the compiler may move or drop a call that sets it.
            (Fault::Errno, "errno", language == Language::C && !setup.has("-fno-math-errno")),
            (Fault::Trap, "traps", true),
            // libomp allocates.
            (Fault::Heap, "heap", !setup.has("-tessel-parallel")),
        ];
        let checks = checks.into_iter().filter(|&(fault, _, applies)| applies && self.looks_for(fault));
        let mut command = workshop.launch(setup.target, language);
        command.args(["./plain.so", "./tessel.so"]).args(checks.map(|(_, word, _)| word));
        command.env("OMP_NUM_THREADS", setup.threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        command
    }

    fn verdict(&self, name: &str, ran: &Finished, remarks: Vec<Remark>) -> Result<Verdict> {
        let line = ran.stdout.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let line = line.with_context(|| format!("the driver said nothing of {name}"))?;
        let fault = match line.split_once(' ') {
            Some((fault, detail)) => {
                Some((Fault::from_str(fault, true).map_err(|e| anyhow!(e))?, format!("call {detail}")))
            }
            None => remarks
                .iter()
                .find(|remark| remark.is_internal_error())
                .map(|remark| (Fault::Internal, remark.message.clone())),
        };
        let fault = fault.filter(|&(fault, _)| self.looks_for(fault));
        Ok(Verdict { fault, counts: Counts::of(name, &ran.stderr), remarks })
    }

    /// Writes a folder in which `sh run.sh` repeats the comparison without the fuzzer.
    pub fn save_reproducer(&self, source: &Source, setup: &Setup, folder: &Path) -> Result<()> {
        let (workshop, language) = (Workshop::new(folder, DRIVER)?, source.language);
        workshop.put(&source.headed(setup))?;
        let mut commands = vec![
            compile(&setup.plain(), language, "plain.o")?,
            compile(&with_remarks(&setup.with_plugin(), language), language, "tessel.o")?,
        ];
        commands.extend(links(language, setup)?);
        commands.extend([workshop.build_driver(setup.target)?, self.launch(&workshop, language, setup)]);
        workshop.write_script(&commands)
    }
}

fn with_remarks(compiler: &Compiler, language: Language) -> Compiler {
    match language {
        Language::C => compiler.flags(["-Rpass=tessel", "-Rpass-missed=tessel", "-fno-caret-diagnostics"]),
        Language::Fortran => compiler.flags(["-Rpass=tessel", "-Rpass-missed=tessel"]),
        Language::Rust => compiler.flags(["-Cremark=tessel"]),
    }
}

fn links(language: Language, setup: &Setup) -> Result<[Command; 2]> {
    let inputs: &[&str] = if setup.has("-tessel-parallel") { &["tessel.o", "-fopenmp"] } else { &["tessel.o"] };
    Ok([link(setup.target, language, &["plain.o"], "plain.so")?, link(setup.target, language, inputs, "tessel.so")?])
}

fn first_message(compiler: &Finished) -> String {
    let mut lines = compiler.stderr.lines();
    let message = lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next());
    message.unwrap_or("the compiler was killed at its time limit").into()
}
