//! Reads traces as text, one entry a line.

mod fields;
mod lackey;
mod lines;

use std::collections::VecDeque;
use std::io::{self, Read};

pub(crate) use fields::{check_tag, looks_like_address, unquote};
pub(crate) use lines::Lines;

use crate::{Entry, MAX_DEGREE, MAX_DEPTH, MAX_FIELDS, MAX_LINE, Overflow, Radix};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    pub line: u64,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the line is longer than {0} bytes")]
    TooLong(usize),
    #[error("the line has more than {MAX_FIELDS} fields")]
    TooManyFields,
    #[error("loops are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("a power is above {MAX_DEGREE}")]
    DegreeTooHigh,
    #[error("i{0} is not the counter of an enclosing loop")]
    UnknownCounter(i128),
    #[error("this is not text in UTF-8 or UTF-16; a compressed trace must be unpacked first")]
    NotText,
    #[error("`{0}` holds a control character")]
    Control(String),
    #[error("a field is empty")]
    EmptyField,
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("`{0}` is not an integer")]
    NotAnInteger(String),
    #[error("`{0}` is not a decimal integer; for hexadecimal without `0x`, pass --hex")]
    BareHexadecimal(String),
    #[error("`{0}` does not fit 64 bits")]
    OutOfRange(String),
    #[error("`{0}` is not a line of Lackey's; keep the program's output apart with valgrind's --log-file")]
    NotLackey(String),
    #[error("{0}")]
    Syntax(String),
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The radix of numbers that have no `0x`.
    pub radix: Radix,
    /// Whether the first row may be a header.
    pub header: bool,
    /// Whether to leave out the fetches of instructions in Lackey's output.
    pub data_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { radix: Radix::Decimal, header: true, data_only: false }
    }
}

pub struct Reader<R> {
    lines: Lines<R>,
    options: Options,
    /// Settled by the first line that is neither blank nor a comment.
    is_lackey: Option<bool>,
    header: Option<String>,
    /// The columns of the latest row, while a header is looked for.
    columns: Option<usize>,
    /// What was read in the search for a header.
    ahead: VecDeque<Result<Entry, Error>>,
}

impl<R: Read> Reader<R> {
    /// Reads the first rows, to see whether there is a header.
    pub fn new(input: R, options: Options) -> Self {
        let lines = Lines::new(input, MAX_LINE);
        let mut reader = Self { lines, options, is_lackey: None, header: None, columns: None, ahead: VecDeque::new() };
        reader.read_ahead();
        reader
    }

    /// The first row, if it has no number, and the next row has one and no more fields or columns.
    pub fn header(&self) -> Option<&str> {
        self.header.as_deref()
    }

    /// Whether the trace is Lackey's, and so that of a whole program.
    pub fn is_lackey(&self) -> bool {
        self.is_lackey == Some(true)
    }

    /// Fills `entry` with the next one, or gives `false` at the end.
    pub fn read(&mut self, entry: &mut Entry) -> Result<bool, Error> {
        match self.ahead.pop_front() {
            Some(ahead) => ahead.map(|ahead| *entry = ahead).map(|()| true),
            None => self.read_line(entry),
        }
    }

    fn read_ahead(&mut self) {
        let mut columns = [0; 2];
        for count in &mut columns {
            self.columns = Some(0);
            let mut entry = Entry::default();
            let row = self.read_line(&mut entry).map(|found| found.then_some(entry));
            self.ahead.extend(row.transpose());
            *count = self.columns.take().unwrap_or(0);
        }
        // A tag with spaces, such as `load a`, is several fields in one column.
        let is_table = columns[0] > 1 && columns[0] >= columns[1];
        if let [Ok(first), Ok(second)] = self.ahead.make_contiguous()
            && self.options.header
            && first.numbers().is_empty()
            && !second.numbers().is_empty()
            && (is_table || first.fields().count() >= second.fields().count())
        {
            self.header = Some(first.to_string());
            self.ahead.pop_front();
        }
    }

    fn read_line(&mut self, entry: &mut Entry) -> Result<bool, Error> {
        entry.clear();
        while entry.form.text.is_empty() {
            let Some(line) = self.lines.next()? else { return Ok(false) };
            // Excel names its separator in a line of its own.
            if matches!(line.trim_ascii_start(), [] | [b'#', ..] | b"sep=," | b"sep=;" | b"sep=\t") {
                continue;
            }
            self.columns = self.columns.map(|_| fields::columns(line));
            let parsed = if *self.is_lackey.get_or_insert_with(|| lackey::recognizes(line)) {
                lackey::parse(line, entry)
            } else {
                fields::parse(line, self.options.radix, entry)
            };
            parsed.map_err(|cause| self.lines.error(cause))?;
            if self.options.data_only && self.is_lackey() && lackey::is_fetch(entry) {
                entry.clear();
            }
        }
        Ok(true)
    }
}

/// The start of some input, to quote in a message.
fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let shown = text.chars().take(40).map(|c| if c.is_control() { '?' } else { c });
    shown.chain(text.chars().nth(40).map(|_| '…')).collect()
}
