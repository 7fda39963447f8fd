// Debug information for the functions that Tessel makes, and the module's lists of constructors and destructors.

#include "versions.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

// The same place and the same inlined frames, with `Root` as the outermost function.
static DILocation *reroot(DILocation *Place, DISubprogram *Root) {
  LLVMContext &Context = Root->getContext();
  if (DILocation *Caller = Place->getInlinedAt())
    return DILocation::get(Context, Place->getLine(), Place->getColumn(), Place->getScope(), reroot(Caller, Root));
  DILocalScope *Scope = Root;
  if (Place->getFile() && Place->getFile() != Root->getFile())
    Scope = DILexicalBlockFile::get(Context, Root, Place->getFile(), 0);
  return DILocation::get(Context, Place->getLine(), Place->getColumn(), Scope);
}

// The constant that an expression adds to its operand, if it does nothing else but change its width.
static std::optional<int64_t> offsetOf(const DIExpression &Expression) {
  uint64_t Offset = 0, Constant = 0;
  for (DIExpression::ExprOperand Operation : Expression.expr_ops())
    switch (Operation.getOp()) {
    case dwarf::DW_OP_constu:
    case dwarf::DW_OP_consts:
      Constant = Operation.getArg(0);
      break;
    case dwarf::DW_OP_plus_uconst:
      Offset += Operation.getArg(0);
      break;
    case dwarf::DW_OP_plus:
      Offset += Constant;
      break;
    case dwarf::DW_OP_minus:
      Offset -= Constant;
      break;
    case dwarf::DW_OP_LLVM_convert:
    case dwarf::DW_OP_stack_value:
      break;
    default:
      return std::nullopt;
    }
  return Offset;
}

extern "C" {

void tessel_variables_near(LLVMValueRef Value, void (*Take)(void *, const char *, size_t, int64_t), void *Sink) {
  SmallVector<DbgVariableRecord *> Records;
  findDbgUsers(unwrap(Value), Records);
  for (DbgVariableRecord *Record : Records)
    if (StringRef Name = Record->getVariable()->getName(); !Name.empty())
      if (std::optional<int64_t> Offset = offsetOf(*Record->getExpression()))
        Take(Sink, Name.data(), Name.size(), *Offset);
}

void tessel_add_subprogram(LLVMValueRef Function, LLVMValueRef Host) {
  auto &F = *unwrap<llvm::Function>(Function);
  DISubprogram *Source = unwrap<llvm::Function>(Host)->getSubprogram();
  if (!Source || F.getSubprogram())
    return;
  LLVMContext &Context = F.getContext();
  auto *Type = DISubroutineType::get(Context, DINode::FlagZero, 0, MDTuple::get(Context, {}));
  auto Flags = DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized | DISubprogram::SPFlagLocalToUnit;
  F.setSubprogram(DISubprogram::getDistinct(Context, Source->getFile(), F.getName(), F.getName(), Source->getFile(),
                                            Source->getLine(), Type, Source->getScopeLine(), nullptr, 0, 0,
                                            DINode::FlagArtificial, Flags, Source->getUnit()));
}

LLVMMetadataRef tessel_location_in(LLVMValueRef Function, LLVMMetadataRef Place) {
  DISubprogram *Root = unwrap<llvm::Function>(Function)->getSubprogram();
  if (!Root)
    return nullptr;
  return wrap(Place ? reroot(unwrap<DILocation>(Place), Root) : DILocation::get(Root->getContext(), 0, 0, Root));
}

const char *tessel_function_name(LLVMMetadataRef Place, size_t *Length) {
  StringRef Name = unwrap<DILocation>(Place)->getScope()->getSubprogram()->getName();
  *Length = Name.size();
  return Name.empty() ? "" : Name.data();
}

void tessel_run_unasked(LLVMValueRef Function, bool AtExit) {
  auto *F = unwrap<llvm::Function>(Function);
  Module &M = *F->getParent();
  if (!Triple(M.getTargetTriple()).isOSBinFormatELF())
    return AtExit ? appendToGlobalDtors(M, F, 65535) : appendToGlobalCtors(M, F, 65535);
  // flang puts llvm.global_dtors into the old section .dtors, which nothing runs after a link with lld.
  auto *Entry = new GlobalVariable(M, F->getType(), false, GlobalValue::InternalLinkage, F, F->getName() + ".entry");
  Entry->setSection(AtExit ? ".fini_array" : ".init_array");
  Entry->setAlignment(M.getDataLayout().getPointerABIAlignment(0));
  appendToUsed(M, Entry);
}
}
