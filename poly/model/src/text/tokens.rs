//! Text as a stream of tokens.

use std::fmt::{self, Display, Formatter};

use super::{Parsed, fail};
use crate::Location;

pub const KEYWORDS: [&str; 20] = [
    "scop",
    "params",
    "context",
    "input",
    "array",
    "rows",
    "temporary",
    "strides",
    "align",
    "for",
    "let",
    "where",
    "if",
    "ordered",
    "at",
    "origin",
    "and",
    "or",
    "true",
    "false",
];

/// Bounds the time, since names and shared values are looked up in lists.
const MAX_TOKENS: usize = 100_000;

/// The longer come first.
const SIGNS: [&str; 29] = [
    "<<", ">>", "<=", ">=", "==", "!=", "<", ">", "=", "+", "-", "*", "/", "%", "&", "|", "^", "!", "?", ":", ";", ",",
    "(", ")", "[", "]", "{", "}", "@",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Name(String),
    Number(String),
    /// A keyword or a sign.
    Fixed(&'static str),
    End,
}

impl Display for Token {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) => write!(out, "`{text}`"),
            Self::Fixed(text) => write!(out, "`{text}`"),
            Self::End => out.write_str("the end of the text"),
        }
    }
}

pub fn starts_name(letter: char) -> bool {
    letter.is_ascii_alphabetic() || "_$".contains(letter)
}

pub fn continues_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$.'".contains(letter)
}

pub struct Tokens {
    /// The next one is last; the first is `End`.
    pending: Vec<(Token, Location)>,
}

impl Tokens {
    pub fn new(text: &str) -> Parsed<Self> {
        let mut pending = Vec::new();
        let mut location = Location { line: 1, column: 1 };
        for (line, number) in text.lines().zip(1..) {
            let (mut rest, mut length) = (line, 0);
            location = Location { line: number, column: 1 };
            loop {
                let next = rest[length..].trim_start();
                location.column += rest[..rest.len() - next.len()].chars().count() as u32;
                rest = next;
                if rest.is_empty() || rest.starts_with('#') {
                    break;
                }
                if pending.len() == MAX_TOKENS {
                    return fail(location, format!("the text has more than {MAX_TOKENS} words and signs"));
                }
                let token;
                (token, length) = first_token(rest, location)?;
                pending.push((token, location));
            }
        }
        pending.push((Token::End, location));
        pending.reverse();
        Ok(Self { pending })
    }

    pub fn peek(&self) -> &Token {
        &self.pending[self.pending.len() - 1].0
    }

    pub fn location(&self) -> Location {
        self.pending[self.pending.len() - 1].1
    }

    pub fn advance(&mut self) {
        self.pending.truncate((self.pending.len() - 1).max(1));
    }

    /// Takes the next token if it is this keyword or sign.
    pub fn eat(&mut self, fixed: &'static str) -> bool {
        let found = *self.peek() == Token::Fixed(fixed);
        if found {
            self.advance();
        }
        found
    }

    /// As [`Self::eat`], for a word that is free to be a name elsewhere.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = matches!(self.peek(), Token::Name(name) if name == word);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, fixed: &'static str) -> Parsed<()> {
        if self.eat(fixed) { Ok(()) } else { self.expected(&format!("`{fixed}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        fail(self.location(), format!("expected {what}, found {}", self.peek()))
    }

    pub fn name(&mut self) -> Parsed<String> {
        let Token::Name(name) = self.peek().clone() else { return self.expected("a name") };
        self.advance();
        Ok(name)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let number = if let Token::Number(digits) = self.peek() { digits.parse().ok() } else { None };
        let Some(number) = number else { return self.expected("a whole number") };
        self.advance();
        Ok(number)
    }
}

/// The token at the start of `text`, and its length.
fn first_token(text: &str, location: Location) -> Parsed<(Token, usize)> {
    if let Some(quoted) = text.strip_prefix('`') {
        let Some(length) = quoted.find('`') else { return fail(location, "the quoted name has no end") };
        return Ok((Token::Name(quoted[..length].into()), length + 2));
    }
    let word = &text[..text.find(|letter| !continues_name(letter)).unwrap_or(text.len())];
    if word.starts_with(starts_name) {
        let keyword = KEYWORDS.into_iter().find(|keyword| *keyword == word);
        return Ok((keyword.map_or_else(|| Token::Name(word.into()), Token::Fixed), word.len()));
    }
    if word.starts_with(|letter: char| letter.is_ascii_digit()) {
        let mut length = word.len();
        if word.ends_with('e') && !word.starts_with("0x") && text[length..].starts_with(['-', '+']) {
            length += 1 + text[length + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        }
        return Ok((Token::Number(text[..length].into()), length));
    }
    match SIGNS.into_iter().find(|sign| text.starts_with(sign)) {
        Some(sign) => Ok((Token::Fixed(sign), sign.len())),
        None => fail(location, format!("`{}` has no meaning here", text.chars().take(1).collect::<String>())),
    }
}
