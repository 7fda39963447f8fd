//! A schedule in the source's counters, to be shown beside the model in those.

use tessel_model::Scop;
use tessel_model::source::{self, Counters, Descent};
use tessel_transform::schedule::{Axis, Tree};

/// The same instances in the same order.
pub fn in_source_counters(scop: &Scop, schedule: &Tree) -> (Scop, Tree) {
    let counters: Vec<_> = scop.statements.iter().map(|each| Counters::of(scop, each, Descent::Negated)).collect();
    let mut shown = schedule.clone();
    each_axis(&mut shown, &mut |axis| {
        axis.row.iter_mut().for_each(|(id, value)| *value = counters[id.0].to_view(value))
    });
    (source::view(scop, Descent::Negated), shown)
}

fn each_axis(tree: &mut Tree, change: &mut impl FnMut(&mut Axis)) {
    match tree {
        Tree::Sequence(parts) => parts.iter_mut().for_each(|part| each_axis(part, change)),
        Tree::Loop(inner) => {
            change(&mut inner.axis);
            each_axis(&mut inner.body, change);
        }
        Tree::Statements(_) => {}
        Tree::Kernel(kernel) => kernel.block.iter_mut().chain(&mut kernel.inner).for_each(change),
    }
}
