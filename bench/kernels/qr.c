// A = Q R by modified Gram-Schmidt; Q takes the place of A.
#include "bench.h"

#include <math.h>

KERNEL void factor(int n, double a[n][n], double r[n][n]) {
  for (int k = 0; k < n; k++) {
    double square = 0;
    for (int i = 0; i < n; i++)
      square += a[i][k] * a[i][k];
    r[k][k] = sqrt(square);
    for (int i = 0; i < n; i++)
      a[i][k] /= r[k][k];
    for (int j = k + 1; j < n; j++) {
      double dot = 0;
      for (int i = 0; i < n; i++)
        dot += a[i][k] * a[i][j];
      r[k][j] = dot;
      for (int i = 0; i < n; i++)
        a[i][j] -= dot * a[i][k];
    }
  }
}

void benchmark(int n) {
  void *a = doubles(n * n), *r = doubles(n * n);
  MEASURE(factor(n, a, r));
}
