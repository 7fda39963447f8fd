// What LLVM knows of a function's target.

#include "host.h"
#include "versions.h"

#include "llvm-c/Core.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// Mirrors `target::Target`.
struct TesselTarget {
  unsigned VectorBytes, PreferredVectorBytes, VectorRegisters;
  bool FusedMultiplyAdd, FusesUnflagged, SplitsOrderedSums, ExcessPrecision, VectorsFlushSubnormals;
  unsigned MixedDotBytes, SignedDotBytes;
};

// Mirrors `target::Scalar`.
struct TesselScalar {
  unsigned Bits;
  bool IsFloat;

  Type *times(unsigned Lanes, LLVMContext &Context) const {
    Type *One = !IsFloat     ? Type::getIntNTy(Context, Bits)
                : Bits == 32 ? Type::getFloatTy(Context)
                             : Type::getDoubleTy(Context);
    return Lanes == 1 ? One : FixedVectorType::get(One, Lanes);
  }
};

static InstructionCost costOf(const TargetTransformInfo &Info, StringRef Name, Type *Result, Type *Operand) {
  auto Kind = TargetTransformInfo::TCK_RecipThroughput;
  if (Name.starts_with("llvm.")) {
    auto Id = static_cast<Intrinsic::ID>(LLVMLookupIntrinsicID(Name.data(), Name.size()));
    if (Id == Intrinsic::not_intrinsic)
      return InstructionCost::getInvalid();
    FunctionType *Signature = Intrinsic::getType(Result->getContext(), Id, {Result});
    return Info.getIntrinsicInstrCost({Id, Result, Signature->params()}, Kind);
  }
  for (unsigned Opcode = Instruction::UnaryOpsBegin; Opcode < Instruction::OtherOpsEnd; ++Opcode) {
    if (Name != Instruction::getOpcodeName(Opcode))
      continue;
    if (Instruction::isCast(Opcode))
      return Info.getCastInstrCost(Opcode, Result, Operand, TargetTransformInfo::CastContextHint::None, Kind);
    if (Instruction::isBinaryOp(Opcode))
      return Info.getArithmeticInstrCost(Opcode, Result, Kind);
  }
  return InstructionCost::getInvalid();
}

extern "C" {

void tessel_target(LLVMValueRef Function, FunctionAnalysisManager *Analyses, TesselTarget *Target) {
  auto &F = *unwrap<llvm::Function>(Function);
  const auto &Info = Analyses->getResult<TargetIRAnalysis>(F);
  Triple Platform = tripleOf(*F.getParent());
  Type *Double = Type::getDoubleTy(F.getContext());
  Target->PreferredVectorBytes =
      Info.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector).getFixedValue() / 8;
  Target->VectorRegisters = Info.getNumberOfRegisters(Info.getRegisterClassForType(true));
  // Only AVX-512 gives an x86 32 registers. LLVM uses half of each on most such cores, unless the user says otherwise.
  bool HasWiderVectors = Platform.isX86() && Target->VectorRegisters == 32 && !F.hasFnAttribute("prefer-vector-width");
  Target->VectorBytes = HasWiderVectors ? 64 : Target->PreferredVectorBytes;
  Target->FusedMultiplyAdd = tessel::hasFusedMultiplyAdd(F, Double);
  Target->FusesUnflagged = Target->FusedMultiplyAdd && tessel::fusesUnflagged();
  Target->SplitsOrderedSums = Target->FusedMultiplyAdd && Info.enableOrderedReductions() &&
                              tessel::host().Machine->Options.AllowFPOpFusion != FPOpFusion::Strict;
  Target->ExcessPrecision =
      Platform.getArch() == Triple::m68k || (Platform.isX86() && !Info.isTypeLegal(FixedVectorType::get(Double, 2)));
  Target->VectorsFlushSubnormals = Target->PreferredVectorBytes > 0 && Info.isFPVectorizationPotentiallyUnsafe();
  auto Has = [&](StringRef Features) { return tessel::hasFeatures(F, Features); };
  if (Platform.isX86() && Target->PreferredVectorBytes > 0)
    Target->MixedDotBytes = Has("+avx512vnni,+avx512vl") ? Target->VectorBytes : Has("+avxvnni") ? 32 : 0;
  if (Platform.getArch() == Triple::aarch64)
    Target->SignedDotBytes = Has("+dotprod,+neon") ? 16 : 0;
}

// The CPU that the function is tuned for. The text lasts as long as the function.
const char *tessel_cpu(LLVMValueRef Function, size_t *Length) {
  auto &F = *unwrap<llvm::Function>(Function);
  StringRef Name = F.getFnAttribute("tune-cpu").getValueAsString();
  if (Name.empty())
    Name = F.getFnAttribute("target-cpu").getValueAsString();
  if (Name.empty() && tessel::host().Machine)
    Name = tessel::host().Machine->getTargetCPU();
  *Length = Name.size();
  return Name.empty() ? "" : Name.data();
}

// In simple instructions, or -1 where LLVM cannot say.
int tessel_operation_cost(LLVMValueRef Function, FunctionAnalysisManager *Analyses, const char *Name, size_t Length,
                          TesselScalar Result, TesselScalar Operand, unsigned Lanes) {
  auto &F = *unwrap<llvm::Function>(Function);
  InstructionCost Cost = costOf(Analyses->getResult<TargetIRAnalysis>(F), {Name, Length},
                                Result.times(Lanes, F.getContext()), Operand.times(Lanes, F.getContext()));
  int Units = -1;
  (void)Cost.map([&](auto Value) { return Units = std::min<int64_t>(Value, 1 << 20); });
  return Units;
}

// The most lanes for which the vector library has the function, or 0.
unsigned tessel_library_lanes(LLVMValueRef Function, FunctionAnalysisManager *Analyses, const char *Name,
                              size_t Length) {
  const auto &Libraries = Analyses->getResult<TargetLibraryAnalysis>(*unwrap<llvm::Function>(Function));
  if (!Libraries.isFunctionVectorizable({Name, Length}))
    return 0;
  ElementCount Fixed, Scalable;
  Libraries.getWidestVF({Name, Length}, Fixed, Scalable);
  return Fixed.getKnownMinValue();
}
}
