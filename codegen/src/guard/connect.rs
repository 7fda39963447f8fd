//! Puts a guard and the call of the new body ahead of the original nests. The one edge that makes them reachable
//! comes last.

use std::collections::HashMap;

use inkwell::basic_block::BasicBlock;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, FunctionValue, PointerValue};
use tessel_llvm::ir::{Block, Kind, Value};
use tessel_llvm::{debug, edit};
use tessel_model::arith::Cond;
use tessel_model::{Array, Type};
use tessel_scop::bindings::{Location, Source, Target};
use tessel_scop::{Bindings, DONE_HINT, Lifted};

use super::{Built, Emitter};
use crate::counters::{Counters, Outcome};
use crate::platform::Platform;

const LONG_TEST: usize = 60;

/// What [`connect`] has added to the host.
pub struct Connection<'ctx> {
    pub call: CallSiteValue<'ctx>,
    /// The block that enters the original nests.
    pub fallback: BasicBlock<'ctx>,
    /// Each block in which a test has failed, with that test in words.
    pub failures: Vec<(BasicBlock<'ctx>, String)>,
    /// What the body gets for each array of the model, unless it is a temporary.
    pub arrays: Vec<Option<PointerValue<'ctx>>>,
}

/// Where a profile's hooks go.
pub struct Anchors<'ctx> {
    /// The block that jumps to the first test. It may go to `fallback` instead.
    pub start: Block,
    /// A block that runs once all tests have passed.
    pub passed: Block,
    pub fallback: Block,
    pub failures: Vec<(Block, String)>,
    /// The new code, if it has run by the time that `passed` does.
    pub body: Option<FunctionValue<'ctx>>,
}

/// What the guard is to test and do, beyond what the lifter has assumed.
pub struct Request<'a, 'ctx> {
    /// For deferred updates, which cannot go back to the original nest: a body that needs no scratch memory.
    pub spare: Option<FunctionValue<'ctx>>,
    /// The sizes at which the new body gains.
    pub size: &'a Cond,
    /// Of those, the ones at which it gains on a CPU without AVX2, if it was planned for that.
    pub without_avx2: Option<&'a Cond>,
    /// A profile's hooks will follow.
    pub is_recorded: bool,
    /// The user wants the new body whatever its guard costs.
    pub is_forced: bool,
    /// `-tessel-count`
    pub count: bool,
    pub platform: Platform,
}

/// Why the lifted nests can have no guard, if they cannot.
pub fn objection(host: FunctionValue, lifted: &Lifted) -> Option<&'static str> {
    if !edit::can_split_predecessors(lifted.bindings.entry, &lifted.bindings.entering) {
        Some("computed jumps both enter it and repeat it; start it with a statement after the label")
    } else if !super::traps::can_rule_out(host, lifted) {
        Some("on this target its guard cannot test that floating-point traps are off")
    } else if lifted
        .bindings
        .ahead
        .iter()
        .flat_map(|ahead| &ahead.kernels)
        .chain(lifted.bindings.deferred.iter().map(|deferred| &deferred.kernel))
        .any(|kernel| !edit::can_split_predecessors(kernel.header, &kernel.entering))
    {
        Some("computed jumps enter one of its loops; start that with a statement after the label")
    } else {
        None
    }
}

/// Makes `host` run `body` in place of the lifted nests where the guard holds. There must be no [`objection`].
///
/// Where the body runs only a part of a nest, it has no single call, and so there is no [`Connection`].
pub fn connect<'ctx>(
    host: FunctionValue<'ctx>,
    lifted: &Lifted,
    body: FunctionValue<'ctx>,
    request: &Request<'_, 'ctx>,
) -> (Option<Connection<'ctx>>, Anchors<'ctx>) {
    let bindings = &lifted.bindings;
    let line = bindings.loops[0].place.map_or(0, |place| place.shown().line());
    let before = edit::split_predecessors(bindings.entry, &bindings.entering);
    let mut emitter =
        Emitter::new(host, bindings, edit::split_predecessors(bindings.entry, &[before]), request.platform);
    emitter.counters = request.count.then(|| Counters::new(host, line));
    let first = emitter.here();
    bindings.loops.iter().for_each(|source| edit::add_loop_hint(&source.latches, DONE_HINT));
    let connection = if let Some(ahead) = &bindings.ahead {
        emitter.run_ahead(lifted, ahead, body, request).expect("the builder has a place");
        edit::redirect(before, Block::of(first));
        None
    } else if let Some(deferred) = &bindings.deferred {
        emitter.defer_updates(lifted, deferred, body, request).expect("the builder has a place");
        edit::redirect(before, Block::of(first));
        None
    } else {
        let (connection, results) = emitter.fast_path(lifted, body, request).expect("the builder has a place");
        emitter.builder.build_unconditional_branch(bindings.exit.as_basic()).expect("the builder has a place");
        edit::redirect(before, Block::of(first));
        super::ahead::hand_over(&results, emitter.here());
        Some(connection)
    };
    request.platform.avoid_libraries(emitter.blocks.iter().copied().map(Block::of));
    edit::forget_effects(host);
    // The remark has a long test of the sizes in a form that can be read.
    let in_brief =
        |(block, test): &(BasicBlock<'ctx>, String)| match emitter.off_size.contains(block) && test.len() > LONG_TEST {
            true => (Block::of(*block), "the sizes are such that the new code gains".into()),
            false => (Block::of(*block), test.clone()),
        };
    let anchors = Anchors {
        start: emitter.start.unwrap_or(before),
        passed: emitter.passed.expect("a guard can be passed"),
        fallback: Block::of(emitter.fallback),
        failures: emitter.failures.iter().map(in_brief).collect(),
        body: connection.is_some().then_some(body),
    };
    (connection, anchors)
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    /// Starts in a new block that nothing enters yet.
    pub(super) fn new(host: FunctionValue<'ctx>, bindings: &'a Bindings, fallback: Block, platform: Platform) -> Self {
        let context = host.get_type().get_context();
        let mut emitter = Emitter {
            host,
            platform,
            context,
            builder: context.create_builder(),
            bindings,
            fallback: fallback.as_basic(),
            counters: None,
            start: None,
            passed: None,
            off_size: Vec::new(),
            blocks: Vec::new(),
            failures: Vec::new(),
            copies: HashMap::new(),
            symbols: HashMap::new(),
            ints: HashMap::new(),
            apart: Vec::new(),
            provisos: Vec::new(),
        };
        let first = emitter.block("tessel.guard");
        emitter.builder.position_at_end(first);
        debug::locate(&emitter.builder, host, None);
        bindings.loops[0].place.into_iter().for_each(|place| edit::locate_at(&emitter.builder, place));
        emitter
    }

    fn fast_path(
        &mut self,
        lifted: &Lifted,
        body: FunctionValue<'ctx>,
        request: &Request,
    ) -> Built<(Connection<'ctx>, Vec<(Target, Value)>)> {
        let bindings = self.bindings;
        self.stages(lifted, request)?;
        let mut arguments: Vec<BasicMetadataValueEnum> =
            self.numbers_for_body(lifted)?.into_iter().map(Into::into).collect();
        let arrays =
            bindings.arrays.iter().zip(&lifted.scop.arrays).map(|(location, array)| self.array(location, array));
        let arrays = arrays.collect::<Built<Vec<_>>>()?;
        arguments.extend(arrays.iter().flatten().map(|&pointer| BasicMetadataValueEnum::from(pointer)));
        let known = bindings.results.iter().map(|result| self.known_result(&result.1)).collect::<Built<Vec<_>>>()?;
        self.settle(Outcome::Parameters)?;

        let call = self.call(body, &arguments)?;
        self.require(
            Value::of(call).as_basic().into_int_value(),
            Outcome::Memory,
            "there is memory for the buffers".into(),
        )?;
        self.count(Outcome::Fast);
        let mut results = Vec::new();
        for ((target, source), known) in bindings.results.iter().zip(known) {
            let value = match *source {
                Source::Cell(array) => self.read_result(*target, &lifted.scop.arrays[array], arrays[array])?,
                _ => known.expect("only a cell has to wait for the body"),
            };
            results.push((*target, value));
        }
        Ok((Connection { call, fallback: self.fallback, failures: self.failures.clone(), arrays }, results))
    }

    /// The body's first arguments: the parameters and the inputs.
    pub(super) fn numbers_for_body(&mut self, lifted: &Lifted) -> Built<Vec<BasicValueEnum<'ctx>>> {
        let mut arguments: Vec<BasicValueEnum> = Vec::new();
        for index in 0..lifted.scop.params.len() {
            arguments.push(self.symbol(index)?.into());
        }
        for &input in &self.bindings.inputs {
            let value = self.value(input)?;
            arguments.push(if value.kind() == Kind::Pointer {
                self.as_number(value, false)?.into()
            } else {
                value.as_basic()
            });
        }
        Ok(arguments)
    }

    fn cell_type(&self, ty: Type) -> BasicTypeEnum<'ctx> {
        match ty {
            Type::F32 => self.context.f32_type().into(),
            Type::F64 => self.context.f64_type().into(),
            Type::Int(8) => self.context.i8_type().into(),
            Type::Int(16) => self.context.i16_type().into(),
            Type::Int(32) => self.context.i32_type().into(),
            Type::Int(_) => self.context.i64_type().into(),
        }
    }

    fn array(&mut self, location: &Location, array: &Array) -> Built<Option<PointerValue<'ctx>>> {
        match location {
            Location::Temporary => Ok(None),
            Location::Buffer(_) => unreachable!("only a body that runs ahead of its nest has a buffer"),
            Location::Memory(address) => self.address(address).map(Some),
            Location::Result => self.frame_slot(self.cell_type(array.element), "tessel.result").map(Some),
        }
    }

    /// A result that does not depend on the data.
    fn known_result(&mut self, source: &Source) -> Built<Option<Value>> {
        match source {
            Source::Cell(_) => Ok(None),
            Source::Invariant(value) => self.value(*value).map(Some),
            Source::Pointer(alternatives) => {
                let mut chosen = None;
                for (holds, address) in alternatives.iter().rev() {
                    let (holds, pointer) = (self.cond(holds)?, self.address(address)?);
                    let pick =
                        |later| Built::Ok(self.builder.build_select(holds, pointer, later, "")?.into_pointer_value());
                    chosen = Some(chosen.map_or(Ok(pointer), pick)?);
                }
                Ok(chosen.map(Value::of))
            }
        }
    }

    pub(super) fn read_result(&self, target: Target, array: &Array, cell: Option<PointerValue<'ctx>>) -> Built<Value> {
        let value = self.builder.build_load(self.cell_type(array.element), cell.expect("a result has a cell"), "")?;
        match target.value().as_basic().get_type() {
            BasicTypeEnum::IntType(ty) => {
                self.builder.build_int_truncate_or_bit_cast(value.into_int_value(), ty, "").map(Value::of)
            }
            _ => Ok(Value::of(value)),
        }
    }
}
