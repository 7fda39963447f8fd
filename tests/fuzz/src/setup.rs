//! How a batch of programs is compiled and run.

use crate::program::Language;
use crate::shrink::without_one;
use anyhow::{Context, Result, bail};
use fastrand::Rng;
use std::fmt;
use std::str::FromStr;
use tessel_harness::{Compiler, Target};

#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    pub level: u8,
    pub target: Target,
    /// For both builds.
    pub flags: Vec<String>,
    /// The plugin's.
    pub options: Vec<String>,
    pub threads: u32,
}

impl Setup {
    pub fn random(batch: u64, language: Language) -> Self {
        let mut rng = Rng::with_seed(!batch);
        let target = match rng.u32(..12) {
            0 if language == Language::C => Target::AArch64,
            1..4 => Target::Sse2,
            _ => Target::Native,
        };
        let is_x86 = target != Target::AArch64;
        let (tile, vector_bytes) = (format!("-tessel-tile={}", rng.u32(2..=9)), 16 << rng.u32(..3));
        let vector_bytes = format!("-tessel-vector-bytes={vector_bytes}");
        let options = [
            (90, "-tessel-force"),
            (55, &tile),
            (25, &vector_bytes),
            (15, "-tessel-l1=1024"),
            (15, "-tessel-l2=8192"),
            (25, "-tessel-mpib=always"),
            (8, "-tessel-no-alloc"),
            (if is_x86 { 20 } else { 0 }, "-tessel-parallel"),
        ];
        // Clusters, versions and the tests of the sizes are there only when nothing is forced.
        let options = if rng.u32(..100) < 30 { Vec::new() } else { draw(&mut rng, &options) };
        let flags = match language {
            Language::C => c_flags(&mut rng, is_x86),
            Language::Fortran => draw(&mut rng, &[(20, "-ffp-contract=off"), (10, "-g"), (40, "-fno-unroll-loops")]),
            Language::Rust => {
                draw(&mut rng, &[(30, "-Cpanic=abort"), (50, "-Cdebuginfo=1"), (40, "-Cno-vectorize-loops")])
            }
        };
        Self { level: rng.u8(2..=3), target, flags, options, threads: rng.u32(2..=4) }
    }

    pub fn plain(&self) -> Compiler {
        Compiler::new(self.level, self.target).flags(&self.flags)
    }

    pub fn with_plugin(&self) -> Compiler {
        self.plain().tessel(["-tessel-count", "-tessel-interpret"]).tessel(&self.options)
    }

    pub fn has(&self, word: &str) -> bool {
        self.flags.iter().chain(&self.options).any(|found| found == word)
    }

    /// The setups that differ by one step toward the default.
    pub fn plainer(&self) -> Vec<Self> {
        let mut setups = vec![Self { target: Target::Native, ..self.clone() }, Self { level: 2, ..self.clone() }];
        setups.extend(without_one(&self.options).map(|options| Self { options, ..self.clone() }));
        setups.extend(without_one(&self.flags).map(|flags| Self { flags, ..self.clone() }));
        setups
    }
}

/// None of these allows reassociation, so all must keep the plain build's bits.
fn c_flags(rng: &mut Rng, is_x86: bool) -> Vec<String> {
    let mut flags = draw(
        rng,
        &[
            (20, "-ffp-contract=fast"),
            (12, "-freciprocal-math"),
            (15, "-fno-math-errno"),
            (if is_x86 { 12 } else { 0 }, "-fno-math-errno -fveclib=libmvec"),
            (if is_x86 { 0 } else { 50 }, "-march=armv8.2-a+dotprod"),
            (10, "-g"),
            (8, "-fstack-protector-strong"),
            (8, if is_x86 { "-fcf-protection" } else { "-mbranch-protection=standard" }),
        ],
    );
    // LLVM's vectorizer and unroller take much of the time. They stay on wherever they may change how a value is
    // rounded, which on AArch64 they do to an ordered sum.
    let changes_rounding =
        |flag: &String| ["-ffp-contract", "-freciprocal", "-fveclib"].iter().any(|f| flag.starts_with(f));
    if is_x86 && !flags.iter().any(changes_rounding) {
        flags.extend(draw(rng, &[(80, "-fno-vectorize"), (60, "-fno-unroll-loops")]));
    }
    flags
}

/// Takes each group of words with its percentage.
fn draw(rng: &mut Rng, choices: &[(u32, &str)]) -> Vec<String> {
    let taken = choices.iter().filter(|(percent, _)| rng.u32(..100) < *percent);
    taken.flat_map(|(_, words)| words.split(' ')).map(String::from).collect()
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = [&self.flags[..], &self.options].concat().join(" ");
        write!(f, "{:?} -O{} threads={} {words}", self.target, self.level, self.threads)
    }
}

/// Reads the first line of a reproducer back.
impl FromStr for Setup {
    type Err = anyhow::Error;

    fn from_str(line: &str) -> Result<Self> {
        let [target, level, threads, ref rest @ ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("expected a target, -OLEVEL and threads=N in `{line}`");
        };
        let known = [Target::Native, Target::Sse2, Target::AArch64].into_iter().find(|t| format!("{t:?}") == target);
        let (options, flags) = rest.iter().map(|word| word.to_string()).partition(|word| word.starts_with("-tessel-"));
        Ok(Self {
            target: known.with_context(|| format!("unknown target `{target}`"))?,
            level: level.trim_start_matches("-O").parse()?,
            threads: threads.trim_start_matches("threads=").parse()?,
            flags,
            options,
        })
    }
}
