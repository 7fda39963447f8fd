// The lower triangle of C += A B^T + B A^T.
#include "bench.h"

KERNEL void rank_2k(int n, double a[n][n], double b[n][n], double c[n][n]) {
#ifdef BLAS
  cblas_dsyr2k(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, *a, n, *b, n, 1, *c, n);
#else
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
#endif
}

void benchmark(int n) {
  void *a = doubles(n * n), *b = doubles(n * n), *c = doubles(n * n);
  MEASURE(rank_2k(n, a, b, c));
}
