//! The trace file: [`MAGIC`], the version, and records. `docs/traces.md` gives the layout.
//!
//! This is all that the run-time library shares with the checker, so that a traced program links no isl.

mod events;
mod read;
mod write;

use std::io;

pub use events::{Event, EventReader, EventWriter, Events};
pub use read::Reader;
pub use write::write_header;

/// Its first byte is not text, so no trace in text starts this way.
pub const MAGIC: &[u8; 8] = b"\x89TESSEL\n";
pub const VERSION: u32 = 2;

/// Each site of a nest has a number below this.
pub const MAX_SITES: usize = 1 << 20;

/// A setting of the run-time library: a variable of the environment, and the value without it.
pub struct Limit {
    pub variable: &'static str,
    pub default: u64,
}

pub const PATH_VARIABLE: &str = "TESSEL_TRACE";
pub const DEFAULT_PATH: &str = "tessel.trace";
/// How many calls of each nest are traced.
pub const CALLS: Limit = Limit { variable: "TESSEL_TRACE_CALLS", default: 4 };
/// How many events of one call are traced, which bounds the time.
pub const EVENTS: Limit = Limit { variable: "TESSEL_TRACE_EVENTS", default: 1_000_000_000 };
/// How many megabytes one call may take in memory, and all of them in the file.
pub const MEGABYTES: Limit = Limit { variable: "TESSEL_TRACE_MEGABYTES", default: 1000 };

/// The start of the reason for skipping a call that the generated code would not have run in either.
pub const GUARD_FAILED: &str = "the guard's test failed";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is not a trace that -tessel-trace wrote")]
    NotATrace,
    #[error("the trace has version {0}, and this Tessel reads versions 1 to {VERSION}")]
    Version(u32),
    #[error("the trace ends in the middle of a record: the program was stopped, or the disk was full")]
    Truncated,
    #[error("the trace is damaged: {0}")]
    Damaged(String),
}

/// One execution of a nest.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    /// The model's parameters, then the base of each array that is not a temporary.
    pub arguments: Vec<u64>,
    pub generated: Events,
    pub original: Events,
    pub values: Values,
    /// `false` if the original's events stop early, at a limit or at the program's end.
    pub complete: bool,
}

/// What the checker needs of the data. Its size follows the cells that a call touches, not its events.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Values {
    /// How many cells the original wrote, and in how many stores. Local arrays do not count.
    pub cells: u64,
    pub stores: u64,
    /// For each site, the bits of the largest finite magnitude that it loaded, if its cells are floats.
    pub largest: Vec<u64>,
    /// An address, and the pointer that the original loaded from it. Sorted.
    pub pointers: Vec<(u64, u64)>,
    /// The lines in which the two runs do not [agree](Line::agrees). Sorted.
    pub differences: Vec<Line>,
}

/// The bytes in a [`Line`], one for each bit of a mask.
pub const LINE: usize = u64::BITS as usize;

/// What the two runs left in an aligned piece of memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub address: u64,
    pub original: Contents,
    pub generated: Contents,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contents {
    /// A bit for each byte that this run wrote.
    pub written: u64,
    /// Only those that the original wrote have a meaning.
    pub bytes: [u8; LINE],
}

/// A call as version 1 stored it: each event with the bits that it loaded or stored.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoggedCall {
    pub arguments: Vec<u64>,
    pub generated: Vec<(Event, u64)>,
    pub original: Vec<(Event, u64)>,
    pub complete: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Record {
    /// The nest in JSON. It comes before the nest's other records, and again from each process.
    Description(String),
    /// The generated code starts. If neither a call nor a skip follows, the program died in it or in the original.
    Started,
    Call(Call),
    /// Only in a file of version 1.
    Logged(LoggedCall),
    /// A call was not traced to its end, for this reason. A reason need not be repeated.
    Skipped(String),
    /// At exit: how often the process came to the nest.
    Arrivals(u64),
}

impl Call {
    /// About its size in a file.
    pub fn bytes(&self) -> u64 {
        let values = size_of_val(&self.values.differences[..]) + size_of_val(&self.values.pointers[..]);
        (self.generated.bytes() + self.original.bytes() + values) as u64
    }
}

impl Values {
    /// Notes that a site loaded a cell of `size` bytes with these bits.
    #[inline]
    pub fn note_load(&mut self, site: u32, size: usize, bits: u64) {
        // Without their signs, finite floats are in the order of their bits.
        let (magnitude, infinity) = match size {
            4 => (bits & u64::from(u32::MAX >> 1), u64::from(f32::INFINITY.to_bits())),
            8 => (bits & (u64::MAX >> 1), f64::INFINITY.to_bits()),
            _ => return,
        };
        let site = site as usize;
        if site >= self.largest.len() {
            self.largest.resize(site + 1, 0);
        }
        if magnitude < infinity {
            self.largest[site] = self.largest[site].max(magnitude);
        }
    }
}

impl Line {
    /// One that neither run has written.
    pub fn new(address: u64) -> Self {
        let untouched = Contents { written: 0, bytes: [0; LINE] };
        Self { address, original: untouched.clone(), generated: untouched }
    }

    /// The start of the line that holds an address, and the offset in it.
    #[inline]
    pub fn locate(address: u64) -> (u64, usize) {
        let offset = address % LINE as u64;
        (address - offset, offset as usize)
    }

    /// A bit for each byte that only the generated code wrote.
    pub fn strays(&self) -> u64 {
        self.generated.written & !self.original.written
    }

    pub fn agrees(&self) -> bool {
        let is_same = |offset: usize| self.original.bytes[offset] == self.generated.bytes[offset];
        self.strays() == 0 && offsets(self.original.written).all(is_same)
    }
}

/// The bytes of a line that a mask picks.
pub fn offsets(mask: u64) -> impl Iterator<Item = usize> {
    (0..LINE).filter(move |offset| mask >> offset & 1 == 1)
}
