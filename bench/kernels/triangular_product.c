// B := U B in place, with U upper triangular and ones on its diagonal.
#include "bench.h"

KERNEL void multiply(int n, double u[n][n], double b[n][n]) {
#ifdef BLAS
  cblas_dtrmm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, n, n, 1, *u, n, *b, n);
#else
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = i + 1; k < n; k++)
        b[i][j] += u[i][k] * b[k][j];
#endif
}

void benchmark(int n) {
  void *u = doubles(n * n), *b = doubles(n * n);
  MEASURE(multiply(n, u, b));
}
