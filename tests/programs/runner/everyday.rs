//! Kernels as people write them in C, C++, Fortran and Rust, with no option but the plugin itself.

use crate::Built;
use anyhow::Result;
use std::path::Path;
use tessel_harness::{Compiler, Target};

fn check(source: &Path, size: &str) -> Result<()> {
    let compiler = Compiler::new(3, Target::Native);
    let (plain, optimized) = (Built::new(&compiler, source)?, Built::with_tessel(&compiler, &[], source)?);
    optimized.prints_as(&plain, &["3"])?;
    optimized.ran_as_marked(&optimized.prints_as(&plain, &[size])?).map(drop)
}

tests_of_folder! { "everyday":
    cholesky_row_pointers("300"),
    column_statistics("1500"),
    conv2d_nchw("24"),
    covariance_sections("100"),
    dense_layer_fixed_arrays("70"),
    diffusion_derived_type("60"),
    distances_pointer_walk("300"),
    edit_distance("500"),
    filter_windows("3000"),
    gram_algorithms("150"),
    heat_pointer_swap("900"),
    image_blur_transpose("700"),
    jacobi_array_syntax("1200"),
    laplacian_allocatable("50"),
    markov_checked_rows("100"),
    matmul_assumed_shape("100"),
    matmul_complex("90"),
    matmul_int32("131"),
    matmul_lda("131"),
    matmul_nested_vecs("100"),
    matmul_nested_vectors("100"),
    matmul_slices("101"),
    matmul_struct("100"),
    matmul_vector_class("100"),
    rgb_vertical_filter("2000"),
    shortest_paths_template("101"),
    similarity_iterators("100"),
    solve_leading_dimension("150"),
    summed_area_index_trait("600"),
    wave_swapped_vectors("600"),
}
