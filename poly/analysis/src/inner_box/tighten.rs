//! Drops from loops each bound and each test that their place makes needless.
//!
//! ```text
//! for (i = 2; i < i_lo; i++)                        for (i = 2; i < i_lo; i++)
//!   for (j = 0; j <= min(n - i, i - 2); j++)          for (j = 0; j <= i - 2; j++)
//! ```
//!
//! The loop generator takes the corners of a box for unknowns, since their formulas would slow it down and cut its
//! loops into cases. Here they are known, and each question is a single test for emptiness.

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::isl::{self, Ast};

/// The isl operations for one question. A bound that takes more stays.
const BUDGET: u64 = 100_000;

const NOTHING: Ast = Ast::Block(Vec::new());

/// Loops that visit the same points in the same order wherever `known` holds.
pub fn tighten(loops: Ast, known: &Cond) -> Ast {
    match loops {
        Ast::Block(parts) => {
            Ast::Block(parts.into_iter().map(|part| tighten(part, known)).filter(|part| *part != NOTHING).collect())
        }
        Ast::For { var, lower, upper, step, body } => {
            if is_impossible(known.clone() & lower.clone().at_most(&upper)) {
                return NOTHING;
            }
            let (lower, upper) = needed_bounds(var, &lower, &upper, known);
            match tighten(*body, &(known.clone() & between(var, &lower, &upper))) {
                body if body == NOTHING => NOTHING,
                body => {
                    Ast::For { var, lower: Int::maximum(lower), upper: Int::minimum(upper), step, body: body.into() }
                }
            }
        }
        Ast::If { cond, then, otherwise } => {
            let cond = needed_tests(cond, known);
            if cond == Cond::TRUE {
                return tighten(*then, known);
            }
            if is_impossible(known.clone() & cond.clone()) {
                return tighten(*otherwise, known);
            }
            let then = tighten(*then, &(known.clone() & cond.clone()));
            match tighten(*otherwise, &(known.clone() & !cond.clone())) {
                otherwise if then == NOTHING && otherwise == NOTHING => NOTHING,
                otherwise => Ast::If { cond, then: then.into(), otherwise: otherwise.into() },
            }
        }
        visit @ Ast::Visit { .. } => visit,
    }
}

/// The arguments of the `max` and of the `min` without which the loop would have more iterations.
fn needed_bounds(var: Var, lower: &Int, upper: &Int, known: &Cond) -> (Vec<Int>, Vec<Int>) {
    let (mut lower, mut upper) = (lower.arguments_of_max(), upper.arguments_of_min());
    drop_needless(&mut lower, 1, |bound, others| {
        is_impossible(known.clone() & between(var, others, &upper) & Int::from(var).below(bound))
    });
    drop_needless(&mut upper, 1, |bound, others| {
        is_impossible(known.clone() & between(var, &lower, others) & Int::from(var).above(bound))
    });
    (lower, upper)
}

fn needed_tests(cond: Cond, known: &Cond) -> Cond {
    let mut parts = cond.into_conjuncts();
    drop_needless(&mut parts, 0, |part, others| {
        is_impossible(known.clone() & Cond::all(others.to_vec()) & !part.clone())
    });
    Cond::all(parts)
}

/// Drops each part that `is_needless` beside the others, from the last, but keeps at least `fewest`.
fn drop_needless<T>(parts: &mut Vec<T>, fewest: usize, is_needless: impl Fn(&T, &[T]) -> bool) {
    for at in (0..parts.len()).rev() {
        let part = parts.remove(at);
        if parts.len() < fewest || !is_needless(&part, parts) {
            parts.insert(at, part);
        }
    }
}

fn between(var: Var, lower: &[Int], upper: &[Int]) -> Cond {
    let above = lower.iter().map(|bound| Int::from(var).at_least(bound));
    Cond::all(above.chain(upper.iter().map(|bound| Int::from(var).at_most(bound))))
}

fn is_impossible(cond: Cond) -> bool {
    isl::with_budget(BUDGET, || isl::is_satisfiable(&cond)) == Ok(false)
}
