#!/usr/bin/env bash
# Prints the directory of the LLVM with a major version, if it has its headers. Usage: llvm-prefix.sh MAJOR [PREFIX]
set -euo pipefail
major=$1
if [[ -n ${2:-} ]]; then
  candidates=("$2/bin/llvm-config")
else
  candidates=("/usr/lib/llvm-$major/bin/llvm-config" "llvm-config-$major" llvm-config)
fi
for config in "${candidates[@]}"; do
  [[ $("$config" --version 2>/dev/null) == "$major".* ]] || continue
  [[ -e $("$config" --includedir)/llvm/Passes/PassBuilder.h ]] || continue
  "$config" --prefix
  exit
done
exit 1
