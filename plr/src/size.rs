//! How many entries an item produces, without producing them.

use crate::item::iteration;
use crate::{Item, Loop, Overflow};

impl Item {
    /// For an item that stands alone. It takes no longer than expanding does, and far less where loops are rectangular.
    pub fn entries(&self) -> Result<u128, Overflow> {
        let Self::Loop(Loop { bound, body }) = self else { return Ok(1) };
        let count = bound.constant().max(0);
        let in_iteration = |counter| {
            let items = iteration(body, counter)?;
            items.iter().try_fold(0u128, |sum, item| sum.checked_add(item.entries()?).ok_or(Overflow))
        };
        if body.iter().any(Self::has_bound_that_varies) {
            (0..count).try_fold(0u128, |sum, counter| sum.checked_add(in_iteration(counter)?).ok_or(Overflow))
        } else {
            in_iteration(0)?.checked_mul(count as u128).ok_or(Overflow)
        }
    }

    /// Whether the bound of some loop in it depends on the outermost counter.
    fn has_bound_that_varies(&self) -> bool {
        let Self::Loop(Loop { bound, body }) = self else { return false };
        bound.terms().any(|(monomial, _)| monomial.outer_power() > 0) || body.iter().any(Self::has_bound_that_varies)
    }
}
