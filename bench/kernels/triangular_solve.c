// Solves L X = B in place by forward substitution, for n right-hand sides.
#include "bench.h"

KERNEL void solve(int n, int sides, double l[n][n], double b[n][sides]) {
#ifdef BLAS
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, sides, 1, *l, n, *b, sides);
#else
  for (int j = 0; j < sides; j++)
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < i; k++)
        b[i][j] -= l[i][k] * b[k][j];
      b[i][j] /= l[i][i];
    }
#endif
}

void benchmark(int n) {
  void *l = positive_definite(n), *b = doubles(n * n);
  MEASURE(solve(n, n, l, b));
}
