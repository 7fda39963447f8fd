// Jacobi sweeps for Laplace's equation in two dimensions, back and forth between two grids.
#include "bench.h"

static inline void sweep(int n, double from[n][n], double to[n][n]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      to[i][j] = (from[i - 1][j] + from[i][j - 1] + from[i][j + 1] + from[i + 1][j]) / 4;
}

KERNEL void relax(int n, int steps, double u[n][n], double v[n][n]) {
  for (int t = 0; t < steps; t++) {
    sweep(n, u, v);
    sweep(n, v, u);
  }
}

void benchmark(int n) {
  void *u = doubles(n * n), *v = doubles(n * n);
  MEASURE(relax(n, 50, u, v));
}
