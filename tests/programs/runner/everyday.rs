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
    cholesky_row_pointers("factorize", "300"),
    column_statistics("column_stats", "1500"),
    conv2d_nchw("conv2d", "24"),
    covariance_sections("covariance", "100"),
    dense_layer_fixed_arrays("dense", "70"),
    diffusion_derived_type("diffuse", "60"),
    distances_pointer_walk("distances", "300"),
    edit_distance("edit_table", "500"),
    filter_windows("filter", "3000"),
    gram_algorithms("gram", "150"),
    heat_pointer_swap("heat", "400"),
    image_blur_transpose("blur_transpose", "700"),
    jacobi_array_syntax("relax", "400"),
    laplacian_allocatable("laplacian", "50"),
    markov_checked_rows("two_steps", "100"),
    matmul_assumed_shape("multiply", "100"),
    matmul_complex("apply", "90"),
    matmul_int32("matmul_i32", "131"),
    matmul_lda("gemm", "131"),
    matmul_nested_vecs("multiply", "100"),
    matmul_nested_vectors("multiply", "100"),
    matmul_slices("matmul", "101"),
    matmul_struct("matrix_multiply", "100"),
    matmul_vector_class("Matrix", "100"),
    rgb_vertical_filter("box_filter", "2000"),
    shortest_paths_template("relax", "101"),
    similarity_iterators("similarity", "100"),
    solve_leading_dimension("solve", "150"),
    summed_area_index_trait("integrate", "600"),
    wave_swapped_vectors("advance", "600"),
}
