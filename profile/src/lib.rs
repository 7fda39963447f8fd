//! What runs of a program have recorded about its nests. The program writes it, and `tessel profile` and
//! `-tessel-profile-use` read it.

pub mod abi;

mod file;
mod record;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use file::{DEFAULT_PATH, Error, PATH_VARIABLE, VERSION};
pub use record::{Record, Shape, Site};

/// So many of the latest processes are remembered.
const MOST_PROCESSES: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The processor time of all runs.
    pub nanoseconds: u64,
    /// Libraries with their own copy of the run-time library report one process several times. It counts once.
    pub processes: Vec<Process>,
    /// One for each copy that LLVM has made of a nest.
    pub records: Vec<Record>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub name: String,
    pub nanoseconds: u64,
}

impl Profile {
    /// Adds what one process has recorded. What is known of an earlier build of one of its functions goes.
    pub fn add(&mut self, process: Process, records: Vec<Record>) {
        let hosts: BTreeSet<_> = records.iter().map(|record| record.site.host()).collect();
        let current: BTreeSet<_> = records.iter().map(|record| record.site.identity()).collect();
        let is_outdated = |site: &Site| hosts.contains(&site.host()) && !current.contains(&site.identity());
        for outdated in self.records.extract_if(.., |record| is_outdated(&record.site)) {
            self.nanoseconds = self.nanoseconds.saturating_sub(outdated.nanoseconds);
        }
        let mut all = BTreeMap::<_, Record>::new();
        for record in std::mem::take(&mut self.records).into_iter().chain(records) {
            all.entry(record.site.identity()).and_modify(|known| known.add(&record)).or_insert(record);
        }
        self.records = all.into_values().collect();
        self.records.iter_mut().for_each(Record::rank_shapes);
        self.add_process(process);
    }

    fn add_process(&mut self, process: Process) {
        let counted: u64 =
            self.processes.extract_if(.., |known| known.name == process.name).map(|known| known.nanoseconds).sum();
        self.nanoseconds = self.nanoseconds.saturating_add(process.nanoseconds).saturating_sub(counted);
        self.processes.push(process);
        self.processes.drain(..self.processes.len().saturating_sub(MOST_PROCESSES));
    }

    /// The time of which the nests have their shares. Threads of the new code and samples can make theirs the larger.
    pub fn total(&self) -> u64 {
        let in_nests = self.records.iter().fold(0, |sum: u64, record| sum.saturating_add(record.nanoseconds));
        self.nanoseconds.max(in_nests).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(host: &str, key: u64, nanoseconds: u64) -> Record {
        Record { calls: 1, nanoseconds, ..Record::of(Site { host: host.into(), keys: vec![key], ..Site::default() }) }
    }

    fn process(name: &str, nanoseconds: u64) -> Process {
        Process { name: name.into(), nanoseconds }
    }

    #[test]
    fn runs_add_up_and_a_process_counts_once() {
        let mut profile = Profile::default();
        profile.add(process("a", 100), vec![record("f", 1, 10)]);
        profile.add(process("a", 110), vec![record("g", 1, 20)]);
        profile.add(process("b", 100), vec![record("f", 1, 30)]);
        let records: Vec<_> = profile.records.iter().map(|each| (each.calls, each.nanoseconds)).collect();
        assert_eq!((profile.total(), records), (210, vec![(2, 40), (1, 20)]));
    }

    #[test]
    fn a_changed_function_starts_afresh() {
        let mut profile = Profile::default();
        profile.add(process("a", 100), vec![record("f", 1, 60), record("g", 1, 20)]);
        profile.add(process("b", 50), vec![record("f", 2, 10)]);
        assert_eq!((profile.total(), profile.records), (90, vec![record("f", 2, 10), record("g", 1, 20)]));
    }
}
