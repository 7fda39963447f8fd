//! Builds whole programs with and without the plugin, compares what they print, and checks that the fast path ran.

/// One test for each source file of a folder, which calls `check(file, arguments...)`, and one that none is missed.
macro_rules! tests_of_folder {
    ($folder:literal: $($name:ident($($argument:expr),*),)*) => {
        $(#[test]
        fn $name() -> anyhow::Result<()> {
            let source = crate::sources($folder)?.into_iter().find(|file| tessel_harness::stem(file) == stringify!($name));
            check(&source.expect("a file of this name") $(, $argument)*)
        })*

        #[test]
        fn every_file_has_a_test() -> anyhow::Result<()> {
            let sources = crate::sources($folder)?;
            assert_eq!(sources.iter().map(|file| tessel_harness::stem(file)).collect::<Vec<_>>(), [$(stringify!($name)),*]);
            Ok(())
        }
    };
}

mod dispatch;
mod everyday;
mod faults;
mod idioms;
mod libm;
mod runtime;
mod scratch;
mod stress;
mod timed;
mod traps;

use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use tessel_harness::{
    Compiler, Counts, Finished, Remark, Target, driver_for, marked_nests_ran_fast, remarks, repository, run, sources_in,
};

fn program(path: &str) -> PathBuf {
    repository("tests/programs").join(path)
}

fn sources(folder: &str) -> Result<Vec<PathBuf>> {
    sources_in(&program(folder))
}

/// An executable in a folder of its own.
struct Built {
    folder: TempDir,
    source: String,
    target: Target,
    remarks: Vec<Remark>,
    /// Of the compiler.
    peak_megabytes: u64,
}

impl Built {
    fn new(compiler: &Compiler, source: &Path) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let Finished { stderr, peak_megabytes, .. } = compiler.build(source, &folder.path().join("out"))?;
        let remarks = remarks(&stderr);
        let faults: Vec<_> = remarks.iter().filter(|remark| remark.is_internal_error()).collect();
        ensure!(faults.is_empty(), "{faults:?}");
        Ok(Self {
            folder,
            source: std::fs::read_to_string(source)?,
            target: compiler.target(),
            remarks,
            peak_megabytes,
        })
    }

    /// With the plugin, its counters and its remarks.
    fn with_tessel(compiler: &Compiler, options: &[&str], source: &Path) -> Result<Self> {
        let flags: &[&str] = match driver_for(source) {
            "rustc" => &["-Cremark=tessel", "-Cdebuginfo=1"],
            _ => &["-Rpass=tessel", "-Rpass-missed=tessel"],
        };
        Self::new(&compiler.flags(flags).tessel(options).tessel(["-tessel-count"]), source)
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.folder.path().join("out"))?)
    }

    fn run(&self, arguments: &[&str], threads: u32) -> Result<Finished> {
        let mut command = self.target.launch(&self.folder.path().join("out"));
        command.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        run(command.args(arguments).current_dir(self.folder.path()), 60)?.success()
    }

    /// Runs both programs, and returns this one's counter lines if they print the same.
    fn prints_as(&self, plain: &Built, arguments: &[&str]) -> Result<String> {
        let (want, got) = (plain.run(arguments, 1)?, self.run(arguments, 3)?);
        ensure!(!want.stdout.is_empty(), "the plain build printed nothing");
        ensure!(got.stdout == want.stdout, "it printed\n{}but the plain build printed\n{}", got.stdout, want.stdout);
        Ok(got.stderr)
    }

    /// The counts of each nest that the source marks, all of which must have taken the fast path.
    fn ran_as_marked(&self, stderr: &str) -> Result<Vec<Counts>> {
        marked_nests_ran_fast(&self.source, &self.remarks, stderr)
    }

    /// The counts of a function, which must have taken a fast path.
    fn ran_fast(&self, function: &str, stderr: &str) -> Result<Counts> {
        let counts = Counts::of(function, stderr);
        ensure!(counts.fast > 0, "no fast path ran in {function}: {counts:?}, {:#?}", self.remarks);
        Ok(counts)
    }
}
