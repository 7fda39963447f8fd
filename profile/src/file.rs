//! The profile as a file: JSON, after the name of the format and its version.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Profile;

pub const VERSION: u32 = 1;
pub const DEFAULT_PATH: &str = "tessel.profile";
pub const PATH_VARIABLE: &str = "TESSEL_PROFILE";

const FORMAT: &str = "tessel-profile";
const MOST_MEGABYTES: u64 = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not a Tessel profile, which a program built with -tessel-profile-generate writes")]
    Foreign,
    #[error("it has version {0}, but this Tessel reads version {VERSION}; delete it and run the program again")]
    Version(u32),
    #[error("it is damaged ({0}); delete it and run the program again")]
    Damaged(String),
    #[error("it is larger than {MOST_MEGABYTES} MB, the limit for a profile")]
    TooLarge,
}

#[derive(Serialize, Deserialize)]
struct Headed<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (file, most) = (std::fs::File::open(path)?, MOST_MEGABYTES << 20);
        let mut bytes = Vec::new();
        if file.metadata()?.len() > most || file.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
            return Err(Error::TooLarge);
        }
        Self::parse(&bytes)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let is_ours = || String::from_utf8_lossy(bytes).contains(&format!("\"{FORMAT}\""));
        let explain =
            |error: serde_json::Error| if is_ours() { Error::Damaged(error.to_string()) } else { Error::Foreign };
        let Headed::<serde_json::Value> { format, version, rest } = serde_json::from_slice(bytes).map_err(explain)?;
        match (format.as_str(), version) {
            (FORMAT, VERSION) => {}
            (FORMAT, _) => return Err(Error::Version(version)),
            _ => return Err(Error::Foreign),
        }
        let profile: Self = serde_json::from_value(rest).map_err(explain)?;
        match profile.records.iter().find(|record| !record.is_consistent()) {
            Some(record) => Err(Error::Damaged(format!("its counts for '{}' do not fit together", record.site.host))),
            None => Ok(profile),
        }
    }

    pub fn to_json(&self) -> String {
        let headed = Headed { format: FORMAT.into(), version: VERSION, rest: self };
        serde_json::to_string(&headed).expect("a profile has only texts and numbers") + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../samples/version-1.profile");

    #[test]
    fn version_1_reads_and_writes_back() {
        let profile = Profile::parse(SAMPLE.as_bytes()).unwrap();
        assert!(profile.records.iter().any(|record| record.measured_gain() > Some(2.0)));
        assert_eq!(profile.to_json(), SAMPLE);
        assert_eq!(Profile::parse(format!("\u{feff}{}\r\n", SAMPLE.trim()).as_bytes()).unwrap(), profile);
    }

    #[test]
    fn each_fault_is_named() {
        let check = |text: &str, words: &str| {
            let message = Profile::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        };
        check("", "not a Tessel profile");
        check(r#"{"version": 1, "nests": []}"#, "not a Tessel profile");
        check(&SAMPLE.replace(r#""version":1"#, r#""version":2"#), "has version 2");
        check(&SAMPLE[..SAMPLE.len() / 2], "damaged (EOF");
        check(&SAMPLE.replace(r#""outcomes":[]"#, r#""outcomes":[1]"#), "do not fit together");
    }
}
