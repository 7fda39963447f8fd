//! Inner boxes against the paper's figures, and splits against enumeration.

#[allow(dead_code, reason = "only the seeds are used here")]
use tessel_analysis::inner_box::{InnerBox, NamedSet, Side, Sizes, Split, fit};
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::isl::{self, Ast};

const PAPER: &str =
    "[n] -> { [i, j] : -i + j <= -2 and i + j <= n and 2i - 6j <= n + 4 and -9i + 18j <= n - 2 and n >= 20 }";

/// The paper's Table 1: `n`, then the lower and the upper corner.
const TABLE: [(i64, [i64; 4]); 8] = [
    (20, [8, 2, 16, 4]),
    (100, [39, 8, 76, 24]),
    (1000, [384, 84, 753, 247]),
    (10_000, [3843, 841, 7524, 2476]),
    (100_000, [38_426, 8410, 75_232, 24_768]),
    (150_000, [57_639, 12_616, 112_848, 37_152]),
    (200_000, [76_852, 16_821, 150_464, 49_536]),
    (1_000_000, [384_259, 84_105, 752_316, 247_684]),
];

fn sizes(values: &[i64]) -> Sizes {
    let mut sizes = Sizes::default();
    values.iter().enumerate().for_each(|(index, &value)| sizes.set(Var::Param(index), value));
    sizes
}

fn parametric(text: &str) -> InnerBox {
    let set = NamedSet::parse(text).unwrap();
    fit(&set.points, set.counters.len(), &Cond::TRUE).unwrap().unwrap().0
}

fn exact(text: &str, values: &[i64]) -> Vec<i64> {
    let set = NamedSet::parse(text).unwrap();
    let points = sizes(values).instantiate(&set.points).unwrap();
    corners(&fit(&points, set.counters.len(), &Cond::TRUE).unwrap().unwrap().0, &[])
}

fn corners(inner: &InnerBox, values: &[i64]) -> Vec<i64> {
    let inner = inner.clone().unconditional();
    inner.lower.iter().chain(&inner.upper).map(|corner| sizes(values).eval(corner)).collect()
}

fn assert_near_in_the_papers_polytope(n: i64, found: &[i64], expected: [i64; 4]) {
    assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "n = {n}: {found:?} for {expected:?}");
    for (i, j) in [(0, 1), (0, 3), (2, 1), (2, 3)].map(|(i, j)| (found[i], found[j])) {
        assert!(j - i <= -2 && i + j <= n && 2 * i - 6 * j <= n + 4 && 18 * j - 9 * i <= n - 2, "n = {n}: ({i}, {j})");
    }
}

#[test]
fn the_papers_table_is_reproduced() {
    let inner = parametric(PAPER);
    for (n, expected) in TABLE {
        assert_near_in_the_papers_polytope(n, &exact(PAPER, &[n]), expected);
        assert_near_in_the_papers_polytope(n, &corners(&inner, &[n]), expected);
    }
}

#[test]
fn the_box_is_exact_where_the_papers_coefficients_overflow() {
    let n = 1_000_000_000_007;
    let expected = [83 * n / 216, 109 * n / 1296, 325 * n / 432, 107 * n / 432];
    assert_near_in_the_papers_polytope(n, &exact(PAPER, &[n]), expected);
    assert_near_in_the_papers_polytope(n, &corners(&parametric(PAPER), &[n]), expected);
}

#[test]
fn the_slopes_are_small_fractions() {
    let inner = parametric(PAPER);
    let slope = |corner: &Int| match corner.terms().next() {
        Some((Atom::Floor(numerator, divisor), 1)) => (numerator.coefficient(Var::Param(0)), *divisor),
        _ => panic!("{corner} is not one quotient"),
    };
    let slopes: Vec<_> = inner.lower.iter().chain(&inner.upper).map(slope).collect();
    assert_eq!(slopes, [(83, 216), (109, 1296), (325, 432), (107, 432)]);
}

#[test]
fn the_box_of_a_simplex_is_the_largest() {
    assert_eq!(exact("{ [i, j, k] : i, j, k >= 0 and i + j + k <= 3000 }", &[]), [0, 0, 0, 1000, 1000, 1000]);
}

#[test]
fn a_side_with_room_is_not_shortened() {
    assert_eq!(exact("{ [i, j, k] : 0 <= j <= i <= 100 and 0 <= k <= 70 }", &[]), [50, 0, 0, 100, 50, 70]);
    let trapezoid = parametric("[n, m] -> { [i, j] : 1 <= i <= n and 1 <= j <= i + m }");
    assert_eq!(corners(&trapezoid, &[100, 100_000]), [1, 1, 100, 100_001]);
}

#[test]
fn a_short_side_stays_whole_at_any_size() {
    let window = parametric("[w] -> { [x, k] : 0 <= x < w and 0 <= k < 3 and 0 <= x + k - 1 < w }");
    for w in [10, 1_000_000] {
        assert_eq!(corners(&window, &[w]), [1, 0, w - 2, 2]);
    }
}

#[test]
fn each_chamber_has_its_corners() {
    let inner = parametric("[n, m] -> { [i] : 0 <= i <= n and i <= m }");
    assert_eq!([corners(&inner, &[30, 50]), corners(&inner, &[50, 20])], [[0, 30], [0, 20]]);
}

#[test]
fn a_thin_polytope_has_a_box_of_one_point() {
    assert_eq!(exact("{ [i, j] : 3i = 2j and 1 <= i <= 9 }", &[]), [2, 3, 2, 3]);
}

#[test]
fn each_polytope_of_a_union_gets_a_box() {
    let set = NamedSet::parse("{ [i, j] : 0 <= j <= i <= 20 or (30 <= i <= 40 and 0 <= j <= 70 - i) }").unwrap();
    let boxes: Vec<_> = Split::of(&set.points, 2, 0).unwrap().boxes.iter().map(|inner| corners(inner, &[])).collect();
    assert_eq!(boxes.len(), 2);
    assert!(boxes[0][0] >= 30 && boxes[1] == [10, 0, 20, 10], "{boxes:?}");
}

#[test]
fn recursion_covers_more_of_a_triangle() {
    let set = NamedSet::parse("[n] -> { [i, j] : 0 <= j <= i < n }").unwrap();
    let share = |depth| {
        let split = Split::of(&set.points, 2, depth).unwrap();
        let visits = run(&split, &split.loops().unwrap(), &[128]);
        100 * visits.iter().filter(|visit| visit.0 > 0).count() / visits.len()
    };
    assert!(share(0) >= 49 && share(1) >= 74 && share(2) >= 86, "{:?}", [0, 1, 2].map(share));
}

#[test]
fn bad_sets_get_their_cause() {
    let cases = [
        ("{ [i] : 0 <= i <= n }", "column 19: unexpected `n`; a parameter must be declared"),
        ("{ [i] : 0 <= i <= 5", "column 20: it ends too early"),
        ("{ [i] : 0 <= i <= 5 } more", "column 23: unexpected `more`"),
        ("{ [i] : 0 <= i ≤ 5 }", "column 16: unexpected `≤`"),
        ("", "it ends too early"),
        ("{ [i] -> [j] }", "malformed"),
        ("{ [i] : 3 <= i <= 2 }", "the set is empty"),
        ("[n] -> { [i, j] : 0 <= i <= n and j >= i }", "`j` has no upper bound"),
        ("[n] -> { : n > 0 }", "no dimensions"),
    ];
    for (text, cause) in cases {
        let error = NamedSet::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

/// Every coordinate of a random domain lies in `0..=REACH`.
const REACH: i64 = 7;

/// The parameters are at most `REACH`.
fn random_polytope(random: &mut fastrand::Rng, dims: usize) -> Cond {
    let mut points =
        Cond::all((0..dims).map(|dim| Int::counter(dim).within(random.i64(0..2), Int::param(random.usize(0..2)))));
    for _ in 0..random.usize(1..4) {
        let slant: Int = (0..dims).map(|dim| Int::counter(dim) * random.i64(-2..=2)).sum();
        points = points & slant.at_most(Int::param(random.usize(0..2)) * random.i64(0..=2) + random.i64(-2..6));
    }
    points
}

fn grid(dims: usize) -> Vec<Vec<i64>> {
    let extend = |point: Vec<i64>| (-1..=REACH + 1).map(move |last| [&point[..], &[last]].concat());
    (0..dims).fold(vec![Vec::new()], |points, _| points.into_iter().flat_map(extend).collect())
}

fn with_corners(split: &Split, values: &[i64]) -> Sizes {
    let mut sizes = sizes(values);
    split.definitions().iter().for_each(|(local, value)| sizes.set(*local, sizes.eval(value)));
    sizes
}

fn contains(points: &Cond, point: &[i64], sizes: &Sizes) -> bool {
    points.holds(&|var| if let Var::Counter(dim) = var { point[dim] } else { sizes.of(var) })
}

fn run(split: &Split, loops: &Ast, values: &[i64]) -> Vec<(usize, Vec<i64>)> {
    fn step(loops: &Ast, sizes: &mut Sizes, visits: &mut Vec<(usize, Vec<i64>)>) {
        match loops {
            Ast::Block(parts) => parts.iter().for_each(|part| step(part, sizes, visits)),
            Ast::For { var, lower, upper, step: stride, body } => {
                for value in (sizes.eval(lower)..=sizes.eval(upper)).step_by(*stride as usize) {
                    sizes.set(*var, value);
                    step(body, sizes, visits);
                }
            }
            Ast::If { cond, then, otherwise } => {
                step(if contains(cond, &[], sizes) { then } else { otherwise }, sizes, visits)
            }
            Ast::Visit { index, counters } => {
                visits.push((*index, counters.iter().map(|value| sizes.eval(value)).collect()))
            }
        }
    }
    let mut visits = Vec::new();
    step(loops, &mut with_corners(split, values), &mut visits);
    visits
}

/// Checks the pieces and the loops at some sizes, and tells whether any point was in a box.
fn check_split(domain: &Cond, split: &Split, loops: &Ast, values: &[i64]) -> bool {
    let (sizes, pieces) = (with_corners(split, values), split.pieces());
    let mut expected = Vec::new();
    for point in grid(split.dims) {
        let owners: Vec<_> = pieces.iter().filter(|piece| contains(&piece.2, &point, &sizes)).collect();
        assert_eq!(owners.len(), contains(domain, &point, &sizes).into(), "{point:?} of {domain} at {values:?}");
        expected.extend(owners.first().map(|owner| (if owner.1 == Side::Inside { owner.0 + 1 } else { 0 }, point)));
    }
    assert_eq!(run(split, loops, values), expected, "{domain} at {values:?}");
    expected.iter().any(|visit| visit.0 > 0)
}

#[test]
fn random_splits_are_disjoint_complete_and_in_order() {
    let (mut with_box, mut without_box) = (0, 0);
    for seed in crate::support::seeds(36) {
        let mut random = fastrand::Rng::with_seed(seed);
        let dims = 2 + seed as usize % 3;
        let members = if dims < 4 { random.usize(1..=2) } else { 1 };
        let domain = Cond::any((0..members).map(|_| random_polytope(&mut random, dims)).collect::<Vec<_>>());
        let depth = if dims == 2 { random.usize(0..3) } else { 0 };
        let split = Split::of(&domain, dims, depth).unwrap();
        if let Some(first) = split.boxes.first() {
            assert!(isl::implies(&first.points(), &domain).unwrap(), "seed {seed}");
            assert_eq!(split.pieces().len(), 2 * dims * split.boxes.len() + 1);
        }
        let loops = split.loops().unwrap();
        for values in [[REACH, REACH], [random.i64(-1..=REACH), random.i64(-1..=REACH)]] {
            *if check_split(&domain, &split, &loops, &values) { &mut with_box } else { &mut without_box } += 1;
        }
        let fixed = sizes(&[REACH, REACH - 1]).instantiate(&domain).unwrap();
        let split = Split::of(&fixed, dims, 1).unwrap();
        check_split(&fixed, &split, &split.loops().unwrap(), &[]);
    }
    assert!(
        2 * with_box > crate::support::seeds(36).count() && without_box > 0,
        "{with_box} runs had a box and {without_box} had none"
    );
}
