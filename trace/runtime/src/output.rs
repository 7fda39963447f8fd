//! The trace file and the limits, both from the environment.

use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tessel_trace_format::{CALLS, DEFAULT_PATH, EVENTS, Limit, MEGABYTES, PATH_VARIABLE, Record, write_header};

pub struct Limits {
    pub calls: u64,
    pub events: u64,
    pub megabytes: u64,
}

impl Limits {
    pub fn bytes(&self) -> u64 {
        self.megabytes.saturating_mul(1_000_000)
    }

    pub fn too_large(&self) -> String {
        format!("the trace would be larger than {} MB; run a smaller size, or raise --max-megabytes", self.megabytes)
    }
}

pub static LIMITS: LazyLock<Limits> =
    LazyLock::new(|| Limits { calls: limit(&CALLS), events: limit(&EVENTS), megabytes: limit(&MEGABYTES) });

fn limit(Limit { variable, default }: &Limit) -> u64 {
    let Some(text) = env::var_os(variable) else { return *default };
    text.to_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| {
        warn(format_args!("{variable} is '{}', not a whole number; taking {default}", text.display()));
        *default
    })
}

/// Holds the path of the trace that this process or an ancestor has begun.
const BEGUN_VARIABLE: &str = "TESSEL_TRACE_BEGUN";

/// Absolute, since the program may change its directory.
static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH.into());
    std::path::absolute(&path).unwrap_or(path.into())
});

/// After an error the program goes on without a trace.
static FAILED: AtomicBool = AtomicBool::new(false);

/// Begins the file, once for a program with all its libraries and child processes.
///
/// # Safety
/// No other thread uses the environment.
pub unsafe fn begin() {
    if env::var_os(BEGUN_VARIABLE).is_none_or(|begun| begun != PATH.as_os_str()) {
        // SAFETY: see above.
        unsafe { env::set_var(BEGUN_VARIABLE, &*PATH) };
        attempt(|| write_header(&mut File::create(&*PATH)?));
    }
}

pub fn has_room(bytes: u64) -> bool {
    PATH.metadata().map_or(0, |about| about.len()) + bytes <= LIMITS.bytes()
}

/// Writes a record through, so that it outlives a crash. The file is opened each time, because a lock on a shared
/// descriptor would keep neither threads nor forked processes apart.
pub fn write(nest: u64, record: &Record) {
    attempt(|| {
        let file = File::options().append(true).open(&*PATH)?;
        file.lock()?;
        let mut out = BufWriter::with_capacity(1 << 16, &file);
        let written = record.write(nest, &mut out).and_then(|()| out.flush());
        // Closing would not unlock it if another thread has forked meanwhile.
        written.and(file.unlock())
    });
}

fn attempt(work: impl FnOnce() -> io::Result<()>) {
    if !FAILED.load(Ordering::Relaxed)
        && let Err(error) = work()
    {
        FAILED.store(true, Ordering::Relaxed);
        warn(format_args!("cannot write the trace to {}: {error}", PATH.display()));
    }
}

fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "tessel: warning: {message}");
}
