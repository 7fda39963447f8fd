//! Loops that go abreast, and the loop IR on its way to instructions.
//!
//! Set `TESSEL_BLESS=1` to write the snapshots anew.

use fastrand::Rng;
use tessel_cost::{Model, Target};
use tessel_model::arith::Int;
use tessel_model::{ByteDot, Error, Scop};
use tessel_search::{Options, Plan, dependences, from_schedule, plan};
use tessel_transform::normalize::normalize;
use tessel_transform::schedule::{Axis, Loop, Threads, Tree, Width};

use crate::plans::compare_at;

/// The outermost loops of a model go abreast in these widths, around everything else as it stands.
fn abreast(scop: &Scop, widths: &[(i64, usize)]) -> Result<Plan, Error> {
    let around = |body, (depth, &(points, lanes)): (usize, &(i64, usize))| {
        let axis = Axis::new(&scop.statement_ids().map(|id| (id, Int::counter(depth))).collect(), 1);
        Tree::Loop(Loop { axis, threads: Threads::Abreast(Width { points, lanes }), body: Box::new(body) })
    };
    let tree = widths.iter().enumerate().rfold(Tree::Statements(scop.statement_ids().collect()), around);
    from_schedule(&Model::new(scop, &Target::default()), &dependences(scop)?, tree, &[], &Options::default())
}

fn model(body: &str) -> Scop {
    let head = "scop 1 params n, m; context n >= 1 and m >= 1; array f64 A[][m], B[][n], C[][m], x[], y[];
        array i32 who[], I[][n]; temporary f64 s, t; temporary i1 go;";
    normalize(format!("{head}\n{body}").parse().unwrap_or_else(|error| panic!("{error} in {body}"))).unwrap()
}

/// Compares with the source's order in several widths, at sizes below, at and beside each block.
#[track_caller]
fn check(body: &str, widths: &[&[(i64, usize)]]) {
    let scop = model(body);
    for widths in widths {
        let plan = abreast(&scop, widths).unwrap();
        let runs: usize = [[1, 1], [3, 2], [4, 5], [7, 1], [8, 4], [9, 9], [19, 6]]
            .iter()
            .map(|at| compare_at(&scop, &plan, at))
            .sum();
        assert!(runs > 0, "nothing ran abreast in\n{}", plan.program);
    }
}

const ONE_LOOP: [&[(i64, usize)]; 4] = [&[(3, 1)], &[(4, 4)], &[(8, 4)], &[(6, 2)]];
const TWO_LOOPS: [&[(i64, usize)]; 3] = [&[(3, 1), (8, 4)], &[(8, 4), (2, 1)], &[(2, 1), (2, 2)]];

const COLUMN_SUMS: &str = "for j: 0 <= j < n { s = 0.0; for k: 0 <= k < m { s = s + B[k][j]; } x[j] = s; }";
const LINE_SOLVES: &str = "for i: 0 <= i < n {
    t[0] = 1.0;
    for j: 1 <= j < m { t[j] = A[i][j] / (2.0 - t[j - 1]); C[i][j] = C[i][j] - t[j] * C[i][j - 1]; }
    for j: 2 <= j <= m { C[i][m - j] = C[i][m - j] - t[m - j] * C[i][m - j + 1]; } }";
const ESCAPE: &str = "for j: 0 <= j < n { go = true; s = x[j]; who[j] = 0;
    for k: 0 <= k < m early { s = s * s + 0.3 if go; who[j] = i32(k) if go; go = s < 1.0 if go; } }";

#[test]
fn an_imperfect_nest_keeps_its_sum_in_registers() {
    check(COLUMN_SUMS, &ONE_LOOP);
}

#[test]
fn each_line_has_its_own_scratch_and_its_rows_are_transposed() {
    check(LINE_SOLVES, &ONE_LOOP);
    assert!(abreast(&model(LINE_SOLVES), &[(4, 4)]).unwrap().program.finish().to_string().contains("shuffle"));
}

#[test]
fn partial_blocks_of_a_product_add_each_term_once() {
    check(
        "for i: 0 <= i < n { for j: 0 <= j < m { for k: 0 <= k < n { C[i][j] = C[i][j] + B[i][k] * A[k][j]; } } }",
        &TWO_LOOPS,
    );
}

#[test]
fn rows_that_the_lanes_read_again_are_packed() {
    let body = "for i: 0 <= i < n { x[i] = 9.0; for c: 0 <= c < n { s = 0.0;
        for d: 0 <= d < m { s = s + A[i][d] * C[c][d]; } who[i] = i32(c) if s < x[i]; x[i] = s if s < x[i]; } }";
    check(body, &ONE_LOOP);
    assert!(abreast(&model(body), &[(8, 4)]).unwrap().program.to_string().contains("A_lanes"));
}

#[test]
fn a_row_whose_start_moves_is_not_packed_ahead_of_its_loop() {
    let body = "for i: 0 <= i < n { for c: 0 <= c < m { for d: 3*c <= d < 3*c + 9 { x[i] = x[i] * 0.5 + A[i][d]; } } }";
    check(body, &ONE_LOOP);
}

#[test]
fn loops_and_conditions_that_differ_between_lanes_become_masks() {
    check("for j: 0 <= j < n { for k: j <= k < m { x[j] = x[j] + B[k][j]; } }", &ONE_LOOP);
    check(
        "for j: 0 <= j < n { for u: 0 <= u < m and 1 <= j + u <= n { x[j] = x[j] + y[j + u - 1] * A[0][u]; } }",
        &ONE_LOOP,
    );
    check("for j: 0 <= j < n { for k: 0 <= k < m { B[k][j] = 1.0; y[k] = x[j] where j = n - 1; } }", &ONE_LOOP);
}

#[test]
fn a_cell_that_is_written_on_a_test_is_stored_only_if_it_was() {
    check("for j: 0 <= j < n { for k: 0 <= k < m { who[j] = i32(k) if B[k][j] > 0.8; } }", &ONE_LOOP);
}

#[test]
fn a_vector_takes_no_cell_from_a_neighbour_that_was_not_loaded() {
    for (first, second) in [("y[j]", "y[j + 1]"), ("y[j + 1]", "y[j]")] {
        let body = format!(
            "for j: 0 <= j < n {{ for k: 0 <= k < m {{ B[k][j] = {first}; A[j][k] = {second} where m >= 6; }} }}"
        );
        check(&body, &ONE_LOOP);
    }
}

#[test]
fn no_lane_that_is_off_divides_or_calls() {
    check("for j: 0 <= j < n { for k: 0 <= k < m { who[j] = 1000 / I[k][j] if I[k][j] > 100; } }", &ONE_LOOP);
}

#[test]
fn every_second_cell_is_loaded_without_those_between() {
    check("for j: 0 <= j < n { for k: 0 <= k < m { x[j] = x[j] + B[k][2*j]; } }", &ONE_LOOP);
}

#[test]
fn a_loop_that_the_data_ends_stops_with_its_last_lane() {
    let scop = model(ESCAPE);
    let plan = abreast(&scop, &[(8, 4)]).unwrap();
    let [short, long] = [40, 400].map(|limit| compare_at(&scop, &plan, &[11, limit]));
    assert!(short > 0 && short == long, "{short} and {long} iterations of\n{}", plan.program.finish());
}

#[test]
fn a_loop_that_carries_a_dependence_does_not_go_abreast() {
    let scop = model("for j: 1 <= j < n { for k: 0 <= k < m { B[k][j] = B[k][j - 1]; } }");
    assert!(matches!(abreast(&scop, &[(4, 4)]), Err(Error::Illegal(_))));
}

#[test]
fn random_nests_keep_their_results_abreast() {
    let mut tried = 0;
    for seed in crate::support::seeds(120) {
        let (source, mut rng) = (crate::support::random::scop(seed, seed % 4 == 0), Rng::with_seed(seed));
        let scop = normalize(source.clone()).unwrap();
        let is_one_nest = scop.statement_ids().all(|id| scop.common_depth(id, tessel_model::StatementId(0)) > 0);
        let Some(Ok(plan)) =
            (is_one_nest && !scop.statements.is_empty()).then(|| abreast(&scop, ONE_LOOP[rng.usize(..4)]))
        else {
            continue;
        };
        println!("seed {seed}");
        tried += 1;
        crate::plans::compare(&source, &plan, &mut rng, 12);
    }
    assert!(tried > 0, "no nest could go abreast");
}

/// The planner's own choice, with all its versions, against the source.
#[track_caller]
fn check_planned(text: &str, words: &str, sizes: &[&[i64]]) {
    check_planned_for(&Target::default(), text, words, sizes);
}

#[track_caller]
fn check_planned_for(target: &Target, text: &str, words: &str, sizes: &[&[i64]]) -> Plan {
    let scop: Scop = text.parse().unwrap();
    let plan = plan(&normalize(scop.clone()).unwrap(), target, &Options::default()).unwrap();
    assert!(plan.reports[0].to_string().contains(words), "{}", plan.reports[0]);
    let runs: usize = sizes.iter().map(|params| compare_at(&scop, &plan, params)).sum();
    assert!(runs > 0);
    for (version, params) in plan.versions.iter().flat_map(|version| sizes.iter().map(move |params| (version, params)))
    {
        if version.program.scop.context.holds(&tessel_tools::interpret::values(&[], params)) {
            compare_at(&scop, version, params);
        }
    }
    plan
}

#[test]
fn an_ordered_sum_takes_the_lanes_of_its_stencil_in_turn() {
    let text = "scop 1 params n; context n >= 3; array f32 A[][n], B[][n], K[][n], sum; temporary f32 d;
        for i: 1 <= i < n - 1 { for j: 1 <= j < n - 1 {
            d = (A[i][j - 1] * K[i][j - 1] + A[i][j + 1] * K[i][j] + A[i - 1][j] + A[i + 1][j]) / (K[i][j] + K[i][j - 1]);
            sum = sum + d * d; B[i][j] = A[i][j] + d; } }";
    check_planned(text, "vectorized j", &[&[3], &[21]]);
}

#[test]
fn a_search_tests_all_lanes_at_once_and_the_first_of_equal_values_wins() {
    let text = "scop 1 params n; context n >= 1; array f32 A[][n], best;
        for i: 0 <= i < n { for j: 0 <= j < n { best = fabs(A[i][j]) > fabs(best) ? A[i][j] : best; } }";
    check_planned(text, "vectorized j", &[&[3], &[37]]);
}

#[test]
fn a_scattered_window_is_gathered_in_the_same_order() {
    let text = "scop 1 params n, c, k; context n >= 1 and c >= 1 and k >= 1; array f32 out[][n + k][n + k], w[][c][k][k], in[][n][n];
        for o: 0 <= o < c { for y: 0 <= y < n { for x: 0 <= x < n { for f: 0 <= f < c { for v: 0 <= v < k { for u: 0 <= u < k {
            out[f][y + v][x + u] = fmuladd(w[o][f][v][u], in[o][y][x], out[f][y + v][x + u]); } } } } } }";
    check_planned(text, "gathered", &[&[1, 1, 1], &[5, 2, 2], &[20, 1, 3]]);
}

#[test]
fn narrow_products_are_summed_in_pairs() {
    let text = "scop 1 params n, p; context n >= 1 and p >= 1; array i8 A[][p]; array i16 B[][n]; array i32 C[][n];
        for i: 0 <= i < n { for j: 0 <= j < n { for k: 0 <= k < p {
            C[i][j] = C[i][j] + (zext.i32(A[i][k]) - 128) * sext.i32(B[k][j]); } } }";
    check_planned(text, "in groups", &[&[2, 1], &[17, 6], &[9, 7]]);
}

#[test]
fn bytes_of_any_sign_and_zero_point_are_summed_in_fours() {
    let factors = [("sext.i32(A[i][k])", "sext.i32(B[k][j])"), ("(zext.i32(A[i][k]) - z)", "(zext.i32(B[k][j]) + 3)")];
    for (kind, (a, b)) in
        [ByteDot::Mixed, ByteDot::Signed].into_iter().flat_map(|kind| factors.map(|pair| (kind, pair)))
    {
        let text = format!(
            "scop 1 params n, p; context n >= 1 and p >= 1; input i32 z; array i8 A[][p], B[][n]; array i32 C[][n];
            for i: 0 <= i < n {{ for j: 0 <= j < n {{ for k: 0 <= k < p {{ C[i][j] = C[i][j] + {a} * {b}; }} }} }}"
        );
        let target = Target { byte_dot: Some(kind), ..Target::default() };
        let plan = check_planned_for(&target, &text, "in groups", &[&[2, 1], &[17, 6], &[9, 11]]);
        assert!(plan.program.to_string().contains(kind.name()), "{}", plan.program);
    }
}

#[test]
fn a_window_that_is_scattered_with_a_stride_is_gathered_by_phases() {
    let text = "scop 1 params n, c, k; context n >= 1 and c >= 1 and k >= 1; array f32 out[][2*n + k][2*n + k], w[][c][k][k], in[][n][n];
        for f: 0 <= f < c { for o: 0 <= o < c { for y: 0 <= y < n { for x: 0 <= x < n { for v: 0 <= v < k { for u: 0 <= u < k {
            out[f][2*y + v][2*x + u] = fmuladd(w[o][f][v][u], in[o][y][x], out[f][2*y + v][2*x + u]); } } } } } }";
    check_planned(text, "gathered", &[&[1, 1, 1], &[9, 2, 4], &[3, 10, 3]]);
}

#[test]
fn the_weights_of_a_clipped_window_are_packed_as_far_as_they_are_read() {
    let body = "for f: 0 <= f < n { for j: 0 <= j < m { for u: 0 <= u < 5 and 2 <= 2*j + u <= m + 1 {
        C[f][j] = C[f][j] * 0.5 + A[f][u] * y[2*j + u - 2]; } } }";
    check(body, &[&[(8, 4), (3, 1)], &[(4, 4), (2, 1)]]);
    assert!(abreast(&model(body), &[(8, 4), (3, 1)]).unwrap().program.to_string().contains("A_lanes"));
}

#[test]
fn a_running_sum_of_integers_is_scanned_in_the_lanes() {
    let head = "scop 1 params n; context n >= 1; array i32 T[][n + 1], I[][n]; temporary i32 s;";
    let four_terms =
        "for y: 0 <= y < n { for x: 0 <= x < n { T[y + 1][x + 1] = I[y][x] + T[y][x + 1] + T[y + 1][x] - T[y][x]; } }";
    check_planned(&format!("{head} {four_terms}"), "vectorized x", &[&[1], &[21]]);
    let by_rows = "for y: 0 <= y < n { s = 7; for x: 0 <= x < n { s = s - I[y][x] * 3; T[y + 1][x] = T[y][x] + s; } }";
    check_planned(&format!("{head} {by_rows}"), "running sum", &[&[1], &[21]]);
}

#[test]
fn each_stage_of_the_ir_matches_its_snapshot() {
    for (name, body, width) in [("column_sums", COLUMN_SUMS, (8, 4)), ("escape", ESCAPE, (4, 4))] {
        let program = abreast(&model(body), &[width]).unwrap().program;
        let text = format!("# lowered\n{program}\n# widened\n{}\n# finished\n{}", program.widen(), program.finish());
        let path = format!("{}/snapshots/{name}.ir", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("TESSEL_BLESS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(&path).unwrap() == text, "{path} is now\n{text}");
    }
}
