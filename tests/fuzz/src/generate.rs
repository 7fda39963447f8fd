//! From a seed to one of the fuzzer's programs: a kernel of some kind, a few twists, a style, and calls.

use crate::affine::SIZES;
use crate::footprint::{estimated_work, origin};
use crate::kinds::{KINDS, Kind};
use crate::program::{ArrayId, Call, Data, Entry, Language, Layout, Overlap, Program};
use crate::writer::Writer;
use fastrand::Rng;

/// Sizes on both sides of the edges of vectors, register tiles and cache tiles.
const EDGES: [i64; 20] = [2, 3, 4, 6, 8, 9, 12, 16, 18, 24, 32, 36, 48, 64, 72, 96, 120, 128, 256, 384];

/// The work of each call. The last calls are there to pass size thresholds and real tile sizes.
const CALL_BUDGETS: [i64; 10] = [40, 300, 1000, 3000, 8000, 8000, 20_000, 20_000, 60_000, 400_000];

/// The same where all sizes are constant, and calls differ only in their data.
const CONSTANT_BUDGETS: [i64; 4] = [8000, 20_000, 60_000, 200_000];
const CONSTANT_CALLS: usize = 4;

/// The most elements in an array.
const LARGEST_ARRAY: i64 = 500_000;

/// The program of a seed. Unless a kind is given, the seed chooses that too.
pub fn program(seed: u64, language: Language, kind: Option<Kind>) -> Program {
    let mut rng = Rng::with_seed(seed);
    let tickets: Vec<_> = KINDS.iter().flat_map(|kind| std::iter::repeat_n(*kind, kind.weight as usize)).collect();
    let kind = kind.unwrap_or(tickets[rng.usize(..tickets.len())]);
    loop {
        let mut writer = Writer::kernel(seed, kind, language, rng.fork());
        writer.vary();
        writer.add_calls();
        let wanted = writer.program.calls.len().max(2);
        writer.program.keep_calls_within(LARGEST_ARRAY);
        if 2 * writer.program.calls.len() >= wanted {
            return writer.program;
        }
    }
}

impl Writer {
    fn vary(&mut self) {
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            self.twist();
        }
        if self.chance(5) {
            self.unroll();
        }
        if self.chance(3) {
            self.move_far();
        }
        self.observe_locals();
        if self.program.language == Language::C && self.chance(12) {
            use Entry::*;
            self.program.style.entry =
                self.pick(&[ComputedGoto, ComputedGoto, ComputedGoto, AsmGoto, Switch, SideDoor]);
        }
        match self.rng.u32(..100) {
            0..16 => self.program.style.constant_sizes = [true; SIZES],
            16..24 => self.program.style.constant_sizes[self.rng.usize(..3)] = true,
            _ => {}
        }
    }

    fn add_calls(&mut self) {
        let shapes: Vec<_> = if self.program.style.is_constant() {
            let budget = self.pick(&CONSTANT_BUDGETS);
            self.sizes(budget, None).into_iter().cycle().take(CONSTANT_CALLS).collect()
        } else {
            let constants = self.sizes(CONSTANT_BUDGETS[0], None);
            CALL_BUDGETS.iter().filter_map(|&budget| self.sizes(budget, constants)).collect()
        };
        self.program.calls = shapes.into_iter().map(|sizes| self.call(sizes)).collect();
    }

    /// Draws sizes, then lowers one at a time until they fit the budget. The constant ones come from `constants`.
    fn sizes(&mut self, budget: i64, constants: Option<[i64; SIZES]>) -> Option<[i64; SIZES]> {
        let choices = EDGES.partition_point(|edge| edge * edge <= budget);
        let mut sizes = [0; SIZES].map(|_| self.pick(&EDGES[choices / 3..choices]) + self.rng.i64(-1..=1));
        for at in (0..SIZES).filter(|&at| self.short_sizes[at]) {
            sizes[at] = sizes[at].min(self.rng.i64(1..=20));
        }
        if budget < 5000 && self.chance(50) {
            sizes[self.rng.usize(..3)] = self.rng.i64(0..=1);
        }
        for _ in 0..60 {
            for at in (0..SIZES).filter(|&at| self.program.style.constant_sizes[at]) {
                sizes[at] = constants.map_or(sizes[at], |constants| constants[at]);
            }
            if estimated_work(&self.program.body, origin(&sizes)) <= budget {
                return Some(sizes);
            }
            for _ in 0..2 {
                let size = &mut sizes[self.rng.usize(..SIZES)];
                *size = if *size > 2 { *size / 2 + self.rng.i64(0..=1) } else { *size };
            }
        }
        None
    }

    fn call(&mut self, sizes: [i64; SIZES]) -> Call {
        let padding = self.pick(&[0, 0, 0, 0, 0, 0, 1, 1, 3, 8, -1, -2]);
        let likely = self.likely_overlap;
        let overlap = match likely {
            Some((first, second)) if self.chance(50) => {
                Some(Overlap { first, second, distance: self.pick(&[0, 0, 0, 1]) })
            }
            _ if self.chance(20) => self.overlap(&sizes),
            _ => None,
        };
        let data =
            self.pick(&[Data::Signed, Data::Signed, Data::Signed, Data::Positive, Data::Positive, Data::Taken(30)]);
        let (seed, omits_optional) = (self.rng.u32(..1 << 30), self.chance(50));
        Call { sizes, padding, overlap, seed, data, omits_optional, misalignment: None }
    }

    fn overlap(&mut self, sizes: &[i64]) -> Option<Overlap> {
        let shared = self.program.array_ids().filter(|&id| self.program.array(id).layout != Layout::Local);
        let &[a, b, ..] = &self.shuffled(shared.collect::<Vec<_>>())[..] else { return None };
        let (n, m) = (self.pick(&sizes[..3]), self.pick(&sizes[..3]));
        let distance = self.pick(&[0, 0, 1, 3, n - 1, n, n * m - 1, n * m]) * self.pick(&[1, -1]);
        Some(Overlap { first: ArrayId(a.0.min(b.0)), second: ArrayId(a.0.max(b.0)), distance })
    }
}
