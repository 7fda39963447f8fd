//! Kernels as people write them in C, C++, Fortran and Rust, with no option but the plugin itself.

use crate::Built;
use anyhow::Result;
use std::path::Path;
use tessel_harness::{Compiler, Target};

/// `function` is a part of the kernel's name.
fn check(source: &Path, function: &str, size: &str) -> Result<()> {
    let plain = Built::new(&Compiler::new(1, Target::Native), source)?;
    let optimized = Built::with_tessel(&Compiler::new(3, Target::Native), &[], source)?;
    optimized.prints_as(&plain, &["3"])?;
    optimized.ran_fast(function, &optimized.prints_as(&plain, &[size])?).map(drop)
}

tests_of_folder! { "everyday":
    column_statistics("column_stats", "1500"),
    conv2d_nchw("conv2d", "24"),
    dense_layer_fixed_arrays("dense", "70"),
    edit_distance("edit_table", "500"),
    heat_pointer_swap("heat", "400"),
    image_blur_transpose("blur_transpose", "700"),
    jacobi_array_syntax("relax", "400"),
    laplacian_allocatable("laplacian", "50"),
    matmul_assumed_shape("multiply", "100"),
    matmul_complex("apply", "90"),
    matmul_int32("matmul_i32", "131"),
    matmul_lda("gemm", "131"),
    matmul_nested_vectors("multiply", "100"),
    matmul_slices("matmul", "101"),
    matmul_struct("matrix_multiply", "100"),
    matmul_vector_class("Matrix", "100"),
    shortest_paths_template("relax", "101"),
    similarity_iterators("similarity", "100"),
}
