//! The one place that makes functions, and decides what each takes from its host.
//!
//! A new function is compiled for the host's target, hardened as the host is, and placed where it is. It takes
//! nothing that says how the host alone is entered or left, such as `interrupt`, `nocf_check` or an exported name. So
//! the lists below name what is taken, and an attribute that they do not know stays with the host.
//!
//! It does not join the host's comdat. Link-time inlining may copy the call into another function, and the linker
//! may then discard that group in favour of another object's.

use std::hash::{DefaultHasher, Hash, Hasher};

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::types::FunctionType;
use inkwell::values::FunctionValue;
use tessel_llvm::AnalysisManager;
use tessel_llvm::plugin::module_of;

/// The string attribute of every function made here.
pub const TAG: &str = "tessel-generated";

/// Attributes as the IR spells them. A `*` at the end stands for any text.
type Names = &'static [&'static str];

const TARGET: Names = &[
    "target-cpu",
    "target-features",
    "target-abi",
    "tune-cpu",
    "prefer-vector-width",
    "vscale_range",
    "use-soft-float",
    "noimplicitfloat",
    "null_pointer_is_valid",
    "nonlazybind",
    "indirect-tls-seg-refs",
    "mips16",
    "nomips16",
    "micromips",
    "nomicromips",
    "no-builtin*",
    "trap-func-name",
];
const ARITHMETIC: Names = &[
    "denormal*",
    "no-trapping-math",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "approx-func-fp-math",
    "unsafe-fp-math",
    "less-precise-fpmad",
    "reciprocal-estimates",
];
const FRAME: Names = &[
    "uwtable",
    "frame-pointer",
    "noredzone",
    "stackrealign",
    "no-realign-stack",
    "split-stack",
    "backchain",
    "packed-stack",
    "disable-tail-calls",
    "no-inline-line-tables",
];
const HARDENING: Names = &[
    "ssp",
    "sspstrong",
    "sspreq",
    "stack-protector-*",
    "probe-stack",
    "stack-probe-size",
    "no-stack-arg-probe",
    "safestack",
    "shadowcallstack",
    "hw-shadow-stack",
    "guarded-control-stack",
    "sanitize_memtag",
    "branch-target-enforcement",
    "branch-protection-*",
    "sign-return-address*",
    "ptrauth-*",
    "aarch64-jump-table-hardening",
    "no-jump-tables",
    "speculative_load_hardening",
    "fn_ret_thunk_extern",
    "zero-call-used-regs",
    "patchable-function-*",
];
const NO_INSTRUMENTATION: Names =
    &["noprofile", "skipprofile", "nosanitize_bounds", "nosanitize_coverage", "disable_sanitizer_instrumentation"];
/// The section and the alignment are no attributes.
const PLACEMENT: Names = &["hot", "implicit-section-name"];

/// Link-time optimization would otherwise turn the new loops into calls that the source does not make.
const NO_TRANSFERS: [&str; 3] = ["no-builtin-memset", "no-builtin-memcpy", "no-builtin-memmove"];

/// Keeps the host's pipeline from running some of LLVM's passes on a function. The shim reads the attribute.
pub fn spare_from(function: FunctionValue, passes: &[&str]) {
    let attribute = function.get_type().get_context().create_string_attribute("tessel-idle-passes", &passes.join(" "));
    function.add_attribute(AttributeLoc::Function, attribute);
}

/// Adds an internal function without a body, which serves `host`.
pub fn add<'ctx>(host: FunctionValue<'ctx>, name: &str, ty: FunctionType<'ctx>) -> FunctionValue<'ctx> {
    let function = module_of(host).add_function(name, ty, Some(Linkage::Internal));
    let context = ty.get_context();
    let own =
        ["noinline", "nounwind"].map(|name| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0));
    let marks = NO_TRANSFERS.into_iter().chain([TAG]).map(|name| context.create_string_attribute(name, ""));
    for attribute in inherited(host).chain(own).chain(marks) {
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    tessel_llvm::edit::place_like(function, host);
    function
}

/// Adds a `void ()` without a body, which runs when the program exits or its library is unloaded.
///
/// It runs whether or not the CPU could run `host`, so it may do more than scalar work only once `host` has run.
pub fn add_at_exit<'ctx>(host: FunctionValue<'ctx>, name: &str) -> FunctionValue<'ctx> {
    let function = add(host, name, host.get_type().get_context().void_type().fn_type(&[], false));
    tessel_llvm::debug::run_at_exit(function);
    function
}

/// The same for when the program starts or its library is loaded. It may do only scalar work.
pub fn add_at_start<'ctx>(host: FunctionValue<'ctx>, name: &str) -> FunctionValue<'ctx> {
    let function = add(host, name, host.get_type().get_context().void_type().fn_type(&[], false));
    tessel_llvm::debug::run_at_start(function);
    function
}

/// Deletes the functions that a panic has left half written. Nothing else refers to them yet, and LLVM's passes
/// would crash on them. One that calls another was added before it.
pub fn discard_unfinished(host: FunctionValue, analyses: AnalysisManager) {
    let is_unfinished = |function: &FunctionValue| {
        is_generated(*function) && function.get_basic_block_iter().any(|block| block.get_terminator().is_none())
    };
    for function in module_of(host).get_functions().filter(is_unfinished).collect::<Vec<_>>() {
        discard(function, analyses);
    }
}

/// Deletes a function that nothing refers to.
pub fn discard(function: FunctionValue, analyses: AnalysisManager) {
    // Any run of passes ends by forgetting what is known of the function.
    let _ = tessel_llvm::run_passes(function, analyses, "no-op-function");
    // SAFETY: nothing refers to the function, and no analysis of it is left.
    unsafe { function.delete() };
}

pub fn is_generated(function: FunctionValue) -> bool {
    function.get_string_attribute(AttributeLoc::Function, TAG).is_some()
}

/// Adds to the features of a function's target. A later feature overrides an earlier one.
pub fn add_features(function: FunctionValue, features: &str) {
    let all = match text_of(function, "target-features") {
        Some(known) if !known.is_empty() => format!("{known},{features}"),
        _ => features.into(),
    };
    set_text(function, "target-features", &all);
}

/// The value of a string attribute.
pub fn text_of(function: FunctionValue, name: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, name)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned())
}

pub fn set_text(function: FunctionValue, name: &str, value: &str) {
    let attribute = function.get_type().get_context().create_string_attribute(name, value);
    function.add_attribute(AttributeLoc::Function, attribute);
}

/// A number that is the same for two hosts if they pass on the same, and so can share a function.
pub(crate) fn heritage(host: FunctionValue) -> u64 {
    let mut hasher = DefaultHasher::new();
    inherited(host).for_each(|attribute| tessel_llvm::edit::spell_attribute(attribute).hash(&mut hasher));
    (host.get_section(), host.as_global_value().get_alignment()).hash(&mut hasher);
    hasher.finish()
}

fn inherited(host: FunctionValue) -> impl Iterator<Item = Attribute> {
    host.attributes(AttributeLoc::Function).into_iter().filter(|&attribute| {
        let text = tessel_llvm::edit::spell_attribute(attribute);
        // The forms are `name`, `name(arguments)` and `"name"="value"`.
        let name = text.trim_start_matches('"').split(['"', '(']).next().unwrap_or_default();
        let fits = |pattern: &&str| pattern.strip_suffix('*').map_or(name == *pattern, |start| name.starts_with(start));
        [TARGET, ARITHMETIC, FRAME, HARDENING, NO_INSTRUMENTATION, PLACEMENT].into_iter().flatten().any(fits)
    })
}
