// The changes to a host function for which LLVM has utilities of its own.

#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

// Says whether there was anything to drop.
template <typename FunctionOrCall> static bool dropEffectAttributes(FunctionOrCall &Site) {
  AttributeMask Mask;
  for (auto Kind : {Attribute::Memory, Attribute::NoFree, Attribute::NoSync, Attribute::Speculatable})
    Mask.addAttribute(Kind);
  AttributeList Before = Site.getAttributes();
  Site.removeFnAttrs(Mask);
  for (unsigned Argument = 0; Argument < Site.arg_size(); ++Argument)
    Site.removeParamAttr(Argument, Attribute::WriteOnly);
  return Site.getAttributes() != Before;
}

extern "C" {

LLVMBasicBlockRef tessel_split_predecessors(LLVMBasicBlockRef Block, LLVMBasicBlockRef *Predecessors, size_t Count) {
  ArrayRef<BasicBlock *> Blocks(reinterpret_cast<BasicBlock **>(Predecessors), Count);
  return wrap(SplitBlockPredecessors(unwrap(Block), Blocks, ".tessel"));
}

LLVMValueRef tessel_plain_copy(LLVMValueRef Original) {
  Instruction *Copy = unwrap<Instruction>(Original)->clone();
  Copy->dropPoisonGeneratingAnnotations();
  Copy->dropUBImplyingAttrsAndMetadata();
  Copy->dropUnknownNonDebugMetadata();
  return wrap(Copy);
}

void tessel_add_definition(LLVMValueRef Original, LLVMValueRef Other, LLVMBasicBlockRef Block) {
  auto *I = unwrap<Instruction>(Original);
  SSAUpdater Updater;
  Updater.Initialize(I->getType(), I->getName());
  Updater.AddAvailableValue(I->getParent(), I);
  Updater.AddAvailableValue(unwrap(Block), unwrap(Other));
  for (Use *U : to_vector(make_pointer_range(I->uses())))
    if (isa<PHINode>(U->getUser()) || cast<Instruction>(U->getUser())->getParent() != I->getParent())
      Updater.RewriteUse(*U);
  Updater.UpdateDebugValues(I);
}

void tessel_add_loop_hint(LLVMValueRef *Branches, size_t Count, const char *Name, size_t Length) {
  auto *First = unwrap<Instruction>(Branches[0]);
  LLVMContext &Context = First->getContext();
  SmallVector<Metadata *> Operands{nullptr};
  if (MDNode *Old = First->getMetadata(LLVMContext::MD_loop))
    Operands.append(Old->op_begin() + 1, Old->op_end());
  Operands.push_back(MDNode::get(Context, MDString::get(Context, {Name, Length})));
  MDNode *Id = MDNode::getDistinct(Context, Operands);
  Id->replaceOperandWith(0, Id);
  for (LLVMValueRef Branch : ArrayRef(Branches, Count))
    unwrap<Instruction>(Branch)->setMetadata(LLVMContext::MD_loop, Id);
}

void tessel_forget_effects(LLVMValueRef Changed) {
  SmallVector<Function *> Work{unwrap<Function>(Changed)};
  dropEffectAttributes(*Work[0]);
  while (!Work.empty())
    for (User *U : Work.pop_back_val()->users())
      if (auto *Call = dyn_cast<CallBase>(U)) {
        dropEffectAttributes(*Call);
        if (dropEffectAttributes(*Call->getFunction()))
          Work.push_back(Call->getFunction());
      }
}
}
