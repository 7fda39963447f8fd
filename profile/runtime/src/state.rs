//! All that this process has recorded, behind one lock. Only sampled calls take it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tessel_profile::abi::{Marker, Tally};
use tessel_profile::{Record, Site};

use crate::clock::{self, Timer};
use crate::sampler::{Contest, Sampler};

/// Calls at further shapes of a site are only counted.
const MOST_SHAPES: usize = 256;

pub struct State {
    /// The text of every site, by its address.
    texts: BTreeMap<usize, &'static CStr>,
    /// The sites that have run, by the same.
    sites: BTreeMap<usize, Active>,
    /// By the address of each tally.
    visitors: BTreeMap<usize, Visitor>,
    timers: Vec<(libc::pthread_t, &'static Marker, Timer)>,
    /// What the original's turns have added to the process's time.
    detours: i64,
    is_finished: bool,
}

struct Active {
    record: Record,
    contests: Vec<Contest>,
    /// The calls that the samples stand for, with sizes or without.
    sampled: u64,
}

/// One thread at one site.
struct Visitor {
    thread: libc::pthread_t,
    site: usize,
    tally: &'static Tally,
    outcomes: &'static [AtomicU64],
    sampler: Sampler,
    call: Option<Call>,
}

/// A call that is being timed.
struct Call {
    number: u64,
    contest: Option<usize>,
    is_turn: bool,
    new_runs: u64,
    wall: u64,
    /// The thread's clock and the process's, if the call may be long.
    clocks: Option<[u64; 2]>,
}

pub fn lock() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        texts: BTreeMap::new(),
        sites: BTreeMap::new(),
        visitors: BTreeMap::new(),
        timers: Vec::new(),
        detours: 0,
        is_finished: false,
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes a sampled call, and says whether it is the original's turn.
///
/// # Safety
/// As [`tessel_profile::abi::ENTER`] says.
pub unsafe fn enter(site: *const c_char, tally: &'static Tally, marker: &'static Marker, sizes: *const i64) -> bool {
    let (state, key) = (&mut *lock(), ptr::from_ref(tally).addr());
    // SAFETY: by the caller's promise.
    if !state.visitors.contains_key(&key) && unsafe { state.welcome(CStr::from_ptr(site), tally, marker) }.is_none() {
        tally.next_sample.store(u64::MAX, Relaxed);
        return false;
    }
    let visitor = state.visitors.get_mut(&key).expect("it has been welcomed");
    let active = state.sites.get_mut(&visitor.site).expect("a visitor has a site");
    // SAFETY: there is a value for each of the site's sizes.
    let sizes =
        (!sizes.is_null()).then(|| unsafe { std::slice::from_raw_parts(sizes, active.record.site.sizes.len()) });
    let contest = active.count(sizes, visitor.sampler.weight);
    let (number, site) = (tally.calls.load(Relaxed), &active.record.site);
    tally.next_sample.store(visitor.sampler.next(number, clock::wall()), Relaxed);
    if !site.is_leaf {
        return false;
    }
    let known = contest.map(|at| &active.contests[at]);
    let is_turn = site.is_optimized() && known.is_some_and(Contest::is_originals_turn);
    let is_long = known.is_some_and(Contest::may_be_long);
    tally.timing.store(if is_long { clock::EXACTLY } else { clock::BRIEFLY }, Relaxed);
    let (new_runs, clocks) = (visitor.new_runs(site), is_long.then(|| processor_clocks(site)));
    visitor.call = Some(Call { number, contest, is_turn, new_runs, clocks, wall: clock::wall() });
    is_turn
}

/// Notes the time of a call that has ended at `end`, by the wall clock.
pub fn leave(tally: &Tally, marker: &Marker, end: u64) -> Option<()> {
    let state = &mut *lock();
    let visitor = state.visitors.get_mut(&ptr::from_ref(tally).addr())?;
    // An exception or a jump may have left the call that was being timed.
    let call = visitor.call.take().filter(|call| call.number == tally.calls.load(Relaxed))?;
    let Active { record: Record { site, .. }, contests, .. } = state.sites.get_mut(&visitor.site)?;
    let (contest, is_new) = (&mut contests[call.contest?], visitor.new_runs(site) > call.new_runs);
    let mut time = end.saturating_sub(call.wall + *clock::READING).max(1);
    if let Some(before) = call.clocks {
        let after = processor_clocks(site);
        let [own, all] = [0, 1].map(|at| after[at].saturating_sub(before[at]));
        // The wall clock also ran while the thread waited for a processor.
        time = if site.is_threaded { time } else { time.min(own) };
        let spent = if site.is_threaded && is_new { all } else { time.min(own) };
        let charged = contest.shape.time().filter(|_| call.is_turn).unwrap_or(spent);
        state.detours += spent as i64 - charged as i64;
        tally.nanoseconds.fetch_add(charged, Relaxed);
        marker.charged_until.fetch_add(own, Relaxed);
    }
    contest.note(call.is_turn, is_new, time);
    Some(())
}

/// The process's time and its records, once.
pub fn finish() -> Option<(u64, Vec<Record>)> {
    let state = &mut *lock();
    if std::mem::replace(&mut state.is_finished, true) {
        return None;
    }
    state.retire(|_| true);
    let record = |(address, text): (&usize, &&CStr)| match state.sites.remove(address) {
        Some(active) => Some(active.into_record()),
        None => parse(text).map(Record::of),
    };
    Some((clock::process().saturating_add_signed(-state.detours), state.texts.iter().filter_map(record).collect()))
}

fn processor_clocks(site: &Site) -> [u64; 2] {
    [clock::thread(), if site.is_threaded { clock::process() } else { 0 }]
}

fn parse(text: &CStr) -> Option<Site> {
    serde_json::from_slice(text.to_bytes()).ok()
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it cannot fail.
    unsafe { libc::pthread_self() }
}

impl State {
    pub fn register(&mut self, text: &'static CStr) {
        self.texts.insert(text.as_ptr().addr(), text);
    }

    /// For a thread's first call at a site. `None` if nothing can be recorded of it.
    ///
    /// # Safety
    /// The tally is this thread's for that site.
    unsafe fn welcome(&mut self, text: &'static CStr, tally: &'static Tally, marker: &'static Marker) -> Option<()> {
        let (site, thread) = (text.as_ptr().addr(), this_thread());
        if self.is_finished || !retire_at_end_of_thread() {
            return None;
        }
        if !self.sites.contains_key(&site) {
            self.register(text);
            self.sites.insert(site, Active { record: Record::of(parse(text)?), contests: Vec::new(), sampled: 0 });
        }
        self.timers.extend(Timer::start(marker).map(|timer| (thread, marker, timer)));
        LazyLock::force(&clock::READING);
        let count = self.sites[&site].record.outcomes.len();
        // SAFETY: so many counters follow the tally, and they live until the thread is retired.
        let outcomes = unsafe { std::slice::from_raw_parts(ptr::from_ref(tally).add(1).cast(), count) };
        let visitor = Visitor { thread, site, tally, outcomes, sampler: Sampler::new(clock::wall()), call: None };
        self.visitors.insert(ptr::from_ref(tally).addr(), visitor);
        Some(())
    }

    /// Moves the counts of some threads into the records.
    fn retire(&mut self, is_meant: impl Fn(libc::pthread_t) -> bool) {
        for (_, marker, timer) in self.timers.extract_if(.., |each| is_meant(each.0)) {
            timer.stop();
            marker.has_timer.store(0, Relaxed);
        }
        for (_, visitor) in self.visitors.extract_if(.., |_, visitor| is_meant(visitor.thread)) {
            visitor.drain_into(&mut self.sites.get_mut(&visitor.site).expect("a visitor has a site").record);
        }
    }

    /// In the child of a fork, which has one thread and no timer, and must not report its parent's work again.
    fn start_afresh(&mut self) {
        let thread = this_thread();
        let markers: Vec<_> = self.timers.drain(..).filter(|each| each.0 == thread).map(|each| each.1).collect();
        self.visitors.retain(|_, visitor| visitor.thread == thread);
        for visitor in self.visitors.values_mut() {
            visitor.drain_into(&mut Record::of(Site::default()));
            (visitor.call, visitor.sampler) = (None, Sampler::new(clock::wall()));
        }
        for active in self.sites.values_mut() {
            *active = Active { record: Record::of(active.record.site.clone()), contests: Vec::new(), sampled: 0 };
        }
        self.detours = 0;
        for marker in markers {
            marker.has_timer.store(0, Relaxed);
            self.timers.extend(Timer::start(marker).map(|timer| (thread, marker, timer)));
        }
    }
}

impl Active {
    /// Counts a sample that stands for so many calls, and finds its shape.
    fn count(&mut self, sizes: Option<&[i64]>, weight: u64) -> Option<usize> {
        self.sampled += weight;
        let sizes = sizes?;
        let at = self.contests.iter().position(|contest| contest.shape.is_like(sizes)).or_else(|| {
            self.contests.extend((self.contests.len() < MOST_SHAPES).then(|| Contest::at(sizes)));
            self.contests.last()?.shape.is_like(sizes).then_some(self.contests.len() - 1)
        })?;
        let shape = &mut self.contests[at].shape;
        shape.calls += weight;
        shape.varies |= shape.sizes != sizes;
        Some(at)
    }

    fn into_record(self) -> Record {
        let Self { mut record, contests, sampled } = self;
        record.shapes = contests.into_iter().map(|contest| contest.shape).collect();
        for shape in &mut record.shapes {
            shape.calls = (shape.calls as f64 * record.calls as f64 / sampled as f64).round().max(1.0) as u64;
        }
        record
    }
}

impl Visitor {
    fn new_runs(&self, site: &Site) -> u64 {
        self.outcomes[..site.versions.len()].iter().map(|runs| runs.load(Relaxed)).sum()
    }

    fn drain_into(&self, record: &mut Record) {
        record.calls += self.tally.calls.swap(0, Relaxed);
        record.nanoseconds += self.tally.nanoseconds.swap(0, Relaxed);
        self.tally.next_sample.store(0, Relaxed);
        let counts: Vec<_> = self.outcomes.iter().map(|count| count.swap(0, Relaxed)).collect();
        record.outcomes.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
}

/// Says whether the thread's tallies will be read before their memory goes.
fn retire_at_end_of_thread() -> bool {
    thread_local!(static HAS_ENDED: Cell<bool> = const { Cell::new(false) });
    unsafe extern "C" fn retire(_: *mut c_void) {
        HAS_ENDED.set(true);
        let thread = this_thread();
        lock().retire(|each| each == thread);
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the key is writable.
        (unsafe { libc::pthread_key_create(&mut key, Some(retire)) } == 0).then_some(key)
    });
    // SAFETY: the key exists, and nothing reads through its value.
    !HAS_ENDED.get() && KEY.is_some_and(|key| unsafe { libc::pthread_setspecific(key, ptr::dangling()) } == 0)
}

/// Holds the lock across each fork, so that the child finds the state whole.
pub fn follow_forks() {
    thread_local!(static HELD: Cell<Option<std::mem::ManuallyDrop<MutexGuard<'static, State>>>> = const { Cell::new(None) });
    fn release() -> Option<MutexGuard<'static, State>> {
        HELD.take().map(std::mem::ManuallyDrop::into_inner)
    }
    unsafe extern "C" fn before() {
        HELD.set(Some(std::mem::ManuallyDrop::new(lock())));
    }
    unsafe extern "C" fn in_parent() {
        drop(release());
    }
    unsafe extern "C" fn in_child() {
        release().iter_mut().for_each(|state| state.start_afresh());
    }
    // SAFETY: the handlers take no arguments.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
