// Makes an older LLVM look like the newest to the Rust code, which is compiled once for all versions.

#include "versions.h"

#include "llvm-c/Core.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IRBuilder.h"
#include TESSEL_PASS_PLUGIN_H

using namespace llvm;

bool llvm::onlyWritesErrno(const CallBase &Call) {
  MemoryEffects Memory = Call.getMemoryEffects();
#if LLVM_VERSION_MAJOR >= 21
  return Memory.onlyWritesMemory() && Memory.getWithoutLoc(IRMemLocation::ErrnoMem).doesNotAccessMemory();
#else
  // Here `errno` is no place of its own. Of the library's functions of numbers, LLVM says only that they write.
  const Function *Callee = Call.getCalledFunction();
  auto IsNumber = [](const Use &Argument) { return !Argument->getType()->isPtrOrPtrVectorTy(); };
  LibFunc Known;
  return Memory.onlyWritesMemory() && Callee && Callee->isDeclaration() && !Call.isNoBuiltin() &&
         all_of(Call.args(), IsNumber) && TargetLibraryInfoImpl(tripleOf(*Call.getModule())).getLibFunc(*Callee, Known);
#endif
}

extern "C" {

// Before 22, the alignment of a masked access is an argument.
LLVMValueRef tessel_masked_load(LLVMBuilderRef Builder, LLVMValueRef Pointer, unsigned Alignment, LLVMValueRef Mask,
                                LLVMValueRef Otherwise) {
  return wrap(unwrap(Builder)->CreateMaskedLoad(unwrap(Otherwise)->getType(), unwrap(Pointer), Align(Alignment),
                                                unwrap(Mask), unwrap(Otherwise)));
}

LLVMValueRef tessel_masked_store(LLVMBuilderRef Builder, LLVMValueRef Value, LLVMValueRef Pointer, unsigned Alignment,
                                 LLVMValueRef Mask) {
  return wrap(unwrap(Builder)->CreateMaskedStore(unwrap(Value), unwrap(Pointer), Align(Alignment), unwrap(Mask)));
}

// The functions that LLVM's C interface gained later.

#if LLVM_VERSION_MAJOR < 20
LLVMContextRef LLVMGetValueContext(LLVMValueRef Value) { return wrap(&unwrap(Value)->getContext()); }

LLVMValueRef LLVMGetNamedFunctionWithLength(LLVMModuleRef M, const char *Name, size_t Length) {
  return wrap(unwrap(M)->getFunction({Name, Length}));
}

LLVMValueRef LLVMGetNamedGlobalWithLength(LLVMModuleRef M, const char *Name, size_t Length) {
  return wrap(unwrap(M)->getNamedGlobal({Name, Length}));
}
#endif

#if LLVM_VERSION_MAJOR < 22
LLVMValueRef LLVMGetSwitchCaseValue(LLVMValueRef Switch, unsigned Successor) {
  return wrap(SwitchInst::CaseIt::fromSuccessorIndex(unwrap<SwitchInst>(Switch), Successor)->getCaseValue());
}
#endif

#ifdef TESSEL_RUST_ENTRY
// The Rust code's entry point has room for the newest version's result, which is longer. `plugin.mk` renames it.
struct TesselInfo {
  PassPluginLibraryInfo Info;
  void *Room[5 - sizeof(PassPluginLibraryInfo) / sizeof(void *)];
};
TesselInfo TESSEL_RUST_ENTRY();

PassPluginLibraryInfo llvmGetPassPluginInfo() { return TESSEL_RUST_ENTRY().Info; }

// Before 22, clang reads -mllvm before it calls that. With -fplugin it has loaded us by then, and the options exist.
__attribute__((constructor)) static void addOptions() { TESSEL_RUST_ENTRY(); }
#endif
}
