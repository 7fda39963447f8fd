//! The text in a file that a user has saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest model or schedule. Pluto's schedule for a hundred statements takes about 1 MB.
pub const MAX_MEGABYTES: usize = 8;

/// The text of a file, which is read no further than the limit.
pub fn read_file(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((MAX_MEGABYTES as u64) << 20 | 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_MEGABYTES << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {MAX_MEGABYTES} MB")));
    }
    Ok(decode(&bytes))
}

/// Takes UTF-8, or what a byte order mark names, and any kind of line end.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}
