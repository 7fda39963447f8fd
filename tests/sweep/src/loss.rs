//! Turns a confirmed loss into a small program that shows it without the sweep.

use crate::case::{Case, LOSS};
use crate::measure::Meter;
use crate::stopwatch::{self, CAREFUL, DRIVER, PLACEMENTS};
use anyhow::Result;
use std::path::Path;
use tessel_fuzz::program::Program;
use tessel_fuzz::setup::Setup;
use tessel_fuzz::shrink::shrink;
use tessel_fuzz::source::Source;
use tessel_fuzz::workshop::{Workshop, compile};
use tessel_harness::Target;

/// Each step of shrinking is two compiles and a timing, about a second.
const SHRINKING_STEPS: usize = 30;

pub struct Loss {
    /// With the one call that loses.
    pub program: Program,
    pub setup: Setup,
    pub gain: f64,
}

impl Loss {
    /// The worst of a kernel's cases, if it is a loss.
    pub fn worst(program: &Program, setup: &Setup, cases: &[Case]) -> Option<Self> {
        let worst = cases.iter().filter(|case| case.gain() < LOSS).min_by(|a, b| a.gain().total_cmp(&b.gain()))?;
        let program = Program { calls: vec![program.calls[worst.call]], ..program.clone() };
        Some(Self { program, setup: setup.clone(), gain: worst.gain() })
    }

    /// Simplifies the kernel for as long as most of the loss stays. The sizes stay too: smaller ones lose for other
    /// reasons.
    pub fn shrink(&mut self, meter: &Meter) -> Result<()> {
        let (bar, sizes) = (self.gain.powf(0.6).min(LOSS), self.program.calls[0].sizes);
        let (mut steps, mut gain) = (0, self.gain);
        let still_loses = |candidate: &Program| {
            let mut candidate = candidate.clone();
            candidate.keep_calls_within(i64::MAX);
            if steps == SHRINKING_STEPS || candidate.calls.first().is_none_or(|call| call.sizes != sizes) {
                return Ok(false);
            }
            steps += 1;
            let found = if meter.build_for_repeats(&candidate, &self.setup)? {
                meter.repeat(&candidate, 0, bar)?.gain
            } else {
                1.0
            };
            if found < bar {
                gain = found;
            }
            Ok(found < bar)
        };
        self.program = shrink(self.program.clone(), still_loses)?;
        self.gain = gain;
        Ok(())
    }

    /// Writes a folder in which `sh run.sh` builds the kernel both ways, and prints the time of each placement.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let (workshop, language, plain) = (Workshop::new(folder, DRIVER)?, self.program.language, self.setup.plain());
        let case = Case::new(&self.program, 0, &self.setup);
        let heading = format!("{:.2}x at {} with {} for {}", self.gain, case.sizes, case.flags, case.target);
        workshop.put(&Source::of(std::slice::from_ref(&self.program)).headed(heading))?;
        let with_plugin = plain.tessel(&self.setup.options);
        let mut commands = vec![compile(&plain, language, "plain.o")?, compile(&with_plugin, language, "tessel.o")?];
        commands.extend(stopwatch::paddings(&workshop)?);
        for (placement, build) in
            PLACEMENTS.into_iter().flat_map(|placement| [(placement, "plain"), (placement, "tessel")])
        {
            commands.push(stopwatch::place(language, build, placement)?);
        }
        commands.push(workshop.build_driver(Target::Native)?);
        commands.push(stopwatch::command(&workshop, &self.program, 0, CAREFUL, &stopwatch::all_placements()));
        workshop.write_script(&commands)
    }
}
