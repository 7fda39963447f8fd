// Subscripts come out of the addresses, however the source spells them.
//
// RUN: clang -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-discard-value-names -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<tessel-scops>' -disable-output %t.ll | FileCheck %s

#include <stddef.h>
#include <string.h>

void three_strides(size_t n, size_t m, size_t l, float *restrict a) {
  for (size_t i = 1; i < n; i++)
    for (size_t j = 0; j < m; j++)
      for (size_t k = 0; k < l; k++)
        a[(i * m + j) * l + k] += a[((i - 1) * m + m - 1 - j) * l + l - 1 - k];
}
// CHECK-LABEL: # three_strides
// CHECK:       array f32 a[][m][l];
// CHECK:       a[i + 1][j][k] = a[i][m - j - 1][l - k - 1] + a[i + 1][j][k];

void triangle(int n, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      a[i][j] /= a[i][i];
}
// CHECK-LABEL: # triangle
// CHECK:       array f64 a[][n];
// CHECK:       a[i][i + j + 1] = a[i][i + j + 1] / a[i][i];

void unsigned_flat(unsigned n, unsigned ld, float *restrict a) {
  for (unsigned j = 0; j < n; j++)
    for (unsigned i = 0; i < n; i++)
      a[i * ld + j] *= 2;
}
// CHECK-LABEL: # unsigned_flat
// CHECK:       a[i][j] = a[i][j] * 2.0f;
// CHECK:       # guard: ld >= n (subscripts of a stay in their rows)
// CHECK:       # guard: ld >= n + n*ld - 4294967296 (no index wraps around)

struct particle { float x, y; double mass; };

void fields(int n, int m, struct particle *restrict p) {
  for (int t = 0; t < m; t++)
    for (int i = 0; i < n; i++)
      p[i].x += p[i].y * (float)p[i].mass, p[i].mass *= 0.5;
}
// CHECK-LABEL: # fields
// CHECK:       p[i][0] = fmuladd(p[i][1], fptrunc.f32(p2[i][1]), p[i][0]);
// CHECK-NEXT:  p2[i][1] = p2[i][1] * 0.5;
// CHECK-NOT:   overlap

struct state { int n; float before[100][100], after[100][100]; };

void members(struct state *s) {
  for (int j = 0; j < s->n; j++)
    for (int i = 0; i < s->n; i++)
      s->after[i][j] = s->before[j][i];
}
// CHECK-LABEL: # members
// CHECK:       s2[j + 100][i + 1] = s[i][j + 1];
// CHECK:       # guard: s2 does not overlap s

void cleared(int n, size_t m, double *restrict a, double *restrict b) {
  for (int t = 0; t < n; t++) {
    memset(a, 0, sizeof(double) * n * m);
    for (int i = 0; i < n; i++)
      for (size_t j = 0; j < m; j++)
        b[j] += a[i * m + j] += t;
  }
}
// CHECK-LABEL: # cleared
// CHECK:       for i: 0 <= i < n {
// CHECK-NEXT:  for j: 0 <= j < m {
// CHECK-NEXT:  a[i][j] = 0.0;

void stencil_rows(int n, int m, float **out, float **in) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++)
      out[i][j] = in[i - 1][j] + in[i][j] + in[i + 1][j];
}
// CHECK-LABEL: # stencil_rows
// CHECK:       out[i + 1][j] = in[i][j] + in[i + 1][j] + in[i + 2][j];
// CHECK:       # guard: the rows of out overlap neither each other nor anything else

void halves(int n, float *restrict a) {
  for (int t = 0; t < n; t++)
    for (int i = 0; i < n / 2; i++)
      a[i] += a[n - 1 - i];
}
// CHECK-LABEL: # halves
// CHECK:       context {{.*}} n >= 2*m and 2*m >= n - 1
// CHECK:       a[i] = a[n - i - 1] + a[i];

void too_long(int n, float *restrict a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++)
      a[i * n + j] += j;
}
// CHECK-LABEL: # too_long: not modelled: a subscript of a runs past the end of its row

void clamped(int n, float *restrict a, float *restrict b) {
  for (int t = 0; t < n; t++)
    for (int i = 0; i < n; i++)
      a[i] += b[i + t < n ? i + t : n - 1];
}
// CHECK-LABEL: # clamped
// CHECK-DAG:   b[i + j]{{.*}} where
// CHECK-DAG:   b[n - 1]{{.*}} where
