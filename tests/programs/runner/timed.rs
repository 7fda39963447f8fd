//! The programs that `make bench` times beside the everyday ones, with no option but the plugin itself.

use crate::Built;
use anyhow::{Result, ensure};
use std::path::Path;
use tessel_harness::{Compiler, Target, counted_scops};

/// Which nests gain depends on the machine. Where none does, a forced plan has to run.
fn check(source: &Path, arguments: &[&str]) -> Result<()> {
    let compiler = Compiler::new(3, Target::Native);
    let plain = Built::new(&compiler, source)?;
    let chosen = Built::with_tessel(&compiler, &[], source)?;
    if has_run_a_kernel(&chosen, &chosen.prints_as(&plain, arguments)?) {
        return Ok(());
    }
    let forced = Built::with_tessel(&compiler, &["-tessel-force"], source)?;
    ensure!(
        has_run_a_kernel(&forced, &forced.prints_as(&plain, arguments)?),
        "no fast path ran: {:#?}",
        forced.remarks
    );
    Ok(())
}

/// Kernels stand ahead of the main program.
fn has_run_a_kernel(built: &Built, stderr: &str) -> bool {
    let is_main = |line: &&str| ["int main", "fn main", "program "].iter().any(|start| line.starts_with(start));
    let lines = built.source.lines().take_while(|line| !is_main(line)).count();
    counted_scops(stderr).iter().any(|scop| scop.counts.fast > 0 && scop.line as usize <= lines)
}

/// Layers of networks, and filters of images.
mod inference {
    use super::check;

    tests_of_folder! { "inference":
        attention(&["96"]),
        bilinear_resize(&["480"]),
        depthwise_conv(&["14"]),
        dilated_conv(&["300"]),
        gaussian_rgb(&["480"]),
        harris(&["400"]),
        int8_product(&["96"]),
        layer_norm(&["70"]),
        quantized_dense(&["75"]),
        row_sums(&["200"]),
        softmax(&["120"]),
        strided_conv(&["20"]),
        summed_area(&["200"]),
        transposed_conv(&["24"]),
        upsampling(&["35"]),
    }
}

/// Nests with a short or literal extent.
mod shapes {
    use super::check;

    tests_of_folder! { "shapes":
        few_coordinates(&["5000"]),
        few_rows(&[]),
        padded_literal_window(&["50"]),
        scatter_kernel(&["50"]),
        short_batch(&["384"]),
        small_products(&[]),
        stereo_cascade(&["1000"]),
        two_products_one_small(&["200"]),
        unrolled_first(&["4000"]),
    }
}

/// Nests whose vectors must lie around a solve, a search or a test of the data.
mod simulation {
    use super::check;

    tests_of_folder! { "simulation":
        best_predecessor(&["60"]),
        escape_time(&["300"]),
        line_solves(&["3"]),
        line_solves_work_arrays(&["60"]),
        paired_forces(&["1001"]),
        red_black(&["301"]),
        sparse_times_dense(&["400"]),
        sum_in_stencil(&["50"]),
        until_converged(&["70"]),
        upwind_index(&["70"]),
        value_iteration(&["100"]),
        wave_3d(&["70"]),
    }
}

/// Nests that an eager optimizer makes slower.
mod slower {
    use super::check;

    tests_of_folder! { "slower":
        clipped_window(&["300"]),
        components_first(&["20"]),
        cut_off_potential(&["1500"]),
        forward_substitution(&[]),
        four_at_a_time(&["300"]),
        fused_passes(&[]),
        mirror_triangle(&[]),
        narrow_dot(&[]),
        rare_branch(&["800"]),
        row_table(&[]),
        small_gram(&[]),
        split_dot_solve(&["300"]),
        transpose(&[]),
        transpose_intrinsic(&[]),
    }
}
