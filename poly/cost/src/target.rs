//! What the planner knows of the target.

/// The target, as the cost model sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub vector_bytes: usize,
    /// The most that LLVM's own vectorizer uses of that width.
    pub preferred_vector_bytes: usize,
    pub vector_registers: usize,
    /// Whether a multiply-add is one instruction.
    pub fused_multiply_add: bool,
    pub l1_bytes: usize,
    pub l2_bytes: usize,
    pub l3_bytes: usize,
}

impl Default for Target {
    /// A desktop core with AVX2.
    fn default() -> Self {
        Self {
            vector_bytes: 32,
            preferred_vector_bytes: 32,
            vector_registers: 16,
            fused_multiply_add: true,
            l1_bytes: 32 << 10,
            l2_bytes: 512 << 10,
            l3_bytes: 16 << 20,
        }
    }
}
