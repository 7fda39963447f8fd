// The original is priced as LLVM's later passes will compile it, and running those on a copy leaves no trace.
// DEFINE: %{flags} = -O3 -march=znver3 --target=x86_64-linux-gnu -S %s -fno-caret-diagnostics

// RUN: %clang %{flags} -Rpass=tessel -Rpass-missed=tessel -o /dev/null 2>&1 | FileCheck %s --check-prefix=VECTORS
// RUN: %clang %{flags} -Rpass=tessel -Rpass-missed=tessel -fno-vectorize -o /dev/null 2>&1 | FileCheck %s --check-prefix=SCALARS
// VECTORS: remark: not optimized: {{.*}}LLVM vectorizes it
// SCALARS: remark: {{.*}}; expected gain

// RUN: %clang %{flags} -Rpass=loop-vectorize -g -o %t.s 2> %t.remarks
// RUN: clang %{flags} -Rpass=loop-vectorize -g -fno-discard-value-names -o %t.plain.s 2> %t.plain.remarks
// RUN: grep -q 'vectorized loop' %t.remarks && diff %t.plain.remarks %t.remarks && diff %t.plain.s %t.s

void sums_of_rows(int m, int n, int *restrict sums, const short *restrict a, const short *restrict x) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      sums[i] += a[i * n + j] * x[j];
}
