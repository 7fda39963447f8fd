// What differs between the major versions of LLVM. The other files are written for the newest, and use these names
// where an older one has another way.

#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

#if LLVM_VERSION_MAJOR >= 22
#define TESSEL_PASS_PLUGIN_H "llvm/Plugins/PassPlugin.h"
#else
#define TESSEL_PASS_PLUGIN_H "llvm/Passes/PassPlugin.h"
#endif

namespace llvm {

// Before 21, a module keeps its triple as a string.
inline Triple tripleOf(const Module &M) { return Triple(M.getTargetTriple()); }

// Whether `errno` is all the memory that a call touches.
bool onlyWritesErrno(const CallBase &Call);

#if LLVM_VERSION_MAJOR >= 20
using AddressTerms = SmallMapVector<Value *, APInt, 4>;

inline bool hasSameSign(const ICmpInst &Comparison) { return Comparison.hasSameSign(); }
#else
using AddressTerms = MapVector<Value *, APInt>;

inline bool hasSameSign(const ICmpInst &) { return false; }
#endif

#if LLVM_VERSION_MAJOR < 22
inline void findDbgUsers(Value *V, SmallVectorImpl<DbgVariableRecord *> &Records) {
  SmallVector<DbgVariableIntrinsic *> Intrinsics;
  findDbgUsers(Intrinsics, V, &Records);
}
#endif

#if LLVM_VERSION_MAJOR < 20
// Of the kinds in 19, this is the one whose text every host prints.
struct DiagnosticInfoGeneric : DiagnosticInfo {
  StringRef Text;
  DiagnosticInfoGeneric(StringRef Text, DiagnosticSeverity Severity)
      : DiagnosticInfo(DK_FirstPluginKind, Severity), Text(Text) {}
  void print(DiagnosticPrinter &Printer) const override { Printer << Text; }
};
#endif

} // namespace llvm
