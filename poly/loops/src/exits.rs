//! Lets the points that have left a loop go on computing what nobody will read, which spares a selection for each value.
//!
//! ```text
//! z = z * z + c  if running                  z = z * z + c
//! n = i          if running          =>      n = i              if running
//! running = z < 4  if running                running = z < 4    if running
//! ```

use tessel_analysis::exits::{flags, is_in_early_loop};
use tessel_model::{Access, ArrayId, Expr, Op, Operator, Scop, Statement};

use crate::steps::statements;
use crate::{Abreast, For, Step};

/// Whether an array is read only inside a loop that the data ends.
pub(crate) fn dies_with_its_loop(scop: &Scop, array: ArrayId) -> bool {
    let mut readers = scop.statements.iter().filter(|each| each.reads().any(|read| read.array == array));
    let first = readers.next().filter(|each| is_in_early_loop(scop, each));
    first.is_some_and(|first| readers.all(|each| each.loops == first.loops))
}

pub(crate) fn unmask(scop: &Scop, block: Abreast) -> Abreast {
    fn list(scop: &Scop, private: &[ArrayId], steps: Vec<Step>) -> Vec<Step> {
        let one = |step: Step| match step {
            Step::For(each) if each.body.iter().all(|step| matches!(step, Step::Run(_))) => {
                Step::For(For { body: unmasked(scop, private, &statements(&each.body)), ..each })
            }
            other => other.map_lists(&mut |steps| list(scop, private, steps)),
        };
        steps.into_iter().map(one).collect()
    }
    Abreast { body: list(scop, &block.private, block.body), ..block }
}

fn unmasked(scop: &Scop, private: &[ArrayId], body: &[&Statement]) -> Vec<Step> {
    let is_register = |cell: &Access| private.contains(&cell.array) && cell.subscripts.is_empty();
    let guards_all = |flag: &Access| body.iter().all(|each| flags(each).contains(&flag));
    let is_sole_writer = |at: usize| body.iter().filter(|each| each.write == body[at].write).count() == 1;
    let exit = (0..body.len()).find(|&at| guards_all(&body[at].write) && is_sole_writer(at));
    let is_free = |at: usize, exit: usize| {
        let (Statement { write, value, predicate, .. }, flag) = (body[at], body[exit]);
        let is_harmless = is_register(write) && value.is_speculatable() && value.reads().all(is_register);
        let is_flag = |test: &Expr| test.nodes().len() == 1;
        // Where `flag and stays` fails, the flag is about to go off.
        let is_next_flag = |test: &Expr| {
            let is_settled = |each: &&Statement| flag.value.reads().all(|read| *read != each.write);
            let is_unseen = |each: &&Statement| each.predicate == *predicate || each.reads().all(|read| read != write);
            let (Op::Apply(Operator::Select | Operator::And), &[first, stays, ..]) =
                (&test[test.root()].op, &test[test.root()].operands[..])
            else {
                return false;
            };
            at < exit
                && flag.predicate == Some(test.rooted_at(first))
                && is_flag(&test.rooted_at(first))
                && test.rooted_at(stays) == flag.value
                && body[at..exit].iter().all(is_settled)
                && body[at + 1..].iter().all(is_unseen)
        };
        at != exit
            && is_harmless
            && dies_with_its_loop(scop, write.array)
            && predicate.as_ref().is_some_and(|test| is_flag(test) || is_next_flag(test))
    };
    let step = |at: usize| match exit {
        Some(exit) if is_free(at, exit) => Step::Run(Statement { predicate: None, ..body[at].clone() }),
        _ => Step::Run(body[at].clone()),
    };
    (0..body.len()).map(step).collect()
}
