//! Lets an elimination skip its update, and brings each column up to date just before it is the pivot's.
//!
//! Where `s` is the largest power of two that divides `p`, the pivots `p - s..p` are applied to the columns
//! `p..p + s`. That is the order of a recursive factorization, so most of the work is in a few large products:
//!
//! ```text
//! p = 1: pivot 0 to column 1      p = 2: 0..2 to 2..4      p = 3: 2 to 3      p = 4: 0..4 to 4..8
//! ```
//!
//! Wherever the nest is left, the columns after the pivot's get all that they have missed.

use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, FunctionValue, IntValue, PointerValue};
use tessel_llvm::emit::Val;
use tessel_llvm::ir::{Block, Opcode, Value};
use tessel_llvm::{edit, effects};
use tessel_scop::Lifted;
use tessel_scop::bindings::{Deferred, Location, Source};

use super::{Built, Emitter, Request};
use crate::counters::Outcome;
use crate::routine::{self, Routine};

/// The arguments of the routine that come before the body's own.
const FIRST_COLUMN: u32 = 0;
const PIVOTS_DONE: u32 = 1;
const IS_LAST: u32 = 2;
const SIZES: [u32; 2] = [3, 4];
const STRIDES: [u32; 2] = [5, 6];
const OWN_ARGUMENTS: u32 = 7;

impl<'ctx> Emitter<'_, 'ctx> {
    /// Emits the guard, and edits the nest.
    pub(super) fn defer_updates(
        &mut self,
        lifted: &Lifted,
        deferred: &Deferred,
        body: FunctionValue<'ctx>,
        request: &Request<'_, 'ctx>,
    ) -> Built<()> {
        let active = self.frame_slot(self.context.bool_type().into(), "tessel.active")?;
        self.builder.build_store(active, self.truth(false))?;
        self.stages(lifted, request)?;
        let mut arguments = Vec::new();
        for symbol in deferred.size.into_iter().chain(deferred.strides) {
            arguments.push(self.symbol(symbol)?.into());
        }
        arguments.extend(self.numbers_for_body(lifted)?);
        let Location::Memory(matrix) = &lifted.bindings.arrays[0] else { unreachable!("the matrix is in memory") };
        arguments.push(self.address(matrix)?.into());
        self.settle(Outcome::Parameters)?;
        self.count(Outcome::Fast);
        self.builder.build_store(active, self.truth(true))?;
        let slots = self.keep_in_frame(arguments)?;
        self.builder.build_unconditional_branch(self.fallback)?;

        let types = [self.context.i64_type().into(), self.context.i64_type().into(), self.context.bool_type().into()];
        let types: Vec<BasicMetadataTypeEnum> =
            types.into_iter().chain(slots.iter().map(|slot| slot.1.get_type().into())).collect();
        let name = format!("{}.tessel.update", self.host.get_name().to_string_lossy());
        let update = crate::functions::add(self.host, &name, self.context.void_type().fn_type(&types, false));
        let spare = request.spare.expect("an update has a body that needs no memory");
        routine::define(update, |code| write_update(code, lifted, deferred, [body, spare]));

        let pivot = self.add_counter(&lifted.bindings.loops[0])?;
        self.skip(deferred, active)?;
        let call = Call { update, active, slots, pivot };
        for &(from, to, is_after_update) in &deferred.exits {
            let edge = edit::split_predecessors(to, &[from]);
            self.update_before(edge.terminator(), &call, Some(is_after_update))?;
        }
        let first = lifted.bindings.entry.instructions().find(|value| !value.is(Opcode::Phi));
        self.update_before(first.expect("a finished block"), &call, None)
    }

    fn skip(&mut self, Deferred { kernel, .. }: &Deferred, active: PointerValue<'ctx>) -> Built<()> {
        let before = edit::split_predecessors(kernel.header, &kernel.entering);
        let original = edit::split_predecessors(kernel.header, &[before]).as_basic();
        let test = self.block("tessel.deferred");
        self.builder.position_at_end(test);
        let is_active = self.builder.build_load(self.context.bool_type(), active, "")?.into_int_value();
        self.builder.build_conditional_branch(is_active, kernel.exit.as_basic(), original)?;
        edit::redirect(before, Block::of(test));
        let result = |(target, source): &(_, Source)| match *source {
            Source::Invariant(value) => (*target, value),
            _ => unreachable!("the update hands nothing on"),
        };
        super::ahead::hand_over(&kernel.results.iter().map(result).collect::<Vec<_>>(), test);
        Ok(())
    }

    /// At the start of an iteration, or else on a way out, which comes after the iteration's update or before it.
    fn update_before(&mut self, instruction: Value, call: &Call<'ctx>, exit: Option<bool>) -> Built<()> {
        let before = instruction.block().expect("an instruction");
        let after = effects::split_before(instruction).as_basic();
        let [test, update] = ["tessel.deferred", "tessel.update"].map(|name| self.block(name));
        self.builder.position_at_end(test);
        let is_active = self.builder.build_load(self.context.bool_type(), call.active, "")?.into_int_value();
        self.builder.build_conditional_branch(is_active, update, after)?;
        self.builder.position_at_end(update);
        let plus = |one: bool| self.builder.build_int_add(call.pivot, self.number(one.into()), "");
        let mut arguments: Vec<BasicMetadataValueEnum> =
            vec![plus(exit.is_some())?.into(), plus(exit == Some(true))?.into(), self.truth(exit.is_some()).into()];
        for &(slot, value) in &call.slots {
            arguments.push(self.builder.build_load(value.get_type(), slot, "")?.into());
        }
        self.call(call.update, &arguments)?;
        self.builder.build_unconditional_branch(after)?;
        edit::redirect(before, Block::of(test));
        Ok(())
    }
}

struct Call<'ctx> {
    update: FunctionValue<'ctx>,
    active: PointerValue<'ctx>,
    slots: Vec<(PointerValue<'ctx>, BasicValueEnum<'ctx>)>,
    pivot: IntValue<'ctx>,
}

/// Brings the block of columns that starts at the first argument up to the pivots that are done, and at the end all
/// later blocks too. The second body runs where the first has no memory.
fn write_update(code: &Routine, lifted: &Lifted, deferred: &Deferred, [body, spare]: [FunctionValue; 2]) {
    let ([rows, columns], [down, right]) = (SIZES.map(|at| code.argument(at)), STRIDES.map(|at| code.argument(at)));
    let (next, numbers) =
        (code.variable(code.argument(FIRST_COLUMN)), (lifted.scop.params.len() + lifted.scop.inputs.len()) as u32);
    let matrix = code.argument(OWN_ARGUMENTS + numbers);
    code.return_if(code.is_zero(next.get()), None);
    code.repeat_while(
        || code.less(next.get(), columns),
        || {
            let first_column = next.get();
            let step = code.and(first_column, code.sub(code.i64(0), first_column));
            let first_pivot = code.sub(first_column, step);
            let block = [
                code.sub(code.argument(PIVOTS_DONE), first_pivot),
                code.sub(rows, first_pivot),
                code.min(step, code.sub(columns, first_column)),
            ];
            let mut arguments: Vec<Val> = (0..numbers).map(|at| code.argument(OWN_ARGUMENTS + at)).collect();
            let starts = deferred.starts.into_iter().flatten().zip([first_pivot, first_column]);
            for (symbol, value) in
                deferred.block.into_iter().zip(block).chain(starts).filter(|own| own.0 < lifted.scop.params.len())
            {
                arguments[symbol] = value;
            }
            let row = code.offset(matrix, code.mul(first_pivot, down));
            let corner =
                |column| if deferred.starts.is_some() { row } else { code.offset(row, code.mul(column, right)) };
            arguments.extend([first_column, first_pivot].map(corner).into_iter().take(lifted.scop.arrays.len()));
            code.when(code.and(code.less(code.i64(0), block[0]), code.less(code.i64(1), block[1])), || {
                code.when(code.is_zero(code.call(body, &arguments)), || _ = code.call(spare, &arguments));
            });
            next.set(code.select(code.argument(IS_LAST), code.add(first_column, step), columns));
        },
    );
    code.finish(None);
}
