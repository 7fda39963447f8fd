#!/usr/bin/env bash
# Gives the command its other names, beside it. Usage: links.sh DIRECTORY
# CMake looks there for a compiler's archiver and scanner, and names them after the compiler or its version.
set -euo pipefail
for name in tessel-{cc,c++,fc,rustc,llvm-ar,llvm-ranlib,clang-scan-deps} clang-scan-deps-{19..22}; do
  ln -sf tessel "$1/$name"
done
