// The changes to a host function and its module for which LLVM has utilities of its own.

#include "versions.h"

#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/IntegerDivision.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

#include <dlfcn.h>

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

static bool jumpsByAddress(BasicBlock *Block) { return isa<IndirectBrInst>(Block->getTerminator()); }

// An edge of an `indirectbr` cannot be split, since the jump goes to an address that was taken earlier. But a new
// block can take over that address, and with it all such edges at once.
static BasicBlock *takeOverAddress(BasicBlock *Block, ArrayRef<BasicBlock *> Jumps) {
  BasicBlock *New = BasicBlock::Create(Block->getContext(), Block->getName() + ".label", Block->getParent(), Block);
  for (PHINode &Phi : Block->phis()) {
    PHINode *Merged = PHINode::Create(Phi.getType(), Jumps.size(), Phi.getName(), New);
    for (unsigned At = Phi.getNumIncomingValues(); At--;)
      if (BasicBlock *From = Phi.getIncomingBlock(At); is_contained(Jumps, From))
        Merged->addIncoming(Phi.removeIncomingValue(At, false), From);
    Phi.addIncoming(Merged, New);
  }
  BranchInst::Create(Block, New);
  for (BasicBlock *From : Jumps)
    From->getTerminator()->replaceSuccessorWith(Block, New);
  if (BlockAddress *Address = BlockAddress::lookup(Block)) {
    Address->replaceAllUsesWith(BlockAddress::get(New));
    Address->destroyConstant();
  }
  return New;
}

extern "C" {

bool tessel_can_split_predecessors(LLVMBasicBlockRef Block, LLVMBasicBlockRef *Predecessors, size_t Count) {
  ArrayRef<BasicBlock *> Blocks(reinterpret_cast<BasicBlock **>(Predecessors), Count);
  auto StaysBehind = [&](BasicBlock *From) { return jumpsByAddress(From) && !is_contained(Blocks, From); };
  return !unwrap(Block)->isEHPad() &&
         (none_of(Blocks, jumpsByAddress) || none_of(predecessors(unwrap(Block)), StaysBehind));
}

LLVMBasicBlockRef tessel_split_predecessors(LLVMBasicBlockRef Block, LLVMBasicBlockRef *Predecessors, size_t Count) {
  SmallVector<BasicBlock *> Direct, Jumps;
  for (BasicBlock *From : ArrayRef(reinterpret_cast<BasicBlock **>(Predecessors), Count))
    (jumpsByAddress(From) ? Jumps : Direct).push_back(From);
  if (!Jumps.empty())
    Direct.push_back(takeOverAddress(unwrap(Block), Jumps));
  return wrap(SplitBlockPredecessors(unwrap(Block), Direct, ".tessel"));
}

LLVMValueRef tessel_join_funclet(LLVMValueRef Call, LLVMBasicBlockRef Block) {
  auto *Old = unwrap<CallBase>(Call);
  Function &F = *Old->getFunction();
  if (!F.hasPersonalityFn() || !isScopedEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
    return Call;
  // Blocks under construction have no terminator yet, but nothing reaches them either.
  ColorVector Funclets = colorEHFunclets(F).lookup(unwrap(Block));
  auto *Pad = Funclets.empty() ? nullptr : dyn_cast<FuncletPadInst>(Funclets.front()->getFirstNonPHIIt());
  if (!Pad)
    return Call;
  CallBase *New =
      CallBase::addOperandBundle(Old, LLVMContext::OB_funclet, OperandBundleDef("funclet", Pad), Old->getIterator());
  Old->eraseFromParent();
  return wrap(New);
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

void tessel_expand_wide_divisions(LLVMBasicBlockRef Block) {
  SmallVector<BinaryOperator *> Divisions;
  for (Instruction &I : *unwrap(Block))
    if (I.isIntDivRem() && I.getType()->isIntegerTy(64))
      if (auto *Divisor = dyn_cast<ConstantInt>(I.getOperand(1)); !Divisor || !Divisor->getValue().isPowerOf2())
        Divisions.push_back(cast<BinaryOperator>(&I));
  for (BinaryOperator *I : Divisions)
    if (I->getOpcode() == Instruction::SDiv || I->getOpcode() == Instruction::UDiv)
      expandDivision(I);
    else
      expandRemainder(I);
}

void tessel_promote_variables(LLVMValueRef Function) {
  auto &F = *unwrap<llvm::Function>(Function);
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Slot = dyn_cast<AllocaInst>(&I); Slot && isAllocaPromotable(Slot))
      Variables.push_back(Slot);
  DominatorTree Dominators(F);
  PromoteMemToReg(Variables, Dominators);
}

void tessel_place_like(LLVMValueRef Function, LLVMValueRef Model) {
  auto &F = *unwrap<llvm::Function>(Function), &Host = *unwrap<llvm::Function>(Model);
  F.setSection(Host.getSection());
  F.setPartition(Host.getPartition());
  F.setAlignment(Host.getAlign());
  if (auto Prefix = Host.getSectionPrefix())
    F.setSectionPrefix(*Prefix);
}

void tessel_keep_intact(LLVMValueRef Function) {
  auto *F = unwrap<llvm::Function>(Function);
  appendToCompilerUsed(*F->getParent(), F);
}

void tessel_vacate(LLVMValueRef Function, const char *Name, size_t Length) {
  GlobalValue *Holder = unwrap<llvm::Function>(Function)->getParent()->getNamedValue({Name, Length});
  if (Holder && Holder->hasLocalLinkage())
    Holder->setName(StringRef(Name, Length) + ".static");
}

LLVMValueRef tessel_shared_zeros(LLVMValueRef Function, const char *Text, size_t Length, uint64_t Bytes,
                                 unsigned Alignment) {
  Module &M = *unwrap<llvm::Function>(Function)->getParent();
  StringRef Name(Text, Length);
  if (GlobalVariable *Known = M.getNamedGlobal(Name))
    return wrap(Known);
  // Without comdats, only a common symbol both merges and takes no room in the file.
  bool HasComdats = tripleOf(M).supportsCOMDAT();
  auto *Type = ArrayType::get(Type::getInt8Ty(M.getContext()), Bytes);
  auto *New = new GlobalVariable(M, Type, false, HasComdats ? GlobalValue::WeakODRLinkage : GlobalValue::CommonLinkage,
                                 Constant::getNullValue(Type), Name);
  New->setVisibility(GlobalValue::HiddenVisibility);
  New->setAlignment(Align(Alignment));
  if (HasComdats)
    New->setComdat(M.getOrInsertComdat(Name));
  return wrap(New);
}

bool tessel_load_assembler(LLVMValueRef Function) {
  std::string Error;
  Triple Name = tripleOf(*unwrap<llvm::Function>(Function)->getParent());
  const Target *T = TargetRegistry::lookupTarget("", Name, Error);
  // Fortran has no inline assembly, so flang does not register the parsers that its LLVM has.
  if (T && !T->hasMCAsmParser())
    if (void *Register =
            dlsym(RTLD_DEFAULT, ("LLVMInitialize" + Twine(T->getBackendName()) + "AsmParser").str().c_str()))
      reinterpret_cast<void (*)()>(Register)();
  return T && T->hasMCAsmParser();
}

// The result is for LLVMDisposeMessage.
char *tessel_spell_attribute(LLVMAttributeRef Attribute) { return strdup(unwrap(Attribute).getAsString().c_str()); }
}
