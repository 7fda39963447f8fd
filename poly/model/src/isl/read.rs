//! isl's parser, with the place of a syntax error, which isl-rs does not give.

use std::ffi::{c_char, c_long, c_void};

use isl_rs::{Schedule, Set, UnionMap};

use super::{budget_is_spent, context, limits, with_budget};

/// The isl operations for one text. A product of disjunctions multiplies out while it is read.
const BUDGET: u64 = 1_000_000;

unsafe extern "C" {
    fn fmemopen(buffer: *const c_void, size: usize, mode: *const c_char) -> *mut c_void;
    fn ftell(file: *mut c_void) -> c_long;
    fn fclose(file: *mut c_void) -> i32;
    fn isl_stream_new_file(context: usize, file: *mut c_void) -> usize;
    fn isl_stream_free(stream: usize);
    fn isl_stream_is_empty(stream: usize) -> i32;
    fn isl_stream_read_set(stream: usize) -> usize;
    fn isl_stream_read_union_map(stream: usize) -> usize;
    fn isl_stream_read_schedule(stream: usize) -> usize;
}

/// Where isl gave up, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    /// In bytes.
    pub offset: usize,
    pub obstacle: Obstacle,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    End,
    Word(String),
    /// A name that nothing has declared.
    UnknownName(String),
    /// The limit that the text is over, in words.
    Limit(String),
}

pub fn read_set(text: &str) -> Result<Set, Unreadable> {
    read(text, isl_stream_read_set, |ptr| Set { ptr, should_free_on_drop: true })
}

pub fn read_union_map(text: &str) -> Result<UnionMap, Unreadable> {
    read(text, isl_stream_read_union_map, |ptr| UnionMap { ptr, should_free_on_drop: true })
}

/// Reads a schedule tree in isl's YAML.
pub fn read_schedule(text: &str) -> Result<Schedule, Unreadable> {
    read(text, isl_stream_read_schedule, |ptr| Schedule { ptr, should_free_on_drop: true })
}

fn read<T>(text: &str, parse: unsafe extern "C" fn(usize) -> usize, own: fn(usize) -> T) -> Result<T, Unreadable> {
    if let Some((offset, limit)) = limits::excess(text) {
        return Err(Unreadable { offset, obstacle: Obstacle::Limit(limit) });
    }
    with_budget(BUDGET, || read_within_limits(text, parse, own))
}

fn read_within_limits<T>(
    text: &str,
    parse: unsafe extern "C" fn(usize) -> usize,
    own: fn(usize) -> T,
) -> Result<T, Unreadable> {
    // The padding tells the end of the text from its last word.
    let padded = format!("{text}   ");
    // SAFETY: the file only reads `padded`, which outlives it. The stream is freed before the file is closed, and
    // what the parser returns has no other owner.
    let (value, consumed) = unsafe {
        let file = fmemopen(padded.as_ptr().cast(), padded.len(), c"r".as_ptr());
        assert!(!file.is_null(), "out of memory");
        let stream = isl_stream_new_file(context().ptr, file);
        let mut value = None;
        if stream != 0 {
            value = Some(parse(stream)).filter(|&ptr| ptr != 0).map(own).filter(|_| isl_stream_is_empty(stream) != 0);
            isl_stream_free(stream);
        }
        let consumed = ftell(file) as usize;
        fclose(file);
        (value, consumed)
    };
    if budget_is_spent() {
        let limit = format!("reading it takes more than {BUDGET} of isl's operations");
        return Err(Unreadable { offset: 0, obstacle: Obstacle::Limit(limit) });
    }
    value.ok_or_else(|| culprit(text, consumed))
}

/// isl has read the word that it could not take, or the one after an unknown name.
fn culprit(text: &str, consumed: usize) -> Unreadable {
    let (offset, word) = last_word(text, consumed);
    let candidates = [trailing_word(text[..offset].trim_end()), (offset, word)];
    let unknown = candidates.into_iter().find(|&(offset, word)| is_unknown_name(&text[..offset], word));
    match unknown {
        Some((offset, name)) => Unreadable { offset, obstacle: Obstacle::UnknownName(name.into()) },
        None if word.is_empty() => Unreadable { offset, obstacle: Obstacle::End },
        None => Unreadable { offset, obstacle: Obstacle::Word(word.into()) },
    }
}

/// After a name or a number, isl has read one more character.
fn last_word(text: &str, consumed: usize) -> (usize, &str) {
    if consumed > text.len() + 1 {
        return (text.trim_end().len(), "");
    }
    let read = |count: usize| &text[..text.ceil_char_boundary(count)];
    let before = read(consumed.saturating_sub(1));
    trailing_word(if before.ends_with(is_letter) { before } else { read(consumed).trim_end() })
}

fn trailing_word(text: &str) -> (usize, &str) {
    let start = match text.trim_end_matches(is_letter).len() {
        end if end == text.len() => text.floor_char_boundary(end.saturating_sub(1)),
        start => start + text[start..].find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0),
    };
    (start, &text[start..])
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '\''
}

/// Whether `word` is an operand whose name has not come up before.
fn is_unknown_name(before: &str, word: &str) -> bool {
    const KEYWORDS: [&str; 12] =
        ["and", "or", "not", "exists", "implies", "mod", "min", "max", "floor", "ceil", "true", "false"];
    let follows_operator =
        before.trim_end().ends_with([':', '=', '<', '>', '+', '-', '*']) && !before.trim_end().ends_with("->");
    let follows_factor = before.ends_with(|letter: char| letter.is_ascii_digit());
    let mut earlier = before.split(|letter| !is_letter(letter)).chain(KEYWORDS);
    word.starts_with(char::is_alphabetic) && (follows_operator || follows_factor) && earlier.all(|known| known != word)
}
