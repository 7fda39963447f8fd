//! Nests as JSON: `{"format": "tessel-plr", "version": 1, "header": .., "items": [..]}`.

use std::io::{self, Write};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::read::{Cause, check_tag};
use crate::{Field, Item, Loop, MAX_DEPTH, MAX_FIELDS, Monomial, Polynomial, Radix, Val};

const FORMAT: &str = "tessel-plr";
const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a nest in JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("this is version {1} of the format `{0}`, and only version {VERSION} of `{FORMAT}` can be read")]
    Version(String, u32),
    #[error("item {0}: {1}")]
    Item(usize, Cause),
}

/// Writes items as they come, one a line.
pub struct Writer<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Writer<W> {
    /// `header` is the trace's header row.
    pub fn new(mut out: W, header: Option<&str>) -> io::Result<Self> {
        let header = serde_json::to_string(&header)?;
        write!(out, r#"{{"format":"{FORMAT}","version":{VERSION},"header":{header},"items":["#)?;
        Ok(Self { out, separator: "\n" })
    }

    pub fn write(&mut self, item: &Item) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &StoredItem::of(item))?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")
    }
}

pub fn parse(text: &[u8]) -> Result<Vec<Item>, Error> {
    // The version comes first, since the items of another version need not parse.
    let Document::<IgnoredAny> { format, version, .. } = serde_json::from_slice(text)?;
    if (format.as_str(), version) != (FORMAT, VERSION) {
        return Err(Error::Version(format, version));
    }
    let Document::<Vec<StoredItem>> { items, .. } = serde_json::from_slice(text)?;
    items.iter().zip(1..).map(|(item, number)| item.load(0).map_err(|cause| Error::Item(number, cause))).collect()
}

#[derive(Deserialize)]
struct Document<Items> {
    format: String,
    version: u32,
    items: Items,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredItem {
    For { bound: Vec<Term>, body: Vec<StoredItem> },
    Val(Vec<StoredField>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredField {
    Tag(String),
    Dec(Vec<Term>),
    Hex(Vec<Term>),
}

#[derive(Serialize, Deserialize)]
struct Term {
    coefficient: i128,
    /// The binomial powers of `i0`, `i1`, ..
    powers: Vec<usize>,
}

impl StoredItem {
    fn of(item: &Item) -> Self {
        match item {
            Item::Loop(nest) => Self::For { bound: store(&nest.bound), body: nest.body.iter().map(Self::of).collect() },
            Item::Val(val) => Self::Val(val.fields().map(StoredField::of).collect()),
        }
    }

    fn load(&self, depth: usize) -> Result<Item, Cause> {
        match self {
            Self::For { .. } if depth == MAX_DEPTH => Err(Cause::TooDeep),
            Self::For { bound, body } => Ok(Item::Loop(Loop {
                bound: load(bound, depth)?,
                body: body.iter().map(|item| item.load(depth + 1)).collect::<Result<_, _>>()?,
            })),
            Self::Val(fields) if fields.is_empty() => Err(Cause::EmptyField),
            Self::Val(fields) if fields.len() > MAX_FIELDS => Err(Cause::TooManyFields),
            Self::Val(fields) => {
                let fields: Result<Vec<_>, _> = fields.iter().map(|field| field.load(depth)).collect();
                Ok(Item::Val(Val::new(fields?)))
            }
        }
    }
}

impl StoredField {
    fn of(field: Field<&Polynomial>) -> Self {
        match field {
            Field::Tag(tag) => Self::Tag(tag.into()),
            Field::Number(polynomial, Radix::Decimal) => Self::Dec(store(polynomial)),
            Field::Number(polynomial, Radix::Hexadecimal) => Self::Hex(store(polynomial)),
        }
    }

    fn load(&self, depth: usize) -> Result<Field<'_, Polynomial>, Cause> {
        Ok(match self {
            Self::Tag(tag) => Field::Tag(check_tag(tag.as_bytes())?),
            Self::Dec(terms) => Field::Number(load(terms, depth)?, Radix::Decimal),
            Self::Hex(terms) => Field::Number(load(terms, depth)?, Radix::Hexadecimal),
        })
    }
}

fn store(polynomial: &Polynomial) -> Vec<Term> {
    let terms = polynomial.terms().filter(|&(_, coefficient)| coefficient != 0);
    terms.map(|(monomial, coefficient)| Term { coefficient, powers: monomial.powers().collect() }).collect()
}

fn load(terms: &[Term], depth: usize) -> Result<Polynomial, Cause> {
    let terms = terms.iter().map(|Term { coefficient, powers }| {
        if powers.len() > depth {
            return Err(Cause::UnknownCounter(powers.len() as i128 - 1));
        }
        Ok((Monomial::new(powers).ok_or(Cause::DegreeTooHigh)?, *coefficient))
    });
    Ok(Polynomial::sum(terms.collect::<Result<_, _>>()?)?)
}
