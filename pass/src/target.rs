//! Asks LLVM for what the planner needs to know of the target, and of the plain build.

use inkwell::values::FunctionValue;
use tessel_cost::{Compiled, Quote, Target, cores};
use tessel_llvm::AnalysisManager;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::ir::Value;
use tessel_llvm::plugin::module_of;
use tessel_llvm::rehearsal::Loops;
use tessel_llvm::target::{self, Scalar};
use tessel_model::{ByteDot, Expr, Node, Op, Operation, Scop, Type};
use tessel_scop::{Chain, Lifted};

use crate::settings::Settings;

/// The function's target, with the user's overrides, and with LLVM's prices for the operations of `scop`.
pub fn of(function: FunctionValue, analyses: AnalysisManager, settings: &Settings, scop: &Scop) -> Target {
    let known = target::Target::of(function, analyses);
    let is_x86 = module_of(function).get_triple().as_str().to_string_lossy().contains("86");
    let mut family = cores::family(&target::cpu(function), is_x86);
    for core in &mut family {
        core.cache_bytes =
            std::array::from_fn(|level| settings.cache_bytes()[level].unwrap_or(core.cache_bytes[level]));
    }
    // Where the target has no vectors, LLVM splits ours.
    let width = |bytes: u32| settings.vector_bytes.unwrap_or((bytes as usize).max(16));
    let dots = [(known.mixed_dot_bytes, ByteDot::Mixed), (known.signed_dot_bytes, ByteDot::Signed)];
    let mut target = Target {
        byte_dot: dots.into_iter().find(|dot| dot.0 as usize >= width(known.vector_bytes)).map(|dot| dot.1),
        vector_bytes: width(known.vector_bytes),
        preferred_vector_bytes: width(known.preferred_vector_bytes),
        vector_registers: (known.vector_registers as usize).max(8),
        fused_multiply_add: known.fused_multiply_add,
        core: family.remove(0),
        other_cores: family,
        quotes: Vec::new(),
        routines: Vec::new(),
    };
    for expr in scop.statements.iter().flat_map(|statement| statement.expressions()) {
        for quote in expr.nodes().iter().filter_map(|node| quote(function, analyses, expr, node, target.vector_bytes)) {
            if !target.quotes.contains(&quote) {
                target.quotes.push(quote);
            }
        }
    }
    if target.fused_multiply_add {
        target.routines = routines(function, analyses, scop, target.vector_bytes / Type::F32.bytes());
    }
    tracing::debug!(
        vector_bytes = target.vector_bytes,
        preferred = target.preferred_vector_bytes,
        registers = target.vector_registers,
        fused = target.fused_multiply_add,
        core = target.core.name,
        caches = ?target.core.cache_bytes,
        other_cores = ?target.other_cores.iter().map(|core| core.name).collect::<Vec<_>>(),
        quotes = ?target.quotes,
    );
    target
}

/// The user's vector library goes first.
fn routines(function: FunctionValue, analyses: AnalysisManager, scop: &Scop, lanes: usize) -> Vec<(Op, f64)> {
    let nodes = scop.statements.iter().flat_map(|statement| statement.expressions()).flat_map(Expr::nodes);
    let routine = |node: &Node| {
        let price = tessel_codegen::libm::Function::of(function, node, lanes)?.price;
        tessel_codegen::body::library_lanes(function, analyses, node).is_none().then(|| (node.op.clone(), price))
    };
    nodes.filter_map(routine).collect()
}

fn quote(function: FunctionValue, analyses: AnalysisManager, expr: &Expr, node: &Node, bytes: usize) -> Option<Quote> {
    let operand = expr[*node.operands.first()?].ty;
    let quote = |lanes, cost| Quote { op: node.op.clone(), ty: node.ty, operand, lanes, cost };
    if node.operation() == Operation::Library {
        let lanes = tessel_codegen::body::library_lanes(function, analyses, node).filter(|_| node.reassoc)?;
        return Some(quote(lanes, 1.0));
    }
    let name = match &node.op {
        Op::Apply(operator) => format!("{operator:?}").to_lowercase(),
        Op::Intrinsic(name) => name.clone(),
        _ => return None,
    };
    let scalar = |ty: Type| match ty {
        Type::Int(bits) => Scalar { bits, is_float: false },
        float => Scalar { bits: 8 * float.bytes() as u32, is_float: true },
    };
    let lanes = bytes / node.ty.bytes().max(operand.bytes());
    let is_mask = [node.ty, operand].contains(&Type::Int(1));
    let cost = target::operation_cost(function, analyses, &name, [node.ty, operand].map(scalar), lanes);
    cost.filter(|_| !is_mask).map(|cost| quote(lanes, cost.into()))
}

/// Where the origins of a model's statements lie in the source.
pub struct Origins {
    /// The place of each one's nest in the chain.
    pub positions: Vec<usize>,
    pub baseline: Vec<Option<Compiled>>,
}

impl Origins {
    pub fn of(cfg: &Cfg, chain: &Chain, lifted: &Lifted, loops: &Loops) -> Self {
        let headers: Vec<_> = chain.0.iter().filter_map(|&header| cfg.id(header)).collect();
        let outside = headers.first().map_or(0, |&header| cfg.loops_around(header).count() - 1);
        let block_of = |origin: &Value| cfg.id(origin.block()?);
        let position = |origin: &Value| {
            let block = block_of(origin)?;
            headers
                .iter()
                .position(|&header| cfg.contains(header, block))
                .or(headers.iter().rposition(|&at| at < block))
        };
        let picks: Vec<_> =
            lifted.bindings.picked.iter().filter_map(block_of).map(|block| cfg.loop_of(block)).collect();
        let compiled = |origin: &Value| {
            let block = block_of(origin)?;
            let fate = loops.get(&cfg.block(cfg.loop_of(block)?))?;
            Some(Compiled {
                depth: cfg.loops_around(block).count().checked_sub(outside)?,
                // Where the data picks addresses, LLVM's vectors are filled a lane at a time.
                lanes: if picks.contains(&cfg.loop_of(block)) { 1 } else { fate.lanes as usize },
                interleave: fate.interleave as usize,
                packing: fate.packing.into(),
                branches: fate.branches,
            })
        };
        let origins = &lifted.bindings.origins;
        let origins = Self {
            positions: origins.iter().map(|origin| position(origin).unwrap_or(0)).collect(),
            baseline: origins.iter().map(compiled).collect(),
        };
        tracing::debug!(?origins.baseline);
        origins
    }
}
