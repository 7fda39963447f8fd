// Implicit diffusion along each row: n tridiagonal systems, solved by Thomas's algorithm.
#include "bench.h"

KERNEL void diffuse(int n, double r, double u[n][n], double upper[n][n]) {
  for (int i = 0; i < n; i++) {
    upper[i][0] = 0;
    for (int j = 1; j < n - 1; j++) {
      double pivot = 1 + 2 * r + r * upper[i][j - 1];
      upper[i][j] = -r / pivot;
      u[i][j] = (u[i][j] + r * u[i][j - 1]) / pivot;
    }
    for (int j = n - 2; j > 0; j--)
      u[i][j] -= upper[i][j] * u[i][j + 1];
  }
}

void benchmark(int n) {
  void *u = doubles(n * n), *upper = doubles(n * n);
  MEASURE(diffuse(n, 0.7, u, upper));
}
