//! What one SCoP may hold. Past a limit, its smaller parts are tried.

use crate::Obstacle;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub most: usize,
    pub what: &'static str,
}

pub const NESTS: usize = 12;
pub const DEPTH: Limit = Limit { most: 10, what: "levels of loops" };
pub const LOOPS: Limit = Limit { most: 64, what: "loops" };
pub const INSTRUCTIONS: Limit = Limit { most: 3000, what: "instructions" };
pub const STATEMENTS: Limit = Limit { most: 96, what: "statements" };
pub const ARRAYS: Limit = Limit { most: 32, what: "arrays" };
pub const PARAMETERS: Limit = Limit { most: 20, what: "sizes and offsets" };
pub const DISJUNCTS: Limit = Limit { most: 8, what: "alternative conditions on one statement" };
/// Lanes go past every exit in each iteration, where the source may leave by the first.
pub const EXITS: Limit = Limit { most: 3, what: "tests of the data that end one loop" };
pub const ATTEMPTS: Limit = Limit { most: 8, what: "layers of assumptions" };

/// The buffer for results that are computed ahead of a nest.
pub const BUFFER_BYTES: i64 = 128 << 10;

/// Without `-tessel-force`, a nest of constant size needs this many iterations.
pub const LEAST_ITERATIONS: i64 = 4096;

impl Limit {
    pub fn admits(self, count: usize) -> Result<(), Obstacle> {
        if count > self.most { Err(Obstacle::Limit(self)) } else { Ok(()) }
    }
}
