//! Lets the original nest take the results of its kernels from a buffer, which the new body fills a block at a time.
//!
//! ```text
//! guard: active = all tests pass
//! for i: for j:
//!   if (active && i >= end) active = body(first = i, count), end = i + count
//!   sum = active ? buffer[i - first][j] : the original kernel
//!   if (&y[i][j] is not in this store's gap) find its gap, or else active = false
//!   y[i][j] = rescale(sum)
//! ```
//!
//! A *gap* is a stretch of memory that holds nothing which the body reads. All this state lies in the host's frame.
//! Beside the buffer, one word is static: a nest that has once given up its buffer does not fill one again, for that is work lost.

use inkwell::IntPredicate::{EQ, SGE, SLT, UGE, ULE};
use inkwell::basic_block::BasicBlock;
use inkwell::module::Linkage;
use inkwell::values::{
    AnyValue, BasicMetadataValueEnum, BasicValueEnum, FunctionValue, IntValue, PhiValue, PointerValue,
};
use inkwell::{AddressSpace, AtomicOrdering};
use tessel_llvm::emit::IntPredicate::{LLVMIntUGE, LLVMIntUGT, LLVMIntULE, LLVMIntULT};
use tessel_llvm::emit::{Opcode, Touch, Val};
use tessel_llvm::ir::{Block, Value};
use tessel_llvm::{edit, effects};
use tessel_scop::Lifted;
use tessel_scop::bindings::{Ahead, Kernel, Length, Location, Source, SourceLoop, Target, Watched};
use tessel_scop::limits::BUFFER_BYTES;

use super::inspector::Field;
use super::{Built, Emitter};
use crate::counters::Outcome;
use crate::routine;

/// The searches for a gap that each iteration of the outermost loop may cause. More would eat up the gain.
const SEARCHES: i64 = 64;

/// The buffers that all nests of an executable or a shared library take turns with. Each follows its lock.
const BUFFERS: i64 = 32;
const LOCK_BYTES: i64 = 64;

/// The words of the state. After them come two for the gap of each watched write.
#[derive(Clone, Copy)]
enum Word {
    Active,
    /// The searches that are left.
    Fuel,
    /// The buffer holds the iterations `First..End`.
    First,
    End,
    /// The most iterations in a block, those of the loop, and the cells of one.
    Block,
    Total,
    Width,
}

const GAPS: usize = Word::Width as usize + 1;

/// What the nest needs of the guard, which it may also be reached without.
struct State<'ctx> {
    words: PointerValue<'ctx>,
    buffer: PointerValue<'ctx>,
    /// A slot for each argument of the body.
    arguments: Vec<(PointerValue<'ctx>, BasicValueEnum<'ctx>)>,
    ranges: PointerValue<'ctx>,
    /// A static word that is set once the nest has had to give up its buffer.
    spoiled: PointerValue<'ctx>,
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// Emits the guard, and edits the nest.
    pub(super) fn run_ahead(
        &mut self,
        lifted: &Lifted,
        ahead: &Ahead,
        body: FunctionValue<'ctx>,
        request: &super::Request<'_, 'ctx>,
    ) -> Built<()> {
        let words = self.context.i64_type().array_type((GAPS + 2 * ahead.watched.len()) as u32);
        let words = self.frame_slot(words.into(), "tessel.state")?;
        self.reset(words, ahead, false)?;
        // Until a buffer is taken, what the exits open is a word that is zero anyway.
        let lock = self.frame_slot(self.pointer_type().into(), "tessel.lock")?;
        self.builder.build_store(lock, self.word(words, Word::Active as usize)?)?;
        self.stages(lifted, request)?;
        for &callee in &ahead.definitions {
            let function = FunctionValue::try_from(callee.as_basic().into_pointer_value().as_any_value_enum())
                .expect("a function");
            let [linked, own] =
                [callee, effects::own_definition(function)].map(|address| self.as_number(address, false));
            let words = format!("{} is this file's own", callee.name());
            self.require(self.compare(EQ, linked?, own?)?, Outcome::Parameters, words)?;
        }
        let spoiled = self.require_unspoiled()?;
        let state = self.activate(lifted, ahead, [words, spoiled, lock])?;
        self.builder.build_unconditional_branch(self.fallback)?;

        let counters = ahead.around.iter().map(|&index| self.add_counter(&lifted.bindings.loops[index]));
        let counters = counters.collect::<Built<Vec<_>>>()?;
        self.give_buffer(ahead, lock)?;
        for kernel in &ahead.kernels {
            self.bypass(kernel, &counters, &state, lifted, body)?;
        }
        ahead.callbacks.iter().try_for_each(|(call, harmless)| self.watch_callee(*call, harmless, &state))?;
        ahead.watched.iter().enumerate().try_for_each(|(index, write)| self.watch(write, index, &state, lifted))
    }

    fn require_unspoiled(&mut self) -> Built<PointerValue<'ctx>> {
        let word = self.context.i32_type();
        let spoiled = tessel_llvm::plugin::module_of(self.host).add_global(word, None, "tessel.spoiled");
        spoiled.set_initializer(&word.const_zero());
        spoiled.set_linkage(Linkage::Internal);
        let known = self.builder.build_load(word, spoiled.as_pointer_value(), "")?.into_int_value();
        known.as_instruction().expect("a load").set_atomic_ordering(AtomicOrdering::Monotonic).expect("a load");
        let is_clear = self.compare(EQ, known, word.const_zero())?;
        self.require(is_clear, Outcome::Overlap, "the nest has never changed what its inner loops read".into())?;
        Ok(spoiled.as_pointer_value())
    }

    fn word(&self, words: PointerValue<'ctx>, index: usize) -> Built<PointerValue<'ctx>> {
        self.offset(words, self.number(8 * index as i64))
    }

    fn get(&self, words: PointerValue<'ctx>, index: usize) -> Built<IntValue<'ctx>> {
        Ok(self.builder.build_load(self.context.i64_type(), self.word(words, index)?, "")?.into_int_value())
    }

    fn set(&self, words: PointerValue<'ctx>, index: usize, value: IntValue<'ctx>) -> Built<()> {
        self.builder.build_store(self.word(words, index)?, value).map(drop)
    }

    /// While the buffer is not in use, all memory is one gap.
    fn reset(&self, words: PointerValue<'ctx>, ahead: &Ahead, is_active: bool) -> Built<()> {
        self.set(words, Word::Active as usize, self.number(is_active.into()))?;
        for gap in (0..ahead.watched.len()).map(|index| GAPS + 2 * index) {
            self.set(words, gap, self.number(0))?;
            self.set(words, gap + 1, self.number(if is_active { 0 } else { -1 }))?;
        }
        Ok(())
    }

    fn activate(
        &mut self,
        lifted: &Lifted,
        ahead: &Ahead,
        [words, spoiled, lock]: [PointerValue<'ctx>; 3],
    ) -> Built<State<'ctx>> {
        let ranges = self.describe_all(if ahead.watched.is_empty() { &[] } else { &lifted.guard.ranges })?;
        let sizes = [(Word::Block, ahead.count), (Word::Total, ahead.total), (Word::Width, ahead.width)];
        for (word, symbol) in sizes {
            let size = self.symbol(symbol)?;
            self.set(words, word as usize, size)?;
        }
        let mut arguments = self.numbers_for_body(lifted)?;
        let mut in_buffer = Vec::new();
        for location in &lifted.bindings.arrays {
            match location {
                Location::Memory(address) => arguments.push(self.address(address)?.into()),
                &Location::Buffer(offset) => {
                    in_buffer.push((arguments.len(), offset));
                    arguments.push(words.into());
                }
                Location::Temporary => {}
                Location::Result => unreachable!("the nest itself gives its results"),
            }
        }
        self.settle(Outcome::Parameters)?;
        let start = self.take_buffer(lock)?;
        let buffer = self.keep_in_frame(vec![start.into()])?[0].0;
        for (at, offset) in in_buffer {
            arguments[at] = self.offset(start, self.number(offset))?.into();
        }
        self.set(words, Word::End as usize, self.number(0))?;
        self.set(words, Word::Fuel as usize, self.number(SEARCHES))?;
        self.reset(words, ahead, true)?;
        self.count(Outcome::Fast);
        Ok(State { words, buffer, arguments: self.keep_in_frame(arguments)?, ranges, spoiled })
    }

    /// Gives each value a slot, from which the nest can take it though the guard does not dominate the nest.
    pub(super) fn keep_in_frame(
        &self,
        values: Vec<BasicValueEnum<'ctx>>,
    ) -> Built<Vec<(PointerValue<'ctx>, BasicValueEnum<'ctx>)>> {
        let keep = |value: BasicValueEnum<'ctx>| {
            let slot = self.frame_slot(value.get_type(), "tessel.argument")?;
            self.builder.build_store(slot, value).map(|_| (slot, value))
        };
        values.into_iter().map(keep).collect()
    }

    /// Takes a buffer, and puts the address of its lock in a slot.
    fn take_buffer(&mut self, lock: PointerValue<'ctx>) -> Built<PointerValue<'ctx>> {
        let taken = Value::of(self.call(buffer_taker(self.host), &[])?).as_basic().into_pointer_value();
        self.require(self.builder.build_is_not_null(taken, "")?, Outcome::Memory, "a buffer is free".into())?;
        self.builder.build_store(lock, taken)?;
        self.offset(taken, self.number(LOCK_BYTES))
    }

    /// Opens the lock on every way out that can take an instruction. An exception or a `longjmp` leaves that buffer
    /// locked. Nothing grows by that: once all are, the original nests run.
    fn give_buffer(&self, ahead: &Ahead, lock: PointerValue<'ctx>) -> Built<()> {
        let builder = self.context.create_builder();
        for &(from, to) in ahead.exits.iter().filter(|exit| edit::can_split_predecessors(exit.1, &[exit.0])) {
            let jump = edit::split_predecessors(to, &[from]).terminator();
            builder.position_before(&jump.as_instruction().expect("an instruction"));
            let word = builder.build_load(self.pointer_type(), lock, "")?.into_pointer_value();
            let store = builder.build_store(word, self.context.i32_type().const_zero())?;
            store.set_atomic_ordering(AtomicOrdering::Release).expect("a store");
        }
        Ok(())
    }

    /// The number of a loop's iteration.
    pub(super) fn add_counter(&self, source: &SourceLoop) -> Built<IntValue<'ctx>> {
        // Placing a builder at an instruction would cost the guard's own its debug location.
        let builder = self.context.create_builder();
        let header = source.header.as_basic();
        builder.position_at(header, &header.get_first_instruction().expect("a finished block"));
        let counter = builder.build_phi(self.context.i64_type(), "tessel.iteration")?;
        let now = counter.as_basic_value().into_int_value();
        let first = source.header.instructions().find(|value| !value.is(tessel_llvm::ir::Opcode::Phi));
        builder.position_before(&first.and_then(Value::as_instruction).expect("a finished block"));
        let next = builder.build_int_add(now, self.number(1), "")?;
        for from in self.host.get_basic_block_iter().filter(|block| block.get_terminator().is_some()) {
            let value = if source.latches.contains(&Block::of(from)) { next } else { self.number(0) };
            let edges = Block::of(from).successors().into_iter().filter(|&to| to == source.header);
            edges.for_each(|_| counter.add_incoming(&[(&value, from)]));
        }
        Ok(now)
    }

    /// Puts the way through the buffer beside a kernel.
    fn bypass(
        &mut self,
        kernel: &Kernel,
        counters: &[IntValue<'ctx>],
        state: &State<'ctx>,
        lifted: &Lifted,
        body: FunctionValue<'ctx>,
    ) -> Built<()> {
        let before = edit::split_predecessors(kernel.header, &kernel.entering);
        let original = edit::split_predecessors(kernel.header, &[before]).as_basic();
        let [test, active, refill, take] =
            ["tessel.ahead", "tessel.active", "tessel.refill", "tessel.take"].map(|name| self.block(name));
        self.builder.position_at_end(test);
        let is_off = self.compare(EQ, self.get(state.words, Word::Active as usize)?, self.number(0))?;
        self.builder.build_conditional_branch(is_off, original, active)?;
        self.builder.position_at_end(active);
        let is_used_up = self.compare(SGE, counters[0], self.get(state.words, Word::End as usize)?)?;
        tessel_llvm::emit::mark_rare(Val::of(self.builder.build_conditional_branch(is_used_up, refill, take)?));
        self.builder.position_at_end(refill);
        let is_filled = self.refill(counters[0], state, lifted, body)?;
        self.builder.build_conditional_branch(is_filled, take, original)?;

        self.builder.position_at_end(take);
        let mut cell = self.builder.build_int_sub(counters[0], self.get(state.words, Word::First as usize)?, "")?;
        if let Some(&column) = counters.get(1) {
            let row = self.builder.build_int_mul(cell, self.get(state.words, Word::Width as usize)?, "")?;
            cell = self.builder.build_int_add(row, column, "")?;
        }
        let buffer = self.builder.build_load(self.pointer_type(), state.buffer, "")?.into_pointer_value();
        let result = |&(target, ref source): &(Target, Source)| match *source {
            Source::Cell(index) => {
                let (array, Location::Buffer(start)) = (&lifted.scop.arrays[index], &lifted.bindings.arrays[index])
                else {
                    unreachable!("a kernel's result is in the buffer")
                };
                let bytes = self.builder.build_int_mul(cell, self.number(array.element.bytes() as i64), "")?;
                let at = self.offset(self.offset(buffer, self.number(*start))?, bytes)?;
                let value = self.read_result(target, array, Some(at))?;
                let Some((_, base)) = kernel.bases.iter().find(|base| base.0 == target) else {
                    return Ok((target, value));
                };
                let moved = self.offset(base.as_basic().into_pointer_value(), value.as_basic().into_int_value())?;
                Ok((target, Value::of(moved)))
            }
            Source::Invariant(value) => Ok((target, value)),
            Source::Pointer(_) => unreachable!("a kernel gives numbers"),
        };
        let results = kernel.results.iter().map(result).collect::<Built<Vec<_>>>()?;
        self.builder.build_unconditional_branch(kernel.exit.as_basic())?;
        edit::redirect(before, Block::of(test));
        hand_over(&results, take);
        Ok(())
    }

    /// Runs the body on the block that starts at `first`. If that fails, the buffer is not used again.
    fn refill(
        &self,
        first: IntValue<'ctx>,
        state: &State<'ctx>,
        lifted: &Lifted,
        body: FunctionValue<'ctx>,
    ) -> Built<IntValue<'ctx>> {
        let (ahead, words) = (lifted.bindings.ahead.as_ref().expect("a nest that is run ahead"), state.words);
        let left = self.builder.build_int_sub(self.get(words, Word::Total as usize)?, first, "")?;
        let count = self.extreme(SLT, left, self.get(words, Word::Block as usize)?)?;
        let argument = |(index, &(slot, value)): (usize, &(PointerValue<'ctx>, BasicValueEnum<'ctx>))| {
            let is = |symbol| index == symbol && symbol < lifted.scop.params.len();
            Ok(match () {
                () if is(ahead.first) => first.into(),
                () if is(ahead.count) => count.into(),
                () => self.builder.build_load(value.get_type(), slot, "")?.into(),
            })
        };
        let arguments =
            state.arguments.iter().enumerate().map(argument).collect::<Built<Vec<BasicMetadataValueEnum>>>()?;
        let is_filled = Value::of(self.call(body, &arguments)?).as_basic().into_int_value();
        self.set(
            words,
            Word::Active as usize,
            self.builder.build_int_z_extend(is_filled, self.context.i64_type(), "")?,
        )?;
        self.set(words, Word::First as usize, first)?;
        self.set(words, Word::End as usize, self.builder.build_int_add(first, count, "")?)?;
        self.set(words, Word::Fuel as usize, self.builder.build_int_mul(count, self.number(SEARCHES), "")?)?;
        Ok(is_filled)
    }

    /// Tests ahead of a call through a pointer that it goes to a function which writes nothing.
    fn watch_callee(&mut self, call: Value, harmless: &[Value], state: &State<'ctx>) -> Built<()> {
        let before = call.block().expect("an instruction");
        let after = effects::split_before(call).as_basic();
        let [test, unknown] = ["tessel.watch", "tessel.unknown"].map(|name| self.block(name));
        self.builder.position_at_end(test);
        let mut is_fine = self.compare(EQ, self.get(state.words, Word::Active as usize)?, self.number(0))?;
        for &function in harmless {
            let is_this = self.compare(EQ, self.as_number(call.called(), false)?, self.as_number(function, false)?)?;
            is_fine = self.builder.build_or(is_fine, is_this, "")?;
        }
        self.builder.build_conditional_branch(is_fine, after, unknown)?;
        self.builder.position_at_end(unknown);
        self.set(state.words, Word::Active as usize, self.number(0))?;
        let store = self.builder.build_store(state.spoiled, self.context.i32_type().const_int(1, false))?;
        store.set_atomic_ordering(AtomicOrdering::Monotonic).expect("a store");
        self.builder.build_unconditional_branch(after)?;
        edit::redirect(before, Block::of(test));
        Ok(())
    }

    /// Tests ahead of a write that it lies in the gap of its last run, and else looks for its gap.
    fn watch(&mut self, write: &Watched, index: usize, state: &State<'ctx>, lifted: &Lifted) -> Built<()> {
        let before = write.instruction.block().expect("an instruction");
        let after = effects::split_before(write.instruction).as_basic();
        let [test, search] = ["tessel.watch", "tessel.search"].map(|name| self.block(name));
        self.builder.position_at_end(test);
        let (start, gap) = (self.as_number(write.pointer, false)?, GAPS + 2 * index);
        let length = match write.length {
            Length::Constant(bytes) => self.number(bytes),
            Length::Operand(at) => self.as_number(write.instruction.operand(at), false)?,
            Length::Cells(count, bytes) => {
                self.builder.build_int_mul(self.as_number(count, false)?, self.number(bytes), "")?
            }
        };
        let end = self.builder.build_int_add(start, length, "")?;
        let (above, below) = (
            self.compare(UGE, start, self.get(state.words, gap)?)?,
            self.compare(ULE, end, self.get(state.words, gap + 1)?)?,
        );
        let is_outside = self.builder.build_not(self.builder.build_and(above, below, "")?, "")?;
        tessel_llvm::emit::mark_rare(Val::of(self.builder.build_conditional_branch(is_outside, search, after)?));
        self.builder.position_at_end(search);
        let count = self.number(lifted.guard.ranges.len() as i64);
        let arguments = [
            state.words.into(),
            self.word(state.words, gap)?.into(),
            state.ranges.into(),
            count.into(),
            start.into(),
            end.into(),
            state.spoiled.into(),
        ];
        self.call(gap_finder(self.host), &arguments)?;
        self.builder.build_unconditional_branch(after)?;
        edit::redirect(before, Block::of(test));
        Ok(())
    }
}

/// Makes values those of their targets on the paths through `block`, which jumps to the block of the phis among them.
pub(super) fn hand_over(results: &[(Target, Value)], block: BasicBlock) {
    for &(target, value) in results {
        if let Target::Phi(phi) = target {
            let phi = PhiValue::try_from(phi.as_instruction().expect("a phi")).expect("a phi");
            phi.add_incoming(&[(&value.as_basic(), block)]);
        }
    }
    for &(target, value) in results {
        if let Target::Instruction(original) = target {
            edit::add_definition(original, value, Block::of(block));
        }
    }
}

/// `ptr ()`: locks a buffer and gives its lock, or null. It never waits.
fn buffer_taker(host: FunctionValue) -> FunctionValue {
    let ty = host.get_type().get_context().ptr_type(AddressSpace::default()).fn_type(&[], false);
    routine::shared(host, "tessel.take_buffer", ty, |code| {
        let bytes = LOCK_BYTES + BUFFER_BYTES;
        let all = Val::of(edit::shared_zeros(host, "tessel.buffers.1", (BUFFERS * bytes) as u64, LOCK_BYTES as u32));
        code.for_each(code.i64(0), code.i64(BUFFERS), |index| {
            let lock = code.element(all, index, bytes);
            code.return_if(code.replace_zero(lock, code.int(32).constant(1)), Some(lock));
        });
        code.finish(Some(code.pointer().zero()));
    })
}

/// `void (ptr state, ptr gap, ptr descriptions, i64 their number, i64 start, i64 end, ptr spoiled)`: stores the widest gap around
/// the bytes `start..end`. If they meet a row, or the fuel is spent, it ends the use of the buffer.
fn gap_finder(host: FunctionValue) -> FunctionValue {
    let context = host.get_type().get_context();
    let (pointer, number) = (context.ptr_type(AddressSpace::default()).into(), context.i64_type().into());
    let ty = context.void_type().fn_type(&[pointer, pointer, pointer, number, number, number, pointer], false);
    routine::shared(host, "tessel.find_gap", ty, |code| {
        let [state, gap, tables, count, start, end, spoiled] = [0, 1, 2, 3, 4, 5, 6].map(|index| code.argument(index));
        let word = |base: Val, bytes: i64| code.cell(code.int(64), code.offset(base, code.i64(bytes)));
        let (active, fuel) = (word(state, 8 * Word::Active as i64), word(state, 8 * Word::Fuel as i64));
        let (low, high) = (word(gap, 0), word(gap, 8));
        low.set(code.i64(0));
        high.set(code.i64(-1));
        code.return_if(code.is_zero(active.get()), None);
        fuel.add(code.i64(-1));

        let (below, above, hits) =
            (code.variable(code.i64(0)), code.variable(code.i64(-1)), code.variable(code.truth(false)));
        code.for_each(code.i64(0), count, |index| {
            let table = code.element(tables, index, Field::BYTES_OF_ALL);
            let [stride, rows, from, to] =
                [Field::Stride, Field::Count, Field::Start, Field::End].map(|field| word(table, field.offset()).get());
            let entries = code.cell(code.pointer(), code.offset(table, code.i64(Field::Entries.offset()))).get();
            code.for_each(code.i64(0), rows, |row| {
                let row = code.cell(code.pointer(), code.offset(entries, code.mul(row, stride))).get();
                let row = code.cast(Opcode::LLVMPtrToInt, row, code.int(64));
                let (row_start, row_end) = (code.add(row, from), code.add(row, to));
                let (is_below, is_above) =
                    (code.compare(LLVMIntULE, row_end, start), code.compare(LLVMIntUGE, row_start, end));
                let is_nearer = code.and(is_below, code.compare(LLVMIntUGT, row_end, below.get()));
                below.set(code.select(is_nearer, row_end, below.get()));
                let is_nearer = code.and(is_above, code.compare(LLVMIntULT, row_start, above.get()));
                above.set(code.select(is_nearer, row_start, above.get()));
                hits.set(code.or(hits.get(), code.is_zero(code.or(is_below, is_above))));
            });
        });
        code.when(code.or(hits.get(), code.less(fuel.get(), code.i64(0))), || {
            active.set(code.i64(0));
            code.store_release(code.int(32).constant(1), spoiled, Touch { align: 4, scopes: None });
        });
        low.set(below.get());
        high.set(above.get());
        code.finish(None);
    })
}
