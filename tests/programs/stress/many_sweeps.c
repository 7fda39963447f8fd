// 60 sweeps in one time loop.
#include "stress.h"

#define SWEEP(k)                                                                                                       \
  for (int i = 1; i < n - 1; i++)                                                                                      \
    for (int j = 1; j < n - 1; j++)                                                                                    \
      (k % 2 ? u : v)[i][j] = (k % 2 ? v : u)[i - 1][j] * k + (k % 2 ? v : u)[i + 1][j + k % 3 - 1];

KERNEL void kernel(int n, int steps, unsigned u[n][n], unsigned v[n][n]) {
  for (int t = 0; t < steps; t++) {
    SIXTY(SWEEP)
  }
}

static void run(void) { kernel(N, 3, (void *)pool, (void *)(pool + N * N)); }
