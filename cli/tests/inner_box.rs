//! `tessel box` as a user runs it.

use std::process::Command;

const TRIANGLE: &str = "[n] -> { [i, j] : 0 <= j <= i <= n }";

fn run(args: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_tessel")).arg("box").args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_report_has_the_box_five_pieces_and_the_loops() {
    let report = run(&[TRIANGLE]).unwrap();
    assert!(report.contains("floor((n + 1)/2) <= i <= n\n  0 <= j <= floor((n)/2)"), "{report}");
    let pieces = report.split("\n\n").nth(1).unwrap();
    assert_eq!(pieces.lines().skip(1).count(), 5, "{report}");
    let loops: String = report.lines().map(str::trim_start).collect();
    assert!(loops.contains("for (j = 0; j <= j_hi; j++) {S(i, j);  // box"), "{report}");
}

#[test]
fn json_has_numbers_at_given_sizes_and_formulas_otherwise() {
    assert_eq!(run(&[TRIANGLE, "--at", "n=1000", "--json"]).unwrap(), "{\"lower\":[500,0],\"upper\":[1000,500]}\n");
    assert!(run(&[TRIANGLE, "--json"]).unwrap().contains(r#""upper":["n","#));
    assert!(run(&[TRIANGLE, "--at", "n=1000", "--json", "--depth", "1"]).unwrap().contains("\"boxes\":["));
}

#[test]
fn the_picture_has_each_piece_and_each_point() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("box.svg");
    run(&[TRIANGLE, "--at", "n=9", "--svg", path.to_str().unwrap()]).unwrap();
    let picture = std::fs::read_to_string(path).unwrap();
    assert_eq!((picture.matches("<polygon").count(), picture.matches("<circle").count()), (3, 55));
}

#[test]
fn errors_name_their_cause() {
    let cases: [(&[&str], &str); 11] = [
        (&["{ [i] : 1 <= i <= 0 }"], "the set is empty"),
        (&["{ [i] : i >= 0 }"], "`i` has no upper bound"),
        (&["{ [i] : 0 <= i <= }"], "malformed at column 19"),
        (&["{ [i] : 0 <= i <= 9 and i mod 2 = 0 }"], "stride"),
        (&["[n, m] -> { [i] : n <= i <= m }", "--at", "n=1"], "give it with --at m=1000"),
        (&[TRIANGLE, "--svg", "unwritten.svg"], "`n` has no value"),
        (&[TRIANGLE, "--at", "m=1"], "no parameter `m`"),
        (&[TRIANGLE, "--at", "n=-1"], "empty at n=-1"),
        (&[TRIANGLE, "--at", "n=ten"], "`ten` is not a 64-bit integer"),
        (&[TRIANGLE, "--at", "n=9223372036854775807"], "does not fit 64 bits"),
        (&["{ [i] : 0 <= i <= 9 }", "--svg", "unwritten.svg"], "two dimensions"),
    ];
    for (args, cause) in cases {
        let error = run(args).unwrap_err();
        assert!(error.contains(cause), "{args:?}: {error}");
    }
}
