//! A call of version 1, which logged each value, as the summary that the run-time library now makes of them.

use std::collections::{BTreeMap, HashSet};

use crate::format::{Call, Event, Line, LoggedCall, Values};
use crate::{Nest, Role, Subject};

/// Every event's site must exist.
pub(crate) fn summarize(nest: &Nest, call: LoggedCall) -> Call {
    let site = |event: &Event| &nest.sites[event.site as usize];
    let is_compared = |event: &Event| matches!(site(event).role, Role::Store { .. } | Role::Result);
    let has_rows = matches!(&nest.subject, Subject::Model(text) if text.contains("rows "));
    let (mut values, mut pointers, mut cells) = (Values::default(), BTreeMap::new(), HashSet::new());
    let mut memory = Memory::default();

    for (event, bits) in call.original.iter().filter(|(event, _)| is_compared(event)) {
        values.stores += 1;
        cells.insert(event.address);
        memory.each_byte(event, site(event).bytes, *bits, |line, offset, byte| {
            line.original.written |= 1 << offset;
            // Unless it is found below, what the generated code left is not known, and so counts as different.
            (line.original.bytes[offset], line.generated.bytes[offset]) = (byte, !byte);
        });
    }
    let mut touched = HashSet::new();
    for (event, bits) in &call.original {
        let is_first = cells.contains(&event.address) && touched.insert(event.address);
        if site(event).is_load() {
            values.note_load(event.site, site(event).bytes as usize, *bits);
            pointers.extend(has_rows.then_some((event.address, *bits)));
        }
        if site(event).is_load() && is_first {
            memory.each_byte(event, site(event).bytes, *bits, |line, offset, byte| line.generated.bytes[offset] = byte);
        }
    }
    for (event, bits) in &call.generated {
        memory.each_byte(event, site(event).bytes, *bits, |line, offset, byte| {
            line.generated.written |= 1 << offset;
            line.generated.bytes[offset] = byte;
        });
    }

    values.cells = cells.len() as u64;
    values.pointers = pointers.into_iter().collect();
    values.differences = memory.0.into_values().filter(|line| !line.agrees()).collect();
    let events = |logged: Vec<(Event, u64)>| logged.into_iter().map(|(event, _)| event).collect();
    let LoggedCall { arguments, generated, original, complete } = call;
    Call { arguments, generated: events(generated), original: events(original), values, complete }
}

#[derive(Default)]
struct Memory(BTreeMap<u64, Line>);

impl Memory {
    fn each_byte(&mut self, event: &Event, size: u32, bits: u64, change: impl Fn(&mut Line, usize, u8)) {
        for (index, byte) in (0..u64::from(size)).zip(bits.to_le_bytes()) {
            let (address, offset) = Line::locate(event.address.wrapping_add(index));
            change(self.0.entry(address).or_insert_with(|| Line::new(address)), offset, byte);
        }
    }
}
