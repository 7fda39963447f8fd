//! What became of some steps, for a warning and for a tool that searches through schedules.

use inkwell::values::FunctionValue;
use serde_json::{Map, Value, json};
use tessel_llvm::ir;
use tessel_model::Scop;
use tessel_model::text::identifiers::statement_name;
use tessel_search::recipe::{Broken, End, Refusal, Step};

pub struct Verdict {
    function: String,
    /// That of the SCoP's first loop, or 0.
    line: u32,
    /// The lines of the steps in the schedule.
    steps: Vec<u32>,
    /// The expected gain of the whole SCoP.
    outcome: Result<f64, Refusal>,
    /// The order passed the check, even if something else kept it from being applied.
    is_legal: bool,
}

impl Verdict {
    pub fn of(function: FunctionValue, scop: &Scop, steps: &[&Step], outcome: Result<f64, Refusal>) -> Self {
        let first_loop = scop.statements.iter().find_map(|statement| statement.loops.first());
        Self {
            function: ir::demangle(&function.get_name().to_string_lossy()),
            line: first_loop.map_or(0, |&id| scop[id].location.line),
            steps: steps.iter().map(|step| step.line).collect(),
            is_legal: outcome.is_ok(),
            outcome,
        }
    }

    /// For a step that came to no SCoP.
    pub fn unapplied(function: &str, line: u32, message: String) -> Self {
        let refusal = Refusal::at_line(line, message);
        Self { function: function.into(), line: 0, steps: vec![line], outcome: Err(refusal), is_legal: false }
    }

    /// The same, unless a later phase has failed.
    pub fn unless(self, failure: Option<String>) -> Self {
        Self { outcome: self.outcome.and_then(|gain| failure.map(Refusal::general).map_or(Ok(gain), Err)), ..self }
    }

    pub fn warning(&self) -> Option<String> {
        let message = &self.outcome.as_ref().err()?.message;
        Some(if self.function.is_empty() { message.clone() } else { format!("in '{}': {message}", self.function) })
    }

    pub fn to_json(&self) -> Value {
        let refusal = self.outcome.as_ref().err();
        json!({
            "function": self.function,
            "line": self.line,
            "steps": self.steps,
            "legal": self.is_legal,
            "applied": refusal.is_none(),
            "gain": self.outcome.as_ref().ok(),
            "reason": refusal.map(|refusal| &refusal.message),
            "step": refusal.and_then(|refusal| refusal.line),
            "dependence": refusal.and_then(|refusal| refusal.broken.as_deref()).map(dependence),
        })
    }
}

fn dependence(Broken { kind, source, sink, sizes, rule }: &Broken) -> Value {
    let values =
        |pairs: &[(String, i64)]| pairs.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>();
    let end = |End { statement, access, line, iteration, .. }: &End| json!({ "statement": statement_name(*statement), "access": access, "line": line, "iteration": values(iteration) });
    json!({ "kind": kind, "source": end(source), "sink": end(sink), "sizes": values(sizes), "rule": rule })
}
