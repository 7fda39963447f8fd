// What TargetTransformInfo knows of a function's target.

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"

using namespace llvm;

// Mirrors `target::Target`.
struct TesselTarget {
  unsigned VectorBytes, PreferredVectorBytes, VectorRegisters, L1Bytes, L2Bytes;
  bool FusedMultiplyAdd;
};

static bool fusesMultiplyAdd(const TargetTransformInfo &Info, LLVMContext &Context) {
  Type *Double = Type::getDoubleTy(Context);
  auto Kind = TargetTransformInfo::TCK_RecipThroughput;
  // Without the instruction, llvm.fma is priced as a library call.
  return Info.getIntrinsicInstrCost({Intrinsic::fma, Double, {Double, Double, Double}}, Kind) <=
         Info.getArithmeticInstrCost(Instruction::FMul, Double, Kind) +
             Info.getArithmeticInstrCost(Instruction::FAdd, Double, Kind);
}

extern "C" void tessel_target(LLVMValueRef Function, FunctionAnalysisManager *Analyses, TesselTarget *Target) {
  auto &F = *unwrap<llvm::Function>(Function);
  const auto &Info = Analyses->getResult<TargetIRAnalysis>(F);
  Target->PreferredVectorBytes =
      Info.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector).getFixedValue() / 8;
  Target->VectorRegisters = Info.getNumberOfRegisters(Info.getRegisterClassForType(true));
  // Only AVX-512 gives an x86 32 registers. LLVM uses half of each on most such cores, unless the user says otherwise.
  bool HasWiderVectors = F.getParent()->getTargetTriple().isX86() && Target->VectorRegisters == 32 &&
                         !F.hasFnAttribute("prefer-vector-width");
  Target->VectorBytes = HasWiderVectors ? 64 : Target->PreferredVectorBytes;
  Target->L1Bytes = Info.getCacheSize(TargetTransformInfo::CacheLevel::L1D).value_or(0);
  Target->L2Bytes = Info.getCacheSize(TargetTransformInfo::CacheLevel::L2D).value_or(0);
  Target->FusedMultiplyAdd = fusesMultiplyAdd(Info, F.getContext());
}
