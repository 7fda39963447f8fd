// The lower triangle of C += A A^T.
#include "bench.h"

KERNEL void rank_k(int n, double a[n][n], double c[n][n]) {
#ifdef BLAS
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, *a, n, 1, *c, n);
#else
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[j][k];
#endif
}

void benchmark(int n) {
  void *a = doubles(n * n), *c = doubles(n * n);
  MEASURE(rank_k(n, a, c));
}
