//! The readers of schedules, OpenScop, sets and models, on input that is too large and on input that is damaged.

use tessel_analysis::inner_box::NamedSet;
use tessel_cost::{Model, Target};
use tessel_model::{Scop, isl};
use tessel_search::Options;
use tessel_search::recipe::{self, Schedules};

const PRODUCT: &str = "scop 1 params n; array f64 c[][n], a[][n], b[][n];
    for i: 0 <= i < n at 1:1 { for j: 0 <= j < n at 2:1 { for k: 0 <= k < n at 3:1 {
        c[i][j] = c[i][j] + a[i][k] * b[k][j] at 4:1;
    } } }";
const STEPS: &str = "function f\nsplit i n/2\ntile i=8 j@2=4\npermute k j i.1\nunroll-and-jam i.2 2\nvectorize j 4\n";
const ISL: &str = "function f\nisl [n] -> { S0[i, j, k] -> [floor(i/4), n - j, i % 4, k] }\nstrip c1@S0 3\n";
const OPENSCOP: &str = include_str!("../samples/tiled.openscop");
const SET: &str = "[n] -> { [i, j] : 0 <= j <= i < n and (2i + j >= 7 or exists e: i = 3e) }";

fn nested(inside: &str) -> String {
    format!("{}{inside}{}", "(".repeat(100_000), ")".repeat(100_000))
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_schedule_past_a_limit_is_refused_with_it() {
    let step = |text: String| format!("function f\n{text}");
    let time = |text: String| step(format!("isl {{ S0[i] -> [{text}] }}"));
    let cases = [
        (time(nested("i")), "nest more than 100 deep"),
        (time("- ".repeat(100_000) + "i"), "longer than 16384 bytes"),
        (time(joined(100, ", ", |_| "i".into())), "more than 64 items"),
        (time(joined(100, " + ", |at| format!("i % {}", at + 2))), "more than 64 divisions"),
        (time("9".repeat(30)), "more than 20 digits"),
        (time("2^1000000000".into()), "exponent is above 64"),
        (step("reverse i\n".repeat(2000)), "1000 steps"),
        (step(format!("permute {}", "i ".repeat(100))), "16 loops"),
        (step(format!("split i {}", nested("n"))), "4096 bytes"),
        (joined(20_000, "\n", |at| format!("function f{at}")), "10000 functions"),
        (OPENSCOP.replace("1  # statement", "5000"), "limit of 1000"),
        (OPENSCOP.replace("12 9 6 0 0 1", "12 103 100 0 0 1"), "limit of 64"),
        (OPENSCOP.replace("-32", "-99999999999"), "at most 2^31"),
    ];
    for (text, limit) in cases {
        let error = Schedules::parse(text.as_bytes()).map(drop).expect_err(limit).to_string();
        assert!(error.contains(limit) && error.len() < 300, "{limit}: {error}");
    }
}

#[test]
fn a_set_past_a_limit_is_refused_with_it() {
    let cube = |dims| {
        let sides = joined(dims, " and ", |at| format!("0 <= x{at} <= 9"));
        format!("{{ [{}] : {sides} }}", joined(dims, ", ", |at| format!("x{at}")))
    };
    let holes = joined(8, " and ", |dim| joined(8, " and ", |at| format!("x{dim} != {at}")));
    let cases = [
        (format!("{{ [i] : 0 <= {} <= 9 }}", nested("i")), "nest more than 100 deep"),
        (cube(40), "dimensions"),
        (format!("{{ [i] : {} }}", joined(100, " or ", |at| format!("i = {}", at * at))), "polytopes"),
        (
            cube(8)
                .replace(" }", &format!(" and {} }}", holes.replace("!= ", "!= 100 + 3*")).replace("100 + 3*", "2*"))
                .replace("<= 9", "<= 99"),
            "isl's operations",
        ),
    ];
    for (text, limit) in cases {
        let error = NamedSet::parse(&text).map(drop).expect_err(limit).to_string();
        assert!(error.contains("over a limit") && error.contains(limit), "{limit}: {error}");
    }
}

#[test]
fn a_model_past_a_limit_is_refused_with_it() {
    let subscript = |text: String| format!("scop 1 params a, b, c, d; array f64 x[]; x[{text}] = 0.0;");
    let cases = [
        (subscript(format!("{}a{}", "(".repeat(10_000), ")".repeat(10_000))), "nests more than 200 deep"),
        (subscript(nested("a")), "more than 100000 words"),
        (subscript(joined(30, " * ", |_| "(a + b + c + d)".into())), "more than 1000 terms"),
        (subscript(format!("a {}", joined(60, " ", |at| format!("% {}", 99 - at)))), "more than 1000 terms"),
        (format!("scop 1 array f64 x; {}", joined(40, " ", |at| format!("for i{at} {{"))), "more than 32 deep"),
        (format!("scop 1 array f64 x{};", "[2]".repeat(40)), "more than 32 dimensions"),
        (format!("scop 1 array f64 x; {}", "x = 0.0;".repeat(2000)), "more than 1000 statements"),
    ];
    for (text, limit) in cases {
        let error = text.parse::<Scop>().map(drop).expect_err(limit).to_string();
        assert!(error.contains(limit), "{limit}: {error}");
    }
}

/// The text with a few of its words dropped, repeated, swapped or replaced.
fn damaged(text: &str, random: &mut fastrand::Rng) -> String {
    const ODD: [&str; 14] =
        ["0 ", "-1 ", "2 ", "65536 ", "9223372036854775807 ", "(", "]", "}", "@", "i ", "n ", "é", "\n", "\0"];
    let mut words: Vec<_> = text.split_inclusive([' ', '\n', '[', ',']).filter(|word| *word != " ").collect();
    for _ in 0..random.usize(1..=3) {
        let [at, other] = [(); 2].map(|()| random.usize(..words.len()));
        match random.u8(..4) {
            0 => _ = words.remove(at),
            1 => words.insert(at, words[other]),
            2 => words.swap(at, other),
            _ => words[at] = ODD[random.usize(..ODD.len())],
        }
    }
    words.concat()
}

#[test]
fn damaged_input_gives_an_error_or_a_result_and_no_panic() {
    let scop: Scop = PRODUCT.parse().unwrap();
    let (mut read, mut followed) = (0, 0);
    for seed in crate::support::seeds(400) {
        let random = &mut fastrand::Rng::with_seed(seed);
        read += usize::from(damaged(PRODUCT, random).parse::<Scop>().is_ok());
        read += usize::from(isl::with_budget(1_000_000, || NamedSet::parse(&damaged(SET, random))).is_ok());
        let Ok(schedules) = Schedules::parse(damaged([STEPS, ISL, OPENSCOP][seed as usize % 3], random).as_bytes())
        else {
            continue;
        };
        for steps in schedules.recipes.iter().map(|recipe| recipe.steps_for(&scop)).filter(|steps| !steps.is_empty()) {
            followed += usize::from(
                recipe::follow(&Model::new(&scop, &Target::default()), &steps, &Options::default()).is_ok(),
            );
        }
    }
    assert!(read > 0 && followed > 0, "{read} were read, and {followed} followed");
}
