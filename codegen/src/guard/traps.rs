//! The test that no floating-point trap is switched on.
//!
//! New code computes in another order, and also in lanes and tiles whose results it drops. With a trap switched on
//! that could be seen, so the original nest runs, and a trap fires where it would have.

use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Opcode, Val};
use tessel_llvm::ir;
use tessel_scop::Lifted;

use crate::functions::text_of;
use crate::platform::Triple;
use crate::routine::{self, Routine};

/// Architectures that cannot trap on floating-point exceptions.
const WITHOUT_TRAPS: [&str; 5] = ["riscv", "wasm", "xtensa", "hexagon", "xcore"];

/// The register that switches traps on.
#[derive(Clone, Copy)]
enum Control {
    Sse,
    X87,
    AArch64,
    Arm,
    PowerPc,
    SystemZ,
    LoongArch,
}

enum Traps {
    Never,
    In(Control),
    Unknown,
}

/// Whether the guard can tell that no trap would see the new code's arithmetic.
pub(super) fn can_rule_out(host: FunctionValue, lifted: &Lifted) -> bool {
    !may_raise(lifted) || !matches!(Traps::of(host), Traps::Unknown)
}

/// `i1 ()`, which says that all traps are off, if the SCoP needs to ask. Its temporary stays out of the host's frame.
pub(super) fn tester<'ctx>(host: FunctionValue<'ctx>, lifted: &Lifted) -> Option<FunctionValue<'ctx>> {
    let Traps::In(control) = Traps::of(host) else { return None };
    let ty = host.get_type().get_context().bool_type().fn_type(&[], false);
    may_raise(lifted).then(|| {
        routine::shared(host, "tessel.traps_are_off", ty, |code| code.finish(Some(control.are_traps_off(code))))
    })
}

/// Whether the model, or the guard in working out its inputs, has an operation that may raise an exception.
fn may_raise(Lifted { scop, bindings, .. }: &Lifted) -> bool {
    let mut nodes = scop.statements.iter().flat_map(|statement| statement.expressions()).flat_map(|expr| expr.nodes());
    let is_computed = |input: &ir::Value| bindings.invariants.contains_key(input) && !input.is(ir::Opcode::Load);
    nodes.any(|node| node.operation().raises()) || bindings.inputs.iter().any(is_computed)
}

impl Traps {
    fn of(host: FunctionValue) -> Self {
        let (triple, features) = (Triple::of(host), text_of(host, "target-features").unwrap_or_default());
        let has = |start: &str| features.split(',').any(|feature| feature.starts_with(start));
        let is_soft =
            has("+soft-float") && !has("+soft-float-abi") || text_of(host, "use-soft-float").as_deref() == Some("true");
        Self::In(match () {
            () if is_soft || triple.is_for(&WITHOUT_TRAPS) => return Self::Never,
            () if triple.is_for(&["x86_64"]) => Control::Sse,
            () if triple.is_for(&["i386", "i486", "i586", "i686"]) => {
                // rustc names the CPU alone.
                let has_sse = has("+sse") || text_of(host, "target-cpu").as_deref() == Some("pentium4");
                if has_sse { Control::Sse } else { Control::X87 }
            }
            () if triple.is_for(&["aarch64", "arm64"]) && has("-fp-armv8") => return Self::Never,
            () if triple.is_for(&["aarch64", "arm64"]) => Control::AArch64,
            () if triple.is_for(&["arm", "thumb"]) => {
                let has_unit = has("+vfp") || has("+fp-armv8") || triple.runs_on(&["gnueabihf", "musleabihf"]);
                if !has_unit {
                    return Self::Never;
                }
                Control::Arm
            }
            () if triple.is_for(&["powerpc64"]) => Control::PowerPc,
            () if triple.is_for(&["s390x"]) => Control::SystemZ,
            () if triple.is_for(&["loongarch64"]) => Control::LoongArch,
            () => return Self::Unknown,
        })
    }
}

impl Control {
    fn are_traps_off(self, code: &Routine) -> Val {
        // The register, the bits in it that stand for traps, and their values when all are off.
        let (register, bits, off) = match self {
            Self::Sse => (stored(code, 32, |to| code.intrinsic("llvm.x86.sse.stmxcsr", &[], &[to])), 0x1f80, 0x1f80),
            Self::X87 => {
                let store = |to| code.assembly("fnstcw ($0)", "r,~{memory}", code.void(), &[to]);
                (stored(code, 16, store), 0x3f, 0x3f)
            }
            Self::AArch64 => (code.intrinsic("llvm.aarch64.get.fpcr", &[], &[]), 0x9f00, 0),
            Self::Arm => (code.intrinsic("llvm.arm.get.fpscr", &[], &[]), 0x9f00, 0),
            Self::PowerPc => {
                (code.cast(Opcode::LLVMBitCast, code.intrinsic("llvm.ppc.readflm", &[], &[]), code.int(64)), 0xf8, 0)
            }
            Self::SystemZ => (code.intrinsic("llvm.s390.efpc", &[], &[]), 0xf800_0000, 0),
            Self::LoongArch => (code.intrinsic("llvm.loongarch.movfcsr2gr", &[], &[code.int(32).zero()]), 0x1f, 0),
        };
        code.equal(code.and(register, register.ty().constant(bits)), register.ty().constant(off))
    }
}

/// The value of a register that can only be stored to memory.
fn stored(code: &Routine, bits: u32, store: impl FnOnce(Val) -> Val) -> Val {
    let slot = code.slot(code.int(bits), 1, 4);
    store(slot);
    code.cell(code.int(bits), slot).get()
}
