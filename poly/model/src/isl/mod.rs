//! The bridge to isl: each thread's context, operation budgets, and conversions to and from [`crate::arith`].
//!
//! In every isl object here, set dimension `d` is `Var::Counter(d)`, and parameters are matched by name.

mod ast;
mod from_isl;
mod lexmax;
mod limits;
mod read;
mod to_isl;

pub use ast::{Ast, scan};
pub use from_isl::{aff_to_int, basic_set_to_cond, pw_aff_to_int, set_to_cond, val_to_i64};
pub use lexmax::lexmax;
pub use read::{Obstacle, Unreadable, read_schedule, read_set, read_union_map};
pub use to_isl::{to_aff, to_map, to_pw_aff, to_set, val};

use isl_rs::{Context, Options, Set, Val};

use crate::Result;
use crate::arith::{Cond, Int, Var};

const ON_ERROR_CONTINUE: i32 = 1;

thread_local! {
    static CONTEXT: Context = {
        let context = Context::alloc();
        Options::set_on_error(&context, ON_ERROR_CONTINUE).expect("a new context takes options");
        context
    };
}

/// This thread's context. Hosts run passes on several threads, and a context belongs to one.
pub fn context() -> Context {
    Context { ptr: CONTEXT.with(|context| context.ptr), should_free_on_drop: false }
}

/// Runs `work` with at most `operations` isl operations, and no more than an enclosing budget has left.
pub fn with_budget<T>(operations: u64, work: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            context().set_max_operations(self.0);
            context().reset_error();
        }
    }
    let outer = Restore(context().get_max_operations());
    let limit = if outer.0 == 0 {
        context().reset_operations();
        operations
    } else {
        outer.0.min(operations_used(outer.0) + operations)
    };
    context().set_max_operations(limit);
    work()
}

/// isl does not tell its count, but an allocation fails exactly when the count has reached the limit.
fn operations_used(at_most: u64) -> u64 {
    let (mut low, mut high) = (0, at_most);
    while high - low > 1 {
        let middle = low.midpoint(high);
        context().set_max_operations(middle);
        if budget_is_spent() { low = middle } else { high = middle }
    }
    high
}

pub(crate) fn budget_is_spent() -> bool {
    context().reset_error();
    Val::int_from_si(&context(), 0).is_err()
}

/// The number of counters that a set needs for `cond`.
pub fn dimensions(cond: &Cond) -> usize {
    let mut count = 0;
    cond.visit_vars(&mut |var| {
        if let Var::Counter(depth) = var {
            count = count.max(depth + 1);
        }
    });
    count
}

/// Whether some values of the variables satisfy `cond`.
pub fn is_satisfiable(cond: &Cond) -> Result<bool> {
    match cond.as_constant() {
        Some(known) => Ok(known),
        None => Ok(!to_set(cond, dimensions(cond))?.is_empty()?),
    }
}

/// Whether `conclusion` holds wherever `premise` does.
pub fn implies(premise: &Cond, conclusion: &Cond) -> Result<bool> {
    for part in conclusion.clone().into_conjuncts() {
        if is_satisfiable(&(premise.clone() & !part))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The same condition as a union of few polyhedra.
pub fn simplify(cond: &Cond) -> Result<Cond> {
    set_to_cond(&to_set(cond, dimensions(cond))?.detect_equalities()?.coalesce()?.remove_redundancies()?)
}

/// A short condition that agrees with `cond` wherever `known` holds.
pub fn gist(cond: &Cond, known: &Cond) -> Result<Cond> {
    let dims = dimensions(cond).max(dimensions(known));
    set_to_cond(&to_set(cond, dims)?.gist(to_set(known, dims)?)?.coalesce()?)
}

/// The least value from `target` up that a linear `value` takes where `cond` holds, or else its greatest.
pub fn nearest(value: &Int, target: i64, cond: &Cond) -> Result<Option<i64>> {
    match least(value, &(cond.clone() & value.clone().at_least(target)))? {
        None => Ok(least(&-value.clone(), cond)?.map(|negated| -negated)),
        above => Ok(above),
    }
}

/// The least value of a linear `objective` where `cond` holds: `None` if it has no bound, or `cond` never holds.
pub fn least(objective: &Int, cond: &Cond) -> Result<Option<i64>> {
    let dims = dimensions(cond).max(dimensions(&Cond::Zero(objective.clone())));
    least_in(objective, &to_set(cond, dims)?, dims)
}

/// As [`least`], in a set of `dims` dimensions.
pub fn least_in(objective: &Int, set: &Set, dims: usize) -> Result<Option<i64>> {
    let aff = to_aff(objective, dims)?.align_params(set.get_space()?)?;
    let value = set.copy()?.align_params(aff.get_domain_space()?)?.min_val(&aff)?;
    if value.is_int()? { val_to_i64(&value).map(Some) } else { Ok(None) }
}

/// The variable that isl knows as `name`.
fn named_var(name: &str) -> Result<Var> {
    match name.split_at_checked(1).and_then(|(letter, digits)| Some((letter, digits.parse().ok()?))) {
        Some(("p", index)) => Ok(Var::Param(index)),
        Some(("v", index)) => Ok(Var::Local(index)),
        Some(("i", depth)) => Ok(Var::Counter(depth)),
        _ => Err(crate::Error::Isl(format!("`{name}` names no variable of the model"))),
    }
}
