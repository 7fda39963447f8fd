//! The order of the phases, and what to try next when one fails.

use std::cell::OnceCell;

use inkwell::values::FunctionValue;
use tessel_analysis::dataflow;
use tessel_codegen::hooks::{self, Watchlist};
use tessel_codegen::platform::{self, Platform};
use tessel_codegen::{body, functions, guard};
use tessel_cost::Model;
use tessel_llvm::AnalysisManager;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_llvm::ir::{Block, Value};
use tessel_llvm::rehearsal;
use tessel_model::{Error, Scop, isl};
use tessel_scop::{Chain, Lifted, Obstacle, Refusal, Survey, Wishes};
use tessel_search::{NoGain, Options, Part, Plan, Report, Verdict};
use tessel_tools::export;
use tessel_transform::normalize;
use tessel_transform::schedule::Tree;

use crate::dispatch::{Levels, Planned, Wide};
use crate::export::Exporter;
use crate::profile::{self, Advice, Recorder, Rewritten};
use crate::remarks::{self, Remark, Spelling};
use crate::repeats::{Bodies, Plans};
use crate::requests::{Requests, Steps};
use crate::settings::Settings;
use crate::target::{self, Origins};
use crate::{Mode, boundary, dispatch, names, same_bits};

/// isl operations for lifting and for normalizing one SCoP, and for everything in one function.
pub const LIFTING_BUDGET: u64 = 1_000_000;
const NORMALIZING_BUDGET: u64 = 2_000_000;
const FUNCTION_BUDGET: u64 = 12_000_000;

/// Optimizes or prints the nests of one function, and says whether it changed.
pub fn run<'ctx>(
    function: FunctionValue<'ctx>,
    analyses: AnalysisManager<'ctx>,
    settings: &Settings,
    mode: Mode,
) -> bool {
    let records = settings.profile_generate && mode == Mode::Optimize && profile::can_record(function);
    let Some(survey) = Survey::of(function).filter(|_| !functions::is_generated(function)) else {
        return records && Recorder::mark_handlers(function);
    };
    // Most functions end here, unless somebody asks what became of single loops.
    let is_asked = mode != Mode::Optimize
        || settings.options.force
        || !settings.schedule.recipes.is_empty()
        || remarks::is_wanted(function);
    if !survey.has_nest() && !is_asked {
        return records && Recorder::mark_handlers(function);
    }
    let (work, watchlist) = (survey.chains(None), Watchlist::default());
    let (requests, exporter) = (Requests::new(function, &settings.schedule), Exporter::new(function, settings));
    let advice = settings.profile.as_deref().map(|knowledge| Advice::new(function, knowledge, &work));
    let mut driver = Driver {
        recorder: records.then(|| Recorder::new(function)),
        advice,
        shapes: Vec::new(),
        wide: None,
        work,
        survey,
        analyses,
        settings,
        mode,
        watchlist,
        requests,
        exporter,
        changed: false,
        is_stale: false,
        loops: OnceCell::new(),
        doubts: OnceCell::new(),
        plans: Plans::default(),
        bodies: Bodies::default(),
    };
    driver.work.reverse();
    if let Some(obstacle) =
        platform::objection(function).map(Obstacle::Function).or_else(|| tessel_scop::objection(function))
    {
        let nests: Vec<_> = driver.work.iter().rev().flat_map(|chain| chain.0.clone()).collect();
        nests.into_iter().for_each(|nest| driver.report_miss(nest, &obstacle.clone().into()));
    } else if driver.work.iter().any(|chain| driver.is_worth_lifting(chain)) {
        isl::with_budget(FUNCTION_BUDGET, || driver.drain());
    } else {
        driver.drain();
    }
    driver.wide = None;
    let is_recorded = driver.recorder.is_some_and(Recorder::finish);
    driver.watchlist.trace(function) || is_recorded || driver.changed
}

struct Driver<'a, 'ctx> {
    survey: Survey<'ctx>,
    analyses: AnalysisManager<'ctx>,
    settings: &'a Settings,
    mode: Mode,
    /// The chains to try, the next one last.
    work: Vec<Chain>,
    /// The refused nests that `-tessel-trace` observes.
    watchlist: Watchlist,
    requests: Requests<'a, 'ctx>,
    exporter: Exporter<'a, 'ctx>,
    recorder: Option<Recorder<'ctx>>,
    advice: Option<Advice<'a>>,
    /// What the profile has of the chain that is being planned.
    shapes: Vec<Vec<i64>>,
    /// Set if that chain is planned for AVX2, which its function's own target lacks.
    wide: Option<Wide<'ctx>>,
    changed: bool,
    /// The function has changed since the survey.
    is_stale: bool,
    /// What LLVM will make of the function as it came. Most functions need neither.
    loops: OnceCell<rehearsal::Loops>,
    doubts: OnceCell<rehearsal::Doubts>,
    plans: Plans,
    bodies: Bodies<'ctx>,
}

/// What has become of a chain that has a model.
enum Outcome {
    Done,
    Divided(Vec<Part>),
    Kept(NoGain),
}

impl Driver<'_, '_> {
    fn drain(&mut self) {
        while let Some(chain) = self.work.pop() {
            self.refresh_survey();
            if let starts @ [_, _, ..] = &self.requests.cuts(&self.places(&chain))[..] {
                let ends = starts[1..].iter().copied().chain([chain.0.len()]);
                let parts: Vec<_> =
                    starts.iter().zip(ends).map(|(&start, end)| Chain(chain.0[start..end].into())).collect();
                self.work.extend(parts.into_iter().rev());
                continue;
            }
            if !self.is_worth_lifting(&chain) {
                chain.0.iter().for_each(|&nest| self.report_miss(nest, &Obstacle::SingleLoop.into()));
                continue;
            }
            if self.heeds_profile(&chain) {
                continue;
            }
            let outcome = boundary::catch(|| self.optimize(&chain));
            self.requests.settle(match &outcome {
                Ok(result) => result.as_ref().err().map(Refusal::to_string),
                Err(panic) => Some(panic.clone()),
            });
            match outcome {
                Ok(Ok(())) => {}
                Ok(Err(refusal)) => self.retry(&chain, &refusal),
                Err(panic) => {
                    functions::discard_unfinished(self.survey.function, self.analyses);
                    let place = self.survey.place(chain.0[0]);
                    remarks::report(self.survey.function, Remark::internal_error(place, &panic));
                }
            }
        }
    }

    /// Cuts a chain as the profile has it, or leaves it alone on the profile's word. Says whether it did either.
    fn heeds_profile(&mut self, chain: &Chain) -> bool {
        let Some(advice) = self.advice.as_ref().filter(|_| !self.takes_everything(chain)) else { return false };
        if let parts @ [_, _, ..] = &advice.parts(chain)[..] {
            self.work.extend(parts.iter().rev().cloned());
        } else if let Some(veto) = advice.veto(chain) {
            chain.0.iter().for_each(|&nest| self.note_miss(nest, veto.name(), &veto));
        } else {
            return false;
        }
        true
    }

    /// The print passes show every model, and the user's steps may name any loop.
    fn takes_everything(&self, chain: &Chain) -> bool {
        chain.0.iter().any(|&nest| self.requests.concern(self.survey.place(nest)))
            || self.settings.options.force
            || matches!(self.mode, Mode::PrintScops | Mode::PrintDependences)
    }

    fn places(&self, chain: &Chain) -> Vec<Option<Place>> {
        chain.0.iter().map(|&nest| self.survey.place(nest)).collect()
    }

    fn is_worth_lifting(&self, chain: &Chain) -> bool {
        self.takes_everything(chain) || chain.0.iter().any(|&nest| self.survey.depth(nest) > 1)
    }

    fn optimize(&mut self, chain: &Chain) -> Result<(), Refusal> {
        let lifted = self.lift(chain, &[])?;
        if self.mode == Mode::PrintScops && self.settings.format.is_none() {
            self.print(chain, &described(&lifted));
            return Ok(());
        }
        // A trace and the user's steps are about the one model that holds for all calls.
        let is_asked_about = self.requests.concern(self.survey.place(chain.0[0])) || self.settings.trace;
        let variants = lifted.windows.usual_steps();
        if !variants.is_empty() && self.mode == Mode::Optimize && !is_asked_about {
            if chain.0.len() > 1 {
                self.work.extend(chain.0.iter().rev().map(|&nest| Chain(vec![nest])));
                return Ok(());
            } else if self.rewrite_variants(chain, &variants) {
                return Ok(());
            }
        }
        match self.rewrite_if_it_gains(chain, lifted)? {
            Outcome::Done => {}
            Outcome::Divided(parts) => self.divide(chain, parts),
            Outcome::Kept(no_gain) => self.keep(chain, &no_gain),
        }
        Ok(())
    }

    fn lift(&mut self, chain: &Chain, steps: &[(Value, i64)]) -> Result<Lifted, Refusal> {
        let function = self.survey.function;
        let may_run_ahead = Platform::of(function, self.settings.options.no_alloc).has_buffers(function);
        let wishes =
            Wishes { forced: self.takes_everything(chain), every_access: self.settings.trace, may_run_ahead, steps };
        let lifted = tracing::info_span!("lift")
            .in_scope(|| isl::with_budget(LIFTING_BUDGET, || tessel_scop::lift(&self.survey, chain, wishes)))?;
        tracing::debug!("lifted\n{}", described(&lifted));
        Ok(lifted)
    }

    /// Puts one guard after another ahead of a nest, each for other steps of its windows. Says whether it put any.
    fn rewrite_variants(&mut self, chain: &Chain, variants: &[tessel_scop::Steps]) -> bool {
        let mut is_rewritten = false;
        for steps in variants {
            self.refresh_survey();
            _ = self.lift(chain, steps).and_then(|lifted| self.rewrite_if_it_gains(chain, lifted));
            if !self.is_stale {
                break;
            }
            is_rewritten = true;
        }
        is_rewritten
    }

    fn refresh_survey(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            self.survey = Survey::of(self.survey.function).expect("the original loops are still there");
        }
    }

    fn rewrite_if_it_gains(&mut self, chain: &Chain, mut lifted: Lifted) -> Result<Outcome, Refusal> {
        let doubts = names::adopt(self.survey.function, &mut lifted);
        let scop = normalized(&lifted.scop)?;
        self.exporter.write(&scop);
        if matches!(self.mode, Mode::PrintScops | Mode::PrintDependences) {
            let text = match self.settings.format {
                Some(format) if self.mode == Mode::PrintScops => export::statements(&scop, format)?,
                Some(format) => export::dependence_polyhedra(&scop, format)?,
                None => format!("{scop}\n{}", dataflow::Dependences::of(&scop)?),
            };
            self.print(chain, &text);
            return Ok(Outcome::Done);
        }
        remarks::note(&lifted, &scop, None);
        let steps = self.requests.steps(&self.places(chain), &scop, &doubts);
        let plan = match tracing::info_span!("plan").in_scope(|| self.judge(chain, &lifted, &scop, &steps))? {
            Verdict::Rewrite(plan) => plan,
            Verdict::Divide(parts) => return Ok(Outcome::Divided(parts)),
            Verdict::Keep(no_gain) => {
                let has_promise_inside = no_gain.has_promise_inside || lifted.is_last_resort;
                return Ok(Outcome::Kept(NoGain { has_promise_inside, ..no_gain }));
            }
        };
        let (function, analyses) = (self.survey.function, self.analyses);
        let rehearse = || tracing::info_span!("rehearse").in_scope(|| rehearsal::doubts(function, analyses));
        let facts = tessel_llvm::target::Target::of(function, analyses);
        same_bits::check(&lifted, &facts, analyses, || self.doubts.get_or_init(rehearse))?;
        if self.settings.interpret {
            let unfused = self.wide.as_ref().map(|_| dispatch::without_fusion(&lifted.scop));
            assert_same_effects(unfused.as_ref().unwrap_or(&lifted.scop), &plan);
        }
        remarks::note(&lifted, &scop, Some(&plan));
        self.exporter.write_order(&self.places(chain), &scop, &plan);
        match self.mode {
            Mode::PrintSchedule => self.print(chain, &plan.printed_schedule().to_string()),
            Mode::PrintAst => self.print(chain, &plan.program.to_string()),
            _ => tracing::info_span!("codegen")
                .in_scope(|| self.rewrite(chain, lifted, &scop, &plan, !steps.is_empty()))?,
        }
        Ok(Outcome::Done)
    }

    /// The user's options, within what the function's platform allows.
    fn options(&self) -> Options {
        let (function, asked) = (self.survey.function, &self.settings.options);
        let platform = Platform::of(function, asked.no_alloc);
        Options {
            parallel: asked.parallel && !platform.no_alloc && !tessel_scop::is_openmp_share(function),
            no_alloc: platform.no_alloc,
            scratch_bytes: platform.scratch_bytes(),
            shapes: self.shapes.clone(),
            ..asked.clone()
        }
    }

    fn origins(&self, chain: &Chain, lifted: &Lifted) -> Origins {
        let function = self.survey.function;
        let cfg = Cfg::of(function).expect("a function with a nest has loops");
        let rehearse = || tracing::info_span!("rehearse").in_scope(|| rehearsal::loops(function, self.analyses));
        Origins::of(&cfg, chain, lifted, self.loops.get_or_init(rehearse))
    }

    fn judge(&mut self, chain: &Chain, lifted: &Lifted, scop: &Scop, steps: &Steps) -> Result<Verdict, Error> {
        let advice = self.advice.as_ref().filter(|_| steps.is_empty());
        self.shapes = advice.map(|advice| advice.shapes(chain, scop)).unwrap_or_default();
        let (function, mut options) = (self.survey.function, self.options());
        // Each step of a window is a version already.
        options.single_version |= lifted.guard.has_steps() || self.bodies.are_large() && options.shapes.is_empty();
        let target = target::of(function, self.analyses, self.settings, scop);
        let Origins { positions, baseline } = self.origins(chain, lifted);
        let model = Model { baseline: &baseline, ..Model::new(scop, &target) };
        self.wide = None;
        if !steps.is_empty() {
            return Ok(Verdict::Rewrite(Box::new(self.requests.follow(&model, steps, &options)?)));
        }
        let search = |model: &Model| {
            let judge = |options: &Options| self.plans.judge(model, &positions, options);
            match advice {
                Some(advice) => advice.choose(chain, scop, &options, judge),
                None => judge(&options).map(|verdict| (verdict, false)),
            }
        };
        let wide = (self.mode == Mode::Optimize)
            .then(|| Wide::for_avx2(function, self.analyses, self.settings, &model, &options));
        let wide = wide.flatten();
        let (verdict, is_shaped) = match &wide {
            Some(wide) => search(&Model { baseline: &baseline, ..Model::new(&wide.scop, &wide.target) })?,
            None => search(&model)?,
        };
        self.wide = wide;
        self.shapes.retain(|_| is_shaped);
        Ok(verdict)
    }

    /// Takes each cluster of a chain as a chain of its own.
    fn divide(&mut self, chain: &Chain, parts: Vec<Part>) {
        assert!(parts.len() > 1, "a chain is divided into shorter ones");
        let mut end = chain.0.len();
        for (at, part) in parts.into_iter().enumerate().rev() {
            let start = if at == 0 { 0 } else { part.start };
            let cluster = Chain(chain.0[start..std::mem::replace(&mut end, start)].to_vec());
            match part.no_gain {
                Some(no_gain) => self.keep(&cluster, &no_gain),
                None => self.work.push(cluster),
            }
        }
    }

    fn keep(&mut self, chain: &Chain, no_gain: &NoGain) {
        for &nest in &chain.0 {
            self.give_up(nest, &Error::NoGain(no_gain.why.clone()).into());
            if no_gain.has_promise_inside {
                self.try_inside(nest);
            }
        }
    }

    fn rewrite(
        &mut self,
        chain: &Chain,
        owned: Lifted,
        scop: &Scop,
        plan: &Plan,
        is_requested: bool,
    ) -> Result<(), Refusal> {
        let lifted = &owned;
        if !self.settings.admits_another_scop() {
            return Err(Obstacle::Bisection.into());
        }
        let function = self.survey.function;
        if let Some(why) = guard::objection(function, lifted) {
            return Err(Obstacle::Emission(why.into()).into());
        }
        let platform = Platform::of(function, self.settings.options.no_alloc);
        let sources: Vec<_> =
            lifted.bindings.origins.iter().map(|origin| origin.with_line().as_instruction()).collect();
        let host = body::Host { function, analyses: self.analyses, platform, sources: &sources };
        let levels = self.wide.take().map(|wide| {
            let (origins, options) = (self.origins(chain, lifted), self.options());
            let (plans, is_frugal) = (&self.plans, self.bodies.are_large());
            let planned = Planned { scop, baseline: &origins.baseline, options: &options, plan, plans, is_frugal };
            Levels::around(wide, &planned, &host, self.settings)
        });
        let versions = dispatch::versions(plan, levels.as_ref());
        let emit = || body::emit(&versions, &host).map_err(|error| Obstacle::Emission(error.to_string()));
        // A trace's hooks go into the body, and name the nest.
        let body =
            if is_requested || self.settings.trace { emit()? } else { self.bodies.find_or(plan, &versions, emit)? };
        let is_forced = self.settings.options.force || is_requested;
        let spare = lifted.bindings.deferred.as_ref().map(|_| self.in_source_order(scop, &host)).transpose()?;
        let without_avx2 = levels.as_ref().map(Levels::without_avx2);
        let request = guard::Request {
            without_avx2: without_avx2.as_ref(),
            is_recorded: self.recorder.is_some(),
            spare,
            size: &(plan.pretest.clone() & plan.entry.clone()),
            is_forced,
            count: self.settings.count,
            platform,
        };

        (self.changed, self.is_stale) = (true, true);
        let (connection, anchors) = guard::connect(function, lifted, body, &request);
        if let Some(connection) = connection.as_ref().filter(|_| self.settings.trace) {
            hooks::trace_scop(function, lifted, connection);
        }
        let is_read = remarks::is_wanted(function) || self.recorder.is_some();
        let sizes = if is_read { Spelling::of(lifted, scop).of_gain(plan, self.shapes.first()) } else { String::new() };
        let window_steps = lifted.guard.describe_steps(&lifted.bindings);
        let remark = |report: &Report| {
            let place = lifted.bindings.place_of(plan.program.scop[report.nest].location);
            let sizes = if report.steps.is_empty() { "" } else { &sizes };
            let ahead = match (&lifted.bindings.ahead, &lifted.bindings.deferred) {
                (Some(_), _) => "ran its inner loops ahead of its calls and stores: ",
                (_, Some(_)) => "deferred its updates, to apply many pivots at once: ",
                _ => "",
            };
            Remark::optimized(
                place,
                format!(
                    "{window_steps}{ahead}{report}{sizes}{}{}",
                    estimates(plan),
                    levels.as_ref().map_or("", Levels::note)
                ),
            )
        };
        plan.reports.iter().for_each(|report| remarks::report(function, remark(report)));
        let is_threaded = self.options().parallel || self.settings.schedule.uses_threads();
        if let (Some(recorder), Some(main)) = (&mut self.recorder, remarks::main_report(plan)) {
            let remark = remark(main);
            recorder.optimized(chain, remark, (owned, scop), Rewritten { anchors, gain: main.gain, is_threaded });
        }
        Ok(())
    }

    fn in_source_order<'ctx>(&self, scop: &Scop, host: &body::Host<'_, 'ctx>) -> Result<FunctionValue<'ctx>, Refusal> {
        let target = target::of(self.survey.function, self.analyses, self.settings, scop);
        let (order, options) =
            (Tree::Statements(scop.statement_ids().collect()), Options { parallel: false, ..self.options() });
        let plan = tessel_search::from_schedule(
            &Model::new(scop, &target),
            &tessel_search::dependences(scop)?,
            order,
            &[],
            &options,
        )?;
        Ok(body::emit(&dispatch::versions(&plan, None), host).map_err(|error| Obstacle::Emission(error.to_string()))?)
    }

    /// Tries shorter chains, and then the nests within a nest.
    fn retry(&mut self, chain: &Chain, refusal: &Refusal) {
        tracing::debug!(nests = chain.0.len(), "refused: {refusal}");
        let is_final = matches!(
            refusal.obstacle,
            Obstacle::Analysis(Error::Refused(_)) | Obstacle::TooSmall | Obstacle::Bisection
        );
        if chain.0.len() > 1 && !is_final {
            return self.work.extend(self.survey.cut(chain, refusal.block).into_iter().rev());
        }
        chain.0.iter().for_each(|&nest| self.give_up(nest, refusal));
        let has_pragma = matches!(refusal.obstacle, Obstacle::Pragma(_)) && refusal.block == Some(chain.0[0]);
        if !is_final && !has_pragma {
            self.try_inside(chain.0[0]);
        }
    }

    fn try_inside(&mut self, nest: Block) {
        let inner = self.survey.chains(Some(nest)).into_iter().rev();
        self.work.extend(inner.filter(|chain| self.is_worth_lifting(chain)).collect::<Vec<_>>());
    }

    fn give_up(&mut self, nest: Block, refusal: &Refusal) {
        self.report_miss(nest, refusal);
        if self.settings.trace && self.mode == Mode::Optimize {
            self.watchlist.consider(&self.survey, nest, refusal);
        }
    }

    fn report_miss(&mut self, nest: Block, refusal: &Refusal) {
        self.note_miss(nest, refusal.obstacle.name(), refusal);
    }

    fn note_miss(&mut self, nest: Block, name: &'static str, reason: &dyn std::fmt::Display) {
        if self.mode != Mode::Optimize {
            println!("# {}: not modelled: {reason}", self.label(nest));
        }
        let remark = Remark::missed(self.survey.place(nest), name, reason);
        self.recorder.iter_mut().for_each(|recorder| recorder.refused(nest, remark.clone()));
        remarks::report(self.survey.function, remark);
    }

    fn label(&self, nest: Block) -> String {
        let name = self.survey.function.get_name().to_string_lossy();
        self.survey.place(nest).map_or_else(|| name.to_string(), |place| format!("{name}:{}", place.line()))
    }

    fn print(&self, chain: &Chain, text: &str) {
        println!("# {}\n{}\n", self.label(chain.0[0]), text.trim_end());
    }
}

/// The answers to `-tessel-sizes`.
fn estimates(plan: &Plan) -> String {
    let estimate = |(sizes, gain): &(String, Option<f64>)| match gain {
        Some(gain) => format!("; at {sizes}: {gain:.2}x"),
        None => format!("; at {sizes}: the original runs"),
    };
    plan.estimates.iter().map(estimate).collect()
}

/// For `-tessel-interpret`. A difference is an internal error, which leaves the nest as it was.
fn assert_same_effects(lifted: &Scop, plan: &Plan) {
    for version in plan.versions.iter().chain([plan]) {
        let difference = tessel_tools::interpret::first_difference(lifted, &version.program).ok().flatten();
        assert!(difference.is_none(), "the new loops differ from the model for the parameters {difference:?}");
    }
}

pub fn normalized(scop: &Scop) -> Result<Scop, Error> {
    tracing::info_span!("normalize")
        .in_scope(|| isl::with_budget(NORMALIZING_BUDGET, || normalize::normalize(scop.clone())))
}

/// The model, and its guard as comments, so that the text parses back.
fn described(lifted: &Lifted) -> String {
    let conditions = lifted.guard.describe(&lifted.bindings);
    conditions.iter().fold(lifted.scop.to_string(), |text, line| format!("{}\n# guard: {line}", text.trim_end()))
}
