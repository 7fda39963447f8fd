// The tiled, transposed matrix-vector product of Jiao's overview of the polyhedral model.
// RUN: clang -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 %s -o %t -mllvm -tessel-only=transposed -mllvm -tessel-count -Rpass=tessel 2>&1 | FileCheck %s
// RUN: %t 2> %t.counts | diff - %t.expected && grep 'transposed.*fast=[1-9]' %t.counts
// CHECK: remark: {{.*}}interchanged to (j, i){{.*}} vectorized i

// With the paper's tiles of 32 by 32.
// RUN: printf 'tessel-schedule 1\nfunction transposed\ndistribute i\ntile i 32 j 32\n' > %t.schedule
// RUN: %clang -O2 %s -o %t -mllvm -tessel-only=transposed -mllvm -tessel-schedule=%t.schedule -mllvm -tessel-count \
// RUN:   -Rpass=tessel 2>&1 | FileCheck %s --check-prefix=TILED
// RUN: %t 2> %t.counts | diff - %t.expected && grep 'transposed.*fast=[1-9]' %t.counts
// TILED: remark: {{.*}}tile i 32 j 32
#include <stdio.h>

__attribute__((noinline)) void transposed(int n, float *x, float a[][n], float *y) {
  for (int i = 0; i < n; i++) {
    x[i] = 0;
    for (int j = 0; j < n; j++)
      x[i] += a[j][i] * y[j];
  }
}

float a[100 * 100], x[100], y[100];

int main(void) {
  for (int i = 0; i < 100 * 100; i++)
    y[i % 100] = a[i] = 1.0f / (1 + i % 97);
  for (volatile int n = 31; n <= 100; n += 23) {
    transposed(n, x, (void *)a, y);
    for (int i = 0; i < n; i++)
      printf("%a\n", x[i]);
  }
}
