#include "host.h"

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

// PassBuilder has no getters for these two, but an explicit instantiation may name a private member.
TargetMachine *machineOf(PassBuilder &);
PipelineTuningOptions tuningOf(PassBuilder &);

template <auto Machine, auto Tuning> struct Getters {
  friend TargetMachine *machineOf(PassBuilder &Builder) { return Builder.*Machine; }
  friend PipelineTuningOptions tuningOf(PassBuilder &Builder) { return Builder.*Tuning; }
};
template struct Getters<&PassBuilder::TM, &PassBuilder::PTO>;

} // namespace

tessel::Host &tessel::host() {
  thread_local Host Current;
  return Current;
}

void tessel::noteHost(PassBuilder &Builder) {
  host() = {machineOf(Builder), tuningOf(Builder)};
  Builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &, OptimizationLevel Level) { host().Level = Level; });
}

bool tessel::hasFeatures(const Function &F, StringRef Features) {
  const TargetSubtargetInfo *Subtarget = host().Machine ? host().Machine->getSubtargetImpl(F) : nullptr;
  return Subtarget && Subtarget->checkFeatures(Features);
}

bool tessel::hasFusedMultiplyAdd(const Function &F, Type *Ty) {
  const TargetSubtargetInfo *Subtarget = host().Machine ? host().Machine->getSubtargetImpl(F) : nullptr;
  if (!Subtarget || !Subtarget->getTargetLowering())
    return false;
  const TargetLowering &Lowering = *Subtarget->getTargetLowering();
  // Only some back ends answer for a type of the IR, but those that have the instruction all make it legal or custom.
  return Lowering.isOperationLegalOrCustom(ISD::FMA, Ty->getScalarType()->isFloatTy() ? MVT::f32 : MVT::f64);
}

bool tessel::fusesUnflagged() { return host().Machine && host().Machine->Options.AllowFPOpFusion == FPOpFusion::Fast; }
