//! The exported formats, read back.

use isl_rs::{DimType, Set};
use tessel_model::{Scop, isl};
use tessel_tools::export::{self, Format};

/// The example of "An Overview to Polyhedral Model".
const OVERVIEW: &str = "scop 1 params n; array f64 A[][n + 2];
    for i: 0 <= i <= n { for j: 0 <= j <= n { A[i][j] = A[i + 1][j + 1]; } }";

const EVERY_CONSTRUCT: &str = include_str!("../samples/version_1.scop");

fn exported(model: &str, format: Format) -> String {
    export::everything(&model.parse::<Scop>().unwrap(), format).unwrap()
}

/// The numbers of each line that has any.
fn numbers(text: &str) -> Vec<Vec<i64>> {
    let row =
        |line: &str| line.split('#').next().unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect();
    text.lines().map(row).filter(|row: &Vec<i64>| !row.is_empty()).collect()
}

#[test]
fn the_overviews_example_has_its_matrices() {
    let text = exported(OVERVIEW, Format::PolyLib);
    let matrix = |title: &str| numbers(text.split("\n\n").find(|entry| entry.contains(title)).unwrap());
    assert_eq!(matrix("domain of S0")[0], [4, 5]);
    assert_eq!(matrix("domain of S0")[1..], [[1, 1, 0, 0, 0], [1, -1, 0, 1, 0], [1, 0, 1, 0, 0], [1, 0, -1, 1, 0]]);
    assert_eq!(matrix("read of A[i + 1][j + 1]")[1..], [[0, 1, 0, -1, 0, 0, 1], [0, 0, 1, 0, -1, 0, 1]]);
    assert_eq!(matrix("anti dependence")[1..3], [[0, -1, 0, 1, 0, 0, -1], [0, 0, -1, 0, 1, 0, -1]]);
}

/// The points of one entry over its dimensions and then the parameters, for isl's notation.
fn points_of_notation(entry: &str) -> Set {
    let set = isl::read_set(entry)
        .unwrap_or_else(|_| isl::read_union_map(entry).expect(entry).as_map().unwrap().wrap().unwrap());
    let set = if set.is_params().unwrap() {
        set.from_params().unwrap()
    } else {
        set.flatten().unwrap().reset_tuple_id().unwrap()
    };
    let [dims, params] = [DimType::Set, DimType::Param].map(|kind| set.dim(kind).unwrap() as u32);
    set.move_dims(DimType::Set, dims, DimType::Param, 0, params).unwrap()
}

/// The same for matrices, which isl reads too. The existentials stand ahead of the last `params` columns.
fn points_of_matrices(entry: &str, all: u32, params: u32) -> Set {
    let mut rows = numbers(entry).into_iter().skip_while(|row| row.len() == 1);
    let mut union = None;
    while let Some(header) = rows.next() {
        let line = |row: Vec<i64>| row.iter().map(|number| format!("{number} ")).collect::<String>() + "\n";
        let text: String =
            [header.clone()].into_iter().chain(rows.by_ref().take(header[0] as usize)).map(line).collect();
        let locals = header[1] as u32 - 2 - all;
        let part = isl::read_set(&text).expect(&text).project_out(DimType::Set, all - params, locals).unwrap();
        union = Some(union.into_iter().fold(part, |part, rest| part.union(rest).unwrap()));
    }
    union.unwrap()
}

#[test]
fn the_matrices_hold_the_points_of_the_notation() {
    let (notation, matrices) = (exported(EVERY_CONSTRUCT, Format::Isl), exported(EVERY_CONSTRUCT, Format::PolyLib));
    assert!(matrices.contains("polyhedra in the union") && matrices.contains("e1") && matrices.contains("may-write"));
    for (notation, matrices) in notation.split_terminator("\n\n").zip(matrices.split_terminator("\n\n")) {
        let points = points_of_notation(notation.lines().last().unwrap());
        let all = points.dim(DimType::Set).unwrap() as u32;
        assert!(points.is_equal(&points_of_matrices(matrices, all, 2)).unwrap(), "{notation}\n{matrices}");
    }
}

#[test]
fn openscop_stays_what_cloog_and_candl_have_read() {
    assert_eq!(exported(OVERVIEW, Format::OpenScop), include_str!("../samples/overview.openscop"));
}

#[test]
fn openscop_has_unions_existentials_and_bodies_in_c() {
    let text = exported(EVERY_CONSTRUCT, Format::OpenScop);
    for expected in [
        "<strings>\nn m_columns\n",
        "DOMAIN\n2  # polyhedra",
        "READ\n4 8 2 1 1 2\n",
        "MAY_WRITE",
        "if (flag[i]) { double _v1 =",
    ] {
        assert!(text.contains(expected), "no {expected} in {text}");
    }
}

#[test]
fn positions_count_from_zero_in_each_loop() {
    let model =
        "scop 1 array f64 A[]; A[0] = 0.0; A[1] = 0.0; for i: 0 <= i < 9 { A[i] = 1.0; A[i] = 2.0; } A[2] = 0.0;";
    let text = exported(model, Format::Isl);
    for time in ["S1[] -> [1]", "S2[i] -> [2, i, 0]", "S3[i] -> [2, i, 1]", "S4[] -> [3]"] {
        assert!(text.contains(time), "no {time} in {text}");
    }
}
