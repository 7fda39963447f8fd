//! The habits of real code, each with calls for which what the lifter assumes of it is false.

use crate::Built;
use Expect::*;
use anyhow::{Result, ensure};
use std::path::Path;
use tessel_harness::{Compiler, Counts, Target};

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// Some calls take the fast path.
    Fast,
    /// Some calls take the fast path, and the guard sends others to the original nest.
    Guarded,
    /// Every call takes the fast path.
    Always,
}

/// The functions that are not named need only print the same.
fn check(source: &Path, flags: &[&str], functions: &[(&str, Expect)]) -> Result<()> {
    let compiler = Compiler::new(3, Target::Native).flags(flags);
    let forced = Built::with_tessel(&compiler, &["-tessel-force"], source)?;
    let stderr = forced.prints_as(&Built::new(&compiler, source)?, &[])?;
    for &(function, expect) in functions {
        let counts = Counts::of(function, &stderr);
        ensure!(counts.fast > 0, "no fast path ran in {function}: {counts:?}, {:#?}", forced.remarks);
        ensure!(expect != Always || counts.fallbacks() == 0, "the guard of {function} failed: {counts:?}");
        ensure!(expect != Guarded || counts.fallbacks() > 0, "the guard of {function} never failed: {counts:?}");
    }
    Ok(())
}

tests_of_folder! { "idioms":
    blocks(&[], &[("product", Fast), ("summed_by_blocks", Fast), ("jammed", Fast)]),
    cells(&[], &[("carried_rows", Guarded), ("leapfrog", Fast), ("stale_start", Fast), ("shared_counters", Guarded)]),
    choices(&[], &[("fields", Fast), ("neighbours", Fast)]),
    effects(&["-g", "-fverify-intermediate-code"], &[("observed", Fast), ("meddled_with", Guarded), ("scattered", Fast), ("scattered_rows", Fast), ("printed", Fast), ("walked", Always), ("through_weak", Fast)]),
    habits(&[], &[("two_bounds", Guarded), ("diagonal", Fast), ("temporaries", Fast)]),
    helpers(&["-mllvm", "-inline-threshold=20"], &[("after_its_helper", Guarded), ("before_its_helper", Guarded)]),
    images(&[], &[("blur_rgba", Fast), ("laplacian", Fast), ("mirrored", Fast), ("balance", Fast), ("windowed", Fast), ("box", Fast), ("down_columns", Fast)]),
    iterators(&[], &[("strided", Guarded), ("chunked", Guarded), ("worded", Guarded)]),
    last_sweep(&[], &[("relax", Fast)]),
    library(&["-fopenmp-simd"], &[("roundings", Fast), ("entropy", Fast), ("simd", Fast)]),
    locals(&[], &[("variable_length", Fast), ("on_the_heap", Fast)]),
    lookups(&[], &[("coded", Guarded), ("picked_rows", Guarded), ("clamped", Guarded), ("only_if_valid", Fast), ("upwind", Fast)]),
    pivots(&["-g", "-fverify-intermediate-code"], &[("flat", Guarded), ("by_pointers", Guarded), ("by_columns", Fast)]),
    planes(&[], &[("by_parity", Fast), ("toggled", Fast), ("three_in_turn", Fast)]),
    quotients(&["-fopenmp"], &[("groups", Guarded), ("flattened", Guarded), ("collapsed", Fast)]),
    running(&[], &[("escape", Fast), ("first_above", Fast), ("until_full", Fast), ("red_black", Fast), ("peak", Fast), ("last_trough", Fast)]),
    sections(&[], &[]),
    torus(&[], &[("neighbours", Fast), ("solve_upward", Fast)]),
    unwinding(&[], &[("thrown", Fast), ("appended", Fast)]),
    vectors(&[], &[("pushed", Guarded), ("flat", Fast)]),
    windows(&[], &[("strided", Guarded), ("sampled", Guarded), ("clustered", Fast)]),
    zeros(&[], &[("scaled", Guarded), ("triangular", Guarded), ("few", Guarded)]),
}
