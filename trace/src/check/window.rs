//! What the original code has in hand between two of its stores.
//!
//! The model reads a cell in the statement that needs it, but the original may have loaded it long before, or have
//! kept what it stored there. So a read is matched by an event of the window, or by the latest execution of some
//! instruction before the window, whose value is still in a register.
//!
//! A window holds each cell once for each site, however often it is loaded. If the cells are still too many, as in
//! a sum over a large matrix, it keeps a sample of the addresses from then on.

use rustc_hash::FxHashMap;

use crate::Site;
use crate::format::Event;

/// The most cells in a window.
const MOST_CELLS: usize = 1 << 20;

/// Up to this many cells, a search is faster than an index.
const SEARCHED: usize = 12;

pub(super) struct Window<'a> {
    sites: &'a [Site],
    cells: Vec<Cell>,
    /// The last of `cells` for each address, once they are more than [`SEARCHED`].
    index: FxHashMap<u64, usize>,
    /// One for each site that has had an event, at the site's number.
    tracks: Vec<Track>,
    /// One address in `2^thinning` is kept.
    thinning: u32,
}

/// The events of one site at one address, within one window.
#[derive(Clone, Copy)]
struct Cell {
    event: Event,
    /// The positions of the first and of the last.
    first: u64,
    last: u64,
    count: u64,
    /// A read of the model has matched them.
    matched: bool,
    /// In an indexed window, the previous cell with this address.
    previous: Option<u32>,
}

#[derive(Default)]
struct Track {
    /// The position at which the site's latest execution starts, and the event that would continue it.
    start: u64,
    continuation: Option<(u64, u64)>,
    /// The cells of its latest execution before the window, by address, and the position at which that started.
    held: Vec<Cell>,
    held_start: u64,
    tally: Tally,
}

/// What became of the events of one site.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub events: u64,
    /// How many of them were compared, and how many of those a read matched.
    pub compared: u64,
    pub matched: u64,
    /// The position and the address of the first that was not.
    pub unmatched: Option<(u64, u64)>,
    first_address: u64,
    /// They do not all have one address.
    pub moves: bool,
}

impl<'a> Window<'a> {
    pub fn new(sites: &'a [Site]) -> Self {
        Self { sites, cells: Vec::new(), index: FxHashMap::default(), tracks: Vec::new(), thinning: 0 }
    }

    /// Takes in the next event.
    #[inline]
    pub fn add(&mut self, position: u64, event: Event) {
        let (number, address) = (event.site as usize, event.address);
        if number >= self.tracks.len() {
            self.tracks.resize_with(number + 1, Track::default);
        }
        let (site, track) = (&self.sites[number], &mut self.tracks[number]);
        if track.continuation != Some((position, address)) {
            track.start = position;
        }
        track.continuation = site.bulk.then(|| (position + 1, address.wrapping_add(site.bytes.into())));
        track.tally.count(address);
        if self.keeps(address) {
            self.insert(Cell { event, first: position, last: position, count: 1, matched: false, previous: None });
        }
    }

    /// Starts a new, empty window.
    #[inline]
    pub fn close(&mut self) {
        if self.is_indexed() {
            self.index.clear();
            self.index.shrink_to(self.cells.len());
        }
        for cell in self.cells.drain(..) {
            self.tracks[cell.event.site as usize].hold_or_retire(cell);
        }
    }

    /// Matches a read, and calls `found` with the sites that had the cell. `latest` is the position of the last match
    /// for the same access of the model: matches must not go backward, which checks the order within a window.
    #[inline]
    pub fn read(&mut self, address: u64, latest: &mut u64, mut found: impl FnMut(usize)) -> bool {
        if !self.keeps(address) {
            return true;
        }
        let mut is_held = false;
        for (site, track) in self.tracks.iter_mut().enumerate() {
            if let Ok(at) = track.held.binary_search_by_key(&address, |cell| cell.event.address) {
                (track.held[at].matched, is_held) = (true, true);
                found(site);
            }
        }
        let mut next = None::<u64>;
        self.each_cell_at(address, |cell| {
            cell.matched = true;
            if cell.last >= *latest {
                found(cell.event.site as usize);
                let earliest = cell.first.max(*latest);
                next = Some(next.map_or(earliest, |other| other.min(earliest)));
            }
        });
        if !is_held {
            *latest = next.unwrap_or(*latest);
        }
        is_held || next.is_some()
    }

    /// One for each site, up to the last that had an event.
    pub fn finish(&mut self) -> Vec<Tally> {
        self.close();
        self.tracks.iter_mut().for_each(Track::release);
        self.tracks.iter().map(|track| track.tally).collect()
    }

    #[inline]
    fn keeps(&self, address: u64) -> bool {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        self.thinning == 0 || address.wrapping_mul(GOLDEN_RATIO).leading_zeros() >= self.thinning
    }

    fn is_indexed(&self) -> bool {
        self.cells.len() > SEARCHED
    }

    #[inline]
    fn each_cell_at(&mut self, address: u64, mut visit: impl FnMut(&mut Cell)) {
        if !self.is_indexed() {
            return self.cells.iter_mut().filter(|cell| cell.event.address == address).for_each(visit);
        }
        let mut next = self.index.get(&address).copied();
        while let Some(at) = next {
            visit(&mut self.cells[at]);
            next = self.cells[at].previous.map(|at| at as usize);
        }
    }

    #[inline]
    fn insert(&mut self, new: Cell) {
        let mut is_known = false;
        self.each_cell_at(new.event.address, |cell| {
            if cell.event.site == new.event.site {
                (cell.last, cell.count, is_known) = (new.last, cell.count + 1, true);
            }
        });
        if is_known {
            return;
        }
        let was_indexed = self.is_indexed();
        self.cells.push(new);
        if self.cells.len() > MOST_CELLS {
            self.thin_out();
        } else if self.is_indexed() {
            self.index_from(if was_indexed { self.cells.len() - 1 } else { 0 });
        }
    }

    fn index_from(&mut self, start: usize) {
        for (at, cell) in self.cells.iter_mut().enumerate().skip(start) {
            cell.previous = self.index.insert(cell.event.address, at).map(|previous| previous as u32);
        }
    }

    /// Halves the sample.
    #[cold]
    fn thin_out(&mut self) {
        self.thinning += 1;
        let mut cells = std::mem::take(&mut self.cells);
        cells.retain(|cell| self.keeps(cell.event.address));
        self.cells = cells;
        for site in 0..self.tracks.len() {
            let mut held = std::mem::take(&mut self.tracks[site].held);
            held.retain(|cell| self.keeps(cell.event.address));
            self.tracks[site].held = held;
        }
        self.index.clear();
        if self.is_indexed() {
            self.index_from(0);
        }
    }
}

impl Track {
    /// A cell leaves the window. It stays in hand if it belongs to the site's latest execution.
    #[inline]
    fn hold_or_retire(&mut self, cell: Cell) {
        if cell.last < self.start {
            return self.tally.retire(&cell);
        }
        if self.held_start != self.start {
            self.release();
            self.held_start = self.start;
        }
        self.held.push(cell);
        let mut at = self.held.len() - 1;
        while at > 0 && self.held[at - 1].event.address > cell.event.address {
            self.held.swap(at - 1, at);
            at -= 1;
        }
    }

    #[inline]
    fn release(&mut self) {
        self.held.drain(..).for_each(|cell| self.tally.retire(&cell));
    }
}

impl Tally {
    #[inline]
    fn count(&mut self, address: u64) {
        if self.events == 0 {
            self.first_address = address;
        }
        self.events += 1;
        self.moves |= address != self.first_address;
    }

    #[inline]
    fn retire(&mut self, cell: &Cell) {
        self.compared += cell.count;
        if cell.matched {
            self.matched += cell.count;
        } else if self.unmatched.is_none_or(|(position, _)| cell.first < position) {
            self.unmatched = Some((cell.first, cell.event.address));
        }
    }
}
