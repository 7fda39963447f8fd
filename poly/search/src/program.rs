//! From a chosen schedule to a plan: the check, the storage, the loops and the reports.

use std::cell::OnceCell;

use tessel_analysis::dependences::{self, Dependence};
use tessel_cost::{Model, Target};
use tessel_loops::{Boxed, Program, Request, Step, lower};
use tessel_model::arith::Cond;
use tessel_model::{Error, Result, Scop, isl};
use tessel_transform::schedule::{Loop, Printed, Tree, check, storage};

use crate::gain::THREAD_OVERHEAD;
use crate::report::{self, Report};
use crate::{Options, boxes};

/// isl operations for each phase.
pub(crate) const DEPENDENCE_BUDGET: u64 = 1_500_000;
pub(crate) const SCHEDULE_BUDGET: u64 = 3_000_000;
const LOWERING_BUDGET: u64 = 2_000_000;
/// The most operations in the generated code, before LLVM's own unrolling.
const MOST_OPERATIONS: usize = 12_000;

#[derive(Clone)]
pub struct Plan {
    pub program: Program,
    pub(crate) finished: OnceCell<Program>,
    pub schedule: Tree,
    /// The sizes at which the new code, in any of its versions, is expected to win.
    pub entry: Cond,
    /// A quicker test that the smallest calls fail too.
    pub pretest: Cond,
    /// Plans that run in the place of this one. The first whose own `entry` holds does.
    pub versions: Vec<Plan>,
    /// The parameters for which the reports give their gain, unless those are the typical ones.
    pub shape: Option<Vec<i64>>,
    /// One for each outermost loop of the source.
    pub reports: Vec<Report>,
    /// For each of [`Options::sizes`] that fits the model, its text and the gain, if the new code is entered.
    pub estimates: Vec<(String, Option<f64>)>,
}

impl Plan {
    /// The program in the form that code generation is given.
    pub fn finished(&self) -> &Program {
        self.finished.get_or_init(|| self.program.finish())
    }

    /// About how many instructions LLVM has to compile for it and its versions.
    pub fn instructions(&self, target: &Target) -> usize {
        let own = self.finished().instructions(&|cell_bytes| target.can_mask(cell_bytes));
        own + self.versions.iter().map(|version| version.instructions(target)).sum::<usize>()
    }

    pub fn printed_schedule(&self) -> Printed<'_> {
        Printed(&self.schedule, &self.program.scop)
    }
}

pub fn dependences(scop: &Scop) -> Result<Vec<Dependence>> {
    isl::with_budget(DEPENDENCE_BUDGET, || dependences::of(scop))
}

/// Checks and lowers a given schedule. The plan is entered at any size.
pub fn from_schedule(
    model: &Model,
    dependences: &[Dependence],
    schedule: Tree,
    boxes: &[Boxed],
    options: &Options,
) -> Result<Plan> {
    let scop = model.scop;
    let loops = boxes::spelled_out(scop, &schedule, boxes);
    let storage = storage::contract(scop, &loops);
    isl::with_budget(SCHEDULE_BUDGET, || check::check(scop, dependences, &loops, &storage))?;
    let least_shared = |each: &Loop| (!options.force).then(|| worth_threads(model, each));
    let request = Request { scop, profiles: &model.profiles, storage: &storage, boxes, least_shared: &least_shared };
    let program = isl::with_budget(LOWERING_BUDGET, || lower(&request, &loops))?;
    let operations = program.steps.iter().map(Step::operations).sum::<usize>();
    tracing::debug!(operations);
    tracing::trace!("lowered\n{program}");
    if operations > MOST_OPERATIONS {
        return Err(Error::Limit { what: "operations in its new code", limit: MOST_OPERATIONS });
    }
    if !program.ends_in_time() {
        return Err(Error::NoGain(
            "a loop that the data ends has no loop around it whose iterations can go abreast".into(),
        ));
    }
    let mut reports = report::reports(model, &schedule);
    boxes.iter().for_each(|boxed| report::note_box(boxed, scop, &schedule, &mut reports));
    Ok(Plan {
        program,
        finished: OnceCell::new(),
        schedule,
        entry: Cond::TRUE,
        pretest: Cond::TRUE,
        versions: Vec::new(),
        shape: None,
        reports,
        estimates: Vec::new(),
    })
}

/// The instances of its hottest statement from which one execution of a loop has enough work for several threads.
fn worth_threads(model: &Model, each: &Loop) -> i64 {
    let hot = model.hottest(&each.body.statements());
    let cycles = model.cost(&[&each.axis], &each.body).compute / model.profile(hot).instances;
    (THREAD_OVERHEAD / cycles.max(0.01)) as i64
}
