#!/usr/bin/env bash
# Edits traced IR with a sed script, then builds, runs and checks it. Usage: seed.sh IR SCRIPT [PROGRAM ARGS]
set -euo pipefail
sed -e "$2" "$1" >seeded.ll
if [[ -n $2 ]] && cmp -s "$1" seeded.ll; then
  echo "the script changes nothing" >&2
  exit 0
fi
clang seeded.ll "$(dirname "$(command -v tessel)")/libtessel_trace_rt.a" -w -o seeded
TESSEL_TRACE=seeded.trace ./seeded "${@:3}"
tessel check --trace seeded.trace
