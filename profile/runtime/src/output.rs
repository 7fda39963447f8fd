//! Adds a process's records to the profile's file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tessel_profile::{DEFAULT_PATH, Error, PATH_VARIABLE, Process, Profile, Record};

static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = std::env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH.into());
    std::path::absolute(&path).unwrap_or(path.into())
});

/// The program may change its directory or its environment later.
pub fn fix_path() {
    LazyLock::force(&PATH);
}

pub fn add(nanoseconds: u64, records: Vec<Record>) {
    let path = PATH.canonicalize().unwrap_or(PATH.clone());
    if path == Path::new("/dev/null") {
        return;
    }
    // Each write replaces the file, so the lock is on its directory. Where there are no locks, the last process wins.
    let directory = path.parent().and_then(|directory| File::open(directory).ok());
    let _ = directory.as_ref().map(File::lock);
    if let Err(error) = update(&path, Process { name: process_name(), nanoseconds }, records) {
        warn(format_args!("cannot add to the profile {}: {error}", PATH.display()));
    }
    // Closing would not unlock it if another thread has forked meanwhile.
    let _ = directory.as_ref().map(File::unlock);
}

/// The old file stays whole until the new one is.
fn update(path: &Path, process: Process, records: Vec<Record>) -> Result<(), Error> {
    let mut profile = match path.metadata() {
        Ok(about) if !about.is_file() => return Err(io::Error::other("it is not a plain file").into()),
        Ok(about) if about.len() > 0 => Profile::read(path)?,
        _ => Profile::default(),
    };
    profile.add(process, records);
    let draft = path.with_added_extension(format!("{}.part", std::process::id()));
    let mut file = File::create_new(&draft)?;
    let written = file.write_all(profile.to_json().as_bytes()).and_then(|()| fs::rename(&draft, path));
    Ok(written.inspect_err(|_| drop(fs::remove_file(&draft)))?)
}

/// Its number, and when it started: numbers come round again.
fn process_name() -> String {
    const START_TIME: usize = 19;
    let status = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let start = status.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(START_TIME));
    format!("{}@{}", std::process::id(), start.map_or_else(|| crate::clock::wall().to_string(), String::from))
}

pub fn warn(message: std::fmt::Arguments) {
    let _ = io::stderr().write_all(format!("tessel: warning: {message}\n").as_bytes());
}
