// What a call may write, and the edits that let a nest keep such calls.

#include "versions.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {
enum class Writes { Nothing, Arguments, Anything };
} // namespace

extern "C" {

// Memory that the module cannot name does not count, nor does `errno`.
Writes tessel_call_writes(LLVMValueRef Call) {
  MemoryEffects Memory = unwrap<CallBase>(Call)->getMemoryEffects().getWithoutLoc(IRMemLocation::InaccessibleMem);
#if LLVM_VERSION_MAJOR >= 21
  Memory = Memory.getWithoutLoc(IRMemLocation::ErrnoMem);
#endif
  if (Memory.onlyReadsMemory())
    return Writes::Nothing;
  return Memory.getWithoutLoc(IRMemLocation::ArgMem).onlyReadsMemory() ? Writes::Arguments : Writes::Anything;
}

bool tessel_only_reads_argument(LLVMValueRef Call, unsigned Argument) {
  return unwrap<CallBase>(Call)->onlyReadsMemory(Argument);
}

bool tessel_is_sure_to_return(LLVMValueRef Call) {
  return isGuaranteedToTransferExecutionToSuccessor(unwrap<Instruction>(Call));
}

bool tessel_is_frozen_argument(LLVMValueRef Value) {
  auto *Parameter = dyn_cast<Argument>(unwrap(Value));
  return Parameter && Parameter->hasNoAliasAttr() && Parameter->onlyReadsMemory();
}

bool tessel_is_unshared_object(LLVMValueRef Value) { return isIdentifiedFunctionLocal(unwrap(Value)); }

// The bytes of a stack slot of constant size, or 0.
int64_t tessel_slot_size(LLVMValueRef Value) {
  auto *Slot = dyn_cast<AllocaInst>(unwrap(Value));
  auto Size = Slot ? Slot->getAllocationSize(Slot->getDataLayout()) : std::nullopt;
  return Size && !Size->isScalable() ? Size->getFixedValue() : 0;
}

bool tessel_is_replaceable_definition(LLVMValueRef Callee) {
  auto &F = *unwrap<Function>(Callee);
  return !F.isDeclaration() && F.isInterposable() && !F.hasComdat() && !F.hasFnAttribute(Attribute::Naked) &&
         tripleOf(*F.getParent()).isOSBinFormatELF();
}

// The address of the module's own definition, whichever one the linker gives the name to.
LLVMValueRef tessel_own_definition(LLVMValueRef Callee) {
  auto *F = unwrap<Function>(Callee);
  return wrap(GlobalAlias::create(GlobalValue::InternalLinkage, F->getName() + ".tessel.own", F));
}

LLVMBasicBlockRef tessel_split_before(LLVMValueRef Value) {
  auto *I = unwrap<Instruction>(Value);
  return wrap(I->getParent()->splitBasicBlock(I));
}
}
