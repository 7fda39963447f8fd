//! From a seed to a program: a kernel of some kind, a few twists, a style, and calls.

use crate::affine::SIZES;
use crate::footprint::{estimated_work, origin};
use crate::kinds::{KINDS, Kind};
use crate::layout::Shapes;
use crate::program::{Array, ArrayId, Call, Layout, Overlap, Program, Style, Type};
use fastrand::Rng;

/// Sizes on both sides of the edges of vectors, register tiles and cache tiles.
const EDGES: [i64; 20] = [2, 3, 4, 6, 8, 9, 12, 16, 18, 24, 32, 36, 48, 64, 72, 96, 120, 128, 256, 384];

/// The work of each call. The last calls are there to pass size thresholds and real tile sizes.
const CALL_BUDGETS: [i64; 10] = [40, 300, 1000, 3000, 8000, 8000, 20_000, 20_000, 60_000, 400_000];

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    loop {
        let program = attempt(seed, rng.fork());
        if Shapes::of(&program).calls.len() >= CALL_BUDGETS.len() / 2 {
            return program;
        }
    }
}

pub fn kind(seed: u64) -> Kind {
    KINDS[(seed % KINDS.len() as u64) as usize]
}

fn attempt(seed: u64, rng: Rng) -> Program {
    let (kind, write) = kind(seed);
    let (arrays, body, calls) = Default::default();
    let program = Program { seed, kind, arrays, body, style: Style::PLAIN, magnitude: None, calls };
    let mut writer = Writer { rng, program, element: Type::F64, layout: Layout::Flat };
    writer.element = writer.any_type();
    writer.layout = writer.any_layout();
    writer.program.style = writer.style();
    writer.program.body = write(&mut writer);
    for _ in 0..writer.pick(&[0, 0, 0, 1, 1, 2]) {
        writer.twist();
    }
    writer.observe_locals();
    writer.program.calls = CALL_BUDGETS.iter().filter_map(|&budget| writer.call(budget)).collect();
    writer.program
}

/// A program in the making.
pub struct Writer {
    pub rng: Rng,
    pub program: Program,
    /// The type and the layout of most arrays.
    pub element: Type,
    layout: Layout,
}

impl Writer {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        self.rng.shuffle(&mut items);
        items
    }

    pub fn array(&mut self, rank: usize) -> ArrayId {
        let element = if self.chance(6) { self.any_type() } else { self.element };
        let layout = if self.chance(15) { self.any_layout() } else { self.layout };
        let transposed = self.chance(25);
        self.declare(Array { element, rank, layout, transposed, dominant: false })
    }

    pub fn local(&mut self, rank: usize) -> ArrayId {
        self.declare(Array { element: self.element, rank, layout: Layout::Local, transposed: false, dominant: false })
    }

    pub fn declare(&mut self, array: Array) -> ArrayId {
        self.program.arrays.push(array);
        ArrayId(self.program.arrays.len() - 1)
    }

    /// Sometimes promises that integer inputs of at most `magnitude` cannot make the kernel overflow.
    pub fn bounded_by(&mut self, magnitude: i64) {
        let is_uniform = self.program.arrays.iter().all(|array| array.element == self.element);
        if is_uniform && matches!(self.element, Type::I32 | Type::I64) && self.chance(70) {
            self.program.magnitude = Some(magnitude);
        }
    }

    fn any_type(&mut self) -> Type {
        use Type::*;
        self.pick(&[F64, F64, F64, F64, F64, F32, F32, F32, I32, I32, I32, U32, U32, I64, U64, I16, U16, I8, U8])
    }

    fn any_layout(&mut self) -> Layout {
        use Layout::*;
        self.pick(&[Flat, Flat, Dense, Dense, Dense, Variable, Variable, Fixed, Fixed, Rows])
    }

    fn style(&mut self) -> Style {
        use Type::*;
        let size_type = self.pick(&[I32, I32, I32, I32, I32, I64, I64, U32, U64, U64]);
        let counter_type = if self.chance(15) { self.pick(&[I32, I64, U32, U64, I16, U16, U8]) } else { size_type };
        Style { size_type, counter_type, restrict: self.chance(15), in_struct: self.chance(10) }
    }

    /// Draws sizes, then lowers one at a time until the call fits the budget.
    fn call(&mut self, budget: i64) -> Option<Call> {
        let choices = EDGES.partition_point(|edge| edge * edge <= budget);
        let mut sizes = [0; SIZES].map(|_| self.pick(&EDGES[choices / 3..choices]) + self.rng.i64(-1..=1));
        if budget < 5000 && self.chance(50) {
            sizes[self.rng.usize(..3)] = self.rng.i64(0..=1);
        }
        for _ in 0..60 {
            if estimated_work(&self.program.body, origin(&sizes)) <= budget {
                let padding = self.pick(&[0, 0, 0, 0, 0, 0, 1, 1, 3, 8, -1, -2]);
                let overlap = if self.chance(20) { self.overlap(&sizes) } else { None };
                return Some(Call { sizes, padding, overlap, seed: self.rng.u32(..1 << 30) });
            }
            for _ in 0..2 {
                let size = &mut sizes[self.rng.usize(..SIZES)];
                *size = if *size > 2 { *size / 2 + self.rng.i64(0..=1) } else { *size };
            }
        }
        None
    }

    fn overlap(&mut self, sizes: &[i64]) -> Option<Overlap> {
        let shared = self.program.array_ids().filter(|&id| self.program.array(id).layout != Layout::Local);
        let &[a, b, ..] = &self.shuffled(shared.collect::<Vec<_>>())[..] else { return None };
        let (n, m) = (self.pick(&sizes[..3]), self.pick(&sizes[..3]));
        let distance = self.pick(&[0, 0, 1, 3, n - 1, n, n * m - 1, n * m]) * self.pick(&[1, -1]);
        Some(Overlap { first: ArrayId(a.0.min(b.0)), second: ArrayId(a.0.max(b.0)), distance })
    }
}
