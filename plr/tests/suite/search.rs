//! The window, the degree, the corners and the limits.

use tessel_plr::{MAX_DEPTH, Recognizer, Search, recognize};

use crate::{binomial, entry, expand, nest_of, nest_of_values, parse};

fn assert_recovered(nest: &str) {
    assert_eq!(nest_of(&expand(&parse(nest)), Search::default()), nest);
}

#[test]
fn inner_loops_that_shrink_to_nothing() {
    assert_recovered("for i0 = 0 to 8\n  for i1 = 0 to 8 - 1*i0\n    val 100*i0 + 1*i1\n");
}

#[test]
fn the_corner_of_section_1_3() {
    assert_recovered("for i0 = 0 to 5\n  for i1 = 0 to 5 - 1*i0\n    val 10*i0 + 1*i1\n");
}

#[test]
fn earlier_iterations_are_gathered() {
    assert_recovered("for i0 = 0 to 9\n  for i1 = 0 to 1 + 1*i0\n    val 1*i1\n");
    assert_recovered("for i0 = 0 to 9\n  val A , 1*i0\n  for i1 = 0 to -2 + 1*i0\n    val B , 1*i1\n");
}

#[test]
fn a_loop_that_is_formed_in_the_middle_of_an_iteration_is_rotated() {
    assert_recovered("for i0 = 0 to 9\n  for i1 = 0 to 1*i0\n    val A , 1*i1\n  val B , 1*i0\n");
    assert_recovered("for i0 = 0 to 9\n  for i1 = 0 to 1 + 1*i0\n    val A , 1*i1\n  val B , 1*i0\n");
}

#[test]
fn a_loop_takes_nothing_from_its_neighbour_without_gain() {
    assert_recovered("for i0 = 0 to 5\n  val 1*i0\nfor i0 = 0 to 4\n  val 10 + 6*i0\n");
}

#[test]
fn an_unfinished_iteration_stays_outside() {
    assert_recovered("for i0 = 0 to 4\n  val A , 1*i0\n  val B , 1*i0\nval A , 4\n");
}

#[test]
fn the_window_bounds_the_body() {
    let nest = "for i0 = 0 to 4\n  val A , 1*i0\n  val B\n  val C\n";
    let trace = expand(&parse(nest));
    assert_eq!(nest_of(&trace, Search { window: 3, ..Search::default() }), nest);
    assert_eq!(recognize(&trace, Search { window: 2, ..Search::default() }).len(), 12);
}

#[test]
fn the_degree_bounds_the_powers() {
    let values = || (0..20).map(|x| binomial(x + 9, 5));
    let nest = "for i0 = 0 to 20\n  val 126 + 126*i0 + 84*i0~2 + 36*i0~3 + 9*i0~4 + 1*i0~5\n";
    assert_eq!(nest_of_values(values(), Search { degree: 5, ..Search::default() }), nest);
    assert!(!nest_of_values(values(), Search { degree: 4, ..Search::default() }).contains("for"));
}

#[test]
fn affine_recognition_needs_three_iterations_and_fixed_strides() {
    let affine = Search { affine: true, ..Search::default() };
    assert_eq!(nest_of_values([7, 7], affine), "val 7\nval 7\n");
    assert_eq!(nest_of_values([7, 7], Search::default()), "for i0 = 0 to 2\n  val 7\n");
    let table = || (1..5).flat_map(|i| (1..9).map(move |j| i * j));
    assert_eq!(nest_of_values(table(), affine).matches("for i0").count(), 4);
    assert_eq!(nest_of_values(table(), Search::default()).matches("for i0").count(), 1);
}

#[test]
fn nothing_wraps_at_64_bits() {
    let top = i128::from(u64::MAX);
    let nest = "for i0 = 0 to 3\n  val 18446744073709551613 + 1*i0\nval 0\n";
    assert_eq!(nest_of_values([top - 2, top - 1, top, 0], Search::default()), nest);
    assert_eq!(nest_of_values([top, -1], Search::default()), "val 18446744073709551615\nval -1\n");
}

#[test]
fn a_prediction_that_overflows_ends_its_loop() {
    let values = [3, 2, 1, 0].map(|below| i128::MAX - below).into_iter().chain([i128::MIN]);
    assert_eq!(nest_of_values(values, Search::default()).lines().count(), 3);
}

#[test]
fn nesting_stops_at_the_limit() {
    let mut trace = vec![entry([0])];
    for level in 1..=MAX_DEPTH as i128 + 1 {
        trace.extend_from_within(..);
        trace.push(entry([level, level]));
    }
    let items = recognize(&trace, Search::default());
    assert_eq!(items.iter().map(|item| item.depth()).max(), Some(MAX_DEPTH));
    assert!(expand(&items) == trace);
}

#[test]
fn noise_streams_through_a_bounded_stack() {
    let mut random = fastrand::Rng::with_seed(1);
    let trace: Vec<_> = (0..30_000).map(|_| entry([random.u64(..).into()])).collect();
    let (mut recognizer, mut items) = (Recognizer::new(Search::default()), Vec::new());
    for (index, entry) in trace.iter().enumerate() {
        recognizer.push(entry);
        items.extend(recognizer.take_settled());
        assert!(index - items.len() < 6000);
    }
    items.extend(recognizer.finish());
    assert!(items.len() == trace.len() && expand(&items) == trace);
}
