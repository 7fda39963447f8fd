//! Reads a compilation database, and rewrites each command for clang or flang, whichever compiler it was for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::compile::Unit;
use crate::host::arguments::{self, Argument, Route};
use crate::host::{Language, response};

/// Flags that serve only the build: its maps of modules and its precompiled headers, which may be missing, stale or
/// another compiler's, and the directories for its own reports.
const OF_THE_BUILD: &str = "
    -fmodule-mapper* -fmodules-ts -include-pch -fpch-* -fpreprocessed
    -tessel-report* --tessel-report* -tessel-export* --tessel-export*";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn read(database: &Path) -> Result<Vec<Unit>> {
    let bytes = std::fs::read(database)?;
    let entries: Vec<Entry> = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?;
    let home = std::path::absolute(database)?.with_file_name("");
    let units = entries.into_iter().filter_map(|entry| entry.into_unit(&home).transpose());
    let units = units.collect::<Result<Vec<_>>>()?;
    ensure!(!units.is_empty(), "it lists no C, C++ or Fortran file");
    Ok(units)
}

impl Entry {
    /// `None` for a header, or a file in another language.
    fn into_unit(self, home: &Path) -> Result<Option<Unit>> {
        let directory = home.join(&self.directory);
        let Some(words) = self.arguments.or_else(|| shlex::split(self.command.as_deref()?)) else {
            ensure!(Language::of(&self.file).is_none(), "the entry for {} has no valid command", self.file.display());
            return Ok(None);
        };
        let resolved = |path: &Path| directory.join(path).canonicalize().unwrap_or_else(|_| directory.join(path));
        let source = resolved(&self.file);
        let is_source = |word: &str| resolved(word.as_ref()) == source;
        // The compiler may be several words, as in `ccache tessel cc`.
        let start = words.iter().position(|word| word.starts_with(['-', '@']) || is_source(word));
        let (driver, words) = words.split_at(start.unwrap_or(words.len()));
        let driver = driver.last().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        // CMake writes its maps of modules while it builds.
        let words = words.iter().filter(|word| !(word.starts_with('@') && word.ends_with(".modmap")));
        let by_name = Language::of(&self.file).unwrap_or(Language::C);
        let words = response::expand(by_name, &words.map(OsString::from).collect::<Vec<_>>(), &directory);
        let mut flags = arguments::parse(by_name, &words);

        let before = flags.iter().take_while(|flag| !(flag.is_input() && is_source(&flag.text)));
        let stated = before.filter_map(|flag| flag.value_of("-x")).last().filter(|&name| name != "none");
        let Some((language, kind)) = language(&self.file, driver, stated) else { return Ok(None) };
        let mut words: Vec<OsString> = cross_target(driver).into_iter().map(Into::into).collect();
        words.extend(kind.iter().flat_map(|kind| ["-x".into(), kind.into()]));

        words.extend(header_of_pch(&flags, &directory).iter().flat_map(|header| include(header)));
        flags.retain(|flag| is_portable(language, flag));
        words.extend(flags.into_iter().flat_map(|flag| match flag.value_of("-include") {
            Some(header) if language != Language::Fortran => include(header).into(),
            _ => flag.words,
        }));
        Ok(Some(Unit { language, directory, file: self.file, flags: words }))
    }
}

/// The file's language, and the value for `-x` where its name does not tell.
fn language(file: &Path, driver: &str, stated: Option<&str>) -> Option<(Language, Option<String>)> {
    let language = match stated {
        Some("c" | "cpp-output") => Language::C,
        Some("c++" | "c++-module" | "c++-cpp-output") => Language::Cxx,
        Some("f77" | "f77-cpp-input" | "f95" | "f95-cpp-input") => Language::Fortran,
        Some(_) => return None,
        None => match Language::of(file)? {
            Language::C if driver.contains("++") => return Some((Language::Cxx, Some("c++".into()))),
            by_name => by_name,
        },
    };
    let is_needed = Language::of(file) != Some(language) || language != Language::Fortran;
    Some((language, stated.filter(|_| is_needed).map(String::from)))
}

/// The flag that a name such as `aarch64-linux-gnu-gcc` implies.
fn cross_target(driver: &str) -> Option<String> {
    let (triple, _) = ["-gcc", "-g++", "-gfortran", "-clang"].iter().find_map(|name| driver.split_once(name))?;
    (triple.matches('-').count() >= 2 && !triple.starts_with(std::env::consts::ARCH))
        .then(|| format!("--target={triple}"))
}

fn is_portable(language: Language, flag: &Argument) -> bool {
    // gfortran's standards only forbid things, and flang knows one of them.
    let is_foreign = language == Language::Fortran && flag.is("-std=*");
    let is_unread = matches!(flag.route, Route::Assembler | Route::Linker);
    // A response file that is still here is missing, and the compiler will say so.
    let is_other_input = flag.is_input() && !flag.is("@*");
    !(flag.is(OF_THE_BUILD) || flag.is("-x*") || is_foreign || is_unread || is_other_input)
}

/// The header from which the command's precompiled header was made, unless the command includes that too.
fn header_of_pch(flags: &[Argument], directory: &Path) -> Option<String> {
    let precompiled = flags.iter().find_map(|flag| flag.value_of("-include-pch"))?;
    let (stem, _) = precompiled.rsplit_once('.')?;
    let header = [stem.to_owned(), format!("{stem}.h"), format!("{stem}.hpp")];
    let header = header.into_iter().find(|header| directory.join(header).is_file())?;
    flags.iter().all(|flag| flag.value_of("-include") != Some(&header)).then_some(header)
}

/// The driver's own `-include` would take a precompiled header that lies beside this one.
fn include(header: &str) -> [OsString; 4] {
    ["-Xclang", "-include", "-Xclang", header].map(Into::into)
}
