//! Builds the calls of the hooks for one nest, and gathers its description.

use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::Builder;
use inkwell::context::ContextRef;
use inkwell::module::{Linkage, Module};
use inkwell::targets::TargetData;
use inkwell::types::{AnyType, BasicMetadataTypeEnum, BasicTypeEnum};
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue, IntValue, PointerValue};
use tessel_llvm::debug::Place;
use tessel_llvm::ir::{Value, demangle};
use tessel_trace::{Nest, Role, Site, Subject};

use super::Built;
use crate::functions;

pub(super) struct Emitter<'ctx> {
    host: FunctionValue<'ctx>,
    pub module: std::mem::ManuallyDrop<Module<'ctx>>,
    pub context: ContextRef<'ctx>,
    pub builder: Builder<'ctx>,
    layout: TargetData,
    /// The run-time library's `Nest`, which every hook takes first.
    variable: GlobalValue<'ctx>,
    sites: Vec<Site>,
}

/// Adjacent cells that an instruction touches.
pub(super) struct Cells<'ctx> {
    pub start: PointerValue<'ctx>,
    pub bytes: IntValue<'ctx>,
    /// The size of one, at most 8.
    pub size: u32,
}

impl<'ctx> Cells<'ctx> {
    /// Those of a value of this type: the lanes of a vector, or the words of anything wide.
    pub fn of(emitter: &Emitter<'ctx>, start: PointerValue<'ctx>, ty: BasicTypeEnum<'ctx>) -> Self {
        let lane = if let BasicTypeEnum::VectorType(vector) = ty { vector.get_element_type() } else { ty };
        Self { start, bytes: emitter.word(emitter.size_of(&ty)), size: emitter.size_of(&lane).clamp(1, 8) as u32 }
    }
}

impl<'ctx> Emitter<'ctx> {
    pub fn new(host: FunctionValue<'ctx>) -> Self {
        let module = tessel_llvm::plugin::module_of(host);
        let context = module.get_context();
        let layout = TargetData::create(&module.get_data_layout().as_str().to_string_lossy());
        let variable = module.add_global(context.ptr_type(AddressSpace::default()).array_type(2), None, "tessel.trace");
        Self { host, module, context, builder: context.create_builder(), layout, variable, sites: Vec::new() }
    }

    pub fn size_of(&self, ty: &dyn AnyType) -> u64 {
        self.layout.get_store_size(ty)
    }

    pub fn stride_of(&self, ty: &dyn AnyType) -> u64 {
        self.layout.get_abi_size(ty)
    }

    pub fn word(&self, value: u64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(value, false)
    }

    pub fn widened(&self, count: Value) -> Built<IntValue<'ctx>> {
        self.builder.build_int_z_extend_or_bit_cast(count.as_basic().into_int_value(), self.context.i64_type(), "")
    }

    pub fn before(&self, instruction: Value) {
        self.builder.position_before(&instruction.as_instruction().expect("an instruction"));
    }

    pub fn after(&self, instruction: Value) {
        let next = instruction.as_instruction().and_then(|instruction| instruction.get_next_instruction());
        self.builder.position_before(&next.expect("an instruction that does not end its block"));
    }

    /// Adds a site at the place of `source`, and gives its number.
    pub fn site(&mut self, role: Role, source: Value, cells: &Cells) -> IntValue<'ctx> {
        let (line, column) = source.place().map(Place::shown).map_or((0, 0), |place| (place.line(), place.column()));
        let bulk = cells.bytes.get_zero_extended_constant() != Some(cells.size.into());
        self.sites.push(Site { role, line, column, bytes: cells.size, bulk });
        self.context.i32_type().const_int(self.sites.len() as u64 - 1, false)
    }

    pub fn event(&self, hook: &str, site: IntValue<'ctx>, cells: &Cells<'ctx>) -> Built {
        self.call(hook, &[site.into(), cells.start.into(), cells.bytes.into(), self.word(cells.size.into()).into()])
    }

    pub fn refuse(&self, reason: &str) -> Built {
        self.call("refuse", &[self.text(reason).into()])
    }

    pub fn call(&self, hook: &str, arguments: &[BasicValueEnum<'ctx>]) -> Built {
        self.build_hook(hook, arguments, false).map(drop)
    }

    /// Calls a hook that returns a `bool`.
    pub fn ask(&self, hook: &str, arguments: &[BasicValueEnum<'ctx>]) -> Built<IntValue<'ctx>> {
        Ok(self.build_hook(hook, arguments, true)?.expect("the hook returns a value").into_int_value())
    }

    fn build_hook(
        &self,
        hook: &str,
        arguments: &[BasicValueEnum<'ctx>],
        answers: bool,
    ) -> Built<Option<BasicValueEnum<'ctx>>> {
        let arguments = [&[self.variable.as_pointer_value().into()], arguments].concat();
        let name = format!("tessel_trace_{hook}");
        let function = self.module.get_function(&name).unwrap_or_else(|| {
            let types: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|value| value.get_type().into()).collect();
            let (bool, void) = (self.context.bool_type(), self.context.void_type());
            let signature = if answers { bool.fn_type(&types, false) } else { void.fn_type(&types, false) };
            let function = self.module.add_function(&name, signature, None);
            let no_unwind = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0);
            function.add_attribute(AttributeLoc::Function, no_unwind);
            function
        });
        let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
        Ok(self.builder.build_call(function, &arguments, "")?.try_as_basic_value().basic())
    }

    fn text(&self, text: &str) -> PointerValue<'ctx> {
        let bytes = self.context.const_string(text.as_bytes(), true);
        let global = self.module.add_global(bytes.get_type(), None, "tessel.trace.text");
        global.set_linkage(Linkage::Private);
        global.set_constant(true);
        global.set_initializer(&bytes);
        global.as_pointer_value()
    }

    /// Starts a new internal function, and stands in it.
    pub fn begin(&self, name: &str, signature: inkwell::types::FunctionType<'ctx>) -> FunctionValue<'ctx> {
        let function = functions::add(self.host, name, signature);
        self.enter(function);
        function
    }

    fn enter(&self, function: FunctionValue<'ctx>) {
        self.builder.position_at_end(self.context.append_basic_block(function, ""));
        self.builder.unset_current_debug_location();
    }

    /// Stores the description, and has it written at exit even if the program never comes to the nest.
    pub fn finish(mut self, place: Option<Place>, subject: Subject) -> Built {
        let (function, place) = (demangle(&self.host.get_name().to_string_lossy()), place.map(Place::shown));
        let (file, line) = place.map(|place| (place.file().display().to_string(), place.line())).unwrap_or_default();
        let nest = Nest { function, file, line, subject, sites: std::mem::take(&mut self.sites) };
        let pointer = self.context.ptr_type(AddressSpace::default());
        self.variable.set_linkage(Linkage::Internal);
        self.variable.set_initializer(&pointer.const_array(&[pointer.const_null(), self.text(&nest.to_json())]));

        self.enter(functions::add_at_exit(self.host, "tessel.trace.finish"));
        self.call("finish", &[])?;
        self.builder.build_return(None)?;
        tessel_llvm::edit::forget_effects(self.host);
        Ok(())
    }
}
