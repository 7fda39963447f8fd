//! The trace file and the limits, both from the environment.

use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use tessel_trace_format::{CALLS, DEFAULT_PATH, EVENTS, Limit, MEGABYTES, PATH_VARIABLE, Record, write_header};

pub struct Limits {
    pub calls: u64,
    pub events: u64,
    pub megabytes: u64,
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

/// Claims room in the file.
pub fn reserve(bytes: u64) -> bool {
    static USED: AtomicU64 = AtomicU64::new(0);
    let fits = |used: u64| Some(used + bytes).filter(|&total| total <= LIMITS.megabytes.saturating_mul(1_000_000));
    USED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).is_ok()
}

/// Writes a record through, so that it outlives a crash. After an error the program goes on without a trace.
pub fn write(nest: u64, record: &Record) {
    static FILE: LazyLock<Mutex<Option<File>>> = LazyLock::new(|| Mutex::new(reported(create())));
    let mut file = FILE.lock().unwrap_or_else(PoisonError::into_inner);
    *file = file.take().and_then(|file| reported(append(&file, nest, record)).map(|()| file));
}

fn path() -> PathBuf {
    env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH.into()).into()
}

fn create() -> io::Result<File> {
    let mut file = File::create(path())?;
    write_header(&mut file).map(|()| file)
}

fn append(file: &File, nest: u64, record: &Record) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    record.write(nest, &mut out)?;
    out.flush()
}

fn reported<T>(result: io::Result<T>) -> Option<T> {
    result.map_err(|error| warn(format_args!("cannot write the trace to {}: {error}", path().display()))).ok()
}

fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "tessel: warning: {message}");
}
