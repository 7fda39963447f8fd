// A function's draft: a copy of its blocks that stands in for them while Tessel looks into the helpers that it calls.

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

static void moveBody(Function &From, Function &To) {
  To.splice(To.end(), &From);
  for (auto [Old, New] : zip(From.args(), To.args()))
    Old.replaceAllUsesWith(&New);
}

extern "C" {

// Inlines `Bodies[n]` at the copy of `Calls[n]`. Returns the function that keeps the original blocks meanwhile.
LLVMValueRef tessel_begin_draft(LLVMValueRef Host, LLVMValueRef *Calls, LLVMValueRef *Bodies, size_t Count) {
  auto &F = *unwrap<Function>(Host);
  auto *Original = Function::Create(F.getFunctionType(), GlobalValue::PrivateLinkage, "", F.getParent());
  Original->setAttributes(F.getAttributes());
  moveBody(F, *Original);
  ValueToValueMapTy Copies;
  for (auto [Old, New] : zip(Original->args(), F.args()))
    Copies[&Old] = &New;
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : *Original)
    Copies[&Block] = Blocks.emplace_back(CloneBasicBlock(&Block, Copies, "", &F));
  remapInstructionsInBlocks(Blocks, Copies);
  for (size_t At = 0; At < Count; ++At) {
    auto *Call = cast<CallBase>(Copies[unwrap(Calls[At])]);
    Function *Callee = Call->getCalledFunction();
    Call->setCalledFunction(unwrap<Function>(Bodies[At]));
    InlineFunctionInfo Info;
    if (!InlineFunction(*Call, Info, /*MergeAttributes=*/true).isSuccess())
      Call->setCalledFunction(Callee);
  }
  return wrap(Original);
}

void tessel_end_draft(LLVMValueRef Host, LLVMValueRef Original, bool Keep) {
  auto &F = *unwrap<Function>(Host);
  if (!Keep) {
    for (BasicBlock &Block : F)
      Block.dropAllReferences();
    F.erase(F.begin(), F.end());
    moveBody(*unwrap<Function>(Original), F);
    F.setAttributes(unwrap<Function>(Original)->getAttributes());
  }
  unwrap<Function>(Original)->eraseFromParent();
}

bool tessel_may_inline(LLVMValueRef Value) {
  auto *Call = dyn_cast<CallInst>(unwrap(Value));
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || Callee->isDeclaration() || Callee->isInterposable() || Callee->isVarArg() || Call->isNoInline())
    return false;
  Function &Host = *Call->getFunction();
  auto IsSame = [&](StringRef Name) { return Host.getFnAttribute(Name) == Callee->getFnAttribute(Name); };
  return Callee != &Host && IsSame("target-cpu") && IsSame("target-features") &&
         AttributeFuncs::areInlineCompatible(Host, *Callee) &&
         none_of(Host, [](BasicBlock &Block) { return Block.hasAddressTaken(); });
}

// The copy goes ahead of the function, where the pass manager has already been. Nothing refers to it, so it is deleted
// at the end of the pipeline.
void tessel_keep_copy(LLVMValueRef Helper, const char *Name, size_t Length) {
  auto &F = *unwrap<Function>(Helper);
  ValueToValueMapTy Copies;
  Function *Copy = CloneFunction(&F, Copies);
  Copy->setName(StringRef(Name, Length));
  Copy->setLinkage(GlobalValue::PrivateLinkage);
  Copy->setDLLStorageClass(GlobalValue::DefaultStorageClass);
  Copy->setComdat(nullptr);
  auto &Functions = F.getParent()->getFunctionList();
  Functions.splice(F.getIterator(), Functions, Copy->getIterator());
}
}
