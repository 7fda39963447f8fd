#!/usr/bin/env bash
# Builds examples/matmul.c with and without Tessel, and compares the two. Usage: demo.sh BUILD_DIRECTORY [SIZE]
set -euo pipefail
cd "$(dirname "$0")/.."
tessel=$1/tessel
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flags=(-O3 -march=native examples/matmul.c)

echo "== tessel cc ${flags[*]} -Rpass=tessel"
"$tessel" cc "${flags[@]}" -Rpass=tessel -o "$scratch/tessel" 2>&1 | tee "$scratch/remarks"
# The gain depends on the size, so take the one that the remark speaks of.
size=${2:-$(grep -oP 'expected gain \S+ for n = \K\d+' "$scratch/remarks" | head -n 1)}
echo "== n = $size"
# The same clang, with no function selected.
"$tessel" cc "${flags[@]}" -tessel-skip=. -o "$scratch/plain"

for build in plain tessel; do
  "$scratch/$build" "$size" >"$scratch/$build.result" 2>"$scratch/$build.time"
  printf '== %-6s  result %s  %s\n' "$build" "$(<"$scratch/$build.result")" "$(<"$scratch/$build.time")"
done
if ! cmp -s "$scratch/plain.result" "$scratch/tessel.result"; then
  echo "The results differ. That is a bug in Tessel: please report it." >&2
  exit 1
fi
awk -F= '{ t[NR] = $2 } END { printf "Same bits, %.1fx as fast.\n", t[1] / (t[2] > 0 ? t[2] : 1e-6) }' \
  "$scratch/plain.time" "$scratch/tessel.time"
