//! A file or standard input, with a line of progress on the terminal once reading takes long.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

/// Enough to tell the formats apart.
const START: u64 = 8;
const PAUSE: Duration = Duration::from_millis(500);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Input {
    name: String,
    bytes: io::Chain<Cursor<Vec<u8>>, Box<dyn Read>>,
    progress: Option<Progress>,
}

struct Progress {
    read: u64,
    total: Option<u64>,
    due: Instant,
    shown: bool,
}

impl Input {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (name, mut rest, total): (_, Box<dyn Read>, _) = match path.filter(|&path| path != "-") {
            Some(path) => {
                let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
                let total = file.metadata().ok().map(|about| about.len()).filter(|&length| length > 0);
                (path.display().to_string(), Box::new(file), total)
            }
            None => ("standard input".into(), Box::new(io::stdin().lock()), None),
        };
        let mut start = Vec::new();
        rest.by_ref().take(START).read_to_end(&mut start).with_context(|| format!("cannot read {name}"))?;
        let is_typed = total.is_none() && io::stdin().is_terminal();
        let progress = (io::stderr().is_terminal() && !is_typed).then(|| Progress {
            read: 0,
            total,
            due: Instant::now() + PAUSE,
            shown: false,
        });
        Ok(Self { name, bytes: Cursor::new(start).chain(rest), progress })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first few bytes, which reading gives too.
    pub fn start(&self) -> &[u8] {
        self.bytes.get_ref().0.get_ref()
    }

    pub fn read_all(&mut self, megabytes: u64) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.take((megabytes << 20) + 1).read_to_end(&mut all).map_err(|error| anyhow!("cannot read: {error}"))?;
        ensure!(all.len() as u64 <= megabytes << 20, "it is larger than the limit of {megabytes} MB");
        Ok(all)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.progress.iter_mut().for_each(|progress| progress.advance(count as u64));
        Ok(count)
    }
}

impl Progress {
    fn advance(&mut self, bytes: u64) {
        self.read += bytes;
        if Instant::now() >= self.due {
            let share = self.total.map(|total| format!(" ({}%)", 100 * self.read / total)).unwrap_or_default();
            // The cursor goes back, so that output to the same terminal overwrites the line.
            eprint!("{CLEAR_LINE}{} MB read{share}\r", self.read / 1_000_000);
            (self.due, self.shown) = (Instant::now() + PAUSE, true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown {
            eprint!("{CLEAR_LINE}");
        }
    }
}
