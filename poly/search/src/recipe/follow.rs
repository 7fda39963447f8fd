//! From the user's steps to a plan, or to the step that stands in the way.

use std::fmt::{self, Display, Formatter};

use tessel_cost::Model;
use tessel_loops::Boxed;
use tessel_model::{Error, isl};
use tessel_transform::schedule::{Tree, check};

use super::nest::{self, Node};
use super::times::Tiles;
use super::tree::Setting;
use super::{Action, Broken, Outcome, Problem, Step, blame, refuse, split, steps, tree};
use crate::program::SCHEDULE_BUDGET;
use crate::{BoxMode, Options, Plan, boxes, dependences, from_schedule, report};

/// The most loops around a statement, those over tiles included. isl's time grows steeply with them.
const MAX_DEPTH: usize = 18;

/// Why a SCoP cannot follow its steps.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub message: String,
    /// The line of the step that is to blame, if one is.
    pub line: Option<u32>,
    pub broken: Option<Box<Broken>>,
    /// What went wrong in the analysis, if no step is to blame.
    pub failure: Option<Error>,
}

impl Display for Refusal {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { failure: Some(error.clone()), ..Self::general(error) }
    }
}

impl Refusal {
    pub fn at_line(line: u32, message: String) -> Self {
        Self { message, line: Some(line), broken: None, failure: None }
    }

    pub fn general(why: impl Display) -> Self {
        Self { message: format!("the schedule cannot be followed: {why}"), line: None, broken: None, failure: None }
    }

    pub fn of_step(step: &Step, why: impl Display) -> Self {
        Self::at_line(step.line, format!("{step} cannot be applied: {why}"))
    }
}

impl Problem {
    fn of(self, step: &Step) -> Refusal {
        match self {
            Self::Request(why) => Refusal::of_step(step, why),
            Self::Breaks(broken) => {
                let refusal = Refusal::at_line(step.line, format!("{step} would break {broken}"));
                Refusal { broken: Some(broken), ..refusal }
            }
            Self::Failed(error) => error.into(),
        }
    }
}

/// Checks and lowers the schedule that the user's steps make.
pub fn follow(source: &Model, steps: &[&Step], options: &Options) -> Result<Plan, Refusal> {
    let mut scop = source.scop.clone();
    for step in steps {
        if let Action::Split(point) = &step.action {
            split::apply(&mut scop, &step.loops[0], point).map_err(|problem| problem.of(step))?;
        }
    }
    let (scop, dependences) = (&scop, &dependences(&scop)?);
    let model = &Model { baseline: source.baseline, ..Model::new(scop, source.target) };
    let setting = Setting { model, dependences, options };
    let has_auto = steps.iter().any(|step| step.action == Action::Auto);
    // The quotients of an outright order become strips, which register tiles can work in, where that can be done.
    let (mut plan, boxes) = match setting.plan(steps, if has_auto { Tiles::StripsInRows } else { Tiles::Strips }) {
        Err(_) if steps.iter().any(|step| step.is_outright()) => setting.plan(steps, Tiles::Quotients)?,
        outcome => outcome?,
    };
    for report in &mut plan.reports {
        let own: Vec<_> = steps.iter().filter(|step| step.reaches(scop, report.nest)).collect();
        let texts: Vec<_> = own.iter().map(|step| step.text.as_str()).collect();
        // Only what the planner has chosen needs telling.
        if own.iter().all(|step| step.action != Action::Auto) {
            report.steps.clear();
        }
        report.steps.splice(..0, (!own.is_empty()).then(|| format!("followed the schedule `{}`", texts.join("; "))));
    }
    if !has_auto {
        boxes.iter().for_each(|boxed| report::note_box(boxed, scop, &plan.schedule, &mut plan.reports));
    }
    Ok(plan)
}

/// The ratio of the old time to the new for a whole plan, on one thread and at representative sizes.
pub fn expected_gain(source: &Model, plan: &Plan) -> f64 {
    let before = source.original(&source.scop.statement_ids().collect::<Vec<_>>());
    before.cycles() / Model::new(&plan.program.scop, source.target).cost(&[], &plan.schedule).cycles()
}

type Order = (Tree, Vec<Boxed>);

impl Setting<'_> {
    fn plan(self, steps: &[&Step], tiles: Tiles) -> Result<(Plan, Vec<Boxed>), Refusal> {
        let Self { model, dependences, options } = self;
        let (schedule, boxes) = isl::with_budget(SCHEDULE_BUDGET, || self.order(steps, tiles))?;
        let boxes = boxes::choose(model, &schedule, options.inner_boxes, &boxes)?;
        Ok((from_schedule(model, dependences, schedule, &boxes, options)?, boxes))
    }

    fn order(self, steps: &[&Step], tiles: Tiles) -> Result<Order, Refusal> {
        let scop = self.model.scop;
        let mut stages = vec![nest::original(scop)];
        for step in steps {
            let mut nodes = stages[stages.len() - 1].clone();
            steps::apply(scop, self.dependences, &mut nodes, step, tiles).map_err(|problem| problem.of(step))?;
            if nest::height(&nodes) > MAX_DEPTH {
                return Err(Refusal::of_step(step, format!("the limit is {MAX_DEPTH} loops around a statement")));
            }
            stages.push(nodes);
        }
        // The step to blame is the one after the last legal stage.
        let mut refusal = None;
        for (nodes, step) in stages[1..].iter().zip(steps).rev() {
            match self.legal_tree(nodes) {
                Ok(tree) => return refusal.map_or(Ok(tree), Err),
                Err(Problem::Failed(error)) => return Err(refusal.unwrap_or(error.into())),
                Err(problem) => refusal = Some(problem.of(step)),
            }
        }
        refusal.map_or_else(|| Ok((Tree::Statements(scop.statement_ids().collect()), Vec::new())), Err)
    }

    fn legal_tree(self, nodes: &[Node]) -> Outcome<Order> {
        let tree = tree::build(self, nodes)?;
        if let Some(violation) = check::violation(self.model.scop, self.dependences, &[], &tree)? {
            return Err(Problem::Breaks(blame::describe(self.model.scop, &violation)?.into()));
        }
        let boxes = self.requested_boxes(&tree, nodes)?;
        Ok((tree, boxes))
    }

    fn requested_boxes(self, tree: &Tree, nodes: &[Node]) -> Outcome<Vec<Boxed>> {
        let mut all = Vec::new();
        for node in nodes {
            match node {
                Node::Loop(nest) if nest.header.boxed => {
                    match boxes::of_hottest(self.model, tree, nest::statements(&nest.body), BoxMode::Always)? {
                        Some(boxed) => all.push(boxed),
                        None => return refuse("no statement in the loop has a slanted bound and an inner box"),
                    }
                }
                Node::Loop(nest) => all.extend(self.requested_boxes(tree, &nest.body)?),
                Node::Statements(_) => {}
            }
        }
        Ok(all)
    }
}
