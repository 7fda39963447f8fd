//! Lines of bounded length that end in LF, CRLF or CR, from UTF-8 or, after a byte-order mark, UTF-16.

use std::io::{ErrorKind, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{Cause, Error};

const CHUNK: usize = 64 << 10;

pub(crate) struct Lines<R> {
    input: DecodeReaderBytes<R, Vec<u8>>,
    /// `buffer[start..end]` is yet to be given out.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    at_end: bool,
    after_return: bool,
    longest: usize,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub(crate) fn new(input: R, longest: usize) -> Self {
        let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self { input, buffer: Vec::new(), start: 0, end: 0, at_end: false, after_return: false, longest, number: 0 }
    }

    /// An error in the line that was read last.
    pub(crate) fn error(&self, cause: Cause) -> Error {
        Error { line: self.number, cause }
    }

    pub(crate) fn next(&mut self) -> Result<Option<&[u8]>, Error> {
        self.number += 1;
        let length = loop {
            if self.start < self.end && std::mem::take(&mut self.after_return) && self.buffer[self.start] == b'\n' {
                self.start += 1;
            }
            let pending = &self.buffer[self.start..self.end];
            match memchr::memchr2(b'\n', b'\r', pending) {
                Some(length) => {
                    self.after_return = pending[length] == b'\r';
                    break length;
                }
                None if self.at_end && pending.is_empty() => return Ok(None),
                None if self.at_end || pending.len() > self.longest => break pending.len(),
                None => self.refill().map_err(|cause| self.error(cause))?,
            }
        };
        if length > self.longest {
            return Err(self.error(Cause::TooLong(self.longest)));
        }
        let line = &self.buffer[self.start..][..length];
        self.start = self.end.min(self.start + length + 1);
        Ok(Some(line))
    }

    fn refill(&mut self) -> Result<(), Cause> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.buffer.resize(self.buffer.len().max(self.end + CHUNK), 0);
        match self.input.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.at_end = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
