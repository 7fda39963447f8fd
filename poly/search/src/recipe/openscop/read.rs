//! The text of one SCoP in OpenScop: its parameters, and each statement's domain, scattering and write.

use super::{Matrix, OpenScop, Statement};

const MAX_STATEMENTS: usize = 1000;
/// The most dimensions of each kind in a relation, the most constraints in it, and the most parts of a union.
const MAX_DIMENSIONS: usize = 64;
const MAX_CONSTRAINTS: usize = 256;
const MAX_PARTS: usize = 16;
/// No coefficient is larger, so that a few can be multiplied.
const LARGEST: i64 = 1 << 31;

pub const START: &str = "<OpenScop>";
pub const END: &str = "</OpenScop>";

/// An offset into the text, and what is wrong there.
type Read<T> = Result<T, (usize, String)>;

/// `text` lies between [`START`] and [`END`], and has no comments.
pub fn read(text: &str) -> Read<OpenScop> {
    let mut words = Words { text, at: 0 };
    words.next("the language")?;
    let (_, context) = words.relation(&["CONTEXT"])?;
    let count = context[0].params;
    let mut params = Vec::new();
    if words.count(1, "lists of parameters")? == 1 {
        words.expect("<strings>")?;
        params.extend(words.until("</strings>")?.split_whitespace().map(String::from));
    }
    params.resize(count, String::new());
    let statements = (0..words.count(MAX_STATEMENTS, "statements")?).map(|_| words.statement(count));
    Ok(OpenScop { params, statements: statements.collect::<Read<_>>()? })
}

struct Words<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Words<'a> {
    fn statement(&mut self, params: usize) -> Read<Statement> {
        let start = self.skip_blanks();
        let (mut domain, mut scattering, mut write) = (None, None, None);
        for _ in 0..self.count(MAX_CONSTRAINTS, "relations")? {
            let offset = self.skip_blanks();
            let (kind, parts) = self.relation(&["DOMAIN", "SCATTERING", "READ", "WRITE", "MAY_WRITE"])?;
            if parts[0].params != params {
                return Err((
                    offset,
                    format!("the relation has {} parameters, and the context {params}", parts[0].params),
                ));
            }
            match kind {
                "DOMAIN" => domain = Some(parts),
                "SCATTERING" => scattering = Some(parts),
                "READ" => {}
                _ => write = write.or(parts.into_iter().next()),
            }
        }
        for _ in 0..self.count(MAX_PARTS, "extensions")? {
            let offset = self.skip_blanks();
            let Some(name) = self.next("an extension")?.strip_prefix('<').filter(|name| name.ends_with('>')) else {
                return Err((offset, "expected an extension, such as `<body>`".into()));
            };
            self.until(&format!("</{name}"))?;
        }
        let (Some(domain), Some(scattering)) = (domain, scattering) else {
            return Err((start, "the statement lacks its DOMAIN or its SCATTERING".into()));
        };
        if domain[0].inputs != 0 || scattering.iter().take(1).chain(&write).any(|part| part.inputs != domain[0].outputs)
        {
            return Err((start, "the statement's relations differ in their numbers of iterators".into()));
        }
        Ok(Statement { domain, scattering, write })
    }

    /// Its kind, and the parts of its union. There is at least one, and all have the same dimensions.
    fn relation(&mut self, kinds: &[&str]) -> Read<(&'a str, Vec<Matrix>)> {
        let (offset, kind) = (self.skip_blanks(), self.next("a relation")?);
        if !kinds.contains(&kind) {
            return Err((offset, format!("expected {}, not `{}`", kinds.join(" or "), excerpt(kind))));
        }
        // The number of parts stands on a line of its own, and may be left out.
        self.skip_blanks();
        let is_union = self.text[self.at..].lines().next().is_some_and(|line| line.split_whitespace().nth(1).is_none());
        let count = if is_union { self.count(MAX_PARTS, "parts of a union")? } else { 1 };
        let parts = (0..count).map(|_| self.matrix()).collect::<Read<Vec<_>>>()?;
        let shape = |part: &Matrix| (part.outputs, part.inputs, part.params);
        if parts.is_empty() || parts.iter().any(|part| shape(part) != shape(&parts[0])) {
            return Err((offset, "a union needs one or more parts with the same dimensions".into()));
        }
        Ok((kind, parts))
    }

    fn matrix(&mut self) -> Read<Matrix> {
        let offset = self.skip_blanks();
        let (rows, columns) =
            (self.count(MAX_CONSTRAINTS, "constraints")?, self.count(4 * MAX_DIMENSIONS + 2, "columns")?);
        let mut dimensions = || self.count(MAX_DIMENSIONS, "dimensions");
        let (outputs, inputs, locals, params) = (dimensions()?, dimensions()?, dimensions()?, dimensions()?);
        if columns != outputs + inputs + locals + params + 2 {
            return Err((offset, format!("{columns} columns do not fit these numbers of dimensions")));
        }
        let mut row = |_| {
            let is_equality = self.number(0, 1, "0 for an equality or 1 for an inequality")? == 0;
            let factors = (1..columns).map(|_| self.number(-LARGEST, LARGEST, "a coefficient of at most 2^31"));
            Ok((is_equality, factors.collect::<Read<_>>()?))
        };
        Ok(Matrix { outputs, inputs, locals, params, rows: (0..rows).map(&mut row).collect::<Read<_>>()? })
    }

    fn count(&mut self, most: usize, what: &str) -> Read<usize> {
        Ok(self.number(0, most as i64, &format!("the number of {what}, up to the limit of {most}"))? as usize)
    }

    fn number(&mut self, least: i64, most: i64, what: &str) -> Read<i64> {
        let (offset, word) = (self.skip_blanks(), self.next(what)?);
        let number = word.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| (offset, format!("expected {what}, not `{}`", excerpt(word))))
    }

    fn expect(&mut self, wanted: &str) -> Read<()> {
        let offset = self.skip_blanks();
        if self.next(wanted)? == wanted { Ok(()) } else { Err((offset, format!("expected `{wanted}`"))) }
    }

    /// The text before `end`, which is passed too.
    fn until(&mut self, end: &str) -> Read<&'a str> {
        let missing = || (self.at, format!("`{}` is missing", excerpt(end)));
        let (before, _) = self.text[self.at..].split_once(end).ok_or_else(missing)?;
        self.at += before.len() + end.len();
        Ok(before)
    }

    fn next(&mut self, what: &str) -> Read<&'a str> {
        let offset = self.skip_blanks();
        let word = self.text[offset..].split_whitespace().next();
        let word = word.ok_or_else(|| (offset, format!("the OpenScop ends where {what} should be")))?;
        self.at += word.len();
        Ok(word)
    }

    /// Gives the offset of the next word.
    fn skip_blanks(&mut self) -> usize {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        self.at
    }
}

pub fn excerpt(word: &str) -> String {
    const LONGEST: usize = 60;
    word.chars().take(LONGEST).chain(word.chars().nth(LONGEST).map(|_| '…')).collect()
}
