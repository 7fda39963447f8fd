//! Times calls with `driver/time.c`.
//!
//! Where a loop lies in a cache line can change its speed by half, and the plugin moves the original nest. So a careful
//! timing links each build at all four places that the alignment of functions leaves open.

use anyhow::{Context, Result};
use std::process::Command;
use tessel_fuzz::program::{Language, Program};
use tessel_fuzz::workshop::{Driver, Workshop, link};
use tessel_harness::{Compiler, Target};

pub const DRIVER: Driver = Driver { name: "time", text: include_str!("../driver/time.c") };

/// The bytes that go before a build's code.
pub const PLACEMENTS: [usize; 4] = [64, 80, 96, 112];

/// The processor seconds of a first look at a case, and of one careful timing. A long call takes more.
pub const QUICK: f64 = 0.02;
pub const CAREFUL: f64 = 0.1;

pub struct Timing {
    /// For each library.
    pub nanoseconds: Vec<f64>,
    /// What `-tessel-count` printed.
    pub counters: String,
}

pub fn command(workshop: &Workshop, program: &Program, call: usize, seconds: f64, libraries: &[String]) -> Command {
    let mut command = workshop.launch(Target::Native, program.language);
    command.args([program.name(), call.to_string(), seconds.to_string()]).args(libraries);
    command
}

pub fn time(workshop: &Workshop, program: &Program, call: usize, seconds: f64, libraries: &[String]) -> Result<Timing> {
    let ran = workshop.run(command(workshop, program, call, seconds, libraries))?.success()?;
    let time = |line: &str| Ok(line.split_once(' ').context("the driver printed no time")?.1.parse()?);
    Ok(Timing { nanoseconds: ran.stdout.lines().map(time).collect::<Result<_>>()?, counters: ran.stderr })
}

/// Writes the sources of the objects that move a build's code, and returns the commands that assemble them.
pub fn paddings(workshop: &Workshop) -> Result<Vec<Command>> {
    let assemble = |bytes| {
        let source = format!("pad{bytes}.s");
        workshop
            .write(&source, &format!(".text\n.p2align 6\n.skip {bytes}\n.section .note.GNU-stack,\"\",%progbits\n"))?;
        Compiler::new(0, Target::Native).flags(["-c"]).command(source.as_ref(), format!("pad{bytes}.o").as_ref())
    };
    PLACEMENTS.into_iter().map(assemble).collect()
}

pub fn library(build: &str, placement: usize) -> String {
    format!("./{build}{placement}.so")
}

/// The command that makes [`library`] of `BUILD.o`.
pub fn place(language: Language, build: &str, placement: usize) -> Result<Command> {
    link(Target::Native, language, &[&format!("pad{placement}.o"), &format!("{build}.o")], &library(build, placement))
}

/// The libraries of a careful timing: the plain build and the plugin's in turn.
pub fn all_placements() -> Vec<String> {
    PLACEMENTS.iter().flat_map(|&placement| ["plain", "tessel"].map(|build| library(build, placement))).collect()
}

impl Timing {
    /// The median times of the plain build and of the plugin's, in a timing of [`all_placements`].
    pub fn medians(&self) -> (f64, f64) {
        let median = |first: usize| {
            let mut times: Vec<_> = self.nanoseconds.iter().skip(first).step_by(2).copied().collect();
            times.sort_by(f64::total_cmp);
            f64::midpoint(times[(times.len() - 1) / 2], times[times.len() / 2])
        };
        (median(0), median(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_placement_does_not_decide() {
        let timing =
            Timing { nanoseconds: vec![10.0, 20.0, 10.0, 11.0, 5.0, 11.0, 10.0, 11.0], counters: String::new() };
        assert_eq!(timing.medians(), (10.0, 11.0));
    }
}
