// The bounds that CLooG writes, with either form of its macros, give the polytope that they came from.
// RUN: clang -O2 %s -o %t.plain -lm && %t.plain > %t.expected
// RUN: for form in INTEGERS DOUBLES; do \
// RUN:   tessel cc -O3 -D$form %s -o %t -lm -tessel-only=product -tessel-count -Rpass=tessel 2>&1 | FileCheck %s || exit 1; \
// RUN:   %t 2> %t.counts | cmp - %t.expected && grep 'fast=[1-9]' %t.counts || exit 1; \
// RUN: done

#include <math.h>
#include <stdio.h>

#ifdef DOUBLES
#define floord(n, d) floor(((double)(n)) / ((double)(d)))
#define ceild(n, d) ceil(((double)(n)) / ((double)(d)))
#else
#define floord(n, d) (((n) < 0) ? -((-(n) + (d) - 1) / (d)) : (n) / (d))
#define ceild(n, d) (((n) < 0) ? -((-(n)) / (d)) : ((n) + (d) - 1) / (d))
#endif
#define max(x, y) ((x) > (y) ? (x) : (y))
#define min(x, y) ((x) < (y) ? (x) : (y))

// CHECK: generated-bounds.c:[[#@LINE+2]]:{{.*}} register tile on ({{i, j|j, i}})
__attribute__((weak)) void product(int n, int m, double A[][m], double B[][m], double C[][m]) {
  for (int i = 2; i <= floord(7 * n + 4, 8); i++)
    for (int j = max(0, ceild(2 * i - n - 4, 6)); j <= min(min(floord(9 * i + n - 2, 18), -i + n), i - 2); j++)
      for (int k = 0; k < m; k++) C[i][j] += A[i][k] * B[k][j];
}

enum { N = 300 };
double A[N][N], B[N][N], C[N][N];

int main(void) {
  for (int i = 0; i < N * N; i++) A[i / N][i % N] = i % 17 / 7.0, B[i / N][i % N] = i % 23 / 9.0 - 1;
  for (int n = -40; n < N; n += n < 40 ? 1 : 37) product(n, N, A, B, C);
  unsigned long long hash = 0;
  for (unsigned i = 0; i < sizeof C; i++) hash = hash * 1000003 + ((unsigned char *)C)[i];
  printf("%llx\n", hash);
}
