// Roundings to integers, a pure function that is not inlined, and a logarithm that must not see a zero.
#include "data.h"
#include <errno.h>
#include <math.h>

KERNEL static double shade(double v) { return v * v + 1; }

KERNEL void roundings(int n, const double *a, long *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = lrint(9 * shade(a[i * n + j])) + lround(a[i * n + j] * 50);
}

KERNEL void entropy(int n, const double *p, double *out) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      if (p[i * n + j] > 0) sum -= p[i * n + j] * log(p[i * n + j]);
    out[i] = sum;
  }
}

KERNEL void invariant_log(int n, double scale, const double *a, double *out) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (a[i * n + j] > 0 && scale > 0) out[i * n + j] += log(scale);
}

KERNEL void simd(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
#pragma omp simd
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(void) {
  enum { N = 35, CELLS = N * N };
  double *a = filled(CELLS, 1), *b = filled(CELLS, 2), *c = filled(CELLS, 3);
  static long rounded[CELLS];
  errno = 0;
  roundings(opaque(N), a, rounded), entropy(opaque(N), a, c), invariant_log(opaque(N), opaque(-1), a, c);
  int error = errno;
  simd(opaque(N), a, b, c);
  show(rounded, sizeof rounded), show(c, sizeof *c * CELLS), printf("errno=%d\n", error);
}
