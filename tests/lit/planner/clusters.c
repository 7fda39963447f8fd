// Each nest of a chain is judged and guarded alone, unless it gains from fusion.
// RUN: %clang -O3 -march=x86-64-v3 -mllvm -tessel-count -mllvm -tessel-skip=main -Rpass=tessel -Rpass-missed=tessel \
// RUN:   -fno-caret-diagnostics %s -o %t 2> %t.remarks
// RUN: %t 2>> %t.remarks && FileCheck %s < %t.remarks

#define PRODUCT(c, a, b, n)                                                                                            \
  for (int i = 0; i < n; i++)                                                                                          \
    for (int j = 0; j < n; j++)                                                                                        \
      for (int k = 0; k < n; k++)                                                                                      \
  c[i * n + j] += a[i * n + k] * b[k * n + j]

// The second product is called at size 1, and does not keep the first from its new code.
__attribute__((weak)) void large_and_small(int n, int m, double *c, double *a, double *d, double *b) {
  // CHECK-DAG: large_and_small:[[#@LINE+1]]: fast=1 size=0
  PRODUCT(c, a, a, n);
  // CHECK-DAG: large_and_small:[[#@LINE+1]]: fast=0 size=1
  PRODUCT(d, b, b, m);
}

// The first nest is as fast as it can be, and is not carried along by the gain of the second.
__attribute__((weak)) void idle_neighbour(int n, int m, double *c, double *a, double *d, double *b) {
  // CHECK-DAG: clusters.c:[[#@LINE+1]]:{{.*}} not optimized: no new order is expected to be faster
  for (int i = 0; i < m; i++)
    for (int j = 0; j < m; j++)
      d[i * m + j] += b[i * m + j];
  // CHECK-DAG: idle_neighbour:[[#@LINE+1]]: fast=1 size=0
  PRODUCT(c, a, a, n);
}

// Both nests wait for one matrix, so they share their loops and their guard.
__attribute__((weak)) void two_passes(int n, double *a, double *x, double *y, double *z) {
  // CHECK-DAG: two_passes:[[#@LINE+1]]: fast=1 size=0
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i * n + j] * x[j];
  // CHECK-DAG: clusters.c:[[#@LINE+1]]:{{.*}} fused with a neighbouring nest
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      z[i] += a[j * n + i] * x[j];
}

int main(void) {
  enum { N = 2000 };
  static double a[N * N], b[N], c[N * N], d[N];
  large_and_small(100, 1, c, a, d, b);
  idle_neighbour(100, 10, c, a, d, b);
  two_passes(N, a, b, c, d);
}
