// The refusals that come from flags, or after a nest has been planned.
// DEFINE: %{remarks} = %clang -O2 -S -emit-llvm %s -o /dev/null -Rpass=tessel -Rpass-missed=tessel

// RUN: %{remarks} -mllvm -tessel-limit=0 2>&1 | FileCheck %s --check-prefix=BISECTION
// BISECTION: remark: not optimized: it comes after the last SCoP that -tessel-limit allows
// RUN: %{remarks} -mno-implicit-float 2>&1 | FileCheck %s --check-prefix=VECTORS
// VECTORS: remark: not optimized: its function may not use vector registers
// RUN: %{remarks} -fsanitize=address 2>&1 | FileCheck %s --check-prefix=SANITIZER
// SANITIZER: remark: not optimized: its function is built with a sanitizer, which must see the original accesses

// RUN: %clang -O2 -S -emit-llvm %root/tests/programs/stress/many_conditions.c -o /dev/null -Rpass-missed=tessel 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BUDGET
// BUDGET: not optimized: the analysis ran out of its operation budget; split it into smaller nests

// Every kind of refusal has its row in the manual.
// RUN: sed -n '/pub fn name/,/^    }/p' %root/scop/src/refusal.rs | grep -oE '"[A-Za-z]+"' | tr -d '"' | sort -u > %t
// RUN: grep -q NonAffineBound %t
// RUN: comm -23 %t <(grep -oE '^\| `[A-Za-z]+`' %root/docs/remarks.md | tr -d '|` ' | sort -u) | not grep .

void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
