//! Plans, run step by step, against their models, run in the original order.

use fastrand::Rng;
use tessel_cost::{Model, Target};
use tessel_loops::{For, Step};
use tessel_model::arith::{Int, Var};
use tessel_model::{Error, Scop};
use tessel_search::recipe::Schedules;
use tessel_search::{BoxMode, Options, Plan, plan, recipe};
use tessel_tools::interpret::{self, Interpreter, values};
use tessel_transform::normalize::normalize;

/// A small target and tiny tiles, so that small sizes have full and partial tiles.
fn forced_plan(scop: &Scop, rng: &mut Rng) -> Result<Plan, Error> {
    let target =
        Target { vector_bytes: 16 << rng.usize(..2), vector_registers: 8 << rng.usize(..2), ..Target::default() };
    let tile_size = [None, Some(3), Some(4), Some(8)][rng.usize(..4)];
    plan(scop, &target, &Options { force: true, parallel: rng.usize(..4) == 0, tile_size, ..Options::default() })
}

/// Compares at sizes up to `largest`, and says how many times a register tile ran.
pub fn compare(scop: &Scop, plan: &Plan, rng: &mut Rng, largest: i64) -> usize {
    let mut tile_runs = 0;
    for sizes in [1..=3, 1..=largest, largest - 3..=largest] {
        let params: Vec<_> = scop.params.iter().map(|_| rng.i64(sizes.clone())).collect();
        if !scop.context.holds(&values(&[], &params)) {
            continue;
        }
        tile_runs += compare_at(scop, plan, &params);
    }
    tile_runs
}

pub fn compare_at(scop: &Scop, plan: &Plan, params: &[i64]) -> usize {
    let (mut before, mut after) = (Interpreter::new(scop, params, 0), Interpreter::new(&plan.program.scop, params, 0));
    interpret::instances(scop, params).unwrap().iter().for_each(|instance| before.execute(instance));
    let describe = || format!("at {params:?}:\n{scop}\n{}\n{}", plan.printed_schedule(), plan.program);
    let run = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| interpret::run_plan(&plan.program, &mut after)));
    let tile_runs = run.unwrap_or_else(|_| panic!("the plan faults {}", describe()));
    assert!(before.effects() == after.effects(), "the results differ {}", describe());
    let (old, new) = (before.footprint(), after.footprint());
    assert!(new.0.is_subset(&old.0) && new.1.is_subset(&old.1), "new cells are touched {}", describe());
    tile_runs
}

#[test]
fn the_plans_of_textbook_kernels_keep_their_results() {
    let mut paths: Vec<_> = std::fs::read_dir("models").unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut untiled = Vec::new();
    for (seed, path) in crate::support::seeds(1).flat_map(|seed| paths.iter().map(move |path| (seed, path))) {
        println!("seed {seed}, {path:?}");
        let (scop, mut rng): (Scop, _) =
            (std::fs::read_to_string(path).unwrap().parse().unwrap(), Rng::with_seed(seed));
        let plan = forced_plan(&scop, &mut rng).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        if compare(&scop, &plan, &mut rng, 18) == 0 {
            untiled.push(path);
        }
    }
    assert!(2 * untiled.len() < paths.len() * crate::support::seeds(1).count(), "no register tile ran in {untiled:?}");
}

fn usual_plan(text: &str) -> (Scop, Plan) {
    let scop: Scop = text.parse().unwrap();
    let plan = plan(&normalize(scop.clone()).unwrap(), &Target::default(), &Options::default()).unwrap();
    (scop, plan)
}

#[test]
fn transposed_scratch_rows_leave_their_last_values() {
    let (scop, plan) = usual_plan(include_str!("../lifted/scratch_rows_in_time.scop"));
    assert!(compare_at(&scop, &plan, &[21, 3]) > 0);
}

#[test]
fn a_table_of_branches_runs_as_a_wavefront() {
    let (scop, plan) = usual_plan(include_str!("../lifted/table_of_branches.scop"));
    assert!(compare_at(&scop, &plan, &[40, 90]) > 0);
}

#[test]
fn elimination_gets_a_register_tile_beside_the_pivots_column() {
    let (scop, plan) = usual_plan(include_str!("../lifted/elimination.scop"));
    assert!(plan.reports[0].to_string().contains("register tile"), "{}", plan.program);
    assert!(compare_at(&scop, &plan, &[29]) > 0);
}

#[test]
fn vectors_that_start_on_a_diagonal_start_at_a_multiple_of_their_lanes() {
    let (scop, plan) = usual_plan(
        "scop 1 params n, m; context n >= 1 and m >= 1; array f64 A[][n], R[][n];
        for k: 0 <= k < n { for j: k < j < n {
          for i: 0 <= i < m { R[k][j] = fmuladd(A[i][k], A[i][j], R[k][j]); }
          for i: 0 <= i < m { A[i][j] = fmuladd(A[i][k], R[k][j], A[i][j]); } } }",
    );
    // The last whole vector is columns 4 to 7. It would be 5 to 8 if the rows began at `k + 1`.
    assert_eq!(compare_at(&scop, &plan, &[9, 8]), compare_at(&scop, &plan, &[8, 8]), "{}", plan.program);
    assert!(compare_at(&scop, &plan, &[23, 17]) > 0);
}

#[test]
fn the_plans_of_random_models_keep_their_results() {
    let mut tiled = 0;
    for seed in crate::support::seeds(40) {
        let (source, mut rng) = (crate::support::random::scop(seed, seed % 4 == 0), Rng::with_seed(seed));
        let normal = normalize(source.clone()).unwrap();
        println!("seed {seed}\n{normal}");
        match forced_plan(&normal, &mut rng) {
            Ok(plan) => tiled += usize::from(compare(&source, &plan, &mut rng, 12) > 0),
            Err(Error::Budget | Error::Limit { .. }) => {}
            Err(Error::NoGain(_)) if normal.statements.is_empty() => {}
            Err(error) => panic!("{error}\n{source}"),
        }
    }
    assert!(5 * tiled > crate::support::seeds(40).count(), "a register tile ran in only {tiled} plans");
}

fn is_boxed(plan: &Plan) -> bool {
    plan.reports.iter().flat_map(|report| &report.steps).any(|step| step.contains("inner box"))
}

/// Two or three loops under random slanted bounds, around a product or around a sum whose order shows.
fn slanted_model(rng: &mut Rng) -> Scop {
    let mut slant = || {
        let [a, b, c] = [rng.i64(-2..=2), rng.i64(-2..=2), rng.i64(-1..=1) * rng.i64(0..=1)];
        format!("{a}*i + {b}*j + {c}*k <= {}*n + {}", rng.i64(0..=2), rng.i64(-2..=4))
    };
    let bounds = format!("{} and {}", slant(), slant());
    let body = ["C[i][j] = C[i][j] + A[i][k] * B[k][j]", "C[0][0] = C[0][0] * 0.5 + A[i][k] * B[k][j]"][rng.usize(..2)];
    let model = format!(
        "scop 1 params n, m; array f64 C[][m], A[][n], B[][m];
         for i: 0 <= i < n {{ for j: 0 <= j < m {{ for k: 0 <= k < n {{ {body} where {bounds}; }} }} }}"
    );
    normalize(model.parse().unwrap()).unwrap()
}

#[test]
fn a_padded_convolution_runs_in_vectors_up_to_its_borders() {
    let model =
        "scop 1 params n, width, pad; context n >= 1 and width >= 1; array f32 out[][n][n], in[][n], w[][width][width];
        for f: 0 <= f < n { for y: 0 <= y < n { for x: 0 <= x < n { for c: 0 <= c < 2 {
            for v: 0 <= v < width and 0 <= y + v - pad < n { for u: 0 <= u < width and 0 <= x + u - pad < n {
                out[f][y][x] = out[f][y][x] + w[2*f + c][v][u] * in[y + v - pad][x + u - pad];
        } } } } } }";
    let scop = normalize(model.parse().unwrap()).unwrap();
    let plan = plan(&scop, &Target { vector_bytes: 16, ..Target::default() }, &Options::default()).unwrap();
    let tile_runs =
        [[1, 3, 1], [2, 3, 1], [6, 3, 1], [5, 2, 3], [4, 2, -1]].map(|params| compare_at(&scop, &plan, &params));
    assert!(tile_runs[2] > 0, "{tile_runs:?}");
}

#[test]
fn plans_with_inner_boxes_keep_their_results() {
    let (mut boxed, mut tiled) = (0, 0);
    for seed in crate::support::seeds(24) {
        let mut rng = Rng::with_seed(seed);
        let scop = if seed % 3 == 0 {
            normalize(crate::support::random::scop(seed, false)).unwrap()
        } else {
            slanted_model(&mut rng)
        };
        let (force, parallel, tile_size) = (rng.bool(), rng.usize(..4) == 0, [None, Some(4)][rng.usize(..2)]);
        let options = Options { force, parallel, tile_size, inner_boxes: BoxMode::Always, ..Options::default() };
        println!("seed {seed}\n{scop}");
        match plan(&scop, &Target { vector_bytes: 16, vector_registers: 8, ..Target::default() }, &options) {
            Ok(plan) if is_boxed(&plan) => {
                boxed += 1;
                tiled += usize::from(compare(&scop, &plan, &mut rng, 12) > 0);
            }
            Ok(_) | Err(Error::NoGain(_) | Error::Budget | Error::Limit { .. }) => {}
            Err(error) => panic!("{error}\n{scop}"),
        }
    }
    assert!(
        3 * boxed > crate::support::seeds(24).count() && tiled > 0,
        "{boxed} plans had a box, {tiled} with a register tile"
    );
}

/// The most loops around any statement that have no bound which moves with a loop in `moving` or around them.
fn rectangular_depth(steps: &[Step], mut moving: Vec<Var>) -> usize {
    let mut deepest = 0;
    for step in steps {
        let moves = |value: &Int| value.mentions(&|var| moving.contains(&var));
        match step {
            Step::Let(var, value) if moves(value) => moving.push(*var),
            Step::For(For { span, body, .. }) if !moves(&span.lower) && !moves(&span.upper) => {
                let is_over_pieces = span.upper.as_constant().is_some();
                let inside = rectangular_depth(body, [&moving[..], &[span.var]].concat());
                deepest = deepest.max(inside + usize::from(!is_over_pieces));
            }
            Step::If { then, .. } => deepest = deepest.max(rectangular_depth(then, moving.clone())),
            _ => {}
        }
    }
    deepest
}

#[test]
fn no_bound_of_a_box_depends_on_a_counter() {
    let model = "scop 1 params n; array f64 s, A[][n];
        for i: 0 <= i < n { for j: 0 <= 2*j <= n + i and 3*j >= i { for k: 0 <= k <= min(i, j) { s = s * 0.5 + A[i][k]; } } }";
    let scop = normalize(model.parse().unwrap()).unwrap();
    let depth = |inner_boxes| {
        let options = Options { force: true, inner_boxes, ..Options::default() };
        rectangular_depth(&plan(&scop, &Target::default(), &options).unwrap().program.steps, Vec::new())
    };
    assert_eq!([BoxMode::Never, BoxMode::Always].map(depth), [1, 3]);
}

fn random_step(scop: &Scop, rng: &mut Rng) -> String {
    let mut name = || scop.loops[rng.usize(..scop.loops.len())].name.clone();
    let (a, b, number) = (name(), name(), rng.i64(2..=3));
    match rng.usize(..11) {
        0 => format!("interchange {a} {b}"),
        1 => format!("reverse {a}"),
        2 => format!("skew {a} {b} {}", rng.i64(-1..=2)),
        3 => format!("shift {a} {number}"),
        4 => format!("tile {a}={number} {b}=4"),
        5 => format!("fuse {a} {b}"),
        6 => format!("distribute {a}"),
        7 => format!("unroll-and-jam {a} {number}"),
        8 => format!("vectorize {a} 2"),
        9 => format!("parallel {a}"),
        _ => format!("box {a}"),
    }
}

#[test]
fn whatever_steps_are_accepted_keep_the_results() {
    let mut accepted = 0;
    for seed in crate::support::seeds(20) {
        let (mut scop, mut rng) = (normalize(crate::support::random::scop(seed, false)).unwrap(), Rng::with_seed(seed));
        scop.loops.iter_mut().zip(0..).for_each(|(each, number)| each.name = format!("x{number}"));
        let (mut text, mut last) = (String::from("function f\n"), None);
        for _ in 0..12 * scop.loops.len().min(1) {
            let longer = format!("{text}{}\n", random_step(&scop, &mut rng));
            println!("seed {seed}\n{scop}\n{longer}");
            let schedules = Schedules::parse(longer.as_bytes()).unwrap();
            let steps: Vec<_> = schedules.recipes[0].steps.iter().collect();
            match recipe::follow(&Model::new(&scop, &Target::default()), &steps, &Options::default()) {
                Ok(plan) => (text, last, accepted) = (longer, Some(plan), accepted + 1),
                Err(recipe::Refusal { failure: None | Some(Error::Budget | Error::Limit { .. }), .. }) => {}
                Err(error) => panic!("{error}"),
            }
        }
        if let Some(plan) = last {
            compare(&scop, &plan, &mut rng, 9);
        }
    }
    assert!(accepted > 2 * crate::support::seeds(20).count(), "only {accepted} steps were accepted");
}

#[test]
fn a_sweep_is_split_only_where_it_has_several_blocks() {
    let scop: Scop = include_str!("../models/shortest_paths.scop").parse().unwrap();
    let plan = plan(&scop, &Target::default(), &Options::default()).unwrap();
    assert!(plan.reports[0].steps[0].starts_with("split at its pivots"), "{}", plan.reports[0]);
    assert_eq!([100, 1000].map(|n| plan.entry.holds(&values(&[], &[n]))), [false, true]);
}
