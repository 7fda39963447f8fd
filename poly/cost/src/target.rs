//! What the planner knows of the target.

use tessel_model::{ByteDot, Op, Type};

use crate::cores::{self, Core};

/// The target, as the cost model sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub vector_bytes: usize,
    /// The most that LLVM's own vectorizer uses of that width.
    pub preferred_vector_bytes: usize,
    pub vector_registers: usize,
    /// Whether a multiply-add is one instruction.
    pub fused_multiply_add: bool,
    pub byte_dot: Option<ByteDot>,
    /// The core that plans are made for.
    pub core: Core,
    /// The others on which the same code may run.
    pub other_cores: Vec<Core>,
    /// For the operations of the model at hand that LLVM has a price for.
    pub quotes: Vec<Quote>,
    /// The functions of libm that Tessel's own vector code has a routine for, with its time in calls for each lane.
    pub routines: Vec<(Op, f64)>,
}

/// What LLVM says of one operation on a full vector.
#[derive(Debug, Clone, PartialEq)]
pub struct Quote {
    pub op: Op,
    pub ty: Type,
    /// The type of its first operand.
    pub operand: Type,
    pub lanes: usize,
    /// In simple instructions; for a function of a vector library, in calls.
    pub cost: f64,
}

impl Default for Target {
    /// A desktop core with AVX2.
    fn default() -> Self {
        Self {
            vector_bytes: 32,
            preferred_vector_bytes: 32,
            vector_registers: 16,
            fused_multiply_add: true,
            byte_dot: None,
            core: cores::ZEN,
            other_cores: Vec::new(),
            quotes: Vec::new(),
            routines: Vec::new(),
        }
    }
}

impl Target {
    /// Whether one instruction loads or stores some lanes of a vector, as from AVX on, and for narrow cells from AVX-512.
    pub fn can_mask(&self, cell_bytes: i64) -> bool {
        self.vector_bytes >= if cell_bytes < 4 { 64 } else { 32 }
    }
}
