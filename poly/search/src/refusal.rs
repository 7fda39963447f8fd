//! Why a model gains nothing, in the user's names.

use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, Op, Operator, Result, Scop, Statement, StatementId, Storage, Type};

pub(crate) fn already_fast(model: &Model, statements: &[StatementId]) -> String {
    let hot = model.hottest(statements);
    match model.scop[hot].loops.last() {
        None => "it has no loop".into(),
        Some(&inner) if model.is_vectorized(hot) => {
            format!("loop {} already runs along memory, and LLVM vectorizes it", model.scop[inner].name)
        }
        Some(_) => "its loops are already in their best order".into(),
    }
}

pub(crate) fn no_better_order(model: &Model, dependences: &[Dependence], statements: &[StatementId]) -> Result<String> {
    let (scop, hot) = (model.scop, model.hottest(statements));
    if let Some(counter) = scop[hot].depth().checked_sub(1).filter(|_| !model.is_vectorized(hot)) {
        let row = Int::counter(counter);
        for each in dependences.iter().filter(|each| each.source == hot && each.sink == hot) {
            if let Some(accesses) = &each.accesses
                && each.greatest(&row, &row)? != Some(0)
            {
                return Ok(recurrence(scop, &scop[hot], counter, &accesses.0));
            }
        }
    }
    Ok(already_fast(model, statements))
}

/// A line is always the source's, and a name may not be: the model has several scalars for one variable.
fn recurrence(scop: &Scop, statement: &Statement, counter: usize, cell: &Access) -> String {
    let (name, array) = (&scop[statement.loops[counter]].name, &scop[cell.array]);
    let is_sum = !cell.subscripts.iter().any(|subscript| subscript.uses(Var::Counter(counter)))
        && statement.value.nodes().iter().all(|node| !node.reassoc)
        && matches!(array.element, Type::F32 | Type::F64)
        && adds_to_itself(statement);
    let cause = match cell.subscripts.is_empty() || array.storage == Storage::Temporary {
        _ if is_sum => "a floating-point sum rounds otherwise in any other".into(),
        true => "each iteration needs a value from the one before".into(),
        false if statement.location.line > 0 => format!("of what line {} writes", statement.location.line),
        false => format!("of {}", array.name),
    };
    let cure = if is_sum { "; keep several partial sums, or allow reassociation" } else { "" };
    format!("loop {name} must keep its order because {cause}, and no other loop can fill the wait{cure}")
}

fn adds_to_itself(statement: &Statement) -> bool {
    let (value, own) = (&statement.value, Op::Read(statement.write.clone()));
    let root = &value[value.root()];
    let terms = match &root.op {
        Op::Apply(Operator::FAdd) => &root.operands[..],
        Op::Intrinsic(name) if name == "llvm.fmuladd" => &root.operands[2..],
        _ => &[],
    };
    terms.iter().any(|&term| value[term].op == own)
}

pub(crate) fn might_lose(to_rare_branches: bool) -> String {
    match to_rare_branches {
        true => "the best would lose where the nest's branches skip most of its work".into(),
        false => "the best saves only memory traffic, and would lose where the data fit the caches".into(),
    }
}
