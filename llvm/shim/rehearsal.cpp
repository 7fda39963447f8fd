// Runs LLVM's later passes on a copy of a function, and reports what became of its loops and its arithmetic.
//
// Each instruction of the copy gets its number as its line. The vectorizers and the unroller keep lines.

#include "host.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LLVMRemarkStreamer.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

// Mirrors `rehearsal::LoopFate`.
struct TesselLoopFate {
  unsigned Lanes = 1, Interleave = 1;
  float Packing = 1;
  bool Branches = false;
};

// Mirrors `rehearsal::Doubt`.
enum class TesselDoubt : unsigned { None, Contraction, Reciprocal, Approximation, VectorLibrary };

using TakeLoop = void (*)(void *Sink, LLVMBasicBlockRef Header, const TesselLoopFate *Fate);
using TakeDoubt = void (*)(void *Sink, LLVMValueRef Instruction, TesselDoubt Doubt);

namespace {

bool isSum(const Instruction &I) { return I.getOpcode() == Instruction::FAdd || I.getOpcode() == Instruction::FSub; }

bool isIntrinsic(const Instruction &I, Intrinsic::ID Id) {
  auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getIntrinsicID() == Id;
}

// An operand that is a product which the back end may fuse into its sum.
Instruction *fusable(const Instruction &Sum, unsigned Operand, bool Unflagged) {
  auto *Product = dyn_cast<Instruction>(Sum.getOperand(Operand));
  bool IsNear = Product && Product->getOpcode() == Instruction::FMul && Product->getParent() == Sum.getParent();
  return IsNear && Product->hasOneUse() && (Unflagged || (Sum.hasAllowContract() && Product->hasAllowContract()))
             ? Product
             : nullptr;
}

Instruction *fused(const Instruction &Sum, bool Unflagged) {
  Instruction *First = fusable(Sum, 0, Unflagged);
  return First ? First : fusable(Sum, 1, Unflagged);
}

// Instruction selection merges equal operations of a block, so that each has the other's uses too.
bool hasTwin(const Instruction &I, unsigned FromOperand) {
  auto IsTwin = [&](const Instruction &Other) {
    return &Other != &I && Other.getOpcode() == I.getOpcode() && Other.getOperand(1) == I.getOperand(1) &&
           (FromOperand == 1 || Other.getOperand(0) == I.getOperand(0));
  };
  return any_of(*I.getParent(), IsTwin);
}

// Whether a divisor is a square root or a multiple of one, whose reciprocal instruction selection may estimate.
bool holdsRoot(const Value *Divisor, unsigned Depth = 3) {
  auto *I = dyn_cast<Instruction>(Divisor);
  if (auto *Call = dyn_cast_or_null<CallInst>(I))
    return Call->getCalledFunction() && Call->getCalledFunction()->getName().contains("sqrt");
  auto HoldsRoot = [&](const Value *Operand) { return holdsRoot(Operand, Depth - 1); };
  return I && Depth > 0 && (isa<FPExtInst, FPTruncInst>(I) || I->getOpcode() == Instruction::FMul) &&
         any_of(I->operands(), HoldsRoot);
}

unsigned lanesOf(const Instruction &I) {
  Type *Ty = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  auto *Vector = dyn_cast<VectorType>(Ty);
  return Vector ? Vector->getElementCount().getKnownMinValue() : 1;
}

// What a statement is made of, as against the counting and the addresses around it.
bool isWork(const Instruction &I) {
  return isa<LoadInst, StoreInst>(I) || (isa<BinaryOperator, IntrinsicInst>(I) && I.getType()->isFPOrFPVectorTy());
}

// Whether a value comes from outside the function in a way that no unrolling or forwarding can make constant.
bool isInput(const Value *V, unsigned Depth = 4) {
  if (isa<Argument>(V))
    return true;
  if (auto *Load = dyn_cast<LoadInst>(V)) {
    const Value *Array = getUnderlyingObject(Load->getPointerOperand(), /*MaxLookup=*/0);
    auto MayFill = [&](const Instruction &I) {
      auto *Fill = dyn_cast<MemIntrinsic>(&I);
      const Value *To = Fill ? Fill->getDest() : isa<StoreInst>(I) ? getLoadStorePointerOperand(&I) : nullptr;
      SmallVector<const Value *> Targets;
      if (To)
        getUnderlyingObjects(To, Targets, nullptr, /*MaxLookup=*/0);
      return is_contained(Targets, Array);
    };
    return isa<Argument>(Array) && none_of(instructions(Load->getFunction()), MayFill);
  }
  auto IsInput = [&](const Value *Operand) { return isInput(Operand, Depth - 1); };
  return Depth > 0 && isa<UnaryOperator, BinaryOperator, FPExtInst, FPTruncInst>(V) &&
         V->getType()->isFloatingPointTy() && any_of(cast<Instruction>(V)->operands(), IsInput);
}

// The host's knowledge of the C library and of its vector library, for another analysis manager.
struct HostLibraries : TargetLibraryAnalysis {
  const TargetLibraryInfo &Info;
  explicit HostLibraries(const TargetLibraryInfo &Info) : Info(Info) {}
  TargetLibraryInfo run(const Function &, FunctionAnalysisManager &) { return Info; }
};

// While it lives, no remark about the copy reaches the user.
class Silence {
  struct Deaf : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
  };
  LLVMContext &Context;
  std::unique_ptr<DiagnosticHandler> Handler;
  bool WasStreaming;

public:
  explicit Silence(LLVMContext &Context)
      : Context(Context), Handler(Context.getDiagnosticHandler()), WasStreaming(Context.getLLVMRemarkStreamer()) {
    Context.setDiagnosticHandler(std::make_unique<Deaf>());
    Context.setLLVMRemarkStreamer(nullptr);
  }
  ~Silence() {
    Context.setDiagnosticHandler(std::move(Handler), /*RespectFilters=*/true);
    if (WasStreaming)
      Context.setLLVMRemarkStreamer(std::make_unique<LLVMRemarkStreamer>(*Context.getMainRemarkStreamer()));
  }
};

class Rehearsal {
  Function &Original;
  Silence Quiet;
  Function *Copy;
  const TargetLibraryInfo &Libraries;
  // By line. Line 0 is what LLVM gives an instruction that it has merged or moved.
  SmallVector<Instruction *> Sources{nullptr};
  DominatorTree Dominators;
  LoopInfo Loops;
  DenseMap<Loop *, TesselLoopFate> Fates;

  PassBuilder Builder;
  LoopAnalysisManager OfLoops;
  FunctionAnalysisManager OfFunctions;
  CGSCCAnalysisManager OfComponents;
  ModuleAnalysisManager OfModules;

  Instruction *sourceOf(const Instruction &I) const {
    unsigned Line = I.getDebugLoc() ? I.getDebugLoc().getLine() : 0;
    return Line < Sources.size() ? Sources[Line] : nullptr;
  }

  // The loop of the source, if `I` is a copy of some of its work.
  Loop *loopOfWork(const Instruction &I) const {
    Instruction *Source = sourceOf(I);
    bool IsMasked = isa<IntrinsicInst>(I) && I.mayReadFromMemory();
    bool IsCopy = Source && isWork(*Source) && (Source->getOpcode() == I.getOpcode() || IsMasked);
    return IsCopy ? Loops.getLoopFor(Source->getParent()) : nullptr;
  }

  void run(const Twine &Pipeline) {
    FunctionPassManager Passes;
    cantFail(Builder.parsePassPipeline(Passes, Pipeline.str()));
    Passes.run(*Copy, OfFunctions);
  }

  void noteVectorLoops() {
    DenseMap<std::pair<Instruction *, BasicBlock *>, unsigned> Copies;
    for (Instruction &I : instructions(*Copy)) {
      Instruction *Source = sourceOf(I);
      Loop *Around = Source ? Loops.getLoopFor(Source->getParent()) : nullptr;
      if (!Around || !isa<BinaryOperator, LoadInst, StoreInst, IntrinsicInst>(*Source) ||
          Source->getOpcode() != I.getOpcode() || lanesOf(I) <= lanesOf(*Source))
        continue;
      // A load or a store may stand for a whole group of interleaved ones.
      unsigned Count = ++Copies[{Source, I.getParent()}];
      TesselLoopFate &Fate = Fates[Around];
      if (lanesOf(I) > Fate.Lanes)
        Fate = {lanesOf(I), Count};
      else if (lanesOf(I) == Fate.Lanes)
        Fate.Interleave = std::max(Fate.Interleave, Count);
    }
  }

  // One vector instruction of the SLP vectorizer keeps one line, so the share of the lines that are left tells how
  // many scalar operations each stands for.
  void notePacking() {
    DenseMap<Loop *, SmallPtrSet<Instruction *, 16>> Left;
    DenseMap<Loop *, unsigned> Widest;
    for (Instruction &I : instructions(*Copy))
      if (Loop *Around = loopOfWork(I)) {
        Left[Around].insert(sourceOf(I));
        Widest[Around] = std::max(Widest[Around], lanesOf(I));
      }
    for (auto &[Around, Lines] : Left) {
      unsigned Work = 0;
      for (BasicBlock *Block : Around->blocks())
        Work += Loops.getLoopFor(Block) == Around ? count_if(*Block, isWork) : 0;
      if (Fates[Around].Lanes == 1)
        Fates[Around].Packing = std::min<float>(Widest[Around], float(Work) / Lines.size());
    }
  }

  TesselDoubt doubtOfSum(const Instruction &Source, const Instruction &I) const {
    Instruction *Expected = fused(Source, false);
    if (isIntrinsic(I, Intrinsic::vector_reduce_fadd))
      return Expected ? TesselDoubt::Contraction : TesselDoubt::None;
    if (!isSum(I))
      return TesselDoubt::None;
    Instruction *Found = fused(I, tessel::fusesUnflagged());
    // Unrolling may bring the product that starts a sum next to it, and that one is fused instead.
    bool IsOther = Found && sourceOf(*Found) && sourceOf(*Found) != Expected;
    bool Agrees = !Expected == !Found && !IsOther && !(Found && hasTwin(*Found, 0));
    if (Agrees && fusable(Source, 0, false) && fusable(Source, 1, false)) {
      // The SLP vectorizer may swap the operands of some lanes, and instruction selection makes a sum of a doubling.
      bool IsPacked = lanesOf(I) > 1 && Fates.lookup(Loops.getLoopFor(Source.getParent())).Lanes == 1;
      const APFloat *Factor;
      bool Doubles = PatternMatch::match(Expected->getOperand(1), PatternMatch::m_APFloat(Factor)) &&
                     abs(*Factor).isExactlyValue(2.0);
      Agrees = sourceOf(*Found) == Expected && !IsPacked && !Doubles;
    }
    return Agrees ? TesselDoubt::None : TesselDoubt::Contraction;
  }

  // Why `I`, a copy of `Source`, may not round as the model of `Source` does.
  TesselDoubt doubtOf(const Instruction &Source, const Instruction &I) const {
    if (!isa<FPMathOperator>(Source) || Source.hasAllowReassoc())
      return TesselDoubt::None;
    bool Fuses = tessel::hasFusedMultiplyAdd(Original, Source.getType());
    if (isSum(Source))
      return Fuses ? doubtOfSum(Source, I) : TesselDoubt::None;
    if (isIntrinsic(Source, Intrinsic::fmuladd)) {
      bool IsSplit = isSum(I) || isIntrinsic(I, Intrinsic::vector_reduce_fadd);
      return Fuses && IsSplit ? TesselDoubt::Contraction : TesselDoubt::None;
    }
    if (Source.getOpcode() == Instruction::FDiv && Source.hasAllowReciprocal()) {
      bool IsDivision = I.getOpcode() == Instruction::FDiv;
      bool IsEstimated =
          IsDivision && (holdsRoot(I.getOperand(1)) || (lanesOf(I) > 1 && I.getType()->getScalarType()->isFloatTy()));
      bool IsInverted = IsDivision && (hasTwin(I, 1) || getSplatValue(I.getOperand(1)));
      return IsEstimated || IsInverted || I.getOpcode() == Instruction::FMul ? TesselDoubt::Reciprocal
                                                                             : TesselDoubt::None;
    }
    auto *Call = dyn_cast<CallInst>(&Source);
    if (!Call || !Call->getCalledFunction())
      return TesselDoubt::None;
    if (Call->hasApproxFunc() && (isIntrinsic(Source, Intrinsic::sqrt) || isIntrinsic(Source, Intrinsic::pow)))
      return TesselDoubt::Approximation;
    bool HasVectorForm = Libraries.isFunctionVectorizable(Call->getCalledFunction()->getName());
    bool IsWidened = isa<CallInst>(I) && lanesOf(I) > 1 && !isIntrinsic(Source, Intrinsic::sqrt);
    return HasVectorForm && IsWidened ? TesselDoubt::VectorLibrary : TesselDoubt::None;
  }

public:
  Rehearsal(Function &F, const TargetLibraryInfo &Libraries)
      : Original(F), Quiet(F.getContext()), Libraries(Libraries), Dominators(F), Loops(Dominators),
        Builder(tessel::host().Machine, tessel::host().Tuning) {
    ValueToValueMapTy Map;
    // With no subprogram of its own, cloning leaves the module's debug information alone.
    DISubprogram *Subprogram = F.getSubprogram();
    F.setSubprogram(nullptr);
    if (Subprogram)
      Map.MD()[Subprogram].reset(Subprogram);
    Copy = CloneFunction(&F, Map);
    F.setSubprogram(Subprogram);
    stripDebugInfo(*Copy);
    DIBuilder Debug(*F.getParent());
    DISubprogram *Scope = Debug.createFunction(nullptr, "", "", nullptr, 0, nullptr, 0);
    for (Instruction &I : instructions(F))
      if (auto *Twin = dyn_cast_or_null<Instruction>(Map.lookup(&I))) {
        Twin->setDebugLoc(DILocation::get(F.getContext(), Sources.size(), 0, Scope));
        Sources.push_back(&I);
      }
    OfFunctions.registerPass([&] { return HostLibraries(Libraries); });
    Builder.registerModuleAnalyses(OfModules);
    Builder.registerCGSCCAnalyses(OfComponents);
    Builder.registerFunctionAnalyses(OfFunctions);
    Builder.registerLoopAnalyses(OfLoops);
    Builder.crossRegisterProxies(OfLoops, OfFunctions, OfComponents, OfModules);
  }

  ~Rehearsal() {
    OfFunctions.clear();
    Copy->eraseFromParent();
  }

  void vectorizeLoops() {
    const PipelineTuningOptions &Tuning = tessel::host().Tuning;
    run(Twine("loop(loop-rotate,loop-deletion),inject-tli-mappings,loop-vectorize<") +
        (Tuning.LoopInterleaving ? "no-" : "") + "interleave-forced-only;" + (Tuning.LoopVectorization ? "no-" : "") +
        "vectorize-forced-only>");
    noteVectorLoops();
  }

  // The passes between the two vectorizers hardly change a scalar loop, and take long on the others.
  void reportLoops(void *Sink, TakeLoop Take) {
    vectorizeLoops();
    auto All = Loops.getLoopsInPreorder();
    auto IsScalar = [&](Loop *Each) { return Each->isInnermost() && Fates.lookup(Each).Lanes == 1; };
    if (tessel::host().Tuning.SLPVectorization && any_of(All, IsScalar)) {
      run("slp-vectorizer");
      notePacking();
    }
    for (Loop *Each : All) {
      auto Forks = [&](BasicBlock *Block) { return succ_size(Block) > 1 && !Each->isLoopExiting(Block); };
      TesselLoopFate Fate = Fates.lookup(Each);
      Fate.Branches = Each->isInnermost() && any_of(Each->blocks(), Forks);
      Take(Sink, wrap(Each->getHeader()), &Fate);
    }
  }

  void reportDoubts(void *Sink, TakeDoubt Take) {
    const tessel::Host &Host = tessel::host();
    std::string Combine = ",instcombine<no-verify-fixpoint>";
    std::string Unroll = ",loop-unroll<O" + std::to_string(Host.Level.getSpeedupLevel()) + ">";
    vectorizeLoops();
    run("loop-load-elim" + Combine + ",simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts>" +
        (Host.Tuning.SLPVectorization ? ",slp-vectorizer" : "") + ",vector-combine" + Combine +
        (Host.Tuning.LoopUnrolling ? Unroll : "") + ",sroa<preserve-cfg>" + Combine +
        ",loop-mssa(licm),instsimplify,simplifycfg");
    for (Instruction &I : instructions(*Copy))
      if (Instruction *Source = sourceOf(I))
        if (TesselDoubt Doubt = doubtOf(*Source, I); Doubt != TesselDoubt::None)
          Take(Sink, wrap(Source), Doubt);
    // LLVM 19 gives an ordered vector sum no line, so it may stem from any multiply-add that sums in a vector loop.
    auto IsUnplacedSum = [&](Instruction &I) { return isIntrinsic(I, Intrinsic::vector_reduce_fadd) && !sourceOf(I); };
    if (none_of(instructions(*Copy), IsUnplacedSum))
      return;
    for (Instruction &I : instructions(Original))
      if (isIntrinsic(I, Intrinsic::fmuladd) && isa<PHINode, IntrinsicInst>(I.getOperand(2)) && !I.hasAllowReassoc() &&
          Fates.lookup(Loops.getLoopFor(I.getParent())).Lanes > 1 && tessel::hasFusedMultiplyAdd(Original, I.getType()))
        Take(Sink, wrap(&I), TesselDoubt::Contraction);
  }
};

} // namespace

extern "C" {

void tessel_rehearse_loops(LLVMValueRef Function, FunctionAnalysisManager *Analyses, void *Sink, TakeLoop Take) {
  auto &F = *unwrap<llvm::Function>(Function);
  Rehearsal(F, Analyses->getResult<TargetLibraryAnalysis>(F)).reportLoops(Sink, Take);
}

void tessel_rehearse_rounding(LLVMValueRef Function, FunctionAnalysisManager *Analyses, void *Sink, TakeDoubt Take) {
  auto &F = *unwrap<llvm::Function>(Function);
  Rehearsal(F, Analyses->getResult<TargetLibraryAnalysis>(F)).reportDoubts(Sink, Take);
}

// Whether a later pass may change how an instruction rounds, short of reassociating it.
bool tessel_may_round_otherwise(LLVMValueRef Value, FunctionAnalysisManager *Analyses) {
  auto *I = dyn_cast<Instruction>(unwrap(Value));
  if (!I || !isa<FPMathOperator>(I) || I->hasAllowReassoc())
    return false;
  Function &F = *I->getFunction();
  bool Fuses = tessel::hasFusedMultiplyAdd(F, I->getType());
  if (isIntrinsic(*I, Intrinsic::fmuladd)) {
    // It is split in an ordered vector sum, and where both factors turn out to be constant.
    bool MayBeConstant = !isInput(I->getOperand(0)) && !isInput(I->getOperand(1));
    return Fuses && (MayBeConstant || Analyses->getResult<TargetIRAnalysis>(F).enableOrderedReductions());
  }
  if (auto *Call = dyn_cast<CallInst>(I)) {
    const Function *Callee = Call->getCalledFunction();
    return I->hasApproxFunc() ||
           (Callee && Analyses->getResult<TargetLibraryAnalysis>(F).isFunctionVectorizable(Callee->getName()));
  }
  return I->hasAllowReciprocal() || (Fuses && isSum(*I) && (I->hasAllowContract() || tessel::fusesUnflagged()));
}

// The operand that a sum is expected to absorb, or -1.
int tessel_fused_operand(LLVMValueRef Value) {
  auto *Sum = dyn_cast<Instruction>(unwrap(Value));
  Instruction *Product = Sum && isSum(*Sum) ? fused(*Sum, false) : nullptr;
  return Product ? Product != Sum->getOperand(0) : -1;
}
}
