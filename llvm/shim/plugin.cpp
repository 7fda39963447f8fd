// Registers the passes with a host, and runs LLVM's own passes on new functions.

#include "host.h"
#include "versions.h"

#include "llvm-c/Core.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Passes/PassBuilder.h"
#include TESSEL_PASS_PLUGIN_H

using namespace llvm;

// Mirrors `plugin::Callbacks`.
struct TesselCallbacks {
  int (*FindPass)(const char *Name, size_t Length);
  bool (*RunPass)(int Pass, LLVMValueRef Function, FunctionAnalysisManager *Analyses);
  bool (*RunInPipeline)(LLVMValueRef Function, FunctionAnalysisManager *Analyses, unsigned Speed, unsigned Size);
  bool (*RunsBeforeLink)();
  void (*StartModule)(LLVMModuleRef Module);
  void (*FinishModule)(LLVMModuleRef Module);
};

namespace {

TesselCallbacks Callbacks;

PreservedAnalyses preservedUnless(bool Changed) {
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

struct NamedPass : PassInfoMixin<NamedPass> {
  int Pass;
  explicit NamedPass(int Pass) : Pass(Pass) {}
  static StringRef name() { return "tessel"; }
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    return preservedUnless(Callbacks.RunPass(Pass, wrap(&F), &Analyses));
  }
};

struct PipelinePass : PassInfoMixin<PipelinePass> {
  OptimizationLevel Level;
  explicit PipelinePass(OptimizationLevel Level) : Level(Level) {}
  static StringRef name() { return "tessel"; }
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    return preservedUnless(Callbacks.RunInPipeline(wrap(&F), &Analyses, Level.getSpeedupLevel(), Level.getSizeLevel()));
  }
  // At -O0 every function is `optnone`, and the user may still ask why nothing happened.
  static bool isRequired() { return true; }
};

// Its callback changes nothing but metadata that no analysis reads.
struct ModuleHook : PassInfoMixin<ModuleHook> {
  void (*Callback)(LLVMModuleRef);
  explicit ModuleHook(void (*Callback)(LLVMModuleRef)) : Callback(Callback) {}
  static StringRef name() { return "tessel-module"; }
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Callback(wrap(&M));
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

int findPass(StringRef Name) { return Callbacks.FindPass(Name.data(), Name.size()); }

// A generated function names the passes that have nothing to do in it.
bool isOfUse(StringRef Pass, Any Unit) {
  const Function **F = any_cast<const Function *>(&Unit);
  return !F || !is_contained(split((*F)->getFnAttribute("tessel-idle-passes").getValueAsString(), ' '), Pass);
}

void registerPasses(PassBuilder &Builder) {
  tessel::noteHost(Builder);
  if (PassInstrumentationCallbacks *Instrumentation = Builder.getPassInstrumentationCallbacks())
    Instrumentation->registerShouldRunOptionalPassCallback(isOfUse);
  using Elements = ArrayRef<PassBuilder::PipelineElement>;
  Builder.registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &Passes, Elements) {
    int Pass = findPass(Name);
    if (Pass >= 0)
      Passes.addPass(NamedPass(Pass));
    return Pass >= 0;
  });
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(ModuleHook(Callbacks.StartModule)); });
  // ThinLTO's pipeline for a compile is the one that comes to its end without a vectorizer.
  auto HasVectorizer = std::make_shared<bool>(false);
  Builder.registerVectorizerStartEPCallback([=](FunctionPassManager &Passes, OptimizationLevel Level) {
    *HasVectorizer = true;
    Passes.addPass(PipelinePass(Level));
  });
  // Since 20, the phase of LTO follows.
  Builder.registerOptimizerLastEPCallback([=](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
    if (!std::exchange(*HasVectorizer, false) && Callbacks.RunsBeforeLink())
      Passes.addPass(createModuleToFunctionPassAdaptor(PipelinePass(Level)));
    Passes.addPass(ModuleHook(Callbacks.FinishModule));
  });
  Builder.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(ModuleHook(Callbacks.FinishModule)); });
}

} // namespace

extern "C" {

void tessel_plugin_info(const TesselCallbacks *Rust, const char *Version, PassPluginLibraryInfo *Info) {
  static_assert(sizeof(PassPluginLibraryInfo) <= 5 * sizeof(void *), "`plugin::Info` has room for this struct");
  // A host may load the plugin once for each of its threads.
  [[maybe_unused]] static bool Once = (Callbacks = *Rust, true);
  *Info = {LLVM_PLUGIN_API_VERSION, "tessel", Version, registerPasses};
}

// Returns null, or a message for LLVMDisposeMessage.
char *tessel_run_passes(LLVMValueRef Function, FunctionAnalysisManager *Analyses, const char *Text, size_t Length) {
  auto &F = *unwrap<llvm::Function>(Function);
  PassBuilder Builder;
  FunctionPassManager Passes;
  if (Error Failure = Builder.parsePassPipeline(Passes, StringRef(Text, Length)))
    return LLVMCreateMessage(toString(std::move(Failure)).c_str());
  // No result may outlive the call: the caller goes on to edit or delete the function.
  Analyses->clear(F, F.getName());
  Passes.run(F, *Analyses);
  Analyses->clear(F, F.getName());
  return nullptr;
}
}
