//! The thread-local words of a profile, and the calls of its library.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::Builder;
use inkwell::module::Linkage;
use inkwell::types::{BasicMetadataTypeEnum, IntType};
use inkwell::values::{BasicMetadataValueEnum, BasicValue, CallSiteValue, FunctionValue, GlobalValue};
use inkwell::values::{IntValue, PointerValue};
use tessel_llvm::ir::{Block, Opcode};
use tessel_llvm::plugin::module_of;
use tessel_profile::Site;
use tessel_profile::abi::{self, Marker, Tally};

use super::Built;

pub(super) struct Hooks<'ctx> {
    pub host: FunctionValue<'ctx>,
    pub builder: Builder<'ctx>,
    pub marker: PointerValue<'ctx>,
}

impl<'ctx> Hooks<'ctx> {
    pub fn new(host: FunctionValue<'ctx>) -> Self {
        let module = module_of(host);
        let marker = module.get_global(abi::MARKER).unwrap_or_else(|| {
            let marker = thread_local(host, abi::MARKER, size_of::<Marker>());
            marker.set_linkage(Linkage::WeakODR);
            marker.set_comdat(module.get_or_insert_comdat(abi::MARKER));
            marker
        });
        Self { host, builder: host.get_type().get_context().create_builder(), marker: marker.as_pointer_value() }
    }

    pub fn new_tally(&self, outcomes: usize) -> PointerValue<'ctx> {
        thread_local(self.host, "tessel.profile.tally", size_of::<Tally>() + 8 * outcomes).as_pointer_value()
    }

    pub fn text_of(&self, site: &Site) -> PointerValue<'ctx> {
        let json = serde_json::to_vec(site).expect("a site has only texts and numbers");
        let bytes = self.host.get_type().get_context().const_string(&json, true);
        let text = module_of(self.host).add_global(bytes.get_type(), None, "tessel.profile.site");
        text.set_linkage(Linkage::Private);
        text.set_constant(true);
        text.set_initializer(&bytes);
        text.as_pointer_value()
    }

    pub fn word(&self) -> IntType<'ctx> {
        self.host.get_type().get_context().i64_type()
    }

    /// Room in the host's frame. The builder is left there.
    pub fn frame_words(&self, count: usize) -> Built<PointerValue<'ctx>> {
        let entry = self.host.get_first_basic_block().expect("a body");
        self.builder.position_before(&entry.get_first_instruction().expect("a finished block"));
        self.builder.build_alloca(self.word().array_type(count.max(1) as u32), "tessel.sizes")
    }

    /// The builder goes on in it.
    pub fn new_block(&self, ahead_of: Block) -> Block {
        let block = self.host.get_type().get_context().prepend_basic_block(ahead_of.as_basic(), "tessel.profile");
        self.builder.position_at_end(block);
        tessel_llvm::debug::locate(&self.builder, self.host, None);
        Block::of(block)
    }

    /// After what has to come first in a block.
    pub fn at_start(&self, block: Block) {
        let leads = |opcode| matches!(opcode, Some(Opcode::Phi | Opcode::LandingPad | Opcode::Alloca));
        let first = block.instructions().find(|each| !leads(each.opcode())).expect("a finished block");
        self.builder.position_before(&first.as_instruction().expect("an instruction"));
    }

    pub fn at_end(&self, block: Block) {
        self.builder.position_before(&block.terminator().as_instruction().expect("an instruction"));
    }

    pub fn field(&self, base: PointerValue<'ctx>, offset: usize) -> Built<PointerValue<'ctx>> {
        self.word_at(base, self.word().const_int(offset as u64 / 8, false))
    }

    pub fn word_at(&self, base: PointerValue<'ctx>, index: IntValue<'ctx>) -> Built<PointerValue<'ctx>> {
        // SAFETY: an address without `inbounds` is defined for any offset.
        unsafe { self.builder.build_gep(self.word(), base, &[index], "") }
    }

    pub fn load(&self, base: PointerValue<'ctx>, offset: usize) -> Built<IntValue<'ctx>> {
        Ok(self.builder.build_load(self.word(), self.field(base, offset)?, "")?.into_int_value())
    }

    /// Volatile, since a signal handler reads what nothing else does.
    pub fn store(&self, base: PointerValue<'ctx>, offset: usize, value: impl BasicValue<'ctx>) -> Built {
        self.builder.build_store(self.field(base, offset)?, value)?.set_volatile(true).expect("a store");
        Ok(())
    }

    /// Returns the new count.
    pub fn increment(&self, counter: PointerValue<'ctx>) -> Built<IntValue<'ctx>> {
        let count = self.builder.build_int_add(self.load(counter, 0)?, self.word().const_int(1, false), "")?;
        self.builder.build_store(counter, count).map(|_| count)
    }

    /// Calls a function of the library that takes pointers, and gives an `i32` or nothing.
    pub fn call(&self, name: &str, has_result: bool, arguments: &[PointerValue<'ctx>]) -> Built<CallSiteValue<'ctx>> {
        let (module, context) = (module_of(self.host), self.host.get_type().get_context());
        let types: Vec<BasicMetadataTypeEnum> = arguments.iter().map(|each| each.get_type().into()).collect();
        let ty = if has_result {
            context.i32_type().fn_type(&types, false)
        } else {
            context.void_type().fn_type(&types, false)
        };
        let function = module.get_function(name).unwrap_or_else(|| module.add_function(name, ty, None));
        let no_unwind = context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0);
        function.add_attribute(AttributeLoc::Function, no_unwind);
        let arguments: Vec<BasicMetadataValueEnum> = arguments.iter().map(|&each| each.into()).collect();
        self.builder.build_call(function, &arguments, "")
    }
}

fn thread_local<'ctx>(host: FunctionValue<'ctx>, name: &str, bytes: usize) -> GlobalValue<'ctx> {
    let ty = host.get_type().get_context().i8_type().array_type(bytes as u32);
    let global = module_of(host).add_global(ty, None, name);
    global.set_linkage(Linkage::Internal);
    global.set_thread_local(true);
    global.set_alignment(8);
    global.set_initializer(&ty.const_zero());
    global
}
