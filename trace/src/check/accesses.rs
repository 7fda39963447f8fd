//! Whether the model enumerates the accesses that the original code made. The rules:
//!
//! 1. The model's writes are the original's stores, in the same order.
//! 2. A statement under a data-dependent predicate may skip instances: its stores are a subsequence of its writes.
//! 3. Each read of a statement without a predicate is in the original's hand at that point (see [`Window`]).
//! 4. Each load whose value is consumed is read by the model, unless the instruction always loads one address that
//!    the model never reads: that is a parameter or an input.
//!
//! Temporaries and results are not compared: the original keeps them in registers, or in local arrays.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use tessel_model::{Access, ArrayId};
use tessel_tools::interpret::values;

use super::instances;
use super::layout::Layout;
use super::window::Window;
use crate::format::{Call, Event};
use crate::report::{Finding, counted};
use crate::{Nest, Role, Site};

/// The finding, and the array that each site was seen to touch.
pub(super) fn compare(layout: &Layout, nest: &Nest, call: &Call) -> (Finding, Vec<Option<ArrayId>>) {
    let mut matcher = Matcher::new(layout, &nest.sites, call);
    let finding = match instances::prepare(&layout.statements) {
        _ if !layout.scop.context.holds(&values(&[], &layout.params)) => {
            Finding::Differs("the guard let through parameters that the model rules out".into())
        }
        Err(error) => Finding::Differs(format!("the model cannot be enumerated: {error}")),
        Ok(scanned) => {
            let flow = instances::scan(&scanned, &mut Vec::new(), &mut |index, counters| matcher.run(index, counters));
            flow.break_value().unwrap_or_else(|| matcher.conclude())
        }
    };
    (finding, matcher.arrays)
}

struct Matcher<'a> {
    layout: &'a Layout<'a>,
    sites: &'a [Site],
    events: &'a [Event],
    complete: bool,
    /// Ends at the next store that no predicate governs.
    window: Window<'a>,
    /// For each statement, its reads from memory, each with the position of its last match.
    reads: Vec<Vec<(&'a Access, usize)>>,
    /// For each statement with a predicate, the site of its store.
    optional_site: Vec<Option<usize>>,
    /// For each such site, the position of its next store.
    optional_next: Vec<Option<usize>>,
    /// The arrays that stand for values used after the nest.
    results: Vec<ArrayId>,
    arrays: Vec<Option<ArrayId>>,
}

impl<'a> Matcher<'a> {
    fn new(layout: &'a Layout, sites: &'a [Site], call: &'a Call) -> Self {
        let events = &call.original[..];
        let results = events.iter().filter(|event| sites[event.site as usize].role == Role::Result);
        let results: Vec<_> = results.filter_map(|event| layout.scalar_at(event.address)).collect();
        let is_traced = |access: &&Access| layout.is_in_memory(access.array) && !results.contains(&access.array);
        let reads = layout.statements.iter().map(|each| each.reads().filter(is_traced).map(|read| (read, 0)).collect());
        let site_of = |index: usize| {
            let lifted = |site: &Site| matches!(&site.role, Role::Store { statements } if statements.contains(&index));
            layout.statements[index].predicate.as_ref().and_then(|_| sites.iter().position(lifted))
        };
        let mut matcher = Self {
            layout,
            sites,
            events,
            complete: call.complete,
            window: Window::new(events, sites),
            reads: reads.collect(),
            optional_site: (0..layout.statements.len()).map(site_of).collect(),
            optional_next: vec![None; sites.len()],
            results,
            arrays: vec![None; sites.len()],
        };
        for &site in matcher.optional_site.iter().flatten() {
            matcher.optional_next[site] = Some(matcher.next_event(0, |other| other == site));
        }
        matcher.open_window(0);
        matcher
    }

    /// The position of the first event from `start` on at a site that is `wanted`, or the end.
    fn next_event(&self, start: usize, wanted: impl Fn(usize) -> bool) -> usize {
        (start..self.events.len()).find(|&at| wanted(self.events[at].site as usize)).unwrap_or(self.events.len())
    }

    fn open_window(&mut self, start: usize) {
        let end = self.next_event(start, |site| self.sites[site].is_store() && self.optional_next[site].is_none());
        self.window.open(start..end);
    }

    fn run(&mut self, index: usize, counters: &[i64]) -> ControlFlow<Finding> {
        if !self.complete && self.window.end() == self.events.len() {
            return Break(Finding::Unknown);
        }
        let statement = &self.layout.statements[index];
        for (access, latest) in &mut self.reads[index] {
            // What a predicate guards may not have run, and must not move the mark of what did.
            let latest = if statement.predicate.is_some() { &mut 0 } else { latest };
            let found = |site: usize| _ = self.arrays[site].get_or_insert(access.array);
            let address = self.layout.address(access, counters);
            if !address.is_some_and(|address| self.window.read(address, latest, found)) && statement.predicate.is_none()
            {
                let (instance, cell) = (self.layout.instance(index, counters), self.layout.cell(access, counters));
                return Break(Finding::Differs(format!(
                    "at {instance}, the model reads {cell}, which the original does not load at that point"
                )));
            }
        }
        if !self.layout.is_in_memory(statement.write.array) || self.results.contains(&statement.write.array) {
            return Continue(());
        }
        self.write(index, counters)
    }

    fn write(&mut self, index: usize, counters: &[i64]) -> ControlFlow<Finding> {
        let (access, optional) = (&self.layout.statements[index].write, self.optional_site[index]);
        let position = optional.and_then(|site| self.optional_next[site]).unwrap_or(self.window.end());
        let bytes = self.layout.scop[access.array].element.bytes();
        let store = self.events.get(position).filter(|store| {
            self.layout.address(access, counters) == Some(store.address)
                && self.sites[store.site as usize].bytes as usize == bytes
        });
        if let Some(store) = store {
            self.arrays[store.site as usize] = Some(access.array);
            match optional {
                Some(site) => self.optional_next[site] = Some(self.next_event(position + 1, |other| other == site)),
                None => self.open_window(position + 1),
            }
        } else if optional.is_none() {
            let (instance, cell) = (self.layout.instance(index, counters), self.layout.cell(access, counters));
            let actual = match self.events.get(position) {
                Some(_) => format!("the original's next store is {}", self.event(position)),
                None => "the original makes no further store".into(),
            };
            return Break(Finding::Differs(format!("at {instance}, the model writes {cell}, but {actual}")));
        }
        Continue(())
    }

    /// After the model's last instance.
    fn conclude(&mut self) -> Finding {
        if !self.complete {
            return Finding::Unknown;
        }
        let next_store = self.optional_next.iter().flatten().copied().fold(self.window.end(), usize::min);
        let matched = std::mem::replace(&mut self.window, Window::new(&[], &[])).finish();
        let unmatched = self.first_unmatched_load(&matched).unwrap_or(usize::MAX).min(next_store);
        if unmatched < self.events.len() {
            return Finding::Differs(format!("the model has no access for the original's {}", self.event(unmatched)));
        }
        let sites = || self.events.iter().map(|event| &self.sites[event.site as usize]);
        let loads = sites().zip(&matched).filter(|&(site, &matched)| site.is_load() && matched).count();
        let others = match sites().filter(|site| site.is_load()).count() - loads {
            0 => String::new(),
            count => {
                format!(
                    ", leaving out {} of sizes, pointers, invariants, local arrays or unused values",
                    counted(count, "load")
                )
            }
        };
        let stores = counted(sites().filter(|site| site.is_store()).count(), "store");
        Finding::Same(format!("enumerates the same {} and {stores}{others}", counted(loads, "load")))
    }

    fn first_unmatched_load(&self, matched: &[bool]) -> Option<usize> {
        let (mut first_address, mut modelled) = (vec![None; self.sites.len()], vec![false; self.sites.len()]);
        let (mut local_cells, mut local) = (HashSet::new(), vec![false; self.sites.len()]);
        for (&Event { site, address, .. }, &matched) in self.events.iter().zip(matched) {
            local_cells.extend((self.sites[site as usize].role == Role::Local).then_some(address));
            local[site as usize] |= local_cells.contains(&address);
            modelled[site as usize] |= matched || *first_address[site as usize].get_or_insert(address) != address;
        }
        let must_match =
            |site: usize| modelled[site] && !local[site] && self.sites[site].role == Role::Load { consumed: true };
        self.events.iter().zip(matched).position(|(event, &matched)| !matched && must_match(event.site as usize))
    }

    /// `event 17, load@7:12 of A[0][3]`
    fn event(&self, position: usize) -> String {
        let Event { site, address, .. } = self.events[position];
        let cell = self.layout.name(address, self.arrays[site as usize]);
        format!("event {position}, {} of {cell}", self.sites[site as usize])
    }
}
