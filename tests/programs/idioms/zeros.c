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

// Adding the skipped terms would change no bit, unless a sum is -0 or a factor is not finite.
KERNEL void few(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      if (a[i * n + k] != 0)
        for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void few_zeros(int n, int hazard) {
  double *a = filled(n * n, 1), *b = filled(n * n, 2), *c = filled(n * n, 3);
  for (int i = 0; i < n * n; i += 9) a[i] = 0;
  // The first row of `a` is then 0, 1, 0, 0, .., and its first sum meets 0 * 1 before or after 1 * b[1][0].
  for (int k = 0; k < n && hazard; k++) a[k] = k == 1, b[k * n] = 1;
  if (hazard == 1) c[0] = b[n] = -0.0;
  if (hazard == 2) b[0] = INFINITY;
  if (hazard == 3) c[0] = 0, a[1] = 1e-200, b[n] = -1e-200;
  few(n, a, b, c), show(c, sizeof *c * n * n);
}

int main(void) {
  for (int hazard = 0; hazard < opaque(4); hazard++) few_zeros(opaque(23), hazard);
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
