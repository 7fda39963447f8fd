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

impl Counts {
    /// Sums the lines `tessel: FUNCTION:LINE: fast=N size=N ...` of the functions whose name contains `function`.
    pub fn of(function: &str, stderr: &str) -> Self {
        let mut counts = Self::default();
        let lines = stderr.lines().filter_map(|line| line.strip_prefix("tessel: ")?.rsplit_once(": "));
        for (_, fields) in lines.filter(|(place, _)| place.contains(function)) {
            for (name, value) in fields.split(' ').filter_map(|field| field.split_once('=')) {
                if let (Some(total), Ok(value)) = (counts.field(name), value.parse::<u64>()) {
                    *total += value;
                }
            }
        }
        counts
    }

    pub fn fallbacks(&self) -> u64 {
        self.size + self.parameters + self.loads + self.rows + self.overlap + self.memory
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
}

/// The remarks that clang printed for `-Rpass=tessel` and `-Rpass-missed=tessel`.
pub fn remarks(stderr: &str) -> Vec<Remark> {
    let remark = |line: &str| {
        let (place, rest) = line.split_once("remark: ")?;
        let (message, flag) = rest.rsplit_once(" [-R").unwrap_or((rest, ""));
        let place = place.trim_end_matches([':', ' ']).into();
        Some(Remark { place, message: message.into(), transformed: flag.starts_with("pass=") })
    };
    stderr.lines().filter_map(remark).collect()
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
    fn remarks_tell_transformed_nests_from_missed_ones() {
        let stderr = "a.c:3:5: remark: tiled i [-Rpass=tessel]\na.c:9:5: remark: no gain [-Rpass-missed=tessel]\n";
        let found: Vec<_> = remarks(stderr).into_iter().map(|r| (r.place, r.message, r.transformed)).collect();
        assert_eq!(found, [("a.c:3:5".into(), "tiled i".into(), true), ("a.c:9:5".into(), "no gain".into(), false)]);
    }
}
