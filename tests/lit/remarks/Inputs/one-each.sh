#!/usr/bin/env bash
# Compiles one program, and checks its remarks against its text. Usage: one-each.sh SOURCE
set -euo pipefail
source=$1
name=$(basename "$source")
asked=(-O3 -S -emit-llvm -Rpass=tessel -Rpass-missed=tessel -o /dev/null)
case $source in
  *.c) tessel cc "${asked[@]}" "$source" ;;
  *.cpp) tessel c++ -std=c++20 "${asked[@]}" "$source" ;;
  *.f90) tessel fc "${asked[@]}" "$source" ;;
  *.rs) tessel rustc -O -Cremark=tessel -Cdebuginfo=1 --emit=llvm-ir "$source" ;;
esac 2>&1 | grep -E ': remark: | tessel \((success|missed)' >"$name.remarks"

complain() {
  echo "$name: $1"
  cat "$name.remarks"
  exit 1
}

if grep -vF "$name:" "$name.remarks"; then
  complain "a remark stands in another file"
fi
if grep -E 'unknown|->|[{}]|%[0-9a-z]' "$name.remarks"; then
  complain "a remark is not in the user's words"
fi

# A remark's nest goes on while the lines are indented further than its first.
grep -oE "$name:[0-9]+" "$name.remarks" | cut -d: -f2 >"$name.lines"
awk '
  NR == FNR { if (remarks[$1]++) exit 1; next }
  /^ *$/ { next }
  { match($0, /^ */); if (RLENGTH <= margin) inside = 0 }
  FNR in remarks { if (inside) exit 1; inside = 1; margin = RLENGTH }
' "$name.lines" "$source" || complain "a nest has more than one remark"
