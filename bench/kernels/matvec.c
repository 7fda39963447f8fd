// y = A x.
#include "bench.h"

KERNEL void multiply(int n, double a[n][n], const double *x, double *y) {
#ifdef BLAS
  cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, *a, n, x, 1, 0, y, 1);
#else
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i][j] * x[j];
    y[i] = sum;
  }
#endif
}

void benchmark(int n) {
  void *a = doubles(n * n), *x = doubles(n), *y = doubles(n);
  MEASURE(multiply(n, a, x, y));
}
