//! Builds one benchmark in each way, runs the builds in turn, and compares their outputs.

use crate::catalog::Benchmark;
use crate::size::Size;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use tessel_harness::{Compiler, Target, repository, run};

/// Under a limit on processor time, Linux advances `clock()` only once a tick.
const RUN_LIMIT: u64 = u64::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Build {
    Plain,
    Tessel,
    /// Tessel with two threads.
    Threads,
    Polly,
    /// OpenBLAS on one thread.
    Blas,
    /// A kernel that libxsmm makes for the sizes at hand.
    Xsmm,
    /// oneDNN on one thread.
    Dnnl,
    /// OpenCV on one thread.
    Opencv,
}

impl Build {
    pub const LIBRARIES: [Self; 4] = [Self::Blas, Self::Xsmm, Self::Dnnl, Self::Opencv];

    pub fn title(self) -> &'static str {
        ["plain", "Tessel", "2 threads", "Polly", "OpenBLAS", "libxsmm", "oneDNN", "OpenCV"][self as usize]
    }

    /// The macro with which a kernel calls this library, and what the linker then needs.
    fn library(self) -> Option<(&'static str, &'static [&'static str])> {
        match self {
            Self::Blas => Some(("BLAS", &["-lopenblas"])),
            Self::Xsmm => Some(("XSMM", &["-lxsmm", "-lxsmmnoblas"])),
            Self::Dnnl => Some(("DNNL", &["-ldnnl"])),
            Self::Opencv => Some(("OPENCV", &["-lopencv_imgproc", "-lopencv_core"])),
            Self::Plain | Self::Tessel | Self::Threads | Self::Polly => None,
        }
    }
}

/// One benchmark at one size.
#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub size: Option<Size>,
    pub samples: BTreeMap<Build, Sample>,
}

#[derive(Debug, Clone)]
pub struct Sample {
    pub seconds: f64,
    pub compile_seconds: f64,
    pub hash: String,
    /// The sum of the magnitudes of all results.
    pub sum: Option<f64>,
}

impl Row {
    pub fn label(&self) -> String {
        self.size.map_or(self.name.clone(), |size| format!("{} {size}", self.name))
    }

    /// How many times as fast as `base` a build ran.
    pub fn speedup(&self, build: Build, base: Build) -> Option<f64> {
        Some(self.samples.get(&base)?.seconds / self.samples.get(&build)?.seconds)
    }

    /// Tessel's speed as a share of the fastest library's.
    pub fn share(&self) -> Option<f64> {
        Build::LIBRARIES.into_iter().filter_map(|library| self.speedup(Build::Tessel, library)).reduce(f64::min)
    }

    /// Whether a build printed other results than the first. A library adds in another order, so it need only be near.
    pub fn differs(&self, build: Build) -> bool {
        let (Some(first), Some(sample)) = (self.samples.values().next(), self.samples.get(&build)) else {
            return false;
        };
        // OpenCV interpolates in fixed point.
        let tolerance = if build == Build::Opencv { 1e-2 } else { 1e-5 };
        match (first.sum, sample.sum) {
            (Some(a), Some(b)) if Build::LIBRARIES.contains(&build) => !(0.0..=tolerance * a).contains(&(a - b).abs()),
            _ => first.hash != sample.hash,
        }
    }
}

pub struct Bench {
    folder: TempDir,
    compiler: Compiler,
    builds: Vec<Build>,
    /// How long each build is run at each size; the best call counts.
    seconds: f64,
}

struct Executable {
    build: Build,
    path: PathBuf,
    compile_seconds: f64,
}

impl Bench {
    pub fn new(level: u8, builds: Vec<Build>, seconds: f64) -> Result<Self> {
        let bench =
            Self { folder: tempfile::tempdir()?, compiler: Compiler::new(level, Target::Native), builds, seconds };
        bench
            .compiler
            .flags(["-c"])
            .build(&repository("bench/kernels/bench.c"), &bench.folder.path().join("bench.o"))?;
        Ok(bench)
    }

    pub fn measure(&self, benchmark: &Benchmark, mut report: impl FnMut(Row)) -> Result<()> {
        let built = self.builds.iter().filter_map(|&build| self.compile(benchmark, build).transpose());
        let executables = built.collect::<Result<Vec<_>>>()?;
        let sizes = benchmark.sizes.iter().copied().map(Some).chain(benchmark.sizes.is_empty().then_some(None));
        for size in sizes {
            report(Row { name: benchmark.name.clone(), size, samples: self.race(benchmark, &executables, size)? });
        }
        Ok(())
    }

    /// `None` where the benchmark has no such build.
    fn compile(&self, benchmark: &Benchmark, build: Build) -> Result<Option<Executable>> {
        let source = &benchmark.source;
        let is_rust = source.extension().is_some_and(|extension| extension == "rs");
        let plain = self.compiler.flags(&benchmark.defines);
        let (compiler, libraries): (_, &[&str]) = match build {
            Build::Plain => (plain, &[]),
            Build::Tessel => (plain.tessel(&benchmark.options), &[]),
            // A whole program reports processor time, which more threads cannot lower.
            Build::Threads if benchmark.is_program => return Ok(None),
            Build::Threads => (plain.tessel(&benchmark.options).tessel(["-tessel-parallel"]), &["-l:libomp.so.5"]),
            Build::Polly if is_rust => return Ok(None),
            Build::Polly => (plain.flags(["-mllvm", "-polly"]), &[]),
            Build::Blas | Build::Xsmm | Build::Dnnl | Build::Opencv => {
                let (name, libraries) = build.library().expect("a library");
                if !fs::read_to_string(source)?.contains(name) {
                    return Ok(None);
                }
                (plain.flags([format!("-D{name}"), "-I/usr/include/opencv4".into()]), libraries)
            }
        };
        let path = self.folder.path().join(format!("{build:?}"));
        let compiled = if is_rust {
            compiler.flags(libraries.iter().map(|library| format!("-Clink-arg={library}"))).build(source, &path)?
        } else {
            let object = path.with_extension("o");
            let compiled = compiler.flags(["-c"]).build(source, &object)?;
            self.link(benchmark, &object, libraries, &path)?;
            compiled
        };
        Ok(Some(Executable { build, path, compile_seconds: compiled.seconds }))
    }

    fn link(&self, benchmark: &Benchmark, object: &Path, libraries: &[&str], output: &Path) -> Result<()> {
        let mut link = Command::new(tessel_harness::driver_for(&benchmark.source));
        link.arg(object).args((!benchmark.is_program).then(|| self.folder.path().join("bench.o")));
        run(link.args(libraries).args(["-lm", "-o"]).arg(output), RUN_LIMIT)?.success().map(drop)
    }

    /// The builds take turns, so that a slow spell of the machine falls on all of them.
    fn race(&self, benchmark: &Benchmark, all: &[Executable], size: Option<Size>) -> Result<BTreeMap<Build, Sample>> {
        const TURNS: u32 = 3;
        let mut samples = BTreeMap::<Build, Sample>::new();
        for executable in (0..TURNS).flat_map(|_| all) {
            if samples.get(&executable.build).is_some_and(|best| best.seconds > self.seconds) {
                continue;
            }
            let mut command = Command::new(&executable.path);
            command.args(size.map(|size| size.to_string()));
            command.args((!benchmark.is_program).then(|| (self.seconds / f64::from(TURNS)).to_string()));
            command.env("OMP_NUM_THREADS", if executable.build == Build::Threads { "2" } else { "1" });
            let sample = sample(command, executable.compile_seconds)?;
            let best = samples.entry(executable.build).or_insert_with(|| sample.clone());
            best.seconds = best.seconds.min(sample.seconds);
            if best.hash != sample.hash {
                best.hash = format!("{:?} varies from run to run", executable.build);
            }
        }
        Ok(samples)
    }
}

fn sample(mut command: Command, compile_seconds: f64) -> Result<Sample> {
    let ran = run(command.env("OPENBLAS_NUM_THREADS", "1"), RUN_LIMIT)?.success()?;
    let field = |name: &str| ran.stderr.lines().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok());
    let seconds = field("seconds=").with_context(|| format!("{} printed no time", ran.command))?;
    ensure!(seconds > 0.0, "{} is too short to time; use a larger size", ran.command);
    Ok(Sample { seconds, compile_seconds, sum: field("sum="), hash: ran.stdout })
}
