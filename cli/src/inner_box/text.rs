//! The boxes, the pieces and the loops as text.

use std::fmt::{Display, Write};

use anyhow::Result;
use tessel_analysis::inner_box::Side;
use tessel_model::arith::{Cond, Named};
use tessel_model::isl::{self, Ast};

use super::Answer;

impl Answer {
    pub(super) fn show<T>(&self, value: &T) -> String
    where
        for<'a> Named<'a, T>: Display,
    {
        Named(value, &|var| self.name(var)).to_string()
    }
}

pub fn report(answer: &Answer) -> Result<String> {
    let mut out = String::new();
    write_boxes(&mut out, answer)?;
    writeln!(out, "\npieces:")?;
    for (index, side, points) in answer.split.pieces() {
        let points = if side == Side::Inside { points } else { isl::simplify(&points)? };
        let text = if points == Cond::FALSE { "empty".into() } else { answer.show(&points) };
        writeln!(out, "  {}: {text}", answer.label(index, side))?;
    }
    writeln!(out, "\nloops:")?;
    for (local, value) in answer.split.definitions() {
        writeln!(out, "  {} = {};", answer.name(local), answer.show(&value))?;
    }
    write_loops(&mut out, answer, &answer.split.loops()?, 1)?;
    Ok(out)
}

fn write_boxes(out: &mut String, answer: &Answer) -> Result<()> {
    for (index, inner) in answer.split.boxes.iter().enumerate() {
        let when =
            if inner.when == Cond::TRUE { String::new() } else { format!(", where {}", answer.show(&inner.when)) };
        writeln!(out, "{}{when}:", answer.label(index, Side::Inside))?;
        for ((counter, lower), upper) in answer.set.counters.iter().zip(&inner.lower).zip(&inner.upper) {
            writeln!(out, "  {} <= {counter} <= {}", answer.show(lower), answer.show(upper))?;
        }
    }
    Ok(())
}

fn write_loops(out: &mut String, answer: &Answer, loops: &Ast, depth: usize) -> Result<()> {
    let indent = "  ".repeat(depth);
    match loops {
        Ast::Block(parts) => parts.iter().try_for_each(|part| write_loops(out, answer, part, depth))?,
        Ast::For { var, lower, upper, step, body } => {
            let (name, lower, upper) = (answer.name(*var), answer.show(lower), answer.show(upper));
            let advance = if *step == 1 { "++".into() } else { format!(" += {step}") };
            writeln!(out, "{indent}for ({name} = {lower}; {name} <= {upper}; {name}{advance}) {{")?;
            write_loops(out, answer, body, depth + 1)?;
            writeln!(out, "{indent}}}")?;
        }
        Ast::If { cond, then, otherwise } => {
            writeln!(out, "{indent}if ({}) {{", answer.show(cond))?;
            write_loops(out, answer, then, depth + 1)?;
            if **otherwise != Ast::Block(Vec::new()) {
                writeln!(out, "{indent}}} else {{")?;
                write_loops(out, answer, otherwise, depth + 1)?;
            }
            writeln!(out, "{indent}}}")?;
        }
        Ast::Visit { index, counters } => {
            let counters: Vec<_> = counters.iter().map(|value| answer.show(value)).collect();
            let note = index.checked_sub(1).map(|index| format!("  // {}", answer.label(index, Side::Inside)));
            writeln!(out, "{indent}S({});{}", counters.join(", "), note.unwrap_or_default())?;
        }
    }
    Ok(())
}
