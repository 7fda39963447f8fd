// The gradient of a least-squares fit: g += A^T (A x - b).
#include "bench.h"

KERNEL void gradient(int n, double a[n][n], const double *x, const double *b, double *g) {
  for (int i = 0; i < n; i++) {
    double residual = -b[i];
    for (int j = 0; j < n; j++)
      residual += a[i][j] * x[j];
    for (int j = 0; j < n; j++)
      g[j] += a[i][j] * residual;
  }
}

void benchmark(int n) {
  void *a = doubles(n * n), *x = doubles(n), *b = doubles(n), *g = doubles(n);
  MEASURE(gradient(n, a, x, b, g));
}
