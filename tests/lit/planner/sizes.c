// -tessel-sizes tells where the new code is entered, the guard agrees with it, and the option changes no code.
// DEFINE: %{cc} = %clang -O3 -march=x86-64-v3 -mllvm -tessel-count -mllvm -tessel-only=product -Rpass=tessel %s
// RUN: %{cc} -mllvm -tessel-sizes=n=1,m=1/n=300,m=300/n=300 -o %t 2>&1 | FileCheck %s
// CHECK: remark: {{.*}}; at n=1,m=1: the original runs; at n=300,m=300: {{[1-9][0-9]*\.[0-9]+}}x [-Rpass
// RUN: %t 1 1 2>&1 | grep 'fast=0 size=1' && %t 300 300 2>&1 | grep 'fast=1 size=0'
// RUN: %{cc} -o %t.without && cmp %t %t.without

// The test of the sizes is fitted to the model: it admits a point only where the model expects a gain.
// RUN: %{cc} -c -o /dev/null -mllvm -tessel-sizes=$(for n in 1 2 3 5 8 13 21 34 55 89 400; do \
// RUN:   for m in 1 2 3 5 8 13 21 34 55 89 400; do echo n=$n,m=$m; done; done | paste -sd/) 2> %t.grid
// RUN: grep -q 'at n=89,m=55: [1-9]' %t.grid && not grep -oE 'at n=[0-9]+,m=[0-9]+: 0\.[0-9]+x' %t.grid

// RUN: not %{cc} -mllvm -tessel-sizes=n=-3 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: expected sizes from 0 to {{[0-9]+}} such as n=100,m=3, not 'n=-3'

#include <stdlib.h>

__attribute__((weak)) void product(int n, int m, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++)
        c[i * m + j] += a[i * n + k] * b[k * m + j];
}

int main(int count, char **sizes) {
  static double a[300 * 300], c[300 * 300];
  product(atoi(sizes[1]), atoi(sizes[2]), c, a, a);
}
