// What the host's pass builder knows and a pass is not told.

#pragma once

#include "llvm/Passes/PassBuilder.h"

namespace tessel {

struct Host {
  // Null under an `opt` that has no target.
  llvm::TargetMachine *Machine = nullptr;
  llvm::PipelineTuningOptions Tuning;
  llvm::OptimizationLevel Level = llvm::OptimizationLevel::O3;
};

// A pipeline is built and run on one thread.
Host &host();

void noteHost(llvm::PassBuilder &Builder);

// Whether the function's CPU has all of some features that its architecture knows, such as "+avx,+fma".
bool hasFeatures(const llvm::Function &F, llvm::StringRef Features);

// Whether the back end makes one instruction of a multiply-add.
bool hasFusedMultiplyAdd(const llvm::Function &F, llvm::Type *Ty);

// Whether it does so even for a product and a sum that have no `contract` flag.
bool fusesUnflagged();

} // namespace tessel
