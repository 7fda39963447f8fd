//! A compiler's command line as a list of arguments, each with its value.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::Language;

/// The program that reads an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Driver,
    Preprocessor,
    Frontend,
    Llvm,
    Assembler,
    Linker,
}

#[derive(Debug, Clone)]
pub struct Argument {
    pub route: Route,
    /// The flag or the input as its reader sees it: `-Map` of `-Wl,-Map,out`, and `-Clto` of `-C lto`.
    pub text: String,
    /// The value, where that is a word of its own.
    pub value: Option<String>,
    /// The words that say all this to the driver.
    pub words: Vec<OsString>,
}

/// The flags that hand the next word on, and those that hand on a list with commas.
const FORWARDS: &[(&str, Option<&str>, Route)] = &[
    ("-Xpreprocessor", Some("-Wp,"), Route::Preprocessor),
    ("-Xclang", None, Route::Frontend),
    ("-Xflang", None, Route::Frontend),
    ("-mllvm", None, Route::Llvm),
    ("-Xassembler", Some("-Wa,"), Route::Assembler),
    ("-Xlinker", Some("-Wl,"), Route::Linker),
];

/// The flags of clang, flang and GCC whose value may be the next word.
const CLANG_VALUES: &str = "
    -o --output -x --language -I -L -l -D -U -B -F -T -u -e -z -J -module-dir -MF -MT -MQ -MJ -include -include-pch
    -imacros -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -ivfsoverlay -target -arch
    --sysroot --config --param -resource-dir -working-directory -framework -rpath -mmlir -Xanalyzer -Xarch_host
    -fdebug-compilation-dir -fintrinsic-modules-path -serialize-diagnostics --serialize-diagnostics -dependency-file
    -dependency-dot -module-dependency-dir -gen-cdb-fragment-path -dumpdir -dumpbase -dumpbase-ext -aux-info
    -index-store-path -header-include-file -serialize-diagnostic-file -diagnostic-log-file -opt-record-file
    -stack-usage-file -split-dwarf-file -split-dwarf-output -coverage-notes-file -coverage-data-file -load";
const RUSTC_VALUES: &str = "
    -o -L -l -A -W -D -F --out-dir --emit --print --crate-name --crate-type --edition --cfg --check-cfg --extern
    --target --sysroot --cap-lints --error-format --json --color --remap-path-prefix";
/// Those of the linkers' that name a file to write.
const LINKER_VALUES: &str = "
    -o --output -Map --Map --dependency-file --out-implib --reproduce --why-extract --print-archive-stats
    --thinlto-cache-dir --opt-remarks-filename";

pub fn parse(language: Language, words: &[OsString]) -> Vec<Argument> {
    let pieces = if language == Language::Rust { rustc_pieces(words) } else { clang_pieces(words) };
    let mut pieces = pieces.into_iter().peekable();
    let mut arguments = Vec::new();
    while let Some(mut argument) = pieces.next() {
        if argument.takes_a_value(language)
            && let Some(value) = pieces.next_if(|next| next.route == argument.route)
        {
            argument.value = Some(value.text);
            argument.words.extend(value.words);
        }
        arguments.push(argument);
    }
    arguments
}

/// The words of `arguments`, for the driver.
pub fn words(arguments: impl IntoIterator<Item = Argument>) -> Vec<OsString> {
    arguments.into_iter().flat_map(|argument| argument.words).collect()
}

impl Argument {
    /// Whether this is one of `patterns`, which white space separates. A `*` at a pattern's end stands for any text.
    pub fn is(&self, patterns: &str) -> bool {
        patterns.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => self.text.starts_with(start),
            None => self.text == pattern,
        })
    }

    pub fn is_input(&self) -> bool {
        self.route == Route::Driver && (self.text == "-" || !self.text.starts_with('-'))
    }

    /// The value of `flag` in any spelling: `-x c`, `-xc` or `--emit=link`.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let rest = self.text.strip_prefix(flag)?;
        match rest {
            "" => self.value.as_deref(),
            _ if flag.len() == "-x".len() => Some(rest),
            _ => rest.strip_prefix('='),
        }
    }

    fn takes_a_value(&self, language: Language) -> bool {
        match self.route {
            _ if language == Language::Rust => self.is(RUSTC_VALUES),
            Route::Driver | Route::Frontend => self.is(CLANG_VALUES),
            Route::Preprocessor => self.is(CLANG_VALUES) || self.is("-MD -MMD"),
            Route::Linker => self.is(LINKER_VALUES),
            Route::Assembler => self.is("-o --MD"),
            Route::Llvm => self.is("-info-output-file --info-output-file"),
        }
    }
}

fn piece(route: Route, forward: Option<&str>, word: &OsStr) -> Argument {
    let words = forward.map(OsString::from).into_iter().chain([word.to_owned()]).collect();
    Argument { route, text: word.to_string_lossy().into_owned(), value: None, words }
}

/// One piece for each word that a reader gets.
fn clang_pieces(words: &[OsString]) -> Vec<Argument> {
    let mut pieces = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let after = |start: &str| word.as_bytes().strip_prefix(start.as_bytes());
        let forwarded = FORWARDS.iter().find_map(|&(flag, list, route)| {
            let handed: Vec<&[u8]> = match (after(flag), list.and_then(after)) {
                (Some([]), _) => vec![words.next()?.as_bytes()],
                (Some([b'=', joined @ ..]), _) => vec![joined],
                (_, list) => list?.split(|&byte| byte == b',').collect(),
            };
            Some(handed.into_iter().map(move |word| piece(route, Some(flag), OsStr::from_bytes(word))))
        });
        match forwarded {
            Some(forwarded) => pieces.extend(forwarded),
            None => pieces.push(piece(Route::Driver, None, word)),
        }
    }
    pieces
}

/// The same, with one spelling for each of rustc's settings: `-Copt-level=3` for `--codegen opt_level=3`.
fn rustc_pieces(words: &[OsString]) -> Vec<Argument> {
    let mut pieces = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let mut piece = piece(Route::Driver, None, word);
        if piece.is("-C -Z --codegen")
            && let Some(setting) = words.next()
        {
            piece.text += &setting.to_string_lossy();
            piece.words.push(setting.clone());
        }
        if let Some(setting) = piece.text.strip_prefix("--codegen") {
            piece.text = format!("-C{}", setting.trim_start_matches('='));
        }
        if piece.is("-C* -Z*") {
            let (name, value) = piece.text.split_at(piece.text.find('=').unwrap_or(piece.text.len()));
            piece.text = name.replace('_', "-") + value;
        }
        pieces.push(piece);
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(language: Language, line: &str, expected: &str) {
        let words: Vec<_> = line.split(' ').map(OsString::from).collect();
        let shown = |each: Argument| format!("{:?}:{}({})", each.route, each.text, each.value.unwrap_or_default());
        assert_eq!(parse(language, &words).into_iter().map(shown).collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn a_value_stays_with_its_flag() {
        check(Language::C, "-include a.c b.c", "Driver:-include(a.c) Driver:b.c()");
        check(Language::C, "-Wl,-Map,out,a.o", "Linker:-Map(out) Linker:a.o()");
        check(Language::C, "-Xclang -dependency-file -Xclang=d -o", "Frontend:-dependency-file(d) Driver:-o()");
        check(Language::C, "-Wp,-MD,d -MD a.c", "Preprocessor:-MD(d) Driver:-MD() Driver:a.c()");
    }

    #[test]
    fn rustc_has_one_spelling() {
        for line in ["-Copt-level=a_b", "-C opt_level=a_b", "--codegen opt-level=a_b", "--codegen=opt-level=a_b"] {
            check(Language::Rust, line, "Driver:-Copt-level=a_b()");
        }
    }
}
