//! Why a model gains nothing, in the user's names.

use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_model::arith::Int;
use tessel_model::{Result, StatementId};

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
                return Ok(format!(
                    "loop {} must keep its order because of {}, and no other loop can fill the wait",
                    scop[scop[hot].loops[counter]].name, scop[accesses.0.array].name
                ));
            }
        }
    }
    Ok(already_fast(model, statements))
}

pub(crate) fn might_lose(to_rare_branches: bool) -> String {
    match to_rare_branches {
        true => "the best would lose where the nest's branches skip most of its work".into(),
        false => "the best saves only memory traffic, and would lose where the data fit the caches".into(),
    }
}
