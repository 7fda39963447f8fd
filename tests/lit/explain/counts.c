// -tessel-count names the stage at which each guard failed, and needs no flag at link time.
// RUN: %clang -O2 -mllvm -tessel-count -gline-tables-only -c %s -o %t.o && clang %t.o -o %t && %t 2>&1 | FileCheck %s
#include <stdlib.h>

__attribute__((noinline)) void product(int n, int stride, const double *a, const double *b, double *c) {
  // CHECK: tessel: product:[[@LINE+1]]: fast=3 size=2 parameters=1 loads=0 rows=0 overlap=4 memory=0
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * stride + j] += a[i * stride + k] * b[k * stride + j];
}

int main(void) {
  double *a = calloc(100 * 100, 8), *c = calloc(100 * 100, 8);
  void (*volatile call)(int, int, const double *, const double *, double *) = product;
  call(100, 100, a, a, c), call(100, 100, a, a, c), call(99, 100, a, a, c);
  call(1, 100, a, a, c), call(2, 100, a, a, c);
  call(100, 50, a, a, c);
  call(100, 100, a, c, c), call(100, 100, c, a, c), call(100, 100, c, c, c), call(99, 100, a, c + 1, c);
}
