// The guard's range for a triangular access ends with the array, so that the next array does not seem to overlap it.
// RUN: clang -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 %s -o %t -mllvm -tessel-count -mllvm -tessel-only=gram
// RUN: %t 2>&1 > %t.out | FileCheck %s && diff %t.out %t.expected
// CHECK: gram{{.*}} fast=1 size=0 parameters=0 loads=0 rows=0 overlap=0
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void gram(int n, double g[][n], double a[][n]) {
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++) {
      g[i][j] = 0;
      for (int k = 0; k < n; k++)
        g[i][j] += a[k][i] * a[k][j];
      g[j][i] = g[i][j];
    }
}

int main(void) {
  volatile int n = 50;
  double *cells = malloc(2 * n * n * sizeof *cells);
  for (int i = 0; i < 2 * n * n; i++)
    cells[i] = 1.0 / (1 + i % 31);
  gram(n, (void *)cells, (void *)(cells + n * n));
  for (int i = 0; i < n * n; i++)
    printf("%a\n", cells[i]);
}
