//! The schedules that the cost model chooses. `plans.rs` tests that they compute the right values.

use tessel_cost::Target;
use tessel_model::{Error, Result, Scop};
use tessel_search::{Options, Plan, plan};
use tessel_tools::interpret;
use tessel_transform::normalize::normalize;

fn model(name: &str) -> String {
    std::fs::read_to_string(format!("{}/models/{name}.scop", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn planned(text: &str, target: &Target, options: &Options) -> Result<Plan> {
    plan(&normalize(text.parse::<Scop>().unwrap())?, target, options)
}

/// Asserts that the schedule and its reports contain these parts, in this order.
#[track_caller]
fn check_with(text: &str, target: &Target, options: &Options, parts: &[&str]) -> Plan {
    let plan = planned(text, target, options).unwrap();
    let printed =
        plan.reports.iter().fold(plan.printed_schedule().to_string(), |text, report| format!("{text}{report}\n"));
    parts.iter().fold(printed.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in\n{printed}")).1
    });
    plan
}

#[track_caller]
fn check(text: &str, parts: &[&str]) -> Plan {
    check_with(text, &Target::default(), &Options::default(), parts)
}

fn product(order: [&str; 3], element: &str, value: &str) -> String {
    let loops = order.map(|name| format!("for {name}: 0 <= {name} < n {{")).join(" ");
    format!(
        "scop 1\nparams n;\ncontext n >= 1;\narray {element} A[][n], B[][n], C[][n];\n{loops} C[i][j] = {value}; }} }} }}"
    )
}

const PRODUCT: &str = "fmuladd(A[i][k], B[k][j], C[i][j])";

#[test]
fn every_loop_order_of_a_product_gets_the_same_tile() {
    for order in [["i", "j", "k"], ["i", "k", "j"], ["j", "i", "k"], ["j", "k", "i"], ["k", "i", "j"], ["k", "j", "i"]]
    {
        check(
            &product(order, "f64", PRODUCT),
            &["6x8 register tile on (i, j), vectorized j in 4 lanes, packed A and B"],
        );
    }
}

#[test]
fn the_tile_follows_the_accesses_and_not_the_operator() {
    check(&product(["i", "j", "k"], "i32", "smin(C[i][j], A[i][k] + B[k][j])"), &["6x16 register tile on (i, j)"]);
    check(&product(["i", "j", "k"], "f32", "C[i][j] + fabs(A[k][i] - B[j][k])"), &["x16 register tile on (i, j)"]);
}

#[test]
fn the_tile_follows_the_registers() {
    let two_products = "C[i][j] + fmuladd(A[i][k], B[j][k], B[i][k] * A[j][k])";
    check(&product(["i", "j", "k"], "f64", two_products), &["4x8 register tile"]);
    let text = product(["i", "j", "k"], "f64", PRODUCT);
    let narrow = Target { vector_bytes: 16, fused_multiply_add: false, ..Target::default() };
    check_with(&text, &narrow, &Options::default(), &["x4 register tile", "in 2 lanes"]);
    let wide = Target { vector_bytes: 64, vector_registers: 32, ..Target::default() };
    check_with(&text, &wide, &Options::default(), &["8x24 register tile", "in 8 lanes"]);
}

#[test]
fn the_updates_of_a_solver_share_one_tile() {
    check(&model("lu"), &[", around it S1", "x8 register tile on (i, j)"]);
    check(&model("cholesky"), &[", around it S1 S3", "register tile"]);
    check(&model("triangular_product"), &["x8 register tile on (i, j)", "packed B and L"]);
}

#[test]
fn only_an_integer_reduction_lets_a_core_run_first() {
    check(&model("interval_program"), &["kernel S2, ahead of S0 S1"]);
}

#[test]
fn an_expanded_scalar_takes_no_more_than_a_tile() {
    let plan = check(&model("symmetric_product"), &["register tile"]);
    let cells = |n: i64| -> i64 {
        let values = interpret::values(&[], &[1_000_000; 4]);
        let at = |var| values(var) * n;
        plan.program
            .scratch
            .iter()
            .map(|each| each.extents.iter().map(|extent| extent.eval(&at)).product::<i64>())
            .sum()
    };
    assert_eq!(cells(1), cells(1000));
    assert!(cells(1) < 1 << 20);
}

#[test]
fn scratch_rows_of_a_time_loop_shrink_to_a_strip_that_lies_along_the_lanes() {
    let plan = check(include_str!("../lifted/scratch_rows_in_time.scop"), &["vectorized i"]);
    assert_eq!(plan.program.scratch.len(), 2);
    for buffer in &plan.program.widen().scratch {
        let extents: Vec<_> = buffer.extents.iter().map(|extent| extent.eval(&|_| 5000)).collect();
        assert!(matches!(extents[..], [5000, 8..=96]), "{extents:?}");
    }
}

#[test]
fn rows_share_one_panel_where_the_columns_fit_one_tile() {
    let plan = check(&product(["i", "j", "k"], "f64", PRODUCT), &[]);
    let panel = plan.program.scratch.iter().find(|each| plan.program.scop[each.array].name == "A_panel").unwrap();
    assert_eq!([60, 600].map(|n| panel.extents[0].eval(&|_| n)), [1, 100]);
}

#[test]
fn a_tile_is_no_wider_than_loops_of_unknown_length_are_likely_to_fill() {
    let text = "scop 1\nparams n;\ncontext n >= 1;\narray f32 I[][n][n][n], W[][n], O[][n][n][n];
        for b: 0 <= b < n { for f: 0 <= f < n { for y: 0 <= y < n { for x: 0 <= x < n { for c: 0 <= c < n {
          O[b][f][y][x] = fmuladd(I[b][c][y][x], W[f][c], O[b][f][y][x]); } } } } }";
    let wide = Target { vector_bytes: 64, vector_registers: 32, ..Target::default() };
    assert!(check_with(text, &wide, &Options::default(), &["in 16 lanes"]).entry.holds(&|_| 20));
}

#[test]
fn chains_run_side_by_side() {
    check(&model("forward_substitution"), &["kernel S1, around it S2", "vectorized i"]);
    check(&model("row_recurrence"), &["vectorized i in 8 lanes"]);
    check(&model("gauss_seidel"), &["2*i + j", "skewed", "vectorized i in 4 lanes"]);
}

#[test]
fn two_passes_over_a_matrix_become_one() {
    check(&model("matrix_vector_pair"), &["{ S0: i; S1: j }", "fused with a neighbouring nest"]);
}

#[test]
fn sweeps_are_tiled_in_time_only_when_the_grid_outgrows_the_cache() {
    let plan = check(&model("jacobi"), &["{ S0: 2*t + i; S1: 2*t + i + 1 }"]);
    assert!(!plan.entry.holds(&|_| 100) && plan.entry.holds(&|_| 1000));
}

#[test]
fn isl_finds_the_skews_that_matching_does_not() {
    let text = "scop 1\nparams steps, n;\ncontext n >= 12;\narray f64 A[][n], B[][n];
        for t: 0 <= t < steps {
          for i: 3 <= i < n - 3 { for j: 0 <= j < n { B[i][j] = A[i - 3][j] + A[i + 3][j]; } }
          for i: 3 <= i < n - 3 { for j: 0 <= j < n { A[i][j] = B[i - 3][j] + B[i + 3][j] + A[i][n - 1 - j]; } }
        }";
    check_with(text, &Target::default(), &Options { force: true, ..Options::default() }, &["6*t + i", "skewed"]);
}

#[test]
fn small_products_get_a_version_that_needs_no_scratch() {
    let plan = check(&product(["i", "k", "j"], "f64", PRODUCT), &["register tile"]);
    assert_eq!([2, 8, 64, 2000].map(|n| plan.entry.holds(&|_| n)), [false, true, true, true]);
    let running = |n: i64| plan.versions.iter().find(|version| version.entry.holds(&|_| n));
    assert!(running(8).is_some_and(|small| small.program.scratch.is_empty()));
    assert!(running(2000).is_none());
}

#[test]
fn a_product_is_entered_when_any_one_side_is_short() {
    let text = "scop 1\nparams m, n, p;\ncontext m >= 1 and n >= 1 and p >= 1;\narray f32 A[][p], B[][n], C[][n];
        for i: 0 <= i < m { for j: 0 <= j < n { for k: 0 <= k < p { C[i][j] = fmuladd(A[i][k], B[k][j], C[i][j]); } } }";
    let plan = check(text, &["register tile"]);
    for params in [[8, 1000, 1000], [1000, 3, 1000], [1000, 1000, 8], [16, 16, 4000]] {
        assert!(plan.entry.holds(&interpret::values(&[], &params)), "{params:?} fails {}", plan.entry);
        assert!(plan.pretest.holds(&interpret::values(&[], &params)));
    }
    assert!(!plan.pretest.holds(&|_| 2));
}

#[test]
fn small_factorizations_keep_their_original_code() {
    let plan = check(&model("cholesky"), &[]);
    assert!(!plan.entry.holds(&|_| 16) && plan.entry.holds(&|_| 128), "{}", plan.entry);
}

#[test]
fn what_llvm_does_well_is_left_alone() {
    let text = "scop 1\nparams n;\ncontext n >= 1;\narray f64 A[][n], B[][n];
        for i: 0 <= i < n { for j: 0 <= j < n { A[i][j] = A[i][j] + B[i][j]; } }";
    let refusal = planned(text, &Target::default(), &Options::default()).err();
    assert_eq!(refusal, Some(Error::NoGain("loop j already runs along memory, and LLVM vectorizes it".into())));
}

#[test]
fn threads_take_independent_strips_or_else_a_wavefront() {
    let options = Options { parallel: true, ..Options::default() };
    check_with(&model("product"), &Target::default(), &options, &["parallel tile", "threads along i"]);
    check_with(&model("lu"), &Target::default(), &options, &["wavefront tile", "in a wavefront"]);
}
