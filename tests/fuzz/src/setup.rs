//! How a batch of programs is compiled and run.

use fastrand::Rng;
use std::fmt;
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
        write!(f, "{:?} -O{} {}", self.target, self.level, [&self.flags[..], &self.options].concat().join(" "))
    }
}
