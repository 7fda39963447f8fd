//! The planner's dependences and its independent check, against enumeration at small sizes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use tessel_analysis::dependences;
use tessel_model::arith::Int;
use tessel_model::{Error, Scop, StatementId};
use tessel_tools::interpret::{self, Cell, Instance, values};
use tessel_transform::schedule::{Axis, Loop, Printed, Row, Threads, Tree, check};

const SIZES: [[i64; 2]; 3] = [[2, 5], [5, 2], [6, 6]];

/// The pairs of instances, by their places in the original order, that must keep that order.
fn conflicts(scop: &Scop, instances: &[Instance], params: &[i64]) -> BTreeSet<(usize, usize)> {
    // The cell `None` is `errno`.
    let mut touches: BTreeMap<Option<Cell>, Vec<(usize, bool)>> = BTreeMap::new();
    for (place, Instance { statement, counters }) in instances.iter().enumerate() {
        let statement = &scop[*statement];
        let cells =
            statement.accesses().map(|access| (Some(Cell::of(access, counters, params)), *access == statement.write));
        for (cell, writes) in cells.chain(statement.ordered.then_some((None, true))) {
            touches.entry(cell).or_default().push((place, writes));
        }
    }
    let pairs = touches.values().flat_map(|all| all.iter().flat_map(move |a| all.iter().map(move |b| (a, b))));
    pairs.filter(|(a, b)| a.0 < b.0 && (a.1 || b.1)).map(|(a, b)| (a.0, b.0)).collect()
}

#[test]
fn the_dependences_are_exactly_the_conflicting_pairs() {
    let (params, mut compared) = ([3, 4], 0);
    for seed in crate::support::seeds(40) {
        let scop = crate::support::random::scop(seed, false);
        let (dependences, instances) = (dependences::of(&scop).unwrap(), interpret::instances(&scop, &params).unwrap());
        let depends = |&(a, b): &(usize, usize)| {
            let (source, sink) = (&instances[a], &instances[b]);
            let counters = [&source.counters[..], &sink.counters].concat();
            let mut between =
                dependences.iter().filter(|each| (each.source, each.sink) == (source.statement, sink.statement));
            between.any(|each| each.pairs().holds(&values(&counters, &params)))
        };
        let all = (0..instances.len()).flat_map(|a| (0..instances.len()).map(move |b| (a, b)));
        let expected = conflicts(&scop, &instances, &params);
        assert!(all.filter(depends).eq(expected.iter().copied()), "seed {seed}:\n{scop}");
        compared += expected.len();
    }
    assert!(compared > 1000, "only {compared} pairs");
}

/// Any permutation, reversal, skew, shift, tiling, fusion, distribution and threading, legal or not.
fn random_tree(rng: &mut Rng, scop: &Scop, mut statements: Vec<StatementId>, levels: usize) -> Tree {
    if levels == 0 {
        return Tree::Statements(statements);
    }
    if statements.len() > 1 && rng.bool() {
        let rest = statements.split_off(rng.usize(1..statements.len()));
        let mut parts = [statements, rest].map(|part| random_tree(rng, scop, part, levels)).to_vec();
        parts.rotate_left(usize::from(rng.usize(..4) == 0));
        return Tree::Sequence(parts);
    }
    let (main, other, skew) = (rng.usize(..3), rng.usize(..3), [0, 0, 0, 1, -2][rng.usize(..5)]);
    let counter = |id: StatementId, depth: usize| Int::counter(depth % scop[id].depth());
    let row = statements.iter().map(|&id| (id, counter(id, main) + counter(id, other) * skew + rng.i64(0..5) / 4));
    let axis = Axis::new(&row.collect::<Row>(), [1, 1, 2][rng.usize(..3)]);
    let threads = if rng.usize(..6) == 0 { Threads::Parallel } else { Threads::One };
    Tree::Loop(Loop { axis, threads, body: Box::new(random_tree(rng, scop, statements, levels - 1)) })
}

/// Whether `first` is sure to run before `second`, as in the original order, if strips are cut at `offset`.
fn keeps_order(tree: &Tree, first: &Instance, second: &Instance, params: &[i64], offset: i64) -> bool {
    let (a, b, inside, parallel) = match tree {
        Tree::Sequence(parts) => {
            let [a, b] = [first, second]
                .map(|each| parts.iter().position(|part| part.statements().contains(&each.statement)).unwrap());
            (a as i64, b as i64, &parts[a], false)
        }
        Tree::Loop(Loop { axis, threads, body }) => {
            let row = |each: &Instance| axis.row[&each.statement].eval(&values(&each.counters, params));
            let [a, b] = [first, second].map(|each| (row(each) + offset).div_euclid(axis.size));
            (a, b, &**body, *threads != Threads::One)
        }
        _ => return true,
    };
    if a == b { keeps_order(inside, first, second, params, offset) } else { a < b && !parallel }
}

fn has_strips(tree: &Tree) -> bool {
    tree.statements().into_iter().any(|id| tree.path(id).0.iter().any(|each| each.axis.size > 1))
}

#[test]
fn the_check_accepts_no_broken_schedule_and_few_others_fail_it() {
    let (mut accepted, mut broken, mut unexplained) = (0, 0, 0);
    for seed in crate::support::seeds(30) {
        let (scop, mut rng) = (crate::support::random::scop(seed, false), Rng::with_seed(seed));
        let dependences = dependences::of(&scop).unwrap();
        let runs = SIZES.map(|params| {
            let instances = interpret::instances(&scop, &params).unwrap();
            (conflicts(&scop, &instances, &params), instances, params)
        });
        for levels in [1, 1, 1, 2, 2, 3] {
            let tree = random_tree(&mut rng, &scop, scop.statement_ids().collect(), levels);
            let is_sound = runs.iter().all(|(conflicts, instances, params)| {
                conflicts.iter().all(|&(a, b)| {
                    (0..2).all(|offset| keeps_order(&tree, &instances[a], &instances[b], params, offset))
                })
            });
            match check::check(&scop, &dependences, &tree, &[]) {
                Ok(()) => {
                    assert!(is_sound, "seed {seed}: accepted\n{}for\n{scop}", Printed(&tree, &scop));
                    accepted += 1;
                }
                // The check takes a strip to leave every dependence to the loops inside it.
                Err(Error::Illegal(_)) if is_sound => unexplained += usize::from(!has_strips(&tree)),
                Err(Error::Illegal(_)) => broken += 1,
                Err(error) => panic!("seed {seed}: {error}"),
            }
        }
    }
    assert!(accepted > 20 && broken > 20 && 20 * unexplained < broken, "{accepted}, {broken}, {unexplained}");
}
