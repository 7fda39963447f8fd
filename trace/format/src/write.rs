//! Records as bytes.

use std::io::{self, Write};

use crate::{Call, Events, MAGIC, Record, VERSION, Values};

pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())
}

impl Record {
    /// `nest` is any number that tells this nest from the others.
    pub fn write(&self, nest: u64, out: &mut impl Write) -> io::Result<()> {
        let mut start = |kind: u8, number: u64| {
            out.write_all(&[kind])?;
            words(out, &[nest, number])
        };
        match self {
            Self::Description(text) => start(b'D', text.len() as u64).and_then(|()| out.write_all(text.as_bytes())),
            Self::Skipped(text) => start(b'K', text.len() as u64).and_then(|()| out.write_all(text.as_bytes())),
            Self::Started => start(b'S', 0),
            Self::Arrivals(count) => start(b'A', *count),
            Self::Call(body) => start(b'C', body.complete.into()).and_then(|()| call(out, body)),
            Self::Logged(_) => Err(io::Error::other("a call of version 1 is only ever read")),
        }
    }
}

fn call<W: Write>(out: &mut W, Call { arguments, generated, original, values, .. }: &Call) -> io::Result<()> {
    let Values { cells, stores, largest, pointers, differences } = values;
    list(out, arguments, |out, &argument| words(out, &[argument]))?;
    events(out, generated)?;
    events(out, original)?;
    words(out, &[*cells, *stores])?;
    list(out, largest, |out, &bits| words(out, &[bits]))?;
    list(out, pointers, |out, &(address, pointer)| words(out, &[address, pointer]))?;
    list(out, differences, |out, line| {
        words(out, &[line.address])?;
        [&line.original, &line.generated]
            .into_iter()
            .try_for_each(|contents| words(out, &[contents.written]).and_then(|()| out.write_all(&contents.bytes)))
    })
}

fn events<W: Write>(out: &mut W, events: &Events) -> io::Result<()> {
    words(out, &[events.count])?;
    list(out, &events.blocks, |out, block| words(out, &[block.len() as u64]).and_then(|()| out.write_all(block)))
}

fn list<W: Write, T>(out: &mut W, items: &[T], write: impl Fn(&mut W, &T) -> io::Result<()>) -> io::Result<()> {
    words(out, &[items.len() as u64])?;
    items.iter().try_for_each(|item| write(out, item))
}

fn words(out: &mut impl Write, words: &[u64]) -> io::Result<()> {
    words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))
}
