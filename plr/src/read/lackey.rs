//! The output of `valgrind --tool=lackey --trace-mem=yes`: `I  0401ab70,3`, ` S 1ffefffd48,8` and messages.

use super::fields::digits;
use super::{Cause, excerpt};
use crate::{Entry, Radix};

/// Whether a trace that starts with this line is Lackey's.
pub(super) fn recognizes(line: &[u8]) -> bool {
    is_message(line) || access(line).is_some()
}

pub(super) fn parse(line: &[u8], entry: &mut Entry) -> Result<(), Cause> {
    if let Some((kind, address, size)) = access(line) {
        entry.tag(kind).number(address, Radix::Hexadecimal).number(size, Radix::Decimal);
    } else if let Some((address, [])) = line.strip_prefix(b"SB ").and_then(digits::<16>) {
        entry.tag("SB").number(address, Radix::Hexadecimal);
    } else if !is_message(line) {
        return Err(Cause::NotLackey(excerpt(line)));
    }
    Ok(())
}

/// `==123== ..`, or `--123-- ..` for a warning.
fn is_message(line: &[u8]) -> bool {
    [b"==", b"--", b"**"]
        .iter()
        .any(|&mark| line.strip_prefix(mark).and_then(digits::<10>).is_some_and(|(_, rest)| rest.starts_with(mark)))
}

fn access(line: &[u8]) -> Option<(&'static str, u64, u64)> {
    let (kind, text) = match line.trim_ascii() {
        [b'I', b' ', rest @ ..] => ("I", rest.trim_ascii_start()),
        [b'L', b' ', rest @ ..] => ("L", rest),
        [b'S', b' ', rest @ ..] => ("S", rest),
        [b'M', b' ', rest @ ..] => ("M", rest),
        _ => return None,
    };
    let (address, rest) = digits::<16>(text)?;
    let (size, end) = digits::<10>(rest.strip_prefix(b",")?)?;
    // Lackey pads addresses to eight digits.
    (end.is_empty() && text.len() - rest.len() >= 8).then_some((kind, address, size))
}
