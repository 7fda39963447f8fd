//! Maximal parametric inner boxes: a rectangular core of a domain, and the pieces around it.
//!
//! The method is that of Saci and Seghir, "Optimizing Code Generation Efficiency Using the Polyhedral Model",
//! in exact rationals. [`fit`] finds the box of one polytope, and [`Split`] cuts a union of polytopes around
//! its boxes without changing the order of its points.

mod fit;
mod lp;
mod notation;
mod polytope;
mod scan;
mod sizes;
mod split;
mod tighten;

pub use fit::fit;
pub use notation::{NamedSet, SetError};
pub use polytope::inequalities;
pub use sizes::{Sizes, magnitude};
pub use split::{Piece, Side, Split};

use tessel_model::arith::{Cond, Int};

/// A box whose inclusive corners depend on no counter. It is empty where `when` fails or the corners cross.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InnerBox {
    pub when: Cond,
    pub lower: Vec<Int>,
    pub upper: Vec<Int>,
}

impl InnerBox {
    pub fn dims(&self) -> usize {
        self.lower.len()
    }

    /// Holds for the counters of its points.
    pub fn points(&self) -> Cond {
        self.when.clone() & Cond::all((0..self.dims()).map(|dim| self.spans(dim)))
    }

    /// Holds where counter `dim` lies between the corners.
    pub fn spans(&self, dim: usize) -> Cond {
        Int::counter(dim).within(&self.lower[dim], &self.upper[dim])
    }

    /// The same box with `when` folded into its first side, which becomes empty where that fails.
    pub fn unconditional(mut self) -> Self {
        let when = std::mem::replace(&mut self.when, Cond::TRUE);
        self.upper[0] = Int::select(when, self.upper[0].clone(), self.lower[0].clone() - 1);
        self
    }

    /// The number of its points.
    pub fn volume(&self, sizes: &Sizes) -> f64 {
        if !self.when.holds(&|var| sizes.of(var)) {
            return 0.0;
        }
        let side = |(lower, upper)| (sizes.eval(upper) as f64 - sizes.eval(lower) as f64 + 1.0).max(0.0);
        self.lower.iter().zip(&self.upper).map(side).product()
    }
}
