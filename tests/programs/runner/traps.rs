//! Nests that tempt an optimizer into a wrong result, forced at -O2 and -O3.

use crate::Built;
use Expect::*;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use tessel_harness::{Compiler, Target};

#[derive(PartialEq)]
enum Expect {
    /// Some calls take the fast path.
    Fast,
    /// Some calls take the fast path, and the guard sends others to the original nest.
    Guarded,
    /// The nest need not be transformed.
    SameOutput,
}

fn check(source: &Path, expect: Expect) -> Result<()> {
    let plain = Built::new(&Compiler::new(1, Target::Native), source)?;
    for level in [2, 3] {
        let forced = Built::with_tessel(&Compiler::new(level, Target::Native), &["-tessel-force"], source)?;
        let stderr = forced.prints_as(&plain, &[]).with_context(|| format!("at -O{level}"))?;
        if expect != SameOutput {
            let counts = forced.ran_as_marked(&stderr).with_context(|| format!("at -O{level}"))?;
            let has_failed = counts.iter().any(|each| each.fallbacks() > 0);
            ensure!(expect != Guarded || has_failed, "at -O{level} the guard never failed: {counts:?}");
        }
    }
    Ok(())
}

tests_of_folder! { "traps":
    assume_on_wrapped_value(Fast),
    base_pointer_rewritten(Fast),
    bounds_check_throws(Guarded),
    bounds_near_int_max(Fast),
    escaping_last_values(Fast),
    float_sum_order(Fast),
    fusion_reads_ahead(Fast),
    guarded_imperfect_nest(Fast),
    last_writer_wins(Fast),
    matmul_lookalike(Guarded),
    memmove_memset_ranges(Fast),
    mixed_access_widths(SameOutput),
    negative_division(Fast),
    null_when_unused(Fast),
    overlap_shifted_rows(Guarded),
    periodic_time_stencil(Fast),
    row_pointers_overlap(Guarded),
    runtime_dependence_direction(Fast),
    scoped_scratch_arrays(Fast),
    side_effect_order(SameOutput),
    stride_shorter_than_row(Guarded),
    strided_descriptor(Guarded),
    swapped_buffers(Fast),
    truncated_bounds(Fast),
    unsigned_counter_wrap(Fast),
    unsigned_range_test(Fast),
}
