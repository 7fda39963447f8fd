// Explicit steps of the heat equation in three dimensions.
#include "bench.h"

__attribute__((always_inline)) static inline void step(int n, double r, double u[n][n][n], double next[n][n][n]) {
  for (int z = 1; z < n - 1; z++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        double around =
            u[z - 1][y][x] + u[z][y - 1][x] + u[z][y][x - 1] + u[z][y][x + 1] + u[z][y + 1][x] + u[z + 1][y][x];
        next[z][y][x] = (1 - 6 * r) * u[z][y][x] + r * around;
      }
}

KERNEL void diffuse(int n, int steps, double r, double u[n][n][n], double v[n][n][n]) {
  for (int t = 0; t < steps; t++) {
    step(n, r, u, v);
    step(n, r, v, u);
  }
}

void benchmark(int n) {
  void *u = doubles(n * n * n), *v = doubles(n * n * n);
  MEASURE(diffuse(n, 30, 0.1, u, v));
}
