//! Loops as indented text with the braces of C.

use tessel_analysis::inner_box::Side;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::isl::Ast;

use super::Answer;

/// How the expressions in them are written.
pub trait Dialect {
    /// The first two parts of a `for`.
    fn start_and_test(&self, var: Var, lower: &Int, upper: &Int) -> String;
    fn cond(&self, cond: &Cond) -> String;
    fn argument(&self, value: &Int) -> String;
}

pub fn write(answer: &Answer, dialect: &dyn Dialect, loops: &Ast) -> String {
    lines(answer, dialect, loops).iter().map(|line| format!("  {line}\n")).collect()
}

fn lines(answer: &Answer, dialect: &dyn Dialect, loops: &Ast) -> Vec<String> {
    let inside = |body: &Ast| lines(answer, dialect, body).iter().map(|line| format!("  {line}")).collect::<Vec<_>>();
    match loops {
        Ast::Block(parts) => parts.iter().flat_map(|part| lines(answer, dialect, part)).collect(),
        Ast::For { var, lower, upper, step, body } => {
            let advance =
                dialect.argument(&(*var).into()) + &if *step == 1 { "++".into() } else { format!(" += {step}") };
            let head = format!("for ({}; {advance}) {{", dialect.start_and_test(*var, lower, upper));
            [vec![head], inside(body), vec!["}".into()]].concat()
        }
        Ast::If { cond, then, otherwise } => {
            let mut otherwise = inside(otherwise);
            if !otherwise.is_empty() {
                otherwise.insert(0, "} else {".into());
            }
            [vec![format!("if ({}) {{", dialect.cond(cond))], inside(then), otherwise, vec!["}".into()]].concat()
        }
        Ast::Visit { index, counters } => {
            let counters: Vec<_> = counters.iter().map(|value| dialect.argument(value)).collect();
            let note = index.checked_sub(1).map(|index| format!("  // {}", answer.label(index, Side::Inside)));
            vec![format!("S({});{}", counters.join(", "), note.unwrap_or_default())]
        }
    }
}
