//! One remark for each nest of the source, however many clones of it LLVM has made.

mod details;
mod rustc;
mod sizes;
mod source;

use std::cell::RefCell;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use inkwell::values::FunctionValue;
use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_llvm::plugin::Level;
use tessel_llvm::remark::{self, Kind};
use tessel_model::Scop;
use tessel_report::{Details, Nest};
use tessel_scop::Lifted;
use tessel_search::{Plan, Report};

pub use self::sizes::Spelling;
use self::source::SourceLoops;
use crate::settings;

/// The name of the one remark that is about a whole module.
const OPTIMIZATION_LEVEL: &str = "OptimizationLevel";

/// What became of one nest.
#[derive(Debug, Clone)]
pub struct Remark {
    pub kind: Kind,
    /// The remark's name in optimization records, such as `Optimized` or `NonAffineBound`.
    pub name: &'static str,
    /// The start of the nest's outermost loop.
    pub place: Option<Place>,
    pub message: String,
}

impl Remark {
    pub fn optimized(place: Option<Place>, message: String) -> Self {
        Self { kind: Kind::Passed, name: "Optimized", place, message }
    }

    /// `reason` names the obstacle and its cure.
    pub fn missed(place: Option<Place>, name: &'static str, reason: impl std::fmt::Display) -> Self {
        // Most loops of a program are single ones, and would bury the nests.
        let kind = if name == tessel_report::SINGLE_LOOP { Kind::Analysis } else { Kind::Missed };
        Self { kind, name, ..Self::optimized(place, format!("not optimized: {reason}")) }
    }

    pub fn internal_error(place: Option<Place>, panic: &str) -> Self {
        Self::missed(place, "InternalError", format!("Tessel failed ({panic}); please report this as a bug"))
    }
}

/// A remark about one clone.
struct Held {
    symbol: String,
    kind: Kind,
    place: Option<Place>,
    nest: Nest,
}

#[derive(Default)]
struct Module {
    loops: SourceLoops,
    held: Vec<Held>,
    /// Of the latest SCoP, for the remarks that follow.
    details: Vec<(Option<Place>, Details)>,
}

impl Module {
    fn take_details(&mut self, place: Option<Place>) -> Details {
        let position = self.details.iter().position(|noted| noted.0 == place);
        position.map(|position| self.details.remove(position).1).unwrap_or_default()
    }
}

thread_local! {
    /// A module's pipeline runs on one thread.
    static MODULE: RefCell<Module> = RefCell::default();
}

pub fn is_wanted(function: FunctionValue) -> bool {
    remark::wanted(function) || rustc::is_asking() || settings::current().report.is_some()
}

/// Notes how the loops of a function nest, before it changes.
pub fn survey(function: FunctionValue) {
    if let Some(cfg) = is_wanted(function).then(|| Cfg::of(function)).flatten() {
        MODULE.with_borrow_mut(|module| module.loops.add(&cfg));
    }
}

/// The report that speaks for a whole plan: that of its deepest nest.
pub fn main_report(plan: &Plan) -> Option<&Report> {
    let depth = |report: &&Report| {
        let own = plan.program.scop.statements.iter().filter(|each| each.loops.first() == Some(&report.nest));
        own.map(|statement| statement.depth()).max()
    };
    plan.reports.iter().rev().max_by_key(depth)
}

/// Notes a model, and later its plan, if a report is asked for.
pub fn note(lifted: &Lifted, scop: &Scop, plan: Option<&Plan>) {
    if settings::current().report.is_some() {
        let details = details::of(lifted, scop, plan);
        MODULE.with_borrow_mut(|module| module.details = details);
    }
}

/// Holds a remark until the end of the module.
pub fn report(function: FunctionValue, remark: Remark) {
    tracing::info!(line = remark.place.map(Place::line), "{}", remark.message);
    if !is_wanted(function) {
        return;
    }
    let optimized = remark.kind == Kind::Passed;
    let in_user_code = remark.place.and_then(Place::in_user_code);
    // The user cannot cure what is wrong with a library's own function.
    if remark.place.is_some_and(|place| place.line() > 0) && in_user_code.is_none() && !optimized {
        return;
    }
    let place = in_user_code.or(remark.place).filter(|place| place.line() > 0);
    if place.is_none() && rustc::is_asking() && !optimized {
        return;
    }
    let symbol = function.get_name().to_string_lossy().into_owned();
    let is_about_a_nest = remark.name != OPTIMIZATION_LEVEL;
    let whereabouts =
        if place.is_none() && is_about_a_nest { whereabouts(&symbol, remark.kind) } else { String::new() };
    let nest = Nest {
        file: place.map(Place::file).unwrap_or_default(),
        line: place.map_or(0, Place::line),
        column: place.map_or(0, Place::column),
        function: place.map_or_else(|| symbol.clone(), Place::function),
        depth: remark.place.map_or(0, |place| MODULE.with_borrow(|module| module.loops.depth(place))),
        optimized,
        kind: remark.name.into(),
        message: remark.message + &whereabouts,
        details: MODULE.with_borrow_mut(|module| module.take_details(remark.place)),
    };
    MODULE.with_borrow_mut(|module| module.held.push(Held { symbol, kind: remark.kind, place, nest }));
}

/// What tells a nest from the others where there is no debug information, and so no line.
fn whereabouts(symbol: &str, kind: Kind) -> String {
    let is_single = |kind| kind == Kind::Analysis;
    let earlier = MODULE.with_borrow(|module| {
        let own = module.held.iter().rev().take_while(|held| held.symbol == symbol);
        own.filter(|held| held.place.is_none() && is_single(held.kind) == is_single(kind)).count()
    });
    let noun = if is_single(kind) { "single loop" } else { "nest" };
    format!(" ({noun} {} of '{}')", earlier + 1, tessel_llvm::ir::demangle(symbol))
}

/// Says once for a module, at its first loop, why a pipeline that is not for speed leaves all of them alone.
pub fn report_level(function: FunctionValue, level: Level) {
    let is_first = is_wanted(function) && MODULE.with_borrow(|module| module.held.is_empty());
    let Some(cfg) = is_first.then(|| Cfg::of(function)).flatten() else { return };
    let first = cfg.blocks().find(|&block| cfg.is_header(block)).and_then(|header| cfg.loop_start(header));
    let flag = match level.size {
        0 => format!("-O{}", level.speed),
        1 => "-Os".into(),
        _ => "-Oz".into(),
    };
    let reason = format!("Tessel leaves every loop alone at {flag}; compile with -O2 or -O3");
    report(function, Remark::missed(first, OPTIMIZATION_LEVEL, reason));
}

/// Emits what is held. `find` gives the function of a symbol, or any other if that one is gone.
pub fn flush<'ctx>(find: impl Fn(&str) -> Option<FunctionValue<'ctx>>) {
    let Module { loops, held, .. } = MODULE.take();
    let merged = tessel_report::group_clones(held, |held| &held.nest).into_iter().map(merge).collect();
    let kept = speakers(merged, &loops);
    for Held { symbol, kind, place, nest } in &kept {
        if let Some(function) = find(symbol) {
            match rustc::is_asking() && !remark::wanted(function) {
                true => rustc::print(*kind, nest),
                false => remark::emit(function, *kind, *place, &nest.kind, &nest.message),
            }
        }
    }
    if let (Some(directory), Some(first)) = (&settings::current().report, kept.first())
        && let Err(error) = write_report(directory, &kept.iter().map(|held| &held.nest).collect::<Vec<_>>())
        && let Some(function) = find(&first.symbol)
    {
        remark::error(function, &format!("cannot write Tessel's report into {}: {error}", directory.display()));
    }
}

/// Leaves one remark for each nest. That of an optimized inner nest tells what stopped the loop around it, and that of
/// a refused nest tells what else stops the nests within.
fn speakers(all: Vec<Held>, loops: &SourceLoops) -> Vec<Held> {
    let speaks = loops.speakers(&all.iter().map(|held| &held.nest).collect::<Vec<_>>());
    let (mut kept, mut silenced) = (Vec::<Held>::new(), Vec::<Nest>::new());
    for (mut held, speaks) in all.into_iter().zip(speaks) {
        if !speaks {
            if let Some(outer) = kept.iter_mut().rfind(|outer| loops.encloses(&outer.nest, &held.nest))
                && [outer.kind, held.kind] == [Kind::Missed; 2]
            {
                add_inner_obstacle(&mut outer.nest.message, held.nest.line, &held.nest.message);
            }
            silenced.push(held.nest);
            continue;
        }
        if held.nest.optimized
            && let Some(outer) = silenced.iter().rfind(|outer| !outer.optimized && loops.encloses(outer, &held.nest))
        {
            held.nest.message += &format!("; the loop around it, at line {}, was {}", outer.line, outer.message);
        }
        kept.push(held);
    }
    kept
}

pub fn add_inner_obstacle(outer: &mut String, line: u32, inner: &str) {
    if !outer.contains(inner) {
        let place = if line > 0 { format!(", at line {line},") } else { String::new() };
        *outer += &format!("; the nest inside it{place} was {inner}");
    }
}

/// The clone that speaks for all. If it was optimized, it owns up to a function in which none was, and to a
/// whole copy in its own function that fared otherwise: a test that LLVM has hoisted decides which of those runs.
fn merge(mut clones: Vec<Held>) -> Held {
    let is_served = |symbol: &str| clones.iter().any(|clone| clone.nest.optimized && clone.symbol == symbol);
    let left = clones.iter().find(|clone| !is_served(&clone.symbol)).filter(|_| clones[0].nest.optimized);
    let note = left.map(|clone| {
        let host = clone.place.and_then(|place| place.frames().last()).map_or(clone.symbol.clone(), Place::function);
        format!("; its copy in '{host}' was {}", clone.nest.message)
    });
    let (leader, others) = clones.split_first().expect("a nest has a clone");
    let is_rival = |clone: &&Held| {
        let is_whole = clone.symbol == leader.symbol && clone.nest.depth == leader.nest.depth;
        is_whole && leader.nest.optimized && clone.nest.message != leader.nest.message
    };
    let rival = others.iter().find(is_rival).map(|clone| match clone.nest.message.starts_with("for ") {
        true => format!("; and {}", clone.nest.message),
        false => format!("; LLVM had copied it for other values, and that copy was {}", clone.nest.message),
    });
    clones[0].nest.message.extend(rival.into_iter().chain(note));
    clones.swap_remove(0)
}

fn write_report(directory: &Path, nests: &[&Nest]) -> Result<(), Box<dyn std::error::Error>> {
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    let name = format!("{}-{}.tessel.json", std::process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed));
    Ok(std::fs::write(directory.join(name), tessel_report::to_json(nests)?)?)
}
