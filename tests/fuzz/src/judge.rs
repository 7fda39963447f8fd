//! Compiles programs twice, many to one compiler process, runs them, and says what happened to each.

use crate::c::Source;
use crate::setup::Setup;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use tessel_harness::{Compiler, Counts, Remark, Target, remarks, run};

const DRIVER: [(&str, &str); 2] =
    [("driver.h", include_str!("../driver/driver.h")), ("driver.c", include_str!("../driver/driver.c"))];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Other results than the reference's, or a signal.
    Wrong,
    /// The compiler crashed or hung, or LLVM's verifier rejected the code.
    Crash,
    /// The plugin caught a fault of its own and left the nest alone.
    Internal,
    /// The reference failed, or the plain optimized build disagrees with it: not the plugin's fault.
    Invalid,
}

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    pub fault: Option<(Fault, String)>,
    pub counts: Counts,
    pub remarks: Vec<Remark>,
}

/// A scratch folder that holds the driver, compiled once for each target.
pub struct Judge {
    folder: TempDir,
}

impl Judge {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        write_driver(folder.path())?;
        Ok(Self { folder })
    }

    pub fn verdicts(&self, programs: &[Source], setup: &Setup) -> Result<Vec<Verdict>> {
        let mut verdicts = self.compare(programs, setup, &setup.with_plugin())?;
        for (program, verdict) in programs.iter().zip(&mut verdicts) {
            if let Some((fault @ Fault::Wrong, _)) = &mut verdict.fault
                && self.compare(std::slice::from_ref(program), setup, &setup.plain())?[0].fault.is_some()
            {
                *fault = Fault::Invalid;
            }
        }
        Ok(verdicts)
    }

    /// Compares what `compiler` makes of the programs with their reference builds.
    pub fn compare(&self, programs: &[Source], setup: &Setup, compiler: &Compiler) -> Result<Vec<Verdict>> {
        let (source, object, executable) = (self.path("batch.c"), self.path("batch.o"), self.path("batch"));
        self.write(programs, &source)?;
        let compiled = compiler.flags(["-c", "-w"]).attempt(&source, &object)?;
        if !compiled.status.success() {
            return self.isolate(programs, setup, compiler, &compiled.stderr);
        }
        let objects = [object, self.driver(setup.target)?];
        let link = setup.reference().flags(["-w"]).flags(objects.iter().map(|path| path.display()));
        link.flags(setup.libraries()).build(&source, &executable)?;
        let mut launch = setup.target.launch(&executable);
        launch.env("OMP_NUM_THREADS", setup.threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        let ran = run(&mut launch, 60)?.success()?;
        let remarks = remarks(&compiled.stderr);
        programs.iter().map(|program| verdict(&program.name, &ran.stdout, &ran.stderr, &remarks)).collect()
    }

    /// Finds the programs that stopped the compiler.
    fn isolate(&self, programs: &[Source], setup: &Setup, compiler: &Compiler, log: &str) -> Result<Vec<Verdict>> {
        if programs.len() == 1 {
            let mut messages = log.lines().filter(|line| !line.contains("remark: "));
            let message = messages.next().unwrap_or("the compiler was killed at its time limit");
            return Ok(vec![Verdict { fault: Some((Fault::Crash, message.into())), ..Verdict::default() }]);
        }
        let alone = programs.chunks(1).map(|program| self.compare(program, setup, compiler));
        Ok(alone.collect::<Result<Vec<_>>>()?.concat())
    }

    fn write(&self, programs: &[Source], source: &Path) -> Result<()> {
        let mut text = String::new();
        for program in programs {
            text += &format!("#line 1 \"{}.c\"\n{}", program.name, program.text);
        }
        Ok(fs::write(source, text)?)
    }

    fn driver(&self, target: Target) -> Result<PathBuf> {
        let object = self.path(&format!("driver-{target:?}.o"));
        if !object.exists() {
            Compiler::new(1, target).flags(["-c"]).build(&self.path("driver.c"), &object)?;
        }
        Ok(object)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn verdict(name: &str, stdout: &str, stderr: &str, remarks: &[Remark]) -> Result<Verdict> {
    let line = stdout.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let line = line.with_context(|| format!("the driver said nothing of {name}"))?;
    let remarks: Vec<_> = remarks.iter().filter(|remark| remark.place.contains(name)).cloned().collect();
    let fault = match line.split_once(' ') {
        Some(("wrong", detail)) => Some((Fault::Wrong, format!("call {detail}"))),
        Some((_, detail)) => Some((Fault::Invalid, format!("call {detail}"))),
        None => remarks.iter().find(|r| r.is_internal_error()).map(|r| (Fault::Internal, r.message.clone())),
    };
    Ok(Verdict { fault, counts: Counts::of(name, stderr), remarks })
}

fn write_driver(folder: &Path) -> Result<()> {
    Ok(DRIVER.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

/// Writes a folder in which `sh run.sh` repeats the comparison without the fuzzer.
pub fn save_reproducer(program: &Source, setup: &Setup, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write_driver(folder)?;
    fs::write(folder.join("kernel.c"), format!("// {setup}\n{}", program.text))?;
    let kernel = Path::new("kernel.c");
    let compile = setup.with_plugin().flags(["-w", "-c"]).command(kernel, Path::new("kernel.o"))?;
    let link = setup.reference().flags(["-w", "kernel.o", "driver.c"]).flags(setup.libraries());
    let link = link.command(kernel, Path::new("compare"))?;
    let launch = setup.target.launch(Path::new("./compare"));
    let commands = format!("{compile:?}\n{link:?}\nOMP_NUM_THREADS={} {launch:?}\n", setup.threads).replace('"', "");
    let plugin = tessel_harness::plugin()?.display().to_string();
    let commands = commands.replace(&plugin, &format!("\"${{TESSEL_PLUGIN:-{plugin}}}\""));
    Ok(fs::write(folder.join("run.sh"), format!("set -e\ncd \"$(dirname \"$0\")\"\n{commands}"))?)
}
