// What LLVM knows of a function and its C API does not tell: dominators, loops, effects and aliasing.

#include "versions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace {
// Blocks are named by their positions in reverse post-order; -1 is none.
struct BlockFacts {
  LLVMBasicBlockRef Block;
  LLVMMetadataRef LoopStart;
  int Dominator, Loop, OuterLoop;
  unsigned Enter, Leave;
};

struct Flags {
  bool NoSignedWrap, Exact, Disjoint, NonNegative, SameSign, Contract, Reassoc, Ordered;
};

enum class Effects { None, Errno, Other };

enum class Allocator { None, Allocate, AllocateZeroed, Free };

using TakeText = void (*)(void *, const char *, size_t);

// Only clang states where a loop starts. In other languages the test in the latch stands on the loop's own line.
DILocation *loopStart(const Loop &L) {
  MDNode *Hints = L.getLoopID();
  if (BasicBlock *Latch = L.getLoopLatch(); Latch && L.isLoopExiting(Latch))
    if (!Hints ||
        none_of(Hints->operands(), [](const MDOperand &Hint) { return isa_and_nonnull<DILocation>(Hint.get()); }))
      if (DILocation *Test = Latch->getTerminator()->getDebugLoc().get(); Test && Test->getLine())
        return Test;
  return L.getStartLoc().get();
}
} // namespace

extern "C" {

// `Facts` has room for every block. The analyses are made afresh, because each rewrite outdates the host's.
size_t tessel_control_flow(LLVMValueRef Function, BlockFacts *Facts) {
  auto &F = *unwrap<llvm::Function>(Function);
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  if (Loops.empty())
    return 0;
  Dominators.updateDFSNumbers();
  DenseMap<BasicBlock *, int> Positions;
  auto Header = [&](Loop *L) { return L ? Positions.lookup(L->getHeader()) : -1; };
  int Count = 0;
  for (BasicBlock *Block : ReversePostOrderTraversal<llvm::Function *>(&F)) {
    Positions[Block] = Count;
    DomTreeNode *Node = Dominators.getNode(Block);
    Loop *L = Loops.getLoopFor(Block);
    Facts[Count++] = {wrap(Block),
                      wrap(L && L->getHeader() == Block ? loopStart(*L) : nullptr),
                      Node->getIDom() ? Positions.lookup(Node->getIDom()->getBlock()) : -1,
                      Header(L),
                      Header(L ? L->getParentLoop() : nullptr),
                      Node->getDFSNumIn(),
                      Node->getDFSNumOut()};
  }
  return Count;
}

void tessel_loop_hints(LLVMValueRef Branch, TakeText Take, void *Sink) {
  if (MDNode *Id = unwrap<Instruction>(Branch)->getMetadata(LLVMContext::MD_loop))
    for (const MDOperand &Operand : drop_begin(Id->operands()))
      if (auto *Hint = dyn_cast_or_null<MDTuple>(Operand.get()); Hint && Hint->getNumOperands())
        if (auto *Name = dyn_cast_or_null<MDString>(Hint->getOperand(0).get()))
          Take(Sink, Name->getString().data(), Name->getLength());
}

void tessel_annotations(LLVMValueRef Function, TakeText Take, void *Sink) {
  for (User *U : unwrap(Function)->users())
    if (StringRef Text;
        isa<ConstantStruct>(U) && U->getNumOperands() == 5 && getConstantStringInfo(U->getOperand(1), Text))
      Take(Sink, Text.data(), Text.size());
}

void tessel_variable_names(LLVMValueRef Value, TakeText Take, void *Sink) {
  SmallVector<DbgVariableRecord *> Records;
  findDbgUsers(unwrap(Value), Records);
  // The caller's variable comes before the parameter of an inlined function.
  auto Depth = [](DbgVariableRecord *Record) {
    unsigned Frames = 0;
    for (DILocation *Frame = Record->getDebugLoc().get(); Frame; Frame = Frame->getInlinedAt())
      ++Frames;
    return Frames;
  };
  stable_sort(Records, [&](auto *A, auto *B) { return Depth(A) < Depth(B); });
  for (DbgVariableRecord *Record : Records)
    if (StringRef Name = Record->getVariable()->getName(); Record->getExpression()->getNumElements() == 0)
      Take(Sink, Name.data(), Name.size());
}

void tessel_demangle(const char *Symbol, size_t Length, TakeText Take, void *Sink) {
  std::string Name = demangle({Symbol, Length});
  Take(Sink, Name.data(), Name.size());
}

void tessel_flags(LLVMValueRef Value, Flags *Out) {
  *Out = {};
  auto *I = dyn_cast<Instruction>(unwrap(Value));
  if (!I)
    return;
  Out->NoSignedWrap = (isa<OverflowingBinaryOperator>(I) || isa<TruncInst>(I)) && I->hasNoSignedWrap();
  Out->Exact = isa<PossiblyExactOperator>(I) && I->isExact();
  Out->Disjoint = isa<PossiblyDisjointInst>(I) && cast<PossiblyDisjointInst>(I)->isDisjoint();
  Out->NonNegative = isa<PossiblyNonNegInst>(I) && I->hasNonNeg();
  Out->SameSign = isa<ICmpInst>(I) && hasSameSign(*cast<ICmpInst>(I));
  Out->Contract = isa<FPMathOperator>(I) && I->hasAllowContract();
  Out->Reassoc = isa<FPMathOperator>(I) && I->hasAllowReassoc();
  Out->Ordered = I->isVolatile() || I->isAtomic();
}

// The indices and their scales in bytes go to arrays with room for every operand. The result is their number, or -1.
int tessel_address_terms(LLVMValueRef Address, LLVMValueRef Function, LLVMValueRef *Indices, int64_t *Scales,
                         int64_t *Constant) {
  auto *Gep = dyn_cast<GEPOperator>(unwrap(Address));
  if (!Gep || !Gep->getType()->isPointerTy())
    return -1;
  const DataLayout &Layout = unwrap<llvm::Function>(Function)->getDataLayout();
  unsigned Width = Layout.getIndexTypeSizeInBits(Gep->getType());
  AddressTerms Terms;
  APInt Offset(Width, 0);
  if (Width > 64 || !Gep->collectOffset(Layout, Width, Terms, Offset))
    return -1;
  *Constant = Offset.getSExtValue();
  for (auto &[Index, Scale] : Terms) {
    *Indices++ = wrap(Index);
    *Scales++ = Scale.getSExtValue();
  }
  return Terms.size();
}

Effects tessel_call_effects(LLVMValueRef Value) {
  auto &Call = *unwrap<CallBase>(Value);
  if (!Call.doesNotThrow() || !Call.willReturn() || Call.isConvergent() || Call.hasOperandBundles())
    return Effects::Other;
  if (Call.doesNotAccessMemory())
    return Effects::None;
  return onlyWritesErrno(Call) ? Effects::Errno : Effects::Other;
}

bool tessel_calls_library(LLVMValueRef Value) {
  auto *Call = dyn_cast<CallInst>(unwrap(Value));
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Callee->isDeclaration() && Call->doesNotThrow() && !Call->isNoBuiltin() &&
         !Call->getFunction()->hasFnAttribute("no-builtins") &&
         none_of(Call->args(), [](const Use &Argument) { return Argument->getType()->isPointerTy(); });
}

bool tessel_may_write_memory(LLVMValueRef Value) {
  auto *Call = dyn_cast<CallBase>(unwrap(Value));
  bool IsHint = Call && isa<IntrinsicInst>(Call) && Call->onlyAccessesInaccessibleMemory();
  return unwrap<Instruction>(Value)->mayWriteToMemory() && !IsHint;
}

int64_t tessel_record_size(LLVMValueRef Address) {
  auto *Gep = unwrap<GetElementPtrInst>(Address);
  Type *Element = Gep->getResultElementType();
  bool IsRecord = Element->isStructTy() && !Element->isScalableTy() && !Gep->hasAllConstantIndices();
  return IsRecord ? Gep->getDataLayout().getTypeAllocSize(Element).getFixedValue() : 0;
}

Allocator tessel_allocator(LLVMValueRef Value) {
  auto *Call = dyn_cast<CallInst>(unwrap(Value));
  if (!Call || !Call->getCalledFunction() || Call->isNoBuiltin())
    return Allocator::None;
  // C++ allows it for the calls of a new-expression or of `std::allocator`, which clang marks.
  if (StringRef Name = Call->getCalledFunction()->getName(); Call->hasFnAttr(Attribute::Builtin)) {
    if (Name.starts_with("_Znw") || Name.starts_with("_Zna"))
      return Allocator::Allocate;
    if (Name.starts_with("_ZdlPv") || Name.starts_with("_ZdaPv"))
      return Allocator::Free;
  }
  Attribute Kind = Call->getFnAttr(Attribute::AllocKind);
  auto Is = [&](AllocFnKind Part) { return Kind.isValid() && (Kind.getAllocKind() & Part) != AllocFnKind::Unknown; };
  if (Is(AllocFnKind::Free) && Call->arg_size() && Call->paramHasAttr(0, Attribute::AllocatedPointer))
    return Allocator::Free;
  if (Is(AllocFnKind::Alloc) && Is(AllocFnKind::Zeroed) && Call->hasFnAttr(Attribute::AllocSize))
    return Allocator::AllocateZeroed;
  return Is(AllocFnKind::Alloc) && Is(AllocFnKind::Uninitialized) ? Allocator::Allocate : Allocator::None;
}

void tessel_allocated_size(LLVMValueRef Call, int *Positions) {
  auto [Size, Count] = unwrap<CallBase>(Call)->getFnAttr(Attribute::AllocSize).getAllocSizeArgs();
  Positions[0] = Size;
  Positions[1] = Count ? int(*Count) : -1;
}

bool tessel_is_speculatable(LLVMValueRef Value) { return isSafeToSpeculativelyExecute(unwrap<Instruction>(Value)); }

bool tessel_is_same_operation(LLVMValueRef A, LLVMValueRef B) {
  return unwrap<Instruction>(A)->isSameOperationAs(unwrap<Instruction>(B), Instruction::CompareIgnoringAlignment);
}

bool tessel_calls_returns_twice(LLVMValueRef Function) {
  return unwrap<llvm::Function>(Function)->callsFunctionThatReturnsTwice();
}

// Only the objects count: what alias analysis says of two accesses holds within one iteration.
bool tessel_are_distinct_objects(LLVMValueRef First, LLVMValueRef Second) {
  const Value *A = getUnderlyingObject(unwrap(First)), *B = getUnderlyingObject(unwrap(Second));
  auto LocalAndArgument = [](const Value *A, const Value *B) {
    return isIdentifiedFunctionLocal(A) && isa<Argument>(B);
  };
  return A != B &&
         ((isIdentifiedObject(A) && isIdentifiedObject(B)) || LocalAndArgument(A, B) || LocalAndArgument(B, A));
}
}
