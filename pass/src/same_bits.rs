//! Refuses a nest whose bits in the plain build are not those of its model.
//!
//! Some flags let LLVM's later passes choose how to round. Where every copy that they make of an instruction takes
//! the choice that the lifter took, the new code takes it too. Where they differ, the bits depend on the trip counts.

use tessel_llvm::AnalysisManager;
use tessel_llvm::rehearsal::{self, Doubt, Doubts};
use tessel_llvm::target::Target;
use tessel_model::{Error, Node, Type};
use tessel_scop::{Lifted, Refusal};

pub fn check<'a>(
    lifted: &Lifted,
    target: &Target,
    analyses: AnalysisManager,
    doubts: impl Fn() -> &'a Doubts,
) -> Result<(), Refusal> {
    let expressions = || lifted.scop.statements.iter().flat_map(|statement| statement.expressions());
    let has_exact = |ty: Type| {
        let is_exact = |node: &Node| node.operation().raises() && !node.reassoc;
        expressions().any(|expr| {
            let has_type = |node: &Node| node.ty == ty || node.operands.iter().any(|&operand| expr[operand].ty == ty);
            expr.nodes().iter().any(|node| is_exact(node) && has_type(node))
        })
    };
    if target.excess_precision && (has_exact(Type::F32) || has_exact(Type::F64)) {
        let why = "the x87 rounds a value only where it happens to be stored; compile with -msse2 -mfpmath=sse";
        return Err(Error::OtherBits(why).into());
    }
    if target.vectors_flush_subnormals && has_exact(Type::F32) {
        return Err(
            Error::OtherBits("this target's vectors flush subnormal floats to zero; -ffast-math allows that").into()
        );
    }
    let mut instructions =
        lifted.bindings.instructions.iter().filter(|&&each| rehearsal::may_round_otherwise(each, analyses));
    let Some((instruction, doubt)) = instructions.find_map(|each| Some((each, doubts().get(each)?))) else {
        return Ok(());
    };
    let why = match doubt {
        Doubt::Contraction => {
            "LLVM fuses a multiply-add in some iterations and not in others; compile with -ffp-contract=off"
        }
        Doubt::Reciprocal => {
            "LLVM may turn a division into a product; compile with -fno-reciprocal-math or -ffast-math"
        }
        Doubt::Approximation => "LLVM may estimate a root or a power; compile with -fno-approx-func or -ffast-math",
        Doubt::VectorLibrary => {
            "LLVM calls the vector library in some iterations only; compile with -fveclib=none or -ffast-math"
        }
    };
    Err(Refusal { place: instruction.place(), block: instruction.block(), ..Error::OtherBits(why).into() })
}
