//! One line of a trace: tags and integers.

use std::fmt;

use crate::notation::{Number, Tag};

/// How a number was written. It affects printing only.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Radix {
    Decimal,
    Hexadecimal,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Field<'a, N> {
    Tag(&'a str),
    Number(N, Radix),
}

/// The fields of an entry but for the values of its numbers. Forms that differ only in radix are equal.
#[derive(Debug, Clone, Default, Eq)]
pub(crate) struct Form {
    /// Each field's tag, or nothing for a number, and then a NUL.
    pub(crate) text: String,
    /// A bit for each number that is hexadecimal.
    pub(crate) hexadecimal: u64,
}

impl Form {
    pub(crate) fn push_tag(&mut self, tag: &str) {
        debug_assert!(!tag.is_empty() && !tag.contains('\0'));
        self.text.push_str(tag);
        self.text.push('\0');
    }

    pub(crate) fn push_number(&mut self, index: usize, radix: Radix) {
        self.text.push('\0');
        if radix == Radix::Hexadecimal {
            self.hexadecimal |= 1u64.unbounded_shl(index as u32);
        }
    }

    pub(crate) fn fields<'a, N>(&'a self, numbers: &'a [N]) -> impl Iterator<Item = Field<'a, &'a N>> {
        let mut numbers = numbers.iter().zip(0..);
        self.text.split_terminator('\0').filter_map(move |tag| {
            if !tag.is_empty() {
                return Some(Field::Tag(tag));
            }
            let (number, index) = numbers.next()?;
            let hexadecimal = self.hexadecimal.unbounded_shr(index) & 1 == 1;
            Some(Field::Number(number, if hexadecimal { Radix::Hexadecimal } else { Radix::Decimal }))
        })
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// Build one with [`Entry::tag`] and [`Entry::number`], and reuse it with [`Entry::clear`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry {
    pub(crate) form: Form,
    pub(crate) numbers: Vec<i128>,
}

impl Entry {
    pub fn clear(&mut self) -> &mut Self {
        self.form.text.clear();
        self.form.hexadecimal = 0;
        self.numbers.clear();
        self
    }

    /// Appends a tag, which is not empty and holds no control character.
    pub fn tag(&mut self, tag: &str) -> &mut Self {
        self.form.push_tag(tag);
        self
    }

    pub fn number(&mut self, value: impl Into<i128>, radix: Radix) -> &mut Self {
        self.form.push_number(self.numbers.len(), radix);
        self.numbers.push(value.into());
        self
    }

    pub fn numbers(&self) -> &[i128] {
        &self.numbers
    }

    pub fn numbers_mut(&mut self) -> &mut [i128] {
        &mut self.numbers
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_, &i128>> {
        self.form.fields(&self.numbers)
    }
}

/// The fields with a space between them, as a reader takes them.
impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.fields().enumerate().try_for_each(|(index, field)| {
            out.write_str(if index == 0 { "" } else { " " })?;
            match field {
                Field::Tag(tag) => Tag(tag).fmt(out),
                Field::Number(&value, radix) => Number(value, radix).fmt(out),
            }
        })
    }
}
