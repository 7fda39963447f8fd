//! Records from bytes, in any version so far.

use std::io::{self, BufRead, Read};

use crate::{Call, Contents, Error, Event, Events, Line, LoggedCall, MAGIC, Record, VERSION, Values};

/// The longest description or reason, in bytes.
const MAX_TEXT: u64 = 64 << 20;

/// Holds one record at a time. No length in the file is trusted for an allocation.
pub struct Reader<R> {
    input: R,
    version: u32,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let mut reader = Self { input, version: 0 };
        match reader.bytes() {
            Ok(magic) if magic == *MAGIC => {}
            Err(Error::Io(error)) => return Err(error.into()),
            _ => return Err(Error::NotATrace),
        }
        match u32::from_le_bytes(reader.bytes()?) {
            version @ 1..=VERSION => Ok(Self { version, ..reader }),
            other => Err(Error::Version(other)),
        }
    }

    /// The next record, with its nest.
    pub fn read(&mut self) -> Result<Option<(u64, Record)>, Error> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let ([kind], nest, number) = (self.bytes()?, self.word()?, self.word()?);
        let record = match kind {
            b'D' => Record::Description(self.text(number)?),
            b'K' => Record::Skipped(self.text(number)?),
            b'S' => Record::Started,
            b'A' => Record::Arrivals(number),
            b'C' if self.version == 1 => Record::Logged(self.logged_call(number != 0)?),
            b'C' => Record::Call(self.call(number != 0)?),
            _ => return Err(Error::Damaged(format!("no record has the kind {kind:#04x}"))),
        };
        Ok(Some((nest, record)))
    }

    fn call(&mut self, complete: bool) -> Result<Call, Error> {
        let (arguments, generated, original) = (self.list(Self::word)?, self.events()?, self.events()?);
        let values = Values {
            cells: self.word()?,
            stores: self.word()?,
            largest: self.list(Self::word)?,
            pointers: self.list(|this| Ok((this.word()?, this.word()?)))?,
            differences: self.list(Self::line)?,
        };
        Ok(Call { arguments, generated, original, values, complete })
    }

    fn events(&mut self) -> Result<Events, Error> {
        let block = |this: &mut Self| this.word().and_then(|length| this.run_of_bytes(length));
        Ok(Events { count: self.word()?, blocks: self.list(block)? })
    }

    fn line(&mut self) -> Result<Line, Error> {
        Ok(Line { address: self.word()?, original: self.contents()?, generated: self.contents()? })
    }

    fn contents(&mut self) -> Result<Contents, Error> {
        Ok(Contents { written: self.word()?, bytes: self.bytes()? })
    }

    fn logged_call(&mut self, complete: bool) -> Result<LoggedCall, Error> {
        let (arguments, generated, original) = (self.word()?, self.word()?, self.word()?);
        let event = |this: &mut Self| {
            Ok((Event { site: u32::from_le_bytes(this.bytes()?), address: this.word()? }, this.word()?))
        };
        Ok(LoggedCall {
            arguments: self.repeat(arguments, Self::word)?,
            generated: self.repeat(generated, event)?,
            original: self.repeat(original, event)?,
            complete,
        })
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.word().and_then(|count| self.repeat(count, item))
    }

    fn repeat<T>(&mut self, count: u64, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        (0..count).map(|_| item(self)).collect()
    }

    fn text(&mut self, length: u64) -> Result<String, Error> {
        if length > MAX_TEXT {
            return Err(Error::Damaged(format!("a text is longer than {} MB", MAX_TEXT >> 20)));
        }
        String::from_utf8(self.run_of_bytes(length)?).map_err(|_| Error::Damaged("a text is not UTF-8".into()))
    }

    fn run_of_bytes(&mut self, length: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        if self.input.by_ref().take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(Error::Truncated);
        }
        Ok(bytes)
    }

    fn word(&mut self) -> Result<u64, Error> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        match self.input.read_exact(&mut bytes) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Error::Truncated),
            Err(error) => Err(error.into()),
        }
    }
}
