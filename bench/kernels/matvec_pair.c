// u += A x and v += A^T y, as two nests.
#include "bench.h"

KERNEL void multiply(int n, double a[n][n], const double *x, const double *y, double *u, double *v) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      u[i] += a[i][j] * x[j];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      v[j] += a[i][j] * y[i];
}

void benchmark(int n) {
  void *a = doubles(n * n), *x = doubles(n), *y = doubles(n), *u = doubles(n), *v = doubles(n);
  MEASURE(multiply(n, a, x, y, u, v));
}
