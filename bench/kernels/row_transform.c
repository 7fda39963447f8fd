// Replaces each row x of A by x M, through one scratch row.
#include "bench.h"

KERNEL void transform(int rows, int n, double a[rows][n], double m[n][n], double scratch[n]) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < n; j++) {
      scratch[j] = 0;
      for (int k = 0; k < n; k++)
        scratch[j] += a[i][k] * m[k][j];
    }
    for (int j = 0; j < n; j++)
      a[i][j] = scratch[j];
  }
}

void benchmark(int n) {
  void *a = doubles(32 * n * n), *m = positive_definite(n), *scratch = doubles(n);
  MEASURE(transform(32 * n, n, a, m, scratch));
}
