//! `tessel explain -p`: every file of a compilation database.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use tessel_report::Nest;

use super::compile::Unit;
use super::database;
use crate::host::{arguments, options};

/// What the files of a project hold.
#[derive(Default)]
pub struct Survey {
    pub nests: Vec<Nest>,
    pub files: usize,
    /// How many of the files do not compile.
    pub failures: usize,
}

/// `extra` follows each file's own flags.
pub fn survey(database: &Path, extra: &[OsString]) -> Result<Survey> {
    let database = if database.is_dir() { database.join("compile_commands.json") } else { database.into() };
    let units = database::read(&database).with_context(|| format!("cannot use {}", database.display()))?;
    let here = std::env::current_dir()?;
    let style = ProgressStyle::with_template("[{pos}/{len}] {bar:24} {wide_msg}").expect("a valid template");
    let anchored = |word: &OsString| word.to_str().map_or(word.clone(), |word| options::anchored(word, &here).into());
    let project = Project {
        scratch: tempfile::tempdir().context("cannot make a scratch directory")?,
        extra: extra.iter().map(anchored).collect(),
        progress: ProgressBar::new(units.len() as u64).with_style(style),
        left_out: Mutex::default(),
    };
    let outcomes = project.compile_all(&units);
    project.progress.finish_and_clear();

    let left_out = Vec::from_iter(project.left_out.into_inner().expect("a worker does not panic"));
    if !left_out.is_empty() {
        eprintln!("tessel: left out the flags that LLVM's compilers do not take: {}", left_out.join(" "));
    }
    let mut survey = Survey { files: units.len(), ..Survey::default() };
    for outcome in outcomes {
        match outcome {
            Ok(nests) => survey.nests.extend(nests),
            Err(error) => {
                eprintln!("tessel: {error:#}");
                survey.failures += 1;
            }
        }
    }
    Ok(survey)
}

/// Optimized nests by their expected gain, then the others by depth, since those are likeliest to repay a cure.
pub fn rank(nests: &mut [Nest]) {
    let gain = |nest: &Nest| nest.details.gain.filter(|_| nest.optimized).unwrap_or(0.0);
    nests.sort_by(|a, b| b.optimized.cmp(&a.optimized).then(gain(b).total_cmp(&gain(a))).then(b.depth.cmp(&a.depth)));
}

struct Project {
    /// It holds the project's modules.
    scratch: tempfile::TempDir,
    extra: Vec<OsString>,
    progress: ProgressBar,
    left_out: Mutex<BTreeSet<String>>,
}

type Outcome = Result<Vec<Nest>>;

impl Project {
    /// A database does not say which file needs which module, so a file that lacks one is tried again after the others.
    fn compile_all(&self, units: &[Unit]) -> Vec<Outcome> {
        let (mut waiting, mut settled): (Vec<_>, Vec<_>) = ((0..units.len()).collect(), Vec::new());
        while !waiting.is_empty() {
            let outcomes = in_parallel(&waiting, |index| {
                let outcome = self.compile(&units[index]);
                if !lacks_a_module(&outcome) {
                    self.count(&units[index]);
                }
                outcome
            });
            let has_advanced = outcomes.iter().any(|(_, outcome)| outcome.is_ok());
            waiting.clear();
            for (index, outcome) in outcomes {
                if lacks_a_module(&outcome) && has_advanced {
                    waiting.push(index);
                    continue;
                }
                if lacks_a_module(&outcome) {
                    self.count(&units[index]);
                }
                settled.push((index, outcome));
            }
        }
        settled.sort_by_key(|(index, _)| *index);
        settled.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// The compiler itself says which of the build's flags it does not take. The user's own are never left out.
    fn compile(&self, unit: &Unit) -> Outcome {
        let mut flags = arguments::parse(unit.language, &unit.flags);
        loop {
            let words = [arguments::words(flags.clone()), self.extra.clone()].concat();
            let outcome = Unit { flags: words, ..unit.clone() }.nests_in(self.scratch.path());
            let Err(error) = &outcome else { return outcome };
            let complaint = error.to_string();
            let refused: Vec<_> = flags.extract_if(.., |flag| refuses(&complaint, &flag.text)).collect();
            if refused.is_empty() {
                return outcome;
            }
            self.left_out.lock().expect("a worker does not panic").extend(refused.into_iter().map(|flag| flag.text));
        }
    }

    fn count(&self, unit: &Unit) {
        self.progress.set_message(unit.file.display().to_string());
        self.progress.inc(1);
        // A log gets no bar.
        if self.progress.is_hidden() {
            eprintln!("[{}/{}] {}", self.progress.position(), self.progress.length().unwrap_or(0), unit.file.display());
        }
    }
}

fn lacks_a_module(outcome: &Outcome) -> bool {
    let names_one = |line: &str| line.split_once("error: ").is_some_and(|(_, message)| message.contains("module"));
    outcome.as_ref().is_err_and(|error| error.to_string().lines().any(names_one))
}

/// Whether one of a compiler's errors is that it does not take `flag`.
fn refuses(complaint: &str, flag: &str) -> bool {
    let errors = complaint.lines().filter_map(|line| line.split_once("error: "));
    // An error in the source starts with a place, such as `a.c:1:2: `.
    let mut errors = errors.filter(|(start, _)| start.matches(':').count() < 2).map(|(_, message)| message);
    errors.any(|message| {
        let message = message.split("; did you mean").next().unwrap_or(message);
        let is_refusal = ["unknown ", "unsupported ", "invalid "].iter().any(|word| message.starts_with(word));
        let quoted: Vec<_> = message.split('\'').skip(1).step_by(2).collect();
        // The flag is quoted whole, or as its name and its value. A processor is quoted alone.
        let (name, value) = flag.split_at(flag.find('=').map_or(flag.len(), |at| at + 1));
        let is_named = quoted.contains(&name) || message.starts_with("unknown target CPU") && name.starts_with("-m");
        is_refusal && (quoted.contains(&flag) || is_named && quoted.contains(&value))
    })
}

/// Each index with its result, from as many threads as there are cores.
fn in_parallel<T: Send>(indices: &[usize], work: impl Fn(usize) -> T + Sync) -> Vec<(usize, T)> {
    let next = AtomicUsize::new(0);
    let claims = || std::iter::from_fn(|| indices.get(next.fetch_add(1, Ordering::Relaxed)).copied());
    let worker = || claims().map(|index| (index, work(index))).collect::<Vec<_>>();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::refuses;

    #[test]
    fn reads_which_flag_is_refused() {
        assert!(refuses("clang: error: unknown argument: '-fipa-pta'", "-fipa-pta"));
        assert!(refuses("clang: error: unsupported argument 'a' to option '-fsanitize='", "-fsanitize=a"));
        assert!(refuses("error: unknown target CPU 'intel'", "-mtune=intel"));
        assert!(!refuses("clang: error: unsupported argument 'a' to option '-fsanitize='", "-fsanitize=b"));
        assert!(!refuses("clang: error: unknown argument '-fa'; did you mean '-fb'?", "-fb"));
        assert!(!refuses("a.c:1:2: error: unknown type name '-O2'", "-O2"));
    }
}
