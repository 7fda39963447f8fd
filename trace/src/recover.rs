//! The loop nest that PLR finds in the events of the original code.

use serde::Serialize;
use tessel_plr::{Entry, Item, Overflow, Radix, Recognizer, Search};

use crate::format::{Event, Events};
use crate::{Role, Site};

/// A report shows this many lines of a nest.
const SHOWN_LINES: usize = 40;

/// How often a regular nest may name each instruction: loops of two iterations stay unrolled.
const LINES_PER_SITE: usize = 4;

/// The search is slow where it finds no loops, so it ends when the nest has this many lines.
const MOST_LINES: usize = 20_000;

/// An array's name, and its base if its cells lie at offsets from it.
pub(crate) type Origin = (String, Option<u64>);

#[derive(Debug, Clone, Serialize)]
pub struct Recovered {
    pub accesses: u64,
    pub regularity: Regularity,
    /// The start of the nest, in the notation of `tessel plr`.
    pub text: String,
    pub lines: usize,
    /// Whether the nest expands to the events.
    pub faithful: bool,
    /// It stands for the first `accesses` events only.
    #[serde(skip)]
    pub is_partial: bool,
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

/// The entries of one site: its label, then the address, or the array and the offset in bytes.
#[derive(Clone)]
struct Template {
    entry: Entry,
    base: Option<u64>,
}

impl Template {
    fn new(site: &Site, origin: Option<&Origin>) -> Self {
        let (mut entry, base) = (Entry::default(), origin.and_then(|origin| origin.1));
        entry.tag(&site.to_string());
        if let Some((name, _)) = origin {
            entry.tag(name);
        }
        entry.number(0, if base.is_some() { Radix::Decimal } else { Radix::Hexadecimal });
        Self { entry, base }
    }

    fn at(&mut self, address: u64) -> &Entry {
        let offset = |base: u64| i128::from(address.wrapping_sub(base) as i64);
        self.entry.numbers_mut()[0] = self.base.map_or(address.into(), offset);
        &self.entry
    }
}

/// Recognizes the events of the sites that `wanted` picks. `origins` may be empty.
pub(crate) fn recover(
    sites: &[Site],
    origins: &[Option<Origin>],
    events: &Events,
    wanted: impl Fn(usize) -> bool,
) -> Recovered {
    let template = |(index, site)| Template::new(site, origins.get(index).and_then(Option::as_ref));
    let mut templates: Vec<_> = sites.iter().enumerate().map(template).collect();
    let is_taken: Vec<_> =
        sites.iter().enumerate().map(|(index, site)| wanted(index) && site.role != Role::Result).collect();
    let mut events = events.iter().filter(|event| is_taken[event.site as usize]);

    let (mut unexpanded, mut expected) = (events.clone(), templates.clone());
    let mut expanded = 0;
    let mut take = |summary: &mut Summary, item: Item| {
        let expansion = item.expand(|entry| {
            let is_next = |Event { site, address }| entry == expected[site as usize].at(address);
            summary.differs |= !unexpanded.next().is_some_and(is_next);
            expanded += 1;
            Ok::<_, Overflow>(())
        });
        summary.differs |= expansion.is_err();
        summary.add(&item);
    };
    let original_sites = sites.iter().filter(|site| site.role != Role::Generated).count();
    let search = Search { window: Search::default().window.max(2 * original_sites), ..Search::default() };
    let (mut recognizer, mut summary, mut seen) = (Recognizer::new(search), Summary::default(), vec![0; sites.len()]);
    while summary.lines < MOST_LINES
        && let Some(Event { site, address }) = events.next()
    {
        seen[site as usize] += 1;
        recognizer.push(templates[site as usize].at(address));
        recognizer.take_settled().into_iter().for_each(|item| take(&mut summary, item));
    }
    recognizer.finish().into_iter().for_each(|item| take(&mut summary, item));

    let (accesses, regularity) = (seen.iter().sum(), summary.regularity(&seen));
    let (faithful, is_partial) = (!summary.differs && expanded == accesses, events.next().is_some());
    Recovered { accesses, regularity, text: summary.text, lines: summary.lines, faithful, is_partial }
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
    fn regularity(&self, seen: &[u64]) -> Regularity {
        if self.vals > LINES_PER_SITE * seen.iter().filter(|&&count| count > 0).count() {
            Regularity::Irregular
        } else if seen.iter().sum::<u64>() <= 2 * self.vals as u64 {
            Regularity::Short
        } else if self.polynomial {
            Regularity::Polynomial
        } else {
            Regularity::Affine
        }
    }
}
