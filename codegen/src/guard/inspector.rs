//! `tessel.rows_are_apart`: whether the rows of some tables overlap, found at run time.
//!
//! All rows of one table have the same length. One pass over a table finds its *hull*, from its lowest byte to its
//! highest, and its least *step*, from one row's address to the next. Then the cheapest test that fits decides:
//!
//! | The rows | Test | Time |
//! |---|---|---|
//! | of one table rise or fall | The least step is at least a row's length | none |
//! | of two tables are in separate blocks | The hulls are apart | none |
//! | of two tables alternate, as from one loop of `malloc`s | One walk along both | rows |
//! | are in no order, as after pivoting | The same tests, on a sorted copy in scratch memory | a sort |

use inkwell::AddressSpace;
use inkwell::values::FunctionValue;
use tessel_llvm::emit::{Opcode, Val};

use crate::routine::{self, Cell, Routine};
use crate::scratch::{STACK_BYTES, Source};

/// No row starts or ends further from its pointer. With [`ADDRESS_BITS`], no sum overflows.
pub(super) const MOST_OFFSET: i64 = 1 << 60;
/// The bits above may hold a tag, and do not tell one place from another.
const ADDRESS_BITS: u32 = 56;
/// The bytes between the entries of a sorted copy.
const WORD: i64 = 8;

/// The description of a table: a word for each of these. The guard fills in all up to `OnlyEntry`.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// The address of the first row's pointer, the bytes to the next, and their number.
    Entries,
    Stride,
    Count,
    /// The bytes `Start..End` from each pointer are the row.
    Start,
    End,
    IsWritten,
    /// What `Entries` points to for a plain range. Its `Stride` is 0.
    OnlyEntry,
    /// The hull is `Low..High`.
    Low,
    High,
    /// It is negative if the rows are in no order.
    LeastStep,
    NeedsSorting,
}

impl Field {
    pub const COUNT: usize = Self::NeedsSorting as usize + 1;
    pub const BYTES_OF_ALL: i64 = Self::COUNT as i64 * WORD;

    pub fn offset(self) -> i64 {
        self as i64 * WORD
    }
}

/// `i1 (ptr descriptions, i64 count, i1 may sort)`. It may say no when in doubt. Two plain ranges are not compared.
pub(super) fn rows_are_apart(host: FunctionValue, scratch: Source) -> FunctionValue {
    let context = host.get_type().get_context();
    let parameters =
        [context.ptr_type(AddressSpace::default()).into(), context.i64_type().into(), context.bool_type().into()];
    let name = format!("tessel.rows_are_apart{}", if matches!(scratch, Source::Mapped(_)) { "" } else { ".reserved" });
    routine::shared(host, &name, context.bool_type().fn_type(&parameters, false), |code| {
        let (tables, may_sort) = (Tables { code, list: code.argument(0), count: code.argument(1) }, code.argument(2));
        let no = Some(code.truth(false));
        let is_any_unordered = code.variable(code.truth(false));
        tables.for_each(|table| {
            table.survey();
            is_any_unordered.set(code.or(is_any_unordered.get(), table.is_unordered()));
        });

        let copies = code.variable(code.pointer().zero());
        code.when(is_any_unordered.get(), || {
            let entries = tables.choose_for_sorting();
            code.when(code.is_set(entries), || {
                code.return_if(code.is_zero(may_sort), no);
                copies.set(scratch.take(code, host, code.mul(entries, code.i64(WORD)), STACK_BYTES));
                code.return_if(code.is_zero(copies.get()), no);
                tables.sort_into(copies.get());
            });
        });

        let are_apart = code.variable(code.truth(true));
        tables.for_each_rivalry(|written, other| {
            let is_same = code.equal(written.description, other.description);
            code.when(code.and(is_same, written.overlaps_itself()), || are_apart.set(code.truth(false)));
            code.when(code.is_zero(is_same), || {
                code.when(written.meets(other), || are_apart.set(code.truth(false)));
            });
        });
        code.when(code.is_set(copies.get()), || scratch.give(code, host, copies.get()));
        code.finish(Some(are_apart.get()));
    })
}

#[derive(Clone, Copy)]
struct Tables<'a, 'ctx> {
    code: &'a Routine<'ctx>,
    list: Val,
    count: Val,
}

#[derive(Clone, Copy)]
struct Table<'a, 'ctx> {
    code: &'a Routine<'ctx>,
    description: Val,
}

impl<'a, 'ctx> Tables<'a, 'ctx> {
    fn for_each(self, visit: impl FnOnce(Table<'a, 'ctx>)) {
        let code = self.code;
        code.for_each(code.i64(0), self.count, |index| {
            visit(Table { code, description: code.element(self.list, index, Field::BYTES_OF_ALL) });
        });
    }

    /// Each written table with each table whose hull meets its own. That includes itself, unless it is empty.
    fn for_each_rivalry(self, visit: impl FnOnce(Table<'a, 'ctx>, Table<'a, 'ctx>)) {
        let code = self.code;
        self.for_each(|written| {
            code.when(code.is_set(written.get(Field::IsWritten)), || {
                self.for_each(|other| {
                    let has_rows = code.is_set(code.or(written.get(Field::Stride), other.get(Field::Stride)));
                    let low = code.max(written.get(Field::Low), other.get(Field::Low));
                    let high = code.min(written.get(Field::High), other.get(Field::High));
                    code.when(code.and(has_rows, code.less(low, high)), || visit(written, other));
                });
            });
        });
    }

    /// Marks the tables that are in no order and have a rival, and gives the number of their entries.
    fn choose_for_sorting(self) -> Val {
        let code = self.code;
        let entries = code.variable(code.i64(0));
        self.for_each_rivalry(|written, other| {
            for table in [written, other] {
                code.when(code.and(table.is_unordered(), code.is_zero(table.get(Field::NeedsSorting))), || {
                    table.field(Field::NeedsSorting).set(code.i64(1));
                    entries.add(table.get(Field::Count));
                });
            }
        });
        entries.get()
    }

    fn sort_into(self, copies: Val) {
        let code = self.code;
        let next = code.variable(copies);
        self.for_each(|table| {
            code.when(code.is_set(table.get(Field::NeedsSorting)), || {
                let (copy, count) = (next.get(), table.get(Field::Count));
                next.set(code.element(copy, count, WORD));
                table.move_to(copy);
                sort(code, copy, count);
                table.survey();
            });
        });
    }
}

impl<'a, 'ctx> Table<'a, 'ctx> {
    fn field(self, field: Field) -> Cell<'a, 'ctx> {
        let code = self.code;
        let ty = if matches!(field, Field::Entries) { code.pointer() } else { code.int(64) };
        code.cell(ty, code.offset(self.description, code.i64(field.offset())))
    }

    fn get(self, field: Field) -> Val {
        self.field(field).get()
    }

    fn is_unordered(self) -> Val {
        self.code.less(self.get(Field::LeastStep), self.code.i64(0))
    }

    fn overlaps_itself(self) -> Val {
        self.code.less(self.get(Field::LeastStep), self.code.sub(self.get(Field::End), self.get(Field::Start)))
    }

    /// Finds the hull and the least step. A table whose rows fall is turned round, so that they rise.
    fn survey(self) {
        let code = self.code;
        let [entries, stride, count, start, end] =
            [Field::Entries, Field::Stride, Field::Count, Field::Start, Field::End].map(|field| self.get(field));
        self.field(Field::Low).set(code.i64(0));
        self.field(Field::High).set(code.i64(0));
        self.field(Field::LeastStep).set(code.i64(0));
        self.field(Field::NeedsSorting).set(code.i64(0));
        code.when(code.and(code.less(code.i64(0), count), code.less(start, end)), || {
            let last_entry = code.offset(entries, code.mul(code.sub(count, code.i64(1)), stride));
            let (first, last) = (address_in(code, entries), address_in(code, last_entry));
            let falls = code.less(last, first);
            let entry = code.variable(code.select(falls, last_entry, entries));
            let stride = code.select(falls, code.sub(code.i64(0), stride), stride);
            self.field(Field::Entries).set(entry.get());
            self.field(Field::Stride).set(stride);

            let (lowest, highest) = (code.variable(code.min(first, last)), code.variable(code.max(first, last)));
            let (previous, least_step) = (code.variable(lowest.get()), code.variable(code.i64(i64::MAX)));
            code.for_each(code.i64(1), count, |_| {
                entry.set(code.offset(entry.get(), stride));
                let address = address_in(code, entry.get());
                least_step.set(code.min(least_step.get(), code.sub(address, previous.get())));
                lowest.set(code.min(lowest.get(), address));
                highest.set(code.max(highest.get(), address));
                previous.set(address);
            });
            self.field(Field::Low).set(code.add(lowest.get(), start));
            self.field(Field::High).set(code.add(highest.get(), end));
            self.field(Field::LeastStep).set(least_step.get());
        });
    }

    /// Copies the entries, and describes the copy from now on.
    fn move_to(self, copy: Val) {
        let code = self.code;
        let [entries, stride, count] = [Field::Entries, Field::Stride, Field::Count].map(|field| self.get(field));
        code.for_each(code.i64(0), count, |index| {
            set_address_in(
                code,
                code.element(copy, index, WORD),
                address_in(code, code.offset(entries, code.mul(index, stride))),
            );
        });
        self.field(Field::Entries).set(copy);
        self.field(Field::Stride).set(code.i64(WORD));
    }

    /// Whether a row of this table overlaps one of another. The rows of both rise, and neither is empty.
    ///
    /// Of the two rows in hand, one that ends before the other starts can meet no later row either, and is passed.
    fn meets(self, other: Self) -> Val {
        let code = self.code;
        let tables = [self, other];
        let entries = tables.map(|table| code.variable(table.get(Field::Entries)));
        let left = tables.map(|table| code.variable(table.get(Field::Count)));
        let [strides, starts, ends] =
            [Field::Stride, Field::Start, Field::End].map(|field| tables.map(|table| table.get(field)));
        // This table's row lies ahead of the other's if its address is at least this much greater, and so on.
        let (ahead, behind) = (code.sub(ends[1], starts[0]), code.sub(starts[1], ends[0]));

        let [compare, not_behind, overlap, done] =
            [c"compare", c"not_behind", c"overlap", c"done"].map(|name| code.label(name));
        let pass = [c"pass_own", c"pass_other"].map(|name| code.label(name));
        let has_met = code.variable(code.truth(false));
        code.jump(compare);
        code.enter(compare);
        let distance = code.sub(address_in(code, entries[0].get()), address_in(code, entries[1].get()));
        code.branch(code.at_most(distance, behind), pass[0], not_behind);
        code.enter(not_behind);
        code.branch(code.at_most(ahead, distance), pass[1], overlap);
        for side in 0..2 {
            code.enter(pass[side]);
            entries[side].set(code.offset(entries[side].get(), strides[side]));
            left[side].add(code.i64(-1));
            code.branch(code.is_zero(left[side].get()), done, compare);
        }
        code.enter(overlap);
        has_met.set(code.truth(true));
        code.jump(done);
        code.enter(done);
        has_met.get()
    }
}

/// The pointer in an entry, as a number. It is frozen, since the nest might never look at that entry.
fn address_in(code: &Routine, entry: Val) -> Val {
    let pointer = code.freeze(code.cell(code.pointer(), entry).get());
    code.and(code.cast(Opcode::LLVMPtrToInt, pointer, code.int(64)), code.i64((1 << ADDRESS_BITS) - 1))
}

fn set_address_in(code: &Routine, entry: Val, address: Val) {
    code.cell(code.pointer(), entry).set(code.cast(Opcode::LLVMIntToPtr, address, code.pointer()));
}

/// Shell's sort, which needs neither recursion nor more memory, and is quick where few rows are out of place.
fn sort(code: &Routine, entries: Val, count: Val) {
    let entry = |index: Val| code.element(entries, index, WORD);
    let gap = code.variable(count);
    code.repeat_while(
        || code.less(code.i64(1), gap.get()),
        || {
            // Each gap is odd and about 5/16 of the last, and so the last of all is 1.
            let smaller = code.binary(Opcode::LLVMLShr, code.mul(gap.get(), code.i64(5)), code.i64(4));
            gap.set(code.or(smaller, code.i64(1)));
            code.for_each(gap.get(), count, |index| {
                let (address, hole) = (address_in(code, entry(index)), code.variable(index));
                let below = || code.sub(hole.get(), gap.get());
                let must_move = || {
                    let must = code.variable(code.at_most(gap.get(), hole.get()));
                    code.when(must.get(), || must.set(code.less(address, address_in(code, entry(below())))));
                    must.get()
                };
                code.repeat_while(must_move, || {
                    set_address_in(code, entry(hole.get()), address_in(code, entry(below())));
                    hole.set(below());
                });
                set_address_in(code, entry(hole.get()), address);
            });
        },
    );
}
