//! Inlining leaves many copies of one nest in a function. They share one body, which LLVM then compiles once.

use inkwell::values::FunctionValue;
use tessel_codegen::body::Version;
use tessel_model::arith::Cond;
use tessel_model::{Location, Loop, Scop};
use tessel_search::Plan;
use tessel_transform::schedule::Tree;

#[derive(Default)]
pub struct Bodies<'ctx>(Vec<(Key, FunctionValue<'ctx>)>);

/// A guard relies on the body to have a version for each CPU and size that it lets through.
#[derive(PartialEq)]
struct Key {
    scop: Scop,
    schedule: Tree,
    entry: Cond,
    versions: Vec<(String, Cond)>,
}

impl<'ctx> Bodies<'ctx> {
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
        if let Some(&(_, body)) = self.0.iter().find(|known| known.0 == key) {
            return Ok(body);
        }
        let body = emit()?;
        self.0.push((key, body));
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
