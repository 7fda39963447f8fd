//! The forms for vectors: when each applies, and that it changes no result and touches no new cell.

use fastrand::Rng;
use tessel_model::{Scop, Type};
use tessel_tools::interpret::{self, Interpreter};
use tessel_transform::normalize::lanes::Change::{self, *};
use tessel_transform::normalize::lanes::reshape;

/// `body` lies in loops over `y` and `x`.
fn image(declarations: &str, body: &str) -> Scop {
    let nest = format!("for y: 0 <= y < h {{ for x: 0 <= x < w {{ {body} }} }}");
    let text = format!("scop 1 params h, w, r; context h >= 1 and w >= 1 and r >= 0; {declarations}; {nest}");
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The other form and its changes, after both forms have run at several sizes.
fn reshaped(source: &Scop) -> (Scop, Vec<Change>) {
    let Some(new) = reshape(source).unwrap() else { return (source.clone(), Vec::new()) };
    for params in [[1, 1, 0], [1, 2, 3], [2, 3, 1], [2, 9, 2]] {
        let [before, after] = [source, &new.scop].map(|scop| {
            let mut interpreter = Interpreter::new(scop, &params, 1);
            interpret::instances(scop, &params).unwrap().iter().for_each(|instance| interpreter.execute(instance));
            (interpreter.effects(), interpreter.footprint())
        });
        assert!(before == after, "they differ at {params:?}:\n{source}\n{}", new.scop);
    }
    (new.scop, new.changes.into_iter().map(|(_, change)| change).collect())
}

fn changes(declarations: &str, body: &str) -> Vec<Change> {
    reshaped(&image(declarations, body)).1
}

#[test]
fn clamps_are_peeled_off_an_interior() {
    let arrays = "array i32 a[][w], b[][w]";
    let (scop, found) =
        reshaped(&image(arrays, "for k: -r <= k <= r { b[y][x] = b[y][x] * 3 + a[y][min(w - 1, max(0, x + k))]; }"));
    assert_eq!(found, [Peeled]);
    assert!(scop.to_string().contains("a[y][x + k]") && scop.statements.len() == 3, "{scop}");
    // The order of a recurrence stays.
    assert_eq!(changes(arrays, "b[y][x] = b[y][max(0, x - 2)] * 3 + a[y][min(x + r, w - 1)];"), [Peeled]);
    assert_eq!(changes(arrays, "b[y][x] = a[min(y + 1, h - 1)][x];"), []);
}

#[test]
fn channels_are_merged_only_if_they_are_alike() {
    let pixel = |values: [&str; 3]| {
        let channel = |(c, value)| format!("t{c}[y][x] = {value}; b[y][3*x + {c}] = t{c}[y][x] * t{c}[y][x];");
        let body: String = values.iter().enumerate().map(channel).collect();
        changes("input i32 p, q; array i32 a[][9*w], b[][3*w]; temporary i32 t0, t1, t2", &body)
    };
    assert_eq!(pixel(["a[y][3*x + 3]", "a[y][3*x + 4]", "a[y][3*x + 5]"]), [Merged]);
    assert_eq!(pixel(["a[y][3*x] * p", "a[y][3*x + 1] * q", "a[y][3*x + 2] * 7"]), [Merged, Tabulated]);
    let clamped = [0, 1, 2].map(|c| format!("a[y][3*max(0, x - r) + {c}]"));
    assert_eq!(pixel(clamped.each_ref().map(String::as_str)), [Peeled, Merged]);
    assert_eq!(pixel(["a[y][3*x + 2]", "a[y][3*x + 1]", "a[y][3*x]"]), []);
    assert_eq!(pixel(["a[y][4*x]", "a[y][4*x + 1]", "a[y][4*x + 2]"]), []);
    assert_eq!(pixel(["a[y][3*x] + p", "a[y][3*x + 1] - p", "a[y][3*x + 2] + p"]), []);
    let rolled = "for c: 0 <= c < 4 { b[y][4*x + c] = b[y][4*x + c - 1] + gain[c]; }";
    assert_eq!(changes("array i32 b[][4*w], gain[]", rolled), [Merged, Tabulated]);
}

#[test]
fn a_table_holds_only_what_no_row_changes() {
    let with = |body| changes("array f64 a[][w], v[]; temporary f64 t", body);
    assert_eq!(with("a[y][x] = a[y][x] * @exp(v[x]);"), [Tabulated]);
    assert_eq!(with("a[y][x] = a[y][x] * @exp(v[x]) where x > y;"), [Tabulated]);
    assert_eq!(with("t[y][x] = v[x] * 2.0; a[y][x] = a[y][x] * (1.0 / t[y][x]);"), [Tabulated]);
    assert_eq!(with("a[y][x] = a[y][x] * @exp(v[x]); v[x] = a[y][x];"), []);
    assert_eq!(with("a[y][x] = a[y][x] * @exp(v[x]) if a[y][x] > 0.0;"), []);
    assert_eq!(with("a[y][x] = a[y][x] * (v[x] + 1.0);"), []);
}

#[test]
fn a_sum_is_as_narrow_as_its_trips_allow() {
    let width = |trips: &str, extension: &str| {
        let sum = format!("for k: 0 <= k < {trips} {{ t[y][x] = t[y][x] + {extension}.i32(a[y][x + k]); }}");
        let body = format!("t[y][x] = 0; {sum} b[y][x] = trunc.i8(t[y][x] / 9);");
        reshaped(&image("temporary i32 t; array i8 a[][w + 300], b[][w]", &body)).0.arrays[0].element
    };
    let cases = [("257", "zext"), ("258", "zext"), ("256", "sext"), ("257", "sext"), ("r", "zext")];
    assert_eq!(cases.map(|(trips, extension)| width(trips, extension)), [16, 32, 16, 32, 32].map(Type::Int));
}

fn random_integer(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let read = format!("a[y][x + {}]", random.u8(..3));
        // The last two lie at the ends of their ranges.
        return match random.u8(..4) {
            0 => format!("zext.i32({read})"),
            1 => format!("sext.i32({read})"),
            2 => format!("zext.i32({read} | -2)"),
            _ => format!("sext.i32({read} & -127)"),
        };
    }
    let depths = [depth - 1, random.u32(..depth)];
    let [a, b] = depths.map(|depth| random_integer(random, depth));
    let (shift, constant) =
        (random.u8(1..10), random.choice([1, 3, 127, 128, 129, 255, 256, 257, 32767, 65535]).unwrap());
    match random.u8(..8) {
        0 | 1 => format!("({a} {} {b})", random.choice(["+", "-", "*", "&", "|", "^"]).unwrap()),
        2 => format!("({a} {} {constant})", random.choice(["+", "-", "*", "/", "%", "&"]).unwrap()),
        3 => format!("({a} {} {shift})", random.choice(["<<", ">>"]).unwrap()),
        4 => format!("{}({a}, {shift})", random.choice(["lshr", "udiv", "urem"]).unwrap()),
        5 => format!("{}({a}, {b})", random.choice(["smin", "smax", "umin", "umax"]).unwrap()),
        6 => format!("({} ? {a} : {b})", [format!("{a} < {b}"), format!("ult({a}, {b})")][random.usize(..2)]),
        _ => format!("abs({a})"),
    }
}

#[test]
fn random_integers_keep_their_values_in_fewer_bits() {
    let (mut all, mut narrowed) = (0, 0);
    for seed in crate::support::seeds(600) {
        let mut random = Rng::with_seed(seed);
        let (term, last) = (random_integer(&mut random, 2), random_integer(&mut random, 3));
        let sum = format!("for k: 0 <= k < 3 {{ t[y][x] = t[y][x] {} {term}; }}", random.choice(["+", "-"]).unwrap());
        let body = match seed % 2 {
            0 => format!("b[y][x] = trunc.i8({last} >> 1);"),
            _ => format!("t[y][x] = 5; {sum} b[y][x] = trunc.i8((t[y][x] + 9) >> 8);"),
        };
        narrowed += changes("temporary i32 t; array i8 a[][w + 2], b[][w]", &body).len();
        all += 1;
    }
    assert!(all < 4 * narrowed && 10 * narrowed < 9 * all, "{narrowed} of {all} were narrowed");
}
