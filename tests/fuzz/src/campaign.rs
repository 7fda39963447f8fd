//! Runs a range of seeds and keeps the totals.

use crate::generate;
use crate::judge::{Fault, Judge, Verdict};
use crate::kinds::Kind;
use crate::program::{Language, Program};
use crate::setup::Setup;
use crate::shrink::{descend, shrink};
use crate::source::Source;
use anyhow::Result;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

/// Consecutive seeds that share a language, a setup and a source file.
pub const BATCH: u64 = 12;

/// Consecutive batches take these in turn.
const LANGUAGES: [Language; 8] = {
    use Language::*;
    [C, Fortran, C, Rust, C, C, C, C]
};

pub struct Campaign {
    pub seeds: Range<u64>,
    pub jobs: usize,
    /// The kind and the language of all programs, in place of those that their seeds would choose.
    pub kind: Option<Kind>,
    pub language: Option<Language>,
    /// No batch gives the plugin an option.
    pub is_usual: bool,
    /// Faults that do not count.
    pub ignored: Vec<Fault>,
    /// How many failures are shrunk. Later ones are saved as they are.
    pub shrink_limit: usize,
    /// Where reproducers go.
    pub output: PathBuf,
}

#[derive(Debug, Default)]
pub struct Totals {
    /// By kind: programs, and those of them in which a fast path ran.
    pub kinds: BTreeMap<&'static str, (u64, u64)>,
    /// The same by language.
    pub languages: BTreeMap<Language, (u64, u64)>,
    /// Why no fast path ran: for each reason, how many programs and the first seed.
    pub reasons: BTreeMap<String, (u64, u64)>,
    pub failures: Vec<(u64, Fault)>,
    /// The programs on which the plain compiler crashed. They count nowhere else.
    pub passed_over: u64,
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

    /// The programs of consecutive seeds from one batch, and how they are compiled.
    pub fn batch(&self, seeds: Range<u64>) -> (Vec<Program>, Setup) {
        let batch = seeds.start / BATCH;
        let language = self.language.unwrap_or(LANGUAGES[batch as usize % LANGUAGES.len()]);
        let mut setup = Setup::random(batch, language);
        setup.options.retain(|_| !self.is_usual);
        (seeds.map(|seed| generate::program(seed, language, self.kind)).collect(), setup)
    }

    fn work(&self, progress: &Mutex<Progress>) -> Result<()> {
        let (judge, lock) = (Judge::new(&self.ignored)?, || progress.lock().expect("no worker panicked"));
        while let Some(seeds) = { lock().take_batch(self.seeds.end) } {
            let (programs, setup) = self.batch(seeds.clone());
            for (program, verdict) in programs.iter().zip(verdicts(&judge, &programs, &setup)?) {
                if matches!(verdict.fault, Some((Fault::Upstream, _))) {
                    lock().totals.passed_over += 1;
                    continue;
                }
                let earlier_failures = lock().totals.failures.len();
                lock().totals.add(program, &verdict);
                if let Some(fault) = verdict.fault {
                    self.report(&judge, program.clone(), setup.clone(), fault, earlier_failures < self.shrink_limit)?;
                }
            }
            lock().finish_batch(seeds.start);
        }
        Ok(())
    }

    fn report(
        &self,
        judge: &Judge,
        mut program: Program,
        mut setup: Setup,
        fault: (Fault, String),
        shrinks: bool,
    ) -> Result<()> {
        let (folder, (fault, detail)) = (self.output.join(program.name()), fault);
        println!("FAILED {} ({:?} {setup}): {fault:?}: {detail}", program.name(), program.language);
        let fails = |program: &Program, setup: &Setup| {
            let verdict = verdicts(judge, std::slice::from_ref(program), setup)?.remove(0);
            Ok(verdict.fault.is_some_and(|(found, _)| found == fault))
        };
        if shrinks {
            program = shrink(program, |program| fails(program, &setup))?;
            setup = descend(setup, Setup::plainer, |setup| fails(&program, setup))?;
        }
        judge.save_reproducer(&Source::of(&[program]), &setup, &folder)?;
        println!("  repeat with: sh {}/run.sh", folder.display());
        Ok(())
    }
}

/// Judges programs in one file, and where its compile fails, halves it to find those that are to blame.
fn verdicts(judge: &Judge, programs: &[Program], setup: &Setup) -> Result<Vec<Verdict>> {
    let together = judge.verdicts(&Source::of(programs), setup)?;
    if programs.len() == 1 || !together.iter().all(Verdict::is_shared) {
        return Ok(together);
    }
    let (first, second) = programs.split_at(programs.len() / 2);
    Ok([verdicts(judge, first, setup)?, verdicts(judge, second, setup)?].concat())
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
        for (programs, fast) in
            [self.kinds.entry(program.kind).or_default(), self.languages.entry(program.language).or_default()]
        {
            *programs += 1;
            *fast += u64::from(verdict.counts.fast > 0);
        }
        if let Some((fault, _)) = verdict.fault {
            self.failures.push((program.seed, fault));
        } else if verdict.counts.fast == 0 {
            self.reasons.entry(reason(verdict)).or_insert((0, program.seed)).0 += 1;
        }
    }
}

fn reason(verdict: &Verdict) -> String {
    match verdict.remarks.first() {
        Some(remark) if remark.line().is_none() => "its remarks have no lines".into(),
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
