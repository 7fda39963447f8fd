//! Inlining leaves many copies of one nest in a function. They share one search, and one body that LLVM compiles once.

use std::cell::RefCell;

use inkwell::values::FunctionValue;
use tessel_codegen::body::Version;
use tessel_cost::{Compiled, Model, Target};
use tessel_model::arith::Cond;
use tessel_model::{Error, Location, Loop, Scop};
use tessel_search::{Options, Plan, Verdict};
use tessel_transform::schedule::Tree;

/// The instructions in a function's bodies from which its further nests get one version each.
const MOST_INSTRUCTIONS: usize = 10_000;

/// All that a search depends on.
type Question = (Scop, Target, Vec<Option<Compiled>>, Vec<usize>, Options);

#[derive(Default)]
pub struct Plans(RefCell<Vec<(Question, Plan)>>);

impl Plans {
    /// As [`tessel_search::judge`], which it calls unless the same question has led to a plan before.
    pub fn judge(&self, model: &Model, positions: &[usize], options: &Options) -> Result<Verdict, Error> {
        let question =
            (model.scop.clone(), model.target.clone(), model.baseline.to_vec(), positions.to_vec(), options.clone());
        if let Some((_, plan)) = self.0.borrow().iter().find(|known| known.0 == question) {
            return Ok(Verdict::Rewrite(Box::new(plan.clone())));
        }
        let verdict = tessel_search::judge(model, positions, options)?;
        if let Verdict::Rewrite(plan) = &verdict {
            self.0.borrow_mut().push((question, Plan::clone(plan)));
        }
        Ok(verdict)
    }
}

#[derive(Default)]
pub struct Bodies<'ctx> {
    known: Vec<(Key, FunctionValue<'ctx>)>,
    instructions: usize,
}

/// A guard relies on the body to have a version for each CPU and size that it lets through.
#[derive(PartialEq)]
struct Key {
    scop: Scop,
    schedule: Tree,
    entry: Cond,
    versions: Vec<(String, Cond)>,
}

impl<'ctx> Bodies<'ctx> {
    pub fn are_large(&self) -> bool {
        self.instructions > MOST_INSTRUCTIONS
    }

    /// The body of an earlier plan that differs only in names and lines, or else the one that `emit` makes.
    pub fn find_or<E>(
        &mut self,
        plan: &Plan,
        versions: &[Version],
        emit: impl FnOnce() -> Result<FunctionValue<'ctx>, E>,
    ) -> Result<FunctionValue<'ctx>, E> {
        let key = Key {
            scop: anonymous(plan.program.scop.clone()),
            schedule: plan.schedule.clone(),
            entry: plan.entry.clone(),
            versions: versions.iter().map(|version| (version.suffix.clone(), version.entry.clone())).collect(),
        };
        if let Some(&(_, body)) = self.known.iter().find(|known| known.0 == key) {
            return Ok(body);
        }
        let body = emit()?;
        self.known.push((key, body));
        // Bytes and shorts count as unmaskable, which they are on most targets.
        self.instructions += versions.iter().map(|each| each.plan.instructions(&|bytes| bytes >= 4)).sum::<usize>();
        Ok(body)
    }
}

/// Without all that debug information adds, so that `-g` does not change the code.
fn anonymous(mut scop: Scop) -> Scop {
    let arrays = scop.arrays.iter_mut().map(|array| &mut array.name);
    let inputs = scop.inputs.iter_mut().map(|input| &mut input.name);
    scop.params.iter_mut().chain(arrays).chain(inputs).for_each(String::clear);
    scop.loops.fill(Loop { name: String::new(), location: Location::default(), source_value: None, ends_early: false });
    scop.statements.iter_mut().for_each(|statement| statement.location = Location::default());
    scop
}
