//! Exact dependences: the papers' examples, and random models against a trace of every access.

use std::collections::{BTreeMap, BTreeSet};

use tessel_analysis::dataflow::{Dependences, Kind, uses};
use tessel_model::Scop;
use tessel_tools::interpret::{self, Cell, Instance, values};

fn dependences(body: &str) -> String {
    let scop = format!("scop 1 params n; array f64 A[][n], x[], y[]; {body}").parse().unwrap();
    Dependences::of(&scop).unwrap().to_string()
}

#[test]
fn strides_that_never_meet_have_no_dependence() {
    assert_eq!(dependences("for i: 0 <= i < n { x[3*i + 5] = x[6*i]; }"), "no dependences\n");
}

#[test]
fn a_diagonal_shift_has_distance_one_one() {
    let found = dependences("for i: 0 <= i < n { for j: 0 <= j < n { A[i][j] = A[i + 1][j + 1]; } }");
    assert!(found.starts_with("anti S0[i, j] -> S0[i + 1, j + 1] on A[i + 1][j + 1] where "), "{found}");
    assert!(found.ends_with(", distance (1, 1)\n") && found.lines().count() == 1, "{found}");
}

#[test]
fn a_value_flows_only_from_its_last_writer() {
    let found = dependences("for i: 0 <= i < n { x[0] = 1.0; x[0] = 2.0; y[i] = x[0]; }");
    let flows: Vec<_> = found.lines().filter(|line| line.starts_with("flow")).collect();
    assert_eq!(flows, ["flow S1[i] -> S2[i] on x[0], distance (0)"]);
}

type Pairs = BTreeSet<(Kind, Instance, Instance, Cell)>;

fn traced(scop: &Scop, params: &[i64]) -> Pairs {
    let mut pairs = Pairs::new();
    // The last write of each cell, and the reads since.
    let mut history: BTreeMap<Cell, (Option<Instance>, Vec<Instance>)> = BTreeMap::new();
    for instance in interpret::instances(scop, params).unwrap() {
        let statement = &scop[instance.statement];
        for cell in uses(statement).into_iter().map(|read| Cell::of(read, &instance.counters, params)) {
            let (writer, readers) = history.entry(cell.clone()).or_default();
            pairs.extend(writer.clone().map(|writer| (Kind::Flow, writer, instance.clone(), cell)));
            readers.push(instance.clone());
        }
        let cell = Cell::of(&statement.write, &instance.counters, params);
        let (writer, readers) = history.insert(cell.clone(), (Some(instance.clone()), Vec::new())).unwrap_or_default();
        let others = readers.into_iter().filter(|reader| *reader != instance).map(|reader| (Kind::Anti, reader));
        let earlier = others.chain(writer.map(|writer| (Kind::Output, writer)));
        pairs.extend(earlier.map(|(kind, source)| (kind, source, instance.clone(), cell.clone())));
    }
    pairs
}

fn enumerated(scop: &Scop, dependences: &Dependences, params: &[i64]) -> Pairs {
    let mut pairs = Pairs::new();
    for own in interpret::instances(scop, params).unwrap() {
        let at = values(&own.counters, params);
        for each in dependences.all.iter().filter(|each| each.statement == own.statement && each.cond.holds(&at)) {
            let counters = each.writer.counters.iter().map(|value| value.eval(&at)).collect();
            let writer = Instance { statement: each.writer.statement, counters };
            let (source, sink) = if each.kind == Kind::Anti { (own.clone(), writer) } else { (writer, own.clone()) };
            for (depth, (least, greatest)) in each.distance.iter().enumerate() {
                let gap = sink.counters[depth] - source.counters[depth];
                assert!(least.unwrap_or(gap) <= gap && gap <= greatest.unwrap_or(gap), "{each:?}");
            }
            pairs.insert((each.kind, source, sink, Cell::of(&each.access, &own.counters, params)));
        }
    }
    pairs
}

#[test]
fn random_models_have_exactly_the_dependences_of_their_traces() {
    let mut compared = 0;
    for seed in crate::support::seeds(40) {
        let scop = crate::support::random::scop(seed, false);
        let dependences = Dependences::of(&scop).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{scop}"));
        for params in [[1, 2], [4, 3], [3, 5]] {
            let expected = traced(&scop, &params);
            assert!(enumerated(&scop, &dependences, &params) == expected, "seed {seed}:\n{scop}{dependences}");
            compared += expected.len();
        }
    }
    assert!(compared > 1000, "only {compared} pairs");
}
