//! What a command line asks of clang or flang.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::arguments::{self, Argument, Route};
use super::{Language, response};

const STOPS_EARLY: &str = "
    -c --compile -S --assemble -E --preprocess -M -MM --dependencies --user-dependencies -fsyntax-only --precompile
    --analyze -emit-ast -extract-api -fmodule-header*";
const HEADERS: [&str; 6] = [".h", ".H", ".hh", ".hpp", ".hxx", ".h++"];
/// Parts of the triples for which lld loads no plugin.
const PLAIN_LINKERS: [&str; 5] = ["wasm", "windows", "mingw", "cygwin", "uefi"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lto {
    #[default]
    Off,
    Thin,
    Full,
}

/// What a link makes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Dynamic,
    Static,
    /// An object for a later link, as with `-r`.
    Partial,
}

#[derive(Debug, Default, PartialEq)]
pub struct Job {
    pub links: bool,
    pub linkage: Linkage,
    pub lto: Lto,
    pub linker: Option<String>,
    pub target: Option<String>,
    pub output: Option<PathBuf>,
    /// The output is preprocessed source, with its line markers.
    pub preprocesses: bool,
    /// It writes a dependency file while it compiles.
    pub lists_dependencies: bool,
}

impl Job {
    pub fn of(words: &[OsString]) -> Self {
        let arguments = arguments::parse(Language::C, &response::expand(Language::C, words, Path::new(".")));
        let (own, handed_on): (Vec<_>, Vec<_>) = arguments.into_iter().partition(|each| each.route == Route::Driver);
        let has = |patterns| own.iter().any(|argument| argument.is(patterns));
        let hands = |route, patterns| handed_on.iter().any(|each| each.route == route && each.is(patterns));
        let last = |flags: &[&str]| {
            own.iter().rev().find_map(|each| flags.iter().find_map(|flag| each.value_of(flag))).map(String::from)
        };
        Self {
            // Inputs may all be the linker's own, as in `-Wl,main.o`.
            links: !has(STOPS_EARLY) && (has_linkable_input(&own) || has("-l*") || hands(Route::Linker, "*")),
            linkage: match (has("-r") || hands(Route::Linker, "-r --relocatable"), has("-static --static -static-pie"))
            {
                (true, _) => Linkage::Partial,
                (false, true) => Linkage::Static,
                (false, false) => Linkage::Dynamic,
            },
            lto: match own.iter().rfind(|each| each.is("-flto -flto=* -fno-lto")).map(|flag| flag.text.as_str()) {
                None | Some("-fno-lto") => Lto::Off,
                Some("-flto=thin") => Lto::Thin,
                Some(_) => Lto::Full,
            },
            linker: last(&["--ld-path"]).or(last(&["-fuse-ld"])),
            target: last(&["--target", "-target"]),
            output: last(&["-o", "--output"]).filter(|name| name != "-").map(PathBuf::from),
            preprocesses: has("-E") && !has("-P -dM -M -MM"),
            lists_dependencies: has("-MD -MMD") || hands(Route::Preprocessor, "-MD -MMD"),
        }
    }

    /// Whether there is any linker for the target that loads a plugin.
    pub fn target_loads_plugins(&self) -> bool {
        !self.target.as_ref().is_some_and(|triple| PLAIN_LINKERS.iter().any(|part| triple.contains(part)))
    }
}

/// A header is precompiled, not linked.
fn has_linkable_input(arguments: &[Argument]) -> bool {
    let mut language = "none";
    arguments.iter().any(|argument| {
        language = argument.value_of("-x").or(argument.value_of("--language")).unwrap_or(language);
        let is_header = match language {
            "none" => HEADERS.iter().any(|end| argument.text.ends_with(end)),
            named => named.contains("header"),
        };
        argument.is_input() && !is_header
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Job {
        Job::of(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn knows_which_commands_link() {
        for line in ["a.c", "a.o -o a", "-x c -", "a.o -Xlinker -E", "-Wl,a.o", "-L . -lmain", "-x c a.h"] {
            assert!(job(line).links, "{line}");
        }
        for line in ["-c a.c", "a.c -E", "-v", "-flto -I dir --version", "-c a.c -Wl,-z,now"] {
            assert!(!job(line).links, "{line}");
        }
        for line in ["-x c-header a -o a.pch", "-xc-header a.inc", "--language=c++-header a", "-x none a.h"] {
            assert!(!job(line).links, "{line}");
        }
    }

    #[test]
    fn the_last_lto_flag_wins() {
        assert_eq!(job("-flto -flto=thin a.o").lto, Lto::Thin);
        assert_eq!(job("-flto -fno-lto a.o").lto, Lto::Off);
    }

    #[test]
    fn reads_response_files() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "-flto=thin\n'a b.o' -fuse-ld=gold").unwrap();
        let expected = Job { links: true, lto: Lto::Thin, linker: Some("gold".into()), ..Job::default() };
        assert_eq!(job(&format!("@{}", file.path().display())), expected);
    }
}
