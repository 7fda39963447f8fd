// C += A B, where A is zero outside a diagonal band.
#include "bench.h"

KERNEL void band_product(int n, int width, double a[n][n], double b[n][n], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int k = i > width ? i - width : 0; k < n && k <= i + width; k++)
      for (int j = 0; j < n; j++)
        c[i][j] += a[i][k] * b[k][j];
}

void benchmark(int n) {
  void *a = doubles(n * n), *b = doubles(n * n), *c = doubles(n * n);
  MEASURE(band_product(n, n / 16, a, b, c));
}
