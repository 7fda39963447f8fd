// Slanted nests give the same bits with and without their inner boxes, at sizes where those are empty too.
// RUN: clang -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 -g %s -o %t -mllvm -tessel-mpib=always -mllvm -tessel-count -Rpass=tessel 2>&1 | FileCheck %s
// RUN: %t 2> %t.counts | diff - %t.expected
// RUN: grep -c 'fast=[1-9]' %t.counts | grep -x 4
// RUN: %clang -O2 -g -c %s -o /dev/null -mllvm -tessel-mpib=never -Rpass=tessel 2>&1 | not grep 'remark.*inner box'
// RUN: %clang -O2 -g -c %s -o /dev/null -Rpass=tessel 2>&1 | grep 'remark.*inner box' | FileCheck %s --check-prefix=AUTO
// AUTO-NOT: remark
#include <stdio.h>
#define NEST __attribute__((noinline)) void
enum { MOST = 64 };
float a[MOST][MOST], b[MOST][MOST], c[MOST][MOST];

NEST papers_polytope(int n) {
  // CHECK: boxes.c:[[@LINE+1]]:{{.*}} split (i, j) around an inner box (MPIB)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j - i <= -2 && i + j <= n && 2 * i - 6 * j <= n + 4 && 18 * j - 9 * i <= n - 2)
        a[0][j] += b[0][i] * c[0][j];
}

// Any change of order shows in the sum.
NEST simplex(int n) {
  // CHECK: boxes.c:[[@LINE+1]]:{{.*}} split (i, j, k) around an inner box (MPIB)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n - i; j++)
      for (int k = 0; k < n - i - j; k++)
        a[1][0] = a[1][0] * 0.75f + b[i][j] * c[j][k];
}

NEST triangular_product(int n) {
  // CHECK: boxes.c:[[@LINE+1]]:{{.*}} inner box (MPIB) that gets the register tile
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        a[i][j] += b[i][k] * c[k][j];
}

NEST padded_convolution(int n, int width, float out[restrict][n], float in[restrict][n], float weight[restrict][8][width]) {
  // CHECK: boxes.c:[[@LINE+2]]:{{.*}} split (x) around an inner box (MPIB) that gets the register tile
  // AUTO: boxes.c:[[@LINE+1]]:{{.*}} inner box
  for (int f = 0; f < n; f++)
    for (int x = 0; x < n; x++)
      for (int channel = 0; channel < 8; channel++)
        for (int u = 0; u < width; u++)
          if (x + u >= width / 2 && x + u - width / 2 < n)
            out[f][x] += weight[f][channel][u] * in[channel][x + u - width / 2];
}
// AUTO-NOT: remark

int main(void) {
  for (int n = 0; n <= MOST; n += 1 + n / 4) {
    for (int at = 0; at < MOST * MOST; at++) {
      a[at / MOST][at % MOST] = at % 7 * 0.1f;
      b[at / MOST][at % MOST] = at % 11 * 0.3f - 1;
      c[at / MOST][at % MOST] = at % 13 * 0.2f - 1;
    }
    papers_polytope(n);
    simplex(n);
    triangular_product(n);
    padded_convolution(n, 1 + n % 7, (void *)a, (void *)b, (void *)c);
    unsigned long hash = 0;
    for (size_t at = 0; at < sizeof a; at++)
      hash = hash * 31 + ((unsigned char *)a)[at];
    printf("%d %lx\n", n, hash);
  }
}
