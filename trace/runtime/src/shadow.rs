//! What the generated code left in each byte that either run writes.
//!
//! A byte is saved before the first store to it. Undoing the generated code swaps its bytes with the saved ones, which
//! restores the memory and leaves its results here. When the original ends, memory holds the other side.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use rustc_hash::FxHashMap;
use tessel_trace_format::{Contents, LINE, Line, offsets};

#[derive(Default)]
pub struct Shadow {
    lines: Vec<Saved>,
    positions: FxHashMap<u64, usize>,
    /// The position of the line that was stored to last.
    latest: usize,
}

struct Saved {
    address: u64,
    generated: Contents,
    /// A bit for each byte that the original wrote, and for the first byte of each of its cells.
    by_original: u64,
    cell_starts: u64,
}

#[derive(Clone, Copy)]
pub enum Writer {
    Generated,
    Original,
}

impl Shadow {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.lines.len() * (size_of::<Saved>() + 2 * size_of::<(u64, usize)>())
    }

    /// Notes that a cell is about to be written.
    ///
    /// # Safety
    /// The cell can be read and written until the last use of this shadow.
    #[inline]
    pub unsafe fn before_store(&mut self, cell: Range<usize>, writer: Writer) {
        let mut next = cell.start;
        while next < cell.end {
            let (address, offset) = Line::locate(next as u64);
            let length = (cell.end - next).min(LINE - offset);
            let mask = (u64::MAX >> (LINE - length)) << offset;
            let line = self.line(address);
            let fresh = mask & !(line.generated.written | line.by_original);
            if fresh != 0 {
                for offset in (offset..offset + length).filter(|offset| fresh >> offset & 1 == 1) {
                    // SAFETY: the byte lies in the cell.
                    line.generated.bytes[offset] = unsafe { *with_exposed_provenance(address as usize + offset) };
                }
            }
            match writer {
                Writer::Generated => line.generated.written |= mask,
                Writer::Original => {
                    line.by_original |= mask;
                    line.cell_starts |= u64::from(next == cell.start) << offset;
                }
            }
            next += length;
        }
    }

    /// Gives memory the bytes that it had before the generated code ran.
    pub fn undo(&mut self) {
        for Saved { address, generated, .. } in &mut self.lines {
            for offset in offsets(generated.written) {
                let byte = with_exposed_provenance_mut(*address as usize + offset);
                // SAFETY: `before_store` was promised that the byte stays writable.
                unsafe { std::ptr::swap(&mut generated.bytes[offset], byte) };
            }
        }
    }

    /// How many cells the original wrote.
    pub fn cells(&self) -> u64 {
        self.lines.iter().map(|line| u64::from(line.cell_starts.count_ones())).sum()
    }

    /// The lines in which memory is not as the generated code left it, in order.
    pub fn differences(self) -> Vec<Line> {
        let compared = self.lines.into_iter().map(|Saved { address, generated, by_original, .. }| {
            let mut original = Contents { written: by_original, bytes: [0; LINE] };
            for offset in offsets(by_original) {
                // SAFETY: `before_store` was promised that the byte stays readable.
                original.bytes[offset] = unsafe { *with_exposed_provenance(address as usize + offset) };
            }
            Line { address, original, generated }
        });
        let mut differences: Vec<_> = compared.filter(|line| !line.agrees()).collect();
        differences.sort_unstable_by_key(|line| line.address);
        differences
    }

    #[inline]
    fn line(&mut self, address: u64) -> &mut Saved {
        if self.lines.get(self.latest).is_none_or(|line| line.address != address) {
            self.latest = *self.positions.entry(address).or_insert_with(|| {
                let generated = Contents { written: 0, bytes: [0; LINE] };
                self.lines.push(Saved { address, generated, by_original: 0, cell_starts: 0 });
                self.lines.len() - 1
            });
        }
        &mut self.lines[self.latest]
    }
}
