//! An inner box in schedule space: the ranges at which it cuts the loops around one statement.

use tessel_model::StatementId;
use tessel_model::arith::{Cond, Int};

#[derive(Debug, Clone)]
pub struct Boxed {
    /// The statement for which it was made.
    pub statement: StatementId,
    /// In the order of the loops that they cut.
    pub cuts: Vec<Cut>,
    /// The statements whose instances fill it.
    pub members: Vec<StatementId>,
    /// What is left of their domain within all cuts. No constraint joins two rows.
    pub domain: Cond,
}

#[derive(Debug, Clone)]
pub struct Cut {
    /// Of [`Boxed::statement`].
    pub row: Int,
    /// Inclusive, in the parameters. They cross where the box is empty.
    pub lower: Int,
    pub upper: Int,
    /// Beside this range, a later inner loop of the register tile is never whole, so the tile cannot run.
    pub has_ragged_borders: bool,
}
