// Successive over-relaxation for Laplace's equation in two dimensions, in place.
#include "bench.h"

KERNEL void relax(int n, int steps, double omega, double u[n][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i][j] += omega * ((u[i - 1][j] + u[i][j - 1] + u[i][j + 1] + u[i + 1][j]) / 4 - u[i][j]);
}

void benchmark(int n) {
  void *u = doubles(n * n);
  MEASURE(relax(n, 40, 1.5, u));
}
