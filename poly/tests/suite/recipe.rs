//! Schedule files: their syntax, the trees that their steps make, and their refusals.

use tessel_cost::{Model, Target};
use tessel_model::Scop;
use tessel_search::Options;
use tessel_search::recipe::{self, Action, Schedules};

const SAMPLE: &str = include_str!("../samples/version_1.schedule");

const PRODUCT: &str = "scop 1 params n; array f64 C[][n], A[][n], B[][n];
    for i: 0 <= i < n at 1:1 {
        for j: 0 <= j < n at 2:1 { C[i][j] = 0.0 at 3:1; }
        for k: 0 <= k < n at 4:1 { for j: 0 <= j < n at 5:1 { C[i][j] = C[i][j] + A[i][k] * B[k][j] at 6:1; } }
    }";

const SWEEPS: &str = "scop 1 params n; array f64 A[], B[];
    for t: 0 <= t < n at 1:1 {
        for i: 1 <= i < n at 2:1 { B[i] = A[i - 1] + A[i + 1] at 3:1; }
        for i: 1 <= i < n at 4:1 { A[i] = B[i] at 5:1; }
    }";

const SLANT: &str = "scop 1 params n; array f64 A[][n];
    for i: 1 <= i < n at 1:1 { for j: 0 <= j < n - 1 at 2:1 { A[i][j] = A[i - 1][j + 1] at 3:1; } }";

/// The tree on one line, or the refusal.
fn outcome(model: &str, steps: &str) -> String {
    let scop: Scop = model.parse().unwrap();
    let schedules = Schedules::parse(format!("function f\n{steps}").as_bytes()).unwrap();
    let steps: Vec<_> = schedules.recipes[0].steps.iter().collect();
    match recipe::follow(&Model::new(&scop, &Target::default()), &steps, &Options::default()) {
        Ok(plan) => plan.printed_schedule().to_string().split_whitespace().collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn check(model: &str, steps: &str, expected: &str) {
    let outcome = outcome(model, steps);
    assert!(outcome.contains(expected), "{steps}: {outcome}");
}

#[test]
fn the_sample_of_version_1_parses() {
    let schedules = Schedules::parse(SAMPLE.as_bytes()).unwrap();
    let [product, sweeps] = &schedules.recipes[..] else { panic!("{schedules:?}") };
    assert_eq!((product.steps.len(), sweeps.steps.len()), (10, 2));
    let tile = &product.steps[5];
    assert_eq!((&tile.action, tile.loops[0].to_string(), tile.line), (&Action::Tile(vec![32, 64]), "i@7".into(), 10));
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let variants = [
        SAMPLE.replace('\n', "\r\n").into_bytes(),
        SAMPLE.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}", SAMPLE.replace(' ', "\u{a0}")).into_bytes(),
        SAMPLE.trim_end().replace(' ', "\t").into_bytes(),
        [SAMPLE.as_bytes(), b"# caf\xe9"].concat(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        assert_eq!(Schedules::parse(&variant), Schedules::parse(SAMPLE.as_bytes()));
    }
}

#[test]
fn a_typing_error_gets_its_line_and_column() {
    let cases = [
        ("tessel-schedule 2", "line 1, column 17: this Tessel reads version 1"),
        ("reverse i", "line 1, column 1: a line `function NAME` must come"),
        ("function f\nfunction f", "line 2, column 10: the function `f` already has"),
        ("function f\n  interchnge i j", "line 2, column 3: `interchnge` is not a step"),
        ("function f\ninterchange i", "line 2, column 14: expected `interchange LOOP LOOP`"),
        ("function f\nreverse i j", "line 2, column 11: expected `reverse LOOP`"),
        ("function f\ntile i=0", "line 2, column 8: expected a whole number from 1"),
        ("function f\ntile i=3x", "line 2, column 8: expected a whole number"),
        ("function f\ntile i=8 j", "line 2, column 11: expected `tile"),
        ("function f\nvectorize i 6", "line 2, column 13: the lanes must be a power of two"),
        ("function f\nreverse i@x", "line 2, column 11: expected a whole number"),
        ("function f\nreverse (i)", "line 2, column 9: `(` cannot be part"),
        ("function f\nisl { S0[i] -> [i];\n S1[i] -> [i + m] }", "line 3, column 16: `m` is not a counter"),
        ("function f\nisl { S0[i] -> [i]", "line 2, column 1: the isl schedule has no closing"),
    ];
    for (text, expected) in cases {
        let error = Schedules::parse(text.as_bytes()).map(drop).expect_err(text).to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn steps_rewrite_the_rows() {
    check(PRODUCT, "interchange k j", "loop { S1: j } loop { S1: k } in source order S1");
    check(PRODUCT, "reverse j@2", "loop { S0: -j }");
    check(PRODUCT, "skew j k 2", "loop { S1: k } loop { S1: 2*k + j }");
    check(PRODUCT, "tile k=8 j=16", "tile 8 { S1: k } tile 16 { S1: j } loop { S1: k } loop { S1: j }");
    check(SWEEPS, "fuse i i\nshift i@4 1", "loop { S0: i; S1: i + 1 } in source order S0 in source order S1");
}

#[test]
fn what_lies_beside_an_inner_loop_gets_its_own_copy() {
    check(PRODUCT, "interchange i k", "loop { S0: i } loop { S0: j } in source order S0 loop { S1: k } loop { S1: i }");
    check(PRODUCT, "distribute i\nreverse i@6", "loop { S0: i } loop { S0: j } in source order S0 loop { S1: -i }");
}

#[test]
fn unrolled_loops_make_a_register_tile() {
    let steps = "interchange k j\nunroll-and-jam i 4\nunroll-and-jam j@5 2\nvectorize j@5";
    check(PRODUCT, steps, "kernel S1 jam 4 { S1: i } jam 8 in vectors of 4 { S1: j } step 1 { S1: k }");
}

#[test]
fn only_the_final_order_must_be_legal() {
    check(SLANT, "interchange i j\nskew j i", "loop { S0: i + j } loop { S0: i }");
    check(SLANT, "reverse j\nreverse i\ntile j=4", "`reverse i` (line 3 of the schedule) would break");
}

#[test]
fn a_refusal_names_the_dependence_and_an_example() {
    assert_eq!(
        outcome(SLANT, "interchange i j"),
        "`interchange i j` (line 2 of the schedule) would break the flow dependence from the write of A[i][j] on line 3 \
         to the read of A[i - 1][j + 1] on line 3: with n = 3, iteration (i = 1, j = 1) must run before iteration \
         (i = 2, j = 0), but a loop runs against a dependence"
    );
    check(SWEEPS, "fuse i i", "the anti dependence from the read of A[i - 1] on line 3 to the write of A[i] on line 5");
}

#[test]
fn a_request_that_makes_no_sense_is_explained() {
    check(PRODUCT, "reverse j", "`j` names several loops; say which, as in `j@2` or `j@5`");
    check(PRODUCT, "interchange j@2 k", "lie one inside the other");
    check(PRODUCT, "fuse i k", "directly inside the same loop");
    check(PRODUCT, "parallel i.tile", "there is no loop `i.tile`");
    check(PRODUCT, "vectorize i\nvectorize j@2", "only one loop");
}

#[test]
fn an_isl_schedule_becomes_a_tree() {
    let expected = "loop { S0: t; S1: t } loop { S0: i; S1: i + 1 } in source order S0 in source order S1";
    check(SWEEPS, "isl { S0[t, i] -> [t, i, 0]; S1[a, b] -> [a, b + 1, 1] }", expected);
    let tree =
        r#"isl { domain: "{ S0[i, j] }", child: { schedule: "[{ S0[i, j] -> [(i + j)] }, { S0[i, j] -> [(i)] }]" } }"#;
    check(SLANT, tree, "loop { S0: i + j } loop { S0: i }");
    check(SLANT, "isl [n] -> { S0[i, j] -> [i, n - j] }\nparallel c1", "parallel loop { S0: n - j }");
    check(SLANT, "isl { S0[i, j] -> [j, i] }", "would break the flow dependence");
    check(SWEEPS, "isl { S0[t, i] -> [t, i] }", "no time for S1[t, i]");
    check(SLANT, "isl { S[i, j] -> [i, j] }", "the nest has S0[i, j]");
    check(SLANT, "isl { S0[i, j] -> [i, j] : i > 1 }", "without a time");
    check(SLANT, "isl { S0[i, j] -> [i, k] : 0 <= k <= 1 }", "several times");
    check(SLANT, "isl [m] -> { S0[i, j] -> [i, m - j] }", "no parameter `m`; it has [n]");
}

#[test]
fn a_function_goes_by_its_name_in_any_language() {
    let schedules = Schedules::parse(b"function smooth").unwrap();
    for name in ["smooth", "smooth_", "_QMgridPsmooth", "grid::smooth(int)", "void smooth<float>(float*)"] {
        assert!(schedules.of(name).is_some(), "{name}");
    }
    for name in ["unsmooth", "smooth2", "smooth::rough(int)", "_QMsmoothPrough"] {
        assert!(schedules.of(name).is_none(), "{name}");
    }
}

#[test]
fn a_scop_takes_the_steps_that_name_its_loops() {
    let text = b"function f\nisl@9 { S0[i] -> [i] }\nreverse c0\nreverse k\nisl@2{ S0[i, j] -> [i, j] }\nreverse c1\nreverse j";
    let schedules = Schedules::parse(text).unwrap();
    let lines: Vec<_> = schedules.recipes[0].steps_for(&SLANT.parse().unwrap()).iter().map(|step| step.line).collect();
    assert_eq!(lines, [5, 6, 7]);
}

#[test]
fn permute_unroll_and_strip() {
    check(PRODUCT, "permute j@5 i k", "loop { S1: j } loop { S1: i } loop { S1: k }");
    check(PRODUCT, "permute j@5 i", "loop { S1: j } loop { S1: k } loop { S1: i }");
    check(PRODUCT, "unroll j@S1 4", "kernel S1 step 4 { S1: j }");
    check(PRODUCT, "unroll k 4", "only an innermost loop can be unrolled");
    check(PRODUCT, "strip k 16", "tile 16 { S1: k } loop { S1: j }");
}

#[test]
fn each_half_of_a_split_loop_is_ordered_alone() {
    check(
        PRODUCT,
        "split k i + 1\ninterchange k.2 j",
        "loop { S1: k.1 } loop { S1: j } in source order S1 loop { S2: j } loop { S2: k.2 }",
    );
    check(PRODUCT, "split k 8\nreverse j@5", "loop { S1: -j } in source order S1 loop { S2: k.2 } loop { S2: -j }");
    check(PRODUCT, "split k 0", "all iterations lie on one side of `0`");
    check(PRODUCT, "split k m", "the parameters are [n]");
}

#[test]
fn auto_keeps_the_tiles_and_fills_them() {
    let outcome = outcome(PRODUCT, "tile i=48 k=64 j@5=96\nauto");
    assert!(outcome.contains("tile 48 { S1: i } tile 64 { S1: k } tile 96 { S1: j } kernel S1 jam"), "{outcome}");
    assert!(outcome.contains("packed"), "{outcome}");
    check(SLANT, "tile i j 8\nauto", "would break the flow dependence");
}

#[test]
fn quotients_become_strips_where_that_is_legal() {
    check(
        SLANT,
        "isl { S0[i, j] -> [floor(i/4), floor((i + j)/8), i, j] }",
        "tile 4 { S0: i } tile 8 { S0: i + j } loop",
    );
    // The second statement is behind the first within a tile, but never in an earlier one.
    let behind = "isl { S0[t, i] -> [floor((4t + 1)/4), 0, i]; S1[t, i] -> [t, 1, i] }";
    check(SWEEPS, behind, "loop { S0: t; S1: t }");
    let wavefront = "isl { S0[i, j] -> [floor(i/4) + floor((i + j)/4), floor((i + j)/4), i, j] }";
    check(SLANT, wavefront, "loop { S0: floor(");
    check(SLANT, &format!("{wavefront}\nauto"), "tile 4 { S0: i } tile 4 { S0: i + j }");
}

#[test]
fn the_steps_of_a_plan_make_its_schedule_again() {
    let (target, options) = (Target::default(), Options::default());
    let mut compared = 0;
    for entry in std::fs::read_dir("models").unwrap() {
        let path = entry.unwrap().path();
        let (name, scop): (_, Scop) = (path.display(), std::fs::read_to_string(&path).unwrap().parse().unwrap());
        let Ok(plan) = tessel_search::plan(&scop, &target, &options) else { continue };
        if plan.program.scop.statements.len() != scop.statements.len() {
            continue;
        }
        let text = format!("function f\n{}", recipe::steps_of(&scop, &plan.schedule));
        let schedules = Schedules::parse(text.as_bytes()).unwrap();
        let again = recipe::follow(&Model::new(&scop, &target), &schedules.recipes[0].steps_for(&scop), &options);
        let again = again.unwrap_or_else(|refusal| panic!("{name}: {refusal}\n{text}"));
        // A row may place more statements now, so only the start of each line is compared.
        let shape = |plan: &tessel_search::Plan| {
            let printed = plan.printed_schedule().to_string();
            printed.lines().map(|line| line.split('{').next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(shape(&again), shape(&plan), "{name}:\n{text}");
        compared += 1;
    }
    assert!(compared >= 8, "{compared}");
}
