// Products that skip zeros. Behind each zero stands an infinity, or no memory at all.
#include "data.h"
#include <math.h>

KERNEL void scaled(int n, double alpha, const double *a, const double *b, double *c) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) {
      double factor = alpha * a[i * n + k];
      if (factor != 0)
        for (int j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j];
    }
}

KERNEL void triangular(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < i; k++) {
      if (a[i * n + k] == 0) continue;
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

// The nest makes the zeros that it tests.
KERNEL void in_place(int n, double *a) {
  for (int i = 1; i < n; i++)
    if (a[(i - 1) * n] != 0)
      for (int j = 0; j < n; j++) a[i * n + j] = floor(a[i * n + j] + a[(i - 1) * n + j]);
}

KERNEL void absent_operand(int n, const double *a, double *const *operand, double *c) {
  for (int i = 0; i < n; i++)
    if (a[i] != 0)
      for (int j = 0; j < n; j++) c[j] += a[i] * (*operand)[j];
}

int main(void) {
  enum { N = 23, CELLS = N * N };
  static const int places[] = {CELLS, 0, N, CELLS - 2, CELLS - 1};
  static double none[N];
  for (int at = 0; at < opaque(5); at++) {
    double *a = filled(CELLS + 1, 1), *b = filled(CELLS, 2), *c = filled(CELLS, 3);
    a[places[at]] = at % 2 ? 0.0 : -0.0;
    if (at) b[places[at] % N * N + 4] = INFINITY;
    scaled(opaque(N), 1.5, a, b, c), show(c, sizeof *c * CELLS);
    triangular(opaque(N), a, b, c), show(c, sizeof *c * CELLS);
    scaled(opaque(N), opaque(0), a, b, c), show(c, sizeof *c * CELLS);
    absent_operand(opaque(N), none, (double **)(long)opaque(0), c);
    in_place(opaque(N), a), show(a, sizeof *a * CELLS);
  }
}
