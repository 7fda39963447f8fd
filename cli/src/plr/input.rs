//! A file or standard input, with a line of progress on the terminal once reading takes long.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Enough to tell the formats apart.
const START: u64 = 8;
/// A run that is shorter shows no progress.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Input {
    name: String,
    bytes: io::Chain<Cursor<Vec<u8>>, Box<dyn Read>>,
    read: u64,
    progress: ProgressBar,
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
        Ok(Self { name, bytes: Cursor::new(start).chain(rest), read: 0, progress: progress(total)? })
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

/// It would get in the way of what the user types.
fn progress(total: Option<u64>) -> Result<ProgressBar> {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{decimal_bytes} read ({percent}%)"),
        None if io::stdin().is_terminal() => (ProgressBar::hidden(), ""),
        None => (ProgressBar::no_length(), "{decimal_bytes} read"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?).with_finish(ProgressFinish::AndClear))
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.read += count as u64;
        if self.progress.elapsed() >= PAUSE {
            self.progress.set_position(self.read);
        }
        Ok(count)
    }
}
