// LLVM's channel for remarks and errors.

#include "versions.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LLVMContext.h"

using namespace llvm;

static const char *const PassName = "tessel";

template <typename Remark> static void emit(Function &F, DILocation *Place, StringRef Name, StringRef Message) {
  DiagnosticLocation Where = Place ? DiagnosticLocation(DebugLoc(Place)) : DiagnosticLocation(F.getSubprogram());
  Remark R(PassName, Name, Where, &F.getEntryBlock());
  R << Message;
  F.getContext().diagnose(R);
}

extern "C" {

bool tessel_remarks_wanted(LLVMValueRef Function) {
  LLVMContext &Context = unwrap(Function)->getContext();
  return Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(PassName);
}

// `Kind` mirrors `remark::Kind`.
void tessel_remark(LLVMValueRef Function, int Kind, LLVMMetadataRef Place, const char *Name, size_t NameLength,
                   const char *Message, size_t Length) {
  auto Emit = Kind == 0   ? emit<OptimizationRemark>
              : Kind == 1 ? emit<OptimizationRemarkMissed>
                          : emit<OptimizationRemarkAnalysis>;
  Emit(*unwrap<llvm::Function>(Function), cast_or_null<DILocation>(unwrap(Place)), {Name, NameLength},
       {Message, Length});
}

void tessel_diagnose(LLVMValueRef Function, bool IsError, const char *Message, size_t Length) {
  StringRef Text(Message, Length);
  unwrap(Function)->getContext().diagnose(DiagnosticInfoGeneric(Text, IsError ? DS_Error : DS_Warning));
}
}
