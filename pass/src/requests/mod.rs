//! The steps of `-tessel-schedule` that are meant for the nests of a function.

mod ledger;
mod verdict;

use inkwell::values::FunctionValue;
pub use ledger::{finish_function, finish_module, note_level, start_module};
use tessel_cost::Model;
use tessel_llvm::debug::Place;
use tessel_llvm::ir;
use tessel_model::{Error, Scop};
use tessel_search::recipe::{self, Action, Recipe, Refusal, Schedules, Step};
use tessel_search::{Options, Plan};

use self::verdict::Verdict;
use crate::names::Doubts;

pub struct Requests<'a, 'ctx> {
    function: FunctionValue<'ctx>,
    schedules: &'a Schedules,
    /// Of the latest steps, until it is known whether their plan became code.
    pending: Option<Verdict>,
}

/// Those that one SCoP has taken.
pub struct Steps<'a> {
    steps: Vec<&'a Step>,
    /// Set if a name in them is in doubt.
    doubt: Option<Refusal>,
}

impl Steps<'_> {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }
}

impl<'a, 'ctx> Requests<'a, 'ctx> {
    pub fn new(function: FunctionValue<'ctx>, schedules: &'a Schedules) -> Self {
        Self { function, schedules, pending: None }
    }

    /// Whether any recipe may have steps for a nest.
    pub fn concern(&self, nest: Option<Place>) -> bool {
        !self.recipes(&[nest]).is_empty()
    }

    /// The positions in a chain at which a step `scop` starts a new SCoP, the first one included.
    pub fn cuts(&self, nests: &[Option<Place>]) -> Vec<usize> {
        let groups =
            self.recipes(nests).into_iter().flat_map(|recipe| &recipe.steps).filter(|step| step.action == Action::Scop);
        let groups: Vec<_> = groups.collect();
        let group_of = |nest: &Option<Place>| {
            let line = Some(recipe::Place::Line(nest.map_or(0, |place| place.shown().line())));
            let group = groups.iter().find(|step| step.loops.iter().any(|name| name.place == line));
            group.inspect(|step| ledger::take(&[step])).map(|step| step.line)
        };
        let members: Vec<_> = nests.iter().map(group_of).collect();
        (0..nests.len()).filter(|&at| at == 0 || members[at] != members[at - 1]).collect()
    }

    /// The steps for the SCoP of these nests. With none, the planner chooses.
    pub fn steps(&self, nests: &[Option<Place>], scop: &Scop, doubts: &Doubts) -> Steps<'a> {
        let offers: Vec<_> = self.recipes(nests).into_iter().map(|recipe| (recipe, recipe.steps_for(scop))).collect();
        offers.iter().for_each(|(recipe, steps)| ledger::offer(recipe, scop, steps));
        // An order that was written for this very copy beats the steps of the function that it was inlined from.
        let outright = offers.iter().rfind(|(_, steps)| steps.iter().any(|step| step.is_outright()));
        let steps = outright.or(offers.first()).map(|(_, steps)| steps.clone()).unwrap_or_default();
        ledger::take(&steps);
        Steps { doubt: check_names(scop, doubts, &steps).err(), steps }
    }

    /// Whatever stops a schedule leaves its whole SCoP alone, since a part would not be what the user asked for.
    pub fn follow(&mut self, model: &Model, steps: &Steps, options: &Options) -> Result<Plan, Error> {
        let outcome = steps.doubt.clone().map_or_else(|| recipe::follow(model, &steps.steps, options), Err);
        let gain = outcome.as_ref().map(|plan| recipe::expected_gain(model, plan)).map_err(Refusal::clone);
        self.pending = Some(Verdict::of(self.function, model.scop, &steps.steps, gain));
        outcome.map_err(|refusal| Error::Refused(refusal.message))
    }

    /// A SCoP is done with. `failure` is why it stays as it was, if it does.
    pub fn settle(&mut self, failure: Option<String>) {
        if let Some(verdict) = self.pending.take() {
            ledger::settle(self.function, verdict.unless(failure));
        }
    }

    /// Those of the functions that the nests were inlined from, innermost first, the host's, and those for any function.
    fn recipes(&self, nests: &[Option<Place>]) -> Vec<&'a Recipe> {
        if self.schedules.recipes.is_empty() {
            return Vec::new();
        }
        let symbol = self.function.get_name().to_string_lossy();
        let names = nests.iter().flatten().flat_map(|nest| nest.frames()).map(Place::function);
        let named =
            names.chain([symbol.to_string(), ir::demangle(&symbol)]).filter_map(|name| self.schedules.of(&name));
        let mut recipes = Vec::<&Recipe>::new();
        for recipe in named.chain(self.schedules.unnamed()) {
            recipes.extend(recipes.iter().all(|known| known.line != recipe.line).then_some(recipe));
        }
        recipes
    }
}

/// Refuses a step that may well mean another loop than the one that has its name here.
fn check_names(scop: &Scop, doubts: &Doubts, steps: &[&Step]) -> Result<(), Refusal> {
    for step in steps {
        let mut named = step.loops.iter().filter(|name| !name.counter.is_empty() && name.place.is_none());
        if let Some(name) = named.find(|name| name.sources(scop).iter().any(|id| doubts.contains(id))) {
            let why = format!(
                "without -g the loops are called {} from the outside in, but the source has its `{}` at another \
                 depth; compile with -g",
                ledger::loop_names(scop).join(", "),
                name.counter
            );
            return Err(Refusal::of_step(step, why));
        }
    }
    Ok(())
}
