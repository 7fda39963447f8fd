//! Shifts each loop's counter so that subscripts are simplest: `A[i][j]` with `j >= i`, not `A[i][i + j]`.

use std::collections::BTreeSet;

use tessel_analysis::dataflow::conjuncts;
use tessel_model::arith::{Atom, Cond, Int, Var};
use tessel_model::{Scop, Statement, StatementId, Storage};

use super::is_counter_from;

pub fn loops(scop: &mut Scop) {
    let in_memory: Vec<_> = scop.arrays.iter().map(|array| array.storage != Storage::Temporary).collect();
    shift_loops(scop, |body, depth| best_shift(body, depth, &in_memory));
}

/// Moves a loop's start that has pieces, such as a band's `max(0, i - w)`, from the subscripts into the domain.
pub fn starts(scop: &mut Scop) {
    shift_loops(scop, |body, depth| {
        let var = Var::Counter(depth);
        let subscripts = body.iter().flat_map(Statement::accesses).flat_map(|access| &access.subscripts);
        let own: Vec<_> = subscripts.filter(|value| value.uses(var)).collect();
        let candidate =
            own.iter().find(|value| value.coefficient(var) == 1 && !value.mentions(&is_counter_from(depth + 1)));
        let start = candidate.map(|&value| value.clone() - var).filter(|start| !start.is_linear() && !start.uses(var));
        let mends = |start: &Int| own.iter().all(|value| value.replace(var, &(Int::from(var) - start)).is_linear());
        start.filter(mends).unwrap_or_default()
    });
}

/// The same model, in which the loops of `body` that go through a block of the loop at `outer` count from its start.
pub fn blocks(scop: &Scop, body: &[StatementId], outer: usize) -> Scop {
    let (mut shifted, block) = (scop.clone(), Var::Counter(outer));
    shift_loops(&mut shifted, |statements, depth| {
        let is_within = depth > outer && statements[0].loops.get(outer) == scop[body[0]].loops.get(outer);
        let mut subscripts = statements.iter().flat_map(Statement::accesses).flat_map(|access| &access.subscripts);
        let is_point = |value: &&Int| {
            value.coefficient(Var::Counter(depth)) == 1
                && value.coefficient(block) > 1
                && !value.mentions(&is_counter_from(depth + 1))
        };
        let size = subscripts.find(is_point).filter(|_| is_within).map_or(0, |value| value.coefficient(block));
        Int::from(block) * size
    });
    shifted
}

pub fn shift_loops(scop: &mut Scop, shift_of: impl Fn(&[Statement], usize) -> Int) {
    for depth in 0..scop.statements.iter().map(Statement::depth).max().unwrap_or(0) {
        for body in scop.statements.chunk_by_mut(|a, b| a.loops.get(depth) == b.loops.get(depth)) {
            let shift = shift_of(body, depth);
            if shift != Int::default() {
                let old = Int::counter(depth) - shift;
                let shifted = |var| (var == Var::Counter(depth)).then(|| old.clone());
                body.iter_mut().for_each(|statement| *statement = statement.substitute(&shifted));
                let inside: BTreeSet<_> = body.iter().flat_map(|each| each.loops.iter().skip(depth).copied()).collect();
                for id in inside {
                    let value = &mut scop.loops[id.0].source_value;
                    *value = value.as_ref().map(|value| value.substitute(&shifted));
                }
            }
        }
    }
}

/// What to add to the counter at `depth`. Only the expressions in which it is the innermost counter have a say.
fn best_shift(body: &[Statement], depth: usize, in_memory: &[bool]) -> Int {
    let var = Var::Counter(depth);
    let has_say = |value: &Int| value.coefficient(var) != 0 && !value.mentions(&is_counter_from(depth + 1));
    // `(is written, array, subscript)`
    let mut subscripts = BTreeSet::new();
    for statement in body {
        for access in statement.accesses() {
            let is_written = *access == statement.write && in_memory[access.array.0];
            let own = access.subscripts.iter().filter(|value| value.is_linear() && has_say(value));
            subscripts.extend(own.map(|value| (is_written, access.array, value)));
        }
    }
    let constraints = body.iter().flat_map(|statement| conjuncts(&statement.domain));
    let bounds = constraints.filter_map(|cond| if let Cond::NonNegative(value) = cond { Some(value) } else { None });
    let bounds: BTreeSet<_> = bounds.filter(|value| has_say(value)).map(Int::without_constant).collect();
    let directions: BTreeSet<_> =
        subscripts.iter().map(|(_, array, value)| (*array, value.without_constant())).collect();

    let cost = |shift: &Int| {
        let shifted = |value: &Int| value.clone() - shift.clone() * value.coefficient(var);
        let terms = |value: &Int| -> usize {
            shifted(value).terms().map(|(atom, _)| if let Atom::Var(Var::Param(_)) = atom { 1 } else { 2 }).sum()
        };
        let offsets = |written: bool| {
            subscripts.iter().filter(|each| each.0 == written && shifted(each.2).constant() != 0).count()
        };
        let in_subscripts: usize = directions.iter().map(|direction| terms(&direction.1)).sum();
        (3 * in_subscripts + 2 * bounds.iter().map(terms).sum::<usize>(), offsets(true), offsets(false))
    };
    let unit = subscripts.iter().map(|each| each.2).filter(|value| value.coefficient(var).abs() == 1);
    let candidates = unit.map(|value| value.clone() * value.coefficient(var) - var);
    std::iter::once(Int::default()).chain(candidates).min_by_key(cost).unwrap_or_default()
}
