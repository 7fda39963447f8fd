// Plans follow the row of the core. On Intel's servers a store that misses is dear, and the vectors are wide.
// DEFINE: %{cc} = %clang -O3 --target=x86_64-linux-gnu -Rpass=tessel -Rpass-missed=tessel -fno-caret-diagnostics -S %s
// RUN: %{cc} -march=sapphirerapids -o %t.s 2>&1 | FileCheck %s --check-prefixes=BOTH,INTEL
// RUN: grep -q 'vfmadd231pd.*%zmm' %t.s
// RUN: %{cc} -march=znver3 -o /dev/null 2>&1 | FileCheck %s --check-prefixes=BOTH,ZEN

void product(int n, double *c, const double *a, const double *b) {
  // INTEL: intel.c:[[#@LINE+2]]:{{.*}} register tile on (i, j), vectorized j in 8 lanes
  // ZEN:   intel.c:[[#@LINE+1]]:{{.*}} register tile on (i, j), vectorized j in 4 lanes
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void transpose(int n, float *restrict to, const float *restrict from) {
  // INTEL: intel.c:[[#@LINE+2]]:{{.*}} not optimized
  // ZEN:   intel.c:[[#@LINE+1]]:{{.*}} expected gain
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i * n + j] = from[j * n + i];
}

void add(int n, float *restrict to, const float *restrict from) {
  // BOTH: intel.c:[[#@LINE+1]]:{{.*}} not optimized: {{.*}} LLVM vectorizes it
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i * n + j] += from[i * n + j];
}
