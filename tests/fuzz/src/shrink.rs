//! Makes a failing program smaller for as long as it still fails.

use crate::affine::{Affine, SIZES};
use crate::program::{Array, Call, Data, Entry, Expr, Layout, Loop, Program, Statement, Style};
use anyhow::Result;

pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> Result<bool>) -> Result<Program> {
    for pass in
        [fewer_calls, fewer_statements, plainer_declarations, plainer_statements, fewer_statements, smaller_call]
    {
        program = descend(program, pass, &mut fails)?;
    }
    Ok(program)
}

/// Takes one of the simpler `candidates` after another, for as long as one of them fails.
pub fn descend<T: PartialEq>(
    mut case: T,
    candidates: fn(&T) -> Vec<T>,
    mut fails: impl FnMut(&T) -> Result<bool>,
) -> Result<T> {
    // A success changes the list, but the candidates before it have been tried in much the same form.
    let mut next = 0;
    while let Some(candidate) = candidates(&case).into_iter().filter(|candidate| *candidate != case).nth(next) {
        if fails(&candidate)? { case = candidate } else { next += 1 }
    }
    Ok(case)
}

impl Program {
    fn edit(&self, change: impl FnOnce(&mut Program)) -> Self {
        let mut result = self.clone();
        change(&mut result);
        result
    }

    /// One candidate for each replacement of each statement.
    fn rewrite(&self, replacements: impl Fn(&Statement) -> Vec<Vec<Statement>>) -> Vec<Self> {
        let statements = self.statements().into_iter().enumerate();
        let edits = statements.flat_map(|(at, old)| replacements(old).into_iter().map(move |new| (at, new)));
        edits.map(|(at, new)| self.edit(|program| program.replace(at, new))).collect()
    }
}

fn fewer_calls(original: &Program) -> Vec<Program> {
    original.calls.iter().map(|&call| original.edit(|program| program.calls = vec![call])).collect()
}

fn fewer_statements(original: &Program) -> Vec<Program> {
    original.rewrite(|statement| match statement {
        Statement::If(_, then, _) => vec![Vec::new(), then.clone()],
        Statement::Loop(nest) if !is_single_trip(nest) => {
            let once = Loop::new(nest.counter, vec![2.into()], vec![3.into()], nest.body.clone());
            let once = Loop { count: nest.count.clone(), scratch: nest.scratch, ..once };
            vec![Vec::new(), vec![Statement::Loop(once)]]
        }
        _ => vec![Vec::new()],
    })
}

fn is_single_trip(nest: &Loop) -> bool {
    nest.upper[0] - nest.lower[0] == Affine::from(1)
}

fn plainer_declarations(original: &Program) -> Vec<Program> {
    let constant_sizes = original.style.constant_sizes;
    let mut cases = vec![original.edit(|program| program.style = Style { constant_sizes, ..Style::PLAIN })];
    cases.push(original.edit(|program| program.style.constant_sizes = [false; SIZES]));
    cases.push(original.edit(|program| program.style.entry = Entry::Straight));
    cases.push(original.edit(|program| program.style.in_struct = false));
    cases.push(original.edit(|program| program.style.idiomatic = false));
    let edit_arrays = |change: fn(&mut Array)| original.edit(|program| program.arrays.iter_mut().for_each(change));
    cases.push(edit_arrays(|array| array.transposed = false));
    cases.push(edit_arrays(|array| {
        if array.layout != Layout::Local {
            array.layout = Layout::Variable;
        }
    }));
    cases
}

fn plainer_statements(original: &Program) -> Vec<Program> {
    original.rewrite(|statement| match statement {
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

fn smaller_call(original: &Program) -> Vec<Program> {
    let &[call] = &original.calls[..] else { return Vec::new() };
    let mut calls =
        vec![Call { overlap: None, ..call }, Call { padding: 0, ..call }, Call { data: Data::Positive, ..call }];
    for at in (0..SIZES).filter(|&at| call.sizes[at] > 3) {
        let mut smaller = call;
        smaller.sizes[at] /= 2;
        calls.push(smaller);
    }
    calls.into_iter().map(|call| original.edit(|program| program.calls = vec![call])).collect()
}

pub fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|at| [&items[..at], &items[at + 1..]].concat())
}
