//! Runs a range of seeds and keeps the totals.

use crate::judge::{Fault, Judge, Verdict, save_reproducer};
use crate::program::Program;
use crate::setup::Setup;
use crate::shrink::{Case, shrink};
use crate::{c, generate};
use anyhow::Result;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

/// Consecutive seeds that share a setup, a compiler process and a link.
pub const BATCH: u64 = 8;

pub struct Campaign {
    pub seeds: Range<u64>,
    pub jobs: usize,
    /// Only the programs of this kind.
    pub kind: Option<String>,
    /// How many failures are shrunk. Later ones are saved as they are.
    pub shrink_limit: usize,
    /// Where reproducers go.
    pub output: PathBuf,
}

#[derive(Debug, Default)]
pub struct Totals {
    /// By kind: programs, and those of them in which a fast path ran.
    pub kinds: BTreeMap<&'static str, (u64, u64)>,
    /// Why no fast path ran: for each reason, how many programs and the first seed.
    pub reasons: BTreeMap<String, (u64, u64)>,
    pub failures: Vec<(u64, Fault)>,
}

struct Progress {
    totals: Totals,
    next: u64,
    /// The first seeds of the batches that have begun and not ended.
    running: Vec<u64>,
}

impl Campaign {
    pub fn run(&self) -> Result<Totals> {
        let progress = Mutex::new(Progress { totals: Totals::default(), next: self.seeds.start, running: Vec::new() });
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|_| scope.spawn(|| self.work(&progress))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })?;
        Ok(progress.into_inner().expect("no worker panicked").totals)
    }

    fn work(&self, progress: &Mutex<Progress>) -> Result<()> {
        let (judge, lock) = (Judge::new()?, || progress.lock().expect("no worker panicked"));
        while let Some(seeds) = { lock().take_batch(self.seeds.end) } {
            let setup = Setup::random(seeds.start / BATCH);
            let is_wanted = |seed: &u64| self.kind.as_ref().is_none_or(|kind| kind == generate::kind(*seed).0);
            let programs: Vec<_> = seeds.clone().filter(is_wanted).map(generate::program).collect();
            let sources: Vec<_> = programs.iter().map(c::source).collect();
            let verdicts = if sources.is_empty() { Vec::new() } else { judge.verdicts(&sources, &setup)? };
            for (program, verdict) in programs.into_iter().zip(verdicts) {
                let earlier_failures = lock().totals.failures.len();
                lock().totals.add(&program, &verdict);
                if let Some(fault) = verdict.fault {
                    let case = Case { program, setup: setup.clone() };
                    self.report(&judge, case, fault, earlier_failures < self.shrink_limit)?;
                }
            }
            lock().finish_batch(seeds.start);
        }
        Ok(())
    }

    fn report(&self, judge: &Judge, mut case: Case, (fault, detail): (Fault, String), shrinks: bool) -> Result<()> {
        let folder = self.output.join(case.program.name());
        println!("FAILED {} ({}): {fault:?}: {detail}", case.program.name(), case.setup);
        if shrinks {
            case = shrink(case, |Case { program, setup }| {
                let verdicts = judge.verdicts(&[c::source(program)], setup)?;
                Ok(verdicts[0].fault.as_ref().is_some_and(|(found, _)| *found == fault))
            })?;
        }
        save_reproducer(&c::source(&case.program), &case.setup, &folder)?;
        println!("  repeat with: sh {}/run.sh", folder.display());
        Ok(())
    }
}

impl Progress {
    fn take_batch(&mut self, end: u64) -> Option<Range<u64>> {
        let seeds = self.next..end.min((self.next / BATCH + 1) * BATCH);
        (!seeds.is_empty()).then(|| {
            self.running.push(seeds.start);
            self.next = seeds.end;
            seeds
        })
    }

    fn finish_batch(&mut self, start: u64) {
        self.running.retain(|&running| running != start);
        eprintln!("{}; resume with --from {}", self.totals, self.running.iter().min().unwrap_or(&self.next));
    }
}

impl Totals {
    pub fn programs(&self) -> u64 {
        self.kinds.values().map(|(programs, _)| programs).sum()
    }

    /// The percentage of programs in which a fast path ran.
    pub fn fast_share(&self) -> f64 {
        100.0 * self.kinds.values().map(|(_, fast)| fast).sum::<u64>() as f64 / self.programs().max(1) as f64
    }

    fn add(&mut self, program: &Program, verdict: &Verdict) {
        let (programs, fast) = self.kinds.entry(program.kind).or_default();
        *programs += 1;
        *fast += u64::from(verdict.counts.fast > 0);
        if let Some((fault, _)) = verdict.fault {
            self.failures.push((program.seed, fault));
        } else if verdict.counts.fast == 0 {
            self.reasons.entry(reason(verdict)).or_insert((0, program.seed)).0 += 1;
        }
    }
}

fn reason(verdict: &Verdict) -> String {
    match verdict.remarks.first() {
        _ if verdict.remarks.iter().any(|remark| remark.transformed) => "the guard never passed".into(),
        Some(remark) => remark.message.replace(|c: char| c.is_ascii_digit(), ""),
        None => "no remark".into(),
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (programs, share, failures) = (self.programs(), self.fast_share(), self.failures.len());
        write!(f, "{programs} programs, fast path in {share:.1}%, {failures} failures")
    }
}
