//! Chooses a plan for a model: its clusters, the order and the inner boxes of each, and the sizes at which it gains.

pub mod recipe;

mod boxes;
mod clusters;
mod entry;
mod gain;
mod options;
mod order;
mod program;
mod refusal;
mod report;
mod skips;
mod verdict;

pub use options::{BoxMode, Options, Point};
pub use program::{Plan, dependences, from_schedule};
pub use report::Report;
pub use verdict::{NoGain, Part, Verdict, judge, plan};

use tessel_cost::{Model, Target};
use tessel_model::{Result, Scop, isl};

use crate::program::SCHEDULE_BUDGET;

/// Checks and lowers the schedule that the user's steps make.
pub fn requested(scop: &Scop, steps: &[&recipe::Step], target: &Target, options: &Options) -> Result<Plan> {
    let dependences = dependences(scop)?;
    let model = Model::new(scop, target);
    let (schedule, boxes) = isl::with_budget(SCHEDULE_BUDGET, || recipe::schedule(&model, &dependences, steps))?;
    let boxes = boxes::choose(&model, &schedule, options.inner_boxes, &boxes)?;
    let mut plan = from_schedule(&model, &dependences, schedule, &boxes, options)?;
    for report in &mut plan.reports {
        let own: Vec<_> =
            steps.iter().filter(|step| step.reaches(scop, report.nest)).map(|step| step.text.as_str()).collect();
        report.steps = Vec::from_iter((!own.is_empty()).then(|| format!("followed the schedule `{}`", own.join("; "))));
    }
    boxes.iter().for_each(|boxed| report::note_box(boxed, scop, &plan.schedule, &mut plan.reports));
    Ok(plan)
}
