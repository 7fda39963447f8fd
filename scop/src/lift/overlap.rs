//! The ranges of memory that must not overlap.

use tessel_llvm::ir::Value;
use tessel_model::Storage;
use tessel_model::arith::{Cond, Int};

use super::arrays::{Arrays, Group};
use super::statements::Body;
use super::{Lift, Lifter};
use crate::bindings::Address;
use crate::detect::screen::bytes;
use crate::guard::{Fetch, Range, Reason, Rows};
use crate::polynomial::{content, gcd};
use crate::{Cause, Obstacle};

impl Lifter<'_> {
    /// Completes the guard with its fetches and its tests for overlap.
    pub(super) fn protect(&mut self, body: &Body, arrays: &mut Arrays) -> Lift<()> {
        let loads = self.fetches(body, arrays)?;
        let groups: Vec<_> = arrays.groups.iter().filter(|group| group.storage != Storage::Temporary).collect();
        let has_rows = groups.iter().any(|group| group.table.is_some());
        // The first search for a pivot reads all the entries.
        if has_rows && !self.region.is_deferred() {
            self.check_row_loads()?;
        }
        let mut read = self.loaded_ranges(&loads, &groups);
        read.extend(self.inspected_ranges());
        let conflicts =
            |a: &Group, b: &Group| (a.written || b.written) && !a.base.is_distinct_from(b.base) && !are_fields(a, b);
        let mut tested: Vec<&Group> = Vec::new();
        for (at, &group) in groups.iter().enumerate() {
            let is_alone = groups.iter().enumerate().all(|(other, &rival)| other == at || !conflicts(group, rival))
                && (!group.written || read.iter().all(|range| range.base.base.is_distinct_from(group.base)));
            if has_rows || !is_alone || body.ahead.is_some() || (group.written && !self.guard.lookups.is_empty()) {
                let range = self.range(group, body)?;
                read.extend(range.rows.as_ref().map(|rows| self.table_range(&range.name, &range.base, rows)));
                self.guard.ranges.push(range);
                tested.push(group);
            }
        }
        self.guard.ranges.extend(read);
        for (at, group) in tested.iter().enumerate().filter(|entry| entry.1.written && entry.1.table.is_none()) {
            for (other, range) in
                self.guard.ranges.iter().enumerate().filter(|entry| entry.0 != at && entry.1.rows.is_none())
            {
                let is_needed = match tested.get(other) {
                    Some(rival) => conflicts(group, rival) && (!rival.written || at < other),
                    None => !range.base.base.is_distinct_from(group.base),
                };
                if is_needed && range.base.base == group.base && self.typically_overlap(&self.guard.ranges[at], range) {
                    let obstacle = if other < tested.len() {
                        Obstacle::MixedWidths(group.name.clone())
                    } else {
                        Obstacle::Bound(Cause::Loaded)
                    };
                    return Err(obstacle.at(body.drafts[group.uses[0].draft].origin).into());
                }
                self.guard.disjoint.extend(is_needed.then_some((at, other)));
            }
        }
        self.take_precautions(body, arrays)
    }

    pub(super) fn range(&mut self, group: &Group, body: &Body) -> Lift<Range> {
        let (mut starts, mut ends, mut signs) = (Vec::new(), Vec::new(), Cond::TRUE);
        for access in &group.uses {
            let (last, upward) = self.extents.bound(&access.offset, &access.space)?;
            let (first, downward) = self.extents.bound(&-access.offset.clone(), &access.space)?;
            starts.push(-first);
            ends.push(last + group.size());
            signs = signs & upward & downward;
        }
        let (signs, reason) = (self.extents.simplified(&signs)?, Reason::Stride(group.name.clone()));
        if signs == Cond::FALSE {
            return Err(Obstacle::NeverHolds(reason.to_string()).at(body.drafts[group.uses[0].draft].origin).into());
        }
        self.add_test(signs, Cond::TRUE, reason);
        let entries: Vec<_> =
            group.uses.iter().filter_map(|access| Some((access.row.as_ref()?, &access.space))).collect();
        Ok(Range {
            name: group.name.clone(),
            base: Address { base: group.base, offset: group.table.map_or(0, |table| table.1).into() },
            rows: group.table.map(|(stride, _)| self.rows(stride, &entries)).transpose()?,
            start: Int::minimum(starts),
            end: Int::maximum(ends),
            written: group.written,
        })
    }

    fn table_range(&self, name: &str, base: &Address, rows: &Rows) -> Range {
        let (start, end) = (rows.first.clone() * rows.stride, rows.last.clone() * rows.stride + 8);
        Range { name: format!("the table of {name}"), base: base.clone(), rows: None, start, end, written: false }
    }

    /// What the guard itself has read. The fields of one struct are one range, unless the nest writes to the struct.
    pub(super) fn loaded_ranges(&self, loads: &[Value], groups: &[&Group]) -> Vec<Range> {
        let mut ranges: Vec<Range> = Vec::new();
        for &load in loads {
            let (object, offset) = self.invariants.root(load.operand(0));
            let (base, start) = offset.map_or((load.operand(0), 0), |offset| (object, offset));
            let (start, end) = (Int::from(start), Int::from(start) + bytes(load));
            let is_written = groups.iter().any(|group| group.written && group.base == object);
            match ranges.iter_mut().find(|range| range.base.base == base && !is_written) {
                Some(range) => {
                    (range.start, range.end) =
                        (Int::minimum([range.start.clone(), start]), Int::maximum([range.end.clone(), end]))
                }
                None => {
                    let name = self
                        .name_of(object)
                        .map_or("a value that the nest loads".into(), |name| format!("what is loaded from {name}"));
                    ranges.push(Range {
                        name,
                        base: Address { base, offset: 0.into() },
                        rows: None,
                        start,
                        end,
                        written: false,
                    });
                }
            }
        }
        ranges
    }

    /// What the guard has read of the rows' lengths.
    fn inspected_ranges(&self) -> Vec<Range> {
        let mut ranges = Vec::new();
        for fetch in &self.guard.fetches {
            let Fetch::Uniform(uniform) = fetch else { continue };
            let name = self.name_of(uniform.fields[0].base).unwrap_or("rows".into());
            ranges.extend(uniform.fields.iter().map(|field| self.table_range(&name, field, &uniform.rows)));
        }
        ranges
    }

    /// Whether two ranges from one base overlap for small sizes as for large ones.
    fn typically_overlap(&self, a: &Range, b: &Range) -> bool {
        let nowhere = super::extent::Space { lasts: Vec::new(), condition: Cond::TRUE };
        [3, 40].into_iter().all(|size| {
            let at = |range: &Range, end: &Int| self.sample(&(end.clone() + &range.base.offset), &nowhere, &|_| size);
            at(a, &a.start) < at(b, &b.end) && at(b, &b.start) < at(a, &a.end)
        })
    }
}

/// Whether two groups are different fields of one array of structs.
fn are_fields(a: &Group, b: &Group) -> bool {
    let period =
        a.uses.iter().chain(&b.uses).fold(0, |all, access| gcd(all, content(&access.offset.without_constant())));
    let is_apart = |first: i64, second: i64| {
        let gap = if period > 0 { (second - first).rem_euclid(period) } else { second - first };
        (gap >= a.size() && (period == 0 || gap + b.size() <= period)) || gap <= -b.size()
    };
    a.base == b.base
        && a.table.or(b.table).is_none()
        && a.uses
            .iter()
            .all(|first| b.uses.iter().all(|second| is_apart(first.offset.constant(), second.offset.constant())))
}
