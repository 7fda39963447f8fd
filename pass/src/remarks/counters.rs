//! The user's names for loops. Without `-g`, LLVM forgets a counter's name when it widens it; the source has not.

use std::collections::BTreeMap;

use tessel_llvm::debug::Place;
use tessel_model::{LoopId, Scop};
use tessel_scop::Lifted;

/// Names each loop after the counter that its line declares, unless that would make two nested loops alike.
pub fn rename(scop: &mut Scop, lifted: &Lifted) {
    let mut files = BTreeMap::new();
    let mut renamed = scop.loops.clone();
    for each in &mut renamed {
        let is_there = |place: &Place| (place.line(), place.column()) == (each.location.line, each.location.column);
        let mut places = lifted.bindings.loops.iter().filter_map(|source| source.place?.in_user_code());
        let Some(place) = places.find(is_there).filter(|place| place.file().is_file()) else { continue };
        let text =
            files.entry(place.file()).or_insert_with_key(|file| std::fs::read_to_string(file).unwrap_or_default());
        if let Some(name) = text.lines().nth(place.line() as usize - 1).and_then(declared_counter) {
            each.name = name.into();
        }
    }
    let are_distinct = |loops: &[LoopId]| {
        loops.iter().enumerate().all(|(at, a)| loops[..at].iter().all(|b| renamed[a.0].name != renamed[b.0].name))
    };
    if scop.statements.iter().all(|statement| are_distinct(&statement.loops)) {
        scop.loops = renamed;
    }
}

/// The `p` of `for (int p = 0;`, `do p = 1, n` or `for p in 0..n`, on a line that starts one loop.
fn declared_counter(line: &str) -> Option<&str> {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let head = match line.split_once(" in ") {
        Some((head, range)) if range.contains("..") && !head.contains(['(', '=']) => head,
        _ => line.split_once('=')?.0,
    };
    let starts_loop = |word: &&str| *word == "for" || word.eq_ignore_ascii_case("do");
    let words: Vec<_> = head.split(is_gap).filter(|word| !word.is_empty()).collect();
    let is_plain = words.len() > 1 && starts_loop(&words[0]) && !head.contains([';', ':', ')', '{', '[']);
    (is_plain && line.split(is_gap).filter(starts_loop).count() == 1).then(|| words[words.len() - 1])
}
