//! Kernels that are too large in some respect: the compile ends, says what it did, and the results hold.

use crate::Built;
use anyhow::{Result, ensure};
use std::path::Path;
use tessel_harness::{Compiler, Target};

fn check(source: &Path) -> Result<()> {
    let plain = Built::new(&Compiler::new(0, Target::Native), source)?;
    let compiler = Compiler::new(2, Target::Native).flags(["-fno-vectorize", "-fno-unroll-loops"]);
    let forced = Built::with_tessel(&compiler, &["-tessel-force"], source)?;
    ensure!(!forced.remarks.is_empty(), "there is no remark");
    let stderr = forced.prints_as(&plain, &[])?;
    if forced.remarks.iter().any(|remark| remark.transformed) {
        forced.ran_fast("kernel", &stderr)?;
    }
    Ok(())
}

tests_of_folder! { "stress":
    deep_nest(),
    many_arrays(),
    many_conditions(),
    many_nests(),
    many_sweeps(),
}
