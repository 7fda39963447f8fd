//! The user's own schedules: a file of steps for each function, the tree that they make of a SCoP, and the way back.
//!
//! Only the final order must be legal. It passes the same check as the planner's own.

mod auto;
mod blame;
mod export;
mod follow;
mod names;
mod nest;
mod openscop;
mod outright;
mod parse;
mod split;
mod steps;
mod times;
mod tree;

use std::fmt::{self, Display, Formatter};

pub use blame::{Broken, End};
pub use export::steps_of;
pub use follow::{Refusal, expected_gain, follow};
pub use names::{LoopName, Place, short_name};
pub use openscop::OpenScop;
pub use outright::IslSchedule;
use tessel_model::{Error, LoopId, Scop};

/// The number after `tessel-schedule` on the first line.
pub const VERSION: u64 = 1;

/// A schedule file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schedules {
    pub recipes: Vec<Recipe>,
    /// A file was given that has no text at all, as a tool that fails leaves it.
    pub is_blank: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipe {
    /// `None` if it starts with OpenScop, and is for whichever SCoP that describes.
    pub function: Option<String>,
    pub line: u32,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub action: Action,
    pub loops: Vec<LoopName>,
    /// As the file has it.
    pub text: String,
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Interchange,
    Permute,
    Reverse,
    /// Adds this multiple of the second loop to the first.
    Skew(i64),
    Shift(i64),
    /// The text of the counter's value at which the second half starts.
    Split(String),
    /// A size for each loop.
    Tile(Vec<i64>),
    /// Makes the loop itself one over tiles of this size.
    Strip(i64),
    Fuse,
    Distribute,
    Unroll(i64),
    UnrollAndJam(i64),
    /// The lanes, or as many as the target's vectors have.
    Vectorize(Option<usize>),
    /// How many of the loops around the register tile share its panels, or as many as may.
    Pack(Option<usize>),
    Parallel,
    Wavefront,
    Box,
    Auto,
    /// Makes some nests of a chain a SCoP of their own, before it is lifted.
    Scop,
    Isl(IslSchedule),
    OpenScop(OpenScop),
}

impl Display for Step {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "`{}` (line {} of the schedule)", self.text, self.line)
    }
}

impl Schedules {
    /// Whether a program that follows them needs the OpenMP library.
    pub fn uses_threads(&self) -> bool {
        let mut steps = self.recipes.iter().flat_map(|recipe| &recipe.steps);
        steps.any(|step| matches!(step.action, Action::Parallel | Action::Wavefront))
    }

    /// The recipe for a function, given its symbol, its demangled name or its name in the source.
    pub fn of(&self, function: &str) -> Option<&Recipe> {
        let named = |test: &dyn Fn(&str) -> bool| {
            self.recipes.iter().find(|recipe| recipe.function.as_deref().is_some_and(test))
        };
        named(&|name| name == function).or_else(|| named(&|name| names::means(name, function)))
    }

    /// The recipes that name no function.
    pub fn unnamed(&self) -> impl Iterator<Item = &Recipe> {
        self.recipes.iter().filter(|recipe| recipe.function.is_none())
    }
}

impl Step {
    /// Whether it replaces the whole order.
    pub fn is_outright(&self) -> bool {
        matches!(self.action, Action::Isl(_) | Action::OpenScop(_))
    }

    /// Whether the step is about a loop of the nest with this outermost loop.
    fn reaches(&self, scop: &Scop, nest: LoopId) -> bool {
        let is_inside =
            |id| scop.statements.iter().any(|each| each.loops.first() == Some(&nest) && each.loops.contains(&id));
        let mut named = self.loops.iter().flat_map(|name| name.sources(scop)).peekable();
        self.is_outright() || named.peek().is_none() || named.any(is_inside)
    }
}

impl Recipe {
    /// The steps that name loops of this SCoP. A function's other SCoPs may take the rest.
    ///
    /// Those that name dimensions of time, or no loop at all, go where the latest outright order went.
    pub fn steps_for(&self, scop: &Scop) -> Vec<&Step> {
        let (mut took_outright, mut is_split) = (None, false);
        let concerns = |step: &&Step| {
            let is_there = |name: &LoopName| {
                // A split renumbers the statements.
                let place = name.place.filter(|place| !is_split || matches!(place, Place::Line(_)));
                took_outright == Some(true) && name.is_time_dimension()
                    || !LoopName { place, ..name.clone() }.sources(scop).is_empty()
            };
            let is_taken = match &step.action {
                Action::Scop => false,
                Action::OpenScop(described) => described.misfit(scop).is_none(),
                Action::Isl(_) => step.loops.iter().all(is_there),
                _ if took_outright == Some(false) && (self.function.is_none() || step.loops.is_empty()) => false,
                _ => step.loops.iter().all(is_there),
            };
            took_outright = step.is_outright().then_some(is_taken).or(took_outright);
            is_split |= is_taken && matches!(step.action, Action::Split(_));
            is_taken
        };
        self.steps.iter().filter(concerns).collect()
    }
}

enum Problem {
    /// The step makes no sense for these loops.
    Request(String),
    Breaks(Box<Broken>),
    Failed(Error),
}

type Outcome<T> = Result<T, Problem>;

fn refuse<T>(why: impl Into<String>) -> Outcome<T> {
    Err(Problem::Request(why.into()))
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Illegal(why) => Self::Request(why),
            other => Self::Failed(other),
        }
    }
}

impl From<isl_rs::LibISLError> for Problem {
    fn from(error: isl_rs::LibISLError) -> Self {
        Error::from(error).into()
    }
}
