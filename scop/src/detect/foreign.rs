//! What an instruction that stays outside the model may write.

use inkwell::values::FunctionValue;
use tessel_llvm::effects::{self, Writes};
use tessel_llvm::ir::{self, Block, Effects, Kind, Opcode, Value};

use super::screen::{self, Life, Transfer, bytes};
use crate::bindings::Length;

/// The capacity and the pointer of a Rust vector.
const RAW_VECTOR_BYTES: i64 = 16;

pub enum Written {
    /// These pieces of memory, each by its pointer.
    Pieces(Vec<(Value, Length)>),
    /// Nothing, if the function that runs is the module's own definition of it.
    NothingIn(Value),
    /// Whatever it can reach. It may also see what other threads have written.
    Anything,
}

pub fn written(value: Value) -> Written {
    let piece = |pointer, length| Written::Pieces(vec![(pointer, length)]);
    if value.flags().ordered {
        Written::Anything
    } else if value.is(Opcode::Store) {
        let is_sized = !matches!(value.operand(0).kind(), Kind::Aggregate | Kind::Other);
        let is_plain = is_sized && value.operand(1).kind() == Kind::Pointer;
        if is_plain { piece(value.operand(1), Length::Constant(bytes(value.operand(0)))) } else { Written::Anything }
    } else if Transfer::of(value).is_some() && value.operand(0).kind() == Kind::Pointer {
        piece(value.operand(0), Length::Operand(2))
    } else if value.is_call() {
        written_by_call(value)
    } else if value.may_write_memory() {
        Written::Anything
    } else {
        Written::Pieces(Vec::new())
    }
}

fn written_by_call(call: Value) -> Written {
    let name = call.callee_name().unwrap_or_default();
    let is_harmless = call.is(Opcode::Call) && screen::instruction(call).is_ok();
    if is_harmless || call.writes() == Writes::Nothing || is_allocation(call) || prints_or_draws(call, &name) {
        return Written::Pieces(Vec::new());
    } else if grows_vector(call) {
        return Written::Pieces(vec![(call.operand(0), Length::Constant(RAW_VECTOR_BYTES))]);
    } else if let Some(callee) = call.callee().filter(|&callee| effects::is_replaceable_definition(callee))
        && writes_nothing(callee)
    {
        return Written::NothingIn(Value::of(callee));
    }
    let is_written =
        |&(at, argument): &(usize, Value)| argument.kind() == Kind::Pointer && !call.only_reads_argument(at);
    let slot = |(_, argument): (usize, Value)| Some((argument, Length::Constant(argument.slot_size()?)));
    let slots: Option<_> = call.operands().into_iter().enumerate().filter(is_written).map(slot).collect();
    slots.filter(|_| call.writes() == Writes::Arguments).map_or(Written::Anything, Written::Pieces)
}

/// Whether a function changes nothing but `errno`, unless it never returns.
fn writes_nothing(function: FunctionValue) -> bool {
    let blocks =
        function.get_basic_block_iter().map(Block::of).filter(|block| !block.terminator().is(Opcode::Unreachable));
    let is_of_libm = |value: Value| value.is(Opcode::Call) && screen::effects(value) == Effects::Errno;
    function.count_basic_blocks() > 0
        && blocks.flat_map(Block::instructions).all(|value| !value.may_write_memory() || is_of_libm(value))
}

/// The functions of the module that write nothing, and that a call through a pointer might be to.
pub fn harmless_callees(call: Value, host: FunctionValue) -> Vec<Value> {
    const MOST: usize = 8;
    let is_through_pointer = call.is_call()
        && call.callee().is_none()
        && (call.called().opcode().is_some() || host.get_param_iter().any(|own| Value::of(own) == call.called()));
    let fits = |function: &FunctionValue| {
        is_through_pointer
            && call.could_call(*function)
            && !effects::is_replaceable_definition(*function)
            && writes_nothing(*function)
    };
    tessel_llvm::plugin::module_of(host).get_functions().filter(fits).take(MOST).map(Value::of).collect()
}

/// Whether a call takes memory from the heap or gives it back. It fails only where memory runs out.
pub fn is_allocation(call: Value) -> bool {
    let name = call.callee_name().unwrap_or_default();
    let is_of_library = call.callee().is_some_and(|callee| callee.count_basic_blocks() == 0)
        && (["_Znw", "_Zna", "_ZdlPv", "_ZdaPv"].iter().any(|start| name.starts_with(start))
            || name == "realloc"
            || name.contains("__rust_realloc"));
    is_of_library || Life::of(call).is_some()
}

/// The call behind Rust's `push`.
pub fn grows_vector(call: Value) -> bool {
    let name = ir::demangle(&call.callee_name().unwrap_or_default());
    name.trim_start_matches('<').starts_with("alloc::raw_vec::RawVec") && name.contains("::grow_one")
}

/// The C library's functions that change nothing but a stream or the state of its generator.
fn prints_or_draws(call: Value, name: &str) -> bool {
    const PLAIN: [&str; 11] =
        ["puts", "putchar", "putc", "fputc", "fputs", "fwrite", "fflush", "rand", "random", "drand48", "lrand48"];
    // `%n` writes through a pointer that comes after the format.
    let has_no_pointer_from = |first| {
        call.operands()
            .into_iter()
            .skip(first)
            .all(|argument: Value| argument.kind() != Kind::Pointer || argument.is_read_only())
    };
    call.callee().is_some_and(|callee| callee.count_basic_blocks() == 0)
        && (PLAIN.contains(&name)
            || (name == "printf" && has_no_pointer_from(1))
            || (name == "fprintf" && has_no_pointer_from(2)))
}

/// Whether no call can change the memory of an object that the function reads.
pub fn is_out_of_reach(object: Value) -> bool {
    if object.is_read_only() || object.is_frozen_argument() {
        return true;
    }
    let (mut pointers, mut next) = (vec![object], 0);
    while let Some(&pointer) = pointers.get(next) {
        next += 1;
        for user in pointer.users() {
            match user.opcode() {
                Some(Opcode::GetElementPtr | Opcode::Phi | Opcode::Select) if pointers.contains(&user) => {}
                Some(Opcode::GetElementPtr | Opcode::Phi | Opcode::Select) => pointers.push(user),
                Some(Opcode::Load | Opcode::ICmp) => {}
                Some(Opcode::Store) if user.operand(0) != pointer => {}
                Some(Opcode::Call) if Life::of(user).is_some() || Transfer::of(user).is_some() => {}
                _ => return false,
            }
        }
    }
    object.is_unshared_object()
}
