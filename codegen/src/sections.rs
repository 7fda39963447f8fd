//! Fortran's assignments between two sections that may overlap, such as `q(1:2, :) = q(n - 1:n, :)`.
//!
//! flang leaves them to its run-time library, which copies the source element by element to the heap, and from there
//! to the target. The routine here takes the call's place and copies rows in place. That is right if the sections lie
//! apart, or if they have the same strides: the addresses then rise together, and the copy runs up or down as `memmove`
//! does. Everything else goes to the library as before.

use inkwell::values::FunctionValue;
use tessel_llvm::emit::Val;
use tessel_llvm::ir::{self, Block, Opcode, Value};

use crate::routine::{self, Routine};

const ASSIGN: &str = "_FortranAAssign";

/// The version of ISO_Fortran_binding.h that the offsets below are from, for pointers of 64 bits.
const VERSION: i64 = 20240719;
const ELEMENT_SIZE_AT: i64 = 8;
const VERSION_AT: i64 = 16;
const RANK_AT: i64 = 20;
const TYPE_AT: i64 = 21;
const FIRST_EXTENT_AT: i64 = 32;
const FIRST_STRIDE_AT: i64 = 40;
const DIMENSION_BYTES: i64 = 24;

/// The codes from 1 to this are those of integer, real, complex and logical types.
const LAST_NUMERIC_TYPE: i64 = 39;
const MOST_DIMENSIONS: i64 = 4;

/// A shorter row is copied in words, without a call.
const LONG_ROW: i64 = 64;
const WORD: i64 = 4;

/// The assignments of a function between two sections, whose descriptors it builds on its stack.
pub fn assignments(host: FunctionValue) -> Vec<Value> {
    let is_between_sections = |call: &Value| {
        call.is(Opcode::Call)
            && call.callee().is_some_and(|callee| callee.get_name().to_bytes() == ASSIGN.as_bytes())
            && call.operands().len() == 4
            && call.operands()[..2].iter().all(|descriptor| descriptor.is(Opcode::Alloca))
    };
    let is_declared = tessel_llvm::plugin::module_of(host).get_function(ASSIGN).is_some();
    let blocks = host.get_basic_block_iter().filter(|_| is_declared && ir::pointer_bits(host) == 64);
    blocks.flat_map(|block| Block::of(block).instructions()).filter(is_between_sections).collect()
}

/// Makes one of [`assignments`] call the routine.
pub fn replace(host: FunctionValue, call: Value) {
    let library = call.callee().expect("a direct call");
    let routine = routine::shared(host, "tessel.assign", library.get_type(), |ir| {
        let arguments = [0, 1, 2, 3].map(|index| ir.argument(index));
        let leave_unless = |holds: Val| {
            ir.when(ir.is_zero(holds), || {
                ir.call(library, &arguments);
                ir.return_if(ir.truth(true), None);
            })
        };
        leave_unless(are_alike(ir, arguments[0], arguments[1]));
        let [to, from] = [arguments[0], arguments[1]].map(|descriptor| Section::read(ir, descriptor));
        leave_unless(may_copy_in_place(ir, &to, &from));
        copy(ir, &to, &from);
        ir.finish(None);
    });
    let (instruction, callee_operand) = (call.as_instruction().expect("a call"), 4);
    instruction.set_operand(callee_operand, routine.as_global_value().as_pointer_value());
}

/// An integer of a descriptor, in 64 bits.
fn field(ir: &Routine, descriptor: Val, at: Val, bits: u32) -> Val {
    ir.resize(ir.cell(ir.int(bits), ir.offset(descriptor, at)).get(), ir.int(64))
}

fn all(ir: &Routine, tests: impl IntoIterator<Item = Val>) -> Val {
    tests.into_iter().fold(ir.truth(true), |all, test| ir.and(all, test))
}

/// Whether both are arrays of one numeric type and of one rank, in the layout that is known here.
fn are_alike(ir: &Routine, to: Val, from: Val) -> Val {
    let within = |at, bits, least, most| {
        let [own, other] = [to, from].map(|descriptor| field(ir, descriptor, ir.i64(at), bits));
        all(ir, [ir.equal(own, other), ir.at_most(ir.i64(least), own), ir.at_most(own, ir.i64(most))])
    };
    let version = within(VERSION_AT, 32, VERSION, VERSION);
    let (rank, ty) = (within(RANK_AT, 8, 1, MOST_DIMENSIONS), within(TYPE_AT, 8, 1, LAST_NUMERIC_TYPE));
    all(ir, [version, rank, ty, within(ELEMENT_SIZE_AT, 64, 1, i64::MAX)])
}

struct Section {
    base: Val,
    element: Val,
    /// Innermost first. Those beyond the rank have one element.
    dimensions: Vec<Dimension>,
    /// The bytes from the first element to the end of the last.
    span: Val,
    /// It has elements, and each stride is at least the span of the dimensions within it.
    rises: Val,
}

#[derive(Clone, Copy)]
struct Dimension {
    extent: Val,
    /// In bytes.
    stride: Val,
}

impl Section {
    fn read(ir: &Routine, descriptor: Val) -> Self {
        let base = ir.cell(ir.pointer(), descriptor).get();
        let element = field(ir, descriptor, ir.i64(ELEMENT_SIZE_AT), 64);
        let rank = field(ir, descriptor, ir.i64(RANK_AT), 8);
        let mut section = Self { base, element, dimensions: Vec::new(), span: element, rises: ir.is_set(base) };
        for index in 0..MOST_DIMENSIONS {
            let exists = ir.less(ir.i64(index), rank);
            let start = ir.select(exists, ir.i64(index * DIMENSION_BYTES), ir.i64(0));
            let [extent, stride] =
                [FIRST_EXTENT_AT, FIRST_STRIDE_AT].map(|at| field(ir, descriptor, ir.add(start, ir.i64(at)), 64));
            let extent = ir.select(exists, extent, ir.i64(1));
            let is_single = ir.equal(extent, ir.i64(1));
            let is_wide_enough = ir.or(is_single, ir.at_most(section.span, stride));
            section.rises = all(ir, [section.rises, ir.less(ir.i64(0), extent), is_wide_enough]);
            section.span = ir.add(section.span, ir.mul(ir.sub(extent, ir.i64(1)), stride));
            section.dimensions.push(Dimension { extent, stride: ir.select(is_single, ir.i64(0), stride) });
        }
        section
    }
}

fn may_copy_in_place(ir: &Routine, to: &Section, from: &Section) -> Val {
    let pairs = || to.dimensions.iter().zip(&from.dimensions);
    let conform = all(ir, pairs().map(|(a, b)| ir.equal(a.extent, b.extent)));
    let rise_together = all(ir, pairs().map(|(a, b)| ir.equal(a.stride, b.stride)));
    let ends_before = |a: &Section, b: &Section| ir.at_most(ir.offset(a.base, a.span), b.base);
    let lie_apart = ir.or(ends_before(to, from), ends_before(from, to));
    all(ir, [to.rises, from.rises, conform, ir.or(lie_apart, rise_together)])
}

/// One loop of the copy: its iterations, and the bytes between them in the target and in the source.
#[derive(Clone, Copy)]
struct Level {
    count: Val,
    steps: [Val; 2],
}

fn copy(ir: &Routine, to: &Section, from: &Section) {
    // A row takes in each next dimension that follows it without a gap, in both sections.
    let (mut row, mut levels) = (to.element, Vec::new());
    for (a, b) in to.dimensions.iter().zip(&from.dimensions) {
        let joins = ir.and(ir.equal(a.stride, row), ir.equal(b.stride, row));
        row = ir.select(joins, ir.mul(row, a.extent), row);
        levels.insert(0, Level { count: ir.select(joins, ir.i64(1), a.extent), steps: [a.stride, b.stride] });
    }
    let runs_down = ir.less(from.base, to.base);
    let is_in_words = ir.and(ir.less(row, ir.i64(LONG_ROW)), ir.is_zero(ir.and(row, ir.i64(WORD - 1))));
    ir.when(ir.is_zero(is_in_words), || {
        walk(ir, &levels, runs_down, [to.base, from.base], &|[to, from]| {
            ir.intrinsic("llvm.memmove", &[ir.pointer(), ir.pointer(), ir.int(64)], &[to, from, row, ir.truth(false)]);
        })
    });
    ir.when(is_in_words, || {
        let words = ir.binary(tessel_llvm::emit::Opcode::LLVMUDiv, row, ir.i64(WORD));
        let levels = [&levels[..], &[Level { count: words, steps: [ir.i64(WORD); 2] }]].concat();
        let unaligned = tessel_llvm::emit::Touch { align: 1, scopes: None };
        walk(ir, &levels, runs_down, [to.base, from.base], &|[to, from]| {
            ir.store(ir.load(ir.int(8 * WORD as u32), from, unaligned), to, unaligned);
        })
    });
}

/// Visits the pairs of places that the loops `levels` reach from `starts`, upward or from the last one down.
fn walk(ir: &Routine, levels: &[Level], runs_down: Val, starts: [Val; 2], visit: &dyn Fn([Val; 2])) {
    let Some((level, inner)) = levels.split_first() else { return visit(starts) };
    let first = ir.select(runs_down, ir.sub(level.count, ir.i64(1)), ir.i64(0));
    let direction = ir.select(runs_down, ir.i64(-1), ir.i64(1));
    ir.for_each(ir.i64(0), level.count, |done| {
        let index = ir.add(first, ir.mul(done, direction));
        let places = [0, 1].map(|side| ir.offset(starts[side], ir.mul(index, level.steps[side])));
        walk(ir, inner, runs_down, places, visit);
    });
}
