//! Takes Tessel's options out of a compiler's command line, so that each can go by a route that its host knows.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};
use tessel_search::recipe::Schedules;

use super::{Compiler, Language, concat};
use crate::layout;

const VARIABLE: &str = "TESSEL_OPTIONS";
const TRACE_RUNTIME: &str = "libtessel_trace_rt.a";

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

    /// Hands the options to every host that `command` starts.
    pub fn export(&self, command: &mut Command) -> Result<()> {
        if !self.given.is_empty() {
            command.env(VARIABLE, shlex::try_join(self.inherited.iter().chain(&self.given).map(String::as_str))?);
        }
        Ok(())
    }

    /// What a link needs because of the options, as flags for a C compiler.
    pub fn libraries(&self, linker: Option<&Compiler>) -> Result<Vec<OsString>> {
        let mut flags = Vec::new();
        if self.is_on("tessel-parallel") || self.schedule_uses_threads() {
            // Not -fopenmp, which would also wake the source's own pragmas.
            let directory = match linker {
                Some(compiler) => compiler.library_directory()?,
                None => Compiler::find(Language::C)?.library_directory()?,
            };
            flags.extend([concat("-L", &directory), "-lomp".into()]);
        }
        if self.is_on("tessel-trace") {
            // Through the linker, so that an earlier `-x c` does not apply to the archive.
            flags.extend(["-Xlinker".into(), layout::library(TRACE_RUNTIME)?.into()]);
        }
        Ok(flags)
    }

    /// A file that cannot be read is left for the plugin to report.
    fn schedule_uses_threads(&self) -> bool {
        let bytes = self.value("tessel-schedule").and_then(|path| std::fs::read(path).ok());
        bytes.is_some_and(|bytes| Schedules::parse(&bytes).is_ok_and(|schedules| schedules.uses_threads()))
    }

    fn is_on(&self, switch: &str) -> bool {
        self.value(switch).is_some_and(|value| !["false", "0"].contains(&value))
    }

    /// The last that is given.
    fn value(&self, wanted: &str) -> Option<&str> {
        let mut values = self.inherited.iter().chain(&self.given).filter_map(|option| {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            (name.trim_start_matches('-') == wanted).then_some(value)
        });
        values.next_back()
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
