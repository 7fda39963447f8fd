//! Measures the cases of a batch, and builds no more than that needs.
//!
//! The first build has `-tessel-count`, and tells which kernels were rewritten and which path each call takes. A kernel
//! that was left alone needs no timing. A case that seems to lose is timed again, carefully and without the counters.

use crate::case::{Case, Path, SUSPECT};
use crate::estimate;
use crate::stopwatch::{self, CAREFUL, DRIVER, PLACEMENTS, QUICK, library};
use anyhow::Result;
use tempfile::TempDir;
use tessel_fuzz::program::{Language, Program};
use tessel_fuzz::setup::Setup;
use tessel_fuzz::source::Source;
use tessel_fuzz::workshop::{Workshop, compile};
use tessel_harness::{Compiler, Counts, Target, sources_in};
use tessel_report::Nest;

pub struct Meter {
    workshop: Workshop,
    _folder: TempDir,
}

/// What to find out beside the gain.
#[derive(Clone, Copy)]
pub struct Extras {
    /// The expected gain of each case that takes a fast path.
    pub estimates: bool,
    /// The gain under `-tessel-force` of each case that does not.
    pub forced: bool,
}

/// The result of a careful timing.
#[derive(Clone, Copy)]
pub struct Repeated {
    pub plain_ns: f64,
    pub gain: f64,
}

impl Meter {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let workshop = Workshop::new(folder.path(), DRIVER)?;
        workshop.provide_driver(Target::Native)?;
        for command in stopwatch::paddings(&workshop)? {
            workshop.run(command)?.success()?;
        }
        Ok(Self { workshop, _folder: folder })
    }

    /// The cases of each program.
    pub fn measure(&self, programs: &[Program], setup: &Setup, extras: Extras) -> Result<Vec<Vec<Case>>> {
        let language = programs[0].language;
        self.workshop.put(&Source::of(programs))?;
        let counting =
            if extras.estimates { estimate::asking(&setup.with_plugin(), programs) } else { setup.with_plugin() };
        let counted = self.build_with_plugin(&counting, language, "counted")?;
        let forcing = setup.plain().tessel(["-tessel-force"]);
        let forced = if extras.forced { self.build_with_plugin(&forcing, language, "forced")? } else { Vec::new() };
        if counted.iter().chain(&forced).any(|nest| nest.optimized) {
            self.workshop.run(compile(&setup.plain(), language, "plain.o")?)?.success()?;
            self.place(language, "plain", &PLACEMENTS[..1])?;
        }
        let mut all = Vec::new();
        for program in programs {
            let (nests, is_forced) = (nests_of(program, &counted), is_rewritten(&nests_of(program, &forced)));
            let cases = (0..program.calls.len()).map(|call| self.first_look(program, call, setup, &nests, is_forced));
            let mut cases = cases.collect::<Result<Vec<_>>>()?;
            for (case, point) in cases.iter_mut().zip(estimate::points(program)) {
                case.expected = point.expected_gain(&nests).filter(|_| case.path == Path::Fast);
            }
            all.push(cases);
        }
        for (program, cases) in programs.iter().zip(&mut all) {
            self.repeat_suspects(program, setup, cases)?;
        }
        Ok(all)
    }

    fn first_look(
        &self,
        program: &Program,
        call: usize,
        setup: &Setup,
        nests: &[&Nest],
        is_forced: bool,
    ) -> Result<Case> {
        let mut case = Case::new(program, call, setup);
        let deepest = nests.iter().max_by_key(|nest| (nest.optimized, nest.depth));
        case.remark = deepest.map(|nest| estimate::without_answers(&nest.message).into()).unwrap_or_default();
        let against_plain = |build| {
            let libraries = ["plain", build].map(|build| library(build, PLACEMENTS[0]));
            stopwatch::time(&self.workshop, program, call, QUICK, &libraries)
        };
        if is_rewritten(nests) {
            let timing = against_plain("counted")?;
            let counts = Counts::of("", &timing.counters);
            (case.plain_ns, case.gain) =
                (Some(timing.nanoseconds[0]), Some(timing.nanoseconds[0] / timing.nanoseconds[1]));
            case.path = if counts.fast == 0 { Path::Fallback } else { Path::Fast };
            case.failed_stage = counts.commonest_fallback();
        }
        if is_forced && case.path != Path::Fast {
            let timing = against_plain("forced")?;
            (case.plain_ns, case.forced) =
                (Some(timing.nanoseconds[0]), Some(timing.nanoseconds[0] / timing.nanoseconds[1]));
        }
        Ok(case)
    }

    fn repeat_suspects(&self, program: &Program, setup: &Setup, cases: &mut [Case]) -> Result<()> {
        let mut suspects = cases.iter_mut().filter(|case| case.gain() < SUSPECT).peekable();
        if suspects.peek().is_some() && self.build_for_repeats(program, setup)? {
            for case in suspects {
                let repeated = self.repeat(program, case.call, SUSPECT)?;
                (case.plain_ns, case.gain, case.repeated) = (Some(repeated.plain_ns), Some(repeated.gain), true);
            }
        }
        Ok(())
    }

    /// Builds one kernel as a user would, at all placements. It stops early, with `false`, if that is left alone.
    pub fn build_for_repeats(&self, program: &Program, setup: &Setup) -> Result<bool> {
        self.workshop.put(&Source::of(std::slice::from_ref(program)))?;
        let nests = self.build_with_plugin(&setup.plain().tessel(&setup.options), program.language, "tessel")?;
        if !nests.iter().any(|nest| nest.optimized) {
            return Ok(false);
        }
        self.workshop.run(compile(&setup.plain(), program.language, "plain.o")?)?.success()?;
        self.place(program.language, "tessel", &PLACEMENTS[1..])?;
        self.place(program.language, "plain", &PLACEMENTS)?;
        Ok(true)
    }

    /// Times a call carefully. A gain below `bar` must show in two processes, and the better one counts.
    pub fn repeat(&self, program: &Program, call: usize, bar: f64) -> Result<Repeated> {
        let once = || -> Result<Repeated> {
            let (plain_ns, tessel_ns) =
                stopwatch::time(&self.workshop, program, call, CAREFUL, &stopwatch::all_placements())?.medians();
            Ok(Repeated { plain_ns, gain: plain_ns / tessel_ns })
        };
        let first = once()?;
        let second = if first.gain < bar { once()? } else { first };
        Ok(if first.gain > second.gain { first } else { second })
    }

    /// Compiles `BUILD.o`, and links it at the first placement if anything in it was rewritten.
    fn build_with_plugin(&self, compiler: &Compiler, language: Language, build: &str) -> Result<Vec<Nest>> {
        let reports = tempfile::tempdir_in(self.workshop.folder())?;
        let reporting = compiler.tessel([format!("-tessel-report={}", reports.path().display())]);
        self.workshop.run(compile(&reporting, language, &format!("{build}.o"))?)?.success()?;
        let mut nests = Vec::new();
        for file in sources_in(reports.path())? {
            nests.extend(tessel_report::from_json(&std::fs::read_to_string(file)?)?);
        }
        if nests.iter().any(|nest| nest.optimized) {
            self.place(language, build, &PLACEMENTS[..1])?;
        }
        Ok(nests)
    }

    fn place(&self, language: Language, build: &str, placements: &[usize]) -> Result<()> {
        for &placement in placements {
            self.workshop.run(stopwatch::place(language, build, placement)?)?.success()?;
        }
        Ok(())
    }
}

fn nests_of<'a>(program: &Program, nests: &'a [Nest]) -> Vec<&'a Nest> {
    nests.iter().filter(|nest| nest.function.contains(&program.name())).collect()
}

fn is_rewritten(nests: &[&Nest]) -> bool {
    nests.iter().any(|nest| nest.optimized)
}
