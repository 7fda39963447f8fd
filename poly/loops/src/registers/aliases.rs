//! Which accesses of one point may touch the same cell without their subscripts showing it.
//!
//! Registers tell cells apart by their subscripts, so such accesses have to go to memory, in order.

use std::collections::BTreeSet;
use std::rc::Rc;

use tessel_model::arith::Var;
use tessel_model::{Access, ArrayId, Statement};
use tessel_transform::schedule::frame::in_step;

use crate::Instance;

/// The arrays in which an access that satisfies `matters` may meet another unseen, where one of the two writes.
/// `moving` are the locals that may change between the two.
pub(super) fn tangled(instances: &[&Instance], moving: &[Var], matters: &dyn Fn(&Access) -> bool) -> BTreeSet<ArrayId> {
    let mut sources: Vec<&Rc<Statement>> = instances.iter().map(|each| &each.source).collect();
    sources.sort_by_key(|source| Rc::as_ptr(source));
    sources.dedup_by(|a, b| Rc::ptr_eq(a, b));
    let writes: BTreeSet<_> = sources.iter().map(|source| &source.write).collect();
    let accesses: BTreeSet<_> = sources.iter().flat_map(|source| source.accesses()).collect();
    let are_apart = |a: &Access, b: &Access| {
        a.subscripts.iter().zip(&b.subscripts).any(|(a, b)| {
            (a.clone() - b).as_constant().is_some_and(|gap| gap != 0) && !a.mentions(&|var| moving.contains(&var))
        })
    };
    let may_meet = |write: &Access, other: &Access| {
        other.array == write.array
            && (matters(write) || matters(other))
            && !in_step(write, other)
            && !are_apart(write, other)
    };
    let is_tangled = |write: &&Access| accesses.iter().any(|other| may_meet(write, other));
    writes.into_iter().filter(is_tangled).map(|write| write.array).collect()
}
