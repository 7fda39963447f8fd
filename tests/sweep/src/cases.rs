//! From a seed to a kernel, the calls at which it is timed, and its compiler flags.

use fastrand::Rng;
use tessel_fuzz::affine::SIZES;
use tessel_fuzz::footprint::{estimated_work, origin};
use tessel_fuzz::kinds::{KINDS, Kind};
use tessel_fuzz::program::{Call, Data, Language, Layout, Program};
use tessel_fuzz::setup::Setup;
use tessel_fuzz::writer::Writer;
use tessel_harness::Target;

/// Consecutive seeds that share a language, flags and a compiler process.
pub const BATCH: u64 = 4;

/// The calls of a kernel whose sizes are not all constant.
const CALLS: usize = 8;

const LONGEST: i64 = 8192;
/// The most that a size can be which is short in real programs.
const LONGEST_SHORT: i64 = 15;
/// In elements.
const LARGEST_ARRAY: i64 = 5_000_000;

/// The assignments that a call may run. The largest take a tenth of a second, so they are few.
const WORK: [i64; 11] =
    [100, 2000, 20_000, 100_000, 400_000, 1_000_000, 3_000_000, 6_000_000, 15_000_000, 40_000_000, 120_000_000];

#[derive(Clone, Copy)]
enum Shape {
    Square,
    /// One size is tiny, and the others are equal.
    Skinny,
    /// One size is long, and the others are tiny.
    Long,
    PowersOfTwo,
    Free,
}

pub fn language(batch: u64) -> Language {
    use Language::*;
    [C, C, Fortran, C, C, Rust, C, C, C][batch as usize % 9]
}

/// Flags as users give them.
pub fn setup(batch: u64, language: Language, target: Target) -> Setup {
    let mut rng = Rng::with_seed(!batch);
    let flags: &[&str] = match (language, rng.u32(..10)) {
        (Language::C, 0) => &["-ffast-math", "-fveclib=libmvec"],
        (Language::C, 1) => &["-fno-math-errno"],
        _ => &[],
    };
    let (level, flags) = (if rng.u32(..5) == 0 { 2 } else { 3 }, flags.iter().map(|flag| flag.to_string()).collect());
    Setup { level, target, flags, options: Vec::new(), threads: 1 }
}

/// The kernel of a seed, with its calls. Unless a kind is given, consecutive seeds take the kinds in turn.
pub fn program(seed: u64, language: Language, kind: Option<Kind>) -> Program {
    let kind = kind.unwrap_or(KINDS[seed as usize % KINDS.len()]);
    let mut rng = Rng::with_seed(seed);
    loop {
        let mut writer = Writer::kernel(seed, kind, language, rng.fork());
        vary(&mut writer);
        let count = if writer.program.style.is_constant() { 1 } else { CALLS };
        let short_constant = writer.pick(&[2, 3, 3, 4, 5, 8, 16, 64]);
        writer.program.calls = (0..count).map(|_| call(&mut writer, short_constant)).collect();
        writer.program.keep_calls_within(LARGEST_ARRAY);
        if 2 * writer.program.calls.len() > count {
            return writer.program;
        }
    }
}

fn vary(writer: &mut Writer) {
    if writer.chance(15) {
        writer.twist();
    }
    if writer.chance(15) {
        writer.unroll();
    }
    match writer.rng.u32(..100) {
        0..35 => writer.program.style.constant_sizes = [true; SIZES],
        35..45 => writer.program.style.constant_sizes[writer.rng.usize(..3)] = true,
        _ => {}
    }
    let program = &mut writer.program;
    // A narrow counter cannot count to thousands.
    program.style.counter_type = program.style.size_type;
    for array in &mut program.arrays {
        array.layout = match array.layout {
            // Its rows would be as long as those of the largest call.
            Layout::Fixed if !program.style.is_constant() => Layout::Dense,
            // The call would be timed with the making of the table.
            Layout::Rows if program.language == Language::Rust => Layout::Dense,
            layout => layout,
        };
    }
}

fn call(writer: &mut Writer, short_constant: i64) -> Call {
    let program = &writer.program;
    let has_tests = program.kind == "cutoff" || program.array_ids().any(|id| program.is_tested(id));
    let widest = program.arrays.iter().map(|array| array.element.bytes()).fold(1, i64::max);
    let data = if has_tests { Data::Taken(writer.pick(&[1, 3, 10, 30, 50, 90, 99])) } else { Data::Positive };
    // 16 bytes is what `malloc` gives.
    let misalignment = Some(writer.pick(&[0, 0, 16, 16, 16, widest]));
    let (sizes, padding) = (sizes(writer, short_constant), writer.pick(&[0, 0, 0, 0, 0, 0, 1, 8]));
    Call { sizes, padding, overlap: None, seed: writer.rng.u32(..1 << 30), data, omits_optional: false, misalignment }
}

/// Draws a shape, and makes it as large as a drawn amount of work allows.
fn sizes(writer: &mut Writer, short_constant: i64) -> [i64; SIZES] {
    use Shape::*;
    let shape =
        writer.pick(&[Square, Square, Square, Skinny, Skinny, Skinny, Long, PowersOfTwo, PowersOfTwo, Free, Free]);
    let (style, odd_one) = (writer.program.style, writer.rng.usize(..3));
    // LLVM unrolls the smallest constant nests away, and the plugin never sees them.
    let work = writer.pick(&WORK[if style.is_constant() { 2 } else { 0 }..]);
    let tiny = [(); SIZES].map(|()| writer.pick(&[1, 2, 3, 3, 4, 5, 7, 8, 10, 12, LONGEST_SHORT]));
    let ratios = [(); SIZES].map(|()| 0.02_f64.powf(writer.rng.f64()));
    let halvings = [(); SIZES].map(|()| writer.pick(&[0, 0, 0, 1, 3]));
    let size = |at: usize, side: i64| match shape {
        _ if style.constant_sizes[at] && !style.is_constant() => short_constant,
        _ if writer.short_sizes[at] => tiny[at],
        Skinny if at == odd_one => tiny[at],
        Long if at != odd_one => tiny[at],
        Square | Skinny | Long => side,
        PowersOfTwo => (1 << side.ilog2() >> halvings[at]).max(1),
        Free => (side as f64 * ratios[at]).ceil() as i64,
    };
    let with_side = |side| std::array::from_fn(|at| size(at, side));
    let sides: Vec<_> = (1..=LONGEST).collect();
    let largest = sides.partition_point(|&side| estimated_work(&writer.program.body, origin(&with_side(side))) <= work);
    // Otherwise kernels of one depth would all get the same few sides.
    with_side((largest as f64 * (0.6 + 0.4 * writer.rng.f64())).ceil().max(1.0) as i64)
}
