//! What a module has made of a schedule file, so that no step goes unapplied without a warning.
//!
//! One file may serve a whole build, so a recipe for a function that the module does not define is passed over,
//! unless its name looks like a misspelling.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use inkwell::module::Module;
use inkwell::values::FunctionValue;
use tessel_codegen::functions::is_generated;
use tessel_llvm::plugin::{Level, module_of};
use tessel_llvm::{ir, remark};
use tessel_model::Scop;
use tessel_search::recipe::{Action, Recipe, Step, short_name};

use super::verdict::Verdict;
use crate::settings::{self, Settings};

#[derive(Default)]
struct Ledger {
    /// The symbols that the module defined before any was inlined away.
    defined: BTreeSet<String>,
    pipeline: Pipeline,
    /// The lines of the steps that some SCoP has taken.
    taken: BTreeSet<u32>,
    /// For the line of a recipe, the loops that its steps could have named.
    loops: BTreeMap<u32, Vec<String>>,
    /// For the line of an OpenScop, how it differs from a SCoP with as many statements.
    misfits: BTreeMap<u32, String>,
    verdicts: Vec<Verdict>,
}

#[derive(Default)]
enum Pipeline {
    /// The pass has not run, as before a link with ThinLTO.
    #[default]
    Absent,
    /// The module has been through the pass before, as in a link with full LTO.
    Repeated,
    Optimizes,
    /// It leaves all loops alone, because of this flag.
    Idle(String),
}

thread_local! {
    /// A module's pipeline runs on one thread.
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

fn has_schedule() -> bool {
    !settings::current().schedule.recipes.is_empty()
}

fn symbol(function: FunctionValue) -> String {
    function.get_name().to_string_lossy().into_owned()
}

fn has_own_body(function: &FunctionValue) -> bool {
    function.count_basic_blocks() > 0 && !is_generated(*function)
}

pub fn start_module(module: &Module) {
    if has_schedule() {
        let defined = module.get_functions().filter(has_own_body).map(symbol).collect();
        LEDGER.set(Ledger { defined, ..Ledger::default() });
    }
}

/// The pipeline has come to a function.
pub fn note_level(function: FunctionValue, level: Level) {
    if !has_schedule() || !LEDGER.with_borrow(|ledger| matches!(ledger.pipeline, Pipeline::Absent)) {
        return;
    }
    let pipeline = match (level.speed, level.size) {
        _ if module_of(function).get_functions().any(is_generated) => Pipeline::Repeated,
        (2.., 0) => Pipeline::Optimizes,
        (speed, 0) => Pipeline::Idle(format!("-O{speed}")),
        (_, 1) => Pipeline::Idle("-Os".into()),
        _ => Pipeline::Idle("-Oz".into()),
    };
    LEDGER.with_borrow_mut(|ledger| ledger.pipeline = pipeline);
}

/// A textual pipeline has no end of its own, so its last function stands for that.
pub fn finish_function(function: FunctionValue) {
    let mut later = std::iter::successors(function.get_next_function(), |next| next.get_next_function());
    let is_visited = |next: FunctionValue| has_own_body(&next) && !ir::has_attribute(next, "optnone");
    if has_schedule() && !is_generated(function) && !later.any(is_visited) {
        LEDGER.with_borrow_mut(|ledger| ledger.pipeline = Pipeline::Optimizes);
        finish_module(&module_of(function));
    }
}

/// A SCoP that a recipe applies to has taken `steps` of it.
pub(super) fn offer(recipe: &Recipe, scop: &Scop, steps: &[&Step]) {
    LEDGER.with_borrow_mut(|ledger| {
        let known = ledger.loops.entry(recipe.line).or_default();
        known.extend(loop_names(scop).into_iter().filter(|name| !known.contains(name)).collect::<Vec<_>>());
        for step in recipe.steps.iter().filter(|step| steps.iter().all(|taken| taken.line != step.line)) {
            if let Action::OpenScop(described) = &step.action
                && (described.statements() == scop.statements.len() || recipe.function.is_some())
                && let Some(misfit) = described.misfit(scop)
            {
                let loops = loop_names(scop).join(", ");
                ledger.misfits.entry(step.line).or_insert(format!("; as for the one with the loops {loops}, {misfit}"));
            }
        }
    });
}

pub(super) fn take(steps: &[&Step]) {
    LEDGER.with_borrow_mut(|ledger| ledger.taken.extend(steps.iter().map(|step| step.line)));
}

/// Warns if the steps were not followed, since remarks may be off.
pub(super) fn settle(function: FunctionValue, verdict: Verdict) {
    let is_new = |warning: &String| {
        LEDGER.with_borrow(|ledger| ledger.verdicts.iter().all(|old| old.warning().as_ref() != Some(warning)))
    };
    if let Some(warning) = verdict.warning().filter(is_new) {
        remark::warning(function, &warning);
    }
    LEDGER.with_borrow_mut(|ledger| ledger.verdicts.push(verdict));
}

/// `i@3`, or `i` without debug information.
pub(super) fn loop_names(scop: &Scop) -> Vec<String> {
    let mut names = Vec::new();
    for each in scop.statements.iter().flat_map(|statement| &statement.loops).map(|&id| &scop[id]) {
        let name =
            if each.location.line == 0 { each.name.clone() } else { format!("{}@{}", each.name, each.location.line) };
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}

/// Warns of each step that no SCoP took, and writes the verdicts if a report is asked for.
pub fn finish_module(module: &Module) {
    let (mut ledger, settings) = (LEDGER.take(), settings::current());
    let Some(any_function) = module.get_functions().find(has_own_body) else { return };
    if settings.schedule.is_blank {
        remark::warning(any_function, "the file of -tessel-schedule is empty, so Tessel chooses every order");
    }
    if matches!(ledger.pipeline, Pipeline::Absent | Pipeline::Repeated) {
        return;
    }
    ledger.defined.extend(module.get_functions().filter(has_own_body).map(symbol));
    let declared: Vec<_> = module.get_functions().map(symbol).collect();
    let unapplied = ledger.unapplied(&settings, &declared);
    unapplied.iter().filter_map(Verdict::warning).for_each(|warning| remark::warning(any_function, &warning));
    if let Some(directory) = settings.report.as_ref().filter(|_| has_schedule()) {
        static WRITTEN: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{}-{}.schedules.json", std::process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed));
        let verdicts = ledger.verdicts.iter().chain(&unapplied).map(Verdict::to_json).collect();
        let report = tessel_report::to_json_with_schedules(&[(); 0], verdicts).expect("the keys are strings");
        if let Err(error) = std::fs::write(directory.join(name), report) {
            remark::error(any_function, &format!("cannot write Tessel's report into {}: {error}", directory.display()));
        }
    }
}

impl Ledger {
    /// `declared` are the symbols that the module still has, with or without a body.
    fn unapplied(&self, settings: &Settings, declared: &[String]) -> Vec<Verdict> {
        let recipe_of =
            |symbol: &str| settings.schedule.of(symbol).or_else(|| settings.schedule.of(&ir::demangle(symbol)));
        let (mut owners, mut strangers) = (BTreeMap::new(), Vec::new());
        for symbol in &self.defined {
            match recipe_of(symbol) {
                Some(recipe) => _ = owners.entry(recipe.line).or_insert(symbol.as_str()),
                None => strangers.push(short_name(&ir::demangle(symbol)).to_owned()),
            }
        }
        let known: BTreeSet<_> =
            declared.iter().filter_map(|symbol| recipe_of(symbol)).map(|recipe| recipe.line).collect();
        let mut verdicts = Vec::new();
        for recipe in &settings.schedule.recipes {
            let (name, owner) = (recipe.function.as_deref().unwrap_or_default(), owners.get(&recipe.line).copied());
            if recipe.function.is_none() || owner.is_some() || self.loops.contains_key(&recipe.line) {
                for step in recipe.steps.iter().filter(|step| !self.taken.contains(&step.line)) {
                    let is_left_out = owner.is_some_and(|symbol| !settings.selects(symbol));
                    let is_gone = owner.is_some_and(|symbol| !declared.iter().any(|other| other == symbol));
                    let why = self.why_not(recipe, step, is_left_out, is_gone);
                    verdicts.push(Verdict::unapplied(name, step.line, format!("{step} was not applied: {why}")));
                }
            } else if let Some(similar) = strangers.iter().find(|other| is_misspelling(name, other))
                && !known.contains(&recipe.line)
            {
                let line = recipe.line;
                let message = format!(
                    "`function {name}` (line {line} of the schedule) names no function here; did you mean `{similar}`?"
                );
                verdicts.push(Verdict::unapplied("", line, message));
            }
        }
        verdicts
    }

    fn why_not(&self, recipe: &Recipe, step: &Step, is_left_out: bool, is_gone: bool) -> String {
        match (&self.pipeline, self.loops.get(&recipe.line)) {
            (Pipeline::Idle(flag), _) => format!("Tessel leaves every loop alone at {flag}; compile with -O2 or -O3"),
            _ if is_left_out => "-tessel-only or -tessel-skip leaves the function out".into(),
            (_, None) if is_gone => {
                "the function was inlined or dropped first, and only -g lets its copies follow".into()
            }
            (_, None) => "no nest is a SCoP, and -Rpass-missed=tessel says why".into(),
            _ if matches!(step.action, Action::OpenScop(_)) => {
                let misfit = self.misfits.get(&step.line).map_or("", String::as_str);
                format!("it describes no SCoP that `tessel export` gives with these flags{misfit}")
            }
            _ if step.loops.is_empty() => "no SCoP took the order before it".into(),
            (_, Some(loops)) => format!(
                "no SCoP has all its loops. The loops are {}; only -g gives them their names in the source",
                loops.join(", ")
            ),
        }
    }
}

/// One slip in a short name or two in a long one, whatever the case. A scope may be wrong too.
fn is_misspelling(wanted: &str, defined: &str) -> bool {
    let (wanted, defined) = (short_name(wanted).to_lowercase(), defined.to_lowercase());
    let slips = match defined.len() {
        ..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    wanted.len().abs_diff(defined.len()) <= slips && strsim::osa_distance(&wanted, &defined) <= slips
}
