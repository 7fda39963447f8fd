//! The steps of `-tessel-schedule` that are meant for a function, and what became of them.

use std::collections::BTreeSet;

use inkwell::values::FunctionValue;
use tessel_llvm::debug::Place;
use tessel_llvm::{ir, remark};
use tessel_model::{Error, Scop};
use tessel_search::recipe::{Recipe, Schedules, Step};

pub struct Requests<'a, 'ctx> {
    function: FunctionValue<'ctx>,
    schedules: &'a Schedules,
    /// The lines of the steps that some SCoP has taken.
    taken: BTreeSet<u32>,
    /// The loops that steps could have named.
    loops: Vec<String>,
    refusals: BTreeSet<String>,
}

impl<'a, 'ctx> Requests<'a, 'ctx> {
    pub fn new(function: FunctionValue<'ctx>, schedules: &'a Schedules) -> Self {
        Self { function, schedules, taken: BTreeSet::new(), loops: Vec::new(), refusals: BTreeSet::new() }
    }

    /// The recipe of the innermost function that a nest was inlined from, or else that of its host.
    pub fn recipe(&self, nest: Option<Place>) -> Option<&'a Recipe> {
        if self.schedules.recipes.is_empty() {
            return None;
        }
        let symbol = self.function.get_name().to_string_lossy();
        let names = nest.into_iter().flat_map(Place::frames).map(Place::function);
        names.chain([symbol.to_string(), ir::demangle(&symbol)]).find_map(|name| self.schedules.of(&name))
    }

    /// The steps for the SCoP of these nests. With none, the planner chooses.
    pub fn steps(&mut self, mut nests: impl Iterator<Item = Option<Place>>, scop: &Scop) -> Vec<&'a Step> {
        let Some(recipe) = nests.find_map(|nest| self.recipe(nest)) else { return Vec::new() };
        for each in &scop.loops {
            let name = if each.location.line == 0 {
                each.name.clone()
            } else {
                format!("{}@{}", each.name, each.location.line)
            };
            self.loops.extend((!self.loops.contains(&name)).then_some(name));
        }
        let steps = recipe.steps_for(scop);
        self.taken.extend(steps.iter().map(|step| step.line));
        steps
    }

    /// Whatever stops a schedule leaves its whole SCoP alone, since a part would not be what the user asked for.
    pub fn refuse(&mut self, error: Error) -> Error {
        let why =
            if let Error::Refused(why) = error { why } else { format!("the schedule cannot be followed: {error}") };
        self.refusals.insert(why.clone());
        Error::Refused(why)
    }

    /// Warns of each request that was not followed, since remarks may be off.
    pub fn finish(&self) {
        let symbol = self.function.get_name().to_string_lossy();
        let warn =
            |message: &str| remark::warning(self.function, &format!("in '{}': {message}", ir::demangle(&symbol)));
        self.refusals.iter().for_each(|why| warn(why));
        let why = match self.loops.join(", ").as_str() {
            "" => "no nest is a SCoP, and -Rpass-missed=tessel says why".into(),
            loops => format!(
                "no SCoP has all its loops. The loops are {loops}; only -g gives them their names in the source"
            ),
        };
        for step in
            self.recipe(None).iter().flat_map(|recipe| &recipe.steps).filter(|step| !self.taken.contains(&step.line))
        {
            warn(&format!("{step} was not applied: {why}"));
        }
    }
}
