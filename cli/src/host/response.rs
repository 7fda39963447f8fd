//! Response files: the word `@FILE` stands for the words in that file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;

use super::{Language, concat};

/// `words` with their response files read, for a compiler that runs in `home`.
/// A file that is missing or includes itself stays as it is, for the compiler to report.
pub fn expand(language: Language, words: &[OsString], home: &Path) -> Vec<OsString> {
    expand_within(language, words, home, &mut Vec::new())
}

fn expand_within(language: Language, words: &[OsString], home: &Path, open: &mut Vec<PathBuf>) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(|name| home.join(OsStr::from_bytes(name)));
        // A pipe can be read only once.
        let path = path.filter(|path| path.is_file() && !open.contains(path));
        match path.and_then(|path| Some((std::fs::read(&path).ok()?, path))) {
            Some((bytes, _)) if language == Language::Rust => {
                expanded.extend(String::from_utf8_lossy(&bytes).lines().map(OsString::from));
            }
            Some((bytes, path)) => {
                open.push(path);
                expanded.extend(expand_within(language, &split(&bytes), home, open));
                open.pop();
            }
            None => expanded.push(word.clone()),
        }
    }
    expanded
}

/// Splits as clang does, which is not as a shell does: a backslash escapes within any quotes, and `#` is a letter.
fn split(bytes: &[u8]) -> Vec<OsString> {
    let decoded = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0);
    let mut bytes = decoded.as_ref().map_or(bytes, |text| text.as_bytes()).iter().copied();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => (quote, word) = (Some(byte), Some(word.unwrap_or_default())),
            (_, Some(opening)) if byte == opening => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// One word that stands for `words`, however many they are.
pub fn contract(language: Language, words: &[OsString]) -> Result<OsString> {
    let line = |word: &OsString| match language {
        Language::Rust => [word.as_bytes(), b"\n"].concat(),
        _ => {
            let escaped = word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]);
            [b'"'].into_iter().chain(escaped).chain(*b"\"\n").collect()
        }
    };
    Ok(concat("@", &inherited_file(&words.iter().flat_map(line).collect::<Vec<_>>())?))
}

/// The path of a file in memory. It lasts as long as this process and the compiler that takes its place.
pub fn inherited_file(bytes: &[u8]) -> Result<PathBuf> {
    let descriptor = rustix::fs::memfd_create("tessel", rustix::fs::MemfdFlags::empty());
    let mut file = File::from(descriptor.context("cannot make a file in memory")?);
    file.write_all(bytes).context("cannot write a file in memory")?;
    Ok(format!("/proc/self/fd/{}", file.into_raw_fd()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_clang_does() {
        assert_eq!(split(b"-DA=#1 #b\r\n'c\\' d' \"\" e\\ f"), ["-DA=#1", "#b", "c' d", "", "e f"]);
        assert_eq!(split(b"\xef\xbb\xbf-a -b"), ["-a", "-b"]);
        assert_eq!(split(b"\xff\xfe-\0a\0 \0b\0"), ["-a", "b"]);
    }

    #[test]
    fn words_survive_a_round_trip() {
        let words = ["a b", "-D\"c\"", "d\\e", "é"].map(OsString::from);
        for language in [Language::C, Language::Rust] {
            assert_eq!(expand(language, &[contract(language, &words).unwrap()], Path::new(".")), words);
        }
    }

    #[test]
    fn a_file_that_includes_itself_is_left_to_the_compiler() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("own"), "-a @own @missing").unwrap();
        assert_eq!(expand(Language::C, &["@own".into()], home.path()), ["-a", "@own", "@missing"]);
    }
}
