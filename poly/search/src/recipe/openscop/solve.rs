//! Solves the constraints of a relation for the dimensions that the counters determine.
//!
//! A dimension of time comes from an equality. A tile's number comes from the two inequalities that hold it:
//!
//! ```text
//! i - 32*t >= 0  and  32*t + 31 - i >= 0        t = floor(i/32)
//! ```

use tessel_model::arith::{Cond, Int, Var};

/// A solution with a larger coefficient, or with more variables, is given up.
const LARGEST: u64 = 1 << 31;
const MOST_VARIABLES: usize = 256;

/// The unknowns are the `Var::Local`s. Gives `wanted` without them, and the constraints that are left.
pub fn solve(mut constraints: Vec<Cond>, mut wanted: Vec<Int>) -> Option<(Vec<Int>, Cond)> {
    while let Some((unknown, value, used)) = next_definition(&constraints) {
        constraints.retain(|constraint| !used.contains(constraint));
        constraints.iter_mut().for_each(|each| *each = each.map(&|inner| inner.replace(unknown, &value)));
        wanted.iter_mut().for_each(|each| *each = each.replace(unknown, &value));
        if !wanted.iter().chain(constraints.iter().filter_map(side)).all(is_modest) {
            return None;
        }
    }
    let left = Cond::all(constraints);
    (!left.mentions(&is_unknown) && !wanted.iter().any(|value| value.mentions(&is_unknown))).then_some((wanted, left))
}

/// An unknown, its value in known variables, and the constraints that say nothing more.
fn next_definition(constraints: &[Cond]) -> Option<(Var, Int, Vec<Cond>)> {
    constraints.iter().find_map(|constraint| {
        let value = side(constraint)?;
        let (unknown, factor) = only_unknown(value)?;
        // `rest = divisor * unknown`, or `rest >= divisor * unknown` if the factor is negative.
        let (rest, divisor) = (value.replace(unknown, &0.into()) * -factor.signum(), factor.abs());
        let used = match constraint {
            Cond::Zero(_) => Vec::from_iter((divisor == 1).then(|| constraint.clone())),
            _ => {
                let opposite = (-value.clone() + (divisor - 1)).at_least(0);
                (factor < 0 && constraints.contains(&opposite)).then(|| vec![constraint.clone(), opposite])?
            }
        };
        Some((unknown, rest.floor_div(divisor), used))
    })
}

/// What a constraint compares with zero.
fn side(constraint: &Cond) -> Option<&Int> {
    if let Cond::Zero(value) | Cond::NonNegative(value) = constraint { Some(value) } else { None }
}

/// With its factor. A definition has no unknown, so none ever lies inside a quotient.
fn only_unknown(value: &Int) -> Option<(Var, i64)> {
    let mut unknowns = Vec::new();
    value.visit_vars(&mut |var| unknowns.extend(is_unknown(var).then_some(var)));
    if let [unknown] = unknowns[..] { Some((unknown, value.coefficient(unknown))) } else { None }
}

fn is_unknown(var: Var) -> bool {
    matches!(var, Var::Local(_))
}

fn is_modest(value: &Int) -> bool {
    let mut variables = 0;
    value.visit_vars(&mut |_| variables += 1);
    let mut factors = value.terms().map(|term| term.1).chain([value.constant()]);
    variables <= MOST_VARIABLES && factors.all(|factor| factor.unsigned_abs() <= LARGEST)
}
