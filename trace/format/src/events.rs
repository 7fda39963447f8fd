//! A list of events, compressed.
//!
//! An event is its site and the step from that site's previous address, as two LEB128 numbers. In a loop nest those
//! repeat, so blocks of them shrink about 200 times under LZ4.

use crate::{Error, MAX_SITES};

/// The most bytes in a block before it is compressed.
pub(crate) const BLOCK: usize = 256 << 10;

/// The bytes of a site of 32 bits and a step of 64, at 7 bits each.
const LONGEST_EVENT: usize = 5 + 10;

/// One access to one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Event {
    /// An index into the sites of the nest's description.
    pub site: u32,
    pub address: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Events {
    pub(crate) count: u64,
    /// No event lies in two of them.
    pub(crate) blocks: Vec<Vec<u8>>,
}

impl Events {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// It ends early at a damaged block, which [`Events::verify`] rules out.
    pub fn iter(&self) -> EventReader<'_> {
        EventReader { blocks: &self.blocks, block: Vec::new(), position: 0, addresses: Vec::new() }
    }

    /// Fails unless all events can be read, and each has a site that `is_known`.
    pub fn verify(&self, is_known: impl Fn(u32) -> bool) -> Result<(), Error> {
        match self.iter().try_fold(0, |count, event| is_known(event.site).then_some(count + 1)) {
            None => Err(Error::Damaged("an event has a wrong site".into())),
            Some(count) if count != self.count => Err(Error::Damaged("a call's events cannot be read".into())),
            Some(_) => Ok(()),
        }
    }
}

impl FromIterator<Event> for Events {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut writer = EventWriter::default();
        events.into_iter().for_each(|event| writer.push(event));
        writer.finish()
    }
}

#[derive(Default)]
pub struct EventWriter {
    events: Events,
    compressed_bytes: usize,
    block: Vec<u8>,
    /// The latest of each site.
    addresses: Vec<u64>,
}

impl EventWriter {
    pub fn count(&self) -> u64 {
        self.events.count
    }

    /// The memory that the events so far take.
    pub fn bytes(&self) -> usize {
        self.compressed_bytes + self.block.len()
    }

    #[inline]
    pub fn push(&mut self, Event { site, address }: Event) {
        let previous = std::mem::replace(latest(&mut self.addresses, site), address);
        let step = address.wrapping_sub(previous) as i64;
        let sign_last = (step << 1) ^ (step >> 63);
        self.number(site.into());
        self.number(sign_last as u64);
        self.events.count += 1;
        if self.block.len() + LONGEST_EVENT > BLOCK {
            self.end_block();
        }
    }

    pub fn finish(mut self) -> Events {
        if !self.block.is_empty() {
            self.end_block();
        }
        self.events
    }

    #[inline]
    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.block.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.block.push(value as u8);
    }

    fn end_block(&mut self) {
        // A copy, since the compressor's buffer has room for the worst case.
        let compressed = lz4_flex::compress(&self.block).as_slice().to_vec();
        self.compressed_bytes += compressed.len();
        self.events.blocks.push(compressed);
        self.block.clear();
    }
}

#[derive(Clone)]
pub struct EventReader<'a> {
    /// Those after `block`.
    blocks: &'a [Vec<u8>],
    block: Vec<u8>,
    position: usize,
    addresses: Vec<u64>,
}

impl Iterator for EventReader<'_> {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        if self.position == self.block.len() {
            self.next_block()?;
        }
        let site = self.number().filter(|&site| site < MAX_SITES as u64)? as u32;
        let sign_last = self.number()?;
        let step = (sign_last >> 1) ^ (sign_last & 1).wrapping_neg();
        let address = latest(&mut self.addresses, site);
        *address = address.wrapping_add(step);
        Some(Event { site, address: *address })
    }
}

impl EventReader<'_> {
    #[cold]
    fn next_block(&mut self) -> Option<()> {
        let compressed = self.blocks.split_off_first()?;
        (self.block, self.position) = (lz4_flex::decompress(compressed, BLOCK).ok()?, 0);
        Some(())
    }

    #[inline]
    fn number(&mut self) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = *self.block.get(self.position)?;
            self.position += 1;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
    }
}

#[inline]
fn latest(addresses: &mut Vec<u64>, site: u32) -> &mut u64 {
    let site = site as usize;
    if site >= addresses.len() {
        addresses.resize(site + 1, 0);
    }
    &mut addresses[site]
}
