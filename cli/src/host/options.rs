//! Takes Tessel's options out of a compiler's command line, so that each can go by a route that its host knows.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tessel_search::recipe::Schedules;

use super::{Language, response};

pub const VARIABLE: &str = "TESSEL_OPTIONS";
/// The options whose value is a file that the plugin reads, and those whose value is a directory that it writes into.
const INPUTS: [&str; 2] = ["tessel-schedule", "tessel-profile-use"];
const OUTPUTS: [&str; 2] = ["tessel-report", "tessel-export"];

#[derive(Clone)]
pub struct Options {
    inherited: Vec<String>,
    /// From the command line, each as `-tessel-NAME[=VALUE]`.
    pub given: Vec<String>,
}

impl Options {
    /// Returns the options and the other arguments. An option stands alone, after `-mllvm`, or in `-C llvm-args=`.
    pub fn extract(args: Vec<OsString>) -> Result<(Self, Vec<OsString>)> {
        let inherited = shlex::split(&env::var(VARIABLE).unwrap_or_default());
        let inherited = inherited.with_context(|| format!("in {VARIABLE}: a quote is not closed"))?;
        let (mut given, mut rest) = (Vec::new(), Vec::<OsString>::new());
        for arg in args {
            let text = arg.to_str().unwrap_or("");
            let follows = |flag: &str| rest.last().is_some_and(|last| last == flag);
            let rustc_list =
                text.strip_prefix("-Cllvm-args=").or(text.strip_prefix("llvm-args=").filter(|_| follows("-C")));
            if let Some(list) = rustc_list {
                let others: Vec<_> = list.split_whitespace().filter(|word| ours(word).is_none()).collect();
                given.extend(list.split_whitespace().filter_map(ours));
                rest.push(format!("{}{}", &text[..text.len() - list.len()], others.join(" ")).into());
            } else if let Some(option) = ours(text.strip_prefix("-mllvm=").unwrap_or(text))
                && !["-Xclang", "-Xflang", "-Xlinker"].into_iter().any(follows)
            {
                rest.pop_if(|last| last == "-mllvm");
                given.push(option);
            } else {
                rest.push(arg);
            }
        }
        Ok((Self { inherited, given }, rest))
    }

    /// The same, with the options in response files too. Those files stay as they are unless they hold one.
    pub fn extract_all(language: Language, args: Vec<OsString>) -> Result<(Self, Vec<OsString>)> {
        let (all, rest) = Self::extract(response::expand(language, &args, Path::new(".")))?;
        let direct = Self::extract(args)?;
        Ok(if all.given == direct.0.given { direct } else { (all, vec![response::contract(language, &rest)?]) })
    }

    /// Makes the paths in the options start from `home`, wherever the compiler runs.
    pub fn anchor(&mut self, home: &Path) {
        for option in self.inherited.iter_mut().chain(&mut self.given) {
            *option = anchored(option, home);
        }
    }

    /// Hands the options to every host that `command` starts; the given ones only if they have no other way.
    pub fn export(&self, command: &mut Command, with_given: bool) -> Result<()> {
        let options: Vec<_> = self.inherited.iter().chain(self.given.iter().filter(|_| with_given)).collect();
        if !options.is_empty() {
            command.env(VARIABLE, shlex::try_join(options.into_iter().map(String::as_str))?);
        }
        Ok(())
    }

    /// A later one overrides an earlier.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.inherited.iter().chain(&self.given)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// A pipe is left out, since only one reader gets its text.
    pub fn input_files(&self) -> impl Iterator<Item = PathBuf> {
        INPUTS.iter().filter_map(|name| std::path::absolute(self.value(name)?).ok()).filter(|path| path.is_file())
    }

    pub fn writes_files(&self) -> bool {
        OUTPUTS.iter().any(|name| self.value(name).is_some())
    }

    pub fn records_profile(&self) -> bool {
        self.is_on("tessel-profile-generate")
    }

    pub fn uses_threads(&self) -> bool {
        self.is_on("tessel-parallel") || self.schedule_uses_threads()
    }

    /// A file that cannot be read is left for the plugin to report.
    fn schedule_uses_threads(&self) -> bool {
        let file = self.value("tessel-schedule").map(Path::new).filter(|path| path.is_file());
        let schedules = file.and_then(|path| Schedules::read(path).ok());
        schedules.is_some_and(|schedules| schedules.uses_threads())
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.value(switch).is_some_and(|value| !["false", "0"].contains(&value))
    }

    /// The last that is given.
    fn value(&self, wanted: &str) -> Option<&str> {
        let mut values = self.all().filter_map(|option| {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            (name.trim_start_matches('-') == wanted).then_some(value)
        });
        values.next_back()
    }
}

/// `word`, with its path under `home` if it is an option that names one.
pub fn anchored(word: &str, home: &Path) -> String {
    let names_a_path = |name: &str| INPUTS.iter().chain(&OUTPUTS).any(|&each| each == name.trim_start_matches('-'));
    match word.split_once('=') {
        Some((name, path)) if names_a_path(name) && !path.is_empty() => format!("{name}={}", home.join(path).display()),
        _ => word.into(),
    }
}

fn ours(word: &str) -> Option<String> {
    word.strip_prefix("--tessel-").or(word.strip_prefix("-tessel-")).map(|rest| format!("-tessel-{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(line: &str, given: &str, rest: &str) {
        let (options, others) = Options::extract(line.split(',').map(Into::into).collect()).unwrap();
        assert_eq!(options.given.join(","), given);
        assert_eq!(others.join(",".as_ref()), rest);
    }

    #[test]
    fn takes_every_spelling() {
        check("-O2,-mllvm,-tessel-force,a.c", "-tessel-force", "-O2,a.c");
        check("--tessel-tile=4,-mllvm=-tessel-count", "-tessel-tile=4,-tessel-count", "");
        check("-C,llvm-args=-tessel-force -other", "-tessel-force", "-C,llvm-args=-other");
        check("-Cllvm-args=-tessel-force", "-tessel-force", "-Cllvm-args=");
    }

    #[test]
    fn leaves_the_rest() {
        check(
            "-mllvm,-polly,-Xclang,-mllvm,-Xclang,-tessel-force",
            "",
            "-mllvm,-polly,-Xclang,-mllvm,-Xclang,-tessel-force",
        );
    }

    #[test]
    fn the_last_value_of_a_switch_wins() {
        let on = |given: &[&str]| {
            Options { inherited: vec!["-tessel-parallel".into()], given: given.iter().map(|&o| o.into()).collect() }
                .is_on("tessel-parallel")
        };
        assert!(on(&[]) && on(&["-tessel-parallel=0", "-tessel-parallel=true"]));
        assert!(!on(&["-tessel-parallel=false"]));
    }
}
