// The product in the tropical semiring: C(i,j) = min over k of A(i,k) + B(k,j).
#include "bench.h"

KERNEL void min_plus(int n, float a[n][n], float b[n][n], float c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        float path = a[i][k] + b[k][j];
        c[i][j] = path < c[i][j] ? path : c[i][j];
      }
}

void benchmark(int n) {
  void *a = floats(n * n), *b = floats(n * n), *c = floats(n * n);
  MEASURE(min_plus(n, a, b, c));
}
