//! What the original code has in hand between two of its stores.
//!
//! The model reads a cell in the statement that needs it, but the original may have loaded it long before, or have
//! kept what it stored there. So a read is matched by an event of the window, or by the latest execution of some
//! instruction before the window, whose value is still in a register.

use std::ops::Range;

use crate::Site;
use crate::format::Event;

pub(super) struct Window<'a> {
    events: &'a [Event],
    sites: &'a [Site],
    range: Range<usize>,
    /// The address and the position of each event in `range`, sorted.
    sorted: Vec<(u64, usize)>,
    /// For each site, the positions of its latest execution before `range`.
    held: Vec<Range<usize>>,
    /// Whether a read of the model has matched each event. Within `range`, an address's first event stands for all.
    matched: Vec<bool>,
}

impl<'a> Window<'a> {
    pub fn new(events: &'a [Event], sites: &'a [Site]) -> Self {
        let (held, matched) = (vec![0..0; sites.len()], vec![false; events.len()]);
        Self { events, sites, range: 0..0, sorted: Vec::new(), held, matched }
    }

    pub fn end(&self) -> usize {
        self.range.end
    }

    /// Moves on to the events `range`.
    pub fn open(&mut self, range: Range<usize>) {
        for alike in self.sorted.chunk_by(|a, b| a.0 == b.0) {
            let matched = self.matched[alike[0].1];
            alike.iter().for_each(|&(_, position)| self.matched[position] = matched);
        }
        for position in self.range.start..range.start {
            let site = self.events[position].site as usize;
            let continues =
                self.sites[site].bulk && self.position_held(site, self.events[position].address) == position;
            let start = if continues && self.held[site].end == position { self.held[site].start } else { position };
            self.held[site] = start..position + 1;
        }
        self.sorted.clear();
        self.sorted.extend(range.clone().map(|position| (self.events[position].address, position)));
        self.sorted.sort_unstable();
        self.range = range;
    }

    /// The position that an address would have in a site's latest execution, if that were long enough.
    fn position_held(&self, site: usize, address: u64) -> usize {
        let start = self.held[site].start;
        let cells = address.wrapping_sub(self.events[start].address) / u64::from(self.sites[site].bytes);
        start.saturating_add(cells as usize)
    }

    /// Matches a read, and calls `found` with the sites that had the cell. `latest` is the position of the last match
    /// for the same access of the model: matches must not go backward, which checks the order within a window.
    pub fn read(&mut self, address: u64, latest: &mut usize, mut found: impl FnMut(usize)) -> bool {
        let mut is_held = false;
        for site in 0..self.sites.len() {
            if !self.held[site].is_empty() {
                let position = self.position_held(site, address);
                if self.held[site].contains(&position) && self.events[position].address == address {
                    (self.matched[position], is_held) = (true, true);
                    found(site);
                }
            }
        }
        let first_from = |position: usize| {
            let index = self.sorted.partition_point(|&entry| entry < (address, position));
            self.sorted.get(index).filter(|entry| entry.0 == address).map(|entry| entry.1)
        };
        if let Some(first) = first_from(0) {
            self.matched[first] = true;
        }
        let next = first_from(*latest).inspect(|&position| found(self.events[position].site as usize));
        if !is_held {
            *latest = next.unwrap_or(*latest);
        }
        is_held || next.is_some()
    }

    /// Whether each event was matched.
    pub fn finish(mut self) -> Vec<bool> {
        self.open(self.range.end..self.range.end);
        self.matched
    }
}
