//! Runs a range of seeds on several threads, and writes the log and the losses.

use crate::case::{Case, LOSS};
use crate::cases::{self, BATCH};
use crate::loss::Loss;
use crate::measure::{Extras, Meter};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use tessel_fuzz::kinds::Kind;
use tessel_fuzz::program::{Language, Program};
use tessel_fuzz::setup::Setup;
use tessel_harness::Target;

/// One batch in this many is in the sample that is also built with `-tessel-force`.
const FORCED_SAMPLE: u64 = 5;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Forced {
    None,
    Sample,
    All,
}

pub struct Sweep {
    pub seeds: Range<u64>,
    /// The kind and the language of all kernels, in place of those that their seeds would choose.
    pub kind: Option<Kind>,
    pub language: Option<Language>,
    pub targets: Vec<Target>,
    pub forced: Forced,
    /// Whether to ask the plugin what it expects of each case.
    pub estimates: bool,
    pub jobs: usize,
    /// How many of the worst losses are shrunk.
    pub shrink_limit: usize,
    /// Where the log and the losses go.
    pub output: PathBuf,
}

#[derive(Default)]
pub struct Findings {
    pub cases: Vec<Case>,
    /// The worst case of each kernel that has a loss.
    pub losses: Vec<Loss>,
    /// The batches that could not be built or run.
    pub errors: usize,
}

impl Sweep {
    pub fn run(&self) -> Result<Findings> {
        fs::create_dir_all(&self.output).with_context(|| format!("cannot create {}", self.output.display()))?;
        let shared = Mutex::new((Findings::default(), File::create(self.log())?));
        let batches = self.seeds.start / BATCH..self.seeds.end.div_ceil(BATCH);
        self.in_parallel(batches, |meter, batch| {
            for &target in &self.targets {
                self.run_batch(meter, batch, target, &shared)?;
            }
            Ok(())
        })?;
        let (mut findings, _) = shared.into_inner().expect("no worker panicked");
        findings.losses.sort_by(|a, b| a.gain.total_cmp(&b.gain));
        self.in_parallel(findings.losses.iter_mut().take(self.shrink_limit), |meter, loss| {
            loss.shrink(meter)?;
            println!("shrunk, at {:.2}x: sh {}/run.sh", loss.gain, self.folder(loss).display());
            loss.save(&self.folder(loss))
        })?;
        Ok(findings)
    }

    pub fn log(&self) -> PathBuf {
        self.output.join("cases.jsonl")
    }

    /// The kernels of a batch, and how they are compiled.
    pub fn batch(&self, batch: u64, target: Target) -> (Vec<Program>, Setup) {
        let language = self.language.unwrap_or(cases::language(batch));
        let seeds = (batch * BATCH..(batch + 1) * BATCH).filter(|seed| self.seeds.contains(seed));
        (seeds.map(|seed| cases::program(seed, language, self.kind)).collect(), cases::setup(batch, language, target))
    }

    fn run_batch(&self, meter: &Meter, batch: u64, target: Target, shared: &Mutex<(Findings, File)>) -> Result<()> {
        let (programs, setup) = self.batch(batch, target);
        let forced =
            self.forced == Forced::All || (self.forced == Forced::Sample && batch.is_multiple_of(FORCED_SAMPLE));
        let measured = meter.measure(&programs, &setup, Extras { estimates: self.estimates, forced });
        let (findings, log) = &mut *shared.lock().expect("no worker panicked");
        let measured = measured.unwrap_or_else(|error| {
            println!("ERROR in the batch from seed {}: {error:#}", programs[0].seed);
            findings.errors += 1;
            Vec::new()
        });
        for (program, cases) in programs.iter().zip(measured) {
            for case in &cases {
                writeln!(log, "{}", serde_json::to_string(case)?)?;
                if case.gain() < LOSS {
                    println!("LOSS {:.2}x {case}", case.gain());
                }
            }
            if let Some(loss) = Loss::worst(program, &setup, &cases) {
                loss.save(&self.folder(&loss))?;
                findings.losses.push(loss);
            }
            findings.cases.extend(cases);
        }
        if (batch + 1).is_multiple_of(10) {
            eprintln!("{} cases, at seed {}", findings.cases.len(), (batch + 1) * BATCH);
        }
        Ok(())
    }

    fn folder(&self, loss: &Loss) -> PathBuf {
        self.output.join(format!("{}_{:?}", loss.program.name(), loss.setup.target).to_lowercase())
    }

    /// Each thread takes the next item when it is free.
    fn in_parallel<T>(
        &self,
        items: impl Iterator<Item = T> + Send,
        work: impl Fn(&Meter, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let items = Mutex::new(items);
        let worker = || {
            let mut meter = None;
            while let Some(item) = { items.lock().expect("no worker panicked").next() } {
                let ready = meter.take().map_or_else(Meter::new, Ok)?;
                work(meter.insert(ready), item)?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })
    }
}
