// Two million products of tiny matrices, whose size is known only at run time: the cost of the guard.
#include "bench.h"

enum { MATRICES = 64, CALLS = 2000000 };

KERNEL void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

static void products(int n, const double *a, const double *b, double *c) {
  for (int call = 0; call < CALLS; call++) {
    int at = call % MATRICES * n * n;
    product(n, a + at, b + at, c + at);
  }
}

void benchmark(int n) {
  double *a = doubles(MATRICES * n * n), *b = doubles(MATRICES * n * n), *c = doubles(MATRICES * n * n);
  MEASURE(products(n, a, b, c));
}
