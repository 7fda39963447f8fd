//! Makes a failing program and its setup smaller for as long as they still fail.

use crate::affine::{Affine, SIZES};
use crate::program::{Array, Call, Expr, Layout, Loop, Program, Statement, Style};
use crate::setup::Setup;
use anyhow::Result;
use tessel_harness::Target;

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub program: Program,
    pub setup: Setup,
}

pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> Result<bool>) -> Result<Case> {
    let passes: [fn(&Case) -> Vec<Case>; 7] = [
        fewer_calls,
        fewer_statements,
        plainer_setup,
        plainer_declarations,
        plainer_statements,
        fewer_statements,
        smaller_call,
    ];
    for pass in passes {
        // A success changes the list, but the candidates before it have been tried in much the same form.
        let mut next = 0;
        while let Some(candidate) = pass(&case).into_iter().filter(|candidate| *candidate != case).nth(next) {
            if fails(&candidate)? { case = candidate } else { next += 1 }
        }
    }
    Ok(case)
}

impl Case {
    fn edit(&self, change: impl FnOnce(&mut Program)) -> Self {
        let mut result = self.clone();
        change(&mut result.program);
        result
    }

    /// One candidate for each replacement of each statement.
    fn rewrite(&self, replacements: impl Fn(&Statement) -> Vec<Vec<Statement>>) -> Vec<Self> {
        let statements = self.program.statements().into_iter().enumerate();
        let edits = statements.flat_map(|(at, old)| replacements(old).into_iter().map(move |new| (at, new)));
        edits.map(|(at, new)| self.edit(|program| program.replace(at, new))).collect()
    }
}

fn fewer_calls(case: &Case) -> Vec<Case> {
    case.program.calls.iter().map(|&call| case.edit(|program| program.calls = vec![call])).collect()
}

fn fewer_statements(case: &Case) -> Vec<Case> {
    case.rewrite(|statement| match statement {
        Statement::If(_, then, _) => vec![Vec::new(), then.clone()],
        Statement::Loop(nest) if !is_single_trip(nest) => {
            let once = Loop { lower: vec![2.into()], upper: vec![3.into()], step: 1, ..nest.clone() };
            vec![Vec::new(), vec![Statement::Loop(once)]]
        }
        _ => vec![Vec::new()],
    })
}

fn is_single_trip(nest: &Loop) -> bool {
    nest.upper[0] - nest.lower[0] == Affine::from(1)
}

fn plainer_setup(case: &Case) -> Vec<Case> {
    let setup = &case.setup;
    let mut setups = vec![Setup { target: Target::Native, ..setup.clone() }, Setup { level: 2, ..setup.clone() }];
    setups.extend(without_one(&setup.options).map(|options| Setup { options, ..setup.clone() }));
    setups.into_iter().map(|setup| Case { setup, program: case.program.clone() }).collect()
}

fn plainer_declarations(case: &Case) -> Vec<Case> {
    let mut cases = vec![case.edit(|program| program.style = Style::PLAIN)];
    cases.push(case.edit(|program| program.style.in_struct = false));
    let edit_arrays = |change: fn(&mut Array)| case.edit(|program| program.arrays.iter_mut().for_each(change));
    cases.push(edit_arrays(|array| array.transposed = false));
    cases.push(edit_arrays(|array| {
        if array.layout != Layout::Local {
            array.layout = Layout::Variable;
        }
    }));
    cases
}

fn plainer_statements(case: &Case) -> Vec<Case> {
    case.rewrite(|statement| match statement {
        Statement::Assign(target, value) => {
            smaller_values(value).into_iter().map(|value| vec![Statement::Assign(target.clone(), value)]).collect()
        }
        Statement::Loop(nest) => {
            let lower = without_one(&nest.lower).map(|lower| Loop { lower, ..nest.clone() });
            let upper = without_one(&nest.upper).map(|upper| Loop { upper, ..nest.clone() });
            let bounded = lower.chain(upper).filter(|nest| !nest.lower.is_empty() && !nest.upper.is_empty());
            bounded.chain([Loop { step: 1, ..nest.clone() }]).map(|nest| vec![Statement::Loop(nest)]).collect()
        }
        _ => Vec::new(),
    })
}

/// The expression with one operation replaced by one of its operands.
fn smaller_values(value: &Expr) -> Vec<Expr> {
    let mut values: Vec<Expr> = value.operands().into_iter().cloned().collect();
    for (at, operand) in value.operands().into_iter().enumerate() {
        for smaller in smaller_values(operand) {
            let mut copy = value.clone();
            *copy.operands_mut()[at] = smaller;
            values.push(copy);
        }
    }
    values
}

fn smaller_call(case: &Case) -> Vec<Case> {
    let &[call] = &case.program.calls[..] else { return Vec::new() };
    let mut calls = vec![Call { overlap: None, ..call }, Call { padding: 0, ..call }];
    for at in (0..SIZES).filter(|&at| call.sizes[at] > 3) {
        let mut smaller = call;
        smaller.sizes[at] /= 2;
        calls.push(smaller);
    }
    calls.into_iter().map(|call| case.edit(|program| program.calls = vec![call])).collect()
}

fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|at| [&items[..at], &items[at + 1..]].concat())
}
