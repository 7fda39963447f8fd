//! Kernels that are too large in some respect, at the flags that users give: the compile ends within its memory, says
//! what it did, and the results hold. `tessel-compile-time` measures how long it takes.

use crate::Built;
use anyhow::{Result, ensure};
use std::path::Path;
use tessel_harness::{Compiler, Target};

const MOST_MEGABYTES: u64 = 2000;

fn check(source: &Path) -> Result<()> {
    let plain = Built::new(&Compiler::new(1, Target::Native), source)?;
    let usual = Built::with_tessel(&Compiler::new(3, Target::Native), &[], source)?;
    usual.prints_as(&plain, &[])?;
    // The calls are too small for the usual build to enter its new code.
    let forced = Built::with_tessel(&Compiler::new(2, Target::Native), &["-tessel-force"], source)?;
    let stderr = forced.prints_as(&plain, &[])?;
    if forced.remarks.iter().any(|remark| remark.transformed) {
        forced.ran_fast("kernel", &stderr)?;
    }
    for built in [usual, forced] {
        ensure!(!built.remarks.is_empty(), "there is no remark");
        ensure!(built.peak_megabytes <= MOST_MEGABYTES, "the compile took {} MB", built.peak_megabytes);
    }
    Ok(())
}

tests_of_folder! { "stress":
    deep_nest(),
    many_arrays(),
    many_conditions(),
    many_nests(),
    many_sweeps(),
    two_point_sweeps(),
}
