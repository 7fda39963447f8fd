//! What new code may rely on where its host runs: a kernel, a C library, or nothing.

use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;
use llvm_sys::LLVMCallConv;
use tessel_llvm::ir::{self, Block, Value};
use tessel_llvm::plugin::module_of;

use crate::scratch::{Mapper, Source};

const GPUS: [&str; 6] = ["nvptx", "amdgcn", "r600", "spir", "dxil", "air64"];
pub(crate) const BSDS: [&str; 7] = ["darwin", "macos", "ios", "freebsd", "netbsd", "openbsd", "dragonfly"];
/// Beside [`BSDS`], the systems on which static memory costs nothing until it is touched.
const PAGED_SYSTEMS: [&str; 9] =
    ["linux", "windows", "solaris", "illumos", "fuchsia", "haiku", "aix", "wasi", "emscripten"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Platform {
    /// The new code may call no library and no kernel.
    pub no_alloc: bool,
    pub scratch: Source,
}

impl Platform {
    /// `no_alloc` is the user's flag. Freestanding and real-time code needs none.
    pub fn of(host: FunctionValue, no_alloc: bool) -> Self {
        let triple = Triple::of(host);
        let is_paged = triple.is_paged();
        let no_alloc = no_alloc || !is_paged || is_freestanding(host) || is_real_time(host);
        let scratch = match triple.mapper(host).filter(|_| !no_alloc && ir::pointer_bits(host) == 64) {
            Some(mapper) => Source::Mapped(mapper),
            None if is_paged => Source::Reserve,
            None => Source::Stack,
        };
        Self { no_alloc, scratch }
    }

    /// The scratch memory that a plan should keep within, where that is less than any plan might want.
    pub fn scratch_bytes(self) -> Option<usize> {
        (!matches!(self.scratch, Source::Mapped(_))).then_some(self.scratch.most_bytes() as usize)
    }

    /// Whether there is static memory for the buffers of nests that run ahead.
    pub fn has_buffers(self, host: FunctionValue) -> bool {
        !self.no_alloc && ir::pointer_bits(host) == 64
    }

    /// Rewrites what the back end would turn into calls of its own library, if there may be none.
    pub(crate) fn avoid_libraries(self, blocks: impl IntoIterator<Item = Block>) {
        let is_narrow = |block: &Block| block.as_basic().get_parent().is_some_and(|host| ir::pointer_bits(host) < 64);
        if self.no_alloc {
            blocks.into_iter().filter(is_narrow).for_each(tessel_llvm::edit::expand_wide_divisions);
        }
    }
}

/// Why no new code can run where a function does, in words that follow "its function".
pub fn objection(host: FunctionValue) -> Option<&'static str> {
    let triple = Triple::of(host);
    if triple.is_for(&GPUS) {
        Some("is compiled for a GPU, whose threads and memory the schedules do not fit")
    } else if triple.is_for(&["bpf"]) || ir::pointer_bits(host) < 32 {
        Some("is compiled for a target with too small a stack for the new code")
    } else {
        None
    }
}

/// A target's name, such as `aarch64-unknown-linux-gnu`. Not every host fills in the vendor.
pub(crate) struct Triple(String);

impl Triple {
    pub fn of(host: FunctionValue) -> Self {
        Self(module_of(host).get_triple().as_str().to_string_lossy().into_owned())
    }

    pub fn is_for(&self, architectures: &[&str]) -> bool {
        architectures.iter().any(|name| self.0.starts_with(name))
    }

    pub fn runs_on(&self, systems: &[&str]) -> bool {
        self.0.split('-').skip(1).any(|part| systems.iter().any(|name| part.starts_with(name)))
    }

    pub fn is_paged(&self) -> bool {
        self.runs_on(&PAGED_SYSTEMS) || self.runs_on(&BSDS)
    }

    fn mapper(&self, host: FunctionValue) -> Option<Mapper> {
        Some(match () {
            () if self.runs_on(&BSDS) => Mapper::BsdLibrary,
            () if !self.runs_on(&["linux"]) => return None,
            () if !tessel_llvm::edit::load_assembler(host) => return None,
            () if self.is_for(&["x86_64"]) => Mapper::LinuxX86,
            () if self.is_for(&["aarch64"]) => Mapper::LinuxArm,
            () if self.is_for(&["riscv64"]) => Mapper::LinuxRiscV,
            () if self.is_for(&["powerpc64", "s390x", "loongarch64"]) => Mapper::LinuxLibrary,
            () => return None,
        })
    }
}

/// `-ffreestanding`, `-fno-builtin`, or a Rust module that brings its own panic handler and has nothing of `std`.
fn is_freestanding(host: FunctionValue) -> bool {
    let module = module_of(host);
    let handles_panics = |function: FunctionValue| {
        function.get_name().to_bytes().ends_with(b"rust_begin_unwind") && function.count_basic_blocks() > 0
    };
    let is_of_std = |function: FunctionValue| ir::demangle(&function.get_name().to_string_lossy()).starts_with("std::");
    host.get_string_attribute(AttributeLoc::Function, "no-builtins").is_some()
        || module.get_functions().any(handles_panics) && !module.get_functions().any(is_of_std)
}

pub(crate) fn handles_interrupt(function: FunctionValue) -> bool {
    function.get_string_attribute(AttributeLoc::Function, "interrupt").is_some()
        || function.get_call_conventions() == LLVMCallConv::LLVMX86INTRCallConv as u32
}

/// Whether a function, or one that calls it within the module, is `nonblocking` or handles an interrupt.
///
/// clang keeps `nonblocking` in the IR only under `-fsanitize=realtime`.
fn is_real_time(host: FunctionValue) -> bool {
    let mut found = vec![host];
    let mut next = 0;
    while let Some(&function) = found.get(next) {
        if ir::has_attribute(function, "sanitize_realtime") || handles_interrupt(function) {
            return true;
        }
        for call in Value::of(function).users().filter(|user| user.callee() == Some(function)) {
            let caller = call.block().and_then(|block| block.as_basic().get_parent());
            found.extend(caller.filter(|caller| !found.contains(caller)));
        }
        next += 1;
    }
    false
}
