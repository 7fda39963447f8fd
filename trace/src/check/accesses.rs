//! Whether the model enumerates the accesses that the original code made. The rules:
//!
//! 1. The model's writes are the original's stores, in the same order.
//! 2. A statement under a data-dependent predicate may skip instances: its stores are a subsequence of its writes.
//! 3. Each read of a statement without a predicate is in the original's hand at that point (see [`Window`]).
//! 4. Each load whose value is consumed is read by the model, unless the instruction always loads one address that
//!    the model never reads: that is a parameter or an input.
//!
//! Temporaries and results are not compared: the original keeps them in registers, or in local arrays.
//! The events are read once, in step with the model, and are never all in memory.

use std::ops::ControlFlow::{self, Break, Continue};

use rustc_hash::FxHashSet;
use tessel_model::{Access, ArrayId};
use tessel_tools::interpret::values;

use super::instances::Instances;
use super::layout::{Layout, Locator};
use super::window::{Tally, Window};
use crate::format::{Call, Event, EventReader};
use crate::report::{Finding, counted};
use crate::{Nest, Role, Site};

/// The finding, and the array that each site was seen to touch.
pub(super) fn compare(layout: &Layout, nest: &Nest, call: &Call) -> (Finding, Vec<Option<ArrayId>>) {
    let mut matcher = Matcher::new(layout, &nest.sites, call);
    let finding = match Instances::of(&layout.statements) {
        _ if !layout.scop.context.holds(&values(&[], &layout.params)) => {
            Finding::Differs("the guard let through parameters that the model rules out".into())
        }
        Err(error) => Finding::Differs(format!("the model cannot be enumerated: {error}")),
        Ok(instances) => match instances.scan(layout.patience, |index, counters| matcher.run(index, counters)) {
            Some(flow) => flow.break_value().unwrap_or_else(|| matcher.conclude()),
            None => Finding::Differs("the model has far more iterations than the original has events".into()),
        },
    };
    (finding, matcher.arrays)
}

/// An event and its position.
type Numbered = (u64, Event);

struct Matcher<'a> {
    layout: &'a Layout<'a>,
    sites: &'a [Site],
    complete: bool,
    events: Stream<'a>,
    window: Window<'a>,
    /// The next store that no predicate governs. It ends the window.
    store: Option<Numbered>,
    statements: Vec<Accesses<'a>>,
    /// For each site of a store under a predicate, its events.
    optional: Vec<Option<Stores<'a>>>,
    /// The cells of local arrays, and whether each site has touched one.
    local_cells: FxHashSet<u64>,
    is_local: Vec<bool>,
    arrays: Vec<Option<ArrayId>>,
}

/// What is compared of one statement.
struct Accesses<'a> {
    /// Each with the position of its last match.
    reads: Vec<(Locator<'a>, u64)>,
    write: Option<Locator<'a>>,
    has_predicate: bool,
    /// The site of its store, if it has a predicate.
    optional_site: Option<usize>,
}

type Stream<'a> = std::iter::Zip<std::ops::RangeFrom<u64>, EventReader<'a>>;

/// The events of one site, which the model may be far ahead of the window in.
struct Stores<'a> {
    site: usize,
    events: Stream<'a>,
    next: Option<Numbered>,
}

impl Stores<'_> {
    fn advance(&mut self) {
        self.next = self.events.find(|(_, event)| event.site as usize == self.site);
    }
}

impl<'a> Matcher<'a> {
    fn new(layout: &'a Layout, sites: &'a [Site], call: &'a Call) -> Self {
        let results = results(layout, sites, call);
        let locate = |access: &'a Access| layout.locator(access).filter(|_| !results.contains(&access.array));
        let statements = layout.statements.iter().enumerate().map(|(index, statement)| {
            let is_own = |site: &Site| matches!(&site.role, Role::Store { statements } if statements.contains(&index));
            Accesses {
                reads: statement.reads().filter_map(locate).map(|read| (read, 0)).collect(),
                write: locate(&statement.write),
                has_predicate: statement.predicate.is_some(),
                optional_site: statement.predicate.as_ref().and_then(|_| sites.iter().position(is_own)),
            }
        });
        let statements: Vec<_> = statements.collect();
        let stores_of = |site: usize| {
            statements.iter().any(|statement| statement.optional_site == Some(site)).then(|| {
                let mut stores = Stores { site, events: (0..).zip(call.original.iter()), next: None };
                stores.advance();
                stores
            })
        };
        let mut matcher = Self {
            layout,
            sites,
            complete: call.complete,
            events: (0..).zip(call.original.iter()),
            window: Window::new(sites),
            store: None,
            optional: (0..sites.len()).map(stores_of).collect(),
            statements,
            local_cells: FxHashSet::default(),
            is_local: vec![false; sites.len()],
            arrays: vec![None; sites.len()],
        };
        matcher.fill_window();
        matcher
    }

    fn fill_window(&mut self) {
        self.store = None;
        for (position, event) in &mut self.events {
            let number = event.site as usize;
            match self.sites[number].role {
                Role::Store { .. } if self.optional[number].is_none() => {
                    self.store = Some((position, event));
                    return;
                }
                Role::Local => _ = self.local_cells.insert(event.address),
                _ if self.local_cells.is_empty() || self.is_local[number] => {}
                _ => self.is_local[number] = self.local_cells.contains(&event.address),
            }
            self.window.add(position, event);
        }
    }

    fn run(&mut self, index: usize, counters: &[i64]) -> ControlFlow<Finding> {
        if !self.complete && self.store.is_none() {
            return Break(Finding::Unknown);
        }
        let Accesses { reads, has_predicate, .. } = &mut self.statements[index];
        for (read, latest) in reads {
            // What a predicate guards may not have run, and must not move the mark of what did.
            let latest = if *has_predicate { &mut 0 } else { latest };
            let found = |site: usize| _ = self.arrays[site].get_or_insert(read.access.array);
            let is_in_hand = read.address(counters).is_some_and(|address| self.window.read(address, latest, found));
            if !is_in_hand && !*has_predicate {
                let (instance, cell) = (self.layout.instance(index, counters), self.layout.cell(read.access, counters));
                return Break(Finding::Differs(format!(
                    "at {instance}, the model reads {cell}, which the original does not load at that point"
                )));
            }
        }
        self.write(index, counters)
    }

    fn write(&mut self, index: usize, counters: &[i64]) -> ControlFlow<Finding> {
        let Accesses { write: Some(write), optional_site, .. } = &self.statements[index] else { return Continue(()) };
        let array = write.access.array;
        let is_this = |(_, store): &Numbered| {
            write.address(counters) == Some(store.address)
                && self.sites[store.site as usize].bytes as usize == self.layout.scop[array].element.bytes()
        };
        if let Some(stores) = optional_site.and_then(|site| self.optional[site].as_mut()) {
            if stores.next.as_ref().is_some_and(is_this) {
                self.arrays[stores.site] = Some(array);
                stores.advance();
            }
            return Continue(());
        }
        let Some((position, store)) = self.store.filter(is_this) else {
            let (instance, cell) = (self.layout.instance(index, counters), self.layout.cell(write.access, counters));
            let actual = match self.store {
                Some(store) => format!("the original's next store is {}", self.describe(store)),
                None => "the original makes no further store".into(),
            };
            return Break(Finding::Differs(format!("at {instance}, the model writes {cell}, but {actual}")));
        };
        self.arrays[store.site as usize] = Some(array);
        self.window.add(position, store);
        self.window.close();
        self.fill_window();
        Continue(())
    }

    /// After the model's last instance.
    fn conclude(&mut self) -> Finding {
        if !self.complete {
            return Finding::Unknown;
        }
        let tallies = self.window.finish();
        let stores = self.optional.iter().flatten().filter_map(|stores| stores.next).chain(self.store);
        let loads = tallies.iter().enumerate().filter_map(|(site, tally)| self.unmatched_load(site, tally));
        if let Some(event) = stores.chain(loads).min_by_key(|(position, _)| *position) {
            return Finding::Differs(format!("the model has no access for the original's {}", self.describe(event)));
        }
        let total = |is_counted: fn(&Site) -> bool, count: fn(&Tally) -> u64| -> u64 {
            self.sites.iter().zip(&tallies).filter(|(site, _)| is_counted(site)).map(|(_, tally)| count(tally)).sum()
        };
        let loads = counted(total(Site::is_load, |tally| tally.matched), "load");
        let stores = counted(total(Site::is_store, |tally| tally.events), "store");
        let mut text = format!("enumerates the same {loads} and {stores}");
        if let others @ 1.. = total(Site::is_load, |tally| tally.compared - tally.matched) {
            let others = counted(others, "load");
            text += &format!(", leaving out {others} of sizes, pointers, invariants, local arrays or unused values");
        }
        let all = total(Site::is_load, |tally| tally.events);
        if total(Site::is_load, |tally| tally.compared) < all {
            text += &format!("; those loads are a sample of {all}");
        }
        Finding::Same(text)
    }

    /// The first event of a site that breaks rule 4.
    fn unmatched_load(&self, site: usize, tally: &Tally) -> Option<Numbered> {
        let is_modelled = (tally.moves || tally.matched > 0) && !self.is_local[site];
        let must_match = is_modelled && self.sites[site].role == Role::Load { consumed: true };
        let (position, address) = tally.unmatched.filter(|_| must_match)?;
        Some((position, Event { site: site as u32, address }))
    }

    /// `event 17, load@7:12 of A[0][3]`
    fn describe(&self, (position, Event { site, address }): Numbered) -> String {
        let cell = self.layout.name(address, self.arrays[site as usize]);
        format!("event {position}, {} of {cell}", self.sites[site as usize])
    }
}

/// The arrays that stand for values used after the nest.
fn results(layout: &Layout, sites: &[Site], call: &Call) -> Vec<ArrayId> {
    if sites.iter().all(|site| site.role != Role::Result) {
        return Vec::new();
    }
    let events = call.original.iter().filter(|event| sites[event.site as usize].role == Role::Result);
    events.filter_map(|event| layout.scalar_at(event.address)).collect()
}
