//! The shift-reduce recognizer.
//!
//! An entry is shifted onto a stack, whose top is searched for blocks that form a *new loop*. That loop is then
//! *open*: it predicts the entries of its next iteration, and each iteration that comes as predicted raises its
//! bound. Since entries are compared, not shapes, an inner loop that has become too short to be recognized needs no
//! special case. At the first entry that differs the loop is closed, the search goes on with the loop on top, and
//! the unfinished iteration is fed in again.
//!
//! Invariant: the items given out, the stack, the open loop and its unfinished iteration expand to the input.

mod corners;
mod stack;

use crate::cursor::Cursor;
use crate::item::shifted;
use crate::{Entry, Item, Loop, MAX_DEGREE, Overflow};
use stack::Stack;

/// The limits of the search for new loops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Search {
    /// K: the most items in a loop's body.
    pub window: usize,
    /// D: the highest power of a counter.
    pub degree: usize,
    /// Recognize as NLR does: three iterations start a loop, and only constants may vary between them.
    pub affine: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { window: 100, degree: 3, affine: false }
    }
}

/// Recognizes a whole trace.
pub fn recognize<'a>(entries: impl IntoIterator<Item = &'a Entry>, search: Search) -> Vec<Item> {
    let mut recognizer = Recognizer::new(search);
    entries.into_iter().for_each(|entry| recognizer.push(entry));
    recognizer.finish()
}

pub struct Recognizer {
    search: Search,
    stack: Stack,
    open: Option<OpenLoop>,
}

struct OpenLoop {
    body: Vec<Item>,
    count: i128,
    /// At the next entry of iteration `count`.
    cursor: Cursor,
    /// How many entries of that iteration have come.
    matched: u64,
    /// The prediction overflowed, so it matches nothing more.
    lost: bool,
}

/// How many items below the window are kept for a later loop to gather.
const HISTORY: usize = 2048;

impl Recognizer {
    pub fn new(search: Search) -> Self {
        Self { search: Search { degree: search.degree.min(MAX_DEGREE), ..search }, stack: Stack::default(), open: None }
    }

    pub fn push(&mut self, entry: &Entry) {
        while let Some(open) = &mut self.open {
            if open.accept(entry) {
                return;
            }
            self.close();
        }
        self.stack.push(entry.into());
        self.reduce();
    }

    /// Takes the oldest items, which the search no longer reaches. Called after each push, it bounds the memory.
    pub fn take_settled(&mut self) -> Vec<Item> {
        let kept = self.search.window.saturating_mul(self.search.degree.max(1) + 2).saturating_add(HISTORY);
        if self.stack.items().len() / 2 < kept { Vec::new() } else { self.stack.take_oldest(kept) }
    }

    /// The items that have not been taken.
    pub fn finish(mut self) -> Vec<Item> {
        while self.open.is_some() {
            self.close();
        }
        self.stack.take_oldest(self.stack.items().len())
    }

    fn reduce(&mut self) {
        let Some((body, count)) = self.stack.take_new_loop(&self.search) else { return };
        let (body, count) = corners::gather(&mut self.stack, body, count);
        match shifted(&body, count) {
            Ok(ahead) => {
                let mut cursor = Cursor::new(&ahead);
                let lost = cursor.settle().is_err();
                self.open = Some(OpenLoop { body, count, cursor, matched: 0, lost });
            }
            Err(Overflow) => self.stack.push(Item::Loop(Loop { bound: count.into(), body: body.into() })),
        }
    }

    fn close(&mut self) {
        let Some(OpenLoop { body, count, cursor, matched, lost }) = self.open.take() else { return };
        let unfinished = (matched > 0).then(|| Cursor::new(&shifted(&body, count).expect(PREDICTED)));
        let done = if lost { 0 } else { cursor.items_done() };
        let (nest, absorbed) = match corners::rotate(&mut self.stack, &body, done, matched > 0) {
            Some((rotated, absorbed)) => (Loop { bound: (count + 1).into(), body: rotated.into() }, absorbed),
            None => (Loop { bound: count.into(), body: body.into() }, 0),
        };
        self.stack.push(Item::Loop(nest));
        self.reduce();
        if let Some(cursor) = unfinished {
            self.replay(cursor, matched, absorbed);
        }
    }

    /// Pushes the cursor's first `count` entries, but for those of the body's first `skipped` items.
    fn replay(&mut self, mut cursor: Cursor, count: u64, skipped: usize) {
        let mut entry = Entry::default();
        for index in 0..count {
            if index == 0 { cursor.settle() } else { cursor.advance() }.expect(PREDICTED);
            if cursor.items_done() >= skipped && cursor.read(&mut entry) {
                self.push(&entry);
            }
        }
    }
}

/// The same differences, reached by addition, gave entries of the input.
const PREDICTED: &str = "an iteration that was predicted can be computed again";

impl OpenLoop {
    fn accept(&mut self, entry: &Entry) -> bool {
        let expected = !self.lost && self.cursor.is_at(entry);
        if expected {
            self.matched += 1;
            self.lost = self.advance().is_err();
        }
        expected
    }

    fn advance(&mut self) -> Result<(), Overflow> {
        self.cursor.advance()?;
        if self.cursor.is_done() {
            (self.count, self.matched) = (self.count + 1, 0);
            self.cursor.next_iteration()?;
            self.cursor.settle()?;
        }
        Ok(())
    }
}
