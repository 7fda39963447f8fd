//! Splits a line into tags and numbers.
//!
//! A field that starts like a number must be one, so that `1.5` or `7ffe` is never silently taken for a tag.

use super::{Cause, excerpt};
use crate::{Entry, MAX_FIELDS, Radix};

/// Text that was copied from a web page has it in place of a space.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// Appends the line's fields to `entry`. Separators at either end of the line do not count.
pub(super) fn parse(line: &[u8], radix: Radix, entry: &mut Entry) -> Result<(), Cause> {
    let (mut rest, mut fields, mut delimiters) = (line, 0, 0);
    while let [first, after @ ..] = rest {
        match first {
            b' ' | b'\t' => rest = after,
            b',' | b';' => (rest, delimiters) = (after, delimiters + 1),
            b'#' => break,
            0xc2 if rest.starts_with(NO_BREAK_SPACE) => rest = &rest[NO_BREAK_SPACE.len()..],
            _ if fields > 0 && delimiters > 1 => return Err(Cause::EmptyField),
            _ if fields == MAX_FIELDS => return Err(Cause::TooManyFields),
            _ => (rest, fields, delimiters) = (field(rest, radix, entry)?, fields + 1, 0),
        }
    }
    Ok(())
}

/// Appends the field at the start of `text`, and gives what follows it.
fn field<'a>(text: &'a [u8], radix: Radix, entry: &mut Entry) -> Result<&'a [u8], Cause> {
    if let Some((value, radix, rest)) = integer(text, radix) {
        let rest = if ends_number(rest) { rest } else { without_suffix(rest) };
        if ends_number(rest) {
            entry.number(value, radix);
            return Ok(rest);
        }
    }
    if text[0] == b'"' {
        let (word, length) = unquote(text)?;
        match integer(word.trim_ascii(), radix) {
            Some((value, radix, [])) => drop(entry.number(value, radix)),
            _ => push_tag(word.trim_ascii(), radix, entry)?,
        }
        return Ok(&text[length..]);
    }
    let (word, rest) = text.split_at((0..text.len()).find(|&index| ends_word(&text[index..])).unwrap_or(text.len()));
    if radix == Radix::Decimal && looks_like_address(word) {
        return Err(Cause::BareHexadecimal(excerpt(word)));
    }
    push_tag(word, radix, entry).map(|()| rest)
}

/// `bffd0008`, but neither `S1` nor `facade`. In quotes it is a tag.
pub(crate) fn looks_like_address(word: &[u8]) -> bool {
    const SHORTEST: usize = 6;
    let word = word.strip_suffix(b":").unwrap_or(word);
    word.len() >= SHORTEST
        && word[0].is_ascii_alphabetic()
        && word.iter().all(u8::is_ascii_hexdigit)
        && word.iter().any(u8::is_ascii_digit)
}

/// The number of columns in a row that commas, semicolons or tabs divide.
pub(super) fn columns(line: &[u8]) -> usize {
    let outside_quotes = line.trim_ascii().split(|&byte| byte == b'"').step_by(2).flatten();
    1 + outside_quotes.filter(|byte| b",;\t".contains(byte)).count()
}

/// Pin's tools put a colon after the instruction's address, and data frames write whole numbers as `7.0`.
/// `7.000` stays an error, since it may mean seven thousand.
fn without_suffix(rest: &[u8]) -> &[u8] {
    rest.strip_prefix(b":").or(rest.strip_prefix(b".0")).unwrap_or(rest)
}

fn ends_word(rest: &[u8]) -> bool {
    matches!(rest, [] | [b' ' | b'\t' | b',' | b';', ..]) || rest.starts_with(NO_BREAK_SPACE)
}

fn ends_number(rest: &[u8]) -> bool {
    ends_word(rest) || rest[0] == b'#'
}

fn push_tag(word: &[u8], radix: Radix, entry: &mut Entry) -> Result<(), Cause> {
    let tag = check_tag(word)?;
    if word[0].is_ascii_alphabetic() {
        entry.tag(tag);
        return Ok(());
    }
    let unsigned = tag.strip_prefix(['+', '-', '−', '–']).unwrap_or(tag);
    if !unsigned.trim_start_matches(['.', '(', '\'']).starts_with(char::is_numeric) {
        entry.tag(tag);
        return Ok(());
    }
    let (digits, base) = match unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (unsigned, if radix == Radix::Decimal { 10 } else { 16 }),
    };
    let all_digits = |base| tag.is_ascii() && !digits.is_empty() && digits.chars().all(|c| c.is_digit(base));
    Err(if all_digits(base) {
        Cause::OutOfRange(excerpt(word))
    } else if all_digits(16) {
        Cause::BareHexadecimal(excerpt(word))
    } else {
        Cause::NotAnInteger(excerpt(word))
    })
}

pub(crate) fn check_tag(word: &[u8]) -> Result<&str, Cause> {
    match str::from_utf8(word) {
        Ok("") => Err(Cause::EmptyField),
        Ok(tag) if !word.iter().any(u8::is_ascii_control) => Ok(tag),
        Ok(_) if !word.contains(&0) => Err(Cause::Control(excerpt(word))),
        _ => Err(Cause::NotText),
    }
}

/// The content of the quoted field at the start of `text`, in which `""` is a quote, and the field's length.
pub(crate) fn unquote(text: &[u8]) -> Result<(Vec<u8>, usize), Cause> {
    let (mut content, mut index) = (Vec::new(), 1);
    loop {
        match text[index..] {
            [] => return Err(Cause::OpenQuote),
            [b'"', b'"', ..] => index += 1,
            [b'"', ..] => return Ok((content, index + 1)),
            _ => {}
        }
        content.push(text[index]);
        index += 1;
    }
}

/// The integer from -2^63 to 2^64 - 1 at the start of `text`, and what follows it.
#[inline(always)]
fn integer(text: &[u8], radix: Radix) -> Option<(i128, Radix, &[u8])> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (radix, text) = match text {
        [b'0', b'x' | b'X', rest @ ..] => (Radix::Hexadecimal, rest),
        _ => (radix, text),
    };
    let (magnitude, rest) = if radix == Radix::Decimal { digits::<10>(text) } else { digits::<16>(text) }?;
    let value = if negative { -i128::from(magnitude) } else { magnitude.into() };
    (value >= i64::MIN.into()).then_some((value, radix, rest))
}

/// The value of one or more digits, if it fits, and what follows them.
pub(super) fn digits<const BASE: u64>(text: &[u8]) -> Option<(u64, &[u8])> {
    /// A table, because a branch between figures and letters is mispredicted on every address.
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0u8);
        while byte < 128 {
            if let Some(value) = (byte as char).to_digit(16) {
                values[byte as usize] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let (mut value, mut length) = (0u64, 0);
    for digit in text.iter().map(|&byte| u64::from(VALUES[usize::from(byte)])).take_while(|&digit| digit < BASE) {
        // Sixteen digits always fit.
        value = if length < 16 { value * BASE + digit } else { value.checked_mul(BASE)?.checked_add(digit)? };
        length += 1;
    }
    (length > 0).then(|| (value, &text[length..]))
}
