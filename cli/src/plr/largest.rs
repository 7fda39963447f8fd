//! The loops that produce the most entries, which a real program's trace buries under its start-up code.

use std::io::{self, Write};

use tessel_plr::Item;

pub struct Largest {
    wanted: usize,
    /// The largest first, and the earliest among equals.
    nests: Vec<Ranked>,
    /// Of all items so far.
    entries: u128,
}

pub struct Ranked {
    pub item: Item,
    entries: u128,
    /// The number of its first entry in the trace, from 1.
    start: u128,
}

impl Largest {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, nests: Vec::new(), entries: 0 }
    }

    /// Takes the next item of the trace.
    pub fn add(&mut self, item: &Item) {
        let entries = item.entries().expect("the item was recognized in entries that were read");
        let place = self.nests.partition_point(|other| other.entries >= entries);
        if matches!(item, Item::Loop(_)) && place < self.wanted {
            self.nests.insert(place, Ranked { item: item.clone(), entries, start: self.entries + 1 });
            self.nests.truncate(self.wanted);
        }
        self.entries += entries;
    }

    pub fn nests(&self) -> &[Ranked] {
        &self.nests
    }

    /// Each nest under a comment with its size, and with `margin` before each of its lines.
    pub fn write(&self, out: &mut impl Write, margin: &str) -> io::Result<()> {
        for Ranked { item, entries, start } in &self.nests {
            let share = 100.0 * *entries as f64 / self.entries as f64;
            writeln!(out, "# {entries} of {} entries ({share:.1}%), from entry {start}", self.entries)?;
            item.to_string().lines().try_for_each(|line| writeln!(out, "{margin}{line}"))?;
        }
        Ok(())
    }
}
