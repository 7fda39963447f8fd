//! Hooks on the loads and stores of an original nest. A hook comes before its instruction and reads memory itself, so
//! it adds no use that could change how LLVM fuses arithmetic.

use std::collections::HashSet;

use tessel_llvm::ir::{Kind, Opcode, Value};
use tessel_trace::Role;

use super::Built;
use super::emitter::{Cells, Emitter};

/// What the run-time library keeps of a nest's data.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    /// What its stores leave, to compare with the generated code.
    pub results: bool,
    /// The pointers that it loads, to find the rows of a table.
    pub pointers: bool,
}

/// `store` is the instruction's role if it stores. `cell` is the size of its cells, which a `memset` does not tell.
pub(super) fn hook(emitter: &mut Emitter, instruction: Value, store: Role, cell: Option<u32>, kept: Kept) -> Built {
    let Some(Touched { loaded, stored }) = touched(emitter, instruction, cell)? else { return Ok(()) };
    if let Some(cells) = loaded {
        let site =
            emitter.site(Role::Load { consumed: stored.is_some() || is_consumed(instruction) }, instruction, &cells);
        let is_pointer =
            instruction.kind() == Kind::Pointer || instruction.users().any(|user| user.is(Opcode::IntToPtr));
        emitter.event(if kept.pointers && is_pointer { "pointer" } else { "access" }, site, &cells)?;
    }
    if let Some(cells) = stored {
        let hook = if kept.results && store != Role::Local { "overwrite" } else { "access" };
        let site = emitter.site(store, instruction, &cells);
        emitter.event(hook, site, &cells)?;
    }
    Ok(())
}

pub(super) struct Touched<'ctx> {
    loaded: Option<Cells<'ctx>>,
    pub stored: Option<Cells<'ctx>>,
}

/// The memory of a plain load or store, or of `memset` and its kin. Leaves the builder before such an instruction.
pub(super) fn touched<'ctx>(
    emitter: &Emitter<'ctx>,
    instruction: Value,
    cell: Option<u32>,
) -> Built<Option<Touched<'ctx>>> {
    let operands = instruction.operands();
    // The value that is moved or else the count of bytes, the source, and the destination.
    let (amount, from, to) = match (instruction.opcode(), instruction.callee_name().as_deref()) {
        (Some(Opcode::Load), _) => (instruction, Some(operands[0]), None),
        (Some(Opcode::Store), _) => (operands[0], None, Some(operands[1])),
        (_, Some("llvm.memset")) => (operands[2], None, Some(operands[0])),
        (_, Some("llvm.memcpy" | "llvm.memmove")) => (operands[2], Some(operands[1]), Some(operands[0])),
        _ => return Ok(None),
    };
    let ty = amount.as_basic().get_type();
    // A hook must not read a device's register a second time.
    let is_plain = !instruction.flags().ordered && !ty.is_scalable_vector_type();
    if !is_plain || from.iter().chain(&to).any(|pointer| pointer.kind() != Kind::Pointer) {
        return Ok(None);
    }
    emitter.before(instruction);
    let bytes = instruction.is(Opcode::Call).then(|| emitter.widened(amount)).transpose()?;
    let cells = |pointer: Value| {
        let start = pointer.as_basic().into_pointer_value();
        bytes.map_or_else(|| Cells::of(emitter, start, ty), |bytes| Cells { start, bytes, size: cell.unwrap_or(8) })
    };
    Ok(Some(Touched { loaded: from.map(cells), stored: to.map(cells) }))
}

/// Whether, within its own block, a loaded number goes into a stored value or into an accumulator.
fn is_consumed(load: Value) -> bool {
    let is_local = |value: Value| value.block() == load.block() && !value.is(Opcode::Phi);
    let (mut work, mut seen) = (vec![load], HashSet::new());
    while let Some(value) = work.pop() {
        for user in value.users().filter(|_| value.kind() != Kind::Pointer) {
            match user.opcode() {
                Some(Opcode::Phi) if value != load && user.users().any(|next| seen.contains(&next)) => return true,
                _ if !is_local(user) => {}
                Some(Opcode::Store) => return true,
                // The model need not read an arm that an affine condition rules out.
                Some(Opcode::Select) if user.operand(0) != value => {}
                _ => work.extend(seen.insert(user).then_some(user)),
            }
        }
    }
    false
}
