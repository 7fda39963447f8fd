//! The state of one nest, and of its traced call.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tessel_trace_format::Record;

use crate::output::{self, LIMITS};
use crate::recording::{Cells, Recording, Use};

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
    active: Option<Recording>,
}

/// Unlike `std::thread::current`, this works in any thread and after its destructors.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Recorder {
    pub fn new(description: String) -> Self {
        Self { follows: 0.into(), state: State { description: Some(description), ..State::default() }.into() }
    }

    #[inline]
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
        let state = self.begin(|| Recording::of_scop(arguments));
        state.inspect(|state| state.write(&Record::Started)).is_some()
    }

    pub fn watch(&self) {
        if self.begin(Recording::of_refused_nest).is_some() {
            self.follows.store(this_thread(), Ordering::Relaxed);
        }
    }

    /// Counts an arrival, and makes it the active call if it is to be traced.
    fn begin(&self, recording: impl FnOnce() -> Recording) -> Option<MutexGuard<'_, State>> {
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
        state.active = Some(recording());
        Some(state)
    }

    pub fn scratch(&self, bytes: Range<usize>) {
        if let Some(active) = &mut self.state().active {
            active.add_scratch(bytes);
        }
    }

    pub fn write(&self, cells: Cells) {
        if let Some(active) = &mut self.state().active {
            active.write(cells);
        }
    }

    pub fn rewind(&self, ran: bool) -> bool {
        let mut state = self.state();
        let Some(active) = &mut state.active else { return ran };
        let obstacle =
            if ran { active.excess() } else { Some("the generated code got no memory for its scratch".into()) };
        if let Some(reason) = obstacle {
            state.active = None;
            state.skip(&reason, true);
            return ran;
        }
        active.undo();
        self.follows.store(this_thread(), Ordering::Relaxed);
        false
    }

    #[inline]
    pub fn access(&self, cells: Cells, purpose: Use) {
        let mut state = self.state();
        let Some(active) = &mut state.active else { return };
        active.access(cells, purpose);
        if let Some(reason) = active.excess() {
            state.skip(&reason, false);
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
        let Some(call) = state.active.take().map(|active| active.finish(complete)) else { return };
        if output::has_room(call.bytes()) {
            state.write(&Record::Call(call));
        } else {
            state.skip(&LIMITS.too_large(), true);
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
