//! The output of `valgrind --tool=lackey --trace-mem=yes`: `I  0401ab70,3`, ` S 1ffefffd48,8` and messages.

use super::fields::digits;
use super::{Cause, excerpt};
use crate::{Entry, Field, Radix};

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

/// `==123== ..`, or `--123-- ..` for a warning. With `--time-stamp=yes` it is `==00:00:00:01.250 123== ..`.
fn is_message(line: &[u8]) -> bool {
    let is_in_stamp = |byte: &&u8| byte.is_ascii_digit() || b":. ".contains(byte);
    let closes = |mark: &[u8], rest: &[u8]| {
        let (stamp, after) = rest.split_at(rest.iter().take_while(is_in_stamp).count());
        stamp.last().is_some_and(u8::is_ascii_digit) && after.starts_with(mark)
    };
    [b"==", b"--", b"**"].iter().any(|&mark| line.strip_prefix(mark).is_some_and(|rest| closes(mark, rest)))
}

/// Whether an entry is the fetch of an instruction or of a superblock.
pub(super) fn is_fetch(entry: &Entry) -> bool {
    matches!(entry.fields().next(), Some(Field::Tag("I" | "SB")))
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
