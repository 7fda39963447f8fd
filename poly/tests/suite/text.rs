//! The text form: what it means, that it parses back, and its errors.

use tessel_model::{ArrayId, Scop};
use tessel_tools::interpret::{self, Cell};

/// Every construct of version 1, as the printer spells it.
const SAMPLE: &str = include_str!("../samples/version_1.scop");

fn error(body: &str) -> String {
    format!("scop 1\nparams n;\narray f64 A[];\n{body}").parse::<Scop>().unwrap_err().to_string()
}

#[test]
fn the_sample_of_version_1_prints_as_it_is_written() {
    assert_eq!(SAMPLE.parse::<Scop>().unwrap().to_string(), SAMPLE);
}

#[test]
fn every_model_parses_back() {
    for entry in std::fs::read_dir("models").unwrap() {
        let path = entry.unwrap().path();
        let scop: Scop = std::fs::read_to_string(&path).unwrap().parse().unwrap_or_else(|e| panic!("{path:?}: {e}"));
        assert_eq!(scop.to_string().parse(), Ok(scop), "{path:?}");
    }
}

#[test]
fn names_that_clash_or_are_no_identifiers_parse_back() {
    let mut scop: Scop = include_str!("../models/product.scop").parse().unwrap();
    scop.params = ["k", "for", "m->rows"].map(String::from).to_vec();
    scop.arrays.iter_mut().for_each(|array| array.name = "k".into());
    assert_eq!(scop.to_string().parse::<Scop>().unwrap().statements, scop.statements);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    assert_eq!(error("A[0] = B[0];"), "line 4, column 8: no array is called `B`");
    assert_eq!(error("A[0][1] = 1.0;"), "line 4, column 1: `A` takes 1 subscripts, not 2");
    assert_eq!(error("A[0] = 1.0f;"), "line 4, column 8: expected a value of type f64, found f32");
    assert_eq!(error("A[1/n] = 1.0;"), "line 4, column 5: the divisor must be a positive constant");
    assert_eq!(error("for n {}"), "line 4, column 5: `n` is already declared");
    assert_eq!(error("A[0] = 1.0"), "line 4, column 11: expected `;`, found the end of the text");
    assert!(error("A[4611686018427387904 * 4] = 1.0;").ends_with("does not fit 64 bits"));
    assert!(error(&format!("A[0] = {}", "(".repeat(5000))).contains("nests more than"));
    assert!("scop 2".parse::<Scop>().unwrap_err().message.contains("version 2"));
}

#[test]
fn the_interpreter_runs_instances_in_order_with_wrapping_values() {
    let text = "scop 1 params n; array i8 x;
        x = 1;
        for i: 1 <= i <= n { x = x * i8(i) where i % 3 != 0; x = x - 1 if x < 0; }";
    let effects = interpret::run(&text.parse().unwrap(), &[7], 0).unwrap();
    let cell = Cell { array: ArrayId(0), subscripts: Vec::new() };
    assert_eq!(Vec::from_iter(effects.changed), [(cell, 2 * 4 * 5 * 7 % 256)]);
}
