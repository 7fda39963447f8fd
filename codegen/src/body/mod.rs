//! The new loops, as a function of their own.
//!
//! Apart from its host, it gets its own registers and frame, leaves the fallback's code as it was, and can be
//! built and cleaned up before anything in the host changes.

mod address;
mod cells;
mod integers;
mod prefetch;
mod rounding;
mod scratch;
mod steps;
mod threads;
mod tile;
mod transpose;
mod values;

use std::collections::BTreeMap;

use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::types::{BasicMetadataTypeEnum, FunctionType};
use inkwell::values::{FunctionValue, InstructionValue};
use tessel_llvm::AnalysisManager;
use tessel_llvm::emit::{Emitter, Liberties, Scopes, Ty, Val};
use tessel_llvm::plugin::module_of;
use tessel_loops::Program;
use tessel_model::arith::Var;
use tessel_model::{Statement, Storage, Type};

pub use rounding::library_lanes;
pub use scratch::MOST_HEAP_BYTES;

/// The string attribute of every function made here.
pub const TAG: &str = "tessel-generated";
/// Later passes include no CSE and only a late LICM, and the vectorizer needs both done.
const CLEAN_UP: &str = "sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),early-cse";
const INHERITED: [&str; 6] =
    ["uwtable", "noredzone", "noimplicitfloat", "null_pointer_is_valid", "vscale_range", "nocf_check"];

pub struct Host<'a, 'ctx> {
    pub function: FunctionValue<'ctx>,
    pub analyses: AnalysisManager<'ctx>,
    /// An instruction for each lifted statement, which gives its debug location.
    pub sources: &'a [Option<InstructionValue<'ctx>>],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its new code needs malloc, which -ffreestanding and -fno-builtin rule out")]
    NoHeap,
    #[error("LLVM rejected its new code: {0}")]
    Invalid(String),
}

/// Adds `i1 (i64 for each parameter, each input, ptr for each array that is no temporary)`, which runs the plan and
/// returns true, or returns false with nothing written if it cannot have its scratch memory.
pub fn emit<'ctx>(plan: &Program, host: &Host<'_, 'ctx>) -> Result<FunctionValue<'ctx>, Error> {
    let _span = tracing::debug_span!("emit").entered();
    if scratch::needs_heap(plan) && !crate::libc::has_heap(host.function) {
        return Err(Error::NoHeap);
    }
    let context = host.function.get_type().get_context();
    let scop = &plan.scop;
    let input = |ty: Type| -> BasicMetadataTypeEnum {
        match ty {
            Type::Int(bits) => {
                context.custom_width_int_type(bits.try_into().expect("a width")).expect("a small width").into()
            }
            Type::F32 => context.f32_type().into(),
            Type::F64 => context.f64_type().into(),
        }
    };
    let given = || scop.array_ids().filter(|&array| scop[array].storage != Storage::Temporary);
    let types: Vec<_> = (scop.params.iter().map(|_| input(Type::Int(64))))
        .chain(scop.inputs.iter().map(|each| input(each.ty)))
        .chain(given().map(|_| context.ptr_type(AddressSpace::default()).into()))
        .collect();
    let mut body =
        Body::new(plan, host, add_function(host.function, "tessel", context.bool_type().fn_type(&types, false)));
    let mut arguments = body.ir.function().get_param_iter().map(Val::of);
    body.vars = (0..scop.params.len()).map(Var::Param).zip(arguments.by_ref()).collect();
    body.inputs = arguments.by_ref().take(scop.inputs.len()).collect();
    given().zip(arguments).for_each(|(array, base)| body.bases[array.0] = Some(base));
    body.with_scratch(|body| body.steps(&plan.steps));

    let functions: Vec<_> = [body.ir.function()].into_iter().chain(body.outlined).collect();
    let cleaned =
        functions.iter().try_for_each(|&function| match function.verify(tracing::enabled!(tracing::Level::DEBUG)) {
            true => tessel_llvm::run_passes(function, host.analyses, CLEAN_UP),
            false => Err("it fails the verifier".into()),
        });
    if let Err(why) = cleaned {
        // SAFETY: nothing calls the first function yet, and only it refers to the others.
        functions.into_iter().for_each(|function| unsafe { function.delete() });
        return Err(Error::Invalid(why));
    }
    Ok(functions[0])
}

/// An internal function that is compiled for the same target, and in the same way, as `host`.
fn add_function<'ctx>(host: FunctionValue<'ctx>, suffix: &str, ty: FunctionType<'ctx>) -> FunctionValue<'ctx> {
    let name = format!("{}.{suffix}", host.get_name().to_string_lossy());
    let function = module_of(host).add_function(&name, ty, Some(Linkage::Internal));
    let context = ty.get_context();
    let is_inherited = |attribute: &Attribute| match attribute.is_string() {
        true => !matches!(
            attribute.get_string_kind_id().to_bytes(),
            b"min-legal-vector-width" | b"alloc-family" | b"wasm-export-name"
        ),
        false => INHERITED.iter().any(|name| Attribute::get_named_enum_kind_id(name) == attribute.get_enum_kind_id()),
    };
    let inherited = host.attributes(AttributeLoc::Function).into_iter().filter(is_inherited);
    let own =
        ["noinline", "nounwind"].map(|name| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0));
    for attribute in inherited.chain(own).chain([context.create_string_attribute(TAG, "")]) {
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    if let Some(comdat) = host.as_global_value().get_comdat() {
        function.as_global_value().set_comdat(comdat);
    }
    tessel_llvm::debug::add_subprogram(function, host);
    function
}

/// One function under construction.
struct Body<'a, 'ctx> {
    ir: Emitter<'ctx>,
    plan: &'a Program,
    host: &'a Host<'a, 'ctx>,
    /// The parameters, and the locals in scope.
    vars: BTreeMap<Var, Val>,
    inputs: Vec<Val>,
    /// For each array.
    bases: Vec<Option<Val>>,
    scopes: Vec<Scopes>,
    /// For the operations that the model marks as `reassoc`.
    liberties: Liberties,
    rounding: rounding::Rounding,
    /// Where the threads' own scratch memory lies, if the plan has a parallel step.
    team: Option<threads::Team>,
    outlined: Vec<FunctionValue<'ctx>>,
}

impl<'a, 'ctx> Body<'a, 'ctx> {
    fn new(plan: &'a Program, host: &'a Host<'a, 'ctx>, function: FunctionValue<'ctx>) -> Self {
        let (ir, arrays) = (Emitter::new(function), plan.scop.arrays.len());
        // The last scope is that of the tables of rows.
        let scopes = ir.disjoint_scopes(arrays + 1);
        Self {
            ir,
            plan,
            host,
            vars: BTreeMap::new(),
            inputs: Vec::new(),
            bases: vec![None; arrays],
            scopes,
            liberties: Liberties::shared_in(host.function),
            rounding: rounding::Rounding::of(&plan.scop, host.function, host.analyses),
            team: None,
            outlined: Vec::new(),
        }
    }

    fn ty(&self, ty: Type) -> Ty {
        match ty {
            Type::Int(bits) => self.ir.int(bits),
            Type::F32 => self.ir.float(32),
            Type::F64 => self.ir.float(64),
        }
    }

    fn locate(&self, statement: &Statement) {
        self.ir.locate(self.host.sources.get(statement.origin).copied().flatten());
    }
}
