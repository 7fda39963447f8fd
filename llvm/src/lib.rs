//! A safe view of LLVM.
