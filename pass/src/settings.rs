//! The options: `-tessel-NAME` on the host's LLVM command line, or in `TESSEL_OPTIONS`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use regex_lite::Regex;
use tessel_search::recipe::Schedules;
use tessel_search::{BoxMode, Options, Point};
use tessel_tools::export::Format;

use crate::profile::Knowledge;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub options: Options,
    pub schedule: Schedules,
    /// The directory that gets a file for each SCoP.
    pub export: Option<PathBuf>,
    pub format: Option<Format>,
    pub trace: bool,
    pub count: bool,
    pub interpret: bool,
    pub before_link: bool,
    pub profile_generate: bool,
    pub profile: Option<Arc<Knowledge>>,
    /// The directory that gets a machine-readable report for each module.
    pub report: Option<PathBuf>,
    only: Option<Regex>,
    skip: Option<Regex>,
    limit: Option<u64>,
    /// `-tessel-dispatch=off`
    pub no_dispatch: bool,
    pub vector_bytes: Option<usize>,
    l1_bytes: Option<usize>,
    l2_bytes: Option<usize>,
    l3_bytes: Option<usize>,
}

type Parsed<T> = Result<T, String>;

/// A name, the form of its value (none for a switch), a line of help, and how to store the value.
struct Flag(&'static str, &'static str, &'static str, fn(&mut Settings, &str) -> Parsed<()>);

macro_rules! flag {
    ($name:literal, $value:literal, $($field:ident).+, $parse:expr, $help:literal) => {
        Flag(concat!("tessel-", $name), $value, $help, |settings, text| {
            settings.$($field).+ = $parse(text)?.into();
            Ok(())
        })
    };
}

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    flag!("force", "", options.force, switch, "Transform whatever is legal, whatever the gain or the sizes"),
    flag!("parallel", "", options.parallel, switch, "Run loops on several threads, through OpenMP"),
    flag!("no-alloc", "", options.no_alloc, switch, "Let the new code call no library function"),
    flag!("before-link", "", before_link, switch, "With ThinLTO, optimize when compiling, and not only when linking"),
    flag!("mpib", "auto|always|never", options.inner_boxes, box_mode, "When to split a domain around its inner box"),
    flag!("schedule", "FILE", schedule, schedules, "Apply the transformations in this file"),
    flag!("export", "DIRECTORY", export, directory, "Write each SCoP into this directory, for other polyhedral tools"),
    flag!("format", "openscop|polylib|isl|schedule", format, str::parse::<Format>, "The format of exported and printed SCoPs"),
    flag!("profile-generate", "", profile_generate, switch, "Make the program record its nests' times and shapes"),
    flag!("profile-use", "FILE", profile, profile, "Plan for what this profile has recorded"),
    flag!("trace", "", trace, switch, "Insert the hooks that `tessel check` reads"),
    flag!("interpret", "", interpret, switch, "Run each model and its new loops on small sizes, and compare them"),
    flag!("count", "", count, switch, "Print at exit how often each fast path ran"),
    flag!("report", "DIRECTORY", report, directory, "Write what was decided, as JSON, into this directory"),
    flag!("only", "REGEX", only, regex, "Optimize only the functions whose symbol matches"),
    flag!("skip", "REGEX", skip, regex, "Leave alone the functions whose symbol matches"),
    flag!("limit", "N", limit, count, "Rewrite only the first N SCoPs"),
    flag!("vector-bytes", "BYTES", vector_bytes, vector_bytes, "The width of a vector"),
    flag!("dispatch", "auto|off", no_dispatch, is_off, "Whether to add versions for wider vectors where no CPU is named"),
    flag!("l1", "BYTES", l1_bytes, cache_bytes, "The size of the level 1 data cache"),
    flag!("l2", "BYTES", l2_bytes, cache_bytes, "The size of the level 2 cache"),
    flag!("l3", "BYTES", l3_bytes, cache_bytes, "The size of the level 3 cache"),
    flag!("sizes", "NAME=N,.../...", options.sizes, points, "Say in each remark what gain is expected at these sizes"),
    flag!("tile", "N", options.tile_size, tile_size, "The iterations of each loop in a cache tile"),
];

impl Settings {
    /// Whether `-tessel-only` and `-tessel-skip` let a function through.
    pub fn selects(&self, symbol: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.is_match(symbol))
            && !self.skip.as_ref().is_some_and(|skip| skip.is_match(symbol))
    }

    /// Counts one SCoP that is about to be rewritten, and says whether `-tessel-limit` allows it.
    pub fn admits_another_scop(&self) -> bool {
        static SEEN: AtomicU64 = AtomicU64::new(0);
        self.limit.is_none_or(|limit| SEEN.fetch_add(1, Ordering::Relaxed) < limit)
    }

    /// The sizes of the three caches, where the user has given them.
    pub fn cache_bytes(&self) -> [Option<usize>; 3] {
        [self.l1_bytes, self.l2_bytes, self.l3_bytes]
    }
}

#[derive(Default)]
struct State {
    settings: Arc<Settings>,
    /// What is wrong with `TESSEL_OPTIONS`. It is read before the host can report an error.
    mistake: Option<String>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn current() -> Arc<Settings> {
    state().settings.clone()
}

pub fn take_mistake() -> Option<String> {
    state().mistake.take()
}

/// Reads the environment, and adds the options to the command line, which therefore wins.
pub fn register() {
    let variable = std::env::var_os("TESSEL_OPTIONS").unwrap_or_default();
    if let Err(mistake) = set_all(&variable.to_string_lossy()) {
        state().mistake = Some(format!("in TESSEL_OPTIONS: {mistake}"));
    }
    for flag @ Flag(name, value, help, _) in FLAGS {
        tessel_llvm::options::add(name, value, help, Box::new(|text| set(flag, text)));
    }
}

fn set(Flag(.., store): &Flag, text: &str) -> Parsed<()> {
    store(Arc::make_mut(&mut state().settings), text)
}

fn set_all(line: &str) -> Parsed<()> {
    for word in shlex::split(line).ok_or("a quote is not closed")? {
        let (name, text) = word.split_once('=').unwrap_or((&word, ""));
        let Some(flag) = FLAGS.iter().find(|flag| flag.0 == name.trim_start_matches('-')) else {
            let names: Vec<_> = FLAGS.iter().map(|flag| flag.0).collect();
            return Err(format!("there is no option '{name}'; there are -{}", names.join(", -")));
        };
        set(flag, text).map_err(|mistake| format!("for the -{} option: {mistake}", flag.0))?;
    }
    Ok(())
}

fn expected(what: &str, text: &str) -> String {
    format!("expected {what}, not '{text}'")
}

fn switch(text: &str) -> Parsed<bool> {
    match text {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(expected("true or false", text)),
    }
}

fn is_off(text: &str) -> Parsed<bool> {
    match text {
        "auto" => Ok(false),
        "off" => Ok(true),
        _ => Err(expected("auto or off", text)),
    }
}

fn box_mode(text: &str) -> Parsed<BoxMode> {
    match text {
        "auto" => Ok(BoxMode::Auto),
        "always" => Ok(BoxMode::Always),
        "never" => Ok(BoxMode::Never),
        _ => Err(expected("auto, always or never", text)),
    }
}

fn schedules(path: &str) -> Parsed<Schedules> {
    Schedules::read(path.as_ref())
}

fn profile(path: &str) -> Parsed<Arc<Knowledge>> {
    Knowledge::read(path).map(Arc::new)
}

fn points(text: &str) -> Parsed<Vec<Point>> {
    text.split('/').map(str::parse).collect()
}

fn directory(path: &str) -> Parsed<PathBuf> {
    Some(PathBuf::from(path)).filter(|path| path.is_dir()).ok_or_else(|| expected("a directory that exists", path))
}

fn regex(text: &str) -> Parsed<Regex> {
    Regex::new(text).map_err(|error| format!("'{text}' is not a regular expression: {error}"))
}

fn count(text: &str) -> Parsed<u64> {
    text.parse().map_err(|_| expected("a whole number, 0 or more", text))
}

fn vector_bytes(text: &str) -> Parsed<usize> {
    text.parse()
        .ok()
        .filter(|bytes| [16, 32, 64, 128].contains(bytes))
        .ok_or_else(|| expected("16, 32, 64 or 128", text))
}

fn cache_bytes(text: &str) -> Parsed<usize> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "" => Some(1),
        "k" | "K" | "KiB" => Some(1 << 10),
        "m" | "M" | "MiB" => Some(1 << 20),
        _ => None,
    };
    let bytes = digits.parse::<usize>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    bytes
        .filter(|bytes| (256..=1 << 31).contains(bytes))
        .ok_or_else(|| expected("a size from 256 bytes to 2048M, such as 32768, 512K or 16M", text))
}

fn tile_size(text: &str) -> Parsed<i64> {
    text.parse()
        .ok()
        .filter(|size| (1..=65536).contains(size))
        .ok_or_else(|| expected("a number from 1 to 65536", text))
}
