//! The counters that the text of C, C++, Fortran and Rust declares.

use std::path::Path;

/// A source file, or nothing if it is not a file that can be read.
pub fn read(path: &Path) -> String {
    path.is_file().then(|| tessel_model::text::read_file(path).ok()).flatten().unwrap_or_default()
}

/// The counter of the loop that starts at a column of a line, from 1. Rust and Fortran place a loop after its keyword.
pub fn counter_at(line: &str, column: usize) -> Option<&str> {
    let starts = loop_starts(line);
    let start = starts.iter().rfind(|&&start| start < column).or(starts.first().filter(|_| starts.len() == 1))?;
    declared_counter(&line[*start..])
}

/// The counter of each loop in a function, with the number of loops around it as the indentation has it.
/// Where the function's definition is not found, all of the text stands for it.
pub fn loops_of<'a>(source: &'a str, function: &str) -> Vec<(&'a str, usize)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let defines = |line: &&str| {
        let is_declaration =
            line.trim_end().ends_with(';') || words(line).any(|(_, word)| word.eq_ignore_ascii_case("call"));
        let opens = |at: usize| line[at + function.len()..].trim_start().starts_with(['(', '<']);
        !is_declaration && words(line).any(|(at, word)| word.eq_ignore_ascii_case(function) && opens(at))
    };
    let lines: Vec<_> = source.lines().collect();
    let body = lines.iter().position(defines).map_or(&lines[..], |first| {
        let closes = |line: &&str| {
            let is_end = line.trim_start().starts_with('}')
                || words(line).next().is_some_and(|(_, word)| word.eq_ignore_ascii_case("end"));
            is_end
                && indent(line) <= indent(lines[first])
                && words(line).all(|(_, word)| !["do", "if"].contains(&word.to_lowercase().as_str()))
        };
        &lines[first..lines[first..].iter().position(closes).map_or(lines.len(), |length| first + length)]
    });
    let (mut open, mut loops) = (Vec::new(), Vec::new());
    for line in body {
        let starts = loop_starts(line);
        if !starts.is_empty() {
            open.retain(|&outer| outer < indent(line));
        }
        for start in starts {
            loops.extend(declared_counter(&line[start..]).map(|counter| (counter, open.len())));
            open.push(indent(line));
        }
    }
    loops
}

/// The offsets of the keywords that start loops, before any comment.
fn loop_starts(line: &str) -> Vec<usize> {
    let code =
        if line.trim_start().starts_with(['!', '*', '#']) { "" } else { line.split("//").next().unwrap_or(line) };
    let is_end = |at: usize| code[..at].trim_end().to_lowercase().ends_with("end");
    let starts_loop = |&(at, word): &(usize, &str)| word == "for" || word.eq_ignore_ascii_case("do") && !is_end(at);
    words(code).filter(starts_loop).map(|(at, _)| at).collect()
}

/// The `p` of a text that starts with `for (int p = 0;`, `do p = 1, n` or `for p in 0..n`.
fn declared_counter(text: &str) -> Option<&str> {
    let head = match text.split_once(" in ") {
        Some((head, range)) if range.contains("..") && !head.contains(['(', '=']) => head,
        _ => text.split_once('=')?.0,
    };
    let words: Vec<_> = words(head).map(|(_, word)| word).collect();
    let is_other_kind =
        words.iter().any(|word| ["while", "concurrent"].iter().any(|kind| word.eq_ignore_ascii_case(kind)));
    let is_plain =
        words.len() > 1 && !is_other_kind && !head.replace("::", "").contains([';', ':', ')', '{', '[', ',']);
    is_plain.then(|| words[words.len() - 1]).filter(|&name| name != "_")
}

/// Each with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
