//! One traced call: its events, and what the checker needs of its data.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tessel_trace_format::{Call, Event, EventWriter, Values};

use crate::output::LIMITS;
use crate::shadow::{Shadow, Writer};

/// A nest with no generated code is only shown, and this much of it shows its pattern.
const WATCHED_EVENTS: u64 = 10_000_000;

pub struct Recording {
    arguments: Vec<u64>,
    generated: EventWriter,
    original: EventWriter,
    shadow: Shadow,
    pointers: FxHashMap<u64, u64>,
    values: Values,
    scratch: Vec<Range<usize>>,
    most_events: u64,
    most_bytes: u64,
    /// The limit that has ended the recording.
    excess: Option<Excess>,
}

#[derive(Clone, Copy)]
enum Excess {
    Events,
    Memory,
}

/// What the original does with some cells.
#[derive(Clone, Copy)]
pub enum Use {
    /// A load, or a store that is not compared.
    Plain,
    /// A load of what may be the start of a row.
    Pointer,
    Store,
}

/// Adjacent cells of one to eight bytes.
pub struct Cells {
    site: u32,
    bytes: Range<usize>,
    size: usize,
}

impl Cells {
    /// # Safety
    /// The bytes stay valid for as long as the hook that is given them promises.
    pub unsafe fn new(site: u32, start: *mut u8, bytes: usize, size: usize) -> Self {
        let start = start.expose_provenance();
        Self { site, bytes: start..start.saturating_add(bytes), size: size.clamp(1, 8) }
    }

    /// Takes the first one.
    fn pop(&mut self) -> Option<(Event, Range<usize>)> {
        let cell = self.bytes.start..self.bytes.end.min(self.bytes.start.saturating_add(self.size));
        self.bytes.start = cell.end;
        (!cell.is_empty()).then_some((Event { site: self.site, address: cell.start as u64 }, cell))
    }
}

impl Recording {
    /// Of a call that runs both ways.
    pub fn of_scop(arguments: &[u64]) -> Self {
        Self {
            arguments: arguments.into(),
            generated: EventWriter::default(),
            original: EventWriter::default(),
            shadow: Shadow::default(),
            pointers: FxHashMap::default(),
            values: Values::default(),
            scratch: Vec::new(),
            most_events: LIMITS.events,
            most_bytes: LIMITS.bytes(),
            excess: None,
        }
    }

    pub fn of_refused_nest() -> Self {
        Self { most_events: LIMITS.events.min(WATCHED_EVENTS), ..Self::of_scop(&[]) }
    }

    pub fn add_scratch(&mut self, bytes: Range<usize>) {
        if !self.scratch.contains(&bytes) {
            self.scratch.push(bytes);
        }
    }

    /// The generated code is about to store to these cells.
    pub fn write(&mut self, mut cells: Cells) {
        if self.scratch.iter().any(|scratch| scratch.contains(&cells.bytes.start)) {
            return;
        }
        while let Some((event, cell)) = cells.pop().filter(|_| self.has_room()) {
            self.generated.push(event);
            // SAFETY: the hook was promised cells that outlive the call, since they are not scratch.
            unsafe { self.shadow.before_store(cell, Writer::Generated) };
        }
    }

    pub fn undo(&mut self) {
        self.shadow.undo();
    }

    /// The original is about to touch these cells.
    #[inline]
    pub fn access(&mut self, mut cells: Cells, purpose: Use) {
        while let Some((event, cell)) = cells.pop().filter(|_| self.has_room()) {
            self.original.push(event);
            // SAFETY: the hook was promised cells that can be read, and that outlive the call if they are stored to.
            unsafe {
                match purpose {
                    Use::Plain => self.values.note_load(event.site, cell.len(), word_at(cell)),
                    Use::Pointer => _ = self.pointers.insert(event.address, word_at(cell)),
                    Use::Store => {
                        self.values.stores += 1;
                        self.shadow.before_store(cell, Writer::Original);
                    }
                }
            }
        }
    }

    /// Why it has stopped taking events, if it has.
    #[inline]
    pub fn excess(&self) -> Option<String> {
        self.excess.map(|excess| match excess {
            Excess::Events => {
                format!("a call has more than {} events; run a smaller size, or raise --max-events", self.most_events)
            }
            Excess::Memory => LIMITS.too_large(),
        })
    }

    /// `complete`: the original has just left the nest, so that memory holds its results.
    pub fn finish(self, complete: bool) -> Call {
        let mut values = Values { cells: self.shadow.cells(), pointers: Vec::from_iter(self.pointers), ..self.values };
        values.pointers.sort_unstable();
        if complete {
            values.differences = self.shadow.differences();
        }
        let (generated, original) = (self.generated.finish(), self.original.finish());
        Call { arguments: self.arguments, generated, original, values, complete }
    }

    #[inline]
    fn has_room(&mut self) -> bool {
        let pointers = 2 * size_of::<(u64, u64)>() * self.pointers.len();
        let bytes = self.generated.bytes() + self.original.bytes() + self.shadow.bytes() + pointers;
        if self.generated.count() + self.original.count() >= self.most_events {
            self.excess = Some(Excess::Events);
        } else if bytes as u64 >= self.most_bytes {
            self.excess = Some(Excess::Memory);
        }
        self.excess.is_none()
    }
}

/// The bits of a cell of 4 or 8 bytes. No other cell is a float or a pointer, so it gives 0.
///
/// # Safety
/// The cell can be read.
#[inline]
unsafe fn word_at(cell: Range<usize>) -> u64 {
    // SAFETY: see above.
    unsafe {
        match cell.len() {
            4 => std::ptr::with_exposed_provenance::<u32>(cell.start).read_unaligned().into(),
            8 => std::ptr::with_exposed_provenance::<u64>(cell.start).read_unaligned(),
            _ => 0,
        }
    }
}
