//! How a batch of programs is compiled and run.

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use std::fmt;
use std::str::FromStr;
use tessel_harness::{Compiler, Target};

#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    pub level: u8,
    pub target: Target,
    pub flags: Vec<String>,
    pub options: Vec<String>,
    pub threads: u32,
}

impl Setup {
    pub fn random(batch: u64) -> Self {
        let mut rng = Rng::with_seed(!batch);
        let target = match rng.u32(..12) {
            0 => Target::AArch64,
            1..4 => Target::Sse2,
            _ => Target::Native,
        };
        let (tile, vector_bytes) = (rng.u32(2..=9), 16 << rng.u32(..3));
        let mut draw = |choices: Vec<(u32, String)>| -> Vec<String> {
            choices.into_iter().filter(|(percent, _)| rng.u32(..100) < *percent).map(|(_, text)| text).collect()
        };
        // LLVM's vectorizer and unroller spend their time on the fallback, which is not under test.
        // On AArch64 the vectorizer also splits the multiply-adds of a sum, and so rounds unlike the reference.
        let flags = draw(vec![
            (if target == Target::AArch64 { 100 } else { 85 }, "-fno-vectorize".into()),
            (60, "-fno-unroll-loops".into()),
            (10, "-g".into()),
            (25, "-fno-math-errno".into()),
        ]);
        let options = draw(vec![
            (85, "-tessel-force".into()),
            (55, format!("-tessel-tile={tile}")),
            (25, format!("-tessel-vector-bytes={vector_bytes}")),
            (15, "-tessel-l1=1024".into()),
            (15, "-tessel-l2=8192".into()),
            (25, "-tessel-mpib=always".into()),
            (if target == Target::AArch64 { 0 } else { 20 }, "-tessel-parallel".into()),
        ]);
        Self { level: rng.u8(2..=3), target, flags, options, threads: rng.u32(2..=4) }
    }

    pub fn plain(&self) -> Compiler {
        Compiler::new(self.level, self.target).flags(&self.flags)
    }

    pub fn with_plugin(&self) -> Compiler {
        let remarks = ["-Rpass=tessel", "-Rpass-missed=tessel", "-fno-caret-diagnostics"];
        self.plain().flags(remarks).tessel(["-tessel-count"]).tessel(&self.options)
    }

    /// Unoptimized, which is cheap, and trapping on overflow, which tells a fault of the generator from the plugin's.
    pub fn reference(&self) -> Compiler {
        let checks = ["-DREFERENCE", "-fsanitize=signed-integer-overflow", "-fsanitize-trap=all"];
        Compiler::new(0, self.target).flags(checks).flags(self.flags.iter().filter(|flag| *flag != "-g"))
    }

    pub fn libraries(&self) -> Vec<&'static str> {
        let is_parallel = self.options.iter().any(|option| option == "-tessel-parallel");
        ["-fuse-ld=lld", "-lm"].into_iter().chain(is_parallel.then_some("-fopenmp")).collect()
    }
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
