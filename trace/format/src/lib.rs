//! The trace file: [`MAGIC`], the version, and records. `docs/traces.md` gives the layout.
//!
//! This is all that the run-time library shares with the checker, so that a traced program links no isl.

use std::io::{self, BufRead, Read, Write};

/// Its first byte is not text, so no trace in text starts this way.
pub const MAGIC: &[u8; 8] = b"\x89TESSEL\n";
pub const VERSION: u32 = 1;

/// A setting of the run-time library: a variable of the environment, and the value without it.
pub struct Limit {
    pub variable: &'static str,
    pub default: u64,
}

pub const PATH_VARIABLE: &str = "TESSEL_TRACE";
pub const DEFAULT_PATH: &str = "tessel.trace";
/// How many calls of each nest are traced.
pub const CALLS: Limit = Limit { variable: "TESSEL_TRACE_CALLS", default: 4 };
/// How many events of one call are held in memory.
pub const EVENTS: Limit = Limit { variable: "TESSEL_TRACE_EVENTS", default: 10_000_000 };
/// How many megabytes of calls go to the file.
pub const MEGABYTES: Limit = Limit { variable: "TESSEL_TRACE_MEGABYTES", default: 1000 };

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is not a trace that -tessel-trace wrote")]
    NotATrace,
    #[error("the trace has version {0}, and this Tessel reads version {VERSION}")]
    Version(u32),
    #[error("the trace ends in the middle of a record: the program was stopped, or the disk was full")]
    Truncated,
    #[error("the trace is damaged: {0}")]
    Damaged(String),
}

/// One access to one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Event {
    /// An index into the sites of the nest's description.
    pub site: u32,
    pub address: u64,
    /// The bits that were loaded or stored, zero-extended.
    pub value: u64,
}

/// One execution of a nest.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    /// The model's parameters, then the base of each array that is not a temporary.
    pub arguments: Vec<u64>,
    pub generated: Vec<Event>,
    pub original: Vec<Event>,
    /// `false` if the original's events stop early, at a limit or at the program's end.
    pub complete: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Record {
    /// The nest in JSON. It comes before the nest's other records, and again from each process.
    Description(String),
    /// The generated code starts. If neither a call nor a skip follows, the program died in it or in the original.
    Started,
    Call(Call),
    /// A call was not traced to its end, for this reason. A reason need not be repeated.
    Skipped(String),
    /// At exit: how often the process came to the nest.
    Arrivals(u64),
}

pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())
}

impl Call {
    /// The size of its events in a file.
    pub fn bytes(&self) -> u64 {
        ((self.generated.len() + self.original.len()) * size_of::<Event>()) as u64
    }
}

impl Record {
    /// `nest` is any number that tells this nest from the others.
    pub fn write(&self, nest: u64, out: &mut impl Write) -> io::Result<()> {
        let mut start = |kind: u8, number: u64| {
            out.write_all(&[kind])?;
            write_words(out, &[nest, number])
        };
        match self {
            Self::Description(text) => start(b'D', text.len() as u64).and_then(|()| out.write_all(text.as_bytes())),
            Self::Skipped(text) => start(b'K', text.len() as u64).and_then(|()| out.write_all(text.as_bytes())),
            Self::Started => start(b'S', 0),
            Self::Arrivals(count) => start(b'A', *count),
            Self::Call(Call { arguments, generated, original, complete }) => {
                start(b'C', u64::from(*complete))?;
                write_words(out, &[arguments.len(), generated.len(), original.len()].map(|count| count as u64))?;
                write_words(out, arguments)?;
                generated.iter().chain(original).try_for_each(|&Event { site, address, value }| {
                    out.write_all(&site.to_le_bytes())?;
                    write_words(out, &[address, value])
                })
            }
        }
    }
}

fn write_words(out: &mut impl Write, words: &[u64]) -> io::Result<()> {
    words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))
}

/// Holds one record at a time. No length in the file is trusted for an allocation.
pub struct Reader<R>(R);

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let mut reader = Self(input);
        match reader.bytes() {
            Ok(magic) if magic == *MAGIC => {}
            Err(Error::Io(error)) => return Err(error.into()),
            _ => return Err(Error::NotATrace),
        }
        match u32::from_le_bytes(reader.bytes()?) {
            VERSION => Ok(reader),
            other => Err(Error::Version(other)),
        }
    }

    /// The next record, with its nest.
    pub fn read(&mut self) -> Result<Option<(u64, Record)>, Error> {
        if self.0.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let ([kind], nest, number) = (self.bytes()?, self.word()?, self.word()?);
        let record = match kind {
            b'D' => Record::Description(self.text(number)?),
            b'K' => Record::Skipped(self.text(number)?),
            b'S' => Record::Started,
            b'A' => Record::Arrivals(number),
            b'C' => Record::Call(self.call(number != 0)?),
            _ => return Err(Error::Damaged(format!("no record has the kind {kind:#04x}"))),
        };
        Ok(Some((nest, record)))
    }

    fn call(&mut self, complete: bool) -> Result<Call, Error> {
        let (arguments, generated, original) = (self.word()?, self.word()?, self.word()?);
        let arguments = (0..arguments).map(|_| self.word()).collect::<Result<_, _>>()?;
        Ok(Call { arguments, generated: self.events(generated)?, original: self.events(original)?, complete })
    }

    fn events(&mut self, count: u64) -> Result<Vec<Event>, Error> {
        (0..count)
            .map(|_| Ok(Event { site: u32::from_le_bytes(self.bytes()?), address: self.word()?, value: self.word()? }))
            .collect()
    }

    fn text(&mut self, length: u64) -> Result<String, Error> {
        let mut bytes = Vec::new();
        if self.0.by_ref().take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(Error::Truncated);
        }
        String::from_utf8(bytes).map_err(|_| Error::Damaged("a text is not UTF-8".into()))
    }

    fn word(&mut self) -> Result<u64, Error> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        match self.0.read_exact(&mut bytes) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Error::Truncated),
            Err(error) => Err(error.into()),
        }
    }
}
