// The entries of A B that lie in a trapezoid.
#include "bench.h"

KERNEL void trapezoid_product(int n, double a[n][n], double b[n][3 * n], double c[n][3 * n]) {
  for (int i = 0; i < n; i++)
    for (int j = n - i; j < 2 * n + i; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

void benchmark(int n) {
  void *a = doubles(n * n), *b = doubles(3 * n * n), *c = doubles(3 * n * n);
  MEASURE(trapezoid_product(n, a, b, c));
}
