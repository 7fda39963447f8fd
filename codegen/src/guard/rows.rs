//! The inspectors of tables of rows. They take time in the number of rows, not in the number of cells.

use inkwell::AddressSpace;
use inkwell::IntPredicate::{EQ, SGT, SLE, SLT};
use inkwell::module::Linkage;
use inkwell::types::{BasicType, BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
use tessel_llvm::ir::{self, Block, Value};
use tessel_llvm::{edit, plugin};
use tessel_model::arith::Int;
use tessel_scop::DONE_HINT;
use tessel_scop::guard::{Range, Rows, Uniform};

use super::{Built, Emitter};
use crate::counters::Outcome;

/// A range in the sorted list is three 64-bit numbers: its start, its end, and whether it is written.
const FIELDS: i64 = 3;

type Numbers<'ctx, const N: usize> = [IntValue<'ctx>; N];

impl<'ctx> Emitter<'_, 'ctx> {
    /// A loop over `first..=last` that carries some numbers.
    fn fold<const N: usize>(
        &mut self,
        [first, last]: Numbers<'ctx, 2>,
        start: Numbers<'ctx, N>,
        step: impl FnOnce(&Self, IntValue<'ctx>, Numbers<'ctx, N>) -> Built<Numbers<'ctx, N>>,
    ) -> Built<Numbers<'ctx, N>> {
        let before = self.here();
        let [header, body, after] = ["tessel.rows", "tessel.row", "tessel.guard"].map(|name| self.block(name));
        self.builder.build_unconditional_branch(header)?;
        self.builder.position_at_end(header);
        let start: Vec<_> = [first].into_iter().chain(start).collect();
        let phis = start.iter().map(|value| self.builder.build_phi(value.get_type(), "")).collect::<Built<Vec<_>>>()?;
        let at = |index: usize| phis[index].as_basic_value().into_int_value();
        let carried = std::array::from_fn(|index| at(index + 1));
        self.builder.build_conditional_branch(self.compare(SLE, at(0), last)?, body, after)?;

        self.builder.position_at_end(body);
        let next =
            [self.builder.build_int_add(at(0), self.number(1), "")?].into_iter().chain(step(self, at(0), carried)?);
        phis.iter()
            .zip(start)
            .zip(next)
            .for_each(|((phi, start), next)| phi.add_incoming(&[(&start, before), (&next, body)]));
        self.builder.build_unconditional_branch(header)?;
        for hint in [DONE_HINT, "llvm.loop.disable_nonforced"] {
            edit::add_loop_hint(&[Block::of(body)], hint);
        }
        self.builder.position_at_end(after);
        Ok(carried)
    }

    fn pointer_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    fn row_ends(&mut self, rows: &Rows) -> Built<Numbers<'ctx, 2>> {
        Ok([self.int(&rows.first)?, self.int(&rows.last)?])
    }

    /// A field of an entry of a table, as a number.
    fn entry(
        &self,
        ty: BasicTypeEnum<'ctx>,
        field: PointerValue<'ctx>,
        rows: &Rows,
        row: IntValue<'ctx>,
    ) -> Built<IntValue<'ctx>> {
        let at = self.offset(field, self.builder.build_int_mul(row, self.number(rows.stride), "")?)?;
        self.as_number(Value::of(self.builder.build_load(ty, at, "")?), true)
    }

    pub(super) fn inspect_uniform(&mut self, uniform: &Uniform) -> Built<()> {
        let ends = self.row_ends(&uniform.rows)?;
        let fields = uniform.fields.iter().map(|field| self.address(field)).collect::<Built<Vec<_>>>()?;
        let ty = if fields.len() == 1 { uniform.value.as_basic().get_type() } else { self.pointer_type().into() };
        self.settle(Outcome::Rows)?;
        let [least, most] =
            self.fold(ends, [self.number(i64::MAX), self.number(i64::MIN)], |this, row, [least, most]| {
                let load = |at: usize| this.entry(ty, fields[at], &uniform.rows, row);
                let value =
                    if fields.len() == 1 { load(0)? } else { this.builder.build_int_sub(load(0)?, load(1)?, "")? };
                Ok([this.extreme(SLT, value, least)?, this.extreme(SGT, value, most)?])
            })?;
        let known = match self.symbols.get(&uniform.symbol) {
            Some(&known) => known,
            None => self.define(uniform.symbol, least)?,
        };
        let same = self.builder.build_and(self.compare(SLE, known, least)?, self.compare(SLE, most, known)?, "")?;
        self.require(same, Outcome::Rows, "all rows have the same length".into())
    }

    /// Lists all ranges and rows, sorts them by their starts, and tests that none meets a written one.
    pub(super) fn require_disjoint_rows(&mut self, ranges: &[Range]) -> Built<()> {
        let count_of = |rows: &Rows| Int::maximum([rows.last.clone() - &rows.first + 1, 0.into()]);
        let count: Int = ranges.iter().map(|range| range.rows.as_ref().map_or(1.into(), count_of)).sum();
        let (bytes, last, count) =
            (self.int(&(count.clone() * (8 * FIELDS)))?, self.int(&(count.clone() - 1))?, self.int(&count)?);
        self.provisos.push(self.compare(SLE, bytes, self.number(i32::MAX.into()))?);
        let plain =
            ranges.iter().filter(|range| range.rows.is_none()).map(|range| Ok((self.ends(range)?, range.written)));
        let plain = plain.collect::<Built<Vec<_>>>()?;
        let mut tables = Vec::new();
        for (range, rows) in ranges.iter().filter_map(|range| Some((range, range.rows.as_ref()?))) {
            let span = [self.int(&range.start)?, self.int(&range.end)?];
            tables.push((self.address(&range.base)?, rows, self.row_ends(rows)?, span, range.written));
        }
        self.settle(Outcome::Rows)?;

        let errno = self
            .call_libc(crate::libc::errno_getter(self.host), Some(self.pointer_type().into()), &[])?
            .as_basic()
            .into_pointer_value();
        let saved = self.builder.build_load(self.context.i32_type(), errno, "")?;
        make_volatile(Value::of(saved));
        let list = self
            .call_libc("malloc", Some(self.pointer_type().into()), &[self.as_size(bytes)?])?
            .as_basic()
            .into_pointer_value();
        make_volatile(Value::of(self.builder.build_store(errno, saved)?));
        self.require(
            self.builder.build_is_not_null(list, "")?,
            Outcome::Memory,
            "there is memory to sort the rows".into(),
        )?;

        let mut filled = self.number(0);
        for (ends, written) in plain {
            filled = self.append(list, filled, ends, written)?;
        }
        for (table, rows, ends, span, written) in tables {
            [filled] = self.fold(ends, [filled], |this, row, [filled]| {
                let pointer = this.entry(this.pointer_type().into(), table, rows, row)?;
                let [start, end] = span.map(|bytes| this.builder.build_int_add(pointer, bytes, ""));
                Ok([this.append(list, filled, [start?, end?], written)?])
            })?;
        }
        let order = self.start_order()?.as_global_value().as_pointer_value();
        self.call_libc(
            "qsort",
            None,
            &[list.into(), self.as_size(count)?, self.as_size(self.number(8 * FIELDS))?, order.into()],
        )?;
        let apart = self.sweep(list, last)?;
        self.call_libc("free", None, &[list.into()])?;
        make_volatile(Value::of(self.builder.build_store(errno, saved)?));
        self.require(apart, Outcome::Rows, "no row that is written overlaps anything".into())
    }

    fn field(&self, list: PointerValue<'ctx>, index: IntValue<'ctx>, field: i64) -> Built<PointerValue<'ctx>> {
        let entry = self.offset(list, self.builder.build_int_mul(index, self.number(8 * FIELDS), "")?)?;
        self.offset(entry, self.number(8 * field))
    }

    fn append(
        &self,
        list: PointerValue<'ctx>,
        index: IntValue<'ctx>,
        [start, end]: Numbers<'ctx, 2>,
        written: bool,
    ) -> Built<IntValue<'ctx>> {
        for (value, field) in [start, end, self.number(written.into())].into_iter().zip(0..) {
            self.builder.build_store(self.field(list, index, field)?, value)?;
        }
        self.builder.build_int_add(index, self.number(1), "")
    }

    /// Whether each sorted range starts after the ends of the earlier ones that it must not meet.
    fn sweep(&mut self, list: PointerValue<'ctx>, last: IntValue<'ctx>) -> Built<IntValue<'ctx>> {
        let start = [self.truth(true), self.number(i64::MIN), self.number(i64::MIN)];
        let [apart, ..] = self.fold([self.number(0), last], start, |this, index, [apart, any_end, written_end]| {
            let load = |field| {
                Built::Ok(
                    this.builder.build_load(index.get_type(), this.field(list, index, field)?, "")?.into_int_value(),
                )
            };
            let (start, end, is_read) = (load(0)?, load(1)?, this.compare(EQ, load(2)?, this.number(0))?);
            let is_clear = this.compare(SLE, this.select(is_read, written_end, any_end)?, start)?;
            let written_end = this.select(is_read, written_end, this.extreme(SGT, end, written_end)?)?;
            Ok([this.builder.build_and(apart, is_clear, "")?, this.extreme(SGT, end, any_end)?, written_end])
        })?;
        Ok(apart)
    }

    /// The module's comparison function for `qsort`.
    fn start_order(&self) -> Built<FunctionValue<'ctx>> {
        const NAME: &str = "tessel.compare_starts";
        let (module, int) = (plugin::module_of(self.host), self.context.i32_type());
        if let Some(known) = module.get_function(NAME) {
            return Ok(known);
        }
        let function =
            module.add_function(NAME, int.fn_type(&[self.pointer_type().into(); 2], false), Some(Linkage::Internal));
        let builder = self.context.create_builder();
        builder.position_at_end(self.context.append_basic_block(function, ""));
        let starts = function
            .get_param_iter()
            .map(|range| builder.build_load(self.context.i64_type(), range.into_pointer_value(), ""));
        let starts = starts.map(|start| Ok(start?.into_int_value())).collect::<Built<Vec<_>>>()?;
        let flag =
            |test| builder.build_int_z_extend(builder.build_int_compare(test, starts[0], starts[1], "")?, int, "");
        builder.build_return(Some(&builder.build_int_sub(flag(SGT)?, flag(SLT)?, "")?))?;
        Ok(function)
    }

    fn as_size(&self, value: IntValue<'ctx>) -> Built<BasicValueEnum<'ctx>> {
        let size = if ir::pointer_bits(self.host) == 64 { self.context.i64_type() } else { self.context.i32_type() };
        Ok(self.builder.build_int_truncate_or_bit_cast(value, size, "")?.into())
    }

    fn call_libc(
        &self,
        name: &str,
        result: Option<BasicTypeEnum<'ctx>>,
        arguments: &[BasicValueEnum<'ctx>],
    ) -> Built<Value> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.get_type().into()).collect();
        let signature =
            result.map_or_else(|| self.context.void_type().fn_type(&types, false), |ty| ty.fn_type(&types, false));
        let module = plugin::module_of(self.host);
        let callee = module.get_function(name).unwrap_or_else(|| module.add_function(name, signature, None));
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        self.builder
            .build_indirect_call(signature, callee.as_global_value().as_pointer_value(), &arguments, "")
            .map(Value::of)
    }
}

/// For `errno`: LLVM assumes that `malloc` and `free` leave it alone.
fn make_volatile(access: Value) {
    access.as_instruction().and_then(|access| access.set_volatile(true).ok()).expect("a load or a store");
}
