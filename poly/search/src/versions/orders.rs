//! Finds orders for other shapes than the typical one.

use tessel_cost::Model;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Result, Scop, isl};
use tessel_transform::schedule::{Printed, Tree};

use super::fit::score;
use super::{Planner, shapes};
use crate::gain::{Gain, Range};
use crate::order;
use crate::program::SCHEDULE_BUDGET;

/// The whole search is dear, so it runs for at most so many shapes, at which nothing else gains this much.
const FULL_SEARCHES: usize = 2;
const GOOD_GAIN: f64 = 2.0;

/// An order, and the parameters for which it was found.
pub(super) struct Order {
    /// The planned model, in which the parameters `fixed` are constants.
    pub scop: Scop,
    pub fixed: Vec<(usize, i64)>,
    pub tree: Tree,
    pub params: Vec<i64>,
}

impl Planner<'_> {
    /// The distinct orders that suit some shape better than the main plan does.
    pub(super) fn orders(&self, main: &mut Gain, range: &Range) -> Result<Vec<Order>> {
        let (Self { source, dependences, options, .. }, mut searches) = (self, 0);
        let mut orders: Vec<Order> = Vec::new();
        for shape in shapes::probes(&source.profiles.sizes, &options.shapes) {
            let (params, fixed) =
                (source.profiles.sizes.params(&shape), shapes::constants(&source.profiles.sizes, &shape));
            let scop = with_constants(self.model.scop, &fixed);
            let mut model = Model::new(&scop, source.target);
            model.profiles.resize(&params);
            let scored =
                |tree: Tree| (score(&mut Gain::new(source, &scop, &tree, range), &params).unwrap_or(0.0), tree);
            let to_beat = score(main, &params).filter(|_| main.never_loses(&params)).unwrap_or(0.0);
            let mut best = scored(isl::with_budget(SCHEDULE_BUDGET, || order::abreast(&model, dependences, options))?);
            if best.0.max(to_beat) < GOOD_GAIN.ln() && searches < FULL_SEARCHES && shapes::is_large(&shape) {
                searches += 1;
                let found = isl::with_budget(SCHEDULE_BUDGET, || order::schedule(&model, dependences, &[], options));
                best = found.ok().map(scored).filter(|found| found.0 > best.0).unwrap_or(best);
            }
            let (own, tree) = best;
            tracing::debug!(
                "at {shape:?}: {:.1}x, against {:.1}x, with\n{}",
                own.exp(),
                to_beat.exp(),
                Printed(&tree, &scop)
            );
            let is_new = !orders.iter().any(|known| known.tree == tree && known.fixed == fixed);
            if own > to_beat && is_new && !matches!(tree, Tree::Statements(_)) {
                orders.push(Order { scop, fixed, tree, params });
            }
        }
        Ok(orders)
    }
}

fn are_fixed(fixed: &[(usize, i64)]) -> Cond {
    Cond::all(fixed.iter().map(|&(index, value)| Int::param(index).equals(value)))
}

/// The same model, with some parameters replaced in its statements. Its dependences are among the original's.
fn with_constants(scop: &Scop, fixed: &[(usize, i64)]) -> Scop {
    let value = |var| fixed.iter().find(|&&(index, _)| var == Var::Param(index)).map(|&(_, value)| Int::from(value));
    Scop {
        statements: scop.statements.iter().map(|statement| statement.substitute(&value)).collect(),
        context: scop.context.clone() & are_fixed(fixed),
        ..scop.clone()
    }
}
