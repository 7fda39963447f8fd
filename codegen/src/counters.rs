//! `-tessel-count`: how often each fast path ran, and at which stage its guard failed.

use inkwell::builder::{Builder, BuilderError};
use inkwell::module::Linkage;
use inkwell::values::{BasicMetadataValueEnum, FunctionValue, PointerValue};
use inkwell::{AddressSpace, AtomicOrdering, AtomicRMWBinOp};

/// How one arrival at a guard ended: on the fast path, or at the stage that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Fast,
    Size,
    Parameters,
    Loads,
    Rows,
    Overlap,
    Memory,
}

/// In the order of [`Outcome`].
const NAMES: [&str; 7] = ["fast", "size", "parameters", "loads", "rows", "overlap", "memory"];

/// The counters of one SCoP. The program prints them at exit, and needs only the C library for that.
pub struct Counters<'ctx>([PointerValue<'ctx>; NAMES.len()]);

impl<'ctx> Counters<'ctx> {
    pub fn new(host: FunctionValue<'ctx>, line: u32) -> Self {
        let module = tessel_llvm::plugin::module_of(host);
        let count = module.get_context().i64_type();
        let counters = Self(NAMES.map(|name| {
            let global = module.add_global(count, None, &format!("tessel.count.{name}"));
            global.set_linkage(Linkage::Internal);
            global.set_initializer(&count.const_zero());
            global.set_alignment(8);
            global.as_pointer_value()
        }));
        let label = format!("{}:{line}", host.get_name().to_string_lossy());
        counters.print_at_exit(host, &label).expect("the builder has a place");
        counters
    }

    /// Counts one arrival, where the builder stands.
    pub fn increment(&self, builder: &Builder<'ctx>, outcome: Outcome) {
        let counter = self.0[outcome as usize];
        let one = counter.get_type().get_context().i64_type().const_int(1, false);
        builder
            .build_atomicrmw(AtomicRMWBinOp::Add, counter, one, AtomicOrdering::Monotonic)
            .expect("the builder has a place");
    }

    fn print_at_exit(&self, host: FunctionValue<'ctx>, label: &str) -> Result<(), BuilderError> {
        let module = tessel_llvm::plugin::module_of(host);
        let context = module.get_context();
        let pointer = context.ptr_type(AddressSpace::default());
        let printer = crate::functions::add_at_exit(host, "tessel.count.print");
        let builder = context.create_builder();
        builder.position_at_end(context.append_basic_block(printer, ""));

        ["stderr", "fprintf"].into_iter().for_each(|name| tessel_llvm::edit::vacate(host, name));
        let stderr = module.get_global("stderr").unwrap_or_else(|| module.add_global(pointer, None, "stderr"));
        let format = format!("tessel: %s: {}\n", NAMES.map(|name| format!("{name}=%llu")).join(" "));
        let mut arguments: Vec<BasicMetadataValueEnum> = vec![
            builder.build_load(pointer, stderr.as_pointer_value(), "")?.into(),
            builder.build_global_string_ptr(&format, "tessel.count.format")?.as_pointer_value().into(),
            builder.build_global_string_ptr(label, "tessel.count.label")?.as_pointer_value().into(),
        ];
        for counter in self.0 {
            arguments.push(builder.build_load(context.i64_type(), counter, "")?.into());
        }
        let signature = context.i32_type().fn_type(&[pointer.into(), pointer.into()], true);
        let fprintf = module.get_function("fprintf").unwrap_or_else(|| module.add_function("fprintf", signature, None));
        builder.build_indirect_call(signature, fprintf.as_global_value().as_pointer_value(), &arguments, "")?;
        builder.build_return(None).map(drop)
    }
}
