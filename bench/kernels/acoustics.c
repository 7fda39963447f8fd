// Sound in two dimensions: pressure and velocity on staggered grids, advanced in turn.
#include "bench.h"

KERNEL void propagate(int n, int steps, double c, double p[n][n], double vx[n][n], double vy[n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < n - 1; j++) {
        vx[i][j] -= c * (p[i][j + 1] - p[i][j]);
        vy[i][j] -= c * (p[i + 1][j] - p[i][j]);
      }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        p[i][j] -= c * (vx[i][j] - vx[i][j - 1] + vy[i][j] - vy[i - 1][j]);
  }
}

void benchmark(int n) {
  void *p = doubles(n * n), *vx = doubles(n * n), *vy = doubles(n * n);
  MEASURE(propagate(n, 60, 0.5, p, vx, vy));
}
