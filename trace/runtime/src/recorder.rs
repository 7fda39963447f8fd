//! The state of one nest, and of its traced call.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tessel_trace_format::{Call, Event, Record};

use crate::output::{self, LIMITS};

pub struct Recorder {
    /// The thread whose run of the original nest is being logged, or 0.
    follows: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A hash of the description, so that it is the same in all processes.
    id: u64,
    /// Until it is written.
    description: Option<String>,
    arrivals: u64,
    traced: u64,
    reasons: Vec<String>,
    active: Option<Active>,
}

#[derive(Default)]
struct Active {
    /// Until the rewind, a generated event holds the value that its store replaced.
    call: Call,
    /// The size of each generated event's cell.
    sizes: Vec<u8>,
    scratch: Vec<Range<usize>>,
    overflowed: bool,
}

/// Adjacent cells of one to eight bytes.
pub struct Cells {
    site: u32,
    bytes: Range<usize>,
    size: usize,
}

impl Cells {
    /// # Safety
    /// The bytes stay valid for as long as the hook that is given them promises.
    pub unsafe fn new(site: u32, start: *mut u8, bytes: usize, size: usize) -> Self {
        let start = start.expose_provenance();
        Self { site, bytes: start..start.saturating_add(bytes), size: size.clamp(1, 8) }
    }

    /// Each cell with its present value, and its size.
    fn read(self) -> impl Iterator<Item = (Event, u8)> {
        self.bytes.clone().step_by(self.size).map(move |address| {
            let size = self.size.min(self.bytes.end - address);
            let mut value = [0; 8];
            // SAFETY: the cell lies within the bytes that `new` was given, and has at most eight.
            unsafe { std::ptr::copy(std::ptr::with_exposed_provenance(address), value.as_mut_ptr(), size) };
            (Event { site: self.site, address: address as u64, value: u64::from_le_bytes(value) }, size as u8)
        })
    }
}

/// Unlike `std::thread::current`, this works in any thread and after its destructors.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

fn too_long() -> String {
    format!("a call has more than {} events; run a smaller size, or raise the limit on events", LIMITS.events)
}

impl Recorder {
    pub fn new(description: String) -> Self {
        Self { follows: 0.into(), state: State { description: Some(description), ..State::default() }.into() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(description) = state.description.take() {
            state.id = BuildHasherDefault::<DefaultHasher>::new().hash_one(&description);
            state.write(&Record::Description(description));
        }
        state
    }

    pub fn follows_this_thread(&self) -> bool {
        self.follows.load(Ordering::Relaxed) == this_thread()
    }

    pub fn enter(&self, arguments: &[u64]) -> bool {
        let state = self.begin(arguments);
        state.inspect(|state| state.write(&Record::Started)).is_some()
    }

    pub fn watch(&self) {
        if self.begin(&[]).is_some() {
            self.follows.store(this_thread(), Ordering::Relaxed);
        }
    }

    /// Counts an arrival, and makes it the active call if it is to be traced.
    fn begin(&self, arguments: &[u64]) -> Option<MutexGuard<'_, State>> {
        // Recursion, an exception or `longjmp` comes back here without passing an exit of the nest.
        if self.follows_this_thread() {
            self.end(false);
        }
        let mut state = self.state();
        state.arrivals += 1;
        if state.active.is_some() || state.traced >= LIMITS.calls {
            return None;
        }
        state.traced += 1;
        state.active =
            Some(Active { call: Call { arguments: arguments.into(), ..Call::default() }, ..Active::default() });
        Some(state)
    }

    pub fn scratch(&self, bytes: Range<usize>) {
        if let Some(active) = self.state().active.as_mut().filter(|active| !active.scratch.contains(&bytes)) {
            active.scratch.push(bytes);
        }
    }

    pub fn write(&self, cells: Cells) {
        let Some(active) = &mut self.state().active else { return };
        if active.scratch.iter().any(|scratch| scratch.contains(&cells.bytes.start)) {
            return;
        }
        let room = active.room_for(&cells);
        for (event, size) in cells.read().take(room) {
            active.call.generated.push(event);
            active.sizes.push(size);
        }
    }

    pub fn rewind(&self, ran: bool) -> bool {
        let mut state = self.state();
        match &mut state.active {
            Some(active) if ran && !active.overflowed => {
                active.undo();
                self.follows.store(this_thread(), Ordering::Relaxed);
                false
            }
            _ => {
                state.active = None;
                state.skip(
                    &if ran { too_long() } else { "the generated code got no memory for its scratch".into() },
                    true,
                );
                ran
            }
        }
    }

    pub fn access(&self, cells: Cells) {
        let mut state = self.state();
        let Some(active) = &mut state.active else { return };
        let room = active.room_for(&cells);
        active.call.original.extend(cells.read().take(room).map(|(event, _)| event));
        if active.overflowed {
            state.skip(&too_long(), false);
            drop(state);
            self.end(false);
        }
    }

    pub fn leave(&self) {
        self.end(true);
    }

    pub fn refuse(&self, reason: &str) {
        let mut state = self.state();
        state.arrivals += 1;
        state.skip(reason, false);
    }

    pub fn finish(&self) {
        if self.follows.load(Ordering::Relaxed) != 0 {
            self.end(false);
        }
        let state = self.state();
        state.write(&Record::Arrivals(state.arrivals));
    }

    fn end(&self, complete: bool) {
        let mut state = self.state();
        self.follows.store(0, Ordering::Relaxed);
        let Some(Active { call, .. }) = state.active.take() else { return };
        if output::has_room(call.bytes()) {
            state.write(&Record::Call(Call { complete, ..call }));
        } else {
            state.skip(&format!("the trace would be larger than {} MB", LIMITS.megabytes), true);
        }
    }
}

impl State {
    fn write(&self, record: &Record) {
        output::write(self.id, record);
    }

    /// A call that has `started` always gets a record, or it would look like a crash.
    fn skip(&mut self, reason: &str, started: bool) {
        let is_new = !self.reasons.iter().any(|known| known == reason);
        self.reasons.extend(is_new.then(|| reason.to_owned()));
        if is_new || started {
            self.write(&Record::Skipped(reason.into()));
        }
    }
}

impl Active {
    /// How many more events may be logged. Notes if these are more.
    fn room_for(&mut self, cells: &Cells) -> usize {
        let room = LIMITS.events as usize - self.call.generated.len() - self.call.original.len();
        self.overflowed |= cells.bytes.len().div_ceil(cells.size) > room;
        room
    }

    /// Going backward, each cell holds what the store wrote, so a swap both restores it and completes the event.
    fn undo(&mut self) {
        for (event, &size) in self.call.generated.iter_mut().zip(&self.sizes).rev() {
            let mut value = event.value.to_le_bytes();
            let cell = std::ptr::with_exposed_provenance_mut(event.address as usize);
            // SAFETY: the generated code has written this cell of at most eight bytes, which is not scratch.
            unsafe { std::ptr::swap_nonoverlapping(value.as_mut_ptr(), cell, size.into()) };
            event.value = u64::from_le_bytes(value);
        }
    }
}
