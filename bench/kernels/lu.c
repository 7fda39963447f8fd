// A = L U by Gaussian elimination without pivoting, or with -DDOOLITTLE by inner products, row after row.
#include "bench.h"

void dgetrf_(int *rows, int *columns, double *a, int *stride, int *pivots, int *status);

KERNEL void factor(int n, double a[n][n]) {
#if defined BLAS
  int pivots[n], status;
  dgetrf_(&n, &n, *a, &n, pivots, &status);
#elif defined DOOLITTLE
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      double rest = a[i][j];
      for (int k = 0; k < j; k++)
        rest -= a[i][k] * a[k][j];
      a[i][j] = rest / a[j][j];
    }
    for (int j = i; j < n; j++) {
      double rest = a[i][j];
      for (int k = 0; k < i; k++)
        rest -= a[i][k] * a[k][j];
      a[i][j] = rest;
    }
  }
#else
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < n; j++)
        a[i][j] -= a[i][k] * a[k][j];
    }
#endif
}

void benchmark(int n) {
  void *a = positive_definite(n);
  MEASURE(factor(n, a));
}
