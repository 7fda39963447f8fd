//! The boxes, the pieces and the loops as text.

use std::fmt::{Display, Write};

use anyhow::Result;
use tessel_analysis::inner_box::Side;
use tessel_model::arith::{Cond, Int, Named, Var};
use tessel_model::isl;

use super::Answer;
use super::loops::{self, Dialect};

impl Answer {
    pub(super) fn show<T>(&self, value: &T) -> String
    where
        for<'a> Named<'a, T>: Display,
    {
        Named(value, &|var| self.name(var)).to_string()
    }
}

impl Dialect for Answer {
    fn start_and_test(&self, var: Var, lower: &Int, upper: &Int) -> String {
        format!("{name} = {}; {name} <= {}", self.show(lower), self.show(upper), name = self.name(var))
    }

    fn cond(&self, cond: &Cond) -> String {
        self.show(cond)
    }

    fn argument(&self, value: &Int) -> String {
        self.show(value)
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
    Ok(out + &loops::write(answer, answer, &answer.split.loops()?))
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
