// Solves L x = b in place, for one right-hand side.
#include "bench.h"

KERNEL void solve(int n, double l[n][n], double *x) {
#ifdef BLAS
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, *l, n, x, 1);
#else
  for (int i = 0; i < n; i++) {
    double rest = x[i];
    for (int j = 0; j < i; j++)
      rest -= l[i][j] * x[j];
    x[i] = rest / l[i][i];
  }
#endif
}

void benchmark(int n) {
  void *l = positive_definite(n), *x = doubles(n);
  MEASURE(solve(n, l, x));
}
