//! Reads the notation back, one outermost item at a time.

use std::io::Read;

use super::starts_polynomial;
use crate::read::{Cause, Error, Lines, check_tag, unquote};
use crate::{Field, Item, Loop, MAX_DEPTH, MAX_FIELDS, Monomial, Polynomial, Radix, Val};

/// A nest's lines are longer than its trace's.
const MAX_LINE: usize = 16 << 20;

pub struct Parser<R> {
    lines: Lines<R>,
    /// The line that has been read and not yet used.
    ahead: Option<Line>,
}

struct Line {
    indent: usize,
    text: String,
}

impl<R: Read> Parser<R> {
    pub fn new(input: R) -> Self {
        Self { lines: Lines::new(input, MAX_LINE), ahead: None }
    }

    fn peek_indent(&mut self) -> Result<Option<usize>, Error> {
        while self.ahead.is_none() {
            let Some(bytes) = self.lines.next()? else { return Ok(None) };
            let text = bytes.trim_ascii_start();
            if !text.is_empty() && !text.starts_with(b"#") {
                let indent = bytes.len() - text.len();
                let text = String::from_utf8(text.to_vec()).map_err(|_| self.lines.error(Cause::NotText))?;
                self.ahead = Some(Line { indent, text });
            }
        }
        Ok(self.ahead.as_ref().map(|line| line.indent))
    }

    fn item(&mut self, depth: usize) -> Result<Option<Item>, Error> {
        self.peek_indent()?;
        let Some(Line { indent, text }) = self.ahead.take() else { return Ok(None) };
        let mut scanner = Scanner { rest: &text, depth };
        if scanner.eat("val ") {
            return scanner.val().map(|val| Some(Item::Val(val))).map_err(|cause| self.lines.error(cause));
        }
        let bound = scanner.loop_header().map_err(|cause| self.lines.error(cause))?;
        let no_body = self.lines.error(syntax("the loop has no indented body"));
        let inner = self.peek_indent()?.filter(|&inner| inner > indent).ok_or(no_body)?;
        let mut body = Vec::new();
        while let Some(next) = self.peek_indent()?.filter(|&next| next > indent) {
            if next != inner {
                return Err(self.lines.error(syntax("the indent matches no enclosing loop")));
            }
            body.extend(self.item(depth + 1)?);
        }
        Ok(Some(Item::Loop(Loop { bound, body: body.into() })))
    }
}

impl<R: Read> Iterator for Parser<R> {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.item(0).transpose()
    }
}

fn syntax(message: impl Into<String>) -> Cause {
    Cause::Syntax(message.into())
}

struct Scanner<'a> {
    rest: &'a str,
    /// The number of counters in scope.
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> Cause {
        syntax(format!("expected {what} before `{}`", self.rest.trim().chars().take(20).collect::<String>()))
    }

    fn end(&mut self) -> Result<(), Cause> {
        if self.rest.trim().is_empty() || self.eat("#") { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    fn loop_header(&mut self) -> Result<Polynomial, Cause> {
        if !self.eat("for ") {
            return Err(self.expected("`for` or `val`"));
        }
        if self.depth == MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        if ![&format!("i{}", self.depth), "=", "0", "to"].iter().all(|token| self.eat(token)) {
            return Err(syntax(format!("a loop at this depth starts with `for i{} = 0 to`", self.depth)));
        }
        let (bound, _) = self.polynomial()?;
        self.end().map(|()| bound)
    }

    fn val(&mut self) -> Result<Val, Cause> {
        let mut fields = Vec::new();
        while fields.is_empty() || self.eat(",") {
            self.rest = self.rest.trim_start();
            fields.push(if starts_polynomial(self.rest) { Ok(self.polynomial()?) } else { Err(self.tag()?) });
        }
        self.end()?;
        if fields.len() > MAX_FIELDS {
            return Err(Cause::TooManyFields);
        }
        Ok(Val::new(fields.iter().map(|field| match field {
            Ok((polynomial, radix)) => Field::Number(polynomial.clone(), *radix),
            Err(tag) => Field::Tag(tag),
        })))
    }

    fn tag(&mut self) -> Result<String, Cause> {
        let tag = if self.rest.starts_with('"') {
            let (tag, length) = unquote(self.rest.as_bytes())?;
            self.rest = &self.rest[length..];
            tag
        } else {
            self.take_while(|c| !c.is_whitespace() && c != ',').into()
        };
        check_tag(&tag).map(str::to_owned)
    }

    fn polynomial(&mut self) -> Result<(Polynomial, Radix), Cause> {
        let (mut terms, mut radix) = (Vec::new(), Radix::Decimal);
        loop {
            let negative = self.eat("-");
            if !negative && !self.eat("+") && !terms.is_empty() {
                return Ok((Polynomial::sum(terms)?, radix));
            }
            terms.push(self.term(negative, &mut radix)?);
        }
    }

    fn term(&mut self, negative: bool, radix: &mut Radix) -> Result<(Monomial, i128), Cause> {
        let (mut powers, mut coefficient) = ([0; MAX_DEPTH], if negative { -1i128 } else { 1 });
        loop {
            if self.eat("i") {
                self.power(&mut powers)?;
            } else if self.eat("0x") {
                *radix = Radix::Hexadecimal;
                coefficient = coefficient.checked_mul(self.integer(16)?).ok_or(crate::Overflow)?;
            } else {
                coefficient = coefficient.checked_mul(self.integer(10)?).ok_or(crate::Overflow)?;
            }
            if !self.eat("*") {
                return Ok((Monomial::new(&powers).ok_or(Cause::DegreeTooHigh)?, coefficient));
            }
        }
    }

    fn power(&mut self, powers: &mut [usize]) -> Result<(), Cause> {
        let counter = self.integer(10)?;
        let power = if self.eat("~") { self.integer(10)? } else { 1 };
        match usize::try_from(counter).ok().and_then(|index| powers[..self.depth].get_mut(index)) {
            None => Err(Cause::UnknownCounter(counter)),
            Some(1..) => Err(syntax(format!("i{counter} occurs twice in a term; use a binomial power, i{counter}~2"))),
            Some(slot) => usize::try_from(power).map(|power| *slot = power).map_err(|_| Cause::DegreeTooHigh),
        }
    }

    fn integer(&mut self, radix: u32) -> Result<i128, Cause> {
        match self.take_while(|c| c.is_digit(radix)) {
            "" => Err(self.expected("a number")),
            digits => i128::from_str_radix(digits, radix).map_err(|_| crate::Overflow.into()),
        }
    }
}
