//! Registration with a host's pass builder, and the host's analysis manager.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

use inkwell::module::Module;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::{LLVMDisposeMessage, LLVMGetGlobalParent};
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

/// What the host calls. No method may unwind.
pub trait Plugin {
    const VERSION: &CStr;
    /// The names that `-passes=` accepts.
    const PASSES: &[&str];

    /// Runs `PASSES[pass]`, and says whether the function changed.
    fn run_pass<'ctx>(pass: usize, function: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>) -> bool;
    /// Runs at the vectorizer-start point of a default pipeline, and says whether the function changed.
    fn run_in_pipeline<'ctx>(function: FunctionValue<'ctx>, analyses: AnalysisManager<'ctx>, level: Level) -> bool;
    /// Whether `run_in_pipeline` also runs at the end of ThinLTO's pipeline for a compile, which has no vectorizer.
    fn runs_before_link() -> bool;
    /// Runs at the start of a default pipeline, before any inlining. It may only add hints to loops.
    fn start_module(module: &Module);
    /// Runs at the end of a default pipeline, on the thread that ran its functions.
    fn finish_module(module: &Module);
}

/// An optimization level: -O3 is speed 3, -Os is size 1 and -Oz is size 2.
#[derive(Debug, Clone, Copy)]
pub struct Level {
    pub speed: u32,
    pub size: u32,
}

/// The host's `FunctionAnalysisManager`, for one run of the pass.
#[derive(Clone, Copy)]
pub struct AnalysisManager<'run>(*mut c_void, PhantomData<&'run ()>);

impl AnalysisManager<'_> {
    /// A `llvm::FunctionAnalysisManager *`.
    pub fn as_raw(self) -> *mut c_void {
        self.0
    }
}

/// The host's module, borrowed.
pub fn module_of(function: FunctionValue<'_>) -> ManuallyDrop<Module<'_>> {
    // SAFETY: a function lies in a live module, which stays the host's because the wrapper is never dropped.
    ManuallyDrop::new(unsafe { Module::new(LLVMGetGlobalParent(function.as_value_ref())) })
}

/// Runs a textual pipeline of function passes on a new function, with the host's target and alias analyses.
pub fn run_passes(function: FunctionValue, analyses: AnalysisManager, pipeline: &str) -> Result<(), String> {
    // SAFETY: the function and the manager are live, and the text comes with its length.
    let failure = unsafe { tessel_run_passes(function.as_value_ref(), analyses.0, pipeline.as_ptr(), pipeline.len()) };
    if failure.is_null() {
        return Ok(());
    }
    // SAFETY: the shim hands over a C string from `LLVMCreateMessage`.
    unsafe {
        let message = CStr::from_ptr(failure).to_string_lossy().into_owned();
        LLVMDisposeMessage(failure);
        Err(message)
    }
}

/// `llvm::PassPluginLibraryInfo`: what `llvmGetPassPluginInfo` returns.
#[repr(C)]
pub struct Info {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: *const c_void,
    before_code_generation: *const c_void,
}

pub fn info<P: Plugin>() -> Info {
    let callbacks = Callbacks {
        find_pass: find_pass::<P>,
        run_pass: run_pass::<P>,
        run_in_pipeline: run_in_pipeline::<P>,
        runs_before_link: runs_before_link::<P>,
        start_module: start_module::<P>,
        finish_module: finish_module::<P>,
    };
    let mut info = MaybeUninit::zeroed();
    // SAFETY: the shim copies the callbacks and fills in `info`, whose rest is null; the version is static.
    unsafe {
        tessel_plugin_info(&callbacks, P::VERSION.as_ptr(), info.as_mut_ptr());
        info.assume_init()
    }
}

#[repr(C)]
struct Callbacks {
    find_pass: unsafe extern "C" fn(*const u8, usize) -> c_int,
    run_pass: unsafe extern "C" fn(c_int, LLVMValueRef, *mut c_void) -> bool,
    run_in_pipeline: unsafe extern "C" fn(LLVMValueRef, *mut c_void, c_uint, c_uint) -> bool,
    runs_before_link: extern "C" fn() -> bool,
    start_module: unsafe extern "C" fn(LLVMModuleRef),
    finish_module: unsafe extern "C" fn(LLVMModuleRef),
}

unsafe extern "C" fn find_pass<P: Plugin>(name: *const u8, length: usize) -> c_int {
    if length == 0 {
        return -1;
    }
    // SAFETY: the shim passes a StringRef's data and size.
    let name = unsafe { std::slice::from_raw_parts(name, length) };
    P::PASSES.iter().position(|pass| pass.as_bytes() == name).map_or(-1, |index| index as c_int)
}

unsafe extern "C" fn run_pass<P: Plugin>(pass: c_int, function: LLVMValueRef, analyses: *mut c_void) -> bool {
    // SAFETY: the shim passes the function that the pass runs on.
    let function = unsafe { FunctionValue::new(function) };
    function.is_some_and(|function| P::run_pass(pass as usize, function, AnalysisManager(analyses, PhantomData)))
}

unsafe extern "C" fn run_in_pipeline<P: Plugin>(
    function: LLVMValueRef,
    analyses: *mut c_void,
    speed: c_uint,
    size: c_uint,
) -> bool {
    // SAFETY: the shim passes the function that the pass runs on.
    let function = unsafe { FunctionValue::new(function) };
    let analyses = AnalysisManager(analyses, PhantomData);
    function.is_some_and(|function| P::run_in_pipeline(function, analyses, Level { speed, size }))
}

extern "C" fn runs_before_link<P: Plugin>() -> bool {
    P::runs_before_link()
}

unsafe extern "C" fn start_module<P: Plugin>(module: LLVMModuleRef) {
    // SAFETY: the module is live, and stays the host's because the wrapper is never dropped.
    P::start_module(&ManuallyDrop::new(unsafe { Module::new(module) }));
}

unsafe extern "C" fn finish_module<P: Plugin>(module: LLVMModuleRef) {
    // SAFETY: the module is live, and stays the host's because the wrapper is never dropped.
    P::finish_module(&ManuallyDrop::new(unsafe { Module::new(module) }));
}

unsafe extern "C" {
    fn tessel_plugin_info(callbacks: *const Callbacks, version: *const c_char, info: *mut Info);
    fn tessel_run_passes(function: LLVMValueRef, analyses: *mut c_void, text: *const u8, length: usize) -> *mut c_char;
}
