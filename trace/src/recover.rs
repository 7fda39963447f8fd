//! The loop nest that PLR finds in the events of the original code.

use serde::Serialize;
use tessel_plr::{Entry, Item, Overflow, Radix, Recognizer, Search};

use crate::format::Event;
use crate::{Role, Site};

/// A report shows this many lines of a nest.
const SHOWN_LINES: usize = 40;

/// How often a regular nest may name each instruction: loops of two iterations stay unrolled.
const LINES_PER_SITE: usize = 4;

/// An array's name, and its base if its cells lie at offsets from it.
pub(crate) type Origin = (String, Option<u64>);

#[derive(Debug, Clone, Serialize)]
pub struct Recovered {
    pub accesses: usize,
    pub regularity: Regularity,
    /// The start of the nest, in the notation of `tessel plr`.
    pub text: String,
    pub lines: usize,
    /// Whether the nest expands to the events.
    pub faithful: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Regularity {
    Affine,
    Polynomial,
    Irregular,
    /// Too few events to tell.
    Short,
}

/// The entry for an event: its site's `label`, then the address, or the array and the offset in bytes.
fn fill_entry(entry: &mut Entry, label: &str, origin: Option<&Origin>, address: u64) {
    entry.clear().tag(label);
    if let Some((name, _)) = origin {
        entry.tag(name);
    }
    match origin {
        Some(&(_, Some(base))) => entry.number(address.wrapping_sub(base) as i64, Radix::Decimal),
        _ => entry.number(address, Radix::Hexadecimal),
    };
}

/// Recognizes the events of the sites that `wanted` picks. `origins` may be empty.
pub(crate) fn recover(
    sites: &[Site],
    origins: &[Option<Origin>],
    events: &[Event],
    wanted: impl Fn(usize) -> bool,
) -> Recovered {
    let labels: Vec<_> = sites.iter().map(Site::to_string).collect();
    let fill = |entry: &mut Entry, event: &Event| {
        let site = event.site as usize;
        fill_entry(entry, &labels[site], origins.get(site).and_then(Option::as_ref), event.address);
    };
    let events = events.iter().filter(|event| wanted(event.site as usize));
    let events = events.filter(|event| sites[event.site as usize].role != Role::Result);

    let (mut summary, mut unexpanded, mut expected) = (Summary::default(), events.clone(), Entry::default());
    let mut take = |item: Item| {
        let expansion = item.expand(|entry| {
            summary.differs |=
                unexpanded.next().map(|event| fill(&mut expected, event)).is_none() || *entry != expected;
            Ok::<_, Overflow>(())
        });
        summary.differs |= expansion.is_err();
        summary.add(&item);
    };
    let search = Search { window: Search::default().window.max(2 * sites.len()), ..Search::default() };
    let (mut recognizer, mut entry, mut seen) = (Recognizer::new(search), Entry::default(), vec![0; sites.len()]);
    for event in events {
        seen[event.site as usize] += 1;
        fill(&mut entry, event);
        recognizer.push(&entry);
        recognizer.take_settled().into_iter().for_each(&mut take);
    }
    recognizer.finish().into_iter().for_each(take);

    let (faithful, regularity) = (!summary.differs && unexpanded.next().is_none(), summary.regularity(&seen));
    Recovered { accesses: seen.iter().sum(), regularity, text: summary.text, lines: summary.lines, faithful }
}

#[derive(Default)]
struct Summary {
    text: String,
    lines: usize,
    vals: usize,
    polynomial: bool,
    differs: bool,
}

impl Summary {
    fn add(&mut self, item: &Item) {
        if self.lines < SHOWN_LINES {
            self.text.extend(item.to_string().split_inclusive('\n').take(SHOWN_LINES - self.lines));
        }
        self.polynomial |= !item.is_affine();
        self.count(item);
    }

    fn count(&mut self, item: &Item) {
        self.lines += 1;
        match item {
            Item::Val(_) => self.vals += 1,
            Item::Loop(nest) => nest.body.iter().for_each(|item| self.count(item)),
        }
    }

    /// `seen` counts the events of each site.
    fn regularity(&self, seen: &[usize]) -> Regularity {
        if self.vals > LINES_PER_SITE * seen.iter().filter(|&&count| count > 0).count() {
            Regularity::Irregular
        } else if seen.iter().sum::<usize>() <= 2 * self.vals {
            Regularity::Short
        } else if self.polynomial {
            Regularity::Polynomial
        } else {
            Regularity::Affine
        }
    }
}
