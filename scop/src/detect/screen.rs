//! The quick tests of a function and its instructions, which need no model.

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{self, Allocator, Block, Effects, Kind, Opcode, Value};

use super::Survey;
use crate::{Obstacle, Refusal};

/// Why no nest of a function may be touched.
pub fn objection(function: FunctionValue) -> Option<Obstacle> {
    const SANITIZED: &str = "is built with a sanitizer, which must see the original accesses";
    const ATTRIBUTES: [(&str, &str); 10] = [
        ("optnone", "is marked optnone"),
        ("optsize", "is optimized for size; build it with -O2 or -O3, and do not mark it cold"),
        ("strictfp", "depends on the floating-point environment; build it without -ffp-model=strict"),
        ("presplitcoroutine", "is a coroutine; move the nest to a function of its own"),
        ("noimplicitfloat", "may not use vector registers"),
        ("sanitize_address", SANITIZED),
        ("sanitize_hwaddress", SANITIZED),
        ("sanitize_memory", SANITIZED),
        ("sanitize_thread", SANITIZED),
        ("sanitize_type", SANITIZED),
    ];
    if is_opted_out(function) {
        return Some(Obstacle::OptedOut);
    }
    if ir::calls_returns_twice(function) {
        return Some(Obstacle::Function("calls setjmp or the like; move the nest to a function of its own"));
    }
    ATTRIBUTES.iter().find(|entry| ir::has_attribute(function, entry.0)).map(|entry| Obstacle::Function(entry.1))
}

pub fn is_opted_out(function: FunctionValue) -> bool {
    ir::annotations(function).iter().any(|text| text == "tessel_off")
}

/// Whether a function runs one thread's share of an OpenMP construct, so that it must start no more threads.
pub fn is_openmp_share(function: FunctionValue) -> bool {
    let calls = function.get_basic_block_iter().flat_map(|block| Block::of(block).instructions());
    let shares = |name: String| name.starts_with("__kmpc_for_static_init") || name.starts_with("__kmpc_dispatch_init");
    function.get_name().to_string_lossy().contains(".omp_outlined") || calls.filter_map(Value::callee_name).any(shares)
}

/// A call that is a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Set,
    Copy,
    Move,
}

impl Transfer {
    pub fn of(call: Value) -> Option<Self> {
        match call.callee_name()?.as_str() {
            "llvm.memset" => Some(Self::Set),
            "llvm.memcpy" => Some(Self::Copy),
            "llvm.memmove" => Some(Self::Move),
            _ => None,
        }
    }
}

/// What an instruction does to the life of an object, or to the stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Starts(Value),
    Ends(Value),
    Saves,
    /// Frees what the stack has gained since this value was saved.
    Restores(Value),
}

impl Life {
    pub fn of(value: Value) -> Option<Self> {
        if value.is(Opcode::Alloca) {
            return Some(Self::Starts(value));
        }
        let last = || *value.operands().last().expect("a marker names its object");
        match value.allocator() {
            Allocator::Allocate | Allocator::AllocateZeroed => Some(Self::Starts(value)),
            Allocator::Free => Some(Self::Ends(value.operand(0))),
            Allocator::None => match value.callee_name()?.as_str() {
                "llvm.lifetime.start" => Some(Self::Starts(last())),
                "llvm.lifetime.end" => Some(Self::Ends(last())),
                "llvm.stacksave" => Some(Self::Saves),
                "llvm.stackrestore" => Some(Self::Restores(last())),
                _ => None,
            },
        }
    }
}

/// The compiler's own routines for complex numbers. They are pure, but not declared so.
pub fn is_complex_routine(call: Value) -> bool {
    call.callee_name().is_some_and(|name| matches!(name.as_str(), "__muldc3" | "__mulsc3" | "__divdc3" | "__divsc3"))
}

/// What a call does besides giving its result. LLVM does not know that libm's roundings to an integer, and a few
/// other functions of the standard, touch nothing but `errno`.
pub fn effects(call: Value) -> Effects {
    const OF_LIBM: [&str; 11] =
        ["lrint", "llrint", "lround", "llround", "ilogb", "logb", "erf", "erfc", "tgamma", "nextafter", "scalbn"];
    let is_of_libm = |name: String| {
        OF_LIBM.iter().any(|known| name.strip_prefix(known).is_some_and(|end| end.is_empty() || end == "f"))
    };
    match call.effects() {
        Effects::Other if call.callee_name().is_some_and(is_of_libm) && call.calls_library() => Effects::Errno,
        known => known,
    }
}

/// The size of a value in memory, or more.
pub fn bytes(value: Value) -> i64 {
    match value.kind() {
        Kind::Int(bits) => i64::from(bits.div_ceil(8)),
        Kind::F32 => 4,
        Kind::F64 | Kind::Pointer => 8,
        _ => 1 << 10,
    }
}

/// Whether a block between two nests can be part of their SCoP.
pub fn may_join_nests(block: Block) -> bool {
    block.instructions().all(|value| instruction(value).is_ok() && Life::of(value).is_none())
}

/// Refuses an instruction with an effect that the model lacks.
pub fn instruction(value: Value) -> Result<(), Refusal> {
    use Opcode::*;
    let obstacle = match value.opcode().expect("an instruction") {
        _ if value.flags().ordered => Obstacle::OrderedAccess,
        Store if value.operand(0).kind() == Kind::Pointer => Obstacle::PointerValue,
        Call if is_harmless(value) => return Ok(()),
        Call | Invoke | CallBr => {
            value.callee_name().map_or(Obstacle::IndirectCall, |name| Obstacle::Call(ir::demangle(&name)))
        }
        VAArg | LandingPad | CatchPad | CleanupPad | CatchSwitch | CatchRet | CleanupRet => Obstacle::SideEffect,
        IndirectBr => Obstacle::ControlFlow,
        _ => return Ok(()),
    };
    Err(obstacle.at(value))
}

fn is_harmless(call: Value) -> bool {
    const HINTS: [&str; 3] = ["llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.prefetch"];
    call.callee_name().is_some_and(|name| effects(call) != Effects::Other || HINTS.contains(&name.as_str()))
        || Transfer::of(call).is_some()
        || Life::of(call).is_some()
        || call.callee_name().is_some_and(|name| name.contains("__rust_no_alloc_shim_is_unstable"))
        || is_complex_routine(call)
}

impl Survey<'_> {
    /// Refuses a loop for which the user has said how to vectorize, unroll or distribute it.
    pub(crate) fn respect_pragmas(&self, header: BlockId) -> Result<(), Refusal> {
        const ASKED: [&str; 6] =
            ["vectorize.", "interleave.", "distribute.", "unroll.", "unroll_and_jam.", "pipeline."];
        // -fno-unroll-loops puts this hint on every loop.
        let no_unrolling = |header| self.hints(header).iter().any(|hint| hint == "llvm.loop.unroll.disable");
        let is_global = |hint: &str| {
            hint == "unroll.disable" && self.cfg.blocks().filter(|&block| self.cfg.is_header(block)).all(no_unrolling)
        };
        let hints = self.hints(header);
        if hints.iter().any(|hint| hint == crate::OFF_HINT) {
            return Err(Refusal { block: Some(self.cfg.block(header)), ..Obstacle::OptedOut.into() });
        }
        let refusal = |what: &str| Refusal {
            place: self.cfg.loop_start(header),
            block: Some(self.cfg.block(header)),
            ..Obstacle::Pragma(what.into()).into()
        };
        let mut names: Vec<_> = hints.iter().filter_map(|hint| hint.strip_prefix("llvm.loop.")).collect();
        // `omp simd` and `ivdep` state a fact, and ask for vectors only on the strength of it. But with a reduction
        // they also let LLVM choose the order of its sum, and so its bits.
        if names.contains(&"parallel_accesses") {
            let sums = self.cfg.block(header).phis().any(|phi| matches!(phi.kind(), Kind::F32 | Kind::F64));
            if sums && names.contains(&"vectorize.enable") {
                return Err(refusal("simd, with a reduction"));
            }
            names.retain(|&hint| hint != "vectorize.enable");
        }
        let asked =
            names.into_iter().find(|hint| ASKED.iter().any(|start| hint.starts_with(start)) && !is_global(hint));
        asked.map_or(Ok(()), |hint| Err(refusal(hint.split('.').next().unwrap_or(hint))))
    }
}
