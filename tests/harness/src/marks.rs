//! A test program names the nests that must take the fast path, with a comment at the end of their first lines:
//!
//! ```c
//! for (int i = 0; i < n; i++) // fast path
//! ```
//!
//! So the test cannot pass because some other nest of the function ran, or only a loop inside this one.

use crate::{Counts, Remark, counted_scops};
use anyhow::{Result, ensure};

const MARKS: [&str; 2] = ["// fast path", "! fast path"];

/// The counts of each marked nest's SCoP, all of which must have taken the fast path.
///
/// `remarks` are those of the compile, and `stderr` is what the program printed under `-tessel-count`.
pub fn marked_nests_ran_fast(source: &str, remarks: &[Remark], stderr: &str) -> Result<Vec<Counts>> {
    let marked = (1..).zip(source.lines()).filter(|(_, text)| MARKS.iter().any(|mark| text.ends_with(mark)));
    let mut all = Vec::new();
    for (line, text) in marked {
        let counts = Counts::at(first_line_of_scop(line, remarks, stderr), stderr);
        ensure!(counts.fast > 0, "no fast path ran at line {line}, `{}`: {counts:?}, {remarks:#?}", text.trim());
        all.push(counts);
    }
    ensure!(!all.is_empty(), "no line of the program ends in `{}`", MARKS[0]);
    Ok(all)
}

/// A SCoP is counted at its first nest. A later nest that was rewritten belongs to the last SCoP that starts before it.
fn first_line_of_scop(nest: u32, remarks: &[Remark], stderr: &str) -> u32 {
    let is_rewritten = remarks.iter().any(|remark| remark.transformed && remark.line() == Some(nest));
    let starts = counted_scops(stderr).into_iter().map(|scop| scop.line);
    starts.filter(|&start| is_rewritten && start <= nest).max().unwrap_or(nest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remarks;

    const SOURCE: &str = "for (;;);\nfor (;;) // fast path\n  for (;;);\n";

    fn passes(compiler: &str, program: &str) -> bool {
        marked_nests_ran_fast(SOURCE, &remarks(compiler), program).is_ok()
    }

    #[test]
    fn a_nest_passes_alone_or_as_part_of_a_chain() {
        assert!(passes("", "tessel: f:2: fast=1"));
        assert!(passes("a.c:2:1: remark: fused [-Rpass=tessel]", "tessel: f:1: fast=1"));
    }

    #[test]
    fn its_neighbour_and_its_inner_loop_do_not_pass_for_it() {
        assert!(!passes("a.c:2:1: remark: no gain [-Rpass-missed=tessel]", "tessel: f:1: fast=1"));
        assert!(!passes("a.c:2:1: remark: tiled [-Rpass=tessel]", "tessel: f:1: fast=1\ntessel: f:2: fast=0 size=1"));
        assert!(!passes("a.c:3:3: remark: tiled [-Rpass=tessel]", "tessel: f:3: fast=1"));
    }

    #[test]
    fn a_program_without_a_mark_proves_nothing() {
        assert!(marked_nests_ran_fast("for (;;);", &[], "tessel: f:1: fast=1").is_err());
    }
}
