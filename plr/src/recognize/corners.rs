//! The corners of an iteration space, where inner loops are too short to have been recognized.
//!
//! A loop's first iterations then lie on the stack in another shape, maybe as parts of accidental loops. They are
//! found by comparing entries backward, unrolling either side as far as needed.

use super::stack::Stack;
use crate::item::{iteration, shifted};
use crate::{Item, Loop};

/// Extends a new loop backward over the top of the stack, and gives its new body and count.
pub(super) fn gather(stack: &mut Stack, mut body: Vec<Item>, mut count: i128) -> (Vec<Item>, i128) {
    let mut rest = Rest::of(stack);
    let mut gathered = 0;
    while iteration(&body, -gathered - 1).ok().and_then(|earlier| rest.strip(stack, earlier)) == Some(true) {
        gathered += 1;
        if rest.gain() > 0 {
            let Ok(longer) = shifted(&body, -gathered) else { break };
            (body, count, gathered) = (longer, count + gathered, 0);
            rest.commit(stack);
            rest = Rest::of(stack);
        }
    }
    (body, count)
}

/// Mends a loop that was formed in the middle of an iteration, so that the end of its first iteration lies before it
/// and the start of its last one after it. `done` items of the body have come after it, with some entries if
/// `started`. Gives the body of a loop with one more iteration, and how many of those items it takes in.
pub(super) fn rotate(stack: &mut Stack, body: &[Item], done: usize, started: bool) -> Option<(Vec<Item>, usize)> {
    if done == 0 || done == body.len() {
        return None;
    }
    let (head, tail) = body.split_at(done);
    let mut rest = Rest::of(stack);
    let stripped = rest.strip(stack, iteration(tail, -1).ok()?)?;
    if !(stripped || started) || rest.gain() < 0 {
        return None;
    }
    let rotated = [&shifted(tail, -1).ok()?, head].concat();
    rest.commit(stack);
    Some((rotated, done))
}

/// The stack without some of its last entries: its first `kept` items, then `pieces`.
struct Rest {
    kept: usize,
    pieces: Vec<Item>,
    /// The weight of the stack above `kept`.
    replaced: usize,
}

impl Rest {
    fn of(stack: &Stack) -> Self {
        Self { kept: stack.items().len(), pieces: Vec::new(), replaced: 0 }
    }

    /// By how much this is the shorter description.
    fn gain(&self) -> isize {
        self.replaced as isize - self.pieces.iter().map(Item::weight).sum::<usize>() as isize
    }

    fn commit(self, stack: &mut Stack) {
        stack.truncate(self.kept);
        self.pieces.into_iter().for_each(|piece| stack.push(piece));
    }

    /// Removes the entries of `suffix`, and tells whether it had any. `None` if they are not the last entries.
    fn strip(&mut self, stack: &Stack, mut suffix: Vec<Item>) -> Option<bool> {
        let mut stripped = false;
        while let Some(expected) = suffix.last() {
            if matches!(expected, Item::Loop(nest) if nest.bound.constant() <= 0) {
                suffix.pop();
                continue;
            }
            let actual = self.last(stack)?;
            if actual == expected {
                self.pieces.pop();
                suffix.pop();
                stripped = true;
            } else if actual.depth() > expected.depth() {
                peel(&mut self.pieces)?;
            } else {
                peel(&mut suffix)?;
            }
        }
        Some(stripped)
    }

    fn last(&mut self, stack: &Stack) -> Option<&Item> {
        if self.pieces.is_empty() {
            self.kept = self.kept.checked_sub(1)?;
            let item = &stack.items()[self.kept];
            self.replaced += item.weight();
            self.pieces.push(item.clone());
        }
        self.pieces.last()
    }
}

/// Unrolls the last iteration of the last item, if that is a loop. Leaves no loop of fewer than two iterations.
fn peel(items: &mut Vec<Item>) -> Option<()> {
    let Item::Loop(Loop { bound, body }) = items.pop()? else { return None };
    let last = bound.constant() - 1;
    match last {
        ..=0 => {}
        1 => append_iteration(items, &body, 0)?,
        _ => items.push(Item::Loop(Loop { bound: last.into(), body: body.clone() })),
    }
    if last >= 0 { append_iteration(items, &body, last) } else { Some(()) }
}

fn append_iteration(items: &mut Vec<Item>, body: &[Item], counter: i128) -> Option<()> {
    for item in iteration(body, counter).ok()? {
        match item {
            Item::Loop(nest) if nest.bound.constant() <= 0 => {}
            Item::Loop(nest) if nest.bound.constant() == 1 => append_iteration(items, &nest.body, 0)?,
            item => items.push(item),
        }
    }
    Some(())
}
