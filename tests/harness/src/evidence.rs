//! What the plugin says that it did: remarks at compile time, and `-tessel-count` lines at run time.

/// How often guards took the fast path, and how often each of their stages chose the original nest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub fast: u64,
    pub size: u64,
    pub parameters: u64,
    pub loads: u64,
    pub rows: u64,
    pub overlap: u64,
    pub memory: u64,
}

/// One line `tessel: FUNCTION:LINE: fast=N size=N ...`.
#[derive(Debug, Clone, PartialEq)]
pub struct CountedScop {
    pub function: String,
    /// Of its first loop. It is 0 without debug information or remarks.
    pub line: u32,
    pub counts: Counts,
}

/// The SCoPs that a program built with `-tessel-count` has listed.
pub fn counted_scops(stderr: &str) -> Vec<CountedScop> {
    let scop = |line: &str| {
        let (place, fields) = line.strip_prefix("tessel: ")?.rsplit_once(": ")?;
        let (function, line) = place.rsplit_once(':')?;
        let mut counts = Counts::default();
        for (name, value) in fields.split(' ').filter_map(|field| field.split_once('=')) {
            if let Some(count) = counts.field(name) {
                *count = value.parse().ok()?;
            }
        }
        Some(CountedScop { function: function.into(), line: line.parse().ok()?, counts })
    };
    stderr.lines().filter_map(scop).collect()
}

impl Counts {
    /// The sum over all SCoPs of the functions whose name contains `function`.
    pub fn of(function: &str, stderr: &str) -> Self {
        Self::total(stderr, |scop| scop.function.contains(function))
    }

    /// Those of the SCoP that starts at a line, and of the copies that inlining has made of it.
    pub fn at(line: u32, stderr: &str) -> Self {
        Self::total(stderr, |scop| scop.line == line)
    }

    fn total(stderr: &str, is_wanted: impl Fn(&CountedScop) -> bool) -> Self {
        let add = |a: Self, b: Self| Self {
            fast: a.fast + b.fast,
            size: a.size + b.size,
            parameters: a.parameters + b.parameters,
            loads: a.loads + b.loads,
            rows: a.rows + b.rows,
            overlap: a.overlap + b.overlap,
            memory: a.memory + b.memory,
        };
        counted_scops(stderr).into_iter().filter(is_wanted).map(|scop| scop.counts).fold(Self::default(), add)
    }

    pub fn fallbacks(&self) -> u64 {
        self.size + self.parameters + self.loads + self.rows + self.overlap + self.memory
    }

    /// The stage that chose the original nest most often.
    pub fn commonest_fallback(&self) -> Option<&'static str> {
        let Self { fast: _, size, parameters, loads, rows, overlap, memory } = *self;
        let stages = [
            (size, "size"),
            (parameters, "parameters"),
            (loads, "loads"),
            (rows, "rows"),
            (overlap, "overlap"),
            (memory, "memory"),
        ];
        stages.into_iter().filter(|&(count, _)| count > 0).max().map(|(_, name)| name)
    }

    fn field(&mut self, name: &str) -> Option<&mut u64> {
        Some(match name {
            "fast" => &mut self.fast,
            "size" => &mut self.size,
            "parameters" => &mut self.parameters,
            "loads" => &mut self.loads,
            "rows" => &mut self.rows,
            "overlap" => &mut self.overlap,
            "memory" => &mut self.memory,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// `FILE:LINE:COLUMN`.
    pub place: String,
    pub message: String,
    pub transformed: bool,
}

impl Remark {
    /// Whether the plugin caught a fault of its own: the compile is sound, but the plugin needs mending.
    pub fn is_internal_error(&self) -> bool {
        ["Tessel failed", "isl failed", "did not pass the check"].iter().any(|words| self.message.contains(words))
    }

    /// `None` without debug information.
    pub fn line(&self) -> Option<u32> {
        self.place.rsplit(':').nth(1)?.parse().ok().filter(|&line| line > 0)
    }
}

/// The remarks that clang or flang printed for `-Rpass=tessel` and `-Rpass-missed=tessel`, or rustc for
/// `-Cremark=tessel`.
pub fn remarks(stderr: &str) -> Vec<Remark> {
    stderr.lines().filter_map(|line| clang_remark(line).or_else(|| rustc_remark(line))).collect()
}

fn clang_remark(line: &str) -> Option<Remark> {
    let (place, rest) = line.split_once("remark: ")?;
    let (message, flag) = rest.rsplit_once(" [-R").unwrap_or((rest, ""));
    let place = place.trim_end_matches([':', ' ']).into();
    Some(Remark { place, message: message.into(), transformed: flag.starts_with("pass=") })
}

fn rustc_remark(line: &str) -> Option<Remark> {
    let (place, rest) = line.strip_prefix("note: ")?.split_once(" tessel (")?;
    let (outcome, message) = rest.split_once("): ")?;
    Some(Remark { place: place.into(), message: message.into(), transformed: outcome == "success" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_summed_over_the_scops_of_a_function() {
        let stderr = "seconds=1\n\
            tessel: ns::kernel:3: fast=2 size=1 parameters=0 loads=0 rows=0 overlap=4 memory=0\n\
            tessel: ns::kernel:9: fast=5 size=0 parameters=0 loads=0 rows=0 overlap=0 memory=0\n\
            tessel: main:20: fast=100 size=0 parameters=0 loads=0 rows=0 overlap=0 memory=0\n";
        assert_eq!(Counts::of("kernel", stderr), Counts { fast: 7, size: 1, overlap: 4, ..Counts::default() });
    }

    #[test]
    fn one_scop_does_not_speak_for_another() {
        let stderr = "tessel: kernel:3: fast=0 size=2\ntessel: kernel:9: fast=5 size=0\n";
        assert_eq!(Counts::at(3, stderr), Counts { size: 2, ..Counts::default() });
        assert_eq!(Counts::at(9, stderr).fast, 5);
    }

    #[test]
    fn rustc_has_its_own_form_and_may_know_no_line() {
        let stderr =
            "note: a.rs:18:14 tessel (success): tiled i\n\nnote: <unknown file>:0:0 tessel (missed): no gain\n";
        let found: Vec<_> = remarks(stderr).into_iter().map(|r| (r.line(), r.message, r.transformed)).collect();
        assert_eq!(found, [(Some(18), "tiled i".into(), true), (None, "no gain".into(), false)]);
    }

    #[test]
    fn remarks_tell_transformed_nests_from_missed_ones() {
        let stderr = "a.c:3:5: remark: tiled i [-Rpass=tessel]\na.c:9:5: remark: no gain [-Rpass-missed=tessel]\n";
        let found: Vec<_> = remarks(stderr).into_iter().map(|r| (r.place, r.message, r.transformed)).collect();
        assert_eq!(found, [("a.c:3:5".into(), "tiled i".into(), true), ("a.c:9:5".into(), "no gain".into(), false)]);
    }
}
