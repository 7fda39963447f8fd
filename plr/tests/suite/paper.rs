//! The results of the paper, from traces that plain loops make.

use tessel_plr::Radix::{Decimal, Hexadecimal};
use tessel_plr::{Entry, Field, Item, Loop, Recognizer, Search, Val};

use crate::{binomial, nest_of, nest_of_values, parse, print};

const FIGURE_1: &str = include_str!("../samples/cholesky.nest");

#[test]
fn first_toy_example() {
    let trace = (0..10).flat_map(|i| {
        let square = binomial(i, 2);
        let inner = (0..8 + square).map(move |j| 3 + 35 * square + 11 * j + 5 * square * j + 7 * i * binomial(j, 2));
        [7 + 3 * i + 5 * square].into_iter().chain(inner)
    });
    let nest = "\
for i0 = 0 to 10
  val 7 + 3*i0 + 5*i0~2
  for i1 = 0 to 8 + 1*i0~2
    val 3 + 35*i0~2 + 11*i1 + 5*i0~2*i1 + 7*i0*i1~2
";
    assert_eq!(nest_of_values(trace, Search::default()), nest);
}

#[test]
fn second_toy_example() {
    let trace = (-10..=10).flat_map(|x| (-10..=10).map(move |y| binomial(x, 2) * binomial(y, 2)));
    let nest = "\
for i0 = 0 to 21
  for i1 = 0 to 21
    val 3025 - 550*i0 + 55*i0~2 - 550*i1 + 100*i0*i1 - 10*i0~2*i1 + 55*i1~2 - 10*i0*i1~2 + 1*i0~2*i1~2
";
    assert_eq!(nest_of_values(trace, Search::default()), nest);
}

fn product(n: i128, m: i128, p: i128, trace: &mut Vec<Entry>) {
    let mut access = |base: i128, cell: i128| trace.push(Entry::default().number(base + 8 * cell, Hexadecimal).clone());
    for i in 0..n {
        for j in 0..p {
            for k in 0..m {
                access(0x560edc3692a0, i * m + k);
                access(0x560edc3699b0, k * p + j);
            }
            access(0x560edc36a0c0, i * p + j);
        }
    }
}

#[test]
fn one_product_is_affine() {
    let mut trace = Vec::new();
    product(10, 15, 20, &mut trace);
    let nest = "\
for i0 = 0 to 10
  for i1 = 0 to 20
    for i2 = 0 to 15
      val 0x560edc3692a0 + 120*i0 + 8*i2
      val 0x560edc3699b0 + 8*i1 + 160*i2
    val 0x560edc36a0c0 + 160*i0 + 8*i1
";
    assert_eq!(nest_of(&trace, Search::default()), nest);
    assert_eq!(nest_of(&trace, Search { affine: true, ..Search::default() }), nest);
}

#[test]
fn products_across_a_space_of_sizes() {
    let mut trace = Vec::new();
    (0..125).for_each(|size| product(10 + size / 25, 10 + size / 5 % 5, 10 + size % 5, &mut trace));
    let nest = "\
for i0 = 0 to 5
  for i1 = 0 to 5
    for i2 = 0 to 5
      for i3 = 0 to 10 + 1*i0
        for i4 = 0 to 10 + 1*i2
          for i5 = 0 to 10 + 1*i1
            val 0x560edc3692a0 + 80*i3 + 8*i1*i3 + 8*i5
            val 0x560edc3699b0 + 8*i4 + 80*i5 + 8*i2*i5
          val 0x560edc36a0c0 + 80*i3 + 8*i2*i3 + 8*i4
";
    assert_eq!(nest_of(&trace, Search::default()), nest);
    assert!(!nest_of(&trace, Search { affine: true, ..Search::default() }).contains("i5 = "));
}

/// The nest of Cholesky's trace with those of its fields that `kept` lists: tag, address, global rank, local rank.
fn cholesky(kept: &[usize]) -> String {
    const N: u64 = 256;
    let (a, p) = (|i: u64, j: u64| 0x7ffec37b92a0 + N * i + j, |i: u64| 0x7ffec38392b0 + i);
    let (mut recognizer, mut entry) = (Recognizer::new(Search::default()), Entry::default());
    let (mut rank, mut ranks) = (0u64, [0u64; 8]);
    let mut access = |statement: usize, address: u64| {
        entry.clear();
        for field in kept {
            match field {
                0 => entry.tag(["S1", "S2", "S3", "S4", "S5a", "S5b", "S6a", "S6b"][statement]),
                1 => entry.number(address, Hexadecimal),
                2 => entry.number(rank, Decimal),
                _ => entry.number(ranks[statement], Decimal),
            };
        }
        recognizer.push(&entry);
        rank += 1;
        ranks[statement] += 1;
    };
    for i in 0..N {
        access(0, a(i, i));
        (0..i).for_each(|j| access(1, a(i, j)));
        access(2, p(i));
        for j in i + 1..N {
            access(3, a(i, j));
            for k in 0..i {
                access(4, a(j, k));
                access(5, a(i, k));
            }
            access(6, p(i));
            access(7, a(j, i));
        }
    }
    assert_eq!(rank, 5_658_112);
    print(&recognizer.finish())
}

fn project(item: &Item, kept: &[usize]) -> Item {
    match item {
        Item::Loop(Loop { bound, body }) => {
            Item::Loop(Loop { bound: bound.clone(), body: body.iter().map(|item| project(item, kept)).collect() })
        }
        Item::Val(val) => Item::Val(Val::new(kept.iter().map(|&index| match val.fields().nth(index).unwrap() {
            Field::Tag(tag) => Field::Tag(tag),
            Field::Number(number, radix) => Field::Number(number.clone(), radix),
        }))),
    }
}

#[test]
fn figure_1() {
    assert_eq!(cholesky(&[0, 1, 2, 3]), FIGURE_1);
}

/// With the ranks alone, the paper loses four iterations to accidental loops.
#[test]
fn figure_1_from_fewer_fields() {
    for kept in [&[0][..], &[1], &[1, 2], &[2, 3]] {
        assert_eq!(cholesky(kept), project(&parse(FIGURE_1)[0], kept).to_string(), "fields {kept:?}");
    }
}
