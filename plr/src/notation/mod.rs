//! The paper's notation for nests: one item a line, and two spaces of indent a level.
//!
//! ```text
//! for i0 = 0 to 10
//!   val S1 , 0x1000 + 3*i0 + 5*i0~2
//! ```

mod parse;

use std::fmt::{self, Display, Formatter};

pub use parse::Parser;

use crate::read::looks_like_address;
use crate::{Field, Item, Polynomial, Radix};

/// Ends with a line break.
impl Display for Item {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_item(out, self, 0)
    }
}

impl Display for Polynomial {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_polynomial(out, self, Radix::Decimal)
    }
}

fn write_item(out: &mut Formatter, item: &Item, depth: usize) -> fmt::Result {
    write!(out, "{:1$}", "", 2 * depth)?;
    match item {
        Item::Loop(nest) => {
            writeln!(out, "for i{depth} = 0 to {}", nest.bound)?;
            nest.body.iter().try_for_each(|item| write_item(out, item, depth + 1))
        }
        Item::Val(val) => {
            out.write_str("val")?;
            for (index, field) in val.fields().enumerate() {
                out.write_str(if index == 0 { " " } else { " , " })?;
                match field {
                    Field::Tag(tag) => Tag(tag).fmt(out)?,
                    Field::Number(polynomial, radix) => write_polynomial(out, polynomial, radix)?,
                }
            }
            writeln!(out)
        }
    }
}

/// Only the constant takes the radix: it is the base address, and the other coefficients are strides.
fn write_polynomial(out: &mut Formatter, polynomial: &Polynomial, radix: Radix) -> fmt::Result {
    let mut first = polynomial.constant() == 0 && polynomial.depth() > 0 && radix == Radix::Decimal;
    if !first {
        Number(polynomial.constant(), radix).fmt(out)?;
    }
    for (monomial, coefficient) in polynomial.terms().skip(1) {
        if std::mem::take(&mut first) {
            write!(out, "{coefficient}")?;
        } else {
            write!(out, " {} {}", if coefficient < 0 { '-' } else { '+' }, coefficient.unsigned_abs())?;
        }
        for (depth, power) in monomial.powers().enumerate() {
            match power {
                0 => {}
                1 => write!(out, "*i{depth}")?,
                _ => write!(out, "*i{depth}~{power}")?,
            }
        }
    }
    Ok(())
}

pub(crate) struct Number(pub i128, pub Radix);

impl Display for Number {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.1 {
            Radix::Decimal => self.0.fmt(out),
            Radix::Hexadecimal => write!(out, "{}{:#x}", if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs()),
        }
    }
}

/// A tag, in quotes where it could be read as something else.
pub(crate) struct Tag<'a>(pub &'a str);

impl Display for Tag<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let is_like_number = starts_polynomial(self.0) || looks_like_address(self.0.as_bytes());
        if is_like_number || self.0.contains(|c: char| c.is_whitespace() || ",;#\"".contains(c)) {
            write!(out, "\"{}\"", self.0.replace('"', "\"\""))
        } else {
            out.write_str(self.0)
        }
    }
}

fn starts_polynomial(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text).trim_start();
    text.strip_prefix('i').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}
