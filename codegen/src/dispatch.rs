//! Portable binaries: versions of the new code for wider vectors than the target promises, and the test of the CPU.
//!
//! The test asks the CPU itself, at the first call, and keeps the answer in a static word. So it needs no library, no
//! constructor and no help from the loader.

use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Touch, Val};
use tessel_llvm::{AnalysisManager, edit};

use crate::functions::{self, text_of};
use crate::platform::{Triple, handles_interrupt};
use crate::routine::{self, Routine};

/// The CPUs that stand for any machine. A user who names another has chosen the vectors too.
const BASELINES: [&str; 2] = ["x86-64", "x86-64-v2"];
/// The answer of the test for a CPU below every [`Level`]. Zero means that it has not run.
const BASELINE: u64 = 1;

/// A level of the x86-64 architecture, by its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Avx2 = 3,
    Avx512 = 4,
}

impl Level {
    /// Whether a function's nests may get versions for these levels.
    pub fn are_open_to(host: FunctionValue) -> bool {
        let (triple, features) = (Triple::of(host), text_of(host, "target-features").unwrap_or_default());
        let names_vectors = |feature: &str| {
            ["+avx", "-avx", "+fma", "-fma", "-sse", "-ssse", "+soft-float"]
                .iter()
                .any(|start| feature.starts_with(start))
        };
        triple.is_for(&["x86_64"])
            && triple.is_paged()
            && text_of(host, "target-cpu").is_some_and(|cpu| BASELINES.contains(&cpu.as_str()))
            && !features.split(',').any(names_vectors)
            && text_of(host, "prefer-vector-width").is_none_or(|width| width == "none")
            // It saves only the registers of its own target.
            && !handles_interrupt(host)
            && edit::load_assembler(host)
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

/// An empty function that is like its host but for the level. LLVM answers questions about a target only for a function.
pub struct StandIn<'ctx> {
    pub level: Level,
    pub function: FunctionValue<'ctx>,
    analyses: AnalysisManager<'ctx>,
}

impl<'ctx> StandIn<'ctx> {
    pub fn new(host: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>, level: Level) -> Self {
        let ty = host.get_type().get_context().void_type().fn_type(&[], false);
        let function = functions::add(host, "tessel.stand_in", ty);
        functions::set_text(function, "target-cpu", &format!("x86-64-v{}", level as u8));
        routine::define(function, |code| code.finish(None));
        Self { level, function, analyses }
    }
}

impl Drop for StandIn<'_> {
    fn drop(&mut self) {
        functions::discard(self.function, self.analyses);
    }
}

/// `i32 ()`: the number of the highest [`Level`] that the CPU has and the operating system saves the registers of.
pub(crate) fn level_finder(host: FunctionValue) -> FunctionValue {
    let ty = host.get_type().get_context().i32_type().fn_type(&[], false);
    routine::shared(host, "tessel.cpu_level", ty, |code| {
        let (kept, touch) =
            (Val::of(edit::shared_zeros(host, "tessel.cpu_level.1", 4, 4)), Touch { align: 4, scopes: None });
        let known = code.load_acquire(code.int(32), kept, touch);
        code.return_if(code.is_set(known), Some(known));
        // Threads that race here all store the same.
        let level = ask_cpu(code);
        code.store_release(level, kept, touch);
        code.finish(Some(level));
    })
}

/// A leaf of `cpuid`, the register of its answer, and the bits there that a level needs.
type Need = (u32, &'static str, &'static [u32]);

const AVX2_NEEDS: [Need; 3] = [
    // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX and F16C
    (1, "cx", &[0, 9, 12, 13, 19, 20, 22, 23, 26, 27, 28, 29]),
    // BMI1, AVX2 and BMI2
    (7, "bx", &[3, 5, 8]),
    // LAHF and LZCNT
    (0x8000_0001, "cx", &[0, 5]),
];
/// AVX-512 F, DQ, CD, BW and VL
const AVX512_NEED: Need = (7, "bx", &[16, 17, 28, 30, 31]);
/// The bits of XCR0 for the state that the operating system saves: XMM and YMM; the masks and all of ZMM.
const AVX2_STATE: &[u32] = &[1, 2];
const AVX512_STATE: &[u32] = &[5, 6, 7];

fn ask_cpu(code: &Routine) -> Val {
    let word = code.int(32);
    let has_all = |register: Val, bits: &[u32]| {
        let mask = word.constant(bits.iter().map(|bit| 1 << bit).sum());
        code.equal(code.and(register, mask), mask)
    };
    let meets = |(leaf, register, bits): Need| has_all(cpuid(code, leaf, register), bits);
    let level = code.variable(word.constant(BASELINE));
    let has_leaves = code.at_most(word.constant(7), cpuid(code, 0, "ax"));
    // Without OSXSAVE, `xgetbv` would fault.
    code.when(AVX2_NEEDS.map(meets).into_iter().fold(has_leaves, |all, one| code.and(all, one)), || {
        let state = code.assembly("xorl %ecx, %ecx; xgetbv", "={ax},~{cx},~{dx},~{flags}", word, &[]);
        code.when(has_all(state, AVX2_STATE), || {
            let has_avx512 = code.and(has_all(state, AVX512_STATE), meets(AVX512_NEED));
            level.set(code.select(has_avx512, word.constant(Level::Avx512 as u64), word.constant(Level::Avx2 as u64)));
        });
    });
    level.get()
}

fn cpuid(code: &Routine, leaf: u32, answer: &str) -> Val {
    let others = ["ax", "bx", "cx", "dx", "flags"].into_iter().filter(|&register| register != answer);
    let constraints = others.fold(format!("={{{answer}}}"), |all, register| format!("{all},~{{{register}}}"));
    code.assembly(&format!("movl $${leaf}, %eax; xorl %ecx, %ecx; cpuid"), &constraints, code.int(32), &[])
}
