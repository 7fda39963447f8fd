//! Loop nests. An item numbers its counters from its own outermost loop, so one that stands alone has a
//! constant bound or constant values.

use std::rc::Rc;

use crate::cursor::Cursor;
use crate::entry::Form;
use crate::{Entry, Field, Overflow, Polynomial};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    Val(Val),
    Loop(Loop),
}

/// An entry whose numbers are polynomials in the enclosing counters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Val {
    pub(crate) form: Rc<Form>,
    pub(crate) numbers: Vec<Polynomial>,
}

/// Counts from 0 up to the bound, which is excluded. With a bound below 1 it runs no iteration.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loop {
    pub bound: Polynomial,
    pub body: Rc<[Item]>,
}

impl Item {
    /// Calls `visit` on each entry that an item that stands alone produces, in order.
    pub fn expand<E: From<Overflow>>(&self, mut visit: impl FnMut(&Entry) -> Result<(), E>) -> Result<(), E> {
        let (body, count) = match self {
            Self::Val(_) => (std::slice::from_ref(self), 1),
            Self::Loop(Loop { bound, body }) => (&body[..], bound.constant()),
        };
        let (mut cursor, mut entry) = (Cursor::new(body), Entry::default());
        for iteration in 0..count {
            if iteration > 0 {
                cursor.next_iteration()?;
            }
            cursor.settle()?;
            while cursor.read(&mut entry) {
                visit(&entry)?;
                cursor.advance()?;
            }
        }
        Ok(())
    }

    /// The number of loops around its deepest entry.
    pub fn depth(&self) -> usize {
        match self {
            Self::Val(_) => 0,
            Self::Loop(nest) => 1 + nest.body.iter().map(Self::depth).max().unwrap_or(0),
        }
    }

    pub fn is_affine(&self) -> bool {
        let mut affine = true;
        self.visit(&mut |polynomial| affine &= polynomial.is_affine());
        affine
    }

    /// The size of its description: items and coefficients.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Val(val) => 1 + val.numbers.iter().flat_map(Polynomial::terms).count(),
            Self::Loop(nest) => nest.bound.terms().count() + nest.body.iter().map(Self::weight).sum::<usize>(),
        }
    }

    pub(crate) fn visit(&self, visit: &mut impl FnMut(&Polynomial)) {
        match self {
            Self::Val(val) => val.numbers.iter().for_each(visit),
            Self::Loop(nest) => {
                visit(&nest.bound);
                nest.body.iter().for_each(|item| item.visit(visit));
            }
        }
    }

    fn map(&self, change: &impl Fn(&Polynomial) -> Result<Polynomial, Overflow>) -> Result<Self, Overflow> {
        Ok(match self {
            Self::Val(Val { form, numbers }) => {
                Self::Val(Val { form: form.clone(), numbers: numbers.iter().map(change).collect::<Result<_, _>>()? })
            }
            Self::Loop(Loop { bound, body }) => Self::Loop(Loop {
                bound: change(bound)?,
                body: body.iter().map(|item| item.map(change)).collect::<Result<_, _>>()?,
            }),
        })
    }
}

/// One iteration of a loop's body, as items that stand alone.
pub(crate) fn iteration(body: &[Item], counter: i128) -> Result<Vec<Item>, Overflow> {
    body.iter().map(|item| item.map(&|polynomial| polynomial.at(counter))).collect()
}

/// The body whose iteration 0 is this one's iteration `offset`.
pub(crate) fn shifted(body: &[Item], offset: i128) -> Result<Vec<Item>, Overflow> {
    body.iter().map(|item| item.map(&|polynomial| polynomial.shifted(offset))).collect()
}

impl Val {
    /// Tags are as for [`Entry::tag`].
    pub fn new<'a>(fields: impl IntoIterator<Item = Field<'a, Polynomial>>) -> Self {
        let (mut form, mut numbers) = (Form::default(), Vec::new());
        for field in fields {
            match field {
                Field::Tag(tag) => form.push_tag(tag),
                Field::Number(number, radix) => {
                    form.push_number(numbers.len(), radix);
                    numbers.push(number);
                }
            }
        }
        Self { form: form.into(), numbers }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_, &Polynomial>> {
        self.form.fields(&self.numbers)
    }
}

impl From<&Entry> for Item {
    fn from(entry: &Entry) -> Self {
        let numbers = entry.numbers.iter().map(|&number| number.into()).collect();
        Self::Val(Val { form: entry.form.clone().into(), numbers })
    }
}
