//! Pages from the kernel.

use tessel_llvm::emit::{Emitter, IntPredicate, Opcode, Val};

use crate::errno::keeping_errno;

const READ_AND_WRITE: i64 = 3;
const PRIVATE_AND_ANONYMOUS_ON_LINUX: i64 = 0x22;
const PRIVATE_AND_ANONYMOUS_ON_BSD: i64 = 0x1002;
/// Results from here to -1 are errors.
const FIRST_ERROR: i64 = -4095;

/// How to ask for pages on a 64-bit target. A system call of our own needs no C library, and no hook of an
/// allocator's can come between. Only Linux promises that its numbers stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mapper {
    LinuxX86,
    LinuxArm,
    LinuxRiscV,
    LinuxLibrary,
    BsdLibrary,
}

struct SystemCalls {
    instruction: &'static str,
    /// The registers of the result, the number and six arguments, and what else the kernel changes.
    constraints: &'static str,
    mmap: i64,
    munmap: i64,
}

impl Mapper {
    /// The address of new pages, or null.
    pub(super) fn map(self, ir: &Emitter, bytes: Val) -> Val {
        let flags = match self {
            Self::BsdLibrary => PRIVATE_AND_ANONYMOUS_ON_BSD,
            _ => PRIVATE_AND_ANONYMOUS_ON_LINUX,
        };
        let [anywhere, access, flags, no_file, offset] = [0, READ_AND_WRITE, flags, -1, 0].map(|word| ir.i64(word));
        let arguments = [anywhere, bytes, access, flags, no_file, offset];
        let result = match self.system_calls() {
            Some(calls) => calls.make(ir, calls.mmap, &arguments),
            None => keeping_errno(ir, || ir.call_c("mmap", ir.int(64), &arguments, arguments.len())),
        };
        let failed = ir.compare(IntPredicate::LLVMIntUGE, result, ir.i64(FIRST_ERROR));
        ir.select(failed, ir.pointer().zero(), ir.cast(Opcode::LLVMIntToPtr, result, ir.pointer()))
    }

    pub(super) fn unmap(self, ir: &Emitter, pages: Val, bytes: Val) {
        let arguments = [ir.cast(Opcode::LLVMPtrToInt, pages, ir.int(64)), bytes];
        match self.system_calls() {
            Some(calls) => calls.make(ir, calls.munmap, &arguments),
            None => keeping_errno(ir, || ir.call_c("munmap", ir.int(32), &arguments, arguments.len())),
        };
    }

    fn system_calls(self) -> Option<SystemCalls> {
        Some(match self {
            Self::LinuxX86 => SystemCalls {
                instruction: "syscall",
                constraints: "={ax},{ax},{di},{si},{dx},{r10},{r8},{r9},~{cx},~{r11},~{flags},~{memory}",
                mmap: 9,
                munmap: 11,
            },
            Self::LinuxArm => SystemCalls {
                instruction: "svc #0",
                constraints: "={x0},{x8},{x0},{x1},{x2},{x3},{x4},{x5},~{memory}",
                mmap: 222,
                munmap: 215,
            },
            Self::LinuxRiscV => SystemCalls {
                instruction: "ecall",
                constraints: "={x10},{x17},{x10},{x11},{x12},{x13},{x14},{x15},~{memory}",
                mmap: 222,
                munmap: 215,
            },
            Self::LinuxLibrary | Self::BsdLibrary => return None,
        })
    }
}

impl SystemCalls {
    fn make(&self, ir: &Emitter, number: i64, arguments: &[Val]) -> Val {
        let mut registers = [&[ir.i64(number)], arguments].concat();
        registers.resize(7, ir.i64(0));
        ir.assembly(self.instruction, self.constraints, ir.int(64), &registers)
    }
}
