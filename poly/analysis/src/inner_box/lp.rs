//! Lexicographic linear programming in exact rationals, with symbols on the right-hand side.
//!
//! This is the dual simplex method of Feautrier's PIP, followed along the one branch that given values of the
//! symbols take. isl's own solvers give either the value of an optimum or an integer one, but not its basis.

use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

pub type Rational = BigRational;

/// The coefficients of the symbols. The last symbol is the constant 1.
pub type Form = Vec<Rational>;

/// `unknowns · y + rest >= 0`.
#[derive(Debug, Clone)]
pub struct Constraint {
    pub unknowns: Vec<Rational>,
    pub rest: Form,
}

#[derive(Debug)]
pub struct Optimum {
    pub unknowns: Vec<Form>,
    /// The same forms give the optimum wherever none of these is negative.
    pub region: Vec<Form>,
}

pub fn rational(value: i64) -> Rational {
    Rational::from_integer(value.into())
}

pub fn value_of(form: &[Rational], symbols: &[Rational]) -> Rational {
    form.iter().zip(symbols).filter(|(factor, _)| !factor.is_zero()).map(|(factor, symbol)| factor * symbol).sum()
}

/// The lexicographically least `y` of `count` unknowns, or `None` if there is no `y` or no least one.
pub fn lexmin(count: usize, constraints: &[Constraint], symbols: &[Rational]) -> Option<Optimum> {
    let mut tableau = Tableau::new(count, constraints, symbols);
    while let Some(row) = tableau.violated_row() {
        let column = tableau.entering_column(row)?;
        tableau.pivot(row, column);
    }
    tableau.optimum()
}

/// Each row gives a non-negative variable in terms of `count` non-basic ones, a huge number `M`, and the symbols.
/// The first `count` rows are `y + M`; the others are the constraints' slacks.
struct Tableau<'a> {
    count: usize,
    rows: Vec<Vec<Rational>>,
    symbols: &'a [Rational],
}

impl<'a> Tableau<'a> {
    fn new(count: usize, constraints: &[Constraint], symbols: &'a [Rational]) -> Self {
        let unit = |one: usize| (0..count + 1 + symbols.len()).map(|at| rational((at == one).into())).collect();
        let slack = |constraint: &Constraint| {
            let huge = -constraint.unknowns.iter().sum::<Rational>();
            [&constraint.unknowns[..], &[huge], &constraint.rest].concat()
        };
        Self { count, rows: (0..count).map(unit).chain(constraints.iter().map(slack)).collect(), symbols }
    }

    fn violated_row(&self) -> Option<usize> {
        self.rows.iter().position(|row| match &row[self.count] {
            huge if huge.is_zero() => value_of(&row[self.count + 1..], self.symbols).is_negative(),
            huge => huge.is_negative(),
        })
    }

    /// The column that mends `row` with the least lexicographic increase of `y`.
    fn entering_column(&self, row: usize) -> Option<usize> {
        let increase =
            |column: usize| self.rows[..self.count].iter().map(move |y| &y[column] / &self.rows[row][column]);
        let candidates = (0..self.count).filter(|&column| self.rows[row][column].is_positive());
        candidates.min_by(|&a, &b| increase(a).cmp(increase(b)))
    }

    fn pivot(&mut self, row: usize, column: usize) {
        let pivot = self.rows[row].clone();
        for target in self.rows.iter_mut().filter(|target| !target[column].is_zero()) {
            let factor = &target[column] / &pivot[column];
            for (entry, step) in target.iter_mut().zip(&pivot).filter(|(_, step)| !step.is_zero()) {
                *entry -= step * &factor;
            }
            target[column] = factor;
        }
    }

    fn optimum(self) -> Option<Optimum> {
        let (unknowns, slacks) = self.rows.split_at(self.count);
        let forms = |rows: &[Vec<Rational>]| rows.iter().map(|row| row[self.count + 1..].to_vec()).collect();
        let is_bounded = unknowns.iter().all(|row| row[self.count].is_one());
        is_bounded.then(|| Optimum { unknowns: forms(unknowns), region: forms(slacks) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constraint(unknowns: &[i64], rest: &[i64]) -> Constraint {
        let rationals = |values: &[i64]| values.iter().copied().map(rational).collect();
        Constraint { unknowns: rationals(unknowns), rest: rationals(rest) }
    }

    #[test]
    fn the_optimum_follows_the_branch_of_the_symbols() {
        // 3y >= n and y >= 5.
        let constraints = [constraint(&[3], &[-1, 0]), constraint(&[1], &[0, -5])];
        let at = |n| lexmin(1, &constraints, &[rational(n), rational(1)]).unwrap().unknowns.remove(0);
        assert_eq!(at(100), [rational(1) / rational(3), rational(0)]);
        assert_eq!(at(3), [rational(0), rational(5)]);
    }

    #[test]
    fn empty_and_unbounded_programs_have_no_optimum() {
        let one = [rational(1)];
        assert!(lexmin(1, &[constraint(&[1], &[-2]), constraint(&[-1], &[1])], &one).is_none());
        assert!(lexmin(1, &[constraint(&[-1], &[1])], &one).is_none());
    }
}
