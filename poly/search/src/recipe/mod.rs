//! The user's own schedules: a file of steps for each function, and the tree that they make of a SCoP.
//!
//! Only the final order must be legal. It passes the same check as the planner's own.

mod blame;
mod nest;
mod outright;
mod parse;
mod steps;
mod tree;

use std::fmt::{self, Display, Formatter};

use nest::Node;
use tessel_analysis::dependences::Dependence;
use tessel_cost::Model;
use tessel_loops::Boxed;
use tessel_model::{Error, LoopId, Result, Scop};
use tessel_transform::schedule::{Tree, check};

use crate::BoxMode;
use crate::boxes;

pub use outright::IslSchedule;

/// The number after `tessel-schedule` on the first line.
pub const VERSION: u64 = 1;

/// A schedule file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schedules {
    pub recipes: Vec<Recipe>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipe {
    pub function: String,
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
    Reverse,
    /// Adds this multiple of the second loop to the first.
    Skew(i64),
    Shift(i64),
    /// A size for each loop.
    Tile(Vec<i64>),
    Fuse,
    Distribute,
    UnrollAndJam(i64),
    /// The lanes, or as many as the target's vectors have.
    Vectorize(Option<usize>),
    Parallel,
    Box,
    Isl(IslSchedule),
}

/// `i`, `i@12`, `@12` or `i.tile`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoopName {
    /// Empty for any counter.
    pub counter: String,
    /// The loop over the tiles of that loop.
    pub is_tile: bool,
    pub line: Option<u32>,
}

impl LoopName {
    /// The loops of the source that it can mean.
    fn sources(&self, scop: &Scop) -> Vec<LoopId> {
        let found = nest::find(scop, &nest::original(scop), &Self { is_tile: false, ..self.clone() });
        found.into_iter().filter_map(|(_, label)| label.source).collect()
    }

    fn is_time_dimension(&self) -> bool {
        self.counter.strip_prefix('c').is_some_and(|dim| dim.parse::<u32>().is_ok())
    }
}

impl Display for LoopName {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", self.counter, if self.is_tile { ".tile" } else { "" })?;
        self.line.map_or(Ok(()), |line| write!(out, "@{line}"))
    }
}

impl Display for Step {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "`{}` (line {} of the schedule)", self.text, self.line)
    }
}

impl Schedules {
    /// Whether a program that follows them needs the OpenMP library.
    pub fn uses_threads(&self) -> bool {
        self.recipes.iter().flat_map(|recipe| &recipe.steps).any(|step| step.action == Action::Parallel)
    }

    /// The recipe for a function, given its symbol, its demangled name or its name in the source.
    pub fn of(&self, function: &str) -> Option<&Recipe> {
        let qualified = function.split(['(', '<']).next().unwrap_or(function).trim_end();
        let qualified = qualified.rsplit(' ').next().unwrap_or(qualified);
        let is_fortran = |name: &str| {
            let procedure = function.strip_prefix("_Q").and_then(|mangled| mangled.rsplit('P').next());
            procedure.or(function.strip_suffix('_')).is_some_and(|procedure| procedure.eq_ignore_ascii_case(name))
        };
        let is_named =
            |name: &str| qualified.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"));
        let exact = self.recipes.iter().find(|recipe| recipe.function == function);
        exact.or_else(|| self.recipes.iter().find(|recipe| is_named(&recipe.function) || is_fortran(&recipe.function)))
    }
}

impl Step {
    /// Whether the step is about a loop of the nest with this outermost loop.
    pub fn reaches(&self, scop: &Scop, nest: LoopId) -> bool {
        let is_inside =
            |id| scop.statements.iter().any(|each| each.loops.first() == Some(&nest) && each.loops.contains(&id));
        let mut named = self.loops.iter().flat_map(|name| name.sources(scop)).peekable();
        named.peek().is_none() || named.any(is_inside)
    }

    /// Whether the SCoP has every loop that the step names.
    fn concerns(&self, scop: &Scop, after_isl: bool) -> bool {
        self.loops.iter().all(|name| after_isl && name.is_time_dimension() || !name.sources(scop).is_empty())
    }

    fn refused(&self, why: impl Display) -> Error {
        Error::Refused(format!("{self} {why}"))
    }
}

impl Recipe {
    /// The steps that name loops of this SCoP. A function's other SCoPs may take the rest.
    pub fn steps_for(&self, scop: &Scop) -> Vec<&Step> {
        let mut after_isl = false;
        let concerns = |step: &&Step| {
            let is_taken = step.concerns(scop, after_isl);
            after_isl |= is_taken && matches!(step.action, Action::Isl(_));
            is_taken
        };
        self.steps.iter().filter(concerns).collect()
    }
}

/// The order and the boxes that `steps` ask for. Fails with [`Error::Refused`] if they cannot be had or break a dependence.
pub fn schedule(model: &Model, dependences: &[Dependence], steps: &[&Step]) -> Result<(Tree, Vec<Boxed>)> {
    let scop = model.scop;
    let mut stages = vec![nest::original(scop)];
    for step in steps {
        let mut nodes = stages[stages.len() - 1].clone();
        steps::apply(scop, dependences, &mut nodes, step).map_err(|problem| problem.of(step))?;
        stages.push(nodes);
    }
    // The step to blame is the one after the last legal stage.
    let mut refusal = None;
    for (nodes, step) in stages[1..].iter().zip(steps).rev() {
        match legal_tree(model, dependences, nodes) {
            Ok(tree) => return refusal.map_or(Ok(tree), Err),
            Err(Problem::Failed(error)) => return Err(error),
            Err(problem) => refusal = Some(problem.of(step)),
        }
    }
    refusal.map_or_else(|| Ok((Tree::Statements(scop.statement_ids().collect()), Vec::new())), Err)
}

fn legal_tree(model: &Model, dependences: &[Dependence], nodes: &[Node]) -> Outcome<(Tree, Vec<Boxed>)> {
    let tree = tree::build(model, nodes)?;
    if let Some(violation) = check::violation(model.scop, dependences, &[], &tree)? {
        return Err(Problem::Breaks(blame::describe(model.scop, &violation)?));
    }
    let boxes = requested_boxes(model, &tree, nodes)?;
    Ok((tree, boxes))
}

fn requested_boxes(model: &Model, tree: &Tree, nodes: &[Node]) -> Outcome<Vec<Boxed>> {
    let mut all = Vec::new();
    for node in nodes {
        match node {
            Node::Loop(nest) if nest.header.boxed => {
                match boxes::of_hottest(model, tree, nest::statements(&nest.body), BoxMode::Always)? {
                    Some(boxed) => all.push(boxed),
                    None => return refuse("no statement in the loop has a slanted bound and an inner box"),
                }
            }
            Node::Loop(nest) => all.extend(requested_boxes(model, tree, &nest.body)?),
            Node::Statements(_) => {}
        }
    }
    Ok(all)
}

enum Problem {
    /// The step makes no sense for these loops.
    Request(String),
    /// The dependence that it would break.
    Breaks(String),
    Failed(Error),
}

type Outcome<T> = std::result::Result<T, Problem>;

fn refuse<T>(why: impl Into<String>) -> Outcome<T> {
    Err(Problem::Request(why.into()))
}

impl Problem {
    fn of(self, step: &Step) -> Error {
        match self {
            Self::Request(why) => step.refused(format_args!("cannot be applied: {why}")),
            Self::Breaks(dependence) => step.refused(format_args!("would break {dependence}")),
            Self::Failed(error) => error,
        }
    }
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
