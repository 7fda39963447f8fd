//! `-tessel-trace`: calls of the run-time library in the original nest and in the generated code.
//!
//! This step comes after all others and reads the IR that they left, so that it records what the instructions do,
//! not what the model says of them. `trace/runtime` gives the meaning of each hook.

mod emitter;
mod generated;
mod original;
mod refused;

use std::collections::HashSet;

use emitter::{Cells, Emitter};
use inkwell::builder::BuilderError;
use inkwell::values::FunctionValue;
use tessel_llvm::edit;
use tessel_llvm::ir::{Block, Value};
use tessel_model::source::{self, Descent};
use tessel_model::{Storage, Type};
use tessel_scop::Lifted;
use tessel_scop::bindings::{Source, Target};
use tessel_trace::format::GUARD_FAILED;
use tessel_trace::{Role, Subject};

use crate::guard::Connection;

pub use refused::Watchlist;

type Built<T = ()> = Result<T, BuilderError>;

const HAS_A_PLACE: &str = "the builder has a place, and each hook gets the types it takes";

/// Traces a SCoP that has been connected.
pub fn trace_scop<'ctx>(host: FunctionValue<'ctx>, lifted: &Lifted, connection: &Connection<'ctx>) {
    instrument_scop(host, lifted, connection).expect(HAS_A_PLACE);
}

fn instrument_scop<'ctx>(host: FunctionValue<'ctx>, lifted: &Lifted, connection: &Connection<'ctx>) -> Built {
    let (Lifted { scop, bindings, .. }, call) = (lifted, Value::of(connection.call));
    let mut emitter = Emitter::new(host);
    let has_rows = scop.arrays.iter().any(|array| matches!(array.storage, Storage::Rows { .. }));
    let kept = original::Kept { results: true, pointers: has_rows };
    for &instruction in &bindings.instructions {
        let (role, cell) = role_of_store(lifted, instruction);
        original::hook(&mut emitter, instruction, role, cell, kept)?;
    }
    let mut blocks: Vec<_> = bindings.instructions.iter().filter_map(|instruction| instruction.block()).collect();
    blocks.dedup();
    // Also at the exits that the guard has ruled out: if the guard is wrong, the trace shows it.
    for (exit, edge) in split_exits(&blocks) {
        emitter.before(edge.terminator());
        if exit == bindings.exit {
            hook_results(&mut emitter, lifted, connection, edge)?;
        }
        emitter.call("leave", &[])?;
    }
    // The wrapper of the generated code reports its own failure.
    let after_call = call.block().expect("an instruction").successors();
    for (block, test) in connection.failures.iter().filter(|failure| !after_call.contains(&Block::of(failure.0))) {
        emitter.before(Block::of(*block).terminator());
        emitter.refuse(&format!("{GUARD_FAILED}: {test}"))?;
    }
    generated::hook(&mut emitter, call, scop)?;
    emitter.finish(bindings.loops[0].place, Subject::Model(source::view(scop, Descent::Negated).to_string()))
}

/// What an instruction is to the model if it stores, and the size of the cells that it writes there.
fn role_of_store(Lifted { scop, bindings, .. }: &Lifted, instruction: Value) -> (Role, Option<u32>) {
    let written = |index: &usize| &scop[scop.statements[*index].write.array];
    let own =
        (0..scop.statements.len()).filter(|&index| bindings.origins[scop.statements[index].origin] == instruction);
    let cell = own.clone().next().map(|index| written(&index).element.bytes() as u32);
    let statements: Vec<_> = own.filter(|index| written(index).storage != Storage::Temporary).collect();
    (if cell.is_some() && statements.is_empty() { Role::Local } else { Role::Store { statements } }, cell)
}

/// Each block that control may leave `blocks` for, with a new block on the way to it. A hook in the exit itself
/// could stand within the next SCoP.
fn split_exits(blocks: &[Block]) -> Vec<(Block, Block)> {
    let mut seen: HashSet<_> = blocks.iter().copied().collect();
    let exits: Vec<_> = blocks.iter().flat_map(|block| block.successors()).filter(|&exit| seen.insert(exit)).collect();
    let split = |exit: Block| {
        let leaving: Vec<_> = blocks.iter().copied().filter(|block| block.successors().contains(&exit)).collect();
        (exit, edit::split_predecessors(exit, &leaving))
    };
    exits.into_iter().map(split).collect()
}

/// The original leaves each value that is used after it in the cell where the generated code left its own.
fn hook_results<'ctx>(
    emitter: &mut Emitter<'ctx>,
    lifted: &Lifted,
    connection: &Connection<'ctx>,
    edge: Block,
) -> Built {
    for (target, source) in &lifted.bindings.results {
        let Source::Cell(array) = *source else { continue };
        let source = match *target {
            Target::Phi(phi) => phi.incoming_from(edge),
            Target::Instruction(value) => value,
        };
        let cell = connection.arrays[array].expect("a result has a cell");
        let value = match lifted.scop.arrays[array].element {
            Type::Int(64) => emitter.widened(source)?.into(),
            _ => source.as_basic(),
        };
        let cells = Cells::of(emitter, cell, value.get_type());
        let site = emitter.site(Role::Result, source, &cells);
        emitter.event("overwrite", site, &cells)?;
        emitter.builder.build_store(cell, value)?;
    }
    Ok(())
}
