//! Which calls of a nest show their sizes and are timed, and which of those run the original loops.
//!
//! Calls are sampled in bursts, so that both codes are warm when they are compared. The gap between bursts follows
//! the rate of the calls, and so bounds the overhead. A nest that is called seldom has no gaps.

use tessel_profile::Shape;

const BURST: u64 = 16;
/// The nanoseconds from one burst to the next.
const BURST_PERIOD: u64 = 20_000_000;
/// Calls that are this many nanoseconds apart are all sampled.
const SELDOM: u64 = 100_000;
/// The original runs this often at each shape, however slow it is.
const LEAST_TURNS: u64 = 3;
/// A call of this many nanoseconds repays the system calls that read the processor's clock.
const LONG_CALL: u64 = 30_000;

/// For one site in one thread.
pub struct Sampler {
    left_in_burst: u64,
    /// The calls that each sample of this burst stands for.
    pub weight: u64,
    /// The calls and the wall clock at the end of the last burst.
    last: (u64, u64),
    random: fastrand::Rng,
}

impl Sampler {
    pub fn new(now: u64) -> Self {
        Self { left_in_burst: BURST, weight: 1, last: (0, now), random: fastrand::Rng::with_seed(now) }
    }

    /// The number of the next call to sample.
    pub fn next(&mut self, calls: u64, now: u64) -> u64 {
        self.left_in_burst -= 1;
        if self.left_in_burst > 0 {
            return calls + 1;
        }
        let (calls_then, then) = std::mem::replace(&mut self.last, (calls, now));
        let recent = calls.saturating_sub(calls_then).max(1);
        let period = (now.saturating_sub(then) / recent).max(1);
        // A gap at most doubles the last, in case the calls slow down. It is random, in case they follow a pattern.
        let usual = if period >= SELDOM { 0 } else { (BURST_PERIOD / period).min(2 * recent) };
        let gap = self.random.u64(usual / 2..=usual * 3 / 2);
        (self.left_in_burst, self.weight) = (BURST, 1 + gap / BURST);
        calls + gap + 1
    }
}

/// A shape, and what each code has had of it in this process.
#[derive(Default)]
pub struct Contest {
    pub shape: Shape,
    /// The timed calls and their nanoseconds, for the original and for the new code.
    runs: [(u64, u64); 2],
    /// The guard failed the last time.
    is_off: bool,
}

impl Contest {
    pub fn at(sizes: &[i64]) -> Self {
        Self { shape: Shape { sizes: sizes.into(), ..Shape::default() }, ..Self::default() }
    }

    /// The two take turns until the original has had as much time as the new code.
    pub fn is_originals_turn(&self) -> bool {
        let [(turns, original_time), (new_runs, new_time)] = self.runs;
        !self.is_off && turns < new_runs && (turns < LEAST_TURNS || original_time <= new_time)
    }

    pub fn may_be_long(&self) -> bool {
        let last = [&self.shape.original, &self.shape.new].map(|times| times.last().copied());
        last.into_iter().max().flatten().is_none_or(|time| time >= LONG_CALL)
    }

    pub fn note(&mut self, is_turn: bool, is_new: bool, nanoseconds: u64) {
        self.is_off = !is_turn && !is_new;
        // A failed guard has added its own time.
        if self.is_off && !self.shape.new.is_empty() {
            return;
        }
        let (runs, time) = &mut self.runs[usize::from(is_new)];
        (*runs, *time) = (*runs + 1, *time + nanoseconds);
        self.shape.note_time(is_new, nanoseconds);
    }
}
