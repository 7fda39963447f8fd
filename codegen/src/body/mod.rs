//! The new loops, as a function of their own.
//!
//! Apart from its host, it gets its own registers and frame, leaves the fallback's code as it was, and can be
//! built and cleaned up before anything in the host changes.

mod address;
mod choice;
mod dots;
mod instructions;
mod integers;
mod rounding;
mod scratch;
mod steps;
mod threads;
mod values;

use std::collections::BTreeMap;

use inkwell::AddressSpace;
use inkwell::types::{BasicMetadataTypeEnum, FunctionType};
use inkwell::values::{FunctionValue, InstructionValue};
use tessel_llvm::AnalysisManager;
use tessel_llvm::emit::{Emitter, Liberties, Scopes, Ty, Val};
use tessel_llvm::ir::Block;
use tessel_loops::{For, Instruction, LoopKind, Program, Slot, Step, Value, all_steps};
use tessel_model::arith::{Cond, Var};
use tessel_model::{Storage, Type};

use self::choice::Choice;
use crate::dispatch::StandIn;
use crate::functions;
use crate::platform::Platform;

pub use rounding::library_lanes;

/// Later passes include no CSE and only a late LICM, and the vectorizer needs both done.
const CLEAN_UP: &str = "sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),early-cse";

pub struct Host<'a, 'ctx> {
    pub function: FunctionValue<'ctx>,
    pub analyses: AnalysisManager<'ctx>,
    pub platform: Platform,
    /// An instruction for each lifted statement, which gives its debug location.
    pub sources: &'a [Option<InstructionValue<'ctx>>],
}

/// One way to run the nests.
pub struct Version<'a, 'ctx> {
    /// What its function's name has after the host's.
    pub suffix: String,
    /// The CPU that it needs, if that is more than the host's.
    pub target: Option<&'a StandIn<'ctx>>,
    /// A finished program.
    pub plan: &'a Program,
    /// The sizes at which it is to run.
    pub entry: &'a Cond,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("threads need a library, which -tessel-no-alloc, -ffreestanding and real-time code rule out")]
    NoThreads,
    #[error("its new code needs more than the {} KiB of scratch memory that it may have here", .0 >> 10)]
    NoScratch(i64),
    #[error("LLVM rejected its new code: {0}")]
    Invalid(String),
}

/// Adds `i1 (i64 for each parameter, each input, ptr for each array that is no temporary)`, which runs the plan and
/// returns true, or returns false with nothing written if it cannot have its scratch memory.
///
/// Of several versions, it hands the call to the first that suits the CPU and the sizes, or else to the last.
pub fn emit<'ctx>(versions: &[Version<'_, 'ctx>], host: &Host<'_, 'ctx>) -> Result<FunctionValue<'ctx>, Error> {
    let _span = tracing::debug_span!("emit").entered();
    versions.iter().try_for_each(|version| admit(version.plan, host))?;
    let mut choices = Vec::new();
    for Version { suffix, target, plan, entry } in versions.iter().rev() {
        let like = target.map_or(host.function, |target| target.function);
        let function = emit_one(plan, host, like, suffix, |body| body.with_scratch(|body| body.steps(&plan.steps)))?;
        functions::spare_from(function, &idle_passes(plan));
        choices.insert(0, Choice { level: target.map(|target| target.level), entry, function });
    }
    match &choices[..] {
        [only] => Ok(only.function),
        _ => emit_one(versions[versions.len() - 1].plan, host, host.function, "tessel.choose", |body| {
            body.choose(&choices)
        }),
    }
}

/// The passes that take long on unrolled vector code, and can do nothing for a plan.
fn idle_passes(plan: &Program) -> Vec<&'static str> {
    let has = |test: &dyn Fn(&Step) -> bool| plan.steps.iter().any(|step| step.contains(test));
    let has_vectors = has(&|step| matches!(step, Step::Define(value, _) if value.lanes > 1));
    let has_recurrence = has(&|step| matches!(step, Step::For(each) if each.kind == LoopKind::Open && recurs(each)));
    let passes = [(has_vectors, "SLPVectorizerPass"), (!has_recurrence, "LoopLoadEliminationPass")];
    passes.into_iter().filter_map(|(is_idle, name)| is_idle.then_some(name)).collect()
}

/// Whether an innermost loop loads from an array in which it stores to another cell.
fn recurs(each: &For) -> bool {
    let (mut loads, mut stores) = (Vec::new(), Vec::new());
    for step in all_steps(&each.body) {
        match step {
            Step::For(_) => return false,
            Step::Define(_, Instruction::Load { cells, .. }) => loads.push(&cells[0]),
            Step::Store { cells, .. } => stores.push(&cells[0]),
            _ => {}
        }
    }
    loads.iter().any(|load| stores.iter().any(|store| store.array == load.array && store != load))
}

/// Refuses a plan that needs more than its platform has.
pub fn admit(plan: &Program, host: &Host) -> Result<(), Error> {
    if host.platform.no_alloc && threads::is_parallel(plan) {
        return Err(Error::NoThreads);
    }
    if !scratch::may_fit(plan, host.platform.scratch) {
        return Err(Error::NoScratch(host.platform.scratch.most_bytes()));
    }
    Ok(())
}

/// `target` is the function for whose CPU the code is compiled.
fn emit_one<'ctx>(
    plan: &Program,
    host: &Host<'_, 'ctx>,
    target: FunctionValue<'ctx>,
    suffix: &str,
    work: impl FnOnce(&mut Body),
) -> Result<FunctionValue<'ctx>, Error> {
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
        Body::new(plan, host, add_function(host.function, target, suffix, context.bool_type().fn_type(&types, false)));
    let mut arguments = body.ir.function().get_param_iter().map(Val::of);
    body.vars = (0..scop.params.len()).map(Var::Param).zip(arguments.by_ref()).collect();
    body.inputs = arguments.by_ref().take(scop.inputs.len()).collect();
    given().zip(arguments).for_each(|(array, base)| body.bases[array.0] = Some(base));
    work(&mut body);

    let functions: Vec<_> = [body.ir.function()].into_iter().chain(body.outlined).collect();
    let cleaned =
        functions.iter().try_for_each(|&function| match function.verify(tracing::enabled!(tracing::Level::DEBUG)) {
            true => tessel_llvm::run_passes(function, host.analyses, CLEAN_UP),
            false => Err("it fails the verifier".into()),
        });
    if let Err(why) = cleaned {
        // Nothing calls the first function yet, and only it refers to the others.
        functions.into_iter().for_each(|function| functions::discard(function, host.analyses));
        return Err(Error::Invalid(why));
    }
    host.platform.avoid_libraries(functions.iter().flat_map(|function| function.get_basic_blocks()).map(Block::of));
    Ok(functions[0])
}

/// A function that is named after its host, and whose instructions stand at the host's lines.
fn add_function<'ctx>(
    host: FunctionValue<'ctx>,
    target: FunctionValue<'ctx>,
    suffix: &str,
    ty: FunctionType<'ctx>,
) -> FunctionValue<'ctx> {
    let function = functions::add(target, &format!("{}.{suffix}", host.get_name().to_string_lossy()), ty);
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
    values: BTreeMap<Value, Val>,
    /// Their places in the frame last only until SROA.
    slots: BTreeMap<Slot, Val>,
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
            values: BTreeMap::new(),
            slots: BTreeMap::new(),
            bases: vec![None; arrays],
            scopes,
            liberties: Liberties::shared_in(host.function),
            rounding: rounding::Rounding::of(&plan.scop, function, host.analyses),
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
}
