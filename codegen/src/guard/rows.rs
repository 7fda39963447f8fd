//! The guard's stages for tables of rows. They take time in the number of rows, not in the number of cells.

use inkwell::AddressSpace;
use inkwell::IntPredicate::{SGT, SLE, SLT, ULE};
use inkwell::types::{BasicTypeEnum, PointerType};
use inkwell::values::{BasicValueEnum, IntValue, PointerValue};
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Value};
use tessel_model::arith::{Cond, Int};
use tessel_scop::guard::{Range, Rows, Uniform};
use tessel_scop::{DONE_HINT, Lifted};

use super::inspector::{self, Field};
use super::{Built, Emitter};
use crate::counters::Outcome;

/// The bytes that a row needs for its inspection to cost far less than the nests gain on it.
#[derive(Clone, Copy)]
struct LeastRow {
    in_two_loops: i64,
    in_more_loops: i64,
}

/// For rows whose addresses rise or fall with their index, and for rows that have to be sorted.
const TO_INSPECT: LeastRow = LeastRow { in_two_loops: 256, in_more_loops: 64 };
const TO_SORT: LeastRow = LeastRow { in_two_loops: 1024, in_more_loops: 256 };

type Numbers<'ctx, const N: usize> = [IntValue<'ctx>; N];

/// Where the tables of a SCoP, if it has any, are worth inspecting.
pub(super) fn worth_inspecting(lifted: &Lifted) -> Cond {
    has_long_rows(lifted, TO_INSPECT)
}

pub(super) fn worth_sorting(lifted: &Lifted) -> Cond {
    has_long_rows(lifted, TO_SORT)
}

fn has_long_rows(lifted: &Lifted, least: LeastRow) -> Cond {
    let tables = lifted.guard.ranges.iter().filter(|range| range.rows.is_some());
    let lengths: Vec<_> = tables.map(|range| range.end.clone() - &range.start).collect();
    if lengths.is_empty() {
        return Cond::TRUE;
    }
    let is_deep = lifted.scop.statements.iter().any(|statement| statement.depth() > 2);
    Int::maximum(lengths).at_least(if is_deep { least.in_more_loops } else { least.in_two_loops })
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// A loop over `first..=last` that carries some numbers.
    pub(super) fn fold<const N: usize>(
        &mut self,
        [first, last]: Numbers<'ctx, 2>,
        start: Numbers<'ctx, N>,
        step: impl FnOnce(&mut Self, IntValue<'ctx>, Numbers<'ctx, N>) -> Built<Numbers<'ctx, N>>,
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
        let counter = self.builder.build_int_add(at(0), self.number(1), "")?;
        let next = [counter].into_iter().chain(step(self, at(0), carried)?);
        let latch = self.here();
        phis.iter()
            .zip(start)
            .zip(next)
            .for_each(|((phi, start), next)| phi.add_incoming(&[(&start, before), (&next, latch)]));
        self.builder.build_unconditional_branch(header)?;
        for hint in [DONE_HINT, "llvm.loop.disable_nonforced"] {
            edit::add_loop_hint(&[Block::of(latch)], hint);
        }
        self.builder.position_at_end(after);
        Ok(carried)
    }

    pub(super) fn pointer_type(&self) -> PointerType<'ctx> {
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

    /// Tests that the rows of a table miss some plain ranges. It ends at the first row that does not, since that row
    /// may hold what says how many more there are.
    pub(super) fn require_rows_miss(&mut self, table: &Range, rows: &Rows, others: &[Range]) -> Built<()> {
        let (entries, ends) = (self.address(&table.base)?, self.row_ends(rows)?);
        let span = [self.int(&table.start)?, self.int(&table.end)?];
        let others = others.iter().map(|range| self.ends(range)).collect::<Built<Vec<_>>>()?;
        self.settle(Outcome::Rows)?;
        let [] = self.fold(ends, [], |this, row, []| {
            let pointer = this.entry(this.pointer_type().into(), entries, rows, row)?;
            let [start, end] = span.map(|bytes| this.builder.build_int_add(pointer, bytes, ""));
            let own = [start?, end?];
            let misses_all = others.iter().try_fold(this.truth(true), |all, &other| {
                this.builder.build_and(this.are_apart(own, other)?, all, "")
            })?;
            this.require(misses_all, Outcome::Rows, format!("no row of {} overlaps what the nest loads", table.name))?;
            Ok([])
        })?;
        Ok(())
    }

    /// Tests that no row meets a written range or row, and no written row meets anything.
    ///
    /// The rows are sorted where `may_sort` holds and they have to be.
    pub(super) fn require_disjoint_rows(&mut self, ranges: &[Range], may_sort: &Cond) -> Built<()> {
        let list = self.describe_all(ranges)?;
        let may_sort = self.cond(may_sort)?;
        self.settle(Outcome::Rows)?;
        let arguments = [list.into(), self.number(ranges.len() as i64).into(), may_sort.into()];
        let apart = self.call(inspector::rows_are_apart(self.host, self.platform.scratch), &arguments)?;
        let apart = Value::of(apart).as_basic().into_int_value();
        self.require(apart, Outcome::Rows, "no row that is written overlaps anything".into())
    }

    pub(super) fn describe_all(&mut self, ranges: &[Range]) -> Built<PointerValue<'ctx>> {
        let list = self.frame_slot(
            self.context.i64_type().array_type((ranges.len() * Field::COUNT) as u32).into(),
            "tessel.tables",
        )?;
        for (index, range) in ranges.iter().enumerate() {
            self.describe(range, self.offset(list, self.number(index as i64 * Field::BYTES_OF_ALL))?)?;
        }
        Ok(list)
    }

    /// Fills in the inspector's description of a range. One without rows is a table of one entry.
    fn describe(&mut self, range: &Range, description: PointerValue<'ctx>) -> Built<()> {
        let base = self.address(&range.base)?;
        let (start, end) = (self.int(&range.start)?, self.int(&range.end)?);
        for offset in [start, end] {
            let shifted = self.builder.build_int_add(offset, self.number(inspector::MOST_OFFSET), "")?;
            self.provisos.push(self.compare(ULE, shifted, self.number(2 * inspector::MOST_OFFSET))?);
        }
        let (entries, stride, count) = match &range.rows {
            Some(rows) => {
                let first = self.int(&(rows.first.clone() * rows.stride))?;
                (self.offset(base, first)?, rows.stride, self.int(&(rows.last.clone() - &rows.first + 1))?)
            }
            None => (self.offset(description, self.number(Field::OnlyEntry.offset()))?, 0, self.number(1)),
        };
        let fields: [(Field, BasicValueEnum); 7] = [
            (Field::Entries, entries.into()),
            (Field::Stride, self.number(stride).into()),
            (Field::Count, count.into()),
            (Field::Start, start.into()),
            (Field::End, end.into()),
            (Field::IsWritten, self.number(range.written.into()).into()),
            (Field::OnlyEntry, base.into()),
        ];
        for (field, value) in fields {
            self.builder.build_store(self.offset(description, self.number(field.offset()))?, value)?;
        }
        Ok(())
    }
}
