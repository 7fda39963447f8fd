// A = L L^T in the lower triangle, column after column.
#include "bench.h"

#include <math.h>

void dpotrf_(const char *triangle, int *n, double *a, int *stride, int *status);

KERNEL void factor(int n, double a[n][n]) {
#ifdef BLAS
  int status;
  dpotrf_("U", &n, *a, &n, &status);
#else
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < j; k++)
      a[j][j] -= a[j][k] * a[j][k];
    a[j][j] = sqrt(a[j][j]);
    for (int i = j + 1; i < n; i++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
  }
#endif
}

void benchmark(int n) {
  void *a = positive_definite(n);
  MEASURE(factor(n, a));
}
